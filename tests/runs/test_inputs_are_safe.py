"""No way of writing replaces a file that the run reads, and a saved run takes no other video for its own."""

import json
import shutil
import zipfile
from contextlib import suppress

import numpy as np
import pytest
import tifffile
from clips import sliding_square, write_ome_set, write_video
from PIL import Image

from napari_gops.cli import main
from napari_gops.io.clips.video import open_video
from napari_gops.io.tracks.files import read_tracks
from napari_gops.progress import Cancelled, Progress
from napari_gops.runs.exports import EXPORTS
from napari_gops.runs.motion import segment_video
from napari_gops.runs.result import load
from napari_gops.runs.tracks import segment_trajectories

pytestmark = pytest.mark.slow

FRAMES = sliding_square(8)
GREY = FRAMES[..., 1]


@pytest.fixture(scope="module")
def result():
    return segment_video(FRAMES, 2)


def write_frames(folder, frames=FRAMES, ending="png", **options):
    folder.mkdir(parents=True)
    for number, frame in enumerate(frames):
        Image.fromarray(frame).save(folder / f"{number:06}.{ending}", **options)
    return folder


def make_source(kind, folder, result):
    if kind == "video":
        return write_video(folder / "a.mp4", FRAMES)
    if kind in ("png", "tif"):
        return write_frames(folder / "a.masks" / "images", ending=kind)
    if kind == "series":
        return write_ome_set(folder, GREY, 4, companion="a.companion.ome")[0]
    result.export(folder / "a.csv", "tracks")
    return folder / "a.csv"


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize("reopened", [False, True])
@pytest.mark.parametrize("kind", ["video", "png", "tif", "series", "tracks"])
def test_no_way_of_writing_replaces_a_file_that_is_read(tmp_path, result, kind, reopened):
    (folder := tmp_path / "inputs").mkdir()
    source = make_source(kind, folder, result)
    before, run = contents(folder), tmp_path / "run.gops"
    result = segment_trajectories(read_tracks(source), 1) if kind == "tracks" else result.with_video(source)
    result.save(run)
    result = load(run) if reopened else result
    files = sorted(before)
    targets = [*files[:2], files[-1], *[source] * source.is_dir()]
    for number, target in enumerate(list(targets)):
        (link := tmp_path / f"link{number}").symlink_to(target)
        targets += [link, target.parent / ".." / target.parent.name / target.name]
    for target in targets:
        with pytest.raises(ValueError, match="the input itself"):
            result.save(target)
        for what in EXPORTS:
            with pytest.raises(ValueError, match=r"the input itself|needs the video|needs outlines"):
                result.export(target, what)
        if target.suffix:
            assert main(["segment", str(run if reopened else source), "-o", str(target)]) == 1
    for what in (what for what, kind in EXPORTS.items() if kind.is_folder):
        with suppress(ValueError):
            result.export(files[-1].parent if source.is_file() else source.parent, what)
    assert before.items() <= contents(folder).items()


def test_a_slip_of_the_name_turns_no_file_into_another_kind(tmp_path, result):
    video = write_video(tmp_path / "a.mp4", FRAMES)
    result.save(run := tmp_path / "a.gops")
    before = contents(tmp_path)
    with pytest.raises(ValueError, match="is a video"):
        result.save(video)
    with pytest.raises(ValueError, match="is a saved run"):
        load(run).export(run, "tracks")
    assert contents(tmp_path) == before


@pytest.mark.parametrize("what", ["mask-pngs", "colmap"])
def test_a_shorter_export_leaves_nothing_of_the_earlier_one_and_all_of_the_users(tmp_path, result, what):
    longer = result.with_video(np.concatenate([FRAMES, FRAMES]))
    longer.export(tmp_path / "twice", what)
    Image.fromarray(GREY[0]).save(mine := tmp_path / "twice" / "sketch.png")
    before = contents(tmp_path)
    with pytest.raises(Cancelled):
        result.export(
            tmp_path / "twice", what, stop := Progress(lambda _, done, __: done == 3 and stop.cancel())
        )
    assert contents(tmp_path) == before
    result.export(tmp_path / "twice", what), result.export(tmp_path / "once", what)
    once, twice = (
        {file.relative_to(top) for file in contents(top)} for top in (tmp_path / "once", mine.parent)
    )
    assert twice == once | {mine.relative_to(mine.parent)}


def test_masks_do_not_replace_another_clips_frames(tmp_path, result):
    before = contents(folder := write_frames(tmp_path / "other"))
    with pytest.raises(ValueError, match="did not write"):
        result.export(folder, "mask-pngs")
    assert contents(folder) == before


def test_colmap_masks_lie_as_the_photos_are_stored(tmp_path, result):
    (exif := Image.Exif())[0x0112] = 6
    result = result.with_video(
        write_frames(tmp_path / "photos", np.rot90(FRAMES, 1, (1, 2)), "jpg", exif=exif)
    )
    result.export(tmp_path / "masks", "colmap")
    black = np.array(Image.open(tmp_path / "masks" / "000005.jpg.png")) == 0
    assert black.any() and np.array_equal(black, np.rot90(result.masks[5] > 0))


def as_version_1_knew_it(path):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members["run.json"] = json.dumps(json.loads(members["run.json"]) | {"video_mark": None})
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)


@pytest.mark.parametrize("marked", [True, False])
def test_a_saved_run_takes_only_its_own_video(tmp_path, result, marked):
    (tmp_path / "day1").mkdir(), (tmp_path / "day2").mkdir()
    own = write_video(tmp_path / "day1" / "cam.mp4", FRAMES)
    other = write_video(tmp_path / "day2" / "cam.mp4", FRAMES[::-1] if marked else sliding_square(12))
    result.with_video(own).save(run := own.with_suffix(".gops"))
    if not marked:
        as_version_1_knew_it(run)
    run = run.rename(other.with_suffix(".gops"))
    assert load(run).frames.path == own
    moved = own.rename(tmp_path / "cam.mp4")
    assert (lost := load(run)).frames is None and "is not used" in lost.notes[-1]
    assert lost.with_video(moved).notes == result.notes
    shutil.copy(moved, other)
    assert load(run).frames.path == other


def test_a_run_keeps_its_channel_and_the_files_scale(tmp_path, result):
    metadata = {"axes": "TCYX", "unit": "um", "finterval": 5}
    stack = np.stack([0 * GREY, GREY], axis=1)
    tifffile.imwrite(path := tmp_path / "a.tif", stack, imagej=True, resolution=(2, 2), metadata=metadata)
    result.with_video(open_video(path, channel=1)).save(tmp_path / "a.gops")
    np.testing.assert_array_equal((reopened := load(tmp_path / "a.gops")).frames.array, GREY)
    assert reopened.measure().units["speed"] == "um/s"
    assert np.nanmedian(reopened.measure().of(2)["speed"]) == pytest.approx(3 * 0.5 / 5, rel=0.05)


def test_tracks_in_microns_stay_in_microns_and_lie_on_their_calibrated_stack(tmp_path, result):
    tracks = result.trajectories
    rows = np.c_[tracks.track_of_rows(), tracks.frames, tracks.points / 2, 5 * tracks.frames]
    np.savetxt(
        table := tmp_path / "a.csv", rows, "%g", ",", header="id,frame,x (um),y (um),t (s)", comments=""
    )
    segment_trajectories(read_tracks(table), 2).save(tmp_path / "a.gops")
    (in_microns := load(tmp_path / "a.gops")).export(tmp_path / "b.csv", "tracks")
    origin = read_tracks(tmp_path / "b.csv").origin
    assert (in_microns.unit, origin.unit, origin.times[-1]) == ("um", "um", 35)
    tifffile.imwrite(tmp_path / "a.tif", GREY, ome=True, metadata={"axes": "TYX", "PhysicalSizeX": 0.5})
    laid = in_microns.with_video(tmp_path / "a.tif")
    np.testing.assert_allclose(laid.trajectories.points, tracks.points, atol=1e-3)
    assert (laid.spacing, laid.unit) == ((0.5, 0.5), "um")
    with pytest.raises(ValueError, match="tracks are in um"):
        in_microns.with_video(GREY)


def test_speeds_allow_for_frames_that_are_missing_from_a_folder(tmp_path):
    (write_frames(tmp_path / "frames", sliding_square(12)) / "000005.png").unlink()
    segment_video(tmp_path / "frames", 2).save(tmp_path / "a.gops")
    result = load(tmp_path / "a.gops")
    np.testing.assert_allclose(result.measure().of(2)["speed"], 3, rtol=0.1)
    table = result.calibrated(frame_interval=0.5).to_dataframe()
    assert table["time"].max() == 5.5 and table["speed"].max() == pytest.approx(6, rel=0.1)


def test_results_that_are_saved_among_the_frames_are_not_taken_for_frames(tmp_path):
    folder = write_frames(tmp_path / "frames")
    for kind in EXPORTS.values():
        (folder / f"0{kind.ending}").touch()
    assert (len(stack := open_video(folder)), stack.notes) == (8, ())

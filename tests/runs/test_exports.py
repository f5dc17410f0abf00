import csv
from dataclasses import replace

import av
import cv2
import numpy as np
import pytest
import tifffile
from clips import sliding_square, write_video
from PIL import Image

from napari_gops.io.clips.frames import Clip
from napari_gops.io.colours import label_rgb
from napari_gops.io.tracks.files import read_tracks
from napari_gops.progress import Cancelled, Progress
from napari_gops.runs.exports import EXPORTS, export
from napari_gops.runs.motion import segment_video
from napari_gops.runs.result import load
from napari_gops.runs.tracks import segment_trajectories

pytestmark = pytest.mark.slow

FRAMES = sliding_square()
TIMES = np.cumsum(np.r_[0, np.resize([0.04, 0.1], len(FRAMES) - 1)])

OF_TRACKS = {what: kind for what, kind in EXPORTS.items() if not kind.needs_outlines}


@pytest.fixture(scope="module")
def result():
    result = segment_video(Clip(FRAMES, TIMES), 2).rename(2, '=SUM(1;2), "é"')
    return result.with_analysis(
        zones={"all": [(0, 0), (999, 0), (0, 999)]}, lines={"gate": [(60, 0), (60, 99)]}
    )


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_tracks_read_back_and_names_stay_text(result, tmp_path):
    export(result, tmp_path / "a.csv")
    tracks, rows = read_tracks(tmp_path / "a.csv"), read_csv(tmp_path / "a.csv")
    np.testing.assert_allclose(tracks.to_array(), result.trajectories.to_array(), atol=1e-4)
    assert all(int(row["motion"]) == result.labels[int(row["track_id"])] for row in rows)
    assert all(float(row["time"]) == pytest.approx(TIMES[int(row["frame"])]) for row in rows)
    assert {row["name"] for row in rows if row["motion"] == "2"} == {'\'=SUM(1;2), "é"'}


def test_other_tracks_keep_their_ids_their_depth_and_their_small_negative_numbers(tmp_path):
    positions = np.random.default_rng(0).normal(0, 1e-6, (20, 1, 3)) - 1e-7 * np.arange(6)[:, None]
    result = segment_trajectories(positions, 1)
    ids = np.array([f"={number:02}" for number in range(20)])
    export(replace(result, trajectories=replace(result.trajectories, ids=ids)), tmp_path / "a.csv")
    tracks = read_tracks(tmp_path / "a.csv")
    np.testing.assert_allclose(tracks.to_array(), positions, atol=1e-12)
    assert tracks.ids.tolist() == ids.tolist() and read_csv(tmp_path / "a.csv")[0]["track_id"] == "'=00"


def test_measurements_are_in_the_results_units(result, tmp_path):
    export(
        replace(result, spacing=(2.0, 2.0), unit="mm", times=np.arange(12) / 10),
        tmp_path / "a.measurements.csv",
    )
    square = [row for row in read_csv(tmp_path / "a.measurements.csv") if row["motion"] == "2"]
    assert [int(row["frame"]) for row in square] == list(range(12))
    assert float(square[5]["relative_speed"]) == pytest.approx(3 * 2 * 10, rel=0.05)
    assert (square[5]["length_unit"], square[5]["speed_unit"]) == ("mm", "mm/s")


def test_masks_read_back(result, tmp_path):
    masks = np.asarray(result.masks)
    assert masks[5, 60, 55] == 2
    export(result, tmp_path / "a.TIFF")
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "a.TIFF"), masks)
    export(result, tmp_path / "pngs", "mask-pngs")
    np.testing.assert_array_equal([Image.open(path) for path in sorted((tmp_path / "pngs").iterdir())], masks)


def test_colmap_gets_black_bodies_and_the_frames_of_a_video(result, tmp_path):
    export(result, tmp_path, "colmap")
    np.testing.assert_array_equal(Image.open(tmp_path / "images" / "000005.png"), FRAMES[5])
    np.testing.assert_array_equal(Image.open(tmp_path / "000005.png.png"), 255 * (result.masks[5] == 0))


def test_masks_for_a_folder_are_named_after_its_frames_and_never_replace_them(result, tmp_path):
    (folder := tmp_path / "frames").mkdir()
    for number, frame in enumerate(FRAMES, 1):
        Image.fromarray(frame).save(folder / f"shot {number}.jpg")
    result = result.with_video(folder)
    export(result, tmp_path / "colmap", "colmap")
    assert {path.name for path in (tmp_path / "colmap").iterdir()} == {
        f"shot {n}.jpg.png" for n in range(1, 13)
    }
    with pytest.raises(ValueError, match="the input itself"):
        export(result, folder, "mask-pngs")


def test_the_overlay_is_what_browsers_play_and_keeps_the_clips_time(result, tmp_path):
    export(result, path := tmp_path / "a.mp4")
    with av.open(path) as container:
        frames = list(container.decode())
        assert (container.streams.video[0].codec.name, frames[0].format.name) == ("h264", "yuv420p")
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")
    np.testing.assert_allclose([frame.time for frame in frames], TIMES, atol=1e-4)
    square = frames[5].to_ndarray(format="rgb24")[50:70, 45:65].mean(axis=(0, 1))
    assert np.linalg.norm(square - label_rgb(2)) < 0.7 * np.linalg.norm(FRAMES[5].mean() - label_rgb(2))


def test_the_overlay_of_an_odd_sized_time_lapse_still_plays(result, tmp_path):
    frames = np.pad(FRAMES, ((0, 0), (0, 1), (0, 1), (0, 0)))
    export(result.with_video(Clip(frames, 600.0 * np.arange(12))), tmp_path / "a.mp4")
    capture = cv2.VideoCapture(str(tmp_path / "a.mp4"))
    assert capture.read()[1].shape == (122, 162, 3)
    assert (capture.get(cv2.CAP_PROP_FPS), capture.get(cv2.CAP_PROP_FRAME_COUNT)) == (25, 12)


def test_the_video_is_never_overwritten(result, tmp_path):
    path = write_video(tmp_path / "a.mp4", FRAMES)
    with pytest.raises(ValueError, match="the input itself"):
        export(result.with_video(path), path)


def test_the_whole_run(result, tmp_path):
    export(result, tmp_path / "a.gops")
    np.testing.assert_array_equal(load(tmp_path / "a.gops").labels, result.labels)


@pytest.mark.parametrize("what", [what for what, kind in OF_TRACKS.items() if not kind.is_folder])
def test_a_cancelled_export_leaves_the_earlier_file(result, tmp_path, what):
    (path := tmp_path / "earlier").write_text("whole")
    (progress := Progress()).cancel()
    with pytest.raises(Cancelled):
        export(result, path, what, progress)
    assert path.read_text() == "whole" and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("what", OF_TRACKS)
def test_a_place_that_cannot_be_written_is_named(result, tmp_path, what):
    (tmp_path / "file").touch()
    with pytest.raises(OSError, match=r"Cannot write .*out"):
        export(result, tmp_path / "file" / "out", what)


def test_what_cannot_be_exported_is_explained(result, tmp_path):
    with pytest.raises(ValueError, match="needs the video"):
        export(replace(result, frames=None), tmp_path / "a.tif")
    with pytest.raises(ValueError, match="one of tracks, measurements"):
        export(result, tmp_path / "a.xlsx")

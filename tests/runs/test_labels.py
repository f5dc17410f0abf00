"""Tracking label images, and all that can be done with the result, against scenes of known truth."""

from itertools import product

import cv2
import dask.array as da
import numpy as np
import pytest
import tifffile
from cells import (
    BIRTH,
    DAUGHTER,
    MOTHER,
    N_FRAMES,
    RESTER,
    RUNNER,
    SISTER,
    motion_of,
    renumbered,
    true_labels,
)
from PIL import Image

import napari_gops as gops
from napari_gops.io.clips.labels import clip_under, pictures_of
from napari_gops.motion.region import Region
from napari_gops.runs.exports import EXPORTS

pytestmark = pytest.mark.slow

FLAT = true_labels()
DEEP = true_labels(12)
SPACING = 2, 1, 1
GREY = {"photometric": "minisblack"}


@pytest.fixture(scope="module")
def flat():
    return gops.track_labels(renumbered(FLAT))


@pytest.fixture(scope="module")
def deep():
    return gops.track_labels(renumbered(DEEP), spacing=SPACING)


@pytest.fixture(params=["flat", "deep"])
def case(request):
    result = request.getfixturevalue(request.param)
    truth = FLAT if request.param == "flat" else DEEP
    return result, truth, motion_of(result, truth)


def test_identities_outlines_and_the_division_are_true(case):
    result, truth, motion = case
    assert (result.found_by, result.size, result.notes) == ("labels", truth.shape[:0:-1], ())
    assert result.parents == {motion[DAUGHTER]: motion[MOTHER], motion[SISTER]: motion[MOTHER]}
    assert len(result.trajectories) == 5


@pytest.mark.parametrize(
    "given",
    [
        FLAT > 0,
        FLAT.astype(float),
        FLAT.astype(np.int64) * 2**40,
        list(FLAT),
        da.from_array(FLAT, (1, -1, -1)),
    ],
    ids=["binary", "whole floats", "huge", "list", "dask"],
)
def test_any_kind_of_array_serves(given):
    motion_of(gops.track_labels(given), FLAT)


def test_the_labels_are_left_alone_and_read_a_frame_at_a_time():
    frozen = FLAT.copy()
    frozen.flags.writeable = False

    class Lazy:
        shape, dtype = frozen.shape, frozen.dtype

        def __getitem__(self, frame):
            return frozen[int(frame)]

    motion_of(gops.track_labels(Lazy()), FLAT)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("options", [{}, GREY, {"imagej": True, "metadata": {"axes": "TZYX"}}])
@pytest.mark.parametrize("depth", [2, 3, 4, 7])
def test_a_few_planes_are_neither_colours_nor_channels(tmp_path, depth, options):
    truth = true_labels(depth)
    tifffile.imwrite(tmp_path / "labels.tif", truth, **options)
    tifffile.imwrite(tmp_path / "video.tif", 100 * truth, **options)
    gops.track_labels(tmp_path / "labels.tif", tmp_path / "video.tif").save(tmp_path / "a.gops")
    result = gops.load(tmp_path / "a.gops")
    means = result.summary().set_index("motion")["intensity_grey"]
    assert {name: means[motion] / 100 for name, motion in motion_of(result, truth).items()} == {
        name: name for name in range(1, 6)
    }


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("shape", [(6, 20, 3), (6, 5, 20, 4)])
def test_a_narrow_last_axis_is_no_colour(tmp_path, shape):
    labels = np.zeros(shape, np.uint16)
    labels[..., 4:9, :2] = 7
    tifffile.imwrite(tmp_path / "a.tif", labels)
    for given in labels, tmp_path / "a.tif":
        motion_of(gops.track_labels(given), labels)


@pytest.mark.parametrize("kind", ["palette", "bits", "volumes", "among pictures"])
def test_a_folder_gives_its_stored_numbers(tmp_path, kind):
    truth = DEEP if kind == "volumes" else FLAT
    for index, frame in enumerate(truth):
        if kind == "palette":
            image = Image.fromarray(frame.astype(np.uint8))
            image.putpalette([0, 0, 0] + [255, 0, 0] * 255)
            image.save(tmp_path / f"{index}.png")
        elif kind == "among pictures":
            cv2.imwrite(tmp_path / f"t{index}_cp_masks.png", frame)
            cv2.imwrite(tmp_path / f"t{index}.tif", frame + 9)
        else:
            tifffile.imwrite(tmp_path / f"t{index}.tif", frame > 0 if kind == "bits" else frame)
    motion_of(gops.track_labels(tmp_path), truth)


def test_the_file_gives_the_scale_and_the_clock(tmp_path):
    metadata = {"axes": "TZYX", "unit": "um", "spacing": 1.0, "finterval": 30}
    tifffile.imwrite(tmp_path / "a.tif", DEEP, imagej=True, resolution=(2, 2), metadata=metadata)
    for result in gops.track_labels(tmp_path / "a.tif"), gops.track_labels(DEEP, tmp_path / "a.tif"):
        assert (result.spacing, result.unit, result.times[1]) == ((0.5, 0.5, 1), "um", 30)
        runner = result.summary().set_index("motion").loc[motion_of(result, DEEP)[RUNNER]]
        assert runner["mean_speed"] == pytest.approx(np.hypot(1.5, 0.25) / 30, rel=0.02)
        assert runner["mean_volume"] == pytest.approx((DEEP == RUNNER).sum() / N_FRAMES * 0.25)
    assert gops.track_labels(tmp_path / "a.tif", spacing=(3, 0.5, 0.5)).unit == "um"
    assert gops.track_labels(tmp_path / "a.tif", spacing=(3, 1, 1)).unit == "pixel"
    assert "between z planes" in gops.track_labels(DEEP).notes[0]


@pytest.mark.parametrize(
    ("truth", "place", "count"),
    [(FLAT, 1, 2), (FLAT, -1, 2), (FLAT, -1, 3), (DEEP, 2, 2), (DEEP, 1, 4), (DEEP, -1, 3)],
)
def test_intensities_are_measured_in_every_channel(truth, place, count):
    ramp = np.indices(truth.shape)[1].astype(np.uint16)
    channels = [truth * 1000 + ramp * (number + 1) for number in range(count)]
    result = gops.track_labels(truth, np.stack(channels, place))
    row = result.to_dataframe().set_index(["motion", "frame"]).loc[motion_of(result, truth)[RUNNER], 9]
    wanted = [channel[9][truth[9] == RUNNER].mean() for channel in channels]
    assert row.filter(like="intensity").tolist() == pytest.approx(wanted)


def test_a_compressed_video_is_measured_too(tmp_path):
    writer = cv2.VideoWriter(tmp_path / "a.mp4", cv2.VideoWriter_fourcc(*"mp4v"), 10, FLAT.shape[:0:-1])
    for frame in FLAT:
        writer.write(np.dstack([40 * frame.astype(np.uint8)] * 3))
    writer.release()
    result = gops.track_labels(FLAT, tmp_path / "a.mp4")
    means = result.summary().set_index("motion")["intensity_green"]
    assert means[motion_of(result, FLAT)[RESTER]] == pytest.approx(40 * RESTER, abs=15)


def test_the_linker_sees_one_contrast_and_grey_as_grey():
    fading = (FLAT > 0) * np.linspace(4000, 1000, N_FRAMES)[:, None, None]
    clip = clip_under(np.stack([fading] * 3, -1), FLAT.shape)
    pictures = np.array(list(pictures_of(clip, range(N_FRAMES), is_volume=False, all_channels=True)))
    np.testing.assert_allclose(pictures, fading * 255 / 4000, atol=0.51)


@pytest.mark.parametrize(
    ("labels", "others", "message"),
    [
        (FLAT / 2, {}, "must be integers"),
        (FLAT.astype(str), {}, "must be integers"),
        (FLAT.astype(int) - 1, {}, "negative"),
        (FLAT[0], {}, "two frames"),
        (FLAT[:1], {}, "two frames"),
        ([], {}, "two frames"),
        (DEEP[:, None], {}, "axes"),
        ([FLAT[0], FLAT[1, 1:]], {}, "differ in shape"),
        (FLAT, {"video": FLAT[1:]}, "12 frames, and the video has 11"),
        (FLAT, {"video": np.stack([FLAT[:, 1:]] * 3, -1)}, "96 × 64 pixels, and the video has 96 × 63"),
        (DEEP, {"video": DEEP[:, 1:]}, "12 z planes, and the video has 11"),
        (DEEP, {"video": FLAT}, "12 z planes, and the video has 1"),
        (FLAT, {"video": DEEP}, "depth"),
        (FLAT, {"spacing": (1, 1, 1)}, "2 positive numbers"),
        (DEEP, {"spacing": (0, 1, 1)}, "3 positive numbers"),
        (FLAT, {"settings": gops.MotionSettings(region=Region.of(np.ones((5, 5))))}, "region was drawn"),
    ],
)
def test_bad_input_is_refused_with_its_cause(labels, others, message):
    with pytest.raises(ValueError, match=message):
        gops.track_labels(labels, **others)


@pytest.mark.parametrize("has_video", [False, True])
def test_bridged_labels_stay_as_given_and_add_nothing_to_areas_or_intensities(has_video):
    truth = np.zeros((10, 90, 80), np.uint8)
    for frame, (cell, y) in product(range(10), enumerate((20, 35, 70), 1)):
        cv2.circle(truth[frame], (20 + 3 * frame, y), 7, cell, cv2.FILLED)
    video = np.uint8([0, 200, 20, 90])[truth]
    labels = truth.copy()
    labels[4:7][labels[4:7] == 2] = 1
    labels[2][labels[2] == 3] = 0
    labels[8, :70][labels[8, :70] == 3] = 4
    result = gops.track_labels(labels, video if has_video else None)
    assert np.array_equal(result.masks[:] > 0, labels > 0)
    assert [len(np.unique(result.masks[frame])) for frame in (3, 5, 8)] == [4, 3, 4]
    summary = result.summary()
    assert summary["mean_area"].tolist() == [np.sum(truth[0] == 1)] * 3
    assert not has_video or summary["intensity_grey"].tolist() == [200, 20, 90]
    assert sorted(doubt[:3] for doubt in result.doubts()) == [
        (2, "missed", (4,)),
        (4, "fused", (2, 3)),
        (8, "split", (4,)),
    ]
    assert "fused" not in {doubt.kind for doubt in result.merge(3, 2).doubts()}


def test_a_lone_cell_that_comes_late_and_goes_early_is_in_doubt_at_both_ends():
    labels = np.zeros((10, 60, 60), np.uint8)
    labels[3:7, 25:35, 25:35] = 1
    assert [doubt[:2] for doubt in gops.track_labels(labels).doubts()] == [(3, "appears"), (6, "vanishes")]


def test_files_that_hold_no_plain_labels_are_refused(tmp_path):
    tifffile.imwrite(tmp_path / "rgb.tif", np.stack([FLAT.astype(np.uint8)] * 3, -1), photometric="rgb")
    tifffile.imwrite(
        tmp_path / "two.tif", np.stack([FLAT * 0, FLAT], 1), imagej=True, metadata={"axes": "TCYX"}
    )
    (tmp_path / "a.mp4").touch()
    for name, message in {"rgb.tif": "in colour", "two.tif": "2 channels", "a.mp4": "cannot hold"}.items():
        with pytest.raises(ValueError, match=message):
            gops.track_labels(tmp_path / name)
    motion_of(gops.track_labels(gops.open_video(tmp_path / "two.tif", channel=1)), FLAT)


@pytest.mark.parametrize("truth", [FLAT, DEEP], ids=["2D", "3D"])
def test_empty_labels_give_an_empty_result(truth, tmp_path):
    result = gops.track_labels(truth * 0, truth)
    assert result.motions == [1] and "no object" in result.notes[0]
    assert not (
        len(result.summary()) or len(result.to_dataframe()) or result.doubts() or result.masks[3].any()
    )
    assert len(result.measure().of(1)["frame"]) == N_FRAMES
    for what in "run", "ctc", "geff", "tracks", "heatmap":
        result.export(tmp_path / f"a{EXPORTS[what].ending}", what)
    assert gops.load(tmp_path / "a.gops").masks.shape == truth.shape


@pytest.mark.parametrize("is_moving", [False, True])
def test_the_frames_and_the_region_are_honoured(is_moving):
    region = np.zeros(FLAT.shape, bool)
    region[:, 50:] = True
    region[8:] &= not is_moving
    tracker = gops.TrackerSettings(first_frame=2, last_frame=9)
    result = gops.track_labels(FLAT, settings=gops.MotionSettings(region=Region.of(region), tracker=tracker))
    wanted = FLAT * (FLAT == RUNNER)
    wanted[:2] = wanted[8 if is_moving else 10 :] = 0
    motion_of(result, wanted)


def test_a_count_is_honoured():
    assert gops.track_labels(FLAT[:BIRTH], settings=gops.MotionSettings(n_motions=3)).n_motions == 3


def test_a_run_can_be_watched_finished_early_and_cancelled(monkeypatch):
    monkeypatch.setattr("napari_gops.progress.FIRST_PARTIAL", 0)

    def at_frame_4(act):
        return lambda stage, done, total: act() if (stage, done) == ("Reading the labels", 4) else None

    partials = []
    progress = gops.Progress(at_frame_4(lambda: progress.finish_early()), on_partial=partials.append)
    result = gops.track_labels(FLAT, FLAT, progress=progress)
    assert "frames 0 to 4 only" in result.notes[0] and result.objects.frame.max() == 4
    assert partials[0].n_motions == 4
    progress = gops.Progress(at_frame_4(lambda: progress.cancel()))
    with pytest.raises(gops.Cancelled):
        gops.track_labels(FLAT, progress=progress)


def test_measurements_need_no_video_and_ignore_what_was_removed(case):
    result, truth, motion = case
    measured = result.remove(motion[RESTER]).remove(motion[SISTER]).measure()
    runner, background = measured.of(motion[RUNNER]), measured.of(1)
    assert runner["x"] == pytest.approx(12 + 3 * np.arange(N_FRAMES))
    assert runner["speed"] == pytest.approx(3 if truth is FLAT else np.hypot(3, 0.5), rel=0.02)
    for name in {"x", "y", "z", "speed"} & set(runner):
        assert runner[f"relative_{name}"] == pytest.approx(runner[name])
    assert np.isnan([runner[name] for name in ("rotation", "scale", "relative_rotation")]).all()
    assert background["frame"].tolist() == list(range(N_FRAMES)) and not background["speed"].any()


def test_a_volume_is_calibrated_along_each_axis(deep):
    rows = deep.calibrated(0.5, "um").to_dataframe()
    row = rows.set_index(["motion", "frame"]).loc[motion_of(deep, DEEP)[RUNNER], 10]
    voxels = np.argwhere(DEEP[10] == RUNNER) * (1, 0.5, 0.5)
    assert row[["z", "y", "x"]].tolist() == pytest.approx(voxels.mean(0))
    assert row["volume"] == len(voxels) * 0.25 and "area" not in row
    with pytest.raises(ValueError, match="3D"):
        deep.calibrated(ground=([(0, 0), (9, 0), (9, 9), (0, 9)],) * 2)


def test_corrections_keep_every_outline_exact(case):
    result, truth, motion = case
    runner, rester = motion[RUNNER], motion[RESTER]
    swapped = truth.copy()
    swapped[4:] = np.array([0, 1, 2, 3, RESTER, RUNNER])[truth[4:]]
    motion_of(result.swap(runner, rester, 4), swapped)
    merged = result.merge(runner, rester)
    motion_of(merged, np.where(truth == RUNNER, RESTER, truth))
    motion_of(merged.assign(result.labels == runner), truth)
    cut, rest = result.cut(runner, 5)
    motion_of(cut.merge(rest, runner).rename(runner, "Ada"), truth)
    removed = result.remove(runner)
    motion_of(removed, truth * (truth != RUNNER))
    motion_of(removed.assign(result.labels == runner), truth)


def test_following_and_painting_nearby_leave_the_labels_as_given():
    result = gops.track_labels(FLAT, (FLAT > 0) * np.uint8(200))
    runner = motion_of(result, FLAT)[RUNNER]
    motion_of(result.follow(3, box=(10, 42, 32, 62))[0], FLAT)
    painted = result.with_mask(3, runner, np.roll(FLAT[3] == RUNNER, 2, axis=0))
    assert np.flatnonzero((painted.masks != result.masks).any((1, 2))).tolist() == [3]


def test_what_is_impossible_says_why_and_all_else_works(case, tmp_path):
    bare, truth, motion = case
    bare = bare.with_analysis(zones={"a": [(0, 0), (40, 0), (40, 60)]}, lines={"b": [(30, 0), (30, 63)]})
    for result in bare, bare.with_video(truth):
        acts = {
            "follow": lambda r=result: r.follow(0, point=(36, 24)),
            "paint": lambda r=result: r.with_mask(0, 2, FLAT[0] == MOTHER),
            "split": lambda r=result: r.split(2),
            "refine": result.refine,
        }
        for what in EXPORTS.keys() - {"stabilised", "transforms"}:  # so few cells cannot show a drift
            acts[what] = lambda r=result, what=what: r.export(tmp_path / f"a{EXPORTS[what].ending}", what)
        for action, act in acts.items():
            if (reason := result.why_not(action)) is None:
                act()
                continue
            with pytest.raises(ValueError) as error:
                act()
            assert str(error.value) == reason
    assert not any(map(bare.why_not, ("masks", "ctc", "geff", "heatmap", "summary", "run")))
    assert ("3D" if truth is DEEP else "needs the video") in bare.why_not("stabilise")
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "a.masks.tif"), bare.masks)
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "a.ctc" / "mask007.tif") > 0, truth[7] > 0)
    reopened = gops.load(tmp_path / "a.gops")
    assert (motion_of(reopened, truth), reopened.parents) == (motion, bare.parents)
    with pytest.raises(ValueError, match="no tracks to exchange"):
        bare.set_background(2)


def test_no_export_replaces_the_labels(tmp_path):
    path = tmp_path / "a.masks.tif"
    tifffile.imwrite(path, FLAT)
    (tmp_path / "frames").mkdir()
    for index, frame in enumerate(FLAT):
        cv2.imwrite(tmp_path / "frames" / f"{index:06}.png", frame)
    gops.track_labels(path).save(tmp_path / "a.gops")
    for result in gops.load(tmp_path / "a.gops"), gops.track_labels(tifffile.memmap(path, mode="r")):
        with pytest.raises(ValueError, match="the input itself"):
            result.export(path)
    with pytest.raises(ValueError, match="the input itself"):
        gops.track_labels(tmp_path / "frames").export(tmp_path / "frames", "mask-pngs")


def test_a_division_is_removed_and_added_again(case):
    result, truth, motion = case
    mother = motion[MOTHER]
    plain = result.remove_division(mother)
    assert plain.parents == {} and plain.edited
    assert motion_of(plain, np.where(truth == DAUGHTER, MOTHER, truth))[MOTHER] == mother  # the nearer one
    again = plain.add_division(mother, motion[SISTER])
    assert motion_of(again, truth) == motion and again.parents == result.parents
    assert not again.doubts()


def test_a_stage_that_drifts_is_taken_out_in_3d():
    labels = np.zeros((6, 12, 40, 80), np.uint8)
    for frame, (cell, (y, x)) in product(range(6), enumerate(product((5, 25), (5, 25, 45)), 1)):
        labels[frame, frame : frame + 5, y : y + 8, x + 2 * frame : x + 2 * frame + 8] = cell
    result = gops.track_labels(labels, spacing=SPACING)
    assert result.summary()["distance"].tolist() == pytest.approx([5 * np.hypot(2, 2)] * 6)
    assert result.summary(remove_drift=True)["distance"].tolist() == pytest.approx([0] * 6, abs=1e-3)

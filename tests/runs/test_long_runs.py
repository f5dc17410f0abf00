"""Results that come while a clip is read, runs that stop early, and runs that carry on."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import tifffile
from scenes import texture

import napari_gops as gops
from napari_gops import progress as pacing
from napari_gops.motion.analysis_settings import AnalysisSettings
from napari_gops.motion.journal import WINDOW
from napari_gops.motion.synthetic import Camera, arena
from napari_gops.runs.batch.tasks import Task, perform

pytestmark = pytest.mark.slow

FEW_FEATURES = gops.MotionSettings(tracker=gops.TrackerSettings(n_features=150))
MENDED_SET_UP = AnalysisSettings(zones={"corner": ((0, 0), (40, 0), (0, 40))})


def panning(n_frames):
    """The camera swings over a wall, and a card swings across it."""
    wall, card = (texture(*size, seed).mean(2) for seed, size in enumerate([(96, 256), (40, 40)]))
    frames = np.empty((n_frames, 96, 128), np.uint8)
    for index, frame in enumerate(frames):
        frame[:] = cv2.getRectSubPix(wall.astype("f4"), (128, 96), (128 + 50 * np.sin(index / 30), 47.5))
        top = round(28 + 25 * np.sin(index / 9))
        frame[top : top + 40, 44:84] = card
    return frames


def clip(scene, n_frames):
    return panning(n_frames) if scene == "moving" else arena(2, n_frames, Camera((128, 96)), radii=(8, 4))[:]


def on_reaching(frame, n_frames, act):
    """A `Progress` that `act` is called with, once the reading has come to `frame`."""

    def listen(stage, done, total):
        if done >= frame and total == n_frames:
            act(progress)

    progress = gops.Progress(listen)
    return progress


@pytest.fixture(params=["still", "moving"])
def scene(request):
    return request.param


def test_partial_results_grow_and_leave_the_final_one_as_it_would_be(scene, monkeypatch):
    for rest in ("FIRST_PARTIAL", "LEAST_REST", "REST_AFTER_PARTIAL"):
        monkeypatch.setattr(pacing, rest, 0)
    frames, partials = clip(scene, 32), []
    watched = gops.segment_video(
        frames, settings=FEW_FEATURES, progress=gops.Progress(on_partial=partials.append)
    )
    reached = [partial.objects.frame.max() for partial in partials if len(partial.objects)]
    assert reached == sorted(reached)
    assert reached[0] < 16
    assert "only" in partials[0].notes[0]
    assert partials[-1].n_motions == watched.n_motions > 1
    np.testing.assert_array_equal(watched.labels, gops.segment_video(frames, settings=FEW_FEATURES).labels)


def test_the_first_objects_come_before_a_slow_survey_ends(monkeypatch):
    for rest in ("FIRST_PARTIAL", "LEAST_REST", "REST_AFTER_PARTIAL"):
        monkeypatch.setattr(pacing, rest, 0)
    stages, early = set(), []

    def keep(partial):
        if stages == {"Looking at the scene"}:
            early.append(partial)

    recording = arena(2, 64, Camera((128, 96)), radii=(8, 4))
    gops.segment_video(
        recording, progress=gops.Progress(lambda stage, *_: stages.add(stage), on_partial=keep)
    )
    outlines = early[-1].outlines
    found = outlines.position[outlines.frame == 3]
    assert len(found) == 2
    assert np.linalg.norm(found[:, None] - recording.poses.centre[3], axis=2).min(0).max() < 2


def test_a_run_that_finishes_early_says_how_far_it_came_and_saves(scene, tmp_path):
    progress = on_reaching(30, 200, gops.Progress.finish_early)
    result = gops.segment_video(clip(scene, 200), settings=FEW_FEATURES, progress=progress)
    last = result.settings.tracker.last_frame
    assert (result.scene, result.objects.frame.max()) == (scene, last)
    assert 30 <= last < 60
    assert f"frames 0 to {last} only" in result.notes[0]
    result.save(tmp_path / "part.gops")
    assert gops.load(tmp_path / "part.gops").notes == result.notes


def test_a_stopped_run_carries_on_from_its_last_window_even_with_another_set_up(scene, tmp_path):
    source, n_frames = tmp_path / "clip.tif", WINDOW + 80
    tifffile.imwrite(source, clip(scene, n_frames), metadata={"axes": "TYX"})
    whole, resumed = (Task(source, {"run": tmp_path / f"{name}.gops"}, FEW_FEATURES) for name in "ab")
    perform(whole, gops.Progress())
    with pytest.raises(gops.Cancelled):
        perform(resumed, on_reaching(WINDOW + 30, n_frames, gops.Progress.cancel))
    read = []
    resumed = replace(resumed, settings=FEW_FEATURES.model_copy(update={"analysis": MENDED_SET_UP}))
    summary, _ = perform(
        resumed, gops.Progress(lambda _, done, total: total == n_frames and read.append(done))
    )
    assert min(read) > WINDOW - 16  # the tracker needs the last few pictures again
    assert summary.notes[0].startswith("Carried on")
    one, other = (gops.load(task.outputs["run"]) for task in (whole, resumed))
    assert one.scene == scene
    np.testing.assert_array_equal(one.labels, other.labels)
    np.testing.assert_array_equal(one.objects.position, other.objects.position)
    assert not list(tmp_path.glob(".*.windows"))

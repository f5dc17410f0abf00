import numpy as np
import pytest

import napari_gops as gops
from napari_gops.plugin.motion import excerpt


@pytest.fixture(scope="module")
def result():
    """3,000 frames of 1,000 tracks that each live 50 frames. One in a hundred belongs to motion 2."""
    n_tracks, life = 60_000, 50
    frames = (np.arange(n_tracks)[:, None] // 1000 * life + np.arange(life)).ravel().astype(np.int32)
    points = np.random.default_rng(0).random((len(frames), 2), np.float32) * 500
    tracks = gops.Trajectories(np.arange(n_tracks + 1) * life, frames, points, 3000)
    labels = np.where(np.arange(n_tracks) % 100 == 7, 2, 1)
    return gops.MotionResult(
        tracks, labels, np.ones(n_tracks), np.zeros(n_tracks, bool), gops.MotionSettings()
    )


def test_a_long_clip_is_drawn_round_the_slider(viewer, result, qtbot):
    tracks, points, *_ = gops.show(viewer, result)
    for frame in (2999, 0, 1234):
        viewer.dims.set_current_step(0, frame)
        qtbot.waitUntil(lambda frame=frame: frame in points.data[:, 0])
        assert (viewer.dims.nsteps[0], viewer.dims.current_step[0]) == (3000, frame)
        ids, positions = result.trajectories.at(frame)
        assert np.array_equal(points.data[points.data[:, 0] == frame, :0:-1], positions)
        assert set(ids[result.labels[ids] == 2]) <= set(tracks.data[:, 0])
        assert len(points.data) <= excerpt.POINTS
        assert len(tracks.data) <= excerpt.VERTICES


def test_playing_never_shows_an_empty_frame(viewer, result, qtbot):
    _, points, *_ = gops.show(viewer, result)
    viewer.dims.set_current_step(0, 0)
    qtbot.waitUntil(lambda: 0 in points.data[:, 0])
    for frame in range(0, 90, 3):
        viewer.dims.set_current_step(0, frame)
        assert (points.data[:, 0] == frame).sum() == 1000


def test_frames_without_tracks_can_be_shown(viewer, result, qtbot):
    ends = (np.arange(60_000) < 2000) | (np.arange(60_000) >= 58_000)
    sparse = gops.MotionResult(
        result.trajectories.select(ends),
        result.labels[ends],
        np.ones(4000),
        np.zeros(4000, bool),
        result.settings,
    )
    _, points, *_ = gops.show(viewer, sparse)
    for frame, count in [(1500, 0), (2990, 1000)]:
        viewer.dims.set_current_step(0, frame)
        qtbot.waitUntil(lambda count=count: bool(len(points.data)) == bool(count))
        assert (points.data[:, 0] == frame).sum() == count
        assert viewer.dims.nsteps[0] == 3000

import numpy as np
import pytest
from scenes import HEIGHT, QUICK, WIDTH, Thing, film, steady

import napari_gops as gops

pytestmark = pytest.mark.slow


def track(frames, **changes):
    return gops.track_features(frames, QUICK.tracker.model_copy(update=changes))


def steps(tracks):
    within = np.diff(tracks.track_of_rows()) == 0
    return np.diff(tracks.points, axis=0)[within]


@pytest.mark.parametrize("pan", [(0.4, 0), (-3, 1.5), (14, 0)])
def test_tracks_follow_a_pan_to_a_fraction_of_a_pixel(pan):
    error = np.linalg.norm(steps(track(film([], 10, pan)[0])) - pan, axis=1)
    assert np.percentile(error, 98) < 0.3


def test_tracks_made_at_a_smaller_size_are_given_in_full_size_pixels():
    frames = film([], 8, (2, 0))[0].repeat(2, axis=1).repeat(2, axis=2)
    tracks = track(frames, working_size=WIDTH)
    assert np.median(steps(tracks), axis=0) == pytest.approx([4, 0], abs=0.05)
    assert tracks.points.max(0) == pytest.approx([2 * WIDTH, 2 * HEIGHT], rel=0.03)


def test_a_point_that_leaves_the_image_ends_there_and_new_ones_fill_in():
    tracks = track(film([], 25, (-8, 0))[0])
    assert (tracks.points >= 0).all()
    assert (tracks.points < [WIDTH, HEIGHT]).all()
    at_start, points = tracks.at(0)
    assert np.all(tracks.spans[at_start, 1] <= points[:, 0] / 8 + 0.1)
    coverage = np.histogram2d(*tracks.at(22)[1].T, (8, 4), [[0, WIDTH], [0, HEIGHT]])[0]
    assert coverage.min() > 0.4 * coverage.mean()


def test_black_bars_hold_no_tracks():
    frames = film([], 10, (2, 1))[0]
    frames[:, :30] = frames[:, -30:] = frames[:, :, :20] = frames[:, :, -20:] = 16
    tracks = track(frames)
    assert (tracks.points > [20, 30]).all()
    assert (tracks.points < [WIDTH - 20, HEIGHT - 30]).all()


def test_a_cut_ends_every_track_and_is_reported():
    frames = np.concatenate([film([], 8, (1, 0), seed)[0] for seed in (0, 50)])
    result = gops.segment_video(frames, settings=QUICK)
    first, last = result.trajectories.spans.T
    assert result.trajectories.cuts == (8,)
    assert not np.any((first < 8) & (last >= 8))
    assert result.notes == ("A new scene begins at frame 8.",)


def test_tracks_outlast_a_change_of_exposure():
    frames = film([], 20, (1, 0))[0] * np.linspace(1, 0.55, 20)[:, None, None, None]
    assert np.median(track(frames.astype(np.uint8)).lengths) == 20


def test_the_frame_range_keeps_the_clips_own_numbers():
    tracks = track(film([], 12, (1, 0))[0], first_frame=3, last_frame=8)
    assert (tracks.frames.min(), tracks.frames.max(), tracks.n_frames) == (3, 8, 12)


def test_tracks_stay_in_the_region():
    region = np.zeros((HEIGHT, WIDTH), bool)
    region[40:140, 100:200] = True
    tracks = gops.track_features(film([], 10, (3, 0))[0], region=region)
    x, y = np.rint(tracks.points).astype(int).T
    assert len(tracks) > 100
    assert region[y, x].all()


def test_a_track_has_the_colour_of_what_it_lies_on():
    tracks = track(film([Thing(2, (80, 80), steady(100, 50, 1), (1, 0, 0))], 6)[0])
    ids, points = tracks.at(0)
    on_red = np.all(np.abs(points - [140, 90]) < 35, axis=1)
    assert tracks.colours[ids[on_red], 1:].max() < 10 < tracks.colours[ids[on_red], 0].min()


@pytest.mark.parametrize(
    ("frames", "cause"),
    [
        (np.full((5, 60, 80), 128, np.uint8), "blank"),
        (film([], 1)[0], "two frames"),
        (np.eye(2)[None] * [[[1]], [[2]]], "blank"),
    ],
)
def test_a_clip_with_nothing_to_track_says_why(frames, cause):
    with pytest.raises(ValueError, match=cause):
        gops.track_features(frames)


def test_a_region_of_another_shape_is_refused():
    with pytest.raises(ValueError, match="must match one frame"):
        gops.track_features(film([], 3)[0], region=np.ones((5, 5), bool))


def test_a_run_past_the_limit_is_refused_before_it_starts():
    endless = np.broadcast_to(film([], 1)[0], (300_000, HEIGHT, WIDTH, 3))
    progress = gops.Progress(lambda *report: pytest.fail(f"it began: {report}"))
    with pytest.raises(ValueError, match="at most 217,391 frames"):
        gops.track_features(endless, progress=progress)
    assert track(endless, first_frame=299_990).spans.max() == 299_999

"""Scenes of rigid bodies before a pinhole camera, whose truth is known."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from sklearn.metrics import adjusted_rand_score

from napari_gops.motion.rigid import geometry, refine_rigid, segment_rigid
from napari_gops.motion.rigid.correspondences import Correspondences
from napari_gops.progress import Cancelled, Progress

pytestmark = pytest.mark.slow

N_FRAMES = 20
# Each body's centre, and its turn and shift in a frame.
BODIES = [
    ((-3, 1, 14), (0.0, 0.03, 0.01), (0.10, -0.04, 0.0)),
    ((3, -1, 13), (0.025, -0.01, -0.02), (-0.06, 0.07, 0.05)),
    ((0, -3.5, 15), (-0.02, 0.0, 0.03), (0.02, -0.08, -0.05)),
]


def world(n_bodies=2, n_background=200, n_each=60, forward=0.0, seed=0):
    """(N, F, 3) points as a moving camera has them, and their labels."""
    rng, times = np.random.default_rng(seed), np.arange(N_FRAMES)[:, None]
    depth = rng.uniform(15, 30, n_background)
    still = np.c_[rng.uniform(-0.5, 0.5, (n_background, 2)), np.ones(n_background)] * depth[:, None]
    parts = [np.repeat(still[:, None], N_FRAMES, 1)]
    for centre, turn, shift in BODIES[:n_bodies]:
        turns = Rotation.from_rotvec(times * turn).as_matrix()
        parts.append(
            np.einsum("fij,nj->nfi", turns, rng.uniform(-1, 1, (n_each, 3))) + centre + times * shift
        )
    shake = Rotation.from_rotvec(np.cumsum(rng.normal(0, 0.002, (N_FRAMES, 3)), 0)).as_matrix()
    points = np.einsum("fij,nfj->nfi", shake, np.concatenate(parts) - times * (0.05, 0, forward))
    return points, np.repeat(np.arange(1, n_bodies + 2), [len(part) for part in parts])


def scene(noise=0.1, affine=False, gaps=False, **layout):
    points, truth = world(**layout)
    rng = np.random.default_rng(1)
    tracks = 700 * points[..., :2] / (20 if affine else points[..., 2:]) + 400
    tracks += rng.normal(0, noise, tracks.shape).cumsum(1)
    if gaps:
        start = rng.integers(-6, N_FRAMES - 8, (len(tracks), 1))
        frames = np.arange(N_FRAMES)
        tracks[(frames < start) | (frames > start + 14) | (rng.random(tracks.shape[:2]) < 0.02)] = np.nan
    return tracks, truth


def wrong(truth, labels):
    """The share of tracks that are not in their true motion's own label."""
    names = [np.bincount(labels[truth == motion]).argmax() for motion in np.unique(truth)]
    assert len(set(names) - {0}) == len(names)
    return np.mean(labels != np.array(names)[truth - 1])


SCENES = {
    "affine": {"affine": True},
    "perspective": {"forward": 0.3},
    "gaps": {"forward": 0.3, "gaps": True},
    "no noise": {"noise": 0},
    "three bodies": {"n_bodies": 3},
    "one motion": {"n_bodies": 0, "forward": 0.3},
    "beyond the linked tracks": {"n_background": 2500, "n_each": 300},
}


@pytest.mark.parametrize("given", [True, False])
@pytest.mark.parametrize("name", SCENES)
def test_motions_and_background_are_found(name, given):
    tracks, truth = scene(**SCENES[name])
    labels, confidence = segment_rigid(tracks, truth.max() if given else None)
    assert labels.max() == truth.max()
    assert wrong(truth, labels) < 0.02
    assert np.median(labels[truth == 1]) == 1
    assert ((confidence >= 0) & (confidence <= 1)).all()
    assert np.median(confidence) > 0.9


@pytest.mark.parametrize("given", [True, False])
def test_tracks_in_three_dimensions(given):
    points, truth = world()
    points += np.random.default_rng(0).normal(0, 0.003, points.shape)
    assert wrong(truth, segment_rigid(points, 3 if given else None).labels) == 0


def test_one_motion_explains_a_deep_scene_to_within_its_noise():
    tracks, _ = scene(n_bodies=0, forward=0.4, noise=0.05)
    steps = Correspondences.between((tracks - 400) / 200, np.arange(0, N_FRAMES, 3))
    weights, motion = np.ones((1, len(tracks)), np.float32), None
    for _ in range(4):
        motion = geometry.fit_motions(steps, weights, motion)
    error = 200 * np.sqrt(geometry.predict(steps, motion).residual.mean())
    assert error == pytest.approx(0.05 * np.sqrt(3), rel=0.15)


def test_units_axes_and_order_do_not_matter():
    tracks, _ = scene(noise=0.5, gaps=True)
    labels = segment_rigid(tracks, 3).labels
    order = np.random.default_rng(0).permutation(len(tracks))
    assert np.array_equal(segment_rigid(tracks, 3).labels, labels)
    assert np.array_equal(segment_rigid(tracks[order], 3).labels, labels[order])
    for changed in (tracks * 1e-6, tracks * 1e4 + 1e9, tracks @ [[0.6, 0.8], [-0.8, 0.6]]):
        assert adjusted_rand_score(segment_rigid(changed, 3).labels, labels) > 0.97


def test_the_count_never_falls_as_sensitivity_rises():
    tracks, _ = scene(n_bodies=3, n_each=16, noise=0.8)
    counts = [segment_rigid(tracks, sensitivity=level).labels.max() for level in np.linspace(0, 1, 6)]
    assert counts == sorted(counts)
    assert counts[0] < counts[-1]


def test_wild_tracks_are_unassigned_and_drifting_ones_doubted():
    tracks, _ = scene()
    rng = np.random.default_rng(2)
    tracks[:3] += rng.normal(0, 30, tracks[:3].shape).cumsum(1)
    tracks[3:8] += rng.normal(0, 1.5, tracks[3:8].shape).cumsum(1)
    tracks[8, 1:] = np.nan
    labels, confidence = segment_rigid(tracks, 3)
    assert np.flatnonzero(labels == 0).tolist() == [0, 1, 2, 8]
    assert confidence[3:8].max() < np.quantile(confidence[9:], 0.1)


@pytest.mark.parametrize("method", ["paper", "intrinsic", "nonlinear"])
def test_the_comparison_methods_part_an_affine_scene(method):
    tracks, truth = scene(affine=True, noise=0.01, n_bodies=1, n_background=60)
    assert wrong(truth, segment_rigid(tracks, 2, method=method).labels) < 0.1


def test_identical_tracks_are_one_motion():
    tracks = np.repeat(scene()[0][:1], 40, 0)
    assert (segment_rigid(tracks).labels == 1).all()
    with pytest.raises(ValueError, match="identical"):
        segment_rigid(tracks, 2)


def test_a_still_scene_is_one_motion():
    assert (segment_rigid(np.repeat(scene()[0][:, :1], 10, 1)).labels == 1).all()


@pytest.mark.parametrize("given", [None, 2])
@pytest.mark.parametrize("motion", ["slides", "turns", "shrinks"])
def test_exact_tracks_are_parted_as_noisy_ones_are(motion, given):
    places, times = np.random.default_rng(0).uniform(-100, 100, (300, 2)) @ [1, 1j], np.arange(12)
    tracks = np.repeat(places[:, None], 12, 1)
    tracks[:100] += 3 * times
    tracks[:100] *= {"slides": 1, "turns": np.exp(0.03j * times), "shrinks": 0.98**times}[motion]
    labels = segment_rigid(np.dstack([tracks.real, tracks.imag]), given).labels
    assert labels.tolist() == [2] * 100 + [1] * 200


def test_a_handful_of_tracks_is_grouped_by_movement():
    tracks = np.arange(4)[:, None, None] + np.arange(5)[:, None] * [[[1, 0]], [[1, 0]], [[0, 1]], [[0, 1]]]
    assert wrong(np.array([1, 1, 2, 2]), segment_rigid(tracks, 2).labels) == 0


@pytest.mark.parametrize("seed", range(40))
def test_any_tracks_get_the_count_that_was_asked_for(seed):
    rng = np.random.default_rng(seed)
    tracks = rng.normal(size=(rng.choice([2, 7, 12, 40, 90]), rng.choice([2, 3, 9, 70]), rng.choice([2, 3])))
    tracks[:, :, 1:] *= rng.integers(2)  # sometimes all on one line
    tracks[2:][rng.random(tracks[2:].shape[:2]) < rng.choice([0, 0.3, 0.8])] = np.nan
    usable = np.isfinite(tracks[..., 0]).sum(1) >= 2
    count = rng.integers(1, min(usable.sum(), 9) + 1)
    labels, confidence = segment_rigid(tracks, count)
    assert set(labels) - {0} == set(range(1, count + 1))
    assert not labels[~usable].any()
    assert np.isfinite(confidence).all()
    assert segment_rigid(tracks).labels.max() >= 1
    corrected = np.arange(len(tracks)) == 0
    assert refine_rigid(tracks, np.where(corrected, 20, labels), corrected).labels[0] == 20


@pytest.mark.parametrize(
    ("tracks", "count", "message"),
    [
        (np.arange(30.0).reshape(3, 5, 2), 4, "4 motions in 3 tracks"),
        (np.zeros((9, 1, 2)), None, "two frames"),
        (np.full((9, 4, 2), np.inf), None, "infinite"),
        (np.zeros((9, 4)), None, "shape"),
    ],
)
def test_bad_input_is_named(tracks, count, message):
    with pytest.raises(ValueError, match=message):
        segment_rigid(tracks, count)


def test_cancelling_stops_the_work():
    progress = Progress(lambda *_: progress.cancel())
    with pytest.raises(Cancelled):
        segment_rigid(scene()[0], progress=progress)


def clicked(tracks, labels, track, label):
    corrected = np.arange(len(labels)) == track
    return refine_rigid(tracks, np.where(corrected, label, labels), corrected).labels


@pytest.mark.parametrize("layout", ["gaps", "beyond the linked tracks"])
def test_one_click_gives_a_missed_body_a_new_motion(layout):
    tracks, truth = scene(**SCENES[layout])
    labels = clicked(tracks, np.array([0, 1, 5, 1])[truth], len(truth) - 1, 9)
    assert np.mean(labels != np.array([0, 1, 5, 9])[truth]) < 0.02


def test_one_click_returns_a_stray_part_of_the_background():
    tracks, truth = scene()
    stray = (truth == 1) & (tracks[:, 0, 0] < 250)
    assert np.mean(clicked(tracks, np.where(stray, 4, truth), stray.argmax(), 1) != truth) < 0.02


def test_a_lone_correction_is_held_and_spoils_little():
    tracks, truth = scene()
    given = np.where(np.arange(len(truth)) == 7, 0, truth)
    labels = clicked(tracks, given, 0, 2)
    assert (labels[0], labels[7]) == (2, 0)
    assert np.count_nonzero(labels != given) <= 3

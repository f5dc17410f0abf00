"""Tracks on a grid under a pan: what is a body, what is one body, and whether that is sure."""

import numpy as np
import pytest
from scenes import QUICK, Thing, film, rippled, steady, worst_recall

import napari_gops as gops
from napari_gops.motion.moving.certainty import expected_overlap
from napari_gops.motion.moving.segmentation import CHURNING_NOTE, segment_footage
from napari_gops.objects.labelling import Labelling

pytestmark = pytest.mark.slow

N_FRAMES = 48
GRID = 12.0 * np.indices((66, 38)).reshape(2, -1).T
TIMES = np.arange(N_FRAMES)[:, None]


def disc(x, y, radius):
    return np.hypot(*(GRID - (x, y)).T) < radius


def labelled(places):
    places = places + TIMES * (-1, 0) + np.random.default_rng(0).normal(0, 0.02, places.shape).cumsum(1)
    return segment_footage(gops.Trajectories.from_array(places), 0.5, gops.Progress())


def churning(where, speed):
    """Each track goes round on its own."""
    phases = np.random.default_rng(1).uniform(0, 2 * np.pi, (where.sum(), 1, 1))
    return 8 * speed * np.sin(phases + TIMES / 8 + (0, np.pi / 2))


def broken_up(places, where):
    """The chosen tracks come last, each in three pieces that end at times of their own."""
    times = (TIMES + 4 * np.arange(where.sum())[:, None, None]) % N_FRAMES
    pieces = [np.where(times // 16 == piece, places[where], np.nan) for piece in range(3)]
    return np.concatenate([places[~where], *pieces])


def test_what_churns_in_place_is_a_body_if_it_keeps_its_tracks_or_nothing_is_far_faster():
    pool, runner = disc(550, 200, 80), disc(150, 250, 50)
    places = GRID[:, None].repeat(N_FRAMES, 1)
    places[pool] += churning(pool, 1.5)
    assert np.mean(labelled(broken_up(places, pool)).labels[-pool.sum() :] > 1) > 0.8
    places[runner] += TIMES * (4, 0)
    assert np.mean(labelled(places).labels[pool] > 1) > 0.8
    labels, _, notes = labelled(broken_up(places, pool))
    assert np.count_nonzero(labels > 1) == pytest.approx(runner.sum(), rel=0.05)
    assert notes == [CHURNING_NOTE]


def test_a_limb_that_swings_out_and_back_is_its_body():
    def limb(frame):
        return 100 + 2 * frame + 5 * (frame - 24), 100 if 12 <= frame < 34 else -99

    things = [Thing(2, (70, 60), steady(85, 40, 2), (1, 0.3, 0.3)), Thing(2, (36, 36), limb, (1, 0.3, 0.3))]
    frames, masks = film(things, N_FRAMES, (-1, 0))
    result = gops.segment_video(frames, settings=QUICK)
    assert result.motions == [1, 2]
    assert np.mean(result.masks[22][masks[22] > 0] == 2) > 0.85


def test_an_animal_that_enters_as_its_like_leaves_is_another():
    paths = steady(200, 40, 4.5), steady(390, 88, -4.5)
    things = [Thing(label, (44, 40), path, (1, 0.3, 0.3)) for label, path in enumerate(paths, 2)]
    frames, masks = film(things, N_FRAMES, (-1, 0))
    assert worst_recall(gops.segment_video(frames, settings=QUICK), masks) > 0.8


@pytest.mark.parametrize(("confidence", "expected"), [(1, 1), (0.5, 0.75 / 1.75), (0, 0.5 / 2.5)])
def test_the_expected_overlap_of_one_mover_among_three_others(confidence, expected):
    tracks = gops.Trajectories.from_array(np.zeros((4, 5, 2)))
    assert expected_overlap(
        tracks, Labelling(np.array([2, 1, 1, 1]), np.full(4, confidence))
    ) == pytest.approx(expected)


def test_a_body_that_is_lost_among_waves_has_a_warning_and_a_clear_one_has_none():
    frames, masks = film([Thing(2, (60, 50), steady(100, 60, -0.7))], 30, (-1.5, 0))
    settings = QUICK.model_copy(update={"scene": "moving"})
    assert gops.segment_video(frames, settings=settings).warning is None
    rough = gops.segment_video(np.array(list(rippled(frames, 0 * masks, 1.5))), settings=settings)
    assert "draw a box" in rough.warning

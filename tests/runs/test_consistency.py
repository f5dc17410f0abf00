"""Whatever is corrected, and in whatever order, the tables, the masks and the lineage agree."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from arenas import SIZE, known_result, render, walk
from scenes import QUICK, Thing, film, steady
from scipy.ndimage import distance_transform_edt

import napari_gops as gops

pytestmark = pytest.mark.slow

N_FRAMES = 24
MOTHER, DAUGHTER, SISTER, BYSTANDER, WANDERER = 2, 3, 4, 5, 6
SET_UP = {"zones": {"left": [(0, 0), (90, 0), (90, 159), (0, 159)]}, "lines": {"gate": [(70, 0), (70, 159)]}}
SUMS = "distance", "raw_distance", "rest_time", "duration", "inferred_frames", "missing_frames"
SUMS += "time_in_left", "entries_left", "forward_gate", "backward_gate"
IN_BINS = dict.fromkeys(SUMS, "sum") | dict.fromkeys(("max_speed", "last_frame"), "max")
IN_BINS |= dict.fromkeys(("latency_left", "first_frame"), "min")


def lasting(path):
    return np.r_[path, np.full((N_FRAMES - len(path), 2), np.nan)]


@pytest.fixture(scope="module")
def cells():
    """One divides at frame 12, and one is lost for a while."""
    paths = [
        walk((0, 30, 50), (11, 85, 50)),
        walk((12, 90, 40), (23, 145, 29)),
        walk((12, 90, 60), (23, 145, 71)),
        walk((0, 30, 100), (23, 145, 100)),
        walk((0, 168, 135), (23, 30, 135)),
    ]
    paths = np.array([lasting(path) for path in paths])
    paths[4, 6:11] = np.nan
    video = (200 - 150 * render(paths)).astype(np.uint8)
    hidden = {(BYSTANDER, 15): {"inferred": True}}
    result = known_result(paths, video, parents={DAUGHTER: MOTHER, SISTER: MOTHER}, changes=hidden)
    return result.with_analysis(**SET_UP)


@pytest.fixture(scope="module")
def labelled(cells):
    return gops.track_labels(cells.masks, cells.frames).with_analysis(**SET_UP)


@pytest.fixture(scope="module")
def cards():
    """Under a moving camera, so that the masks come from the tracks."""
    things = [Thing(2, (50, 40), steady(20, 20, 3)), Thing(3, (50, 40), steady(240, 110, -4))]
    result = gops.segment_video(film(things, N_FRAMES, pan=(-1, 0))[0], settings=QUICK)
    return result.with_analysis(**SET_UP)


def correct_at_random(result, rng):
    objects = result.motions[1:]
    motion, other = rng.choice(objects, 2).tolist()
    frame = int(rng.integers(N_FRAMES))
    own = result.masks[frame] == motion
    y, x = np.indices(own.shape)
    places = result.objects.position[result.objects.frame == frame]
    stroke = np.hypot(*(np.subtract((x, y), places[rng.integers(len(places))][:, None, None]) - 4)) < 9
    corrections = [
        lambda: result.swap(motion, other, frame),
        lambda: result.cut(motion, frame)[0],
        lambda: result.merge(motion, other, frame=frame),
        lambda: result.merge(motion, other),
        lambda: result.remove(motion, max(frame, N_FRAMES // 2)),
        lambda: result.with_mask(frame, motion, own | stroke, nearby=bool(rng.random() < 0.3)),
        lambda: result.with_mask(frame, motion, own & False, nearby=bool(rng.random() < 0.3)),
        lambda: result.with_mask(frame, max(objects) + 1, stroke, nearby=False),
        lambda: result.follow(frame, mask=stroke)[0],
        lambda: result.assign((result.labels == motion) & (rng.random(len(result.labels)) < 0.6), other),
        lambda: result.split(motion),
        lambda: result.flip_heading(motion, frame),
        lambda: result.add_division(motion, other),
        lambda: result.cut(other, frame)[0].add_division(motion, max(objects) + 1),
        lambda: result.remove_division(next(iter(result.parents.values()), motion)),
    ]
    with suppress(ValueError):  # a refusal changes nothing
        return corrections[rng.integers(len(corrections))]()
    return result


def assert_consistent(result, folder):
    rows, summary = result.to_dataframe(intensity="off"), result.summary(intensity="off").set_index("motion")
    assert summary.index.tolist() == [motion for motion in result.motions if motion > 1]
    assert (summary["duration"] > summary["inferred_frames"]).all()

    masks = np.asarray(result.masks)
    seen = rows[~rows["inferred"]]
    on_masks = {(label, frame) for frame, mask in enumerate(masks) for label in np.unique(mask[mask > 0])}
    assert on_masks <= set(zip(seen["motion"], seen["frame"], strict=True))
    for row in seen.dropna(subset="area").itertuples():
        pixels = np.argwhere(masks[row.frame] == row.motion)[:, ::-1]
        assert row.area == pytest.approx(len(pixels))
        assert (row.x, row.y) == pytest.approx(pixels.mean(0), abs=0.1)

    bins = result.summary(5, intensity="off").groupby("motion").agg(IN_BINS)
    pd.testing.assert_frame_equal(bins, summary[list(IN_BINS)], check_dtype=False, check_index_type=False)

    assert summary["parent"].dropna().to_dict() == result.parents
    for child, parent in result.parents.items():
        assert summary["last_frame"][parent] < summary["first_frame"][child]
    result.save(folder / "a.gops")
    assert gops.load(folder / "a.gops").parents == result.parents


@pytest.mark.parametrize(
    ("scene", "seed"),
    [*(("cells", s) for s in range(12)), *((scene, s) for scene in ("labelled", "cards") for s in range(3))],
)
def test_any_corrections_leave_a_consistent_result(request, scene, seed, tmp_path):
    result, rng = request.getfixturevalue(scene), np.random.default_rng(seed)
    for _ in range(8):
        if result.n_motions > 1:
            result = correct_at_random(result, rng)
            assert_consistent(result, tmp_path)


@pytest.mark.parametrize("seed", range(20))
def test_swaps_and_cuts_that_are_taken_back_restore_the_lineage(cells, seed):
    rng, result, swaps = np.random.default_rng(seed), cells, []
    for _ in range(4):
        swap = *rng.choice(cells.motions[1:], 2, replace=False).tolist(), int(rng.integers(1, N_FRAMES))
        with suppress(ValueError):
            if (swapped := result.swap(*swap)).motions == cells.motions:
                result = swapped
                swaps.append(swap)
        with suppress(ValueError):
            cut, new = result.cut(swap[0], swap[2])
            result = cut.merge(new, swap[0])
    for swap in reversed(swaps):
        result = result.swap(*swap)
    assert result.parents == cells.parents


def test_lineage_follows_whoever_divides(cells):
    assert cells.swap(MOTHER, BYSTANDER, 5).parents == {DAUGHTER: BYSTANDER, SISTER: BYSTANDER}
    assert cells.swap(DAUGHTER, BYSTANDER, 18).parents == cells.parents
    assert cells.swap(DAUGHTER, BYSTANDER).parents == {BYSTANDER: MOTHER, SISTER: MOTHER}
    cut, later = cells.cut(MOTHER, 5)
    assert cut.parents == {DAUGHTER: later, SISTER: later}
    assert cut.remove(later).parents == {}
    assert cells.cut(DAUGHTER, 18)[0].parents == cells.parents
    assert cells.assign(cells.labels == MOTHER).parents == {DAUGHTER: 7, SISTER: 7}
    joined = cells.merge(DAUGHTER, MOTHER)
    assert joined.parents == {}
    parted, daughter = joined.cut(MOTHER, 12)
    assert parted.parents == {daughter: MOTHER, SISTER: MOTHER}


def test_a_division_is_added_from_one_daughter_or_from_both(cells):
    unrelated = replace(cells, divisions=())
    assert unrelated.add_division(MOTHER, [DAUGHTER, SISTER]).parents == cells.parents
    joined = unrelated.merge(DAUGHTER, MOTHER)
    for daughters in SISTER, [SISTER], (MOTHER, SISTER):
        divided = joined.add_division(MOTHER, daughters)
        assert divided.parents == cells.parents and np.array_equal(divided.masks, cells.masks)
    early = joined.add_division(MOTHER, SISTER, frame=10).summary().set_index("motion")
    assert early["first_frame"][[DAUGHTER, SISTER]].tolist() == [10, 12]


def test_a_later_division_stays_with_the_rest_of_the_mother(cells):
    cut, late = cells.cut(BYSTANDER, 5)
    result = cut.add_division(MOTHER, late)
    rest = max(result.motions)
    assert result.parents == {late: MOTHER, rest: MOTHER, DAUGHTER: rest, SISTER: rest}


def test_a_verdict_on_a_division_ends_the_doubt(cells):
    confidence = np.where(cells.outlines.frame == 12, np.float32(0.5), np.float32(1))
    unsure = replace(
        cells, outlines=replace(cells.outlines, confidence=confidence ** (cells.outlines.motion < 5))
    )
    assert [doubt.kind for doubt in unsure.doubts() if doubt.frame == 12] == ["division"]
    assert not [doubt for doubt in unsure.add_division(MOTHER, SISTER).doubts() if doubt.frame == 12]
    assert [doubt.kind for doubt in unsure.remove_division(MOTHER).doubts() if doubt.frame == 12] == [
        "appears"
    ]


def test_the_daughter_that_is_most_like_her_mother_goes_on_as_her():
    paths = [
        walk((0, 50, 50), (11, 50, 50)),
        walk((12, 80, 50), (23, 80, 50)),
        walk((12, 48, 50), (23, 48, 50)),
    ]
    result = known_result([lasting(path) for path in paths], parents={DAUGHTER: MOTHER, SISTER: MOTHER})
    mended = result.rename(MOTHER, "Eve").remove_division(MOTHER)
    assert (mended.motions, mended.parents, mended.name(MOTHER)) == ([1, MOTHER, DAUGHTER], {}, "Eve")
    assert mended.objects.position[mended.objects.rows_of(MOTHER), 0].tolist() == [50] * 12 + [48] * 12


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((MOTHER, MOTHER), "one or two daughters"),
        ((MOTHER, []), "one or two daughters"),
        ((MOTHER, [3, 4, 5]), "one or two daughters"),
        ((1, SISTER), "background"),
        ((MOTHER, 99), "no motion 99"),
        ((MOTHER, BYSTANDER), "not seen before frame 0"),
        ((MOTHER, SISTER), "both of its daughters"),
        ((BYSTANDER, [DAUGHTER, SISTER]), "goes on past frame 11"),
        ((BYSTANDER, SISTER, 15), "seen from frame 12"),
    ],
)
def test_an_impossible_division_is_refused(cells, arguments, message):
    with pytest.raises(ValueError, match=message):
        replace(cells, divisions=()).add_division(*arguments)


def test_a_daughter_has_one_mother_and_only_a_mother_has_a_division(cells, cards):
    with pytest.raises(ValueError, match="already a daughter of Motion 2"):
        cells.add_division(BYSTANDER, SISTER)
    with pytest.raises(ValueError, match="does not divide"):
        cells.remove_division(BYSTANDER)
    with pytest.raises(ValueError, match="not feature tracks"):
        cards.add_division(2, 3)


def test_a_background_without_tracks_is_corrected_and_measured_by_its_cameras(cells):
    own = cells.labels > 1
    cameras = np.tile(np.eye(2, 3, dtype=np.float32), (N_FRAMES, 1, 1))
    cameras[:, 0, 2] = 5 * np.arange(N_FRAMES)  # as fast as the bystander
    per_track = {name: getattr(cells, name)[own] for name in ("labels", "confidence", "corrected")}
    result = replace(
        cells, trajectories=cells.trajectories.select(own), cameras=cameras, frames=None, **per_track
    )
    assert np.array_equal(result.masks, cells.masks)
    with pytest.raises(ValueError, match="cannot be split"):
        result.split(1)
    with pytest.raises(ValueError, match="no tracks to exchange"):
        result.set_background(MOTHER)
    result = result.assign(result.labels == WANDERER, 1).refine()
    assert result.motions == [1, MOTHER, DAUGHTER, SISTER, BYSTANDER]
    measured = result.measure()
    assert measured.of(1)["speed"] == pytest.approx(5)
    assert measured.of(BYSTANDER)["relative_x"] == pytest.approx(30)
    assert measured.of(BYSTANDER)["relative_speed"] == pytest.approx(0, abs=1e-3)


def test_painting_beside_a_division_keeps_it(cells):
    larger = render([[(85, 50)]], radius=10)[0] > 0.5
    assert cells.with_mask(11, MOTHER, larger).parents == cells.parents
    assert cells.with_mask(11, MOTHER, np.zeros(SIZE[::-1]), nearby=False).parents == cells.parents


@pytest.mark.parametrize("margin", [0, 4])
@pytest.mark.parametrize(("cell", "frame"), [(MOTHER, 8), (DAUGHTER, 20)])
def test_following_a_cell_stops_at_its_division(cells, cell, frame, margin):
    mask = distance_transform_edt(cells.masks[frame] != cell) <= margin
    result, followed = cells.follow(frame, mask=mask)
    assert (followed, result.parents) == (cell, cells.parents)
    ends = ["first_frame", "last_frame"]
    assert result.summary()[ends].equals(cells.summary()[ends])


def test_merged_pieces_have_one_centre_and_one_area(cells):
    merged = cells.merge(SISTER, DAUGHTER).to_dataframe().query("motion == @DAUGHTER")
    assert merged[["x", "y"]].to_numpy() == pytest.approx(walk((12, 90, 50), (23, 145, 50))[12:], abs=0.1)
    assert merged["area"].to_numpy() == pytest.approx(2 * (cells.masks[20] == SISTER).sum())


def test_a_merge_keeps_the_pixels_of_an_object_that_has_only_tracks(cards):
    painted = cards.with_mask(10, 2, cards.masks[10] == 2)
    assert np.array_equal(painted.merge(3, 2).masks[10] > 0, cards.masks[10] > 0)


def test_a_painted_frame_among_tracked_ones_adds_no_distance(cards):
    mask = cards.masks[10] == 2
    mask[:, np.nonzero(mask)[1].min() + 20 :] = False
    before, after = (
        r.summary(smoothing=0)["distance"] for r in (cards, cards.with_mask(10, 2, mask, nearby=False))
    )
    assert after.tolist() == pytest.approx(before.tolist(), rel=0.01)


def test_an_object_that_is_followed_under_a_painted_one_is_hidden_there(cells):
    cover = render([[cells.objects.position[cells.objects.rows_of(BYSTANDER)][5]]], radius=14)[0] > 0
    result = cells.remove(BYSTANDER).with_mask(5, WANDERER, cover, nearby=False)
    result, followed = result.follow(2, mask=cells.masks[2] == BYSTANDER)
    assert result.to_dataframe().query(f"motion == {followed} and inferred")["frame"].tolist() == [5]
    assert np.array_equal(result.masks[5] == WANDERER, cover)


def test_a_cut_that_would_leave_nothing_is_refused(cells):
    erased = cells.with_mask(23, BYSTANDER, np.zeros(SIZE[::-1]), nearby=False)
    with pytest.raises(ValueError, match="not seen from frame 23"):
        erased.cut(BYSTANDER, 23)

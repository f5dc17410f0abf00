"""A long clip is linked in sections. Here they are tiny, so that a short clip with known truth has many."""

from functools import partial

import dots
import numpy as np
import pytest
from plates import film
from scipy.spatial.distance import pdist
from taught import poses, taught_scene

import napari_gops as gops
from napari_gops import progress as pacing
from napari_gops import spool
from napari_gops.detection.background import finishing
from napari_gops.detection.background.parameters import StillParameters
from napari_gops.io.clips.frames import as_frames
from napari_gops.linking.parameters import LinkingParameters
from napari_gops.motion.journal import WINDOW
from napari_gops.motion.synthetic import Camera, arena
from napari_gops.objects import regions
from napari_gops.runs import verdicts
from napari_gops.runs.motion import segment_clip
from tests.arenas import walk
from tests.linking.test_lab_scenes import LID, TOUR, UNDER_LID, filmed, lid, visits_to
from tests.runs.test_arenas import PLATE, check, settings_of, walks

pytestmark = pytest.mark.slow


def in_sections(clip, settings=None, overlap=8, detector=None, on_partial=None):
    """Each section has about four times the `overlap` in frames."""
    totals = set()
    progress = gops.Progress(
        lambda stage, _, total: stage == "Linking the sections" and totals.add(total), on_partial=on_partial
    )
    parameters = StillParameters(linking=LinkingParameters(section_size=1, overlap=overlap))
    settings = settings or gops.MotionSettings()
    result = segment_clip(as_frames(clip), settings, None, progress, detector=detector, parameters=parameters)
    assert min(totals) >= 3
    return result


def errors(result, path):
    """In each frame, for the object that keeps nearest to the path. Infinite where that has no row."""
    objects = result.objects
    misses = np.full((len(result.motions) - 1, len(path)), np.inf)
    for own, rows in zip(misses, map(objects.rows_of, result.motions[1:]), strict=True):
        own[objects.frame[rows]] = np.linalg.norm(objects.position[rows] - path[objects.frame[rows]], axis=1)
    return misses[misses.clip(max=100).mean(1).argmin()]


def assert_same_objects(one, other, frames=slice(None)):
    """The places are compared in these `frames`."""
    for column in ("frame", "motion", "inferred"):
        np.testing.assert_array_equal(getattr(one.objects, column), getattr(other.objects, column))
    rows = np.isin(one.objects.frame, np.arange(one.trajectories.n_frames)[frames])
    np.testing.assert_allclose(one.objects.position[rows], other.objects.position[rows], atol=2)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("n_objects", [None, 4])
def test_animals_that_jostle_keep_their_names_as_in_one_run(seed, n_objects):
    recording = arena(4, 200, Camera((200, 150)), radii=(10, 4), speed=2, seed=seed)
    clip = recording[:]
    settings = gops.MotionSettings(n_motions=n_objects and n_objects + 1)
    result = in_sections(clip, settings)
    whole = gops.segment_video(clip, settings=settings)
    assert (result.n_motions, result.warning) == (5, None)
    for path in np.swapaxes(recording.poses.centre, 0, 1):
        assert np.quantile(errors(result, path), 0.9) < 2
    # Places in a contact depend on where their fit began, and each section steadies its own paths.
    assert_same_objects(result, whole, [pdist(places).min() > 20 for places in recording.poses.centre])
    assert np.mean(np.asarray(result.masks) != np.asarray(whole.masks)) < 1e-3


@pytest.mark.parametrize("meeting", range(52, 70, 2))
def test_two_that_cross_at_a_seam_go_on_as_themselves(meeting):
    paths = [
        walk((0, 20, y), (meeting - 25, 30, y), (meeting + 25, 170, 140 - y), (119, 180, 140 - y))
        for y in (20, 120)
    ]
    result = in_sections(filmed(paths), overlap=7)
    assert result.n_motions == 3
    assert max(errors(result, path).max() for path in paths) < 5


@pytest.mark.parametrize("n_motions", [None, 3])
@pytest.mark.parametrize("sleep", [(20, 280), (0, 250), (40, 299)], ids=["midway", "start", "end"])
def test_a_sleeper_keeps_its_name_through_many_sections_while_another_brushes_past(sleep, n_motions):
    roamer = np.r_[TOUR, TOUR[::-1], TOUR[:60]]
    stops = [(0, 180, 120)] * (sleep[0] > 0) + [(frame, 138, 75) for frame in sleep]
    sleeper = walk(*stops, *[(299, 180, 20)] * (sleep[1] < 299))
    result = in_sections(filmed([roamer, sleeper]), gops.MotionSettings(n_motions=n_motions))
    assert result.n_motions == 3
    assert max(errors(result, path).max() for path in (roamer, sleeper)) < 4


@pytest.mark.parametrize("run", [gops.segment_video, in_sections])
def test_two_that_sleep_in_a_heap_neither_vanish_nor_divide(run):
    paths = [
        walk((0, 20, y), (60, 180, y), (120, 20, y), (150, x, 70), (400, x, 70), (430, 20, y), (550, 180, y))
        for x, y in ((94, 20), (106, 120))
    ]
    result = run(filmed(paths))
    assert (result.n_motions, result.parents) == (3, {})
    assert max(errors(result, path).max() for path in paths) < 5


@pytest.mark.parametrize("n_motions", [None, 3])
@pytest.mark.parametrize("run", [gops.segment_video, partial(in_sections, overlap=30)], ids=["whole", "cut"])
def test_a_sleeper_at_a_shelters_door_is_kept_while_another_comes_out_over_it(run, n_motions):
    awake = (0, 20, 20), (25, 110, 20), (50, 20, 60), (430, 20, 20), (455, 110, 20), (479, 20, 30)
    sleeper = walk(*sorted([*awake, (80, 130, 70), (400, 130, 70)]))
    outing = (0, 170, 81), (10, 150, 81), (15, 130, 81), (22, 108, 90), (40, 30, 120), (65, 110, 125)
    outings = [(start + frame, x, y) for start in (130, 260) for frame, x, y in (*outing, (85, 170, 120))]
    before = (0, 20, 120), (25, 110, 120), (50, 30, 110), (85, 170, 120)
    other = walk(*before, *outings, (420, 170, 120), (450, 60, 120), (479, 120, 110))
    result = run(filmed([sleeper, other], over=lid), settings=gops.MotionSettings(n_motions=n_motions))
    assert (result.n_motions, result.parents) == (3, {})
    assert errors(result, sleeper).max() < 6


def test_all_may_sleep_for_whole_sections():
    paths = [walk((0, 20, y), (40, 150, y), (200, 150, y), (230, 40, y), (239, 60, y)) for y in (30, 70, 110)]
    result = in_sections(filmed(paths))
    assert result.n_motions == 4
    assert max(errors(result, path).max() for path in paths) < 2


@pytest.mark.parametrize("stays", [[(35, 125)], [(0, 80)], [(50, 159)]], ids=["midway", "start", "end"])
def test_time_in_a_shelter_counts_although_whole_sections_show_nothing(stays):
    path = visits_to(170, *stays, y=25)
    result = in_sections(filmed([path], over=lid), overlap=5).with_analysis(zones=UNDER_LID)
    (row,) = result.summary().itertuples()
    assert (row.entries_lid, row.first_frame, row.last_frame) == (1, 0, 159)
    assert row.time_in_lid == pytest.approx(np.sum(path[:, 0] > LID), abs=3)
    assert ["out of sight" in note for note in result.notes] == [True]


@pytest.mark.parametrize("n_motions", [None, 3])
def test_two_that_hide_together_come_out_as_themselves(n_motions):
    paths = visits_to(170, (30, 90), y=20), visits_to(170, (60, 120), y=120)
    result = in_sections(filmed(paths, over=lid), gops.MotionSettings(n_motions=n_motions), overlap=5)
    assert result.n_motions == 3
    for path in paths:
        assert errors(result, path)[path[:, 0] < LID - 7].max() < 3


@pytest.mark.parametrize("n_motions", [None, 2])
def test_a_stain_does_not_become_an_animal_in_a_later_section(n_motions):
    def stain(frame, index):
        if index > 50:
            frame[29:42, 124:137] = 80

    result = in_sections(filmed([TOUR], under=stain), gops.MotionSettings(n_motions=n_motions), overlap=10)
    assert result.n_motions == 2
    assert errors(result, TOUR)[70:].max() < 4


@pytest.mark.parametrize("per_arena", [1, None])
def test_each_well_keeps_its_animal_even_if_that_never_moves(per_arena):
    paths = walks(still=(1,))
    result = in_sections(film(PLATE, paths), settings_of(per_arena=per_arena), overlap=4)
    check(result, paths)
    assert [note.split(":")[0] for note in result.notes] == ["A2"]


def test_spots_keep_their_names():
    paths = dots.wander(dots.lattice(30), 100, 0.4)
    result = in_sections(dots.draw(paths, 5), gops.MotionSettings(find_by="spots"), overlap=5)
    assert (result.n_motions, result.warning) == (1 + paths.shape[1], None)
    assert dots.followed(result, paths, 1.5) == 1


def test_a_taught_detector_and_subtraction_are_combined_block_by_block(monkeypatch):
    clip, _, detector = taught_scene()
    whole = gops.segment_video(clip, detector=detector)
    monkeypatch.setattr(regions, "AT_ONCE", 16)
    result = in_sections(clip, overlap=2, detector=detector)
    assert (result.found_by, result.n_motions) == (whole.found_by, 4)
    for path in np.swapaxes([poses(frame) for frame in range(len(clip))], 0, 1):
        assert errors(result, path[:, :2]).max() < 2


def test_blank_frames_and_a_range_of_frames_count_as_in_the_clip():
    path = np.r_[TOUR, TOUR[::-1]]
    clip = filmed([path])
    clip[100:140] = 0
    settings = gops.MotionSettings(tracker=gops.TrackerSettings(first_frame=30, last_frame=219))
    result = in_sections(clip, settings, overlap=5)
    assert (result.n_motions, result.bad_frames) == (2, tuple(range(100, 140)))
    seen = np.r_[30:100, 140:220]
    np.testing.assert_array_equal(result.outlines.frame, seen)
    np.testing.assert_allclose(result.outlines.position, path[seen], atol=1)


def test_nothing_moves():
    result = gops.segment_video(filmed([np.full((100, 2), np.nan)]))
    parameters = StillParameters(linking=LinkingParameters(section_size=1, overlap=4))
    again = segment_clip(result.frames, result.settings, None, gops.Progress(), parameters=parameters)
    assert again.n_motions == result.n_motions == 1


def test_a_result_that_lies_in_temporary_files_is_right_and_is_corrected_and_saved(monkeypatch, tmp_path):
    monkeypatch.setattr(spool, "IN_MEMORY", 1000)
    monkeypatch.setattr(regions, "AT_ONCE", 500)
    monkeypatch.setattr(verdicts, "N_JUDGED", 500)
    monkeypatch.setattr(finishing, "TRACKED_ROWS", 1000)
    monkeypatch.setattr(finishing, "FEWEST_TRACKED", 200)
    recording = arena(2, 2 * WINDOW + 100, Camera((128, 96)), radii=(8, 4), speed=1.5, variety=0.3)
    result = in_sections(recording[:], overlap=100)
    assert (result.n_motions, result.warning) == (3, None)
    assert ["feature points are kept" in note for note in result.notes] == [True]
    for path in np.swapaxes(recording.poses.centre, 0, 1):
        assert errors(result, path).max() < 5
    assert result.merge(3, 2).n_motions == 2
    result.save(tmp_path / "long.gops")
    assert_same_objects(gops.load(tmp_path / "long.gops"), result)


def test_partial_results_leave_the_final_one_as_it_would_be(monkeypatch):
    for rest in ("FIRST_PARTIAL", "LEAST_REST", "REST_AFTER_PARTIAL"):
        monkeypatch.setattr(pacing, rest, 0)
    partials = []
    result = in_sections(filmed([TOUR]), on_partial=partials.append)
    assert partials[-1].outlines.frame.max() > 100
    assert errors(result, TOUR).max() < 2

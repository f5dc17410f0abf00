"""Animals in arenas are followed as they were drawn."""

import numpy as np
import pytest
import shapely
from plates import distance_of, film, grid, plate, wander
from taught import taught_scene

import napari_gops as gops
from napari_gops.runs.preview import preview

pytestmark = pytest.mark.slow

SIZE = 300, 210
N_FRAMES = 60
WELLS = grid(2, 3, SIZE)
PLATE = plate(WELLS, SIZE, wall=70).picture


def named(floors):
    return {f"A{index}": shapely.get_coordinates(floor)[:-1] for index, floor in enumerate(floors, 1)}


def settings_of(floors=WELLS, per_arena=1, **fields):
    return gops.MotionSettings(arenas=named(floors), per_arena=per_arena, **fields)


def walks(floors=WELLS, still=(), seed=0, **options):
    rng = np.random.default_rng(seed)
    paths = [wander(floor, N_FRAMES, rng, **options) for floor in floors]
    for index in still:
        paths[index][:] = paths[index][0]
    return paths


def check(result, paths, within=2.0):
    """The objects are these paths, in their order."""
    table = result.to_dataframe()
    summary = result.summary().dropna(subset="motion")
    assert len(summary) == len(paths), result.notes
    for path, motion, distance in zip(paths, summary.motion, summary.distance, strict=True):
        rows = table[table.motion == motion]
        assert len(rows) == len(path)
        assert np.quantile(np.hypot(rows.x - path[:, 0], rows.y - path[:, 1]), 0.95) < within
        assert distance == pytest.approx(distance_of(path), rel=0.15)


@pytest.mark.parametrize("per_arena", [1, None])
@pytest.mark.parametrize("still", [(), (1,), (0, 2, 4), range(6)], ids=["none", "one", "half", "all"])
def test_animals_that_never_move_have_their_rows(still, per_arena):
    paths = walks(still=still)
    result = gops.segment_video(film(PLATE, paths), settings=settings_of(per_arena=per_arena))
    check(result, paths)
    assert result.warning is None
    assert [note.split(":")[0] for note in result.notes] == [", ".join(f"A{i + 1}" for i in still)] * bool(
        still
    )
    assert all(result.masks[30][int(path[30, 1] + 0.5), int(path[30, 0] + 0.5)] > 1 for path in paths)


@pytest.mark.parametrize(("floor", "shade"), [(200, 50), (60, 190)])
def test_the_one_animal_of_a_field_may_never_move(floor, shade):
    field = [shapely.box(40, 20, 260, 190)]
    paths = [np.tile((51.0, 80, 1.4), (N_FRAMES, 1))]
    clip = film(plate(field, SIZE, floor=floor).picture, paths, half=(18, 8), shade=shade)
    check(gops.segment_video(clip, settings=settings_of(field)), paths)


def test_an_animal_that_moves_once_at_the_very_end_is_followed_throughout():
    paths = walks()
    paths[3][:] = (*WELLS[3].centroid.coords[0], 0)
    paths[3][-3:, 0] += 5, 10, 15
    check(gops.segment_video(film(PLATE, paths), settings=settings_of()), paths)


def test_an_animal_that_shifts_by_less_than_its_length_is_whole():
    paths = walks()
    paths[3][:] = (*WELLS[3].centroid.coords[0], 0)
    paths[3][25:, 0] += 4
    check(gops.segment_video(film(PLATE, paths), settings=settings_of()), paths)


def test_an_empty_well_with_a_speck_gets_no_animal_and_is_named():
    paths = walks(still=[0])[:5]
    picture = film(PLATE, [[(*WELLS[5].centroid.coords[0], 0)]], half=(1.5, 1.5), noise=0)[0].astype("f4")
    result = gops.segment_video(film(picture, paths), settings=settings_of())
    check(result, paths)
    assert result.notes[0].startswith("No animal was found in A6.")
    assert result.summary().arena.tolist() == list(named(WELLS))


def test_nothing_outside_counts_and_an_animal_on_the_edge_is_whole():
    paths = walks(clearance=0.5)
    clip = film(PLATE, paths)
    clip[np.arange(N_FRAMES)[:, None], :9, 3 * np.arange(N_FRAMES)[:, None] + np.arange(60)] = 255
    result = gops.segment_video(clip, settings=settings_of(WELLS[:5], per_arena=None))
    check(result, paths[:5])


def test_two_animals_that_touch_through_a_wall_stay_two():
    chambers = [shapely.box(50, 50, 150, 150), shapely.box(150, 50, 250, 150)]
    away = 4.5 + 1.5 * (np.abs(np.arange(N_FRAMES) - 30) - 8).clip(min=0)
    paths = [np.c_[150 + side * away, 70 + np.arange(N_FRAMES), 0 * away] for side in (-1, 1)]
    clip = film(np.full(SIZE[::-1], 200, "f4"), paths)
    check(gops.segment_video(clip, settings=settings_of(chambers)), paths)
    check(gops.track_labels(clip < 125, settings=settings_of(chambers)), paths)


def test_a_reflection_loses_to_its_animal():
    paths = walks()
    ghosts = [
        path * (-1, 1, -1) + (2 * well.centroid.x, 0, 0) for path, well in zip(paths, WELLS, strict=True)
    ]
    faint = film(PLATE, ghosts[:1], shade=130, noise=0).astype(int) - film(
        PLATE, ghosts[:1], half=(0.01, 0.01), noise=0
    )
    result = gops.segment_video(
        (film(PLATE, paths) + faint).clip(0, 255).astype("u1"), settings=settings_of()
    )
    check(result, paths, within=4)


def test_each_arena_has_its_two_of_which_one_may_sleep():
    halves = [shapely.box(x, y, x + 110, y + 60) for x in (20, 170) for y in (30, 120)]
    boxes = [shapely.box(x, 30, x + 110, 180) for x in (20, 170)]
    result = gops.segment_video(
        film(plate(boxes, SIZE).picture, walks(halves, still=[3])), settings=settings_of(boxes, per_arena=2)
    )
    summary = result.summary()
    assert summary.arena.tolist() == ["A1", "A1", "A2", "A2"]
    assert sorted(summary.distance)[:2] == [0, pytest.approx(88, rel=0.1)]


def test_a_sluggish_animal_among_wells_is_not_left_out_as_a_clock():
    size = 600, 420
    floors = grid(4, 6, size, margin=0.02)
    rng = np.random.default_rng(0)
    speeds = np.random.default_rng(0).uniform(0, 2, 24)
    paths = [
        wander(floor, 120, rng, speed=speed, clearance=8) for floor, speed in zip(floors, speeds, strict=True)
    ]
    result = gops.segment_video(
        film(plate(floors, size, wall=70).picture, paths), settings=settings_of(floors)
    )
    assert result.summary()["duration"].tolist() == [120] * 24
    assert not any("clock" in note for note in result.notes)


def test_arenas_move_with_a_knock():
    paths = walks(still=[2])
    clip = film(PLATE, paths)
    clip[25:] = np.roll(clip[25:], (6, 19), axis=(1, 2))
    arenas = gops.find_arenas(clip)
    assert arenas["A1"].mean(0) == pytest.approx(WELLS[0].centroid.coords[0], abs=1)
    result = gops.segment_video(clip, settings=gops.MotionSettings(arenas=arenas, per_arena=1))
    assert result.summary().distance.tolist() == pytest.approx(list(map(distance_of, paths)), rel=0.1, abs=3)


def test_spots_previews_and_feature_tracks_keep_to_the_arenas():
    paths = walks()
    clip = film(np.full(SIZE[::-1], 200, "f4"), paths, half=(5, 4))
    check(gops.segment_video(clip, settings=settings_of(WELLS[1:], find_by="spots")), paths[1:])
    check(preview(clip, settings_of(WELLS[1:]), 0, gops.Progress()), paths[1:])
    tracked = gops.segment_video(
        film(PLATE, paths), settings=settings_of(WELLS[1:], find_by="feature tracks")
    )
    assert tracked.arena_of == {index + 2: f"A{index + 1}" for index in range(5)}


def test_a_taught_detector_keeps_to_the_arenas():
    clip, _, detector = taught_scene()
    floors = [shapely.box(5, 70, 70, 115), shapely.box(5, 20, 155, 62)]
    result = gops.segment_video(clip, settings=settings_of(floors, per_arena=None), detector=detector)
    assert result.arena_of == {2: "A1", 3: "A2", 4: "A2"}


def test_labels_are_numbered_by_arena_and_the_count_of_all_is_kept():
    paths = walks()
    masks = film(np.full(SIZE[::-1], 200, "f4"), paths) < 125
    result = gops.track_labels(masks, settings=settings_of(WELLS[::-1], per_arena=None))
    check(result, paths[::-1])
    assert result.settings.analysis.drawn_on == SIZE
    masks[20:, 105:, 200:] = False
    check(gops.track_labels(masks, settings=settings_of(per_arena=None, n_motions=6)), paths[:5])


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"per_arena": 1}, "no arenas"),
        ({"arenas": named(WELLS), "per_arena": 1, "n_motions": 6}, "make 6 objects"),
        ({"arenas": named(WELLS), "per_arena": 2, "find_by": "feature tracks"}, "cannot be held"),
        ({"arenas": {"a": [(0, 0), (9, 9), (20, 20)]}}, "encloses nothing"),
        ({"arenas": {"a": [(0, 0), (50, 50), (50, 0), (0, 50)]}}, "crosses itself"),
        ({"arenas": named([WELLS[0], WELLS[0].buffer(-9)])}, "overlap"),
        ({"arenas": named([shapely.box(400, 0, 500, 90)])}, "outside"),
        ({"arenas": named(WELLS), "analysis": {"drawn_on": (600, 420)}}, "600 × 420"),
    ],
)
def test_arenas_that_do_not_fit_are_refused(fields, words):
    with pytest.raises(ValueError, match=words):
        gops.segment_video(np.zeros((5, *SIZE[::-1]), np.uint8), settings=gops.MotionSettings(**fields))

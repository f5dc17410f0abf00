"""What rests at a wall, what moves beyond one, and what would cross one."""

import numpy as np
import pytest
import shapely
from plates import distance_of, film, grid, plate, wander

import napari_gops as gops

pytestmark = pytest.mark.slow

SIZE = 260, 200
N_FRAMES = 40
WELLS = grid(3, 4, SIZE)
PLATE = plate(WELLS, SIZE, ground=90, vignette=0).picture
HALF = 7, 3


def segmented(clip, floors=WELLS, per_arena=1):
    arenas = {f"A{index}": shapely.get_coordinates(floor) for index, floor in enumerate(floors, 1)}
    return gops.segment_video(clip, settings=gops.MotionSettings(arenas=arenas, per_arena=per_arena))


def walks(floors):
    rng = np.random.default_rng(0)
    return [wander(floor, N_FRAMES, rng, clearance=9) for floor in floors]


def along_wall(well, angles):
    """Side on to the wall, and touching it."""
    radius = np.sqrt(well.area / np.pi) - HALF[1] - 0.8
    places = well.centroid.coords[0] + radius * np.c_[np.cos(angles), np.sin(angles)]
    return np.c_[places, angles + np.pi / 2]


def check(result, paths):
    table = result.to_dataframe()
    assert len(table) == N_FRAMES * len(paths), result.notes
    distances = result.summary().set_index("motion").distance
    for path in paths:
        near = table[np.hypot(*(table[["x", "y"]].to_numpy() - path[table.frame, :2]).T) < 3]
        assert len(near) >= 0.9 * N_FRAMES
        assert distances[near.motion.iloc[0]] == pytest.approx(distance_of(path), rel=0.2)


def test_sleepers_of_the_shade_of_their_walls_are_found():
    paths = walks(WELLS[:4])
    paths += [along_wall(well, np.full(N_FRAMES, 0.8 * index)) for index, well in enumerate(WELLS[4:])]
    check(segmented(film(PLATE, paths, half=HALF, shade=110)), paths)


def test_a_wide_drawing_takes_nothing_from_a_sleeper_at_the_wall():
    paths = walks(WELLS[:4])
    paths += [along_wall(well, np.full(N_FRAMES, 0.8 * index)) for index, well in enumerate(WELLS[4:])]
    ringed = plate(WELLS, SIZE, ground=150, wall=70, vignette=0).picture
    check(segmented(film(ringed, paths, half=HALF, shade=80), [well.buffer(2) for well in WELLS]), paths)


def test_the_ghost_of_an_animal_that_shifts_does_not_take_the_place_of_a_sleeper():
    boxes = [shapely.box(10, 10, 125, 190), shapely.box(135, 10, 250, 190)]
    paths = walks([shapely.box(10, y, 125, y + 80) for y in (10, 110)])
    paths += [np.tile((190.0, y, 0), (N_FRAMES, 1)) for y in (50, 150)]
    paths[3][28:, 0] += 6
    check(segmented(film(plate(boxes, SIZE).picture, paths, half=HALF), boxes, per_arena=2), paths)


def test_empty_wells_that_are_drawn_aside_stay_empty():
    paths = walks(WELLS[:4])
    aside = [
        shapely.affinity.translate(well, 2.5 * np.cos(index), 2.5 * np.sin(index))
        for index, well in enumerate(WELLS)
    ]
    check(segmented(film(PLATE, paths, half=HALF, shade=110), aside), paths)


def test_animals_that_rest_at_the_wall_for_most_of_the_clip_are_seen_there():
    paths = walks(WELLS[:4])
    turn = np.interp(np.arange(N_FRAMES), (23, 26, 32, 35), (0, 0.8, 0.8, 1.6))
    paths += [along_wall(well, turn + index) for index, well in enumerate(WELLS[4:])]
    check(segmented(film(PLATE, paths, half=HALF, shade=90)), paths)


def test_thin_walls_stay_in_the_scene_although_animals_creep_off_them():
    paths = walks(WELLS[:2])
    for index, well in enumerate(WELLS[2:]):
        angles = np.interp(np.arange(N_FRAMES), (20 + index, 26 + index), (index, index + 1))
        paths.append(along_wall(well, angles))
    rings = plate(WELLS, SIZE, ground=200, wall=90, vignette=0).picture
    check(segmented(film(rings, paths, half=HALF, shade=70)), paths)


@pytest.mark.parametrize("floor", [shapely.Point(140, 100).buffer(85, 32), shapely.box(60, 20, 220, 180)])
def test_a_field_is_found_although_more_moves_beside_it(floor):
    clip = film(plate([floor], SIZE).picture, walks([floor]), half=HALF)
    for index, frame in enumerate(clip):
        frame[4 * index : 4 * index + 40, 5:35] = 250
    (found,) = map(shapely.Polygon, gops.find_arenas(clip).values())
    assert (found & floor).area / (found | floor).area > 0.95


def test_no_correction_leads_an_animal_through_a_wall():
    masks = film(np.full(SIZE[::-1], 200, "f4"), walks(WELLS[:2])) < 125
    arenas = {name: shapely.get_coordinates(well) for name, well in zip("AB", WELLS, strict=False)}
    result = gops.track_labels(masks, settings=gops.MotionSettings(arenas=arenas, per_arena=1))
    for correction in (lambda: result.swap(2, 3, 20), lambda: result.merge(2, 3)):
        with pytest.raises(ValueError, match="arenas A and B"):
            correction()
    assert result.swap(2, 3).arena_of == {2: "B", 3: "A"}
    cut, rest = result.cut(2, 20)
    assert cut.merge(rest, 2).summary().equals(result.summary())

"""Arenas are found where they were drawn."""

import cv2
import numpy as np
import pytest
import shapely
from plates import film, grid, plate, wander

import napari_gops as gops
from napari_gops.objects.arenas import arena_name, in_reading_order, long_side

pytestmark = pytest.mark.slow

SIZE = 480, 340


def maze(n_arms):
    tips = [(240 + 145 * np.sin(a), 180 - 145 * np.cos(a)) for a in np.arange(n_arms) * 2 * np.pi / n_arms]
    arms = [shapely.LineString([(240, 180), tip]).buffer(17, cap_style="flat") for tip in tips]
    return shapely.union_all(arms)


SCENES = {
    "6 bright wells": (grid(2, 3, SIZE), 3, {}),
    "24 dark wells, turned": (grid(4, 6, SIZE, turn=5), 6, {"floor": 110, "ground": 210}),
    "24 rings": (grid(4, 6, SIZE), 6, {"floor": 190, "ground": 190, "wall": 130, "vignette": 0.5}),
    "96 rings, turned": (grid(8, 12, SIZE, turn=-4, fill=0.8), 12, {"ground": 200, "wall": 120}),
    "96 wells, two faint": (grid(8, 12, SIZE), 12, {"faint": (0, 40), "wall": 70}),
    "6 wells, one faint": (grid(2, 3, SIZE), 3, {"faint": (5,)}),
    "chambers": (grid(2, 4, SIZE, is_round=False, turn=2), 4, {}),
    "tubes": (grid(10, 1, SIZE, is_round=False, fill=0.65), 1, {}),
    "four fields": (grid(2, 2, SIZE, is_round=False, fill=0.94), 2, {}),
    "unlike fields": ([shapely.box(20, 60, 240, 280), shapely.Point(360, 170).buffer(80, 32)], 2, {}),
    "square": ([shapely.box(100, 30, 380, 310)], 1, {"wall": 40}),
    "round": ([shapely.Point(250, 170).buffer(150, 32)], 1, {"floor": 120, "ground": 200}),
    "filling": ([shapely.box(8, 8, 471, 331)], 1, {}),
    "Y maze": ([maze(3)], 1, {}),
    "plus maze": ([maze(4)], 1, {}),
}


def clip_of(drawn, speed=4):
    rng = np.random.default_rng(1)
    return film(drawn.picture, [wander(floor, 15, rng, speed=speed) for floor in drawn.floors])


def check(arenas, floors, n_columns):
    assert list(arenas) == [arena_name(*divmod(index, n_columns)) for index in range(len(floors))]
    for polygon, floor in zip(arenas.values(), floors, strict=True):
        found = shapely.Polygon(polygon)
        assert (found & floor).area / (found | floor).area > 0.9
        assert long_side(polygon) == pytest.approx(long_side(shapely.get_coordinates(floor)), 0.02, abs=1)


@pytest.mark.parametrize("scene", SCENES)
def test_floors_are_found_and_named(scene):
    floors, n_columns, look = SCENES[scene]
    arenas = gops.find_arenas(clip_of(plate(floors, SIZE, **look)))
    check(arenas, floors, n_columns)
    if scene in ("chambers", "tubes", "square", "filling"):
        assert {len(polygon) for polygon in arenas.values()} == {4}


def test_glare_a_label_and_still_animals_mislead_nothing():
    floors = grid(4, 6, SIZE, margin=0.14)
    drawn = plate(floors, SIZE)
    cv2.rectangle(drawn.picture, (60, 4), (400, 36), 240, -1)
    drawn.picture[10:30, 90:370][:, np.arange(280) % 20 < 12] = 20
    cv2.ellipse(drawn.picture, (200, 130), (45, 25), 20, 0, 360, 255, -1)
    check(gops.find_arenas(clip_of(drawn, speed=0)), floors, 6)


def test_squares_that_an_animal_crosses_are_one_field():
    field = shapely.box(100, 30, 380, 310)
    drawn = plate([field], SIZE)
    for line in (69, 139, 209):
        drawn.picture[30:310, 100 + line : 102 + line] = drawn.picture[30 + line : 32 + line, 100:380] = 120
    check(gops.find_arenas(clip_of(drawn, speed=30)), [field], 1)


def test_footage_without_arenas_is_refused():
    ground = cv2.GaussianBlur(np.random.default_rng(0).normal(150, 200, SIZE[::-1]), (0, 0), 5)
    clip = film(
        ground.astype("f4"), [wander(shapely.box(0, 0, *SIZE), 15, np.random.default_rng(0), speed=9)]
    )
    with pytest.raises(ValueError, match="grid"):
        gops.find_arenas(clip)
    assert shapely.Polygon(gops.find_arenas(clip, 1)["A1"]).area == np.prod(SIZE)


def test_a_wrong_number_is_refused():
    with pytest.raises(ValueError, match="shows 6"):
        gops.find_arenas(clip_of(plate(grid(2, 3, SIZE), SIZE)), 24)


def test_a_turned_plate_keeps_its_names_where_wells_are_missing():
    wells = [shapely.get_coordinates(floor) for floor in grid(8, 12, SIZE, turn=9)]
    kept = [index for index in range(96) if index not in (0, 13, 50)]
    named = in_reading_order([wells[index] for index in kept[::-1]])
    assert list(named) == [arena_name(*divmod(index, 12)) for index in kept]
    assert all(np.array_equal(one, wells[index]) for one, index in zip(named.values(), kept, strict=True))

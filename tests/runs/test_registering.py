"""A set-up follows its scene, against poses that are known."""

import numpy as np
import pytest
from rigs import BOX, CENTRE, SIZE, box, placed, plate, pose, view, wells

import napari_gops as gops
from napari_gops.io.clips.frames import as_frames
from napari_gops.motion.region import Region
from napari_gops.runs.registering import BLANK, UNMATCHED, register

pytestmark = pytest.mark.slow

ZONE = gops.MotionSettings(analysis={"zones": {"centre": CENTRE.tolist()}})
FIELD = ZONE.model_copy(update={"arenas": {"A1": tuple(map(tuple, BOX.tolist()))}})


def registered(settings, before, after):
    drawn = gops.with_scene(settings, np.stack([before] * 2))
    return register(drawn, as_frames(np.stack([after] * 2)), gops.Progress())


@pytest.mark.parametrize("settings", [ZONE, FIELD], ids=["zone", "arena"])
def test_a_box_is_followed_through_a_room_that_stays_with_other_bedding_and_light(settings):
    matrix = pose((30, -17))
    before = view(box(bedding=25), pose(), clutter=50, animal=(240, 180))
    after = view(box(bedding=25, seed=1), matrix, clutter=50, animal=(250, 200), gain=0.6, slope=0.3, seed=1)
    moved, fit = registered(settings, before, after)
    assert fit.warning is None and "pixels right" in fit.note
    assert np.allclose(moved.analysis.zones["centre"], placed(CENTRE, matrix), atol=1.5)


def test_all_that_is_drawn_and_the_scale_follow_a_turn_and_a_zoom():
    matrix = pose((-20, 14), turn=4, zoom=1.06)
    region = np.zeros(SIZE[::-1], bool)
    region[80:280, 130:350] = True
    analysis = FIELD.analysis.changed(lines={"gate": BOX[:2].tolist()}, pixel_size=0.2, unit="cm")
    settings = FIELD.model_copy(update={"analysis": analysis, "region": Region.of(region)})
    after = view(box(), matrix, seed=1)
    moved, fit = registered(settings, view(box(), pose()), after)
    assert "4.0° clockwise" in fit.note
    assert np.allclose(moved.arenas["A1"], placed(BOX, matrix), atol=0.5)
    assert np.allclose(moved.analysis.lines["gate"], placed(BOX[:2], matrix), atol=0.5)
    assert moved.analysis.pixel_size == pytest.approx(0.2 / 1.06, rel=0.003)
    assert np.allclose(np.argwhere(moved.region.mask(2)).mean(0)[::-1], placed(BOX, matrix).mean(0), atol=1)
    assert moved.reference == gops.with_scene(settings, np.stack([after] * 2)).reference


def test_a_plate_that_lies_one_well_aside_does_not_slip():
    arenas = {name: well.tolist() for name, well in wells(8, 12).items()}
    matrix = pose((27.5, 0))
    after = view(plate(8, 12), matrix, slope=0.4, seed=1)
    moved, _ = registered(gops.MotionSettings(arenas=arenas), view(plate(8, 12), pose()), after)
    assert np.allclose(moved.arenas["H12"], placed(arenas["H12"], matrix), atol=0.5)


def test_a_box_that_stayed_is_exactly_as_drawn_wherever_the_animal_rests():
    after = view(box(), pose(), animal=(260, 160), gain=0.5, slope=0.5, seed=1)
    moved, fit = registered(ZONE, view(box(), pose(), animal=(240, 180)), after)
    assert moved.analysis == ZONE.analysis and (fit.note, fit.warning) == (None, None)


@pytest.mark.parametrize("other", [plate(2, 3), box() * np.nan], ids=["another rig", "only the room"])
def test_a_scene_without_the_box_is_flagged_and_left_as_drawn(other):
    moved, fit = registered(FIELD, view(box(), pose(), clutter=50), view(other, pose(), clutter=50))
    assert fit.warning == UNMATCHED and moved.arenas == FIELD.arenas


def test_a_blank_floor_is_no_cause_for_a_warning():
    floor = np.full(SIZE[::-1], 190.0)
    _, fit = registered(ZONE, view(floor, pose(), animal=(240, 180)), view(floor, pose(), animal=(200, 150)))
    assert (fit.note, fit.warning) == (BLANK, None)

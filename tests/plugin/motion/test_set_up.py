"""Arenas, scale, zones and the count, set through the dock before and after segmenting."""

import numpy as np
import pytest
from arenas import in_arenas, known_result, render, walk
from qtpy.QtWidgets import QAbstractSpinBox, QMessageBox, QPushButton

import napari_gops as gops
from napari_gops.io.saved.settings_file import read_settings, write_settings
from napari_gops.objects.arenas import arena_grid
from napari_gops.plugin.launch import open_dock

WELLS = arena_grid((0, 0, 200, 160), 2, 2)
# The first two cross their wells' middles downwards and upwards, and the others keep to a corner.
PATHS = [
    walk((0, 50, 10.5), (30, 50, 70.5)),
    walk((0, 150, 70.5), (30, 150, 10.5)),
    walk((0, 12, 92), (30, 52, 92)),
    walk((0, 112, 148), (30, 152, 148)),
]


@pytest.fixture(scope="module")
def plate():
    noise = np.random.default_rng(0).normal(0, 1, (31, 160, 200))
    return (190 - 150 * render(PATHS) + noise).astype(np.uint8)


@pytest.fixture
def clip(viewer, widget, plate):
    return viewer.add_image(plate, name="plate")


@pytest.fixture
def run(viewer, widget, plate, clip):
    """A faultless run in the four wells."""
    gops.show(viewer, in_arenas(known_result(PATHS, plate), WELLS))
    return widget.session


def count_box(widget):
    """The one that is on show."""
    (box,) = [
        b for b in widget.count_rows.native.findChildren(QAbstractSpinBox) if b.isVisibleTo(widget.native)
    ]
    return box


def click(widget, words):
    next(button for button in widget.native.findChildren(QPushButton) if button.text() == words).click()


def test_objects_are_counted_without_the_background(widget, clip, segment):
    box = count_box(widget)
    assert (box.text(), widget.form.settings.n_motions) == ("Auto", None)
    box.stepBy(3)
    assert (box.text(), segment().result.settings.n_motions) == ("3", 4)
    for n_motions, shown in ((1, "0"), (6, "5"), (None, "Auto")):
        widget.form.settings = gops.MotionSettings(n_motions=n_motions)
        assert (box.text(), widget.form.settings.n_motions) == (shown, n_motions)


def test_a_plate_is_set_up_before_it_is_segmented(viewer, widget, clip, press, fill, draw, segment, copied):
    set_up = widget.set_up
    count_box(widget).setValue(3)
    fill(2, 2, 0, unit="Square")
    draw(set_up.arenas, "Lay a grid", [(0, 0), (200, 160)])
    assert list(viewer.layers["plate arenas"].features["name"]) == ["A1", "A2", "B1", "B2"]
    click(widget, "1 each")
    assert (count_box(widget).text(), widget.form.settings.n_motions) == ("1", None)
    fill(25, unit="mm")
    press(widget, set_up.scale, "From the arena's size")
    press(widget, set_up.zones, "Centre of each arena")
    offered = fill("gate")
    draw(set_up.zones, "Line", [(5, 40), (95, 40)])
    assert offered == [{"Repeat in every arena": True}]
    assert widget.form.settings.analysis.drawn_on == (200, 160)

    segment()
    table = copied().set_index("arena").loc[["A1", "A2", "B1"]]
    assert table["distance"].tolist() == pytest.approx([15, 15, 10], rel=0.05)
    assert table["time_in_centre"].tolist() == pytest.approx([20, 20, 0], abs=1)
    assert table[["forward_gate", "backward_gate"]].to_numpy().tolist() == [[1, 0], [0, 1], [0, 0]]
    assert widget.session.is_unsaved
    assert not widget.set_up.notice.value


def test_walls_are_left_out_of_a_grid(widget, clip, fill, draw):
    fill(1, 2, 20, unit="Square")
    draw(widget.set_up.arenas, "Lay a grid", [(10, 20), (190, 100)])
    boxes = [(*np.min(arena, 0), *np.max(arena, 0)) for arena in widget.form.settings.arenas.values()]
    assert boxes == [(10, 20, 90, 100), (110, 20, 190, 100)]


def test_arenas_are_found_and_the_earlier_ones_can_be_had_back(viewer, widget, press, draw):
    picture = np.full((160, 200), 60, np.uint8)
    picture[30:130, 10:90] = picture[30:130, 110:190] = 200
    viewer.add_image(np.stack([picture] * 5))
    draw(widget.set_up.arenas, "Draw an ellipse", [(20, 20), (60, 60)])
    drawn = widget.form.settings.arenas
    press(widget, widget.set_up.arenas, "Find")
    assert widget.run.message.value == "Found 2 arenas, A1 to A2, in place of the 1 before."
    assert np.mean(widget.form.settings.arenas["A2"], axis=0) == pytest.approx((150, 80), abs=5)
    press(widget, widget.set_up.arenas, "Undo")
    assert widget.form.settings.arenas == drawn


def test_drawn_arenas_go_in_reading_order_and_keep_given_names(
    viewer, widget, clip, press, fill, draw, qtbot
):
    def lefts():
        return {name: np.min(arena, 0)[0] for name, arena in widget.form.settings.arenas.items()}

    menu = widget.set_up.arenas
    for left in (140, 80):
        draw(menu, "Draw a rectangle", [(left, 20), (left + 50, 70)])
    assert lefts() == {"A1": 80, "A2": 140}
    fill("control", unit="A2")
    press(widget, menu, "Rename")
    draw(menu, "Draw a rectangle", [(20, 20), (70, 70)])
    assert lefts() == {"A1": 20, "A2": 80, "control": 140}
    fill("control", unit="A1")
    press(widget, menu, "Rename")
    assert "Another arena" in widget.run.message.value
    layer = viewer.layers["plate arenas"]
    layer.selected_data = {0}
    layer.remove_selected()
    qtbot.waitUntil(lambda: lefts() == {"A2": 80, "control": 140})


def test_new_arenas_wait_for_a_new_run_and_new_names_do_not(widget, run, press, fill, draw, segment, copied):
    set_up = widget.set_up
    fill("wild type", unit="A1")
    press(widget, set_up.arenas, "Rename")
    assert (copied()["name"].iloc[0], set_up.notice.value) == ("wild type", "")

    fill(1, 2, 0, unit="Square")
    draw(set_up.arenas, "Lay a grid", [(0, 0), (200, 80)])
    press(widget, set_up.zones, "Centre of each arena")
    press(widget, widget.table_panel.columns, "Diffusion")
    assert "Segment again" in set_up.notice.value
    assert len(run.result.settings.arenas) == 4
    assert "time_in_centre" not in copied()
    analysis = widget.form.settings.analysis
    assert (list(analysis.zones), analysis.measures) == (["centre"], ("migration",))

    segment()
    assert copied().dropna(subset="arena")["time_in_centre"].tolist() == pytest.approx([20, 20], abs=1)
    assert not set_up.notice.value


def test_a_repeated_zone_stays_in_place_within_its_arena(viewer, widget, run, press, qtbot):
    press(widget, widget.set_up.zones, "Centre of each arena")
    layer = viewer.layers["plate arenas"]
    layer.data = [layer.data[0] * 0.5 + 10, *layer.data[1:]]
    qtbot.waitUntil(lambda: widget.form.settings.arenas["A1"][0] == (10, 10))
    centre = widget.form.settings.analysis.zones["centre"]
    assert (*np.min(centre, 0), *np.max(centre, 0)) == (22.5, 20, 47.5, 40)


def test_what_needs_arenas_goes_with_them(widget, run, press, fill):
    fill(25, unit="mm")
    press(widget, widget.set_up.scale, "From the arena's size")
    press(widget, widget.set_up.zones, "Centre of each arena")
    click(widget, "1 each")
    press(widget, widget.set_up.arenas, "Clear")
    settings = widget.form.settings
    assert (settings.per_arena, settings.analysis.arena_size, settings.analysis.repeated) == (None, None, ())
    assert "The scale went with them" in widget.run.message.value
    press(widget, widget.set_up.arenas, "Undo")
    assert (run.result.settings.analysis.arena_size, widget.set_up.notice.value) == (25, "")


def test_one_scale_holds_at_a_time(widget, run, press, fill, draw):
    fill(10, unit="cm")
    draw(widget.set_up.scale, "Draw a line", [(0, 10), (200, 10)])
    assert run.result.calibration.spacing == pytest.approx([0.05, 0.05])
    fill(25, unit="mm")
    press(widget, widget.set_up.scale, "From the arena's size")
    assert run.result.calibration.spacing == pytest.approx([0.25, 0.25])
    fill(2, "")
    press(widget, widget.set_up.scale, "Type the pixel size")
    assert run.result.calibration.spacing == pytest.approx([2, 2])


def test_roles_follow_a_rename_and_can_be_changed(widget, clip, press, fill, draw):
    offered = fill("left", ticks={"Arm of a maze": True})
    draw(widget.set_up.zones, "Rectangle", [(10, 10), (50, 50)])
    assert offered == [{"By the nose": False, "Arm of a maze": False}]
    fill("west", ticks={"By the nose": True})
    press(widget, widget.set_up.zones, "Change “left”")
    analysis = widget.form.settings.analysis
    assert (tuple(analysis.zones), analysis.arms, analysis.nose_zones) == (("west",),) * 3
    fill(accept=False)
    draw(widget.set_up.zones, "Ellipse", [(60, 10), (90, 50)])
    assert widget.viewer.layers["plate zones"].nshapes == 1


def test_a_line_shows_its_way_and_its_counts(viewer, widget, run, press, fill, draw, copied, qtbot):
    def words():
        return [name for name in viewer.layers["plate copies and arrows"].features["name"] if name]

    fill("gate", ticks={"Repeat in every arena": False})
    draw(widget.set_up.zones, "Line", [(5, 40), (95, 40)])
    qtbot.waitUntil(lambda: words() == ["↓1 ↑0"], timeout=20_000)
    foot, tip, *_ = viewer.layers["plate copies and arrows"].data[0]
    assert tip[0] > foot[0] == 40
    fill(ticks={"Turn its arrow round": True, "Repeat in every arena": True})
    press(widget, widget.set_up.zones, "Change")
    qtbot.waitUntil(lambda: words()[:2] == ["↑0 ↓1", "↑1 ↓0"], timeout=20_000)
    assert copied()["backward_gate"].iloc[0] == 1


def test_each_clip_has_its_own_settings(viewer, widget, plate, clip, fill, draw, qtbot):
    controls = widget.form.controls
    count_box(widget).setValue(3)
    for name, value in {"scene": "still", "find_by": "spots", "last_frame": 20}.items():
        controls[name].value = value
    fill("corner")
    draw(widget.set_up.zones, "Rectangle", [(10, 10), (50, 50)])
    widget.inputs.region.value = region = viewer.add_labels(np.ones((160, 200), np.uint8))
    own = widget.form.settings

    viewer.add_image(plate[::-1], name="next")
    assert (widget.form.settings, widget.inputs.region.value) == (gops.MotionSettings(), None)
    qtbot.waitUntil(lambda: "plate zones" not in viewer.layers)
    widget.inputs.layer.value = clip
    assert (widget.form.settings, widget.inputs.region.value) == (own, region)
    qtbot.waitUntil(lambda: "plate zones" in viewer.layers)


def test_loaded_settings_go_on_to_the_next_clip_and_say_so(viewer, widget, plate, clip, tmp_path, answer):
    settings = gops.MotionSettings(arenas=WELLS, per_arena=1, analysis={"arena_size": 9, "unit": "mm"})
    write_settings(tmp_path / "plate.json", settings)
    answer(tmp_path / "plate.json")
    click(widget, "Load…")
    viewer.add_image(plate[::-1])
    assert widget.form.settings == settings
    assert "settings file" in widget.set_up.notice.value
    click(widget, "Defaults")
    viewer.add_image(plate[:, ::-1])
    assert (widget.form.settings, widget.set_up.notice.value) == (gops.MotionSettings(), "")


def test_settings_that_a_run_cannot_take_are_refused(viewer, widget, plate, clip, tmp_path, answer):
    gops.show(viewer, known_result(PATHS, plate))
    write_settings(tmp_path / "a.json", gops.MotionSettings(analysis={"arena_size": 9, "unit": "mm"}))
    answer(tmp_path / "a.json")
    click(widget, "Load…")
    assert widget.run.message.value.startswith("An arena size is given")
    assert widget.form.settings == gops.MotionSettings()


def test_a_set_up_outlives_its_dock_and_goes_to_the_clips_labels(viewer, widget, clip, draw, qtbot):
    draw(widget.set_up.arenas, "Draw a rectangle", [(10, 10), (50, 50)])
    arenas = widget.form.settings.arenas
    viewer.window.remove_dock_widget(widget.native)
    widget = open_dock(viewer)
    qtbot.waitUntil(lambda: [layer.name for layer in viewer.layers] == ["plate", "plate arenas"])
    viewer.add_labels(2 * (clip.data < 100))
    assert (widget.inputs.is_labels, widget.form.settings.arenas) == (True, arenas)
    assert "“plate”" in widget.set_up.notice.value


def test_a_drawing_is_not_lost_in_silence_with_its_clip(viewer, widget, clip, tmp_path, draw, answer, qtbot):
    def question():
        qtbot.waitUntil(lambda: any(box.isVisible() for box in window.findChildren(QMessageBox)))
        return next(box for box in window.findChildren(QMessageBox) if box.isVisible())

    window = viewer.window._qt_window
    draw(widget.set_up.arenas, "Draw a rectangle", [(10, 10), (50, 50)])
    arenas = widget.form.settings.arenas
    viewer.layers.clear()
    question().button(QMessageBox.StandardButton.Cancel).click()
    assert widget.form.settings.arenas == arenas
    viewer.layers.clear()
    answer(tmp_path / "kept.json")
    question().button(QMessageBox.StandardButton.Save).click()
    assert read_settings(tmp_path / "kept.json", gops.MotionSettings).arenas == arenas

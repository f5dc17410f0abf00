"""Segmenting, changing a setting and correcting, in every order, through the real dock."""

from itertools import product

import numpy as np
import pytest
from arenas import render, walk
from qtpy.QtWidgets import QMessageBox

N_FRAMES = 24
# Segment, Change and Mend, such that every three of them come in every order: a de Bruijn sequence.
EVERY_ORDER = "SSSCSSMSCCSCMSMCSMMCCCMCMMMSS"
SETTINGS = {
    "n_motions": (2, 3, 0, 6),
    "last_frame": (12, 18, 0),
    "first_frame": (0, 5),
    "scene": ("auto", "still", "moving"),
    "sensitivity": (0.1, 0.5),
}


def test_the_sequence_holds_every_order():
    assert all("".join(order) in EVERY_ORDER for order in product("SCM", repeat=3))


def discs():
    paths = [walk((0, 20, y), (N_FRAMES - 1, 180 - y / 2, y + 10)) for y in (20, 55, 90, 125)]
    floor = 170 + 50 * np.random.default_rng(0).random((40, 50)).repeat(4, 0).repeat(4, 1)
    cover = render(paths, radius=11)
    return (floor * (1 - cover) + 40 * cover).astype(np.uint8)


def mend(widget, press, rng):
    session, check = widget.session, widget.check
    session.go_to(int(rng.integers(N_FRAMES)))
    if objects := session.result.motions[1:]:
        session.choose(int(rng.choice(objects)))
    tools = [(check.swap, "Motion"), (check.join, "Motion"), (check.cut,), (check.remove_object, "From")]
    tools += [(check.remove_object, "In every"), (check.undo,), (check.redo,), (check.next,)]
    if usable := [tool for tool in tools if tool[0].native.isEnabled()]:
        press(widget, *usable[rng.integers(len(usable))])


def assert_shows_its_result(widget, qtbot):
    session = widget.session
    assert "Unexpected" not in widget.run.message.value
    qtbot.waitUntil(lambda: widget.measure.measured is not None, timeout=60_000)
    result, layers = session.result, session.layers
    summary = result.summary()
    table = widget.table.rows.table.query("motion > 1")
    assert table["motion"].tolist() == summary["motion"].tolist()
    assert table["distance"].tolist() == pytest.approx(summary["distance"].tolist())
    assert set(layers.objects.paths.data[:, 0]) - {0} == set(summary["motion"])
    assert len(np.unique(layers.objects.names.data, axis=0)) == len(result.to_dataframe())
    assert set(layers.points.features["motion"]) <= set(result.labels)
    assert np.array_equal(layers.masks.data[session.frame], result.masks[session.frame])


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("is_hidden", [False, True], ids=["shown", "hidden"])
def test_every_order_leaves_the_dock_showing_its_result(
    viewer, widget, press, answer, qtbot, seed, is_hidden
):
    """A result's layers are hidden while a run shows its first objects, and users hide them too."""
    rng = np.random.default_rng(seed)
    answer(QMessageBox.StandardButton.Discard)
    viewer.add_image(discs())
    widget.tabs.setCurrentWidget(widget.measure.native)
    for step in EVERY_ORDER:
        for layer in widget.session.layers if widget.session else ():
            layer.visible = not is_hidden
        if step == "S":
            press(widget, widget.run.button)
            assert widget.run.message.value.startswith("Found"), widget.run.message.value
        elif step == "C":
            name = rng.choice(list(SETTINGS))
            widget.form.controls[name].value = SETTINGS[name][rng.integers(len(SETTINGS[name]))]
        else:
            mend(widget, press, rng)
        for layer in widget.session.layers:
            layer.visible = True
        assert_shows_its_result(widget, qtbot)
    viewer.layers.clear()

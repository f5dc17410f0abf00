"""What shows before there is a result: the objects so far, and the preview."""

import threading

import numpy as np
import pytest
from arenas import SIZE, render, walk

from napari_gops.detection.background.batches import BATCH
from napari_gops.lazy import LazyStack
from napari_gops.plugin.motion.draft import is_draft

N_FRAMES, GATE = 240, 100
PATHS = [walk((0, 20, 40), (N_FRAMES - 1, 180, 40)), walk((0, 180, 110), (N_FRAMES - 1, 20, 110))]


class Slow(LazyStack):
    """Two dark discs. A run that reads them in order waits at `GATE` until it is let through."""

    def __init__(self):
        super().__init__((N_FRAMES, *SIZE[::-1]), np.uint8)
        self.frames = (190 - 150 * render(PATHS)).astype(np.uint8)
        self.through, self._last = threading.Event(), 0

    def _frame(self, index):
        if threading.current_thread() is not threading.main_thread():
            follows, self._last = index == self._last + 1, index
            if follows and index == GATE:
                self.through.wait(60)
        return self.frames[index]


def shows_both_discs(layer, frame):
    x, y = np.array(PATHS)[:, frame].round().astype(int).T
    return set(np.asarray(layer.data[frame])[y, x]) == {2, 3}


@pytest.fixture
def clip(viewer, widget):
    viewer.add_image(clip := Slow(), name="discs", contrast_limits=(0, 255))
    yield clip
    clip.through.set()


@pytest.fixture
def under_way(viewer, widget, clip, qtbot, monkeypatch):
    """Press Segment, and wait for the first objects."""
    monkeypatch.setattr("napari_gops.progress.FIRST_PARTIAL", 0)
    monkeypatch.setattr("napari_gops.progress.LEAST_REST", 0)
    monkeypatch.setattr("napari_gops.progress.REST_AFTER_PARTIAL", 0)

    def under_way():
        clip.through.clear()
        widget.run.button.native.click()
        qtbot.waitUntil(
            lambda: any(map(is_draft, viewer.layers)) and viewer.dims.point[0] > 50, timeout=60_000
        )
        return viewer.layers["discs so far"]

    return under_way


def cancel(widget, answer):
    widget.run.cancel_button.native.click()
    next(button for button in widget.run.question.buttons() if answer in button.text()).click()


def test_objects_show_while_the_rest_runs(viewer, widget, clip, under_way, finish):
    began_at = viewer.dims.current_step[0]
    layer = under_way()
    assert widget.run.busy and "Frames 0 to" in widget.run.message.value
    assert shows_both_discs(layer, viewer.dims.current_step[0]) and shows_both_discs(layer, 10)
    assert layer not in widget.inputs.region.choices
    cancel(widget, "Carry on")
    clip.through.set()
    finish(widget.run)
    assert not any(map(is_draft, viewer.layers)) and viewer.dims.current_step[0] == began_at
    assert shows_both_discs(viewer.layers["discs masks"], N_FRAMES - 1)


def test_labels_show_as_they_are_tracked_and_cancel_can_keep_them(viewer, widget, clip, under_way, finish):
    viewer.layers.clear()
    clip.frames = np.where(clip.frames < 100, np.uint8(1) + (np.arange(SIZE[1]) > 75)[:, None], np.uint8(0))
    labels = viewer.add_labels(clip, name="discs")
    assert shows_both_discs(under_way(), 10)
    cancel(widget, "Keep")
    clip.through.set()
    finish(widget.run)
    masks = widget.session.layers.masks
    assert shows_both_discs(masks, 50)
    assert not masks.data[N_FRAMES - 1].any()
    assert not labels.visible


def test_the_slider_stays_where_the_user_puts_it(viewer, widget, clip, under_way, finish):
    under_way()
    viewer.dims.set_current_step(0, 7)
    widget.run.cancel_button.native.click()
    clip.through.set()
    finish(widget.run)
    assert viewer.dims.current_step[0] == 7
    assert widget.run.question is None and not widget.session.result.notes


def test_cancel_can_keep_what_is_done(viewer, widget, clip, under_way, finish, segment):
    under_way()
    cancel(widget, "Keep")
    clip.through.set()
    finish(widget.run)
    last = widget.session.result.objects.frame.max()
    # The batch that waits at the gate is finished, if the run had got that far.
    assert 50 < last < GATE + BATCH and f"frames 0 to {last} only" in widget.notes.value
    assert shows_both_discs(viewer.layers["discs masks"], viewer.dims.current_step[0])
    assert segment().result.objects.frame.max() == N_FRAMES - 1


def test_cancel_can_leave_the_earlier_result_as_it_was(viewer, widget, clip, under_way, segment):
    clip.through.set()
    result, layers = segment().result, list(viewer.layers)
    viewer.layers["discs points"].visible = False
    under_way()
    assert not viewer.layers["discs masks"].visible
    cancel(widget, "Discard")
    assert not widget.run.busy and widget.session.result is result and list(viewer.layers) == layers
    assert [layer.name for layer in layers if not layer.visible] == ["discs points"]


def test_the_preview_follows_the_slider_and_the_settings(viewer, widget, clip, qtbot, segment):
    def settled():
        qtbot.waitUntil(lambda: not widget.preview.busy, timeout=60_000)
        return viewer.layers["discs preview"]

    clip.through.set()
    viewer.dims.set_current_step(0, 230)
    widget.preview.switch.value = True
    assert shows_both_discs(settled(), 230) and not settled().data[10].any()
    assert (
        widget.run.message.value
        == "Preview of frames 140 to 239: 2 objects by subtraction, in a still scene."
    )
    viewer.dims.set_current_step(0, 200)
    assert not widget.preview.busy
    viewer.dims.set_current_step(0, 10)
    assert shows_both_discs(settled(), 10)
    widget.form.controls["n_motions"].value = 2
    assert len(np.unique(settled().data[10])) == 2

    widget.form.controls["n_motions"].value = 3
    region = viewer.add_shapes([[(0, 0), (0, 200), (70, 200), (70, 0)]])
    widget.inputs.region.value = region
    assert not settled().data[10][80:].any()
    region.add_rectangles(np.array([(90, 0), (150, 200)]))
    assert shows_both_discs(settled(), 10) and viewer.layers.selection.active is region

    widget.form.controls["first_frame"].value = 500
    qtbot.waitUntil(lambda: "The clip ends" in widget.run.message.value)
    assert not any(map(is_draft, viewer.layers))
    widget.form.controls["first_frame"].value = 0
    settled()
    assert widget.session is None
    segment()
    assert not widget.preview.switch.value and not any(map(is_draft, viewer.layers))


@pytest.mark.parametrize("moves", [True, False])
def test_the_still_scenes_tracks_serve_no_other(viewer, widget, scene, segment, moves):
    frames = np.repeat(scene.frames[:1] // 8 + 150, 30, axis=0)
    for index in range(30 * moves):
        frames[index, 70:84, 20 + 5 * index : 36 + 5 * index] = 20
    viewer.add_image(frames)
    still = segment().result
    assert (still.scene, still.n_motions) == ("still", 1 + moves)
    for control in map(widget.form.controls.get, ("n_features", "max_error")):
        assert not control.enabled and "In a still scene" in control.tooltip
    widget.form.controls["scene"].value = "moving"
    assert widget.form.controls["n_features"].enabled
    assert len(segment().result.trajectories) > 2 * len(still.trajectories)

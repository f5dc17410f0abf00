"""What the mouse marks, and what then counts as complete."""

import numpy as np
import pytest
import taught
from qtpy.QtCore import Qt

import napari_gops as gops
from napari_gops.objects.examples import Example
from napari_gops.plugin.motion.marks import examples_of, marks_of
from napari_gops.plugin.motion.teach.drawing import COMPLETE, MARKED


def near(boxes):
    """Within a screen pixel or two."""
    return pytest.approx(np.array(boxes, float), abs=0.7)


def drawn(layer, colour):
    """The box round all that is drawn in this colour."""
    starts = layer.data[np.isclose(layer.edge_color, colour, atol=0.01).all(1), 0, :-3:-1] + 0.5
    return np.r_[starts.min(0), starts.max(0)]


def test_a_drag_and_clicks_mark_a_frame_and_a_click_or_undo_takes_one_back(viewer, user, network, beetles):
    viewer.add_image(beetles)
    user.begin()
    user.click(50, 50)
    assert "Drag a box round the first" in user.said and not user.examples
    centre = viewer.scene.camera.center
    user.mark_beetles()
    (example,) = user.examples
    assert (example.frame, example.within, viewer.scene.camera.center) == (3, None, centre)
    assert np.array(example.boxes) == near(taught.boxes(3))
    assert "whole picture is complete" in user.teach.completeness.value
    assert drawn(user.teach.marking.layer, COMPLETE) == near([0, 0, *taught.SIZE])

    user.click(*taught.poses(3)[1][:2])
    assert len(user.examples[0].boxes) == 2
    user.qtbot.keyClick(user.canvas, Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    assert user.examples == [example]
    user.press(user.teach.redo)
    user.click(*taught.poses(3)[0][:2], keys=Qt.KeyboardModifier.ShiftModifier)
    assert len(user.examples[0].boxes) == 3
    user.drag(-9, -9, -2, -2)
    assert len(user.examples[0].boxes) == 3 and not network.trainings


def test_only_the_view_at_the_first_mark_is_complete(viewer, user, network, beetles, press):
    viewer.add_image(beetles)
    user.begin()
    user.zoom_to(40, 45, width=50)
    user.drag(*taught.boxes(3)[0])
    height, width = viewer.canvas.size
    view = [15, 45 - 25 * height / width, 65, 45 + 25 * height / width]
    assert user.examples[0].within == near(view)

    viewer.fit_to_view()
    user.go_to(9)
    assert "Frame 9 has no marks" in user.teach.completeness.value
    user.go_to(3)
    user.click(128, 50)
    area, alone = user.examples
    assert area.within == near(view) and alone.boxes == (alone.within,)
    assert drawn(user.teach.marking.layer, COMPLETE) == near(view)
    assert "Outside, only the 1 marked object" in user.teach.completeness.value

    user.press(user.teach.complete)
    assert [(example.within, len(example.boxes)) for example in user.examples] == [(None, 2)]
    press(user.widget, user.teach.areas, "Nothing")
    user.press(user.teach.train)
    assert "one complete area" in user.said and not network.trainings


def test_a_frame_that_loses_its_last_mark_is_not_complete(marked):
    marked.go_to(9)
    marked.click(80, 20)
    marked.click(80, 20)
    assert [example.frame for example in marked.examples] == [3]


def test_the_right_button_and_space_pan_and_mark_nothing(viewer, marked):
    before = marked.examples
    camera = viewer.scene.camera
    start = np.array(camera.center)
    marked.drag(80, 60, 90, 65, button=Qt.MouseButton.RightButton)
    assert (start - camera.center)[-2:] == near([5, 10])
    marked.qtbot.keyPress(marked.canvas, Qt.Key.Key_Space)
    marked.drag(90, 65, 80, 60)
    marked.qtbot.keyRelease(marked.canvas, Qt.Key.Key_Space)
    assert np.array(camera.center) == near(start)
    assert marked.examples == before
    marked.click(80, 20)
    assert marked.examples != before


def test_a_results_objects_are_there_to_be_mended(viewer, user, network, subtracted):
    painted = np.zeros(taught.SIZE[::-1], bool)
    painted[87:97, 32:48] = True
    gops.show(viewer, subtracted.with_mask(3, subtracted.n_motions + 1, painted, nearby=False))
    shown = [layer for layer in viewer.layers if layer.visible]
    user.begin()
    assert len(user.teach.marking.found) == 4 and not user.examples
    assert not any(layer.visible for layer in user.widget.session.layers)
    user.press(user.teach.from_result)
    assert not user.teach.marking.found
    user.press(user.teach.from_result)
    user.click(76, 97)  # the leaf
    (example,) = user.examples
    assert (example.within, len(example.boxes)) == (None, 3)
    assert example.masks[example.boxes.index((32, 87, 48, 97))].all()

    user.press(user.teach.switch)
    assert [layer for layer in viewer.layers if layer.visible] == shown
    assert user.widget.tabs.isVisible()


def test_labels_are_taken_with_their_masks_at_their_own_scale(viewer, user, network, beetles, press):
    video = viewer.add_image(beetles)
    user.begin()
    labels = np.zeros((10, 240, 320), np.uint8)
    labels[3, 20:40, 40:80] = 5
    labels[3, 20:30, 40:60] = 0
    labels[5, 100:120, 100:120] = labels[7, :20, :20] = labels[9, 20:40, :20] = 2
    viewer.add_labels(labels, name="mine", scale=(1, 0.5, 0.5))
    assert user.widget.inputs.layer.value is video
    press(user.widget, user.teach.marks, "Take “mine” in view")
    (example,) = user.examples
    assert example.boxes == ((20, 10, 40, 20),) and example.masks[0].mean() == 0.75
    press(user.widget, user.teach.marks, "Take “mine” in its")
    assert [example.frame for example in user.examples] == [3, 5, 7, 9]


def test_marks_are_in_the_pixels_of_the_chosen_plane(viewer, user, network, beetles):
    stack = np.moveaxis(beetles, 3, 0)  # channel, time, y, x
    layer = viewer.add_image(stack, scale=(1, 5, 2, 0.5), translate=(0, 10, -40, 300))
    viewer.dims.set_current_step(0, 2)
    user.begin(3, axis=1)
    user.mark_beetles()
    marking = user.teach.marking
    (example,) = user.examples
    assert (example.frame, example.within) == (3, None)
    assert np.array(example.boxes) == pytest.approx(np.array(taught.boxes(3)), abs=1.5)
    assert np.array_equal(marking.footage.clip.array[3], beetles[3, ..., 2])
    assert (marking.layer.data[:, 0, :2] == (2, 3)).all()
    assert drawn(marking.layer, MARKED) == pytest.approx([22, 32, 139, 101], abs=1.5)
    layer.translate = 0, 10, 7, 7
    assert np.array_equal(marking.layer.translate, layer.translate)

    viewer.dims.set_current_step(0, 1)
    assert not user.examples
    viewer.dims.set_current_step(0, 2)
    assert user.examples == [example]


def test_on_a_turned_layer_only_what_is_in_view_is_complete(viewer, user, network, beetles):
    viewer.add_image(beetles, rotate=30)
    user.begin()
    viewer.scene.camera.zoom *= 3
    user.drag(75, 55, 85, 65)
    x0, y0, x1, y1 = user.examples[0].within
    corners = [user.on_canvas(x, y).toPoint() for x in (x0 + 1, x1 - 1) for y in (y0 + 1, y1 - 1)]
    assert all(map(user.canvas.rect().contains, corners)) and x1 - x0 > 20


def test_next_frame_proposes_another_each_time_and_marks_none(marked):
    frames = {3}
    for _ in range(3):
        marked.press(marked.teach.next)
        frames.add(marked.teach.marking.frame)
    assert len(frames) == 4 and len(marked.examples) == 1


def test_examples_come_back_as_the_marks_that_gave_them():
    picture = 0, 0, 160, 120
    examples = [
        Example(1, [(5, 5, 9, 9), (20, 20, 30, 30)], masks=[np.eye(2), None]),
        Example(2, [(5, 5, 9, 9)], within=(0, 0, 50, 50)),
        Example(2, [(60, 60, 70, 70)], within=(60, 60, 70, 70)),
        Example(2, [], within=(80, 80, 90, 90)),
        Example(4, []),
    ]
    marks = marks_of(examples, picture)
    assert examples_of(marks, picture) == examples
    assert (len(marks[2].false), marks[2].areas) == (1, ((0, 0, 50, 50),))

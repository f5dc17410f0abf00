"""Training, correcting, and what Segment and Preview then use."""

import numpy as np
import pytest
import taught
from qtpy.QtWidgets import QMessageBox

from napari_gops.objects.examples import Example
from napari_gops.runs import teaching


def test_three_marks_find_the_resting_beetle_and_leave_the_leaf(viewer, user, beetles, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setattr(teaching, "Recipe", lambda: taught.QUICK)
    viewer.add_image(beetles)
    user.begin()
    user.mark_beetles()
    user.press(user.teach.train)
    user.go_to(25)
    centres = sorted(mark.centre for mark in user.teach.marking.found)
    truth = sorted(pose[:2] for pose in taught.poses(25))
    assert len(centres) == 3
    assert np.linalg.norm(np.array(centres)[:, None] - truth, axis=2).min(0).max() < 4
    user.press(user.widget.run.button)
    assert user.said.startswith("Found 3 objects with the detector")
    assert user.widget.session.result.masks[20][92, 40]


def test_a_click_on_a_miss_or_a_false_object_is_learned_at_once(trained, network):
    first = trained.teach.teaching.result.detector
    trained.go_to(9)
    trained.click(20, 18)
    trained.wait()
    assert network.trainings[-1] == ([[trained.examples[0], Example(9, [], within=network.boxes[0])]], first)
    network.boxes = [(84, 17, 88, 21)]
    trained.go_to(12)
    trained.click(79, 20)
    trained.wait()
    miss = network.trainings[-1][0][0][2]
    assert (miss.frame, miss.boxes) == (12, (miss.within, network.boxes[0]))
    assert "No area is complete" in trained.teach.completeness.value

    trained.press(trained.teach.undo)
    trained.press(trained.teach.undo)
    assert (trained.teach.teaching.result.detector, len(network.trainings)) == (first, 3)


def test_a_dragged_box_replaces_the_outline_of_its_object(trained, network):
    trained.go_to(9)
    trained.drag(5, 5, 40, 30)
    trained.press(trained.teach.complete)
    example = trained.examples[-1]
    assert (example.within, example.boxes[1:], example.masks) == (None, (network.boxes[1],), (None, None))


@pytest.mark.parametrize("choice", ["Keep", "Discard"])
def test_it_shows_what_it_finds_as_it_learns_and_cancel_keeps_the_marks(marked, network, qtbot, choice):
    examples = marked.examples
    network.may_end.clear()
    marked.press(marked.teach.train, wait=False)
    qtbot.waitUntil(lambda: len(marked.teach.marking.found) == 2)
    marked.press(marked.widget.run.cancel_button, wait=False)
    question = marked.widget.run.question
    discard = question.button(QMessageBox.StandardButton.Discard)
    (question.defaultButton() if choice == "Keep" else discard).click()
    marked.wait()
    assert marked.examples == examples
    assert len(marked.teach.marking.found) == (2 if choice == "Keep" else 0)


def test_a_mark_made_during_training_is_learned_after_it(marked, network):
    network.may_end.clear()
    marked.press(marked.teach.train, wait=False)
    marked.click(80, 20)
    network.may_end.set()
    marked.wait()
    assert [len(examples[0][0].boxes) for examples, _ in network.trainings] == [3, 4]


def test_a_failed_training_is_a_message_and_segments_nothing(marked, network):
    examples = marked.examples
    network.error = ValueError("It went wrong.")
    marked.press(marked.widget.run.button)
    assert (marked.said, marked.examples, network.used) == ("It went wrong.", examples, [])


def test_segment_trains_first_and_the_box_switches_the_detector_off(viewer, marked, network):
    widget = marked.widget
    use = marked.teach.use
    examples = marked.examples
    assert use.value and "trained first" in use.text
    network.warning = "This is unlike what it was taught."
    marked.press(widget.run.button)
    result = widget.session.result
    assert (result.found_by, list(result.examples), len(network.trainings)) == ("trained", examples, 1)
    assert widget.warning.native.isVisible() and widget.warning.text.value == network.warning
    assert marked.teach.marking is None and not widget.form.controls["method"].native.isEnabled()

    marked.press(use)
    marked.press(widget.run.button)
    assert widget.session.result.detector is None and not widget.warning.native.isVisible()
    marked.press(use)
    viewer.layers.remove("beetles")
    marked.press(widget.run.button)
    assert (widget.session.result.detector, len(network.trainings)) == (result.detector, 1)


def test_preview_trains_first_and_follows_the_box(marked, network):
    preview = marked.widget.preview
    marked.press(preview.switch)
    assert preview.switch.value and "with the detector" in marked.said
    marked.press(marked.teach.use)
    assert network.used == [marked.teach.teaching.result.detector, None]
    marked.press(marked.teach.switch)
    assert preview.draft.layer is None


def test_forgetting_can_be_undone(trained, press):
    before = trained.teach.teaching.result
    press(trained.widget, trained.teach.detectors, "Forget")
    assert trained.teach.in_use is None and not trained.teach.use.value
    trained.press(trained.teach.undo)
    assert trained.teach.in_use.result is before


def test_teach_says_what_it_lacks(viewer, user, beetles, monkeypatch):
    user.press(user.teach.switch)
    assert "no clip" in user.said
    viewer.add_image(beetles)
    monkeypatch.setattr(teaching, "find_spec", lambda _: None)
    user.press(user.teach.switch)
    assert "pip install" in user.said
    assert (len(viewer.layers), user.teach.switch.native.isChecked()) == (1, False)


def test_all_marked_takes_an_outline_that_only_touches_an_earlier_area(trained, network):
    network.boxes = [(30, 40, 50, 56)]
    trained.go_to(9)
    trained.zoom_to(40, 45, width=50)
    trained.press(trained.teach.complete)
    # The area ends at x = 65. One is centred outside it, and the other in what was called background.
    network.boxes = [(30, 40, 50, 56), (62, 40, 82, 56), (52, 30, 68, 40)]
    trained.go_to(10)
    trained.go_to(9)
    trained.viewer.fit_to_view()
    trained.press(trained.teach.complete)
    assert trained.examples[-1] == Example(9, network.boxes[:2])


def test_a_detector_whose_marks_were_undone_as_it_learned_still_segments(marked, network):
    network.may_end.clear()
    marked.press(marked.teach.train, wait=False)
    for _ in range(3):
        marked.press(marked.teach.undo, wait=False)
    network.may_end.set()
    marked.wait()
    assert not marked.examples and "All marked first" in marked.teach.step.value
    marked.press(marked.widget.run.button)
    assert marked.said.startswith("Found") and "used as it is" in marked.said
    assert network.used == [marked.teach.teaching.result.detector]

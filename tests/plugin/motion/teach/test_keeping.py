"""Marks and detectors among clips and files, and the ways in which they could be lost."""

import numpy as np
import pytest
import tifffile
from qtpy.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from qtpy.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from qtpy.QtWidgets import QApplication, QFileDialog, QMessageBox

from napari_gops.io.saved.detector_file import load_detector
from napari_gops.plugin import recovery
from napari_gops.plugin.guard import guard_of
from napari_gops.plugin.launch import open_dock
from napari_gops.runs import teaching

Button = QMessageBox.StandardButton


@pytest.fixture
def from_file(user, network, beetles, tmp_path):
    """As `marked`, on a clip from a file."""
    tifffile.imwrite(tmp_path / "beetles.tif", beetles)
    drop(user, tmp_path / "beetles.tif")
    user.begin()
    user.mark_beetles()
    return user


def drop(user, *paths):
    mime = QMimeData()
    mime.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
    rest = Qt.DropAction.CopyAction, mime, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    QApplication.sendEvent(user.viewer.window._qt_viewer, QDragEnterEvent(QPoint(50, 50), *rest))
    QApplication.sendEvent(user.viewer.window._qt_viewer, QDropEvent(QPointF(50, 50), *rest))
    user.wait()


def may_close(viewer):
    return not guard_of(viewer).eventFilter(None, QCloseEvent())


def test_marks_outlive_another_clip_their_layer_and_the_dock(viewer, marked, beetles, qtbot):
    examples = marked.examples
    viewer.add_image(beetles[::-1], name="other")
    assert marked.teach.marking is None and not marked.teach.use.native.isVisible()
    marked.widget.inputs.layer.value = viewer.layers["beetles"]
    marked.press(marked.teach.switch)
    assert marked.examples == examples and not viewer.layers["other"].visible
    viewer.layers.remove(marked.teach.marking.layer)
    qtbot.waitUntil(lambda: marked.teach.marking is None)
    marked.press(marked.teach.switch)
    viewer.window.remove_dock_widget(marked.widget.native)
    assert [layer.visible for layer in viewer.layers] == [True, True]
    teach = open_dock(viewer).teach
    open_dock(viewer).inputs.layer.value = viewer.layers["beetles"]
    teach.begin()
    assert teach.teaching.result.examples(teach.marking.footage) == examples


def test_closing_asks_and_save_trains_and_writes(viewer, marked, answer, monkeypatch, tmp_path):
    answer(Button.Cancel)
    assert not may_close(viewer)
    answer(tmp_path / "a.gopsd")
    monkeypatch.setattr(QMessageBox, "exec", lambda _: Button.Save)
    assert may_close(viewer) and not marked.teach.teaching.is_unsaved
    assert list(load_detector(tmp_path / "a.gopsd").lessons[0].examples) == marked.examples


def test_deleting_the_clip_asks_and_cancel_brings_it_back(viewer, marked, qtbot):
    examples = marked.examples
    viewer.layers.select_all()
    viewer.layers.remove_selected()
    window = viewer.window._qt_window
    qtbot.waitUntil(lambda: window.findChild(QMessageBox) is not None)
    assert "marks on “beetles”" in window.findChild(QMessageBox).text()
    window.findChild(QMessageBox).button(Button.Cancel).click()
    marked.press(marked.teach.switch)
    assert marked.examples == examples


def test_marks_are_offered_after_a_crash(viewer, from_file, make_napari_viewer, press, qtbot):
    labels = np.zeros((30, 120, 160), np.uint8)
    labels[7, 10:20, 10:20] = np.tri(10)
    viewer.add_labels(labels, name="mine")
    press(from_file.widget, from_file.teach.marks, "Take “mine” in its")
    copy = guard_of(viewer).copies[from_file.teach.teaching]
    qtbot.waitUntil(lambda: not copy.writing.busy)
    assert recovery.abandoned(".gopsm") is None  # its owner still runs
    copy.release()
    widget = open_dock(make_napari_viewer())
    press(widget, widget.marks_recovery.recover)
    recovered = widget.teach.teaching
    assert recovered.is_unsaved
    assert recovered.result.examples(widget.teach.marking.footage) == from_file.examples


def test_a_saved_run_brings_back_its_marks_without_pytorch(from_file, press, answer, monkeypatch, tmp_path):
    user = from_file
    widget = user.widget
    examples = user.examples
    user.press(widget.run.button)
    assert user.teach.teaching.is_unsaved
    answer(tmp_path / "a.gops")
    press(widget, widget.save.save)
    assert not user.teach.teaching.is_unsaved
    user.viewer.layers.clear()

    monkeypatch.setattr(teaching, "why_not_teach", lambda: "Install PyTorch.")
    drop(user, tmp_path / "a.gops")
    assert user.teach.use.value and not user.teach.teaching.result.needs_training
    user.press(widget.run.button)
    assert "untick" in user.said
    user.begin()
    user.click(80, 20)
    assert (user.examples, user.teach.step.value) == (examples, "Install PyTorch.")
    answer(tmp_path / "a.gopsd")
    press(widget, user.teach.detectors, "Save")
    assert load_detector(tmp_path / "a.gopsd") == widget.session.result.detector


def test_a_dropped_detector_serves_another_clip(from_file, network, beetles, press, answer, tmp_path):
    user = from_file
    examples = user.examples
    answer(tmp_path / "a.gopsd")
    press(user.widget, user.teach.detectors, "Save")
    user.viewer.layers.clear()
    drop(user, tmp_path / "a.gopsd")
    assert "Open the clip first" in user.said

    tifffile.imwrite(tmp_path / "other.tif", beetles[::-1])
    drop(user, tmp_path / "a.gopsd", tmp_path / "other.tif")
    user.press(user.widget.run.button)
    assert network.used == [load_detector(tmp_path / "a.gopsd")]
    user.begin()
    user.click(20, 18)
    user.wait()
    assert "1 other clip" in user.teach.remarks.value and "one complete area" in user.said
    assert len(network.trainings) == 1

    drop(user, tmp_path / "beetles.tif")
    user.begin()
    press(user.widget, user.teach.detectors, "Use that of “other”")
    assert user.examples == examples and "other clip" not in user.teach.remarks.value
    user.press(user.teach.train)
    assert sorted(len(own[0].boxes) for own in network.trainings[-1][0]) == [0, 3]


def test_a_damaged_detector_changes_nothing_and_a_sound_one_keeps_unsaved_marks(
    trained, press, answer, tmp_path
):
    answer(tmp_path / "a.gopsd")
    press(trained.widget, trained.teach.detectors, "Save")
    trained.go_to(9)
    trained.click(80, 20)
    trained.wait()
    before = trained.teach.teaching.result
    examples = trained.examples
    (tmp_path / "bad.gopsd").write_bytes(b"no detector")
    drop(trained, tmp_path / "bad.gopsd")
    assert "bad.gopsd" in trained.said and trained.teach.teaching.result is before
    drop(trained, tmp_path / "a.gopsd")
    assert trained.examples == examples and "trained again first" in trained.teach.use.text
    answer(Button.Discard)


def test_marks_on_two_clips_train_one_detector(viewer, marked, network, beetles, press):
    viewer.add_image(beetles[::-1], name="other")
    marked.begin(26)
    marked.mark_beetles()
    press(marked.widget, marked.teach.detectors, "Share with “beetles”")
    marked.press(marked.teach.train)
    assert [own[0].frame for own in network.trainings[-1][0]] == [26, 3]
    marked.widget.inputs.layer.value = viewer.layers["beetles"]
    assert marked.examples[0].frame == 3
    marked.press(marked.widget.run.button)
    assert (len(network.used[0].lessons), len(network.trainings)) == (2, 1)


def test_apply_to_a_folder_takes_the_detector(from_file, press, answer, monkeypatch, tmp_path):
    widget = from_file.widget
    from_file.press(widget.run.button)
    tifffile.imwrite(tmp_path / "other.tif", np.zeros((5, 120, 160), np.uint8))
    batches = []
    monkeypatch.setattr(
        "napari_gops.runs.batch.folders.run_batch",
        lambda tasks, *_, **__: (task for task in batches.append(tasks) or ()),
    )
    answer(tmp_path)
    press(widget, widget.save.batch)
    assert [task.detector for task in batches[0]] == [widget.session.result.detector] * 2
    answer(Button.Discard)


@pytest.fixture
def replacing(monkeypatch):
    """Choose a file and answer any question on replacing it. Gives the list of the questions' texts."""

    def replacing(path, choice=Button.Save):
        asked = []

        def question(_parent, _title, text, _buttons, default):
            assert default == Button.Cancel
            asked.append(text)
            return choice

        monkeypatch.setattr(QFileDialog, "exec", lambda _: True)
        monkeypatch.setattr(QFileDialog, "selectedFiles", lambda _: [str(path)])
        monkeypatch.setattr(QMessageBox, "question", question)
        return asked

    return replacing


@pytest.mark.parametrize("by", ["its own run", "its reopened run", "another clip's run", "Save Layer"])
def test_marks_are_unsaved_once_their_file_is_written_over(
    viewer, from_file, beetles, press, replacing, tmp_path, qtbot, by
):
    user, widget, path = from_file, from_file.widget, tmp_path / "a.gops"
    user.press(widget.run.button)
    asked = replacing(path)
    press(widget, widget.save.save)
    press(widget, widget.save.save)
    if by == "its reopened run":
        viewer.layers.clear()
        drop(user, path)
    taught = user.teach.teaching
    assert not taught.is_unsaved and not asked
    if by == "another clip's run":
        viewer.add_image(beetles[::-1], name="other")
    else:
        user.press(user.teach.use)
    user.press(widget.run.button)
    if by == "Save Layer":
        widget.session.layers.points.save(str(path), plugin="napari-gops")
    else:
        press(widget, widget.save.save)
    assert len(asked) == 1 and taught.is_unsaved
    copy = guard_of(viewer).copies[taught]
    qtbot.waitUntil(lambda: not copy.writing.busy)
    assert copy.path.exists()


def test_marks_stay_saved_while_any_file_holds_them(from_file, press, replacing, tmp_path):
    user, widget = from_file, from_file.widget
    replacing(tmp_path / "a.gopsd")
    press(widget, user.teach.detectors, "Save")
    user.press(widget.run.button)
    replacing(tmp_path / "a.gops")
    press(widget, widget.save.save)
    user.press(user.teach.use)
    user.press(widget.run.button)
    press(widget, widget.save.save)
    assert not user.teach.teaching.is_unsaved
    (tmp_path / "a.gopsd").unlink()
    assert user.teach.teaching.is_unsaved


@pytest.fixture
def on_another_clip(from_file, beetles, press, replacing, tmp_path):
    """Teach is open on other.tif, with a.gopsd, which was taught on beetles.tif."""
    replacing(tmp_path / "a.gopsd")
    press(from_file.widget, from_file.teach.detectors, "Save")
    from_file.viewer.layers.clear()
    tifffile.imwrite(tmp_path / "other.tif", beetles[::-1])
    drop(from_file, tmp_path / "a.gopsd", tmp_path / "other.tif")
    from_file.begin()
    return from_file


@pytest.mark.parametrize("is_closing", [False, True])
def test_saving_over_another_clips_marks_asks(
    on_another_clip, press, replacing, monkeypatch, tmp_path, is_closing
):
    user, path = on_another_clip, tmp_path / "a.gopsd"
    before = path.read_bytes()
    user.press(user.teach.complete)
    for choice in (Button.Cancel, Button.Save):
        asked = replacing(path, choice)
        if is_closing:
            with monkeypatch.context() as patch:
                patch.setattr(QMessageBox, "exec", lambda _: Button.Save)
                assert may_close(user.viewer) == (choice == Button.Save)
        else:
            press(user.widget, user.teach.detectors, "Save")
        assert len(asked) == 1 and "beetles.tif: frame 3" in asked[0]
        assert (path.read_bytes() == before) == user.teach.teaching.is_unsaved == (choice == Button.Cancel)

    user.click(80, 20)
    user.wait()
    press(user.widget, user.teach.detectors, "Save")
    assert len(asked) == 1 and not user.teach.teaching.is_unsaved


def test_a_detector_that_cannot_be_trained_serves_as_it_is(on_another_clip, network, tmp_path):
    user = on_another_clip
    assert "All marked first" in user.teach.step.value
    user.click(80, 20)
    user.wait()
    assert "All marked first" in user.teach.step.value and "as it is" in user.teach.use.text
    for button in (user.widget.preview.switch, user.widget.run.button):
        user.press(button)
        assert "used as it is" in user.said
    assert network.used == [load_detector(tmp_path / "a.gopsd")] * 2 and len(network.trainings) == 1
    user.begin()
    user.press(user.teach.complete)
    assert "All marked" not in user.teach.step.value and len(network.trainings) == 2


@pytest.mark.parametrize("is_taught", [True, False])
def test_segment_asks_for_a_video_that_has_moved(from_file, press, replacing, tmp_path, is_taught):
    user, widget = from_file, from_file.widget
    if not is_taught:
        user.press(user.teach.use)
    user.press(widget.run.button)
    replacing(tmp_path / "a.gops")
    press(widget, widget.save.save)
    replacing(tmp_path / "a.gopsd")
    user.begin()
    press(widget, user.teach.detectors, "Save")
    user.viewer.layers.clear()
    moved = (tmp_path / "beetles.tif").rename(tmp_path / "moved.tif")
    drop(user, tmp_path / "a.gops")
    result = widget.session.result
    user.press(widget.run.button)
    assert "Locate video" in user.said and widget.session.result is result
    replacing(moved)
    press(widget, widget.save.locate, "In a file")
    user.press(widget.run.button)
    assert user.said.startswith("Found") and widget.session.result.found_by == result.found_by

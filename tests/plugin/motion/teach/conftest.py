"""A real window that is driven by mouse events, and a stand-in for the network."""

import threading
from dataclasses import replace

import numpy as np
import pytest
import taught
from qtpy.QtCore import QEvent, QPointF, Qt
from qtpy.QtGui import QMouseEvent
from qtpy.QtWidgets import QApplication, QMessageBox

import napari_gops as gops
from napari_gops.io.saved.detector_file import Lesson
from napari_gops.objects.outlines import Outline, Outlines
from napari_gops.plugin.motion.teach import trainer
from napari_gops.runs import motion, preview, teaching


@pytest.fixture
def viewer(make_napari_viewer, monkeypatch):
    viewer = make_napari_viewer(show=True)
    viewer.window.resize(1100, 600)
    monkeypatch.setattr(QMessageBox, "exec", lambda _: QMessageBox.StandardButton.Discard)
    monkeypatch.setattr(trainer, "REST_MILLISECONDS", 10)
    return viewer


@pytest.fixture(scope="session")
def beetles():
    return taught.scene()


@pytest.fixture(scope="session")
def subtracted(beetles):
    """It has the two beetles that walk, and the leaf."""
    return gops.segment_video(beetles)


class Network:
    """It finds `boxes` in every frame, and notes what it is asked."""

    def __init__(self):
        self.boxes = [(10, 10, 30, 26), (100, 60, 120, 76)]
        self.trainings = []
        self.used = []
        self.may_end = threading.Event()
        self.may_end.set()
        self.error = None
        self.warning = None

    def train(self, clips, examples, *, start=None, progress):
        self.trainings.append((examples, start))
        lessons = [
            Lesson(clip.path and clip.path.name, teaching._fingerprint(clip), tuple(own))
            for clip, own in zip(clips, examples, strict=True)
        ]
        detector = replace(taught.untrained_detector(len(self.trainings)), lessons=tuple(lessons))
        while not self.may_end.wait(0.01) and not progress.is_finishing:
            progress.report("Learning", 1, 2)
            progress.offer(lambda: detector)
        if self.error:
            raise self.error
        return detector

    def find(self, detector, clip, frame):
        return Outlines.of(
            Outline(frame, 2 + row, box[:2], box, np.ones((box[3] - box[1], box[2] - box[0]), bool))
            for row, box in enumerate(self.boxes)
        )


@pytest.fixture
def network(monkeypatch, subtracted):
    network = Network()

    def segment_clip(frames, settings, *_, detector=None, **__):
        network.used.append(detector)
        result = replace(subtracted, frames=frames, video_path=frames.path, settings=settings)
        if detector is None:
            return result
        examples = teaching.examples_on(detector, frames)
        return replace(
            result, found_by="trained", detector=detector, examples=examples, warning=network.warning
        )

    monkeypatch.setattr(teaching, "why_not_teach", lambda: None)
    monkeypatch.setattr(teaching, "train_detector", network.train)
    monkeypatch.setattr(teaching, "objects_in", network.find)
    monkeypatch.setattr(motion, "segment_clip", segment_clip)
    monkeypatch.setattr(preview, "segment_clip", segment_clip)
    return network


class User:
    """Places are in the chosen layer's pixels, measured as a box is."""

    def __init__(self, viewer, widget, qtbot):
        self.viewer = viewer
        self.widget = widget
        self.teach = widget.teach
        self.qtbot = qtbot

    @property
    def examples(self):
        marking = self.teach.marking
        return marking.teaching.result.examples(marking.footage)

    @property
    def said(self):
        return self.widget.run.message.value

    def wait(self):
        def is_idle():
            parts = [self.widget.run, self.widget.preview, self.teach.trainer, self.teach.looking]
            parts += [self.teach.marking.finding] if self.teach.marking else []
            return not any(part.busy for part in parts)

        self.qtbot.waitUntil(is_idle, timeout=300_000)

    def press(self, button, *, wait=True):
        assert button.native.isEnabled() and button.native.isVisible()
        button.native.click()
        if wait:
            self.wait()

    def begin(self, frame=3, axis=0):
        self.viewer.dims.set_current_step(axis, frame)
        self.press(self.teach.switch)
        self.viewer.fit_to_view()

    def go_to(self, frame):
        self.viewer.dims.set_current_step(0, frame)
        self.wait()

    def zoom_to(self, x, y, width):
        """On a layer without a transform."""
        self.viewer.scene.camera.zoom = self.viewer.canvas.size[1] / width
        self.viewer.scene.camera.center = y - 0.5, x - 0.5

    def on_canvas(self, x, y):
        layer = self.widget.inputs.layer.value
        world = layer.data_to_world([*[0] * (layer.ndim - 2), y - 0.5, x - 0.5])
        shown = np.take(world, self.viewer.dims.displayed)
        camera = self.viewer.scene.camera
        return QPointF(
            *((shown - camera.center[-2:]) * camera.zoom + np.divide(self.viewer.canvas.size, 2))[::-1]
        )

    def drag(self, *box, button=Qt.MouseButton.LeftButton, keys=Qt.KeyboardModifier.NoModifier):
        start = self.on_canvas(*box[:2])
        end = self.on_canvas(*box[2:])
        none = Qt.MouseButton.NoButton
        events = [(QEvent.Type.MouseButtonPress, start, button, button)]
        events += [(QEvent.Type.MouseMove, end, none, button)] * (start != end)
        for kind, at, *buttons in [*events, (QEvent.Type.MouseButtonRelease, end, button, none)]:
            QApplication.sendEvent(self.canvas, QMouseEvent(kind, at, at, *buttons, keys))
            self.qtbot.wait(20)  # napari and vispy both throttle moves

    def click(self, x, y, **how):
        self.drag(x, y, x, y, **how)

    def mark_beetles(self, frame=3):
        self.drag(*taught.boxes(frame)[0])
        for x, y, _ in taught.poses(frame)[1:]:
            self.click(x + 0.5, y + 0.5)

    @property
    def canvas(self):
        return self.viewer.window._qt_viewer.canvas.native


@pytest.fixture
def user(viewer, widget, qtbot):
    qtbot.waitUntil(widget.native.isVisible)
    return User(viewer, widget, qtbot)


@pytest.fixture
def marked(viewer, user, network, beetles):
    """Teach is open on frame 3, in which every beetle is marked."""
    viewer.add_image(beetles, name="beetles")
    user.begin()
    user.mark_beetles()
    return user


@pytest.fixture
def trained(marked):
    marked.press(marked.teach.train)
    return marked

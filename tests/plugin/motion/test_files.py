"""The plugin's readers, writers and samples, through napari."""

import subprocess
import sys
import time
from dataclasses import replace

import napari
import numpy as np
import pandas as pd
import pytest
import tifffile
from npe2 import PluginManifest
from PIL import Image
from qtpy.QtCore import QMimeData, QPoint, QPointF, Qt, QTimer, QUrl
from qtpy.QtGui import QDragEnterEvent, QDropEvent
from qtpy.QtWidgets import QApplication, QPushButton

import napari_gops as gops
from napari_gops.io.extensions import CLUSTERS_EXTENSION, RUN_EXTENSION, TRACK_EXTENSIONS, VIDEO_EXTENSIONS
from napari_gops.plugin.launch import launch, open_dock
from napari_gops.plugin.samples import sample_path
from napari_gops.runs.exports import EXPORTS


def test_the_manifest_is_sound_and_lists_every_extension():
    manifest = PluginManifest.from_distribution("napari-gops")
    manifest.validate_imports()
    endings = *VIDEO_EXTENSIONS, *TRACK_EXTENSIONS, RUN_EXTENSION, CLUSTERS_EXTENSION
    known = {f"*{ending}" for ending in endings}
    assert set(manifest.contributions.readers[0].filename_patterns) == known


def test_the_plugin_loads_without_opencv_or_scikit_learn():
    modules = ", ".join(
        f"napari_gops.plugin.{name}" for name in ("readers", "writers", "samples", "motion.widget")
    )
    check = f"import sys, {modules}; print({{'cv2', 'sklearn', 'av'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"


@pytest.mark.parametrize("name", ["town_square", "tabletop", "orbit"])
def test_each_sample_opens_lazily_and_has_its_truth(viewer, name):
    (layer,) = viewer.open_sample("napari-gops", name)
    assert not isinstance(layer.data, np.ndarray)
    assert layer.data.shape == (*np.load(sample_path(name).with_suffix(".npz"))["masks"].shape, 3)


def test_a_dropped_video_opens_without_a_question(make_napari_viewer, video, qtbot):
    viewer = make_napari_viewer(show=True)
    widget = open_dock(viewer)
    qtbot.waitUntil(widget.native.isVisible)
    mime = QMimeData()
    mime.setUrls([QUrl.fromLocalFile(str(video))])
    rest = Qt.DropAction.CopyAction, mime, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    canvas = viewer.window._qt_viewer
    QApplication.sendEvent(canvas, QDragEnterEvent(QPoint(50, 50), *rest))
    QApplication.sendEvent(canvas, QDropEvent(QPointF(50, 50), *rest))
    qtbot.waitUntil(lambda: len(viewer.layers) == 1)
    assert widget.inputs.layer.value.data.path == video


def test_a_folder_of_frames_opens_in_natural_order(viewer, scene, tmp_path):
    for number, frame in enumerate(scene.frames, 1):
        Image.fromarray(frame).save(tmp_path / f"{number}.png")
    (layer,) = viewer.open(tmp_path, plugin="napari-gops")
    assert np.array_equal(layer.data, scene.frames)


@pytest.mark.parametrize(("ids", "shown"), [((5, 9), [5, 9]), ((-1, 10**12), [0, 1]), (("a", "b"), [0, 1])])
def test_a_track_file_opens_as_a_tracks_layer(viewer, tmp_path, ids, shown):
    rows = [f"{name},{frame},{10 + frame},{20 + place}" for place, name in enumerate(ids) for frame in (0, 1)]
    (tmp_path / "tracks.csv").write_text("\n".join(["particle,frame,x,y", *rows]))
    (layer,) = viewer.open(tmp_path / "tracks.csv", plugin="napari-gops")
    assert layer.data.tolist() == [[shown[p], frame, 20 + p, 10 + frame] for p in (0, 1) for frame in (0, 1)]


def test_save_layer_writes_the_whole_result(viewer, session, tmp_path):
    masks, tracks, points, *_ = session.layers
    points.save(str(tmp_path / "a.gops"), plugin="napari-gops")
    viewer.layers.save(str(tmp_path / "all.gops"), plugin="napari-gops")
    for name in ("a.gops", "all.gops"):
        assert np.array_equal(gops.load(tmp_path / name).labels, session.result.labels)
    tracks.save(str(tmp_path / "a.tracks.csv"), plugin="napari-gops")
    assert len(pd.read_csv(tmp_path / "a.tracks.csv")) == len(session.result.trajectories.frames)
    points.save(str(tmp_path / "a.measurements.csv"), plugin="napari-gops")
    assert set(pd.read_csv(tmp_path / "a.measurements.csv")["motion"]) == set(session.result.motions)
    masks.save(str(tmp_path / "a.masks.tif"), plugin="napari-gops")
    assert np.array_equal(tifffile.imread(tmp_path / "a.masks.tif"), session.result.masks)
    masks.save(str(tmp_path / "a.overlay.mp4"), plugin="napari-gops")
    assert len(gops.open_video(tmp_path / "a.overlay.mp4")) == 16


@pytest.fixture
def cancelled_job():
    """A job that ends only if the window lives to press Cancel in its dialog."""

    def job(*args):
        for step in range(3000):
            args[-1].report("Working", step, 3000)
            time.sleep(0.01)

    def cancel():
        if dialog := QApplication.activeModalWidget():
            dialog.findChild(QPushButton).click()

    timer = QTimer(interval=50, timeout=cancel)
    timer.start()
    yield job
    timer.stop()


def test_save_layer_can_be_cancelled(session, tmp_path, monkeypatch, cancelled_job):
    monkeypatch.setitem(EXPORTS, "run", replace(EXPORTS["run"], write=cancelled_job))
    with pytest.raises(InterruptedError, match="was not written"):
        session.layers.points.save(str(tmp_path / "a.gops"), plugin="napari-gops")


def test_opening_can_be_cancelled(viewer, video, monkeypatch, cancelled_job):
    monkeypatch.setattr("napari_gops.plugin.motion.opening.open_layers", cancelled_job)
    assert viewer.open(video, plugin="napari-gops") == []


def test_other_layers_are_still_saved_by_napari(viewer, tmp_path):
    for name in ("points.csv", "points"):
        (written,) = viewer.add_points([[1, 2]]).save(str(tmp_path / name))
        assert pd.read_csv(written)["axis-1"].tolist() == [2]


def test_show_adds_the_clip_once_and_updates_its_layers(viewer, video):
    result = gops.segment_video(video)
    layers = gops.show(viewer, result)
    assert gops.show(viewer, result.merge(2, 1)) == layers
    assert 2 not in layers[2].features["motion"].to_numpy()
    gops.show(viewer, gops.segment_video(video))
    assert list(viewer.layers)[1:] == layers


def test_launch_opens_the_dock_on_a_sample(viewer, monkeypatch):
    monkeypatch.setattr(napari, "Viewer", lambda: viewer)
    monkeypatch.setattr(napari, "run", lambda: None)
    launch()
    assert open_dock(viewer).inputs.layer.value.name == "arena"

"""A layer whose file changes on disk."""

import numpy as np
import pytest
import tifffile
from PIL import Image
from qtpy.QtWidgets import QMessageBox

import napari_gops as gops
from napari_gops.plugin.motion.opening import open_layers
from napari_gops.plugin.motion.source import Source


def write_frames(folder, frames):
    folder.mkdir(exist_ok=True)
    for number, frame in enumerate(frames):
        Image.fromarray(frame).save(folder / f"{number}.png")
    return folder


@pytest.mark.parametrize("reader", ["napari", "ours"])
def test_a_layer_that_is_read_from_disk_refuses_and_its_run_can_be_saved(
    viewer, widget, scene, segment, press, answer, tmp_path, reader
):
    folder = write_frames(tmp_path / "frames", scene.frames)
    if reader == "napari":
        viewer.open(folder, plugin="napari")
    else:
        viewer.add_layer(*open_layers(folder))
    session = segment()
    write_frames(folder, 255 - scene.frames)
    session.correct(session.result.rename(2, "Card"))
    with pytest.raises(OSError, match="frames has changed on disk"):
        session.result.summary(intensity="on")
    answer(tmp_path / "a.gops")
    press(widget, widget.save.save)
    again = gops.load(tmp_path / "a.gops")
    assert again.name(2) == "Card" and again.frames is None
    answer(QMessageBox.StandardButton.Discard)
    press(widget, widget.run.button)
    assert "frames has changed on disk" in widget.run.message.value


def test_a_layer_in_memory_keeps_the_mark_of_the_file_that_it_was_read_from(viewer, scene, segment, tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", scene.frames)
    viewer.open(path, plugin="napari")
    segment()
    tifffile.imwrite(path, 255 - scene.frames)
    segment().result.save(tmp_path / "a.gops")
    assert gops.load(tmp_path / "a.gops").frames is None
    tifffile.imwrite(path, scene.frames)
    np.testing.assert_array_equal(gops.load(tmp_path / "a.gops").frames.array, scene.frames)


@pytest.mark.parametrize("name", ["a.tif", "a.gif"])
@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_file_that_changed_before_the_dock_saw_it_is_not_taken_for_the_layers(
    viewer, scene, segmented, tmp_path, name, is_replaced
):
    def write(frames):
        first, *rest = (Image.fromarray(frame).convert("RGB") for frame in frames)
        first.save(tmp_path / name, save_all=True, append_images=rest, duration=40)

    write(scene.frames)
    (layer,) = viewer.open(tmp_path / name, plugin="napari")
    if is_replaced:
        write(scene.frames[::-1])
    result = Source.of(layer).calibrated(segmented)
    result.save(tmp_path / "a.gops")
    assert any("differs from" in note for note in result.notes) == is_replaced
    assert (gops.load(tmp_path / "a.gops").frames is None) == is_replaced


def test_a_correction_that_redraws_masks_is_not_lost(viewer, widget, scene, segment, press, answer, tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", scene.frames)
    viewer.add_layer(*open_layers(path))
    session = segment()
    tifffile.imwrite(path, 255 - scene.frames)
    with widget.run.reporting_errors():
        session.correct(session.result.merge(3, 2))
    answer(tmp_path / "a.gops")
    press(widget, widget.save.save)
    assert gops.load(tmp_path / "a.gops").motions == [1, 2]

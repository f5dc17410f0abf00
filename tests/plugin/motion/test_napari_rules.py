"""The plugin takes only what is its own, and reads a layer as napari shows it."""

import numpy as np
import pandas as pd
import pytest
import tifffile
from napari.layers import Labels, Layer, Points, Shapes
from PIL import Image

import napari_gops as gops
from napari_gops.plugin.motion.opening import open_layers
from napari_gops.plugin.motion.placing import placed
from napari_gops.plugin.motion.region import region_reader
from napari_gops.plugin.motion.source import Source
from napari_gops.plugin.readers import get_reader
from napari_gops.plugin.writers import write_run


def test_the_reader_leaves_alone_what_it_cannot_read(viewer, tmp_path):
    Points([[1, 2, 3]]).save(str(tmp_path / "points.csv"))
    Shapes([[[0, 0], [5, 5]]]).save(str(tmp_path / "shapes.csv"))
    np.savez(tmp_path / "other.npz", image=np.eye(3))
    for folder in ("a.zarr", "store", "empty", "stacks"):
        (tmp_path / folder).mkdir()
    (tmp_path / "store" / "zarr.json").touch(), (tmp_path / "store" / "preview.png").touch()
    for name in "12":
        tifffile.imwrite(tmp_path / "stacks" / f"{name}.tif", np.zeros((5, 8, 8), np.uint8))
    others = [*tmp_path.iterdir(), tmp_path / "gone.mp4"]
    assert len(others) == 8
    assert [path.name for path in others if get_reader(str(path))] == []
    (tmp_path / "ours.csv").write_text("track_id,frame,x,y\n1,0,2,3\n")
    assert get_reader(str(tmp_path / "ours.csv"))


def test_other_layers_are_saved_under_our_endings_as_napari_saves_them(viewer, tmp_path):
    Labels(np.eye(8, dtype=np.uint8)).save(str(tmp_path / "a.masks.tif"))
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "a.masks.tif"), np.eye(8))
    for name in ("a.tracks.csv", "a.measurements.csv"):
        Points([[1, 2]]).save(str(tmp_path / name))
        assert pd.read_csv(tmp_path / name)["axis-1"].tolist() == [2]


def test_what_was_painted_on_a_copy_is_what_is_saved(session, tmp_path):
    data, state, kind = session.layers.masks.as_layer_data_tuple()
    copy = Layer.create(np.array(data), state, kind)
    copy.data[3, :9, :9] = 77
    copy.save(str(tmp_path / "a.masks.tif"))
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "a.masks.tif"), copy.data)
    with pytest.raises(ValueError, match="nothing from a copy"):
        write_run(str(tmp_path / "a.gops"), [copy.as_layer_data_tuple()])


@pytest.fixture
def microscope_file(scene, tmp_path):
    """More z planes than frames, with the scene in plane 5 of channel 1."""
    stack = np.zeros((16, 17, 2, *scene.frames.shape[1:]), np.uint8)
    stack[:, 5, 1] = scene.frames
    metadata = {"axes": "TZCYX", "unit": "um", "finterval": 5, "spacing": 2}
    tifffile.imwrite(tmp_path / "a.tif", stack, imagej=True, resolution=(2, 2), metadata=metadata)
    return tmp_path / "a.tif"


@pytest.mark.parametrize("reader", ["napari", "ours"])
def test_the_dock_takes_axes_and_units_from_the_file(viewer, widget, segment, scene, microscope_file, reader):
    if reader == "napari":
        viewer.open(microscope_file, plugin="napari")
    else:
        viewer.add_layer(*open_layers(microscope_file))
    assert widget.inputs.time_axis.current_choice == "T (16 long)"
    viewer.dims.current_step = (0, 5, 1, 0, 0)
    assert widget.inputs.plane.value.startswith("Z at 5, C at 1")
    segment().result.save(run := microscope_file.with_suffix(".gops"))
    for result in (widget.session.result, gops.load(run)):
        assert (result.spacing, result.times[1]) == ((0.5, 0.5), 5) and result.unit in ("um", "micrometer")
        np.testing.assert_array_equal(result.frames.whole.channels(3)["channel 1"], scene.frames[3])
        with pytest.raises(ValueError, match="the input itself"):
            result.export(microscope_file, "masks")


def test_a_layer_that_holds_only_a_part_of_its_file_is_noted(viewer, scene, segmented, tmp_path):
    for _ in range(2):
        tifffile.imwrite(tmp_path / "a.tif", scene.frames, append=True)
    (layer,) = viewer.open(tmp_path / "a.tif", plugin="napari")
    assert "its file is 32 × 160 × 240" in Source.of(layer).calibrated(segmented).notes[-1]


def test_each_position_opens_as_a_layer_and_a_folders_channels_as_an_axis(viewer, tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as writer:
        for position in range(2):
            writer.write(np.full((5, 8, 8), position, np.uint8), metadata={"axes": "TYX"})
    assert [layer.data[0].max() for layer in open_layers(tmp_path / "a.ome.tif")] == [1, 0]
    (folder := tmp_path / "frames").mkdir()
    for time, channel in np.ndindex(5, 2):
        Image.new("L", (8, 8)).save(folder / f"t{time}_ch{channel}.png")
    (layer,) = viewer.open(folder, plugin="napari-gops")
    assert (layer.data.shape, layer.axis_labels) == ((5, 2, 8, 8), tuple("TCYX"))


def test_a_track_files_units_reach_its_layer(tmp_path):
    (tmp_path / "a.csv").write_text("id,frame,t (min),x (um),y (um)\n1,0,0,2,3\n1,1,2,3,3\n")
    (layer,) = open_layers(tmp_path / "a.csv")
    assert str(layer.units[-1]) == "micrometer" and Source.of(layer).trajectories().origin.times[1] == 120


def test_a_layers_affine_counts_in_its_scale(viewer, scene, segmented):
    affine = [[2, 0, 0, 0], [0, 0, -4, 9], [0, 3, 0, 0], [0, 0, 0, 1]]
    layer = viewer.add_image(scene.frames, scale=(5, 2, 2), affine=np.array(affine), units=("s", "um", "um"))
    result = placed(segmented, Source.of(layer))
    for scale in (result, result.calibration):
        assert (*scale.spacing, scale.times[1]) == (8, 6, 10)


def test_layers_in_nanometres_and_micrometres(viewer):
    image = viewer.add_image(np.zeros((4, 6, 20, 30)), scale=(1, 2, 0.5, 0.5), units=("s", *["um"] * 3))
    painted = np.zeros((20, 30), np.uint8)
    painted[5:10, 12:20] = 1
    labels = viewer.add_labels(painted, scale=(500, 500), units=("nm", "nm"))
    viewer.dims.set_current_step(1, 3)
    source = Source.on_screen(image, viewer.dims, 0)
    assert source.plane.position == (0, 3, 0, 0)
    np.testing.assert_array_equal(
        region_reader(labels, source, viewer.dims, inside=True)(gops.Progress()).mask(1), painted
    )

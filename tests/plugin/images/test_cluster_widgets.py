import numpy as np
import pytest
from portraits import contents, read_rows, write_portraits
from qtpy.QtWidgets import QFileDialog
from sklearn.metrics import adjusted_rand_score as agreement

import napari_gops as gops
from napari_gops.io.colours import label_rgb, label_rgba
from napari_gops.plugin.images import widgets
from napari_gops.shapes.synthetic import render_outlines


def dock(viewer, kind):
    return viewer.window.add_plugin_dock_widget("napari-gops", f"{kind} clustering")[1]


@pytest.fixture
def cluster(finish):
    def click(widget):
        widget.controls.button.native.click()
        finish(widget.controls)

    return click


def centres(names):
    """The world position of each image's cell, in the order of the images."""
    return [
        names.data_to_world(np.argwhere(names.data == number)[0]) for number in names.features["index"][1:]
    ]


@pytest.mark.parametrize(("kind", "sample"), [("Face", "heads"), ("Shape", "outlines")])
def test_a_click_sorts_a_sample_onto_a_framed_sheet(viewer, cluster, kind, sample):
    widget = dock(viewer, kind)
    (source,) = viewer.open_sample("napari-gops", sample)
    cluster(widget)
    result, truth = widget.result, source.metadata["truth"]
    assert agreement(truth, result.labels) == 1
    assert widget.table.to_dict("list")["Members"] == np.bincount(truth)[1:].tolist()

    sheet, names = viewer.layers[f"{sample} clusters"].data, viewer.layers[f"{sample} names"]
    places, (height, width) = np.array(centres(names)), result.thumbnails.shape[1:3]
    assert (np.diff(result.labels[np.lexsort(places.T[::-1])]) >= 0).all()
    corners = np.round(places + 0.5 - (height / 2, width / 2)).astype(int)
    for (top, left), image, label in zip(corners, result.thumbnails, result.labels, strict=True):
        assert (sheet[top : top + height, left : left + width] == np.atleast_3d(image)).all()
        assert (sheet[top - 1, left] == label_rgb(label)).all()
    marked = [names.get_value(point, world=True) - 1 for point in viewer.layers[f"{sample} least sure"].data]
    assert marked == np.flatnonzero(result.least_sure).tolist()
    assert (f"{sample} mean and basis" in viewer.layers) == (kind == "Face")


def test_a_dropped_folder_keeps_its_names_from_hover_to_export(
    viewer, cluster, finish, tmp_path, monkeypatch
):
    truth = write_portraits(tmp_path / "people")
    viewer.open(tmp_path / "people", plugin="napari-gops")
    widget = dock(viewer, "Face")
    cluster(widget)
    assert "notes.txt" in widget.key.value
    names = viewer.layers.selection.active
    for place, name in zip(centres(names), widget.result.names, strict=True):
        assert f"name: {name}," in names.get_status(place, world=True)["value"]

    monkeypatch.setattr(widgets, "ask_to_save", lambda parent, title, stem, end: tmp_path / (stem + end))
    for button in (widget.csv_button, widget.copy_button):
        button.native.click()
        finish(widget.controls)
    rows = {name.lstrip("'"): row["cluster"] for name, row in read_rows(tmp_path / "clusters.csv").items()}
    assert agreement(list(truth.values()), [rows[name] for name in truth]) == 1
    assert {f"cluster_{rows[name]}/{name}" for name in truth} < set(contents(tmp_path / "clusters"))


def test_a_new_run_on_an_opened_folder_replaces_its_layers(viewer, cluster, finish, tmp_path, monkeypatch):
    write_portraits(tmp_path / "people")
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path / "people"))
    widget = dock(viewer, "Face")
    widget.open_button.native.click()
    finish(widget.controls)
    cluster(widget)
    before = [layer.name for layer in viewer.layers]
    widget.form.controls["n_clusters"].value = 3
    cluster(widget)
    assert [layer.name for layer in viewer.layers] == before
    assert widget.result.n_clusters == 3


def test_labelled_objects_are_recoloured_in_place(viewer, cluster):
    images, kind = render_outlines((5, 5, 5))
    labels = np.hstack((images > 127) * np.arange(1, 16)[:, None, None])
    source = viewer.add_labels(labels.copy(), name="cells", scale=(2, 3), translate=(5, 7))
    cluster(dock(viewer, "Shape"))
    layer = viewer.layers["cells clusters"]
    assert agreement(np.r_[0, kind][labels].ravel(), layer.data.ravel()) == 1
    assert layer.data_to_world((4, 9)) == source.data_to_world((4, 9))
    np.testing.assert_allclose(layer.get_color(2), label_rgba(2))
    np.testing.assert_array_equal(source.data, labels)


def test_failure_and_cancel_leave_the_widget_usable(viewer, cluster):
    widget = dock(viewer, "Shape")
    cluster(widget)
    assert "nothing to cluster" in widget.controls.message.value
    viewer.add_image(np.zeros((5, 9, 9)))
    cluster(widget)
    assert "blank" in widget.controls.message.value
    viewer.add_image(render_outlines((5, 5))[0])
    widget.controls.button.native.click()
    widget.controls.cancel_button.native.click()
    assert (widget.controls.message.value, len(viewer.layers)) == ("Cancelled.", 2)
    cluster(widget)
    assert widget.result.n_clusters == 2


def test_a_closed_dock_does_not_trouble_the_viewer(viewer, qtbot):
    viewer.window.remove_dock_widget(dock(viewer, "Shape").native)
    qtbot.wait(50)
    images = render_outlines((5, 5))[0]
    viewer.add_image(images)
    assert len(gops.show(viewer, gops.cluster_shapes(images))) == 3


def test_a_scripts_result_gets_the_same_layers_and_the_dock_takes_it_up(viewer):
    images = render_outlines((5, 5))[0]
    viewer.add_image(images, name="leaves")
    result = gops.cluster_shapes(images)
    layers = gops.show(viewer, result)
    assert [layer.name for layer in layers] == ["leaves clusters", "leaves least sure", "leaves names"]
    assert dock(viewer, "Shape").result is result

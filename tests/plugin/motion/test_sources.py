"""Layers of every kind as the input, and regions."""

import dask.array as da
import numpy as np
import pytest

from napari_gops.plugin.motion.plane import Plane


@pytest.mark.parametrize(
    "wrap",
    [da.from_array, lambda frames: [frames, frames[:, ::2, ::2]]],
    ids=["dask", "multiscale"],
)
def test_lazy_and_multiscale_layers_give_what_the_array_gives(viewer, scene, segment, segmented, wrap):
    viewer.add_image(wrap(scene.frames))
    assert np.array_equal(segment().result.labels, segmented.labels)


@pytest.mark.parametrize("order", ["tcyx", "ctyx", "tyxc", "tzcyx"])
def test_the_sliders_pick_the_plane(viewer, widget, scene, segment, segmented, order):
    stack = np.zeros((16, 2, 2, 160, 240), np.uint8)
    stack[:, 1, 1] = scene.frames
    axes = "tzcyx" if "z" in order else "tcyx"
    stack = (stack if "z" in order else stack[:, 1]).transpose([axes.index(axis) for axis in order])
    viewer.add_image(stack, rgb=False)
    viewer.dims.order = [order.index(axis) for axis in axes]
    for axis in set(order) & set("zc"):
        viewer.dims.set_current_step(order.index(axis), 1)
    masks, _, points, *_ = segment().layers

    assert np.array_equal(widget.session.result.labels, segmented.labels)
    assert np.array_equal(points.data[:, order.index("x")], segmented.trajectories.points[:, 0])
    assert set(points.data[:, order.index("c")]) == {1}
    key = {"t": 5, "z": 1, "c": 1, "y": slice(None), "x": slice(None)}
    assert np.array_equal(masks.data[tuple(key[axis] for axis in order)], segmented.masks[5])
    assert not masks.data[tuple((key | {"c": 0})[axis] for axis in order)].any()


@pytest.mark.parametrize("key", [(), (2,), (slice(1, 3), 1), (0, slice(None), 4, slice(0, 6, 2))])
def test_an_embedded_clip_is_indexed_like_an_array(key):
    clip, dense = np.arange(90).reshape(3, 5, 6), np.zeros((3, 2, 5, 6), int)
    dense[:, 1] = clip
    assert np.array_equal(Plane((0, 2, 3), (0, 1, 0, 0)).embed(clip, dense.shape)[key], dense[key])


def test_layers_line_up_with_the_source_and_measure_in_its_units(viewer, widget, scene, segment, qtbot):
    image = viewer.add_image(
        scene.frames, scale=(500, 2, 2), translate=(0, 30, -7), rotate=20, units=("ms", "um", "um")
    )
    session = segment()
    for _ in range(2):
        for layer in session.layers:
            assert np.allclose(layer.data_to_world((3, 40, 50)), image.data_to_world((3, 40, 50)))
            assert layer.units == image.units
        image.scale = (500, 3, 3)

    widget.tabs.setCurrentWidget(widget.measure.native)
    qtbot.waitUntil(lambda: widget.measure.plot is not None, timeout=60_000)
    axes = widget.measure.plot.axes
    assert axes.get_ylabel() == "Speed\n(micrometer/s)"
    session.choose(1)
    qtbot.waitUntil(lambda: widget.measure.measured is not None)
    assert np.nanmedian(axes.lines[0].get_ydata()) == pytest.approx(1 * 3 / 0.5, rel=0.03)


@pytest.mark.parametrize("n_axes", [2, 3])
def test_any_tracks_layer_is_segmented(viewer, segment, n_axes):
    rng = np.random.default_rng(0)
    body = np.repeat([0, 1], [80, 40])
    paths = np.cumsum(rng.normal(0, 3, (2, 12, n_axes)), axis=1)
    positions = (rng.uniform(0, 100, (120, n_axes)) + 120 * body[:, None])[:, None] + paths[body]
    positions += rng.normal(0, 0.05, positions.shape)
    track, frame = np.indices((120, 12)).reshape(2, -1)
    viewer.add_tracks(np.c_[7 * track + 3, frame, positions[track, frame]])
    points = segment().layers.points
    assert np.allclose(points.data[:, 1:], positions[track, frame], atol=1e-4)
    assert np.array_equal(points.features["motion"], body[track] + 1)


@pytest.mark.parametrize(
    ("kind", "inside"), [("shapes", True), ("shapes", False), ("labels", True), ("half-size labels", False)]
)
def test_a_region_drawn_on_one_frame_holds_for_the_clip(viewer, widget, scene, segment, kind, inside):
    viewer.add_image(scene.frames, scale=(1, 2, 2), translate=(0, 10, 10))
    if kind == "shapes":
        region = viewer.add_shapes(
            [[[4, 0, 0], [4, 0, 250], [4, 400, 250], [4, 400, 0]]], shape_type="polygon"
        )
    elif kind == "labels":
        painted = np.zeros_like(scene.masks)
        painted[4, :, :120] = 5
        region = viewer.add_labels(painted, scale=(1, 2, 2), translate=(0, 10, 10))
    else:
        region = viewer.add_labels(np.indices((80, 120))[1] < 60, scale=(4, 4), translate=(11, 11))
    widget.inputs.region.value, widget.inputs.inside.value = region, inside
    tracks = segment().result.trajectories
    x = tracks.points[:, 0]
    assert (x.max() < 122 and x.max() > 105) if inside else (x.min() > 118 and x.min() < 135)
    assert set(tracks.frames) == set(range(16))
    assert segment().result.trajectories is tracks


def test_a_region_may_move(viewer, widget, scene, segment):
    viewer.add_image(scene.frames)
    widget.inputs.region.value = viewer.add_labels(scene.masks == 3)
    assert np.array_equal(segment().result.region, scene.masks == 3)


@pytest.mark.parametrize(
    "add", [lambda v: v.add_shapes(ndim=3), lambda v: v.add_labels(np.zeros((9, 9), int))]
)
def test_an_empty_region_is_explained(viewer, widget, scene, press, add):
    viewer.add_image(scene.frames)
    widget.inputs.region.value = region = add(viewer)
    press(widget, widget.run.button)
    assert region.name in widget.run.message.value

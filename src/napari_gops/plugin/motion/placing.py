"""A layer's whole transform, as a result's `Placement` and back."""

from typing import TYPE_CHECKING, Any

import numpy as np

from napari_gops.io.units import PIXEL, length_ratio
from napari_gops.motion.analysis_settings import Placement
from napari_gops.objects.masks import ObjectMasks
from napari_gops.plugin.motion.plane import Plane
from napari_gops.plugin.motion.source import Source

if TYPE_CHECKING:
    from napari_gops.runs.result import MotionResult


def placed(result: "MotionResult", source: Source | None) -> "MotionResult":
    """The result as its source layer lies."""
    if source is None:
        return result
    result = source.calibrated(result)
    placement = _placement_of(result, source) if source.plane.is_flat else None
    return (
        result
        if placement == result.settings.analysis.placement
        else result.with_analysis(placement=placement)
    )


def layer_arguments(placement: Placement, plane: Plane) -> dict[str, Any]:
    """What puts a layer there."""
    time, y, x = plane.axes
    matrix = np.array(placement.matrix)
    scale, affine, units = np.ones(plane.ndim), np.eye(plane.ndim + 1), [PIXEL] * plane.ndim
    scale[[x, y]] = np.linalg.norm(matrix[:, :2], axis=0)
    affine[np.ix_([x, y], [x, y, -1])] = matrix / (scale[x], scale[y], 1)
    units[x] = units[y] = placement.unit
    if placement.frame_interval is not None:
        scale[time], units[time] = placement.frame_interval, "s"
    unmoved = {"translate": np.zeros(plane.ndim), "rotate": np.eye(plane.ndim), "shear": np.eye(plane.ndim)}
    return {**unmoved, "scale": scale, "affine": affine, "units": tuple(units)}


def place(source: Source, placement: Placement | None) -> None:
    if placement is not None and source.plane.is_flat:
        for layer in source.layers:
            for name, value in layer_arguments(placement, source.plane).items():
                setattr(layer, name, value)


def _stored_scale(result: "MotionResult", source: Source) -> tuple[tuple[float, ...] | None, str]:
    """The spacing and unit that a batch would find by itself."""
    files = (source.labels.file if source.is_labels else None, result.frames)
    if scaled := [file for file in files if file is not None and file.spacing is not None]:
        return scaled[0].spacing, scaled[0].unit
    # Tracks have no other scale, and nor have the masks that stand in for the labels of a saved run.
    is_stand_in = isinstance(source.data, ObjectMasks) and result.settings.analysis.placement is None
    is_own = is_stand_in or (result.frames is None and not source.is_labels)
    return (result.spacing, result.unit) if is_own else (None, PIXEL)


def _placement_of(result: "MotionResult", source: Source) -> Placement | None:
    """None where the layer adds nothing to the file, so that other files keep their own units in a batch."""
    layer = source.reference
    time, y, x = source.plane.axes
    corners = source.plane.coordinates(np.zeros(3), np.eye(3, 2))
    *ends, origin = (np.array(layer.data_to_world(corner))[[x, y]] for corner in corners)
    matrix = np.column_stack([*(ends - origin), origin])
    spacing, unit = _stored_scale(result, source)
    if str(layer.units[x]) == PIXEL != result.unit:  # another reader opened the file, and dropped its units
        spacing, unit = result.spacing, result.unit
        matrix *= np.reshape(spacing or 1, (-1, 1))
    matrix *= [[length_ratio(str(layer.units[axis]), result.unit) or 1] for axis in (x, y)]
    own = np.eye(2, 3) * np.reshape(spacing or 1, (-1, 1)) * (length_ratio(unit, result.unit) or np.nan)
    first, second = source.plane.coordinates(np.arange(2), np.zeros((2, 2)))
    step = (layer.data_to_world(second)[time] - layer.data_to_world(first)[time]) * layer.units[time]
    interval = abs(float(step.m_as("s"))) if step.check("[time]") else None
    if interval is None and np.allclose(matrix, own, atol=0):
        return None
    rounded = [[float(f"{value:.10g}") for value in row] for row in matrix]
    return Placement.model_validate({"matrix": rounded, "unit": result.unit, "frame_interval": interval})

"""A layer as the input of a run: an Image layer's frames, or a Tracks layer's trajectories."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from napari.components import Dims
from napari.layers import Image, Layer, Tracks

from napari_gops.io.extensions import TIFF_EXTENSIONS, VIDEO_EXTENSIONS, has_extension
from napari_gops.motion.trajectories import Trajectories
from napari_gops.plugin.motion.plane import Plane

if TYPE_CHECKING:
    from napari_gops.runs.result import MotionResult

TIME_NAMES = ("t", "time", "frame")


def can_be_source(layer: Layer) -> bool:
    return isinstance(layer, Tracks) or (isinstance(layer, Image) and layer.ndim >= 3)


def _picture_axes(layer: Layer, dims: Dims) -> list[int]:
    """The layer's two axes that are on screen, in the layer's own order."""
    shown = [axis - (dims.ndim - layer.ndim) for axis in dims.displayed[-2:]]
    return sorted(shown) if layer.ndim > 3 and min(shown) >= 0 else [layer.ndim - 2, layer.ndim - 1]


def slider_axes(layer: Layer, dims: Dims) -> list[int]:
    return [axis for axis in range(layer.ndim) if axis not in _picture_axes(layer, dims)]


def likely_time_axis(layer: Image, dims: Dims) -> int:
    """The axis that is named as time, or else the longest."""
    names, lengths = layer.axis_labels, layer.level_shapes[0]
    return max(slider_axes(layer, dims), key=lambda axis: (names[axis].lower() in TIME_NAMES, lengths[axis]))


@dataclass(frozen=True, eq=False)
class Source:
    layer: Layer
    plane: Plane
    data: Any
    """The layer's data when the run began, at full resolution."""

    @classmethod
    def of(cls, layer: Layer, plane: Plane | None = None) -> Self:
        data = layer.data[0] if getattr(layer, "multiscale", False) else layer.data
        return cls(layer, plane or Plane.whole(layer.ndim), data)

    @classmethod
    def on_screen(cls, layer: Layer, dims: Dims, time_axis: int) -> Self:
        """The plane that the sliders have picked."""
        if isinstance(layer, Tracks):
            return cls.of(layer)
        axes = (time_axis, *_picture_axes(layer, dims))
        indices = np.clip(np.round(layer.world_to_data(dims.point)), 0, layer.level_shapes[0] - 1)
        position = tuple(0 if axis in axes else int(index) for axis, index in enumerate(indices))
        return cls.of(layer, Plane(axes, position))

    def is_same(self, other: "Source | None") -> bool:
        return other is not None and other.data is self.data and other.plane == self.plane

    @property
    def is_video(self) -> bool:
        return isinstance(self.layer, Image)

    @property
    def path(self) -> Path | None:
        """The file that another reader opened the clip from, if ours can open it too."""
        path = self.layer.source.path
        known = path and self.plane.is_whole and has_extension(path, (*VIDEO_EXTENSIONS, *TIFF_EXTENSIONS))
        return Path(path).absolute() if path and known else None

    def clip(self) -> Any:
        return self.plane.extract(self.data)

    def trajectories(self) -> Trajectories:
        return Trajectories.from_rows(self.data[:, 0].astype(int), self.data[:, 1], self.data[:, :1:-1])

    def calibrated(self, result: "MotionResult") -> "MotionResult":
        """The result with the layer's units and file, and its clock if its time axis has a unit."""
        time, *space = (self.layer.scale[axis] * self.layer.units[axis] for axis in self.plane.axes)
        unit, times = space[-1].units, result.times
        spacing = tuple(float(s.m_as(unit) if s.is_compatible_with(unit) else s.m) for s in reversed(space))
        if time.check("[time]"):
            times = np.arange(result.trajectories.n_frames) * time.m_as("s")
        same_clock = np.array_equal(np.asarray(times), np.asarray(result.times))
        path = result.video_path or self.path
        if same_clock and (spacing, str(unit), path) == (result.spacing, result.unit, result.video_path):
            return result
        return replace(result, spacing=spacing, unit=str(unit), times=times, video_path=path)

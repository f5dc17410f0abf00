"""A layer as the input of a run: an Image layer's frames, or a Tracks layer's trajectories."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from napari.components import Dims
from napari.layers import Image, Layer, Tracks

from napari_gops.io.clips.hyperstack import CHOICES, UNNAMED, Hyperstack, PlaneStack, with_guessed_names
from napari_gops.io.clips.stacks import FilePlane
from napari_gops.io.saved.video_link import VideoMark, mark_of
from napari_gops.io.units import PIXEL
from napari_gops.objects.trajectories import Trajectories
from napari_gops.plugin.layers import to_data, to_world
from napari_gops.plugin.motion.layer_file import LayerFile, file_of, watched
from napari_gops.plugin.motion.plane import Plane

if TYPE_CHECKING:
    from napari_gops.runs.result import MotionResult

ORIGIN = "gops origin"  # in a Tracks layer's metadata: what the track file said
_DIFFERS = (
    "The layer differs from {}: one of them has changed since it was opened. The layer's pixels are used, "
    "with the file's scale and times. To use the file, press Open."
)
_LETTERS = {
    "t": "T",
    "time": "T",
    "frame": "T",
    "z": "Z",
    "c": "C",
    "ch": "C",
    "channel": "C",
    "p": "P",
    "position": "P",
}


def can_be_source(layer: Layer) -> bool:
    return isinstance(layer, Tracks) or (isinstance(layer, Image) and layer.ndim >= 3)


def _picture_axes(layer: Layer, dims: Dims) -> list[int]:
    """The layer's two axes that are on screen, in the layer's own order."""
    shown = [axis - (dims.ndim - layer.ndim) for axis in dims.displayed[-2:]]
    return sorted(shown) if layer.ndim > 3 and min(shown) >= 0 else [layer.ndim - 2, layer.ndim - 1]


def slider_axes(layer: Layer, dims: Dims) -> list[int]:
    return [axis for axis in range(layer.ndim) if axis not in _picture_axes(layer, dims)]


def axis_names(layer: Layer) -> list[str]:
    """The layer's own labels or, where napari has only numbered them, the letters of its file."""
    file = file_of(layer, _full_size(layer), tiff_only=True)
    letters = (file and file.axes) or UNNAMED * layer.ndim
    return [
        letter if label.lstrip("-").isdigit() and letter != UNNAMED else label
        for label, letter in zip(layer.axis_labels, letters, strict=False)
    ]


def likely_time_axis(layer: Image, dims: Dims) -> int:
    """The axis that is named as time, or else the longest."""
    letters, lengths = _letters(layer), layer.level_shapes[0]
    return max(slider_axes(layer, dims), key=lambda axis: (letters[axis] == "T", lengths[axis]))


def move_slider(dims: Dims, layer: Layer, plane: Plane, frame: int) -> None:
    time, position = plane.axes[0], list(plane.position)
    position[time] = frame
    dims.set_point(time - plane.ndim, to_world(layer, position, dims.units)[time])


def _letters(layer: Layer) -> list[str]:
    return [_LETTERS.get(name.lower(), UNNAMED) for name in axis_names(layer)]


def _full_size(layer: Layer) -> Any:
    return layer.data[0] if getattr(layer, "multiscale", False) else layer.data


@dataclass(frozen=True, eq=False)
class Source:
    layer: Layer
    plane: Plane
    data: Any
    """The layer's data when the run began, at full resolution."""

    @classmethod
    def of(cls, layer: Layer, plane: Plane | None = None) -> Self:
        return cls(layer, plane or Plane.whole(layer.ndim), _full_size(layer))

    @classmethod
    def on_screen(cls, layer: Layer, dims: Dims, time_axis: int) -> Self:
        """The plane that the sliders have picked."""
        if isinstance(layer, Tracks):
            return cls.of(layer)
        axes = (time_axis, *_picture_axes(layer, dims))
        indices = np.clip(np.round(to_data(layer, dims.point, dims.units)), 0, layer.level_shapes[0] - 1)
        position = tuple(0 if axis in axes else int(index) for axis, index in enumerate(indices))
        return cls.of(layer, Plane(axes, position))

    def is_same(self, other: "Source | None") -> bool:
        return other is not None and other.data is self.data and other.plane == self.plane

    @property
    def is_video(self) -> bool:
        return isinstance(self.layer, Image)

    def frame_on_screen(self, dims: Dims) -> int:
        time = self.plane.axes[0]
        frame = round(to_data(self.layer, dims.point, dims.units)[time])
        return min(max(frame, 0), self.data.shape[time] - 1)

    def bring_on_screen(self, dims: Dims, frame: int) -> None:
        move_slider(dims, self.layer, self.plane, frame)

    def clip(self) -> Any:
        """The (F, H, W[, C]) frames, still lazy, with the layer's other channels and planes within reach."""
        if self.plane.is_whole:
            return self._pixels
        is_as_in_file = self._file is not None and self._file.stack is self.data and self._follows_file
        return FilePlane(self._whole) if is_as_in_file else PlaneStack(self._whole)

    def trajectories(self) -> Trajectories:
        tracks = Trajectories.from_rows(self.data[:, 0].astype(int), self.data[:, 1], self.data[:, :1:-1])
        origin = self.layer.metadata.get(ORIGIN)
        if origin is not None and origin.times is not None and len(origin.times) < tracks.n_frames:
            origin = origin._replace(times=None)
        return replace(tracks, origin=origin)

    def calibrated(self, result: "MotionResult") -> "MotionResult":
        """The result with the layer's units and file, and its clock if its time axis has a unit."""
        time, *space = self._steps()
        fields: dict[str, Any] = {
            "spacing": tuple(float(step.m) for step in reversed(space)),
            "unit": str(space[-1].units),
        }
        fields |= self._from_file(
            result, is_unscaled=fields["unit"] == PIXEL and np.allclose(fields["spacing"], 1)
        )
        if time.check("[time]"):
            beats = np.arange(result.trajectories.n_frames) if result.beats is None else result.beats
            fields["times"] = beats * time.m_as("s")
        changes = {name: new for name, new in fields.items() if not _is_equal(new, getattr(result, name))}
        return replace(result, **changes) if changes else result

    def _steps(self) -> list[Any]:
        """The length of one step along each of the clip's axes, through all the layer's transforms."""
        layer, (time, *space) = self.layer, self.plane.axes
        origin = np.array(layer.data_to_world(np.zeros(layer.ndim)))
        moves = np.array([layer.data_to_world(step) for step in np.eye(layer.ndim)]) - origin
        unit = layer.units[space[-1]]
        ratios = [(1 * own).m_as(unit) if own.is_compatible_with(unit) else 1 for own in layer.units]
        lengths = np.linalg.norm((moves * ratios)[np.ix_(space, space)], axis=1)
        # Rounding takes out what a turn and its inverse leave in the last digits.
        return [
            abs(moves[time, time]) * layer.units[time],
            *(float(f"{length:.12g}") * unit for length in lengths),
        ]

    def _from_file(self, result: "MotionResult", is_unscaled: bool) -> dict[str, Any]:
        """What a result lacks if another reader opened the file."""
        if self._file is None or (result.frames is not None and result.frames.path is not None):
            return {}
        stack, notes = self._file.stack, self._file.stack.notes
        fields: dict[str, Any] = {"video_path": stack.path, "video_mark": self._mark}
        if self._file.axes is None:
            shapes = (" × ".join(map(str, array.shape)) for array in (self.data, stack))
            notes = ("The layer is {}, and its file is {}. To use the file, press Open.".format(*shapes),)
        elif self._follows_file:
            fields |= {} if stack.times is None else {"times": stack.times}
            fields |= {"spacing": stack.spacing, "unit": stack.unit} if is_unscaled and stack.spacing else {}
        if self._file.axes is not None and not self._file.is_shown:
            notes += (_DIFFERS.format(stack.path.name),)
        return fields | {"notes": tuple(dict.fromkeys([*result.notes, *notes]))}

    @cached_property
    def _file(self) -> LayerFile | None:
        return file_of(self.layer, self.data) if self.is_video else None

    @cached_property
    def _pixels(self) -> Any:
        return watched(self.layer, self.data, self._file)

    @property
    def _follows_file(self) -> bool:
        """Whether the clip's time and picture axes are the file's."""
        letters = self._file and self._file.axes
        return bool(letters) and "".join(str(letters)[axis] for axis in self.plane.axes) == "TYX"

    @cached_property
    def _mark(self) -> VideoMark:
        """No file matches a blank one, so a run on another cut through the file is not laid on it again."""
        file = self._file
        mark = mark_of(file.stack) if file and file.is_shown and self._follows_file else None
        if mark is None:
            return VideoMark("")
        choice = self._whole.choice
        return mark._replace(choice=choice._replace(position=mark.choice.position or choice.position))

    @property
    def _whole(self) -> Hyperstack:
        letters = [letter if letter in CHOICES else UNNAMED for letter in _letters(self.layer)]
        for axis, letter in zip(self.plane.axes, "TYX", strict=True):
            letters[axis] = letter
        samples = len(self.data.shape) - self.plane.ndim
        axes = with_guessed_names("".join(letters) + "S" * samples, self.data.shape)
        file = self._file.stack.whole if self._file and self._follows_file else None
        whole = Hyperstack(self._pixels, axes, (*self.plane.position, *[0] * samples))
        if file is None:
            return whole
        return replace(
            whole, channel_names=file.channel_names, z_step=file.z_step, acquisition=file.acquisition
        )


def _is_equal(a: Any, b: Any) -> bool:
    return np.array_equal(a, b) if isinstance(a, np.ndarray) else a == b

"""A layer as the input of a run: a video, labels with any video of theirs, or tracks."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from napari.components import Dims
from napari.layers import Image, Labels, Layer, Tracks

from napari_gops.io.clips.hyperstack import CHOICES, UNNAMED, Hyperstack, PlaneStack, with_guessed_names
from napari_gops.io.clips.stacks import FilePlane, FileStack
from napari_gops.io.saved.video_link import VideoMark, mark_of
from napari_gops.io.units import PIXEL
from napari_gops.objects.trajectories import Trajectories
from napari_gops.plugin.layers import to_data, to_world
from napari_gops.plugin.motion.axes import axis_letters, clip_axes, full_size
from napari_gops.plugin.motion.layer_file import LayerFile, file_of, watched
from napari_gops.plugin.motion.plane import Channels, Plane, Volumes

if TYPE_CHECKING:
    from napari_gops.io.clips.labels import LabelStack
    from napari_gops.runs.result import MotionResult

ORIGIN = "gops origin"  # in a Tracks layer's metadata: what the track file said
_DIFFERS = (
    "The layer differs from {}: one of them has changed since it was opened. The layer's pixels are used, "
    "with the file's scale and times. To use the file, press Open."
)


def can_be_source(layer: Layer) -> bool:
    return isinstance(layer, Tracks) or (isinstance(layer, Image | Labels) and layer.ndim >= 3)


def move_slider(dims: Dims, layer: Layer, plane: Plane, frame: int, z: int | None = None) -> None:
    indices = [frame] if z is None else [frame, z]
    axes = list(plane.axes[: len(indices)])
    position = np.array(plane.position)
    position[axes] = indices
    dims.set_point([axis - plane.ndim for axis in axes], to_world(layer, position, dims.units)[axes].tolist())


def holds_numbered_objects(layer: Labels) -> bool:
    """Judged by its middle plane. A region is painted with label 1, and a segmentation counts on."""
    data = layer.data[-1] if layer.multiscale else layer.data
    return bool(np.asarray(data[tuple(n // 2 for n in data.shape[:-2])]).max() > 1)


@dataclass(frozen=True, eq=False)
class Source:
    layer: Layer
    plane: Plane
    data: Any
    """The layer's data when the run began, at full resolution."""
    videos: tuple["Source", ...] = ()
    """For labels, the Image layers that show their objects. Several are the channels of one video."""

    @classmethod
    def of(cls, layer: Layer, plane: Plane | None = None) -> Self:
        return cls(layer, plane or Plane.whole(layer.ndim), full_size(layer))

    @classmethod
    def on_screen(cls, layer: Layer, dims: Dims, time_axis: int) -> Self:
        """The plane that the sliders have picked."""
        if isinstance(layer, Tracks):
            return cls.of(layer)
        return cls._along(layer, dims, clip_axes(layer, dims, time_axis))

    @classmethod
    def _along(cls, layer: Layer, dims: Dims, axes: tuple[int, ...]) -> Self:
        indices = np.clip(np.round(to_data(layer, dims.point, dims.units)), 0, layer.level_shapes[0] - 1)
        position = tuple(0 if axis in axes else int(index) for axis, index in enumerate(indices))
        return cls.of(layer, Plane(axes, position))

    def is_same(self, other: "Source | None") -> bool:
        return (
            other is not None
            and other.data is self.data
            and (other.plane, len(other.videos)) == (self.plane, len(self.videos))
            and all(map(Source.is_same, self.videos, other.videos))
        )

    def can_be_shown_by(self, layer: Layer) -> bool:
        """Whether it is an Image layer with a pixel for each of the clip's. It may have more channels."""
        if not isinstance(layer, Image) or layer.ndim != self.plane.ndim:
            return False
        return all(layer.level_shapes[0][axis] == self.data.shape[axis] for axis in self.plane.axes)

    def with_videos(self, layers: Iterable[Image], dims: Dims) -> Self:
        return replace(self, videos=tuple(self._along(layer, dims, self.plane.axes) for layer in layers))

    @property
    def layers(self) -> list[Layer]:
        """From the bottom up."""
        return [*(video.layer for video in self.videos), self.layer]

    @property
    def reference(self) -> Layer:
        """The layer whose transforms hold. Labels that have none, as is usual, take their video's."""
        steps = np.eye(self.plane.ndim + 1, self.plane.ndim)
        is_bare = all(str(unit) == PIXEL for unit in self.layer.units) and all(
            np.allclose(self.layer.data_to_world(step), step) for step in steps
        )
        return self.videos[0].layer if self.videos and is_bare else self.layer

    def flat(self, dims: Dims) -> Self:
        """The z plane that is on screen."""
        axes = self.plane.axes
        return self if self.plane.is_flat else self._along(self.reference, dims, (axes[0], *axes[-2:]))

    @property
    def is_labels(self) -> bool:
        return isinstance(self.layer, Labels)

    @property
    def is_video(self) -> bool:
        return isinstance(self.layer, Image)

    def frame_on_screen(self, dims: Dims) -> int:
        time = self.plane.axes[0]
        frame = round(to_data(self.reference, dims.point, dims.units)[time])
        return min(max(frame, 0), self.data.shape[time] - 1)

    def bring_on_screen(self, dims: Dims, frame: int) -> None:
        move_slider(dims, self.reference, self.plane, frame)

    @cached_property
    def labels(self) -> "LabelStack":
        """The layer's own values, which may have been painted on, with what any file of theirs says."""
        from napari_gops.io.clips.labels import open_labels

        labels = open_labels(self.plane.cut(self._pixels))
        if self._file is not None and self._file.is_shown and self._follows_file:
            with suppress(ValueError):  # the file has channels, so it is not these labels alone
                stored = open_labels(self._file.stack)
                if stored.shape == labels.shape:
                    labels.file = stored.file
                    labels.path = stored.path
                    labels.mark = stored.mark
        return labels

    def video(self) -> Any:
        """The clip that shows these labels, or None."""
        if len(self.videos) < 2:
            return self.videos[0].clip() if self.videos else None
        data = Channels([video.plane.cut(video._pixels) for video in self.videos])
        names = tuple(video.layer.name for video in self.videos)
        return PlaneStack(Hyperstack(data, f"TC{self._clip_axes[1:]}", (0,) * data.ndim, names))

    def clip(self) -> Any:
        """The (F, H, W[, C]) frames, still lazy, with the layer's other channels and planes within reach."""
        if isinstance(self.data, Volumes):
            return self.data.clip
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

    def scale(self) -> tuple[tuple[float, ...], str]:
        """A pixel's size along x, y and perhaps z, and its unit.

        Where the layer has none, it is that of a file whose reader dropped it.
        """
        _, *space = self._steps()
        spacing = tuple(float(step.m) for step in reversed(space))
        unit = str(space[-1].units)
        if unit == PIXEL and np.allclose(spacing, 1):
            for file in filter(None, (source._file_of_scale for source in (self, *self.videos))):
                if file.spacing is not None:
                    return (*file.spacing, file.z_step or file.spacing[1])[: len(spacing)], file.unit
        return spacing, unit

    def calibrated(self, result: "MotionResult") -> "MotionResult":
        """The result with the layer's units and file, and its clock if its time axis has a unit."""
        time = self._steps()[0]
        fields: dict[str, Any] = dict(zip(("spacing", "unit"), self.scale(), strict=True))
        fields |= (self.videos[0] if len(self.videos) == 1 else self)._from_file(result)
        if time.check("[time]"):
            beats = np.arange(result.trajectories.n_frames) if result.beats is None else result.beats
            fields["times"] = beats * time.m_as("s")
        changes = {name: new for name, new in fields.items() if not _is_equal(new, getattr(result, name))}
        return replace(result, **changes) if changes else result

    def _steps(self) -> list[Any]:
        """The length of one step along each of the clip's axes, through all the layer's transforms."""
        layer = self.reference
        time, *space = self.plane.axes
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

    def _from_file(self, result: "MotionResult") -> dict[str, Any]:
        """What a result lacks if another reader opened the file."""
        if (
            self._file is None
            or not self.is_video
            or (result.frames is not None and result.frames.path is not None)
        ):
            return {}
        stack, notes = self._file.stack, self._file.stack.notes
        fields: dict[str, Any] = {
            "video_path": stack.path,
            "later_parts": stack.later_parts,
            "video_mark": self._mark,
        }
        if self._file.axes is None:
            shapes = (" × ".join(map(str, array.shape)) for array in (self.data, stack))
            notes = ("The layer is {}, and its file is {}. To use the file, press Open.".format(*shapes),)
        elif self._follows_file and stack.times is not None:
            fields["times"] = stack.times
        if self._file.axes is not None and not self._file.is_shown:
            notes += (_DIFFERS.format(stack.path.name),)
        return fields | {"notes": tuple(dict.fromkeys([*result.notes, *notes]))}

    @cached_property
    def _file(self) -> LayerFile | None:
        return file_of(self.layer, self.data) if self.is_video or self.is_labels else None

    @property
    def _file_of_scale(self) -> FileStack | None:
        """Our own reader gives a layer its file's scale, so there a scale of 1 is the user's wish."""
        file = self._file
        return file.stack if file and file.stack is not self.data and self._follows_file else None

    @cached_property
    def _pixels(self) -> Any:
        return watched(self.layer, self.data, self._file)

    @property
    def _clip_axes(self) -> str:
        return "TYX" if self.plane.is_flat else "TZYX"

    @property
    def _follows_file(self) -> bool:
        """Whether the clip's time and picture axes are the file's."""
        letters = self._file and self._file.axes
        return bool(letters) and "".join(str(letters)[axis] for axis in self.plane.axes) == self._clip_axes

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
        letters = [letter if letter in CHOICES else UNNAMED for letter in axis_letters(self.layer)]
        for axis, letter in zip(self.plane.axes, self._clip_axes, strict=True):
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

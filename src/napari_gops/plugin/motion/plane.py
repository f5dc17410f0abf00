"""Where a clip lies within a layer that may have more axes, such as channel or z."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from napari_gops.lazy import LazyStack

if TYPE_CHECKING:
    from napari_gops.io.clips.frames import Clip


@dataclass(frozen=True)
class Plane:
    axes: tuple[int, ...]
    """The layer's axes that are the clip's: time, perhaps z, then y and x."""
    position: tuple[int, ...]
    """An index for each axis of the layer. Those of the clip's own axes are 0."""

    @classmethod
    def whole(cls, ndim: int) -> Self:
        return cls(tuple(range(ndim)), (0,) * ndim)

    @property
    def ndim(self) -> int:
        return len(self.position)

    @property
    def is_whole(self) -> bool:
        return self == self.whole(self.ndim)

    @property
    def is_flat(self) -> bool:
        """Whether the clip has no z axis."""
        return len(self.axes) == 3

    def coordinates(self, frames: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The layer's coordinates of x, y[, z] points, in the memory order that napari slices fastest."""
        coordinates = np.empty((len(frames), self.ndim), order="F")
        coordinates[:] = self.position
        coordinates[:, self.axes[0]] = frames
        coordinates[:, self.axes[:0:-1]] = points
        return coordinates

    def embed(self, clip: Any, shape: tuple[int, ...]) -> Any:
        """Data for a layer of this shape that holds `clip` in the plane and zeros elsewhere, still lazy."""
        return clip if self.is_whole else _Embedded(clip, self, shape)

    def cut(self, data: Any) -> Any:
        """The inverse of `embed`."""
        return data if self.is_whole else _Cut(data, self)


class _Cut(LazyStack):
    def __init__(self, data: Any, plane: Plane) -> None:
        super().__init__(tuple(data.shape[axis] for axis in plane.axes), data.dtype)
        self._data = data
        self._plane = plane

    def _frame(self, index: int) -> np.ndarray:
        key = [
            slice(None) if axis in self._plane.axes else at for axis, at in enumerate(self._plane.position)
        ]
        key[self._plane.axes[0]] = index
        return np.asarray(self._data[tuple(key)])


class Volumes(LazyStack):
    """Every z plane of a clip, whose own frames are one plane."""

    def __init__(self, clip: "Clip") -> None:
        super().__init__((len(clip), *clip.whole.plane(0, is_volume=True).shape), clip.array.dtype)
        self.clip = clip

    def _frame(self, index: int) -> np.ndarray:
        return self.clip.whole.plane(index, is_volume=True)


class Channels(LazyStack):
    """Clips of one shape, joined along a new axis after time."""

    def __init__(self, clips: list[Any]) -> None:
        n_frames, *shape = clips[0].shape
        super().__init__((n_frames, len(clips), *shape), np.result_type(*(clip.dtype for clip in clips)))
        self._clips = clips

    def _frame(self, index: int) -> np.ndarray:
        return np.stack([np.asarray(clip[index]) for clip in self._clips])


class _Embedded:
    """Indexed as napari does: by a whole number or a slice for each axis."""

    def __init__(self, clip: Any, plane: Plane, shape: tuple[int, ...]) -> None:
        self._clip, self._plane = clip, plane
        self.shape, self.dtype = (*shape[: plane.ndim], *clip.shape[len(plane.axes) :]), clip.dtype
        self.ndim, self.size = len(self.shape), int(np.prod(self.shape))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[()], dtype)

    def __getitem__(self, key: Any) -> np.ndarray:
        key = key if isinstance(key, tuple) else (key,)
        key = (*key, *[slice(None)] * (self.ndim - len(key)))
        wanted = [np.atleast_1d(np.arange(n)[part]) for n, part in zip(self.shape, key, strict=True)]
        block = np.zeros([len(indices) for indices in wanted], self.dtype)
        own = [*self._plane.axes, *range(self._plane.ndim, self.ndim)]
        others = [axis for axis in range(self.ndim) if axis not in own]
        places = [np.flatnonzero(wanted[axis] == self._plane.position[axis]) for axis in others]
        if all(len(place) for place in places):
            in_plane = block.transpose(*others, *own)[tuple(place[0] for place in places)]
            within = tuple(key[axis] for axis in own[1:])
            for row, frame in enumerate(wanted[own[0]].tolist()):
                in_plane[row] = self._clip[frame][within].reshape(in_plane.shape[1:])
        return block[tuple(slice(None) if isinstance(part, slice) else 0 for part in key)]

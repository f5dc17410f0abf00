"""What every clip on disk has in common."""

from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from napari_gops.io.clips.acquisition import Acquisition
from napari_gops.io.clips.hyperstack import CHOICES, UNNAMED, Hyperstack, PlaneChoice, clip_shape
from napari_gops.io.clips.limits import check_length
from napari_gops.io.clips.watch import Watch
from napari_gops.io.units import PIXEL
from napari_gops.lazy import LazyStack


class FileStack(LazyStack):
    """Frames that stay on disk. Time is the first axis."""

    times: np.ndarray | None = None
    """Each frame's time in seconds, where known."""
    beats: np.ndarray | None = None
    """Each frame's place in the count, from 0, if numbered frames are missing."""
    lead_in: float = 0.0
    """The seconds before its first frame, of frames that cannot be decoded."""
    later_parts: tuple[Path, ...] = ()
    """The files that follow `path`, if the recording is split."""
    spacing: tuple[float, float] | None = None
    """A pixel's width and height in `unit`. None for square pixels of unknown size."""
    unit: str = PIXEL
    z_step: float | None = None
    channel_names: tuple[str, ...] = ()
    n_positions: int = 1
    """How many stage positions the file holds as clips of their own."""
    position: int | None = None
    """Which of them this is."""
    notes: tuple[str, ...] = ()
    """What the user should know about the file."""
    watch: Watch | None = None
    """Its files as they were when it was opened. None if it was opened only for what it says."""
    _stored_time_axis = 0

    def __init__(self, path: Path, shape: tuple[int, ...], dtype: DTypeLike, axes: str | None = None) -> None:
        check_length(shape[0])
        super().__init__(shape, dtype)
        self.path = path
        self.axes = axes or "TYXS"[: len(shape)]
        """A letter for each axis, as in `Hyperstack`."""
        self.files = [path]
        """Every file that is read."""

    @property
    def paths(self) -> tuple[Path, ...]:
        """What opens it again."""
        return self.path, *self.later_parts

    @property
    def pixel_aspect(self) -> float:
        """A pixel's width over its height. Frames are given as stored, not stretched."""
        return 1.0 if self.spacing is None else self.spacing[0] / self.spacing[1]

    @property
    def whole(self) -> Hyperstack:
        return Hyperstack(
            self, self.axes, (0,) * self.ndim, self.channel_names, self.z_step, self._acquisition()
        )

    @property
    def choice(self) -> PlaneChoice:
        """What opens this part of the file again."""
        return PlaneChoice(position=self.position)

    def picked(self, choice: PlaneChoice) -> "FileStack":
        """One channel, z plane and position. If none is chosen, all of them."""
        places = {axis: place for axis, place in zip(CHOICES, choice, strict=True) if place is not None}
        if self.position is not None:
            places.pop("P", None)
        whole = self.whole.at(places)
        if not places or not whole.contents():
            return self
        whole.check_chosen(self.path.name, list(places))
        return FilePlane(whole)

    def axes_as_stored(self, shape: tuple[int, ...]) -> str | None:
        """A letter for each axis of the array that another reader makes of the file, if it is the whole."""
        order = list(range(self.ndim))
        order.insert(self._stored_time_axis, order.pop(0))
        if [length for length in shape if length > 1] != [self.shape[axis] for axis in order]:
            return None
        letters = (self.axes[axis] for axis in order)
        return "".join(next(letters) if length > 1 else UNNAMED for length in shape)

    def keep_watch(self, watch: Watch) -> None:
        """From now on, refuse to read if its files change. `watch` is of its `path`."""
        self.watch = watch

    def damaged_frames(self, index: tuple[int, ...]) -> tuple[int, ...]:
        """In order, those known so far to be stand-ins, in the channel and plane at this index of `whole`."""
        return ()

    def close(self) -> None:
        """Release the file and any cached frames now, rather than when the stack is no longer used."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _acquisition(self) -> Acquisition:
        return Acquisition(self.unit, self.times)

    def _note_cut_short(self) -> None:
        self.notes += (f"{self.path.name} is cut short. The {len(self)} frames that it holds are used.",)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy opens the file for itself."""
        return type(self), (self.path,), {"watch": self.watch}


class FilePlane(FileStack):
    """The (F, H, W[, S]) clip within a file that has more axes."""

    def __init__(self, whole: Hyperstack) -> None:
        file: FileStack = whole.data
        super().__init__(file.path, clip_shape(whole), file.dtype)
        self._whole, self.files, self.notes = whole, file.files, file.notes
        self.times, self.spacing, self.unit = file.times, file.spacing, file.unit
        self.beats, self.n_positions, self.position = file.beats, file.n_positions, file.position
        self.watch = file.watch
        self.later_parts = file.later_parts

    @property
    def whole(self) -> Hyperstack:
        return self._whole

    @property
    def choice(self) -> PlaneChoice:
        choice = self._whole.choice
        return choice if self.position is None else choice._replace(position=self.position)

    def close(self) -> None:
        self._whole.data.close()

    def _frame(self, index: int) -> np.ndarray:
        return self._whole.plane(index)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._whole,)


class PlanewiseStack(FileStack):
    """A stack whose planes are stored one by one, so that one channel or z plane is read without the rest."""

    def _plane(self, place: tuple[int, ...]) -> np.ndarray:
        """The (H, W[, S]) picture at an index along each axis before Y."""
        raise NotImplementedError

    def _file_of(self, place: tuple[int, ...]) -> Path:
        """Where that picture is stored."""
        raise NotImplementedError

    def _checked_plane(self, place: tuple[int, ...]) -> np.ndarray:
        if self.watch is None:
            return self._plane(place)
        return self.watch.picture(self._file_of(place), place, partial(self._plane, place))

    def _frame(self, index: int) -> np.ndarray:
        return self._planes(index, ())

    def __getitem__(self, key: Any) -> np.ndarray:
        if not isinstance(key, tuple) or not all(isinstance(part, int | np.integer | slice) for part in key):
            return super().__getitem__(key)
        if not key or isinstance(key[0], slice):
            return super().__getitem__(key)
        return self._planes(range(len(self))[key[0]], key[1:])

    def _planes(self, time: int, key: tuple[Any, ...]) -> np.ndarray:
        depth = self.axes.index("Y") - 1
        places = np.moveaxis(np.indices(self.shape[1 : depth + 1]), 0, -1)[key[:depth]]
        planes = [
            self._checked_plane((time, *places[at].tolist()))[key[depth:]]
            for at in np.ndindex(places.shape[:-1])
        ]
        if places.ndim == 1:
            return planes[0]
        shape = np.broadcast_to(0, self.shape[1:])[key].shape
        return np.array(planes, self.dtype).reshape(shape)

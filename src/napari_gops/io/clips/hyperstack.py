"""Arrays with named axes, and the one plane of them that is a clip."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from napari_gops.io.clips.acquisition import Acquisition
from napari_gops.io.names import caseless, composed
from napari_gops.lazy import LazyStack

CLIP_AXES = "TYXS"
"""Time, rows, columns, and the samples of an RGB pixel. The letters are OME's and tifffile's."""
CHOICES = {"C": "channel", "Z": "plane", "P": "position"}
"""The other axes, and the argument that picks along each."""
UNNAMED = "Q"
MAX_CHANNELS = 5  # an axis without a name is more likely z than channels if it is longer


class PlaneChoice(NamedTuple):
    """Which part of a microscope's file is the clip. Each counts from 0, and a channel may be named."""

    channel: int | str | None = None
    plane: int | None = None
    position: int | None = None

    def suffix(self, separator: str) -> str:
        """What tells this part's results from another's."""
        chosen = ((name, place) for name, place in self._asdict().items() if place is not None)
        return "".join(separator + name + re.sub(r"\W", "_", composed(str(place))) for name, place in chosen)


@dataclass(frozen=True, eq=False)
class Hyperstack:
    """A clip's own values, neither stretched nor converted, with every channel and z plane."""

    data: Any
    """Any array, lazy or not."""
    axes: str
    """A letter for each axis: those of `CLIP_AXES` and of `CHOICES`, or `UNNAMED`."""
    index: tuple[int, ...]
    """Where the clip lies along each axis. 0 along the clip's own."""
    channel_names: tuple[str, ...] = ()
    z_step: float | None = None
    """The distance between z planes, in the clip's unit."""
    acquisition: Acquisition = Acquisition()  # noqa: RUF009 (a tuple)

    @classmethod
    def of(cls, array: Any) -> Self:
        """A bare array, in which time is the first axis that is longer than 1."""
        shape = tuple(array.shape)
        picture = "YXS" if len(shape) > 3 and shape[-1] in (1, 3, 4) else "YX"
        leading = shape[: -len(picture)]
        time = next((axis for axis, length in enumerate(leading) if length > 1), 0)
        axes = "".join("T" if axis == time else UNNAMED for axis in range(len(leading))) + picture
        return cls(array, with_guessed_names(axes, shape), (0,) * len(shape))

    @property
    def choice(self) -> PlaneChoice:
        places = dict(zip(self.axes, self.index, strict=True))
        return PlaneChoice(*(places.get(axis) for axis in CHOICES))

    def frame(self, time: int) -> np.ndarray:
        """Every plane at one time. Its axes are `axes` without T."""
        return np.asarray(self.data[tuple(time if axis == "T" else slice(None) for axis in self.axes)])

    def plane(self, time: int, is_volume: bool = False) -> np.ndarray:
        """The clip's (H, W[, S]) frame or, as a volume, that of every z plane: (Z, H, W[, S])."""
        kept = [axis for axis in self.axes if axis in "YXS" or (is_volume and axis == "Z")]
        key = [slice(None) if axis in kept else at for axis, at in zip(self.axes, self.index, strict=True)]
        key[self.axes.index("T")] = time
        values = np.asarray(self.data[tuple(key)])
        if not is_volume:
            return values
        return np.moveaxis(values, kept.index("Z"), 0) if "Z" in kept else values[None]

    def samples(self, time: int, is_volume: bool = False) -> dict[str, np.ndarray]:
        """The `plane` as "grey", or as "red", "green" and "blue"."""
        plane = self.plane(time, is_volume)
        if "S" not in self.axes:
            return {"grey": plane}
        names = ["grey"] if plane.shape[-1] == 1 else ["red", "green", "blue"]
        return {name: plane[..., sample] for sample, name in enumerate(names)}

    def channels(self, time: int, is_volume: bool = False) -> dict[str, np.ndarray]:
        """Each channel's values by its name, in the clip's z plane or as a volume."""
        if "C" not in self.axes:
            return self.samples(time, is_volume)
        return {
            f"{name} {sample}" if "S" in self.axes else name: values
            for name in self._names()
            for sample, values in self.at({"C": name}).samples(time, is_volume).items()
        }

    def at(self, places: dict[str, int | str]) -> Self:
        """The same data, with the clip at other places along these axes."""
        index = list(self.index)
        for axis, place in places.items():
            length = self.data.shape[self.axes.index(axis)] if axis in self.axes else 1
            names = [caseless(name) for name in self._names()] if axis == "C" else []
            number = (
                names.index(caseless(place)) if isinstance(place, str) and caseless(place) in names else place
            )
            if isinstance(number, int) and number >= length and str(number) in names:  # named by wavelength
                number = names.index(str(number))
            if isinstance(number, str) or not 0 <= number < length:
                raise ValueError(
                    f"There is no {CHOICES[axis]} {place}. The clip has {self.contents() or 'only one'}."
                )
            if axis in self.axes:
                index[self.axes.index(axis)] = number
        return replace(self, index=tuple(index))

    def contents(self, left_out: Sequence[str] = ()) -> str:
        """What there is to choose among, in words. Empty if there is nothing."""
        return " and ".join(
            f"{length} {CHOICES.get(axis, 'stack')}s (0 to {length - 1}"
            + (f": {', '.join(self.channel_names)})" if axis == "C" and self.channel_names else ")")
            for axis, length in zip(self.axes, self.data.shape, strict=True)
            if axis not in (*CLIP_AXES, *left_out) and length > 1
        )

    def check_chosen(self, name: str, chosen: Sequence[str] = ()) -> None:
        """Refuse to guess along any axis but these."""
        if contents := self.contents(left_out=chosen):
            raise ValueError(
                f"{name} holds {contents}. Pick one channel or z plane: with napari's sliders, with the "
                "command's --channel, --plane and --position, or in a script as open_video(path, "
                "channel=0) or stack[:, 0]."
            )

    def _names(self) -> list[str]:
        count = self.data.shape[self.axes.index("C")] if "C" in self.axes else 1
        if len({caseless(name) for name in self.channel_names if name}) == count == len(self.channel_names):
            return list(self.channel_names)
        return [f"channel {number}" for number in range(count)]


class PlaneStack(LazyStack):
    """The (F, H, W[, S]) clip within a hyperstack."""

    def __init__(self, whole: Hyperstack) -> None:
        super().__init__(clip_shape(whole), whole.data.dtype)
        self.whole = whole

    def _frame(self, index: int) -> np.ndarray:
        return self.whole.plane(index)


def clip_shape(whole: Hyperstack) -> tuple[int, ...]:
    return tuple(int(whole.data.shape[whole.axes.index(axis)]) for axis in CLIP_AXES if axis in whole.axes)


def with_guessed_names(axes: str, shape: Sequence[int]) -> str:
    """Axes of no known meaning take the names that are free, so that one can pick along them."""
    names = [axis if axis in (*CLIP_AXES, *CHOICES) else UNNAMED for axis in axes]
    for place in sorted(range(len(names)), key=lambda place: -shape[place]):
        if names[place] == UNNAMED and shape[place] > 1:
            likely = "CZP" if shape[place] <= MAX_CHANNELS else "ZCP"
            names[place] = next((name for name in likely if name not in names), UNNAMED)
    return "".join(names)

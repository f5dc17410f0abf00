"""The clip as seen by a camera that rides on one motion."""

from typing import Any

import cv2
import numpy as np

from napari_gops.lazy import LazyStack

WARPABLE = tuple(map(np.dtype, (np.uint8, np.uint16, np.int16, np.float32, np.float64)))  # by OpenCV


class StabilisedView(LazyStack):
    """The clip with its own shape, dtype and values, and every channel and plane moved alike.

    What comes from outside the picture is 0.
    """

    def __init__(self, data: Any, axes: str, transforms: np.ndarray) -> None:
        """`axes` has a letter for each axis of `data`, among them T, Y and X."""
        if transforms.shape[1:] != (3, 3):
            raise ValueError("A stabilised view needs tracks in the image's plane, and these are 3D.")
        super().__init__(tuple(data.shape), data.dtype)
        self.axes = axes
        self.transforms = transforms
        """(F, 3, 3): for each frame, from x, y and 1 in this view to the same point in the clip."""
        self._data = data

    def __getitem__(self, key: Any) -> np.ndarray:
        """Only the planes that are asked for are read."""
        key = key if isinstance(key, tuple) else (key,)
        if not all(isinstance(part, int | np.integer | slice) for part in key):
            return super().__getitem__(key)
        key = (*key, *[slice(None)] * (self.ndim - len(key)))
        wanted = [np.atleast_1d(np.arange(n)[part]) for n, part in zip(self.shape, key, strict=True)]
        inner = [axis for axis, name in enumerate(self.axes) if name in "YXS"]
        outer = [axis for axis in range(self.ndim) if axis not in inner]
        within = tuple(key[axis] for axis in inner)
        block = np.empty([len(indices) for indices in wanted], self.dtype)
        planes = block.transpose(*outer, *inner)
        for place in np.ndindex(planes.shape[: len(outer)]):
            at = {axis: int(wanted[axis][row]) for axis, row in zip(outer, place, strict=True)}
            planes[place] = self._plane(at)[within].reshape(planes.shape[len(outer) :])
        return block[tuple(slice(None) if isinstance(part, slice) else 0 for part in key)]

    def _frame(self, index: int) -> np.ndarray:
        return self[index]

    def _plane(self, at: dict[int, int]) -> np.ndarray:
        plane = np.asarray(self._data[tuple(at.get(axis, slice(None)) for axis in range(self.ndim))])
        transform = self.transforms[min(at[self.axes.index("T")], len(self.transforms) - 1)]
        if self.axes.index("X") < self.axes.index("Y"):
            transform = transform[np.ix_([1, 0, 2], [1, 0, 2])]
        source = np.ascontiguousarray(plane, plane.dtype if plane.dtype in WARPABLE else float)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        warped = cv2.warpAffine(source, transform[:2], plane.shape[1::-1], flags=flags).reshape(plane.shape)
        return warped if warped.dtype == plane.dtype or plane.dtype.kind == "f" else warped.round()

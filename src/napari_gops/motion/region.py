"""The part of the picture in which objects are looked for."""

import zlib
from base64 import b64decode, b64encode
from bisect import bisect_right
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from napari_gops.lazy import LazyStack
from napari_gops.motion.frames import Frames, Size
from napari_gops.progress import Progress
from napari_gops.settings import Settings


class Region(Settings):
    """A region pixel for pixel, as text, so that it goes wherever the settings go."""

    size: tuple[PositiveInt, PositiveInt]
    """The width and height of the picture that it was drawn on."""
    planes: dict[NonNegativeInt, str] = Field(repr=False)
    """By the frame from which it holds, each plane as `packed` gives it."""

    @classmethod
    def of(cls, mask: Any, progress: Progress | None = None) -> Self:
        """From (H, W) or (F, H, W) values, perhaps lazy, that are true inside."""
        progress = progress or Progress()
        stack = mask if mask.ndim == 3 else [mask]

        def planes() -> Iterable[tuple[int, str]]:
            previous = None
            for frame in range(len(stack)):
                progress.report("Reading the region", frame, len(stack))
                plane = np.array(stack[frame], dtype=bool)
                if previous is None or not np.array_equal(plane, previous):
                    yield frame, packed(plane)
                previous = plane

        return cls(size=(mask.shape[-1], mask.shape[-2]), planes=dict(planes()))

    def mask(self, n_frames: int) -> Any:
        """(H, W) booleans if it never changes, and otherwise lazy (F, H, W) ones."""
        stack = _RegionStack(self, n_frames)
        return stack[0] if len(self.planes) == 1 else stack

    def __hash__(self) -> int:
        return hash((self.size, frozenset(self.planes.items())))

    @model_validator(mode="after")
    def _begins_with_the_clip(self) -> Self:
        if 0 not in self.planes:
            raise ValueError("The region has no plane for frame 0. Draw it again, and save the settings.")
        return self


def packed(plane: np.ndarray) -> str:
    """(H, W) booleans as bits, row by row, compressed with zlib and written in Base64."""
    return b64encode(zlib.compress(np.packbits(plane).tobytes())).decode("ascii")


class _RegionStack(LazyStack):
    def __init__(self, region: Region, n_frames: int) -> None:
        super().__init__((n_frames, *region.size[::-1]), bool)
        self._planes = region.planes
        self._starts = sorted(region.planes)

    def _frame(self, index: int) -> np.ndarray:
        text = self._planes[self._starts[bisect_right(self._starts, index) - 1]]
        try:
            bits = np.unpackbits(np.frombuffer(zlib.decompress(b64decode(text)), np.uint8))
            return bits[: self.shape[1] * self.shape[2]].view(bool).reshape(self.shape[1:])
        except (zlib.error, ValueError) as error:
            raise ValueError(f"The saved region is damaged in frame {index}. Draw it again.") from error


def check_region(region: np.ndarray | None, frames: Frames) -> None:
    shape = frames.size[::-1]
    if region is not None and tuple(region.shape) not in (shape, (len(frames), *shape)):
        raise ValueError(
            f"The region has the shape {tuple(region.shape)}. It must match one frame, {shape}, "
            f"or the clip, {(len(frames), *shape)}."
        )


def allowed_at(region: np.ndarray, index: int, size: Size) -> np.ndarray:
    """The region in one frame at the given size, as uint8 ones and zeros."""
    import cv2  # not above, since the settings hold a region and must load without OpenCV

    plane = np.asarray(region if region.ndim == 2 else region[index], dtype=bool)
    return cv2.resize(plane.view(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT)

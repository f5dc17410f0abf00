"""A folder of stills as one layer to leaf through."""

from typing import Any

import numpy as np
from napari.utils.notifications import show_info

from napari_gops.io.stills import thumbnails
from napari_gops.io.stills.images import ImageFolder
from napari_gops.lazy import LazyStack

LONGEST_SIDE = 1024  # pixels
N_LISTED = 5


class Previews(LazyStack):
    """A folder's images at one size. Clustering reads the files themselves."""

    def __init__(self, stills: ImageFolder) -> None:
        height, width = stills.typical_size
        self._size = thumbnails.fitted(height, width, min(max(height, width), LONGEST_SIDE))
        super().__init__((len(stills), *self._size[::-1], 3), np.uint8)
        self.stills = stills

    def _frame(self, index: int) -> np.ndarray:
        try:
            return thumbnails.letterboxed(self.stills.read(index), self._size)
        except (ValueError, OSError):  # clustering will list it
            return np.zeros(self.shape[1:], self.dtype)


def layer_data(stills: ImageFolder) -> tuple[Previews, dict[str, Any], str]:
    if stills.skipped:
        names = list(stills.skipped)
        show_info(f"Skipped {len(names):,}: {', '.join(names[:N_LISTED])}{', …' * (len(names) > N_LISTED)}")
    return Previews(stills), {"name": stills.origin.name, "rgb": True, "contrast_limits": (0, 255)}, "image"

"""What is kept of each patch that departs from the empty scene. A blob may hold any number of objects."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from napari_gops.arrays import offsets_of
from napari_gops.detection.background.run_lengths import Foreground
from napari_gops.detection.background.sizes import Sizes

N_BANDS = 3  # of a blob's height, each with its own mean colour: head and shirt, waist, legs
PIXEL_VARIANCE = 1 / 12


class Blobs(NamedTuple):
    """A row for each blob, in working pixels."""

    frame: np.ndarray
    area: np.ndarray
    contrast: np.ndarray
    """Its mean residual, weighted by itself, so that a faint fringe hardly counts."""
    centre: np.ndarray
    covariance: np.ndarray
    """(B, 2, 2) of its pixels."""
    box: np.ndarray
    """(B, 4) the left, top, right and bottom edges."""
    colours: np.ndarray
    """(B, N_BANDS × channels)."""
    bitmap_start: np.ndarray
    bits: np.ndarray
    """The bitmaps of the boxes, packed as in `Outlines`."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        whole = cls(*map(np.concatenate, zip(*parts, strict=True)))
        firsts = offsets_of(np.array([len(part.bits) for part in parts]))[:-1]
        whole.bitmap_start[:] += np.repeat(firsts, [len(part.area) for part in parts])
        return whole

    def bitmap(self, row: int) -> np.ndarray:
        left, top, right, bottom = self.box[row].tolist()
        size, start = (bottom - top) * (right - left), int(self.bitmap_start[row])
        return np.unpackbits(self.bits[start : start + (size + 7) // 8], count=size).reshape(bottom - top, -1)

    def pixels(self, row: int) -> np.ndarray:
        """(N, 2) x and y, in the order of reading."""
        y, x = self.bitmap(row).view(bool).nonzero()
        pixels = np.empty((len(x), 2))
        pixels[:, 0], pixels[:, 1] = x + self.box[row, 0], y + self.box[row, 1]
        return pixels

    def sizes(self, upright: bool = False) -> Sizes:
        return Sizes.of(self.frame, self.area, self.contrast, self.covariance, self.centre[:, 1], upright)


def measure_blobs(first_frame: int, found: Foreground, departure: np.ndarray, colour: np.ndarray) -> Blobs:
    """`departure` (N,) and `colour` (N, C) are the residual and the picture at the N pixels of `found`."""
    frame, y, x, length, blob = found
    count, firsts = found.n_blobs, offsets_of(length)[:-1]
    area = np.bincount(blob, length, count)

    def mean(of_runs: np.ndarray) -> np.ndarray:
        return np.bincount(blob, of_runs * length, count) / area

    def run_sums(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, firsts, dtype=np.int32)

    middle = x + (length - 1) / 2
    centre = np.stack([mean(middle), mean(y)], axis=1)
    dx, dy = middle - centre[:, 0][blob], y - centre[:, 1][blob]
    across, down = mean(dx * dx + length**2 * PIXEL_VARIANCE), mean(dy * dy) + PIXEL_VARIANCE
    covariance = np.stack([across, shear := mean(dx * dy), shear, down], axis=1)
    box = found.boxes()
    top, bottom = box.T[1::2]
    rows = y - top[blob]
    band = blob * N_BANDS + rows * N_BANDS // (bottom - top)[blob]
    weights = np.bincount(band, length, count * N_BANDS).clip(min=1)
    colours = [np.bincount(band, run_sums(channel), count * N_BANDS) / weights for channel in colour.T]
    energy, mass = (
        np.bincount(blob, run_sums(values), count)
        for values in (np.square(departure, dtype=np.int32), departure)
    )
    bits, starts = found.bitmaps(box)
    frames = np.zeros(count, np.int32)
    frames[blob] = first_frame + frame
    return Blobs(
        frames,
        area.astype(np.float32),
        (energy / np.maximum(mass, area)).astype(np.float32),
        centre.astype(np.float32),
        covariance.reshape(-1, 2, 2).astype(np.float32),
        box.astype(np.int32),
        np.stack(colours, axis=1).reshape(count, N_BANDS * len(colours)).astype(np.float16),
        starts,
        np.packbits(bits),
    )

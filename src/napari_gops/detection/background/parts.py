"""The outlines of objects that share a blob."""

from typing import NamedTuple

import numpy as np

from napari_gops.arrays import offsets_of
from napari_gops.detection.background.blobs import Blobs
from napari_gops.detection.background.run_lengths import Foreground
from napari_gops.objects.outlines import Outlines

AT_ONCE = 1 << 18  # pixels that are packed together, which spares numpy its calls and bounds the memory


class Share(NamedTuple):
    """How one blob is shared."""

    blob: int
    names: np.ndarray
    centres: np.ndarray
    pixels: np.ndarray
    part: np.ndarray
    """Each pixel's place in `names`."""


class Parts:
    def __init__(self, blobs: Blobs) -> None:
        self._blobs, self._n_pixels = blobs, 0
        self._waiting: list[Share] = []
        self._packed = [Outlines.of()]

    def add(self, share: Share) -> None:
        self._waiting.append(share)
        self._n_pixels += len(share.part)
        if self._n_pixels > AT_ONCE:
            self._pack()

    def outlines(self) -> Outlines:
        """An object that is wholly hidden has an inferred row, with the whole blob's outline."""
        if self._waiting:
            self._pack()
        return Outlines.joined(self._packed)

    def _pack(self) -> None:
        blob, names, centres, pixels, parts = map(list, zip(*self._waiting, strict=True))
        counts = np.array([len(own) for own in names])
        share_of, count = np.repeat(np.arange(len(blob)), counts), counts.sum()
        owners = [first + part for first, part in zip(offsets_of(counts).tolist(), parts, strict=False)]
        hidden = np.bincount(np.concatenate(owners), minlength=count) == 0
        for row in hidden.nonzero()[0]:
            pixels.append(pixels[share_of[row]])
            owners.append(np.full(len(pixels[-1]), row))
        x, y = np.concatenate(pixels).astype(np.int64).T
        runs = Foreground.of_pixels(x, y, np.concatenate(owners))
        box = runs.boxes()
        bitmaps, starts = runs.bitmaps(box)
        self._packed.append(
            Outlines(
                self._blobs.frame[blob][share_of],
                np.concatenate(names).astype(np.int32),
                np.concatenate(centres).astype(np.float32),
                box.astype(np.int32),
                np.bincount(runs.blob, runs.length).astype(np.float32),
                np.ones(count, np.float32),
                inferred=hidden,
                painted=np.zeros(count, bool),
                bitmap_shape=(box[:, 2:] - box[:, :2])[:, ::-1].astype(np.int32),
                bitmap_start=starts,
                bits=np.packbits(bitmaps),
            )
        )
        self._waiting, self._n_pixels = [], 0

"""The detector that reads the user's own label images."""

from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any

import numpy as np

from napari_gops.arrays import ranges
from napari_gops.detection.measuring import measure_detections
from napari_gops.objects.detections import Detections, FieldOfView, Traits
from napari_gops.objects.regions import Runs
from napari_gops.progress import Progress

Pictures = Callable[[range], Generator[np.ndarray, None, None]]
"""For these frames in order, uint8 pictures of the labels' shape, with a last axis of 3 if in colour."""


class LabelDetector:
    """Each number in a frame is one detection. In a binary mask, each connected part is."""

    def __init__(self, labels: Any, field_of_view: FieldOfView, pictures: Pictures | None = None) -> None:
        """`labels` is (F, H, W) or (F, Z, H, W), perhaps lazy."""
        self._labels = labels
        self._pictures = pictures
        self.field_of_view = field_of_view
        self.traits = Traits(merges=False, sees_resting=True, is_exact=True)

    def detect(self, progress: Progress) -> Detections:
        span = self.field_of_view.span
        self.traits = self.traits._replace(merges=self._is_binary(span, progress))
        parts: list[Detections] = []
        pictures = (None for _ in span) if self._pictures is None else self._pictures(span)
        with closing(pictures):
            for frame, picture in zip(span, pictures, strict=True):
                progress.report("Reading the labels", len(parts), len(span))
                image = self._image(frame)
                parts.append(_detections(_components(image) if self.traits.merges else image, frame, picture))
                self.field_of_view = self.field_of_view._replace(span=span[: len(parts)])
                if len(parts) > 1:
                    if progress.is_finishing:
                        break
                    progress.offer(lambda: Detections.joined(parts))
        return Detections.joined(parts)

    def _is_binary(self, span: range, progress: Progress) -> bool:
        """Whether all frames hold one and the same value. Numbered labels show otherwise at once."""
        values: set[float] = set()
        for frame in span:
            progress.report("Looking at the labels", frame - span.start, len(span))
            image = self._image(frame)
            if (inside := image[image != 0]).size:
                values |= {inside.min(), inside.max()}
            if len(values) > 1:
                return False
        return True

    def _image(self, frame: int) -> np.ndarray:
        image = np.asarray(self._labels[frame])
        if image.dtype.kind == "f" and not np.all(np.isfinite(image) & (image == np.rint(image))):
            raise ValueError(
                f"Labels must be integers, and frame {frame} holds fractions or NaN. If this is a picture or "
                "a probability map, threshold or segment it first."
            )
        if image.dtype.kind in "if" and image.min() < 0:
            raise ValueError(
                f"Labels must not be negative, and frame {frame} holds {image.min():g}. The background is 0."
            )
        return image


def _components(mask: np.ndarray) -> np.ndarray:
    from scipy import ndimage  # it is slow to load, and numbered labels do not need it

    return ndimage.label(mask, np.ones((3,) * mask.ndim))[0]


def _detections(image: np.ndarray, frame: int, picture: np.ndarray | None) -> Detections:
    lines = image.reshape(-1, image.shape[-1])
    begins = np.ones(lines.shape, bool)
    np.not_equal(lines[:, 1:], lines[:, :-1], out=begins[:, 1:])
    firsts = np.flatnonzero(begins)
    values = lines.ravel()[firsts]
    length = np.diff(firsts, append=image.size)[values != 0]
    firsts = firsts[values != 0]
    # Regions are numbered in the order of reading, so that the user's numbers make no difference.
    _, first_run, region = np.unique(values[values != 0], return_index=True, return_inverse=True)
    start = np.stack(np.unravel_index(firsts, image.shape)[::-1], axis=1)
    runs = Runs(np.argsort(np.argsort(first_run))[region], start, length)
    colours = None if picture is None else picture.reshape(image.size, -1)[ranges(firsts, length)]
    return measure_detections(runs, np.full(len(first_run), frame), None, colours)

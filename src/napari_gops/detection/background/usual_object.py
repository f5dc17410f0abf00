"""The usual object, from what departs from the background model in the sampled frames."""

from itertools import chain

import cv2
import numpy as np

from napari_gops.detection.background.foreground import BlobParameters, find_foreground, measure_blobs
from napari_gops.detection.background.run_lengths import Foreground
from napari_gops.objects.detections import Detections
from napari_gops.objects.intruders import intruders
from napari_gops.objects.sizes import Sizes
from napari_gops.threads import on_all_cores

BATCH = 4  # frames whose blobs are found at once
SETTLED = 0.1  # the change in the logarithm of the usual area at which the rounds end
N_ROUNDS = 5  # at most; the sizes shape the blobs, which give better sizes


def strongest_departure(residuals: list[np.ndarray], levels: list[np.ndarray]) -> float:
    """The usual frame's largest departure. What stays within its level, as a clock does, is none."""
    frames = zip(residuals, levels, strict=True)
    return float(np.median([(residual * (residual > level)).max() for residual, level in frames]))


def sample_blobs(
    residuals: list[np.ndarray], levels: list[np.ndarray], sizes: Sizes | None, parameters: BlobParameters
) -> tuple[Detections, list[Foreground]]:
    def blobs_in(first: int) -> tuple[Detections, list[Foreground]]:
        these = residuals[first : first + BATCH]
        found = find_foreground(these, levels[first : first + BATCH], sizes, parameters)
        return measure_blobs(first, found, found.values_in(these), None), found.by_frame(len(these))

    parts, foregrounds = zip(*on_all_cores(blobs_in, range(0, len(residuals), BATCH)), strict=True)
    return Detections.joined(parts), list(chain(*foregrounds))


def fit_sizes(
    residuals: list[np.ndarray], levels: list[np.ndarray], strongest: float, parameters: BlobParameters
) -> tuple[Sizes | None, list[Foreground]]:
    """The usual object's sizes, and each frame's blobs."""
    sizes = None
    for _ in range(N_ROUNDS):
        # Until the objects' contrast is known, the strongest departures stand for it.
        floors = [cv2.max(level, strongest / 4) for level in levels] if sizes is None else levels
        blobs, foregrounds = sample_blobs(residuals, floors, sizes, parameters)
        if not len(blobs.area):
            break
        before = sizes
        sizes = Sizes.of(blobs.select(~intruders(blobs, residuals[0].shape[::-1])), before)
        if (
            before is not None
        ):  # the contrast sets the outlines, so taking it from those again would feed back
            sizes = sizes._replace(score=before.score)
        if before is not None and abs(np.log(sizes.area / before.area)) < SETTLED:
            break
    return sizes, foregrounds

"""The pixels that depart from the background model, grouped into blobs."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from napari_gops.arrays import offsets_of
from napari_gops.detection.background.mosaic import STRONG, Graded, Mosaic
from napari_gops.detection.background.necks import parts_at_necks, parts_side_by_side
from napari_gops.detection.background.run_lengths import Foreground
from napari_gops.detection.measuring import measure_detections
from napari_gops.objects.detections import Detections
from napari_gops.objects.regions import Runs
from napari_gops.objects.sizes import Sizes

UPRIGHT_GAP = 3  # times the usual gap; a belt or a hem parts a person by more
SMALLEST_PAIR = 0.5  # of the usual person's area; two far away, or half hidden, have no more


@dataclass(frozen=True)
class BlobParameters:
    faintest: float = 0.04
    """The least contrast of a pixel, as a share of the usual object's."""
    outline: float = 0.33
    """An outline lies at this share of the highest contrast nearby, which leaves out halos and shadows."""
    peak: float = 2.0
    """A blob must somewhere reach this many times the level of noise."""
    appendage: float = 0.6
    """Share of the highest contrast that it touches which a blob must reach. Less is a shadow or a halo."""
    smallest: float = 0.02
    """The least area of a blob, as a share of the usual one."""
    thin: float = 0.2
    """Share of the usual minor axis below which tails, wires and shimmering edges are left out."""
    gap: float = 0.12
    """Share of the usual width within which pieces are one blob, unless that is larger than `single`."""
    single: float = 1.6
    """Standard deviations above the usual area. A larger blob is parted where it has a neck."""


def find_foreground(
    residuals: Sequence[np.ndarray],
    levels: Sequence[np.ndarray],
    sizes: Sizes | None,
    parameters: BlobParameters,
) -> Foreground:
    """From each frame's distance to the background model and its level of noise, all (H, W) uint8.

    Without `sizes`, the blobs are the plain patches above the level.
    """
    faintest = 0 if sizes is None else round(parameters.faintest * sizes.score)
    margin = 1 if sizes is None else 2 + max(*_reach(sizes, parameters), _thin(sizes, parameters)) // 2
    mosaic = Mosaic(_graded(residuals, levels, faintest, parameters.peak), margin)
    if sizes is not None and sizes.cable:
        _cut_cables(mosaic, sizes, parameters.outline)
    patches = Foreground.of(mosaic.grade)
    if sizes is None:
        clear = _marked(patches.blob, patches.highest(patches.values_in([mosaic.grade])) == STRONG)
        return _renumbered(mosaic.in_frames(patches.select(clear[patches.blob])))
    mask, seeds = _outlined(patches, mosaic, sizes, parameters)
    pieces = Foreground.of(_tidied(mask, mosaic.grade, sizes, parameters))
    groups = pieces.groups(*_reach(sizes, parameters))
    is_seed = pieces.highest(pieces.values_in([seeds])) > 0
    runs = _joined(mosaic.in_frames(pieces), groups, sizes, parameters)
    kept = _marked(runs.blob, is_seed)
    kept &= np.bincount(runs.blob, runs.length, 1) >= parameters.smallest * sizes.area
    return _renumbered(_parted(runs.select(kept[runs.blob]), sizes, parameters))


def measure_blobs(
    first_frame: int, found: Foreground, residuals: np.ndarray, colours: np.ndarray | None
) -> Detections:
    """`residuals` (P,) and `colours` (P, C) are for the pixels of `found`.

    A blob's score is its mean residual, weighted by itself, so that a faint fringe hardly counts.
    """
    firsts = offsets_of(found.length)[:-1]
    energy, mass = (
        np.bincount(found.blob, np.add.reduceat(values, firsts, dtype=np.int32), found.n_blobs)
        for values in (np.square(residuals, dtype=np.int32), residuals)
    )
    frame = np.zeros(found.n_blobs, np.int32)
    frame[found.blob] = first_frame + found.frame
    contrast = energy / np.maximum(mass, np.bincount(found.blob, found.length))
    return measure_detections(
        Runs(found.blob, np.c_[found.left, found.y], found.length), frame, contrast, colours
    )


def _graded(
    residuals: Sequence[np.ndarray], levels: Sequence[np.ndarray], faintest: int, peak: float
) -> list[Graded]:
    graded = []
    known = None
    for residual, level in zip(residuals, levels, strict=True):
        if level is not known:  # frames share their levels while the camera and the light hold
            known = level
            low = cv2.max(level, faintest)
            high = np.maximum(low, cv2.max(cv2.convertScaleAbs(level, alpha=peak), 1) - 1)
        graded.append(Graded(residual, low, high))
    return graded


def _cut_cables(mosaic: Mosaic, sizes: Sizes, outline: float) -> None:
    """In place, and before the outlines, which a cable that stands out more than its animal would set."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, _square(sizes.cable).shape)
    nearby = cv2.max(cv2.dilate(mosaic.residual, disc), sizes.score)
    for picture in (mosaic.residual, mosaic.grade):
        # A bright cable across a dark body is lined with the ground's shade.
        cv2.morphologyEx(picture, cv2.MORPH_CLOSE, _square(sizes.cable / 2), picture)
        cv2.morphologyEx(picture, cv2.MORPH_OPEN, disc, picture, borderValue=0)
    # A cable's blur, and its trace in the background model, may be wide enough to stay. They make no blob.
    mosaic.grade[(mosaic.grade == STRONG) & (mosaic.residual < np.float32(outline) * nearby)] = STRONG - 1
    mosaic.grade[mosaic.residual < outline * sizes.score / 2] = 0


def _outlined(
    patches: Foreground, mosaic: Mosaic, sizes: Sizes, parameters: BlobParameters
) -> tuple[np.ndarray, np.ndarray]:
    """Two masks: of the pixels inside an outline, and of those that are clear enough to make a blob."""
    values = patches.values_in([mosaic.residual])
    highest = np.zeros(patches.n_blobs, np.uint8)
    np.maximum.at(highest, patches.blob, patches.highest(values))
    peak = np.repeat(highest[patches.blob], patches.length)
    clear = values >= np.float32(parameters.appendage * np.exp(-2 * sizes.score_spread)) * peak
    clear &= patches.values_in([mosaic.grade]) == STRONG
    if sizes.upright:  # one garment's contrast says nothing of the next one's
        nearby = np.minimum(peak, np.float32(sizes.score))
    else:
        nearby = np.minimum(peak, patches.values_in([cv2.dilate(mosaic.residual, _square(2 * sizes.width))]))
    inside = values > np.float32(parameters.outline) * nearby
    return patches.picture(inside, mosaic.grade.shape), patches.picture(clear, mosaic.grade.shape)


def _thin(sizes: Sizes, parameters: BlobParameters) -> int:
    return int(parameters.thin * sizes.minor_axis + 0.5) | 1


def _reach(sizes: Sizes, parameters: BlobParameters) -> tuple[int, int]:
    """The rows and columns over which pieces join."""
    gap = int(parameters.gap * sizes.width)
    return (1 + UPRIGHT_GAP * gap, 1) if sizes.upright else (1 + gap, 1 + gap)


def _tidied(mask: np.ndarray, grade: np.ndarray, sizes: Sizes, parameters: BlobParameters) -> np.ndarray:
    """In place: fill where a coat comes close to the ground's shade, and then drop what is thin."""
    if (thin := _thin(sizes, parameters)) > 1:
        faint = cv2.morphologyEx((grade > 0).view(np.uint8), cv2.MORPH_CLOSE, _square(3))
        cv2.bitwise_and(cv2.morphologyEx(mask, cv2.MORPH_CLOSE, _square(thin + 2)), faint, mask)
        cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((thin, 1 if sizes.upright else thin), np.uint8), mask)
    return mask


def _largest_single(sizes: Sizes, parameters: BlobParameters) -> float:
    """Over the usual area. Where sizes vary, a large blob says less."""
    return float(np.exp(parameters.single * sizes.spread))


def _square(side: float) -> np.ndarray:
    return np.ones((int(side) | 1,) * 2, np.uint8)


def _marked(group: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """For each group, whether it has a mark."""
    marked = np.zeros(group.max(initial=0) + 1, bool)
    marked[group[marks]] = True
    return marked


def _renumbered(runs: Foreground) -> Foreground:
    """The runs, with their blobs numbered in the order of their first runs."""
    first = np.full(runs.n_blobs, len(runs.blob))
    np.minimum.at(first, runs.blob, np.arange(len(runs.blob)))
    return runs._replace(blob=np.argsort(np.argsort(first))[runs.blob])


def _relative_areas(runs: Foreground, sizes: Sizes) -> np.ndarray:
    """Each blob's area, over the usual area where it is."""
    area = np.bincount(runs.blob, runs.length, 1)
    return area / sizes.area_at(np.bincount(runs.blob, runs.y * runs.length, 1) / area.clip(min=1))


def _joined(pieces: Foreground, group: np.ndarray, sizes: Sizes, parameters: BlobParameters) -> Foreground:
    """An object breaks up where it matches the ground or passes behind something thin."""
    is_one = _relative_areas(pieces._replace(blob=group), sizes) <= _largest_single(sizes, parameters)
    return pieces._replace(blob=np.where(is_one[group], group, len(is_one) + pieces.blob))


def _parted(runs: Foreground, sizes: Sizes, parameters: BlobParameters) -> Foreground:
    limit = SMALLEST_PAIR if sizes.upright else _largest_single(sizes, parameters)
    is_large = _relative_areas(runs, sizes) > limit
    if not is_large.any():
        return runs
    large = runs.select(is_large[runs.blob])
    large = large._replace(blob=(is_large.cumsum() - 1)[large.blob])
    boxes = large.boxes()
    count = runs.n_blobs
    is_whole = np.ones(len(is_large), bool)
    (bitmaps, starts) = large.bitmaps(boxes)
    frame = np.empty(len(boxes), np.int64)
    frame[large.blob] = large.frame
    cut = []
    for row, (blob, (left, top, right, bottom)) in enumerate(
        zip(is_large.nonzero()[0], boxes.tolist(), strict=True)
    ):
        inside = bitmaps[8 * starts[row] :][: (bottom - top) * (right - left)].reshape(bottom - top, -1)
        parts = parts_side_by_side(inside, top, sizes) if sizes.upright else parts_at_necks(inside, sizes)
        if parts is not None:
            y, x = inside.nonzero()
            own = Foreground.of_pixels(left + x, top + y, parts[inside].astype(int) + count)
            cut.append(own._replace(frame=own.frame + frame[row]))
            count = own.n_blobs
            is_whole[blob] = False
    if not cut:
        return runs
    runs = Foreground(*map(np.concatenate, zip(runs.select(is_whole[runs.blob]), *cut, strict=True)))
    return runs.select(np.argsort((runs.frame << 40) + (runs.y << 20) + runs.left, kind="stable"))

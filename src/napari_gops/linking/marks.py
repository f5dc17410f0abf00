"""Take a lasting mark, such as a stain, out of the outline of an animal that walks over it."""

from dataclasses import replace

import numpy as np

from napari_gops.arrays import N_FITS, median_row
from napari_gops.linking.counting import Counts, Evidence, may_be_marks
from napari_gops.linking.ellipses import Ellipses
from napari_gops.objects.outlines import Outlines
from napari_gops.objects.regions import Runs, regions_of
from napari_gops.progress import Progress

SWOLLEN = 1.1  # times its own area, from which an animal's outline has something else in it
RIM = 5  # the squared Mahalanobis distance of the pixels that an ellipse keeps: a little beyond its own 4


def without_marks(
    evidence: Evidence, counts: Counts, outlines: Outlines, detection: np.ndarray, progress: Progress
) -> Outlines:
    """The same rows. On a mark, an animal is an ellipse of its own size that covers what lies off it."""
    (marks,) = np.nonzero(may_be_marks(evidence) & (counts.of_tracklet == 0))
    if not len(marks):
        return outlines
    detections, _, tracklets, scales, _ = evidence
    is_marked = np.zeros(scales.size, bool)
    is_over = np.zeros(len(outlines), bool)
    low, high = np.hsplit(outlines.box, 2)
    for mark in marks.tolist():
        rows = tracklets.rows_of(mark)
        usual = rows[np.argsort(detections.area[rows])[len(rows) // 2]]
        is_marked[tuple(detections.pixels(usual).T)] = True
        first, last = detections.box[usual].reshape(2, -1)
        is_over |= np.all((low < last) & (high > first), axis=1)
    is_alone = np.bincount(detection)[detection] == 1
    redrawn: list[int] = []
    runs = []
    centres = []
    for name in np.unique(outlines.motion[is_over & is_alone]).tolist():
        (own,) = np.nonzero((outlines.motion == name) & is_alone)
        clear = own[~is_over[own]]
        if not len(clear):
            continue
        variances = median_row(np.linalg.eigvalsh(detections.covariance[detection[clear]]))
        is_swollen = is_over[own] & (outlines.area[own] > SWOLLEN * np.median(outlines.area[clear]))
        for index in np.flatnonzero(is_swollen).tolist():
            progress.check()
            if index == 0 or not is_swollen[index - 1]:
                before = detection[own[max(index - 1, 0)]]
                axes = np.linalg.eigh(detections.covariance[before])[1]
                body = Ellipses(
                    detections.position[before, None].astype(float), ((axes * variances) @ axes.T)[None]
                )
            pixels = detections.pixels(detection[own[index]])
            body, is_kept = _fitted(body, pixels * scales.spacing.astype(float), is_marked[tuple(pixels.T)])
            runs.append(Runs.of_pixels(pixels[is_kept], np.full(is_kept.sum(), len(redrawn))))
            centres.append(body.centres[0])
            redrawn.append(own[index])
    if not redrawn:
        return outlines
    regions = regions_of(Runs(*map(np.concatenate, zip(*runs, strict=True))), outlines.frame[redrawn])
    regions = replace(
        regions,
        position=np.array(centres),
        area=regions.area * scales.spacing.prod(),
        bitmap_start=regions.bitmap_start + len(outlines.bits),
    )
    columns = {name: getattr(outlines, name).copy() for name in regions.geometry() if name != "bits"}
    for name, column in columns.items():
        column[redrawn] = getattr(regions, name)
    return replace(outlines, **columns, bits=np.r_[outlines.bits, regions.bits])


def _fitted(body: Ellipses, points: np.ndarray, is_marked: np.ndarray) -> tuple[Ellipses, np.ndarray]:
    """The body settled on the points off the mark and those on it that it covers, and which those are."""
    for _ in range(2 * N_FITS):
        squares = body.distances(points)[0]
        is_kept = ~is_marked | (squares <= max(RIM, squares.min()))
        body = body.settled(points[is_kept], turns=True)
    return body, is_kept

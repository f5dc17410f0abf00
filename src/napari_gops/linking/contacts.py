"""Walk the objects through the tracklets in time order, and keep them apart while they share a detection.

In a contact each object is an ellipse of the size that it had alone. Its velocity carries it to the next
frame, and there it settles on the pixels.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from napari_gops.arrays import N_FITS, median_row
from napari_gops.linking.counting import Counts, Evidence
from napari_gops.linking.ellipses import Ellipses
from napari_gops.linking.tracklets import RECENT
from napari_gops.objects.outlines import Outlines, Repair
from napari_gops.objects.regions import Runs, regions_of
from napari_gops.progress import Progress

SHAPE_MEMORY = 40  # frames of an object's shape that count against new ones
N_PIXELS = 400  # of a detection, on which ellipses are fitted; more change little
INERTIA = 0.7  # the share of its velocity that an object in a contact keeps from one frame to the next


class Follower:
    """Identities count from 0. The arrays have a row for each, as it was last placed."""

    def __init__(self, evidence: Evidence, counts: Counts, turns: bool) -> None:
        self.detections, _, self.tracklets, self.scales, self.traits = evidence
        self.counts = counts
        self.turns = turns
        shape = counts.n_tracks, self.detections.n_axes
        self.centre = np.zeros(shape)
        self.velocity = np.zeros(shape)
        self.shape = np.zeros((*shape, shape[1]))
        """The covariance of its pixels, over the squared width of the usual object where it is."""
        self.frame = np.zeros(counts.n_tracks, int)
        self.n_alone = np.zeros(counts.n_tracks, int)
        """The frames in which it has had a detection to itself."""
        self._n_born = 0
        self._identity = np.full(len(self.detections), -1, np.int32)
        self._shared: list[Outlines] = []
        self._shared_rows: list[np.ndarray] = []

    def follow(self, progress: Progress) -> tuple[Outlines, np.ndarray]:
        """The outlines, whose motions are identities, and the detection that each comes from."""
        arriving: defaultdict[int, list[int]] = defaultdict(list)
        onward: defaultdict[int, list[int]] = defaultdict(list)
        for source, target in zip(self.counts.source.tolist(), self.counts.target.tolist(), strict=True):
            onward[source].append(target)
        used = np.flatnonzero(self.counts.of_tracklet).tolist()
        for done, tracklet in enumerate(used):
            progress.report("Keeping objects apart", done, len(used))
            rows = self.tracklets.rows_of(tracklet)
            names = arriving.pop(tracklet, [])
            names += self._newcomers(int(rows[0]), names, self.counts.of_tracklet[tracklet] - len(names))
            if len(names) == 1:
                self._alone(names[0], rows)
            else:
                self._together(np.array(names), rows, progress)
            for name, target in self._parting(names, onward[tracklet]):
                arriving[target].append(name)
        (alone,) = np.nonzero(self._identity >= 0)
        parts = [Outlines.of_regions(self.detections, self._identity).select(alone), *self._shared]
        detection = np.concatenate([alone, *self._shared_rows])
        return Outlines.joined(parts), detection[np.argsort(self.detections.frame[detection], kind="stable")]

    def _newcomers(self, row: int, known: list[int], count: int) -> list[int]:
        """They begin where the detection is least explained, with the usual shape."""
        new = list(range(self._n_born, self._n_born + count))
        if not new:
            return new
        self._n_born += count
        axes = np.linalg.eigh(self.detections.covariance[row])[1] if self.turns else np.eye(2)
        self.shape[new] = shape = (axes * self.scales.sizes.variances) @ axes.T
        self.centre[new] = self.detections.position[row]
        self.frame[new] = self.detections.frame[row]
        if len(known) + count > 1:
            pixels = self.detections.pixels(row) * self.scales.spacing.astype(float)
            for placed, name in enumerate(new):
                centres = self.centre[known + new[:placed] or [name]]
                farthest = Ellipses(centres, np.array([shape] * len(centres))).distances(pixels).min(0)
                self.centre[name] = pixels[np.argsort(farthest)[int(0.9 * len(pixels))]]
        return new

    def _alone(self, name: int, rows: np.ndarray) -> None:
        position = self.detections.position
        self._identity[rows] = name
        if steps := min(len(rows) - 1, RECENT):
            recent = (position[rows[-1]] - position[rows[-1 - steps]]) / steps
            self.velocity[name] += (recent - self.velocity[name]) * steps / RECENT
        self.centre[name] = position[rows[-1]]
        self.frame[name] = self.detections.frame[rows[-1]]
        if self.turns:
            latest = self.detections.covariance[rows[-SHAPE_MEMORY:]] / self.scales.sizes.width**2
            share = len(latest) / (len(latest) + min(self.n_alone[name], SHAPE_MEMORY))
            variances, axes = np.linalg.eigh(np.concatenate([self.shape[name, None], latest]))
            blend = variances[0] * (1 - share) + median_row(variances[1:]) * share
            self.shape[name] = (axes[-1] * blend) @ axes[-1].T
        self.n_alone[name] += len(rows)

    def _together(self, names: np.ndarray, rows: np.ndarray, progress: Progress) -> None:
        centres: list[np.ndarray] = []
        runs = []
        holder = np.intp(0)
        hidden = []
        for row in rows.tolist():
            progress.check()
            pixels = self.detections.pixels(row)
            owner = self._place(
                names, int(self.detections.frame[row]), pixels * self.scales.spacing.astype(float)
            )
            if self.traits.is_exact:
                owner[:] = holder = np.bincount(owner).argmax() if row == rows[0] else holder
            # An object without a pixel is hidden. It has an inferred row, with the whole outline.
            is_hidden = np.bincount(owner, minlength=len(names)) == 0
            for region in (owner, *(np.full_like(owner, index) for index in np.flatnonzero(is_hidden))):
                runs.append(Runs.of_pixels(pixels, region + len(names) * len(centres)))
            centres.append(self.centre[names])
            hidden.append(is_hidden)
        rows = np.repeat(rows, len(names))
        regions = regions_of(Runs(*map(np.concatenate, zip(*runs, strict=True))), self.detections.frame[rows])
        self._shared_rows.append(rows)
        self._shared.append(
            replace(
                Outlines.of_regions(regions, np.resize(names, len(rows))),
                position=np.concatenate(centres).astype(np.float32),
                area=regions.area * self.scales.spacing.prod(),
                inferred=np.concatenate(hidden),
                repair=np.full(len(rows), Repair.FUSED * self.traits.is_exact, np.uint8),
            )
        )

    def _place(self, names: np.ndarray, frame: int, pixels: np.ndarray) -> np.ndarray:
        """Move the objects on to this frame. Returns the one that has each pixel, by its place in `names`."""
        before = self.centre[names]
        velocity = self.velocity[names]
        elapsed = (frame - self.frame[names])[:, None]
        scale = self.scales.widths_at(before)[:, None, None] ** 2
        ellipses = Ellipses(before + velocity * elapsed, self.shape[names] * scale)
        for _ in range(N_FITS):
            ellipses = ellipses.settled(pixels[:: 1 + len(pixels) // N_PIXELS], self.turns)
        latest = (ellipses.centres - before) / np.maximum(elapsed, 1)
        self.velocity[names] = np.where(elapsed > 0, latest + INERTIA * (velocity - latest), velocity)
        self.centre[names] = ellipses.centres
        self.shape[names] = ellipses.covariances / scale
        self.frame[names] = frame
        return ellipses.distances(pixels).argmin(0)

    def _parting(self, names: list[int], targets: list[int]) -> list[tuple[int, int]]:
        """Which object goes to which tracklet. Those left over have gone."""
        if len(names) == 1 or len(set(targets)) <= (len(targets) == len(names)):
            return list(zip(names, targets, strict=False))
        costs = np.array([self._parting_costs(names, target) for target in targets]).T
        chosen, columns = linear_sum_assignment(costs)
        return [(names[index], targets[column]) for index, column in zip(chosen, columns, strict=True)]

    def _parting_costs(self, names: list[int], target: int) -> np.ndarray:
        first = int(self.tracklets.rows_of(target)[0])
        elapsed = self.detections.frame[first] - self.frame[names[0]]
        wandering = np.eye(self.detections.n_axes) * (self.scales.sizes.width / 4) ** 2 * elapsed
        spread = self.detections.covariance[first] + wandering
        start = Ellipses(self.detections.position[first, None].astype(float), spread[None])
        return np.log1p(start.distances(self.centre[names] + self.velocity[names] * elapsed)[0])

"""Walk the objects through the tracklets in the order of time, deciding who is who wherever they part."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from napari_gops.arrays import median_row
from napari_gops.detection.background.contacts import Bodies, ContactParameters, share_blob
from napari_gops.detection.background.counting import Clip, Flow
from napari_gops.detection.background.ellipses import Ellipses, distances
from napari_gops.detection.background.evidence import Scan
from napari_gops.detection.background.features import Features
from napari_gops.detection.background.parts import Parts, Share
from napari_gops.detection.background.tracklets import RECENT, Tracklets
from napari_gops.objects.outlines import Outlines
from napari_gops.progress import Progress

MEMORY = 40  # frames of an object's shape that count against new ones


class Followed(NamedTuple):
    outlines: Outlines
    """In working pixels. Their motions are identities, from 0."""
    feature_owner: np.ndarray
    """The identity under each row of the features, or −1."""
    blob: np.ndarray
    """For each detection, the blob that it has to itself, or −1."""


class Follower:
    def __init__(
        self, scan: Scan, tracklets: Tracklets, flow: Flow, clip: Clip, parameters: ContactParameters
    ) -> None:
        self.blobs, self.features, self.tracklets, self.flow = scan.blobs, scan.features, tracklets, flow
        self.sizes, self.clip, self.parameters = clip.sizes, clip, parameters
        self.identity = np.full(len(self.blobs.area), -1, np.int32)
        self.parts = Parts(self.blobs)
        self.feature_owner = np.full(len(self.features.track), -1, np.int32)
        self.track_owner = np.full(self.features.track.max(initial=-1) + 1, -1)
        self.by_blob = np.argsort(self.features.blob, kind="stable")
        self.feature_starts = np.searchsorted(
            self.features.blob[self.by_blob], np.arange(len(self.identity) + 1)
        )
        count, self.n_bodies = flow.n_paths, 0
        self.bodies = Bodies(
            np.zeros((count, 2)), np.zeros((count, 2)), np.zeros((count, 2, 2)), np.zeros(count, int)
        )
        self.n_alone = np.zeros(count, int)
        """The frames in which each has had a blob to itself."""
        self.axes = np.linalg.eigvalsh(self.blobs.covariance)

    def follow(self, progress: Progress) -> Followed:
        arriving: defaultdict[int, list[int]] = defaultdict(list)
        onward: defaultdict[int, list[int]] = defaultdict(list)
        for source, target in zip(self.flow.source.tolist(), self.flow.target.tolist(), strict=True):
            onward[source].append(target)
        used = np.flatnonzero(self.flow.counts).tolist()
        for done, tracklet in enumerate(used):
            progress.report("Keeping objects apart", done, len(used))
            rows, bodies = self.tracklets.blobs_of(tracklet), arriving.pop(tracklet, [])
            bodies += self._newcomers(int(rows[0]), bodies, self.flow.counts[tracklet] - len(bodies))
            if len(bodies) == 1:
                self._alone(bodies[0], rows)
            else:
                self._together(np.array(bodies), rows, progress)
            for body, target in self._parting(bodies, onward[tracklet]):
                arriving[target].append(body)
        alone = self.identity[self.features.blob]
        whole, parts = self._outlines(), self.parts.outlines()
        blob = np.r_[np.flatnonzero(self.identity >= 0), np.full(len(parts), -1)]
        return Followed(
            Outlines.joined([whole, parts]),
            np.where(alone >= 0, alone, self.feature_owner),
            blob[np.argsort(np.r_[whole.frame, parts.frame], kind="stable")],
        )

    def _outlines(self) -> Outlines:
        blobs, rows = self.blobs, np.flatnonzero(self.identity >= 0)
        box = blobs.box[rows]
        return Outlines(
            blobs.frame[rows],
            self.identity[rows],
            blobs.centre[rows],
            box,
            blobs.area[rows],
            np.ones(len(rows), np.float32),
            inferred=np.zeros(len(rows), bool),
            painted=np.zeros(len(rows), bool),
            bitmap_shape=(box[:, 2:] - box[:, :2])[:, ::-1],
            bitmap_start=blobs.bitmap_start[rows],
            bits=blobs.bits,
        )

    def _features_on(self, row: int) -> np.ndarray:
        return self.by_blob[self.feature_starts[row] : self.feature_starts[row + 1]]

    def _newcomers(self, row: int, known: list[int], count: int) -> list[int]:
        """They begin where the blob is least explained, with the usual shape."""
        new = list(range(self.n_bodies, self.n_bodies + count))
        if not new:
            return new
        long, short = self.sizes.variances
        turn, bodies = np.linalg.eigh(self.blobs.covariance[row])[1], self.bodies
        covariance = np.diag([short, long]) if self.sizes.upright else (turn * [short, long]) @ turn.T
        bodies.centre[new], bodies.covariance[new] = self.blobs.centre[row], covariance
        bodies.frame[new], self.n_bodies = self.blobs.frame[row], self.n_bodies + count
        if len(known) + count > 1:
            pixels = self.blobs.pixels(row)
            for placed, body in enumerate(new):
                centres = bodies.centre[known + new[:placed] or [body]]
                farthest = distances(Ellipses(centres, np.array([covariance] * len(centres))), pixels).min(0)
                bodies.centre[body] = pixels[np.argsort(farthest)[int(0.9 * len(pixels))]]
        return new

    def _alone(self, body: int, rows: np.ndarray) -> None:
        blobs, last, (centre, velocity, covariance, frame) = self.blobs, int(rows[-1]), self.bodies
        self.identity[rows] = body
        if steps := min(len(rows) - 1, RECENT):
            recent = (blobs.centre[last] - blobs.centre[rows[-1 - steps]]) / steps
            velocity[body] += (recent - velocity[body]) * steps / RECENT
        centre[body], frame[body] = blobs.centre[last], blobs.frame[last]
        if not self.sizes.upright:
            latest = rows[-MEMORY:]
            share = len(latest) / (len(latest) + min(self.n_alone[body], MEMORY))
            (old, _), (_, turn) = np.linalg.eigh([covariance[body], blobs.covariance[last]])
            axes = old * (1 - share) + median_row(self.axes[latest]) / self.sizes.area * share
            covariance[body] = (turn * axes) @ turn.T
        self.n_alone[body] += len(rows)
        self.track_owner[self.features.track[self._features_on(last)]] = body

    def _together(self, names: np.ndarray, rows: np.ndarray, progress: Progress) -> None:
        bodies = self.bodies.select(names)
        for row, frame in zip(rows.tolist(), self.blobs.frame[rows].tolist(), strict=True):
            progress.check()
            on_blob, pixels = self._features_on(row), self.blobs.pixels(row)
            features = Features(*(column.take(on_blob, axis=0) for column in self.features))
            owned = self.track_owner[features.track] == names[:, None]
            part, owners = share_blob(bodies, frame, pixels, features, owned, self.sizes, self.parameters)
            self.track_owner[features.track] = self.feature_owner[on_blob] = names[owners]
            self.parts.add(Share(row, names, bodies.centre.copy(), pixels, part))
        for column, new in zip(self.bodies, bodies, strict=True):
            column[names] = new

    def _parting(self, names: list[int], targets: list[int]) -> list[tuple[int, int]]:
        """Which body goes to which tracklet. Those left over have gone."""
        if len(names) == 1 or len(set(targets)) <= (len(targets) == len(names)):
            return list(zip(names, targets, strict=False))
        bodies = self.bodies.select(np.array(names))
        costs = np.array([self._parting_costs(bodies, target) for target in targets]).T
        chosen, columns = linear_sum_assignment(costs)
        return [(names[index], targets[column]) for index, column in zip(chosen, columns, strict=True)]

    def _parting_costs(self, bodies: Bodies, target: int) -> np.ndarray:
        blobs, first = self.blobs, int(self.tracklets.blobs_of(target)[0])
        elapsed = blobs.frame[first] - bodies.frame[0]
        spread = blobs.covariance[first] + np.eye(2) * self.sizes.area / 16 * elapsed
        start = Ellipses(blobs.centre[first][None].astype(float), spread[None])
        return np.log1p(distances(start, bodies.centre + bodies.velocity * elapsed)[0])

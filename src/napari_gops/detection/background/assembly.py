"""From linked outlines in working pixels to what a result holds: outlines, tracks and labels at full size."""

from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from napari_gops.arrays import offsets_of, ranges
from napari_gops.detection.background.drift import Landmarks
from napari_gops.detection.background.evidence import Scan
from napari_gops.detection.background.features import Features
from napari_gops.detection.background.sampling import SampledScene
from napari_gops.detection.background.scan import BackgroundDetector
from napari_gops.detection.background.steadying import steadied
from napari_gops.detection.background.subtraction import as_rgb, eight_bit, grey_of
from napari_gops.linking.assembly import Linked
from napari_gops.motion.frames import Frames, Size
from napari_gops.motion.region import allowed_at
from napari_gops.objects.labelling import BACKGROUND, UNASSIGNED, Labelling
from napari_gops.objects.outlines import Outlines, keys_of
from napari_gops.objects.regions import Table
from napari_gops.objects.trajectories import Trajectories
from napari_gops.progress import Progress


def enlarged(points: np.ndarray, enlargement: np.ndarray) -> np.ndarray:
    return ((points + 0.5) * enlargement - 0.5).astype(np.float32)


def at_full_size(outlines: Table, enlargement: np.ndarray) -> Table:
    return replace(
        outlines,
        position=enlarged(outlines.position, enlargement),
        box=np.rint(outlines.box * np.tile(enlargement, 2)).astype(np.int32),
        area=(outlines.area * enlargement.prod()).astype(np.float32),
    )


def cameras_at_full_size(cameras: np.ndarray, sampled: SampledScene, frames: Frames) -> np.ndarray:
    """(F, 2, 3) for the whole clip. Outside the frames that were read, the camera holds still."""
    x, y = np.divide(frames.size, sampled.view.size)
    enlarge = np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])
    # Only the departure from rest is scaled, so that a camera at rest stays exactly so.
    enlarged = np.eye(2, 3) + enlarge[:2, :2] @ (cameras - np.eye(2, 3)) @ np.linalg.inv(enlarge)
    nearest = (np.arange(len(frames)) - sampled.span.start).clip(0, len(cameras) - 1)
    return enlarged[nearest].astype(np.float32)


def outlines_and_tracks(
    linked: Linked, scanned: Scan, enlargement: np.ndarray, n_frames: int, is_tracked: np.ndarray
) -> tuple[Outlines, Trajectories, np.ndarray]:
    """The outlines, steadied by their features; the tracks of those, in the frames that `is_tracked`
    marks; and each track's label.
    """
    features = scanned.features
    labels = _feature_labels(features, linked)
    stepping = (labels > BACKGROUND) & np.isfinite(features.step[:, 0])
    keys = keys_of(labels[stepping], scanned.blobs.frame[features.blob[stepping]])
    outlines = steadied(linked.outlines, keys, features.step[stepping], features.mismatch[stepping])
    labels[~is_tracked[scanned.blobs.frame][features.blob]] = UNASSIGNED
    return at_full_size(outlines, enlargement), *_object_tracks(scanned, labels, enlargement, n_frames)


def _feature_labels(features: Features, linked: Linked) -> np.ndarray:
    """For each row of the features, the motion of the outline that it lies on."""
    (seen,) = np.nonzero(~linked.outlines.inferred)
    seen = seen[np.argsort(linked.detection[seen], kind="stable")]
    first = np.searchsorted(linked.detection[seen], features.blob)
    counts = np.searchsorted(linked.detection[seen], features.blob, "right") - first
    labels = np.full(len(counts), UNASSIGNED, np.int32)
    labels[counts == 1] = linked.outlines.motion[seen[first[counts == 1]]]
    (shared,) = np.nonzero(counts > 1)
    rows = seen[ranges(first[shared], counts[shared])]
    shared = np.repeat(shared, counts[shared])
    is_on = linked.outlines.contain(rows, np.rint(features.point[shared]).astype(int))
    labels[shared[is_on]] = linked.outlines.motion[rows[is_on]]
    return labels


def _object_tracks(
    scanned: Scan, labels: np.ndarray, enlargement: np.ndarray, n_frames: int
) -> tuple[Trajectories, np.ndarray]:
    """From each feature row's label. A feature that slips from one object to another becomes two tracks."""
    features = scanned.features
    frames = scanned.blobs.frame[scanned.features.blob]
    rows = np.flatnonzero(labels > BACKGROUND)
    rows = rows[np.argsort(features.track[rows], kind="stable")]
    begins = np.ones(len(rows), bool)
    begins[1:] = (
        (np.diff(features.track[rows]) != 0) | (np.diff(labels[rows]) != 0) | (np.diff(frames[rows]) != 1)
    )
    firsts = rows[begins]
    lengths = np.diff(np.r_[np.flatnonzero(begins), len(rows)])
    rows = rows[np.repeat(lengths > 1, lengths)]
    points = enlarged(features.point[rows], enlargement)
    firsts = firsts[lengths > 1]
    offsets = offsets_of(lengths[lengths > 1])
    colours = scanned.colours[features.blob[firsts]]
    return Trajectories(offsets, frames[rows], points, n_frames, colours=colours), labels[firsts]


class Corners:
    """Those by which the camera was followed. A plain floor has none."""

    def __init__(self, detector: BackgroundDetector) -> None:
        sampled = detector.sampled
        picture = sampled.model.picture
        corners = Landmarks(grey_of(eight_bit(picture)), detector.parameters.sampling.drift).corners
        x, y = corners.astype(int).T
        # Corners that lie close together are thinned, so that the tracks sample the scene evenly.
        spacing = min(sampled.view.size) / detector.parameters.sampling.drift.n_cells
        is_used = ~np.tril(cdist(corners, corners) < spacing, -1).any(1) & sampled.has_landmarks
        if detector.region is not None:
            is_used &= allowed_at(detector.region, sampled.span.start, sampled.view.size)[y, x] > 0
        self._places = corners[is_used]
        self._colours = as_rgb(picture[y[is_used], x[is_used]])
        self._clip = detector.frames
        self._enlargement = np.divide(detector.frames.size, sampled.view.size)

    def __len__(self) -> int:
        return len(self._places)

    def tracks(
        self, cameras: np.ndarray, frames: range, outlines: Outlines, is_tracked: np.ndarray
    ) -> Trajectories:
        """In those of these `frames` that `is_tracked` marks, and unseen under an object."""
        is_kept = is_tracked[frames.start : frames.stop]
        numbers = (frames.start + np.flatnonzero(is_kept)).astype(np.int32)
        cameras = cameras[is_kept]
        rows = is_tracked[outlines.frame]
        when = numbers.searchsorted(outlines.frame[rows])
        left, top, right, bottom = np.ascontiguousarray(outlines.box[rows].T)
        is_used = np.zeros(len(self), bool)
        seen_in = [np.empty(0, np.int32)]
        points = [np.empty((0, 2), np.float32)]
        for corner, place in enumerate(self._places):
            path = enlarged(cameras[:, :, :2] @ place + cameras[:, :, 2], self._enlargement)
            seen = np.all((path >= 0) & (path <= np.subtract(self._clip.size, 1)), axis=1)
            across, down = path[when].T
            seen[when[(left <= across + 1) & (across < right) & (top <= down + 1) & (down < bottom)]] = False
            is_used[corner] = seen.sum() > 1
            if is_used[corner]:
                seen_in.append(numbers[seen])
                points.append(path[seen])
        offsets = np.cumsum([len(seen) for seen in seen_in], dtype=np.int64)
        colours = self._colours[is_used]
        return Trajectories(
            offsets, np.concatenate(seen_in), np.concatenate(points), len(self._clip), colours=colours
        )


def track_confidence(tracks: Trajectories, labels: np.ndarray, outlines: Outlines) -> np.ndarray:
    """A track is as sure as its object is at the least sure moment of the track's life."""
    unsure = outlines.select(outlines.confidence < 1)
    confidence = np.ones(len(tracks), np.float32)
    if len(unsure):
        order = np.argsort(keys := unsure.keys())
        (rows,) = np.isin(tracks.frames, unsure.frame).nonzero()
        track = np.searchsorted(tracks.offsets, rows, "right") - 1
        wanted = keys_of(labels[track], tracks.frames[rows])
        row = order.take(np.searchsorted(keys[order], wanted), mode="clip")
        then = keys[row] == wanted
        np.minimum.at(confidence, track[then], unsure.confidence[row[then]])
    return confidence


def joined_tracks(first: Trajectories, second: Trajectories) -> Trajectories:
    offsets = np.r_[first.offsets[:-1], second.offsets + first.offsets[-1]]
    frames = np.r_[first.frames, second.frames]
    points = np.r_[first.points, second.points]
    colours = np.r_[first.colours, second.colours]
    return Trajectories(offsets, frames, points, first.n_frames, colours=colours)


def label_by_outlines(tracks: Trajectories, outlines: Outlines, size: Size, progress: Progress) -> Labelling:
    """For tracks from elsewhere: each has the label that it lies on for most of its life."""
    votes = [np.empty(0, np.int64)]
    for frame in np.flatnonzero(np.bincount(tracks.frames)).tolist():
        progress.report("Labelling the tracks", frame, tracks.n_frames)
        seen, points = tracks.at(frame)
        x, y = np.rint(points[:, :2]).clip(0, np.subtract(size, 1)).astype(int).T
        votes.append(keys_of(seen, outlines.paint(frame, np.full(size[::-1], BACKGROUND, np.uint16))[y, x]))
    keys, counts = np.unique(np.concatenate(votes), return_counts=True)
    order = np.argsort(counts, kind="stable")
    track, label = np.divmod(keys[order], 1 << 32)
    labelling = Labelling(np.full(len(tracks), UNASSIGNED, np.int32), np.zeros(len(tracks), np.float32))
    labelling.labels[track] = label
    labelling.confidence[track] = counts[order] / tracks.lengths[track]
    return labelling

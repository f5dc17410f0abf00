"""From paths in working pixels to what a result holds: outlines, tracks and labels at full size."""

from dataclasses import replace

import numpy as np

from napari_gops.arrays import offsets_of, ranges
from napari_gops.detection.background.blobs import N_BANDS
from napari_gops.detection.background.evidence import Scan
from napari_gops.detection.background.survey import Survey
from napari_gops.motion.frames import Frames, Size
from napari_gops.motion.region import allowed_at
from napari_gops.objects.labelling import BACKGROUND, UNASSIGNED, Labelling
from napari_gops.objects.outlines import Outlines, keys_of
from napari_gops.objects.trajectories import Trajectories
from napari_gops.progress import Progress

N_MARKERS = 80  # points of the empty scene; enough to show it, and to carry its drift into the tracks


def enlarged(points: np.ndarray, enlargement: np.ndarray) -> np.ndarray:
    return ((points + 0.5) * enlargement - 0.5).astype(np.float32)


def at_full_size(detections: Outlines, enlargement: np.ndarray) -> Outlines:
    return replace(
        detections,
        position=enlarged(detections.position, enlargement),
        box=np.rint(detections.box * np.tile(enlargement, 2)).astype(np.int32),
        area=(detections.area * enlargement.prod()).astype(np.float32),
    )


def cameras_at_full_size(cameras: np.ndarray, survey: Survey, frames: Frames) -> np.ndarray:
    """(F, 2, 3) for the whole clip. Outside the frames that were read, the camera holds still."""
    x, y = np.divide(frames.size, survey.view.size)
    enlarge = np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])
    # Only the departure from rest is scaled, so that a camera at rest stays exactly so.
    enlarged = np.eye(2, 3) + enlarge[:2, :2] @ (cameras - np.eye(2, 3)) @ np.linalg.inv(enlarge)
    nearest = (np.arange(len(frames)) - survey.span.start).clip(0, len(cameras) - 1)
    return enlarged[nearest].astype(np.float32)


def with_gaps_filled(detections: Outlines, hidden: np.ndarray) -> Outlines:
    """Inferred rows, on a straight line from each row to the next of its object, where `hidden` says so."""
    order = np.argsort(detections.keys())
    missing = np.diff(detections.frame[order]) - 1
    gaps = np.flatnonzero((np.diff(detections.motion[order]) == 0) & (missing > 0) & hidden[order[1:]])
    before, after = (np.repeat(order[gaps + side], missing[gaps]) for side in (0, 1))
    elapsed = ranges(np.ones_like(gaps), missing[gaps])
    shift = (detections.position[after] - detections.position[before]) * (
        elapsed / np.repeat(missing[gaps] + 1, missing[gaps])
    )[:, None]
    guesses = detections.select(before)
    guesses = replace(
        guesses,
        frame=(guesses.frame + elapsed).astype(np.int32),
        position=(guesses.position + shift).astype(np.float32),
        box=(guesses.box + np.tile(np.rint(shift), 2)).clip(min=0).astype(np.int32),
        confidence=np.ones(len(before), np.float32),
        inferred=np.ones(len(before), bool),
    )
    return Outlines.joined([detections, guesses.compacted()])


def object_tracks(
    scanned: Scan, labels: np.ndarray, enlargement: np.ndarray, n_frames: int
) -> tuple[Trajectories, np.ndarray]:
    """From each feature row's label. A feature that slips from one object to another becomes two tracks."""
    features, frames = scanned.features, scanned.blobs.frame[scanned.features.blob]
    rows = np.flatnonzero(labels > BACKGROUND)
    rows = rows[np.argsort(features.track[rows], kind="stable")]
    begins = np.ones(len(rows), bool)
    begins[1:] = (
        (np.diff(features.track[rows]) != 0) | (np.diff(labels[rows]) != 0) | (np.diff(frames[rows]) != 1)
    )
    firsts, lengths = rows[begins], np.diff(np.r_[np.flatnonzero(begins), len(rows)])
    rows = rows[np.repeat(lengths > 1, lengths)]
    points = enlarged(features.point[rows], enlargement)
    firsts, offsets = firsts[lengths > 1], offsets_of(lengths[lengths > 1])
    bands = scanned.blobs.colours[features.blob[firsts]]
    colours = _as_rgb(bands.reshape(len(bands), N_BANDS, bands.shape[1] // N_BANDS).mean(1))
    return Trajectories(offsets, frames[rows], points, n_frames, colours=colours), labels[firsts]


def _as_rgb(colours: np.ndarray) -> np.ndarray:
    return np.broadcast_to(colours.clip(0, 255).round(), (len(colours), 3)).astype(np.uint8)


def background_tracks(
    cameras: np.ndarray,
    survey: Survey,
    detections: Outlines,
    frames: Frames,
    region: np.ndarray | None,
) -> Trajectories:
    """A grid of points of the empty scene, as the camera carries them, unseen where an object covers them."""
    span, size, colours = survey.span, survey.view.size, []
    allowed = np.ones(size[::-1], bool) if region is None else allowed_at(region, span.start, size) > 0
    spacing = max(np.sqrt(allowed.sum() / N_MARKERS), 1)
    x, y = np.meshgrid(*(np.arange(min(spacing, side) / 2, side, spacing).astype(int) for side in size))
    enlargement, seen_in, points = np.divide(frames.size, size), [], []
    left, top, right, bottom = np.ascontiguousarray(detections.box.T)
    for marker in np.c_[x[allowed[y, x]], y[allowed[y, x]]]:
        path = enlarged(cameras[:, :, :2] @ marker + cameras[:, :, 2], enlargement)
        seen = np.all((path >= 0) & (path <= np.subtract(frames.size, 1)), axis=1)
        across, down = path[detections.frame - span.start].T
        covered = (left <= across + 1) & (across < right) & (top <= down + 1) & (down < bottom)
        seen[detections.frame[covered] - span.start] = False
        if seen.sum() > 1:
            seen_in.append((np.flatnonzero(seen) + span.start).astype(np.int32))
            points.append(path[seen])
            colours.append(survey.empty_scene.picture[marker[1], marker[0]])
    return Trajectories(
        offsets_of(np.array([len(seen) for seen in seen_in], int)),
        np.concatenate([np.empty(0, np.int32), *seen_in]),
        np.concatenate([np.empty((0, 2), np.float32), *points]),
        len(frames),
        colours=_as_rgb(np.reshape(colours, (-1, survey.empty_scene.picture.shape[2]))),
    )


def joined_tracks(first: Trajectories, second: Trajectories) -> Trajectories:
    offsets = np.r_[first.offsets[:-1], second.offsets + first.offsets[-1]]
    frames, points = np.r_[first.frames, second.frames], np.r_[first.points, second.points]
    colours = np.r_[first.colours, second.colours]
    return Trajectories(offsets, frames, points, first.n_frames, colours=colours)


def label_by_outlines(
    tracks: Trajectories, detections: Outlines, size: Size, progress: Progress
) -> Labelling:
    """For tracks from elsewhere: each has the label that it lies on for most of its life."""
    votes = [np.empty(0, np.int64)]
    for frame in np.flatnonzero(np.bincount(tracks.frames)).tolist():
        progress.report("Labelling the tracks", frame, tracks.n_frames)
        seen, points = tracks.at(frame)
        x, y = np.rint(points[:, :2]).clip(0, np.subtract(size, 1)).astype(int).T
        votes.append(keys_of(seen, detections.paint(frame, np.full(size[::-1], BACKGROUND, np.uint16))[y, x]))
    keys, counts = np.unique(np.concatenate(votes), return_counts=True)
    order = np.argsort(counts, kind="stable")
    track, label = np.divmod(keys[order], 1 << 32)
    labelling = Labelling(np.full(len(tracks), UNASSIGNED, np.int32), np.zeros(len(tracks), np.float32))
    labelling.labels[track], labelling.confidence[track] = label, counts[order] / tracks.lengths[track]
    return labelling

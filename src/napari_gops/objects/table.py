"""What a user thinks in: where each object is in each frame, however it was found."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter1d

from napari_gops.arrays import freeze_arrays, is_among
from napari_gops.objects.labelling import BACKGROUND, UNASSIGNED
from napari_gops.objects.outlines import Outlines, keys_of
from napari_gops.objects.trajectories import Trajectories
from napari_gops.objects.transforms import Transforms, fit_transforms, moved
from napari_gops.progress import Progress

SETTLING = 15  # frames, as a Gaussian's σ, over which a centroid follows a change in a motion's tracks


@dataclass(frozen=True, eq=False, repr=False)
class Objects:
    """A row for each motion and frame in which it is seen, sorted by motion and then by frame.

    All is in pixels. The background has rows where it has tracks.
    """

    motion: np.ndarray
    frame: np.ndarray
    position: np.ndarray
    """(R, 2 or 3) x, y and perhaps z of its centre."""
    step: np.ndarray
    """(R, 2 or 3) how far it moves by the next frame. NaN if it is not followed there."""
    box: np.ndarray
    """(R, 4) the left, top, right and bottom edges of its outline, or else of its tracks. In 3D, as seen
    along z."""
    area: np.ndarray
    """(R,) pixels, or voxels in 3D. NaN where no outline is stored."""
    confidence: np.ndarray
    """(R,) from 0 to 1: that this is the same object as in its row before."""
    inferred: np.ndarray
    """(R,) whether it was hidden, so that its place is a guess."""

    def __post_init__(self) -> None:
        freeze_arrays(self)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        whole = cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))
        keys = whole.keys()
        return whole if np.all(keys[1:] >= keys[:-1]) else whole.select(np.argsort(keys, kind="stable"))

    def __len__(self) -> int:
        return len(self.frame)

    def __repr__(self) -> str:
        return f"<Objects: {len(self)} rows>"

    def rows_of(self, motion: int) -> slice:
        # Keys of another type would have the whole column converted for each call.
        return slice(*np.searchsorted(self.motion, np.array([motion, motion + 1], self.motion.dtype)))

    def select(self, rows: np.ndarray | slice) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def without_background(self) -> Self:
        """A view, which takes no memory."""
        return self.select(slice(self.rows_of(BACKGROUND).stop, None))

    def keys(self) -> np.ndarray:
        return keys_of(self.motion, self.frame)


def find_objects(
    tracks: Trajectories, labels: np.ndarray, outlines: Outlines, spacing: ArrayLike, progress: Progress
) -> Objects:
    """From the stored outlines where there are any, and elsewhere from the tracks.

    `spacing` is a pixel's size along each axis: a body turns as a rigid one only in true proportions.
    """
    spacing = np.abs(np.broadcast_to(spacing, tracks.points.shape[1:]))
    if not len(outlines):
        return _from_tracks(tracks, labels, spacing, progress)
    stored = _stored_keys(outlines)
    needed = np.isin(labels, labels[_lacks_outlines(tracks, labels, stored, labels != UNASSIGNED)])
    outlined = from_outlines(outlines)
    if not needed.any():
        return outlined
    tracked = _from_tracks(tracks.select(needed), labels[needed], spacing, progress)
    keys = tracked.keys()
    # From an outline to a row that has none, only the tracks tell the step: the two have different centres.
    leads_to_tracks = is_among(keys, outlined.keys()) & ~is_among(keys + 1, stored)
    step = outlined.step.copy()
    step[outlined.keys().searchsorted(keys[leads_to_tracks])] = tracked.step[leads_to_tracks]
    return Objects.joined([tracked.select(~is_among(keys, stored)), replace(outlined, step=step)])


def are_all_outlined(tracks: Trajectories, labels: np.ndarray, outlines: Outlines) -> bool:
    """Whether each object has a stored outline in every frame in which it has a track."""
    return not _lacks_outlines(tracks, labels, _stored_keys(outlines), labels > BACKGROUND).any()


def _stored_keys(outlines: Outlines) -> np.ndarray:
    """Sorted, and each once."""
    keys = outlines.keys()[outlines.motion > BACKGROUND]
    keys.sort()
    return keys[np.diff(keys, prepend=-1) != 0]


def _lacks_outlines(
    tracks: Trajectories, labels: np.ndarray, stored: np.ndarray, is_asked: np.ndarray
) -> np.ndarray:
    """Which of the tracks that `is_asked` marks are seen in a frame in which their motion has no outline."""
    is_asked = is_asked & (tracks.lengths > 0)
    lacks = is_asked & (labels <= BACKGROUND)
    (own,) = np.nonzero(is_asked & ~lacks)
    first, last = (keys_of(labels[own], end) for end in tracks.spans[own].T)
    # Most tracks lie within an unbroken run of outlines, which their two ends show.
    doubtful = own[stored.searchsorted(last, "right") - stored.searchsorted(first) <= last - first]
    rest = tracks.select(doubtful)
    owner = doubtful[rest.track_of_rows()]
    lacks[owner[~is_among(keys_of(labels[owner], rest.frames), stored)]] = True
    return lacks


def from_outlines(outlines: Outlines) -> Objects:
    """Several outlines in one frame, as after a merge, count as one. A guess gives way to a sighting."""
    (rows,) = np.nonzero((outlines.motion > BACKGROUND) & (outlines.area > 0))
    keys = outlines.keys()[rows]
    order = np.argsort(keys, kind="stable")
    rows = rows[order]
    keys = keys[order]
    begins = np.diff(keys, prepend=-1) != 0
    firsts = rows[begins]
    n_axes = outlines.n_axes
    position = outlines.position.take(firsts, axis=0).astype(float)
    box = outlines.box.take(firsts, axis=0).take([0, 1, n_axes, n_axes + 1], axis=1).astype(np.float32)
    area = outlines.area[firsts]
    if not begins.all():
        is_piece = ~(begins & np.roll(begins, -1))
        wholes = np.flatnonzero(is_piece[begins])
        firsts[wholes], position[wholes], box[wholes], area[wholes] = _of_pieces(outlines, rows[is_piece])
    step = np.full(position.shape, np.nan)
    np.subtract(position[1:], position[:-1], out=step[:-1], where=(np.diff(keys[begins]) == 1)[:, None])
    return Objects(
        outlines.motion[firsts],
        outlines.frame[firsts],
        position,
        step,
        box,
        area,
        outlines.confidence[firsts],
        outlines.inferred[firsts],
    )


def _of_pieces(outlines: Outlines, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """For each motion and frame among these rows: its main piece's row, and its position, box and area."""
    shown = outlines.select(rows)
    order = np.lexsort((-shown.area, shown.inferred, shown.keys()))
    begins = np.diff(shown.keys()[order], prepend=-1) != 0
    rows = rows[order[begins | ~shown.inferred[order]]]
    shown = outlines.select(rows)
    firsts = np.flatnonzero(np.diff(shown.keys(), prepend=-1))
    # A piece's own position was fitted or steadied as if it were the whole, so its pixels decide.
    centres = shown.position.astype(float)
    n_pieces = np.diff(firsts, append=len(shown))
    for row in np.flatnonzero(np.repeat(n_pieces > 1, n_pieces)).tolist():
        centres[row] = shown.centroid(row)
    weights = shown.area.astype(float)[:, None]
    position = np.add.reduceat(centres * weights, firsts) / np.add.reduceat(weights, firsts)
    low = np.minimum.reduceat(shown.box[:, :2], firsts)
    high = np.maximum.reduceat(shown.box[:, shown.n_axes :][:, :2], firsts)
    return rows[firsts], position, np.c_[low, high], np.add.reduceat(shown.area, firsts)


def _from_tracks(
    tracks: Trajectories, labels: np.ndarray, spacing: np.ndarray, progress: Progress
) -> Objects:
    fitted = fit_transforms(tracks, labels, spacing, progress)
    position = np.empty_like(fitted.mean)
    for motion in np.unique(fitted.motion):
        progress.check()
        rows = fitted.rows_of(motion)
        position[rows] = _steady_centroid(Transforms(*(column[rows] for column in fitted)))
    # Smoothing may lag behind a body whose tracks change fast, and must not leave it.
    position = position.clip(fitted.low, fitted.high)
    step = np.where(fitted.linked[:, None], moved(fitted.transform, position) - position, np.nan)
    position, step, low, high = (values / spacing for values in (position, step, fitted.low, fitted.high))
    box = np.c_[low[:, :2], high[:, :2] + 1].astype(np.float32)
    area, sure = np.full(len(box), np.nan, np.float32), np.ones(len(box), np.float32)
    return Objects(fitted.motion, fitted.frame, position, step, box, area, sure, np.zeros(len(box), bool))


def _steady_centroid(fitted: Transforms) -> np.ndarray:
    """The mean of the tracks, with the jumps that it makes as tracks start and end spread over time."""
    jumps = fitted.mean[1:] - moved(fitted.transform, fitted.mean)[:-1]
    offset = np.cumsum(np.r_[np.zeros_like(fitted.mean[:1]), jumps], axis=0)
    unbroken = np.split(offset, np.flatnonzero(~fitted.linked[:-1]) + 1)
    return fitted.mean - offset + np.concatenate([_smoothed(run) for run in unbroken])


def _smoothed(values: np.ndarray) -> np.ndarray:
    """An odd reflection keeps a trend, such as a pan's, right up to the ends."""
    margin = 4 * SETTLING
    padded = np.pad(values, ((margin, margin), (0, 0)), mode="reflect", reflect_type="odd")
    return gaussian_filter1d(padded, SETTLING, axis=0)[margin:-margin]

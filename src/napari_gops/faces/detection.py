"""Finding frontal faces in pictures, with the cascade of local binary patterns that scikit-image ships.

A box is the x and y of its centre, and its side, in pixels.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np
from skimage.data import lbp_frontal_face_cascade_filename
from skimage.feature import Cascade

from napari_gops.faces.lighting import BandPass, normalise_lighting
from napari_gops.progress import Progress
from napari_gops.subspace.clustering import evenly

WINDOW = 24  # pixels; the cascade's own
FACE_WIDTH = 0.8  # of the box; its sides show what is behind the head
N_PROBED = 12  # pictures that tell photos from crops
STEADIED = 8  # detections over which a box is averaged; more would lag a face that comes nearer
TEMPLATE = 40  # pixels; the side at which a face is followed

Reader = Callable[[int], np.ndarray | None]
"""Gives a grey picture by its index, or None if it is damaged."""


@dataclass(frozen=True)
class Detection:
    """How faces are found."""

    scale_step: float = 1.15
    """Between the sizes of window."""
    fewest_windows: int = 5
    """A face fires many windows round it, and a chance pattern few."""
    detail: BandPass = field(default=BandPass(0.5, (1.5, 1.5), 2))
    """By which a face is followed."""
    same_face: float = 0.75
    """The correlation above which the next picture shows the same face in the same scene, as in a video."""
    sag: float = 0.15
    """A face whose last match was weak may match worse than `same_face`, by this much less than it did.
    A swinging light or compression wears a match down by degrees, where a cut drops it at once."""
    reach: float = 0.25
    """How far a face may move between frames, as a share of its side."""
    longest_gap: int = 30
    """The most frames through which a face is followed while the cascade misses it, as under a low light."""


class Found(NamedTuple):
    box: np.ndarray
    track: int
    """The same for a face for as long as it is followed."""
    n_detections: int = 1
    gap: int = 0
    """The pictures since the cascade last found it."""
    correlation: float = 1.0
    """With the picture from which it was followed."""


def are_photos(read: Reader, count: int, smallest: float, parameters: Detection, progress: Progress) -> bool:
    """Whether a quarter of a sample show a face that takes up only a small part of the picture."""
    detector, sample, shown = _Detector(smallest, parameters), evenly(count, N_PROBED), 0
    for done, index in enumerate(sample.tolist()):
        progress.report("Looking for faces", done, len(sample))
        if (picture := read(index)) is not None and min(picture.shape) > 2 * WINDOW:
            sides = detector.boxes(picture)[:, 2]
            shown += len(sides) > 0 and 3 * sides.max() ** 2 < picture.size
        if 4 * shown >= len(sample):
            return True
    return False


def find_faces(
    read: Reader, count: int, smallest: float, parameters: Detection, progress: Progress
) -> list[list[Found]]:
    """The faces in each picture, from left to right.

    Where one picture continues the last, faces are followed both ways. That steadies their boxes, and
    bridges the frames in which the cascade misses them.
    """
    detector, numbers, previous = _Detector(smallest, parameters), itertools.count(), None
    found: list[list[Found]] = []
    for index in range(count):
        progress.report("Finding faces", index, count)
        picture, faces = read(index), list[Found]()
        for face in found[-1] if found else []:
            moved = _follow(previous, picture, face, parameters)
            if moved is not None and not any(_overlap(moved.box, other.box) for other in faces):
                faces.append(moved)
        for box in [] if picture is None else detector.boxes(picture):
            place = next((place for place, face in enumerate(faces) if _overlap(box, face.box)), None)
            if place is None:
                earlier, met = _trace_back(read, picture, box, found, parameters)
                since = [*found[len(found) - len(earlier) :], faces]
                taken = {face.track for row in since for face in row}
                track = next(numbers) if met is None or met in taken else met
                for row, traced in zip(since, [*earlier, box], strict=True):
                    row.append(Found(traced, track))
            else:
                face, seen = faces[place], faces[place].n_detections + 1
                steadied = face.box + (box - face.box) / min(seen, STEADIED)
                faces[place] = face._replace(box=steadied, n_detections=seen, gap=0)
        found.append([face for face in faces if face.gap <= parameters.longest_gap])
        previous = picture
    return [sorted(faces, key=lambda face: face.box[0]) for faces in found]


def corners(faces: list[Found]) -> np.ndarray:
    """(N, 4) The left, top, right and bottom of each face."""
    boxes = np.reshape([face.box for face in faces], (-1, 3))
    half = boxes[:, 2:] / 2 * (FACE_WIDTH, 1)
    return np.c_[boxes[:, :2] - half, boxes[:, :2] + half]


def successions(
    pictures: np.ndarray, edges: np.ndarray, tracks: np.ndarray, parameters: Detection
) -> list[tuple[int, int]]:
    """Where a face was lost and another soon began in its place: the indices of the two.

    That is a cut to someone else, or a break in one person's track. The faces come in the order of their
    (N,) `pictures`, with their (N, 4) `corners` as `edges`.
    """
    _, firsts, owners, lengths = np.unique(tracks, return_index=True, return_inverse=True, return_counts=True)
    lasts = np.sort(len(tracks) - 1 - np.unique(tracks[::-1], return_index=True)[1])
    is_followed = lengths[owners] > 1  # one of the two must be, since an album's portraits share a place too
    boxes = np.c_[(edges[:, :2] + edges[:, 2:]) / 2, edges[:, 3] - edges[:, 1]]
    starts, stops = np.searchsorted(pictures[lasts], pictures[firsts] - [[parameters.longest_gap], [0]])
    n_followed = np.r_[0, is_followed[lasts].cumsum()]
    possible = is_followed[firsts] | (n_followed[stops] > n_followed[starts])  # few are, in a large album
    pairs = []
    for first, start, stop in np.c_[firsts, starts, stops][possible].tolist():
        recent = lasts[start:stop]
        lost = recent[_overlap(boxes[recent], boxes[first])]
        if len(lost) and is_followed[[lost[-1], first]].any():
            pairs.append((int(lost[-1]), first))
    return pairs


class _Detector:
    def __init__(self, smallest: float, parameters: Detection) -> None:
        self._cascade = Cascade(lbp_frontal_face_cascade_filename())
        self._smallest, self._parameters = smallest, parameters

    def boxes(self, picture: np.ndarray) -> np.ndarray:
        """(faces, 3) Each is the mean of the windows round the one that has the most neighbours."""
        shrink = min(WINDOW / (self._smallest * min(picture.shape)), 1)
        small = cv2.resize(picture, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        if min(small.shape) <= WINDOW or not np.ptp(small):
            return np.empty((0, 3))
        # The cascade's own grouping reports one face several times over, so it is told to join nothing.
        hits = self._cascade.detect_multi_scale(
            ((small - small.min()) / np.ptp(small)).astype(np.float32),
            self._parameters.scale_step,
            step_ratio=1,
            min_size=(WINDOW, WINDOW),
            max_size=(min(small.shape),) * 2,
            min_neighbor_number=0,
            intersection_score_threshold=2,
        )
        windows = np.reshape([(hit["c"], hit["r"], hit["width"]) for hit in hits], (-1, 3)).astype(float)
        windows[:, :2] += windows[:, 2:] / 2
        windows, faces = windows / shrink - (0.5, 0.5, 0), []
        while len(windows):
            near = (np.abs(windows[:, None] - windows) < windows[:, None, 2:] * (0.2, 0.2, 0.4)).all(2)
            best = near[near.sum(1).argmax()]
            if best.sum() < self._parameters.fewest_windows:
                break
            faces.append(windows[best].mean(0))
            windows = windows[~best & ~_overlap(windows, faces[-1])]
        return np.reshape(faces, (-1, 3))


def _overlap(boxes: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Whether either holds the other's centre."""
    return np.abs(boxes - box)[..., :2].max(-1) < np.maximum(boxes[..., 2], box[2]) / 2


def _follow(
    picture: np.ndarray | None, following: np.ndarray | None, face: Found, parameters: Detection
) -> Found | None:
    """The face in the following picture, if that shows it nearby."""
    if picture is None or following is None or picture.shape != following.shape:
        return None
    box = face.box
    margin, pixel = round(parameters.reach * TEMPLATE), box[2] / TEMPLATE
    side = TEMPLATE + 2 * margin
    patches = [
        cv2.resize(
            cv2.getRectSubPix(image, (round(side * pixel),) * 2, box[:2].tolist()),
            (side, side),
            interpolation=cv2.INTER_AREA,
        )
        for image in (picture, following)
    ]
    before, after = normalise_lighting(np.array(patches), parameters.detail)
    scores = cv2.matchTemplate(after, before[margin:-margin, margin:-margin], cv2.TM_CCORR_NORMED)
    # Enlarged, the peak lies between pixels, so that a slow movement is not rounded away.
    scores = cv2.resize(scores, None, fx=5, fy=5, interpolation=cv2.INTER_CUBIC)
    _, best, _, place = cv2.minMaxLoc(scores)
    # One sag at most, or a match could sink to nothing step by step.
    lowest = parameters.same_face - parameters.sag
    if best < np.clip(face.correlation - parameters.sag, lowest, parameters.same_face):
        return None
    shift = ((np.array(place) - 2) / 5 - margin) * pixel
    return face._replace(box=box + np.append(shift, 0), gap=face.gap + 1, correlation=best)


def _trace_back(
    read: Reader, picture: np.ndarray | None, box: np.ndarray, found: list[list[Found]], parameters: Detection
) -> tuple[list[np.ndarray], int | None]:
    """A newly detected face's boxes in the pictures just before, and the track that they lead back to."""
    earlier, face = list[np.ndarray](), Found(box, track=-1)
    for index in range(len(found))[: -parameters.longest_gap - 1 : -1]:
        later, picture = picture, read(index)
        if (traced := _follow(later, picture, face, parameters)) is None:
            break
        if met := [other.track for other in found[index] if _overlap(traced.box, other.box)]:
            return earlier, met[0]
        earlier.insert(0, traced.box)
        face = traced
    return earlier, None

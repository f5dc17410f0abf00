"""The step that most detections of a frame share, as when the stage moves. It needs no links."""

import numpy as np
from scipy.spatial.distance import cdist

from napari_gops.linking.matching import NONE, FrameIndex
from napari_gops.objects.detections import Detections

N_VOTERS = 32  # detections of each frame
N_VOTES = 16  # of each voter: its offsets to the nearest detections of the next frame
QUORUM = 6  # votes that must agree, as must a third of the voters; fewer may do so by chance
AGREEMENT = 0.25  # of the distance between neighbours, within which two offsets count as one
SIGNIFICANT = 4  # standard errors of the step; a few objects that go their own ways can reach less
AS_GOOD = 0.75  # of a count of votes or a distance; on a grid, several offsets are as good as each other


def common_drift(detections: Detections) -> np.ndarray:
    """(F + 1, axes) from frame 0 to each."""
    frame = detections.frame
    steps = np.zeros((frame[-1] + 2, detections.n_axes), np.float32)
    counts = np.bincount(frame, minlength=len(steps))
    rank = np.arange(len(frame)) - np.searchsorted(frame, frame)
    is_crowded = np.minimum(counts[frame], counts[frame + 1]) >= QUORUM
    (voters,) = np.nonzero(is_crowded & (rank % np.ceil(counts[frame] / N_VOTERS) == 0))
    if not len(voters):
        return steps
    index = FrameIndex(frame, detections.position)
    for own in np.split(voters, np.flatnonzero(np.diff(frame[voters])) + 1):
        places = detections.position[own]
        later = frame[own] + 1
        nearest = index.nearest(later, places, N_VOTES)
        misses = np.linalg.norm(detections.position[nearest[:, 0]] - places, axis=1)
        neighbours = detections.position[index.nearest(frame[own], places, 2)[:, 1]]
        tolerance = AGREEMENT * np.median(np.linalg.norm(neighbours - places, axis=1))
        # Where the step is small, it misleads nothing, and voting would only take time.
        if np.median(misses) < tolerance / 2:
            continue
        offsets = (detections.position[nearest] - places[:, None])[nearest != NONE]
        agree = cdist(offsets, offsets) < tolerance
        support = agree.sum(1)
        if support.max() < max(QUORUM, len(own) / 3):
            continue
        (strong,) = np.nonzero(support >= AS_GOOD * support.max())
        agreed = offsets[agree[strong[np.linalg.norm(offsets[strong], axis=1).argmin()]]]
        step = agreed.mean(0)
        if len(agreed) * step @ step < SIGNIFICANT**2 * agreed.var(0).sum():
            continue
        moved = places + step
        left = np.linalg.norm(detections.position[index.nearest(later, moved, 1)[:, 0]] - moved, axis=1)
        if np.median(left) < AS_GOOD * np.median(misses):
            steps[later[0]] = step
    return steps.cumsum(0)

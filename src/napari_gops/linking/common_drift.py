"""The step that most detections of a frame share, as when the stage moves. It needs no links."""

import numpy as np
from scipy.spatial.distance import cdist

from napari_gops.arrays import medians_by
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
    frames, group = np.unique(frame[voters], return_inverse=True)

    def usual_distance(onward: int, rank: int) -> np.ndarray:
        """In each of those frames, from a voter to its neighbour of this rank, so many frames on."""
        places = detections.position[voters]
        neighbours = index.nearest(frame[voters] + onward, places, rank)[:, -1]
        return medians_by(
            group, np.linalg.norm(detections.position[neighbours] - places, axis=1), len(frames)
        )

    misses = usual_distance(1, 1)
    tolerances = AGREEMENT * usual_distance(0, 2)
    starts = np.searchsorted(group, np.arange(len(frames) + 1))
    # Where the step is small, it misleads nothing, and voting would only take time.
    for row in np.flatnonzero(misses >= tolerances / 2).tolist():
        own = voters[starts[row] : starts[row + 1]]
        places = detections.position[own]
        later = frame[own] + 1
        nearest = index.nearest(later, places, N_VOTES)
        offsets = (detections.position[nearest] - places[:, None])[nearest != NONE]
        agree = cdist(offsets, offsets) < tolerances[row]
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
        if np.median(left) < AS_GOOD * misses[row]:
            steps[later[0]] = step
    return steps.cumsum(0)

"""Checks of a whole result against true masks, such as those that lie beside each sample."""

import numpy as np
from scenes import overlap, worst_recall

from napari_gops.plugin.samples import sample_path


def true_masks(sample):
    return np.load(sample_path(sample).with_suffix(".npz"))["masks"]


def assert_outlines(masks, truth, least_overlap=0.75):
    """Each true object is covered by one label all through, and there is no other label."""
    frames = range(0, len(truth), max(len(truth) // 4, 1))
    found = np.array([masks[frame] for frame in frames])
    truth = truth[frames]
    matched = []
    for body in np.unique(truth[truth > 0]):
        label = np.bincount(found[truth == body]).argmax()
        assert overlap(found == label, truth == body) > least_overlap
        matched.append(label)
    assert sorted(matched) == np.unique(found[found > 0]).tolist()


def assert_segments(result, truth):
    """The count, the tracks' labels and the outlines."""
    assert result.n_motions == truth.max()
    assert worst_recall(result, truth) > 0.85
    assert_outlines(result.masks, truth)

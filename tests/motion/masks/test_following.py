"""Which labels a followed object takes as its own."""

import numpy as np
import pytest

from napari_gops.io.clips.frames import as_frames
from napari_gops.motion.outlines.following import follow
from napari_gops.motion.outlines.outliners import FastOutliner


@pytest.mark.parametrize(
    ("begins", "gap", "joins"),
    [(2, 0, True), (2, 4, False), (0, 0, False)],
    ids=["limb", "apart", "neighbour"],
)
def test_only_a_label_that_begins_on_the_object_joins_it(begins, gap, joins):
    labels = np.zeros((4, 120, 160), np.uint8)
    labels[:, 30:90, 40:80] = 2
    labels[begins:, 50:60, 80 + gap : 90 + gap] = 3
    frames = as_frames((labels > 0) * np.uint8(200))
    masks = dict(follow(frames, labels, range(4), labels[0] == 2, FastOutliner()))
    np.testing.assert_array_equal(masks[3], labels[3] > 0 if joins else labels[3] == 2)

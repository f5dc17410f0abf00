"""Outlines between key frames, with an outliner that is always right."""

import numpy as np
import pytest
from scenes import Thing, film, overlap, steady

from napari_gops import Progress
from napari_gops.io.clips.frames import as_frames
from napari_gops.motion.outlines.key_frames import mended_outlines, remembered_outlines


class Oracle:
    def __init__(self, frames, truth):
        self.frames, self.truth, self.n_calls = frames, truth, 0

    def mended(self, picture, mask):
        self.n_calls += 1
        return self.truth[(self.frames == picture).all((1, 2, 3)).argmax()] > 0

    def remembering(self, picture, mask):
        return self.mended


@pytest.mark.parametrize(
    ("path", "n_keys"),
    [(steady(60, 60, 2), 2), (lambda frame: (60 + 120 * (frame > 1), 60), 3)],
    ids=["glides", "leaps"],
)
def test_a_key_frame_is_added_only_where_flow_loses_the_object(path, n_keys):
    frames, truth = film([Thing(2, (50, 50), path, (1, 0.2, 0.2))], 7)
    rough, outliner = np.roll(truth, 8, axis=1), Oracle(frames, truth)
    found = mended_outlines(as_frames(frames), rough, range(7), outliner, Progress())
    assert outliner.n_calls == n_keys
    assert overlap(found.paint(4, np.zeros_like(truth[4])) > 0, truth[4] > 0) > 0.9


@pytest.mark.parametrize("way", [range(3, 14), range(10, -1, -1), range(4, 6), range(5, 6)], ids=str)
def test_a_remembered_object_gets_back_what_its_rough_masks_lack(way):
    frames, truth = film([Thing(2, (50, 50), steady(60, 60, 2), (1, 0.2, 0.2))], 14)
    whole = truth > 0
    later = ((index, whole[index] & (np.arange(180) < 90)[:, None]) for index in way[1:])
    found = dict(
        remembered_outlines(
            as_frames(frames), way[0], whole[way[0]], later, Oracle(frames, truth), Progress()
        )
    )
    assert list(found) == list(way[1:])
    assert all(overlap(mask, whole[index]) > 0.9 for index, mask in found.items())

import cv2
import numpy as np
import pytest
from clips import texture

from napari_gops.io.frames import as_frames
from napari_gops.motion.stabilised import StabilisedView
from napari_gops.motion.trajectories import Trajectories


@pytest.mark.parametrize("pixel_aspect", [1, 1.5])
def test_a_turning_growing_body_stands_still(pixel_aspect):
    picture, stretch = texture(100, 100), np.diag([pixel_aspect, 1, 1])
    poses = [
        cv2.getRotationMatrix2D((50, 50), 4 * t, 1 + t / 50) + np.outer([t, 0], [0, 0, 1]) for t in range(10)
    ]
    poses = np.linalg.inv(stretch[:2, :2]) @ poses @ stretch
    frames = as_frames([cv2.warpAffine(picture, pose, (100, 100)) for pose in poses])
    points = np.c_[np.random.default_rng(0).uniform(30, 70, (20, 2)), np.ones(20)]
    positions = np.concatenate([np.einsum("fij,nj->nfi", poses, points), np.zeros((40, 10, 2))])
    labels = np.repeat([2, 1], [20, 40])
    view = StabilisedView(frames, Trajectories.from_array(positions), labels, 2, pixel_aspect=pixel_aspect)
    assert view.shape == (10, 100, 100, 3)
    assert np.abs(view[:, 35:60, 30:50].astype(int) - picture[35:60, 30:50]).mean() < 3
    with pytest.raises(ValueError, match="Motion 3 has no tracks"):
        StabilisedView(frames, Trajectories.from_array(positions), labels, 3)

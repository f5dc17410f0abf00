import cv2
import numpy as np
import pytest
from clips import texture

from napari_gops.analysis.registration import register
from napari_gops.analysis.stabilised import StabilisedView
from napari_gops.objects.trajectories import Trajectories
from napari_gops.progress import Progress


def poses_of(n_frames, turn=0.0, growth=0.0, shear=0.0):
    return np.array(
        [
            cv2.getRotationMatrix2D((50, 50), turn * t, 1 + growth * t) + np.outer([t, 0], [0, shear, 0.3])
            for t in range(n_frames)
        ]
    )


def tracked(poses, noise=0.0):
    points = np.c_[np.random.default_rng(0).uniform(0, 100, (60, 2)), np.ones(60)]
    positions = np.einsum("fij,nj->nfi", poses, points)
    return positions + np.random.default_rng(1).normal(0, noise, positions.shape)


@pytest.mark.parametrize(
    ("model", "movement"),
    [
        ("auto", {}),
        ("auto", {"turn": 0.05}),
        ("rigid", {"turn": 0.05}),
        ("auto", {"growth": 0.001}),
        ("affine", {"shear": 0.001}),
    ],
)
def test_drift_is_found_from_noisy_tracks_that_come_and_go(model, movement):
    poses = poses_of(200, **movement)
    positions = tracked(poses, noise=0.1)
    positions[:5] += np.arange(200)[:, None] / 5  # strays
    pieces = (np.arange(200) + np.arange(60)[:, None]) // 70
    tracks = Trajectories.from_array(
        np.concatenate([np.where((pieces == k)[..., None], positions, np.nan) for k in range(4)])
    )
    found = register(tracks, model, 1.0, Progress())
    corners = np.array([[0, 0, 100, 100], [0, 100, 0, 100], [1, 1, 1, 1]])
    assert np.percentile(np.abs(found[:, :2] @ corners - poses @ corners), 99) < 0.2
    assert bool(movement) != np.all(found[:, :2, :2] == np.eye(2))


@pytest.mark.parametrize("aspect", [1, 1.5])
def test_a_turning_growing_body_stands_still(aspect):
    picture, stretch = texture(100, 100), np.diag([aspect, 1, 1])
    poses = np.linalg.inv(stretch[:2, :2]) @ poses_of(10, turn=4, growth=0.02) @ stretch
    frames = np.array([cv2.warpAffine(picture, pose, (100, 100)) for pose in poses])
    view = StabilisedView(
        frames, "TYXS", register(Trajectories.from_array(tracked(poses)), "auto", aspect, Progress())
    )
    assert view.shape == (10, 100, 100, 3)
    assert np.abs(view[:, 35:60, 30:50].astype(int) - picture[35:60, 30:50]).mean() < 3


@pytest.mark.parametrize("dtype", [np.uint16, np.int32, np.float32, bool])
@pytest.mark.parametrize("axes", ["TZCYX", "CTZYX", "TYXCZ", "ZCTXY"])
def test_every_plane_keeps_its_values(dtype, axes):
    still = np.random.default_rng(0).integers(60_000, size=(3, 2, 12, 16)).astype(dtype)
    order = ["TZCYX".index(axis) for axis in axes]
    stack = np.array([np.roll(still, t, axis=-1) for t in range(4)]).transpose(order)
    view = StabilisedView(stack, axes, np.eye(3) + np.arange(4)[:, None, None] * np.eye(3, k=2))
    whole = np.asarray(view)
    assert (whole.dtype, whole.shape) == (stack.dtype, stack.shape)
    assert np.all(whole.transpose(np.argsort(order))[..., :12] == still[..., :12])
    assert np.array_equal(view[1, :, 1, ::2], whole[1, :, 1, ::2])

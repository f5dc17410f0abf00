import numpy as np

from napari_gops.motion.masks.snapshots import BLOCK, Snapshots
from napari_gops.objects.trajectories import Trajectories


def test_a_snapshot_is_three_columns_of_the_whole_table():
    rng, n_frames = np.random.default_rng(0), 2 * BLOCK + 3
    table = rng.uniform(0, 100, (30, n_frames, 2))
    table[rng.random(table.shape[:2]) < 0.4] = table[:, BLOCK] = np.nan
    snapshots = Snapshots(Trajectories.from_array(table), np.arange(30), np.array([2.0, 4.0]))
    padded = np.pad((table + 0.5) / [2, 4] - 0.5, [(0, 0), (1, 1), (0, 0)], constant_values=np.nan)
    for frame in rng.permutation(n_frames):
        labels, places = snapshots(frame)
        np.testing.assert_array_equal(labels, np.flatnonzero(np.isfinite(table[:, frame, 0])))
        np.testing.assert_allclose(places, padded[labels, frame : frame + 3].swapaxes(0, 1), atol=1e-4)

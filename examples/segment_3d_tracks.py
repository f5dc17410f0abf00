"""Segment tracks that came from elsewhere: here, two balls of particles that turn about different axes."""

import napari
import numpy as np
from scipy.spatial.transform import Rotation

import napari_gops as gops

rng = np.random.default_rng(0)


def turning_ball(n_particles, centre, turn_per_frame):
    """(particles, frames, 3) positions."""
    start = rng.normal(0, 20, (n_particles, 3))
    turns = Rotation.from_rotvec(np.outer(np.arange(30), turn_per_frame), degrees=True)
    return np.stack([turn.apply(start) + centre for turn in turns], axis=1)


positions = np.concatenate(
    [turning_ball(300, (100, 100, 100), (0, 0, 2)), turning_ball(200, (150, 100, 100), (3, 0, 0))]
)
result = gops.segment_trajectories(positions + rng.normal(0, 0.1, positions.shape), n_motions=2)

viewer = napari.Viewer(ndisplay=3)
gops.show(viewer, result)

if __name__ == "__main__":
    napari.run()

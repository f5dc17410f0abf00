import cv2
import numpy as np
import pytest
from scenes import overlap

from napari_gops.motion.appearance import to_lab
from napari_gops.motion.masks.refinement import RefinementParameters, refined, sampled


@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("shape", [(80, 90), (81, 91)])
def test_a_rough_outline_moves_to_the_colours_edge(stride, shape):
    disc = cv2.circle(np.zeros(shape, np.uint8), (45, 40), 22, 1, -1) > 0
    colours = np.where(disc[..., None], (180, 60, 60), (70, 120, 70))
    lab = to_lab((colours + np.random.default_rng(0).integers(-15, 15, colours.shape)).astype(np.uint8))
    rough = np.full(shape, -1, np.float32)
    rough[22:62, 28:68] = 1
    belief = refined(lab, sampled(rough, stride), 6, RefinementParameters(), stride)
    assert overlap(belief > 0, disc) > 0.98

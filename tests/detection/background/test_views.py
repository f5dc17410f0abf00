import cv2
import numpy as np
import pytest

import napari_gops as gops
from napari_gops.detection.background.sampling import SamplingParameters, sample_scene
from napari_gops.detection.background.views import Views
from napari_gops.io.clips.frames import as_frames

pytestmark = pytest.mark.slow


def sampled(radius):
    frames = np.random.default_rng(0).normal(180, 2, (16, 360, 640)).astype(np.uint8)
    for index, frame in enumerate(frames):
        cv2.circle(frame, (80 + 32 * index, 180), radius, 60, -1)
    return sample_scene(as_frames(frames), range(16), 640, None, SamplingParameters(), gops.Progress())


@pytest.mark.parametrize(("radius", "width"), [(45, 320), (29, 320), (8, 640)])
def test_the_guess_at_the_objects_size_does_not_change_the_model(monkeypatch, radius, width):
    scenes = []
    for guess in True, False:
        monkeypatch.setattr(Views, "may_be_coarsest", lambda *_, guess=guess: guess)
        scenes.append(sampled(radius))
    one, other = scenes
    assert one.view == other.view
    assert one.view.size[0] == width
    np.testing.assert_array_equal(one.model.picture, other.model.picture)

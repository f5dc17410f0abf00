import cv2
import numpy as np
import pytest

from napari_gops.detection.background.drift import AT_REST, DriftParameters, Landmarks


@pytest.mark.parametrize("grain", [1.5, 4])
@pytest.mark.parametrize(("shift", "degrees"), [(0, 0), (0.4, 0), (2, 0), (9, 0), (0, 0.3)])
def test_a_camera_is_at_rest_only_if_it_has_not_moved(grain, shift, degrees):
    rng = np.random.default_rng(0)
    scene = cv2.GaussianBlur(rng.normal(size=(240, 320)), (0, 0), grain)
    scene = 120 + 35 * scene / scene.std()
    truth = cv2.getRotationMatrix2D((160, 120), degrees, 1) + np.array([[0, 0, shift], [0, 0, 0]])
    frame = 0.9 * cv2.warpAffine(scene, truth, (320, 240), borderMode=cv2.BORDER_REFLECT)

    landmarks = Landmarks(cv2.convertScaleAbs(scene), DriftParameters())
    camera = landmarks.camera(cv2.convertScaleAbs(frame + rng.normal(size=frame.shape)))

    assert (camera is AT_REST) == (shift == degrees == 0)
    np.testing.assert_allclose(camera, truth, atol=0.1)


@pytest.mark.parametrize("shift", [9, 12, 14])
def test_a_knock_is_seen_on_a_plain_floor_whose_specks_leave_their_patches(shift):
    scene = np.full((480, 640), 200, np.uint8)
    for centre in np.random.default_rng(0).integers((640, 480), size=(200, 2)).tolist():
        cv2.circle(scene, centre, 2, 40, cv2.FILLED)
    scene = cv2.GaussianBlur(scene, (0, 0), 0.9)
    camera = Landmarks(scene, DriftParameters()).camera(np.roll(scene, shift, axis=1))
    np.testing.assert_allclose(camera, [[1, 0, shift], [0, 1, 0]], atol=0.1)

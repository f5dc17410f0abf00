import numpy as np
import pytest
from scipy.spatial.distance import cdist

from napari_gops.linking.ellipses import Ellipses

RIM = 4

GRID = np.indices((80, 80)).reshape(2, -1).T.astype(float)


def covariance(degrees, radii=(14, 5)):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    turn = np.array([[cos, -sin], [sin, cos]])
    return turn @ np.diag(np.square(radii) / RIM) @ turn.T


def ellipses(*poses):
    return Ellipses(
        np.array([pose[:2] for pose in poses], float), np.array([covariance(p[2]) for p in poses])
    )


def test_distances_are_mahalanobis_distances():
    one = ellipses((30, 40, 25))
    expected = cdist(one.centres, GRID, "mahalanobis", VI=np.linalg.inv(one.covariances[0]))
    np.testing.assert_allclose(one.distances(GRID), expected**2, atol=1e-9)


@pytest.mark.parametrize("heading", [0, 50, 90, 140])
def test_ellipses_settle_on_two_that_touch_and_keep_their_size(heading):
    truth = ellipses((30, 30, heading), (42, 42, heading + 20))
    pixels = GRID[truth.distances(GRID).min(0) <= RIM]
    guess = ellipses((32, 28, heading + 15), (41, 44, heading))
    for _ in range(20):
        guess = guess.settled(pixels, True)
    np.testing.assert_allclose(guess.centres, truth.centres, atol=0.7)
    np.testing.assert_allclose(guess.covariances, truth.covariances, atol=2.5)
    np.testing.assert_allclose(np.linalg.eigvalsh(guess.covariances), np.linalg.eigvalsh(truth.covariances))

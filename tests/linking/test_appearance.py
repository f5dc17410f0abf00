import numpy as np

from napari_gops.linking.appearance import Examples, LinearDiscriminant


def test_a_mark_tells_individuals_apart_under_a_light_that_changes_by_more():
    """The light adds to both descriptors alike, so only their difference says who is who."""
    rng = np.random.default_rng(0)
    marks = np.array([-10.0, 0, 10, 20])
    stretches = np.arange(4 * 8 * 6 * 5).reshape(4, 8, 6, 5)
    light = np.repeat(rng.normal(0, 20, 4 * 8 * 6), 5)
    descriptors = np.c_[light, light + np.repeat(marks, 8 * 6 * 5)] + rng.normal(0, 0.05, (len(light), 2))
    learned = LinearDiscriminant.learn(
        Examples(descriptors, [list(piece) for piece in stretches.reshape(-1, 6, 5)])
    )
    first, last = (np.array([learned.summary(own[piece, 0]) for own in stretches]) for piece in (0, -1))
    costs = learned.costs(first[:, None], last)
    assert costs.argmin(1).tolist() == [0, 1, 2, 3]
    assert costs[0, 0] < 0 < costs[0, 3]


def test_without_examples_appearance_says_nothing():
    learned = LinearDiscriminant.learn(Examples(np.eye(3), []))
    assert learned.costs(learned.summary(np.array([0])), learned.summary(np.array([1]))) == 0

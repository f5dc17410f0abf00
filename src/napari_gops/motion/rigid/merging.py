"""From many pure pieces to whole bodies: merge the pieces that predict each other's tracks."""

from collections.abc import Iterator

import numpy as np

from napari_gops.motion.rigid.bodies import Bodies
from napari_gops.motion.rigid.geometry import TINY
from napari_gops.motion.rigid.parameters import MergeParameters

LEAST_LOSS = 0.1
CLOSE_CALLS = 3
CERTAIN = -4.0  # merges with odds below this are made together, to save fitting after each
FEW_BODIES = 8  # from here down, tracks may change body between merges

AMPLE_TRACKS = 100  # more than this do not make a body more believable
LEAST_AFFINITY = 1e-4
LEAST_EXTENT = 1e-3


def cues(bodies: Bodies, tuned: MergeParameters, support: np.ndarray | None = None) -> dict[str, np.ndarray]:
    """(K, K) signs that two bodies differ, each a logarithm. `support` stands in for their sizes."""
    member = bodies.membership()
    sizes = member.sum(0)
    support = np.minimum(sizes if support is None else support, AMPLE_TRACKS)
    measured = bodies.shares()
    residual, own = bodies.evidence.residual, bodies.own_residuals()

    def rise(floor: float | np.ndarray) -> np.ndarray:
        return np.log((residual + floor) / (own + floor))

    floor = tuned.noise_floor * bodies.noise
    prediction = rise(floor + tuned.model_error * bodies.speeds) @ measured
    closeness = (bodies.links.affinity @ member / sizes).T + LEAST_AFFINITY
    border = (closeness**2 * rise(floor)) @ measured / (closeness**2 @ measured + TINY)
    centres = member.T @ bodies.places / sizes[:, None]
    extent = np.log(np.square(bodies.places - centres[bodies.labels]).sum(1) @ member / sizes + LEAST_EXTENT)
    return {
        # How much worse one body's motion explains the other's tracks. A small piece cannot be expected
        # to predict a large one, so the better direction counts.
        "prediction": np.minimum(prediction, prediction.T),
        # The same where the two meet, which asks for little extrapolation.
        "border": (border + border.T) / 2,
        "modes": -np.log(closeness @ member / sizes),
        # A handful of tracks differs from the rest by chance.
        "size": np.log(np.minimum.outer(support, support)),
        # A compact body beside a wide one is likelier an object than a part of the background.
        "extent": np.abs(extent[:, None] - extent),
    }


def odds_of_differing(
    bodies: Bodies, tuned: MergeParameters, support: np.ndarray | None = None
) -> np.ndarray:
    """(K, K) Log odds that two bodies are different motions. The diagonal is infinite."""
    found = cues(bodies, tuned, support)
    odds = np.sum([getattr(tuned, name) * cue for name, cue in found.items()], 0) + tuned.intercept
    np.fill_diagonal(odds, np.inf)
    return odds


def checked_odds(bodies: Bodies, tuned: MergeParameters) -> np.ndarray:
    """`odds_of_differing`, with the likeliest merges tried out unless the best is certain either way."""
    odds = odds_of_differing(bodies, tuned)
    if abs(odds.min()) > -CERTAIN:
        return odds
    pairs = np.transpose(np.triu_indices(len(bodies), 1))
    pairs = pairs[np.argsort(odds[tuple(pairs.T)], kind="stable")[:CLOSE_CALLS]]
    floor = tuned.noise_floor * bodies.noise
    rise = np.log((bodies.residuals_if_joined(pairs) + floor) / (bodies.own_residuals() + floor))
    loss = np.take_along_axis(rise @ bodies.shares(), pairs, 1).mean(1)
    checked = np.full_like(odds, np.inf)
    excess = np.log((np.maximum(loss, 0) + LEAST_LOSS) / (tuned.usual_loss + LEAST_LOSS))
    checked[tuple(pairs.T)] = odds[tuple(pairs.T)] + tuned.joint_fit * excess
    return np.minimum(checked, checked.T)


def merges(bodies: Bodies, fewest: int, tuned: MergeParameters) -> Iterator[float]:
    """Merge down to `fewest` bodies. Each merge's odds against are yielded first, so the caller may stop."""
    while len(bodies) > fewest:
        if len(bodies) <= FEW_BODIES:
            bodies.reassign()
        odds = checked_odds(bodies, tuned)
        yield float(odds.min())
        bodies.join(_next_merges(odds, np.bincount(bodies.labels), len(bodies) - fewest))


def _next_merges(odds: np.ndarray, sizes: np.ndarray, most: int) -> np.ndarray:
    """For each body, the one that it goes into: the likeliest merge, and any others that are certain."""
    into = np.arange(len(sizes))
    first, second = np.triu_indices(len(sizes), 1)
    done = 0
    for pair in np.argsort(odds[first, second], kind="stable"):
        against = odds[first[pair], second[pair]]
        if done == most or (done and against > CERTAIN):
            break
        small, large = sorted((into[first[pair]], into[second[pair]]), key=lambda body: sizes[body])
        # A chain of merges joins bodies that were never compared, so it has to be surer still.
        is_chain = np.count_nonzero((into == small) | (into == large)) > 2
        if small != large and not (is_chain and against > 1.5 * CERTAIN):
            into[into == small] = large
            done += 1
    return into

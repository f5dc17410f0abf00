"""How the objects of one clip move, change, appear and divide from one frame to the next.

All of it is learned from the links that were last assigned, starting from a vague guess. Costs are log-odds
against a link, where the alternative is that one object vanishes and another appears.
"""

from typing import NamedTuple, Self

import numpy as np

from napari_gops.linking.student import fitted_variance, surprise
from napari_gops.objects.sizes import MIN_SPREAD

PRIOR_WEIGHT = 5  # examples that the first guess counts for
FIRST_RATE = 0.05  # the first guess at the chance in each frame to appear, to vanish or to divide
LEAST_STEP = 0.03  # body widths by which a centroid is uncertain, however still the objects seem
LEAST_CHANGE = 0.03  # the same for the logarithm of an area, an elongation or a brightness
SHRINKAGE = 0.55  # of the area's logarithm at a division: between halving the area and the volume
DAUGHTER_STEP = 0.5  # body widths along each axis, from a mother's centre to her daughter's


class Observations(NamedTuple):
    """A row for each detection."""

    frame: np.ndarray
    position: np.ndarray
    """With the common drift taken out."""
    width: np.ndarray
    """Of the usual object at that place."""
    features: np.ndarray
    """(R, K) logarithms: of the area, the elongation and any measures of brightness."""
    at_edge: np.ndarray


class Pairs(NamedTuple):
    """Candidate links, with the step that each is expected to make."""

    source: np.ndarray
    target: np.ndarray
    predictors: np.ndarray
    """(N, axes, 3) the neighbours' step, its own step before or after, and the neighbours' step then."""
    has_course: np.ndarray
    """(N,) whether its own step is known."""


class StepModel(NamedTuple):
    density: float
    """Objects in a frame, over the picture's area."""
    weights: np.ndarray
    """(2, 3) of the predictors, without and with a known course."""
    step_variance: np.ndarray
    """(2,) of the step about its prediction, in squared body widths, without and with a known course."""
    change_variance: np.ndarray
    """(K,) of the change in one object's features."""
    spread: np.ndarray
    """(K,) the variance of the difference between two objects' features."""
    reach: np.ndarray
    """(K,) the most by which mothers or daughters differ in the mean. Farther lie only faulty outlines."""
    birth_rate: np.ndarray
    """(2,) the share of detections that appear, in the open and at the edge."""
    death_rate: np.ndarray
    """(2,) the share that vanish, likewise."""
    division_rate: float
    mother_features: np.ndarray
    """(2, K) the mean features of any object, and of one that is about to divide."""
    daughter_change: np.ndarray
    """(K,) the mean change in features from a mother to her daughter."""
    daughter_variance: np.ndarray
    """(2, K) of the change from the mother about that mean, and of the difference between sisters."""
    daughter_step_variance: np.ndarray
    """(2,) in squared body widths: of a daughter's step, and of the sum of two sisters' steps."""

    @classmethod
    def guessed(cls, seen: Observations, density: float, nearest_squares: np.ndarray) -> Self:
        """`nearest_squares` are squared body widths from detections to their nearest in the next frame."""
        step_variance = fitted_variance(nearest_squares, seen.position.shape[1]) + LEAST_STEP**2
        usual = np.median(seen.features, axis=0)
        spread = 2 * fitted_variance(np.square(seen.features - usual))
        reach = 2 * np.sqrt(spread)
        change = np.zeros(len(spread))
        # Cells that divide differ in size. Outlines of one size are markers, and do not shrink.
        change[0] = -min(SHRINKAGE, reach[0])
        spread = spread.clip(min=2 * MIN_SPREAD**2)
        return cls(
            density=density,
            weights=np.zeros((2, 3)),
            step_variance=np.full(2, step_variance),
            change_variance=spread / 2,
            spread=spread,
            reach=reach,
            birth_rate=np.full(2, FIRST_RATE),
            death_rate=np.full(2, FIRST_RATE),
            division_rate=FIRST_RATE / 2,
            mother_features=np.array([usual, usual]),
            daughter_change=change,
            daughter_variance=np.array([spread / 2, spread / 2]),
            daughter_step_variance=np.full(2, DAUGHTER_STEP**2),
        )

    def misses(self, seen: Observations, pairs: Pairs) -> np.ndarray:
        """(N, axes) from where each source was expected to its target, in body widths."""
        lag = seen.frame[pairs.target] - seen.frame[pairs.source]
        expected = np.einsum("nap,np->na", pairs.predictors, self.weights[pairs.has_course.astype(int)])
        way = seen.position[pairs.target] - seen.position[pairs.source]
        return (way - expected * lag[:, None]) / seen.width[pairs.source, None]

    def link_costs(self, seen: Observations, pairs: Pairs, misses: np.ndarray) -> np.ndarray:
        """Of each target being its source, in the next frame or a later one."""
        lag = seen.frame[pairs.target] - seen.frame[pairs.source]
        variance = self.step_variance[pairs.has_course.astype(int)] * lag
        changes = np.square(seen.features[pairs.target] - seen.features[pairs.source])
        unlike = (surprise(changes, self.change_variance) - surprise(changes, self.spread)).sum(1)
        placed = self._placing_costs(seen, pairs.target, misses, variance)
        return placed + unlike + np.log(self.death_rate)[seen.at_edge[pairs.source].astype(int)]

    def gap_costs(self, seen: Observations, pairs: Pairs) -> np.ndarray:
        """As `link_costs`, across frames in which the object was missed. Each halves its chance to return."""
        unseen = seen.frame[pairs.target] - seen.frame[pairs.source] - 1
        missing = unseen * np.log(2) - np.log(self.death_rate)[seen.at_edge[pairs.source].astype(int)]
        return self.link_costs(seen, pairs, self.misses(seen, pairs)) + missing * (unseen > 0)

    def daughter_costs(self, seen: Observations, pairs: Pairs, misses: np.ndarray) -> np.ndarray:
        """Of each source dividing, with its target as the first daughter."""
        mother = seen.features[pairs.source]
        change = seen.features[pairs.target] - mother
        anyone, dividing = (
            surprise(np.square(mother - mean), self.spread / 2) for mean in self.mother_features
        )
        unlike = surprise(np.square(change - self.daughter_change), self.daughter_variance[0])
        unlike += dividing - anyone - surprise(np.square(change), self.spread)
        variance = self.daughter_step_variance[0] + self.step_variance[0]
        placed = self._placing_costs(seen, pairs.target, misses, variance)
        rates = self.death_rate[seen.at_edge[pairs.source].astype(int)] / self.division_rate
        return placed + unlike.sum(1) + np.log(rates)

    def sister_costs(
        self, seen: Observations, target: np.ndarray, sister: np.ndarray, summed_misses: np.ndarray
    ) -> np.ndarray:
        """Of each target being the second daughter. Sisters look alike, and go opposite ways."""
        changes = np.square(seen.features[target] - seen.features[sister])
        unlike = (surprise(changes, self.daughter_variance[1]) - surprise(changes, self.spread)).sum(1)
        variance = self.daughter_step_variance[1] + 4 * self.step_variance[0]
        return self._placing_costs(seen, target, summed_misses, variance) + unlike - np.log(2)

    def _placing_costs(
        self, seen: Observations, target: np.ndarray, misses: np.ndarray, variance: np.ndarray | float
    ) -> np.ndarray:
        """Of each target lying this far from where it was expected, against its appearing there."""
        n_axes = misses.shape[1]
        births = (
            self.birth_rate[seen.at_edge[target].astype(int)] * self.density * seen.width[target] ** n_axes
        )
        return surprise(np.square(misses).sum(1), variance, n_axes) + np.log(births)

    def refitted(self, guess: Self, seen: Observations, links: Pairs, divisions: tuple[Pairs, Pairs]) -> Self:
        """To these links and these first and second daughters. With few of either, it stays near `guess`."""
        model = self._with_steps(guess, seen, links)._with_divisions(guess, seen, divisions)
        linked = [links, *divisions]
        return model._replace(
            birth_rate=_unlinked_shares(seen, [pairs.target for pairs in linked], seen.frame[0]),
            death_rate=_unlinked_shares(seen, [pairs.source for pairs in linked], seen.frame[-1]),
            division_rate=(len(divisions[0].source) + 0.5) / (len(links.source) + 1 / FIRST_RATE),
        )

    def _with_steps(self, guess: Self, seen: Observations, links: Pairs) -> Self:
        n_axes = seen.position.shape[1]
        steps = seen.position[links.target] - seen.position[links.source]
        squares = np.square(self.misses(seen, links)).sum(1)
        weights = np.zeros_like(self.weights)
        for known in (False, True):
            own = links.has_course | (not known)
            # Cauchy weights keep a wrong link from swaying the fit.
            trust = 1 / (1 + squares[own] / (4 * n_axes * self.step_variance[int(known)]))
            predictors = links.predictors[own][..., : 3 if known else 1]
            gram = np.einsum("n,nap,naq->pq", trust, predictors, predictors, optimize=True)
            ridge = PRIOR_WEIGHT * np.trace(gram) / max(own.sum(), 1) + 1e-9
            moments = np.einsum("n,nap,na->p", trust, predictors, steps[own], optimize=True)
            weights[int(known), : len(gram)] = np.linalg.solve(gram + ridge * np.eye(len(gram)), moments)
        model = self._replace(weights=weights)
        blind = links._replace(has_course=np.zeros_like(links.has_course))
        misses = model.misses(seen, blind), model.misses(seen, links)[links.has_course]
        variances = [_blended(guess.step_variance[0], np.square(miss).sum(1), n_axes) for miss in misses]
        changes = np.square(seen.features[links.target] - seen.features[links.source])
        change_variance = _blended(guess.change_variance, changes) + LEAST_CHANGE**2
        return model._replace(
            step_variance=np.add(variances, LEAST_STEP**2),
            change_variance=np.minimum(change_variance, self.spread),
        )

    def _with_divisions(self, guess: Self, seen: Observations, divisions: tuple[Pairs, Pairs]) -> Self:
        mothers = seen.features[divisions[0].source]
        first, second = (seen.features[pairs.target] for pairs in divisions)
        changes = np.r_[first - mothers, second - mothers]
        mean_change = _shrunk(guess.daughter_change, changes, len(mothers)).clip(-self.reach, self.reach)
        usual = guess.mother_features[0]
        one, other = (self.misses(seen, pairs) for pairs in divisions)
        steps = np.r_[one, other], one + other
        return self._replace(
            mother_features=np.array(
                [
                    usual,
                    usual + _shrunk(0 * usual, mothers - usual, len(mothers)).clip(-self.reach, self.reach),
                ]
            ),
            daughter_change=mean_change,
            daughter_variance=np.clip(
                [
                    _blended(guess.daughter_variance[0], np.square(changes - mean_change)),
                    _blended(guess.daughter_variance[1], np.square(first - second)),
                ],
                self.change_variance,
                self.spread,
            ),
            # Unbounded, it would grow until any newcomer passed for somebody's daughter.
            daughter_step_variance=np.minimum(
                [_blended(DAUGHTER_STEP**2, np.square(step).sum(1), one.shape[1]) for step in steps],
                DAUGHTER_STEP**2,
            ),
        )


def _shrunk(guess: np.ndarray, values: np.ndarray, weight: int) -> np.ndarray:
    """Between the guess and the median of these rows, by the number of examples that they come from."""
    return guess + (np.median(values, axis=0) - guess) * weight / (weight + PRIOR_WEIGHT) if weight else guess


def _blended(guess: np.ndarray | float, squares: np.ndarray, n_axes: int = 1) -> np.ndarray:
    """A variance between the guess and what these squares show, by their number."""
    if not len(squares):
        return np.asarray(guess)
    return (PRIOR_WEIGHT * guess + len(squares) * fitted_variance(squares, n_axes)) / (
        PRIOR_WEIGHT + len(squares)
    )


def _unlinked_shares(seen: Observations, linked: list[np.ndarray], excepted_frame: int) -> np.ndarray:
    """(2,) of the detections in the open and at the edge, those that are not among the `linked`."""
    is_unlinked = np.bincount(np.concatenate(linked), minlength=len(seen.frame)) == 0
    counted = seen.frame != excepted_frame
    unlinked = np.bincount(seen.at_edge[counted], is_unlinked[counted], 2)
    return (unlinked + 1) / (np.bincount(seen.at_edge[counted], minlength=2) + 1 / FIRST_RATE)

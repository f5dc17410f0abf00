"""Who is who by appearance: the discriminant against GOPS MS, to which a stretch of track is one point."""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import still
from scoring import header, row

from napari_gops.linking.appearance import Examples
from napari_gops.linking.parameters import LinkingParameters
from napari_gops.subspace import modes
from napari_gops.subspace.distance import FIT_WEIGHT
from napari_gops.subspace.points import gops_points

SUBSPACE_DIM = 3
N_MEMBERS = 12  # observations of each GOPS point, spread over its stretch
BANDWIDTH = 0.15  # the share of the points inside the kernel


class SubspaceModes(NamedTuple):
    """Each stretch is shifted to a mode among those of the clip. Two are as far apart as Eq. 2 says."""

    observations: np.ndarray
    members: np.ndarray
    """(N, N_MEMBERS) of each stretch that was learned from."""
    n_shifts: int
    same: float = 1.0
    different: float = 1.0
    """With `same`, the usual distance between stretches of one piece of track, and of two."""

    @classmethod
    def learn(cls, examples: Examples, n_shifts: int) -> Self:
        descriptors, pieces = examples
        stretches = [stretch for piece in pieces for stretch in piece]
        if len(pieces) < 2:
            return cls(np.ones((len(descriptors), SUBSPACE_DIM + 1)), np.zeros((0, N_MEMBERS), int), 0)
        # A constant makes the subspaces affine.
        seen = descriptors[np.concatenate(stretches)]
        observations = np.c_[(descriptors - seen.mean(0)) / (seen.std(0) + 1e-6), np.ones(len(descriptors))]
        observations /= np.linalg.norm(observations, axis=1, keepdims=True)
        learned = cls(observations, np.array([_members(stretch) for stretch in stretches]), n_shifts)
        summaries = np.array([learned.summary(stretch) for stretch in stretches])
        piece = np.repeat(np.arange(len(pieces)), [len(piece) for piece in pieces])
        one, other = np.random.default_rng(0).integers(len(piece), size=(2, 1000))
        (next_to,) = np.nonzero(np.diff(piece) == 0)
        return learned._replace(
            same=np.median(learned.distances(summaries[next_to], summaries[next_to + 1])) + 1e-6,
            different=np.median(learned.distances(summaries[one], summaries[other])) + 1e-6,
        )

    def summary(self, detections: np.ndarray) -> np.ndarray:
        """The projection onto its mode, and the second moments of its observations."""
        members = np.r_[[_members(detections)], self.members[: len(self.members) * bool(self.n_shifts)]]
        own = self.observations[members.ravel()]
        points = gops_points(own, np.arange(members.size).reshape(members.shape), SUBSPACE_DIM)
        mode = points.bases[0]
        if self.n_shifts:
            steps = modes.seek_modes(points, np.array([0]), BANDWIDTH, FIT_WEIGHT)
            *_, mode = (step.modes[0] for step, _ in zip(steps, range(self.n_shifts + 1), strict=False))
        return np.array([mode @ mode.T, own[:N_MEMBERS].T @ own[:N_MEMBERS] / N_MEMBERS])

    def distances(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        products = np.einsum("naij,nbij->nab", one, other)
        fit = (2 - products[:, 0, 1] - products[:, 1, 0]) / 2
        return FIT_WEIGHT * fit + (1 - FIT_WEIGHT) * (1 - products[:, 0, 0] / SUBSPACE_DIM)

    def costs(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        """Log-odds, if distances have a gamma distribution with one degree for each dimension."""
        slope = 1 / self.same - 1 / self.different
        return SUBSPACE_DIM * (slope * self.distances(one, other) + np.log(self.same / self.different))


def _members(detections: np.ndarray) -> np.ndarray:
    return detections[np.linspace(0, len(detections) - 1, N_MEMBERS).astype(int)]


RIVALS = {
    "A linear discriminant": LinkingParameters(),
    "GOPS MS": LinkingParameters(learn_appearance=lambda examples: SubspaceModes.learn(examples, 2)),
    "GOPS points, no shifts": LinkingParameters(
        learn_appearance=lambda examples: SubspaceModes.learn(examples, 0)
    ),
}


def rivals(data: Path) -> None:
    """IDF1 with each way to compare appearances, as the mean over four views of each clip."""
    suites, scans = still.scans_of(data)
    header("Appearance by", *still.SUITES[:2])
    for name, parameters in RIVALS.items():
        scores = [
            [
                still.mean_idf1(own, parameters)
                for suite, own in zip(suites, scans, strict=True)
                if suite == wanted
            ]
            for wanted in still.SUITES[:2]
        ]
        row(name, *(f"{np.mean(own):.3f}" for own in scores))


PARTS = (rivals,)

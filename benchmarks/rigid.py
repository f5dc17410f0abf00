"""Rigid motion from given tracks: the `.mat` files of `hopkins155/`, `kt3dmoseg/` and `mtpv/`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from scoring import error, error_by_confidence, header, row, time_ratios, wanted_labels
from sklearn.cluster import spectral_clustering

import napari_gops as gops
from napari_gops.motion.rigid import comparison, segment_rigid
from napari_gops.motion.rigid.parameters import (
    RIGID,
    FitParameters,
    LinkParameters,
    MergeParameters,
    RigidParameters,
    SeparationParameters,
)

Case = tuple[np.ndarray, np.ndarray]  # positions and their truth, in which 0 marks an outlier

FOLDERS = "hopkins155", "kt3dmoseg", "mtpv"
BANDWIDTHS = 0.025, 0.05, 0.1, 0.2  # shares of the points
N_SEEDS = 3  # one failed sequence moves a mean a long way
N_CLICKS = 5


def sequences(folder: Path) -> Iterator[Case]:
    for file in sorted(folder.glob("*.mat")):
        mat = loadmat(file, simplify_cells=True)
        data = mat.get("Data")
        points, truth = (data["ySparse"], data["GtLabel"]) if data else (mat["y"], mat["s"])
        points = points[:2].transpose(1, 2, 0).astype(float)
        if data:
            points[data["visibleSparse"] == 0] = np.nan
        yield seen_twice(points, truth.astype(int))


def seen_twice(points: np.ndarray, truth: np.ndarray) -> Case:
    kept = np.isfinite(points[..., 0]).sum(1) >= 2
    return points[kept], truth[kept]


def load(data: Path) -> dict[str, list[Case]]:
    return {folder: list(sequences(data / folder)) for folder in FOLDERS}


def mean_error(cases: list[Case], tuned: RigidParameters = RIGID) -> float:
    return np.mean([error(truth, segment_rigid(p, truth.max(), tuned=tuned).labels) for p, truth in cases])


def accuracy(data: Path) -> None:
    """Hopkins155, KT3DMoSeg and MTPV, with the count given and found."""
    sets = load(data)
    sets["hopkins155, largest motion alone"] = [
        (points[truth == np.bincount(truth).argmax()], np.ones(np.bincount(truth).max(), int))
        for points, truth in sets["hopkins155"]
    ]
    header("Tracks", "Sequences", "Error, %", "Auto: count right, %", "Auto: error, %")
    for name, cases in sets.items():
        figures = []
        for points, truth in cases:
            given, found = (gops.segment_trajectories(points, count) for count in (int(truth.max()), None))
            right = found.n_motions == truth.max()
            figures.append([error(truth, given.labels), 100 * right, error(truth, found.labels)])
        row(name, len(cases), *np.mean(figures, 0))


def with_mean_shift(**changes: float) -> RigidParameters:
    return RigidParameters(SeparationParameters(**changes), LinkParameters(**changes))


VARIANTS = {
    "Default": RigidParameters(),
    "No separation: geometry for every scene": RigidParameters(SeparationParameters(dampings=())),
    "No check for a rift": RigidParameters(SeparationParameters(widest_rift=np.inf)),
    "No mode seeking: the starts alone": with_mean_shift(n_shifts=0),
    "Two shifts": with_mean_shift(n_shifts=2),
    "No fit term, so the distance does not adapt": with_mean_shift(fit_weight=0),
    "No Grassmann term": with_mean_shift(fit_weight=1),
    "No parallax: homographies alone": RigidParameters(fit=FitParameters(parallax=False)),
    "No joint fit for close merges": RigidParameters(merge=MergeParameters(joint_fit=0)),
    "No further attempts": RigidParameters(attempts=1),
    "No shortcut for plain scenes": RigidParameters(plain_odds=np.inf),
}


def ablation(data: Path) -> None:
    """Each stage left out in turn."""
    sets = load(data)
    header("Variant", *sets)
    for name, variant in VARIANTS.items():
        errors = [
            [mean_error(cases, replace(variant, seed=seed)) for cases in sets.values()]
            for seed in range(N_SEEDS)
        ]
        row(name, *np.mean(errors, 0))


def rivals(data: Path) -> None:
    """The paper as written and its two rivals, at each bandwidth."""

    def rival_error(points: np.ndarray, truth: np.ndarray, method: str, share: float) -> float:
        found = comparison.cluster_trajectories(points, truth.max(), method, gops.Progress(), share)
        return error(truth, found[0] + 1)

    sets = load(data)
    header("Method", "Bandwidth", *sets)
    for method in comparison.BANDWIDTHS:
        for share in BANDWIDTHS:
            errors = [
                np.mean([rival_error(*case, method, share) for case in cases]) for cases in sets.values()
            ]
            row(method, str(share), *errors)


def robustness(data: Path) -> None:
    """The same sequences, reversed, shortened, thinned and made noisy."""
    sets, rng = load(data), np.random.default_rng(0)

    def thinned(points: np.ndarray, truth: np.ndarray) -> Case:
        kept = rng.random(len(truth)) < 0.7
        return points[kept], truth[kept]

    changes = {
        "Time reversed": lambda p, truth: (p[:, ::-1], truth),
        "First half of the frames": lambda p, truth: (p[:, : 1 + p.shape[1] // 2], truth),
        "Second half of the frames": lambda p, truth: (p[:, p.shape[1] // 2 :], truth),
        "A random 70% of the tracks": thinned,
        "Noise of 0.5 pixels added": lambda p, truth: (p + rng.normal(0, 0.5, p.shape), truth),
    }
    header("Change", *sets)
    for name, change in changes.items():
        row(name, *(mean_error([seen_twice(*change(*case)) for case in cases]) for cases in sets.values()))


def confidence(data: Path) -> None:
    """The error at each level of confidence."""
    sure, wrong = [], []
    for points, truth in (case for cases in load(data).values() for case in cases):
        found = segment_rigid(points, truth.max())
        counted = (truth > 0) & (found.labels > 0)
        sure += list(found.confidence[counted])
        wrong += list((wanted_labels(truth, found.labels) != found.labels)[counted])
    error_by_confidence(np.array(sure), np.array(wrong), (0, 0.8, 0.95, 0.99))


def after_clicks(points: np.ndarray, truth: np.ndarray, result: gops.MotionResult) -> gops.MotionResult:
    """Each click mends the middle track of the commonest mistake, and is followed by a refinement."""
    for _ in range(N_CLICKS):
        wanted = wanted_labels(truth, result.labels)
        wrong = np.flatnonzero(wanted != result.labels)
        if not len(wrong):
            break
        kinds = np.unique([wanted[wrong], result.labels[wrong]], axis=1, return_inverse=True)[1]
        worst = wrong[kinds == np.bincount(kinds).argmax()]
        places = np.nanmean(points[worst], 1)
        clicked = worst[np.linalg.norm(places[:, None] - places, axis=2).sum(1).argmin()]
        motion = int(wanted[clicked])
        result = result.assign([clicked], motion if motion in result.motions else None).refine()
    return result


def clicks(data: Path) -> None:
    """The error before and after a few simulated corrections."""
    header("kt3dmoseg", "Before", f"After {N_CLICKS} clicks")
    for name, given in {"Count given": True, "Count found": False}.items():
        errors = []
        for points, truth in sequences(data / "kt3dmoseg"):
            result = gops.segment_trajectories(points, int(truth.max()) if given else None)
            errors.append(
                [error(truth, each.labels) for each in (result, after_clicks(points, truth, result))]
            )
        row(name, *np.mean(errors, 0))


def least_squares_clusters(points: np.ndarray, count: int) -> np.ndarray:
    """Subspace clustering of whole tracks by ridge regression (Lu et al., 2012)."""
    centred = (points - points.mean((0, 1))).reshape(len(points), -1)
    tracks = np.column_stack([centred / centred.std(), np.ones(len(points))])
    left, spread, _ = np.linalg.svd(tracks / np.linalg.norm(tracks, axis=1)[:, None], full_matrices=False)
    coefficients = left * (spread**2 / (spread**2 + 1e-3)) @ left.T
    return spectral_clustering(coefficients**2 + 1e-12, n_clusters=count, random_state=0)


def time_ratio(data: Path) -> None:
    """Hopkins155 with the count given, against least-squares subspace clustering."""
    cases = [(points, int(truth.max())) for points, truth in sequences(data / "hopkins155")]
    time_ratios(
        "Hopkins155",
        lambda case: gops.segment_trajectories(*case),
        lambda case: least_squares_clusters(*case),
        cases,
    )


PARTS = accuracy, ablation, rivals, robustness, confidence, clicks, time_ratio

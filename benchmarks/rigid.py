"""Rigid motion from given tracks: the `.mat` files of `hopkins155/`, `kt3dmoseg/` and `mtpv/`."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy.io import loadmat
from scoring import error, error_by_confidence, header, row, wanted_labels

import napari_gops as gops
from napari_gops.motion.rigid import comparison, geometry, links, merging, segment_rigid
from napari_gops.motion.rigid import segmentation as stages
from napari_gops.motion.rigid.bodies import Bodies
from napari_gops.motion.rigid.pieces import Cuts
from napari_gops.subspace import distance, modes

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


def mean_error(cases: list[Case], **options) -> float:
    return np.mean([error(truth, segment_rigid(p, truth.max(), **options).labels) for p, truth in cases])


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


def fixed_distance(points, starts, share):
    """Mode seeking whose fit term stays as each start measured it."""
    fit = distance.scale_free_fit(points, points.bases[starts])
    with patch.object(distance, "scale_free_fit", lambda *_: fit):
        yield from modes.seek_modes(points, starts, share)


def variants() -> dict[str, Callable[[], AbstractContextManager]]:
    def changed(owner: object, **values: object) -> Callable[[], AbstractContextManager]:
        return lambda: patch.multiple(owner, **values)

    pieces = Cuts.pieces

    def cut_to_count(cuts: Cuts, graph: np.ndarray, count: int, start=Cuts.__init__) -> None:
        start(cuts, graph, count)
        cuts.pieces = lambda *_: pieces(cuts, count)

    return {
        "Default": nullcontext,
        "No mode seeking: the starts alone": changed(links, N_STEPS=1),
        "No mode seeking, twice the starts": changed(links, N_STEPS=1, N_POINTS=2 * links.N_POINTS),
        # The distance first adapts at the second shift, so compare these two with each other.
        "Two shifts": changed(links, N_STEPS=3),
        "Two shifts, fixed distance": changed(links, N_STEPS=3, seek_modes=fixed_distance),
        "No fit term": changed(distance, FIT_WEIGHT=0.0),
        "No Grassmann term": changed(distance, FIT_WEIGHT=1.0),
        "No merging: cut straight to the count": changed(Cuts, __init__=cut_to_count),
        "No parallax: homographies alone": changed(geometry, has_parallax=lambda _: False),
        "No joint fit for close merges": changed(merging, UNION_WEIGHT=0.0),
        "No reassignment": changed(Bodies, reassign=lambda *_: None),
        "No further attempts": changed(stages, ATTEMPTS=1),
        "No shortcut for plain scenes": changed(stages, plain_answer=lambda *_: None),
    }


def ablation(data: Path) -> None:
    """Each stage left out in turn."""
    sets = load(data)
    header("Variant", *sets)
    for name, variant in variants().items():
        errors = []
        for seed in range(N_SEEDS):
            with variant(), patch.object(stages, "SEED", seed):
                errors.append([mean_error(cases) for cases in sets.values()])
        row(name, *np.mean(errors, 0))


def rivals(data: Path) -> None:
    """The paper as written and its two rivals, at each bandwidth."""
    sets = load(data)
    header("Method", "Bandwidth", *sets)
    for method in comparison.BANDWIDTHS:
        for share in BANDWIDTHS:
            with patch.dict(comparison.BANDWIDTHS, {method: share}):
                row(method, str(share), *(mean_error(cases, method=method) for cases in sets.values()))


def robustness(data: Path) -> None:
    """The same sequences, changed in ways that nothing was tuned on."""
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


PARTS = accuracy, ablation, rivals, robustness, confidence, clicks

"""Faces and shapes.

`yaleb/uncropped.npz` and `yaleb/cropped.npz` hold `images` (N, H, W) and `subject` (N,), numbered from 1.
The silhouettes are `eth80/CATEGORY/*.png`.
"""

from collections.abc import Iterable, Iterator
from itertools import combinations
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
from scoring import error, header, row

import napari_gops as gops
from napari_gops.faces.clustering import LIGHTING_DIM
from napari_gops.shapes.clustering import AFFINE_DIM
from napari_gops.shapes.silhouettes import landmarks
from napari_gops.subspace import similarities

Case = tuple[np.ndarray, np.ndarray]  # images and their truth

TABLE_1_ORDER = 5, 8, 1, 10, 4, 2, 7, 9, 3, 6  # each of its subsets adds the next subject
METHODS = {"paper": "GOPS MS as written", "intrinsic": "Intrinsic MS", "nonlinear": "Nonlinear MS"}
BANDWIDTHS = 0.01, 0.025, 0.05, 0.1, 0.2  # shares of the points; each method gets its best


def shuffled(images: np.ndarray, truth: np.ndarray, chosen: Iterable, sizes: int | tuple = 64) -> Case:
    """At most so many images of each chosen class."""
    rng, chosen = np.random.default_rng(0), list(chosen)
    limits = zip(chosen, np.broadcast_to(sizes, len(chosen)), strict=True)
    kept = np.concatenate([rng.permutation(np.flatnonzero(truth == kind))[:size] for kind, size in limits])
    kept = rng.permutation(kept)
    return images[kept], np.unique(truth[kept], return_inverse=True)[1] + 1


def table_1(data: Path) -> list[Case]:
    faces = np.load(data / "yaleb/uncropped.npz")
    return [shuffled(faces["images"], faces["subject"], TABLE_1_ORDER[:count]) for count in range(2, 11)]


def crops(
    data: Path, counts: tuple = (2, 5, 9, 19), sizes: int | tuple = 64, jitter: float = 0
) -> list[Case]:
    """Runs of so many subjects. `jitter` is the standard deviation of a random shift, in pixels."""
    faces, rng = np.load(data / "yaleb/cropped.npz"), np.random.default_rng(0)
    images, subject = faces["images"], faces["subject"]
    for image in images:
        shift = np.c_[np.eye(2), rng.normal(0, jitter, 2)]
        image[:] = cv2.warpAffine(image, shift, image.shape[::-1], borderMode=cv2.BORDER_REFLECT)
    people = np.unique(subject)
    runs = [people[start : start + k] for k in counts for start in range(0, len(people) - k + 1, k)]
    return [shuffled(images, subject, run, sizes) for run in runs]


def shapes(data: Path, warp: bool = False) -> Iterator[Case]:
    """Every four of the categories, if `warp` then turned by any angle, stretched and sheared."""
    files, rng, masks = sorted(data.glob("eth80/*/*.png")), np.random.default_rng(0), []
    for file in files:
        mask = cv2.imread(str(file), cv2.IMREAD_GRAYSCALE)
        if warp:
            linear = np.diag(rng.uniform(0.75, 1, 2)) + np.diag([rng.uniform(-0.15, 0.15)], 1)
            linear = linear @ cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), 1)[:, :2]
            side = 3 * max(mask.shape) // 2
            mask = cv2.warpAffine(mask, np.c_[linear, side / 2 - linear @ mask.shape[::-1] / 2], (side, side))
        masks.append(mask > 127)
    stack, category = np.array(masks), np.array([file.parent.name for file in files])
    return (shuffled(stack, category, chosen) for chosen in combinations(np.unique(category), 4))


def at_best_bandwidth(cases: list[Case], dim: int, method: str) -> tuple[float, list[float]]:
    """The one bandwidth with the lowest mean error over these observations, and its errors."""
    errors = {}
    for share in BANDWIDTHS:
        models = (gops.GOPSMeanShift(len(set(t)), dim, method=method, bandwidth=share) for _, t in cases)
        errors[share] = [error(t, m.fit_predict(x) + 1) for m, (x, t) in zip(models, cases, strict=True)]
    return min(errors.items(), key=lambda item: np.mean(item[1]))


def as_in_paper(cases: Iterable[Case], describe=np.ravel) -> list[Case]:
    return [
        (similarities.principal_components(np.array([describe(image) for image in images], float)), truth)
        for images, truth in cases
    ]


def errors_of(cluster, cases: Iterable[Case]) -> list[float]:
    return [error(truth, cluster(images, len(set(truth))).labels) for images, truth in cases]


def faces_rivals(data: Path) -> None:
    """The paper's Table 1, by each method."""
    header("Faces, Table 1", "Bandwidth", *range(1, 10), "Mean")
    for method, name in METHODS.items():
        share, errors = at_best_bandwidth(as_in_paper(table_1(data)), LIGHTING_DIM, method)
        row(name, str(share), *(f"{value:.1f}" for value in errors), np.mean(errors))
    errors = errors_of(gops.cluster_faces, table_1(data))
    row("Default", "", *(f"{value:.1f}" for value in errors), np.mean(errors))


def shapes_rivals(data: Path) -> None:
    """The paper's shapes, by each method."""
    header("Shapes (best bandwidth)", "Upright", "Turned and stretched")
    sets = [as_in_paper(shapes(data, warp), landmarks) for warp in (False, True)]
    for method, name in METHODS.items():
        best = (at_best_bandwidth(cases, AFFINE_DIM, method) for cases in sets)
        row(name, *(f"{np.mean(errors):.1f} ({share})" for share, errors in best))


def accuracy(data: Path) -> None:
    """Faces and shapes at the defaults, with and without mode seeking and the count."""
    header("Default", "Sets", "Error", "Without mode seeking", "Auto: count right", "Auto: error")
    suites = {
        "Faces, Table 1": (gops.cluster_faces, lambda: table_1(data)),
        "Cropped faces, 2 to 19 people": (gops.cluster_faces, lambda: crops(data)),
        "One person": (gops.cluster_faces, lambda: crops(data, (1,))),
        "12 shots each": (gops.cluster_faces, lambda: crops(data, sizes=12)),
        "64, 64, 30, 15 and 8 shots": (gops.cluster_faces, lambda: crops(data, (5,), (64, 64, 30, 15, 8))),
        "Shifted, σ = 1 pixel in 48": (gops.cluster_faces, lambda: crops(data, jitter=1)),
        "Shapes, upright": (gops.cluster_shapes, lambda: shapes(data)),
        "Shapes, turned and stretched": (gops.cluster_shapes, lambda: shapes(data, warp=True)),
    }
    for name, (cluster, cases) in suites.items():
        errors = errors_of(cluster, cases())
        with patch.object(similarities, "mode_profiles", lambda observations, *_: observations):
            without = errors_of(cluster, cases())
        found = [(cluster(images).labels, truth) for images, truth in cases()]
        right = np.mean([labels.max() == len(set(truth)) for labels, truth in found])
        auto = np.mean([error(truth, labels) for labels, truth in found])
        row(name, len(errors), np.mean(errors), np.mean(without), f"{right:.0%}", auto)


PARTS = accuracy, faces_rivals, shapes_rivals

"""The labels of a clustering: as first found, and after each correction."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment

from napari_gops.faces import FaceSettings
from napari_gops.faces.comparison import FaceParameters
from napari_gops.faces.lighting import LIGHTING_DIM
from napari_gops.io.names import key_among
from napari_gops.io.saved.clusters_file import Clustering
from napari_gops.progress import Progress
from napari_gops.shapes import ShapeSettings
from napari_gops.shapes.comparison import AFFINE_DIM, ShapeParameters
from napari_gops.subspace import corrections, kinds
from napari_gops.subspace.clustering import cluster_subspaces
from napari_gops.subspace.neighbours import membership
from napari_gops.subspace.settings import ClusterSettings

S = TypeVar("S", bound=ClusterSettings)


def with_settings(settings: S, **changes: Any) -> S:
    return settings.model_validate({**dict(settings), **changes})


def check_count(n_clusters: int | None, usable: int) -> None:
    if (n_clusters or 1) > usable:
        raise ValueError(
            f"Cannot make {n_clusters} clusters of {usable} usable images. Ask for fewer, or for Auto."
        )


def grouped(clustering: Clustering, settings: ClusterSettings, progress: Progress) -> np.ndarray:
    """(N,) Labels from 1, the largest cluster first, and 0 for what was not compared."""
    check_count(settings.n_clusters, len(clustering.compared))
    if clustering.observations is None:
        found = kinds.group(clustering.comparison, _grouping(settings), settings, progress)
    else:
        dim = LIGHTING_DIM if isinstance(settings, FaceSettings) else AFFINE_DIM
        found = cluster_subspaces(
            clustering.observations, settings.n_clusters, dim, method=settings.method, progress=progress
        ).labels
    if clustering.stills.boxes is not None and settings.n_clusters is None:
        tracks = clustering.stills.boxes.tracks[clustering.compared]
        for track in np.unique(tracks):  # a face that was followed is one person, whatever the light did
            found[tracks == track] = np.bincount(found[tracks == track]).argmax()
    _, first, found, sizes = np.unique(found, return_index=True, return_inverse=True, return_counts=True)
    labels = np.zeros(len(clustering.labels), np.int32)
    labels[clustering.compared] = np.argsort(np.lexsort((first, -sizes)))[found] + 1
    return labels


def regrouped(clustering: Clustering, settings: ClusterSettings, progress: Progress) -> np.ndarray:
    """As `grouped`, but old numbers are kept where they can be, and corrected images stay put."""
    old, new = clustering.labels, grouped(clustering, settings, progress)
    overlaps = membership(new - 1).T @ membership(old - 1, max(old.max(), 1))
    heirs, ancestors = linear_sum_assignment(overlaps, maximize=True)
    numbers = np.zeros(new.max(), int)
    numbers[heirs] = np.where(overlaps[heirs, ancestors] > 0, ancestors + 1, 0)
    unused = np.setdiff1d(np.arange(1, old.max() + new.max() + 1), old)
    numbers[numbers == 0] = unused[: (numbers == 0).sum()]
    # Where a cluster was absorbed, its corrected images go with it, unless they are all that it had.
    homes = np.arange(old.max() + 1)
    for label in np.setdiff1d(old[~clustering.corrected & (old > 0)], numbers):
        homes[label] = numbers[overlaps[:, label - 1].argmax()]
    return np.where(clustering.corrected, homes[old], np.r_[0, numbers][new])


def smaller_part(clustering: Clustering, cluster: int, progress: Progress) -> np.ndarray:
    """The indices of the images that leave a cluster when it is split: none if it cannot be."""
    rows = np.flatnonzero(clustering.labels[clustering.compared] == cluster)
    comparison, settings = clustering.comparison.select(rows), ClusterSettings(n_clusters=2)
    if len(comparison.anchors) < 2:
        return rows[:0]
    halves = kinds.group(comparison, _grouping(clustering.settings), settings, progress)
    return clustering.compared[rows[halves != np.bincount(halves).argmax()]]


def refined(clustering: Clustering, progress: Progress) -> np.ndarray:
    labels, rows = clustering.labels.copy(), clustering.compared
    if labels[rows].any():
        held = clustering.corrected[rows]
        labels[rows] = corrections.follow(clustering.comparison, labels[rows] - 1, held, progress) + 1
    return labels


def confidence_of(clustering: Clustering) -> np.ndarray:
    """(N,) 1 where the user set the label. Otherwise 0, if the model does not fit."""
    confidence, rows = np.zeros(len(clustering.labels), np.float32), clustering.compared
    if clustering.warning is None:
        confidence[rows] = kinds.confidence(clustering.comparison, clustering.labels[rows] - 1)
    confidence[clustering.corrected & (clustering.labels > 0)] = 1
    return confidence


def choose(images: ArrayLike, names: list[str]) -> np.ndarray:
    """(N,) True for these images, which are given by index, by name or by a boolean for each."""
    images = np.atleast_1d(images)
    if images.dtype == bool and images.shape == (len(names),):
        return images
    if not images.size:
        return np.zeros(len(names), bool)
    if images.dtype.kind not in "iuU":
        raise ValueError(f"Give images by index, by name, or by a boolean for each of the {len(names):,}.")
    known = np.arange(len(names))
    if images.dtype.kind == "U":
        key = key_among(names)
        known = np.array([key(name) for name in names])
        images = np.array([key(name) for name in images.ravel().tolist()])
    if len(unknown := np.setdiff1d(images, known)):
        raise ValueError(
            f"There is no image {unknown[0]}. Choose from `names`, or from 0 to {len(names) - 1}."
        )
    return np.isin(known, images)


def _grouping(settings: ClusterSettings) -> kinds.Grouping:
    """Features are grouped as faces are, since their kinds come in any sizes."""
    return (ShapeParameters() if isinstance(settings, ShapeSettings) else FaceParameters()).grouping

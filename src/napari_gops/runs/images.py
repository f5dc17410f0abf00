"""Clustering faces and shapes from end to end. The widgets, the commands and scripts all call these."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from napari_gops.faces import FaceSettings
from napari_gops.faces import clustering as faces
from napari_gops.io import thumbnails
from napari_gops.io.images import Stills, as_stills, why_skipped
from napari_gops.io.objects import LabelledObjects
from napari_gops.progress import Progress
from napari_gops.runs.clusters import ClusterResult
from napari_gops.shapes import ShapeSettings, silhouettes
from napari_gops.shapes import clustering as shapes
from napari_gops.subspace.settings import ClusterSettings
from napari_gops.subspace.similarities import Assignment

S = TypeVar("S", bound=ClusterSettings)

THUMBNAIL_SIDE = 96  # pixels
SHEET_SIDE = 4500  # thumbnails shrink so that together they fill no more than this square
FLAT = 1e-5  # of an image's brightness: less variation than this is rounding


def cluster_faces(
    images: Any,
    n_clusters: int | None = None,
    *,
    settings: FaceSettings | None = None,
    progress: Progress | None = None,
) -> ClusterResult:
    """Group roughly aligned face crops of one pose by person.

    `images` is a folder, a TIFF stack, an (N, H, W[, C]) array or a list of images of any sizes.
    Without `n_clusters`, here or in `settings`, the count is found.
    """
    settings, progress = _with_count(settings or FaceSettings(), n_clusters), progress or Progress()
    stills = as_stills(images, progress)
    height, width = stills.typical_size
    working, shown = (
        faces.working_size(height, width),
        thumbnails.fitted(height, width, _thumbnail_side(stills)),
    )

    def prepare(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        face = thumbnails.scaled(thumbnails.grey(thumbnails.as_float(image)), working)
        return _not_blank(face), thumbnails.thumbnail(image, shown)

    result = _run(stills, settings, prepare, faces.cluster, progress)
    summaries = []
    for cluster in range(1, result.n_clusters + 1):
        progress.report("Averaging", cluster - 1, result.n_clusters)
        summaries.append(faces.summarise(result.thumbnails[result.members(cluster)] @ thumbnails.LUMA))
    means, bases = map(np.array, zip(*summaries, strict=True))
    return replace(result, means=means, bases=bases)


def cluster_shapes(
    masks: Any,
    n_clusters: int | None = None,
    *,
    settings: ShapeSettings | None = None,
    progress: Progress | None = None,
) -> ClusterResult:
    """Group silhouettes, dark on light or light on dark, by their outline.

    `masks` is anything that `cluster_faces` takes, or one (H, W) label image, whose objects are grouped.
    """
    settings, progress = _with_count(settings or ShapeSettings(), n_clusters), progress or Progress()
    stills = (
        LabelledObjects(masks, progress) if getattr(masks, "ndim", 0) == 2 else as_stills(masks, progress)
    )
    side = _thumbnail_side(stills)

    def prepare(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if not isinstance(stills, LabelledObjects):
            image = thumbnails.as_float(image)
            is_cut_out = image.shape[2:] == (4,) and np.ptp(image[..., 3]) > 0
            image = silhouettes.foreground(
                _not_blank(image[..., 3] if is_cut_out else thumbnails.grey(image))
            )
        mask = silhouettes.trimmed(image)
        return shapes.describe(mask, settings), thumbnails.squared(mask, side)

    return _run(stills, settings, prepare, shapes.cluster, progress)


def _run(
    stills: Stills,
    settings: S,
    prepare: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    cluster: Callable[[np.ndarray, S, Progress], Assignment],
    progress: Progress,
) -> ClusterResult:
    """`prepare` makes an observation and a thumbnail of each image, for `cluster` to group."""
    _check_count(settings.n_clusters, len(stills))
    observations, pictures, unassigned = [], {}, {}
    for index, name in enumerate(stills.names):
        progress.report("Reading images", index, len(stills))
        try:
            observation, pictures[index] = prepare(stills.read(index))
            observations.append(observation)
        except (ValueError, OSError) as error:
            unassigned[name] = why_skipped(error)
    if not observations:
        reasons = "; ".join(dict.fromkeys(unassigned.values()))
        raise ValueError(f"None of the images can be used ({reasons}). Check that they are the right ones.")
    _check_count(settings.n_clusters, len(observations))
    found = cluster(np.array(observations), settings, progress)

    usable = list(pictures)
    labels, confidence = np.zeros(len(stills), np.int32), np.zeros(len(stills), np.float32)
    sheet = np.zeros((len(stills), *pictures[usable[0]].shape), np.uint8)
    labels[usable] = np.argsort(np.argsort(-np.bincount(found.labels), kind="stable"))[found.labels] + 1
    confidence[usable] = found.confidence
    for index, picture in pictures.items():
        sheet[index] = picture
    return ClusterResult(stills, labels, confidence, sheet, settings, unassigned)


def _with_count(settings: S, n_clusters: int | None) -> S:
    if n_clusters is None:
        return settings
    return settings.model_validate({**dict(settings), "n_clusters": n_clusters})


def _check_count(n_clusters: int | None, usable: int) -> None:
    if (n_clusters or 1) > usable:
        raise ValueError(
            f"Cannot make {n_clusters} clusters of {usable} usable images. Ask for fewer, or for Auto."
        )


def _thumbnail_side(stills: Stills) -> int:
    return min(THUMBNAIL_SIDE, int(SHEET_SIDE / np.sqrt(len(stills))))


def _not_blank(image: np.ndarray) -> np.ndarray:
    if np.ptp(image) <= FLAT * np.abs(image).max():
        raise ValueError("blank")
    return image

"""Clustering faces, shapes and features from end to end. The docks, commands and scripts call these."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from napari_gops.faces import FaceSettings, registration
from napari_gops.faces import comparison as faces
from napari_gops.io.stills import thumbnails
from napari_gops.io.stills.feature_rows import FeatureTiles, match_rows
from napari_gops.io.stills.feature_tables import as_feature_table
from napari_gops.io.stills.images import Stills, as_stills, why_skipped
from napari_gops.io.stills.label_images import LabelledObjects
from napari_gops.progress import Progress
from napari_gops.runs.cluster_edits import check_count, confidence_of, grouped, with_settings
from napari_gops.runs.clusters import ClusterResult
from napari_gops.runs.photos import face_crops
from napari_gops.shapes import ShapeSettings, silhouettes
from napari_gops.shapes import comparison as shapes
from napari_gops.subspace import features as feature_rows
from napari_gops.subspace.features import FeatureSettings
from napari_gops.subspace.neighbours import Comparison
from napari_gops.subspace.settings import ClusterSettings
from napari_gops.subspace.similarities import principal_components

S = TypeVar("S", bound=ClusterSettings)

THUMBNAIL_SIDE = 96  # pixels
SHEET_SIDE = 4500  # thumbnails shrink so that together they fill no more than this square
FLAT = 1e-5  # of an image's brightness: less variation than this is rounding
MISFIT = (
    "These clusters are not to be trusted. The method models one pose under changing light, but few of "
    "these faces match another closely, as happens when pose, expression or age vary. Cluster their "
    "embeddings from a face network instead, as features."
)


def cluster_faces(
    images: Any,
    n_clusters: int | None = None,
    *,
    settings: FaceSettings | None = None,
    progress: Progress | None = None,
) -> ClusterResult:
    """Group frontal faces by person, under any lighting.

    Parameters
    ----------
    images : path, array or list
        A folder, a TIFF stack, a video, an (N, H, W[, C]) array or a list of images of any sizes. They may
        be rough crops of one face each, or photos and frames, in which the faces are found.
    n_clusters : int, optional
        The number of people. Without it, here or in `settings`, the count is found.
    settings : FaceSettings, optional
    progress : Progress, optional
        Hears of each stage, and can cancel.

    Returns
    -------
    ClusterResult
        With an entry for each crop, or for each face and each picture without one. Its `warning` says if
        the faces vary in more than the light, so that the clusters mean little.

    Raises
    ------
    ValueError, OSError
        If the images cannot be read, hold no face, or are fewer than `n_clusters`.

    Examples
    --------
    >>> import napari_gops as gops
    >>> from napari_gops.faces.synthetic import render_heads
    >>> images, _ = render_heads(n_people=3, n_lights=12, height=48)
    >>> gops.cluster_faces(images)
    <ClusterResult: 3 clusters among 36 images.>
    """
    settings, progress = _with_count(settings or FaceSettings(), n_clusters), progress or Progress()
    stills, remarks = face_crops(as_stills(images, progress), settings, progress)
    working, shown = faces.working_size(*stills.typical_size), _thumbnail_size(stills)

    def prepare(index: int) -> tuple[np.ndarray, np.ndarray]:
        image = stills.read(index)
        face = thumbnails.scaled(thumbnails.grey(thumbnails.as_float(image)), working)
        return _not_blank(face), thumbnails.thumbnail(image, shown)

    read, parameters = _read(stills, settings, prepare, progress), faces.FaceParameters()
    crops = np.array(read.descriptions)
    tracks = None if stills.boxes is None else stills.boxes.tracks[read.indices]
    comparison, poses, fits = faces.compare(crops, parameters, progress, settings.n_clusters or 1, tracks)
    for index, pose in zip(read.indices, poses, strict=True):
        read.thumbnails[index] = registration.straightened(read.thumbnails[index], pose, crops.shape[1:])
    pixels = crops.reshape(len(crops), -1)
    observations = (
        principal_components(pixels / np.abs(pixels).max()) if settings.lighting == "plain" else None
    )
    warning = None if fits else MISFIT
    return read.result(comparison, progress, observations=observations, warning=warning, remarks=remarks)


def cluster_shapes(
    masks: Any,
    n_clusters: int | None = None,
    *,
    settings: ShapeSettings | None = None,
    progress: Progress | None = None,
) -> ClusterResult:
    """Group silhouettes by their outline, at any rotation and size.

    Parameters
    ----------
    masks : path, array or list
        A folder, a TIFF stack, an (N, H, W[, C]) array or a list, of one object each, dark on light or light
        on dark. Or one (H, W) label image, whose objects are grouped.
    n_clusters : int, optional
        The number of kinds. Without it, here or in `settings`, the count is found.
    settings : ShapeSettings, optional
    progress : Progress, optional
        Hears of each stage, and can cancel.

    Returns
    -------
    ClusterResult

    Raises
    ------
    ValueError, OSError
        If the images cannot be read, are all blank, or are fewer than `n_clusters`.

    Examples
    --------
    >>> import napari_gops as gops
    >>> from napari_gops.shapes.synthetic import render_outlines
    >>> images, _ = render_outlines(copies=(6, 4))
    >>> len(gops.cluster_shapes(images).members(1))
    6
    """
    settings, progress = _with_count(settings or ShapeSettings(), n_clusters), progress or Progress()
    stills, parameters, outlines = _as_objects(masks, progress), shapes.ShapeParameters(), []
    side = max(_thumbnail_size(stills))

    def prepare(index: int) -> tuple[shapes.Description, np.ndarray]:
        image = stills.read(index)
        mask = silhouettes.trimmed(image if isinstance(stills, LabelledObjects) else _silhouette(image))
        if settings.outline == "landmarks":
            outlines.append(silhouettes.landmarks(mask))
        return shapes.describe(mask, settings.stretch, parameters), thumbnails.squared(mask, side)

    read = _read(stills, settings, prepare, progress)
    observations = principal_components(np.array(outlines)) if outlines else None
    return read.result(
        shapes.compare(read.descriptions, parameters, progress), progress, observations=observations
    )


def cluster_features(
    features: Any,
    n_clusters: int | None = None,
    *,
    images: Any = None,
    settings: FeatureSettings | None = None,
    progress: Progress | None = None,
) -> ClusterResult:
    """Group images by features from elsewhere, such as a face network's embeddings or measurements.

    Parameters
    ----------
    features : array, table or path
        A row for each image: an (N, D) array, a data frame, a layer's features, or an `.npy` or CSV file.
        A column of file names or of objects' labels says which image a row describes. Else the order does.
    n_clusters : int, optional
        Without it, here or in `settings`, the count is found.
    images : path, array or list, optional
        What the rows describe, as for `cluster_shapes`. They are shown and copied, but not compared.
    settings : FeatureSettings, optional
    progress : Progress, optional
        Hears of each stage, and can cancel.

    Returns
    -------
    ClusterResult
        With an entry for each image, or without `images` for each row.

    Raises
    ------
    ValueError, OSError
        If the table cannot be read, or its rows cannot be matched with the images.

    Examples
    --------
    >>> import napari_gops as gops
    >>> cells = {"area": [90, 100, 110, 400, 420, 440], "roundness": [0.9, 0.8, 0.9, 0.3, 0.4, 0.3]}
    >>> gops.cluster_features(cells).labels.tolist()
    [1, 1, 1, 2, 2, 2]
    """
    settings, progress = _with_count(settings or FeatureSettings(), n_clusters), progress or Progress()
    table = as_feature_table(features)
    stills = FeatureTiles(table) if images is None else _as_objects(images, progress)
    (rows, remarks), shown = match_rows(table, stills), _thumbnail_size(stills)

    def prepare(index: int) -> tuple[np.ndarray, np.ndarray]:
        if rows[index] < 0 or not np.isfinite(table.rows[rows[index]]).all():
            raise ValueError("no features" if rows[index] < 0 else "a feature is missing")
        image = stills.read(index)
        is_mask = isinstance(stills, LabelledObjects)
        picture = thumbnails.squared(image, max(shown)) if is_mask else thumbnails.thumbnail(image, shown)
        return table.rows[rows[index]], picture

    read = _read(stills, settings, prepare, progress)
    values, metric = np.array(read.descriptions), settings.metric
    if metric == "auto":
        metric = feature_rows.choose_metric(values)
        remarks.append(f"The {values.shape[1]:,} columns of features were compared by {metric} distance.")
    if table.ignored:
        remarks.append(f"Columns that were not taken for features: {', '.join(table.ignored)}")
    return read.result(feature_rows.compare(values, metric, progress), progress, remarks=tuple(remarks))


@dataclass(frozen=True)
class _Read:
    """What was made of the images, each of which is read once."""

    stills: Stills
    settings: ClusterSettings
    indices: np.ndarray
    """Of the usable images."""
    descriptions: list[Any]
    """Of each of those."""
    thumbnails: np.ndarray
    unassigned: dict[str, str]

    def result(self, comparison: Comparison, progress: Progress, **details: Any) -> ClusterResult:
        nothing = np.zeros(len(self.stills), bool)
        shared = (self.thumbnails, self.settings, self.unassigned)
        details |= {"corrected": nothing, "comparison": comparison, "compared": self.indices}
        result = ClusterResult(self.stills, nothing, nothing, *shared, **details)
        result = replace(result, labels=grouped(result, self.settings, progress))
        return replace(result, confidence=confidence_of(result))


def _read(
    stills: Stills,
    settings: ClusterSettings,
    prepare: Callable[[int], tuple[Any, np.ndarray]],
    progress: Progress,
) -> _Read:
    """`prepare` makes a description and a thumbnail of the image at an index, or raises why it cannot."""
    check_count(settings.n_clusters, len(stills))
    descriptions, pictures, unassigned = [], {}, {}
    for index, name in enumerate(stills.names):
        progress.report("Reading images", index, len(stills))
        try:
            description, pictures[index] = prepare(index)
            descriptions.append(description)
        except (ValueError, OSError) as error:
            unassigned[name] = why_skipped(error)
    if not descriptions:
        reasons = "; ".join(dict.fromkeys(unassigned.values()))
        raise ValueError(f"None of the images can be used ({reasons}). Check that they are the right ones.")
    check_count(settings.n_clusters, len(descriptions))
    sheet = np.zeros((len(stills), *next(iter(pictures.values())).shape), np.uint8)
    for index, picture in pictures.items():
        sheet[index] = picture
    return _Read(stills, settings, np.array(list(pictures)), descriptions, sheet, unassigned)


def _as_objects(source: Any, progress: Progress) -> Stills:
    return (
        LabelledObjects(source, progress) if getattr(source, "ndim", 0) == 2 else as_stills(source, progress)
    )


def _silhouette(image: np.ndarray) -> np.ndarray:
    image = thumbnails.as_float(image)
    is_cut_out = image.shape[2:] == (4,) and np.ptp(image[..., 3]) > 0
    return silhouettes.foreground(_not_blank(image[..., 3] if is_cut_out else thumbnails.grey(image)))


def _with_count(settings: S, n_clusters: int | None) -> S:
    return settings if n_clusters is None else with_settings(settings, n_clusters=n_clusters)


def _thumbnail_size(stills: Stills) -> tuple[int, int]:
    height, width = stills.typical_size
    return thumbnails.fitted(height, width, min(THUMBNAIL_SIDE, int(SHEET_SIDE / np.sqrt(len(stills)))))


def _not_blank(image: np.ndarray) -> np.ndarray:
    if np.ptp(image) <= FLAT * np.abs(image).max():
        raise ValueError("blank")
    return image

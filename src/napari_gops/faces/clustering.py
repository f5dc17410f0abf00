"""Grouping face crops by person."""

import cv2
import numpy as np

from napari_gops.faces.settings import FaceSettings
from napari_gops.progress import Progress
from napari_gops.subspace.clustering import cluster_subspaces, evenly, unit_rows
from napari_gops.subspace.similarities import (
    Assignment,
    assign,
    choose_anchors,
    divide,
    find_kinds,
    principal_components,
)

WORKING_AREA = 48 * 42  # pixels; finer detail only makes alignment harder
LIGHTING_DIM = 3  # of the images of a Lambertian surface without shadows
SUMMARISED = 100  # images; enough for three basis images

GAMMA = 0.2  # near a logarithm, which makes light an offset in place of a factor
BLACK_LEVEL = 0.01  # of the mean; keeps the noise in deep shadow from being raised without limit
# Light from the side makes upright edges. Brows, eyes and mouth make level ones, so the filter favours those.
SHADING_BLUR = 0.4, 0.8  # pixels across and down
CONTRAST_BLUR = 1.5
CONTRAST_FLOOR = 0.1  # of the mean contrast

MAX_SHIFT = 2  # pixels; about a twentieth of the crop
BLOCK = 200  # faces compared between two reports of progress

DARK = 0.1  # of the typical brightness
DUPLICATE = 0.98
LONE = 0.5  # of the typical similarity
UNLIKE_A_FACE = 0.06  # two people reach about 0.1
FILLED_IN = 0.4  # of the area, beyond the typical: a file that is cut short ends in one flat colour


def working_size(height: float, width: float) -> tuple[int, int]:
    """The width and height to which crops of about this size are brought."""
    scale = min(np.sqrt(WORKING_AREA / (height * width)), 1)
    return max(round(width * scale), 1), max(round(height * scale), 1)


def cluster(faces: np.ndarray, settings: FaceSettings, progress: Progress) -> Assignment:
    """Cluster (N, H, W) grey crops, none of them blank."""
    if settings.lighting == "plain":
        progress.report("Reducing")
        observations = principal_components(faces.reshape(len(faces), -1) / np.abs(faces).max())
        found = cluster_subspaces(
            observations, settings.n_clusters, LIGHTING_DIM, method=settings.method, progress=progress
        )
        return Assignment(found.labels, found.confidence)
    anchors = choose_anchors(len(faces))
    similarities = compare(faces, anchors, progress)
    sound = _are_sound(faces[anchors], similarities[anchors])
    if sound.sum() >= max(settings.n_clusters or 1, len(anchors) / 2):
        anchors, similarities = anchors[sound], similarities[:, sound]
    # The kinds that the data show come first: division to a count leans towards clusters of one size.
    people = find_kinds(similarities[anchors], progress) if settings.method == "default" else []
    if not people or settings.n_clusters not in (None, len(people)):
        people = divide(similarities[anchors], settings.n_clusters, settings.method, progress)
    return assign(similarities, anchors, people, progress)


def normalise_lighting(face: np.ndarray) -> np.ndarray:
    """The fine detail of a crop, at the same contrast in light and in shadow."""
    face = face - min(face.min(), 0)
    compressed = (face / face.mean() + BLACK_LEVEL) ** GAMMA
    detail = compressed - _blurred(compressed, *SHADING_BLUR)
    contrast = np.sqrt(_blurred(detail**2, CONTRAST_BLUR, CONTRAST_BLUR))
    return detail / np.maximum(contrast + CONTRAST_FLOOR * contrast.mean(), np.finfo(np.float32).tiny)


def compare(faces: np.ndarray, anchors: np.ndarray, progress: Progress) -> np.ndarray:
    """(N, A) The correlation of each normalised face with each anchor, at the shift where it is highest."""

    def normalised(chosen: np.ndarray) -> np.ndarray:
        return unit_rows(np.array([normalise_lighting(face).ravel() for face in chosen], np.float32))

    progress.report("Comparing faces", 0, len(faces))
    targets, (height, width) = normalised(faces[anchors]), faces.shape[1:]
    similarities = np.zeros((len(faces), len(anchors)), np.float32)
    for start in range(0, len(faces), BLOCK):
        block = normalised(faces[start : start + BLOCK]).reshape(-1, height, width)
        padded = np.pad(block, [(0, 0), (MAX_SHIFT, MAX_SHIFT), (MAX_SHIFT, MAX_SHIFT)])
        best = similarities[start : start + BLOCK]
        for down, across in np.ndindex(2 * MAX_SHIFT + 1, 2 * MAX_SHIFT + 1):
            progress.report("Comparing faces", start, len(faces))
            shifted = padded[:, down : down + height, across : across + width].reshape(len(block), -1)
            np.maximum(best, shifted @ targets.T, out=best)
    return similarities


def summarise(faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of one person's (N, H, W) images, and the basis images that span them under any light."""
    rows = faces.reshape(len(faces), -1)
    axes = np.linalg.svd(rows[evenly(len(rows), SUMMARISED)], full_matrices=False)[2][:LIGHTING_DIM]
    bases = np.zeros((LIGHTING_DIM, rows.shape[1]), np.float32)
    bases[: len(axes)] = axes * np.where(axes.sum(1, keepdims=True) < 0, -1, 1)
    return faces.mean(0), bases.reshape(LIGHTING_DIM, *faces.shape[1:])


def _are_sound(faces: np.ndarray, similarities: np.ndarray) -> np.ndarray:
    """False for near-black and corrupt shots. They may join a cluster, but must not shape or found one."""
    brightness = np.percentile(np.abs(faces), 99, axis=(1, 2))
    nearest = np.where(similarities < DUPLICATE, similarities, 0).max(1)
    flat = (faces[:, 1:] == faces[:, :-1]).mean((1, 2)) if faces.shape[1] > 1 else 0
    likeness = np.median(similarities, axis=1)
    return (
        (brightness >= DARK * np.median(brightness))
        & (flat <= np.median(flat) + FILLED_IN)
        & (nearest >= LONE * np.median(nearest))
        & (likeness >= min(UNLIKE_A_FACE, LONE * np.median(likeness)))
    )


def _blurred(image: np.ndarray, across: float, down: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), across, sigmaY=down, borderType=cv2.BORDER_REFLECT)

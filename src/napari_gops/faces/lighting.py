"""Taking the light out of a face, and the subspace that its images span under any light."""

from dataclasses import dataclass

import cv2
import numpy as np

from napari_gops.subspace.clustering import evenly, unit_rows
from napari_gops.subspace.points import ROUNDING

LIGHTING_DIM = 3  # of the images of a Lambertian surface without shadows
SUMMARISED = 100  # images; enough for three basis images
GAMMA = 0.2  # near a logarithm, which makes light an offset in place of a factor
BLACK_LEVEL = 0.01  # of the mean; keeps the noise in deep shadow from being raised without limit
CONTRAST_FLOOR = 0.1  # of the mean contrast, for the same reason


@dataclass(frozen=True)
class BandPass:
    """The detail of a face that is kept. Each field is a Gaussian's σ, in pixels of the working size."""

    noise: float
    """Finer detail is smoothed away."""
    shading: tuple[float, float]
    """Coarser detail, across and down, is taken for shading. Light from the side makes upright edges,
    while brows, eyes and mouth make level ones, so the second is the larger."""
    contrast: float
    """The reach over which contrast is evened out."""


def normalise_lighting(faces: np.ndarray, band: BandPass) -> np.ndarray:
    """The detail of each of (N, H, W) crops, at the same contrast in light and in shadow."""
    details, tiny = np.empty(faces.shape, np.float32), np.finfo(np.float32).tiny
    for index, face in enumerate(faces):
        face = face - min(face.min(), 0)
        compressed = (face / max(face.mean(), tiny) + BLACK_LEVEL) ** GAMMA
        smooth = _blurred(compressed, band.noise, band.noise) if band.noise else compressed
        detail = smooth - _blurred(smooth, *band.shading)
        contrast = np.sqrt(_blurred(detail**2, band.contrast, band.contrast))
        details[index] = detail / np.maximum(contrast + CONTRAST_FLOOR * contrast.mean(), tiny)
    return details


def basis_images(faces: np.ndarray) -> np.ndarray:
    """(3, H, W) The orthonormal images that best span one person's (N, H, W). Fewer images leave some 0."""
    rows = faces[evenly(len(faces), SUMMARISED)].reshape(-1, faces[0].size).astype(float)
    energies, mixtures = np.linalg.eigh(rows @ rows.T)
    axes = unit_rows(mixtures.T[energies > ROUNDING * energies[-1]][: -LIGHTING_DIM - 1 : -1] @ rows)
    bases = np.zeros((LIGHTING_DIM, rows.shape[1]), np.float32)
    bases[: len(axes)] = axes * np.where(axes.sum(1, keepdims=True) < 0, -1, 1)
    return bases.reshape(LIGHTING_DIM, *faces.shape[1:])


def _blurred(image: np.ndarray, across: float, down: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), across, sigmaY=down, borderType=cv2.BORDER_REFLECT)

"""The shape of each outline, as scikit-image's `regionprops` measures it, in calibrated units."""

import cv2
import numpy as np
from skimage.measure import perimeter

from napari_gops.analysis.posture.silhouettes import Silhouettes
from napari_gops.analysis.rows import Columns, Rows
from napari_gops.analysis.spans import Spans
from napari_gops.progress import Progress

STEPS = np.array([(1, 0), (0, 1), (1, 1), (1, -1)])  # from one pixel of a contour to the next, either way
SIDES = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])  # the middles of a pixel's sides, in half pixels


def covariance(mask: np.ndarray) -> np.ndarray:
    """Of the places of its pixels, with x first."""
    offsets = np.array(mask.nonzero()[::-1], float)
    offsets -= offsets.mean(1, keepdims=True)
    return offsets @ offsets.T / offsets.shape[1]


def perimeter_in_steps(mask: np.ndarray) -> np.ndarray:
    """The perimeter as a number of each of the `STEPS`, whose lengths depend on the pixel's shape."""
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    right, down = np.concatenate([np.diff(each[:, 0], axis=0, append=each[:1, 0]) for each in contours]).T
    counts = np.count_nonzero([down == 0, right == 0, right * down > 0, right * down < 0], axis=1)
    return counts * perimeter(mask) / (counts @ np.linalg.norm(STEPS, axis=1))


def solidity(mask: np.ndarray) -> float:
    """Its pixels over those of its convex hull. scikit-image gives the same, in several times as long."""
    corners = cv2.convexHull(cv2.findNonZero(mask.astype(np.uint8)))
    hull = cv2.convexHull((2 * corners + SIDES).reshape(-1, 2).astype(np.int32))[:, 0] / 2
    x, y = hull.T
    right, down = (np.roll(hull, -1, axis=0) - hull).T
    crossings = x + (np.arange(len(mask))[:, None] - y) * right / np.where(down == 0, 1, down)
    firsts = np.ceil(crossings[:, down < 0].max(1) - 1e-9)
    lasts = np.floor(crossings[:, down > 0].min(1) + 1e-9)
    return float(np.count_nonzero(mask) / (lasts - firsts + 1).clip(min=0).sum())


def of_rows(rows: Rows) -> Columns:
    bodies = rows.bodies
    n_axes = rows.places.shape[1]
    silhouettes = bodies.silhouettes
    found = silhouettes.remembered(("shape", n_axes), lambda: _in_pixels(silhouettes, n_axes, rows.progress))
    found = bodies.by_row(found)[rows.kept] * np.where(rows.is_unmeasured, np.nan, 1)[:, None]
    spread, counts, solidities, steps = np.split(found, n_axes**2 + np.arange(3), axis=1)
    spread = spread.reshape(-1, n_axes, n_axes)
    scale = rows.calibration.pixel_sides(rows.objects.position)
    calibrated = scale @ spread @ scale.swapaxes(1, 2)
    is_known = np.isfinite(calibrated).all((1, 2))
    variances = np.full((len(found), n_axes), np.nan)
    variances[is_known] = np.linalg.eigvalsh(calibrated[is_known]).clip(min=0)
    # Those of the ellipse or ellipsoid that has the same second moments.
    minor, major = 2 * np.sqrt((n_axes + 2) * variances[:, [0, -1]].T)
    axes = {"axis_major_length": major, "axis_minor_length": minor}
    if n_axes == 3:
        return axes
    length = (steps * np.linalg.norm(scale @ STEPS.T, axis=1)).sum(1)
    area = counts[:, 0] * rows.calibration.pixel_areas(rows.objects.position)
    (xx, xy), (_, yy) = (bodies.to_screen @ spread @ bodies.to_screen.T).transpose(1, 2, 0)
    return {
        "perimeter": length,
        **axes,
        "eccentricity": np.sqrt(major**2 - minor**2) / np.where(major == 0, 1, major),
        "solidity": solidities[:, 0],
        "circularity": np.minimum(4 * np.pi * area / np.where(length > 0, length, np.nan) ** 2, 1),
        "orientation": np.degrees(np.arctan2(2 * xy, xx - yy)) / 2,
    }


def of_spans(rows: Rows, spans: Spans, columns: Columns) -> Columns:
    means = {f"mean_{name}": spans.mean(values) for name, values in columns.items()}
    if "orientation" in columns:  # an axis at 89° lies close to one at −89°
        doubled = np.radians(2 * columns["orientation"])
        sine = spans.mean(np.sin(doubled))
        cosine = spans.mean(np.cos(doubled))
        means["mean_orientation"] = np.degrees(np.arctan2(sine, cosine)) / 2
    return means


def _in_pixels(silhouettes: Silhouettes, n_axes: int, progress: Progress) -> np.ndarray:
    """A row for each: its flat covariance and, in 2D, its pixels, solidity and perimeter in steps."""
    found = np.full((len(silhouettes), n_axes**2 + 2 + len(STEPS)), np.nan)
    for index, row in enumerate(found):
        progress.report("Measuring shapes", index, len(found))
        if (mask := silhouettes.mask(index)).any():
            row[: n_axes**2] = covariance(mask).ravel()
            if n_axes == 2:
                row[4:] = np.count_nonzero(mask), solidity(mask), *perimeter_in_steps(mask)
    return found

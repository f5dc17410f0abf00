"""The patches of a picture that a clear edge encloses. Any of them may be an arena's floor."""

from typing import NamedTuple

import cv2
import numpy as np

from napari_gops.progress import Progress

N_LEVELS = 24  # thresholds between the darkest and the brightest, one of which runs along any clear step
SURROUNDINGS = 0.012  # of the long side, as a Gaussian's σ: wider than a wall, and narrower than uneven light
RELIEFS = 2, 4, 8, 16, 32  # grey levels by which a wall may stand out from those surroundings
SMALLEST = 120  # pixels; no animal can be followed in less
CLEAR = 3  # times the slope of plain ground, which most of an edge must reach
LEAST_SLOPE = 0.3  # grey levels for each pixel; rounding and compression leave this much
MOST_FAINT = 0.25  # the share of an edge that may fall short of that, as under glare
WINDING = 1.1  # the most that an outline is longer than its hull, if the picture's edge is part of it
MOST_CUT = 0.6  # the share of an outline that may be the picture's edge
CONVEX = 0.88  # the least share of its hull that a patch fills if it is only notched, as by an animal
SAME = 0.12  # the share of its width, and of its area, within which two patches are one


class Patch(NamedTuple):
    outline: np.ndarray
    """(N, 2) x and y of the pixels along its edge."""
    centre: np.ndarray
    area: float
    sides: tuple[float, float]
    """Of the smallest rectangle round it, the shorter first."""
    strength: float
    """The harmonic mean of the slope along its edge, which any stretch across open floor brings down."""
    sign: int
    """1 if it is brighter than what encloses it, and otherwise −1."""
    is_convex: bool
    is_cut: bool
    """Whether it reaches the picture's edge."""

    def holds(self, point: np.ndarray) -> bool:
        return cv2.pointPolygonTest(self.outline, point.tolist(), False) >= 0


def find_patches(grey: np.ndarray, progress: Progress) -> list[Patch]:
    """From a smoothed float32 picture, the clearest first."""
    slope = np.hypot(*np.gradient(grey))
    least = CLEAR * max(float(np.quantile(slope, 0.3)), LEAST_SLOPE)
    relief = grey - cv2.GaussianBlur(grey, (0, 0), SURROUNDINGS * max(grey.shape))
    darkest, brightest = np.quantile(grey, [0.002, 0.998])
    levels = np.linspace(darkest, brightest, N_LEVELS + 2)[1:-1]
    cuts = [(grey, sign, level) for level in levels for sign in (1, -1)]
    cuts += [(relief, sign, -sign * depth) for depth in RELIEFS for sign in (1, -1)]
    patches = []
    for done, (picture, sign, level) in enumerate(cuts):
        progress.report("Finding arenas", done, len(cuts))
        mask = picture > level if sign > 0 else picture < level
        contours, family = cv2.findContours(mask.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
        for index, contour in enumerate(contours):
            is_hole = family[0, index, 3] >= 0
            if not is_hole and cv2.contourArea(contour) >= SMALLEST:
                patches.append(_patch(contour[:, 0], sign, slope, least))
    return _distinct([patch for patch in patches if patch is not None])


def _patch(outline: np.ndarray, sign: int, slope: np.ndarray, least: float) -> Patch | None:
    is_inner = np.all((outline > 0) & (outline < np.subtract(slope.shape[::-1], 1)), axis=1)
    if not is_inner.any():
        return None
    x, y = outline[is_inner].T
    if np.mean(slope[y, x] < least) > MOST_FAINT:
        return None
    strength = float(1 / np.mean(1 / slope[y, x].clip(min=LEAST_SLOPE)))
    hull = cv2.convexHull(outline)
    is_convex = cv2.contourArea(outline) >= CONVEX * cv2.contourArea(hull)
    # Any ground that lies round some clutter has the picture's corners, and a long winding edge.
    girth = cv2.arcLength(hull, True)
    if not is_inner.all() and (len(outline) > WINDING * girth or np.sum(~is_inner) > MOST_CUT * girth):
        return None
    moments = cv2.moments(hull if is_convex else outline)
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    short, long = sorted(cv2.minAreaRect(hull)[1])
    return Patch(
        outline, centre, moments["m00"], (short, long), strength, sign, is_convex, not is_inner.all()
    )


def _distinct(patches: list[Patch]) -> list[Patch]:
    """Neighbouring thresholds give the same patch. The one on the steepest part of its edge stays."""
    patches = sorted(patches, key=lambda patch: -patch.strength)
    centres = np.array([patch.centre for patch in patches])
    areas = np.log([patch.area for patch in patches])
    signs = np.array([patch.sign for patch in patches])
    is_open = np.ones(len(patches), bool)
    kept = []
    for index, patch in enumerate(patches):
        if is_open[index]:
            kept.append(patch)
            is_near = np.linalg.norm(centres - patch.centre, axis=1) < SAME * np.sqrt(patch.area)
            is_open &= ~(is_near & (np.abs(areas - areas[index]) < SAME) & (signs == patch.sign))
    return kept

"""Arenas in rows and columns: the lattice tells which are missing, misshapen or mere clutter."""

from itertools import product

import numpy as np
import shapely
from scipy.spatial.distance import cdist

from napari_gops.arrays import MAD_TO_SIGMA, N_FITS
from napari_gops.detection.arenas.shapes import slopes_across

FEWEST = 4  # arenas; fewer lie on some lattice wherever they are
ON_NODE = 0.15  # of the lattice's step, by which an arena may miss its node
MOSTLY = 0.75  # of the arenas, which must lie on nodes
NEARLY_FULL = 0.85  # of the nodes; where so many have an arena, the rest have one under glare or a label
UNLIKE = 0.08  # the least change in the logarithm of an area that marks a misshapen arena
# The share of a faint arena's edge that must show: among the others, and beyond them.
TRACE = {True: 0.8, False: 0.97}


def completed(grey: np.ndarray, polygons: list[np.ndarray], n_arenas: int | None) -> list[np.ndarray] | None:
    """An arena for each node that has one. None if these lie on no lattice."""
    shapes = [shapely.Polygon(polygon) for polygon in polygons]
    centres = shapely.get_coordinates(shapely.centroid(shapes))
    if len(polygons) < FEWEST or (fit := _fitted(centres)) is None:
        return None
    nodes, is_on, to_picture = fit
    sizes = np.log(shapely.area(shapes))
    errors = np.abs(sizes - np.median(sizes[is_on]))
    usual = int(np.where(is_on, errors, np.inf).argmin())
    is_sound = errors <= max(UNLIKE, 3 * MAD_TO_SIGMA * np.median(errors))
    found = {tuple(nodes[index]): index for index in np.flatnonzero(is_on)}
    low = nodes[is_on].min(0)
    high = nodes[is_on].max(0)
    n_nodes = np.prod(high - low + 1)
    is_full = len(found) >= NEARLY_FULL * n_nodes if n_arenas is None else n_arenas == n_nodes
    profile = np.median(np.nan_to_num(slopes_across(grey, polygons[usual])[0]), axis=0)
    arenas = []
    margin = (high > low).astype(int)  # a whole row may be faint
    for node in product(*map(range, low - margin, high + margin + 1)):
        expected = polygons[usual] - centres[usual] + np.r_[node, 1] @ to_picture
        is_within = bool(np.all((low <= node) & (node <= high)))
        if node in found:
            arenas.append(polygons[found[node]] if is_sound[found[node]] else expected)
        elif (is_full and is_within) or _trace(grey, expected, profile) >= TRACE[is_within]:
            arenas.append(expected)
    return arenas


def _fitted(centres: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """Each centre's node, whether it lies on it, and the (3, 2) matrix from a node and a 1 to its place."""
    offsets = centres[None] - centres[:, None]
    lengths = np.linalg.norm(offsets, axis=2) + np.diag(np.full(len(centres), np.inf))
    first = _usual_step(offsets, lengths)
    is_across = np.abs(offsets @ first) < np.cos(np.pi / 4) * lengths * np.linalg.norm(first)
    across = np.where(is_across, lengths, np.inf)
    is_one_row = np.isfinite(across.min(1)).mean() < MOSTLY
    steps = np.array([first, first[::-1] * (1, -1) if is_one_row else _usual_step(offsets, across)])
    origin = centres[cdist(centres, centres).sum(1).argmin()]
    for _ in range(N_FITS):
        places = (centres - origin) @ np.linalg.pinv(steps)
        nodes = np.rint(places).astype(int)
        is_on = np.abs(places - nodes).max(1) < ON_NODE
        # Solving for the change leaves a step alone that a single row says nothing about.
        misses = (centres - origin - nodes @ steps)[is_on]
        if not len(misses):
            return None
        change = np.linalg.lstsq(np.c_[nodes, np.ones(len(nodes))][is_on], misses)[0]
        steps = steps + change[:2]
        origin = origin + change[2]
    return (nodes, is_on, np.r_[steps, [origin]]) if is_on.mean() >= MOSTLY else None


def _usual_step(offsets: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The offset to the nearest neighbour that most arenas share, either way round."""
    (rows,) = np.nonzero(np.isfinite(lengths.min(1)))
    steps = offsets[rows, lengths[rows].argmin(1)]
    steps = np.r_[steps, -steps]
    agree = cdist(steps, steps) < ON_NODE * np.linalg.norm(steps, axis=1)
    return steps[agree[agree.sum(1).argmax()]].mean(0)


def _trace(grey: np.ndarray, polygon: np.ndarray, profile: np.ndarray) -> float:
    """The share of a polygon along which the picture has an edge with this `profile`, however faint."""
    return float(np.mean(slopes_across(grey, polygon)[0] @ profile > 0))

"""Where the surroundings of a set-up lie in another recording's picture.

Pictures are compared by the direction of their edges, which light and bedding do not change. The scenery
nearest to the set-up decides, since a box can move while its room stays. More is taken in until one place
fits clearly better than any other, which for a plate is when its outermost wells count.

Points are complex numbers, x + iy, so that a turn and a zoom are one factor.
"""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np
from scipy import fft, ndimage, optimize

from napari_gops.progress import Progress

# Lengths are in the pixels of a picture of about 512 on its long side.
FAINTEST = 1.0  # grey levels a pixel; a weaker slope is noise or shading
SOFT = 0.15  # of the strongest slopes; any edge above it counts alike
POOLING = 2.5  # edges are blurred by this, so that a rough pose already meets them
FINE = 1  # and by this for the last fit
GRAIN = 4  # edges that point every way within this radius are bedding, and count for little
EDGE = 0.15  # the least strength of an edge, of at most 1
LEAST_EDGES = 50  # the summed squares of the strengths of one short wall
WALL = 6  # how far an arena's wall may lie from its outline
GROWTH = 1.7  # each wider look takes in this many times the edges
LEAST_SPREAD = 0.08  # of the long side; edges that lie closer together may be a resting animal's
TURNS = np.radians(np.arange(-10, 11, 2.5))
ZOOMS = 1.035 ** np.arange(-4, 5)
FARTHEST = 0.35  # of the logarithm of a factor: 20°, or a zoom to 140%
REACH = 1 / 3  # of the picture; the farthest shift
N_RIVALS = 5
N_POINTS = 4000
SAME_PLACE = 4  # two poses that differ by less are one
LEAST_SCORE = 0.55
LEAST_NEAREST = 0.3  # the score of the scenery nearest to the set-up, of which an animal may be much
SLACK = 0.1  # and it may leave this unexplained there, beyond twice what the best pose for that alone does
LEAD = 0.04  # by which a perfect fit must beat the next; one column of a plate's twelve is twice that
LEAD_IF_UNLIKE = 0.12  # added in proportion to what the best fit leaves unexplained
NO_GAIN = 0.01  # of correlation; a simpler pose that loses less is as good
UNMOVED = 0.5
TINY = 1e-6


class Pose(NamedTuple):
    """It takes the point p to `factor` p + `shift`."""

    factor: complex = 1
    shift: complex = 0

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return self.factor * points + self.shift

    @property
    def matrix(self) -> np.ndarray:
        """(2, 3), as OpenCV takes it."""
        columns = np.array([self.factor, 1j * self.factor, self.shift])
        return np.array([columns.real, columns.imag])

    def inverse(self) -> "Pose":
        return Pose(1 / self.factor, -self.shift / self.factor)


def has_scenery(picture: np.ndarray) -> bool:
    """Whether it shows more than a blank floor and an animal."""
    return _are_scenery(_edges(picture), LEAST_SPREAD * max(picture.shape))


def find_pose(
    reference: np.ndarray, scene: np.ndarray, drawn: np.ndarray, is_walled: bool, progress: Progress
) -> Pose | None:
    """From the grey `reference` to the `scene`, for what is `drawn` on it as a mask. None if nothing fits.

    What `is_walled`, as an arena is, can be matched by those walls however small it is.
    """
    before = _edges(reference)
    after = _edges(scene)
    least_spread = LEAST_SPREAD * max(drawn.shape)
    if is_walled:
        least_spread = min(least_spread, _spread(_grid(drawn.shape), drawn))
    nearest = None
    poses = [Pose()]
    for focus in _widening(before, drawn):
        progress.report("Matching the scene")
        if not _are_scenery(before * focus, least_spread):
            continue
        patch = _Patch(before, after, focus)
        poses = _ranked(patch, [*_rough_poses(before, after, focus, patch.centre), *poses[:2]])
        if nearest is None:
            nearest = patch
            least_nearest = max(LEAST_NEAREST, 1 - SLACK - 2 * (1 - patch.score(poses[0])))
        pose = _clear_best(patch, poses)
        if pose is None or patch.spread(pose) < least_spread:
            continue
        pose = _Patch(before, after, ndimage.binary_dilation(focus, iterations=WALL)).refined(pose)
        carried = focus | _moving_with(pose, before, after)
        pose = _Patch(_edges(reference, FINE), _edges(scene, FINE), carried).simplest(pose)
        return pose if nearest.score(pose) >= least_nearest else None  # or else only the room was found
    return None


class _Patch:
    """Some points of the reference, to be laid on the scene."""

    def __init__(self, before: np.ndarray, after: np.ndarray, mask: np.ndarray) -> None:
        chosen = np.flatnonzero(mask)
        chosen = np.sort(np.random.default_rng(0).permutation(chosen)[: 8 * N_POINTS])
        # Blank floor says nothing, and the points just beside an edge say where it ends.
        nearness = cv2.blur(np.abs(before), (WALL + 1, WALL + 1)).ravel()[chosen]
        chosen = chosen[nearness >= min(EDGE / 4, np.median(nearness))]
        chosen = chosen[:: 1 + len(chosen) // N_POINTS]
        self._points = _grid(mask.shape).ravel()[chosen]
        self._own = before.ravel()[chosen]
        self._after = after
        self.centre = complex(self._points.mean())
        self._radius = max(float(np.abs(self._points - self.centre).max()), 1)

    def score(self, pose: Pose, *, in_view: bool = False) -> float:
        """The share of its edges that are found there: of all, or of those that stay `in_view`."""
        shared, own, found = self._products(pose)
        if in_view:
            is_seen = _sampled(np.ones_like(self._after), self._points, pose) != 0
            own = max(float(np.sum(np.abs(self._own[is_seen]) ** 2)), own / 2)
        return shared / max(own, np.sqrt(own * found))

    def correlation(self, pose: Pose) -> float:
        shared, own, found = self._products(pose)
        return shared / np.sqrt(own * found)

    def spread(self, pose: Pose) -> float:
        """That of the edges that are found there."""
        agreement = (self._own.conj() * _sampled(self._after, self._points, pose)).real
        return _spread(self._points, agreement.clip(0) ** 2)

    def apart(self, one: Pose, other: Pose) -> float:
        return float(np.abs(one(self._points) - other(self._points)).max())

    def refined(self, start: Pose, changes: tuple[complex, ...] = (1, 1j)) -> Pose:
        """The best pose nearby. Its factor may change along each of `changes`: 1 zooms, and 1j turns."""

        def pose_at(steps: np.ndarray) -> Pose:
            change = start.factor * complex(np.dot(steps[2:], changes)) / self._radius
            return Pose(start.factor + change, start.shift + complex(*steps[:2]) - change * self.centre)

        n_steps = 2 + len(changes)
        simplex = 1.5 * np.eye(n_steps + 1, n_steps, -1)
        options = {"initial_simplex": simplex, "xatol": 0.05, "fatol": 1e-3}
        best = optimize.minimize(
            lambda steps: -self.correlation(pose_at(steps)), simplex[0], method="Nelder-Mead", options=options
        )
        return pose_at(best.x)

    def simplest(self, pose: Pose) -> Pose:
        """No move, a shift, or one with a turn or a zoom, if it fits as well. A round dish shows no turn."""
        best = self.refined(pose)
        enough = self.correlation(best) - NO_GAIN
        if self.correlation(Pose()) >= enough:
            return Pose()
        centre = complex(best(np.array(self.centre)))
        zoom = abs(best.factor)
        for factor, changes in ((1, ()), (best.factor / zoom, (1j,)), (zoom, (1,))):
            simpler = self.refined(Pose(factor, centre - factor * self.centre), changes)
            if self.correlation(simpler) >= enough or self.apart(simpler, best) < UNMOVED:
                return Pose() if self.apart(simpler, Pose()) < UNMOVED else simpler
        return best

    def _products(self, pose: Pose) -> tuple[float, float, float]:
        found = _sampled(self._after, self._points, pose)
        return (
            float(np.vdot(self._own, found).real),
            float(np.vdot(self._own, self._own).real + TINY),
            float(np.vdot(found, found).real + TINY),
        )


def _edges(picture: np.ndarray, pooling: float = POOLING) -> np.ndarray:
    """Each pixel's edge: its strength, at twice its angle, so that it is the same whichever side is dark."""
    smooth = ndimage.gaussian_filter(picture.astype(np.float32), 1)
    down, right = (ndimage.sobel(smooth, axis) / 8 for axis in (0, 1))
    slope = right + 1j * down
    steepness = np.abs(slope)
    soft = max(FAINTEST, SOFT * float(np.percentile(steepness, 99.5)))
    edges = slope**2 / (steepness**2 + soft**2)
    aligned = np.abs(ndimage.gaussian_filter(edges, GRAIN))
    coherence = aligned / (ndimage.gaussian_filter(np.abs(edges), GRAIN) + TINY)
    return (ndimage.gaussian_filter(edges, pooling) * coherence**2).astype(np.complex64)


def _are_scenery(edges: np.ndarray, least_spread: float) -> bool:
    is_edge = np.abs(edges) > EDGE
    weights = np.abs(edges[is_edge]) ** 2
    return weights.sum() >= LEAST_EDGES and _spread(_grid(edges.shape)[is_edge], weights) >= least_spread


def _widening(before: np.ndarray, drawn: np.ndarray) -> Iterator[np.ndarray]:
    """Masks round what is drawn, each with more edges than the last, up to the whole picture."""
    distance = np.ceil(ndimage.distance_transform_edt(~drawn)).astype(int)
    edges_within = np.bincount(distance.ravel(), np.abs(before.ravel()) ** 2).cumsum()
    wanted = max(edges_within[0], LEAST_EDGES)
    while wanted < edges_within[-1] / np.sqrt(GROWTH):
        # The margin takes in the whole of a wall that it has reached.
        margin = min(int(np.searchsorted(edges_within, wanted)) + WALL, len(edges_within) - 1)
        yield distance <= margin
        wanted = GROWTH * edges_within[margin]
    yield np.ones_like(drawn)


def _rough_poses(before: np.ndarray, after: np.ndarray, focus: np.ndarray, centre: complex) -> list[Pose]:
    """The best few places, from every shift under a grid of turns and zooms, at a third of the size."""
    step = 3
    template = np.ascontiguousarray((before * focus)[::step, ::step])
    shape = [fft.next_fast_len(round(side * (1 + REACH)) + 1) for side in template.shape]
    spectrum = fft.fft2(after[::step, ::step], shape)
    best = np.full(shape, -np.inf, np.float32)
    factors = np.ones(shape, complex)
    for turn, zoom in product(TURNS, ZOOMS):
        factor = zoom * np.exp(1j * turn)
        back = Pose(1 / factor, centre / step * (1 - 1 / factor))
        turned = _warped(template, back)
        scores = fft.ifft2(spectrum * fft.fft2(turned, shape).conj()).real / np.float32(zoom**2)
        factors[scores > best] = factor
        best = np.maximum(best, scores)
    down, right = np.meshgrid(*(fft.fftfreq(side, 1 / side) for side in shape), indexing="ij")
    is_near = (np.abs(down) <= REACH * template.shape[0]) & (np.abs(right) <= REACH * template.shape[1])
    peaks = np.flatnonzero(is_near & (best == ndimage.maximum_filter(best, 5, mode="wrap")))
    peaks = peaks[np.argsort(-best.ravel()[peaks], kind="stable")[:N_RIVALS]]
    shifts = step * (right + 1j * down).ravel()[peaks]
    return [
        Pose(factor, centre * (1 - factor) + shift)
        for factor, shift in zip(factors.ravel()[peaks], shifts, strict=True)
    ]


def _ranked(patch: _Patch, starts: list[Pose]) -> list[Pose]:
    poses = [pose for pose in map(patch.refined, starts) if abs(np.log(pose.factor)) < FARTHEST]
    return sorted([*poses, Pose()], key=patch.score, reverse=True)


def _clear_best(patch: _Patch, poses: list[Pose]) -> Pose | None:
    best, *others = poses
    centre = np.array(patch.centre)
    rivals = [pose for pose in others if abs(pose(centre) - best(centre)) > SAME_PLACE]
    score = patch.score(best)
    lead = score - max(map(patch.score, rivals), default=0)
    if score < LEAST_SCORE or lead < LEAD * score + LEAD_IF_UNLIKE * (1 - score) ** 2:
        return None
    # A rival may have lost only because some of the scenery has left the picture.
    if any(patch.score(rival, in_view=True) > patch.score(best, in_view=True) + LEAD for rival in rivals):
        return None
    return best


def _moving_with(pose: Pose, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The parts of the reference that the pose explains, and better than standing still would."""
    grid = _grid(before.shape)
    moved, still, own = (
        ndimage.gaussian_filter(np.abs(before - other) ** 2, 2 * WALL)
        for other in (_warped(after, pose), after, 0)
    )
    return (moved < own) & ((moved < still / 2) | (np.abs(pose(grid) - grid) < UNMOVED))


def _sampled(edges: np.ndarray, points: np.ndarray, pose: Pose) -> np.ndarray:
    """The edges at the points' new places, turned back."""
    places = pose(points)
    found = ndimage.map_coordinates(edges, [places.imag, places.real], order=1)
    return found * (abs(pose.factor) / pose.factor) ** 2


def _warped(edges: np.ndarray, pose: Pose) -> np.ndarray:
    """As `_sampled`, for every pixel."""
    planes = edges.view(np.float32).reshape(*edges.shape, 2)
    warped = cv2.warpAffine(planes, pose.inverse().matrix, edges.shape[::-1])
    return warped.view(np.complex64)[..., 0] * complex(abs(pose.factor) / pose.factor) ** 2


def _grid(shape: tuple[int, ...]) -> np.ndarray:
    return np.arange(shape[1]) + 1j * np.arange(shape[0])[:, None]


def _spread(points: np.ndarray, weights: np.ndarray) -> float:
    """The weighted median of the points' distances from their centre."""
    if not weights.any():
        return 0.0
    distances = np.abs(points - np.average(points, weights=weights)).ravel()
    order = np.argsort(distances)
    below = np.cumsum(weights.ravel()[order])
    return float(distances[order[np.searchsorted(below, below[-1] / 2)]])

"""Bringing face crops into register with each other.

A shadow's edge moves with the light, so no one template suits every image. Each is aligned to its nearest
neighbours, which are lit as it is. A pose is a similarity transform about the crop's middle, as four
lengths in pixels: the shift across and down, and how far scaling and turning move a point at `_radius`.
"""

from dataclasses import dataclass, field
from itertools import product

import cv2
import numpy as np

from napari_gops.faces.lighting import BandPass, basis_images, normalise_lighting
from napari_gops.progress import Progress
from napari_gops.subspace.clustering import unit_rows

STAGE = "Aligning faces"
N_AVERAGINGS = 20  # enough for shifts to spread through the graph of neighbours
LONGEST_STEP = 1.0  # pixels; the linear model of a Gauss–Newton step holds no further


@dataclass(frozen=True)
class Registration:
    """How crops are aligned."""

    reach: float = 0.09
    """The furthest shift between two crops that is searched, as a share of their size."""
    scales: tuple[float, ...] = (0.9, 1.0, 1.1)
    """The relative sizes that are searched."""
    scale_penalty: float = 1.0
    """The share of a correlation that is lost for each unit of scale, since size also tells people apart."""
    coarse: BandPass = field(default=BandPass(0.7, (0.5, 1.6), 2))
    """Wide enough that a match is seen from a pixel or two away."""
    fine: BandPass = field(default=BandPass(0.5, (0.4, 1.0), 2))
    coarse_neighbours: int = 40
    """Many, so that the dark shots of several people cannot settle on a pose of their own."""
    fine_neighbours: int = 16
    """Few, so that they mostly show the same person."""
    n_steps: int = 5
    """Of Gauss–Newton, in each of the two bands."""
    subspace_steps: int = 5
    """Of Gauss–Newton towards the person's subspace, once the crops have been grouped."""


def register(
    faces: np.ndarray, parameters: Registration, progress: Progress, onto: np.ndarray | None = None
) -> np.ndarray:
    """(N, 4) The poses that align (N, H, W) crops with each other, or with `onto`, which are aligned."""
    poses = np.zeros((len(faces), 4))
    stages = (parameters.coarse, parameters.coarse_neighbours), (parameters.fine, parameters.fine_neighbours)
    for stage, (band, count) in enumerate(stages):
        details = normalise_lighting(faces, band)
        fixed = None if onto is None else normalise_lighting(onto, band)
        if stage == 0:
            poses = _search(details, fixed, count, parameters, progress)
        for _ in range(parameters.n_steps):
            progress.report(STAGE)
            poses = _towards_neighbours(details, poses, fixed, count)
    return poses


def onto_subspace(faces: np.ndarray, poses: np.ndarray, parameters: Registration) -> np.ndarray:
    """Better poses for one person's crops: each is aligned with its projection on their subspace."""
    details = normalise_lighting(faces, parameters.fine)
    bases = _rows(basis_images(_posed(details, poses)))
    for _ in range(parameters.subspace_steps):
        rows = _rows(_posed(details, poses))
        poses = poses + _gauss_newton_steps(rows, rows @ bases.T @ bases, faces.shape[1:])
    return poses


def aligned(images: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """The (N, H, W) crops in their poses. Cubic interpolation keeps the detail that tells people apart."""
    return _posed(images, poses, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE).clip(
        images.min((1, 2), keepdims=True)
    )


def straightened(picture: np.ndarray, pose: np.ndarray, working_shape: tuple[int, ...]) -> np.ndarray:
    """A picture of a crop, at any size, in the crop's pose. One that is nearly in place is left as it is."""
    if np.linalg.norm(pose) < LONGEST_STEP:
        return picture
    enlarged = pose[None] * _radius(picture.shape) / _radius(working_shape)
    return _posed(picture[None], enlarged, border=cv2.BORDER_REPLICATE)[0]


def _search(
    details: np.ndarray, fixed: np.ndarray | None, count: int, parameters: Registration, progress: Progress
) -> np.ndarray:
    """Find each pair's best shift and scale on a grid, and then the poses that agree best with those."""
    shape = details.shape[1:]
    reach = round(parameters.reach * 2 * _radius(shape))
    targets = _rows((details if fixed is None else fixed)[:, ::2, ::2])
    best = np.full((len(details), len(targets)), -1, np.float32)
    choice, grid = np.zeros(best.shape, np.int16), list[tuple[float, ...]]()
    for scale in parameters.scales:
        growth = (scale - 1) * _radius(shape)
        scaled = _posed(details, np.tile([0, 0, growth, 0], (len(details), 1)))
        padded = np.pad(scaled, [(0, 0), (reach, reach), (reach, reach)])
        # The detail is mostly level edges, so steps across can be twice as long as steps down.
        for across, down in product(range(reach % 2 - reach, reach + 1, 2), range(-reach, reach + 1)):
            progress.report(STAGE)
            shifted = padded[:, reach + down :, reach + across :][:, : shape[0] : 2, : shape[1] : 2]
            correlations = _rows(shifted) * (1 - parameters.scale_penalty * abs(scale - 1)) @ targets.T
            np.putmask(choice, correlations > best, len(grid))
            np.maximum(best, correlations, out=best)
            grid.append((scale * across, scale * down, growth, 0))
    neighbours, weights = _nearest(best, count, fixed is None)
    offsets = np.array(grid)[np.take_along_axis(choice, neighbours, 1)]

    poses, robust = np.zeros((len(details), 4)), weights
    for _ in range(N_AVERAGINGS):
        votes = offsets + poses[neighbours] if fixed is None else offsets
        poses = np.einsum("nk,nkp->np", robust / robust.sum(1, keepdims=True), votes)
        robust = weights / (1 + np.square(votes - poses[:, None]).sum(2))  # Cauchy's, one pixel wide
    return poses - np.median(poses, axis=0) if fixed is None else poses


def _towards_neighbours(
    details: np.ndarray, poses: np.ndarray, fixed: np.ndarray | None, count: int
) -> np.ndarray:
    """One step for each crop, towards the weighted mean of those that are most like it."""
    rows = _rows(_posed(details, poses))
    targets = rows if fixed is None else _rows(fixed)
    neighbours, weights = _nearest(rows @ targets.T, count, fixed is None)
    mixture = np.zeros((len(rows), len(targets)), np.float32)
    np.put_along_axis(mixture, neighbours, weights, 1)
    poses = poses + _gauss_newton_steps(rows, mixture @ targets, details.shape[1:])
    return poses - np.median(poses, axis=0) if fixed is None else poses


def _nearest(correlations: np.ndarray, count: int, without_self: bool) -> tuple[np.ndarray, np.ndarray]:
    """(N, count) Each row's best columns, and a positive weight for each."""
    if without_self:
        np.fill_diagonal(correlations, -1)
    count = min(count, correlations.shape[1])
    neighbours = np.argpartition(-correlations, count - 1, axis=1)[:, :count]
    return neighbours, np.square(np.take_along_axis(correlations, neighbours, 1).clip(1e-3))


def _gauss_newton_steps(rows: np.ndarray, templates: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """(N, 4) The change of pose that brings each unit row nearest to a multiple of its template."""
    templates = unit_rows(templates)
    y, x = ((axis - axis.mean()) / _radius(shape) for axis in np.indices(shape, np.float32))
    padded = np.pad(templates.reshape(-1, *shape), [(0, 0), (1, 1), (1, 1)], "edge") / 2
    down, across = padded[:, 2:, 1:-1] - padded[:, :-2, 1:-1], padded[:, 1:-1, 2:] - padded[:, 1:-1, :-2]
    jacobians = np.stack([across, down, across * x + down * y, down * x - across * y], 1)
    jacobians = jacobians.reshape(len(rows), 4, -1)
    gains = np.vecdot(rows, templates)[:, None].clip(0.1)  # a crop that matches nothing hardly moves
    residuals = (templates - rows / gains)[..., None]
    steps = np.linalg.solve(jacobians @ jacobians.mT + 1e-4 * np.eye(4), jacobians @ residuals)
    return steps[..., 0].clip(-LONGEST_STEP, LONGEST_STEP)


def _posed(
    images: np.ndarray,
    poses: np.ndarray,
    interpolation: int = cv2.INTER_LINEAR,
    border: int = cv2.BORDER_CONSTANT,
) -> np.ndarray:
    height, width = images.shape[1:3]
    growth, turn = poses[:, 2:].T / _radius((height, width))
    linear = np.stack([1 + growth, -turn, turn, 1 + growth], 1).reshape(-1, 2, 2)
    middle = np.array([width - 1, height - 1]) / 2
    maps = np.dstack([linear, middle + poses[:, :2] - linear @ middle])
    flags = interpolation | cv2.WARP_INVERSE_MAP
    return np.array(
        [
            cv2.warpAffine(image, affine, (width, height), flags=flags, borderMode=border)
            for image, affine in zip(images, maps, strict=True)
        ]
    )


def _radius(shape: tuple[int, ...]) -> float:
    return (shape[0] * shape[1]) ** 0.5 / 2


def _rows(images: np.ndarray) -> np.ndarray:
    return unit_rows(images.reshape(len(images), -1))

"""Rendered recordings from a fixed camera, with known truth: animals in an arena, and a field of cells."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from napari_gops.lazy import LazyStack

N_NOISES = 7  # fields of noise that are drawn once and shifted about, since drawing is most of the cost


class Poses(NamedTuple):
    """Each is (F, N, ...), and NaN where an object does not exist."""

    centre: np.ndarray
    heading: np.ndarray
    radii: np.ndarray


@dataclass(frozen=True)
class Camera:
    size: tuple[int, int] = (512, 384)
    ground: float = 190
    texture: float = 6
    """The ground's standard deviation, in grey levels, like `noise`."""
    noise: float = 2
    flicker: float = 0
    """The standard deviation of the light, as a share."""
    fade: float = 0
    """The share of the objects' contrast that is lost by the end."""
    drift: tuple[float, float] = (0, 0)
    """Pixels, over the whole clip."""
    shake: float = 0
    shadow: float = 0
    """The share of the light that an object takes from the ground beside it."""


BACKLIGHT, FLUORESCENCE = Camera(), Camera(ground=12, texture=1, noise=3, fade=0.3)


class Recording(LazyStack):
    """(F, H, W) uint8 frames. The objects are labelled from 2."""

    def __init__(self, poses: Poses, shades: np.ndarray, camera: Camera, seed: int) -> None:
        n_frames, (width, height) = len(poses.centre), camera.size
        super().__init__((n_frames, height, width), np.uint8)
        rng = np.random.default_rng(seed)
        self.shift = np.linspace((0, 0), camera.drift, n_frames) + rng.normal(0, camera.shake, (n_frames, 2))
        self.poses = poses._replace(centre=poses.centre + self.shift[:, None])
        self.parents: dict[int, int] = {}
        self._camera, self._shades = camera, shades
        self._ground = camera.ground + camera.texture * _mottled((height, width), 2, rng)
        self._coats = 1 + 0.15 * _mottled((len(shades) * 32, 32), 2, rng).reshape(-1, 32, 32)
        self._noises = rng.normal(0, camera.noise, (N_NOISES, height + 64, width + 64)).astype(np.float32)
        self._light = 1 + rng.normal(0, camera.flicker, n_frames)

    def masks(self, index: int) -> np.ndarray:
        mask = np.zeros(self.shape[1:], np.uint16)
        for number, box, cover, _ in self._sprites(index):
            mask[box][cover > 0.5] = number + 2
        return mask

    def _frame(self, index: int) -> np.ndarray:
        camera, rng = self._camera, np.random.default_rng(index)
        shift = np.c_[np.eye(2), self.shift[index]]
        picture = cv2.warpAffine(self._ground, shift, camera.size, borderMode=cv2.BORDER_REFLECT)
        if camera.shadow:
            for _, box, cover, _ in self._sprites(index, cast=0.6):
                picture[box] *= 1 - camera.shadow * cover
        left = 1 - camera.fade * index / len(self)
        for number, box, cover, coat in self._sprites(index):
            picture[box] += cover * (camera.ground + left * self._shades[number] * coat - picture[box])
        (top, side), (height, width) = rng.integers(64, size=2), picture.shape
        noise = self._noises[rng.integers(N_NOISES), top : top + height, side : side + width]
        return (picture * np.float32(self._light[index]) + noise).clip(0, 255).round().astype(np.uint8)

    def _sprites(
        self, index: int, cast: float = 0
    ) -> list[tuple[int, tuple[slice, slice], np.ndarray, np.ndarray]]:
        """For each object: its number, its box, how much of each pixel it covers, and its coat."""
        sprites = []
        for number in np.flatnonzero(np.isfinite(self.poses.centre[index, :, 0])).tolist():
            centre, heading, radii = (column[index, number] for column in self.poses)
            centre = centre + cast * radii[1]
            left, top = np.clip(centre - radii[0] - 1, 0, self._camera.size).astype(int)
            right, bottom = np.clip(centre + radii[0] + 2, 0, self._camera.size).astype(int)
            if right > left and bottom > top:
                y, x = np.ogrid[
                    top - centre[1] : bottom - 0.5 - centre[1], left - centre[0] : right - 0.5 - centre[0]
                ]
                along = ((x * np.cos(heading) + y * np.sin(heading)) / radii[0]).astype(np.float32)
                across = ((y * np.cos(heading) - x * np.sin(heading)) / radii[1]).astype(np.float32)
                cover = ((1 - np.hypot(along, across)) * np.float32(radii[1]) + 0.5).clip(0, 1)
                coat = cv2.remap(
                    self._coats[number],
                    15.5 + 14 * along,
                    15.5 + 14 * across,
                    cv2.INTER_LINEAR,
                    None,
                    cv2.BORDER_REPLICATE,
                )
                sprites.append((number, (slice(top, bottom), slice(left, right)), cover, coat))
        return sprites


def arena(
    n_animals: int = 8,
    n_frames: int = 240,
    camera: Camera = BACKLIGHT,
    *,
    radii: tuple[float, float] = (15, 6),
    speed: float = 3,
    contrast: float = -130,
    variety: float = 0.1,
    crossing: bool = False,
    resting: float = 0,
    seed: int = 0,
) -> Recording:
    """Animals wander, jostle or, if `crossing`, pass over each other. The first rests for a share of it.

    `variety` is the standard deviation of the logarithms of their sizes and shades.
    """
    rng, room = np.random.default_rng(seed), np.subtract(camera.size, radii[0])
    own_radii = np.exp(rng.normal(0, variety, (n_animals, 1))) * radii
    centre, heading = _scattered(n_animals, radii[0], room, rng), rng.uniform(0, 2 * np.pi, n_animals)
    turning, hurry = np.zeros((2, n_animals))
    centres, headings = np.empty((n_frames, n_animals, 2)), np.empty((n_frames, n_animals))
    for frame in range(n_frames):
        centres[frame], headings[frame] = centre, heading
        turning = 0.85 * turning + rng.normal(0, 0.035, n_animals)
        hurry = 0.95 * hurry + rng.normal(0, 0.12, n_animals)
        awake = np.r_[frame >= resting * n_frames, np.ones(n_animals - 1)]
        ahead = centre + 3 * radii[0] * np.c_[np.cos(heading), np.sin(heading)]
        inward = np.clip(ahead, radii[0], room) - ahead
        side = np.cos(heading) * inward[:, 1] - np.sin(heading) * inward[:, 0]
        heading = heading + awake * (turning + np.copysign(0.2, side) * inward.any(1))
        step = (speed * np.exp(hurry))[:, None] * np.c_[np.cos(heading), np.sin(heading)]
        push = 0 if crossing else _pushes(centre, 1.2 * np.sqrt(own_radii.prod(1)))
        centre = np.clip(centre + awake[:, None] * (step + push), radii[0] / 2, room + radii[0] / 2)
    poses = Poses(centres, headings, np.broadcast_to(own_radii, centres.shape))
    return Recording(poses, contrast * np.exp(rng.normal(0, variety, n_animals)), camera, seed)


def cells(
    n_cells: int = 24,
    n_frames: int = 80,
    camera: Camera = FLUORESCENCE,
    *,
    radius: float = 11,
    speed: float = 1.2,
    n_divisions: int = 3,
    seed: int = 0,
) -> Recording:
    """Bright nuclei of many brightnesses crawl and nudge each other, and the first few divide."""
    rng, total, room = (
        np.random.default_rng(seed),
        n_cells + 2 * n_divisions,
        np.subtract(camera.size, radius),
    )
    centre, velocity = np.full((total, 2), np.nan), np.zeros((total, 2))
    centre[:n_cells] = _scattered(n_cells, radius, room, rng)
    size, shades = radius * np.exp(rng.normal(0, 0.12, total)), 90 * np.exp(rng.normal(0, 0.35, total))
    heading, dividing = (
        rng.uniform(0, np.pi, total),
        rng.integers(n_frames // 4, 3 * n_frames // 4, n_divisions),
    )
    centres, sizes = np.empty((n_frames, total, 2)), np.empty((n_frames, total))
    parents: dict[int, int] = {}
    for frame in range(n_frames):
        for mother in np.flatnonzero(dividing == frame).tolist():
            daughters = n_cells + 2 * mother + np.arange(2)
            apart = np.outer((1, -1), (np.cos(heading[mother]), np.sin(heading[mother])))
            centre[daughters], velocity[daughters] = (
                centre[mother] + 0.9 * size[mother] * apart,
                3 * speed * apart,
            )
            size[daughters], shades[daughters], centre[mother] = 0.75 * size[mother], shades[mother], np.nan
            parents |= dict.fromkeys((daughters + 2).tolist(), mother + 2)
        centres[frame], sizes[frame] = centre, size
        velocity = 0.8 * velocity + rng.normal(0, 0.45 * speed, (total, 2))
        centre = np.clip(centre + velocity + _pushes(centre, 1.05 * size), radius, room)
    poses = Poses(centres, np.broadcast_to(heading, sizes.shape), sizes[..., None] * (1.15, 0.87))
    recording = Recording(poses, shades, camera, seed)
    recording.parents = parents
    return recording


def _scattered(count: int, radius: float, room: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    centre = rng.uniform(radius, room, (count, 2))
    for _ in range(20):
        centre = np.clip(centre + _pushes(centre, np.full(count, 1.3 * radius)), radius, room)
    return centre


def _pushes(centre: np.ndarray, radius: np.ndarray) -> np.ndarray:
    """What parts discs that overlap."""
    away = centre[:, None] - centre
    distance = np.linalg.norm(away, axis=2) + 1e-9
    return (
        np.nansum(away * ((radius[:, None] + radius - distance).clip(min=0) / distance)[..., None], axis=1)
        / 2
    )


def _mottled(shape: tuple[int, int], grain: float, rng: np.random.Generator) -> np.ndarray:
    field = cv2.GaussianBlur(rng.normal(size=shape).astype(np.float32), (0, 0), grain)
    return field / field.std()

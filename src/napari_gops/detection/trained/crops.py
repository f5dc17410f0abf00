"""Random crops of the marked frames, turned, scaled and relit, so that a few objects stand for many."""

from collections.abc import Generator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from napari_gops.detection.trained import shapes
from napari_gops.detection.trained.model import N_PLANES, STRIDE
from napari_gops.detection.trained.planes import CHANGE, COLOUR, GREY, TEXTURE
from napari_gops.detection.trained.recipe import Recipe
from napari_gops.detection.trained.sheets import Sheet

SUITED = 0.65  # octaves from the working radius within which a level must find an object
TOO_LARGE = 1.0  # octaves above it from which a level must leave an object to a coarser one
OFF_CENTRE = 1 / 3  # of a crop's side, the farthest that its object lies from its middle
NO_PEAK = 0.02  # the height below which a cell is plain ground
HUE_MIXING = 0.3  # standard deviation of the share of each colour plane that is added to both
SHARPENING = 0.3  # the most by which texture changes beside contrast, as a logarithm
BRIGHTENING = 0.3  # standard deviation of the shift in grey, in units of the input
NOISE = 0.1  # the most standard deviation of the noise that is added, in those units


class Batch(NamedTuple):
    """Float32 arrays. All but `planes` and `mask` have the output's resolution."""

    planes: np.ndarray
    centre: np.ndarray
    centre_weight: np.ndarray
    shape: np.ndarray
    mask: np.ndarray
    mask_weight: np.ndarray


def batches(
    pyramids: Sequence[Sequence[Sheet]], is_upright: bool, steps: range, recipe: Recipe
) -> Generator[Batch, None, None]:
    """There is a pyramid for each marked frame."""
    rng = np.random.default_rng([recipe.seed, steps.start, steps.stop])
    places = _Places(pyramids, recipe, rng)
    for _ in steps:
        crops = []
        for _ in range(recipe.batch):
            sheet, middle, scale = places.draw()
            linear = scale * _distortion(is_upright, recipe, rng)
            crops.append(_crop(sheet, middle, linear, places.n_levels > 1, recipe))
        batch = Batch(*(np.array(column, np.float32) for column in zip(*crops, strict=True)))
        _relight(batch.planes, recipe, rng)
        yield batch


class _Places:
    """Where crops are taken."""

    def __init__(self, pyramids: Sequence[Sequence[Sheet]], recipe: Recipe, rng: np.random.Generator) -> None:
        self.n_levels = len(pyramids[0])
        self._recipe = recipe
        self._rng = rng
        self._objects = [(pyramid, row) for pyramid in pyramids for row in range(len(pyramid[0].centres))]
        self._areas = [(pyramid, row) for pyramid in pyramids for row in range(len(pyramid[0].areas))]
        self._mistakes = [(pyramid, row) for pyramid in pyramids for row in range(len(pyramid[0].mistakes))]
        corners = np.concatenate([pyramid[0].areas for pyramid in pyramids])
        # By its side, so that a small area is drawn often enough beside a whole frame.
        sides = np.sqrt((corners[:, 2:] - corners[:, :2]).prod(1)) + recipe.crop
        self._area_chances = sides / sides.sum()
        self._level_chances = 2.0 ** np.arange(self.n_levels)[::-1] / (2**self.n_levels - 1)

    def draw(self) -> tuple[Sheet, np.ndarray, float]:
        """A sheet, a crop's middle on it, and the crop's scale."""
        recipe = self._recipe
        rng = self._rng
        scale = np.exp(recipe.rescaling * rng.uniform(-1, 1))
        offset = OFF_CENTRE * recipe.crop * rng.uniform(-1, 1, 2)
        if self._mistakes and rng.random() < recipe.on_mistake:
            pyramid, row = self._mistakes[rng.integers(len(self._mistakes))]
            sheet = pyramid[int(rng.integers(self.n_levels))]
            return sheet, sheet.mistakes[row] + offset / scale, scale
        if rng.random() >= recipe.on_object:
            pyramid, row = self._areas[rng.choice(len(self._areas), p=self._area_chances)]
            sheet = pyramid[rng.choice(self.n_levels, p=self._level_chances)]
            return sheet, rng.uniform(*sheet.areas[row].reshape(2, 2)), scale
        pyramid, row = self._objects[rng.integers(len(self._objects))]
        level = 0
        if self.n_levels > 1:
            octaves = np.log2(pyramid[0].radii[row] / recipe.radius) + SUITED * rng.uniform(-1, 1)
            level = int(np.clip(np.rint(octaves), 0, self.n_levels - 1))
            scale = 2 ** np.clip(level - octaves, -1, 1)
        return pyramid[level], pyramid[level].centres[row] + offset / scale, scale


def _distortion(is_upright: bool, recipe: Recipe, rng: np.random.Generator) -> np.ndarray:
    turns = not is_upright and rng.random() < recipe.turned
    angle = rng.uniform(-1, 1) * (np.pi if turns else recipe.tilt)
    stretch = np.exp(recipe.stretching * rng.uniform(-1, 1))
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    return np.diag([stretch if rng.random() < 0.5 else -stretch, 1 / stretch]) @ turn


def _crop(sheet: Sheet, middle: np.ndarray, linear: np.ndarray, has_levels: bool, recipe: Recipe) -> Batch:
    def warped(image: np.ndarray, stride: int, flags: int = cv2.INTER_LINEAR) -> np.ndarray:
        side = recipe.crop // stride
        shift = (side - 1) / 2 - linear @ (middle - 0.5) / stride
        return cv2.warpAffine(image, np.column_stack([linear / stride, shift]), (side, side), flags=flags)

    planes = warped(sheet.planes, 1)
    _, mask, mask_weight = warped(sheet.targets, 1).transpose(2, 0, 1)
    centre, _, weight = warped(sheet.targets, STRIDE).transpose(2, 0, 1)
    if not len(sheet.centres):
        return Batch(planes, centre, weight, np.zeros((*centre.shape, 3)), mask, mask_weight)
    owner = warped(sheet.owner, STRIDE, cv2.INTER_NEAREST).astype(int)
    shape = shapes.encode(linear @ sheet.ellipses @ linear.T)[owner]
    if has_levels:
        octaves = np.log2(sheet.radii * np.sqrt(abs(np.linalg.det(linear))) / recipe.radius)[owner]
        weight = weight * ((np.abs(octaves) <= SUITED) | (octaves > TOO_LARGE) | (centre < NO_PEAK))
        centre = centre * (octaves <= TOO_LARGE)
    return Batch(planes, centre, weight, shape, mask, mask_weight)


def _relight(planes: np.ndarray, recipe: Recipe, rng: np.random.Generator) -> None:
    count = len(planes)
    mixing = np.tile(np.eye(N_PLANES, dtype=np.float32), (count, 1, 1))
    mixing[:, COLOUR, COLOUR] += rng.normal(0, HUE_MIXING, (count, 2, 2))
    mixing[:, TEXTURE] *= np.exp(SHARPENING * rng.uniform(-1, 1, (count, 1)))
    mixing[:, CHANGE] *= (rng.random(count) > recipe.resting)[:, None, None]
    mixing *= np.exp(recipe.gain * rng.uniform(-1, 1, (count, 1, 1)))
    planes[:] = (planes.reshape(count, -1, N_PLANES) @ mixing.transpose(0, 2, 1)).reshape(planes.shape)
    noise = rng.standard_normal(planes.shape[:3], np.float32) * rng.uniform(0, NOISE, (count, 1, 1))
    planes[..., GREY] += noise + rng.normal(0, BRIGHTENING, (count, 1, 1))

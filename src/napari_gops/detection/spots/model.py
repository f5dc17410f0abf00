"""What the spots of a clip look like: their sign, their size, and what parts them from debris and noise."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import logsumexp

from napari_gops.detection.spots.hills import Hills
from napari_gops.detection.spots.response import pixel_noise, response_noise, response_to
from napari_gops.motion.exposure import Exposure
from napari_gops.motion.frames import Size, fit_within
from napari_gops.threads import on_all_cores

STEPS = 4  # sizes that are tried in each octave
FINEST = 1.2  # pixels, as σ; a finer filter mostly sees noise
COARSEST = 1 / 16  # of the picture's short side, as σ; a wider spot fills a fifth of it
WIDER = 2  # times the filter's σ, at which a spot's strength is read
POINT = 1 / WIDER**2  # the share of its response that a mere point keeps at that size
FAINTEST = 100  # times weaker than the clear spots; eight bits hold nothing fainter
CLUTTER = 4  # times weaker than the clear spots, at least, is a crowd of mere texture
KIN = 1.5  # times weaker than the clear spots, a spot is surely still one of them
SECOND_KIND = 0.4  # of the clear spots, the least number of a weaker kind that is more than debris
DEEP = 0.02  # of that kind's density, in the valley below it
ROUNDING = 0.3  # grey levels of noise that eight bits add
N_LEVELS = 200  # thresholds that are tried


@dataclass(frozen=True)
class SpotParameters:
    working_sigma: float = 4.0
    """Frames are shrunk until the filter is this many pixels wide, as σ."""
    plateau: float = 0.99
    """The finest size is taken that has this share of the most energy, which may lie on a long plateau."""
    rival: float = 1.4
    """A sign with this many times less energy may still be right: in a tight crowd, the gaps have more."""
    significance: float = 4.0
    """Standard deviations of noise that a spot must reach."""
    saddle: float = 0.7
    """Two summits are one spot if the response between them keeps this share of the lower."""
    bandwidth: float = 0.25
    """Of the density of the strengths' logarithms, in whose deepest valley the threshold lies."""


class SpotModel(NamedTuple):
    size: Size
    """Of the working pictures."""
    sign: int
    """1 for bright spots and −1 for dark ones."""
    sigma: float
    """Of the filter, in working pixels."""
    floor: float
    """The response that noise does not reach."""
    threshold: float
    """The strength at which a spot is as likely to be debris."""
    exposure: Exposure

    def relief(self, grey: np.ndarray) -> np.ndarray:
        return self.sign * response_to(grey, self.sigma)

    def strengths(self, grey: np.ndarray, hills: Hills) -> np.ndarray:
        """Their response to a wider filter, which sharp specks of debris hardly move.

        In a crowd that filter sees no single spot, so each counts at least as a point of its height does.
        """
        wide = self.sign * response_to(grey, WIDER * self.sigma).ravel()[hills.summit]
        return np.maximum(wide, POINT * hills.height)


def fit_spots(
    greys: Sequence[np.ndarray], allowed: Sequence[np.ndarray], parameters: SpotParameters
) -> list[SpotModel]:
    """From some (H, W) uint8 frames, and where to look in each: for each sign that may be the spots'."""
    sigmas, energies = zip(*on_all_cores(_spectrum, greys, allowed, repeat(parameters)), strict=True)
    energy = np.median(energies, axis=0)  # a hand or a title may outweigh all else in a few frames
    models = (
        _fit(greys, allowed, sign, _finest_near_best(sigmas[0], own, parameters.plateau), parameters)
        for sign, own in zip((1, -1), energy.T, strict=True)
        if parameters.rival * own.max() > energy.max()
    )
    return [model for model in models if model is not None]


def model_for(greys: Sequence[np.ndarray], sign: int, sigma: float, parameters: SpotParameters) -> SpotModel:
    """For spots of a known sign and size, as σ in these pictures. Its threshold is still to be set."""
    height, width = greys[0].shape
    size = fit_within((width, height), round(max(width, height) * parameters.working_sigma / sigma))
    sigma *= max(size) / max(width, height)
    greys = [cv2.resize(grey, size, interpolation=cv2.INTER_AREA) for grey in greys]
    noise = max(float(np.median([*map(pixel_noise, greys)])), ROUNDING)
    exposure = Exposure(*np.median([*map(Exposure.of, greys)], axis=0).tolist())
    return SpotModel(size, sign, sigma, parameters.significance * response_noise(noise, sigma), 0.0, exposure)


def _fit(
    greys: Sequence[np.ndarray],
    allowed: Sequence[np.ndarray],
    sign: int,
    sigma: float,
    parameters: SpotParameters,
) -> SpotModel | None:
    model = model_for(greys, sign, sigma, parameters)
    size = model.size
    floor = model.floor
    greys = [cv2.resize(grey, size, interpolation=cv2.INTER_AREA) for grey in greys]
    strengths = []
    heights = []
    for grey, within in zip(greys, allowed, strict=True):
        hills = Hills.of(model.relief(grey), 0, parameters.saddle)
        is_allowed = cv2.resize(within, size).ravel()[hills.summit] > 0
        strengths.append(model.strengths(grey, hills)[is_allowed])
        heights.append(hills.height[is_allowed])
    strength = np.concatenate(strengths)
    height = np.concatenate(heights)
    if not np.any(height > floor):
        return None
    usual = float(np.quantile(strength, 0.5, weights=(height > floor) * height**3, method="inverted_cdf"))
    return model._replace(threshold=_valley(strength, usual, parameters.bandwidth))


def _valley(strengths: np.ndarray, usual: float, bandwidth: float) -> float:
    """The rarest strength between the clutter and the clear spots (after Prewitt and Mendelsohn, 1966)."""
    levels = np.geomspace(usual / FAINTEST, usual / KIN, N_LEVELS)
    values, counts = np.unique(np.log(strengths).round(2), return_counts=True)
    density = logsumexp(-np.square((np.log(levels)[:, None] - values) / bandwidth) / 2, axis=1, b=counts)
    clutter = int(density[levels < usual / CLUTTER].argmax())
    if levels[clutter + 1] >= usual / CLUTTER:  # it still rises there, so those are faint spots
        clutter = 0
    # Most hills may be noise below every level, and then the densest level is that of dim spots.
    clutter = min(clutter, int(np.searchsorted(levels, np.median(strengths))))
    valley = clutter + int(density[clutter:].argmin())
    # A second kind, smaller or dimmer, has a valley of its own between it and the noise.
    n_weaker = np.searchsorted(np.sort(strengths), levels[: valley + 1])
    n_between = n_weaker[-1] - n_weaker
    is_deep = density[: valley + 1] < np.maximum.accumulate(density[valley::-1])[::-1] + np.log(DEEP)
    parts = is_deep & (n_between > SECOND_KIND * (len(strengths) - n_weaker[-1])) & (n_weaker > n_between)
    return float(levels[np.where(parts, density[: valley + 1], np.inf).argmin() if parts.any() else valley])


def _spectrum(
    grey: np.ndarray, allowed: np.ndarray, parameters: SpotParameters
) -> tuple[np.ndarray, np.ndarray]:
    """(S,) sizes as σ, and for each (S, 2) the energy of bright and of dark spots.

    The energy is the mean cube of the response beyond noise, which a few clear spots dominate.
    """
    n_sizes = max(int(STEPS * np.log2(max(COARSEST * min(grey.shape) / FINEST, 1))), 0) + 1
    sigmas = FINEST * 2 ** (np.arange(n_sizes) / STEPS)
    picture: np.ndarray = grey.astype(np.float32)
    noise = pixel_noise(grey)
    shrink = 1
    energies = []
    for sigma in sigmas:
        if sigma > parameters.working_sigma * shrink:
            picture = cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            allowed = cv2.resize(allowed, picture.shape[::-1])
            shrink *= 2
        response = response_to(picture, sigma / shrink)
        level = parameters.significance * response_noise(noise, sigma)
        beyond = response[(np.abs(response) > level) & (allowed > 0)]
        cubes = beyond * beyond * beyond
        sums = [cubes.clip(min=0).sum(dtype=float), -cubes.clip(max=0).sum(dtype=float)]
        energies.append(np.cbrt(np.divide(sums, max(cv2.countNonZero(allowed), 1))))
    return sigmas, np.array(energies)


def _finest_near_best(sigmas: np.ndarray, energy: np.ndarray, share: float) -> float:
    wanted = share * energy.max()
    first = int(np.argmax(energy >= wanted))
    rising = slice(max(first - 1, 0), first + 1)
    return float(np.interp(wanted, energy[rising], sigmas[rising]))

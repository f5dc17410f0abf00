"""Affine copies of a few outlines, for the sample and the tests."""

from collections.abc import Sequence

import cv2
import numpy as np

_TURN = np.linspace(0, 2 * np.pi, 360, endpoint=False)
_COS, _SIN = np.cos(_TURN), np.sin(_TURN)
# Each is a closed curve in the complex plane.
OUTLINES = {
    "star": np.exp(1j * _TURN) / np.cos(np.arcsin(0.99 * np.cos(5 * _TURN)) / 5 + 0.9),
    "heart": 16 * _SIN**3 + 1j * (13 * _COS - 5 * np.cos(2 * _TURN) - 2 * np.cos(3 * _TURN)),
    "fish": np.array(
        [-9, -6 + 3j, -1 + 4j, 1 + 7j, 2 + 3j, 6 + 1j, 10 + 4j, 9, 10 - 4j, 6 - 1j, -4j, -6 - 3j]
    ),
    "crescent": (1 + 0.33 * _SIN * np.abs(_SIN)) * np.exp(2j * _COS),
    "clover": (1 + 0.6 * np.abs(np.cos(1.5 * _TURN)) ** 0.7 - 0.5) * np.exp(1j * _TURN),
    "arrow": np.array([-8 + 2j, 1 + 2j, 1 + 6j, 8, 1 - 6j, 1 - 2j, -8 - 2j]),
}
MOST_STRETCH = 1.4
MOST_SHEAR = 0.2
_FRACTION_BITS = 4  # of the vertices that OpenCV draws


def render_outlines(
    copies: Sequence[int] = (12,) * len(OUTLINES), *, side: int = 128, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Shuffled (N, side, side) uint8 silhouettes, so many of each outline, and which each is, from 1."""
    rng = np.random.default_rng(seed)
    truth = rng.permutation(np.repeat(np.arange(len(copies)), copies))
    silhouettes = np.zeros((len(truth), side, side), np.uint8)
    outlines = list(OUTLINES.values())
    for silhouette, kind in zip(silhouettes, truth, strict=True):
        first, second = np.exp(2j * np.pi * rng.random(2))
        curve = first * (outlines[kind] - outlines[kind].mean())
        across = rng.uniform(1, MOST_STRETCH) * curve.real + rng.uniform(-1, 1) * MOST_SHEAR * curve.imag
        curve = second * (across + 1j * curve.imag)
        curve *= rng.uniform(0.3, 0.47) * side / np.abs(curve).max()
        vertices = (np.stack([curve.real, curve.imag], 1) + side / 2) * 2**_FRACTION_BITS
        cv2.fillPoly(silhouette, [vertices.round().astype(np.int32)], 255, cv2.LINE_AA, _FRACTION_BITS)
    return silhouettes, truth + 1

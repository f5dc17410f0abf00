"""High dynamic range video, such as phones record, at the brightness of ordinary video.

The curves are those of ITU-R BT.2100. FFmpeg can do this too, but takes seconds to prepare for each size.
"""

from functools import cache

import cv2
import numpy as np

HLG = 18
HDR_CURVES = 16, HLG  # PQ and HLG, by their numbers in ITU-T H.273
WHITE = 203  # cd/m²: a white object in HDR (ITU-R BT.2408)
HLG_PEAK, HLG_GAMMA = 1000, 1.2  # the reference display
DISPLAY_GAMMA = 2.4  # ITU-R BT.1886
KNEE = (
    0.88  # above this level the highlights are squeezed in, and not cut off, so that they keep some texture
)
BRIGHTEST = 8  # times white; all above looks the same
_LEVELS = 2**16
_LUMINANCE = np.array([[0.2627, 0.6780, 0.0593]])
_TO_BT709 = {
    9: np.array(
        [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
    ),  # BT.2020
    12: np.array([[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]]),  # Display P3
}


def standard_range(image: np.ndarray, curve: int, primaries: int) -> np.ndarray:
    """From 16-bit RGB with one of `HDR_CURVES` to 8-bit RGB."""
    light = _to_light(curve).take(image)
    if curve == HLG:
        light *= cv2.pow(cv2.transform(light, _LUMINANCE), HLG_GAMMA - 1)[..., None] * (HLG_PEAK / WHITE)
    light = cv2.transform(light, _TO_BT709.get(primaries, np.eye(3)) / BRIGHTEST)
    # The table is indexed by the square root, which keeps its steps fine in the shadows.
    return _to_display().take((cv2.sqrt(light.clip(0, 1)) * (_LEVELS - 1)).astype(np.uint16))


@cache
def _to_light(curve: int) -> np.ndarray:
    """For PQ, the light on the display as a multiple of white. For HLG, that in the scene, up to 1."""
    signal = np.linspace(0, 1, _LEVELS)
    if curve == HLG:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(signal <= 0.5, signal**2 / 3, bright).astype(np.float32)
    root = signal ** (1 / 78.84375)
    light = 10_000 * ((root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
    return (light / WHITE).astype(np.float32)


@cache
def _to_display() -> np.ndarray:
    level = (BRIGHTEST * np.linspace(0, 1, _LEVELS) ** 2) ** (1 / DISPLAY_GAMMA)
    squeezed = 1 - (1 - KNEE) * np.exp((KNEE - level) / (1 - KNEE))
    return (255 * np.where(level < KNEE, level, squeezed)).round().astype(np.uint8)

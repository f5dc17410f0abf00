"""Light that changes in only part of the picture: a lamp, a patch of sun, or a shadow that moves.

The ratio of a frame to the background model is that light, once medians have taken the objects out of it.
"""

import cv2
import numpy as np

from napari_gops.detection.background.light import MIN_GAIN, Light, is_blank, middle, probes_of, shrunk
from napari_gops.detection.background.model import NEIGHBOURS, largest_channel
from napari_gops.motion.frames import fit_within

N_PROBES = 3000  # pixels, on which it is judged whether a field is called for
SIDE = 160  # pixels on the long side, at which a field is fitted
WINDOW = 0.2  # of the long side; what fills less than half of such a square is an object
STRIPE = 0.6  # of the long side; what runs straight for half of this is light, however narrow
N_TAPS = 11  # values along such a stripe
STEPS = 200  # grey levels for each factor of e at most, since OpenCV's wide medians take only bytes
FLOOR = 2  # grey levels that are added to both sides of a ratio, to keep it finite
SAME = 0.04, 4  # the share and the grey levels within which a pixel is as expected
WIDE = 0.15  # of the picture; a smooth change over so much of it is no object
NARROW = 0.03  # of the picture; from here on it is light if the ground's texture shows through it
SHOWS = 0.7  # of that texture, the most that is then left in the ratio; an opaque thing leaves all
SHARP = 0.8  # of the change in a patch, which its rim reaches unless it fades out as a lamp's light does
LEFT = 0.25  # of the changed pixels, the most that a field may leave; twice that if it explains a wide area
SAME_EDGE = 1.3  # the factor within which an edge that has moved keeps its strength
DOUBT = 0.02, 0.5  # the shares of the ground's brightness and of a step in the light by which a field errs


def with_field(light: Light, picture: np.ndarray, scene: np.ndarray, is_usual: bool = False) -> Light:
    """The `light`, with a field if it needs one. Where that `is_usual` in the clip, it always gets one."""
    seen = probes_of(picture, N_PROBES)
    usual = probes_of(scene, N_PROBES)
    if min(seen.shape[:2]) < N_TAPS or (light.gain <= MIN_GAIN and is_blank(seen.ravel(), usual.ravel())):
        return light
    if not (is_usual or _is_relit(seen, usual, light)):
        return light
    size = fit_within(picture.shape[1::-1], SIDE)
    seen, usual = (shrunk(image, size).astype(np.float32) for image in (picture, scene))
    logarithm = _smooth_part(np.log((seen + FLOOR) / (usual + FLOOR)))
    gains = np.exp(logarithm).clip(min=MIN_GAIN)
    edges = cv2.morphologyEx(logarithm, cv2.MORPH_GRADIENT, NEIGHBOURS).reshape(logarithm.shape)
    doubt = cv2.convertScaleAbs(largest_channel(usual * (DOUBT[0] + DOUBT[1] * edges)))
    # The ratio was taken above a floor, and the frame is to be divided as it is.
    gains = (gains + FLOOR * (gains - 1) / (usual + FLOOR)).clip(min=MIN_GAIN)
    full = picture.shape[1::-1]
    return Light(middle(gains.ravel()), 0.0, _resized(gains, full), cv2.resize(doubt, full))


def has_creeping_shadow(picture: np.ndarray, scene: np.ndarray) -> bool:
    """Whether the edge of a shadow lies a little to one side, which changes too little to call for a field.

    That leaves a long stripe. An object's outline is new, but a shadow's has only moved.
    """
    size = fit_within(picture.shape[1::-1], SIDE)
    seen, usual = (shrunk(image, size).astype(np.float32) for image in (picture, scene))
    changed = cv2.morphologyEx(_differs(seen, usual).view(np.uint8), cv2.MORPH_OPEN, NEIGHBOURS)
    _, patches, stats, _ = cv2.connectedComponentsWithStats(changed)
    is_long = stats[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(1) > STRIPE * min(size)
    is_long[0] = False
    if min(size) < N_TAPS or not is_long.any():
        return False
    stripe = is_long[patches]
    near = cv2.dilate(stripe.view(np.uint8), NEIGHBOURS, iterations=2) > 0
    logarithms = [np.log(image + FLOOR) for image in (seen, usual)]
    edges = [cv2.morphologyEx(image, cv2.MORPH_GRADIENT, NEIGHBOURS)[near].sum() for image in logarithms]
    if max(edges) > SAME_EDGE * min(edges):
        return False
    expected = (usual + FLOOR) * np.exp(_smooth_part(logarithms[0] - logarithms[1])) - FLOOR
    return bool(_differs(seen, expected)[stripe].mean() < LEFT)


def _is_relit(seen: np.ndarray, usual: np.ndarray, light: Light) -> bool:
    """Whether much differs from the scene in an even light, and little in an uneven one."""
    changed = _differs(seen, light.gain * usual + light.offset)
    if (share := changed.mean()) < NARROW:
        return False
    ratio = np.log((seen + FLOOR) / (usual + FLOOR))
    if share < WIDE or _may_be_hand(changed, ratio):
        pairs = changed[:, 1:] & changed[:, :-1]
        left, texture = (np.abs(np.diff(image, axis=1))[pairs] for image in (ratio, np.log(usual + FLOOR)))
        if not pairs.any() or middle(left.ravel()) >= SHOWS * middle(texture.ravel()):
            return False

    def explains(logarithm: np.ndarray) -> bool:
        left = _differs(seen, (usual + FLOOR) * np.exp(logarithm) - FLOOR)[changed].mean()
        return bool(left < LEFT or (left < 2 * LEFT and (1 - left) * share > WIDE))

    # A field explains no more than a small median does, which is far quicker.
    return explains(cv2.medianBlur(ratio, 3).reshape(ratio.shape)) and explains(_smooth_part(ratio))


def _may_be_hand(changed: np.ndarray, ratio: np.ndarray) -> bool:
    """Whether the change is mostly one patch with a sharp outline, which touches one side at most."""
    _, patches, stats, _ = cv2.connectedComponentsWithStats(changed.view(np.uint8))
    patch = patches == 1 + stats[1:, cv2.CC_STAT_AREA].argmax()
    n_sides = sum(side.any() for side in (patch[0], patch[-1], patch[:, 0], patch[:, -1]))
    if n_sides > 1 or 2 * patch.sum() < changed.sum():
        return False
    depth = largest_channel(ratio - np.median(ratio[~patch], axis=0))
    rim = patch & (cv2.erode(patch.view(np.uint8), NEIGHBOURS, iterations=2) == 0)
    return middle(depth[rim]) > SHARP * middle(depth[patch])


def _differs(seen: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return largest_channel(np.maximum(np.abs(seen - expected) - SAME[0] * expected, 0)) > SAME[1]


def _smooth_part(ratio: np.ndarray) -> np.ndarray:
    """Of an (H, W, C) logarithm. Medians keep the edges of shadows.

    Between the places that such an edge has in the frame and in the model lies a stripe, which may be narrow.
    """
    fits = [first + _square_median(ratio - first) for first in (_square_median(ratio), _stripe_median(ratio))]
    return min(fits, key=lambda fit: float(np.minimum(np.abs(ratio - fit), 4 * SAME[0]).mean()))


def _square_median(values: np.ndarray) -> np.ndarray:
    reach = max(round(WINDOW * max(values.shape[:2]) / 2), 1)
    low, high = np.quantile(values[::4, ::4], [0.01, 0.99])
    centre = (low + high) / 2
    steps = 255 / max(high - low, 255 / STEPS)
    coded = (128.5 + steps * (values - centre)).clip(0, 255).astype(np.uint8)
    padded = cv2.copyMakeBorder(coded, reach, reach, reach, reach, cv2.BORDER_REFLECT)
    median = cv2.medianBlur(padded, 2 * reach + 1)[reach:-reach, reach:-reach]
    return (median.reshape(values.shape).astype(np.float32) - 128) / np.float32(steps) + np.float32(centre)


def _stripe_median(values: np.ndarray) -> np.ndarray:
    """Along the direction in which most edges run."""
    grey = cv2.GaussianBlur(values.mean(2), (0, 0), 1)
    slopes = cv2.Scharr(grey, -1, 1, 0) + 1j * cv2.Scharr(grey, -1, 0, 1)
    slopes = slopes[np.abs(slopes) >= np.abs(slopes).mean()]
    doubled = slopes**2 / (np.abs(slopes) + 1e-9)
    common = doubled.sum()
    for within in (0.8, 0.4):  # radians of the doubled angle; the objects' outlines lie further off
        common = doubled[np.abs(np.angle(doubled * np.conj(common))) < within].sum()
    angle = np.angle(common) / 2
    places = STRIPE * max(grey.shape) * np.linspace(-0.5, 0.5, N_TAPS)
    taps = []
    for index, place in enumerate(places):
        shift = np.c_[np.eye(2), place * np.array([-np.sin(angle), np.cos(angle)])]
        # Taps beyond the picture are by turns too high and too low, and so leave the median be.
        beyond = (1e3 if index % 2 else -1e3,) * 3
        taps.append(cv2.warpAffine(values, shift, grey.shape[::-1], None, cv2.INTER_NEAREST, 0, beyond))
    for done in range(N_TAPS // 2 + 1):  # each pass carries the largest that is left to the end
        for low in range(N_TAPS - 1 - done):
            taps[low], taps[low + 1] = cv2.min(taps[low], taps[low + 1]), cv2.max(taps[low], taps[low + 1])
    median = taps[N_TAPS // 2].reshape(values.shape)
    return np.where(np.abs(median) < 1e2, median, values)


def _resized(image: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    return cv2.resize(image, size).reshape(size[1], size[0], -1)

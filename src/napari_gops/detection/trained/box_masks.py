"""An object's pixels from its box: those that are unlike the ground round it, or else the box's ellipse."""

import cv2
import numpy as np
from scipy.cluster.vq import vq
from scipy.ndimage import binary_closing, binary_fill_holes

from napari_gops.detection.trained.planes import CHANGE, COLOUR, GREY, TEXTURE

SURROUNDINGS = 2.0  # half-axes from the centre, up to which the ground is sampled
SLACK = 1.3  # a box may be this much too small
CORE = 0.4  # half-axes: the standard deviation of the weight that says where the object surely shows
N_SHADES = 8  # clusters of like pixels, in and round one box
CLEAR = 0.85  # the quantile of the core's contrast that is the object's own; a thin one fills little more
TRUSTED = 0.6  # from this trust on, pixels decide the outline, and below it the ellipse does
SOLID = 0.75  # the share of its outline that an object fills; mere speckle, as in DIC, draws none
CLEAN = 0.9  # the trust of a patch that hardly leaves its box
CLEAR_LEAD = 0.1  # in trust, that a later cue needs, since the earlier ones draw closer outlines
CUES = [GREY, *range(COLOUR.start, COLOUR.stop)], [CHANGE.stop - 1], [TEXTURE]


def mask_in_box(
    planes: np.ndarray, box: np.ndarray, is_ground: np.ndarray
) -> tuple[tuple[slice, slice], np.ndarray]:
    """A window of the planes, and the mask there. `is_ground` is what is marked and in no box."""
    centre = (box[:2] + box[2:]) / 2
    half_axes = np.maximum((box[2:] - box[:2]) / 2, 1)
    window = window_round(centre, SURROUNDINGS * half_axes + 1, planes.shape)
    rows, columns = np.ogrid[window]
    x = (columns + 0.5 - centre[0]) / half_axes[0]
    y = (rows + 0.5 - centre[1]) / half_axes[1]
    squares = x**2 + y**2
    core = np.exp(-(squares - squares.min()) / (2 * CORE**2))
    ground = is_ground[window]
    if ground.sum() < N_SHADES:
        ground = squares > 1
    best = squares <= max(1, squares.min())
    if not ground.any() or ground.size < 2 * N_SHADES:
        return window, best
    is_near = np.maximum(np.abs(x), np.abs(y)) < SLACK
    in_colour, *others = (_unlike_ground(planes[window][..., cue], core, ground) for cue in CUES)
    # Change shows only the part of a resting object that stirs, and its own colour may show the rest.
    body = _main_part(in_colour, core)
    body &= _trust(body, core, ground) > CLEAN
    least_trust = TRUSTED
    for unlike in (in_colour, *others):
        shown = (unlike if unlike is in_colour else unlike | body) & is_near
        mask = _main_part(shown, core)
        closed = _main_part(shown | binary_closing(shown, np.ones((3, 3))), core)
        is_solid = (shown & closed).sum() > SOLID * closed.sum()
        if (trust := _trust(unlike, core, ground)) > least_trust and is_solid:
            best = mask
            least_trust = trust + CLEAR_LEAD
    return window, best


def _trust(mask: np.ndarray, core: np.ndarray, ground: np.ndarray) -> float:
    """0 if such pixels are as common outside the box as at its centre, and 1 if none are outside."""
    return float(1 - mask[ground].mean() / max(np.average(mask, weights=core), 1e-9))


def window_round(centre: np.ndarray, reach: np.ndarray, shape: tuple[int, ...]) -> tuple[slice, slice]:
    """The rows and columns within `reach` of an x and y. They are at least one pixel of the picture."""
    sides = np.array(shape[1::-1])
    left, top = np.floor(centre - reach).clip(0, sides - 1).astype(int).tolist()
    right, bottom = np.ceil(centre + reach).clip((left + 1, top + 1), sides).astype(int).tolist()
    return slice(top, bottom), slice(left, right)


def _unlike_ground(values: np.ndarray, core: np.ndarray, ground: np.ndarray) -> np.ndarray:
    """The pixels that are at least half as far from every shade of the ground as the object is."""
    pixels = np.ascontiguousarray(values.reshape(core.size, -1), np.float32)
    rank = np.argsort(np.argsort(pixels[:, 0], kind="stable"))
    first = (rank * N_SHADES // len(rank)).astype(np.int32)[:, None]
    criteria = cv2.TERM_CRITERIA_COUNT, 10, 0
    _, shade, shades = cv2.kmeans(pixels, N_SHADES, first, criteria, 1, cv2.KMEANS_USE_INITIAL_LABELS)
    in_core, in_ground = (np.bincount(shade[:, 0], weights.ravel(), N_SHADES) for weights in (core, ground))
    is_ground = in_ground / in_ground.sum() >= in_core / in_core.sum() - 1e-9
    distance = vq(pixels, shades[is_ground & (in_ground > 0)])[1].reshape(core.shape)
    return distance > np.quantile(distance, CLEAR, weights=core, method="inverted_cdf") / 2


def _main_part(mask: np.ndarray, core: np.ndarray) -> np.ndarray:
    """The patches that hold a good share of the core, with their holes filled."""
    count, patch = cv2.connectedComponents(mask.view(np.uint8))
    weight = np.bincount(patch[mask], core[mask], count)
    return binary_fill_holes(mask & (weight > weight.max() / 4)[patch])

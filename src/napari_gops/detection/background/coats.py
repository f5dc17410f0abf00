"""A spotted coat whose mean shade is the ground's falls into a cluster of brighter and darker blobs."""

from dataclasses import replace

import cv2
import numpy as np

from napari_gops.detection.background.foreground import BlobParameters
from napari_gops.detection.background.model import NEIGHBOURS, TEXTURE, BackgroundModel
from napari_gops.detection.background.run_lengths import Foreground
from napari_gops.detection.background.subtraction import Subtracted, eight_bit, grey_of, warped
from napari_gops.objects.sizes import Sizes

N_FRAMES = 5
FAINT_SPOT = 1 / 8  # of the usual contrast
TRAVEL = 1.25  # the area that the coats sweep, over their own
RAGGED = 0.5  # the spread of the logarithm of the area; spots reach it, and a herd does not
FEWEST_SPOTS = 3  # two may be an object and its shadow
OTHER_SHADE = 0.1  # of a coat, the least that is brighter than the ground, and darker
SPOTTED = 0.25  # of the foreground; with more in such coats, the usual size is that of a spot


def for_spots(parameters: BlobParameters) -> BlobParameters:
    """All that differs from the ground is coat, though that takes in shadows too."""
    return replace(parameters, outline=0.0, appendage=0.0)


def is_ragged(scene: BackgroundModel, sizes: Sizes) -> bool:
    """Textured ground breaks up even a coat that is darker all over, where it comes close in shade."""
    return scene.texture > TEXTURE and sizes.spread > RAGGED and not sizes.upright


def falls_apart(
    seen: list[Subtracted],
    found: list[Foreground],
    cameras: list[np.ndarray],
    scene: BackgroundModel,
    sizes: Sizes,
) -> bool:
    """Whether such clusters are common, and travel. Leaves that sway give them too, but in one place."""
    if sizes.upright:
        return False
    coats = []
    shares = []
    picture = eight_bit(scene.picture)
    level = max(FAINT_SPOT * sizes.score, float(np.median(scene.level[::8, ::8])))
    other_shade = 0 if is_ragged(scene, sizes) else OTHER_SHADE
    for index in np.linspace(0, len(seen) - 1, N_FRAMES).astype(int):
        runs = found[index]
        ground = warped(picture, cameras[index], seen[index].picture)
        coats.append(_spotted_coats(seen[index], runs, ground, level, other_shade))
        shares.append(runs.length @ coats[-1][runs.y, runs.left] / max(runs.length.sum(), 1))
    travels = np.any(coats, axis=0).sum() > TRAVEL * np.sum(coats, axis=(1, 2)).max()
    return bool(np.median(shares) > SPOTTED and travels)


def _spotted_coats(
    seen: Subtracted, found: Foreground, ground: np.ndarray, level: float, other_shade: float
) -> np.ndarray:
    """(H, W) bool"""
    count, patches = cv2.connectedComponents(cv2.dilate((seen.residual > level).view(np.uint8), NEIGHBOURS))
    brighter = (grey_of(seen.picture) > grey_of(ground)).ravel()[found.pixels(patches.shape[1])]
    of_run = patches[found.y, found.left]
    of_pixel = np.repeat(of_run, found.length)
    share = np.bincount(of_pixel, brighter, count) / np.bincount(of_pixel, None, count).clip(min=1)
    n_blobs = np.bincount(of_run[np.unique(found.blob, return_index=True)[1]], None, count)
    is_coat = (n_blobs >= FEWEST_SPOTS) & (np.minimum(share, 1 - share) >= other_shade)
    is_coat[0] = False
    return is_coat[patches]

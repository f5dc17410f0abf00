"""Finding a recording's arenas."""

from typing import Any

import numpy as np
import shapely

from napari_gops.detection.arenas.finding import find_floors
from napari_gops.detection.background.assembly import enlarged
from napari_gops.detection.background.subtraction import grey_of
from napari_gops.io.clips.frames import as_frames
from napari_gops.motion.scenery import scene_samples
from napari_gops.objects.arenas import arena_grid, in_reading_order, kept_apart
from napari_gops.progress import Progress

LONG_SIDE = 1024  # pixels; a well of a 384-well plate is then 30 wide
BY_HAND = "Lay a grid, or draw them."


def find_arenas(
    video: Any, n_arenas: int | None = None, *, progress: Progress | None = None
) -> dict[str, np.ndarray]:
    """Find the wells, chambers, tubes or open field of a recording from a fixed camera.

    Parameters
    ----------
    video : path or array
        A video file, a TIFF stack, a folder of frames or an (F, H, W[, C]) array.
    n_arenas : int, optional
        How many there are. Without it, the number is found. With 1, a floor without any wall in view is
        the whole picture.
    progress : Progress, optional

    Returns
    -------
    dict
        The edge of each floor as (N, 2) x and y in pixels, named in reading order: A1, A2, …, B1, …

    Raises
    ------
    ValueError
        If there are none, or not as many as `n_arenas`.

    Examples
    --------
    >>> import numpy as np
    >>> import napari_gops as gops
    >>> clip = np.full((5, 100, 200), 60, np.uint8)
    >>> clip[:, 10:90, 10:90] = clip[:, 10:90, 110:190] = 200
    >>> list(gops.find_arenas(clip))
    ['A1', 'A2']
    """
    if n_arenas is not None and n_arenas < 1:
        raise ValueError(f"The number of arenas must be 1 or more, and not {n_arenas}. Or leave it unset.")
    frames = as_frames(video)
    progress = progress or Progress()
    pictures = scene_samples(frames, range(len(frames)), LONG_SIDE, progress)
    samples = np.array([grey_of(picture) for picture in pictures])
    floors = find_floors(samples, n_arenas, progress) if min(samples.shape[1:]) > 1 else []
    width, height = frames.size
    picture = -0.5, -0.5, width - 0.5, height - 0.5
    if not floors and n_arenas == 1:
        return arena_grid(picture, 1, 1)
    if not floors:
        raise ValueError(
            f"No arenas were found in this clip. {BY_HAND} If one floor fills the picture, none is needed."
        )
    if n_arenas not in (None, len(floors)):
        raise ValueError(f"{n_arenas} arenas were asked for, and the clip shows {len(floors)}. {BY_HAND}")
    enlargement = np.divide(frames.size, samples.shape[:0:-1])
    floors = [enlarged(floor, enlargement).astype(float) for floor in floors]
    return in_reading_order(kept_apart(floors, shapely.box(*picture)))

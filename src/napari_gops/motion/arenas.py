"""What the settings' arenas mean for a run: where objects are looked for, and whose each feature track is."""

from typing import Any

import numpy as np

from napari_gops.lazy import LazyStack
from napari_gops.motion.frames import Size
from napari_gops.motion.settings import MotionSettings
from napari_gops.objects.arenas import OUTSIDE, arena_at
from napari_gops.objects.labelling import BACKGROUND
from napari_gops.objects.layout import Layout
from napari_gops.objects.trajectories import Trajectories

LEANING = 0.2  # of an arena's width, by which part of an animal may reach beyond its edge
BY_TRACKS = (
    "Each feature track was given to the arena in which it lies, so an animal that never moves has no row. "
    "For that, find the objects of a still scene by background."
)


def layout_of(settings: MotionSettings, size: tuple[int, ...], working: Size | None = None) -> Layout | None:
    """For a clip of this `size`, or as it is seen at a `working` size. None without arenas."""
    if not settings.arenas:
        return None
    polygons = tuple(np.array(polygon) for polygon in settings.arenas.values())
    count = settings.per_arena or (settings.n_objects if len(polygons) == 1 else None)
    layout = Layout(tuple(settings.arenas), polygons, (size[0], size[1]), count)
    return layout if working is None else layout.resized(working)


def searched_region(settings: MotionSettings, n_frames: int, size: Size) -> Any:
    """The region, less what lies well outside the arenas: (H, W) or lazy (F, H, W) booleans, or None."""
    region = settings.region.mask(n_frames) if settings.region else None
    if (layout := layout_of(settings, size)) is None:
        return region
    near = layout.map.distance <= LEANING * layout.widths[layout.map.nearest]
    if region is None:
        return near
    return region & near if region.ndim == 2 else _Within(region, near)


class _Within(LazyStack):
    def __init__(self, region: LazyStack, mask: np.ndarray) -> None:
        super().__init__(region.shape, bool)
        self._region = region
        self._mask = mask

    def _frame(self, index: int) -> np.ndarray:
        return self._region[index] & self._mask


def labels_by_arena(tracks: Trajectories, labels: np.ndarray, settings: MotionSettings) -> np.ndarray:
    """Motions parted at the walls, and joined in an arena of one animal. What lies outside is background."""
    (moving,) = np.nonzero(labels > BACKGROUND)
    arena = arena_at(tracks.points[tracks.offsets[moving] + tracks.lengths[moving] // 2], settings.arenas)
    inside = moving[arena != OUTSIDE]
    pairs = np.c_[arena[arena != OUTSIDE], labels[inside] * (settings.per_arena is None)]
    labels = np.minimum(labels, BACKGROUND)
    labels[inside] = BACKGROUND + 1 + np.unique(pairs, axis=0, return_inverse=True)[1].ravel()
    return labels

"""A small picture of a run, by which to see at a glance whether its set-up and its paths are right."""

from typing import Any

import cv2
import numpy as np

from napari_gops.io.colours import label_rgb
from napari_gops.motion.frames import fit_within
from napari_gops.objects.arenas import repeated_in
from napari_gops.objects.labelling import BACKGROUND
from napari_gops.runs.segmented import Segmented

ARENA_COLOUR = 0, 180, 230
ZONE_COLOUR = 255, 60, 210
BLANK = 70  # the grey behind a run without pictures
MOST_POINTS = 50_000  # more would only fill the same pixels
THICKNESS = 2  # the picture is shown at half its size
FRACTION_BITS = 4


def thumbnail(run: Segmented, long_side: int) -> np.ndarray:
    """(H, W, 3) its scene, under its paths, arenas, zones and lines."""
    objects = run.objects.select(run.objects.motion > BACKGROUND)
    extent = np.array((run.size or objects.position.max(0, initial=1) + 1)[:2])
    scale = long_side / extent.max()
    width, height = np.maximum(1, (scale * extent).round().astype(int)).tolist()
    picture = cv2.resize(_scene(run, long_side), (width, height), interpolation=cv2.INTER_AREA)

    def draw(shapes: list[Any], colour: Any, *, is_closed: bool) -> None:
        places = (((np.asarray(shape)[:, :2] + 0.5) * scale - 0.5) * 2**FRACTION_BITS for shape in shapes)
        corners = [place.round().astype(np.int32) for place in places]
        cv2.polylines(picture, corners, is_closed, colour, THICKNESS, cv2.LINE_AA, FRACTION_BITS)

    step = 1 + len(objects) // MOST_POINTS
    for motion in np.unique(objects.motion).tolist():
        path = objects.position[objects.rows_of(motion)][::step]
        draw([path[[0, *range(len(path))]]], label_rgb(motion).tolist(), is_closed=False)
    arenas = run.settings.arenas
    analysis = run.settings.analysis
    drawn: list[tuple[list[Any], Any, bool]] = [(list(arenas.values()), ARENA_COLOUR, True)]
    for places in (analysis.zones, analysis.lines):
        for name, points in places.items():
            copies = (
                list(repeated_in(arenas, points).values())
                if arenas and name in analysis.repeated
                else [points]
            )
            drawn.append((copies, ZONE_COLOUR, places is analysis.zones))
    for shapes, colour, is_closed in drawn:
        draw(shapes, colour, is_closed=is_closed)
    return picture


def _scene(run: Segmented, long_side: int) -> np.ndarray:
    if run.settings.reference is not None:  # which spares reading the clip
        return cv2.cvtColor(run.settings.reference.picture(), cv2.COLOR_GRAY2RGB)
    if run.frames is None:
        return np.full((1, 1, 3), BLANK, np.uint8)
    return run.frames.colour(run.first_good_frame, fit_within(run.frames.size, long_side))

"""The layer that pictures one frame's marks, its complete areas and what is found there."""

from collections.abc import Iterable, Sequence

import numpy as np
from napari.layers import Vectors

from napari_gops.objects.examples import Box
from napari_gops.plugin.motion.canvas import Canvas
from napari_gops.plugin.motion.draft import DRAFT
from napari_gops.plugin.motion.marks import FrameMarks, Mark
from napari_gops.plugin.motion.session import KEY
from napari_gops.plugin.motion.source import Source
from napari_gops.plugin.motion.teach.view import PIXEL_CENTRE

# Each kind has a shape of its own too, for those who confuse these colours.
MARKED = (1.0, 0.87, 0.0, 1.0)
PROPOSED = (1.0, 1.0, 1.0, 1.0)
FOUND = (0.0, 0.9, 1.0, 1.0)
FALSE = (1.0, 0.25, 0.2, 1.0)
COMPLETE = (0.2, 1.0, 0.3, 1.0)
LINE_WIDTH = 2  # screen pixels
N_DASHES = 20  # along each side of a complete area
OUTLINE_TOLERANCE = 0.7  # pixels; takes out the staircase, and with it most of an outline's segments


class Drawing:
    """A Vectors layer, since it redraws far faster than Shapes and has no tools that could change it."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._canvas = Canvas(source, source.plane, source.layer.name, {KEY: DRAFT})
        self.layer = Vectors(
            np.empty((0, 2, source.plane.ndim)),
            vector_style="line",
            opacity=1,
            projection_mode="none",
            **self._canvas.arguments("marks"),
        )

    def line_up(self) -> None:
        self._canvas.line_up(self.layer)

    def fit_lines(self, screen_pixel: float) -> None:
        self.layer.edge_width = LINE_WIDTH * screen_pixel

    def show(
        self,
        source: Source,
        frame: int,
        marks: FrameMarks,
        found: np.ndarray,
        proposed: Sequence[Mark],
        dragged: Box | None,
    ) -> None:
        """`found` is the `outlines` of a detector's objects."""
        boxes = [*(mark.box for mark in marks.objects), *([dragged] if dragged else [])]
        false = [mark.box for mark in marks.false]
        parts = [
            (found, FOUND),
            (_dashes(_sides(marks.areas)), COMPLETE),
            (np.r_[_sides(mark.box for mark in proposed), outlines(proposed)], PROPOSED),
            (np.r_[_sides(false), _diagonals(false)], FALSE),
            (np.r_[_sides(boxes), outlines(marks.objects)], MARKED),
        ]
        ends = np.concatenate([segments for segments, _ in parts]).reshape(-1, 2) - PIXEL_CENTRE
        vectors = source.plane.coordinates(np.full(len(ends), frame), ends).reshape(-1, 2, source.plane.ndim)
        vectors[:, 1] -= vectors[:, 0]
        self.layer.data = vectors
        if len(vectors):
            colours = [colour for _, colour in parts]
            self.layer.edge_color = np.repeat(colours, [len(segments) for segments, _ in parts], axis=0)


def outlines(marks: Iterable[Mark]) -> np.ndarray:
    """(N, 2, 2) the ends of the segments round the masks of those that have one."""
    import cv2

    segments = [np.empty((0, 2, 2))]
    for mark in marks:
        if mark.mask is not None:
            stretch = np.divide(mark.size, mark.mask.shape[::-1])
            contours, _ = cv2.findContours(
                mark.mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE
            )
            for contour in contours:
                corners = cv2.approxPolyDP(contour, OUTLINE_TOLERANCE, closed=True)[:, 0]
                points = (corners + PIXEL_CENTRE) * stretch + mark.box[:2]
                if len(points) == 1:  # an object of one pixel has no side to draw
                    segments.append(_sides([mark.box]))
                else:
                    segments.append(np.stack([points, np.roll(points, -1, axis=0)], axis=1))
    return np.concatenate(segments)


def _corners(boxes: Iterable[Box]) -> np.ndarray:
    return np.reshape(list(boxes), (-1, 4))[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]


def _sides(boxes: Iterable[Box]) -> np.ndarray:
    return _corners(boxes)[:, [[0, 1], [1, 2], [2, 3], [3, 0]]].reshape(-1, 2, 2)


def _diagonals(boxes: Iterable[Box]) -> np.ndarray:
    return _corners(boxes)[:, [[0, 2], [1, 3]]].reshape(-1, 2, 2)


def _dashes(segments: np.ndarray) -> np.ndarray:
    shares = np.linspace(0, 1, 2 * N_DASHES)[:, None]
    starts = segments[:, :1]
    return (starts + shares * (segments[:, 1:] - starts)).reshape(-1, 2, 2)

"""The lengths and times of one clip, in which every cost of the linker is measured."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from napari_gops.objects.detections import Detections, FieldOfView
from napari_gops.objects.sizes import Sizes


class Outlook(NamedTuple):
    """The boxes of the detections in a sample of a long clip's frames."""

    frame: np.ndarray
    box: np.ndarray

    def after(self, frame: int) -> "Outlook":
        first = self.frame.searchsorted(frame, "right")
        return Outlook(self.frame[first:], self.box[first:])

    def covered(self, pixel: np.ndarray) -> float:
        """The share of the frames in which a box holds this place."""
        low, high = np.hsplit(self.box, 2)
        holds = np.all((low <= pixel) & (pixel < high), axis=1)
        return len(np.unique(self.frame[holds])) / max(len(np.unique(self.frame)), 1)


class Scales(NamedTuple):
    span: range
    """The frames that were looked at."""
    size: np.ndarray
    """Of the picture, in pixels along each axis."""
    spacing: np.ndarray
    """A pixel's size along each axis, over its width."""
    sizes: Sizes
    crossing_time: float = 1.0
    """Frames in which the usual object moves by its own width."""
    first_frame: int = 0
    """The clip's number for frame 0, since a section of a long clip counts from its own start."""
    residents: np.ndarray | None = None
    """(N, axes) where the section before has objects in the first frame. None at the start of the clip."""
    outlook: Outlook | None = None
    """On the rest of the clip. None if that ends with the span."""

    @property
    def goes_on(self) -> bool:
        return self.outlook is not None

    def widths_at(self, position: np.ndarray) -> np.ndarray:
        """Of the usual object at each of these places."""
        return self.sizes.area_at(position[:, 1]) ** (1 / len(self.size))

    def at_edge(self, box: np.ndarray) -> np.ndarray:
        """Whether each box lies within half a body width of the picture's edge."""
        margins = np.minimum(box[:, : len(self.size)], self.size - box[:, len(self.size) :])
        return (margins * self.spacing).min(1) <= self.sizes.width / 2

    def is_cut_off(self, box: np.ndarray) -> np.ndarray:
        """Whether the picture's edge runs through each box, give or take a pixel."""
        low, high = np.hsplit(box, 2)
        return np.minimum(low, self.size - high).min(1) <= 1


def in_true_proportions(detections: Detections, field_of_view: FieldOfView) -> tuple[Detections, Scales]:
    """Positions, areas and covariances are then in pixel widths along every axis. Boxes stay in pixels."""
    spacing = np.abs(np.array(field_of_view.spacing or [1] * detections.n_axes, np.float32))
    spacing /= spacing[0]
    if np.any(spacing != 1):
        detections = replace(
            detections,
            position=detections.position * spacing,
            area=detections.area * spacing.prod(),
            covariance=detections.covariance * np.outer(spacing, spacing),
        )
    span = field_of_view.shown or field_of_view.span
    return detections, Scales(span, np.array(field_of_view.size), spacing, Sizes.of(detections))

"""What a detector hands to the linker: regions without identities."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from napari_gops.objects.regions import Regions

MAX_DETECTIONS = 250_000_000  # in one run: a day of a 96-well plate at 30 frames a second


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Detections(Regions):
    """A row for each detection. Its `position` is its centroid, and its bitmap is never stretched."""

    covariance: np.ndarray
    """(R, 2 or 3, 2 or 3) float32, of its pixels."""
    score: np.ndarray
    """(R,) float32: the strength of the evidence for it, in any positive unit. See `Traits.is_scored`."""
    brightness: np.ndarray
    """(R, 2) float32: the mean of its grey levels, and their standard deviation. (R, 0) without pictures."""
    appearance: np.ndarray
    """(R, D) float16: any numbers that differ between individuals. The linker learns which of them do."""


def check_detections(n_frames: int, per_frame: float) -> None:
    if n_frames * per_frame > MAX_DETECTIONS:
        raise ValueError(
            f"{n_frames:,} frames of about {per_frame:,.0f} objects each are past the limit of "
            f"{MAX_DETECTIONS:,} frames × objects. Choose at most {int(MAX_DETECTIONS / per_frame):,} "
            "frames, or a region or fewer arenas."
        )


class FieldOfView(NamedTuple):
    """Where a detector looked."""

    span: range
    """The frames."""
    size: tuple[int, ...]
    """Pixels along x, y and perhaps z."""
    spacing: tuple[float, ...] | None = None
    """A pixel's size along each axis, in any unit. None if it is the same along all."""
    shown: range | None = None
    """The `span` without the blank frames at its ends, if those are known."""


class Traits(NamedTuple):
    """What a detector's detections can be trusted for."""

    merges: bool
    """Whether objects that touch come out as one detection as a rule, and not by mistake."""
    sees_resting: bool
    """Whether it tells an object that never moves from a change in the scenery."""
    is_exact: bool
    """Whether the outlines are the user's own, so that none may be dropped or redrawn."""
    is_scored: bool = False
    """Whether it knows what the objects look like, so that a score runs from 0 to 1 and says it all."""

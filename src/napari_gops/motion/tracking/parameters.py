"""What was tuned in the tracker. What a user may need to change is in `TrackerSettings`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TrackingParameters:
    max_change: float = 0.5
    """A patch that changes by more than this share of its contrast, plus the noise, was covered."""
    sensor_noise: float = 2
    """Grey levels."""
    better_by: float = 1.5
    """Grey levels by which dense flow must beat the camera's, since it spreads over smooth things nearby."""
    clearly_better: float = 1.3
    """Times. A patch on which it wins by so much plainly moves."""
    carried_steps: int = 3
    """Blurred, fast things match nowhere. Dense flow carries their tracks, but only for so many steps."""
    min_steps: int = 3
    """Shorter tracks are too often mismatches."""
    cut_survival: float = 0.25
    """A scene is new when less than this share of the patches is found again."""
    cut_likeness: float = 0.5
    """And the frames correlate by less than this."""


TRACKING = TrackingParameters()

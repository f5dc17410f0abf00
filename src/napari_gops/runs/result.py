"""A segmented clip."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from napari_gops.motion.frames import Frames
from napari_gops.motion.labelling import BACKGROUND, UNASSIGNED
from napari_gops.motion.masks import Masks
from napari_gops.motion.settings import MotionSettings
from napari_gops.motion.trajectories import Trajectories


@dataclass(frozen=True, eq=False, repr=False)
class MotionResult:
    """Tracks and their motions. It never changes: each correction returns a new result."""

    trajectories: Trajectories
    labels: np.ndarray
    """(N,) each track's motion. 1 is the background and 0 is unassigned."""
    confidence: np.ndarray
    """(N,) from 0 to 1."""
    corrected: np.ndarray
    """(N,) whether the user set the label."""
    settings: MotionSettings
    names: Mapping[int, str] = field(default_factory=dict)
    """The names that the user gave to motions."""
    frames: Frames | None = None
    """The clip, if it is at hand."""
    video_path: Path | None = None
    region: np.ndarray | None = None
    """(H, W) or (F, H, W) booleans: where tracking was allowed."""
    notes: tuple[str, ...] = ()
    """What the user should know about the run, such as a scene cut."""

    @property
    def motions(self) -> list[int]:
        """The labels in use. A merge can leave a gap, since the other motions keep their colours."""
        return [int(label) for label in np.flatnonzero(np.bincount(self.labels)) if label != UNASSIGNED]

    @property
    def n_motions(self) -> int:
        return len(self.motions)

    def name(self, motion: int) -> str:
        usual = {UNASSIGNED: "Unassigned", BACKGROUND: "Background"}.get(motion, f"Motion {motion}")
        return self.names.get(motion, usual)

    @cached_property
    def masks(self) -> Masks:
        """A lazy (F, H, W) array in which the background is 0 and each body has its tracks' label."""
        if self.frames is None:
            raise ValueError("Masks need the video, and this result has only tracks. Use segment_video.")
        return Masks(self.frames, self.trajectories, self.labels, self.region)

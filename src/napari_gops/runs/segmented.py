"""What a result shows, as opposed to how it is corrected, measured or written, all of which build on this.

Each method imports what it needs, since OpenCV, PyAV and pandas take longer to load than tracks to segment.
"""

from __future__ import annotations

import reprlib
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from napari_gops.io.saved.run_file import Run
from napari_gops.lazy import LazyStack
from napari_gops.motion.knocks import find_knocks, poses_after
from napari_gops.objects.divisions import parents_in
from napari_gops.objects.labelling import BACKGROUND, UNASSIGNED

if TYPE_CHECKING:
    from napari_gops.io.clips.frames import Clip
    from napari_gops.linking.doubts import Doubt
    from napari_gops.objects.table import Objects

ON_FLAT_PICTURES = {"follow": "Following", "paint": "Painting", "stabilise": "Stabilising"}
ON_FEATURE_TRACKS = {
    "split": "Splitting parts a motion's feature tracks, and tracked labels have none. Cut the object at a "
    "frame, or mend the labels and track them again.",
    "refine": "Refining regroups feature tracks, and tracked labels have none. Swap, cut or merge objects.",
}
ACTIONS = (*ON_FLAT_PICTURES, *ON_FEATURE_TRACKS, "divide")


@dataclass(frozen=True, eq=False, repr=False)
class Segmented(Run):
    """A run with its clip, its objects and its masks."""

    frames: Clip | None = None
    """The clip, if it is at hand."""

    def __repr__(self) -> str:
        tracks = self.trajectories
        return (
            f"<MotionResult: {self.n_motions} motions, {len(tracks):,} tracks, {tracks.n_frames:,} frames, "
            f"{self.scene} scene>"
        )

    @property
    def motions(self) -> list[int]:
        """The labels in use. A merge can leave a gap, since the other motions keep their colours."""
        return list(self._motions)

    @cached_property
    def _motions(self) -> tuple[int, ...]:
        outlined = np.flatnonzero(self.outlines.lifetimes()[1] >= 0)
        used = np.bincount(np.concatenate([self.labels, outlined[outlined > BACKGROUND]]), minlength=2)
        used[BACKGROUND] += self.found_by != "feature tracks"  # a detector's background needs no tracks
        return tuple(label for label in np.flatnonzero(used).tolist() if label != UNASSIGNED)

    @property
    def n_motions(self) -> int:
        return len(self.motions)

    @property
    def has_empty_scene(self) -> bool:
        """Whether its objects were found against the empty scene, by background subtraction."""
        return self.found_by == "background"

    @cached_property
    def parents(self) -> dict[int, int]:
        """For each object that came from a division, the one that divided."""
        return parents_in(self.divisions, self.foreground) if self.divisions else {}

    def name(self, motion: int) -> str:
        usual = {UNASSIGNED: "Unassigned", BACKGROUND: "Background"}.get(motion, f"Motion {motion}")
        return self.own_names.get(motion, usual)

    @cached_property
    def own_names(self) -> dict[int, str]:
        """Those that the user gave, and their arenas' for the animals that are alone in one."""
        counts = Counter(self.arena_of.values())
        lone = {motion: arena for motion, arena in self.arena_of.items() if counts[arena] == 1}
        return lone | dict(self.names)

    @cached_property
    def arena_of(self) -> dict[int, str]:
        """For each object in an arena, that arena's name."""
        if not self.settings.arenas:
            return {}
        from napari_gops.objects.arenas import arenas_of_objects

        return arenas_of_objects(self.foreground, self.settings.arenas, self.knock_poses)

    @cached_property
    def knock_poses(self) -> np.ndarray | None:
        """(F, 3, 3) from the first frame to each, by the knocks alone. None if there were none."""
        if self.cameras is None or self.size is None or self.scene != "still":
            return None
        knocks = find_knocks(self.cameras, self.size)
        return poses_after(knocks, self.cameras) if knocks else None

    @cached_property
    def objects(self) -> Objects:
        """Each motion's position and extent, in pixels, in each frame in which it is seen."""
        from napari_gops.runs.finding import tracked_objects, with_background

        return (
            tracked_objects(self)
            if self.found_by == "feature tracks"
            else with_background(self, self.foreground)
        )

    @cached_property
    def foreground(self) -> Objects:
        """The `objects` without the background, whose rows are slow to make and seldom needed."""
        from napari_gops.runs.finding import detected_objects

        return (
            self.objects.without_background() if self.found_by == "feature tracks" else detected_objects(self)
        )

    def forget(self) -> None:
        """Free the largest of what it has worked out, as for a result that is only kept for Undo."""
        for name in "objects", "foreground", "knock_poses":
            vars(self).pop(name, None)

    @cached_property
    def masks(self) -> LazyStack:
        """A lazy (F, H, W) or (F, Z, H, W) array: 0 on the background, and its label on each object."""
        from napari_gops.objects.masks import ObjectMasks

        tracks = self.trajectories
        if self.size is not None and (
            self.found_by == "labels" or (self.frames is None and self.is_outlined)
        ):
            return ObjectMasks((tracks.n_frames, *self.size[::-1]), self.outlines, tracks, self.labels, None)
        from napari_gops.motion.masks.from_tracks import Masks

        from_tracks = Masks(self._clip(), tracks, self.labels, self.region)
        if not len(self.outlines):
            return from_tracks
        return ObjectMasks(from_tracks.shape, self.outlines, tracks, self.labels, from_tracks)

    def doubts(self) -> list[Doubt]:
        """The moments at which an identity may be wrong, worst first: frame, kind, motions and severity."""
        from napari_gops.linking.doubts import find_doubts

        if self.found_by == "feature tracks":
            frames = self.objects.frame
        else:  # the background may have no rows to show them
            span = self.settings.tracker.frames_of(self.trajectories.n_frames)
            frames = np.arange(span.start, span.stop)
            frames = frames[~np.isin(frames, self.bad_frames)]
        ends = (int(frames.min()), int(frames.max())) if len(frames) else (0, 0)
        return find_doubts(self.foreground, self.outlines, self.parents, self.size, ends)

    def why_not(self, action: str) -> str | None:
        """Why one of the `ACTIONS` is impossible with this result, and what to do. None if it is possible."""
        if action in ON_FLAT_PICTURES:
            return self.obstacle_to(ON_FLAT_PICTURES[action], is_flat=True)
        if action in ON_FEATURE_TRACKS:
            return ON_FEATURE_TRACKS[action] if self.found_by == "labels" else None
        if self.found_by == "feature tracks":
            return "Divisions join outlined objects, as in a still scene or labels, and not feature tracks."
        return None

    @cached_property
    def is_outlined(self) -> bool:
        """Whether every object's outlines are stored, so that its masks need no video."""
        if self.found_by not in ("background", "spots", "trained") or self.size is None:
            return self.found_by == "labels"
        from napari_gops.objects.table import are_all_outlined

        return are_all_outlined(self.trajectories, self.labels, self.outlines)

    def obstacle_to(self, title: str, *, needs_video: bool = True, is_flat: bool = False) -> str | None:
        """Why something that needs the video, or that `is_flat` and so 2D only, cannot be done."""
        if is_flat and self.is_volume:
            return f"{title}: only in 2D, and these labels are 3D. For that, track a plane or a projection."
        if self.frames is not None or not needs_video:
            return None
        lost = f"this result has only {'labels' if self.found_by == 'labels' else 'tracks'}"
        lost = f"{self.video_path} cannot be opened" if self.video_path else lost
        return f"{title} needs the video, and {lost}. Attach it with Locate video or with_video()."

    def _check_can(self, action: str) -> None:
        if reason := self.why_not(action):
            raise ValueError(reason)

    def _clip(self) -> Clip:
        if self.frames is None:
            raise ValueError(self.obstacle_to("This"))
        return self.frames

    def _check_exists(self, motion: int) -> None:
        if motion not in self.motions:
            raise ValueError(f"There is no motion {motion}. The motions are {reprlib.repr(self.motions)}.")

    def _check_same_arena(self, motion: int, other: int) -> None:
        """One path through two arenas would count the leap between them as distance."""
        arenas = [self.arena_of.get(each) for each in (motion, other)] if self.settings.per_arena else [None]
        if None not in arenas and len(set(arenas)) > 1:
            raise ValueError(
                f"These objects are in the arenas {arenas[0]} and {arenas[1]}, and no animal crosses a wall. "
                "Choose two in one arena. If the animals do cross, draw one arena round both, with zones."
            )

    def _check_object(self, motion: int) -> None:
        self._check_exists(motion)
        if motion == BACKGROUND:
            raise ValueError("Motion 1 is the background. Choose an object.")

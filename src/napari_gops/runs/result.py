"""A segmented clip."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from napari_gops.io.frames import Clip, as_frames
from napari_gops.io.run_file import Run, read_run, write_run
from napari_gops.motion import segmentation
from napari_gops.motion.labelling import BACKGROUND, MAX_LABEL, UNASSIGNED, Labelling
from napari_gops.motion.masks import Masks
from napari_gops.motion.measurements import Measurements, measure
from napari_gops.motion.stabilised import StabilisedView
from napari_gops.progress import Progress
from napari_gops.runs.exports import export


@dataclass(frozen=True, eq=False, repr=False)
class MotionResult(Run):
    """Tracks and their motions. It never changes: each correction returns a new result."""

    frames: Clip | None = None
    """The clip, if it is at hand."""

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
        return Masks(self._clip(), self.trajectories, self.labels, self.region)

    def assign(self, tracks: ArrayLike, motion: int | None = None) -> Self:
        """Give tracks, by index or by a boolean for each, to a motion: a new one if None, none if 0."""
        if motion is None:
            motion = self._unused_label()
        elif motion not in (UNASSIGNED, BACKGROUND):
            self._check_exists(motion)
        chosen = np.zeros(len(self.labels), bool)
        try:
            chosen[np.asarray(tracks)] = True
        except IndexError as error:
            raise ValueError(f"Choose one or more of the tracks 0 to {len(chosen) - 1}.") from error
        return replace(
            self._with_labels(np.where(chosen, motion, self.labels)),
            confidence=np.where(chosen, np.float32(1), self.confidence),
            corrected=self.corrected | chosen,
        )

    def merge(self, motion: int, into: int) -> Self:
        """Give all the tracks of `motion` to the motion `into`."""
        self._check_exists(motion)
        return self.assign(self.labels == motion, into)

    def split(self, motion: int, progress: Progress | None = None) -> Self:
        """Cut a motion in two where its tracks differ most. The smaller part becomes a new motion."""
        self._check_exists(motion)
        members = np.flatnonzero(self.labels == motion)
        leaving = segmentation.split(self.trajectories.select(members), progress or Progress())
        if not leaving.any():
            raise ValueError(f"{self.name(motion)} cannot be split: its tracks are too few or all alike.")
        return self.assign(members[leaving])

    def rename(self, motion: int, name: str) -> Self:
        """Name a motion. A blank name restores the usual one."""
        self._check_exists(motion)
        names = {**self.names, motion: name.strip()}
        return replace(self, names={label: text for label, text in names.items() if text})

    def set_background(self, motion: int) -> Self:
        """Exchange the labels of `motion` and the background. Names go with their tracks."""
        self._check_exists(motion)
        exchanged = np.arange(self.labels.max() + 1, dtype=np.int32)
        exchanged[[BACKGROUND, motion]] = motion, BACKGROUND
        names = {int(exchanged[label]): name for label, name in self.names.items()}
        return replace(self, labels=exchanged[self.labels], names=names)

    def refine(self, progress: Progress | None = None) -> Self:
        """Hold the corrected tracks fixed and let the rest follow them."""
        if not self.corrected.any():
            raise ValueError("There is nothing to refine from. Assign some tracks to a motion first.")
        labels, confidence = segmentation.refine(
            self.trajectories, Labelling(self.labels, self.confidence), self.corrected, progress or Progress()
        )
        return replace(self._with_labels(labels), confidence=confidence)

    def measure(self, progress: Progress | None = None) -> Measurements:
        """Each motion's centroid, speed, rotation and scale in each frame."""
        return measure(
            self.trajectories,
            self.labels,
            self.times,
            spacing=self.spacing,
            unit=self.unit,
            progress=progress,
        )

    def stabilised(self, motion: int = BACKGROUND, progress: Progress | None = None) -> StabilisedView:
        """A lazy copy of the clip in which `motion` stands still."""
        self._check_exists(motion)
        clip = self._clip()
        return StabilisedView(
            clip, self.trajectories, self.labels, motion, pixel_aspect=clip.pixel_aspect, progress=progress
        )

    def save(self, path: str | os.PathLike[str], progress: Progress | None = None) -> None:
        """Write a .gops file, which `load` opens. It refers to the video and does not hold it."""
        write_run(path, self, progress)

    def export(
        self, path: str | os.PathLike[str], what: str | None = None, progress: Progress | None = None
    ) -> None:
        """Write tracks, measurements, masks, mask-pngs, colmap or overlay. By default `path` says which."""
        export(self, path, what, progress)

    def with_video(self, video: Any) -> Self:
        """Attach the clip that the tracks came from, for instance after it has moved."""
        clip, tracks = as_frames(video), self.trajectories
        reach = [tracks.points[:, axis].max(initial=0) for axis in (0, 1)]
        if len(clip) <= tracks.spans.max(initial=0) or np.any(np.greater(reach, clip.size)):
            raise ValueError(
                f"This is not the clip that the tracks came from: they run past its {len(clip)} frames "
                f"of {clip.size[0]} × {clip.size[1]} pixels."
            )
        square = clip.pixel_aspect == 1
        return replace(
            self,
            frames=clip,
            video_path=clip.path,
            times=clip.times if self.times is None else self.times,
            spacing=self.spacing or (None if square else (clip.pixel_aspect, 1.0)),
            notes=tuple(dict.fromkeys(self.notes + clip.notes)),
        )

    def _clip(self) -> Clip:
        if self.frames is None:
            lost = f"{self.video_path} cannot be opened" if self.video_path else "this result has only tracks"
            raise ValueError(f"This needs the video, and {lost}. Attach it with with_video().")
        return self.frames

    def _with_labels(self, labels: np.ndarray) -> Self:
        names = {label: name for label, name in self.names.items() if label in labels}
        return replace(self, labels=labels.astype(np.int32), names=names)

    def _unused_label(self) -> int:
        used = self.motions
        label = min(set(range(BACKGROUND + 1, len(used) + 3)).difference(used))
        if label > MAX_LABEL:
            raise ValueError(f"A result holds at most {MAX_LABEL:,} motions. Merge some first.")
        return label

    def _check_exists(self, motion: int) -> None:
        if motion not in self.motions:
            raise ValueError(f"There is no motion {motion}. The motions are {self.motions}.")


def load(path: str | os.PathLike[str]) -> MotionResult:
    """Open a .gops file. If its video is gone the tracks still open, and `frames` is None."""
    result = MotionResult(**vars(read_run(path)))
    if result.video_path is not None:
        with suppress(ValueError, OSError):
            return result.with_video(result.video_path)
    return result

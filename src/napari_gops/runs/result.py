"""A segmented clip.

Each method imports what it needs, since OpenCV, PyAV and pandas take longer to load than tracks to segment.
"""

from __future__ import annotations

import os
import reprlib
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from napari_gops.io.extensions import RUN_EXTENSION
from napari_gops.io.saved.run_file import Run, read_run, write_run
from napari_gops.lazy import LazyStack
from napari_gops.motion import segmentation
from napari_gops.motion.analysis_settings import Model
from napari_gops.objects.divisions import after_redrawing, parents_in, with_ends_moved
from napari_gops.objects.labelling import BACKGROUND, MAX_LABEL, UNASSIGNED, Labelling
from napari_gops.progress import Progress

if TYPE_CHECKING:
    import pandas as pd

    from napari_gops.analysis.calibration import Calibration
    from napari_gops.analysis.measurements import Measurements
    from napari_gops.analysis.stabilised import StabilisedView
    from napari_gops.analysis.tables import Tables
    from napari_gops.io.clips.frames import Clip
    from napari_gops.linking.doubts import Doubt
    from napari_gops.objects.table import Objects
    from napari_gops.runs import outlining
    from napari_gops.runs.measuring import Ground, Places


@dataclass(frozen=True, eq=False, repr=False)
class MotionResult(Run):
    """Tracks, their motions and their objects. It never changes: each correction returns a new result."""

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
        outlined = self.outlines.motion[self.outlines.area > 0]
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
        return parents_in(self.divisions, self.objects) if self.divisions else {}

    def name(self, motion: int) -> str:
        usual = {UNASSIGNED: "Unassigned", BACKGROUND: "Background"}.get(motion, f"Motion {motion}")
        return self.names.get(motion, usual)

    @cached_property
    def objects(self) -> Objects:
        """Each motion's position and extent, in pixels, in each frame in which it is seen."""
        from napari_gops.objects.table import find_objects

        return find_objects(self.trajectories, self.labels, self.outlines, self.spacing or 1.0, Progress())

    @cached_property
    def masks(self) -> LazyStack:
        """A lazy (F, H, W) array in which the background is 0 and each object has its label."""
        from napari_gops.motion.masks.from_tracks import Masks
        from napari_gops.objects.masks import ObjectMasks

        from_tracks = Masks(self._clip(), self.trajectories, self.labels, self.region)
        if not len(self.outlines):
            return from_tracks
        return ObjectMasks(self.outlines, from_tracks, self.trajectories, self.labels)

    def doubts(self) -> list[Doubt]:
        """The moments at which an identity may be wrong, worst first: frame, kind, motions and severity."""
        from napari_gops.linking.doubts import find_doubts

        size = None if self.frames is None else self.frames.size
        return find_doubts(self.objects, self.outlines, self.parents, size)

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
        return self._with_labels(
            np.where(chosen, motion, self.labels),
            confidence=np.where(chosen, np.float32(1), self.confidence),
            corrected=self.corrected | chosen,
        )

    def merge(self, motion: int, into: int, *, frame: int = 0) -> Self:
        """Join `motion` to the motion `into`, from `frame` on."""
        self._check_exists(motion)
        if into not in (UNASSIGNED, BACKGROUND):
            self._check_exists(into)
        result = self
        if self.frames is not None and len(self.outlines) and min(motion, into) > BACKGROUND:
            from napari_gops.runs.outlining import stored_for_merging

            result = replace(self, outlines=stored_for_merging(self._footage(), (motion, into), frame))
        return result._relabelled({motion: into}, frame)

    def swap(self, motion: int, other: int, frame: int = 0) -> Self:
        """Exchange the identities of two objects, from `frame` on."""
        self._check_object(motion)
        self._check_object(other)
        if motion == other:
            raise ValueError(f"Choose two different objects to swap, not {self.name(motion)} twice.")
        return self._relabelled({motion: other, other: motion}, frame)

    def cut(self, motion: int, frame: int) -> tuple[Self, int]:
        """Make an object a new one from `frame` on. Returns the result and the new label."""
        self._check_object(motion)
        new = self._unused_label()
        result = self._relabelled({motion: new}, frame)
        if motion not in result.motions:
            raise ValueError(f"{self.name(motion)} is not seen before frame {frame}. Cut it at a later one.")
        if new not in result.motions:
            raise ValueError(
                f"{self.name(motion)} is not seen from frame {frame} on. Cut it at an earlier one."
            )
        return result, new

    def remove(self, motion: int, frame: int = 0) -> Self:
        """Make an object background, from `frame` on."""
        self._check_object(motion)
        return self._relabelled({motion: BACKGROUND}, frame)

    def follow(
        self,
        frame: int,
        *,
        box: ArrayLike | None = None,
        point: ArrayLike | None = None,
        mask: ArrayLike | None = None,
        progress: Progress | None = None,
    ) -> tuple[Self, int]:
        """Follow one object forwards and back from a frame, whether or not it was found.

        A cell is followed from its birth to its division, where those are known.

        Parameters
        ----------
        frame : int
            A frame in which the object is plain to see.
        box, point, mask : array_like
            One of: (x0, y0, x1, y1) round the object, (x, y) on it, or its (H, W) booleans. In pixels.
        progress : Progress, optional

        Returns
        -------
        result : MotionResult
        motion : int
            The object's label: the one that it had if it was found, and otherwise a new one.
        """
        from napari_gops.runs import outlining

        footage, progress = self._footage(), progress or Progress()
        if mask is None:
            first = outlining.first_outline(footage, frame, box, point, progress)
        elif box is None and point is None:
            first = outlining.checked_mask(mask, footage.frames)
        else:
            raise ValueError("Give either a mask, or a box or a point.")
        life = self._between_divisions(frame, first)
        changes, motion = outlining.followed(footage, frame, first, life, self._unused_label(), progress)
        return self._edited(**changes), motion

    def with_mask(
        self,
        frame: int,
        motion: int,
        mask: ArrayLike,
        *,
        nearby: bool = True,
        progress: Progress | None = None,
    ) -> Self:
        """Set an object's mask in one frame. It is kept exactly, whatever is followed or painted elsewhere.

        Parameters
        ----------
        frame : int
        motion : int
            An object's label, or an unused one for a new object.
        mask : array_like
            (H, W), true on the object. It takes those pixels from any other object.
        nearby : bool
            Whether the change is carried into the ten frames on each side.
        progress : Progress, optional
        """
        from napari_gops.runs import outlining

        outlines = outlining.painted(self._footage(), frame, motion, mask, nearby, progress or Progress())
        return self._edited(outlines=outlines)

    def split(self, motion: int, progress: Progress | None = None) -> Self:
        """Cut a motion in two where its tracks differ most. The smaller part becomes a new motion."""
        self._check_exists(motion)
        members = np.flatnonzero(self.labels == motion)
        if len(members) > 1:
            leaving, sure = segmentation.split(self.trajectories.select(members), progress or Progress())
        if len(members) < 2 or not leaving.any():
            raise ValueError(f"{self.name(motion)} cannot be split: its tracks are too few or all alike.")
        labels, confidence, corrected = self.labels.copy(), self.confidence.copy(), self.corrected.copy()
        labels[members[leaving]], corrected[members[leaving]] = self._unused_label(), False
        confidence[members] = np.minimum(confidence[members], sure)
        return self._with_labels(labels, confidence=confidence, corrected=corrected)

    def rename(self, motion: int, name: str) -> Self:
        """Name a motion. A blank name restores the usual one."""
        self._check_exists(motion)
        names = {**self.names, motion: name.strip()}
        return replace(self, names={label: text for label, text in names.items() if text}, edited=True)

    def set_background(self, motion: int) -> Self:
        """Exchange the labels of `motion` and the background. Names go with their tracks."""
        self._check_exists(motion)
        exchanged = np.arange(MAX_LABEL + 1, dtype=np.int32)
        exchanged[[BACKGROUND, motion]] = motion, BACKGROUND
        return self._edited(
            divisions=with_ends_moved(self.divisions, lambda label, at: (int(exchanged[label]), at)),
            labels=exchanged[self.labels],
            names={int(exchanged[label]): name for label, name in self.names.items()},
            outlines=self.outlines.with_motions(exchanged[self.outlines.motion]),
        )

    def refine(self, progress: Progress | None = None) -> Self:
        """Hold the corrected tracks fixed and let the rest follow them."""
        if not self.corrected.any():
            raise ValueError("There is nothing to refine from. Assign some tracks to a motion first.")
        labelling = Labelling(self.labels, self.confidence)
        labels, confidence = segmentation.refine(
            self.trajectories, labelling, self.corrected, self.scene, progress or Progress()
        )
        return self._with_labels(labels, confidence=confidence)

    @property
    def calibration(self) -> Calibration:
        """The `unit`, pixel `spacing` and frame `times` that measurements are in."""
        from napari_gops.runs.measuring import calibration_of

        return calibration_of(self, self.settings.analysis)

    def calibrated(
        self,
        pixel_size: float | None = None,
        unit: str | None = None,
        frame_interval: float | None = None,
        *,
        ground: Ground | None = None,
    ) -> Self:
        """Measure in real units. What is not given stays as it was.

        Parameters
        ----------
        pixel_size : float, optional
            A pixel's height, in `unit`.
        unit : str, optional
            Such as "um", "cm" or "m". For `ground` it is metres unless given.
        frame_interval : float, optional
            The seconds from one frame to the next.
        ground : tuple of two (N, 2) arrays, optional
            For an oblique camera: four or more points of the ground as x and y in pixels, and their true
            places. Objects are then measured at their feet.
        """
        from napari_gops.runs.measuring import calibration_changes

        return self.with_analysis(**calibration_changes(self, pixel_size, unit, frame_interval, ground))

    def with_analysis(self, **changes: Any) -> Self:
        """Change fields of `settings.analysis`, such as `zones`, `lines` or `smoothing`."""
        before = self.settings.analysis
        analysis = before.changed(**changes)
        if analysis.ground not in (None, before.ground):
            from napari_gops.runs.measuring import calibration_of

            calibration_of(self, analysis)  # refuses points that fix no plane
        if (
            self.frames is not None
            and analysis.drawn_on == before.drawn_on
            and analysis.places != before.places
        ):
            analysis = analysis.changed(drawn_on=self.frames.size if any(analysis.places) else None)
        return replace(self, settings=self.settings.model_copy(update={"analysis": analysis}))

    def to_dataframe(self, **changes: Any) -> pd.DataFrame:
        """A row for each object and frame: its place, speed, area and zones.

        Here and in the other tables, `changes` are fields of `AnalysisSettings` that hold for this call.
        """
        return self._tables(changes).frames()

    def summary(self, time_bin: float | None = None, **changes: Any) -> pd.DataFrame:
        """A row for each object or, given a `time_bin` in seconds, for each object and bin."""
        return self._tables(changes | ({} if time_bin is None else {"time_bin": time_bin})).summary(time_bin)

    def crossings(self, line: Places = None, **changes: Any) -> pd.DataFrame:
        """A row for each crossing: motion, frame, time and direction.

        Parameters
        ----------
        line : (N, 2) array or dict of them by name, optional
            x and y in pixels. By default, the result's own lines. "forward" is from left to right, as seen
            from a line's start: down the screen, for one that is drawn from left to right.
        """
        from napari_gops.runs.measuring import named_places

        return self._tables(changes | named_places("line", line)).crossings()

    def visits(self, zones: Places = None, **changes: Any) -> pd.DataFrame:
        """A row for each stay in a zone: motion, zone, start, end and duration.

        Parameters
        ----------
        zones : dict of (N, 2) arrays by name, optional
            Polygons, as x and y in pixels. By default, the result's own zones.
        """
        from napari_gops.runs.measuring import named_places

        return self._tables(changes | named_places("zone", zones)).visits()

    def pairs(self, **changes: Any) -> pd.DataFrame:
        """The distance between each pair of objects, in each frame in which both are seen."""
        return self._tables(changes).pairs()

    def measure(self, progress: Progress | None = None) -> Measurements:
        """Each motion's position, speed, rotation and scale in each frame, the background's included."""
        from napari_gops.runs.measuring import measurements_of

        return measurements_of(self, progress or Progress())

    def stabilised(
        self, motion: int = BACKGROUND, progress: Progress | None = None, *, model: Model | None = None
    ) -> StabilisedView:
        """A lazy copy of the clip, with its dtype, channels and planes, in which `motion` stands still.

        Parameters
        ----------
        model : {"auto", "translation", "rigid", "similarity", "affine"}, optional
            How the motion may move. By default, `settings.analysis.drift_model`.
        """
        from napari_gops.analysis.stabilised import StabilisedView
        from napari_gops.runs.drift import drift_of

        self._check_exists(motion)
        whole, analysis = self._clip().whole, self.settings.analysis
        model = analysis.changed(drift_model=model or analysis.drift_model).drift_model
        return StabilisedView(
            whole.data, whole.axes, drift_of(self, motion, model, progress or Progress()).transforms
        )

    def save(self, path: str | os.PathLike[str], progress: Progress | None = None) -> None:
        """Write a .gops file, which `load` opens. It refers to the video and does not hold it."""
        from napari_gops.runs.exportable import sparing_inputs

        with sparing_inputs(self, Path(path), RUN_EXTENSION):
            write_run(path, self, progress)

    def export(
        self,
        path: str | os.PathLike[str],
        what: str | None = None,
        progress: Progress | None = None,
        *,
        motions: Collection[int] | None = None,
    ) -> None:
        """Write tracks, masks, mattes or another kind of file. By default `path` says which.

        `motions` limits mattes, cutouts and alpha-video to those objects.
        """
        from napari_gops.runs.exports import export

        for motion in () if motions is None else motions:
            self._check_object(motion)
        export(self, path, what, progress, motions)

    def with_video(self, video: Any) -> Self:
        """Attach the clip that the tracks came from, for instance after it has moved."""
        from napari_gops.io.clips.frames import as_frames
        from napari_gops.runs.attaching import fields_from_clip

        return replace(self, **fields_from_clip(self, as_frames(video)))

    def _tables(self, changes: dict[str, Any]) -> Tables:
        from napari_gops.runs.measuring import tables_of

        return tables_of(self, self.settings.analysis.changed(**changes), Progress())

    def _footage(self) -> outlining.Footage:
        from napari_gops.runs import outlining

        return outlining.Footage(self, self._clip(), self.masks)

    def _clip(self) -> Clip:
        if self.frames is None:
            lost = f"{self.video_path} cannot be opened" if self.video_path else "this result has only tracks"
            raise ValueError(f"This needs the video, and {lost}. Attach it with with_video().")
        return self.frames

    def _between_divisions(self, frame: int, mask: np.ndarray) -> range:
        """The frames from the birth of the cell under the mask to its division, as far as it has either."""
        start, stop = 0, self.trajectories.n_frames
        if self.parents and 0 <= frame < stop:
            labels = self.masks[frame]
            cell = int(np.bincount(labels[mask & (labels > 0)], minlength=1).argmax())
            if 2 * np.sum(labels[mask] == cell) <= min(mask.sum(), np.sum(labels == cell)):
                return range(start, stop)  # it only grazes that one
            frames = self.objects.frame[self.objects.rows_of(cell)]
            start = int(frames[0]) if cell in self.parents else start
            stop = int(frames[-1]) + 1 if cell in self.parents.values() else stop
        return range(start, stop)

    def _with_labels(self, labels: np.ndarray, **changes: Any) -> Self:
        """The stored outlines follow the tracks."""
        from napari_gops.objects.edits import outlines_following

        outlines = outlines_following(self.outlines, self.trajectories, self.labels, labels)
        return self._edited(labels=labels.astype(np.int32), outlines=outlines, **changes)

    def _relabelled(self, changes: dict[int, int], frame: int) -> Self:
        from napari_gops.objects.edits import relabel_from

        if not 0 <= frame < self.trajectories.n_frames:
            raise ValueError(
                f"There is no frame {frame}. The frames are 0 to {self.trajectories.n_frames - 1}."
            )
        tracks, origin, labels, outlines = relabel_from(
            self.trajectories, self.labels, self.outlines, changes, frame
        )
        moved, redrawn = labels != self.labels[origin], outlines.motion != self.outlines.motion
        if not (moved.any() or redrawn.any() or all(old == new for old, new in changes.items())):
            names = " and ".join(map(self.name, changes))
            raise ValueError(f"Nothing of {names} is seen from frame {frame} on. Go to an earlier frame.")
        # A person has now said who is who at this frame, so it is no longer in doubt.
        settled = np.isin(outlines.motion, [*changes, *changes.values()]) & (outlines.frame == frame)
        return self._edited(
            divisions=with_ends_moved(
                self.divisions, lambda label, at: (changes.get(label, label) if at >= frame else label, at)
            ),
            trajectories=tracks,
            labels=labels,
            confidence=np.where(moved, np.float32(1), self.confidence[origin]),
            corrected=self.corrected[origin] | moved,
            outlines=replace(outlines, confidence=np.where(settled, np.float32(1), outlines.confidence)),
        )

    def _edited(self, **changes: Any) -> Self:
        """An object that is no longer seen goes, with its name. Divisions follow their outlines."""
        from napari_gops.objects.edits import without_unseen

        result = replace(self, edited=True, **changes)
        labels, outlines = without_unseen(result.trajectories, result.labels, result.outlines)
        result = replace(result, labels=labels, outlines=outlines)
        left = set(result.motions)
        return replace(
            result,
            names={label: name for label, name in result.names.items() if label in left},
            divisions=after_redrawing(result.divisions, self.outlines, outlines),
        )

    def _unused_label(self) -> int:
        used = self.motions
        label = min(set(range(BACKGROUND + 1, len(used) + 3)).difference(used))
        if label > MAX_LABEL:
            raise ValueError(f"A result holds at most {MAX_LABEL:,} motions. Merge some first.")
        return label

    def _check_exists(self, motion: int) -> None:
        if motion not in self.motions:
            raise ValueError(f"There is no motion {motion}. The motions are {reprlib.repr(self.motions)}.")

    def _check_object(self, motion: int) -> None:
        self._check_exists(motion)
        if motion == BACKGROUND:
            raise ValueError("Motion 1 is the background. Choose an object.")


def load(path: str | os.PathLike[str]) -> MotionResult:
    """Open the .gops file at `path`.

    If its video is gone or has changed, the tracks still open, and `frames` is None.
    """
    from napari_gops.runs.attaching import fields_on_reopening

    result = MotionResult(**vars(read_run(path)))
    return replace(result, **fields_on_reopening(result))

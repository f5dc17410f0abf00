"""A run among the results that a person has mended and saved."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from napari_gops.io.clips.hyperstack import PlaneChoice
from napari_gops.io.clips.labels import open_labels
from napari_gops.io.clips.video import open_video
from napari_gops.io.extensions import RUN_EXTENSION, TRACK_EXTENSIONS, has_extension
from napari_gops.io.saved.detector_file import TrainedDetector, digest_of
from napari_gops.io.saved.run_file import Run, read_run
from napari_gops.io.saved.video_link import VideoMark, mark_of
from napari_gops.motion.analysis_settings import AnalysisSettings
from napari_gops.motion.settings import MotionSettings
from napari_gops.runs.batch.keeping import is_replaceable
from napari_gops.runs.batch.ledger import Record, record_of
from napari_gops.runs.batch.merging import (
    carried_over,
    completed,
    has_moved_place,
    has_unseen_place,
    merged,
    own_parts,
    shaping,
)
from napari_gops.runs.registering import Fit
from napari_gops.runs.trials import with_own_trials


class Mended(NamedTuple):
    path: Path
    run: Run
    record: Record | None
    """Of the run that a command last wrote at that path."""

    @property
    def holds_work(self) -> bool:
        """Whether it has corrections or a set-up of its own, which segmenting again would not bring back."""
        return self.run.edited or bool(self.own_set_up())

    def serves(self, settings: MotionSettings, detector: TrainedDetector | None) -> bool:
        """Whether it stands in for a run with these settings and this detector.

        It may have been segmented in another way, if that was done in answer to these very settings.
        """
        if not own_method(self.run, settings, detector):
            return self.holds_work or self.record is not None
        if self.record is None or self.record.detector != digest_of(detector):
            return False
        return self.record.settings is None or shaping(self.record.settings) == shaping(settings)

    def set_up(self, asked: AnalysisSettings) -> AnalysisSettings:
        given = given_set_up(self.run, self.record)
        return merged(self.run.settings.analysis, given, completed(asked, given))

    def fit(self, settings: MotionSettings, fit: Fit) -> Fit:
        """Its warning goes once a person has moved a place to suit this clip, until a new one is given."""
        own = self.run.settings
        given = given_set_up(self.run, self.record)
        has_own_walls = sorted(own.arenas.values()) != sorted(settings.arenas.values())
        is_seen_to = has_own_walls or has_moved_place(own.analysis, given)
        if is_seen_to and not has_unseen_place(own.analysis, given, settings.analysis):
            return fit._replace(warning=None)
        return fit

    def notes(self, settings: MotionSettings, detector: TrainedDetector | None) -> list[str]:
        name = self.path.name
        parts = self.own_set_up()
        if self.serves(settings, detector):
            note = f"{name} holds corrections or a set-up. It is kept, and the results come from it."
            parts += own_method(self.run, settings, detector)
        else:
            how = "with other settings"
            if self.run.detector != detector:
                how = "without a detector" if self.run.detector is None else "with another detector"
            note = f"{name} was segmented {how}, so its objects and corrections are not used."
        return [note, f"This clip keeps its own {', '.join(parts)}."] if parts else [note]

    def own_set_up(self) -> list[str]:
        return own_parts(self.run.settings.analysis, given_set_up(self.run, self.record))


def read_mended(path: Path) -> Mended | None:
    """The run at this path, if a person saved it."""
    if os.path.isfile(path) and not is_replaceable(path):  # noqa: PTH113 (allows a name that is too long)
        with suppress(ValueError):
            return Mended(path, with_own_trials(read_run(path)), record_of(path))
    return None


def given_set_up(run: Run, record: Record | None) -> AnalysisSettings:
    """What a batch gave the run. Of one that was segmented again in the dock, only the record says."""
    if run.command_set_up != AnalysisSettings() or record is None or record.settings is None:
        return run.command_set_up
    return carried_over(run.settings.analysis, record.settings.analysis)


def own_shaping(own: MotionSettings, asked: MotionSettings) -> list[str]:
    """The settings in which a run was segmented otherwise than asked, in words."""
    usual = shaping(asked)
    return [title.lower() for title, value in shaping(own).items() if value != usual[title]]


def own_method(run: Run, settings: MotionSettings, detector: TrainedDetector | None) -> list[str]:
    """As `own_shaping`, and its detector or its lack of one, if that too is not as asked."""
    parts = own_shaping(run.settings, settings)
    if run.detector != detector:
        parts.append("detector" if run.detector is not None else "objects, found without the detector")
    return parts


def made_from(run: Run) -> Path | None:
    """Its track file, its label file or its clip."""
    origin = run.trajectories.origin
    return origin.path if origin is not None and origin.path is not None else run.video_path


def is_run_of(run: Run, saved_at: Path | None, paths: Sequence[Path], choice: PlaneChoice) -> bool:
    """Whether it was made from this source, or from these parts of one, as they are now."""
    source = paths[0]
    with suppress(ValueError, OSError):
        if run.labels_mark is not None:
            return _is_same(open_labels(source, choice).mark, run.labels_mark)
        is_of_clip = run.found_by != "labels" and not has_extension(
            source, (*TRACK_EXTENSIONS, RUN_EXTENSION)
        )
        if run.video_mark is not None and is_of_clip:
            with open_video(paths, **choice._asdict()) as stack:
                return _is_same(mark_of(stack), run.video_mark)
        origin = made_from(run)
        is_older = saved_at is None or source.stat().st_mtime <= saved_at.stat().st_mtime
        return origin is not None and origin.samefile(source) and is_older and len(paths) == 1
    return False


def _is_same(mark: VideoMark | None, wanted: VideoMark) -> bool:
    """No choice of channel, plane or position is the same as the first."""
    if mark is None or not mark.is_of_same_files(wanted):
        return False
    return [place or 0 for place in mark.choice] == [place or 0 for place in wanted.choice]

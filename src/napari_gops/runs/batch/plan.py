"""What is asked for one file, and what is left to do given the results that are there."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from napari_gops.io.clips.fingerprints import fingerprint, fingerprint_or_none, holds
from napari_gops.io.clips.hyperstack import PlaneChoice
from napari_gops.io.clips.stacks import FileStack
from napari_gops.io.clips.video import open_video
from napari_gops.io.extensions import RUN_EXTENSION, TRACK_EXTENSIONS, has_extension
from napari_gops.io.inputs import files_at
from napari_gops.io.saved.detector_file import TrainedDetector, digest_of
from napari_gops.io.saved.run_file import Run, read_fingerprint, read_run
from napari_gops.motion.settings import MotionSettings
from napari_gops.runs.batch.edits import Mended, is_run_of, made_from, read_mended
from napari_gops.runs.batch.inputs import possible_names
from napari_gops.runs.batch.ledger import Record, is_as_recorded, record_of
from napari_gops.runs.exports import EXPORTS
from napari_gops.runs.registering import Fit
from napari_gops.version import __version__

SPARE_ENDING = f".unexported{RUN_EXTENSION}"


@dataclass(frozen=True)
class Task:
    source: Path
    outputs: dict[str, Path]
    """Where to write each kind of export."""
    settings: MotionSettings
    choice: PlaneChoice = PlaneChoice()  # noqa: RUF009 (a tuple)
    redo: bool = False
    """Whether to segment even if a run that a command wrote would serve."""
    as_set_up_allows: bool = False
    """Whether an export that needs zones or lines is left out, and not refused, where there are none."""
    labels: bool = False
    """Whether the source holds label images, which are to be tracked."""
    video: Path | None = None
    """The pictures that those labels were made from."""
    z_step: float | None = None
    """The distance between their planes: in the set-up's unit, or else the file's, or else in pixels."""
    detector: TrainedDetector | None = None
    """What finds the objects. Another detector, or none, counts as other settings."""
    detector_path: Path | None = None
    """The file that the detector came from, which no result may replace."""
    finds_arenas: bool = False
    n_arenas: int | None = None
    """How many are to be found, if that is known."""
    common: MotionSettings | None = None
    """The settings of the whole batch, once `settings` are this file's own."""
    fit: Fit = Fit()  # noqa: RUF009 (a tuple)
    obstacle: str | None = None
    """Why the batch's settings could not be made this file's own."""
    later_parts: tuple[Path, ...] = ()
    """The files that follow the source, or for labels their `video`, if the recording is split."""

    @property
    def title(self) -> str:
        return self.source.name + self.choice.suffix(" ")

    @property
    def paths(self) -> tuple[Path, ...]:
        """The source, with any later parts of it."""
        return (self.source,) if self.labels else (self.source, *self.later_parts)

    def open_clip(self) -> FileStack:
        return open_video(self.paths, **self.choice._asdict())

    @property
    def is_saved_run(self) -> bool:
        return not self.labels and has_extension(self.source, (RUN_EXTENSION,))

    @property
    def is_track_file(self) -> bool:
        return not self.labels and has_extension(self.source, TRACK_EXTENSIONS)

    @property
    def run_path(self) -> Path | None:
        """Where its run is written, or would lie beside the other results."""
        beside = (
            path.with_name(path.name.removesuffix(EXPORTS[what].ending) + RUN_EXTENSION)
            for what, path in self.outputs.items()
            if path.name.endswith(EXPORTS[what].ending)
        )
        return self.outputs.get("run") or next(beside, None)

    @property
    def spare_path(self) -> Path:
        """Where its run waits after a failed export, if `run_path` cannot take it."""
        path = self.run_path or next(iter(self.outputs.values()))
        return path.with_name(path.stem + SPARE_ENDING)

    def is_source_of(self, run: Run, saved_at: Path | None) -> bool:
        """Whether the run was made from this source as it is now."""
        is_alike = self.labels == (run.found_by == "labels")
        return is_alike and is_run_of(run, saved_at, self.paths, self.choice)

    def files_read(self) -> list[Path]:
        """All that no result may replace."""
        return [*self.source_files(), *filter(None, [self.detector_path])]

    def source_files(self) -> list[Path]:
        """The source's own, its video's and, for a saved run, those of what it was made from."""
        paths: list[Path | None] = [self.source, self.video, *self.later_parts]
        if self.is_saved_run:
            with suppress(ValueError, OSError):
                run = read_run(self.source)
                paths += [*run.video_paths, run.trajectories.origin and run.trajectories.origin.path]
        return [file for path in paths if path is not None for file in files_at(path)]


class Plan(NamedTuple):
    settings: MotionSettings
    """The task's, with whatever a person has made this clip's own."""
    outputs: dict[str, Path]
    """In the order of writing, so the run comes first."""
    lapsed: dict[str, Path]
    """Tables that were asked for, and for which this clip has no zones or lines."""
    mended: Path | None
    """A person's run of this source, from which the results are then made."""
    record: Record
    notes: list[str]
    fit: Fit
    """The task's, unless a person has seen to this clip's places."""


def plan_of(task: Task) -> Plan:
    if task.obstacle is not None:
        raise ValueError(task.obstacle)
    outputs = dict(sorted(task.outputs.items(), key=lambda output: output[0] != "run"))
    settings = task.settings
    segmentation = segmentation_recipe(task)
    recipe: list[object] = [segmentation, task.settings.analysis.model_dump(), task.fit]
    mended = find_mended(task)
    used = mended if mended is not None and mended.serves(task.settings, task.detector) else None
    notes = []
    fit = task.fit
    if used is not None:
        outputs.pop("run", None)
        settings = used.run.settings
    elif "run" in outputs:
        _check_free(outputs["run"], mended)
    if mended is not None and (used is not None or mended.holds_work):
        settings = settings.model_copy(update={"analysis": mended.set_up(task.settings.analysis)})
        recipe.append(_states([mended.path]))
        notes = mended.notes(task.settings, task.detector)
        fit = mended.fit(task.settings, fit)
    lapsed = {
        what: outputs.pop(what)
        for what in task.outputs
        if EXPORTS[what].lacks(settings.analysis)
        and (task.as_set_up_allows or not EXPORTS[what].lacks(task.settings.analysis))
    }
    record = Record(_digest(recipe), segmentation=segmentation)
    if not task.is_saved_run:
        record = as_asked(record, task)
    return Plan(settings, outputs, lapsed, None if used is None else used.path, record, notes, fit)


def as_asked(record: Record, task: Task) -> Record:
    return record._replace(
        settings=task.settings,
        detector=digest_of(task.detector),
        common=task.common,
        fit=task.fit,
        finds_arenas=task.finds_arenas,
        n_arenas=task.n_arenas,
    )


def segmentation_recipe(task: Task) -> str:
    """A digest of all that decides which objects are found."""
    # Recordings of one rig can agree in name, size and date.
    contents = _fingerprint_of(task)
    settings = task.settings.model_dump(exclude={"analysis", "reference"})
    parts: list[object] = [__version__, _states(task.source_files()), contents, settings, task.choice]
    if task.labels:
        planes = task.z_step and (task.z_step, task.settings.analysis.pixel_size)
        parts += ["labels", task.video and fingerprint_or_none(task.video), planes]
    parts += map(fingerprint_or_none, task.later_parts)
    if task.detector is not None:
        parts.append(task.detector.digest)
    return _digest(parts)


def find_mended(task: Task) -> Mended | None:
    """A person's run of this source. A batch with other companions may have given it another name."""
    if task.run_path is None or task.is_saved_run:
        return None
    names = [name + task.choice.suffix("_") + RUN_EXTENSION for name in possible_names(task.source)]
    others = map(task.run_path.with_name, names) if task.run_path.name in names else ()
    for path in dict.fromkeys([task.run_path, *others]):
        mended = read_mended(path)
        if mended is not None and task.is_source_of(mended.run, path):
            return mended
    return _mended_under_earlier_name(task, task.run_path)


def _mended_under_earlier_name(task: Task, run_path: Path) -> Mended | None:
    """That of a recording which has been renamed, and so is no longer where its run says."""
    own = _fingerprint_of(task)
    if own is None or _fingerprint_in(run_path) == own:
        return None
    for path in sorted(run_path.parent.glob(f"*{RUN_EXTENSION}")):
        mended = read_mended(path) if _fingerprint_in(path) == own and ".kept" not in path.stem else None
        if mended is None or (origin := made_from(mended.run)) is None or holds(origin, own):
            continue
        if task.is_source_of(mended.run, path):
            return mended
    return None


def _fingerprint_of(task: Task) -> str | None:
    """None for a source that is missing, or that opening would wait on, such as a pipe."""
    return fingerprint(task.source) if task.source.is_file() or task.source.is_dir() else None


def _fingerprint_in(path: Path) -> str | None:
    with suppress(ValueError, OSError):  # it is missing, or no run, or another batch is replacing it
        return _fingerprint_as_of(path, path.stat().st_mtime_ns)
    return None


@cache
def _fingerprint_as_of(path: Path, modified: int) -> str | None:
    """Kept for each time that it was `modified`, since every new clip of a batch asks of every run."""
    return read_fingerprint(path)


def run_to_reuse(task: Task, plan: Plan) -> Path | None:
    """The saved run that its results come from. None if it must be segmented."""
    return task.source if task.is_saved_run else plan.mended or earlier_run(task, plan)


def earlier_run(task: Task, plan: Plan) -> Path | None:
    """A run that a command wrote, and that segmenting would only make again."""
    for path in () if task.redo else filter(None, (task.run_path, task.spare_path)):
        record = record_of(path)
        if record and record.segmentation == plan.record.segmentation and is_as_recorded(path, record):
            return path
    return None


def _check_free(path: Path, own: Mended | None) -> None:
    mended = own if own is not None and own.path == path else read_mended(path)
    if mended is not None and mended.holds_work:
        other = "with other settings or another detector" if mended is own else "of another input"
        raise ValueError(
            f"{path.name} holds corrections or a set-up for a run {other}, and is left as it is. To "
            "start afresh, move or delete it, or choose another output."
        )


def _states(files: list[Path]) -> list[tuple[str, int, int]]:
    return [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.is_file()]


def _digest(parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()

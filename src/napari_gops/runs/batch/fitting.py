"""From the settings that a batch is asked for to each file's own: its rows of the trials, and its places."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

import numpy as np

from napari_gops.analysis.calibration import Calibration
from napari_gops.io.clips.frame_names import listed
from napari_gops.io.clips.frames import Clip, as_frames
from napari_gops.io.clips.labels import clip_under
from napari_gops.io.errors import explain
from napari_gops.io.saved.run_file import read_run
from napari_gops.motion.analysis_settings import AnalysisSettings
from napari_gops.motion.settings import MotionSettings
from napari_gops.progress import Progress
from napari_gops.runs.arenas import find_arenas
from napari_gops.runs.batch.labels import open_label_input
from napari_gops.runs.batch.plan import Task, plan_of
from napari_gops.runs.registering import Fit, has_places, register
from napari_gops.runs.result import load
from napari_gops.runs.trials import (
    Recording,
    assigned,
    overrun,
    own_trials,
    unmatched,
    unmatched_arenas,
    with_trials,
)

NO_PICTURES = "The set-up lies as drawn, since there is no video to match its scene in."
NO_SCENE = (
    "The set-up holds no picture of its scene, so it lies as drawn on every file, even if the rig has moved. "
    "Save the settings in the dock, or name the recording that it belongs to (--drawn-on, or with_scene)."
)


def fitted(tasks: list[Task], progress: Progress) -> tuple[list[Task], list[str]]:
    """The tasks with their own settings, and all that is already known not to fit, in words."""
    trials = tasks[0].settings.analysis.trials
    recordings = [_recording(task) if trials else Recording(()) for task in tasks]
    rows = assigned(trials, recordings)
    remarks = unmatched(trials, rows, [task.title for task in tasks])
    remarks += [NO_SCENE] * (sum(map(_lacks_its_scene, tasks)) > 1)
    titles_by_remark = defaultdict(list)
    done: list[Task] = []
    for task, recording, own in zip(tasks, recordings, rows, strict=True):
        progress.report("Fitting the set-up", len(done), len(tasks))
        common = task.settings
        try:
            task = replace(
                task, settings=with_trials(common, own_trials(trials, own, recording)), common=common
            )
            task, misfits = _laid(task, Progress(lambda *_: progress.check()))
        except (ValueError, OSError) as error:
            task = replace(task, obstacle=explain(error))
            misfits = []
        for remark in misfits:
            titles_by_remark[remark].append(task.title)
        done.append(task)
    return done, remarks + [f"{listed(titles)}: {remark}" for remark, titles in titles_by_remark.items()]


def _lacks_its_scene(task: Task) -> bool:
    """Whether it is a study's video, on which places are laid that cannot follow the scene."""
    settings = task.settings
    is_video = not (task.is_saved_run or task.is_track_file or task.labels)
    if not is_video or settings.reference is not None or settings.scene not in ("auto", "still"):
        return False
    if task.finds_arenas:
        return any(settings.analysis.places)
    return bool(settings.arenas or (settings.analysis.trials and has_places(settings)))


def _recording(task: Task) -> Recording:
    if task.is_saved_run:
        with suppress(ValueError, OSError):  # the checks report that
            recording = Recording.of(read_run(task.source))
            return recording._replace(paths=(*recording.paths, task.source)) if recording.paths else recording
    return Recording(tuple(filter(None, [task.source, task.video])), task.choice.suffix(" "))


def _laid(task: Task, progress: Progress) -> tuple[Task, list[str]]:
    """With its set-up where the scene is, and what is wrong with that or with its trials."""
    settings = task.settings
    follows_scene = settings.reference is not None and has_places(settings)
    clip = _clip(task) if follows_scene or task.finds_arenas or settings.analysis.trials else None
    if clip is None or not follows_scene:  # another recording's scene must not pass for this one's
        settings = settings.model_copy(update={"reference": None})
    fit = Fit(note=NO_PICTURES if follows_scene else None)
    if clip is not None:
        settings, fit = register(settings, clip, progress)
    if task.finds_arenas and not task.is_saved_run:
        if clip is None:
            raise ValueError(f"Arenas are found in pictures, and {task.source.name} comes without any.")
        arenas = find_arenas(clip, task.n_arenas, progress=progress)
        polygons = {name: polygon.tolist() for name, polygon in arenas.items()}
        settings = MotionSettings.model_validate(dict(settings) | {"arenas": polygons})
    task = replace(task, settings=settings, fit=fit)
    misfits = [fit.warning and plan_of(task).fit.warning]  # a person may have seen to it
    if not task.is_saved_run:  # which has arenas and frames of its own
        misfits += unmatched_arenas(settings.analysis.trials, settings.arenas)
        misfits.append(None if clip is None else _overrun(settings, clip))
    return task, list(filter(None, misfits))


def _clip(task: Task) -> Clip | None:
    if task.is_saved_run:
        return load(task.source).frames if task.settings.reference is not None else None
    if task.labels:
        labels, video, _ = open_label_input(task)
        return None if video is None else clip_under(video, labels.shape)
    return None if task.is_track_file else as_frames(task.open_clip())


def _overrun(settings: MotionSettings, clip: Clip) -> str | None:
    analysis = settings.analysis
    timing = AnalysisSettings(frame_interval=analysis.frame_interval, placement=analysis.placement)
    calibration = Calibration.of(timing, np.ones(2), clip.unit, clip.times, len(clip), clip.beats)
    span = settings.tracker.frames_of(len(clip))
    return overrun(analysis.trials, settings.arenas, calibration, span)

"""What the analysis takes from a result."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from napari_gops.analysis.bodies import Bodies
from napari_gops.analysis.calibration import Calibration
from napari_gops.analysis.measurements import Measurements, measure
from napari_gops.analysis.stabilised import StabilisedView
from napari_gops.analysis.tables import Tables
from napari_gops.analysis.trials import Schedule
from napari_gops.arrays import offsets_of
from napari_gops.io.clips.video import Video
from napari_gops.io.saved.run_file import Run
from napari_gops.io.units import PIXEL, length_unit
from napari_gops.motion.analysis_settings import AnalysisSettings, Model
from napari_gops.objects.labelling import BACKGROUND
from napari_gops.objects.outlines import Outlines, Repair, keys_of
from napari_gops.objects.table import Objects, find_objects
from napari_gops.objects.trajectories import Trajectories
from napari_gops.progress import Progress
from napari_gops.runs.drift import drift_of, knocks_of
from napari_gops.runs.segmented import Segmented
from napari_gops.runs.set_up import check_places
from napari_gops.runs.trials import trials_of
from napari_gops.spool import release

Ground = tuple[ArrayLike, ArrayLike]
Places = Mapping[str, ArrayLike] | ArrayLike | None


def calibration_of(run: Run, settings: AnalysisSettings) -> Calibration:
    tracks = run.trajectories
    spacing = np.array(run.spacing or np.ones(tracks.points.shape[1]))
    arenas = run.settings.arenas
    return Calibration.of(settings, spacing, run.unit, run.times, tracks.n_frames, run.beats, arenas)


def calibration_changes(
    run: Run,
    pixel_size: float | None,
    unit: str | None,
    frame_interval: float | None,
    ground: Ground | None,
    arena_size: float | None,
) -> dict[str, Any]:
    """A scale takes the place of the earlier one, of whichever kind. Units are taken as people spell them."""
    changes: dict[str, Any] = {} if frame_interval is None else {"frame_interval": frame_interval}
    if pixel_size is None and ground is None and arena_size is None:
        if unit is not None:
            raise ValueError(
                "A unit alone calibrates nothing. Give `pixel_size`, `arena_size` or `ground` with it."
            )
        return changes
    unit = unit or ("m" if ground is not None else run.settings.analysis.unit or run.unit)
    factor, name = length_unit(unit) or (1.0, PIXEL)
    if name == PIXEL:
        raise ValueError(f'A calibration needs a unit of length, such as "um" or "cm", and not "{unit}".')
    if ground is not None:
        ground = np.asarray(ground[0], float).tolist(), (factor * np.asarray(ground[1], float)).tolist()
    sizes = {"pixel_size": pixel_size, "arena_size": arena_size}
    changes |= {field: None if size is None else size * factor for field, size in sizes.items()}
    return changes | {"unit": name, "ground": ground}


def named_places(kind: str, places: Places) -> dict[str, Any]:
    """The change that puts these zones or lines in place of the result's. One without a name gets one."""
    if places is None:
        return {}
    named = places if isinstance(places, Mapping) else {kind: places}
    return {f"{kind}s": {name: np.asarray(points, float).tolist() for name, points in named.items()}}


def measurements_of(result: Segmented, progress: Progress) -> Measurements:
    """The objects' speeds are those of their tables."""
    tables = tables_of(
        result, result.settings.analysis.changed(intensity="off", zones={}, lines={}, trials=()), progress
    )
    spacing = tables.calibration.spacing
    tracks, labels, objects = result.trajectories, result.labels, result.objects
    if (scenery := _scenery(result)) is not None:
        tracks, labels, objects = _with_background(result, scenery, progress)
    measured = measure(
        tracks,
        labels,
        objects,
        tables,
        spacing=result.spacing if spacing is None else spacing.tolist(),
        unit=result.unit if spacing is None else tables.calibration.unit,
        turns=result.found_by != "labels",
    )
    if scenery is not None:
        measured.columns["n_tracks"][objects.rows_of(BACKGROUND)] = 0
    return replace(measured, names={motion: result.name(motion) for motion in result.motions})


def _scenery(result: Segmented) -> np.ndarray | None:
    """(N, F, 2 or 3) Points that stand in for the background's tracks, or None where it has its own."""
    cameras = result.cameras
    has_tracks = np.any((result.labels == BACKGROUND) & ~result.corrected)
    if result.found_by == "feature tracks" or (
        result.found_by != "labels" and cameras is None and has_tracks
    ):
        return None
    tracks = result.trajectories
    size = np.array(result.size or tracks.points.max(0, initial=1))
    corners = np.array(list(product((0, 1), repeat=len(size)))) * np.maximum(size - 1, 1)
    points = np.repeat(corners[:, None].astype(float), tracks.n_frames, axis=1)
    if cameras is not None:
        points = np.einsum("fij,nj->nfi", cameras, np.c_[corners, np.ones(len(corners))])
    span = result.settings.tracker.frames_of(tracks.n_frames)
    points[:, np.setdiff1d(np.arange(tracks.n_frames), np.setdiff1d(span, result.bad_frames))] = np.nan
    return points


def _with_background(
    result: Segmented, points: np.ndarray, progress: Progress
) -> tuple[Trajectories, np.ndarray, Objects]:
    """The tracks, labels and objects, with these points as all of the background."""
    scenery = Trajectories.from_array(points)
    labels = np.full(len(scenery), BACKGROUND, np.int32)
    rows = find_objects(scenery, labels, Outlines.of(), result.spacing or 1.0, progress)
    is_object = result.labels > BACKGROUND
    own = result.trajectories.select(is_object)
    tracks = Trajectories(
        offsets_of(np.r_[scenery.lengths, own.lengths]),
        np.r_[scenery.frames, own.frames],
        np.r_[scenery.points, own.points],
        own.n_frames,
    )
    objects = Objects.joined([rows, result.foreground])
    return tracks, np.r_[labels, result.labels[is_object]], objects


def stabilised_view(
    result: Segmented, motion: int, model: Model | None, progress: Progress
) -> StabilisedView:
    assert result.frames is not None  # `why_not` has checked
    whole = result.frames.whole
    analysis = result.settings.analysis
    model = analysis.changed(drift_model=model or analysis.drift_model).drift_model
    return StabilisedView(whole.data, whole.axes, drift_of(result, motion, model, progress).transforms)


def tables_of(result: Segmented, settings: AnalysisSettings, progress: Progress) -> Tables:
    clip, tracks = result.frames, result.trajectories
    if settings.intensity == "on" and clip is None:
        raise ValueError("Intensities need the video, and this result has none. Attach it first.")
    if result.size is not None:
        check_places(settings, result.size)
    pictures = None
    if clip is not None:
        is_stack = result.scene == "still" and not isinstance(clip.whole.data, Video)
        is_usual = is_stack or result.found_by == "labels"
        if settings.intensity == "on" or (settings.intensity == "auto" and is_usual):
            pictures = result.masks, partial(clip.whole.channels, is_volume=result.is_volume)
    objects = result.foreground
    bridged = (result.outlines.repair == Repair.MISSED) | (result.outlines.fusions() >= 0)
    drift = drift_of(result, BACKGROUND, settings.drift_model, progress) if settings.remove_drift else None
    knocks = None if settings.remove_drift else knocks_of(result)
    calibration = calibration_of(result, settings)
    first_frame = int(objects.frame.min(initial=result.first_good_frame))
    unmeasured = np.sort(keys_of(result.outlines.motion[bridged], result.outlines.frame[bridged]))
    release(result.outlines.bits)
    return Tables(
        bodies=Bodies(objects, result.outlines, clip, calibration, progress),
        name=result.name,
        parents=result.parents,
        settings=settings,
        calibration=calibration,
        arenas=result.settings.arenas,
        arena_of=result.arena_of,
        schedule=Schedule(trials_of(result, settings.trials), calibration.clock, first_frame),
        cuts=tracks.cuts,
        drift=drift or knocks,
        is_knocked=knocks is not None,
        pictures=pictures,
        unmeasured=unmeasured,
        progress=progress,
    )

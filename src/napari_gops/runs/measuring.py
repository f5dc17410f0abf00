"""What the analysis takes from a result."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from napari_gops.analysis.calibration import Calibration
from napari_gops.analysis.measurements import Measurements, measure
from napari_gops.analysis.tables import Tables
from napari_gops.io.clips.video import Video
from napari_gops.io.saved.run_file import Run
from napari_gops.io.units import PIXEL, length_unit
from napari_gops.motion.analysis_settings import AnalysisSettings
from napari_gops.objects.labelling import BACKGROUND
from napari_gops.progress import Progress
from napari_gops.runs.drift import drift_of
from napari_gops.runs.exportable import Exportable
from napari_gops.runs.set_up import check_places

Ground = tuple[ArrayLike, ArrayLike]
Places = Mapping[str, ArrayLike] | ArrayLike | None


def calibration_of(run: Run | Exportable, settings: AnalysisSettings) -> Calibration:
    tracks = run.trajectories
    spacing = np.array(run.spacing or np.ones(tracks.points.shape[1]))
    return Calibration.of(settings, spacing, run.unit, run.times, tracks.n_frames, run.beats)


def calibration_changes(
    run: Run, pixel_size: float | None, unit: str | None, frame_interval: float | None, ground: Ground | None
) -> dict[str, Any]:
    """A scale takes the place of the earlier one, of whichever kind. Units are taken as people spell them."""
    changes: dict[str, Any] = {} if frame_interval is None else {"frame_interval": frame_interval}
    if pixel_size is None and ground is None:
        if unit is not None:
            raise ValueError("A unit alone calibrates nothing. Give `pixel_size` or `ground` with it.")
        return changes
    unit = unit or ("m" if ground is not None else run.settings.analysis.unit or run.unit)
    factor, name = length_unit(unit) or (1.0, PIXEL)
    if name == PIXEL:
        raise ValueError(f'A calibration needs a unit of length, such as "um" or "cm", and not "{unit}".')
    if ground is not None:
        ground = np.asarray(ground[0], float).tolist(), (factor * np.asarray(ground[1], float)).tolist()
    size = None if pixel_size is None else pixel_size * factor
    return changes | {"pixel_size": size, "unit": name, "ground": ground}


def named_places(kind: str, places: Places) -> dict[str, Any]:
    """The change that puts these zones or lines in place of the result's. One without a name gets one."""
    if places is None:
        return {}
    named = places if isinstance(places, Mapping) else {kind: places}
    return {f"{kind}s": {name: np.asarray(points, float).tolist() for name, points in named.items()}}


def measurements_of(result: Exportable, progress: Progress) -> Measurements:
    """The objects' speeds are those of their tables."""
    tables = tables_of(
        result, result.settings.analysis.changed(intensity="off", zones={}, lines={}), progress
    )
    spacing = tables.calibration.spacing
    measured = measure(
        result.trajectories,
        result.labels,
        result.objects,
        tables,
        spacing=result.spacing if spacing is None else spacing.tolist(),
        unit=result.unit if spacing is None else tables.calibration.unit,
    )
    return replace(measured, names={motion: result.name(motion) for motion in result.motions})


def tables_of(result: Exportable, settings: AnalysisSettings, progress: Progress) -> Tables:
    clip, tracks = result.frames, result.trajectories
    if settings.intensity == "on" and clip is None:
        raise ValueError("Intensities need the video, and this result has only tracks. Attach it first.")
    pictures = None
    if clip is not None:
        check_places(settings, clip.size)
        is_stack = result.scene == "still" and not isinstance(clip.whole.data, Video)
        if settings.intensity == "on" or (settings.intensity == "auto" and is_stack):
            pictures = result.masks, clip.whole.channels
    objects = result.objects.select(result.objects.motion > BACKGROUND)
    return Tables(
        objects,
        result.name,
        result.parents,
        settings,
        calibration_of(result, settings),
        int(objects.frame.min(initial=result.first_good_frame)),
        tracks.cuts,
        drift_of(result, BACKGROUND, settings.drift_model, progress) if settings.remove_drift else None,
        pictures,
        progress,
    )

"""The exports that come from a result's objects and its drift."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from napari_gops.analysis.tables import Tables
from napari_gops.io.exports.stacks import write_stack
from napari_gops.io.exports.tables import write_frame
from napari_gops.io.exports.trackers import write_ctc, write_mot, write_poses
from napari_gops.objects.labelling import BACKGROUND
from napari_gops.objects.table import Objects
from napari_gops.progress import Progress
from napari_gops.runs.drift import drift_of
from napari_gops.runs.exportable import Exportable
from napari_gops.runs.measuring import calibration_of, tables_of


def table(make: Callable[[Tables], pd.DataFrame]) -> Callable[[Exportable, Path, Progress], None]:
    def write(result: Exportable, path: Path, progress: Progress) -> None:
        write_frame(path, make(tables_of(result, result.settings.analysis, progress)), progress)

    return write


def heat_map(result: Exportable, path: Path, progress: Progress) -> None:
    from napari_gops.io.exports.figures import heat_map_figure, write_figure  # matplotlib is slow to load

    size = None if result.frames is None else result.frames.size
    write_figure(path, heat_map_figure(tables_of(result, result.settings.analysis, progress), size))


def stabilised(result: Exportable, path: Path, progress: Progress) -> None:
    clip = result.frames
    assert clip is not None  # `export` has checked
    calibration = calibration_of(result, result.settings.analysis)
    write_stack(path, result.stabilised(BACKGROUND, progress), clip, calibration, result.beats, progress)


def transforms(result: Exportable, path: Path, progress: Progress) -> None:
    poses, basis = drift_of(result, BACKGROUND, result.settings.analysis.drift_model, progress)
    axes = "xyz"[: poses.shape[1] - 1]
    columns = {
        "frame": np.arange(len(poses)),
        **{f"shift_{to}": poses[:, row, -1] for row, to in enumerate(axes)},
        **{to + of: poses[:, row, column] for row, to in enumerate(axes) for column, of in enumerate(axes)},
        "judged_by": basis,
    }
    write_frame(path, pd.DataFrame(columns), progress)


def mot(result: Exportable, path: Path, progress: Progress) -> None:
    progress.report("Writing the boxes")
    write_mot(path, _objects(result))


def ctc(result: Exportable, path: Path, progress: Progress) -> None:
    write_ctc(path, result.masks, result.parents, progress)


def movement(result: Exportable, path: Path, progress: Progress) -> None:
    write_poses(path, _objects(result), result.name, result.trajectories.n_frames, progress)


def _objects(result: Exportable) -> Objects:
    return result.objects.select(result.objects.motion > BACKGROUND)

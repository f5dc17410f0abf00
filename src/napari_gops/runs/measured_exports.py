"""The exports that come from a result's objects and its drift."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from napari_gops.analysis.tables import Tables
from napari_gops.io.exports.stacks import write_stack
from napari_gops.io.exports.tables import write_frame, write_in_parts
from napari_gops.io.exports.trackers import write_ctc, write_mot, write_poses
from napari_gops.objects.labelling import BACKGROUND
from napari_gops.progress import Progress
from napari_gops.runs.drift import drift_of
from napari_gops.runs.figures import FIGURES
from napari_gops.runs.measuring import calibration_of, stabilised_view, tables_of
from napari_gops.runs.segmented import Segmented


def table(make: Callable[[Tables], pd.DataFrame]) -> Callable[[Segmented, Path, Progress], None]:
    def write(result: Segmented, path: Path, progress: Progress) -> None:
        made = make(tables_of(result, result.settings.analysis, progress))
        progress.check()  # a table without rows reports nothing
        write_frame(path, made, progress)

    return write


def objects(result: Segmented, path: Path, progress: Progress) -> None:
    tables = tables_of(result, result.settings.analysis, progress)
    progress.check()  # a table without rows reports nothing
    write_in_parts(path, tables.frames, len(tables.objects), progress)


def figure(what: str) -> Callable[[Segmented, Path, Progress], None]:
    def write(result: Segmented, path: Path, progress: Progress) -> None:
        from napari_gops.io.exports.figures import write_figure  # matplotlib is slow to load

        drawn = FIGURES[what](result, tables_of(result, result.settings.analysis, progress))
        progress.report("Writing the figure")
        write_figure(path, drawn)

    return write


def stabilised(result: Segmented, path: Path, progress: Progress) -> None:
    clip = result.frames
    assert clip is not None  # `export` has checked
    calibration = calibration_of(result, result.settings.analysis)
    write_stack(
        path, stabilised_view(result, BACKGROUND, None, progress), clip, calibration, result.beats, progress
    )


def transforms(result: Segmented, path: Path, progress: Progress) -> None:
    poses, basis = drift_of(result, BACKGROUND, result.settings.analysis.drift_model, progress)
    axes = "xyz"[: poses.shape[1] - 1]
    columns = {
        "frame": np.arange(len(poses)),
        **{f"shift_{to}": poses[:, row, -1] for row, to in enumerate(axes)},
        **{to + of: poses[:, row, column] for row, to in enumerate(axes) for column, of in enumerate(axes)},
        "judged_by": basis,
    }
    write_frame(path, pd.DataFrame(columns), progress)


def mot(result: Segmented, path: Path, progress: Progress) -> None:
    progress.report("Writing the boxes")
    write_mot(path, result.foreground)


def ctc(result: Segmented, path: Path, progress: Progress) -> None:
    write_ctc(path, result.masks, result.parents, progress)


def geff(result: Segmented, path: Path, progress: Progress) -> None:
    from napari_gops.io.exports.lineage import write_geff  # geff and zarr are slow to load

    progress.report("Writing the lineage")
    calibration = calibration_of(result, result.settings.analysis)
    write_geff(path, result.foreground, result.parents, calibration, "volume" if result.is_volume else "area")


def movement(result: Segmented, path: Path, progress: Progress) -> None:
    write_poses(path, result.foreground, result.name, result.trajectories.n_frames, progress)

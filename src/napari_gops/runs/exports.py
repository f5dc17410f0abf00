"""Everything that a result can be written as. The widget, Save Layer and the command share this table."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from napari_gops.io.extensions import RUN_EXTENSION
from napari_gops.io.mask_files import write_colmap_masks, write_mask_images, write_mask_stack
from napari_gops.io.overlay import write_overlay
from napari_gops.io.tables import cells, write_table
from napari_gops.motion.frames import Frames
from napari_gops.progress import Progress

if TYPE_CHECKING:
    from napari_gops.runs.result import MotionResult

CHUNK = 20_000  # rows that are turned into text at once


@dataclass(frozen=True)
class Kind:
    title: str
    ending: str
    """What follows the clip's name in the usual name of the file or folder."""
    write: Callable[[MotionResult, Path, Progress], None]
    needs_video: bool = False
    is_folder: bool = False


def export(
    result: MotionResult,
    path: str | os.PathLike[str],
    what: str | None = None,
    progress: Progress | None = None,
) -> None:
    """Write one of the kinds in `EXPORTS`. Without `what`, the path's ending chooses."""
    path = Path(path)
    what = what or kind_of(path)
    if what not in EXPORTS:
        raise ValueError(f"Say what to export to {path.name}: one of {', '.join(EXPORTS)}.")
    kind = EXPORTS[what]
    if kind.needs_video and result.frames is None:
        raise ValueError(f"{kind.title} cannot be made from tracks alone. It needs the video.")
    check_not_source(path, result.video_path)
    kind.write(result, path, progress or Progress())


def kind_of(path: Path) -> str | None:
    """The kind whose ending this name has, or else the first with its extension."""
    name = path.name.lower().replace(".tiff", ".tif")
    files = {what: kind.ending for what, kind in EXPORTS.items() if not kind.is_folder}
    exact = (what for what, ending in files.items() if f".{name}".endswith(ending))
    alike = (what for what, ending in files.items() if name.endswith(ending[ending.rindex(".") :]))
    return next(exact, None) or next(alike, None)


def check_not_source(path: Path, source: Path | None) -> None:
    if source is not None and path.exists() and source.exists() and path.samefile(source):
        raise ValueError(f"{path} is the input itself. Choose another name, so that it is not overwritten.")


def _tracks(result: MotionResult, path: Path, progress: Progress) -> None:
    tracks, names = result.trajectories, _names(result)
    ids = np.arange(len(tracks)) if tracks.ids is None else tracks.ids
    track_of_rows = tracks.track_of_rows()

    def columns(rows: slice) -> dict[str, np.ndarray]:
        track, frame = track_of_rows[rows], tracks.frames[rows]
        return {
            "track_id": ids[track],
            "frame": frame,
            **dict(zip("xyz", tracks.points[rows].T, strict=False)),
            "motion": result.labels[track],
            "name": names[result.labels[track]],
            "confidence": result.confidence[track].astype(float).round(3),
            "corrected": result.corrected[track].astype(int),
            **({} if result.times is None else {"time": result.times[frame]}),
        }

    _write_in_chunks(path, columns, len(track_of_rows), progress)


def _measurements(result: MotionResult, path: Path, progress: Progress) -> None:
    measured = result.measure(progress=progress)
    motions = measured.columns["motion"]
    table = {"motion": motions, "name": _names(result)[motions], **measured.columns}
    for heading, quantity in (("length_unit", "x"), ("speed_unit", "speed")):
        table[heading] = np.full(len(motions), measured.units[quantity], object)
    _write_in_chunks(path, lambda rows: {name: table[name][rows] for name in table}, len(motions), progress)


def _write_in_chunks(
    path: Path, columns: Callable[[slice], dict[str, np.ndarray]], n_rows: int, progress: Progress
) -> None:
    def rows() -> Iterator[tuple[Any, ...]]:
        for start in range(0, n_rows, CHUNK):
            progress.report("Writing the table", start, n_rows)
            yield from zip(*map(cells, columns(slice(start, start + CHUNK)).values()), strict=True)

    write_table(path, list(columns(slice(0))), rows())


def _names(result: MotionResult) -> np.ndarray:
    return np.array([result.name(label) for label in range(result.labels.max(initial=0) + 1)], object)


def _frames(result: MotionResult) -> Frames:
    assert result.frames is not None  # `export` has checked
    return result.frames


def _masks(result: MotionResult, path: Path, progress: Progress) -> None:
    write_mask_stack(path, result.masks, progress)


def _mask_pngs(result: MotionResult, path: Path, progress: Progress) -> None:
    write_mask_images(path, result.masks, _frames(result), progress)


def _colmap(result: MotionResult, path: Path, progress: Progress) -> None:
    write_colmap_masks(path, result.masks, _frames(result), progress)


def _overlay(result: MotionResult, path: Path, progress: Progress) -> None:
    write_overlay(path, _frames(result), result.trajectories, result.labels, result.masks, progress)


def _run(result: MotionResult, path: Path, progress: Progress) -> None:
    result.save(path, progress)


EXPORTS = {
    "tracks": Kind("Tracks (CSV)", ".tracks.csv", _tracks),
    "measurements": Kind("Measurements (CSV)", ".measurements.csv", _measurements),
    "masks": Kind("Masks (TIFF stack)", ".masks.tif", _masks, needs_video=True),
    "mask-pngs": Kind("Masks (PNG files)", ".masks", _mask_pngs, needs_video=True, is_folder=True),
    "colmap": Kind("Masks for COLMAP", ".colmap", _colmap, needs_video=True, is_folder=True),
    "overlay": Kind("Overlay video (MP4)", ".overlay.mp4", _overlay, needs_video=True),
    "run": Kind("The whole run", RUN_EXTENSION, _run),
}

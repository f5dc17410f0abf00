"""Everything that a result can be written as. The widget, Save Layer and the command share this table."""

import os
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from napari_gops.analysis.tables import Tables
from napari_gops.io.atomic import check_not_input, protecting
from napari_gops.io.exports.masks import write_colmap_masks, write_frame_images, write_mask_stack
from napari_gops.io.exports.mattes import Cutouts
from napari_gops.io.exports.overlay import write_overlay
from napari_gops.io.extensions import MASK_STACK_ENDING, RUN_EXTENSION
from napari_gops.io.inputs import check_same_kind, files_at, files_behind
from napari_gops.io.saved.run_file import write_run
from napari_gops.io.tables import cells, write_table
from napari_gops.io.units import PIXEL
from napari_gops.motion.analysis_settings import AnalysisSettings
from napari_gops.motion.frames import Frames
from napari_gops.progress import Progress
from napari_gops.runs import measured_exports as measured
from napari_gops.runs.measuring import calibration_of, measurements_of
from napari_gops.runs.segmented import Segmented

CHUNK = 20_000  # rows that are turned into text at once
TABLES, FIGURES, TOOLS, CUT_OUT = "Tables", "Figures", "For other tools", "Cut out"
CUTOUTS = {
    "mattes": Cutouts.write_mattes,
    "cutouts": Cutouts.write_frames,
    "alpha-video": Cutouts.write_video,
}


@dataclass(frozen=True)
class Kind:
    title: str
    ending: str
    """What follows the clip's name in the usual name of the file or folder."""
    write: Callable[[Segmented, Path, Progress], None]
    needs_video: bool = False
    needs_masks: bool = False
    """Masks need the video unless all outlines are stored."""
    is_flat: bool = False
    """Whether it has no room for a third dimension."""
    is_folder: bool = False
    is_combined: bool = False
    """Whether a batch also writes one table for all its files."""
    is_measured: bool = False
    """Whether it comes from the objects' tables, which may read the clip for intensities."""
    needs_outlines: bool = False
    needs: Literal["zones", "lines"] | None = None
    group: str = ""
    """The submenu that it is listed in."""

    def needs_pictures(self, is_outlined: bool) -> bool:
        return self.needs_video or (self.needs_masks and not is_outlined)

    def why_not(self, result: Segmented) -> str | None:
        if self.needs_outlines and result.found_by == "feature tracks" and not len(result.outlines):
            return f"{self.title}: this needs outlines, and these objects have only feature tracks."
        needs_video = result.frames is None and self.needs_pictures(result.is_outlined)
        return result.obstacle_to(self.title, needs_video=needs_video, is_flat=self.is_flat)

    def lacks(self, settings: AnalysisSettings) -> bool:
        return self.needs is not None and not getattr(settings, self.needs)


def export(
    result: Segmented,
    path: str | os.PathLike[str],
    what: str | None = None,
    progress: Progress | None = None,
    motions: Collection[int] | None = None,
) -> None:
    """Write one of the kinds in `EXPORTS`. Without `what`, the path's ending chooses."""
    path = Path(path)
    what = what or ("geff" if path.suffix.lower() == EXPORTS["geff"].ending else kind_of(path))
    if what not in EXPORTS:
        raise ValueError(f"Say what to export to {path.name}: one of {', '.join(EXPORTS)}.")
    if reason := EXPORTS[what].why_not(result):
        raise ValueError(reason)
    if motions is not None and what not in CUTOUTS:
        raise ValueError(f"Only {', '.join(CUTOUTS)} can be limited to some motions.")
    write = EXPORTS[what].write if motions is None else _cutout(what, motions)
    with sparing_inputs(result, path, EXPORTS[what].ending):
        write(result, path, progress or Progress())


@contextmanager
def sparing_inputs(result: Segmented, path: Path, ending: str) -> Iterator[None]:
    """Refuse any write over a file that the result was made from, or over another kind of file at `path`."""
    origin = result.trajectories.origin
    files = [] if origin is None or origin.path is None else files_at(origin.path)
    if result.frames is not None:
        files += files_behind(result.frames.whole.data)
    is_open = result.frames is not None and result.frames.path is not None
    for video in result.video_paths:
        files += [video] if is_open else files_at(video)
    with protecting(files):
        check_not_input(path)
        check_same_kind(path, ending)
        yield


def kind_of(path: Path) -> str | None:
    """The kind whose ending this name has, or else the first with its extension."""
    name = path.name.lower().replace(".tiff", ".tif").replace(".svg", ".png").replace(".pdf", ".png")
    files = {what: kind.ending for what, kind in EXPORTS.items() if not kind.is_folder}
    exact = (what for what, ending in files.items() if f".{name}".endswith(ending))
    alike = (what for what, ending in files.items() if name.endswith(ending[ending.rindex(".") :]))
    return next(exact, None) or next(alike, None)


def _tracks(result: Segmented, path: Path, progress: Progress) -> None:
    tracks, names = result.trajectories, _names(result)
    times = calibration_of(result, result.settings.analysis).times
    ids = np.arange(len(tracks)) if tracks.ids is None else tracks.ids
    track_of_rows, unit = tracks.track_of_rows(), PIXEL if tracks.origin is None else tracks.origin.unit

    def columns(rows: slice) -> dict[str, np.ndarray]:
        track, frame = track_of_rows[rows], tracks.frames[rows]
        return {
            "track_id": ids[track],
            "frame": frame,
            **dict(zip("xyz", tracks.points[rows].T, strict=False)),
            "motion": result.labels[track],
            "name": names[result.labels[track]],
            "confidence": result.confidence[track],
            "corrected": result.corrected[track].astype(int),
            **({} if times is None else {"time": times[frame]}),
            **({} if unit == PIXEL else {"length_unit": np.full(len(track), unit, object)}),
        }

    _write_in_chunks(path, columns, len(track_of_rows), progress)


def _measurements(result: Segmented, path: Path, progress: Progress) -> None:
    found = measurements_of(result, progress)
    motions = found.columns["motion"]
    table = {"motion": motions, "name": _names(result)[motions], **found.columns}
    for heading, quantity in (("length_unit", "x"), ("speed_unit", "speed")):
        table[heading] = np.full(len(motions), found.units[quantity], object)
    _write_in_chunks(path, lambda rows: {name: table[name][rows] for name in table}, len(motions), progress)


def _write_in_chunks(
    path: Path, columns: Callable[[slice], dict[str, np.ndarray]], n_rows: int, progress: Progress
) -> None:
    def rows() -> Iterator[tuple[Any, ...]]:
        for start in range(0, n_rows, CHUNK):
            progress.report("Writing the table", start, n_rows)
            yield from zip(*map(cells, columns(slice(start, start + CHUNK)).values()), strict=True)

    write_table(path, list(columns(slice(0))), rows())


def _names(result: Segmented) -> np.ndarray:
    highest = max(result.labels.max(initial=0), *result.motions, 0)
    return np.array([result.name(label) for label in range(highest + 1)], object)


def _frames(result: Segmented) -> Frames:
    assert result.frames is not None  # `export` has checked
    return result.frames


def _masks(result: Segmented, path: Path, progress: Progress) -> None:
    write_mask_stack(path, result.masks, progress)


def _mask_pngs(result: Segmented, path: Path, progress: Progress) -> None:
    write_frame_images(path, result.frames or result.masks, result.masks.__getitem__, progress)


def _colmap(result: Segmented, path: Path, progress: Progress) -> None:
    write_colmap_masks(path, result.masks, _frames(result), progress)


def _overlay(result: Segmented, path: Path, progress: Progress) -> None:
    write_overlay(path, _frames(result), result.trajectories, result.labels, result.masks, progress)


def _cutout(what: str, motions: Collection[int] | None = None) -> Callable[[Segmented, Path, Progress], None]:
    def write(result: Segmented, path: Path, progress: Progress) -> None:
        CUTOUTS[what](Cutouts(_frames(result), result.masks, motions), path, progress)

    return write


def _run(result: Segmented, path: Path, progress: Progress) -> None:
    write_run(path, result, progress)


def _table(title: str, name: str, make: Callable[[Tables], Any], **options: Any) -> Kind:
    return Kind(title, f".{name}.csv", measured.table(make), is_measured=True, group=TABLES, **options)


def _figure(title: str, what: str, ending: str) -> Kind:
    return Kind(title, ending, measured.figure(what), is_measured=True, group=FIGURES)


def _of_pictures(title: str, ending: str, write: Any, **options: Any) -> Kind:
    return Kind(title, ending, write, needs_video=True, is_flat=True, **options)


EXPORTS = {
    "tracks": Kind("Tracks (CSV)", ".tracks.csv", _tracks, group=TABLES),
    "measurements": Kind("Measurements (CSV)", ".measurements.csv", _measurements, group=TABLES),
    "masks": Kind("Masks (TIFF stack)", MASK_STACK_ENDING, _masks, needs_masks=True),
    "mask-pngs": Kind(
        "Masks (PNG files)", ".masks", _mask_pngs, needs_masks=True, is_flat=True, is_folder=True
    ),
    "colmap": _of_pictures("Masks for COLMAP", ".colmap", _colmap, is_folder=True, group=TOOLS),
    "overlay": _of_pictures("Overlay video (MP4)", ".overlay.mp4", _overlay),
    "mattes": _of_pictures("Mattes (PNG files)", ".mattes", _cutout("mattes"), is_folder=True, group=CUT_OUT),
    "cutouts": _of_pictures(
        "RGBA frames (PNG files)", ".cutouts", _cutout("cutouts"), is_folder=True, group=CUT_OUT
    ),
    "alpha-video": _of_pictures(
        "Video with alpha (MOV)", ".alpha.mov", _cutout("alpha-video"), group=CUT_OUT
    ),
    "summary": _table("Summary of each object", "summary", Tables.summary, is_combined=True),
    "objects": Kind(
        "Each object in each frame", ".objects.csv", measured.objects, is_measured=True, group=TABLES
    ),
    "bins": _table(
        "Summary in time bins",
        "bins",
        lambda tables: tables.summary(tables.settings.time_bin),
        is_combined=True,
    ),
    "visits": _table("Visits to zones", "visits", Tables.visits, is_combined=True, needs="zones"),
    "crossings": _table("Crossings of lines", "crossings", Tables.crossings, is_combined=True, needs="lines"),
    "pairs": _table("Distances between objects", "pairs", Tables.pairs),
    "contacts": _table("Contacts between objects", "contacts", Tables.contacts, is_combined=True),
    "collective": _table("Polarisation and spread", "collective", Tables.collective),
    "transitions": _table(
        "Transitions between zones", "transitions", Tables.transitions, is_combined=True, needs="zones"
    ),
    "freezing": _table(
        "Bouts of freezing",
        "freezing",
        Tables.freezing,
        is_combined=True,
        needs_video=True,
        needs_outlines=True,
        is_flat=True,
    ),
    "msd": _table("Mean squared displacement", "msd", Tables.msd, is_combined=True),
    "heatmap": _figure("Paths and heat map", "heatmap", ".heatmap.png"),
    "rose": _figure("Rose plot", "rose", ".rose.png"),
    "msd-plot": _figure("Mean squared displacement", "msd-plot", ".msd.png"),
    "lineage": _figure("Lineage tree", "lineage", ".lineage.png"),
    "stabilised": _of_pictures("Stack without drift (OME-TIFF)", ".stabilised.ome.tif", measured.stabilised),
    "transforms": Kind("Drift (CSV)", ".transforms.csv", measured.transforms, group=TABLES),
    "mot": Kind("MOTChallenge text", ".mot.txt", measured.mot, is_flat=True, group=TOOLS),
    "ctc": Kind(
        "Cell Tracking Challenge", ".ctc", measured.ctc, needs_masks=True, is_folder=True, group=TOOLS
    ),
    "geff": Kind("Lineage graph (GEFF)", ".geff", measured.geff, is_folder=True, group=TOOLS),
    "movement": Kind("Poses for movement", ".movement.csv", measured.movement, is_flat=True, group=TOOLS),
    "run": Kind("The whole run", RUN_EXTENSION, _run),
}

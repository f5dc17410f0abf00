"""Each motion's position, speed, rotation and scale in each frame. docs/formats.md defines the columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from napari_gops.analysis.paths import trace_paths
from napari_gops.analysis.tables import Tables
from napari_gops.motion.analysis_settings import AnalysisSettings
from napari_gops.objects.labelling import BACKGROUND
from napari_gops.objects.outlines import keys_of
from napari_gops.objects.table import Objects
from napari_gops.objects.trajectories import Trajectories
from napari_gops.objects.transforms import Transforms, chained, fit_transforms, moved


@dataclass(frozen=True, eq=False)
class Measurements:
    """A table with a row for each motion and frame in which it is seen. NaN marks what cannot be known."""

    columns: dict[str, np.ndarray]
    """motion, frame, time (if known), n_tracks, x, y, z (if 3D), speed, rotation and scale; and each from x
    on again as relative_x and so on, against the background. `pandas.DataFrame` takes it as it is."""
    units: dict[str, str]
    """Of the columns that have one."""
    names: Mapping[int, str] = field(default_factory=dict)
    """Of the motions."""

    def of(self, motion: int | str) -> dict[str, np.ndarray]:
        """One motion's rows, in time order, by its label or its name."""
        named = [label for label, name in self.names.items() if name == motion]
        if isinstance(motion, str) and len(named) != 1:
            raise ValueError(
                f'{len(named) or "No"} motions are named "{motion}". Give its label: {self.names}.'
            )
        rows = self.columns["motion"] == (named[0] if named else motion)
        return {name: column[rows] for name, column in self.columns.items()}


def measure(
    tracks: Trajectories,
    labels: np.ndarray,
    objects: Objects,
    tables: Tables,
    *,
    spacing: Sequence[float] | None,
    unit: str,
    turns: bool = True,
) -> Measurements:
    """`objects` include the background. `spacing` is a pixel's size in `unit` along x, y and perhaps z.

    Without `turns`, the objects' tracks cannot show how they turn or grow, and only the background's do.
    """
    n_axes = tracks.points.shape[1]
    sizes = np.asarray(spacing or np.ones(n_axes), dtype=float)
    fitted = np.ones(len(labels), bool) if turns else labels == BACKGROUND
    steps = fit_transforms(tracks if turns else tracks.select(fitted), labels[fitted], sizes, tables.progress)
    background = _Background(steps, tracks)
    steps = _along(objects if turns else objects.select(objects.rows_of(BACKGROUND)), steps, sizes)
    names = [*"xyz"[:n_axes], "speed", "rotation", "scale"]
    names += [f"relative_{name}" for name in names]
    table = np.full((len(objects), len(names)), np.nan)
    own, relative = np.hsplit(table, 2)
    own[:, :n_axes] = objects.position * sizes
    relative[:, :n_axes] = moved(background.undo[objects.frame], own[:, :n_axes])
    own[:, n_axes], relative[:, n_axes] = _speeds(objects, tables, background, sizes).T
    for motion in np.unique(steps.motion):
        tables.progress.check()
        rows = objects.rows_of(motion)
        own[rows, -2:], relative[rows, -2:] = _turns(Transforms(*(part[rows] for part in steps)), background)
    relative[~background.seen[objects.frame]] = np.nan
    n_tracks = np.r_[steps.n_tracks, ~objects.inferred[len(steps.frame) :]]

    calibration = tables.calibration
    columns = {"motion": objects.motion, "frame": objects.frame}
    units = dict.fromkeys("xyz"[:n_axes], unit)
    units |= {"speed": f"{calibration.unit}/{calibration.time_unit}", "rotation": "degree"}
    units |= {f"relative_{name}": text for name, text in units.items()}
    if calibration.times is not None:
        columns["time"], units["time"] = calibration.times[objects.frame], "s"
    return Measurements({**columns, "n_tracks": n_tracks, **dict(zip(names, table.T, strict=True))}, units)


class _Background:
    """The background's step out of every frame, and the way back to the first frame of its scene."""

    def __init__(self, steps: Transforms, tracks: Trajectories) -> None:
        rows = steps.rows_of(BACKGROUND)
        frames = steps.frame[rows]
        self.seen, self.linked = np.zeros((2, tracks.n_frames), bool)
        self.seen[frames], self.linked[frames] = True, steps.linked[rows]
        self.step = np.tile(np.eye(steps.transform.shape[-1]), (tracks.n_frames, 1, 1))
        self.step[frames] = steps.transform[rows]
        scenes = np.split(np.linalg.inv(self.step).mT, tracks.cuts)
        self.undo = np.concatenate([chained(scene).mT for scene in scenes])


def _along(objects: Objects, steps: Transforms, sizes: np.ndarray) -> Transforms:
    """A row for each of the objects': their own positions and steps, with their tracks' turn and growth."""
    keys, n_axes = keys_of(steps.motion, steps.frame), len(sizes)
    tracked = np.isin(objects.keys(), keys)
    rows = np.searchsorted(keys, objects.keys()[tracked])
    n_tracks, transform = np.zeros(len(objects), int), np.tile(np.eye(n_axes + 1), (len(objects), 1, 1))
    n_tracks[tracked], transform[tracked] = steps.n_tracks[rows], steps.transform[rows]
    position, linked = objects.position * sizes, np.isfinite(objects.step[:, 0])
    transform[:, :-1, -1] += position + np.nan_to_num(objects.step) * sizes - moved(transform, position)
    return Transforms(
        objects.motion, objects.frame, n_tracks, position, position, position, linked, transform
    )


def _speeds(objects: Objects, tables: Tables, background: _Background, sizes: np.ndarray) -> np.ndarray:
    """(R, 2) Each row's speed as the tables have it, and its speed against the background."""
    to_pixels = np.diag([*1 / sizes, 1])
    trace = partial(trace_paths, calibration=tables.calibration, cuts=tables.cuts, progress=tables.progress)
    # The background's step is fitted to many tracks, and what would pass for jitter is the camera's shake.
    scenery = objects.select(objects.rows_of(BACKGROUND))
    camera = trace(scenery, settings=AnalysisSettings(smoothing=0)).speed
    relative = tables.paths
    is_fixed = np.all(background.step == np.eye(len(to_pixels)))
    if tables.drift is None and not is_fixed:
        background_steps = to_pixels @ background.step @ np.linalg.inv(to_pixels)
        relative = trace(tables.objects, settings=tables.settings, background_steps=background_steps)
    return np.c_[np.r_[camera, tables.paths.speed], np.r_[0 * camera, relative.speed]]


def _turns(steps: Transforms, background: _Background) -> tuple[np.ndarray, np.ndarray]:
    """One motion's rotation and scale: its own, and against the background."""
    relative = np.linalg.solve(background.step[steps.frame], steps.transform)
    relative[~(steps.linked & background.linked[steps.frame])] = np.eye(relative.shape[-1])
    return _turn_and_growth(chained(steps.transform)), _turn_and_growth(chained(relative))


def _turn_and_growth(poses: np.ndarray) -> np.ndarray:
    """Degrees, signed and counting whole turns in 2D, and the factor of size."""
    linear = poses[:, :-1, :-1]
    scale = np.linalg.norm(linear[:, 0], axis=1)
    if linear.shape[1] == 2:
        angle = np.unwrap(np.arctan2(linear[:, 1, 0], linear[:, 0, 0]))
    else:
        sine = np.linalg.norm(linear - linear.mT, axis=(1, 2)) / np.sqrt(8)
        angle = np.arctan2(sine, (np.trace(linear, axis1=1, axis2=2) - scale) / 2)
    return np.c_[np.degrees(angle), scale]

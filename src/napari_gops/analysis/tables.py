"""A result's objects as tables. docs/measurements.md defines the columns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from napari_gops.analysis.calibration import USUAL_RATE, Calibration
from napari_gops.analysis.intensities import Channels, measure_masks
from napari_gops.analysis.occupancy import Occupancy, occupancy
from napari_gops.analysis.paths import Paths, is_at_feet, trace_paths
from napari_gops.analysis.places import LineRules, entering, find_crossings, find_inside
from napari_gops.analysis.registration import Drift
from napari_gops.arrays import ranges
from napari_gops.motion.analysis_settings import MIN_GROUND_POINTS, AnalysisSettings
from napari_gops.objects.table import Objects
from napari_gops.objects.transforms import moved
from napari_gops.progress import Progress

DIRECTIONS = {1: "forward", -1: "backward"}
MAX_PAIRS = 20_000_000  # rows; about a gigabyte


@dataclass(frozen=True, eq=False)
class Tables:
    objects: Objects
    """Without the background."""
    name: Callable[[int], str]
    parents: Mapping[int, int]
    settings: AnalysisSettings
    calibration: Calibration
    first_frame: int
    """From which latencies and bins count."""
    cuts: tuple[int, ...]
    drift: Drift | None
    """If it is to be removed."""
    pictures: tuple[Any, Channels] | None
    """The masks and the channels, if intensities are to be measured."""
    progress: Progress
    extent: Literal["area", "volume"] = "area"
    """What an outline's size is called."""
    is_unmeasured: np.ndarray | bool = False
    """For each row, whether its label is missing or also another object's, and so says nothing of it."""
    is_knocked: bool = False
    """Whether the `drift` is only that of knocks. Then x and y still say where an object is in its frame."""

    @property
    def clock(self) -> np.ndarray:
        return self.calibration.clock

    @cached_property
    def paths(self) -> Paths:
        return trace_paths(
            self.objects,
            self.calibration,
            self.settings,
            drift=None if self.drift is None else self.drift.transforms,
            cuts=self.cuts,
            progress=self.progress,
        )

    def frames(self) -> pd.DataFrame:
        """A row for each object and frame."""
        objects, paths = self.objects, self.paths
        before = pd.Series(paths.length).groupby(objects.motion).cumsum() - paths.length
        area, means = self._under_masks
        return self._table(
            objects.motion,
            {
                "frame": objects.frame,
                "time": self._times,
                **dict(zip("xyz", self._places.T, strict=False)),
                "speed": paths.speed,
                "distance": before.to_numpy(),
                "resting": self._resting,
                self.extent: area,
                **{f"intensity_{name}": values for name, values in means.items()},
                **{f"in_{name}": inside for name, inside in self._inside.items()},
                "confidence": objects.confidence,
                "inferred": objects.inferred,
            },
        )

    def summary(self, time_bin: float | None = None) -> pd.DataFrame:
        """A row for each object, or for each object and bin. A step belongs to the frame that it leaves."""
        objects, paths, since = self.objects, self.paths, self._times - self._start
        bins = np.zeros(len(objects)) if time_bin is None else np.floor(since / time_bin + 1e-9)
        begins = (np.diff(objects.motion, prepend=-1) != 0) | (np.diff(bins, prepend=-1) != 0)
        firsts, group = np.flatnonzero(begins), np.cumsum(begins) - 1
        lasts = np.r_[firsts[1:], len(objects)][: len(firsts)] - 1

        def per_group(values: np.ndarray, how: str = "sum") -> np.ndarray:
            return pd.Series(values).groupby(group).agg(how).to_numpy()

        motions, distance, elapsed = objects.motion[firsts], per_group(paths.length), per_group(paths.elapsed)
        displacement = np.linalg.norm([per_group(axis) for axis in paths.shift.T], axis=0).clip(max=distance)
        area, means = self._under_masks
        columns = {
            **({} if time_bin is None else {"bin_start": self._start + bins[firsts] * time_bin}),
            "distance": distance,
            "mean_speed": distance / np.where(elapsed > 0, elapsed, np.nan),
            "max_speed": per_group(paths.step_speed, "max"),
            "rest_time": per_group(self._durations * self._resting),
            "displacement": displacement,
            "straightness": displacement / np.where(distance > 0, distance, np.nan),
            f"mean_{self.extent}": per_group(np.where(objects.inferred, np.nan, area), "mean"),
            **{f"intensity_{name}": per_group(values, "mean") for name, values in means.items()},
        }
        for name, inside in self._inside.items():
            entries = entering(inside, paths.goes_on)
            columns[f"time_in_{name}"] = np.bincount(group[inside], self._durations[inside], len(firsts))
            guessed = inside & objects.inferred
            columns[f"inferred_time_in_{name}"] = np.bincount(
                group[guessed], self._durations[guessed], len(firsts)
            )
            columns[f"entries_{name}"] = np.bincount(group[entries], minlength=len(firsts))
            columns[f"latency_{name}"] = latencies = np.full(len(firsts), np.nan)
            np.fmin.at(latencies, group[entries], since[entries])
        for name, (rows, _, signs) in self._crossings.items():
            for sign, direction in DIRECTIONS.items():
                columns[f"{direction}_{name}"] = np.bincount(
                    group[rows[signs == sign]], minlength=len(firsts)
                )
        columns |= {
            "first_frame": objects.frame[firsts],
            "last_frame": objects.frame[lasts],
            "duration": per_group(self._durations),
            "inferred_frames": per_group(objects.inferred),
            "missing_frames": per_group(self._skipped),
            "parent": pd.array([self.parents.get(motion) for motion in motions.tolist()], "Int64"),
            "rest_speed": paths.rest_speed[firsts],
            "smoothing": paths.smoothing[firsts],
            "raw_distance": per_group(paths.raw_length),
            "drift_removed_by": None if self.drift is None else self.drift.basis,
        }
        if (residuals := self.calibration.ground_residuals) is not None:
            columns["ground_residual"] = residuals.max() if len(residuals) > MIN_GROUND_POINTS else np.nan
        return self._table(motions, columns)

    def crossings(self) -> pd.DataFrame:
        """A row for each crossing of a line, in order of time."""
        if not self.settings.lines:
            raise ValueError(
                "There is no line to count at. Draw one under Measure, or give it in the settings."
            )
        found, objects = self._crossings, self.objects
        rows, shares, signs = map(np.concatenate, zip(*found.values(), strict=True))
        columns = {
            "line": np.repeat(list(found), [len(crossed[0]) for crossed in found.values()]),
            "frame": objects.frame[rows + 1],
            "time": self._times[rows] + shares * self.paths.elapsed[rows],
            "direction": np.where(signs > 0, DIRECTIONS[1], DIRECTIONS[-1]),
            "speed": self.paths.step_speed[rows],
            "inferred": objects.inferred[rows] | objects.inferred[rows + 1] | (self._skipped[rows] > 0),
        }
        return self._table(objects.motion[rows], columns).sort_values(
            "time", kind="stable", ignore_index=True
        )

    def visits(self) -> pd.DataFrame:
        """A row for each stay in a zone, in order of time."""
        if not self.settings.zones:
            raise ValueError("There is no zone to visit. Draw one under Measure, or give it in the settings.")
        parts, objects, goes_on = [], self.objects, self.paths.goes_on
        for name, inside in self._inside.items():
            entries = entering(inside, goes_on)
            firsts, lasts = np.flatnonzero(entries), np.flatnonzero(inside & ~(goes_on & np.roll(inside, -1)))
            stay = np.cumsum(entries)[inside] - 1
            columns = {
                "zone": name,
                "first_frame": objects.frame[firsts],
                "last_frame": objects.frame[lasts],
                "start": self._times[firsts],
                "end": self.clock[objects.frame[lasts] + 1],
                "duration": np.bincount(stay, self._durations[inside]),
                "distance": np.bincount(stay, self.paths.length[inside]),
                "inferred_frames": np.bincount(stay, objects.inferred[inside]).astype(int),
            }
            parts.append(self._table(objects.motion[firsts], columns))
        return pd.concat(parts).sort_values("start", kind="stable", ignore_index=True)

    def pairs(self) -> pd.DataFrame:
        """A row for each pair of objects and each frame in which both are seen."""
        objects = self.objects
        counts = np.bincount(objects.frame)
        if (n_pairs := int((counts * (counts - 1) // 2).sum())) > MAX_PAIRS:
            raise ValueError(f"There are {n_pairs:,} pairs, too many for a table. Segment fewer frames.")
        by_frame = np.argsort(objects.frame, kind="stable")
        place = np.argsort(by_frame)
        n_later = np.cumsum(counts)[objects.frame] - place - 1  # the rows after each one in its frame
        kinds = {"other": np.int32, "frame": np.int32, "time": float, "distance": float, "inferred": bool}
        columns = {name: np.empty(n_pairs, kind) for name, kind in kinds.items()}
        done = 0
        # An object at a time, since indices for all pairs would take more room than the table.
        for motion in np.unique(objects.motion).tolist():
            rows = objects.rows_of(motion)
            one = np.repeat(np.arange(rows.start, rows.stop), n_later[rows])
            other = by_frame[ranges(place[rows] + 1, n_later[rows])]
            order = np.argsort(other)
            one = one[order]
            other = other[order]
            part = slice(done, done + len(one))
            done = part.stop
            columns["other"][part] = objects.motion[other]
            columns["frame"][part] = objects.frame[one]
            columns["time"][part] = self._times[one]
            columns["distance"][part] = np.linalg.norm(self._places[one] - self._places[other], axis=1)
            columns["inferred"][part] = objects.inferred[one] | objects.inferred[other]
        others = columns.pop("other")
        named = {"other": others, "other_name": self._names(others), **columns}
        return self._table(np.repeat(objects.motion, n_later), named, copy=False)

    def occupancy(self, size: tuple[int, ...] | None, motion: int | None = None) -> Occupancy:
        """Of one object or of all, in a picture of this size, or else in one that holds them."""
        rows = slice(None) if motion is None else self.objects.rows_of(motion)
        width, height, *_ = size or np.ceil(self.objects.box[:, 2:].max(0, initial=1)).astype(int).tolist()
        return occupancy(self.paths.pixels[rows], self._durations[rows], (width, height))

    @cached_property
    def _times(self) -> np.ndarray:
        return self.clock[self.objects.frame]

    @cached_property
    def _durations(self) -> np.ndarray:
        return np.diff(self.clock)[self.objects.frame]

    @property
    def _start(self) -> float:
        return float(self.clock[self.first_frame])

    @property
    def _skipped(self) -> np.ndarray:
        """The frames without a row, between each row and the same object's next."""
        is_last = np.diff(self.objects.motion, append=-1) != 0
        return np.where(is_last, 0, np.diff(self.objects.frame, append=0) - 1)

    @cached_property
    def _places(self) -> np.ndarray:
        pixels = self.paths.pixels
        # The ground's points lie on the floor, and so are not knocked.
        if self.is_knocked and self.drift is not None and self.settings.ground is None:
            pixels = moved(self.drift.transforms[self.objects.frame], pixels)
        return self.calibration.places(pixels)

    @property
    def _resting(self) -> np.ndarray:
        """What an object does out of sight is not known."""
        return self.paths.resting & ~self.objects.inferred

    @cached_property
    def _under_masks(self) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """What stands on the ground has no area there."""
        area, means = self.objects.area, dict[str, np.ndarray]()
        if self.pictures is not None:
            area, means = measure_masks(self.objects, *self.pictures, self.progress)
        blank = np.where(self.is_unmeasured, np.nan, 1)
        area = area * blank
        means = {name: values * blank for name, values in means.items()}
        is_upright = is_at_feet(self.settings) and self.calibration.spacing is None
        return area * (np.nan if is_upright else self.calibration.pixel_areas(self.objects.position)), means

    @cached_property
    def _inside(self) -> dict[str, np.ndarray]:
        paths = self.paths
        return {
            name: find_inside(paths.pixels[:, :2], paths.goes_on, np.array(zone), paths.tolerance)
            for name, zone in self.settings.zones.items()
        }

    @cached_property
    def _crossings(self) -> dict[str, tuple[np.ndarray, np.ndarray, np.ndarray]]:
        sizes = np.sqrt((self.objects.box[:, 2:] - self.objects.box[:, :2]).prod(1))
        seconds = self._durations / (USUAL_RATE if self.calibration.times is None else 1)
        return {
            name: find_crossings(self.paths, sizes, seconds, np.array(line), LineRules())
            for name, line in self.settings.lines.items()
        }

    def _names(self, motions: np.ndarray) -> Any:
        """As pandas stores text, since converting a long column afterwards takes twice its room."""
        names = np.full(self.objects.motion.max(initial=0) + 1, "", object)
        for label in np.unique(self.objects.motion).tolist():
            names[label] = self.name(label)
        return pd.Series(names).array.take(motions)

    def _table(self, motions: np.ndarray, columns: Mapping[str, Any], copy: bool = True) -> pd.DataFrame:
        """Without `copy`, the table takes the columns as they are, so they must be its own."""
        units = {"length_unit": self.calibration.unit, "time_unit": self.calibration.time_unit}
        return pd.DataFrame({"motion": motions, "name": self._names(motions), **columns, **units}, copy=copy)

"""A result's objects as tables. docs/measurements.md defines the columns."""

from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from napari_gops.analysis.measures import GROUPS, freezing, migration, social, transitions
from napari_gops.analysis.occupancy import Occupancy, occupancy
from napari_gops.analysis.places import entering
from napari_gops.analysis.rows import ROUNDING, Columns, Rows
from napari_gops.analysis.spans import Spans
from napari_gops.arrays import ranges
from napari_gops.motion.analysis_settings import MIN_GROUND_POINTS, Measure

DIRECTIONS = {1: "forward", -1: "backward"}
MAX_PAIRS = 20_000_000  # rows; about a gigabyte


class Tables(Rows):
    def frames(self, rows: slice | None = None) -> pd.DataFrame:
        """A row for each object and frame, or only some of those `rows`."""
        rows = rows or slice(None)
        columns = {name: values[rows] for name, values in self._of_frames.items()}
        return self.table(self.objects.motion[rows], columns)

    def frame_columns(self, with_heading: bool) -> Columns:
        """Those of `frames` that hold numbers."""
        heading = {"heading": self.heading} if with_heading else {}  # first, while there is most room
        objects, paths = self.objects, self.paths
        area, means = self.under_masks
        return {
            "frame": objects.frame,
            "time": self.times,
            **dict(zip("xyz", self.places.T, strict=False)),
            "speed": paths.speed,
            "distance": self._distance_before(),
            "resting": self.resting,
            self.extent: area,
            **{f"intensity_{name}": values for name, values in means.items()},
            **{f"in_{name}": inside for name, inside in self.inside.items()},
            "confidence": objects.confidence,
            "inferred": objects.inferred,
            **heading,
            **{name: values for added in self._added.values() for name, values in added.items()},
        }

    def summary(self, time_bin: float | None = None) -> pd.DataFrame:
        """A row for each object, or for each object and bin. A step belongs to the frame that it leaves."""
        objects = self.objects
        groups = self._added  # first, while there is most room
        bins = (
            np.zeros(len(objects), np.int8)
            if time_bin is None
            else np.floor(self.since_start / time_bin + ROUNDING)
        )
        spans = Spans.of(objects.motion, bins)
        columns: Columns = {}
        if time_bin is not None:
            columns["bin_start"] = self.starts[spans.firsts] + bins[spans.firsts] * time_bin
            columns["since_start"] = bins[spans.firsts] * time_bin
        columns |= self._of_paths(spans) | self._of_places(spans) | transitions.of_maze(self, spans)
        columns |= self._of_coverage(spans)
        for measure, added in groups.items():
            columns |= GROUPS[measure].of_spans(self, spans, added)
        table = self.table(objects.motion[spans.firsts], columns)
        return self._with_empty_arenas(table, columns) if time_bin is None else table

    def crossings(self) -> pd.DataFrame:
        """A row for each crossing of a line, in order of time."""
        if not self.settings.lines:
            raise ValueError("There is no line to count at. Draw one with Zones, or give it in the settings.")
        found, objects = self.crossed, self.objects
        rows, shares, signs = map(np.concatenate, zip(*found.values(), strict=True))
        columns = {
            "line": np.repeat(list(found), [len(crossed[0]) for crossed in found.values()]),
            "frame": objects.frame[rows + 1],
            "time": self.times[rows] + shares * self.paths.elapsed[rows],
            "direction": np.where(signs > 0, DIRECTIONS[1], DIRECTIONS[-1]),
            "speed": self.paths.step_speed[rows],
            "inferred": objects.inferred[rows] | objects.inferred[rows + 1] | (self.skipped[rows] > 0),
        }
        return self.table(objects.motion[rows], columns).sort_values("time", kind="stable", ignore_index=True)

    def visits(self) -> pd.DataFrame:
        """A row for each stay in a zone, in order of time."""
        self._check_zones()
        parts, objects, goes_on = [], self.objects, self.paths.goes_on
        for name, inside in self.inside.items():
            entries = entering(inside, goes_on)
            firsts, lasts = np.flatnonzero(entries), np.flatnonzero(inside & ~(goes_on & np.roll(inside, -1)))
            stay = np.cumsum(entries)[inside] - 1
            columns = {
                "zone": name,
                "first_frame": objects.frame[firsts],
                "last_frame": objects.frame[lasts],
                "start": self.times[firsts],
                "end": self.clock[objects.frame[lasts] + 1],
                "duration": np.bincount(stay, self.durations[inside]),
                "distance": np.bincount(stay, self.paths.length[inside]),
                "inferred_frames": np.bincount(stay, objects.inferred[inside]).astype(int),
            }
            parts.append(self.table(objects.motion[firsts], columns))
        return pd.concat(parts).sort_values("start", kind="stable", ignore_index=True)

    def pairs(self) -> pd.DataFrame:
        """A row for each pair of objects in one arena, and each frame in which both are seen."""
        objects = self.objects
        meeting = self.meetings
        counts = np.bincount(meeting)
        if (n_pairs := int((counts * (counts - 1) // 2).sum())) > MAX_PAIRS:
            raise ValueError(f"There are {n_pairs:,} pairs, too many for a table. Segment fewer frames.")
        by_frame = np.argsort(meeting, kind="stable")
        place = np.argsort(by_frame)
        n_later = np.cumsum(counts)[meeting] - place - 1  # the rows after each one in its frame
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
            columns["time"][part] = self.times[one]
            columns["distance"][part] = np.linalg.norm(self.places[one] - self.places[other], axis=1)
            columns["inferred"][part] = objects.inferred[one] | objects.inferred[other]
        others = columns.pop("other")
        named = {"other": others, "other_name": self.names(others), **columns}
        return self.table(np.repeat(objects.motion, n_later), named, copy=False)

    def contacts(self) -> pd.DataFrame:
        return social.contacts(self)

    def collective(self) -> pd.DataFrame:
        return social.collective(self)

    def transitions(self) -> pd.DataFrame:
        self._check_zones()
        return transitions.table(self)

    def freezing(self) -> pd.DataFrame:
        return freezing.bouts(self)

    def msd(self, max_lag: int | None = None) -> pd.DataFrame:
        return migration.table(self, max_lag)

    def occupancy(
        self, size: tuple[int, ...] | None, motion: int | None = None, pixels: np.ndarray | None = None
    ) -> Occupancy:
        """Of one object or of all, in a picture of this size, or else in one that holds them.

        Give the `pixels` of the paths if they are known, and those are not traced again.
        """
        pixels = self.paths.pixels if pixels is None else pixels
        rows = slice(None) if motion is None else self.objects.rows_of(motion)
        width, height, *_ = size or np.ceil(self.objects.box[:, 2:].max(0, initial=1)).astype(int).tolist()
        return occupancy(pixels[rows], self.durations[rows], (width, height))

    @cached_property
    def _of_frames(self) -> Columns:
        return self.frame_columns(with_heading=True)

    def _distance_before(self) -> np.ndarray:
        length = self.paths.length
        before = np.zeros(len(length))
        starts = np.flatnonzero(np.diff(self.objects.motion, prepend=-1, append=-1)).tolist()
        for first, stop in pairwise(starts):
            np.cumsum(length[first : stop - 1], out=before[first + 1 : stop])
        return before

    @cached_property
    def _added(self) -> dict[Measure, Columns]:
        return {name: group.of_rows(self) for name, group in GROUPS.items() if name in self.settings.measures}

    def _check_zones(self) -> None:
        if not self.settings.zones:
            raise ValueError("There is no zone to visit. Draw one with Zones, or give it in the settings.")

    def _of_paths(self, spans: Spans) -> Columns:
        paths = self.paths
        distance = spans.sum(paths.length)
        elapsed = spans.sum(paths.elapsed)
        displacement = np.linalg.norm([spans.sum(axis) for axis in paths.shift.T], axis=0).clip(max=distance)
        area, means = self.under_masks
        return {
            "distance": distance,
            "mean_speed": distance / np.where(elapsed > 0, elapsed, np.nan),
            "max_speed": spans.max(paths.step_speed),
            "rest_time": spans.sum(self.durations * self.resting),
            "displacement": displacement,
            "straightness": displacement / np.where(distance > 0, distance, np.nan),
            f"mean_{self.extent}": spans.mean(np.where(self.objects.inferred, np.nan, area)),
            **{f"intensity_{name}": spans.mean(values) for name, values in means.items()},
        }

    def _of_places(self, spans: Spans) -> Columns:
        columns = {}
        for name, inside in self.inside.items():
            entries = entering(inside, self.paths.goes_on)
            columns[f"time_in_{name}"] = spans.sum_at(inside, self.durations)
            columns[f"inferred_time_in_{name}"] = spans.sum_at(inside & self.objects.inferred, self.durations)
            columns[f"entries_{name}"] = spans.count(entries)
            columns[f"latency_{name}"] = spans.min_at(entries, self.since_start)
        for name, (rows, _, signs) in self.crossed.items():
            for sign, direction in DIRECTIONS.items():
                columns[f"{direction}_{name}"] = spans.count(rows[signs == sign])
        return columns

    def _of_coverage(self, spans: Spans) -> Columns:
        """What was seen of each span, and how it was measured."""
        objects, paths = self.objects, self.paths
        motions = objects.motion[spans.firsts].tolist()
        columns = {
            "first_frame": objects.frame[spans.firsts],
            "last_frame": objects.frame[spans.lasts],
            "duration": spans.sum(self.durations),
            "inferred_frames": spans.sum(objects.inferred),
            "missing_frames": spans.sum(self.skipped),
            "parent": pd.array([self.parents.get(motion) for motion in motions], "Int64"),
            "rest_speed": paths.rest_speed[spans.firsts],
            "smoothing": paths.smoothing[spans.firsts],
            "raw_distance": spans.sum(paths.raw_length),
            "drift_removed_by": None if self.drift is None else self.drift.basis,
        }
        if (residuals := self.calibration.ground_residuals) is not None:
            columns["ground_residual"] = residuals.max() if len(residuals) > MIN_GROUND_POINTS else np.nan
        return columns

    def _with_empty_arenas(self, table: pd.DataFrame, columns: Columns) -> pd.DataFrame:
        """An arena in which nothing was found has a row without a motion or measures, in its place."""
        index = self.arena_index(table["motion"].to_numpy())
        empty = np.setdiff1d(np.arange(len(self.arenas)), index)
        if not len(empty):
            return table
        lead = {"motion": None, "name": np.array(list(self.arenas), object)[empty]}
        blank = self.table_of_arenas(empty, dict.fromkeys(columns), lead).dropna(axis="columns", how="all")
        whole_numbers = dict.fromkeys(table.select_dtypes("integer"), "Int64")
        table = pd.concat([table.astype(whole_numbers), blank])
        return table.iloc[np.argsort(np.r_[index, empty], kind="stable")].reset_index(drop=True)

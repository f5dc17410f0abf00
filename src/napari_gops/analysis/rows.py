"""What is known of each object in each frame of its trial. Every table and measure is made from this."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from napari_gops.analysis.bodies import Bodies
from napari_gops.analysis.calibration import USUAL_RATE, Calibration
from napari_gops.analysis.intensities import Channels, measure_masks
from napari_gops.analysis.paths import Paths, is_at_feet, trace_paths
from napari_gops.analysis.places import LineRules, find_crossings, find_inside
from napari_gops.analysis.registration import Drift
from napari_gops.analysis.trials import Schedule
from napari_gops.arrays import is_among
from napari_gops.motion.analysis_settings import AnalysisSettings
from napari_gops.objects.arenas import OUTSIDE, Arenas, repeated_in
from napari_gops.objects.outlines import keys_of
from napari_gops.objects.table import Objects
from napari_gops.objects.transforms import moved
from napari_gops.progress import Progress

Columns = dict[str, Any]
ROUNDING = 1e-9  # a frame whose time falls short of a boundary by no more than this lies on it


@dataclass(frozen=True, eq=False, kw_only=True)
class Rows:
    bodies: Bodies
    """Of the whole recording. `kept` picks the rows that lie within the trials."""
    name: Callable[[int], str]
    parents: Mapping[int, int]
    settings: AnalysisSettings
    calibration: Calibration
    arenas: Arenas
    arena_of: Mapping[int, str]
    schedule: Schedule
    cuts: tuple[int, ...]
    drift: Drift | None
    """If it is to be removed."""
    is_knocked: bool
    """Whether the `drift` is only that of knocks. Then x and y still say where an object is in its frame."""
    pictures: tuple[Any, Channels] | None
    """The masks and the channels, if intensities are to be measured."""
    unmeasured: np.ndarray
    """The sorted keys of the rows whose label is missing or also another's, and so says nothing of them."""
    progress: Progress

    @property
    def clock(self) -> np.ndarray:
        return self.calibration.clock

    @property
    def extent(self) -> str:
        """What an outline's size is called."""
        return "volume" if self.bodies.outlines.n_axes == 3 else "area"

    @cached_property
    def kept(self) -> np.ndarray | slice:
        whole = self.bodies.objects
        if not self.schedule.trials:
            return slice(None)
        starts, ends = self._periods[self.arena_index(whole.motion)].T
        times = self.clock[whole.frame] + ROUNDING
        return np.flatnonzero((times >= starts) & (times < ends))

    @cached_property
    def objects(self) -> Objects:
        return self.bodies.objects.select(self.kept)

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

    @cached_property
    def times(self) -> np.ndarray:
        return self.clock[self.objects.frame]

    @cached_property
    def durations(self) -> np.ndarray:
        return np.diff(self.clock)[self.objects.frame]

    @property
    def seconds(self) -> np.ndarray:
        """The durations, at a usual rate if the clip has no clock."""
        return self.durations / (USUAL_RATE if self.calibration.times is None else 1)

    @cached_property
    def starts(self) -> np.ndarray:
        """The time from which each row's latencies and bins count."""
        return self._periods[self.arena_index(self.objects.motion), 0]

    @property
    def since_start(self) -> np.ndarray:
        return self.times - self.starts

    @property
    def meetings(self) -> np.ndarray:
        """A number from 0 for each arena and frame. Only the rows that share one can meet."""
        keys = keys_of(self.arena_index(self.objects.motion) + 1, self.objects.frame)
        return np.unique(keys, return_inverse=True)[1]

    @property
    def skipped(self) -> np.ndarray:
        """The frames without a row, between each row and the same object's next."""
        is_last = np.diff(self.objects.motion, append=-1) != 0
        return np.where(is_last, 0, np.diff(self.objects.frame, append=0) - 1)

    @cached_property
    def places(self) -> np.ndarray:
        """x, y and perhaps z, as the tables give them."""
        return self.placed(self.paths.pixels)

    @cached_property
    def steady_places(self) -> np.ndarray:
        """The places without any knock, so that a step between two of them is the object's own."""
        return self.calibration.places(self.paths.pixels)

    @property
    def heading(self) -> np.ndarray:
        return self.bodies.heading[self.kept]

    @property
    def resting(self) -> np.ndarray:
        """What an object does out of sight is not known."""
        return self.paths.resting & ~self.objects.inferred

    @cached_property
    def is_unmeasured(self) -> np.ndarray:
        return is_among(self.objects.keys(), self.unmeasured)

    @cached_property
    def under_masks(self) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """The area and the intensities. What stands on the ground has no area there."""
        area, means = self.objects.area, dict[str, np.ndarray]()
        if self.pictures is not None:
            area, means = measure_masks(self.objects, *self.pictures, self.progress)
        blank = np.where(self.is_unmeasured, np.nan, 1)
        area = area * blank
        means = {name: values * blank for name, values in means.items()}
        is_upright = is_at_feet(self.settings) and self.calibration.spacing is None
        return area * (np.nan if is_upright else self.calibration.pixel_areas(self.objects.position)), means

    @cached_property
    def inside(self) -> dict[str, np.ndarray]:
        paths = self.paths
        found = {}
        for name, zone in self.settings.zones.items():
            points = self._noses if name in self.settings.nose_zones else paths.pixels[:, :2]
            found[name] = np.zeros(len(points), bool)
            for rows, polygon in self._copies(name, zone):
                found[name][rows] = find_inside(
                    points[rows], paths.goes_on[rows], polygon, paths.tolerance[rows]
                )
        return found

    @cached_property
    def crossed(self) -> dict[str, tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each line, as `find_crossings` gives them."""
        sizes = np.sqrt((self.objects.box[:, 2:] - self.objects.box[:, :2]).prod(1))
        seconds = self.seconds
        found = {}
        for name, line in self.settings.lines.items():
            parts = [(np.empty(0, int), np.empty(0), np.empty(0, int))]
            for rows, copy in self._copies(name, line):
                own, *how = find_crossings(
                    self.paths.select(rows), sizes[rows], seconds[rows], copy, LineRules()
                )
                parts.append((np.arange(len(sizes))[rows][own], how[0], how[1]))
            steps, shares, signs = map(np.concatenate, zip(*parts, strict=True))
            found[name] = steps, shares, signs
        return found

    def arena_index(self, motions: np.ndarray) -> np.ndarray:
        """The place of each one's arena among the arenas, or `OUTSIDE`."""
        places = {name: place for place, name in enumerate(self.arenas)}
        index = np.full(self.bodies.objects.motion[-1:].max(initial=0) + 1, OUTSIDE)
        for motion, name in self.arena_of.items():
            index[motion] = places[name]
        return index[motions]

    def steadied(self, pixels: np.ndarray) -> np.ndarray:
        """A point for each row, from its frame's coordinates into those of `paths.pixels`."""
        if self.drift is None:
            return pixels
        return moved(np.linalg.inv(self.drift.transforms)[self.objects.frame], pixels)

    def placed(self, steady_pixels: np.ndarray) -> np.ndarray:
        """A steadied point for each row, in the coordinates of the tables' x and y."""
        # The ground's points lie on the floor, and so are not knocked.
        if self.is_knocked and self.drift is not None and self.settings.ground is None:
            steady_pixels = moved(self.drift.transforms[self.objects.frame], steady_pixels)
        return self.calibration.places(steady_pixels)

    def names(self, motions: np.ndarray) -> Any:
        """As pandas stores text, since converting a long column afterwards takes twice its room."""
        return self._names.take(motions)

    def table(self, motions: np.ndarray, columns: Columns, copy: bool = True) -> pd.DataFrame:
        """With a row for each of the `motions`. Without `copy`, the columns must be the table's own."""
        lead = {"motion": motions, "name": self.names(motions)}
        return self.table_of_arenas(self.arena_index(motions), columns, lead, copy)

    def table_of_arenas(
        self, index: np.ndarray, columns: Columns, lead: Columns | None = None, copy: bool = True
    ) -> pd.DataFrame:
        """With a row for each arena's `index`, which brings its name and its trial's columns."""
        lead = dict(lead or {})
        names = [*self.arenas, None]
        if self.arenas:
            lead["arena"] = pd.Series(names).array.take(index)
        columns = columns | {"length_unit": self.calibration.unit, "time_unit": self.calibration.time_unit}
        for heading in self.schedule.headings:
            texts = pd.Series([self.schedule.columns(name).get(heading) for name in names])
            is_taken = heading in lead or heading in columns
            lead["trial_" * is_taken + heading] = texts.array.take(index)
        return pd.DataFrame(lead | columns, copy=copy)

    @cached_property
    def _names(self) -> Any:
        names = np.full(self.objects.motion.max(initial=0) + 1, None, object)
        for label in np.flatnonzero(np.bincount(self.objects.motion)).tolist():
            names[label] = self.name(label)
        return pd.Series(names).array

    @cached_property
    def _periods(self) -> np.ndarray:
        """(A + 1, 2) each arena's, and last that of what is in none."""
        return np.array([self.schedule.period(name) for name in (*self.arenas, None)])

    @cached_property
    def _noses(self) -> np.ndarray:
        """Where the nose is not known, as out of sight, the anchor stands in."""
        noses = self.bodies.posture.nose[self.kept]
        if len(noses) and np.isnan(noses).all():
            raise ValueError(
                f"“{self.settings.nose_zones[0]}” goes by the nose, and no object shows a head. "
                "Let the zone go by the centre."
            )
        return np.where(np.isnan(noses), self.paths.pixels[:, :2], self.steadied(noses))

    def _copies(self, name: str, points: Any) -> Iterator[tuple[np.ndarray | slice, np.ndarray]]:
        """A zone or line with the rows that it holds for: all, or those of each arena in turn."""
        if name not in self.settings.repeated:
            yield slice(None), np.array(points)
            return
        if not self.arenas:
            raise ValueError(
                f"“{name}” is to be repeated in every arena, and there are none. Find or draw them."
            )
        copies = list(repeated_in(self.arenas, points).values())
        for place, rows in self._rows_by_arena.items():
            if place != OUTSIDE:
                yield rows, copies[place]

    @cached_property
    def _rows_by_arena(self) -> dict[Any, Any]:
        index = pd.Series(self.arena_index(self.objects.motion))
        return index.groupby(index).indices

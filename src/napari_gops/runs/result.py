"""A segmented clip: how it is measured, written and opened again.

Each method imports what it needs, since OpenCV, PyAV and pandas take longer to load than tracks to segment.
"""

from __future__ import annotations

import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from napari_gops.io.extensions import RUN_EXTENSION
from napari_gops.io.saved.run_file import Shortcuts, read_run, read_shortcuts, write_run
from napari_gops.motion.analysis_settings import Model
from napari_gops.objects.labelling import BACKGROUND
from napari_gops.progress import Progress
from napari_gops.runs.corrections import Correctable
from napari_gops.runs.known_summaries import summary_text, take_summary_text
from napari_gops.runs.segmented import ACTIONS

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from napari_gops.analysis.calibration import Calibration
    from napari_gops.analysis.measurements import Measurements
    from napari_gops.analysis.stabilised import StabilisedView
    from napari_gops.analysis.tables import Tables
    from napari_gops.runs.measuring import Ground, Places


class MotionResult(Correctable):
    """Tracks, their motions and their objects. It never changes: each correction returns a new result."""

    def why_not(self, action: str) -> str | None:
        """Why an action is impossible with this result, and what to do. None if it is possible.

        `action` is "follow", "paint", "split", "refine", "stabilise", "divide" or a kind of export.
        """
        if action in ACTIONS:
            return super().why_not(action)
        from napari_gops.runs.exports import EXPORTS

        if (kind := EXPORTS.get(action)) is None:
            raise ValueError(f'There is no action or export "{action}". Choose from {[*ACTIONS, *EXPORTS]}.')
        return kind.why_not(self)

    @property
    def calibration(self) -> Calibration:
        """The `unit`, pixel `spacing` and frame `times` that measurements are in."""
        from napari_gops.runs.measuring import calibration_of

        return calibration_of(self, self.settings.analysis)

    def calibrated(
        self,
        pixel_size: float | None = None,
        unit: str | None = None,
        frame_interval: float | None = None,
        *,
        ground: Ground | None = None,
        arena_size: float | None = None,
    ) -> Self:
        """Measure in real units. What is not given stays as it was.

        Parameters
        ----------
        pixel_size : float, optional
            A pixel's height, in `unit`.
        unit : str, optional
            Such as "um", "cm" or "m". For `ground` it is metres unless given.
        frame_interval : float, optional
            The seconds from one frame to the next.
        ground : tuple of two (N, 2) arrays, optional
            For an oblique camera: four or more points of the ground as x and y in pixels, and their true
            places. Objects are then measured at their feet.
        arena_size : float, optional
            A round arena's diameter, or another's long side, in `unit`.
        """
        from napari_gops.runs.measuring import calibration_changes

        return self.with_analysis(
            **calibration_changes(self, pixel_size, unit, frame_interval, ground, arena_size)
        )

    def with_analysis(self, **changes: Any) -> Self:
        """Change fields of `settings.analysis`, such as `zones`, `lines` or `smoothing`."""
        before = self.settings.analysis
        analysis = before.changed(**changes)
        if analysis.ground not in (None, before.ground) or analysis.arena_size not in (
            None,
            before.arena_size,
        ):
            from napari_gops.runs.measuring import calibration_of

            calibration_of(self, analysis)  # refuses points that fix no plane, and the size of no arena
        if (
            self.size is not None
            and analysis.drawn_on == before.drawn_on
            and analysis.places != before.places
        ):
            analysis = analysis.changed(
                drawn_on=self.size[:2] if any(analysis.places) or self.settings.arenas else None
            )
        return replace(self, settings=self.settings.model_copy(update={"analysis": analysis}))

    def to_dataframe(self, **changes: Any) -> pd.DataFrame:
        """A row for each object and frame: its place, speed, heading, area and zones.

        Here and in the other tables, `changes` are fields of `AnalysisSettings` that hold for this call.
        """
        return self._tables(changes).frames()

    def summary(self, time_bin: float | None = None, **changes: Any) -> pd.DataFrame:
        """A row for each object or, given a `time_bin` in seconds, for each object and bin."""
        return self._tables(changes | ({} if time_bin is None else {"time_bin": time_bin})).summary(time_bin)

    def crossings(self, line: Places = None, **changes: Any) -> pd.DataFrame:
        """A row for each crossing: motion, frame, time and direction.

        Parameters
        ----------
        line : (N, 2) array or dict of them by name, optional
            x and y in pixels. By default, the result's own lines. "forward" is from left to right, as seen
            from a line's start: down the screen, for one that is drawn from left to right.
        """
        from napari_gops.runs.measuring import named_places

        return self._tables(changes | named_places("line", line)).crossings()

    def visits(self, zones: Places = None, **changes: Any) -> pd.DataFrame:
        """A row for each stay in a zone: motion, zone, start, end and duration.

        Parameters
        ----------
        zones : dict of (N, 2) arrays by name, optional
            Polygons, as x and y in pixels. By default, the result's own zones.
        """
        from napari_gops.runs.measuring import named_places

        return self._tables(changes | named_places("zone", zones)).visits()

    def pairs(self, **changes: Any) -> pd.DataFrame:
        """The distance between each pair of objects, in each frame in which both are seen."""
        return self._tables(changes).pairs()

    def contacts(self, **changes: Any) -> pd.DataFrame:
        """A row for each pair of objects that ever touch: their time in contact, and its bouts."""
        return self._tables(changes).contacts()

    def collective(self, **changes: Any) -> pd.DataFrame:
        """A row for each frame and arena: how many objects it holds, their polarisation and their spread."""
        return self._tables(changes).collective()

    def transitions(self, zones: Places = None, **changes: Any) -> pd.DataFrame:
        """A row for each entry into a zone, with the zone that was entered before it.

        Parameters
        ----------
        zones : dict of (N, 2) arrays by name, optional
            As for `visits`.
        """
        from napari_gops.runs.measuring import named_places

        return self._tables(changes | named_places("zone", zones)).transitions()

    def freezing(self, **changes: Any) -> pd.DataFrame:
        """A row for each bout of freezing: motion, start, end and duration. It reads the video again."""
        return self._tables(changes).freezing()

    def msd(self, max_lag: int | None = None, **changes: Any) -> pd.DataFrame:
        """The mean squared displacement, with a row for each object and lag: lag, msd and n.

        Parameters
        ----------
        max_lag : int, optional
            The longest lag, in frames. By default 100. The column `lag` is in seconds, given a clock.
        """
        return self._tables(changes).msd(max_lag)

    def figure(self, what: str = "heatmap", **changes: Any) -> Figure:
        """A matplotlib figure, as `export` writes it: "heatmap", "rose", "msd-plot" or "lineage"."""
        from napari_gops.runs.figures import FIGURES

        if what not in FIGURES:
            raise ValueError(f'There is no figure "{what}". Choose from {list(FIGURES)}.')
        return FIGURES[what](self, self._tables(changes))

    def flip_heading(self, motion: int, first_frame: int = 0, last_frame: int | None = None) -> Self:
        """Exchange an object's head and tail in these frames, by default all. Both ends count."""
        from napari_gops.runs.headings import flipped

        self._check_object(motion)
        return self._edited(outlines=flipped(self, motion, first_frame, last_frame))

    def measure(self, progress: Progress | None = None) -> Measurements:
        """Each motion's position, speed, rotation and scale in each frame, the background's included."""
        from napari_gops.runs.measuring import measurements_of

        return measurements_of(self, progress or Progress())

    def stabilised(
        self, motion: int = BACKGROUND, progress: Progress | None = None, *, model: Model | None = None
    ) -> StabilisedView:
        """A lazy copy of the clip, with its dtype, channels and planes, in which `motion` stands still.

        Parameters
        ----------
        model : {"auto", "translation", "rigid", "similarity", "affine"}, optional
            How the motion may move. By default, `settings.analysis.drift_model`.
        """
        from napari_gops.runs.measuring import stabilised_view

        self._check_exists(motion)
        self._check_can("stabilise")
        return stabilised_view(self, motion, model, progress or Progress())

    def save(self, path: str | os.PathLike[str], progress: Progress | None = None) -> None:
        """Write a .gops file, which `load` opens. It refers to the video and does not hold it."""
        from napari_gops.runs.attaching import index_text
        from napari_gops.runs.exports import sparing_inputs

        with sparing_inputs(self, Path(path), RUN_EXTENSION):
            write_run(path, self, progress, Shortcuts(summary_text(self), index_text(self.frames)))

    def export(
        self,
        path: str | os.PathLike[str],
        what: str | None = None,
        progress: Progress | None = None,
        *,
        motions: Collection[int] | None = None,
    ) -> None:
        """Write tracks, masks, mattes or another kind of file. By default `path` says which.

        `motions` limits mattes, cutouts and alpha-video to those objects.
        """
        from napari_gops.runs.exports import export

        for motion in () if motions is None else motions:
            self._check_object(motion)
        export(self, path, what, progress, motions)

    def with_video(self, video: Any) -> Self:
        """Attach the clip that the tracks came from, for instance after it has moved."""
        from napari_gops.runs.attaching import fields_from_clip

        return replace(self, **fields_from_clip(self, video))

    def _tables(self, changes: dict[str, Any]) -> Tables:
        from napari_gops.runs.measuring import tables_of

        return tables_of(self, self.settings.analysis.changed(**changes), Progress())


def load(path: str | os.PathLike[str]) -> MotionResult:
    """Open the .gops file at `path`.

    If its video is gone or has changed, the tracks still open, and `frames` is None.
    """
    from napari_gops.runs.attaching import fields_on_reopening

    result = MotionResult(**vars(read_run(path)))
    shortcuts = read_shortcuts(Path(path))
    result = replace(result, **fields_on_reopening(result, shortcuts.packets))
    take_summary_text(result, shortcuts.summary)
    return result

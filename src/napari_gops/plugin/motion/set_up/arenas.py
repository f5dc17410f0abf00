"""The Arenas menu: finding them, laying a grid, drawing and naming them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from magicgui.widgets import ComboBox, LineEdit, SpinBox
from napari.components import ViewerModel
from qtpy.QtWidgets import QMenu

from napari_gops.objects.arenas import arena_grid, carried, home_of, in_reading_order
from napari_gops.plugin.dialogs import ask_to_fill
from napari_gops.plugin.layout import add_action, column, counted, menu_button, wrapped
from napari_gops.plugin.motion.set_up.chosen import ChosenClip
from napari_gops.plugin.motion.set_up.shapes import Place, Points, as_points, unused
from napari_gops.plugin.motion.set_up.sheet import SHAPE_HINTS, Sheet
from napari_gops.plugin.motion.set_up.state import SetUp, with_arenas, with_fields
from napari_gops.plugin.run_controls import RunControls
from napari_gops.progress import Progress

INK = "#0073ff"  # shows on dark and on pale, and is not that of zones or the region
MAX_ACROSS = 48  # the columns of a 1,536-well plate
NAME_HEIGHT = 0.33  # of an arena's height above its middle: inside it, whether it is round or square
GRID_HINT = "Drag a box from the outer edges of the first arena to those of the last."


class ArenaMenu:
    def __init__(self, viewer: ViewerModel, chosen: ChosenClip, run: RunControls) -> None:
        self._chosen = chosen
        self._run = run
        self.button = menu_button(
            "Arenas",
            "Wells, chambers or an open field. No object crosses a wall, and nothing outside counts.",
            self._list,
        )
        self.sheet = Sheet(viewer, chosen, run, "arenas", INK, "center", self._take_edit)
        self._on_trial: dict[str, Points] = {}
        """The grid that is being asked about."""

    def show(self) -> None:
        arenas = self._on_trial or self._chosen.arenas
        self.sheet.show([Place(name, polygon) for name, polygon in arenas.items()])
        if arenas and self.sheet.layer is not None:
            height = min(np.ptp(polygon, axis=0)[1] for polygon in arenas.values())
            self.sheet.layer.text.translation = (-NAME_HEIGHT * height, 0)

    def _list(self, menu: QMenu) -> None:
        no_video = None if self._video() is not None else "Arenas are found in a video, and there is none."
        no_arenas = None if self._chosen.arenas else "There are no arenas yet."
        add_action(menu, "Find", self._find, no_video)
        add_action(menu, "Find a given number…", self._ask_how_many, no_video)
        menu.addAction("Lay a grid", partial(self.sheet.start, "rectangle", GRID_HINT, self._ask_for_grid))
        menu.addSeparator()
        for kind, hint in SHAPE_HINTS.items():
            title = f"Draw {'an' if kind == 'ellipse' else 'a'} {kind}"
            menu.addAction(title, partial(self.sheet.start, kind, hint.format("arena")))
        menu.addSeparator()
        add_action(menu, "Move or delete", self.sheet.start_editing, no_arenas)
        add_action(menu, "Rename…", self._rename, no_arenas)
        add_action(menu, "Clear", self._clear, no_arenas)

    def _video(self) -> Callable[[], Any] | None:
        """What gives the clip, which can be slow to open, or None."""
        session = self._chosen.session
        if session is not None:
            frames = session.result.frames
            return None if frames is None else lambda: frames
        source = self._chosen.canvas.source
        assert source is not None
        return source.clip if source.is_video else source.video if source.videos else None

    def _ask_how_many(self) -> None:
        number = SpinBox(value=max(1, len(self._chosen.arenas)), min=1, max=MAX_ACROSS**2, label="Arenas")
        if ask_to_fill(self.button.native, "How many arenas are there?", column(number, labels=True)):
            self._find(number.value)

    def _find(self, n_arenas: int | None = None) -> None:
        video = self._video()
        assert video is not None
        take = partial(self._replace, self._chosen.set_up, self._chosen.size, "Found")

        def find(progress: Progress) -> dict[str, Points]:
            from napari_gops.runs.arenas import find_arenas

            found = find_arenas(video(), n_arenas, progress=progress)
            return {name: as_points(polygon) for name, polygon in found.items()}

        self._run.start(find, take)

    def _ask_for_grid(self, box: Place) -> None:
        rows = SpinBox(value=4, min=1, max=MAX_ACROSS, label="Rows")
        columns = SpinBox(value=6, min=1, max=MAX_ACROSS, label="Columns")
        shape = ComboBox(choices=["Round", "Square"], label="Shape")
        walls = SpinBox(
            value=0,
            max=90,
            label="Walls (%)",
            tooltip=wrapped("How much of the way from one arena's middle to the next is wall."),
        )
        fields = column(rows, columns, shape, walls, labels=True)

        def try_out() -> None:
            self._on_trial = _grid(box, rows.value, columns.value, shape.value == "Round", walls.value / 100)
            self.show()

        try_out()
        fields.changed.connect(try_out)
        is_accepted = ask_to_fill(self.button.native, "The grid", fields)
        grid = self._on_trial
        self._on_trial = {}
        if is_accepted:
            self._replace(self._chosen.set_up, self._chosen.size, "Laid", grid)

    def _replace(
        self, set_up: SetUp, size: tuple[int, ...] | None, verb: str, arenas: dict[str, Points]
    ) -> None:
        n_before = len(set_up.result.arenas)
        _give(set_up, size, arenas)
        first, *others = arenas
        said = f"{verb} {counted(len(arenas), 'arena')}, {first}" + (f" to {others[-1]}" if others else "")
        self._run.say(f"{said}, in place of the {n_before} before." if n_before else f"{said}.")

    def _take_edit(self, places: list[Place]) -> None:
        if any(place.is_line or not np.ptp(place.points, axis=0).all() for place in places):
            raise ValueError("An arena needs an area. Drag a rectangle or an ellipse, or draw a polygon.")
        self._take(named_arenas(places))

    def _rename(self) -> None:
        arenas = self._chosen.arenas
        old = ComboBox(choices=list(arenas), value=self.sheet.selected or next(iter(arenas)), label="Arena")
        new = LineEdit(label="New name")
        if not ask_to_fill(self.button.native, "Rename an arena", column(old, new, labels=True)):
            return
        name = new.value.strip() or old.value
        with self._run.reporting_errors():
            if name != old.value and name in arenas:
                raise ValueError(f"Another arena is called “{name}”. Choose another name.")
            self._take({name if own == old.value else own: polygon for own, polygon in arenas.items()})

    def _clear(self) -> None:
        with self._run.reporting_errors():
            self._take({})

    def _take(self, arenas: dict[str, Points]) -> None:
        before = self._chosen.analysis
        _give(self._chosen.set_up, self._chosen.size, arenas)
        if not arenas:
            said = ["There are no arenas now."]
            said += ["The scale went with them."] * (before.arena_size is not None)
            said += ["Zones and lines now hold only where they were drawn."] * bool(before.repeated)
            self._run.say(" ".join(said))


def named_arenas(places: Sequence[Place]) -> dict[str, Points]:
    """With a new arena, all are named in reading order, but for those that have names of their own.

    Moving or deleting one renames none.
    """
    old = [place for place in places if place.name]
    if len(old) < len(places):
        own = {place.points: place.name for place in set(old) - set(_in_order(old))}
        places = [
            Place(own.get(place.points) or unused(place.name, own.values()), place.points)
            for place in _in_order(places)
        ]
    arenas: dict[str, Points] = {}
    for place in places:
        arenas[unused(place.name, arenas)] = place.points
    return arenas


def _in_order(places: Sequence[Place]) -> list[Place]:
    named = in_reading_order([place.points for place in places])
    return [Place(name, tuple(map(tuple, polygon.tolist()))) for name, polygon in named.items()]


def _grid(box: Place, n_rows: int, n_columns: int, is_round: bool, walls: float) -> dict[str, Points]:
    """The box has no wall round it, only those between the arenas."""
    low = np.min(box.points, axis=0)
    high = np.max(box.points, axis=0)
    half_wall = walls / 2 * (high - low) / (np.array([n_columns, n_rows]) - walls)
    cells = arena_grid([*(low - half_wall), *(high + half_wall)], n_rows, n_columns, is_round=is_round)
    return {name: as_points(cell + walls * (cell.mean(0) - cell)) for name, cell in cells.items()}


def _give(set_up: SetUp, size: tuple[int, ...] | None, arenas: dict[str, Points]) -> None:
    settings = with_arenas(set_up.result, arenas)
    analysis = settings.analysis
    drawn_on = size if arenas or any(analysis.places) else None
    changes = {
        kind: {
            name: _carried(points, set_up.result.arenas, arenas) if name in analysis.repeated else points
            for name, points in getattr(analysis, kind).items()
        }
        for kind in ("zones", "lines")
    }
    set_up.take(with_fields(settings, analysis=analysis.changed(**changes, drawn_on=drawn_on)))


def _carried(points: Points, before: dict[str, Points], after: dict[str, Points]) -> Points:
    """A repeated zone keeps its place within its arena, or moving that arena would move all its copies."""
    if not before:
        return points
    name = home_of(points, before)
    if before[name] in after.values():
        return points
    return as_points(carried(points, before[name], after.get(name) or after[home_of(points, after)]))

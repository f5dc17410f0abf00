"""The Zones menu: drawing zones and counting lines, and saying what each is for."""

from functools import partial
from typing import Any

import numpy as np
import shapely
from magicgui.widgets import CheckBox, LineEdit, Widget
from napari.components import ViewerModel
from qtpy.QtWidgets import QMenu

from napari_gops.motion.analysis_settings import ROLES
from napari_gops.plugin.dialogs import ask_to_fill
from napari_gops.plugin.layout import add_action, menu_button, menu_text, wrapped
from napari_gops.plugin.motion.set_up.chosen import ChosenClip
from napari_gops.plugin.motion.set_up.shapes import Place, as_points, unused
from napari_gops.plugin.motion.set_up.sheet import SHAPE_HINTS, Sheet
from napari_gops.plugin.run_controls import RunControls

INK = "#ff3dd2"  # shows on dark and on pale, and is no motion's colour
LINE_HINT = "Drag from one end of the line to the other."
CENTRE = 0.5  # of an arena's width and height, as is usual for an open field
ROLE_WORDS = {
    "repeated": ("Repeat in every arena", "It holds at the same place in each arena, as one column."),
    "nose_zones": ("By the nose", "An animal is in it while its nose is, as at a novel object."),
    "arms": ("Arm of a maze", "Alternations are counted among the zones that are arms."),
}
Roles = set[str]
Drawing = list[tuple[Place, Roles]]


class ZoneMenu:
    def __init__(self, viewer: ViewerModel, chosen: ChosenClip, run: RunControls) -> None:
        self._chosen = chosen
        self._run = run
        self.button = menu_button("Zones", "Draw a zone, or a line to count crossings of.", self._list)
        self.sheet = Sheet(viewer, chosen, run, "zones", INK, "lower_left", self._take_edit)

    def show(self) -> None:
        self.sheet.show([place for place, _ in self._drawing])

    @property
    def _drawing(self) -> Drawing:
        analysis = self._chosen.analysis
        places = [Place(name, zone) for name, zone in analysis.zones.items()]
        places += [Place(name, line, is_line=True) for name, line in analysis.lines.items()]
        return [
            (place, {role for role in _roles_for(place) if place.name in getattr(analysis, role)})
            for place in places
        ]

    def _list(self, menu: QMenu) -> None:
        for kind, hint in SHAPE_HINTS.items():
            menu.addAction(kind.capitalize(), partial(self.sheet.start, kind, hint.format("zone")))
        menu.addAction("Line to count at", partial(self.sheet.start, "line", LINE_HINT))
        no_arenas = None if self._chosen.arenas else "Find or draw the arenas first."
        add_action(menu, "Centre of each arena", self._add_centre, no_arenas)
        menu.addSeparator()
        drawing = self._drawing
        nothing = None if drawing else "There are no zones or lines yet."
        for index, (place, _) in enumerate(drawing):
            menu.addAction(f"Change “{menu_text(place.name)}”…", partial(self._change, index))
        add_action(menu, "Move or delete", self.sheet.start_editing, nothing)
        add_action(menu, "Clear", partial(self._take, []), nothing)

    def _add_centre(self) -> None:
        arenas = self._chosen.arenas
        polygon = np.array(next(iter(arenas.values())))
        middle = shapely.get_coordinates(shapely.Polygon(polygon).centroid)
        centre = Place("centre", as_points(middle + CENTRE * (polygon - middle)))
        self._run.say("The centre has half of each arena's width and height.")
        self._take([*self._drawing, (centre, {"repeated"})])

    def _take_edit(self, places: list[Place]) -> None:
        """A shape keeps its roles when it is moved, or renamed in napari's table of features."""
        before = self._drawing
        drawing: Drawing = []
        for place in places:
            if place.name:
                alike = [roles for old, roles in before if (old.name, old.is_line) == place[::2]]
                alike += [roles for old, roles in before if old.points == place.points]
                drawing.append((place, next(iter(alike), set())))
                continue
            name = unused("line" if place.is_line else "zone", [old.name for old in places])
            if answer := self._ask(place._replace(name=name), self._usual_roles(place), is_new=True):
                drawing.append(answer)
        self._take(drawing)

    def _usual_roles(self, place: Place) -> Roles:
        """What reaches into several arenas, such as half of a plate, is not meant for each."""
        arenas = [shapely.make_valid(shapely.Polygon(arena)) for arena in self._chosen.arenas.values()]
        shape = shapely.MultiPoint(place.points).convex_hull
        size = shapely.length if place.is_line else shapely.area
        shares = size(shapely.intersection(shape, arenas))
        is_in_one = len(arenas) > 1 and shares.max() > shares.sum() / 2
        return {"repeated"} if is_in_one else set()

    def _change(self, index: int) -> None:
        drawing = self._drawing
        if answer := self._ask(*drawing[index], is_new=False):
            drawing[index] = answer
            self._take(drawing, last=index)

    def _ask(self, place: Place, roles: Roles, *, is_new: bool) -> tuple[Place, Roles] | None:
        """For its name and its roles. None if the user cancels."""
        name = LineEdit(value=place.name)
        name.native.selectAll()
        boxes = {
            role: CheckBox(
                text=ROLE_WORDS[role][0], tooltip=wrapped(ROLE_WORDS[role][1]), value=role in roles
            )
            for role in _roles_for(place)
            if role in roles or self._applies(role)
        }
        reverse = CheckBox(text="Turn its arrow round")
        fields: list[Widget] = [name, *boxes.values(), *[reverse] * (place.is_line and not is_new)]
        if not ask_to_fill(self.button.native, f"Name the {'line' if place.is_line else 'zone'}", *fields):
            return None
        points = place.points[::-1] if reverse.value else place.points
        named = Place(name.value.strip() or place.name, points, place.is_line)
        return named, {role for role, box in boxes.items() if box.value}

    def _applies(self, role: str) -> bool:
        if role == "repeated":
            return len(self._chosen.arenas) > 1
        return role == "arms" or (self._chosen.size is not None and self._chosen.canvas.plane.is_flat)

    def _take(self, drawing: Drawing, last: int | None = None) -> None:
        """A name that is taken gets a number. The shape at `last` yields to all others."""
        names: dict[int, str] = {}
        for index in sorted(range(len(drawing)), key=lambda index: index == last):
            names[index] = unused(drawing[index][0].name, names.values())
        changes: dict[str, Any] = {"zones": {}, "lines": {}, **{role: [] for role in ROLES}}
        for index, (place, roles) in enumerate(drawing):
            changes["lines" if place.is_line else "zones"][names[index]] = place.points
            for role in roles:
                changes[role].append(names[index])
        with self._run.reporting_errors():
            self._chosen.draw(**changes)


def _roles_for(place: Place) -> tuple[str, ...]:
    return ("repeated",) if place.is_line else ROLES

"""What follows from the zones and lines: their copies in other arenas, and each line's arrow and counts."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from napari_gops.motion.settings import MotionSettings
from napari_gops.objects.arenas import home_of, repeated_in
from napari_gops.plugin.motion.set_up.shapes import Place, as_points

ARROW_LENGTH = 0.2  # of the line's
HEAD = 0.35  # of the arrow's length
ARROWS = "→↘↓↙←↖↑↗"  # clockwise on screen from +x


def guides(settings: MotionSettings, summary: pd.DataFrame | None) -> list[Place]:
    """The names of these are the words to show. `summary` gives the counts, once they are measured."""
    analysis = settings.analysis
    places = []
    for name, zone in analysis.zones.items():
        copies = _copies(settings, name, zone)
        places += [Place("", as_points(copy)) for _, copy, is_drawn in copies if not is_drawn]
    for name, line in analysis.lines.items():
        for arena, copy, is_drawn in _copies(settings, name, line):
            arrow = _arrow(copy)
            places += [Place("", as_points(copy), is_line=True)] * (not is_drawn)
            places.append(Place("", as_points(arrow), is_line=True))
            if summary is not None and f"forward_{name}" in summary:
                rows = summary if arena is None else summary[summary["arena"] == arena]
                places.append(
                    _counts(arrow, *(rows[f"{way}_{name}"].sum() for way in ("forward", "backward")))
                )
    return places


def _copies(
    settings: MotionSettings, name: str, points: object
) -> Iterator[tuple[str | None, np.ndarray, bool]]:
    """Each with its arena, and whether it is the one that was drawn."""
    drawn = np.array(points)
    if name not in settings.analysis.repeated or not settings.arenas:
        yield None, drawn, True
        return
    home = home_of(drawn, settings.arenas)
    for arena, copy in repeated_in(settings.arenas, drawn).items():
        yield arena, copy, arena == home


def _arrow(line: np.ndarray) -> np.ndarray:
    """A path from the middle of the line's longest step, forward across it: foot, tip, barb, tip, barb."""
    steps = np.diff(line, axis=0)
    longest = np.linalg.norm(steps, axis=1).argmax()
    along = ARROW_LENGTH * steps[longest]
    forward = np.array([-along[1], along[0]])
    foot = line[longest] + steps[longest] / 2
    tip = foot + forward
    barbs = [tip - HEAD * (forward + side * along / 2) for side in (-1, 1)]
    return np.array([foot, tip, barbs[0], tip, barbs[1]])


def _counts(arrow: np.ndarray, n_forward: int, n_backward: int) -> Place:
    """The words stand on a shape too small to be seen, across the line from its arrow."""
    foot, tip = arrow[:2]
    way = round(np.arctan2(*(tip - foot)[::-1]) / (np.pi / 4))
    words = f"{ARROWS[way % 8]}{n_forward:.0f} {ARROWS[(way + 4) % 8]}{n_backward:.0f}"
    place = foot - (tip - foot)
    return Place(words, as_points([place, place + 0.02]), is_line=True)

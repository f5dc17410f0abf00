"""The menu that adds, confirms and removes the divisions of the chosen object."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations

from qtpy.QtWidgets import QMenu

from napari_gops.plugin.layout import add_action, menu_text
from napari_gops.plugin.motion.overview import Overview
from napari_gops.plugin.motion.session import Session
from napari_gops.plugin.run_controls import RunControls

NEAREST = 4  # objects that are offered as daughters, and as mothers
Family = tuple[int, tuple[int, ...]]
"""A mother and her daughters. With one daughter, the rest of the mother's track is the other."""


def list_divisions(menu: QMenu, session: Session, run: RunControls) -> None:
    result = session.result
    chosen = session.chosen[0]

    def add(mother: int, daughters: tuple[int, ...]) -> None:
        with run.reporting_errors():
            session.correct(session.result.add_division(mother, daughters))
            run.say(f"{_in_words(session, mother, _daughters(session, mother))}.")

    def remove(mother: int) -> None:
        with run.reporting_errors():
            session.correct(session.result.remove_division(mother), choose=mother)
            run.say(f"{result.name(mother)} does not divide there, and goes on as the likelier daughter.")

    for mother in filter(None, (chosen, result.parents.get(chosen))):
        if daughters := _daughters(session, mother):
            words = menu_text(_in_words(session, mother, daughters))
            menu.addAction(f"Remove: {words}", partial(remove, mother))
            menu.addAction(f"Confirm: {words}", partial(add, mother, daughters))
    menu.addSeparator()
    if session.overview is not None and session.is_surveyed:
        for family in _possible(session, session.overview, chosen):
            menu.addAction(f"Add: {menu_text(_in_words(session, *family))}", partial(add, *family))
    if menu.isEmpty():
        add_action(
            menu,
            "No daughter or mother is in sight",
            menu.close,
            "A daughter is an object that begins after its mother does. Cut one if need be.",
        )


def _possible(session: Session, overview: Overview, chosen: int) -> Iterator[Family]:
    """The likeliest new divisions: those that give birth to the chosen object, then those of its own."""
    born = overview.span(chosen).start
    if born > 0 and chosen not in session.result.parents:
        place = overview.objects.position[overview.row_near(chosen, born)]
        older = (m for m in overview.nearest(place, born - 1, 4 * NEAREST) if overview.span(m).start < born)
        for mother in list(older)[:NEAREST]:
            if overview.span(mother).stop > born:
                yield mother, (chosen,)
            else:
                yield from (pair for pair in _families(session, overview, mother, born) if chosen in pair[1])
    yield from _families(session, overview, chosen, session.frame)


def _families(session: Session, overview: Overview, mother: int, frame: int) -> Iterator[Family]:
    """A daughter that begins while the mother lives splits off. After her end, it needs a sister."""
    parents = session.result.parents
    free = [m for m in overview.born_near(mother, frame, 4 * NEAREST) if m not in parents][:NEAREST]
    later = [m for m in free if overview.span(m).start >= overview.span(mother).stop]
    if mother not in parents.values():
        yield from ((mother, tuple(sorted(pair))) for pair in combinations(later, 2))
    yield from ((mother, (daughter,)) for daughter in free if daughter not in later)


def _daughters(session: Session, mother: int) -> tuple[int, ...]:
    return tuple(sorted(child for child, parent in session.result.parents.items() if parent == mother))


def _in_words(session: Session, mother: int, daughters: tuple[int, ...]) -> str:
    result = session.result
    frame = min(result.foreground.frame[result.foreground.rows_of(daughter).start] for daughter in daughters)
    names = [result.name(daughter) for daughter in daughters]
    if len(names) == 1:
        return f"{names[0]} splits off {result.name(mother)} at frame {frame}"
    return f"{result.name(mother)} divides into {' and '.join(names)} at frame {frame}"

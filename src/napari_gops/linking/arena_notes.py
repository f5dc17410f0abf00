"""What the user should hear about the arenas, with each note once and the arenas that it is about."""

from collections.abc import Sequence

from napari_gops.linking.notes import kind_of
from napari_gops.objects.layout import Layout

SLEEPER = "An animal never moves, and was found by its look alone. Check that it is one."
SURPLUS = "There seem to be more animals than the number per arena, and those seen least are left out."


def of_counts(layout: Layout, counts: Sequence[int], n_left_out: int) -> list[str]:
    """`counts` are the objects of each arena, after any were left out for the count of them all."""
    found = list(zip(layout.names, counts, strict=True))
    notes = []
    if empty := [name for name, count in found if not count]:
        notes.append(
            f"No animal was found in {', '.join(empty)}. If there is one, raise the sensitivity or teach a "
            "detector."
        )
    if short := [name for name, count in found if 0 < count < (layout.per_arena or 0)]:
        notes.append(f"Fewer than {layout.per_arena} animals were found in {', '.join(short)}.")
    if n_left_out:
        notes.append(
            f"{sum(counts) + n_left_out:,} objects were found in the arenas, and the {n_left_out:,} seen "
            "least are left out. Give the number per arena instead of that for all."
        )
    return notes


def gathered(layout: Layout, notes: Sequence[list[str]]) -> list[str]:
    """From each arena's own notes. Of those that differ only in their numbers, the first stands for all."""
    kinds: dict[str, dict[str, str]] = {}
    for name, own in zip(layout.names, notes, strict=True):
        for note in own:
            kinds.setdefault(kind_of(note), {})[name] = note
    said = []
    for texts in kinds.values():
        first, *others = texts
        if len(set(texts.values())) == 1:
            said.append(f"{', '.join(texts)}: {texts[first]}")
        else:
            said.append(f"{first}: {texts[first]} Likewise in {', '.join(others)}.")
    return said

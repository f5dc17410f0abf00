"""The order of a recording's parts, by their names."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path

from napari_gops.io.clips.frame_names import listed
from napari_gops.io.extensions import natural_key

_GOPRO = re.compile(r"G(?:OPR|[HLPSX](?P<chapter>\d\d))(?P<recording>\d{4})", re.IGNORECASE)
"""GH020123 is the second part of recording 123. Older cameras call the first part GOPR0123."""
SKIPS = range(2, 10)  # rises of a counter that pass over some parts; a time of day in a name rises by more


def in_recorded_order(paths: Iterable[Path]) -> list[Path]:
    """part2 comes before part10, and GoPro's GH020001 before GH010002."""
    return sorted(paths, key=lambda path: natural_key(_telling_name(path)))


def in_likely_order(paths: Sequence[Path]) -> list[Path]:
    """For files in the order of a user's clicks, which is kept only if their numbers give none."""
    return in_recorded_order(paths) if _are_numbered(paths) else list(paths)


def describe_parts(paths: Sequence[Path]) -> str:
    return f"One recording of {len(paths):,} files: {listed([path.name for path in paths])}."


def _are_numbered(paths: Iterable[Path]) -> bool:
    """Whether they differ only in their numbers, which then say their order."""
    return len({re.sub(r"\d+", "#", _telling_name(path).casefold()) for path in paths}) == 1


def order_notes(paths: Sequence[Path]) -> list[str]:
    """A shell and Python's `sorted` both put part10 before part2, and a part is easily left behind."""
    if not _are_numbered(paths):
        return []
    swapped = (pair for pair in pairwise(paths) if in_recorded_order(pair) != list(pair))
    if pair := next(swapped, None):
        return [
            f"The files are joined in the order given, with {pair[0].name} before {pair[1].name}. If that is "
            "wrong, give them in the order of their numbers."
        ]
    if skips := [f"{one.name} to {other.name}" for one, other in pairwise(paths) if _skips(one, other)]:
        return [
            f"The files' numbers skip from {listed(skips)}. If a part is missing there, all later times are "
            "too early, and objects may change their names."
        ]
    return []


def _skips(one: Path, other: Path) -> bool:
    before, after = (map(int, re.findall(r"\d+", _telling_name(path))) for path in (one, other))
    rises = [new - old for old, new in zip(before, after, strict=True) if new != old]
    return len(rises) == 1 and rises[0] in SKIPS


def _telling_name(path: Path) -> str:
    if match := _GOPRO.fullmatch(path.stem):
        path = path.with_stem(f"GOPR{match['recording']}-{match['chapter'] or 0}")
    return str(path)

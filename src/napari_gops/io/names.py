"""Matching names that look the same. macOS stores an accent apart from its letter, and keyboards do not."""

import re
from collections.abc import Callable, Collection
from unicodedata import normalize


def composed(name: str) -> str:
    return normalize("NFC", name)


def caseless(name: str) -> str:
    return composed(composed(name).casefold())


def key_among(names: Collection[str]) -> Callable[[str], str]:
    """What to compare a name with these by: how it looks or, if two of them look alike, how it is stored."""
    return _as_seen if len(set(map(_as_seen, names))) == len(set(names)) else str


def _as_seen(name: str) -> str:
    """Spreadsheets and macOS also put spaces that do not break into names."""
    return re.sub(r"\s", " ", composed(name))

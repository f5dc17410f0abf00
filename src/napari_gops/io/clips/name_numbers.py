"""The numbers in the names of a folder's files. A dot may be a decimal point, or may part two counts."""

import re
from collections import defaultdict
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from napari_gops.io.names import caseless

Number = int | Decimal
_DOTTED = r"\d+(?:\.\d+)*"


class Name(NamedTuple):
    pattern: str
    """With # for each number."""
    numbers: tuple[Number, ...]

    @property
    def order(self) -> list[tuple[str, Number]]:
        """Sorts 2 before 10, and 0.25 before 0.5."""
        return list(zip(self.pattern.split("#"), (*self.numbers, -1), strict=True))


def read_names(files: list[Path]) -> dict[Path, Name]:
    stems = {file: caseless(file.stem).replace("#", "_") for file in files}
    groups: dict[str, dict[Path, list[str]]] = defaultdict(dict)
    for file, stem in stems.items():
        groups[re.sub(_DOTTED, "#", stem)][file] = re.findall(_DOTTED, stem)
    names = {}
    for pattern, group in groups.items():
        first, *texts = pattern.split("#")
        decimal = [_are_decimals(set(field)) for field in zip(*group.values(), strict=True)]
        for file, tokens in group.items():
            own, numbers = first, list[Number]()
            for token, is_decimal, text in zip(tokens, decimal, texts, strict=True):
                parts: list[Number] = [Decimal(token)] if is_decimal else [*map(int, token.split("."))]
                own += ".".join("#" * len(parts)) + text
                numbers += parts
            names[file] = Name(own, tuple(numbers))
    return names


def _are_decimals(tokens: set[str]) -> bool:
    fractions = {token.partition(".")[2] for token in tokens}
    if fractions == {""} or any("." in fraction for fraction in fractions):  # whole, or a date
        return False
    if len(widths := set(map(len, fractions))) > 1:  # 1.9 and then 1.10 is a count
        return not any(len(fraction) > max(1, min(widths)) and fraction[-1] == "0" for fraction in fractions)
    # Their order is the same either way. Fractions fill the unit, and channels or seconds stop short of it.
    values = sorted(map(int, fractions))
    step = min((after - before for before, after in pairwise(values)), default=0)
    return values[0] + 10 ** widths.pop() - values[-1] <= 2 * step

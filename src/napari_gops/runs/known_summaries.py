"""The summaries that have been measured. A saved run keeps its own, so that the dock can show it at once.

A known summary only stands in while a result is measured again. No export and no script is given one.
"""

from __future__ import annotations

import json
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from napari_gops.runs.segmented import Segmented
from napari_gops.version import __version__

if TYPE_CHECKING:
    import pandas as pd

_texts: WeakKeyDictionary[Segmented, str] = WeakKeyDictionary()
"""Any change makes a new result, which has none."""


def remember_summary(result: Segmented, summary: pd.DataFrame) -> None:
    columns = {
        name: {
            "type": str(column.dtype),
            "values": column.astype(object).where(column.notna(), None).tolist(),
        }
        for name, column in summary.items()
    }
    _texts[result] = json.dumps({"basis": _basis(result), "columns": columns})


def known_summary(result: Segmented) -> pd.DataFrame | None:
    import pandas as pd

    if (text := _texts.get(result)) is None:
        return None
    with suppress(ValueError, TypeError, KeyError, AttributeError):  # it can always be measured
        saved = json.loads(text)
        if saved["basis"] == _basis(result):
            columns = saved["columns"].items()
            return pd.DataFrame({name: pd.Series(own["values"], dtype=own["type"]) for name, own in columns})
    return None


def summary_text(result: Segmented) -> str | None:
    return _texts.get(result)


def take_summary_text(result: Segmented, text: str | None) -> None:
    if text is not None:
        _texts[result] = text


def _basis(result: Segmented) -> list[Any]:
    """What a summary depends on, and a saved run does not hold. A file's folder can decide its trials."""
    from napari_gops.runs.trials import trials_of

    trials = trials_of(result, result.settings.analysis.trials)
    return [__version__, result.frames is not None, [trial.model_dump_json() for trial in trials]]

"""What a recording's trials say about each of its arenas."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_gops.motion.analysis_settings import Trial, arena_key


@dataclass(frozen=True, eq=False)
class Schedule:
    trials: Sequence[Trial]
    """Those of one recording."""
    clock: np.ndarray
    first_frame: int
    """Where a trial without a start begins."""

    @property
    def headings(self) -> list[str]:
        return list(dict.fromkeys(heading for trial in self.trials for heading in trial.columns))

    def columns(self, arena: str | None) -> dict[str, str]:
        return {heading: text for trial in self._of(arena) for heading, text in trial.columns.items() if text}

    def period(self, arena: str | None) -> tuple[float, float]:
        """The times at which measuring begins and ends."""
        starts = [self.clock[0] + trial.start for trial in self._of(arena) if trial.start is not None]
        lengths = [trial.length for trial in self._of(arena) if trial.length is not None]
        start = float(starts[-1] if starts else self.clock[self.first_frame])
        return start, start + (lengths[-1] if lengths else np.inf)

    @cached_property
    def _by_arena(self) -> dict[str | None, list[Trial]]:
        found: dict[str | None, list[Trial]] = {}
        for trial in self.trials:
            found.setdefault(arena_key(trial.arena), []).append(trial)
        return found

    def _of(self, arena: str | None) -> list[Trial]:
        """From the most general to the most particular."""
        own = [*self._by_arena.get(None, []), *(self._by_arena.get(arena_key(arena), []) if arena else [])]
        return sorted(own, key=lambda trial: (trial.arena is not None, trial.file is not None))

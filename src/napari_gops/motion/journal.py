"""Where a pass over a long clip leaves each window's work, so that a killed run can carry on."""

from collections.abc import Iterator

import numpy as np

WINDOW = 1024  # frames: some seconds of work, beside which writing it down costs little

Arrays = dict[str, np.ndarray]


class Journal:
    """This one keeps nothing. `io.saved.journal` has the one that does."""

    def kept(self, step: str) -> Iterator[Arrays]:
        """The windows that an earlier run finished, in order."""
        return iter(())

    def keep(self, step: str, window: Arrays) -> None:
        """The next window."""


NO_JOURNAL = Journal()

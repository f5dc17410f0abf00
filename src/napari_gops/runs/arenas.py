"""Finding a recording's arenas."""

from typing import Any

import numpy as np

from napari_gops.progress import Progress


def find_arenas(
    video: Any, n_arenas: int | None = None, *, progress: Progress | None = None
) -> dict[str, np.ndarray]:
    """Find the wells, chambers, tubes or open field of a `video`. `n_arenas` and `progress` are optional."""
    raise NotImplementedError

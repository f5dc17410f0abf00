"""Which row of a table of features describes which image."""

from collections import defaultdict
from pathlib import PurePosixPath

import numpy as np

from napari_gops.io.names import key_among
from napari_gops.io.stills.feature_tables import OBJECT_HEADINGS, FeatureTable
from napari_gops.io.stills.images import Stills
from napari_gops.io.stills.label_images import LabelledObjects

N_NAMED = 3  # in a note


class FeatureTiles(Stills):
    """For features that come without images: each row is pictured as a square of grey cells."""

    def __init__(self, table: FeatureTable) -> None:
        known = np.ma.masked_invalid(table.rows)
        self._shades = ((known - known.min(0)) / known.ptp(0)).filled(0).astype(np.float32)
        self._side = int(np.ceil(np.sqrt(table.rows.shape[1])))
        super().__init__(table.rows, table.names or list(map(str, range(len(table.rows)))), [(1, 1)])

    def read(self, index: int) -> np.ndarray:
        cells = np.resize(self._shades[index], (self._side, self._side))
        return np.kron(cells, np.ones((-(-96 // self._side),) * 2, np.float32))


def match_rows(table: FeatureTable, stills: Stills) -> tuple[np.ndarray, list[str]]:
    """(N,) The row of each image, or −1 for none, and notes on how they were matched."""
    names, count = table.names, len(table.rows)
    if isinstance(stills, FeatureTiles):
        return np.arange(count), []
    if isinstance(stills, LabelledObjects):
        if table.heading not in OBJECT_HEADINGS:
            # napari gives a Labels layer's first row to the background, and then one to each label.
            names = list(map(str, range(count))) if str(count - 1) == stills.names[-1] else None
    elif stills.files is None:
        names = None
    if names is not None:
        rows = _by_name(names, stills.names)
        if (rows >= 0).any():
            spare = [names[row] for row in np.setdiff1d(np.arange(count), rows) if names[row] != "0"]
            return rows, [f"Rows of features that name no image: {_some(spare)}"] * bool(spare)
        if not all(map(str.isdigit, names)):
            raise ValueError(
                f"The features are named {_some(names)}, but the images {_some(stills.names)}. "
                "Name each row by its image, or remove the names to match them in order."
            )
    if count != len(stills):
        raise ValueError(
            f"There are {count:,} rows of features for {len(stills):,} images. "
            "Give one row for each image, or add a column of their file names."
        )
    note = f"The rows of features were matched with the files in this order: {_some(stills.names)}"
    return np.arange(count), [note] * (stills.files is not None)


def _by_name(row_names: list[str], image_names: list[str]) -> np.ndarray:
    """A row may give a longer or a shorter path than the image's, with or without its extension."""
    images = defaultdict(list)
    key = key_among(image_names)
    for index, name in enumerate(image_names):
        path = PurePosixPath(key(name))
        for parts in {path.parts, (*path.parent.parts, path.stem)}:
            for start in range(len(parts)):
                images[parts[start:]].append((index, start == 0))
    rows = np.full(len(image_names), -1)
    for row, name in enumerate(row_names):
        parts = PurePosixPath(key(name).replace("\\", "/")).parts
        for start in range(len(parts)):
            matches = images.get(parts[start:], [])
            whole = [index for index, is_whole in matches if is_whole]
            if candidates := whole or [index for index, _ in matches if start == 0]:
                if len(candidates) > 1 or rows[candidates[0]] >= 0:
                    raise ValueError(
                        f"The features named {name} do not belong to one image alone. "
                        "Name each row by its image's path within the folder."
                    )
                rows[candidates[0]] = row
                break
    return rows


def _some(names: list[str]) -> str:
    return ", ".join(names[:N_NAMED]) + f" and {len(names) - N_NAMED:,} more" * (len(names) > N_NAMED)

"""A run's finished windows, as files in a hidden folder beside its results."""

import shutil
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from napari_gops.io.atomic import atomic_path, make_folder
from napari_gops.io.saved.archive import read_arrays, write_arrays
from napari_gops.motion.journal import Arrays, Journal
from napari_gops.progress import Progress

_SEAL = "seal"


class FolderJournal(Journal):
    """`recipe` is a digest of all that shapes the work. Another recipe's windows are never read."""

    def __init__(self, output: Path, recipe: str) -> None:
        self._folder, self._recipe = output.with_name(f".{output.name}.windows"), recipe[:16]
        self._counts: Counter[str] = Counter()
        self.n_taken = 0
        """The windows that came from an earlier run."""

    def kept(self, step: str) -> Iterator[Arrays]:
        while True:
            try:
                window = _read(self._next(step))
            except Exception:  # it is missing, or damaged in any of the ways that a zip file can be
                return
            self._counts[step] += 1
            self.n_taken += 1
            yield window

    def keep(self, step: str, window: Arrays) -> None:
        path = self._next(step)
        with suppress(OSError):  # a run that cannot leave its windows only cannot be carried on
            make_folder(self._folder)
            with atomic_path(path) as draft, zipfile.ZipFile(draft, "w") as archive:
                write_arrays(archive, window | {_SEAL: _seal(path, window)}, Progress())
        self._counts[step] += 1

    def remove(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _next(self, step: str) -> Path:
        return self._folder / f"{self._recipe}-{step}-{self._counts[step]}.part"


def _read(path: Path) -> Arrays:
    with zipfile.ZipFile(path) as archive:
        window = read_arrays(archive)
    if window.pop(_SEAL) != _seal(path, window):
        raise ValueError(f"{path.name} is not as it was written.")
    return window


def _seal(path: Path, window: Arrays) -> np.ndarray:
    """A zip file's own checksums do not tell that an array is missing, or that the window is another."""
    checksum = zlib.crc32(path.name.encode())
    for name, array in window.items():
        checksum = zlib.crc32(f"{name} {array.dtype.str} {array.shape}".encode(), checksum)
        checksum = zlib.crc32(array.tobytes(), checksum)
    return np.array(checksum)

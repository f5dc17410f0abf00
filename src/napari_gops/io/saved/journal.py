"""A run's finished windows, as files in a hidden folder beside its results."""

import shutil
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from napari_gops.io.atomic import atomic_path, make_folder
from napari_gops.io.saved.archive import read_arrays, write_arrays
from napari_gops.motion.journal import Arrays, Journal
from napari_gops.progress import Progress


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
                with zipfile.ZipFile(self._next(step)) as archive:
                    window = read_arrays(archive)
            except (OSError, ValueError, zipfile.BadZipFile):  # missing or damaged, so it is done again
                return
            self._counts[step] += 1
            self.n_taken += 1
            yield window

    def keep(self, step: str, window: Arrays) -> None:
        make_folder(self._folder)
        with atomic_path(self._next(step)) as draft, zipfile.ZipFile(draft, "w") as archive:
            write_arrays(archive, window, Progress())
        self._counts[step] += 1

    def remove(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _next(self, step: str) -> Path:
        return self._folder / f"{self._recipe}-{step}-{self._counts[step]}.part"

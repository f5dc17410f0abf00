"""A copy of each result with unsaved changes, which outlives a crash."""

import secrets
import threading
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from platformdirs import user_state_path
from qtpy.QtCore import QLockFile

from napari_gops.io.atomic import make_folder
from napari_gops.plugin.latest import Latest
from napari_gops.progress import Progress

FOLDER = user_state_path("napari-gops", appauthor=False) / "recovery"


class RecoveryFile:
    """A lock beside it says that its owner is still running."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.error: BaseException | None = None
        """Why the last copy could not be written."""
        self.writing = Latest()
        self._lock = QLockFile(f"{self.path}.lock")
        self._lock.setStaleLockTime(0)  # only the death of its owner frees it
        self._held: object = None
        self._in_use = threading.Lock()

    @classmethod
    def new(cls, extension: str) -> Self:
        return cls(FOLDER / f"{secrets.token_hex(6)}{extension}")

    def keep(self, result: Any) -> None:
        """Write this in the background, in place of what was there."""

        def write(progress: Progress) -> None:
            with self._in_use:
                progress.check()
                make_folder(self.path.parent)
                self._lock.tryLock(0)
                result.save(self.path, progress)

        if result is not self._held:
            self._held = result
            self.writing.start(write, self._note_outcome)

    def discard(self) -> None:
        self.writing.cancel()
        with self._in_use:
            if self._lock.isLocked():
                self.path.unlink(missing_ok=True)
            self._held = None
            self._lock.unlock()

    def claim(self) -> bool:
        if self._lock.tryLock(0):
            return True
        # A power cut can leave the lock empty. Qt then takes it for held, but removes it only if it is not.
        return (
            _names_no_owner(Path(f"{self.path}.lock"))
            and self._lock.removeStaleLockFile()
            and self._lock.tryLock(0)
        )

    def release(self) -> None:
        """Leave it for the next start."""
        with self._in_use:
            self._lock.unlock()

    def _note_outcome(self, outcome: Future[None]) -> None:
        self.error = outcome.exception()


def _names_no_owner(lock: Path) -> bool:
    with suppress(OSError):
        return not lock.read_bytes().partition(b"\n")[0].isdigit()
    return False


def abandoned(extension: str) -> RecoveryFile | None:
    """The newest whose owner has gone, now locked by this process."""
    paths = sorted(FOLDER.glob(f"*{extension}"), key=lambda path: -path.stat().st_mtime)
    return next(filter(RecoveryFile.claim, map(RecoveryFile, paths)), None)

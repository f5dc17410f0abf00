"""Writing a file so that a failure, or a kill, leaves the earlier one whole, and never over an input."""

import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path


class Inputs:
    """Files and folders that must not be written over, known by what they are and not by their names."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._paths = list(paths)

    def __contains__(self, path: Path) -> bool:
        return path.exists() and _identity(path) in self._identities

    def check(self, path: Path) -> None:
        if path in self:
            raise ValueError(
                f"{path} is the input itself. Choose another name, so that it is not overwritten."
            )

    @cached_property
    def _identities(self) -> set[object]:
        return {_identity(path) for path in self._paths if path.exists()}


_protected: ContextVar[tuple[Inputs, ...]] = ContextVar("protected", default=())


@contextmanager
def protecting(paths: Iterable[Path]) -> Iterator[None]:
    """Within this block, every write through this module refuses to replace these files."""
    token = _protected.set((*_protected.get(), Inputs(paths)))
    try:
        yield
    finally:
        _protected.reset(token)


def check_not_input(path: Path) -> None:
    for inputs in _protected.get():
        inputs.check(path)


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a hidden path beside `path` to write to. It replaces `path` only if the block succeeds."""
    check_not_input(Path(path))
    target = Path(path).resolve()  # through a symbolic link, not over it
    draft = target.with_name(_draft_name())
    try:
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        if target.is_file():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        if error.filename not in (None, str(draft), str(target)):  # a file that was being read
            raise
        raise _cannot_write(path, error) from error
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def atomic_folder(folder: Path, is_earlier: Callable[[Path], bool]) -> Iterator[Path]:
    """Yield a hidden folder to write files to. They move into `folder` only if the block succeeds.

    The files of an earlier export, which `is_earlier` tells from the user's own, are then removed from
    `folder` and from each subfolder that was written, so that a shorter export leaves none behind.
    """
    check_not_input(folder)
    draft = make_folder(make_folder(folder) / _draft_name())
    try:
        yield draft
        moves = {file: folder / file.relative_to(draft) for file in draft.rglob("*") if file.is_file()}
        targets = set(moves.values())
        parents = [parent for parent in {folder, *(target.parent for target in targets)} if parent.is_dir()]
        present = (file for parent in parents for file in parent.iterdir() if file.is_file())
        stale = [file for file in present if file not in targets and is_earlier(file)]
        for file in (*parents, *targets, *stale):
            check_not_input(file)
        for file in stale:
            file.unlink()
        for file, target in moves.items():
            file.replace(make_folder(target.parent) / target.name)
    except OSError as error:
        if error.filename is not None and not Path(error.filename).is_relative_to(folder):
            raise
        raise _cannot_write(folder, error) from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def make_folder(path: Path) -> Path:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise _cannot_write(path, error) from error
    return path


def _draft_name() -> str:
    return f".{secrets.token_hex(6)}.part"


def _identity(path: Path) -> object:
    state = path.stat()
    return (
        (state.st_dev, state.st_ino) if state.st_ino else path.resolve()
    )  # some network drives give no number


def _cannot_write(path: str | os.PathLike[str], error: OSError) -> OSError:
    cause = (error.strerror or str(error)).rstrip(".")
    return OSError(f"Cannot write {path}: {cause}. Choose a folder that exists, is writable and has room.")

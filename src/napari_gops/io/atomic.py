"""Writing a file so that a failure, or a kill, leaves the earlier one whole, and never over an input."""

import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path

from napari_gops.io.errors import CLOSE_IT


class Inputs:
    """Files and folders that must not be written over, known by what they are and not by their names."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._paths = list(paths)

    def __contains__(self, path: Path) -> bool:
        return os.path.exists(path) and _identity(path) in self._identities  # noqa: PTH110 (any name)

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
    except OSError as error:
        if error.filename not in (None, str(draft), str(target)):  # a file that was being read
            raise
        raise _cannot_write(path, error) from error
    else:
        with changing(Path(path)):
            draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def atomic_folder(
    folder: Path, is_earlier: Callable[[Path], bool], *, whole_folders: bool = False
) -> Iterator[Path]:
    """Yield a hidden folder to write files to. They move into `folder` only if the block succeeds.

    The files of an earlier export, which `is_earlier` tells from the user's own, are then removed from
    `folder` and from each subfolder that was written, so that a shorter export leaves none behind. With
    `whole_folders`, each subfolder that was written takes the place of the earlier one with all that it held.
    """
    check_not_input(folder)
    draft = make_folder(make_folder(folder) / _draft_name())
    try:
        yield draft
        written = draft.iterdir() if whole_folders else filter(Path.is_file, draft.rglob("*"))
        moves = {file: folder / file.relative_to(draft) for file in written}
        targets = set(moves.values())
        parents = [parent for parent in {folder, *(target.parent for target in targets)} if parent.is_dir()]
        present = (file for parent in parents for file in parent.iterdir() if whole_folders or file.is_file())
        earlier = [file for file in present if file in targets or is_earlier(file)]
    except OSError as error:
        if error.filename is not None and not Path(error.filename).is_relative_to(folder):
            raise
        if isinstance(error, PermissionError) and not Path(error.filename or draft).is_relative_to(draft):
            raise  # an earlier file that another program holds
        raise _cannot_write(folder, error) from error
    else:
        for file in (*parents, *targets, *earlier):
            check_not_input(file)
        move_in(folder, moves, earlier)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def move_in(folder: Path, moves: Mapping[Path, Path], earlier: Sequence[Path] = ()) -> None:
    """Remove the `earlier` files from `folder` and move drafts to their places in it: all of that or none."""
    spare = make_folder(folder / _draft_name())
    with ExitStack() as undo:
        undo.callback(_remove_if_empty, spare)  # a file that cannot be put back stays there
        for number, file in enumerate(earlier):
            with changing(file):
                undo.callback(file.rename(spare / str(number)).rename, file)
        for draft, target in moves.items():
            if not target.parent.is_dir():
                undo.callback(_remove_if_empty, make_folder(target.parent))
            with changing(target):
                undo.callback(draft.replace(target).rename, draft)
        undo.pop_all()
    shutil.rmtree(spare, ignore_errors=True)


@contextmanager
def changing(path: Path) -> Iterator[None]:
    """For a block that replaces, renames or removes `path`, which Windows refuses while it is open."""
    try:
        yield
    except PermissionError as error:
        raise OSError(f"Cannot write {path}: {_cause(error)}. {CLOSE_IT}") from error
    except OSError as error:
        raise _cannot_write(path, error) from error


def check_writable(path: Path) -> None:
    """Make the folder of `path`, and raise what a write there would raise."""
    draft = make_folder(path.parent) / _draft_name()
    try:
        draft.touch()
        draft.unlink()
    except OSError as error:
        raise _cannot_write(path, error) from error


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


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _cannot_write(path: str | os.PathLike[str], error: OSError) -> OSError:
    return OSError(
        f"Cannot write {path}: {_cause(error)}. Choose a folder that exists, is writable and has room."
    )


def _cause(error: OSError) -> str:
    return (error.strerror or str(error)).rstrip(".")

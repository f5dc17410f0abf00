"""The rule of every write that a command makes: only what a command wrote, unchanged, is replaced.

Anything else at that path is a person's. It is renamed, unless the new result turns out the same.
"""

import shutil
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path

from napari_gops.io.atomic import changing, check_not_input, make_folder
from napari_gops.runs.batch.ledger import Record, contents_of, forget, is_as_recorded, record_of, write_record


def write_result(
    path: Path, ending: str, write: Callable[[Path], None], record: Record | None = None
) -> list[str]:
    """Call `write` with the path, and record what it wrote. Returns a note if something was set aside.

    `ending` is what usually follows the name of such a result.
    """
    check_not_input(path)
    make_folder(path.parent)
    aside = None if is_replaceable(path) else _set_aside(path, ending)
    try:
        write(path)
    except BaseException:
        if aside is not None:
            _put_back(aside, path)
        raise
    contents = contents_of(path)
    if aside is not None and contents_of(aside) == contents:
        _remove(path)
        _put_back(aside, path)
        aside = None
    write_record(path, (record or Record())._replace(contents=contents))
    return _notes(path, aside)


def discard_result(path: Path, ending: str) -> list[str]:
    """Take away a result that no longer holds. Returns a note if it was set aside."""
    check_not_input(path)
    aside = None if is_replaceable(path) else _set_aside(path, ending)
    if path.exists():
        _remove(path)
    forget(path)
    return _notes(path, aside)


def is_replaceable(path: Path) -> bool:
    """Whether nothing of a person's is at this path."""
    if not path.exists() or not (any(path.iterdir()) if path.is_dir() else path.stat().st_size):
        return True
    record = record_of(path)
    return record is not None and not record.holds_edits and is_as_recorded(path, record)


def _set_aside(path: Path, usual_ending: str) -> Path:
    """With its ending kept, so that no batch takes it for an input."""
    ending = usual_ending if path.name.endswith(usual_ending) else path.suffix
    names = (path.with_name(f"{path.name.removesuffix(ending)}.kept{number}{ending}") for number in count(1))
    with changing(path):
        return path.rename(next(name for name in names if not name.exists()))


def _put_back(aside: Path, path: Path) -> None:
    with suppress(OSError):
        path.rmdir()  # a folder export that fails leaves an empty folder
    if not path.exists():
        with changing(aside):
            aside.rename(path)


def _remove(path: Path) -> None:
    with changing(path):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def _notes(path: Path, aside: Path | None) -> list[str]:
    return (
        [] if aside is None else [f"{path.name} was changed or made elsewhere, and is kept as {aside.name}."]
    )

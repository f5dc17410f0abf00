"""Writing a file so that a failure, or a kill, leaves the earlier one whole."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a hidden path beside `path` to write to. It replaces `path` only if the block succeeds."""
    target = Path(path).resolve()  # through a symbolic link, not over it
    draft = target.with_name(f".{secrets.token_hex(6)}.part")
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


def make_folder(path: Path) -> Path:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise _cannot_write(path, error) from error
    return path


def _cannot_write(path: str | os.PathLike[str], error: OSError) -> OSError:
    cause = (error.strerror or str(error)).rstrip(".")
    return OSError(f"Cannot write {path}: {cause}. Choose a folder that exists, is writable and has room.")

"""One kind of error for a file that a library cannot parse."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Parsers of zip, MATLAB and TIFF files raise almost anything on damaged input. Make it a ValueError."""
    try:
        yield
    except (FileNotFoundError, IsADirectoryError, PermissionError):
        raise
    except Exception as error:
        cause = str(error).rstrip(".") or type(error).__name__
        raise ValueError(
            f"{path.name} cannot be read as {kind} ({cause}). If it is damaged, use another copy."
        ) from error

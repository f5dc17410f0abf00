"""Errors in words that a user can act on."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import ErrorDetails

CLOSE_IT = "If it is open in another program, such as Excel, close it and try again."


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Parsers of zip, MATLAB and TIFF files raise almost anything on damaged input. Make it a ValueError."""
    try:
        yield
    except (FileNotFoundError, IsADirectoryError, PermissionError):
        raise
    except Exception as error:
        cause = (explain(error) if isinstance(error, ValueError) else str(error)).rstrip(".") or type(
            error
        ).__name__
        raise ValueError(
            f"{path.name} cannot be read as {kind} ({cause}). If it is damaged, use another copy."
        ) from error


def explain(error: Exception) -> str:
    """One line for the user. pydantic's own text runs to several, with links."""
    if isinstance(error, ValidationError):
        return " ".join(map(_explain_field, error.errors()))
    if isinstance(error, PermissionError) and error.filename:
        return f"{error.filename}: {error.strerror}. {CLOSE_IT}"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, ValueError | OSError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory. Choose fewer frames or fewer features."
    return f"Unexpected {type(error).__name__}: {error}"


def _explain_field(fault: ErrorDetails) -> str:
    field, message = ".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ").rstrip(".")
    if fault["type"] == "extra_forbidden":
        return f"There is no setting called {field}."
    if fault["type"] in ("value_error", "missing") or not field:
        return f"{field}: {message}.".removeprefix(": ")
    return f"{field} is {fault['input']!r:.40}: {message[0].lower()}{message[1:]}."

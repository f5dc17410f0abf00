"""The record, in the output folder, of what each result was made from and what it then held.

Each result has a file of its own, so that batches which share a folder need no lock.
"""

import hashlib
import os
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

from napari_gops.io.atomic import atomic_path, make_folder

LEDGER_NAME = ".napari-gops"


class Summary(NamedTuple):
    n_frames: int
    n_tracks: int
    n_motions: int
    notes: tuple[str, ...]


class Record(NamedTuple):
    recipe: str
    """A digest of the source, the settings and the package's version."""
    contents: str
    """A digest of the result as it was written."""
    summary: Summary


_RECORD = TypeAdapter(Record)


def start_ledger(folder: Path) -> None:
    make_folder(make_folder(folder) / LEDGER_NAME)


def record_of(output: Path) -> Record | None:
    try:
        return _RECORD.validate_json(_place(output).read_bytes())
    except (OSError, ValueError):
        return None


def is_as_recorded(output: Path, record: Record | None) -> bool:
    return record is not None and output.exists() and _contents(output) == record.contents


def write_record(output: Path, recipe: str, summary: Summary) -> None:
    """Only in a folder that a batch has used: one clip's results stand alone."""
    if _place(output).parent.is_dir():
        with atomic_path(_place(output)) as draft:
            draft.write_bytes(_RECORD.dump_json(Record(recipe, _contents(output), summary)))


def forget(output: Path) -> None:
    _place(output).unlink(missing_ok=True)


def _place(output: Path) -> Path:
    """Not under the result's own name, which a search for results would find."""
    return output.parent / LEDGER_NAME / hashlib.sha256(os.fsencode(output.name)).hexdigest()[:32]


def _contents(output: Path) -> str:
    """By the bytes and not the date, which copying a folder changes."""
    digest = hashlib.sha256()
    for file in sorted(output.rglob("*")) if output.is_dir() else [output]:
        inner = file.relative_to(output)
        if file.is_file() and not any(part.startswith(".") for part in inner.parts):
            with file.open("rb") as stream:
                digest.update(bytes(inner) + hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()

"""The record, in the output folder, of what each result was made from and what it then held.

Each result has a file of its own, so that batches which share a folder need no lock.
"""

import hashlib
import json
import os
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

from napari_gops.io.atomic import atomic_path, make_folder
from napari_gops.motion.settings import MotionSettings
from napari_gops.runs.registering import Fit

LEDGER_NAME = ".napari-gops"
ZARR_METADATA = (".zarray", ".zattrs", ".zgroup")  # hidden files that are a part of a result


class Summary(NamedTuple):
    n_frames: int
    n_tracks: int
    n_motions: int
    notes: tuple[str, ...]
    """All that the user should be told, but for the warning."""
    warning: str | None = None
    """Why the result is not to be trusted."""
    found: str = ""
    """How the objects were found, such as "as spots"."""
    trial: tuple[tuple[str, str], ...] = ()
    """The headings and texts that the trials give the whole file."""
    traits: tuple[tuple[str, str], ...] = ()
    """What should be the same in all files of a table, such as the unit of length, and what it is here."""

    @property
    def n_objects(self) -> int:
        """One of the motions is the background."""
        return max(self.n_motions - 1, 0)

    @property
    def remarks(self) -> list[str]:
        """The warning, and then the notes."""
        return [*[f"Warning: {self.warning}"] * (self.warning is not None), *self.notes]


class Record(NamedTuple):
    recipe: str = ""
    """A digest of the source, the settings and the package's version."""
    contents: str = ""
    """A digest of the result as it was written."""
    summary: Summary | None = None
    segmentation: str = ""
    """The recipe without the set-up, which changes how objects are measured and not which are found."""
    settings: MotionSettings | None = None
    """What the command was asked to segment and measure with, as it lies on this file."""
    holds_edits: bool = False
    """Whether it was written from a person's work in the dock, of which there may be no other copy."""
    detector: str = ""
    """The digest of the detector that the command was asked to segment with, if any."""
    common: MotionSettings | None = None
    """The settings of the whole batch, from which this file's came."""
    fit: Fit = Fit()
    finds_arenas: bool = False
    """Whether the batch found each file's arenas in it, so that `common` has none."""
    n_arenas: int | None = None


_RECORD = TypeAdapter(Record)


def record_of(output: Path) -> Record | None:
    try:
        return _RECORD.validate_python(json.loads(place_of(output).read_bytes()))
    except (OSError, ValueError):
        return None


def is_as_recorded(output: Path, record: Record | None) -> bool:
    return record is not None and output.exists() and contents_of(output) == record.contents


def write_record(output: Path, record: Record) -> None:
    make_folder(place_of(output).parent)
    with atomic_path(place_of(output)) as draft:
        draft.write_text(json.dumps(_RECORD.dump_python(record)), encoding="ascii")


def forget(output: Path) -> None:
    place_of(output).unlink(missing_ok=True)


def place_of(output: Path) -> Path:
    """Not under the result's own name, which a search for results would find."""
    return output.parent / LEDGER_NAME / hashlib.sha256(os.fsencode(output.name)).hexdigest()[:32]


def contents_of(output: Path) -> str:
    """By the bytes and not the date, which copying a folder changes."""
    digest = hashlib.sha256()
    for file in sorted(output.rglob("*")) if output.is_dir() else [output]:
        inner = file.relative_to(output)
        is_hidden = any(part.startswith(".") and part not in ZARR_METADATA for part in inner.parts)
        if file.is_file() and not is_hidden:
            with file.open("rb") as stream:
                digest.update(bytes(inner) + hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()

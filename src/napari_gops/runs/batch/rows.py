"""Each file's rows of a combined table, kept in the ledger with what tells that file from any other.

The table is made from these, so neither an edit to it nor a namesake's results can change them.
"""

import hashlib
import json
import shutil
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

from napari_gops.io.atomic import atomic_path, make_folder
from napari_gops.io.clips.fingerprints import fingerprint, holds
from napari_gops.io.extensions import RUN_EXTENSION, has_extension
from napari_gops.io.saved.run_file import read_run
from napari_gops.io.saved.video_link import path_from
from napari_gops.runs.batch.edits import made_from
from napari_gops.runs.batch.ledger import place_of


class Subject(NamedTuple):
    """The file that some rows describe."""

    name: str
    part: str
    """The channel, plane and position, as they follow the name."""
    table: str
    """The name of its own table."""
    path: str | None = None
    """None if the table did not say."""
    path_from_here: str | None = None
    fingerprint: str | None = None
    """Of the recording, even where the file is a saved run."""
    modified: int | None = None

    @classmethod
    def of(cls, source: Path, part: str, table: Path) -> "Subject":
        source = source.parent.resolve() / source.name
        parent = path_from(table.parent.resolve(), source.parent)
        subject = cls(source.name, part, table.name, str(source), parent and f"{parent}/{source.name}")
        with suppress(ValueError, OSError):
            recording = made_from(read_run(source)) if subject.is_saved_run else source
            if recording is not None:
                return subject._replace(
                    fingerprint=fingerprint(recording), modified=source.stat().st_mtime_ns
                )
        return subject

    @property
    def title(self) -> str:
        return self.name + self.part

    @property
    def is_saved_run(self) -> bool:
        return has_extension(self.name, (RUN_EXTENSION,))

    def gives_way_to(self, new: "Subject", folder: Path) -> bool:
        """Whether both are one clip, though it or the results in `folder` may have moved."""
        if self.path is None:
            return self.title == new.title or self.table == new.table
        is_alike = self.fingerprint is not None and self.fingerprint == new.fingerprint
        if is_alike and self.table == new.table and self.is_saved_run != new.is_saved_run:
            return True
        if self.part != new.part and (self.table != new.table or self._position != new._position):
            return False
        if self.path == new.path or (self.path_from_here and self.path_from_here == new.path_from_here):
            return True
        was_moved = is_alike and (self.name == new.name or self.modified == new.modified)
        places = Path(self.path), folder / (self.path_from_here or self.path)
        return was_moved and not any(map(self._is_at, places))

    def _is_at(self, place: Path) -> bool:
        """Another recording may have taken its name."""
        return place.exists() if self.is_saved_run else holds(place, self.fingerprint)

    @property
    def _position(self) -> str:
        return self.part.partition(" position")[2]


_SUBJECT = TypeAdapter(Subject)


class KeptRows:
    """Two files for each subject, so that batches which share a folder need no lock."""

    def __init__(self, table: Path) -> None:
        self._folder = place_of(table).with_suffix(".rows")

    def subjects(self) -> dict[Subject, Path]:
        """Each with the file of its rows, which is a table with headings."""
        found = {}
        for file in self._folder.glob("*.subject"):
            with suppress(ValueError, FileNotFoundError):  # damaged, or just removed by another batch
                subject = _SUBJECT.validate_python(json.loads(file.read_bytes()))
                if self._place(subject).is_file():
                    found[subject] = self._place(subject)
        return found

    def put(self, subject: Subject, table: bytes) -> None:
        make_folder(self._folder)
        with atomic_path(self._place(subject)) as draft:
            draft.write_bytes(table)
        with atomic_path(self._place(subject).with_suffix(".subject")) as draft:
            draft.write_text(json.dumps(subject), encoding="ascii")

    def remove(self, subject: Subject) -> None:
        self._place(subject).with_suffix(".subject").unlink(missing_ok=True)
        self._place(subject).unlink(missing_ok=True)

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _place(self, subject: Subject) -> Path:
        return self._folder / hashlib.sha256(json.dumps(subject).encode()).hexdigest()[:32]

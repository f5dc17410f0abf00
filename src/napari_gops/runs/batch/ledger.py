"""The record, in the output folder, of which results are finished and what they were made from."""

import hashlib
from pathlib import Path

from pydantic import TypeAdapter

from napari_gops.io.atomic import atomic_path, make_folder
from napari_gops.io.extensions import IMAGE_EXTENSIONS, files_in
from napari_gops.runs.batch.tasks import Outcome, Summary, Task

LEDGER_NAME = ".napari-gops-batch.json"
_ENTRIES = TypeAdapter(dict[str, tuple[str, Summary]])


class Ledger:
    """For each output's name, a fingerprint of its source and settings. A change in either redoes it."""

    def __init__(self, folder: Path) -> None:
        self._path = make_folder(folder) / LEDGER_NAME
        try:
            self._entries = _ENTRIES.validate_json(self._path.read_bytes())
        except (OSError, ValueError):
            self._entries = {}

    def finished(self, task: Task) -> Outcome | None:
        entries = [self._entries.get(path.name) if path.exists() else None for path in task.outputs.values()]
        fingerprint = _fingerprint(task)
        summaries = [entry[1] for entry in entries if entry is not None and entry[0] == fingerprint]
        return Outcome(task, "skipped", summaries[0]) if len(summaries) == len(entries) else None

    def begin(self, tasks: list[Task]) -> None:
        """Forget results that are about to be replaced, in case the batch is stopped half-way through one."""
        for task in tasks:
            for path in task.outputs.values():
                self._entries.pop(path.name, None)
        self._save()

    def record(self, outcome: Outcome) -> None:
        if outcome.summary is not None:
            entry = _fingerprint(outcome.task), outcome.summary
            self._entries |= {path.name: entry for path in outcome.task.outputs.values()}
            self._save()

    def _save(self) -> None:
        with atomic_path(self._path) as draft:
            draft.write_bytes(_ENTRIES.dump_json(self._entries))


def _fingerprint(task: Task) -> str:
    files = files_in(task.source, IMAGE_EXTENSIONS) if task.source.is_dir() else [task.source]
    states = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.exists()]
    return hashlib.sha256(repr((states, task.settings.model_dump())).encode()).hexdigest()

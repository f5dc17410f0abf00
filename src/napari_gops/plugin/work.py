"""What a user can change and lose: a run, a clustering or marks, held in the metadata of their layers."""

from abc import ABC, abstractmethod
from collections import deque
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Self

from napari.layers import Layer
from psygnal import Signal
from qtpy.QtWidgets import QWidget

from napari_gops.plugin.modal import run_modal

UNDO_STEPS = 100


class Work(ABC):
    changed = Signal()
    """The result, what is chosen in it, or whether it is saved."""
    extension: ClassVar[str]
    """Of the file that `write` makes."""
    what: ClassVar[str] = "changes to"
    """What would be lost, as it reads before the name."""
    is_part_of_run: ClassVar[bool] = False
    """Whether saving a run may save this too."""
    name: str
    result: Any

    def __init__(self) -> None:
        self.past: deque[Any] = deque(maxlen=UNDO_STEPS)
        self.future: list[Any] = []

    def __deepcopy__(self, memo: dict) -> Self:
        """napari copies the metadata of a layer that is duplicated."""
        return self

    @property
    def recovery_extension(self) -> str:
        return self.extension

    @property
    def recoverable(self) -> Any:
        """What the recovery copy saves, or None. It stays the same object for as long as `result` does."""
        return self.result

    def write(self, path: Path, parent: QWidget) -> None:
        """Save it behind a progress dialog. Raises `Cancelled` if the user thinks better of it."""
        result = self.result
        run_modal(f"Writing {path.name}", partial(result.save, path))
        self.mark_saved(result)

    def undo(self) -> None:
        if self.past:
            self.future.append(self.result)
            self._return_to(self.past.pop())

    def redo(self) -> None:
        if self.future:
            self.past.append(self.result)
            self._return_to(self.future.pop())

    def _begin_step(self) -> None:
        """Call it before a change that can be undone."""
        self.past.append(self.result)
        self.future.clear()

    def _end_history(self) -> None:
        self.past.clear()
        self.future.clear()

    @abstractmethod
    def _return_to(self, result: Any) -> None:
        """Show a result from the history."""

    @property
    @abstractmethod
    def is_unsaved(self) -> bool:
        """Whether it holds changes of the user's that no file does."""

    @abstractmethod
    def mark_saved(self, result: Any) -> None:
        """Say which result a file now holds, if any."""

    @abstractmethod
    def is_shown_by(self, layer: Layer) -> bool:
        """A duplicate of one of its layers has the same metadata, but does not show it."""

    @abstractmethod
    def all_layers(self) -> list[Layer]:
        """From the bottom up, its source's included."""


def work_of(layer: Layer) -> Work | None:
    held = (value for value in layer.metadata.values() if isinstance(value, Work))
    return next((work for work in held if work.is_shown_by(layer)), None)

"""Offering the changes that an earlier napari left unsaved."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

from magicgui.widgets import Container
from napari.components import ViewerModel
from napari.layers import Layer

from napari_gops.plugin.guard import guard_of
from napari_gops.plugin.layers import add_layers
from napari_gops.plugin.layout import button, paragraph, row
from napari_gops.plugin.recovery import RecoveryFile, abandoned
from napari_gops.plugin.run_controls import RunControls
from napari_gops.plugin.work import work_of
from napari_gops.progress import Progress


class RecoveryOffer(Container):
    def __init__(
        self,
        viewer: ViewerModel,
        run: RunControls,
        extension: str,
        read: Callable[[Path, Progress], list[Layer]],
        on_added: Callable[[Layer], object] = bool,
        what: str = "Changes",
    ) -> None:
        """For files with this `extension`, which `read` turns into layers. `on_added` gets the top one."""
        self._what = what
        self.text = paragraph()
        self.recover = button("Recover", "Open your work as it was after the last change.", self._recover)
        self.discard = button("Discard", "Delete those changes for good.", self._discard)
        super().__init__(widgets=[self.text, row(self.recover, self.discard)], labels=False)
        self.margins = (0, 0, 0, 8)
        self._viewer, self._run = viewer, run
        self._extension, self._read, self._on_added = extension, read, on_added
        self._file: RecoveryFile | None = None

    def offer_next(self) -> None:
        self._file = file = abandoned(self._extension)
        self.visible = file is not None
        if file is not None:
            self.native.destroyed.connect(lambda: file.release() if file is self._file else None)
            self.text.value = f"{self._what} from {_when(file.path)} were never saved."

    def _recover(self) -> None:
        file, guard = self._file, guard_of(self._viewer)
        assert file is not None

        def add(layers: list[Any]) -> Any:
            work = work_of(layers[-1])
            assert work is not None
            work.mark_saved(None)
            if guard is not None:
                guard.adopt(work, file)
            yield from add_layers(self._viewer, layers)
            self._on_added(layers[-1])
            self._run.say("Recovered. Save it to keep it.")
            self.offer_next()

        self._run.start(lambda progress: self._read(file.path, progress), add)

    def _discard(self) -> None:
        if self._file is not None:
            self._file.discard()
        self.offer_next()


def _when(path: Path) -> str:
    return f"{datetime.fromtimestamp(path.stat().st_mtime):%d %B at %H:%M}"

"""While the dock is open, a dropped video, time-lapse, run or detector opens at once, in the background.

Left to itself, napari asks which plugin should read a video, and reads on the GUI thread. With Shift
held, videos or time-lapses open as the parts of one recording.
"""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtWidgets import QWidget

from napari_gops.io.clips.part_names import in_likely_order
from napari_gops.io.extensions import (
    DETECTOR_EXTENSION,
    MASK_STACK_ENDING,
    RUN_EXTENSION,
    TIFF_EXTENSIONS,
    VIDEO_EXTENSIONS,
    has_extension,
)
from napari_gops.plugin.run_controls import RunControls

PARTS = (*VIDEO_EXTENSIONS, *TIFF_EXTENSIONS)
TAKEN = (*PARTS, RUN_EXTENSION, DETECTOR_EXTENSION)
DRAG_EVENTS = (QEvent.Type.DragEnter, QEvent.Type.DragMove, QEvent.Type.Drop)


class Drops(QObject):
    def __init__(
        self,
        dock: Any,
        run: RunControls,
        open_files: Callable[[list[Path]], None],
        open_as_one: Callable[[list[Path]], None],
    ) -> None:
        super().__init__()
        self._dock = dock
        self._run = run
        self._open_files = open_files
        self._open_as_one = open_as_one
        self.setParent(dock)
        dock.setAcceptDrops(True)
        dock.installEventFilter(self)

    def eventFilter(self, watched: Any, event: Any) -> bool:
        if event.type() == QEvent.Type.Show and watched is self._dock:
            for widget in watched.window().findChildren(QWidget):
                if widget.acceptDrops():
                    widget.installEventFilter(self)
        if event.type() not in DRAG_EVENTS or not (paths := self._paths_to_take(event)):
            return False
        is_stacked = event.modifiers() == Qt.KeyboardModifier.ShiftModifier
        if event.type() == QEvent.Type.Drop and not all(_is_a_clip(path, is_stacked) for path in paths):
            return False
        event.acceptProposedAction()
        if event.type() == QEvent.Type.Drop:
            if is_stacked:
                self._open_as_one(in_likely_order(paths))
            else:
                self._open_files(paths)
        return True

    def _paths_to_take(self, event: Any) -> list[Path]:
        """With any other key held, napari's own choices apply."""
        taken = {Qt.KeyboardModifier.NoModifier: TAKEN, Qt.KeyboardModifier.ShiftModifier: PARTS}
        if self._run.busy or not self._dock.isVisible() or event.modifiers() not in taken:
            return []
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls()]
        return paths if all(has_extension(path, taken[event.modifiers()]) for path in paths) else []


def _is_a_clip(path: Path, is_stacked: bool) -> bool:
    """A single picture, and a stack of labels or masks, is left to napari.

    So is the stacking of TIFFs that name no time axis, since each may be the volume of one frame.
    """
    if not has_extension(path, TIFF_EXTENSIONS):
        return True
    from napari_gops.io.clips.tiff import TiffStack

    with suppress(ValueError, OSError), TiffStack(path) as stack:
        if is_stacked and "T" not in stack.stated_axes:
            return False
        is_labels = stack.dtype.kind in "iu" and stack.dtype.itemsize >= 4  # as napari judges
        return len(stack) > 1 and not is_labels and not has_extension(path, (MASK_STACK_ENDING,))
    return False

"""napari's readers. Each imports what it needs only when a file is opened."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from napari_gops.progress import Cancelled

Reader = Callable[[Any], list[Any]]


def get_reader(path: str | list[str]) -> Reader | None:
    """napari.yaml says which files come here. A list of files to stack is left to napari."""
    return None if isinstance(path, list) else _read


def _read(name: str) -> list[Any]:
    try:
        return _layers(Path(name))
    except Cancelled:
        return [(None,)]  # napari's word for no layers


def _layers(path: Path) -> list[Any]:
    from napari.utils.notifications import show_warning
    from qtpy.QtCore import QCoreApplication, QTimer

    from napari_gops.plugin.modal import run_modal
    from napari_gops.plugin.motion.opening import notes_on, open_layers
    from napari_gops.plugin.motion.session import session_of

    title = f"Opening {path.name}"
    if path.is_dir():
        from napari_gops.io.images import ImageFolder, is_frame_sequence
        from napari_gops.plugin.images.reader import layer_data

        if not is_frame_sequence(path):
            return [layer_data(run_modal(title, partial(ImageFolder, path.absolute())))]
    layers = run_modal(title, partial(open_layers, path))
    for note in notes_on(layers):
        show_warning(note)
    if session_of(layers[-1]) is not None and QCoreApplication.instance() is not None:
        QTimer.singleShot(0, lambda: _open_dock_for(layers[-1]))
    return layers


def _open_dock_for(layer: Any) -> None:
    """A reader is not told its viewer, so a saved run finds the dock once napari has added its layers."""
    from napari import current_viewer

    from napari_gops.plugin.launch import open_dock

    viewer = current_viewer()
    if viewer is not None and layer in viewer.layers:
        open_dock(viewer)

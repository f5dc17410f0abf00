"""napari's readers. Each imports what it needs only when a file is opened."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from napari_gops.io.clips.part_names import in_likely_order
from napari_gops.io.extensions import (
    CLUSTERS_EXTENSION,
    IMAGE_EXTENSIONS,
    RUN_EXTENSION,
    TIFF_EXTENSIONS,
    TRACK_EXTENSIONS,
    VIDEO_EXTENSIONS,
    has_extension,
)
from napari_gops.progress import Cancelled

Reader = Callable[[Any], list[Any]]
_ZARR = (".zarray", ".zgroup", "zarr.json")


def get_reader(path: str | list[str]) -> Reader | None:
    """napari.yaml says which names come here. A list is to be stacked. None leaves it to other readers."""
    if isinstance(path, list):
        return _read if path and all(has_extension(part, VIDEO_EXTENSIONS) for part in path) else None
    return _read if _can_read(Path(path)) else None


def _can_read(path: Path) -> bool:
    """A damaged video or run is taken, so that the user hears what is wrong with it."""
    if path.is_dir():
        return _holds_pictures(path)
    if has_extension(path, TRACK_EXTENSIONS):
        from napari_gops.io.tracks.files import holds_tracks

        return holds_tracks(path)
    return path.is_file() and has_extension(
        path, (*VIDEO_EXTENSIONS, *TIFF_EXTENSIONS, RUN_EXTENSION, CLUSTERS_EXTENSION)
    )


def _holds_pictures(folder: Path) -> bool:
    from napari_gops.io.clips.folder import holds_separate_stacks

    if any(part.endswith(".zarr") for part in folder.parts) or any(
        (folder / name).exists() for name in _ZARR
    ):
        return False
    names = (name for _, _, names in os.walk(folder) for name in names if not name.startswith("."))
    is_linked = any(child.is_symlink() for child in folder.iterdir())
    return (
        is_linked or any(has_extension(name, IMAGE_EXTENSIONS) for name in names)
    ) and not holds_separate_stacks(folder)


def _read(names: str | list[str]) -> list[Any]:
    try:
        return _layers(*in_likely_order(list(map(Path, names if isinstance(names, list) else [names]))))
    except Cancelled:
        return [(None,)]  # napari's word for no layers


def _layers(path: Path, *later_parts: Path) -> list[Any]:
    from napari.utils.notifications import show_warning
    from qtpy.QtCore import QCoreApplication, QTimer

    from napari_gops.plugin.modal import run_modal
    from napari_gops.plugin.motion.opening import notes_on, open_parts
    from napari_gops.plugin.motion.session import session_of

    title = f"Opening {path.name}"
    if has_extension(path, (CLUSTERS_EXTENSION,)):
        from napari_gops.plugin.images.session import open_clusters
        from napari_gops.plugin.images.widgets import open_dock_for

        clusters = open_clusters(path)
        if QCoreApplication.instance() is not None:
            QTimer.singleShot(0, lambda: open_dock_for(clusters[-1]))
        return clusters
    if path.is_dir():
        from napari_gops.io.clips.folder import is_a_time_lapse
        from napari_gops.io.stills.images import ImageFolder, is_frame_sequence
        from napari_gops.plugin.images.reader import layer_data

        if not (is_frame_sequence(path) or is_a_time_lapse(path)):
            return [layer_data(run_modal(title, partial(ImageFolder, path.absolute())))]
    layers = run_modal(title, partial(open_parts, [path, *later_parts]))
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

"""Opening napari with the dock in place."""

import os
from importlib import import_module
from pathlib import Path
from typing import Any

import napari

from napari_gops.installing import extra_command
from napari_gops.plugin.samples import sample_path


def launch(path: str | os.PathLike[str] | None = None) -> None:
    """Show a video, a saved run or a track file, or else a sample, until the window is closed."""
    try:
        import_module("qtpy.QtWidgets")
    except ImportError as error:
        raise OSError(
            f"napari's window needs Qt, which cannot be loaded ({error}). If it is not installed, "
            f"run `{extra_command('all')}`."
        ) from error
    from napari_gops.plugin.motion.opening import notes_on, open_layers  # which needs Qt

    path = sample_path("arena") if path is None else Path(path)
    layers = open_layers(path)  # before the window, so that a bad file gives only a message
    viewer = napari.Viewer()
    widget = open_dock(viewer)
    for layer in layers:
        viewer.add_layer(layer)
    widget.run.say(" ".join(notes_on(layers)))
    napari.run()


def open_dock(viewer: "napari.Viewer") -> Any:
    """The viewer's "Motion segmentation" widget, opened if need be."""
    return viewer.window.add_plugin_dock_widget("napari-gops", "Motion segmentation")[1]

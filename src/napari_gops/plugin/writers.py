"""napari's Save Layer. A result's layers only picture it, so the writers save the result behind them.

napari chooses a writer by the file's ending alone, so any other layer may come here too, and is handed on.
"""

from functools import partial
from pathlib import Path
from typing import Any

from napari_gops.progress import Cancelled

LayerData = list[tuple[Any, dict[str, Any], str]]
_NAPARIS_TOO = {("masks", "labels"), ("tracks", "points"), ("measurements", "points")}
"""The names that napari has a writer of its own for, and the layer that it writes."""


def write_run(path: str, layers: LayerData) -> list[str]:
    return _write(path, layers, "run")


def write_tracks(path: str, layers: LayerData) -> list[str]:
    return _write(path, layers, "tracks")


def write_measurements(path: str, layers: LayerData) -> list[str]:
    return _write(path, layers, "measurements")


def write_masks(path: str, layers: LayerData) -> list[str]:
    return _write(path, layers, "masks")


def write_overlay(path: str, layers: LayerData) -> list[str]:
    return _write(path, layers, "overlay")


def _write(path: str, layers: LayerData, what: str) -> list[str]:
    from napari_gops.plugin.modal import run_modal
    from napari_gops.plugin.motion.lesson_files import may_replace
    from napari_gops.plugin.motion.session import KEY
    from napari_gops.runs.exports import EXPORTS, export

    path += "" if Path(path).suffix else EXPORTS[what].ending
    owners = [(_pictured(data, state["metadata"].get(KEY)), kind) for data, state, kind in layers]
    sessions = {session for session, kind in owners if session is not None or kind != "image"}
    if sessions == {None} and (what, *(kind for *_, kind in layers)) in _NAPARIS_TOO:
        return _write_as_napari_does(path, *layers[0])
    if len(sessions) != 1 or (session := sessions.pop()) is None:
        raise ValueError(
            "This format holds one motion segmentation, and nothing from a copy of its layers or from any "
            "other layer. Select only the layers of one result."
        )
    try:
        if what == "run" and not may_replace(None, Path(path), session.result.detector):
            raise Cancelled
        run_modal(f"Writing {Path(path).name}", partial(export, session.result, path, what))
    except Cancelled:
        raise InterruptedError(f"Cancelled. {path} was not written.") from None
    if what == "run":
        session.mark_saved(session.result, Path(path))
    return [path]


def _pictured(data: Any, session: Any) -> Any:
    """The session, if the data pictures its result. A copy keeps the metadata, but may be painted on."""
    import numpy as np

    layer = next((layer for layer in getattr(session, "layers", ()) if layer.data is data), None)
    is_repainted = layer is not None and layer is session.layers.masks and isinstance(data, np.ndarray)
    return None if layer is None or is_repainted else session


def _write_as_napari_does(path: str, data: Any, state: dict[str, Any], kind: str) -> list[str]:
    from napari_builtins.io import napari_write_labels, napari_write_points

    written = {"labels": napari_write_labels, "points": napari_write_points}[kind](path, data, state)
    return [] if written is None else [written]

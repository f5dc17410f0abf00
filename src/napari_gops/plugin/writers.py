"""napari's Save Layer. A result's layers only picture it, so the writers save the result behind them."""

from functools import partial
from pathlib import Path
from typing import Any

from napari_gops.progress import Cancelled

LayerData = list[tuple[Any, dict[str, Any], str]]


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
    from napari_gops.plugin.motion.session import KEY
    from napari_gops.runs.exports import EXPORTS, export

    sessions = {state["metadata"].get(KEY) for _, state, _ in layers} - {None}
    if len(sessions) != 1:
        raise ValueError("This format holds one motion segmentation. Select the layers of one result.")
    path += "" if Path(path).suffix else EXPORTS[what].ending
    try:
        run_modal(f"Writing {Path(path).name}", partial(export, sessions.pop().result, path, what))
    except Cancelled:
        raise InterruptedError(f"Cancelled. {path} was not written.") from None
    return [path]

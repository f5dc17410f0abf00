"""File > Open Sample."""

from importlib.resources import files
from pathlib import Path
from typing import Any


def sample_path(name: str) -> Path:
    """A sample clip's file. Its truth lies beside it, with the suffix .npz."""
    return Path(str(files("napari_gops_manifest") / "sample_videos" / f"{name}.mp4"))


def arena() -> list[Any]:
    return _open("arena")


def cells() -> list[Any]:
    return _open("cells")


def pebbles() -> list[Any]:
    return _open("pebbles")


def town_square() -> list[Any]:
    return _open("town_square")


def tabletop() -> list[Any]:
    return _open("tabletop")


def orbit() -> list[Any]:
    return _open("orbit")


def _open(name: str) -> list[Any]:
    from napari_gops.io.clips.video import open_video
    from napari_gops.plugin.motion.layers import video_layer

    return [video_layer(open_video(sample_path(name)), name).as_layer_data_tuple()]

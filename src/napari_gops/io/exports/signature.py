"""How a single exported file says that this package wrote it, whatever it is called."""

import csv
from contextlib import suppress
from pathlib import Path

import av
import tifffile

from napari_gops.io.clips.packet_index import open_stream
from napari_gops.io.extensions import TIFF_EXTENSIONS, has_extension

SOFTWARE = "napari-gops"
FIGURE_HEAD = 2048  # bytes; PNG and SVG name their maker within so many
_HEADINGS = ({"motion", "name"}, {"shift_x", "judged_by"}, {"scorer", SOFTWARE})


def is_signed(path: Path) -> bool:
    """False too for a kind of file that has no room to say so, such as MOTChallenge's text."""
    with suppress(ValueError, OSError, csv.Error, av.FFmpegError):
        if has_extension(path, (".csv",)):
            with path.open(encoding="utf-8-sig", newline="") as table:
                return any(map(set(next(csv.reader(table), [])).issuperset, _HEADINGS))
        if has_extension(path, (".mp4", ".mov")):
            with open_stream(path) as (container, _):
                return container.metadata.get("comment") == SOFTWARE
        if has_extension(path, TIFF_EXTENSIONS):
            with tifffile.TiffFile(path) as tiff:
                return tiff.pages.first.software == SOFTWARE
        if has_extension(path, (".png", ".svg")):
            with path.open("rb") as figure:
                return SOFTWARE.encode() in figure.read(FIGURE_HEAD)
    return False

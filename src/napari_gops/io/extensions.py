"""Which files are which. Light enough for napari to import at start-up."""

import re
from pathlib import Path

VIDEO_EXTENSIONS = (
    *(".3gp", ".asf", ".avi", ".dv", ".flv", ".gif", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4"),
    *(".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv", ".y4m"),
)
TIFF_EXTENSIONS = (".tif", ".tiff")
IMAGE_EXTENSIONS = (".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".webp", *TIFF_EXTENSIONS)
TRACK_EXTENSIONS = (".csv", ".mat", ".npz", ".tsv")
RUN_EXTENSION = ".gops"


def has_extension(path: str | Path, extensions: tuple[str, ...]) -> bool:
    """Whether the name ends in one of these, in any letter case."""
    return Path(path).name.lower().endswith(extensions)


def natural_key(path: str | Path) -> list[str | int]:
    """Sorts 2.png before 10.png."""
    parts = re.split(r"(\d+)", str(path).casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def files_in(folder: Path, extensions: tuple[str, ...]) -> list[Path]:
    """The folder's own files of these kinds in natural order, without hidden ones like `._a.png`."""
    files = (path for path in folder.iterdir() if has_extension(path, extensions) and path.is_file())
    return sorted((path for path in files if not path.name.startswith(".")), key=natural_key)

"""Which files are which. Light enough for napari to import at start-up."""

import re
from pathlib import Path

VIDEO_EXTENSIONS = (
    *(".3gp", ".asf", ".avi", ".dv", ".flv", ".gif", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4"),
    *(".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv", ".y4m"),
    *(".3g2", ".cine", ".dav", ".divx", ".f4v", ".ivf", ".m2t", ".nut", ".qt", ".tod"),
    *(
        ".264",
        ".265",
        ".h264",
        ".h265",
        ".hevc",
        ".m1v",
        ".m2v",
        ".mjpeg",
        ".mjpg",
    ),  # streams with no container
)
TIFF_EXTENSIONS = (".tif", ".tiff", ".btf", ".tf8")
IMAGE_EXTENSIONS = (".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".webp", *TIFF_EXTENSIONS)
TRACK_EXTENSIONS = (".csv", ".mat", ".npz", ".tsv")
RUN_EXTENSION = ".gops"
CLUSTERS_EXTENSION = ".gopsc"
DETECTOR_EXTENSION = ".gopsd"
MASK_STACK_ENDING = ".masks.tif"
_LABEL_ENDING = re.compile(r"[-_. ]+(cp_masks?|masks?|labels?|lbl|seg|segmentation)$", re.IGNORECASE)
"""What Cellpose, StarDist's users and the like add to the name of the picture that they segment."""
FIGURE_EXTENSIONS = (".png", ".svg", ".pdf")
_EXPORTED_FIGURES = (".heatmap.png", ".rose.png", ".msd.png", ".lineage.png")
_EXPORTED_IMAGES = (MASK_STACK_ENDING, *_EXPORTED_FIGURES, ".stabilised.ome.tif")


def has_extension(path: str | Path, extensions: tuple[str, ...]) -> bool:
    """Whether the name ends in one of these, in any letter case."""
    return Path(path).name.lower().endswith(extensions)


def recording_name(path: Path) -> str:
    """The name without its extension, which is the same for a TIFF and an OME-TIFF."""
    return path.name if path.is_dir() else path.stem.removesuffix(".ome")


def labelled_name(labels: Path) -> str:
    """The `recording_name` of the pictures that these labels were made from."""
    return _LABEL_ENDING.sub("", recording_name(labels)).removesuffix(".ome")


def has_label_ending(path: Path) -> bool:
    return labelled_name(path) != recording_name(path)


def natural_key(path: str | Path) -> list[str | int]:
    """Sorts 2.png before 10.png."""
    parts = re.split(r"(\d+)", str(path).casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def files_in(folder: Path, extensions: tuple[str, ...]) -> list[Path]:
    """The folder's own files of these kinds in natural order, without hidden ones like `._a.png`."""
    files = (path for path in folder.iterdir() if has_extension(path, extensions) and path.is_file())
    return sorted((path for path in files if not path.name.startswith(".")), key=natural_key)


def frames_in(folder: Path) -> list[Path]:
    """Its images, without any results that were saved among them."""
    return [path for path in files_in(folder, IMAGE_EXTENSIONS) if not has_extension(path, _EXPORTED_IMAGES)]

"""Still images from a folder or a stack. They are read one at a time, and keep their names."""

import os
import re
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps

from napari_gops.io.errors import reading
from napari_gops.io.extensions import (
    IMAGE_EXTENSIONS,
    TIFF_EXTENSIONS,
    VIDEO_EXTENSIONS,
    files_in,
    has_extension,
    natural_key,
)
from napari_gops.progress import Progress

MAX_IMAGES = 50_000
N_PROBED = 8  # files whose sizes tell frames from stills
_ON_ITS_SIDE = (5, 6, 7, 8)  # EXIF orientations
_PLAIN_MODES = ("L", "RGB", "RGBA", "F", "I", "I;16", "I;16L", "I;16B")


class Boxes(NamedTuple):
    pictures: np.ndarray
    """(N,) The index of the photo or frame."""
    corners: np.ndarray
    """(N, 4) Left, top, right and bottom, in its pixels. NaN stands for a picture without a face."""
    sizes: np.ndarray
    """(N, 2) Its height and width."""
    tracks: np.ndarray
    """(N,) The same number for a face that was followed from frame to frame."""


class Stills(ABC):
    """Images to be clustered."""

    files: list[Path] | None = None
    """The file that each image is, or was cut from."""
    boxes: Boxes | None = None
    """Where each image lies, if they are faces that were found in larger pictures."""

    def __init__(
        self, origin: Any, names: list[str], sizes: Any, skipped: dict[str, str] | None = None
    ) -> None:
        if len(names) > MAX_IMAGES:
            raise ValueError(
                f"{len(names):,} images are past the limit of {MAX_IMAGES:,}. Cluster them in parts."
            )
        self.origin = origin
        """The path or the array that they came from."""
        self.names = names
        self.typical_size: tuple[int, ...] = tuple(int(side) for side in np.median(sizes, axis=0))
        """The median height and width."""
        self.skipped = skipped or {}
        """Why each of the folder's other files was passed over."""

    def __len__(self) -> int:
        return len(self.names)

    @property
    def path(self) -> Path | None:
        """The folder or the file that they came from, if any."""
        path = self.origin if isinstance(self.origin, Path) else getattr(self.origin, "path", None)
        return path if isinstance(path, Path) else None

    @abstractmethod
    def read(self, index: int) -> np.ndarray:
        """(H, W[, 3 or 4]). Raises ValueError or OSError if the image is damaged."""


def as_stills(source: Any, progress: Progress | None = None) -> Stills:
    """From a folder, a TIFF stack or a video, a list of images of any sizes, or an (N, H, W[, C]) array."""
    if isinstance(source, Stills):
        return source
    if not isinstance(source, str | os.PathLike):
        return ImageStack(source)
    path = Path(source).absolute()
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist. Check the path.")
    if path.is_dir():
        return ImageFolder(path, progress or Progress())
    if has_extension(path, VIDEO_EXTENSIONS):
        from napari_gops.io.clips.video import open_video

        return ImageStack(open_video(path))
    if not has_extension(path, TIFF_EXTENSIONS):
        raise ValueError(
            f"{path.name} is neither a folder nor a TIFF stack or video. Give the folder of images."
        )
    from napari_gops.io.clips.tiff import TiffStack

    return ImageStack(TiffStack(path))


class ImageFolder(Stills):
    """The images in a folder and below it, in natural order, named by their paths within it."""

    files: list[Path]

    def __init__(self, folder: Path, progress: Progress) -> None:
        sizes, skipped = {}, {}
        found = _files_below(folder, progress)
        for done, path in enumerate(found):
            progress.report("Finding images", done, len(found))
            name = path.relative_to(folder).as_posix()
            try:
                sizes[name] = _size(path)
            except (ValueError, OSError) as error:
                skipped[name] = why_skipped(error)
        if not sizes:
            kinds = ", ".join(IMAGE_EXTENSIONS)
            raise ValueError(
                f"{folder} holds no readable images. They must be {kinds} files, each of one page."
            )
        super().__init__(folder, list(sizes), list(sizes.values()), skipped)
        self.files = [folder / name for name in sizes]

    def read(self, index: int) -> np.ndarray:
        path = self.files[index]
        # Given a path, Pillow maps a TIFF into memory, and scrambles one that lies on its side.
        with reading(path, "an image"), path.open("rb") as file, Image.open(file) as stored:
            image = ImageOps.exif_transpose(stored)
            if image.mode not in _PLAIN_MODES:
                image = image.convert("RGBA" if image.has_transparency_data else "RGB")
            # Pillow widens a 16-bit PGM to 32 bits.
            return np.asarray(image, np.uint16 if stored.format == "PPM" and image.mode == "I" else None)


class ImageStack(Stills):
    """The images along an array's first axis, or in a list, named by their index."""

    def __init__(self, images: Any) -> None:
        if hasattr(images, "shape") and images.dtype != object:
            shapes = [tuple(images.shape[1:])] * (len(images) if images.shape else 0)
        else:
            images = images if isinstance(images, list) else list(images)
            shapes = [np.shape(image) for image in images]
        if not shapes:
            raise ValueError("There are no images. Give a folder, or an array of shape (N, H, W[, C]).")
        for shape in set(shapes):
            if (
                len(shape) < 2
                or 0 in shape
                or shape[2:] not in ((), (1,), (3,), (4,))
                or shape[1:] in ((3,), (4,))
            ):
                raise ValueError(
                    f"Expected a stack of images, but each item has the shape {shape}. "
                    "Give a folder, or an array of shape (N, H, W[, C])."
                )
        super().__init__(images, list(map(str, range(len(shapes)))), [shape[:2] for shape in shapes])

    def read(self, index: int) -> np.ndarray:
        image = np.asarray(self.origin[index])
        if image.dtype.kind not in "buif":
            raise ValueError(f"An image must hold real numbers, not {image.dtype}.")
        return image[..., 0] if image.shape[2:] == (1,) else image


def why_skipped(error: Exception) -> str:
    if isinstance(error, OSError):
        return (error.strerror or "unreadable").lower()
    return "damaged" if error.__cause__ else str(error)


def is_frame_sequence(folder: Path) -> bool:
    """Whether a folder holds a clip: images of one size, in the folder itself, that differ in one number."""
    files = files_in(folder, IMAGE_EXTENSIONS)
    parts = [re.split(r"(\d+)", path.name.casefold()) for path in files]
    if len(files) < 2 or len({tuple(part[::2]) for part in parts}) != 1:
        return False
    # Further numbers, such as a time stamp, may vary too, so long as the first that varies counts the frames.
    varying = [set(numbers) for numbers in zip(*(part[1::2] for part in parts), strict=True)]
    if next((len(numbers) for numbers in varying if len(numbers) > 1), 1) != len(files):
        return False
    try:
        return len({_size(path) for path in files[:N_PROBED]}) == 1
    except (ValueError, OSError):
        return False


def _files_below(folder: Path, progress: Progress) -> list[Path]:
    """Hidden folders are left out, and a folder that is linked to twice is read once."""
    files, seen = [], set()
    for parent, children, names in os.walk(folder, followlinks=True):
        progress.report("Finding images")
        children[:] = sorted(name for name in children if not name.startswith("."))
        if (place := Path(parent).resolve()) in seen:
            children.clear()
        else:
            seen.add(place)
            files += [Path(parent, name) for name in names]
    return sorted(files, key=natural_key)


def _size(path: Path) -> tuple[int, int]:
    """The height and width once the image is upright, from its header."""
    if path.name.startswith(".") or not has_extension(path, IMAGE_EXTENSIONS) or not path.is_file():
        raise ValueError("not an image")
    with reading(path, "an image"), Image.open(path) as image:
        is_stack = image.format == "TIFF" and getattr(image, "is_animated", False)
        # A TIFF's size comes turned already, and finding a PNG's tag would mean decoding it.
        turned = "exif" in image.info and image.getexif().get(ExifTags.Base.Orientation) in _ON_ITS_SIDE
        width, height = image.size
    if is_stack:
        raise ValueError("a stack of several pages")
    return (width, height) if turned else (height, width)

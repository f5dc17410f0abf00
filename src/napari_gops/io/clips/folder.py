"""A folder of frames as a lazy array."""

import re
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import tifffile
from PIL import ExifTags, Image

from napari_gops.io.clips.frame_names import arrange
from napari_gops.io.clips.hyperstack import with_guessed_names
from napari_gops.io.clips.pixels import Orientation
from napari_gops.io.clips.stacks import FileStack, PlanewiseStack
from napari_gops.io.clips.tiff import TiffStack, holds_several_frames
from napari_gops.io.clips.watch import Watch
from napari_gops.io.errors import reading
from napari_gops.io.extensions import IMAGE_EXTENSIONS, TIFF_EXTENSIONS, frames_in, has_extension
from napari_gops.io.names import caseless


def open_folder(path: Path, position: int | None = None) -> FileStack:
    """Its frames, or the one series that is spread over its TIFF files."""
    files = frames_in(path)
    if not files:
        raise ValueError(f"{path} holds no frames. They must be {', '.join(IMAGE_EXTENSIONS)} files.")
    tiffs = [file for file in files if has_extension(file, TIFF_EXTENSIONS)]
    if holds_separate_stacks(path):
        raise ValueError(_holds_stacks(tiffs[0]))
    return TiffStack(tiffs[0], position) if tiffs and holds_several_frames(tiffs[0]) else FrameFolder(path)


def holds_separate_stacks(folder: Path) -> bool:
    tiffs = [file for file in frames_in(folder) if has_extension(file, TIFF_EXTENSIONS)]
    if not tiffs or not holds_several_frames(tiffs[0]):
        return False
    with TiffStack(tiffs[0]) as stack:
        return not {file.resolve() for file in tiffs} <= {file.resolve() for file in stack.files}


def is_a_time_lapse(folder: Path) -> bool:
    """Whether it is named as a microscope or a camera names frames, and not as a set of pictures."""
    with suppress(ValueError), open_folder(folder) as stack:
        if not isinstance(stack, FrameFolder):
            return True
        stack[len(stack) // 2], stack[1 % len(stack)]  # pictures of several sizes are refused
        patterns = {re.sub(r"\d+", "", caseless(file.stem)) for file in stack.grid.flat}
        if {"C", "Z"} & set(stack.axes):
            return len(patterns) == 1 or has_extension(stack.grid.flat[0], TIFF_EXTENSIONS)
        has_one_number = len(re.findall(r"\d+", stack.grid.flat[0].stem)) == 1
        return len(patterns) == 1 and has_one_number and len(stack) > 1
    return False


class FrameFolder(PlanewiseStack):
    """A folder's images in natural order, with an axis for any channels or z planes in their names."""

    def __init__(self, path: Path) -> None:
        files = frames_in(path)
        grid = arrange(files)
        self.grid = grid.files
        """The file of each plane."""
        self._model, first = _first_readable(list(self.grid.flat))
        super().__init__(path, (*self.grid.shape, *first.shape), first.dtype, grid.axes + "YXS"[: first.ndim])
        self._picture, self.beats = first.shape, grid.beats
        self.files, self.channel_names, self.notes = files, grid.channel_names, grid.notes
        if has_extension(self._model, TIFF_EXTENSIONS):
            with TiffStack(self._model) as model:
                self.spacing, self.unit = model.spacing, model.unit

    def keep_watch(self, watch: Watch) -> None:
        has_grown = partial(has_more_frames, self.path, frozenset(self.files))
        self.watch = watch.including(list(self.grid.flat), has_grown)

    def _file_of(self, place: tuple[int, ...]) -> Path:
        return self.grid[place]

    def _plane(self, place: tuple[int, ...]) -> np.ndarray:
        image = _read_image(self.grid[place])
        if image.shape[:2] != self._picture[:2] or image.dtype != self.dtype:
            raise ValueError(
                f"{self.grid[place].name} differs in size or bit depth from {self._model.name}. "
                "Keep only the clip's frames in the folder."
            )
        if image.ndim == len(self._picture):
            return image
        # Optimisers store a colour frame that happens to be grey as grey.
        return cv2.cvtColor(image, cv2.COLOR_GRAY2RGB if image.ndim == 2 else cv2.COLOR_RGB2GRAY)


class ImageFolder(FileStack):
    """A folder's label images or volumes, as they are stored: no palette is applied, and no tone inverted."""

    def __init__(self, path: Path, files: list[Path]) -> None:
        grid = arrange(files)
        self._grid = grid.files.reshape(len(grid.files), -1)
        self._first = first = read_label_image(self._grid[0, 0])
        inner = "ZYX"[-first.ndim :]
        if has_extension(self._grid[0, 0], TIFF_EXTENSIONS):
            with TiffStack(self._grid[0, 0]) as model:
                self.spacing, self.unit, self.z_step = model.spacing, model.unit, model.z_step
                self.channel_names = model.channel_names
                inner = model.stated_axes if first.ndim > 3 else inner
        shape = (*grid.files.shape, *first.shape)
        super().__init__(path, shape, first.dtype, with_guessed_names(grid.axes + inner, shape))
        self.files, self.beats, self.notes = files, grid.beats, grid.notes
        self.channel_names = grid.channel_names or self.channel_names

    def keep_watch(self, watch: Watch) -> None:
        self.watch = watch.including(list(self._grid.flat))

    def _frame(self, index: int) -> np.ndarray:
        return np.stack([self._image(file) for file in self._grid[index]]).reshape(self.shape[1:])

    def _image(self, file: Path) -> np.ndarray:
        read = partial(read_label_image, file)
        image = read() if self.watch is None else self.watch.picture(file, file, read)
        if image.shape != self._first.shape:
            raise ValueError(
                f"{file.name} differs in size from {self._grid[0, 0].name}. Keep only one recording's frames "
                "in the folder."
            )
        return image

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.path, self.files), {"watch": self.watch}


def has_more_frames(folder: Path, known: frozenset[Path]) -> bool:
    """Whether a frame has come that is not among the `known` files. A picture named otherwise is none."""
    files = frames_in(folder)
    with suppress(ValueError):  # what has come makes no sequence with the frames
        return not (known.issuperset(files) or known.issuperset(arrange(files).files.flat))
    return False


def orientation_of(path: Path) -> Orientation:
    """How a frame's stored pixels are turned as it is read."""
    if has_extension(path, TIFF_EXTENSIONS):
        with reading(path, "an image"), tifffile.TiffFile(path) as tiff:
            return Orientation.from_exif(tiff.pages.first.tags.valueof("Orientation"))
    with reading(path, "an image"), Image.open(path) as image:
        return Orientation.from_exif(image.getexif().get(ExifTags.Base.Orientation))


def _first_readable(files: list[Path]) -> tuple[Path, np.ndarray]:
    """A damaged file stops only a run that reaches it."""
    for file in files:
        with suppress(ValueError):
            return file, _read_image(file)
    return files[0], _read_image(files[0])


def _read_image(path: Path) -> np.ndarray:
    # imread cannot open a path with accents on Windows.
    data = np.fromfile(path, np.uint8)
    if data.size and has_extension(path, TIFF_EXTENSIONS) and (grey := _read_grey_tiff(path)) is not None:
        return grey
    image = cv2.imdecode(data, cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR) if data.size else None
    if image is None:
        raise ValueError(
            f"{path.name} is damaged or is not an image. Replace it, or take it out of the folder."
        )
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2RGB)


def read_label_image(path: Path) -> np.ndarray:
    """The stored numbers: of a palette PNG, its indices."""
    with reading(path, "a label image"):
        if has_extension(path, TIFF_EXTENSIONS):
            with tifffile.TiffFile(path) as tiff:
                labels, channels = tiff.asarray(), tiff.series[0].axes.endswith("S")
        else:
            with Image.open(path) as image:
                labels, channels = np.asarray(image), len(image.getbands()) > 1
    if channels:
        raise ValueError(f"{path.name} is in colour. A label image has one number for each pixel.")
    return labels


def _read_grey_tiff(path: Path) -> np.ndarray | None:
    """OpenCV knows few of a microscope's number types and compressions, and sees only the first page."""
    with reading(path, "an image"), tifffile.TiffFile(path) as tiff:
        page = tiff.pages.first
        is_stack = len(tiff.pages) > 1 and tiff.pages[1].shape == page.shape
        if not is_stack:
            if page.photometric != tifffile.PHOTOMETRIC.MINISBLACK or page.ndim != 2:
                return None
            return Orientation.from_exif(page.tags.valueof("Orientation")).apply(page.asarray())
    raise ValueError(_holds_stacks(path))


def _holds_stacks(file: Path) -> str:
    return (
        f"{file.parent.name} holds stacks, such as {file.name}, and not single frames. Open each as a clip "
        "of its own, or join them into one file if they are parts of one recording."
    )

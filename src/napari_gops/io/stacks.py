"""Folders of frames and TIFF stacks as lazy arrays."""

import threading
import weakref
from bisect import bisect_left
from math import prod
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np
import tifffile
from numpy.typing import DTypeLike

from napari_gops.io.errors import reading
from napari_gops.io.extensions import IMAGE_EXTENSIONS, files_in
from napari_gops.io.limits import check_length
from napari_gops.motion.lazy import LazyStack

_SECONDS = {"ms": 1e-3, "msec": 1e-3, "s": 1, "sec": 1, "min": 60, "h": 3600, "hr": 3600}  # ImageJ's units


class FileStack(LazyStack):
    """Frames that stay on disk."""

    times: np.ndarray | None = None
    """Each frame's time in seconds, where known."""
    pixel_aspect: float = 1.0
    """A pixel's width over its height. Frames are given as stored, not stretched."""
    notes: tuple[str, ...] = ()
    """What the user should know about the file."""

    def __init__(self, path: Path, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        check_length(shape[0])
        super().__init__(shape, dtype)
        self.path = path

    def close(self) -> None:
        """Release the file and any cached frames now, rather than when the stack is no longer used."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _note_cut_short(self) -> None:
        self.notes += (f"{self.path.name} is cut short. The {len(self)} frames that it holds are used.",)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy opens the file for itself."""
        return type(self), (self.path,)


class FrameFolder(FileStack):
    """A folder's images, in natural order."""

    def __init__(self, path: Path) -> None:
        self.files = files_in(path, IMAGE_EXTENSIONS)
        if not self.files:
            raise ValueError(f"{path} holds no frames. They must be {', '.join(IMAGE_EXTENSIONS)} files.")
        first = _read_image(self.files[0])
        super().__init__(path, (len(self.files), *first.shape), first.dtype)

    def _frame(self, index: int) -> np.ndarray:
        image = _read_image(self.files[index])
        if image.shape[:2] != self.shape[1:3] or image.dtype != self.dtype:
            raise ValueError(
                f"{self.files[index].name} differs in size or bit depth from {self.files[0].name}. "
                "Keep only the clip's frames in the folder."
            )
        if image.ndim == self.ndim - 1:
            return image
        # Optimisers store a colour frame that happens to be grey as grey.
        return cv2.cvtColor(image, cv2.COLOR_GRAY2RGB if image.ndim == 2 else cv2.COLOR_RGB2GRAY)


class TiffStack(FileStack):
    """A multi-page TIFF, with any channel or z axes that it has."""

    def __init__(self, path: Path) -> None:
        self._lock = threading.Lock()
        with reading(path, "a TIFF stack"):
            self._file = tiff = tifffile.TiffFile(path)
            weakref.finalize(self, tiff.close)
            series = tiff.series[0]
            self._page_shape = series.keyframe.shape
            shape = series.shape
            # Pages that were appended one at a time each form a series.
            self._series = None if shape == self._page_shape else 0
            if self._series is None:
                shape = (len(tiff.pages), *shape)
            self._planar = series.keyframe.axes == "SYX"
            self._start = series.dataoffset if self._series == 0 else None
            imagej = tiff.imagej_metadata or {}
        self._stored_shape = shape[1:]
        if self._planar and len(tiff.pages) == 1:  # how tifffile stores three or four grey frames
            self._planar, self._stored_shape, shape = False, self._page_shape[1:], self._page_shape
            self._series, self._start = 0, series.dataoffset
        elif self._planar:
            shape = (*shape[:-3], *shape[-2:], shape[-3])
        super().__init__(path, shape, series.dtype)
        if len(self) == 1 and imagej.get("images", 1) > 1:
            raise ValueError(f"{path.name} is cut short, and has lost its list of frames. Use another copy.")
        self._frame(0)  # a missing codec is an error, not a short file
        if self._is_lost(len(self) - 1):
            self.shape = (bisect_left(range(len(self)), True, key=self._is_lost), *shape[1:])
            self._note_cut_short()
        if interval := imagej.get("finterval", 0) * _SECONDS.get(imagej.get("tunit", "sec"), 0):
            self.times = np.arange(len(self)) * float(interval)

    def close(self) -> None:
        self._file.close()

    def _is_lost(self, index: int) -> bool:
        try:
            self._frame(index)
        except ValueError:
            return True
        return False

    def _frame(self, index: int) -> np.ndarray:
        count = prod(self._stored_shape)
        with self._lock, reading(self.path, "a TIFF stack"):
            if self._start is not None:  # one block, as in ImageJ's files past 4 GB, which list a single page
                self._file.filehandle.seek(self._start + index * count * self.dtype.itemsize)
                frame = self._file.filehandle.read_array(self._file.byteorder + self.dtype.char, count)
            elif pages := count // prod(self._page_shape):
                frame = self._file.asarray(key=range(index * pages, (index + 1) * pages), series=self._series)
            else:
                frame = self._file.asarray()[index]
            frame = frame.reshape(self._stored_shape)
        return np.moveaxis(frame, -3, -1) if self._planar else frame


def _read_image(path: Path) -> np.ndarray:
    # imread cannot open a path with accents on Windows.
    data = np.fromfile(path, np.uint8)
    image = cv2.imdecode(data, cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR) if data.size else None
    if image is None:
        raise ValueError(
            f"{path.name} is damaged or is not an image. Replace it, or take it out of the folder."
        )
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2RGB)

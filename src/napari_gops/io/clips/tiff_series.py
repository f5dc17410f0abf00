"""How the pages of a TIFF file make up clips."""

from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from tifffile import TiffFile, TiffPageSeries

from napari_gops.io.clips.hyperstack import CHOICES, UNNAMED, with_guessed_names

_OUR_LETTERS = str.maketrans("PRMI", "QPPQ")  # to tifffile P is a phase, and R or M is a stage position
_MAY_LACK_PAGES = ("ome", "mmstack", "ndtiff")

Axes = list[tuple[str, int]]


class Block:
    """One of tifffile's series, as a grid of planes with time first."""

    def __init__(
        self, series: TiffPageSeries, samples_are_frames: bool = False, is_one_of_several: bool = False
    ) -> None:
        self.series = series
        planar, depth, height, width, packed = series.keyframe.shaped
        self._is_colour = max(planar, packed) in (3, 4) and not samples_are_frames
        self._picture = (height, width, *[planar * packed] * self._is_colour)
        self._per_page = depth * (1 if self._is_colour else planar * packed)
        outer = _axes_of_planes(series, self._is_colour)
        time = _time_axis(outer, last_is_packed=packed > 1 and not self._is_colour)
        # A block of channels or z planes that was appended to others is one time point.
        if time is None or (is_one_of_several and outer[time][0] in CHOICES):
            outer, time = [("T", 1), *outer], 0
        self.time_place = time
        self.time_axis = outer[time][0]
        """What the file calls the axis that is taken as time."""
        lengths = [length for _, length in outer]
        self._grid = np.moveaxis(np.arange(prod(lengths)).reshape(lengths), time, 0)
        self.shape = (*self._grid.shape, *self._picture)
        others = "".join(axis for place, (axis, _) in enumerate(outer) if place != time)
        self.axes = with_guessed_names(f"T{others}YX{'S' * self._is_colour}", self.shape)
        self._start = None if series.is_multifile else series.dataoffset
        pages = list(series) if self._start is None and series.kind in _MAY_LACK_PAGES else []
        self._paths = [None if page is None else page.parent.filehandle.path for page in pages]
        self.files = [Path(path) for path in dict.fromkeys(self._paths) if path is not None]
        self.present = np.ones(self._grid.shape, bool)
        """Which planes the file has."""
        if pages:
            self.present = np.array([page is not None for page in pages])[self._grid // self._per_page]

    def file_of(self, place: tuple[int, ...]) -> Path | None:
        """Which of its `files` holds this plane, if any does."""
        path = self._paths[self._grid[place] // self._per_page] if self._paths else None
        return None if path is None else Path(path)

    def read(self, place: tuple[int, ...]) -> np.ndarray:
        """A plane that is missing repeats the one before it."""
        if not self.present[place]:
            in_time: Any = (slice(None), *place[1:])
            if not (times := np.flatnonzero(self.present[in_time]).tolist()):
                return np.zeros(self._picture, self.series.dtype)
            place = (max((time for time in times if time < place[0]), default=times[0]), *place[1:])
        number, within = divmod(int(self._grid[place]), self._per_page)
        page = self._page(number).reshape(self.series.keyframe.shaped)
        planes = np.moveaxis(page, 0, -1) if self._is_colour else np.moveaxis(page, -1, 2)
        return planes.reshape(-1, *self._picture)[within]

    def _page(self, number: int) -> np.ndarray:
        series, size = self.series, self.series.keyframe.size
        if self._start is not None:  # one run of bytes: ImageJ's files past 4 GB list a single page
            tiff = series.keyframe.parent
            tiff.filehandle.seek(self._start + number * size * series.dtype.itemsize)
            return tiff.filehandle.read_array(tiff.byteorder + series.dtype.char, size)
        page: Any = series[number]
        if not page.parent.filehandle.closed:
            return page.asarray()
        page.parent.filehandle.open()  # a series may span more files than can be open at once
        try:
            return page.asarray()
        finally:
            page.parent.filehandle.close()


def find_clips(tiff: TiffFile) -> list[list[Block]]:
    """The file's positions, each as the blocks that were appended to it."""
    every = [series for series in tiff.series if not series.keyframe.is_reduced] or tiff.series
    if every[0].kind in _MAY_LACK_PAGES:
        return [[Block(series)] for series in every]
    if len(every) == 1:
        every = [_recounted(every[0], tiff)]
    # tifffile stores a block of three or four grey frames as one RGB page, colour by colour.
    planar = [series.keyframe.shaped[0] > 1 and series.size == series.keyframe.size for series in every]
    are_frames = len(every) == 1 or not all(planar) or any(s.keyframe.shaped[0] != 3 for s in every)
    blocks = [
        Block(series, are_frames and is_planar, is_one_of_several=len(every) > 1)
        for series, is_planar in zip(every, planar, strict=True)
    ]
    is_paged = all(block.shape[0] == 1 for block in blocks)  # then a name is a page's, and not a position's
    clips: dict[tuple[Any, ...], list[Block]] = {}
    for block in blocks:
        clips.setdefault((block.shape[1:], block.series.dtype, is_paged or block.series.name), []).append(
            block
        )
    # A lone picture beside a stack is a thumbnail or a label.
    return [clip for clip in clips.values() if len(clip) > 1 or clip[0].shape[0] > 1] or [blocks[:1]]


def promised_shape(tiff: TiffFile) -> tuple[int, ...]:
    """What ImageJ's or tifffile's header says of the axes before those of a page. Empty for other files."""
    if imagej := tiff.imagej_metadata:
        lengths = [imagej.get(axis, 1) for axis in ("frames", "slices", "channels")]
        if lengths[-1] == tiff.pages.first.samplesperpixel > 1:  # Bio-Formats counts RGB as channels
            return tuple(length for length in lengths[:-1] if length > 1)
        return tuple(length for length in lengths if length > 1) or (imagej.get("images", 1),)
    if not tiff.shaped_metadata:
        return ()
    shape = [length for length in tiff.shaped_metadata[0]["shape"] if length > 1]
    return tuple(shape[: max(0, len(shape) - tiff.pages.first.ndim)])


def _recounted(series: TiffPageSeries, tiff: TiffFile) -> TiffPageSeries:
    """A header knows nothing of pages that were appended later, or that were lost when the file was cut."""
    promised, page = promised_shape(tiff), series.keyframe
    is_as_promised = series.size == prod(promised) * page.size
    if not promised or (is_as_promised and len(tiff.pages) <= prod(promised)):
        return series
    pages = [other for other in tiff.pages if other.shape == page.shape]
    shape = (len(pages) // prod(promised[1:]), *promised[1:])
    if not shape[0] or (is_as_promised and shape == promised):
        return series
    axes = series.axes if is_as_promised and series.ndim == len(shape) + page.ndim else None
    axes = axes or UNNAMED * len(shape) + page.axes
    return TiffPageSeries(pages[: prod(shape)], shape + page.shape, page.dtype, axes, kind=series.kind)


def _axes_of_planes(series: TiffPageSeries, is_colour: bool) -> Axes:
    """Those longer than 1 that come before a page's rows, and its samples unless they are RGB."""
    planar, depth, height, width, packed = series.keyframe.shaped
    axes = [
        (axis, n) for axis, n in zip(series.axes.translate(_OUR_LETTERS), series.shape, strict=True) if n > 1
    ]
    axes = axes[: len(axes) - (height > 1) - (width > 1) - (packed > 1)]
    if is_colour and planar > 1:
        axes.pop(-1 - (depth > 1))
    if packed > 1 and not is_colour:
        axes.append(("C", packed))
    return [(UNNAMED if axis in "YXS" else axis, length) for axis, length in axes]


def _time_axis(axes: Axes, last_is_packed: bool) -> int | None:
    """The one that is named T, or else the first without a known name, or else the longest."""
    places = range(len(axes) - last_is_packed)
    unnamed = [place for place in places if axes[place][0] not in CHOICES]
    named = [place for place in unnamed if axes[place][0] == "T"]
    return next(iter(named + unnamed), max(places, key=lambda place: axes[place][1], default=None))

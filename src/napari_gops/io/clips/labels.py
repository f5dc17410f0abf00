"""Label images over time, in 2D or 3D, with their values untouched; and the video that lies under them."""

import os
from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from napari_gops.io.clips.folder import ImageFolder, holds_separate_stacks
from napari_gops.io.clips.frames import N_SAMPLES, Clip, as_frames, contrast_limits
from napari_gops.io.clips.hyperstack import CHOICES, MAX_CHANNELS, Hyperstack, PlaneChoice, PlaneStack
from napari_gops.io.clips.limits import check_frame_size, check_length
from napari_gops.io.clips.stacks import FilePlane, FileStack
from napari_gops.io.clips.tiff import TiffStack, holds_several_frames
from napari_gops.io.clips.video import Indexes, Paths, Video, names_files, open_indexed, watched
from napari_gops.io.extensions import TIFF_EXTENSIONS, frames_in, has_extension, has_label_ending
from napari_gops.io.inputs import files_behind
from napari_gops.io.saved.video_link import VideoMark, mark_of
from napari_gops.lazy import LazyStack

LOSSY_EXTENSIONS = (".jpeg", ".jpg", ".webp")
GREY_TOLERANCE = 3  # grey levels by which the channels of a grey video differ after compression


class LabelStack(LazyStack):
    """(F, H, W) or (F, Z, H, W) labels that are read a frame at a time, and where they came from."""

    def __init__(self, read: Callable[[int], Any], shape: Sequence[int], dtype: np.dtype) -> None:
        super().__init__(tuple(map(int, shape)), dtype)
        _check(self.shape, self.dtype)
        self._read = read
        self.picture_size = self.shape[:0:-1]
        """Pixels along x, y and perhaps z."""
        self.file: FileStack | None = None
        """What gives their scale and their clock."""
        self.path: Path | None = None
        self.mark: VideoMark | None = None

    def _frame(self, index: int) -> np.ndarray:
        return np.asarray(self._read(index))


def open_labels(source: Any, choice: PlaneChoice = PlaneChoice()) -> LabelStack:  # noqa: B008 (a tuple)
    """From a TIFF file, a folder of frames, a list of frames or any array, lazy or not.

    `choice` holds along those axes that a file has. Without a plane, all are kept.
    """
    if isinstance(source, LabelStack):
        return source
    if isinstance(source, str | os.PathLike):
        source = _open_file(Path(source).absolute(), choice.position)
    if names_files(source) or (isinstance(source, FileStack) and source.later_parts):
        raise ValueError(
            "Labels cannot be split over several files, though their video can. Give one stack, one folder "
            "of frames, or an array."
        )
    if isinstance(source, FileStack):
        return _of_file(source, choice)
    if isinstance(source, list | tuple):
        shapes = {np.shape(frame) for frame in source} or {(0, 0)}
        if len(shapes) > 1:
            raise ValueError(f"The frames of the labels differ in shape: {sorted(shapes)}. Make them alike.")
        dtype = np.asarray(source[0] if source else 0).dtype
        return LabelStack(source.__getitem__, (len(source), *shapes.pop()), dtype)
    array = source if hasattr(source, "shape") else np.asarray(source)
    labels = LabelStack(array.__getitem__, array.shape, array.dtype)
    labels.path = next(iter(files_behind(array)), None)
    return labels


def open_recording(
    paths: Paths,
    choice: PlaneChoice = PlaneChoice(),  # noqa: B008 (a tuple)
    known: Indexes | None = None,
) -> FileStack:
    """As `open_video`, but a folder may also hold a volume for each frame."""
    given: Sequence[Any] = [paths] if isinstance(paths, str | os.PathLike) else paths
    if len(given) == 1 and (folder := Path(given[0]).absolute()).is_dir() and holds_separate_stacks(folder):
        stack = watched(ImageFolder(folder, frames_in(folder)))
    else:
        stack = open_indexed(given, PlaneChoice(position=choice.position), known or {})
    return stack.picked(choice)


def clip_under(video: Any, shape: tuple[int, ...]) -> Clip:
    """The video of labels of this shape. Its frames are one plane of it, and its `whole` has the rest."""
    if names_files(video):
        video = open_recording(video)
    if isinstance(video, Clip):
        video = video.array
    if not isinstance(video, FileStack | PlaneStack):
        array = video if hasattr(video, "shape") else np.asarray(video)
        video = PlaneStack(Hyperstack(array, _axes_under(array, shape), (0,) * len(array.shape)))
        is_chosen = False
    else:
        is_chosen = isinstance(video, FilePlane | PlaneStack)
    whole = _with_z(video.whole) if len(shape) == 4 else video.whole
    lengths = dict(zip(whole.axes, whole.data.shape, strict=True))
    for axes, name, wanted in (("T", "frames", shape[:1]), ("XY", "pixels", shape[:-3:-1])):
        if (found := tuple(lengths[axis] for axis in axes)) != wanted:
            raise ValueError(
                f"The labels have {_sides(wanted)} {name}, and the video has {_sides(found)}. They must "
                f"match in {'length' if axes == 'T' else 'size'}: give the video that they were made from, "
                "or none."
            )
    depth = shape[1] if len(shape) == 4 else 1
    if lengths.get("Z", 1) != depth and not (is_chosen and len(shape) == 3):
        raise ValueError(
            f"The labels have {depth} z plane{'s' * (depth > 1)}, and the video has {lengths.get('Z', 1)}. "
            "They must match in depth: give the video that they were made from, or pick its plane."
        )
    if not is_chosen:
        whole.check_chosen("The video", ["C", "Z"])
        if isinstance(video, FileStack) and video.whole.contents():
            video = FilePlane(video.whole)
    clip = as_frames(video)
    clip.whole = whole
    return clip


def pictures_of(
    clip: Clip, span: range, *, is_volume: bool, all_channels: bool
) -> Generator[np.ndarray, None, None]:
    """Those frames in 8 bits: grey, or with a last axis of 3 if they have colours or several channels.

    Each channel has one contrast for the whole clip, so that a change of brightness is the object's own.
    """
    sampled = np.unique(np.linspace(span.start, span.stop - 1, N_SAMPLES).astype(int)).tolist()
    if isinstance(clip.array, Video) and clip.array.dtype == np.uint8:
        samples = clip.samples(span, N_SAMPLES, clip.size)
        is_grey = max(np.ptp(picture, axis=2).max() for _, picture in samples) <= GREY_TOLERANCE
        yield from (clip.stream_grey if is_grey else clip.stream)(span.start, span.stop, clip.size)
        return
    read = partial(clip.whole.channels if all_channels else clip.whole.samples, is_volume=is_volume)
    sampled_limits = []
    is_grey = True
    for frame in sampled:
        channels = list(read(frame).values())
        sampled_limits.append([contrast_limits(values.reshape(-1, clip.size[0])) for values in channels])
        is_grey &= all(np.array_equal(values, channels[0]) for values in channels[1:])
    lows = np.min(sampled_limits, axis=0)[:, 0]
    highs = np.max(sampled_limits, axis=0)[:, 1]
    for frame in span:
        channels = list(read(frame).values())[: 1 if is_grey else None]
        channels = list(map(_eight_bit, channels, lows, highs))
        if len(channels) not in (1, 3):
            mean = np.array(np.mean(channels, axis=0, dtype=np.float32), np.uint8)
            channels = [*channels, mean] if len(channels) == 2 else [mean]
        yield channels[0] if len(channels) == 1 else np.stack(channels, axis=-1)


def _eight_bit(values: np.ndarray, low: float, high: float) -> np.ndarray:
    if values.dtype == np.uint8:
        return values
    scaled = (values.astype(np.float32) - np.float32(low)) * np.float32(255 / (high - low or 1))
    return np.nan_to_num(scaled, copy=False).clip(0, 255).round().astype(np.uint8)


def _open_file(path: Path, position: int | None) -> FileStack:
    files = frames_in(path) if path.is_dir() else [path]
    files = list(filter(has_label_ending, files)) or files  # Cellpose saves its masks among the pictures
    if path.is_dir() and files and not has_extension(files[0], LOSSY_EXTENSIONS):
        is_stack = has_extension(files[0], TIFF_EXTENSIONS) and holds_several_frames(files[0])
        if not is_stack or holds_separate_stacks(path):
            return watched(ImageFolder(path, files))
    elif path.exists() and files and not has_extension(files[0], TIFF_EXTENSIONS):
        raise ValueError(
            f"{files[0].name} cannot hold labels over time. Give a TIFF stack, or a folder of TIFF or PNG "
            "frames: video and JPEG do not keep the numbers."
        )
    return open_recording(path, PlaneChoice(position=position))


def _of_file(stack: FileStack, choice: PlaneChoice) -> LabelStack:
    if isinstance(stack, FilePlane):
        choice = stack.choice
    whole = stack.whole if isinstance(stack, FilePlane) and choice.plane is None else _with_z(stack.whole)
    places = {
        axis: place
        for axis, place in zip(CHOICES, choice, strict=True)
        if place is not None and axis in whole.axes
    }
    whole = whole.at(places)
    whole.check_chosen(stack.path.name, ["Z", *places])
    # tifffile stores any array whose last axis is 3 or 4 long as colour, but true colour has 8 bits.
    if "S" in whole.axes and (stack.dtype == np.uint8 or not isinstance(stack, TiffStack)):
        raise ValueError(f"{stack.path.name} is in colour. Save the labels with one number for each pixel.")
    is_volume = "Z" in whole.axes and "Z" not in places
    lengths = dict(zip(whole.axes, whole.data.shape, strict=True))
    shape = [lengths[axis] for axis in ("TZYXS" if is_volume else "TYXS") if axis in lengths]
    if "S" in whole.axes and len(stack) == 1:
        labels = LabelStack(stack[0].__getitem__, shape[1:], stack.dtype)
    else:
        labels = LabelStack(partial(whole.plane, is_volume=is_volume), shape, stack.dtype)
    labels.file = whole.data
    labels.path = stack.path
    if (mark := mark_of(stack)) is not None:
        chosen = {CHOICES[axis]: whole.index[whole.axes.index(axis)] for axis in places}
        labels.mark = mark._replace(choice=mark.choice._replace(**chosen))
    return labels


def _with_z(whole: Hyperstack) -> Hyperstack:
    """With the name Z for a few planes that were only guessed to be channels, or were stored as colours."""
    if "Z" in whole.axes or (isinstance(whole.data, FileStack) and not isinstance(whole.data, TiffStack)):
        return whole
    stated = whole.data.stated_axes if isinstance(whole.data, TiffStack) else ""
    if "C" in whole.axes and not {"T", "C"} <= set(stated):
        return replace(whole, axes=whole.axes.replace("C", "Z"), channel_names=())
    return replace(whole, axes=whole.axes.replace("S", "Z")) if "S" in stated[:-1] else whole


def _axes_under(array: Any, shape: tuple[int, ...]) -> str:
    """Those of the labels, and any channels where the lengths leave room for them."""
    axes = "TZYX" if len(shape) == 4 else "TYX"
    own = tuple(array.shape)
    if len(own) < 3:
        raise ValueError(f"The video has the shape {own}. It must match the labels' frames, {shape}.")
    if own == shape:
        return axes
    if own[:-1] == shape:
        is_colour = own[-1] in (1, 3) or (own[-1] == 4 and array.dtype == np.uint8)
        return axes + ("S" if is_colour else "C")
    for place in (len(shape) - 2, 1, 0):
        if own[:place] + own[place + 1 :] == shape and (len(shape) == 4 or own[place] <= MAX_CHANNELS):
            return axes[:place] + "C" + axes[place:]
    return axes if len(own) == len(shape) and own[-1] not in (3, 4) else Hyperstack.of(array).axes


def _check(shape: tuple[int, ...], dtype: np.dtype) -> None:
    if dtype.kind not in "buif":
        raise ValueError(f"Labels must be integers or booleans, not {dtype}. Give an array or a TIFF file.")
    if len(shape) == 2 or (len(shape) in (3, 4) and shape[0] < 2):
        raise ValueError(
            f"Tracking needs at least two frames, and the labels have the shape {shape}. Stack the frames, "
            "with time as the first axis."
        )
    if len(shape) not in (3, 4) or 0 in shape:
        raise ValueError(
            f"Labels need the axes (frames, y, x) or (frames, z, y, x), and these have the shape {shape}. "
            "Pick one channel, or drop the other axes."
        )
    check_length(shape[0])
    check_frame_size(shape[-1], shape[-2])


def _sides(lengths: tuple[int, ...]) -> str:
    return " × ".join(f"{length:,}" for length in lengths)

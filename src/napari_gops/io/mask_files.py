"""Writing masks, one frame at a time."""

from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
import tifffile

from napari_gops.io.atomic import atomic_path, make_folder
from napari_gops.io.stacks import FrameFolder
from napari_gops.motion.frames import Frames
from napari_gops.motion.lazy import LazyStack
from napari_gops.progress import Progress

# Classic TIFF, which ImageJ reads best, ends at 4 GB. Masks shrink at least this much when deflated.
SURE_COMPRESSION = 20


def write_mask_stack(path: Path, masks: LazyStack, progress: Progress) -> None:
    def planes() -> Iterator[np.ndarray]:
        for index in range(len(masks)):
            progress.report("Writing masks", index, len(masks))
            yield masks[index]

    with atomic_path(path) as draft:
        tifffile.imwrite(
            draft,
            planes(),
            shape=masks.shape,
            dtype=masks.dtype,
            photometric="minisblack",
            compression="zlib",
            bigtiff=masks.size * masks.dtype.itemsize > SURE_COMPRESSION * 2**32,
            metadata={"axes": "TYX"},
        )


def write_mask_images(folder: Path, masks: LazyStack, frames: Frames, progress: Progress) -> None:
    """A PNG of labels for each frame, named after it."""
    names = _own_names(frames) or _numbered_names(frames)
    _write_each(folder, [f"{Path(name).stem}.png" for name in names], masks.__getitem__, progress)


def write_colmap_masks(folder: Path, masks: LazyStack, frames: Frames, progress: Progress) -> None:
    """COLMAP ignores black, and looks for the mask of `a.jpg` in `a.jpg.png`.

    It cannot read a video, so frames that are not files already are written to `images/`.
    """
    own_names = _own_names(frames)
    names = own_names or _numbered_names(frames)

    def still_part(index: int) -> np.ndarray:
        if not own_names:  # now, while the frame is in the video's cache
            picture = cv2.cvtColor(frames.colour(index, frames.size), cv2.COLOR_RGB2BGR)
            _write_png(make_folder(folder / "images") / names[index], picture)
        return np.where(masks[index] > 0, np.uint8(0), np.uint8(255))

    _write_each(folder, [f"{name}.png" for name in names], still_part, progress)


def _own_names(frames: Frames) -> list[str]:
    source = getattr(frames, "array", None)
    return [file.name for file in source.files] if isinstance(source, FrameFolder) else []


def _numbered_names(frames: Frames) -> list[str]:
    return [f"{index:06}.png" for index in range(len(frames))]


def _write_each(
    folder: Path, names: list[str], image: Callable[[int], np.ndarray], progress: Progress
) -> None:
    make_folder(folder)
    for index, name in enumerate(names):
        progress.report("Writing masks", index, len(names))
        _write_png(folder / name, image(index))


def _write_png(path: Path, image: np.ndarray) -> None:
    with atomic_path(path) as draft:
        draft.write_bytes(cv2.imencode(".png", image)[1].tobytes())

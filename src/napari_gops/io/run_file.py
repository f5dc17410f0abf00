"""The .gops file: a zip archive of run.json and .npy arrays, as docs/formats.md describes."""

import json
import os
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, FiniteFloat, PositiveInt

from napari_gops import __version__
from napari_gops.io.atomic import atomic_path
from napari_gops.io.errors import reading
from napari_gops.motion.labelling import MAX_LABEL
from napari_gops.motion.lazy import LazyStack
from napari_gops.motion.settings import MotionSettings
from napari_gops.motion.trajectories import Trajectories
from napari_gops.progress import Progress

FORMAT_VERSION = 1
_HEADER = "run.json"


@dataclass(frozen=True, eq=False)
class Run:
    """All that a file holds: the data of a `MotionResult`."""

    trajectories: Trajectories
    labels: np.ndarray
    """(N,) each track's motion. 1 is the background and 0 is unassigned."""
    confidence: np.ndarray
    """(N,) from 0 to 1."""
    corrected: np.ndarray
    """(N,) whether the user set the label."""
    settings: MotionSettings
    names: Mapping[int, str] = field(default_factory=dict)
    """The names that the user gave to motions."""
    video_path: Path | None = None
    """Where the video is or, if it cannot be found, where it was."""
    region: Any = None
    """(H, W) or (F, H, W) booleans, perhaps lazy: where tracking was allowed."""
    notes: tuple[str, ...] = ()
    """What the user should know about the run, such as a scene cut."""
    times: np.ndarray | None = None
    """(F,) each frame's time in seconds, where known."""
    spacing: tuple[float, ...] | None = None
    """A pixel's size in `unit`, along x, y and perhaps z. None is 1 along each."""
    unit: str = "pixel"


class _Header(BaseModel):
    format_version: int
    package_version: str
    n_frames: int
    cuts: tuple[PositiveInt, ...]
    settings: MotionSettings
    names: dict[int, str]
    notes: tuple[str, ...]
    video: str | None
    video_from_here: str | None
    region_shape: tuple[PositiveInt, ...] | None
    spacing: tuple[FiniteFloat, ...] | None
    unit: str


def write_run(path: str | os.PathLike[str], run: Run, progress: Progress | None = None) -> None:
    progress, tracks, video = progress or Progress(), run.trajectories, run.video_path
    header = _Header(
        format_version=FORMAT_VERSION,
        package_version=__version__,
        n_frames=tracks.n_frames,
        cuts=tracks.cuts,
        settings=run.settings,
        names=dict(run.names),
        notes=run.notes,
        video=None if video is None else str(video.absolute()),
        video_from_here=None if video is None else _relative(video, Path(path).resolve().parent),
        region_shape=None if run.region is None else run.region.shape,
        spacing=run.spacing,
        unit=run.unit,
    )
    arrays = {
        "offsets": tracks.offsets,
        "frames": tracks.frames,
        "points": tracks.points,
        "ids": tracks.ids.astype(str)
        if tracks.ids is not None and tracks.ids.dtype == object
        else tracks.ids,
        "colours": tracks.colours,
        "labels": run.labels,
        "confidence": run.confidence,
        "corrected": run.corrected,
        "times": run.times,
        **({} if run.region is None else _pack(run.region, progress)),
    }
    # Positions hardly compress, and trying would make a long run slow to save.
    with atomic_path(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(_HEADER, json.dumps(header.model_dump(), indent=2))
        for done, (name, array) in enumerate(arrays.items()):
            progress.report("Saving", done, len(arrays))
            if array is not None:
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)


def read_run(path: str | os.PathLike[str]) -> Run:
    path = Path(path)
    with reading(path, "a saved run"), zipfile.ZipFile(path) as archive:
        if _HEADER not in archive.namelist():
            raise ValueError(f"it has no {_HEADER}")
        fields = json.loads(archive.read(_HEADER))
        if fields["format_version"] <= FORMAT_VERSION:
            # A setting that has since been dropped must not lock anyone out of their tracks.
            return _run(_Header.model_validate(fields, extra="ignore"), _arrays(archive), path)
    raise ValueError(
        f"{path.name} was saved by a newer napari-gops ({fields.get('package_version')}) than this one "
        f"({__version__}). Upgrade napari-gops to open it."
    )


def _arrays(archive: zipfile.ZipFile) -> dict[str, np.ndarray]:
    arrays = {}
    for name in archive.namelist():
        if name.endswith(".npy"):
            with archive.open(name) as member:
                arrays[name.removesuffix(".npy")] = np.lib.format.read_array(member, allow_pickle=False)
                member.read()  # the checksum is tested at the end of a member
    return arrays


def _run(header: _Header, arrays: dict[str, np.ndarray], path: Path) -> Run:
    def array(name: str, dtype: type, *shape: int) -> np.ndarray:
        _require(name in arrays and arrays[name].shape == shape, name)
        return arrays[name].astype(dtype, casting="same_kind", copy=False)

    n_tracks, (n_rows, n_axes) = len(arrays["labels"]), arrays["points"].shape
    ids, times = arrays.get("ids"), arrays.get("times")
    tracks = Trajectories(
        array("offsets", np.int64, n_tracks + 1),
        array("frames", np.int32, n_rows),
        array("points", np.float32, n_rows, n_axes),
        header.n_frames,
        header.cuts,
        ids,
        array("colours", np.uint8, n_tracks, 3) if "colours" in arrays else None,
    )
    _check_tracks(tracks)
    labels, confidence = array("labels", np.int32, n_tracks), array("confidence", np.float32, n_tracks)
    _require(np.all((labels >= 0) & (labels <= MAX_LABEL)), "labels")
    _require(times is None or len(times) >= tracks.n_frames, "times")
    return Run(
        tracks,
        labels,
        confidence,
        array("corrected", np.bool_, n_tracks),
        header.settings,
        header.names,
        _find_video(header, path.resolve().parent),
        header.region_shape and _unpack(header.region_shape, arrays["region"], arrays["region_offsets"]),
        header.notes,
        None if times is None else array("times", np.float64, len(times)),
        header.spacing,
        header.unit,
    )


def _check_tracks(tracks: Trajectories) -> None:
    offsets, frames = tracks.offsets, tracks.frames
    _require(offsets[0] == 0 and offsets[-1] == len(frames) and np.all(tracks.lengths >= 0), "offsets")
    steps_back = np.flatnonzero(frames[1:] <= frames[:-1]) + 1
    in_clip = frames.min(initial=0) >= 0 and frames.max(initial=-1) < tracks.n_frames
    _require(in_clip and np.isin(steps_back, offsets).all(), "frames")
    _require(tracks.points.shape[1] in (2, 3) and np.isfinite(tracks.points).all(), "points")
    _require(tracks.ids is None or tracks.ids.shape == (len(tracks),), "ids")


def _require(holds: Any, name: str) -> None:
    if not holds:
        raise ValueError(f"its {name} do not fit the rest")


def _relative(video: Path, folder: Path) -> str | None:
    try:
        return Path(os.path.relpath(video.resolve(), folder)).as_posix()
    except ValueError:  # on another drive
        return None


def _find_video(header: _Header, folder: Path) -> Path | None:
    """Moved along with the run, left where it was, or put beside the run."""
    if header.video is None:
        return None
    moved, was = (folder / (header.video_from_here or header.video)).resolve(), Path(header.video)
    return next(filter(os.path.exists, (moved, was, folder / moved.name)), was)


def _pack(region: Any, progress: Progress) -> dict[str, np.ndarray]:
    """Each plane's bits, compressed on their own, so that a region for a long clip is never held whole."""
    planes = region if region.ndim == 3 else [region]
    packed: list[bytes] = []
    previous = None
    for index in range(len(planes)):
        progress.report("Saving the region", index, len(planes))
        bits = np.packbits(np.asarray(planes[index], dtype=bool)).tobytes()
        packed.append(packed[-1] if bits == previous else zlib.compress(bits))
        previous = bits
    offsets = np.cumsum([0, *map(len, packed)])
    return {"region": np.frombuffer(b"".join(packed), np.uint8), "region_offsets": offsets}


def _unpack(shape: tuple[int, ...], data: np.ndarray, offsets: np.ndarray) -> "np.ndarray | _PackedRegion":
    stack = _PackedRegion(shape if len(shape) == 3 else (1, *shape), data, offsets)
    _require(stack.ndim == 3 and len(offsets) == len(stack) + 1, "region's planes")
    first = stack[0]
    return stack if len(shape) == 3 else first


class _PackedRegion(LazyStack):
    def __init__(self, shape: tuple[int, ...], data: np.ndarray, offsets: np.ndarray) -> None:
        super().__init__(shape, bool)
        self._data, self._offsets = data, offsets

    def _frame(self, index: int) -> np.ndarray:
        try:
            packed = zlib.decompress(self._data[self._offsets[index] : self._offsets[index + 1]].tobytes())
        except zlib.error as error:
            raise ValueError(f"The saved region is damaged in frame {index}. Draw it again.") from error
        bits = np.unpackbits(np.frombuffer(packed, np.uint8))[: prod(self.shape[1:])]
        return bits.view(bool).reshape(self.shape[1:])

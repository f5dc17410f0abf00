"""The .gopsd file: a zip archive of detector.json and .npy arrays, as docs/formats.md describes.

A saved run holds its detector as the same members, so one reader serves both.
"""

import hashlib
import json
import os
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel, PositiveInt

from napari_gops.detection.trained.model import Profile, TrainedModel
from napari_gops.io.atomic import atomic_path
from napari_gops.io.errors import reading
from napari_gops.io.extensions import DETECTOR_EXTENSION
from napari_gops.io.saved.archive import RUN_HEADER, newer_file, read_arrays, require, write_arrays
from napari_gops.io.saved.example_records import ExampleRecord, examples_from, packed_masks, records_of
from napari_gops.objects.examples import Example
from napari_gops.progress import Progress
from napari_gops.version import __version__

FORMAT_VERSION = 1
_HEADER = "detector.json"
_ARRAYS = "detector/"
_WEIGHTS = f"{_ARRAYS}weights/"
_MASKS = f"{_ARRAYS}masks/"


class Lesson(NamedTuple):
    """The examples that were marked on one clip."""

    name: str | None
    """The clip's file name, without its folder. None for an array."""
    fingerprint: str
    """Tells the clip from any other, by its pixels."""
    examples: tuple[Example, ...]


@dataclass(frozen=True, eq=False, repr=False)
class TrainedDetector:
    """Finds objects that look like those it was shown. `train_detector` and `load_detector` return one.

    Give it to `segment_video` as `detector`. Only that and training need PyTorch. It never changes, and it
    holds no pixels of the footage. Two are equal if they have the same `digest`.

    Attributes
    ----------
    model : TrainedModel
        The network's weights, and what the examples showed beside them.
    lessons : tuple of Lesson
        For each clip that it was taught on: its `name`, its `fingerprint` and its `examples`.
    """

    model: TrainedModel
    lessons: tuple[Lesson, ...]

    def __repr__(self) -> str:
        n_boxes = sum(len(example.boxes) for lesson in self.lessons for example in lesson.examples)
        n_frames = sum(len({example.frame for example in lesson.examples}) for lesson in self.lessons)
        names = [lesson.name or "an array" for lesson in self.lessons]
        boxes = "1 box" if n_boxes == 1 else f"{n_boxes:,} boxes"
        frames = "1 frame" if n_frames == 1 else f"{n_frames:,} frames"
        clips = names[0] if len(names) == 1 else f"{len(names)} clips"
        return f"<TrainedDetector {self.digest[:8]}: {boxes} in {frames} of {clips}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TrainedDetector) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    @cached_property
    def digest(self) -> str:
        """A SHA-256 of its model and its examples. Saving and loading keep it, as does renaming a clip."""
        described = _header_of(self).model_dump(
            include={"profile": True, "lessons": {"__all__": {"fingerprint", "examples"}}}
        )
        digest = hashlib.sha256(json.dumps(described, sort_keys=True).encode())
        for name, array in sorted(_arrays_of(self).items()):
            digest.update(f"{name} {array.shape}".encode())
            digest.update(array.tobytes())
        return digest.hexdigest()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .gopsd file, which `load_detector` opens. A failure leaves any earlier file whole."""
        from napari_gops.io.inputs import check_same_kind  # which loads tifffile

        check_same_kind(Path(path), DETECTOR_EXTENSION)
        with atomic_path(path) as draft, zipfile.ZipFile(draft, "w") as archive:
            write_detector(archive, self)


class _LessonRecord(BaseModel):
    name: str | None
    fingerprint: str
    examples: tuple[ExampleRecord, ...]


class _Header(BaseModel):
    format_version: PositiveInt
    package_version: str
    profile: Profile
    weights: tuple[str, ...]
    """Their names, by which a missing array is noticed."""
    lessons: tuple[_LessonRecord, ...]


def load_detector(path: str | os.PathLike[str]) -> TrainedDetector:
    """Open the detector at `path`: a .gopsd file, or a .gops run that was segmented with one.

    This needs no PyTorch, and runs no code from the file.
    """
    path = Path(path)
    with reading(path, "a detector"), zipfile.ZipFile(path) as archive:
        saved = None
        if _HEADER in archive.namelist() or RUN_HEADER not in archive.namelist():
            saved = _saved_header(archive)
            if saved["format_version"] <= FORMAT_VERSION:
                return read_detector(archive)
    if saved is None:
        raise ValueError(
            f"{path.name} is a run that holds no detector. Give a {DETECTOR_EXTENSION} file, or a run that "
            "was segmented after teaching."
        )
    raise newer_file(path, saved)


def digest_of(detector: TrainedDetector | None) -> str:
    """Empty for no detector."""
    return "" if detector is None else detector.digest


def write_detector(archive: zipfile.ZipFile, detector: TrainedDetector) -> None:
    # Dated like the arrays and not by the clock, so that one detector always gives the same bytes.
    archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(_header_of(detector).model_dump(), indent=2))
    write_arrays(archive, _arrays_of(detector), Progress())


def read_detector(archive: zipfile.ZipFile) -> TrainedDetector:
    header = _Header.model_validate(_saved_header(archive))
    if header.format_version > FORMAT_VERSION:
        raise ValueError(f"its detector is of a newer format, version {header.format_version}")
    arrays = read_arrays(archive, _ARRAYS)
    require(all(_WEIGHTS + name in arrays for name in header.weights), "weights")
    weights = {name: arrays[_WEIGHTS + name] for name in header.weights}
    lessons = tuple(
        Lesson(
            lesson.name, lesson.fingerprint, examples_from(lesson.examples, arrays.get(f"{_MASKS}{place}"))
        )
        for place, lesson in enumerate(header.lessons)
    )
    return TrainedDetector(TrainedModel(header.profile, weights), lessons)


def _saved_header(archive: zipfile.ZipFile) -> Mapping[str, Any]:
    if _HEADER not in archive.namelist():
        raise ValueError(f"it has no {_HEADER}")
    saved = json.loads(archive.read(_HEADER))
    if not isinstance(saved, dict) or not isinstance(saved.get("format_version"), int):
        raise ValueError(f"its {_HEADER} has no format version")
    return saved


def _header_of(detector: TrainedDetector) -> _Header:
    return _Header(
        format_version=FORMAT_VERSION,
        package_version=__version__,
        profile=detector.model.profile,
        weights=tuple(detector.model.weights),
        lessons=tuple(
            _LessonRecord(name=name, fingerprint=fingerprint, examples=records_of(examples))
            for name, fingerprint, examples in detector.lessons
        ),
    )


def _arrays_of(detector: TrainedDetector) -> dict[str, np.ndarray]:
    weights = {_WEIGHTS + name: array for name, array in detector.model.weights.items()}
    masks = {
        f"{_MASKS}{place}": packed_masks(lesson.examples) for place, lesson in enumerate(detector.lessons)
    }
    return weights | masks

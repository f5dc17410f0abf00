"""The .gopsd file: a zip archive of detector.json and .npy arrays, as docs/formats.md describes."""

from dataclasses import dataclass
from typing import NamedTuple

from napari_gops.detection.trained.model import TrainedModel
from napari_gops.objects.examples import Example


class Lesson(NamedTuple):
    """The examples that were marked on one clip."""

    name: str | None
    """The clip's file name, without its folder. None for an array."""
    fingerprint: str
    """Tells the clip from any other, by its pixels."""
    examples: tuple[Example, ...]


@dataclass(frozen=True, eq=False, repr=False)
class TrainedDetector:
    """What `train_detector` returns."""

    model: TrainedModel
    lessons: tuple[Lesson, ...]

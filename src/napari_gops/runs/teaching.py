"""Training a detector from examples, and what a user needs while marking them."""

import hashlib
import os
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np

from napari_gops.detection.background.assembly import at_full_size
from napari_gops.detection.trained.finder import CLEAR, Finder
from napari_gops.detection.trained.marks import marks_by_frame
from napari_gops.detection.trained.planes import backdrop_of
from napari_gops.detection.trained.proposal import most_telling_frame
from napari_gops.detection.trained.recipe import Recipe
from napari_gops.detection.trained.scaling import MarkedClip
from napari_gops.detection.trained.teaching import teach
from napari_gops.installing import extra_command, too_old
from napari_gops.io.clips.frames import Clip, as_frames
from napari_gops.io.saved.detector_file import Lesson, TrainedDetector, load_detector
from napari_gops.objects.examples import Example
from napari_gops.objects.labelling import BACKGROUND
from napari_gops.objects.outlines import Outlines
from napari_gops.progress import Progress

MOST_CHANNELS = 4  # of a frame in colour
NO_BOXES = "There is nothing to learn from: no object is marked. Put a box round every object in a frame."


def why_not_teach() -> str | None:
    """What must be installed before a detector can be trained or run. None if nothing."""
    if find_spec("torch") is not None and not too_old("teach"):
        return None
    return (
        "Training or using a detector needs a recent PyTorch, which is a large download. "
        f"Install it with `{extra_command('teach')}`, and start again."
    )


def train_detector(
    video: Any,
    examples: Sequence[Example] | Sequence[Sequence[Example]],
    *,
    start: TrainedDetector | str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> TrainedDetector:
    """Learn what the objects look like, from boxes round them in a few frames. It needs PyTorch.

    On one machine's CPU, the same examples give the same detector.

    Parameters
    ----------
    video : path or array, or a list of them
        Anything that `segment_video` takes. Several clips should show their objects at about one size.
        A list of paths with a single list of examples is one recording in parts.
    examples : list of Example, or one such list for each clip
    start : TrainedDetector or path, optional
        An earlier detector to go on from, which takes a few seconds. Give all its examples again.
    progress : Progress, optional
        To hear how the work goes, to see detectors so far, and to cancel it or finish early.

    Returns
    -------
    TrainedDetector
    """
    return train_with(Recipe(), video, examples, as_detector(start), progress or Progress())


def as_detector(given: Any) -> TrainedDetector | None:
    """From a detector, its file, or None."""
    if given is None or isinstance(given, TrainedDetector):
        return given
    if not isinstance(given, str | os.PathLike):
        raise ValueError(
            f"A detector comes from train_detector or from a file, and is no {type(given).__name__}."
        )
    return load_detector(given)


def train_with(
    recipe: Recipe, video: Any, examples: Any, start: TrainedDetector | None, progress: Progress
) -> TrainedDetector:
    pairs = [(as_frames(one), own) for one, own in _paired(video, examples) if own]
    for clip, own in pairs:
        _check_fit(own, clip, is_one_of_several=len(pairs) > 1)
    if reason := why_not_teach():
        raise ValueError(reason)
    lessons = tuple(
        Lesson(clip.path.name if clip.path else None, _fingerprint(clip), own) for clip, own in pairs
    )
    model = teach(
        [MarkedClip(clip, marks_by_frame(own, clip.size)) for clip, own in pairs],
        None if start is None else start.model,
        recipe,
        progress.before(lambda model, _: TrainedDetector(model, lessons)),
    )
    return TrainedDetector(model, lessons)


def objects_in(detector: TrainedDetector, clip: Clip, frame: int) -> Outlines:
    """What it finds in this frame alone, at full size."""
    finder = finder_for(detector, clip, Progress())
    found = finder.find(frame, clip.colour(frame, finder.backdrop.size), CLEAR)
    outlines = Outlines.of_regions(found, BACKGROUND + 1 + np.arange(len(found)))
    return at_full_size(outlines, finder.backdrop.enlargement)


def next_frame_to_mark(
    clip: Clip, examples: Sequence[Example], detector: TrainedDetector | None, progress: Progress
) -> int:
    """One that is far from those marked and, if there is a detector, in which it is unsure."""
    finder = None if detector is None or why_not_teach() else finder_for(detector, clip, progress)
    return most_telling_frame(clip, [example.frame for example in examples], finder, progress)


def examples_on(detector: TrainedDetector, clip: Clip) -> tuple[Example, ...]:
    """Those of its examples that were marked on this clip."""
    own = _fingerprint(clip)
    return tuple(each for lesson in detector.lessons if lesson.fingerprint == own for each in lesson.examples)


def finder_for(
    detector: TrainedDetector, clip: Clip, progress: Progress, span: range | None = None
) -> Finder:
    """Its background comes from the frames in `span`, or else from all."""
    if reason := why_not_teach():
        raise ValueError(reason)
    return Finder(
        detector.model, backdrop_of(clip, span or range(len(clip)), detector.model.profile, progress)
    )


def _paired(video: Any, examples: Any) -> list[tuple[Any, tuple[Example, ...]]]:
    given: list[Any] = (
        [examples] if isinstance(examples, Example) else [] if examples is None else list(examples)
    )
    pairs = [(video, tuple(given))]
    if given and all(isinstance(own, list | tuple) for own in given):
        if (
            isinstance(video, str | os.PathLike)
            or not isinstance(video, Sequence)
            or len(video) != len(given)
        ):
            raise ValueError("Give one clip and a list of Example, or a list of clips and a list for each.")
        pairs = list(zip(video, map(tuple, given), strict=True))
    elif isinstance(video, list | tuple) and any(map(_is_whole_clip, video)):
        raise ValueError("With several clips, give a list of examples for each of them.")
    if not all(isinstance(example, Example) for _, own in pairs for example in own):
        raise ValueError("Each example must be an Example, as in Example(10, [(5, 5, 25, 20)]).")
    if not any(example.boxes for _, own in pairs for example in own):
        raise ValueError(NO_BOXES)
    return pairs


def _is_whole_clip(item: Any) -> bool:
    """As opposed to one frame in a list of them, or the path of one part of a recording."""
    shape: tuple[int, ...] = getattr(item, "shape", ())
    return len(shape) > 3 or (len(shape) == 3 and shape[2] > MOST_CHANNELS)


def _check_fit(examples: Sequence[Example], clip: Clip, is_one_of_several: bool) -> None:
    try:
        for example in examples:
            example.check_fit(len(clip), clip.size)
    except ValueError as error:
        if is_one_of_several and clip.path is not None:
            raise ValueError(f"{clip.path.name}: {error}") from error
        raise


def _fingerprint(clip: Clip) -> str:
    """By its pixels, so that it also tells arrays apart, and the channels of one file."""
    digest = hashlib.sha256(repr((len(clip), clip.size)).encode())
    for frame in (0, len(clip) // 3, 2 * len(clip) // 3):  # any one may be blank
        digest.update(np.ascontiguousarray(clip.array[frame]).tobytes())
    return digest.hexdigest()

"""Label files as the inputs of a batch: which they are, the video of each, and how they are opened."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from napari_gops.io.clips.frame_names import listed
from napari_gops.io.clips.labels import LabelStack, clip_under, open_labels, open_recording
from napari_gops.io.clips.stacks import FileStack
from napari_gops.io.extensions import (
    VIDEO_EXTENSIONS,
    has_extension,
    has_label_ending,
    labelled_name,
    recording_name,
)
from napari_gops.runs.batch.inputs import find_inputs
from napari_gops.runs.batch.plan import Task
from napari_gops.runs.labels import file_spacing


class LabelInput(NamedTuple):
    labels: LabelStack
    video: FileStack | None
    spacing: tuple[float, float, float] | None
    """Along z, y and x, if the task gives the distance between planes."""


def find_label_inputs(paths: Iterable[Path]) -> list[Path]:
    """As `find_inputs`, but without the pictures that lie among a folder's labels."""
    found = []
    for path in paths:
        inside = find_inputs([path])
        stacks = [file for file in inside if not has_extension(file, VIDEO_EXTENSIONS)]
        found += list(filter(has_label_ending, stacks)) or stacks or inside
    return list(dict.fromkeys(found))


def videos_for(sources: list[Path], video: Path) -> list[Path]:
    """For each label file, the clip of its name in the folder `video`, or the path where it is missing."""
    if not video.exists():
        raise FileNotFoundError(f"{video} does not exist. Check the path.")
    clips = find_inputs([video])
    if len(sources) == 1 and clips[0].samefile(video):
        return clips
    if not video.is_dir():
        raise ValueError(
            f"{video.name} is one video, and there are several label files. Give --video a folder."
        )
    by_name: dict[str, list[Path]] = {}
    for clip in sorted(set(clips).difference(sources)):
        by_name.setdefault(recording_name(clip).casefold(), []).append(clip)
    videos = []
    for source in sources:
        names = recording_name(source), labelled_name(source)
        namesakes = next(filter(None, (by_name.get(name.casefold()) for name in names)), [])
        namesakes = [clip for clip in namesakes if clip.parent.name == source.parent.name] or namesakes
        if len(namesakes) > 1:
            raise ValueError(
                f"{source.name} could belong to any of {listed(list(map(str, namesakes)))}. Keep one of them "
                "in the folder, or track it alone."
            )
        videos.append(namesakes[0] if namesakes else video.absolute() / f"{names[1]}.*")
    return videos


def open_label_input(task: Task) -> LabelInput:
    """Raises if the labels, their video and the distance between planes do not go together."""
    labels = open_labels(task.source, task.choice)
    video = clip = None
    if task.video is not None:
        if not task.video.exists():
            raise ValueError(
                f"{task.source.name} has no video: there is no {task.video}. Name its video so, or track it "
                "without --video."
            )
        choice = task.choice
        if labels.ndim == 4 and choice.channel is not None:
            choice = choice._replace(plane=0)  # picking needs one, but volumes are read through all planes
        video = open_recording([task.video, *task.later_parts], choice)
        clip = clip_under(video, labels.shape)
    if task.z_step is None:
        return LabelInput(labels, video, None)
    if labels.ndim != 4:
        raise ValueError(
            f"{task.source.name} has no z planes, and --z-step is for 3D labels. If each file is one frame's "
            "volume, give their folder with --volumes."
        )
    (width, height), _, _ = file_spacing(labels, clip)
    z_step = task.z_step * height / (task.settings.analysis.pixel_size or height)
    return LabelInput(labels, video, (z_step, height, width))

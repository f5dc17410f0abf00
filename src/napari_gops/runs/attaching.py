"""What a run takes from the clip that it came from."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_gops.io.clips.fingerprints import fingerprint
from napari_gops.io.clips.frames import Clip, as_frames
from napari_gops.io.clips.labels import clip_under, open_recording
from napari_gops.io.clips.stacks import FileStack
from napari_gops.io.clips.video import Indexes, Video, open_video
from napari_gops.io.saved.packet_records import indexes_in, text_of
from napari_gops.io.saved.run_file import Run
from napari_gops.io.saved.video_link import VideoMark, mark_of
from napari_gops.io.units import PIXEL, length_ratio
from napari_gops.objects.trajectories import Trajectories

_ATTACH_IT = "If it is the same footage, attach it with Locate video or with_video()."


def fields_from_clip(run: Run, video: Any) -> dict[str, Any]:
    """What changes in a run that is given this clip. Its own clock and scale come before the file's."""
    size = run.size if run.found_by == "labels" else None
    clip = as_frames(video) if size is None else clip_under(video, (run.trajectories.n_frames, *size[::-1]))
    clip.check_unchanged()
    tracks = _in_pixels(run.trajectories, clip)
    reach = [tracks.points[:, axis].max(initial=0) for axis in (0, 1)]
    if len(clip) <= tracks.spans.max(initial=0) or np.any(np.greater(reach, clip.size)):
        raise ValueError(
            f"This is not the clip that the tracks came from: they run past its {len(clip)} frames "
            f"of {clip.size[0]} × {clip.size[1]} pixels."
        )
    unscaled = tracks is not run.trajectories or (run.unit == PIXEL and set(run.spacing or [1]) == {1})
    spacing = None
    if clip.spacing is not None:
        z_step = clip.whole.z_step or (clip.spacing[1] if run.is_volume else 1.0)
        spacing = (*clip.spacing, z_step)[: tracks.points.shape[1]]
    notes = [note for note in run.notes if not note.endswith(_ATTACH_IT)]
    return {
        "trajectories": tracks,
        "frames": clip,
        "size": size or clip.size,
        "video_path": clip.path,
        "later_parts": clip.later_parts,
        "video_mark": mark_of(clip.array) if isinstance(clip.array, FileStack) else None,
        "times": clip.times if run.times is None else run.times,
        "beats": clip.beats if run.beats is None else run.beats,
        "notes": tuple(dict.fromkeys([*notes, *clip.notes])),
        **({"spacing": spacing, "unit": clip.unit} if spacing and unscaled else {}),
    }


def index_text(clip: Clip | None) -> str | None:
    """What makes a long video quick to open again."""
    video = None if clip is None else clip.whole.data
    return text_of(video.indexes) if isinstance(video, Video) else None


def fields_on_reopening(run: Run, index: str | None = None) -> dict[str, Any]:
    """A saved run's clip, if it is still the same, or else a note on why it is not taken."""
    paths = run.video_paths
    mark = run.video_mark
    if not any(path.exists() for path in paths):
        return {}
    try:
        clip = open_video(paths) if mark is None else _marked_video(paths, mark, indexes_in(index))
        if mark is None and run.times is not None and clip.times is not None and len(clip) != len(run.times):
            raise ValueError(f"It has {len(clip):,} frames, and the run's had {len(run.times):,}.")
        fields = fields_from_clip(run, clip)
        return {name: fields[name] for name in ("frames", "size", "video_mark", "notes")}  # not its scale
    except (ValueError, OSError) as error:
        note = f"{paths[0]} is not used as this run's video. {error} {_ATTACH_IT}"
        return {"notes": tuple(dict.fromkeys([*run.notes, note]))}


def _marked_video(paths: tuple[Path, ...], mark: VideoMark, known: Indexes) -> FileStack:
    def changed(subject: str) -> ValueError:
        return ValueError(f"{subject} has changed, or is another video of the same name.")

    is_split = len(paths) > 1
    for path, wanted in zip(paths, (mark.fingerprint, *mark.later_fingerprints), strict=False):
        if not path.exists():
            raise FileNotFoundError(f"Its part {path.name} was not found.")
        # A folder's fingerprint also counts pictures that are no frames, so there the closer digest decides.
        if (path.is_file() or mark.contents is None) and fingerprint(path) != wanted:
            raise changed(f"Its part {path.name}" if is_split else "It")
    stack = open_recording(paths, mark.choice, known)
    found = mark_of(stack)
    if found is None or not found.is_of_same_files(mark):
        raise changed("One of its parts" if is_split else "It")
    return stack


def _in_pixels(tracks: Trajectories, clip: Clip) -> Trajectories:
    if tracks.origin is None or tracks.origin.unit == PIXEL:
        return tracks
    ratio = length_ratio(tracks.origin.unit, clip.unit)
    if ratio is None or clip.spacing is None:
        raise ValueError(
            f"The tracks are in {tracks.origin.unit}, and the clip does not say how large its pixels are, "
            "so they cannot be laid on it. Use the calibrated TIFF that they were tracked in, or export "
            "them in pixels."
        )
    spacing = (*clip.spacing, clip.whole.z_step or 1.0)[: tracks.points.shape[1]]
    points = (tracks.points * ratio / spacing).astype(np.float32)
    return replace(tracks, points=points, origin=tracks.origin._replace(unit=PIXEL))

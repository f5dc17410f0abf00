"""What Segment and Preview do on the background thread."""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from napari_gops.io.units import PIXEL
from napari_gops.motion.settings import MotionSettings
from napari_gops.objects.labelling import BACKGROUND
from napari_gops.objects.trajectories import Trajectories
from napari_gops.plugin.layout import counted
from napari_gops.plugin.motion.source import Source
from napari_gops.plugin.motion.teaching import Footage, Teaching
from napari_gops.progress import Progress

if TYPE_CHECKING:
    from napari_gops.io.saved.detector_file import TrainedDetector
    from napari_gops.runs.result import MotionResult

FROM_THE_SOURCE = ("video_path", "later_parts", "video_mark", "frames", "times", "beats", "spacing", "unit")
PREVIEWED = 30  # frames of labels


class Detecting(NamedTuple):
    """A detector, and the clip as it has been prepared for that."""

    detector: "TrainedDetector"
    footage: Footage


def detecting(teaching: Teaching | None, source: Source) -> Detecting | None:
    detector = None if teaching is None else teaching.result.detector
    return Detecting(detector, teaching.footage(source)) if teaching and detector else None


def segment_source(
    source: Source,
    settings: MotionSettings,
    earlier: "MotionResult | None",
    progress: Progress,
    by: Detecting | None = None,
) -> "MotionResult":
    """The tracks of an `earlier` run on this source serve again if nothing that shaped them changed."""
    from napari_gops.runs.labels import track_labels
    from napari_gops.runs.motion import segment_video
    from napari_gops.runs.tracks import segment_trajectories

    if source.is_labels:
        sizes, unit = source.scale()
        spacing = None if unit == PIXEL and set(sizes) == {1} else sizes[::-1]
        return track_labels(
            source.labels, source.video(), settings=settings, spacing=spacing, progress=progress
        )
    if not source.is_video:
        tracks = earlier.trajectories if earlier else source.trajectories()
        return segment_trajectories(tracks, settings=settings, progress=progress)
    if by is not None:
        return segment_video(by.footage.clip, settings=settings, detector=by.detector, progress=progress)
    known = _reusable_tracks(earlier, settings)
    return segment_video(source.clip(), settings=settings, tracks=known, progress=progress)


def why_not_again(earlier: "MotionResult") -> str | None:
    """Only feature tracks can be segmented without their clip. Other rows just follow what was found."""
    if earlier.frames is not None or earlier.found_by == "feature tracks":
        return None
    video = "its video" if earlier.video_path is None else earlier.video_path.name
    return f"Segmenting this run again needs {video}. Attach it with Locate video, under Save."


def segment_again(
    earlier: "MotionResult", settings: MotionSettings, progress: Progress, by: Detecting | None
) -> "MotionResult":
    """Segment a result whose source layer is gone: its own clip if it has one, or else its tracks."""
    from napari_gops.runs.motion import segment_video
    from napari_gops.runs.tracks import segment_trajectories

    clip = earlier.frames
    settings = settings.model_copy(update={"region": earlier.settings.region})
    if clip is None:
        settings = settings.model_copy(update={"tracker": earlier.settings.tracker})
        result = segment_trajectories(earlier.trajectories, settings=settings, progress=progress)
    elif by is not None:
        result = segment_video(clip, settings=settings, detector=by.detector, progress=progress)
    else:
        known = _reusable_tracks(earlier, settings)
        result = segment_video(clip, settings=settings, tracks=known, progress=progress)
    return replace(result, **{name: getattr(earlier, name) for name in FROM_THE_SOURCE})


def preview_source(
    source: Source, settings: MotionSettings, frame: int, progress: Progress, by: Detecting | None
) -> "MotionResult":
    from napari_gops.runs.preview import preview

    if source.is_labels:
        result = segment_source(source, _round_frame(source, settings, frame), None, progress)
    elif by is not None:
        result = preview(by.footage.clip, settings, frame, progress, detector=by.detector)
    else:
        result = preview(source.clip(), settings, frame, progress)
    result.masks[frame]  # so that the window need not wait for it
    return result


def findings(result: "MotionResult") -> str:
    return _found(result) + ", but see the warning" * bool(result.warning)


def _found(result: "MotionResult") -> str:
    from napari_gops.runs.wording import how_found

    objects = counted(sum(motion > BACKGROUND for motion in result.motions), "object")
    if result.found_by != "labels":
        return f"{objects} {how_found(result)}, in a {result.scene} scene"
    divisions = counted(len(set(result.parents.values())), "division")
    video = "without a video" if result.frames is None else "with the video"
    return f"{objects} and {divisions} by tracking the {result.masks.ndim - 1}D labels, {video}"


def _round_frame(source: Source, settings: MotionSettings, frame: int) -> MotionSettings:
    chosen = settings.tracker.frames_of(len(source.labels))
    near = chosen[max(0, min(frame - chosen.start - PREVIEWED // 2, len(chosen) - PREVIEWED)) :][:PREVIEWED]
    tracker = settings.tracker.model_copy(update={"first_frame": near[0], "last_frame": near[-1]})
    return settings.model_copy(update={"tracker": tracker})


def _reusable_tracks(earlier: "MotionResult | None", settings: MotionSettings) -> Trajectories | None:
    """Those that come with a detector lie only on what it found, so they serve no other run."""
    if (
        earlier is None
        or earlier.found_by != "feature tracks"
        or earlier.settings.tracker != settings.tracker
    ):
        return None
    is_same_ground = (earlier.settings.region, earlier.settings.arenas) == (settings.region, settings.arenas)
    # Bad frames are found as the clip is tracked.
    return earlier.trajectories if is_same_ground and not earlier.bad_frames else None

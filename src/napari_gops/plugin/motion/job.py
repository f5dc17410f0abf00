"""What the Segment button does on the background thread."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from napari_gops.motion.settings import MotionSettings
from napari_gops.plugin.motion.region import is_same_region
from napari_gops.plugin.motion.source import Source
from napari_gops.progress import Progress

if TYPE_CHECKING:
    from napari_gops.runs.result import MotionResult

OUTCOME = ("labels", "confidence", "corrected", "settings", "names", "notes")


def segment_source(
    source: Source, settings: MotionSettings, region: Any, earlier: "MotionResult | None", progress: Progress
) -> "MotionResult":
    """The tracks of an `earlier` run on this source serve again if nothing that shaped them changed."""
    from napari_gops.runs.motion import segment_trajectories, segment_video

    if not source.is_video:
        tracks = earlier.trajectories if earlier else source.trajectories()
        return segment_trajectories(tracks, settings=settings, progress=progress)
    reusable = (
        earlier and earlier.settings.tracker == settings.tracker and is_same_region(earlier.region, region)
    )
    known = earlier.trajectories if earlier and reusable else None
    return segment_video(source.clip(), settings=settings, region=region, tracks=known, progress=progress)


def segment_again(earlier: "MotionResult", settings: MotionSettings, progress: Progress) -> "MotionResult":
    """Group the tracks of a result whose source layer is gone."""
    from napari_gops.runs.motion import segment_trajectories

    settings = settings.model_copy(update={"tracker": earlier.settings.tracker})
    result = segment_trajectories(earlier.trajectories, settings=settings, progress=progress)
    return replace(earlier, **{name: getattr(result, name) for name in OUTCOME})

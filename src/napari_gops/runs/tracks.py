"""Motion segmentation of given tracks. It loads nothing that only pictures or tables need."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from napari_gops.motion.segmentation import segment
from napari_gops.motion.settings import MotionSettings
from napari_gops.objects.trajectories import Origin, Trajectories
from napari_gops.progress import Progress
from napari_gops.runs.result import MotionResult

MOST_CUT_NOTES = 5  # more would bury the other notes
ONE_MOTION = "Nothing was seen to move against the background. If something does, raise the sensitivity."


def segment_trajectories(
    tracks: Trajectories | ArrayLike,
    n_motions: int | None = None,
    *,
    settings: MotionSettings | None = None,
    progress: Progress | None = None,
) -> MotionResult:
    """Group tracks by their motion.

    Parameters
    ----------
    tracks : Trajectories or (N, F, 2 or 3) array
        Positions, with NaN where a track is unseen.
    n_motions : int, optional
        How many motions there are, the background included. Without it, the count is found.
    settings : MotionSettings, optional
    progress : Progress, optional

    Returns
    -------
    MotionResult

    Examples
    --------
    >>> import numpy as np
    >>> import napari_gops as gops
    >>> points = np.random.default_rng(0).uniform(0, 100, (90, 1, 2))
    >>> velocity = np.where(np.arange(90)[:, None, None] < 60, (1, 0), (0, 2))
    >>> gops.segment_trajectories(points + velocity * np.arange(10)[:, None], n_motions=2)
    <MotionResult: 2 motions, 90 tracks, 10 frames, rigid scene>
    """
    if not isinstance(tracks, Trajectories):
        tracks = Trajectories.from_array(tracks)
    settings = with_count(settings, n_motions)
    if settings.arenas or settings.per_arena:
        from napari_gops.runs.set_up import check_arenas

        check_arenas(settings)
        check_tracks_can_count(settings)
    return by_tracks(tracks, settings, progress or Progress(), sampled=False)


def check_tracks_can_count(settings: MotionSettings) -> None:
    if (settings.per_arena or 0) > 1:
        raise ValueError(
            "Feature tracks cannot be held to several animals in each arena. Leave the number per arena "
            "unset, or find the objects of a still scene by background or as spots."
        )


def with_count(settings: MotionSettings | None, n_motions: int | None) -> MotionSettings:
    settings = settings or MotionSettings()
    return (
        settings
        if n_motions is None
        else MotionSettings.model_validate({**dict(settings), "n_motions": n_motions})
    )


def by_tracks(
    tracks: Trajectories, settings: MotionSettings, progress: Progress, sampled: bool
) -> MotionResult:
    (labels, confidence), scene, notes = segment(tracks, settings, progress, sampled=sampled)
    if settings.arenas:
        from napari_gops.motion.arenas import BY_TRACKS, labels_by_arena

        labels = labels_by_arena(tracks, labels, settings)
        notes = [*notes, BY_TRACKS]
    result = MotionResult(tracks, labels, confidence, np.zeros(len(tracks), bool), settings, scene=scene)
    if result.n_motions == 1 and settings.n_motions is None:
        notes = [*notes, ONE_MOTION]
    return noted(result, notes + _cut_notes(tracks.cuts))


def _cut_notes(cuts: Sequence[int]) -> list[str]:
    if len(cuts) <= MOST_CUT_NOTES:
        return [f"A new scene begins at frame {frame}." for frame in cuts]
    return [f"A new scene begins {len(cuts):,} times, first at frame {cuts[0]}. No track goes on past those."]


def noted(result: MotionResult, notes: list[str]) -> MotionResult:
    """With the unit and the clock of the file that its tracks came from, and that file's notes first."""
    if result.n_motions < (wanted := result.settings.n_motions or 0):
        notes = [
            *notes,
            f"The tracks show only {max(result.n_motions - 1, 0)} of the {wanted - 1} objects asked for.",
        ]
    origin = result.trajectories.origin or Origin()
    return replace(result, unit=origin.unit, times=origin.times, notes=(*origin.notes, *notes))


def up_to(last_frame: int, result: MotionResult, n_frames: int) -> MotionResult:
    """A run that stopped early has the settings of one that was asked to stop there, and says so."""
    tracker = result.settings.tracker
    wanted = tracker.frames_of(n_frames)[-1]
    if last_frame >= wanted:
        return result
    tracker = tracker.model_copy(update={"last_frame": last_frame})
    note = (
        f"This covers frames {tracker.first_frame:,} to {last_frame:,} only, and not those up to {wanted:,}."
    )
    settings = result.settings.model_copy(update={"tracker": tracker})
    return replace(result, settings=settings, notes=(note, *result.notes))

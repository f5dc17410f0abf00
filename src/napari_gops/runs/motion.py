"""Motion segmentation of a clip, from end to end. The widget, the command and scripts all call these."""

import os
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from napari_gops.detection.background.assembly import label_by_outlines
from napari_gops.detection.background.finishing import Found, find_objects
from napari_gops.detection.background.parameters import StillParameters
from napari_gops.detection.background.scan_log import Scanned
from napari_gops.detection.background.segmentation import Subtraction
from napari_gops.detection.choice.choosing import Chooser
from napari_gops.detection.choice.judging import CAMERA_MOVES
from napari_gops.detection.choice.survey import Survey
from napari_gops.detection.single_frames import SingleFrameDetector
from napari_gops.detection.spots.finder import SpotFinder
from napari_gops.detection.trained.segmentation import Taught, segment_taught
from napari_gops.io.clips.frames import Clip, as_frames
from napari_gops.io.saved.detector_file import TrainedDetector
from napari_gops.motion.arenas import layout_of, searched_region
from napari_gops.motion.journal import NO_JOURNAL, Journal
from napari_gops.motion.region import Region, check_region
from napari_gops.motion.settings import FoundBy, MotionSettings, TrackerSettings
from napari_gops.motion.tracking.tracker import Tracked, track
from napari_gops.objects.detections import check_detections
from napari_gops.objects.divisions import divisions_of
from napari_gops.objects.trajectories import Trajectories
from napari_gops.progress import Progress
from napari_gops.runs.bad_frames import without_frames
from napari_gops.runs.outlining import Footage, learned
from napari_gops.runs.registering import register, with_fit
from napari_gops.runs.result import MotionResult
from napari_gops.runs.set_up import check_set_up, with_picture_size
from napari_gops.runs.teaching import as_detector, examples_on, finder_for
from napari_gops.runs.tracks import by_tracks, check_tracks_can_count, noted, up_to, with_count
from napari_gops.runs.verdicts import verdict_on, with_verdict
from napari_gops.threads import on_one_blas_thread

FEWEST_PIXELS = 5  # fewer show no scene, and OpenCV misreads a lone pixel as a scalar of four values


def track_features(
    video: Any,
    settings: TrackerSettings | None = None,
    *,
    region: np.ndarray | None = None,
    progress: Progress | None = None,
) -> Trajectories:
    """Follow features through a video file, a folder of frames or an (F, H, W[, C]) array.

    Parameters
    ----------
    video : path or array
    settings : TrackerSettings, optional
    region : (H, W) or (F, H, W) array, optional
        True where features may be tracked.
    progress : Progress, optional

    Returns
    -------
    Trajectories
    """
    reading = (progress or Progress()).before(lambda found, _: found.tracks)
    return track(as_frames(video), settings or TrackerSettings(), region, reading).tracks


def segment_video(
    video: Any,
    n_motions: int | None = None,
    *,
    settings: MotionSettings | None = None,
    region: np.ndarray | None = None,
    tracks: Trajectories | None = None,
    detector: TrainedDetector | str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> MotionResult:
    """Find each moving object in a clip.

    Parameters
    ----------
    video : path, list of paths or array
        A video file, a TIFF stack, a folder of frames or an (F, H, W[, C]) array, lazy or not.
        Several paths, in order, are the parts of one recording.
    n_motions : int, optional
        How many motions there are, the background included. Without it, the count is found.
    settings : MotionSettings, optional
        The arenas, the scene, the sensitivity, the frames to use and how features are tracked.
        If they hold a picture of the scene that they were drawn on, they are first moved onto this clip's.
    region : (H, W) or (F, H, W) array, optional
        True where objects are looked for. The result's settings hold it, and so apply it to other clips.
    tracks : Trajectories, optional
        An earlier result's `trajectories`, to be labelled in place of new ones.
    detector : TrainedDetector or path, optional
        From `train_detector`, or its file. It finds what looks like its examples, and needs PyTorch.
    progress : Progress, optional
        To hear how the work goes, to see results so far, and to cancel it or finish early.

    Returns
    -------
    MotionResult

    Examples
    --------
    >>> import numpy as np
    >>> import napari_gops as gops
    >>> clip = np.full((20, 60, 120), 200, np.uint8)
    >>> for frame in range(20):
    ...     clip[frame, 25:35, 4 * frame + 10 : 4 * frame + 24] = 50
    >>> result = gops.segment_video(clip)
    >>> result.scene, result.motions
    ('still', [1, 2])
    >>> int(result.masks[10][30, 57])
    2
    """
    settings = with_count(settings, n_motions)
    frames = as_frames(video)
    progress = progress or Progress()
    settings, fit = register(settings, frames, progress)
    if region is not None:
        check_region(region, frames)
        settings = settings.model_copy(update={"region": Region.of(region, progress)})
    return with_fit(segment_clip(frames, settings, tracks, progress, detector=as_detector(detector)), fit)


@on_one_blas_thread
def segment_clip(
    frames: Clip,
    settings: MotionSettings,
    tracks: Trajectories | None,
    progress: Progress,
    journal: Journal = NO_JOURNAL,
    wider: range | None = None,
    detector: TrainedDetector | None = None,
    parameters: StillParameters | None = None,
) -> MotionResult:
    """The method and the scene are judged by the frames that are segmented, or by some `wider` ones."""
    check_set_up(settings, frames)
    settings = with_picture_size(settings, frames.size)
    run = _ClipRun(frames, settings, tracks, journal, wider, parameters or StillParameters())
    if detector is not None:
        result = run.taught(detector, progress)
    elif settings.scene == "rigid" or settings.method != "default" or np.prod(frames.size) < FEWEST_PIXELS:
        result = run.by_feature_tracks(progress)
    elif settings.scene == "moving":
        result = run.judged(run.by_feature_tracks(progress), None, progress)
    else:
        result = run.chosen(progress)
    if settings.outlines == "sam":
        result = replace(result, **learned(Footage(result, frames, result.masks), progress))
    return result


class _ClipRun:
    """The ways from one clip to its result. Each offers its progress the result so far."""

    def __init__(
        self,
        frames: Clip,
        settings: MotionSettings,
        tracks: Trajectories | None,
        journal: Journal,
        wider: range | None,
        parameters: StillParameters,
    ) -> None:
        self.frames = frames
        self.settings = settings
        self.tracks = tracks
        self.journal = journal
        self.span = settings.tracker.frames_of(len(frames))
        self.wider = wider or self.span
        self.region = searched_region(settings, len(frames), frames.size)
        check_region(self.region, frames)
        self.parameters = parameters.with_settings(settings)
        check_detections(len(self.span), len(settings.arenas) * (settings.per_arena or 1))

    def chosen(self, progress: Progress) -> MotionResult:
        survey = self._survey(self.wider, progress)
        subtraction = Subtraction(self.frames, self.settings, self.region, self.parameters)
        reading = progress.before(partial(self._of_objects, "background"))
        sample = partial(subtraction.sample, self.wider, reading)
        chooser = Chooser(survey, sample, self.settings, self.parameters, progress)
        found_by = chooser.choose()
        was_chosen = self.settings.find_by == "auto"
        if found_by == "feature tracks":
            result = self.by_feature_tracks(progress)
            if was_chosen and self.settings.scene == "auto":
                result = replace(result, scene=chooser.scene or result.scene)
        elif found_by == "spots":
            result = self._by_spots(survey.finder, progress)
        else:
            found = subtraction.segment(chooser.sampled, self.journal, reading)
            result = self._of_objects("background", found, progress)
        if was_chosen and found_by != "feature tracks" and chooser.camera_moves:
            return with_verdict(result, CAMERA_MOVES)
        return self.judged(result, survey, progress)

    def judged(self, result: MotionResult, survey: Survey | None, progress: Progress) -> MotionResult:
        """A `survey` serves if it is of the frames that were segmented."""
        span = result.settings.tracker.frames_of(len(self.frames))
        if survey is None or survey.span != span:
            survey = self._survey(span, progress)
        if span != self.wider and result.n_motions == 1:  # an animal may rest, or not be there yet
            return result
        return with_verdict(result, verdict_on(result, survey))

    def taught(self, detector: TrainedDetector, progress: Progress) -> MotionResult:
        def finish(taught: Taught, progress: Progress) -> MotionResult:
            return replace(
                self._of_objects(taught.found_by, taught.found, progress),
                scene=taught.scene,
                detector=detector,
                examples=examples_on(detector, self.frames),
                warning=taught.warning,
                remedy=None if taught.warning is None else "teach",
            )

        finder = finder_for(detector, self.frames, progress, self.wider)
        reading = progress.before(finish)
        taught = segment_taught(
            self.frames,
            finder,
            self.settings,
            self.region,
            reading,
            self.wider,
            self.journal,
            self.parameters,
        )
        return finish(taught, progress)

    def by_feature_tracks(self, progress: Progress) -> MotionResult:
        check_tracks_can_count(self.settings)

        def finish(found: Tracked, progress: Progress) -> MotionResult:
            result = by_tracks(found.tracks, self.settings, progress, sampled=True)
            return self._attached(result, found.last_frame, np.array(found.blank_frames, int))

        if self.tracks is not None:
            return finish(Tracked(self.tracks, len(self.frames) - 1), progress)
        reading = progress.before(finish)
        return finish(
            track(self.frames, self.settings.tracker, self.region, reading, journal=self.journal), progress
        )

    def _survey(self, span: range, progress: Progress) -> Survey:
        size = self.settings.tracker.working_size
        return Survey(self.frames, span, size, self.region, progress, bool(self.settings.arenas))

    def _by_spots(self, finder: SpotFinder | None, progress: Progress) -> MotionResult:
        if finder is None:
            raise ValueError("No spot rises above the noise in this clip. Choose another way under Find by.")
        detector = SingleFrameDetector(
            self.frames, self.span, finder, self.region, self.parameters.patch, self.journal
        )
        layout = layout_of(self.settings, self.frames.size, finder.size)

        def finish(_: Scanned, progress: Progress) -> MotionResult:
            found = find_objects(detector, self.settings.n_objects, layout, self.parameters.linking, progress)
            return self._of_objects("spots", found, progress)

        return finish(detector.read(progress.before(finish)), progress)

    def _of_objects(self, found_by: FoundBy, found: Found, progress: Progress) -> MotionResult:
        tracks = found.tracks
        labels, confidence = found.labelling
        if self.tracks is not None:
            tracks = self.tracks
            labels, confidence = label_by_outlines(tracks, found.outlines, self.frames.size, progress)
        result = MotionResult(
            tracks, labels, confidence, np.zeros(len(tracks), bool), self.settings,
            scene="still", found_by=found_by, cameras=found.cameras,
            outlines=found.outlines, divisions=divisions_of(found.parents, found.outlines),
        )  # fmt: skip
        return self._attached(noted(result, found.notes), found.last_frame, found.bad_frames)

    def _attached(self, result: MotionResult, last_frame: int, unseen: np.ndarray) -> MotionResult:
        bad = np.union1d(unseen, self.frames.damaged_frames).astype(int)
        result = without_frames(result, bad[(bad >= self.span.start) & (bad <= last_frame)])
        return up_to(last_frame, result, len(self.frames)).with_video(self.frames)

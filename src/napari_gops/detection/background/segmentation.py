"""A still scene from end to end: survey, scan, count, follow, re-identify."""

from dataclasses import replace
from typing import NamedTuple, TypeGuard

import numpy as np

from napari_gops.detection.background import assembly, notes
from napari_gops.detection.background.blobs import Blobs
from napari_gops.detection.background.counting import Clip, CountingParameters, Flow, count_objects, pace_of
from napari_gops.detection.background.evidence import Scan
from napari_gops.detection.background.following import Followed, Follower
from napari_gops.detection.background.giants import giant_blobs, swallowed
from napari_gops.detection.background.lineage import find_divisions
from napari_gops.detection.background.looks import Looks, describe
from napari_gops.detection.background.parameters import StillParameters
from napari_gops.detection.background.reidentification import Paths
from napari_gops.detection.background.scan import BATCH, bad_frames, scan
from napari_gops.detection.background.steadying import steadied
from napari_gops.detection.background.survey import Survey, survey
from napari_gops.detection.background.tracklets import Tracklets
from napari_gops.motion.frames import Frames
from napari_gops.motion.journal import NO_JOURNAL, Journal
from napari_gops.motion.region import check_region
from napari_gops.motion.settings import MotionSettings
from napari_gops.objects.labelling import BACKGROUND, MAX_LABEL, UNASSIGNED, Labelling
from napari_gops.objects.outlines import Outlines, keys_of
from napari_gops.objects.trajectories import Trajectories
from napari_gops.progress import Progress
from napari_gops.threads import on_one_blas_thread

# Until a given count is reached: a factor on the tolerance, and a gain for each object and frame.
ATTEMPTS = (2, 0), (3, 0.1), (3, 0.3), (3, 0.6), (3, 1.2)
FEWEST_PIXELS = 5  # fewer show no scene, and OpenCV misreads a lone pixel as a scalar of four values


class Found(NamedTuple):
    tracks: Trajectories
    labelling: Labelling
    outlines: Outlines
    parents: dict[int, int]
    notes: list[str]
    last_frame: int
    """Index of the last frame that was read."""
    bad_frames: np.ndarray
    """Those that show nothing of the scene, in which no object was looked for."""
    cameras: np.ndarray | None


class Identities(NamedTuple):
    """In working pixels."""

    outlines: Outlines
    feature_labels: np.ndarray
    parents: dict[int, int]
    notes: list[str]


@on_one_blas_thread
def segment_still(
    frames: Frames,
    settings: MotionSettings,
    region: np.ndarray | None,
    parameters: StillParameters,
    progress: Progress,
    wider: range | None = None,
    journal: Journal = NO_JOURNAL,
) -> Found | None:
    """Objects are numbered from 2 as they appear. None if there is no empty scene to go by.

    The empty scene comes from the frames that are segmented, or from some `wider` ones.
    """
    span, parameters = settings.tracker.frames_of(len(frames)), parameters.with_settings(settings)
    check_region(region, frames)
    if np.prod(frames.size) < FEWEST_PIXELS:
        return None
    size, insist = settings.tracker.working_size, settings.scene == "still"
    n_objects = None if settings.n_motions is None else settings.n_motions - 1

    def serves(surveyed: Survey | None) -> TypeGuard[Survey]:
        return surveyed is not None and not (surveyed.needs_tracks and (surveyed.has_landmarks or not insist))

    def segmented(surveyed: Survey, journal: Journal, progress: Progress) -> Found:
        def finish(scanned: Scan, progress: Progress) -> Found:
            read = surveyed._replace(span=span[: len(scanned.cameras)])
            return _found(scanned, frames, read, n_objects, region, parameters, progress)

        return finish(scan(frames, surveyed, region, parameters, progress.before(finish), journal), progress)

    def opening(hasty: Survey | None, progress: Progress) -> Found:
        """The first frames, to be shown while a slow survey goes on."""
        if not serves(hasty) or hasty.sizes is None:
            raise ValueError("The first frames show no objects.")
        return segmented(hasty._replace(span=span[:BATCH]), NO_JOURNAL, progress)

    surveyed = survey(
        frames, wider or span, size, region, parameters.survey, progress.before(opening), insist=insist
    )
    return segmented(surveyed._replace(span=span), journal, progress) if serves(surveyed) else None


def _found(
    scanned: Scan,
    frames: Frames,
    survey: Survey,
    n_objects: int | None,
    region: np.ndarray | None,
    parameters: StillParameters,
    progress: Progress,
) -> Found:
    enlargement = np.divide(frames.size, survey.view.size)
    bad = bad_frames(scanned, survey)
    scanned = scanned.without_frames(bad)
    detections, labels, parents, said = identify(scanned, survey, n_objects, parameters, progress)
    detections, said = (
        assembly.at_full_size(detections, enlargement),
        notes.of_scan(scanned, survey, bad) + said,
    )
    if not len(detections) and n_objects != 0:
        said.append(notes.NOTHING_MOVES)
    tracks, labels = assembly.object_tracks(scanned, labels, enlargement, len(frames))
    background = assembly.background_tracks(scanned.cameras, survey, detections, frames, region)
    tracks = assembly.joined_tracks(background, tracks)
    labels = np.r_[np.full(len(background), BACKGROUND), labels].astype(np.int32)
    cameras = assembly.cameras_at_full_size(scanned.cameras, survey, frames) if survey.has_landmarks else None
    labelling = Labelling(labels, _confidence(tracks, labels, detections))
    return Found(tracks, labelling, detections, parents, said, survey.span[-1], bad, cameras)


def identify(
    scanned: Scan, survey: Survey, n_objects: int | None, parameters: StillParameters, progress: Progress
) -> Identities:
    nothing = Identities(Outlines.of(), np.zeros(len(scanned.features.track), np.int32), {}, [])
    if n_objects == 0 or not len(scanned.blobs.area):
        return nothing
    blobs, tracklets = scanned.blobs, Tracklets.of(scanned.links, len(scanned.blobs.area))
    sizes = blobs.sizes(survey.sizes is not None and survey.sizes.upright)
    clip = Clip(survey.span, survey.view.size, sizes, pace_of(blobs, tracklets, sizes, len(survey.span)))
    described = describe(blobs, sizes)
    flow, is_forced = _counted(blobs, tracklets, clip, n_objects or 0, parameters.counting, progress)
    if not flow.counts.any():
        return nothing
    followed = Follower(scanned, tracklets, flow, clip, parameters.contacts).follow(progress)
    paths = Paths(
        followed.outlines,
        np.where(followed.blob[:, None] >= 0, described[followed.blob], np.nan),
        Looks.learn(described, tracklets, flow.counts == 1, clip.pace),
        clip,
        parameters.reidentification,
    )
    said = notes.of_flow(blobs, tracklets, flow, clip) + [notes.FORCED_COUNT] * is_forced
    paths.hand_over()
    paths.join(n_objects)
    paths.undo_swaps(progress)
    paths.drop_motionless()
    parents = {} if n_objects else find_divisions(paths, followed.outlines.area)
    label_of = _numbered(paths, n_objects)
    said += notes.of_count(len(paths.rows), n_objects) + notes.of_paths(paths, label_of)
    detections = replace(followed.outlines, motion=label_of[paths.identity], confidence=paths.confidence)
    is_giant = giant_blobs(blobs, flow.counts[tracklets.of_blob], clip.sizes)[followed.blob]
    is_covered = swallowed(detections, is_giant & (followed.blob >= 0))
    detections = detections.with_motions(np.where(is_covered, UNASSIGNED, detections.motion))
    feature_labels = _feature_labels(scanned, followed, detections.motion)
    kept = detections.motion > BACKGROUND
    stepping = (feature_labels > BACKGROUND) & np.isfinite(scanned.features.step[:, 0])
    keys = keys_of(feature_labels[stepping], blobs.frame[scanned.features.blob[stepping]])
    steps, mismatches = scanned.features.step[stepping], scanned.features.mismatch[stepping]
    detections = steadied(detections.select(kept), keys, steps, mismatches)
    return Identities(
        assembly.with_gaps_filled(detections, paths.was_hidden()[kept]).compacted(),
        feature_labels,
        {int(label_of[child]): int(label_of[parent]) for child, parent in parents.items()},
        said,
    )


def _counted(
    blobs: Blobs, tracklets: Tracklets, clip: Clip, wanted: int, rules: CountingParameters, progress: Progress
) -> tuple[Flow, bool]:
    """And whether it took more than the evidence gives, to come nearer to the `wanted` count."""
    progress.report("Counting objects")
    flow = plain = count_objects(blobs, tracklets, clip, 0, rules, progress)
    for leniency, eagerness in ATTEMPTS:
        if flow.n_paths >= wanted:
            break
        lenient = replace(rules, tolerance=leniency * rules.tolerance)
        more = count_objects(blobs, tracklets, clip, eagerness, lenient, progress)
        if more.counts @ tracklets.lengths > (wanted + 0.5) * len(clip.span):
            break  # it parts every object alike, so there is none more to find
        flow = more
    return (flow, True) if flow.n_paths > plain.n_paths else (plain, False)


def _numbered(paths: Paths, n_objects: int | None) -> np.ndarray:
    """The label of each identity. Past the count, those that live and move least get none."""
    merit = {name: len(rows) * (1 + min(paths.travel(name), 1)) for name, rows in paths.rows.items()}
    longest = sorted(merit, key=lambda name: -merit[name])[: n_objects or MAX_LABEL - BACKGROUND]
    label_of = np.full(paths.identity.max() + 1, UNASSIGNED, np.int32)
    label_of[sorted(longest, key=lambda name: paths.rows[name][0])] = BACKGROUND + 1 + np.arange(len(longest))
    return label_of


def _feature_labels(scanned: Scan, followed: Followed, motion: np.ndarray) -> np.ndarray:
    keys, owned = followed.outlines.keys(), followed.feature_owner >= 0
    wanted = keys_of(followed.feature_owner[owned], scanned.blobs.frame[scanned.features.blob[owned]])
    order, labels = np.argsort(keys), np.full(len(owned), UNASSIGNED, np.int32)
    labels[owned] = motion[order[np.searchsorted(keys[order], wanted)]]
    return labels


def _confidence(tracks: Trajectories, labels: np.ndarray, detections: Outlines) -> np.ndarray:
    """A track is as sure as its object is at the least sure moment of the track's life."""
    unsure = detections.select(detections.confidence < 1)
    confidence = np.ones(len(tracks), np.float32)
    if len(unsure):
        order = np.argsort(keys := unsure.keys())
        (rows,) = np.isin(np.arange(tracks.n_frames), unsure.frame)[tracks.frames].nonzero()
        track = np.searchsorted(tracks.offsets, rows, "right") - 1
        wanted = keys_of(labels[track], tracks.frames[rows])
        row = order.take(np.searchsorted(keys[order], wanted), mode="clip")
        then = keys[row] == wanted
        np.minimum.at(confidence, track[then], unsure.confidence[row[then]])
    return confidence

"""The linker: assign, count, follow through contacts, and re-identify."""

from dataclasses import replace

import numpy as np

from napari_gops.linking import notes
from napari_gops.linking.assignment import assign
from napari_gops.linking.contacts import Follower
from napari_gops.linking.counting import Counts, Evidence, count_objects
from napari_gops.linking.marks import without_marks
from napari_gops.linking.overlaps import find_links
from napari_gops.linking.parameters import LinkingParameters
from napari_gops.linking.reidentification import reidentify
from napari_gops.linking.scales import Scales, in_true_proportions
from napari_gops.linking.scenery import drop_flickering, has_sleeping_daughter
from napari_gops.linking.tracklets import Tracklets
from napari_gops.linking.tracks import Tracks
from napari_gops.objects.detections import Detections, FieldOfView, Traits
from napari_gops.objects.intruders import intruders
from napari_gops.objects.sizes import Sizes
from napari_gops.progress import Progress

FEWEST_CROSSINGS = 25  # crossing times in a clip; where objects barely move, its length measures time
# Until a given count is reached: a factor on the tolerance, and a gain for each object and frame.
ATTEMPTS = (2, 0), (3, 0.1), (3, 0.3), (3, 0.6), (3, 1.2)
N_PERIODS = 5  # parts of the clip; the number of objects is compared between the first and the last
LEAST_GAIN = 3  # objects; fewer come and go by chance
MANY_DIVISIONS = 10  # if so many add hardly any to the number, they are objects that part after crossing
STAYING = 0.25  # the least share of the daughters that add to the number, while others die or leave


def with_scales(
    detections: Detections, field_of_view: FieldOfView, traits: Traits
) -> tuple[Detections, Scales]:
    """What `link` takes. Several arenas can share the scales."""
    detections, scales = in_true_proportions(detections, field_of_view)
    if not traits.sees_resting and (is_intruder := intruders(detections, field_of_view.size)).any():
        scales = scales._replace(sizes=Sizes.of(detections.select(~is_intruder)))
    return detections, scales


def link(
    detections: Detections,
    scales: Scales,
    traits: Traits,
    n_objects: int | None,
    parameters: LinkingParameters,
    progress: Progress,
) -> Tracks | None:
    """None if no detection is an object. A given number of objects rules out divisions."""
    if n_objects:
        parameters = replace(parameters, division_cost=None)
    trusting = replace(parameters, trusts_links=not traits.merges)
    if not traits.is_scored:
        tracks = _link(detections, scales, traits, n_objects, trusting, progress)
        if tracks is None or traits.sees_resting or not has_sleeping_daughter(tracks) or _multiply(tracks):
            return tracks
        # An animal that comes out of hiding beside a sleeper seems to split off from it.
        return _link(detections, scales, traits, n_objects, replace(trusting, division_cost=None), progress)
    # One object that comes out from behind another looks like a division, but adds nothing to their number.
    if parameters.division_cost is not None:
        tracks = _link(detections, scales, traits, n_objects, trusting, progress)
        if tracks is None or _multiply(tracks):
            return tracks
        early, late = _numbers(tracks)
        if len(tracks.divisions) >= MANY_DIVISIONS and late - early < STAYING / 2 * len(tracks.divisions):
            parameters = replace(parameters, division_cost=None)
    return _link(detections, scales, traits, n_objects, parameters, progress)


def _numbers(tracks: Tracks) -> tuple[float, float]:
    """Of the detections with objects, early in the clip and late. False divisions add nothing to these."""
    span = tracks.scales.span
    held = np.unique(tracks.detection[np.concatenate(list(tracks.rows.values()))])
    present = np.bincount(tracks.evidence.detections.frame[held] - span.start, minlength=len(span))
    parts = np.array_split(present, min(N_PERIODS, len(span)))
    return parts[0].mean(), parts[-1].mean()


def _multiply(tracks: Tracks) -> bool:
    """Whether the number of objects grows over the clip, by about as much as their divisions make it."""
    early, late = _numbers(tracks)
    gain = late - early
    if tracks.scales.sizes.upright and gain < early:  # rods may lie upright, but crowds also grow
        return False
    return min(gain, len(tracks.divisions)) >= LEAST_GAIN and gain >= STAYING * len(tracks.divisions)


def _link(
    detections: Detections,
    scales: Scales,
    traits: Traits,
    n_objects: int | None,
    parameters: LinkingParameters,
    progress: Progress,
) -> Tracks | None:
    parameters = parameters.suited_to(scales.sizes, traits)
    assignment = assign(detections, scales, parameters.division_cost is not None, progress)
    tracklets = Tracklets.of(find_links(detections, assignment, scales, traits), len(detections))
    scales = scales._replace(crossing_time=_crossing_time(detections, tracklets, scales))
    evidence = Evidence(detections, assignment, tracklets, scales, traits)
    progress.report("Counting objects")
    plain = count_objects(evidence, 0, parameters, progress)
    counts = plain if traits.is_exact else _nearer_to(n_objects or 0, plain, evidence, parameters, progress)
    if not counts.of_tracklet.any():
        return None
    outlines, detection = Follower(evidence, counts, parameters.turns).follow(progress)
    tracks = Tracks(
        evidence, counts, without_marks(evidence, counts, outlines, detection, progress), detection
    )
    tracks.notes = notes.of_counts(evidence, counts, n_objects is not None and counts.n_tracks >= n_objects)
    tracks.notes += [notes.FORCED_COUNT] * (counts is not plain)
    if not traits.sees_resting:
        tracks.notes += notes.of_flickering(tracks, drop_flickering(tracks, n_objects))
    reidentify(tracks, parameters, n_objects, progress)
    return tracks


def _crossing_time(detections: Detections, tracklets: Tracklets, scales: Scales) -> float:
    rows = tracklets.rows
    goes_on = (np.diff(tracklets.of_detection[rows]) == 0) & (
        detections.area[rows[1:]] > scales.sizes.area / 2
    )
    return crossing_time_of(np.diff(detections.position[rows], axis=0)[goes_on], scales)


def crossing_time_of(steps: np.ndarray, scales: Scales) -> float:
    """From the objects' steps between one frame and the next."""
    speeds = np.linalg.norm(steps, axis=1)
    frames = scales.sizes.width / max(float(np.quantile(speeds, 0.75)), 1e-3) if len(speeds) else 1
    return float(np.clip(frames, 2, max(len(scales.span) / FEWEST_CROSSINGS, 2)))


def _nearer_to(
    wanted: int, plain: Counts, evidence: Evidence, parameters: LinkingParameters, progress: Progress
) -> Counts:
    """Counts that take more than the evidence gives to near the `wanted` number, or else the `plain` ones."""
    counts = plain
    for leniency, eagerness in ATTEMPTS:
        if counts.n_tracks >= wanted:
            break
        more = count_objects(
            evidence, eagerness, replace(parameters, tolerance=leniency * parameters.tolerance), progress
        )
        if more.of_tracklet @ evidence.tracklets.lengths > (wanted + 0.5) * len(evidence.scales.span):
            break  # it parts every object alike, so there is none more to find
        counts = more
    return counts if counts.n_tracks > plain.n_tracks else plain

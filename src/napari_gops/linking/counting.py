"""How many objects each tracklet holds, where they go and which divide: a flow of least cost over the clip.

Objects are conserved. To appear or vanish in the open is dear, so a detection that two objects enter holds
two, and one that comes from nowhere and goes nowhere holds none. Costs are in frames of clear evidence.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from napari_gops.arrays import ranges
from napari_gops.linking.assignment import Assignment, families_in
from napari_gops.linking.gaps import Ends, candidate_gaps, gap_misses
from napari_gops.linking.matching import NONE
from napari_gops.linking.network import UNLIMITED, cheapest_circulation
from napari_gops.linking.parameters import LinkingParameters
from napari_gops.linking.scales import Scales
from napari_gops.linking.step_model import Pairs
from napari_gops.linking.tracklets import Tracklets
from napari_gops.objects.detections import Detections, Traits
from napari_gops.objects.sizes import MIN_SPREAD, fullness_of
from napari_gops.progress import Progress

HEADROOM = 1.5  # a detection may hold this many times the objects that its area shows, since they overlap
HUDDLE = 25  # crossing times, from which a contact is a rest together, and its length no more evidence
AS_FULL = 0.97  # of the usual object's fullness, which a pair seldom reaches
HALF_OR_SO = 0.2  # how far a daughter's share of its mother's area may lie from a half
GAP_COST = 0.3  # for each frame unseen and for one crossing time more, so that a link is preferred to a gap
PLAIN_TRAVEL = 4  # widths of its own, over as many crossing times
MOTIONLESS = 0.15  # body widths; a track that stays within this is scenery
LASTING = 2  # crossing times for which a mark must lie by itself to be known as one
STAYS = 0.9  # the least share of the later frames in which a stain is detected
LIKELY = 0.5  # the objectness of what is more like the usual object than not
SCORE_SPREAD = 0.2, 0.8  # limits on the clip's own standard deviation of a score's logarithm
GAP_ODDS = 3  # log-odds over which the cost of a gap falls from that of a newcomer to that of a link
CERTAIN = 1e4  # the gain of a user's label, which no cost outweighs


class Evidence(NamedTuple):
    """All that the count goes by."""

    detections: Detections
    assignment: Assignment
    tracklets: Tracklets
    scales: Scales
    traits: Traits


class Counts(NamedTuple):
    of_tracklet: np.ndarray
    """The objects that each holds."""
    source: np.ndarray
    target: np.ndarray
    """With `source`, a pair of tracklets for each object that passes from one to the other."""
    divisions: np.ndarray
    """(D, 3) the tracklets of a mother and her two daughters. Her object passes into one of them."""

    @property
    def n_tracks(self) -> int:
        return int(self.of_tracklet.sum()) - len(self.source)


def count_objects(
    evidence: Evidence, eagerness: float, parameters: LinkingParameters, progress: Progress
) -> Counts:
    """`eagerness` is a gain for each object and frame, beyond what the evidence gives."""
    tracklets = evidence.tracklets
    owner, unit_costs = _unit_costs(evidence, parameters)
    births = _end_costs(evidence, tracklets.first, parameters)
    deaths = _end_costs(evidence, tracklets.last, parameters)
    # Across a seam objects are conserved too: one more has appeared, and one fewer has vanished.
    in_open = parameters.appearing_cost * evidence.scales.crossing_time
    if evidence.scales.residents is not None:
        births[evidence.detections.frame[tracklets.first] == evidence.scales.span.start] = in_open
    homes = _homes(evidence)
    source, target, way_costs = _ways(evidence, deaths, births, parameters)
    families = np.empty((0, 3), int)
    if parameters.division_cost is not None:
        families = _families(evidence, parameters)
        births[families[:, 1:]] = births[families[:, 1:]].clip(
            max=parameters.division_cost * evidence.scales.crossing_time
        )

    # A tracklet is two nodes, its start and its end, with an arc for each object that it could hold.
    count = len(tracklets)
    each = np.arange(count)
    ground = np.full(count, 2 * count)
    unit_costs = unit_costs - eagerness * tracklets.lengths[owner]
    # Over the whole clip, what may be a mark gains too little to appear in the open. So it holds an animal
    # only if one went there and none came away.
    most_gain = (
        1.5 * parameters.entering_cost + parameters.appearing_cost / 2
    ) * evidence.scales.crossing_time
    least_costs = -most_gain * tracklets.lengths / len(evidence.scales.span)
    if (is_mark := may_be_marks(evidence)).any():
        is_mark &= ~_walk_off(evidence, is_mark & (_objectness(evidence, parameters) > LIKELY))
    unit_costs = np.maximum(unit_costs, np.where(is_mark, least_costs, -np.inf)[owner])
    costs = np.r_[unit_costs, way_costs, births, deaths, np.full(len(homes), -in_open)]
    flow = cheapest_circulation(
        np.r_[owner, count + source, ground, count + each, ground[homes]],
        np.r_[count + owner, target, each, ground, homes],
        costs,
        np.repeat([1, UNLIMITED, 1], [len(owner), len(source) + 2 * count, len(homes)]),
        progress,
    )
    held, passing, born, _ = np.split(flow, np.cumsum([len(owner), len(source), count]))
    counts = np.bincount(owner, held, count).astype(int)
    heir = np.full(count, NONE)
    heir[source[passing > 0]] = target[passing > 0]
    mother, one, other = families.T
    divides = ((heir[mother] == one) & (born[other] > 0)) | ((heir[mother] == other) & (born[one] > 0))
    divides &= np.all(counts[families] == 1, axis=1)
    return Counts(counts, np.repeat(source, passing), np.repeat(target, passing), families[divides])


def plainly_travel(evidence: Evidence) -> np.ndarray:
    """Which tracklets go several times their own width, and take their time over it."""
    detections, _, tracklets, scales, _ = evidence
    width = tracklets.means(detections.area) ** (1 / detections.n_axes)
    extent = tracklets.extents(detections.position)
    return (extent > PLAIN_TRAVEL * width) & (tracklets.lengths > PLAIN_TRAVEL * scales.crossing_time)


def may_be_marks(evidence: Evidence) -> np.ndarray:
    """Which tracklets lie motionless, before or after a contact with something that plainly travels."""
    detections, _, tracklets, scales, traits = evidence
    if traits.sees_resting:
        return np.zeros(len(tracklets), bool)
    source, target, _ = tracklets.links
    graph = coo_array((np.ones(len(source), bool), (source, target)), (len(tracklets),) * 2)
    group = connected_components(graph, directed=False)[1]
    # Deviations, since an outline wavers as the animal comes away. An even spread spans √12 of them.
    position = detections.position.astype(float)
    variances = [tracklets.means(axis**2) - tracklets.means(axis) ** 2 for axis in position.T]
    width = np.maximum(tracklets.means(detections.area) ** (1 / detections.n_axes), scales.sizes.width)
    is_still = 12 * np.max(variances, axis=0) < (MOTIONLESS * width) ** 2
    lasts = tracklets.lengths >= LASTING * scales.crossing_time
    is_mark = is_still & lasts & np.isin(group, group[plainly_travel(evidence)])
    # A sleeper may have come to rest in an earlier section.
    is_mark[_homes(evidence)] = False
    return is_mark


def _walk_off(evidence: Evidence, is_still: np.ndarray) -> np.ndarray:
    """Which of these tracklets leave their place bare in a later contact. A stain stays, or fades alone."""
    detections, _, tracklets, scales, _ = evidence
    onward = defaultdict(list)
    for source, target in np.transpose(tracklets.links[:2]).tolist():
        onward[source].append(target)
    last = tracklets.last
    low, high = np.hsplit(detections.box[tracklets.rows], 2)
    # The box that each tracklet covers throughout.
    low = np.maximum.reduceat(low, tracklets.offsets[:-1])
    high = np.minimum.reduceat(high, tracklets.offsets[:-1])
    leaves = np.zeros(len(tracklets), bool)
    is_cut_short = _reach_seam(evidence)
    for still in np.flatnonzero(is_still)[::-1].tolist():
        place = detections.position[last[still]] / scales.spacing
        over = [still]
        while heirs := onward[over[0]]:
            over = [heir for heir in heirs if np.all((low[heir] <= place) & (place < high[heir]))]
            if not over or is_still[over[0]]:
                leaves[still] = not over or leaves[over[0]]
                break
        else:
            if scales.outlook is not None and is_cut_short[over[0]]:
                leaves[still] = scales.outlook.covered(place) < STAYS
    return leaves


def _homes(evidence: Evidence) -> np.ndarray:
    """For each object that the section before hands on, the tracklet that it is in, if there is any."""
    detections, _, tracklets, scales, _ = evidence
    if scales.residents is None or not (rows := detections.rows_at(scales.span.start)):
        return np.empty(0, int)
    low, high = np.hsplit(detections.box[rows], 2)
    pixels = scales.residents[:, None] / scales.spacing
    is_in = np.all((low <= pixels) & (pixels < high), axis=2)
    apart = np.linalg.norm(detections.position[rows] - scales.residents[:, None], axis=2)
    return tracklets.of_detection[rows][np.where(is_in, apart, np.inf).argmin(1)[is_in.any(1)]]


def _unit_costs(evidence: Evidence, parameters: LinkingParameters) -> tuple[np.ndarray, np.ndarray]:
    """For each object that a tracklet could hold, the tracklet and the cost, which rises with each."""
    detections, _, tracklets, scales, traits = evidence
    sizes = scales.sizes
    area_ratio = tracklets.means(detections.area / sizes.area_at(detections.position[:, 1]))
    # A detection that is as like an ellipse as the usual object is seldom several.
    fullness = fullness_of(detections.area, np.linalg.det(detections.covariance), detections.n_axes)
    compact = tracklets.means(fullness >= AS_FULL * sizes.fullness)
    capacity = _capacities(evidence, area_ratio, compact)
    owner = np.repeat(np.arange(len(tracklets)), capacity)
    nth = ranges(np.ones_like(capacity), capacity)
    if traits.is_exact:
        first_costs = np.where(_may_be_piece(evidence, area_ratio), -tracklets.lengths / 2, -CERTAIN)
    elif traits.is_scored:
        margin = tracklets.means(detections.score) - parameters.even_score
        first_costs = -tracklets.lengths * parameters.score_weight * margin
    else:
        first_costs = -tracklets.lengths * _objectness(evidence, parameters)
    crowding = _crowding_costs(nth, area_ratio[owner], compact[owner], sizes.spread, parameters)
    further_costs = crowding * tracklets.lengths[owner]
    if traits.merges and not traits.is_exact:
        # Animals may sleep in a heap for hours. While its area shows them, that costs less than to vanish.
        is_heap = (area_ratio[owner] > nth - 0.5) & _may_be_long(evidence)[owner]
        most = parameters.appearing_cost * scales.crossing_time / 2
        further_costs[is_heap] = further_costs[is_heap].clip(max=most)
    further_costs = np.maximum(further_costs, first_costs[owner])
    return owner, np.where(nth == 1, first_costs[owner], further_costs)


def _may_be_long(evidence: Evidence) -> np.ndarray:
    """Which tracklets last as a huddle does, or are cut short by a seam."""
    is_long = evidence.tracklets.lengths > HUDDLE * evidence.scales.crossing_time
    is_long[_homes(evidence)] = True
    return is_long | _reach_seam(evidence)


def _reach_seam(evidence: Evidence) -> np.ndarray:
    """Which tracklets last to the end of a section that has another after it."""
    detections, _, tracklets, scales, _ = evidence
    return scales.goes_on & (detections.frame[tracklets.last] == scales.span.stop - 1)


def _capacities(evidence: Evidence, area_ratio: np.ndarray, compact: np.ndarray) -> np.ndarray:
    """The most objects that each tracklet could hold."""
    detections, _, tracklets, scales, traits = evidence
    n_sources = np.bincount(tracklets.links.target, minlength=len(tracklets))
    n_targets = np.bincount(tracklets.links.source, minlength=len(tracklets))
    # A user's label holds several if they entered it. Its shape may show them only in a binary mask, or if it
    # comes from nowhere and parts at twice the usual size.
    is_double = detections.area[tracklets.last] > (2 - 2 * HALF_OR_SO) * scales.sizes.area
    is_pair = (n_sources == 0) & (n_targets > 1) & is_double & (not traits.is_scored)
    by_area = (traits.merges | is_pair) & ~(traits.is_exact & (compact > 0.5) & (n_sources < 2))
    return np.where(by_area, np.ceil(HEADROOM * area_ratio).astype(int) + 1, 2 * n_sources.clip(min=1) - 1)


def _may_be_piece(evidence: Evidence, area_ratio: np.ndarray) -> np.ndarray:
    """Which labels flow into another, and have split off one or else are small, but not by the edge."""
    tracklets = evidence.tracklets
    links = tracklets.links
    n_sources = np.bincount(links.target, minlength=len(tracklets))
    joins = np.bincount(links.source, n_sources[links.target] > 1, len(tracklets)) > 0
    is_small = (area_ratio < 0.5 + HALF_OR_SO) & ~evidence.assignment.seen.at_edge[tracklets.first]
    return joins & (is_small | ((n_sources > 0) & (not evidence.traits.merges)))


def _crowding_costs(
    nth: np.ndarray, area_ratio: np.ndarray, compact: np.ndarray, spread: float, parameters: LinkingParameters
) -> np.ndarray:
    """The cost for each frame of the `nth` object in a detection of so many usual areas."""
    lacking = 2 * (nth - 0.5 - area_ratio) + nth * MIN_SPREAD / 2
    if not parameters.side_by_side_gain:
        lacking += compact
    lacking = lacking.clip(-1, 2)
    # The more sizes vary, the less an area says.
    crowding = parameters.crowding_cost * MIN_SPREAD / spread * lacking
    if parameters.side_by_side_gain:
        return np.where(lacking > 0, crowding, parameters.side_by_side_gain * lacking)
    return np.maximum(crowding, parameters.crowding_cost / 10)


def _objectness(evidence: Evidence, parameters: LinkingParameters) -> np.ndarray:
    """From 1 for a tracklet as large and clear as is usual, to −1 for one far smaller or fainter."""
    detections, _, tracklets, scales, _ = evidence
    sizes = scales.sizes
    ratios = np.c_[detections.area / sizes.area_at(detections.position[:, 1]), detections.score / sizes.score]
    spreads = parameters.area_spread, np.clip(sizes.score_spread, *SCORE_SPREAD)
    shortfalls = -np.log(ratios).clip(max=0) / np.array(spreads) / parameters.tolerance
    # The rest of an object may lie outside the picture, so there a small area says nothing against it.
    least = np.where(scales.at_edge(detections.box), np.clip(1 - shortfalls[:, 1], -1, 0), -1)
    objectness = tracklets.means(np.maximum(1 - np.linalg.norm(shortfalls, axis=1), least))
    is_traveller = plainly_travel(evidence) & (tracklets.means(ratios[:, 1]) > parameters.traveller_score)
    return np.where(is_traveller, np.maximum(objectness, LIKELY), objectness)


def _families(evidence: Evidence, parameters: LinkingParameters) -> np.ndarray:
    """(D, 3) the tracklets of each mother and her daughters, as the assignment proposes them."""
    families = families_in(evidence.assignment.source)
    if not parameters.trusts_links:  # the assignment also takes objects that part for daughters
        area = evidence.detections.area[families]
        families = families[np.all(np.abs(area[:, 1:] / area[:, :1] - 0.5) < HALF_OR_SO, axis=1)]
    return evidence.tracklets.of_detection[families]


def _end_costs(evidence: Evidence, rows: np.ndarray, parameters: LinkingParameters) -> np.ndarray:
    """Of a track that begins or ends at each of these detections."""
    scales = evidence.scales
    frame = evidence.detections.frame[rows]
    entering = parameters.entering_cost * scales.crossing_time
    from_end = np.minimum(frame - scales.span.start, scales.span.stop - 1 - frame)
    in_open = np.minimum(parameters.appearing_cost * scales.crossing_time, entering + from_end)
    return np.where(evidence.assignment.seen.at_edge[rows], np.minimum(in_open, 2 * entering), in_open)


def _ways(
    evidence: Evidence, deaths: np.ndarray, births: np.ndarray, parameters: LinkingParameters
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The links, and the gaps that an object could have crossed unseen, with their costs."""
    _, assignment, tracklets, scales, traits = evidence
    seen = assignment.seen
    first = tracklets.first
    last = tracklets.last
    early, late = tracklets.end_velocities(seen.position)
    starts = Ends(seen.frame[first], seen.position[first], early, seen.width[first])
    ends = Ends(seen.frame[last], seen.position[last], late, seen.width[last])
    source, target = candidate_gaps(ends, starts, parameters.longest_gap * scales.crossing_time)
    unseen = starts.frame[target] - ends.frame[source] - 1
    if traits.merges:  # a centroid leaps as objects merge and part, which the step model does not know
        misses = gap_misses(ends, starts, source, target, scales.crossing_time)
        gap_costs = scales.crossing_time * (GAP_COST + misses**2) + GAP_COST * unseen
    else:
        n_known = (tracklets.lengths[source] > 1).astype(int) + (tracklets.lengths[target] > 1)
        velocity = (late[source] + early[target]) / n_known.clip(min=1)[:, None]
        pairs = Pairs(last[source], first[target], np.repeat(velocity[..., None], 3, 2), n_known > 0)
        odds = assignment.model.gap_costs(seen, pairs)
        # At even odds a gap costs as much as to vanish and to appear. A link never costs more than 1.
        gap_costs = 1 + (deaths[source] + births[target] - 1) * 2 * expit(odds / GAP_ODDS)
    is_worth = gap_costs < deaths[source] + births[target]
    if not parameters.returns:
        is_worth &= ~(
            seen.at_edge[last[source]] & seen.at_edge[first[target]] & (unseen > scales.crossing_time)
        )
    links = tracklets.links
    return (
        np.r_[links.source, source[is_worth]],
        np.r_[links.target, target[is_worth]],
        np.r_[1 - links.strength, gap_costs[is_worth]],
    )

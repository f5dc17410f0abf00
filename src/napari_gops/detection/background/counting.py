"""How many objects each tracklet holds, and where they go: a flow of least cost over the whole clip.

Objects are conserved. To appear or vanish in the open is dear, so a blob that two objects enter holds two,
and a patch that comes from nowhere and goes nowhere holds none. Costs are in frames of clear evidence.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from napari_gops.arrays import ranges
from napari_gops.detection.background.blobs import Blobs
from napari_gops.detection.background.network import UNLIMITED, cheapest_circulation
from napari_gops.detection.background.sizes import MIN_SPREAD, Sizes
from napari_gops.detection.background.tracklets import Ends, Tracklets, gap_misses
from napari_gops.motion.frames import Size
from napari_gops.progress import Progress

FEWEST_PACES = 25  # in a clip; where objects barely move, its length has to be the measure of time
HEADROOM = 1.5  # a blob may hold this many times the objects that its area shows, since they overlap
AS_FULL = 0.97  # of the usual object's fullness, which a pair seldom reaches
HALF_OR_SO = 0.2  # how far a daughter's share of its mother's area may lie from a half
GAP_COST = 0.3  # for each frame unseen and for one pace more, so that a link is preferred to a gap
LINK_COST = 0.2  # in paces, of a link with nothing in common
PLAIN_TRAVEL = 4  # widths of its own, over as many paces


@dataclass(frozen=True)
class CountingParameters:
    tolerance: float = 4.0
    """This many standard deviations smaller or fainter than usual, a blob is as likely to be debris."""
    area_spread: tuple[float, float] = (0.6, 0.4)
    """That deviation, for the logarithm of the area. The second is for people, who come in pieces."""
    contrast_spread: tuple[float, float] = (0.2, 0.8)
    """The limits on the one for the contrast, which is the clip's own."""
    traveller: float = 0.6
    """Of the usual contrast. With this much, whatever plainly travels is an object."""
    crowding: float = 0.2
    """The cost for each frame of an object more than the blob's area shows."""
    telling: float = 0.15
    """The spread of the logarithm of the area up to which that cost is paid in full."""
    side_by_side: float = 0.3
    """And the gain of one that it does show, where objects stand upright. Others may simply be large."""
    appearing: float = 2.0
    """In paces, the cost of appearing or vanishing in the open."""
    entering: float = 0.5
    """And at the edge of the picture, or at either end of the clip."""
    dividing: float = 1.0
    """And of splitting off from another object, as a daughter cell does."""
    longest_gap: float = 4.0
    """Paces for which an object may go unseen. Re-identification closes longer gaps."""
    n_candidates: int = 6
    """The nearest tracklets that are considered across a gap."""


class Flow(NamedTuple):
    counts: np.ndarray
    """For each tracklet."""
    source: np.ndarray
    target: np.ndarray
    """A pair of tracklets for each object that passes from one to the other."""

    @property
    def n_paths(self) -> int:
        return int(self.counts.sum()) - len(self.source)


class Clip(NamedTuple):
    """What the costs need to know of the clip."""

    span: range
    size: Size
    sizes: Sizes
    pace: float
    """The frames in which the usual object moves by its own width."""


def pace_of(blobs: Blobs, tracklets: Tracklets, sizes: Sizes, n_frames: int) -> float:
    rows = tracklets.rows
    goes_on = (np.diff(tracklets.of_blob[rows]) == 0) & (blobs.area[rows[1:]] > sizes.area / 2)
    speeds = np.linalg.norm(np.diff(blobs.centre[rows], axis=0)[goes_on], axis=1)
    pace = sizes.width / max(float(np.quantile(speeds, 0.75)), 1e-3) if len(speeds) else 1
    return float(np.clip(pace, 2, max(n_frames / FEWEST_PACES, 2)))


def count_objects(
    blobs: Blobs,
    tracklets: Tracklets,
    clip: Clip,
    eagerness: float,
    parameters: CountingParameters,
    progress: Progress,
) -> Flow:
    """`eagerness` is a gain for each object and frame, beyond what the evidence gives."""
    owner, unit_costs = _unit_costs(blobs, tracklets, clip, parameters)
    births, deaths = (_end_costs(blobs, rows, clip, parameters) for rows in (tracklets.first, tracklets.last))
    if not clip.sizes.upright:
        births = np.where(
            _split_off(blobs, tracklets), np.minimum(births, parameters.dividing * clip.pace), births
        )
    source, target, way_costs = _ways(blobs, tracklets, clip, parameters)
    worth = way_costs < deaths[source] + births[target]
    source, target, way_costs = source[worth], target[worth], way_costs[worth]

    # A tracklet is two nodes, its start and its end, with an arc for each object that it could hold.
    count, each = len(tracklets), np.arange(len(tracklets))
    ground, units, ways = (
        np.full(count, 2 * count),
        slice(len(owner)),
        slice(len(owner), len(owner) + len(source)),
    )
    costs = np.r_[unit_costs - eagerness * tracklets.lengths[owner], way_costs, births, deaths]
    flow = cheapest_circulation(
        np.r_[owner, count + source, ground, count + each],
        np.r_[count + owner, target, each, ground],
        costs,
        np.where(np.arange(len(costs)) < len(owner), 1, UNLIMITED),
        progress,
    )
    counts = np.bincount(owner, flow[units], count).astype(int)
    return Flow(counts, np.repeat(source, flow[ways]), np.repeat(target, flow[ways]))


def objectness(blobs: Blobs, clip: Clip, parameters: CountingParameters) -> np.ndarray:
    """From 1 for a blob as large and as clear as the usual object, to −1 for one far smaller or fainter."""
    sizes = clip.sizes
    ratios = np.c_[blobs.area / sizes.area_at(blobs.centre[:, 1]), blobs.contrast / sizes.contrast]
    spreads = (
        parameters.area_spread[sizes.upright],
        np.clip(sizes.contrast_spread, *parameters.contrast_spread),
    )
    shortfalls = -np.log(ratios).clip(max=0) / np.array(spreads) / parameters.tolerance
    # The rest of an object may lie outside the picture, so there a small area says nothing against it.
    least = np.where(at_edge(blobs.box, clip), np.clip(1 - shortfalls[:, 1], -1, 0), -1)
    return np.maximum(1 - np.linalg.norm(shortfalls, axis=1), least)


def _unit_costs(
    blobs: Blobs, tracklets: Tracklets, clip: Clip, parameters: CountingParameters
) -> tuple[np.ndarray, np.ndarray]:
    """For each object that a tracklet could hold, the tracklet and the cost, which rises with each."""
    sizes = clip.sizes
    ratio = blobs.area / sizes.area_at(blobs.centre[:, 1])
    most = np.ceil(HEADROOM * tracklets.sums(ratio) / tracklets.lengths).astype(int) + 1
    owner, nth = np.repeat(np.arange(len(tracklets)), most), ranges(np.ones_like(most), most)
    likely = objectness(blobs, clip, parameters)
    costs = np.empty(len(owner))
    gains = tracklets.sums(likely)
    # What is as clear as the rest and travels far and long is an object, however small.
    clear = tracklets.sums(blobs.contrast) > parameters.traveller * sizes.contrast * tracklets.lengths
    travels = clear & plainly_travel(blobs, tracklets, clip)
    costs[nth == 1] = -np.where(travels, np.maximum(gains, tracklets.lengths / 2), gains)
    mean_ratio = (tracklets.sums(ratio) / tracklets.lengths)[owner]
    # A uniform ellipse fills 4π √det Σ. A blob that is as like one as the usual object is seldom several.
    filled = blobs.area / (4 * np.pi * np.sqrt(np.linalg.det(blobs.covariance)))
    compact = tracklets.sums(filled >= AS_FULL * sizes.fullness) / tracklets.lengths
    lacking = np.clip(
        2 * (nth - 0.5 - mean_ratio) + nth * MIN_SPREAD / 2 + compact[owner] * (not sizes.upright), -1, 2
    )
    # The more sizes vary, the less an area says.
    crowding = parameters.crowding * min(parameters.telling / sizes.spread, 1) * lacking
    shown = parameters.side_by_side * lacking if sizes.upright else parameters.crowding / 10
    further = (
        np.where(lacking > 0, np.maximum(crowding, shown * (not sizes.upright)), shown)
        * tracklets.lengths[owner]
    )
    costs[nth > 1] = np.maximum(further, costs[nth == 1][owner])[nth > 1]
    return owner, costs


def plainly_travel(blobs: Blobs, tracklets: Tracklets, clip: Clip) -> np.ndarray:
    width, centres = np.sqrt(tracklets.sums(blobs.area) / tracklets.lengths), blobs.centre[tracklets.rows]
    low, high = (end.reduceat(centres, tracklets.offsets[:-1]) for end in (np.minimum, np.maximum))
    return ((high - low).max(1) > PLAIN_TRAVEL * width) & (tracklets.lengths > PLAIN_TRAVEL * clip.pace)


def _split_off(blobs: Blobs, tracklets: Tracklets) -> np.ndarray:
    """Which tracklets begin as about half of another."""
    source, target, _ = tracklets.links
    share = blobs.area[tracklets.first[target]] / blobs.area[tracklets.last[source]]
    halves = np.abs(share - 0.5) < HALF_OR_SO
    return (
        np.bincount(target[halves & (np.bincount(source, halves)[source] == 2)], minlength=len(tracklets)) > 0
    )


def at_edge(box: np.ndarray, clip: Clip) -> np.ndarray:
    return np.minimum(box[:, :2], np.subtract(clip.size, box[:, 2:])).min(1) <= clip.sizes.width / 2


def _end_costs(blobs: Blobs, rows: np.ndarray, clip: Clip, parameters: CountingParameters) -> np.ndarray:
    frame = blobs.frame[rows]
    from_end = np.minimum(frame - clip.span.start, clip.span.stop - 1 - frame)
    in_open = np.minimum(parameters.appearing * clip.pace, parameters.entering * clip.pace + from_end)
    leaving = at_edge(blobs.box[rows], clip)
    return np.where(leaving, np.minimum(in_open, 2 * parameters.entering * clip.pace), in_open)


def _ways(
    blobs: Blobs, tracklets: Tracklets, clip: Clip, parameters: CountingParameters
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The links, and the gaps that an object could have crossed unseen, with their costs."""
    first, last, links = tracklets.first, tracklets.last, tracklets.links
    early, late = tracklets.end_velocities(blobs)
    width = np.sqrt(clip.sizes.area_at(blobs.centre[:, 1]))
    starts = Ends(blobs.frame[first], blobs.centre[first], early, width[first])
    ends = Ends(blobs.frame[last], blobs.centre[last], late, width[last])
    source, target = _near_in_time(ends, starts, clip, parameters)
    unseen = starts.frame[target] - ends.frame[source] - 1
    misses = gap_misses(ends, starts, source, target, clip.pace)
    gap_costs = clip.pace * (GAP_COST + misses**2) + GAP_COST * unseen
    link_costs = LINK_COST * clip.pace * (1 - links.strength)
    return np.r_[links.source, source], np.r_[links.target, target], np.r_[link_costs, gap_costs]


def _near_in_time(ends: Ends, starts: Ends, clip: Clip, parameters: CountingParameters) -> np.ndarray:
    """(2, n) Pairs of an end and a later start, in slices of time that double in length."""
    pairs, reach, longest = [], 1, parameters.longest_gap * clip.pace
    while reach <= longest:
        # Along a third axis, the frames from `reach` to twice that lie within one width.
        scale = 4 * clip.sizes.width / reach
        tree = KDTree(np.c_[starts.position, starts.frame * scale])
        ahead = 1.5 * reach - 0.5
        heading = np.c_[ends.position + ends.velocity * ahead / 2, (ends.frame + ahead) * scale]
        radius = clip.sizes.width * (6 + 2 * reach / clip.pace)
        _, nearest = tree.query(heading, np.arange(parameters.n_candidates) + 1, distance_upper_bound=radius)
        source, column = np.nonzero(nearest < tree.n)
        pairs.append(source * tree.n + nearest[source, column])
        reach *= 2
    pair = np.sort(np.concatenate(pairs))  # `np.unique` takes ten times as long
    source, target = np.divmod(pair[np.diff(pair, prepend=-1) > 0], len(starts.frame))
    later = starts.frame[target] > ends.frame[source]
    return np.array([source[later], target[later]])

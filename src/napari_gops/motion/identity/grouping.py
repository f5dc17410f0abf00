"""Which moving tracks are one body: its parts together, and itself before and after it was hidden."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from napari_gops.linking.gaps import Ends, close_gaps, gap_misses
from napari_gops.motion import appearance
from napari_gops.motion.identity.linkage import Contacts, agglomerate, best_partners, components
from napari_gops.motion.identity.paths import KEY_STRIDE, GroupPaths, Movers
from napari_gops.progress import Progress

NEAR_MISS = 0.1  # contacts for each track of two groups that are close but do not touch
LIFELONG = 0.8  # of a body's life; a companion that is there for so long did not come out of it
MIN_MASS = 6  # observations; less says nothing about where a group is going


@dataclass(frozen=True)
class GroupingParameters:
    """Distances are in units of `GroupPaths.separation`."""

    min_affinity: float = 0.3
    """The mean across the border of two parts that move as one."""
    touching: float = 1.8
    """A part is within this distance of its body, for the share `mostly` of its life."""
    mostly: float = 0.6
    max_drift: float = 1.0
    """And it ends up no farther than this from where it began."""
    fleeting: int = 4
    """Key frames. A briefer group has no time to show that it moves on its own."""
    nearby: float = 2.5
    """A hidden body comes back within this distance of its course."""
    farthest_part: float = 3.5
    """The widest gap that something in front may make in a body."""
    same_velocity: float = 0.75
    """Of the speed, divided by the distance: farther parts must agree better."""
    longest_hiding: int = 45
    """Frames."""
    same_colours: float = 0.5
    """The Bhattacharyya coefficient above which two groups may be one body."""
    very_same_colours: float = 0.7
    """And above which they are one, if they are always `nearby` and one comes or goes beside the other."""


def find_bodies(
    movers: Movers,
    contacts: Contacts,
    colours: np.ndarray | None,
    cuts: tuple[int, ...],
    strictness: float,
    tuned: GroupingParameters,
    progress: Progress,
) -> np.ndarray:
    """A body from 0 for each track, where the tracks of `movers` are numbered from 0 without gaps."""
    for step in agglomerate(contacts, movers.track.max() + 1, tuned.min_affinity):
        progress.report("Joining tracks into bodies")
        body, contacts = step
    bins = None if colours is None else appearance.colour_bins(appearance.to_lab(colours))
    while True:
        progress.check()
        paths, palettes = GroupPaths.of(movers, body), _Palettes(bins, body, tuned.same_colours)
        pairs = _attached_parts(paths, contacts, palettes, cuts, strictness, tuned)
        if not len(pairs[0]):
            pairs = tuple(
                np.c_[_parted(paths, palettes, tuned, progress), _hidden(paths, palettes, cuts, tuned)]
            )
        if not len(pairs[0]):
            pairs = tuple(_never_apart(paths, palettes, cuts, tuned, progress))
        if not len(pairs[0]):
            return body
        merged = components(*pairs, body.max() + 1)
        body, contacts = merged[body], contacts.between(merged)


class _Palettes:
    """The colours of each group, where they are known."""

    def __init__(self, bins: np.ndarray | None, group: np.ndarray, least_overlap: float) -> None:
        self._least_overlap = least_overlap
        self._bins = None if bins is None else bins[np.argsort(group, kind="stable")]
        self._starts = np.r_[0, np.cumsum(np.bincount(group))]

    def match(self, one: int, other: int) -> bool:
        return self._bins is None or self.overlap(one, other) > self._least_overlap

    def overlap(self, one: int, other: int) -> float:
        """0 where the colours are not known."""
        if self._bins is None:
            return 0
        colours = (self._bins[self._starts[group] : self._starts[group + 1]] for group in (one, other))
        return appearance.overlap(*colours)


def _attached_parts(
    paths: GroupPaths,
    contacts: Contacts,
    palettes: _Palettes,
    cuts: tuple[int, ...],
    strictness: float,
    tuned: GroupingParameters,
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a part and the group that it touches most, unless it shows that it moves on its own.

    A limb swings, but it stays with its body; a fleeting patch has no time to show anything.
    """
    mass, life = paths.masses(), np.bincount(paths.group)
    near = Contacts.joined([contacts, _near_misses(paths, cuts, tuned)]).between(np.arange(len(mass)))
    part, whole = best_partners(near, near.touches)
    host = np.full(len(mass), -1)
    host[part] = np.where(mass[whole] >= mass[part], whole, -1)
    others, together = paths.rows_of(host[paths.group], paths.frame)
    rows, others = np.flatnonzero(together), others[together]

    def total(values: np.ndarray | None) -> np.ndarray:
        return np.bincount(paths.group[rows], values, len(mass))

    shared = total(None)
    reach = (paths.radius[rows] + paths.radius[others])[:, None]
    slip = (paths.velocity[rows] - paths.velocity[others]) / reach
    offset = (paths.centre[rows] - paths.centre[others]) / reach
    slid = KEY_STRIDE * np.linalg.norm([total(axis) for axis in slip.T], axis=0)
    scatter = sum(total(axis**2) - total(axis) ** 2 / np.maximum(shared, 1) for axis in offset.T)
    # A whirling skirt slides without going anywhere. An even drift is √12 times its standard deviation.
    drift = np.minimum(slid, np.sqrt(12 * np.abs(scatter) / np.maximum(shared, 1)))
    stays = (total(paths.separation(rows, others) < tuned.touching) >= tuned.mostly * shared) & (
        drift < tuned.max_drift * strictness
    )
    parts = np.flatnonzero((host >= 0) & (stays | (life <= tuned.fleeting)))
    # A group that outlives its host may be another body, which came as the host left.
    sure = (life <= tuned.fleeting) | (shared >= tuned.mostly * life)
    parts = parts[[bool(sure[part]) or palettes.match(part, host[part]) for part in parts.tolist()]]
    return parts, host[parts]


def _near_misses(paths: GroupPaths, cuts: tuple[int, ...], tuned: GroupingParameters) -> Contacts:
    """Faint contacts between groups that are close in the same or the next key frame."""
    key = np.unique(paths.frame, return_inverse=True)[1]
    reach = tuned.touching * 2 * np.median(paths.radius)
    places = np.c_[paths.centre, key * reach / 2]
    partner = KDTree(places).query(places, range(2, 8))[1].clip(max=len(key) - 1)
    row = np.broadcast_to(np.arange(len(key))[:, None], partner.shape)
    shot = np.searchsorted(cuts, paths.frame, side="right")
    close = (np.abs(paths.frame[row] - paths.frame[partner]) <= KEY_STRIDE) & (shot[row] == shot[partner])
    close &= paths.separation(row, partner) < tuned.nearby
    row, partner = row[close], partner[close]
    count = NEAR_MISS * np.minimum(paths.n_tracks[row], paths.n_tracks[partner])
    return Contacts(paths.group[row], paths.group[partner], count, np.zeros(len(row)))


def _parted(
    paths: GroupPaths, palettes: _Palettes, tuned: GroupingParameters, progress: Progress
) -> np.ndarray:
    """(2, n) pairs of groups that travel together with something in front between them. None is in two."""
    groups, begins, ends = _lives(paths)
    first = paths.frame[begins]
    mass = paths.masses()[groups]
    candidates = []
    for early in range(len(groups)):
        progress.check()
        for late in range(early + 1, np.searchsorted(first, paths.frame[ends[early]], "right")):
            rows = np.arange(begins[early], ends[early] + 1), np.arange(begins[late], ends[late] + 1)
            if _travel_together(paths, *rows, tuned) and palettes.match(groups[early], groups[late]):
                candidates.append((min(mass[early], mass[late]), groups[early], groups[late]))
    return _heaviest_pairs(candidates)


def _never_apart(
    paths: GroupPaths,
    palettes: _Palettes,
    cuts: tuple[int, ...],
    tuned: GroupingParameters,
    progress: Progress,
) -> np.ndarray:
    """(2, n) pairs of groups that look the same, and are never seen apart. None is in two.

    A dancer's tracks break at every turn, and her limbs go all ways. But two bodies come from two places.
    """
    groups, begins, ends = _lives(paths)
    first, last = paths.frame[begins], paths.frame[ends]
    shot, mass = np.searchsorted(cuts, first, "right"), paths.masses()[groups]
    candidates = []
    for early in range(len(groups)):
        progress.check()
        for late in range(early + 1, np.searchsorted(first, last[early] + KEY_STRIDE, "right")):
            rows, others = (np.arange(begins[each], ends[each] + 1) for each in (early, late))
            together = _at_same_times(paths, rows, others)
            meetings = together if len(together[0]) else (ends[[early]], begins[[late]])
            longer_life = 1 + max(ends[[early, late]] - begins[[early, late]])
            if (
                shot[early] == shot[late]
                and len(together[0]) < LIFELONG * longer_life
                and paths.separation(*meetings).max() < tuned.nearby
                and palettes.overlap(groups[early], groups[late]) > tuned.very_same_colours
                and not _pass_each_other(paths, rows, others, tuned)
            ):
                candidates.append((min(mass[early], mass[late]), groups[early], groups[late]))
    return _heaviest_pairs(candidates)


def _pass_each_other(
    paths: GroupPaths, one: np.ndarray, other: np.ndarray, tuned: GroupingParameters
) -> bool:
    """Whether two groups' rows travel far in opposite directions, and do so while both are seen."""
    ways = [KEY_STRIDE * paths.velocity[rows].sum(0) for rows in (one, other)]
    reach = tuned.nearby * max(paths.radius[one].mean(), paths.radius[other].mean())
    if ways[0] @ ways[1] >= 0 or np.linalg.norm(ways, axis=1).min() < reach:
        return False
    mine, theirs = _at_same_times(paths, one, other)
    return bool(np.vecdot(paths.velocity[mine], paths.velocity[theirs]).sum() < 0)


def _heaviest_pairs(candidates: list[tuple[float, int, int]]) -> np.ndarray:
    """(2, n) from a weight and two groups each, so that no group is in two pairs."""
    pairs = []
    taken = set[int]()
    for _, *pair in sorted(candidates, reverse=True):
        if taken.isdisjoint(pair):
            pairs.append(pair)
            taken.update(pair)
    return np.array(pairs, int).reshape(-1, 2).T


def _lives(paths: GroupPaths) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The groups that are seen enough to show where they go, in order, with their first and last rows."""
    begins = np.flatnonzero(np.diff(paths.group, prepend=-1))
    groups = np.flatnonzero(paths.masses() >= MIN_MASS)
    groups = groups[np.argsort(paths.frame[begins[groups]], kind="stable")]
    return groups, begins[groups], np.r_[begins[1:], len(paths.group)][groups] - 1


def _at_same_times(paths: GroupPaths, rows: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of two groups' rows, those of the key frames that both are in."""
    _, a, b = np.intersect1d(paths.frame[rows], paths.frame[others], assume_unique=True, return_indices=True)
    return rows[a], others[b]


def _travel_together(
    paths: GroupPaths, early: np.ndarray, late: np.ndarray, tuned: GroupingParameters
) -> bool:
    early, late = _at_same_times(paths, early, late)
    separation = np.median(paths.separation(early, late)) if len(early) else np.inf
    weight = np.minimum(paths.n_tracks[early], paths.n_tracks[late])
    slip = weight @ np.linalg.norm(paths.velocity[early] - paths.velocity[late], axis=1)
    speed = weight @ np.linalg.norm(paths.velocity[early], axis=1)
    return bool(
        separation < tuned.farthest_part
        and slip * max(separation, tuned.touching) < tuned.same_velocity * speed
    )


def _hidden(
    paths: GroupPaths, palettes: _Palettes, cuts: tuple[int, ...], tuned: GroupingParameters
) -> np.ndarray:
    """(2, n) pairs of a group that vanishes and the one that it comes back as."""
    groups, first, last = _lives(paths)
    reach = (
        tuned.nearby
        * np.maximum.reduceat(paths.radius, np.flatnonzero(np.diff(paths.group, prepend=-1)))[groups]
    )
    velocity = paths.velocity + paths.camera_velocity
    ends, starts = (
        Ends(paths.frame[rows], paths.centre[rows], velocity[rows], reach) for rows in (last, first)
    )

    def costs_of(source: np.ndarray, target: np.ndarray) -> np.ndarray:
        costs = gap_misses(ends, starts, source, target, tuned.longest_hiding) - 1
        left, back = np.searchsorted(cuts, [ends.frame[source], starts.frame[target]], "right")
        goes_on = (left == back) & (starts.frame[target] - ends.frame[source] < tuned.longest_hiding)
        goes_on &= np.vecdot(paths.velocity[last[source]], paths.velocity[first[target]]) >= 0
        for pair in np.flatnonzero(goes_on & (costs < 0)):
            goes_on[pair] = palettes.match(groups[source[pair]], groups[target[pair]])
        return costs * goes_on

    return groups[np.array(close_gaps(ends, starts, tuned.longest_hiding, costs_of)[:2])]

"""Which moving tracks are one body: its parts together, and itself before and after it was hidden."""

import numpy as np

from napari_gops.motion import appearance
from napari_gops.motion.bodies.linkage import Contacts, agglomerate, best_partners, components
from napari_gops.motion.bodies.paths import Paths
from napari_gops.motion.bodies.sightings import KEY_STRIDE
from napari_gops.motion.bodies.survey import Movers
from napari_gops.progress import Progress

WEAKEST_TIE = 0.4  # the mean affinity across the border of two parts that move as one

TOUCHING, MOSTLY = 1.8, 0.6  # a part touches its body, in `Paths.separation`, for this share of its life
MAX_DRIFT = 1.0  # and ends up no farther than this from where it began, in the same unit

MIN_MASS = 6  # sightings; less says nothing about where a group is going
NEARBY = 2.5  # in `Paths.separation`
SAME_VELOCITY = 0.3  # of the speed
LONGEST_HIDING = 45  # frames
SAME_COLOURS = 0.5  # the Bhattacharyya coefficient
END_KEYS = 3  # key frames over which a group's last velocity is taken


def find_bodies(
    movers: Movers,
    contacts: Contacts,
    colours: np.ndarray | None,
    cuts: tuple[int, ...],
    strictness: float,
    progress: Progress,
) -> np.ndarray:
    """A body from 0 for each track, where the tracks of `movers` are numbered from 0 without gaps."""
    for step in agglomerate(contacts, movers.track.max() + 1, WEAKEST_TIE):
        progress.report("Joining tracks into bodies")
        body, contacts = step
    for join in (_attached_parts, _reunions, _attached_parts):
        while True:
            progress.check()
            paths = Paths.of(movers, body)
            if join is _reunions:
                pairs = _reunions(paths, _palettes(movers, body, colours), cuts, progress)
            else:
                pairs = _attached_parts(paths, contacts, MAX_DRIFT * strictness)
            if not len(pairs[0]):
                break
            merged = components(*pairs, body.max() + 1)
            body, contacts = merged[body], contacts.between(merged)
    return body


def _attached_parts(paths: Paths, contacts: Contacts, max_drift: float) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a part and the larger group that it stays with, as a swinging limb does."""
    mass, n_groups = paths.masses(), paths.group[-1] + 1
    part, whole = best_partners(contacts, contacts.count)
    host = np.full(n_groups, -1)
    host[part] = np.where(mass[whole] >= mass[part], whole, -1)
    others, together = paths.rows_of(host[paths.group], paths.frame)
    rows, others = np.flatnonzero(together), others[together]

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(paths.group[rows], values, n_groups)

    touches = total(paths.separation(rows, others) < TOUCHING) >= MOSTLY * np.bincount(paths.group)
    slip = (paths.velocity[rows] - paths.velocity[others]) / (paths.radius[rows] + paths.radius[others])[
        :, None
    ]
    drift = KEY_STRIDE * np.linalg.norm([total(axis) for axis in slip.T], axis=0)
    attached = np.flatnonzero(touches & (drift < max_drift))
    return attached, host[attached]


def _palettes(movers: Movers, body: np.ndarray, colours: np.ndarray | None) -> list[np.ndarray] | None:
    if colours is None:
        return None
    bins = appearance.colour_bins(appearance.to_lab(colours))[np.argsort(body, kind="stable")]
    return np.split(bins, np.cumsum(np.bincount(body))[:-1])


def _reunions(
    paths: Paths, palettes: list[np.ndarray] | None, cuts: tuple[int, ...], progress: Progress
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of groups that something in front has parted, in space or in time. Each is in one pair at most."""
    begins = np.flatnonzero(np.diff(paths.group, prepend=-1))
    ends = np.r_[begins[1:], len(paths.group)]
    first, last, mass = paths.frame[begins], paths.frame[ends - 1], paths.masses()
    shot = np.searchsorted(cuts, first, side="right")
    groups = np.flatnonzero(mass >= MIN_MASS)
    groups = groups[np.argsort(first[groups], kind="stable")]
    candidates = []
    for rank, early in enumerate(groups):
        progress.check()
        for late in groups[rank + 1 : np.searchsorted(first[groups], last[early] + LONGEST_HIDING)]:
            rows = np.arange(begins[early], ends[early]), np.arange(begins[late], ends[late])
            if shot[early] != shot[late]:
                break
            if first[late] <= last[early]:
                one = _travel_together(paths, *rows)
            else:
                one = _comes_back(paths, *rows) and (
                    palettes is None or appearance.overlap(palettes[early], palettes[late]) > SAME_COLOURS
                )
            if one:
                candidates.append((min(mass[early], mass[late]), early, late))
    pairs, taken = [], set()
    for _, early, late in sorted(candidates, reverse=True):
        if taken.isdisjoint((early, late)):
            pairs.append((early, late))
            taken.update((early, late))
    return tuple(np.array(pairs, int).reshape(-1, 2).T)


def _travel_together(paths: Paths, early: np.ndarray, late: np.ndarray) -> bool:
    _, a, b = np.intersect1d(paths.frame[early], paths.frame[late], assume_unique=True, return_indices=True)
    early, late = early[a], late[b]
    if not len(early) or np.median(paths.separation(early, late)) > NEARBY:
        return False
    weight = np.minimum(paths.count[early], paths.count[late])
    slip = weight @ np.linalg.norm(paths.velocity[early] - paths.velocity[late], axis=1)
    return bool(slip < SAME_VELOCITY * weight @ np.linalg.norm(paths.velocity[early], axis=1))


def _comes_back(paths: Paths, early: np.ndarray, late: np.ndarray) -> bool:
    """Whether `late` begins on the way that `early` was going, and goes on that way."""
    leaving, arriving = early[-END_KEYS:], late[:END_KEYS]
    if paths.velocity[leaving].mean(0) @ paths.velocity[arriving].mean(0) < 0:
        return False
    way = (paths.velocity + paths.camera_velocity)[leaving].mean(0) * (
        paths.frame[late[0]] - paths.frame[early[-1]]
    )
    jump = paths.centre[late[0]] - paths.centre[early[-1]]
    miss = np.linalg.norm(jump - way * np.clip(jump @ way / (way @ way + 1e-9), 0, 1))
    return bool(miss < NEARBY * max(paths.radius[early].max(), paths.radius[late].max()))

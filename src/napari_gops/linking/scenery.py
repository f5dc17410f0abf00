"""What is no object, although it differs from the empty scene: it rests, or flickers or sways in place."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from napari_gops.linking.counting import HUDDLE, LASTING, MOTIONLESS, PLAIN_TRAVEL
from napari_gops.linking.hiding import wander
from napari_gops.linking.paths import Paths
from napari_gops.linking.tracklets import RECENT
from napari_gops.linking.tracks import Tracks

STIRRING = 0.03  # body widths that are enough for a track that lasts nearly the whole clip
THROUGHOUT = 0.9  # the share of the clip that such a track lasts
ROAMING = 3  # body widths; a track that spans more does not stay in place
STEADY = 0.15  # the change in the logarithm of an area, from one frame to the next, that any body may show
ONE_BODY = 0.4  # the most between the quartiles of that logarithm, for a traveller
UNSTEADY = 0.25  # the least between its first and last deciles, for what flickers
MARGIN = 3  # times the travellers' own change, and their own range, that is needed as well
FEW = 3  # places; what stirs in more is a field of objects that barely move, such as cells
WAXING = 1.2  # such a range, for what comes and goes; no pose changes a body's area threefold
UNLIKE = 1.5  # the factor between its width and the travellers', from which it is not one of their kind
COMPANY = 0.2  # the most of its time in which it touches a traveller; animals seek each other
SURPLUS = 0.25  # the least share of its time in which all the travellers are in view beside it


def drop_resting(tracks: Paths) -> None:
    """What comes or goes and never moves is a change in the scenery, such as kicked bedding."""
    for name in list(tracks.rows):
        if rests(tracks, name):
            del tracks.rows[name]


def rests(tracks: Paths, name: int) -> bool:
    rows = tracks.evenly(tracks.rows[name])
    alone = rows[tracks.is_alone[rows]] if tracks.is_alone[rows].mean() > 0.5 else rows
    lasts = tracks.duration(tracks.rows[name]) > THROUGHOUT * len(tracks.scales.span)
    return bool(_extent(tracks, alone) < tracks.width[rows[0]] * (STIRRING if lasts else MOTIONLESS))


def has_sleeping_daughter(tracks: Paths) -> bool:
    """Whether one lies motionless from her birth for as long as a huddle lasts, or up to a seam."""
    scales = tracks.scales
    huddle = int(HUDDLE * scales.crossing_time)
    for born in tracks.divisions[:, 1:].ravel().tolist():
        to_seam = max(scales.span.stop - tracks.frame[born], LASTING * scales.crossing_time)
        lasting = int(min(huddle, to_seam)) if scales.goes_on else huddle
        rows = tracks.rows.get(tracks.identity[born], np.empty(0, int))[:lasting]
        if len(rows) == lasting and _extent(tracks, rows) < MOTIONLESS * tracks.width[born]:
            return True
    return False


def drop_flickering(tracks: Tracks, n_objects: int | None) -> np.ndarray:
    """Beside animals that travel, drop what keeps changing its size and never walks. Returns its rows."""
    roaming = [rows for rows in tracks.rows.values() if _is_traveller(tracks, rows)]
    if not (roaming and wander(tracks, roaming)):
        return np.empty(0, int)
    travellers = _Travellers(tracks, roaming)
    dropped = {name: rows for name, rows in tracks.rows.items() if travellers.rule_out(rows)}
    others = [rows for name, rows in tracks.rows.items() if name not in dropped]
    if (
        not dropped
        or _n_places(tracks, list(dropped.values()), travellers.width) > FEW
        or tracks.n_present(others).max() < (n_objects or 0)
    ):
        return np.empty(0, int)
    for name in dropped:
        del tracks.rows[name]
    return np.concatenate(list(dropped.values()))


def _is_traveller(tracks: Tracks, rows: np.ndarray) -> bool:
    return bool(
        _extent(tracks, rows) > PLAIN_TRAVEL * _width(tracks, rows)
        and _range(np.log(tracks.outlines.area[rows]), 0.25) < ONE_BODY
        and tracks.is_cut_off[rows].mean() < THROUGHOUT
    )


class _Travellers:
    """The tracks that are plainly animals, by which the others are judged."""

    def __init__(self, tracks: Tracks, roaming: list[np.ndarray]) -> None:
        self.tracks = tracks
        self.width = float(np.median([_width(tracks, rows) for rows in roaming]))
        sizes = [np.log(tracks.outlines.area[rows]) for rows in roaming]
        self.unsteady = max(UNSTEADY, MARGIN * float(np.median([_range(size, 0.25) for size in sizes])))
        steps = np.concatenate([np.diff(size) for size in sizes])
        self.steady = max(STEADY, MARGIN * float(np.median(np.abs(steps))))
        present = tracks.n_present(roaming)
        self.are_all_seen = present == present.max()
        self.is_theirs = np.isin(tracks.detection, tracks.detection[np.concatenate(roaming)])

    def rule_out(self, rows: np.ndarray) -> bool:
        """An animal that peeps out of a shelter is missing among them, and a sleeper keeps its size."""
        tracks = self.tracks
        if self.is_theirs[rows].mean() > COMPANY or self.are_all_seen[tracks.frame[rows]].mean() < SURPLUS:
            return False
        rows = rows[~self.is_theirs[rows]]
        size = np.log(tracks.outlines.area[rows])
        width = _width(tracks, rows)
        change = _range(size, 0.1)
        low, high = np.hsplit(tracks.outlines.box[rows], 2)
        is_at_border = np.median(np.minimum(low, tracks.scales.size - high).min(1)) < self.width
        is_unlike = change > WAXING or abs(np.log(width / self.width)) > np.log(UNLIKE)
        only_reaches_in = tracks.is_cut_off[rows].mean() >= THROUGHOUT and width > self.width
        return bool(
            change > self.unsteady
            and (is_at_border or is_unlike)
            and (only_reaches_in or _extent(tracks, rows) < ROAMING * max(width, self.width))
            and _longest_walk(tracks, rows, size, self.steady) < max(width, self.width)
        )


def _n_places(tracks: Tracks, some: list[np.ndarray], width: float) -> int:
    """The most places, apart from each other, that these tracks take up at one time."""
    if not some:
        return 0
    busiest = tracks.n_present(some).argmax()
    boxes = [
        tracks.outlines.box[rows]
        for rows in some
        if tracks.frame[rows[0]] <= busiest <= tracks.frame[rows[-1]]
    ]
    low = np.array([box[:, : tracks.outlines.n_axes].min(0) for box in boxes])
    high = np.array([box[:, tracks.outlines.n_axes :].max(0) for box in boxes])
    return connected_components(
        np.all(low[:, None] < high + width, axis=2) & np.all(low < high[:, None] + width, axis=2)
    )[0]


def _longest_walk(tracks: Tracks, rows: np.ndarray, size: np.ndarray, steady: float) -> float:
    """The farthest that it goes while it keeps its size, clear of the picture's edge. A leap is no walk."""
    is_broken = (np.abs(np.diff(size)) > steady) | tracks.is_cut_off[rows[1:]] | tracks.is_cut_off[rows[:-1]]
    starts = np.flatnonzero(np.r_[True, is_broken])
    places = tracks.position[rows]
    extents = np.maximum.reduceat(places, starts) - np.minimum.reduceat(places, starts)
    return float(extents[np.diff(starts, append=len(rows)) > RECENT].max(initial=0))


def _width(tracks: Tracks, rows: np.ndarray) -> float:
    return float(np.median(tracks.outlines.area[rows]) ** (1 / tracks.outlines.n_axes))


def _extent(tracks: Paths, rows: np.ndarray) -> float:
    return float(np.ptp(np.quantile(tracks.position[rows], [0.03, 0.97], axis=0), axis=0).max())


def _range(values: np.ndarray, tail: float) -> float:
    return float(np.ptp(np.quantile(values, [tail, 1 - tail])))

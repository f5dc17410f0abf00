"""Objects that go out of sight, under a cover or off the picture: who comes back, and where they wait."""

from itertools import chain
from typing import NamedTuple

import numpy as np

from napari_gops.linking.gaps import Ends, close_gaps
from napari_gops.linking.paths import Paths

STRAIGHT = 0.6  # displacement over distance, from which an object is only passing through
DOOR = 3  # body widths within which an object comes out where it went in
WHOLE = 0.8  # of an object's own usual area
COVERED = 0.6  # likewise; what ends with less has gone under something
HELD = 2  # likewise; what ends with more is in somebody's hand
LEAST_WAY = 0.25  # body widths, by which an object moves as it goes under; what fades in place does not
MOST_ANIMALS = 8  # in view at once; in a larger crowd, whoever comes is easily taken for one that went
A_FEW = 3  # the same for what may be people or cells, which come and go as a rule
DOORWAY = 200  # crossing times that are searched for an animal's last whole outline
SHORTEST = 2  # crossing times out of sight; a shorter gap is crossed in a straight line


class Exit(NamedTuple):
    """Where an object is last seen or, with time reversed, first seen."""

    row: int
    place: np.ndarray
    """Of its centre once it is wholly hidden, but within the picture."""
    is_covered: bool
    """Whether it goes under something, away from the picture's edge."""
    is_held: bool
    doorway: tuple[np.ndarray, np.ndarray] | None = None
    """The rows in which it is partly under the cover, and the centre of its whole body in each."""


class Stay(NamedTuple):
    """Frames in which an object is out of sight."""

    exits: tuple[Exit, ...]
    """Before them and after them, or only one of those at an end of the clip."""
    frames: range

    def places_in(self, frames: np.ndarray) -> np.ndarray:
        """Where it is taken to be in some of its frames."""
        share = (frames - self.frames.start + 1) / (len(self.frames) + 1)
        return self.exits[0].place + np.outer(share, self.exits[-1].place - self.exits[0].place)


def _exit(tracks: Paths, rows: np.ndarray, usual_area: float) -> Exit:
    """`rows` are of one track, the nearest to the moment first."""
    row = int(rows[0])
    position = tracks.position[row]
    rows = tracks.first_frames(rows, int(DOORWAY * tracks.scales.crossing_time))
    share = tracks.outlines.area[rows] / usual_area
    nearest = tracks.first_frames(rows, int(SHORTEST * tracks.scales.crossing_time))
    is_held = bool(share[: len(nearest)].max() > HELD)
    whole = rows[max(int(np.argmax(share > WHOLE)), min(1, len(rows) - 1))]
    way = position - tracks.position[whole]
    distance = float(np.linalg.norm(way))
    if tracks.is_cut_off[row]:
        return Exit(row, position, False, is_held)
    length = 4 * np.sqrt(tracks.scales.sizes.variances[-1]) * usual_area ** (1 / len(way))
    # A fast object is whole in one frame and gone in the next.
    is_fast = distance > COVERED * length * abs(tracks.frame[row] - tracks.frame[whole])
    if distance < LEAST_WAY * tracks.width[row] or not (share[0] < COVERED or is_fast):
        return Exit(row, position, False, is_held)
    heading = way / distance
    corner = (tracks.scales.size - 1) * tracks.scales.spacing
    # The cover begins where the part that is still seen ends.
    place = (position + heading * length * (1 + min(share[0], 1)) / 2).clip(0, corner)
    is_near = np.linalg.norm(tracks.position[rows] - position, axis=1) < length
    (partial,) = np.nonzero(np.logical_and.accumulate((share < WHOLE) & is_near))
    centres = tracks.position[rows[partial]] + np.outer(1 - share[partial] / WHOLE, heading * length / 2)
    return Exit(row, place, True, is_held, (rows[partial], centres.clip(0, corner)))


def _exits(tracks: Paths, rows: np.ndarray) -> tuple[list[Exit], list[Exit]]:
    """Where a track comes into sight each time, and where it goes out of it."""
    # The upper quartile, since an animal may spend long in a doorway.
    usual_area = float(np.quantile(tracks.outlines.area[tracks.evenly(rows)], 0.75))
    gaps = _long_gaps(tracks, rows).tolist()
    comings = [_exit(tracks, rows[start:], usual_area) for start in [0, *gaps]]
    return comings, [_exit(tracks, rows[:stop][::-1], usual_area) for stop in [*gaps, len(rows)]]


class Doors:
    """Which track that begins comes out from where another went in, as the tracks are now."""

    def __init__(self, tracks: Paths) -> None:
        self.tracks = tracks
        n_seen = tracks.n_present(list(tracks.rows.values())).max()
        self.may_go_round = n_seen <= A_FEW and not tracks.scales.sizes.upright
        """Whether one that leaves the picture may come back elsewhere on that side."""
        self.is_covered = np.zeros(len(tracks.frame), bool)
        for rows in tracks.rows.values():
            for way_out in chain(*_exits(tracks, rows)):
                self.is_covered[way_out.row] |= way_out.is_covered

    def connect(self, last: np.ndarray, first: np.ndarray) -> np.ndarray:
        """For pairs of rows: by one door, under a cover, or beyond one side of the picture."""
        tracks = self.tracks
        scales = tracks.scales
        apart = np.linalg.norm(tracks.position[first] - tracks.position[last], axis=1)
        is_outside = tracks.at_edge[last] & tracks.at_edge[first]
        is_outside &= scales.at_edge((tracks.outlines.box[last] + tracks.outlines.box[first]) // 2)
        return (
            (apart < DOOR * tracks.width[last])
            | (self.is_covered[last] & self.is_covered[first])
            | (is_outside & self.may_go_round)
        )

    def cut_gaps(self) -> None:
        """Of several that are hidden together, the nearest in time need not be the one that comes out."""
        for rows in list(self.tracks.rows.values()):
            gaps = _long_gaps(self.tracks, rows)
            for start in rows[gaps[self.connect(rows[gaps - 1], rows[gaps])]].tolist():
                self.tracks.cut(start)

    def explain_all(self) -> bool:
        """Whether, if all come back who can, there are no more animals than were once seen together."""
        tracks = self.tracks
        roaming = [rows for name, rows in tracks.rows.items() if tracks.travel(name) > DOOR]
        if not roaming:
            return False
        first, last = np.array([rows[[0, -1]] for rows in roaming]).T
        ends, starts = (
            Ends(tracks.frame[rows], tracks.position[rows], 0 * tracks.position[rows], tracks.width[rows])
            for rows in (last, first)
        )
        returns = close_gaps(
            ends,
            starts,
            len(tracks.scales.span),
            lambda end, start: 0.5 - self.connect(last[end], first[start]),
        )[0]
        return len(roaming) - len(returns) <= tracks.n_present(roaming).max()


def _long_gaps(tracks: Paths, rows: np.ndarray) -> np.ndarray:
    """The indices into a track's rows at which it is back after each."""
    return 1 + np.flatnonzero(tracks.lags(rows) > SHORTEST * tracks.scales.crossing_time)


def may_be_enclosed(tracks: Paths, n_objects: int | None) -> bool:
    every = list(tracks.rows.values())
    if tracks.traits.is_exact or len(tracks.divisions):
        return False
    most = MOST_ANIMALS if tracks.traits.merges else A_FEW
    most = A_FEW if tracks.scales.sizes.upright else max(n_objects or 0, most)
    return tracks.n_present(every).max() <= most and wander(tracks, every)


def wander(tracks: Paths, some: list[np.ndarray]) -> bool:
    """Whether these tracks turn back, as in an arena, and do not pass through, as in a street."""
    ways = []
    for rows in some:
        path = tracks.position[np.r_[tracks.every(rows, int(tracks.scales.crossing_time)), rows[-1]]]
        ways.append((np.linalg.norm(path[-1] - path[0]), np.linalg.norm(np.diff(path, axis=0), axis=1).sum()))
    displacement, distance = np.transpose(ways)
    # Tracks that are seen from their coming to their going say most.
    ends = np.array([rows[[0, -1]] for rows in some])
    is_midway = tracks.frame[ends] != (tracks.scales.span.start, tracks.scales.span.stop - 1)
    is_visit = is_midway.all(1) & (distance > DOOR * tracks.scales.sizes.width)
    if is_visit.any():
        return bool(np.mean(displacement[is_visit] < STRAIGHT * distance[is_visit]) >= 0.5)
    may_pass = tracks.scales.sizes.upright or np.any(is_midway & tracks.at_edge[ends])
    return bool(not may_pass or displacement.sum() < STRAIGHT * distance.sum())


def find_stays(tracks: Paths, names: list[int], is_counted: bool) -> list[Stay]:
    """Of these tracks. `is_counted` says that they are as many as the user gave."""
    span = tracks.scales.span
    stays = []
    doors = []
    ends = []
    for name in names:
        rows = tracks.rows[name]
        if not (len(_long_gaps(tracks, rows)) or is_counted or tracks.is_enclosed):
            continue
        comings, goings = _exits(tracks, rows)
        for going, coming in zip(goings, comings[1:], strict=False):
            if _waits_between(tracks, going, coming, is_counted):
                frames = range(tracks.frame[going.row] + 1, tracks.frame[coming.row])
                stays.append(Stay((going, coming), frames))
                doors += [going.row, coming.row]
        ends.append((comings[0], range(span.start, tracks.frame[rows[0]])))
        ends.append((goings[-1], range(tracks.frame[rows[-1]] + 1, span.stop)))
    for end, frames in ends:
        if len(frames) > SHORTEST * tracks.scales.crossing_time and _is_still_there(
            tracks, end, tracks.position[doors], is_counted
        ):
            stays.append(Stay((end,), frames))
    return stays


def _waits_between(tracks: Paths, going: Exit, coming: Exit, is_counted: bool) -> bool:
    rows = [going.row, coming.row]
    is_near = np.linalg.norm(np.subtract(*tracks.position[rows])) < DOOR * tracks.width[going.row]
    may_stay = is_counted or tracks.is_enclosed
    if going.is_covered and coming.is_covered:
        return bool(may_stay or (is_near and tracks.traits.merges))
    if tracks.at_edge[rows].all():
        halfway = tracks.outlines.box[rows].sum(0, keepdims=True) // 2
        return bool(may_stay and (is_near or tracks.scales.at_edge(halfway)[0]))
    return bool(may_stay and is_near and (going.is_covered or coming.is_covered))


def _is_still_there(tracks: Paths, end: Exit, doors: np.ndarray, is_counted: bool) -> bool:
    """Whether an object is hidden from this end of its track to that of the clip, and has not left."""
    if end.is_held or not (is_counted or tracks.is_enclosed):
        return False
    if end.is_covered:
        return tracks.is_enclosed or not tracks.scales.sizes.upright
    at_door = np.any(np.linalg.norm(doors - tracks.position[end.row], axis=1) < DOOR * tracks.width[end.row])
    return bool(tracks.is_enclosed and (at_door or (is_counted and tracks.at_edge[end.row])))

"""Cutting the tracks at the divisions that the count kept, and at those that a missed label hid from it."""

import numpy as np

from napari_gops.linking.matching import N_CANDIDATES, NONE, FrameIndex
from napari_gops.linking.step_model import Pairs
from napari_gops.linking.tracks import DOUBTFUL, Tracks


def divide(tracks: Tracks) -> None:
    """End each mother's track at her division. Unless the outlines are exact, all three must last."""
    traits = tracks.evidence.traits
    shortest = 1 if traits.is_exact else tracks.scales.crossing_time
    families = tracks.evidence.tracklets.families(tracks.counts.divisions)
    kept = []
    for last, *firsts in tracks.rows_of(families).tolist():
        born = firsts[int(tracks.identity[firsts[0]] == tracks.identity[last])]
        mother, newborn = tracks.identity[[last, born]].tolist()
        if mother not in tracks.rows or tracks.rows.get(newborn, [NONE])[0] != born:
            continue
        if traits.merges:
            mother = min(_companions(tracks, last), key=lambda name: _shrinkage(tracks, name, born))
        if mother != tracks.identity[last]:
            born = _part_from_bystander(tracks, last, firsts)
            newborn = int(tracks.identity[born])
        before, after = tracks.split_at(mother, tracks.frame[born])
        life = min(len(before), len(after), len(tracks.rows[newborn]))
        if life >= shortest:
            tracks.cut(after[0])
            # From one frame, a mother looks just like two that were fused, and daughters like pieces.
            sure = tracks.evidence.assignment.confidence[tracks.detection[firsts]].min()
            tracks.confidence[[after[0], born]] = (
                sure if life > 1 and before[-1] == last else min(sure, DOUBTFUL)
            )
            kept.append((before[-1], after[0], born))
    tracks.divisions = np.array(kept, int).reshape(-1, 3)


def divide_across_misses(tracks: Tracks) -> None:
    """Give each newcomer the mother of two frames before, if she or it was more likely missed in between."""
    first = np.setdiff1d(tracks.ends()[0], tracks.divisions[:, 1:])
    first = first[tracks.frame[first] > tracks.scales.span.start + 1]
    is_kept = np.isin(tracks.identity, list(tracks.rows))  # a hand-over drops some rows
    (earlier,) = np.nonzero(np.isin(tracks.frame, tracks.frame[first] - 2) & tracks.is_alone & is_kept)
    index = FrameIndex(
        tracks.frame[earlier], tracks.evidence.assignment.seen.position[tracks.detection[earlier]]
    )
    places = tracks.evidence.assignment.seen.position[tracks.detection[first]]
    nearest = index.nearest(tracks.frame[first] - 2, places, N_CANDIDATES)
    mother = earlier[nearest[nearest != NONE]]
    born = first[np.nonzero(nearest != NONE)[0]]
    # The sister is what goes on as the mother or, if nothing does, the next newcomer that she is near.
    order = np.argsort(tracks.identity, kind="stable")
    successor = np.full(len(order), NONE)
    successor[order[:-1]] = np.where(np.diff(tracks.identity[order]) == 0, order[1:], NONE)
    by_mother = np.argsort(mother, kind="stable")
    mother = mother[by_mother]
    born = born[by_mother]
    newcomer = np.where(np.diff(mother, append=NONE) == 0, np.roll(born, -1), NONE)
    sister = np.where(successor[mother] == NONE, newcomer, successor[mother])
    families = np.c_[mother, sister, born][(sister != NONE) & (tracks.frame[sister] <= tracks.frame[born])]
    families = families[tracks.is_alone[families].all(1)]
    costs = _family_costs(tracks, families, successor[families[:, 0]] != NONE)
    taken = set(tracks.divisions.ravel().tolist())
    kept = []
    for family in families[np.argsort(costs, kind="stable")[: np.count_nonzero(costs < 0)]].tolist():
        if taken.isdisjoint(family):
            if successor[family[0]] != NONE:
                tracks.cut(family[1])
            tracks.confidence[family[1:]] = DOUBTFUL
            taken.update(family)
            kept.append(family)
    tracks.divisions = np.r_[tracks.divisions, np.array(kept, int).reshape(-1, 3)]


def _family_costs(tracks: Tracks, families: np.ndarray, goes_on: np.ndarray) -> np.ndarray:
    """Log-odds against each division with one miss. Where the mother `goes_on`, against that link too."""
    assignment = tracks.evidence.assignment
    seen = assignment.seen
    model = assignment.model
    mother, sister, born = tracks.detection[families].T
    no_course = np.zeros((len(families), seen.position.shape[1], 3)), np.zeros(len(families), bool)
    first = Pairs(mother, sister, *no_course)
    misses = model.misses(seen, first)
    costs = model.daughter_costs(seen, first, misses) - goes_on * model.gap_costs(seen, first).clip(max=0)
    costs += model.sister_costs(seen, born, sister, misses + model.misses(seen, first._replace(target=born)))
    return costs - np.log(model.death_rate[0])


def _part_from_bystander(tracks: Tracks, last: int, firsts: list[int]) -> int:
    """Of two rows that part from `last`, a bystander goes on as that of its size. Returns the other."""
    name = int(tracks.identity[last])
    before, after = tracks.split_at(name, tracks.frame[last] + 1)
    usual = np.median(tracks.outlines.area[before])
    own, daughter = sorted(firsts, key=lambda row: abs(tracks.outlines.area[row] - usual))
    if len(after) and after[0] == daughter:
        tracks.cut(daughter)
        tracks.append(last, own, DOUBTFUL)
    return daughter


def _companions(tracks: Tracks, row: int) -> list[int]:
    """The row's track and those that lately shared a detection with it. Any of them may have divided."""
    lately = np.arange(
        tracks.frame.searchsorted(tracks.frame[row] - int(tracks.scales.crossing_time)), row + 1
    )
    own = tracks.detection[lately[tracks.identity[lately] == tracks.identity[row]]]
    names = tracks.identity[lately[np.isin(tracks.detection[lately], own)]]
    return [name for name in np.unique(names).tolist() if name in tracks.rows]


def _shrinkage(tracks: Tracks, name: int, row: int) -> float:
    """A track's usual area from the frame of this row on, over that before."""
    before, after = tracks.split_at(name, tracks.frame[row])
    if not (len(before) and len(after)):
        return np.inf
    window = int(np.ceil(tracks.scales.crossing_time))
    area = tracks.outlines.area
    return float(np.median(area[after[:window]]) / np.median(area[before[-3 * window :]]))

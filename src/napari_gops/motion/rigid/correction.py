"""Letting the other tracks follow a few corrected ones."""

import numpy as np

from napari_gops.motion.rigid.assignment import to_bodies
from napari_gops.motion.rigid.bodies import Bodies
from napari_gops.motion.rigid.geometry import TINY
from napari_gops.motion.rigid.links import FAINT, Links, link_tracks
from napari_gops.motion.rigid.merging import odds_of_differing
from napari_gops.motion.rigid.parameters import RIGID, RigidParameters
from napari_gops.motion.rigid.pieces import Cuts
from napari_gops.motion.rigid.window import MAX_LINKED, Window
from napari_gops.objects.labelling import UNASSIGNED, Labelling
from napari_gops.progress import Progress

CORRECTED_VOTES = 8.0  # a corrected track outvotes this many others
NEAR_COUNTS = (8, 16)  # groups smaller than a piece that may follow a corrected track
MOST_SEEDS = 24
N_CLOSEST = 3
REFITS = 2
GROUP, SOURCE, TARGET, OTHER = range(4)


def refine_rigid(
    positions: np.ndarray,
    labels: np.ndarray,
    corrected: np.ndarray,
    progress: Progress | None = None,
    tuned: RigidParameters = RIGID,
) -> Labelling:
    """Hold the `corrected` tracks at their labels, and relabel the tracks that move like them.

    Label numbers are kept. Unassigned tracks stay so.
    """
    progress = progress or Progress()
    labels, corrected = np.asarray(labels), np.asarray(corrected, bool)
    if not labels.shape == corrected.shape == np.shape(positions)[:1]:
        raise ValueError("Expected one label and one mark of correction for each track.")
    window = Window(positions, first=_leading(labels, corrected))
    found, confidence = labels[window.rows], np.full(len(window.rows), 0.5)
    leading = np.where(found[:MAX_LINKED, None, None] == UNASSIGNED, np.nan, window.positions[:MAX_LINKED])
    links = link_tracks(leading, tuned.links, np.random.default_rng(tuned.seed), progress)
    if len(links.tracks):
        before, pinned = found[links.tracks], corrected[window.rows[links.tracks]]
        moved = _follow(leading, links, before, pinned, tuned, progress)
        names, numbered = np.unique(moved, return_inverse=True)
        bodies = Bodies(leading, links, numbered, tuned.fit)
        _settle(bodies, pinned, pinned | (moved != before))
        chosen, confidence, _ = to_bodies(window, bodies)
        # The tracks that took no part follow only along a route that some linked track took.
        routes = np.unique([before, names[bodies.labels]], axis=1).T
        follows = (np.c_[found, names[chosen]][:, None] == routes).all(2).any(1)
        found = np.where(follows, names[chosen], found)
    result = window.labelling(found, confidence)
    kept = corrected | (result.labels == UNASSIGNED)
    result.labels[kept], result.confidence[corrected] = labels[kept], 1
    return result


def _leading(labels: np.ndarray, corrected: np.ndarray) -> np.ndarray:
    """The corrected tracks that must be among the linked ones: all, or of a large selection a part."""
    marked = np.flatnonzero(corrected)
    leading = np.zeros(len(labels), bool)
    leading[marked[:: 1 + 4 * len(marked) // MAX_LINKED]] = True
    return leading


def _settle(bodies: Bodies, pinned: np.ndarray, changed: np.ndarray) -> None:
    """Reassign, but only towards a linked track that has changed: the rest of the labelling is the user's."""
    for _ in range(REFITS):
        bodies.refit(np.arange(len(bodies)))
        before = bodies.labels
        drawn = (bodies.links.graph > FAINT * 2) @ (bodies.membership() * changed[:, None]) > 0
        bodies.reassign(CORRECTED_VOTES * pinned, drawn)
        changed = changed | (bodies.labels != before)


def _follow(
    positions: np.ndarray,
    links: Links,
    labels: np.ndarray,
    pinned: np.ndarray,
    tuned: RigidParameters,
    progress: Progress,
) -> np.ndarray:
    """Wherever a corrected track disagrees with its neighbours, find the group that should go with it."""
    pieces = Cuts(links.graph, None).pieces()
    n_tried = 0
    for seed in np.flatnonzero(pinned).tolist():
        votes = np.bincount(labels, links.graph[seed] * ~pinned)
        source, target = votes.argmax(), labels[seed]
        if source == target or not votes.any():
            continue
        progress.report("Following the corrections")
        groups = _groups(positions, links, pieces, seed, (labels == source) & ~pinned, tuned)
        odds = np.array(
            [_odds_of_following(positions, links, labels, pinned, seed, group, tuned) for group in groups]
        )
        # The tracks that a move is expected to mend, less those that it is expected to spoil.
        gains = np.sum(groups, 1) * np.tanh(odds / 2)
        if not ((labels == target) & ~pinned).any():
            labels = np.where(groups[odds.argmax()], target, labels)
        elif gains.max() > 0:
            labels = np.where(groups[gains.argmax()], target, labels)
        if (n_tried := n_tried + 1) == MOST_SEEDS:
            break
    return labels


def _groups(
    positions: np.ndarray,
    links: Links,
    pieces: np.ndarray,
    seed: int,
    free: np.ndarray,
    tuned: RigidParameters,
) -> list[np.ndarray]:
    """Ever larger groups of free tracks about the seed: its neighbours, its piece, that piece grown."""
    closeness = np.where(free, links.affinity[seed], -1)
    groups = [free & (closeness >= np.sort(closeness)[-count:][0]) for count in NEAR_COUNTS]
    home = np.bincount(pieces, links.graph[seed] * free).argmax()
    member = np.flatnonzero(free & (pieces == home))[0]
    # The tracks that are not free make up body 0, which takes no part.
    bodies = Bodies(
        positions, links, np.unique(np.where(free, pieces, -1), return_inverse=True)[1], tuned.fit
    )
    while True:
        group = bodies.labels == bodies.labels[member]
        if not np.array_equal(group, groups[-1]):
            groups.append(group)
        if len(bodies) <= 2:
            return groups
        odds = odds_of_differing(bodies, tuned.merge)[1:, 1:]
        small, large = sorted(
            1 + np.array(divmod(odds.argmin(), len(odds))), key=np.bincount(bodies.labels).item
        )
        bodies.join(np.where(np.arange(len(bodies)) == small, large, np.arange(len(bodies))))


def _odds_of_following(
    positions: np.ndarray,
    links: Links,
    labels: np.ndarray,
    pinned: np.ndarray,
    seed: int,
    group: np.ndarray,
    tuned: RigidParameters,
) -> float:
    """The log odds that the group belongs with the seed's motion, and not with the rest of its own."""
    source, target = labels[group][0], labels[seed]
    parts = np.select(
        [group, pinned, labels == source, labels == target], [GROUP, OTHER, SOURCE, TARGET], OTHER
    )
    present, numbered = np.unique(parts, return_inverse=True)
    bodies = Bodies(positions, links, numbered, tuned.fit)
    bodies.refit(np.arange(len(bodies)))
    # The other bodies are the user's, so being small makes them no less believable.
    believed = np.where(present == GROUP, group.sum(), np.inf)
    odds = dict(zip(present.tolist(), odds_of_differing(bodies, tuned.merge, believed)[GROUP], strict=True))
    if TARGET not in odds:  # a new motion takes the group that stands out most
        return float(odds.get(SOURCE, -np.inf))
    near_group, near_target = (
        np.sort(links.affinity[seed, parts == part])[-N_CLOSEST:].mean() + TINY for part in (GROUP, TARGET)
    )
    remoteness = -np.log(near_target / near_group + 0.01)
    # Each correction speaks for the group, or against it, as far as its links lead there.
    inside = links.graph[pinned] @ group / (links.graph[pinned] @ ~pinned)
    corrections = inside @ np.where(labels[pinned] == target, 1, -1)
    terms = tuned.refine
    odds_for = terms.remoteness_weight * remoteness + terms.correction_weight * corrections - odds[TARGET]
    if SOURCE not in odds:
        return float(odds_for - terms.whole_motion_penalty)
    penalty = terms.split_penalty + terms.size_penalty * np.log(max(group.sum(), NEAR_COUNTS[0]))
    return float(odds_for + terms.source_weight * odds[SOURCE] - penalty)

"""Letting the other tracks follow a few corrected ones."""

import numpy as np

from napari_gops.motion.labelling import UNASSIGNED, Labelling
from napari_gops.motion.rigid.bodies import Bodies
from napari_gops.motion.rigid.links import Links, link_tracks
from napari_gops.motion.rigid.merging import odds_of_differing
from napari_gops.motion.rigid.pieces import Cuts
from napari_gops.motion.rigid.window import MAX_LINKED, Window
from napari_gops.progress import Progress

CORRECTED_VOTES = 8.0  # a corrected track outvotes this many others
NEAR_COUNTS = (8, 16)  # groups smaller than a piece that may follow a corrected track
MOST_SEEDS = 24
# The user's word counts for much. However unlike the target a group looks, the odds against it stop at
# MOST_DOUBT, and the group follows unless its own motion suits it better by BENEFIT.
MOST_DOUBT = 2.0
BENEFIT = 3.0


def refine_rigid(
    positions: np.ndarray, labels: np.ndarray, corrected: np.ndarray, progress: Progress | None = None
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
    links = link_tracks(leading, np.random.default_rng(0), progress)
    if len(links.tracks):
        pinned = corrected[window.rows[links.tracks]]
        mended = _follow(leading, links, found[links.tracks], pinned, progress)
        names, numbered = np.unique(mended, return_inverse=True)
        bodies = Bodies(leading, links, numbered)
        bodies.reassign(CORRECTED_VOTES * pinned)
        chosen, confidence, _ = window.label_all(bodies)
        found = np.where(np.isin(found, mended) | np.isin(found, found[links.tracks]), names[chosen], found)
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


def _follow(
    positions: np.ndarray, links: Links, labels: np.ndarray, pinned: np.ndarray, progress: Progress
) -> np.ndarray:
    """Wherever a corrected track disagrees with its neighbours, find the group that should go with it."""
    pieces = Cuts(links.graph, None).pieces()
    n_tried = 0
    for seed in np.flatnonzero(pinned):
        votes = np.bincount(labels, links.graph[seed] * ~pinned)
        source, target = votes.argmax(), labels[seed]
        if source == target or not votes.any():
            continue
        progress.report("Following the corrections")
        groups = _groups(positions, links, pieces, seed, (labels == source) & ~pinned)
        gains = [_gain(positions, links, labels, group, source, target, pinned) for group in groups]
        is_new = not ((labels == target) & ~pinned).any()
        if is_new or max(gains) > -BENEFIT:
            labels = np.where(groups[np.argmax(gains)], target, labels)
        if (n_tried := n_tried + 1) == MOST_SEEDS:
            break
    return labels


def _groups(
    positions: np.ndarray, links: Links, pieces: np.ndarray, seed: int, free: np.ndarray
) -> list[np.ndarray]:
    """Ever larger groups of the free tracks about the seed: its neighbours, its piece, and that piece grown."""
    closeness = np.where(free, links.affinity[seed], -1)
    groups = [free & (closeness >= np.sort(closeness)[-count:][0]) for count in NEAR_COUNTS]
    home = np.bincount(pieces, links.graph[seed] * free).argmax()
    member = np.flatnonzero(free & (pieces == home))[0]
    # The tracks that are not free make up body 0, which takes no part.
    bodies = Bodies(positions, links, np.unique(np.where(free, pieces, -1), return_inverse=True)[1])
    while True:
        group = bodies.labels == bodies.labels[member]
        if not np.array_equal(group, groups[-1]):
            groups.append(group)
        if len(bodies) <= 2:
            return groups
        odds = odds_of_differing(bodies)[1:, 1:]
        small, large = sorted(
            1 + np.array(divmod(odds.argmin(), len(odds))), key=np.bincount(bodies.labels).item
        )
        bodies.join(np.where(np.arange(len(bodies)) == small, large, np.arange(len(bodies))))


def _gain(
    positions: np.ndarray,
    links: Links,
    labels: np.ndarray,
    group: np.ndarray,
    source: int,
    target: int,
    pinned: np.ndarray,
) -> float:
    """How much likelier the group is to belong with the target than with the rest of the source."""
    parts = np.select([group, pinned, labels == source, labels == target], [0, 3, 1, 2], 3)
    present, numbered = np.unique(parts, return_inverse=True)
    odds = dict(zip(present.tolist(), odds_of_differing(Bodies(positions, links, numbered))[0], strict=True))
    return float(odds.get(1, 0) - min(odds.get(2, 0), MOST_DOUBT))

"""Tracks to rigid motions: link, cut into pieces, merge, reassign."""

import numpy as np
from scipy.cluster.hierarchy import cut_tree, linkage

from napari_gops.motion.labelling import BACKGROUND, UNASSIGNED, Labelling
from napari_gops.motion.rigid.bodies import Bodies, mean_places
from napari_gops.motion.rigid.comparison import cluster_trajectories, without_gaps
from napari_gops.motion.rigid.links import Links, link_tracks
from napari_gops.motion.rigid.merging import CERTAIN, checked_odds, merges, odds_of_differing
from napari_gops.motion.rigid.pieces import Cuts
from napari_gops.motion.rigid.window import MAX_LINKED, Window
from napari_gops.progress import Progress
from napari_gops.settings import Method

# The count being given, a close call is tried again from other starts, and the clearest outcome stands.
ATTEMPTS = 5
CLEAR_MARGIN = 5.0
FIT_MERIT = 30.0  # a margin of 1 is worth residuals that are 3% smaller
PLAIN_ODDS = 2.0
MOST_STRAYS = 0.03  # the share of tracks that may fit another body better, in a plain answer
SEED = 0


def segment_rigid(
    positions: np.ndarray,
    n_motions: int | None = None,
    *,
    sensitivity: float = 0.5,
    method: Method = "default",
    progress: Progress | None = None,
) -> Labelling:
    """Label (N, F, 2 or 3) positions, NaN where unseen, by rigid motion. The widest spread is the background.

    Without `n_motions` the count is found, and never falls as `sensitivity` rises from 0 to 1.
    """
    progress = progress or Progress()
    window = Window(positions)
    _check_count(window, n_motions)
    is_outlier = np.zeros(len(window.rows), bool)
    if method != "default":
        labels, confidence = cluster_trajectories(
            np.asarray(positions)[window.rows], n_motions, method, progress
        )
    elif (bodies := _find_bodies(window, n_motions, sensitivity, progress)) is not None:
        labels, confidence, is_outlier = window.label_all(bodies)
    else:
        labels, confidence = _by_movement(window, n_motions or 1), np.full(len(window.rows), 0.5)
    numbers = _numbered(labels, mean_places(window.positions))
    return window.labelling(np.where(is_outlier, UNASSIGNED, numbers), confidence)


def _check_count(window: Window, n_motions: int | None) -> None:
    if n_motions is None:
        return
    count = len(window.rows)
    if not 1 <= n_motions <= count:
        raise ValueError(
            f"Cannot find {n_motions} motions in {count} tracks. Ask for 1 to {count}, or track more points."
        )
    distinct: set[bytes] = set()
    for track in window.positions:
        distinct.add(track.tobytes())
        if len(distinct) == n_motions:
            return
    raise ValueError(
        f"Cannot find {n_motions} motions: the tracks are identical copies of {len(distinct)}. Ask for fewer."
    )


def _find_bodies(
    window: Window, n_motions: int | None, sensitivity: float, progress: Progress
) -> Bodies | None:
    """None if too few tracks are seen together to fit the motions to."""
    positions, rng = window.positions[:MAX_LINKED], np.random.default_rng(SEED)
    best, best_merit = None, -np.inf
    for _ in range(ATTEMPTS):
        links = link_tracks(positions, rng, progress)
        if len(links.tracks) <= (n_motions or 1):
            break
        cuts = Cuts(links.graph, n_motions)
        if n_motions and best is None and (plain := plain_answer(positions, links, cuts, n_motions)):
            return plain
        bodies = Bodies(positions, links, cuts.pieces())
        margin = _merge(bodies, n_motions, sensitivity, progress)
        bodies.reassign()
        if n_motions is None or (best is None and margin > CLEAR_MARGIN and len(bodies) == n_motions):
            return bodies
        bodies.refit(np.arange(len(bodies)))
        bodies.reassign()
        merit = min(margin, CLEAR_MARGIN) - FIT_MERIT * bodies.costs().min(1).mean()
        if len(bodies) == n_motions and merit > best_merit:
            best, best_merit = bodies, merit
            if margin > CLEAR_MARGIN:
                break
    return best


def plain_answer(positions: np.ndarray, links: Links, cuts: Cuts, n_motions: int) -> Bodies | None:
    """Most scenes need no merging: the graph falls into the right parts, and their geometry confirms it."""
    if n_motions > 1 and not cuts.falls_into(n_motions):
        return None
    bodies = Bodies(positions, links, cuts.pieces(n_motions))
    strays = (bodies.misfits(bodies.evidence).argmin(1) != bodies.labels) & bodies.measured
    if len(bodies) < n_motions or odds_of_differing(bodies).min() < PLAIN_ODDS or strays.mean() > MOST_STRAYS:
        return None
    bodies.reassign()
    return bodies


def _merge(bodies: Bodies, n_motions: int | None, sensitivity: float, progress: Progress) -> float:
    """Merge, and say by how much the next merge is less likely than the least likely one that was made."""
    # The limit stays above CERTAIN, so it only decides where one and the same run of merges stops.
    limit = np.inf if n_motions else CERTAIN * (2 * sensitivity - 1)
    worst = CERTAIN
    for against in merges(bodies, n_motions or 1):
        progress.report("Joining pieces")
        if against > limit:
            return against - worst
        worst = max(worst, against)
    return float(checked_odds(bodies).min()) - worst


def _by_movement(window: Window, count: int) -> np.ndarray:
    """A handful of tracks shows no geometry, but can still be grouped by how far each has moved."""
    if count == 1:
        return np.zeros(len(window.rows), int)
    if len(window.rows) > MAX_LINKED:
        raise ValueError("Too few tracks are seen in the same frames to compare their motions.")
    filled = without_gaps(window.positions)
    return cut_tree(linkage((filled - filled[:, :1]).reshape(len(filled), -1), "ward"), count)[:, 0]


def _numbered(labels: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The background first, then the other motions from the most tracks to the fewest."""
    groups = [places[labels == label] for label in range(labels.max() + 1)]
    # A few scattered tracks spread widely too, so size has a small say.
    widest = np.argmax([np.sqrt(len(group)) * group.var(0).sum() for group in groups])
    order = sorted(range(len(groups)), key=lambda label: (label != widest, -len(groups[label])))
    return BACKGROUND + np.argsort(order)[labels]

"""Tracks to rigid motions: link, cut into pieces, merge, reassign."""

import numpy as np
from scipy.cluster.hierarchy import cut_tree, linkage

from napari_gops.motion.labelling import BACKGROUND, UNASSIGNED, Labelling
from napari_gops.motion.rigid.bodies import Bodies, mean_places
from napari_gops.motion.rigid.comparison import cluster_trajectories, without_gaps
from napari_gops.motion.rigid.links import Links, link_tracks
from napari_gops.motion.rigid.merging import CERTAIN, merges, odds_of_differing
from napari_gops.motion.rigid.pieces import Cuts
from napari_gops.motion.rigid.window import MAX_LINKED, Window
from napari_gops.progress import Progress
from napari_gops.settings import Method

# The count being given, a close call is tried again from other starts, and the clearest outcome stands.
ATTEMPTS = 3
CLEAR_MARGIN = 3.0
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
    best, best_margin = None, -np.inf
    for _ in range(ATTEMPTS if n_motions else 1):
        links = link_tracks(positions, rng, progress)
        if len(links.tracks) <= (n_motions or 1):
            return None
        bodies, margin = _merged(positions, links, n_motions, sensitivity, progress)
        if len(bodies) >= (n_motions or 1) and margin > best_margin:
            best, best_margin = bodies, margin
        if best_margin > CLEAR_MARGIN:
            break
    if best is not None and best.reassign():
        best.refit(np.arange(len(best)))
        best.reassign()
    return best


def _merged(
    positions: np.ndarray, links: Links, n_motions: int | None, sensitivity: float, progress: Progress
) -> tuple[Bodies, float]:
    """The bodies, and by how much the next merge is less likely than the least likely one that was made."""
    cuts = Cuts(links.graph, n_motions)
    if n_motions and cuts.falls_into(n_motions):
        bodies = Bodies(positions, links, cuts.pieces(n_motions))
        if odds_of_differing(bodies).min() > 0:
            return bodies, np.inf
    bodies = Bodies(positions, links, cuts.pieces())
    # The limit stays above CERTAIN, so it only decides where one and the same run of merges stops.
    limit = np.inf if n_motions else CERTAIN * (2 * sensitivity - 1)
    worst = CERTAIN
    for against in merges(bodies, n_motions or 1):
        progress.report("Joining pieces")
        if against > limit:
            break
        worst = max(worst, against)
    return bodies, odds_of_differing(bodies).min() - worst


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

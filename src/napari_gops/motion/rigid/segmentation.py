"""Tracks to rigid motions: separate them if that is plain, or else link, cut into pieces and merge."""

import numpy as np

from napari_gops.motion.rigid.assignment import Assignment, to_bodies, to_groups
from napari_gops.motion.rigid.bodies import Bodies
from napari_gops.motion.rigid.comparison import cluster_trajectories, without_gaps
from napari_gops.motion.rigid.links import Links, link_tracks
from napari_gops.motion.rigid.merging import CERTAIN, checked_odds, merges, odds_of_differing
from napari_gops.motion.rigid.parameters import RIGID, MergeParameters, RigidParameters
from napari_gops.motion.rigid.pieces import Cuts
from napari_gops.motion.rigid.separation import Proposal, key_views, separate
from napari_gops.motion.rigid.window import MAX_LINKED, Window
from napari_gops.objects.labelling import BACKGROUND, UNASSIGNED, Labelling
from napari_gops.progress import Progress
from napari_gops.settings import Method

MOST_STRAYS = 0.03  # the share of tracks that may fit another body better, in a plain answer


def segment_rigid(
    positions: np.ndarray,
    n_motions: int | None = None,
    *,
    sensitivity: float = 0.5,
    method: Method = "default",
    progress: Progress | None = None,
    tuned: RigidParameters = RIGID,
) -> Labelling:
    """Label (N, F, 2 or 3) positions, NaN where unseen, by rigid motion. The widest spread is the background.

    Without `n_motions` the count is found, and never falls as `sensitivity` rises from 0 to 1.
    """
    progress = progress or Progress()
    window = Window(positions)
    _check_count(window, n_motions)
    if method == "default":
        found = _by_default(window, n_motions, sensitivity, tuned, progress)
    else:
        clusters = cluster_trajectories(np.asarray(positions)[window.rows], n_motions, method, progress)
        found = Assignment(*clusters, np.zeros(len(window.rows), bool))
    numbers = _numbered(found.labels, window.places)
    return window.labelling(np.where(found.is_outlier, UNASSIGNED, numbers), found.confidence)


def _by_default(
    window: Window, n_motions: int | None, sensitivity: float, tuned: RigidParameters, progress: Progress
) -> Assignment:
    """The cheap answer if it is sure, and otherwise that of the geometry."""
    proposal = None
    if n_motions and np.isfinite(views := key_views(window.positions)).all():
        progress.report("Seeking modes")
        proposal = separate(views[..., :MAX_LINKED], n_motions, tuned.separation)
        if proposal and proposal.is_sure:
            return to_groups(views, proposal.groups)
    if (bodies := _find_bodies(window, n_motions, proposal, sensitivity, tuned, progress)) is not None:
        return to_bodies(window, bodies)
    count = len(window.rows)
    return Assignment(_by_movement(window, n_motions or 1), np.full(count, 0.5), np.zeros(count, bool))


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
    window: Window,
    n_motions: int | None,
    proposal: Proposal | None,
    sensitivity: float,
    tuned: RigidParameters,
    progress: Progress,
) -> Bodies | None:
    """None if too few tracks are seen together. An attempt that confirms the `proposal` is the last."""
    positions, rng = window.positions[:MAX_LINKED], np.random.default_rng(tuned.seed)
    best, best_merit = None, -np.inf
    for _ in range(tuned.attempts):
        links = link_tracks(positions, tuned.links, rng, progress)
        if len(links.tracks) <= (n_motions or 1):
            break
        cuts = Cuts(links.graph, n_motions)
        if n_motions and best is None and (plain := _plain_answer(positions, links, cuts, n_motions, tuned)):
            return plain
        if proposal and best is None and (merged := _merged_pieces(positions, links, proposal, tuned)):
            return merged
        bodies = Bodies(positions, links, cuts.pieces(), tuned.fit)
        margin = _merge(bodies, n_motions, sensitivity, tuned.merge, progress)
        bodies.reassign()
        if n_motions is None or (best is None and margin > tuned.clear_margin and len(bodies) == n_motions):
            return bodies
        bodies.refit(np.arange(len(bodies)))
        bodies.reassign()
        if proposal and _confirms(bodies, proposal):
            return bodies
        merit = min(margin, tuned.clear_margin) - tuned.fit_merit * bodies.costs().min(1).mean()
        if len(bodies) == n_motions and merit > best_merit:
            best, best_merit = bodies, merit
            if margin > tuned.clear_margin:
                break
    return best


def _merged_pieces(
    positions: np.ndarray, links: Links, proposal: Proposal, tuned: RigidParameters
) -> Bodies | None:
    """The proposal's few pieces, if their geometry joins them into the same groups."""
    pieces = np.unique(proposal.pieces[links.tracks], return_inverse=True)[1]
    bodies = Bodies(positions, links, pieces, tuned.fit)
    for _ in merges(bodies, len(proposal.groups.costs), tuned.merge):
        pass
    bodies.reassign()
    return bodies if _confirms(bodies, proposal) else None


def _confirms(bodies: Bodies, proposal: Proposal) -> bool:
    """Whether the bodies are the proposed groups, but for a few strays in each."""
    count = len(proposal.groups.costs)
    shared = bodies.membership().T @ np.eye(count)[proposal.groups.labels[bodies.links.tracks]]
    return len(bodies) == count and all(
        (shared.max(axis) >= (1 - MOST_STRAYS) * shared.sum(axis)).all() for axis in (0, 1)
    )


def _plain_answer(
    positions: np.ndarray, links: Links, cuts: Cuts, n_motions: int, tuned: RigidParameters
) -> Bodies | None:
    """No merging is needed if the graph falls into the right parts, and their geometry confirms it."""
    if n_motions > 1 and not cuts.falls_into(n_motions):
        return None
    bodies = Bodies(positions, links, cuts.pieces(n_motions), tuned.fit)
    strays = (bodies.misfits(bodies.evidence).argmin(1) != bodies.labels) & bodies.measured
    if (
        len(bodies) < n_motions
        or odds_of_differing(bodies, tuned.merge).min() < tuned.plain_odds
        or strays.mean() > MOST_STRAYS
    ):
        return None
    bodies.reassign()
    return bodies


def _merge(
    bodies: Bodies, n_motions: int | None, sensitivity: float, tuned: MergeParameters, progress: Progress
) -> float:
    """Merge, and say by how much the next merge is less likely than the least likely one that was made."""
    # The limit stays above CERTAIN, so it only decides where one and the same run of merges stops.
    limit = np.inf if n_motions else CERTAIN * (2 * sensitivity - 1)
    worst = CERTAIN
    for against in merges(bodies, n_motions or 1, tuned):
        progress.report("Joining pieces")
        if against > limit:
            return against - worst
        worst = max(worst, against)
    return float(checked_odds(bodies, tuned).min()) - worst


def _by_movement(window: Window, count: int) -> np.ndarray:
    """A handful of tracks shows no geometry, but can still be grouped by how far each has moved."""
    from scipy.cluster.hierarchy import cut_tree, linkage

    if count == 1:
        return np.zeros(len(window.rows), int)
    if len(window.rows) > MAX_LINKED:
        raise ValueError("Too few tracks are seen in the same frames to compare their motions.")
    filled = without_gaps(window.positions)
    return cut_tree(linkage((filled - filled[:, :1]).reshape(len(filled), -1), "ward"), count)[:, 0]


def _numbered(labels: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The background first, then the other motions from the most tracks to the fewest."""
    sizes = np.bincount(labels)
    means = [np.bincount(labels, axis) / np.maximum(sizes, 1) for axis in places.T]
    variances = np.bincount(labels, np.vecdot(places, places)) / np.maximum(sizes, 1) - np.square(means).sum(
        0
    )
    # A few scattered tracks spread widely too, so size has a small say.
    widest = np.argmax(np.sqrt(sizes) * variances)
    order = np.lexsort((-sizes, np.arange(len(sizes)) != widest))
    return BACKGROUND + np.argsort(order)[labels]

"""Which kind of scene some tracks show. It decides how "what moves" is judged."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from napari_gops.motion.settings import Scene
from napari_gops.objects.trajectories import Trajectories
from napari_gops.subspace.clustering import evenly

CHANCE = 0.7  # over the root of the count: two standard errors of the regularity of points at random


@dataclass(frozen=True)
class SceneRules:
    shared_window: float = 0.3
    """Tracks share a window if the average one is seen in this share of its frames."""
    lasting: float = 0.9
    """That share, if tracks do not come and go."""
    dense: int = 1500
    """Tracks in a frame. With so many coming and going, nobody has vetted them."""
    few: int = 400
    """Tracks that last. Fewer leave a small body too few for the moving scene, however evenly they lie."""
    regular: float = 0.57
    """The distance between neighbours, over that on a grid. It is 0.47 for points at random."""
    n_cells: int = 8
    """Along each side of the picture, for judging by area and not by the number of tracks."""
    n_frames: int = 12
    """On which the camera is judged."""
    drift: float = 0.05
    """How far a still camera may drift or shake, as a share of the picture's long side."""
    distortion: float = 0.002
    """And how far, in the same unit, its picture may depart from a plain shift."""


RULES = SceneRules()


def choose_scene(tracks: Trajectories, sampled: bool = False, rules: SceneRules = RULES) -> Scene:
    """Still or moving if the tracks sample the picture, as those routes need. Rigid if they were picked.

    `sampled` says that they are known to: a small region or a plain picture can hide it.
    """
    seen_in, counts = coverage(tracks), np.bincount(tracks.frames)
    come_and_go = seen_in < rules.lasting
    sampled = sampled or seen_in < rules.shared_window or (come_and_go and counts.max() > rules.dense)

    def lie_evenly(points: np.ndarray) -> bool:
        return _regularity(points) > rules.regular

    def busiest() -> np.ndarray:
        return tracks.points[np.flatnonzero(tracks.frames == counts.argmax())]

    resting = _resting_background(tracks, rules)
    if resting is not None and (sampled or lie_evenly(resting) or lie_evenly(busiest())):
        return "still"
    is_ample = come_and_go or counts.max() >= rules.few
    return "moving" if sampled or (is_ample and lie_evenly(busiest())) else "rigid"


def coverage(tracks: Trajectories) -> float:
    """The share of the frames in use in which the average track is seen."""
    return tracks.lengths[tracks.lengths >= 2].mean() / np.count_nonzero(np.bincount(tracks.frames))


def _regularity(points: np.ndarray) -> float:
    """After Clark and Evans (1954). Few points can lie evenly by chance, which is allowed for."""
    area = np.ptp(points[:, :2], axis=0).prod() if len(points) > 1 else 0
    if not area:
        return 0.0
    nearest = KDTree(points[:, :2]).query(points[:, :2], [2])[0]
    return float(np.median(nearest) / np.sqrt(area / len(points)) - CHANCE / np.sqrt(len(points)))


def _resting_background(tracks: Trajectories, rules: SceneRules) -> np.ndarray | None:
    """Where the tracks lie that keep their places but for one small shift, if most of the picture's do."""
    in_use = np.flatnonzero(np.bincount(tracks.frames))
    frames = in_use[evenly(len(in_use), rules.n_frames)]
    first = np.flatnonzero((tracks.spans[:, 0] == frames[0]) & (tracks.lengths > 0))
    origins = tracks.points[tracks.offsets[first]]
    # The longest track of each cell speaks for it, so that a textured object cannot outvote a plain floor.
    extent = np.maximum(np.ptp(origins[:, :2], axis=0), 1e-9)
    cells = ((origins[:, :2] - origins[:, :2].min(0)) / extent * rules.n_cells).astype(int)
    order = np.argsort(-tracks.lengths[first], kind="stable")
    cell = cells.clip(max=rules.n_cells - 1) @ [rules.n_cells, 1]
    voters = order[np.unique(cell[order], return_index=True)[1]]
    away = tracks.sample(first[voters], frames) - origins[voters, None]
    n_seen = np.isfinite(away[..., 0]).sum(0)
    if not n_seen.all():
        return None
    # The median, with NaNs sorted last: `nanmedian` would take longer than all the rest.
    shift = np.sort(away, axis=0)[[(n_seen - 1) // 2, n_seen // 2], np.arange(len(frames))].mean(0)

    def rest(away: np.ndarray) -> np.ndarray:
        errors = np.square(away - shift) @ np.ones(origins.shape[1])
        return (errors <= (rules.distortion * extent.max()) ** 2).mean(1) > 0.75

    if np.ptp(shift, axis=0).max() > rules.drift * extent.max() or rest(away).mean() <= 0.5:
        return None
    return origins[rest(tracks.sample(first, frames) - origins[:, None])]

"""Tracks from a point tracker's arrays in a NumPy archive: CoTracker's, TAPIR's and the like."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import expit

from napari_gops.io.errors import reading
from napari_gops.objects.trajectories import Origin, Trajectories

_NAMES = {
    "positions": (
        "tracks",
        "pred_tracks",
        "positions",
        "points",
        "trajectories",
        "coords",
        "trajs_2d",
        "tracks_xyz",
    ),
    "visible": ("visibility", "pred_visibility", "visible", "visibles", "visibs", "vis", "visible_logits"),
    "occluded": ("occluded", "occlusion", "occlusions", "pred_occluded"),
    "confidence": ("confidence", "pred_confidence", "conf"),  # CoTracker3's
    "uncertainty": ("expected_dist", "expected_dists"),  # TAPIR's and LocoTrack's
    "valid": ("valids",),  # PointOdyssey's
    "queries": ("queries", "query_points", "queries_xyt"),
}
_TRACKS_FIRST = {"expected_dist", "expected_dists", "occlusion", "occlusions", "occluded", "pred_occluded"}
_FRAMES_FIRST = {"pred_tracks", "pred_visibility", "trajs_2d", "visibs", "tracks_xyz"}
# The thresholds in CoTracker's predictor.py: on visibility, and on its product with confidence.
COTRACKER_VISIBLE, COTRACKER_SURE = 0.9, 0.6
SMOOTHER = 1.5  # how much smoother the positions must be along an axis for it to be taken as time
MIN_GRID = 9  # points; fewer could lie on a grid by chance

Arrays = dict[str, np.ndarray]


def holds_track_arrays(path: Path) -> bool:
    with reading(path, "a NumPy archive"), path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
        return any(name.lower() in _NAMES["positions"] for name in archive.files)


def read_track_arrays(path: Path) -> Trajectories:
    with reading(path, "a NumPy archive"), path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
        stored = {name.lower(): name for name in archive.files}
        names = {role: next(filter(stored.get, choices), "") for role, choices in _NAMES.items()}
        arrays = {role: archive[stored[name]].astype(np.float32) for role, name in names.items() if name}
    if (positions := arrays.pop("positions", None)) is None:
        raise ValueError(f"{path.name} has no positions among {sorted(stored)}. Name that array `tracks`.")
    if positions.ndim == 4 and len(positions) == 1:  # a batch of one video
        positions = positions[0]
    if positions.ndim != 3 or positions.shape[2] not in (2, 3):
        raise ValueError(
            f"The positions in {path.name} have the shape {positions.shape}. "
            "They must be (tracks, frames, 2 or 3) or (frames, tracks, 2 or 3), for one video."
        )
    queries = arrays.pop("queries", np.empty(0))
    time_axis = _time_axis_by_layout(positions, queries)
    seen = _visible(_fitted(arrays, positions.shape[:2], path), names)
    positions[~np.broadcast_to(seen, positions.shape[:2])] = np.nan
    notes: list[str] = []
    if time_axis is None:
        time_axis, notes = _time_axis_by_motion(positions, set(names.values()), path)
    tracks = Trajectories.from_array(positions.swapaxes(0, 1) if time_axis == 0 else positions)
    if positions.shape[2] == 2 and 0 < np.abs(tracks.points).max(initial=0) <= 1:
        notes.append(
            f"The positions in {path.name} are at most 1. Lengths are shares of the picture, not pixels."
        )
    return replace(tracks, origin=Origin(notes=tuple(notes)))


def _fitted(arrays: Arrays, shape: tuple[int, ...], path: Path) -> Arrays:
    """Those that have a value for each position."""
    squeezed = tuple(length for length in shape if length != 1)
    for role in arrays.keys() & {"visible", "occluded"}:
        if arrays[role].squeeze().shape != squeezed:
            raise ValueError(
                f"The visibility in {path.name} has the shape {arrays[role].shape}. It must be {shape}, "
                "to match the positions."
            )
    return {role: array.reshape(shape) for role, array in arrays.items() if array.squeeze().shape == squeezed}


def _visible(arrays: Arrays, names: dict[str, str]) -> np.ndarray:
    """By the rule of the tracker that the names point to. Booleans are a tracker's last word."""
    seen = np.array(True)
    if "visible" in arrays:
        visible = _probability(arrays["visible"], is_logit=names["visible"] == "visible_logits")
        if "confidence" in arrays and not _is_boolean(visible):
            seen = visible * _probability(arrays["confidence"]) > COTRACKER_SURE
        else:
            seen = visible > (COTRACKER_VISIBLE if names["visible"] == "pred_visibility" else 0.5)
    elif "uncertainty" in arrays and "occluded" in arrays and not _is_boolean(arrays["occluded"]):
        seen = expit(-arrays["occluded"]) * expit(-arrays["uncertainty"]) > 0.5  # TAPIR's two are logits
    elif "occluded" in arrays:
        seen = _probability(arrays["occluded"]) <= 0.5
    return seen & (arrays["valid"] > 0) if "valid" in arrays else seen


def _is_boolean(values: np.ndarray) -> bool:
    return bool(((values == 0) | (values == 1)).all())


def _probability(values: np.ndarray, is_logit: bool = False) -> np.ndarray:
    if is_logit or (values < 0).any():
        return expit(values)
    is_a_mask = ((values == 0) | (values == 255)).all()
    return expit(values) if (values > 1).any() and not is_a_mask else values.clip(max=1)


def _time_axis_by_layout(positions: np.ndarray, queries: np.ndarray) -> int | None:
    """There is a query for each track, and the queries of a dense run lie on a grid in their own frame."""
    lengths = positions.shape[:2]
    if queries.ndim > 1 and lengths.count(queries.shape[-2]) == 1:
        return 1 - lengths.index(queries.shape[-2])
    on_grid = [
        any(map(_is_grid, positions.swapaxes(0, axis)[[0, lengths[axis] // 2, -1]]))
        for axis in (0, 1)
        if all(lengths)
    ]
    return on_grid.index(True) if sum(on_grid) == 1 else None


def _is_grid(points: np.ndarray) -> bool:
    """Whether they fill half or more of a lattice, row by row. A mask may have taken the rest."""
    columns, rows = (len(np.unique(points[:, axis])) for axis in (0, 1))
    if len(points) < MIN_GRID or min(columns, rows) < 2 or columns * rows > 2 * len(points):
        return False
    steps = np.diff(points[:, :2], axis=0)
    return any(((slow > 0) | ((slow == 0) & (fast > 0))).all() for fast, slow in (steps.T, steps.T[::-1]))


def _time_axis_by_motion(positions: np.ndarray, names: set[str], path: Path) -> tuple[int, list[str]]:
    """TAPIR puts tracks first and CoTracker frames. Their names decide, unless the positions clearly differ.

    Steps and their changes are both smaller along time, but a fast pan can outrun the spacing of the tracks.
    """
    usual = 1 if names & _TRACKS_FIRST else 0 if names & _FRAMES_FIRST else None
    votes = {_smoother_axis(positions, order) for order in (1, 2)}
    if usual is not None and votes != {1 - usual}:
        return usual, []
    if len(clear := [axis for axis in votes if axis is not None]) != 1:
        raise ValueError(
            f"The positions in {path.name}, of shape {positions.shape}, do not show which axis is time. "
            "Save them as CSV, or pass a (tracks, frames, 2) array to segment_trajectories."
        )
    note = (
        f"{path.name} is read as {positions.shape[clear[0]]:,} frames, by its motion and against its names."
    )
    return clear[0], [] if usual is None else [note]


def _smoother_axis(positions: np.ndarray, order: int) -> int | None:
    roughness = []
    for axis in (0, 1):
        with np.errstate(invalid="ignore", over="ignore"):
            steps = np.abs(np.diff(positions, order, axis=axis))
        steps = steps[np.isfinite(steps)]
        roughness.append(float(steps.mean(dtype=float)) if steps.size else np.inf)
    if order > 1 and np.inf in roughness:  # two frames have steps, but no change of step
        return None
    return int(np.argmin(roughness)) if min(roughness) * SMOOTHER < max(roughness) else None

"""Tracks from other programs: tables, point trackers' arrays and the MATLAB files of two benchmarks."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np

from napari_gops.io.errors import reading
from napari_gops.io.track_tables import read_track_table
from napari_gops.motion.trajectories import Trajectories
from napari_gops.progress import Progress

_POSITIONS = (
    "tracks",
    "pred_tracks",
    "positions",
    "points",
    "trajectories",
    "coords",
    "trajs_2d",
    "tracks_xyz",
)
_VISIBLE = ("visibility", "pred_visibility", "visible", "visibles", "visibs", "vis")
_OCCLUDED = ("occluded", "occlusion", "occlusions")
SMOOTHER = 1.5  # how much smoother the positions must be along an axis for it to be taken as time

# SciPy's reader crashes outright on some damaged files. In a process of its own, it cannot take napari along.
_LOAD_MAT = """
import io, pickle, sys, scipy.io
file, names = io.BytesIO(sys.stdin.buffer.read()), ["Data", "y", "x", "height"]
pickle.dump(scipy.io.loadmat(file, simplify_cells=True, variable_names=names), sys.stdout.buffer)
"""


def read_tracks(path: str | os.PathLike[str], progress: Progress | None = None) -> Trajectories:
    """Read a CSV, .npz or .mat file of tracks. docs/formats.md lists the layouts."""
    path, progress = Path(path), progress or Progress()
    progress.report("Reading tracks")
    read_arrays = {".npz": _read_npz, ".mat": _read_mat}.get(path.suffix.lower())
    tracks = read_arrays(path) if read_arrays else read_track_table(path, progress)
    if not len(tracks.points):
        raise ValueError(f"{path.name} holds no tracked points. Export the tracks again.")
    return tracks


def _read_npz(path: Path) -> Trajectories:
    with reading(path, "a NumPy archive"), path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
        names = {name.lower(): name for name in archive.files}
        positions, visible, occluded = (
            next((archive[names[name]].astype(np.float32) for name in choices if name in names), None)
            for choices in (_POSITIONS, _VISIBLE, _OCCLUDED)
        )
    if positions is None:
        raise ValueError(f"{path.name} has no positions among {sorted(names)}. Name that array `tracks`.")
    if positions.ndim == 4 and len(positions) == 1:  # a batch of one video
        positions = positions[0]
    if positions.ndim != 3 or positions.shape[2] not in (2, 3):
        raise ValueError(
            f"The positions in {path.name} have the shape {positions.shape}. "
            "They must be (tracks, frames, 2 or 3) or (frames, tracks, 2 or 3), for one video."
        )
    if visible is not None:
        positions[~_flags(visible, positions, path)] = np.nan
    elif occluded is not None:
        positions[_flags(occluded, positions, path)] = np.nan
    return Trajectories.from_array(_tracks_first(positions, path))


def _flags(values: np.ndarray, positions: np.ndarray, path: Path) -> np.ndarray:
    """Booleans, probabilities or logits, as booleans."""
    if values.squeeze().shape != positions[..., 0].squeeze().shape:
        raise ValueError(
            f"The visibility in {path.name} has the shape {values.shape}. It must be {positions.shape[:2]}, "
            "to match the positions."
        )
    return values.reshape(positions.shape[:2]) > (0 if (values < 0).any() else 0.5)


def _tracks_first(positions: np.ndarray, path: Path) -> np.ndarray:
    """TAPIR puts tracks first and CoTracker frames, under the same names. Time is the smoother axis."""
    across, along = _roughness(positions), _roughness(positions.swapaxes(0, 1))
    if along * SMOOTHER < across:
        return positions
    if across * SMOOTHER < along:
        return positions.swapaxes(0, 1)
    raise ValueError(
        f"The positions in {path.name}, of shape {positions.shape}, do not show which axis is time. "
        "Save them as CSV, or pass a (tracks, frames, 2) array to segment_trajectories."
    )


def _roughness(positions: np.ndarray) -> float:
    """The mean step along the first axis."""
    with np.errstate(invalid="ignore", over="ignore"):
        steps = np.abs(np.diff(positions, axis=0))
    steps = steps[np.isfinite(steps)]
    return float(steps.mean(dtype=float)) if steps.size else np.inf


def _read_mat(path: Path) -> Trajectories:
    with reading(path, "a MATLAB file of version 7 or earlier"):
        child = subprocess.run(
            [sys.executable, "-Pc", _LOAD_MAT], input=path.read_bytes(), capture_output=True
        )
        if child.returncode:
            raise ValueError(
                child.stderr.decode(errors="replace").strip().rpartition("\n")[2] or "it is damaged"
            )
        positions = _benchmark_positions(pickle.loads(child.stdout))
    if positions is None:
        raise ValueError(
            f"{path.name} has neither Hopkins155's `y` or `x` nor KT3DMoSeg's `Data.ySparse`, "
            "of shape (3, tracks, frames). Save other tracks as CSV."
        )
    return Trajectories.from_array(positions)


def _benchmark_positions(mat: dict) -> np.ndarray | None:
    data = mat["Data"] if isinstance(mat.get("Data"), dict) else {}
    homogeneous = np.asarray(data.get("ySparse", mat.get("y", mat.get("x"))))
    if homogeneous.ndim != 3 or len(homogeneous) != 3:
        return None
    positions = homogeneous[:2].transpose(1, 2, 0).astype(float)
    if "visibleSparse" in data:
        positions[data["visibleSparse"] == 0] = np.nan
    elif "y" in mat and "height" in mat:  # Hopkins155's y points up
        positions[..., 1] = mat["height"] - positions[..., 1]
    return positions

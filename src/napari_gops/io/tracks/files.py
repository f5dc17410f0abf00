"""Tracks from other programs: tables, point trackers' arrays and the MATLAB files of two benchmarks."""

import os
import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_gops.io.errors import reading
from napari_gops.io.tracks.arrays import holds_track_arrays, read_track_arrays
from napari_gops.io.tracks.tables import holds_track_table, read_track_table
from napari_gops.objects.trajectories import Origin, Trajectories
from napari_gops.progress import Progress

# SciPy's reader crashes outright on some damaged files. In a process of its own, it cannot take napari along.
_LOAD_MAT = """
import io, pickle, sys, scipy.io
file, names = io.BytesIO(sys.stdin.buffer.read()), ["Data", "y", "x", "height"]
pickle.dump(scipy.io.loadmat(file, simplify_cells=True, variable_names=names), sys.stdout.buffer)
"""


def read_tracks(path: str | os.PathLike[str], progress: Progress | None = None) -> Trajectories:
    """Read tracks that another program made.

    Parameters
    ----------
    path : str or path
        A CSV, .npz or .mat file. docs/formats.md lists the layouts.
    progress : Progress, optional
        Reports on a long table, and can cancel.

    Returns
    -------
    Trajectories
        With the file's unit and frame times, which a result then takes over.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp(), "ants.csv")
    >>> _ = path.write_text("track_id,frame,x,y\\n1,0,5,5\\n1,1,6,5\\n")
    >>> gops.read_tracks(path)
    <Trajectories: 1 tracks over 2 frames>
    """
    path, progress = Path(path), progress or Progress()
    progress.report("Reading tracks")
    read_arrays = {".npz": read_track_arrays, ".mat": _read_mat}.get(path.suffix.lower())
    tracks = read_arrays(path) if read_arrays else read_track_table(path, progress)
    if not len(tracks.points):
        raise ValueError(f"{path.name} holds no tracked points. Export the tracks again.")
    return replace(tracks, origin=(tracks.origin or Origin())._replace(path=path.absolute()))


def holds_tracks(path: Path) -> bool:
    """Whether a file is of a layout that `read_tracks` knows, though it may yet prove damaged."""
    holds = {".npz": holds_track_arrays, ".mat": _read_mat}.get(path.suffix.lower(), holds_track_table)
    try:
        return bool(holds(path))
    except (ValueError, OSError):
        return False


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

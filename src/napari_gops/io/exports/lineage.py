"""Objects and their divisions as a graph, in the Graph Exchange File Format (GEFF)."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from geff import GeffMetadata
from geff.core_io import write_arrays
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from napari_gops.analysis.calibration import Calibration
from napari_gops.io.atomic import atomic_folder
from napari_gops.io.exports.ome import is_even
from napari_gops.io.exports.signature import SOFTWARE
from napari_gops.objects.table import Objects

OME_UNITS = {
    "nm": "nanometer",
    "um": "micrometer",
    "mm": "millimeter",
    "cm": "centimeter",
    "m": "meter",
    "inch": "inch",
    "pixel": "pixel",
}


def write_geff(
    folder: Path, objects: Objects, parents: Mapping[int, int], calibration: Calibration, extent: str
) -> None:
    """A node for each object and frame in which it is seen. `extent` is what an outline's size is called."""
    _check_replaceable(folder)
    seen = objects.select(~objects.inferred)
    (steps,) = np.nonzero(np.diff(seen.motion) == 0)
    births = [(seen.rows_of(mother).stop - 1, seen.rows_of(child).start) for child, mother in parents.items()]
    edges = np.r_[np.c_[steps, steps + 1], np.array(births, np.int64).reshape(-1, 2)]
    is_unbranched = np.bincount(edges[:, 0], minlength=1)[edges[:, 0]] == 1
    columns = {
        "t": seen.frame,
        **({} if calibration.times is None else {"time": calibration.times[seen.frame]}),
        **dict(zip("xyz", seen.position.T, strict=False)),
        "motion": seen.motion,
        extent: seen.area,
        "confidence": seen.confidence,
        "tracklet_id": _components(edges[is_unbranched], len(seen)),
        "lineage_id": _components(edges, len(seen)),
    }
    metadata = GeffMetadata.model_validate(
        {
            "directed": True,
            "axes": _axes(calibration, seen.position.shape[1]),
            "node_props_metadata": {},
            "edge_props_metadata": {},
            "track_node_props": {"tracklet": "tracklet_id", "lineage": "lineage_id"},
            "extra": {SOFTWARE: {"node_props": list(columns)}},
        }
    )
    properties: Any = {name: {"values": values, "missing": None} for name, values in columns.items()}
    nodes = np.arange(1, len(seen) + 1, dtype=np.uint64)
    with atomic_folder(folder, lambda _: False, whole_folders=True) as draft:
        write_arrays(draft, nodes, properties, nodes[edges], {}, metadata, overwrite=True)


def _components(edges: np.ndarray, n_nodes: int) -> np.ndarray:
    graph = coo_array((np.ones(len(edges), bool), tuple(edges.T)), shape=(n_nodes, n_nodes))
    return 1 + connected_components(graph, directed=False)[1]


def _axes(calibration: Calibration, n_axes: int) -> list[dict[str, Any]]:
    """In frames and pixels, each with its scale where one holds throughout."""
    time: dict[str, Any] = {"name": "t", "type": "time", "unit": "frame"}
    if (times := calibration.times) is not None and len(times) > 1 and is_even(times):
        time |= {"scale": float(np.diff(times).mean()), "scaled_unit": "second"}
    space: list[dict[str, Any]] = [
        {"name": name, "type": "space", "unit": "pixel"} for name in "xyz"[:n_axes]
    ]
    if calibration.spacing is not None:
        for axis, size in zip(space, calibration.spacing.tolist(), strict=True):
            axis |= {"scale": size, "scaled_unit": OME_UNITS.get(calibration.unit)}
    return [time, *space[::-1]]


def _check_replaceable(folder: Path) -> None:
    """Refuse if the folder has a graph or a zarr group that is not as an export left it."""
    parts = (".zattrs", ".zgroup", ".zarray", "zarr.json", "nodes", "edges")
    if not any((folder / name).exists() for name in parts):
        return
    with suppress(OSError, ValueError, LookupError, TypeError):
        written = json.loads((folder / ".zattrs").read_bytes())["geff"]["extra"][SOFTWARE]["node_props"]
        own = {"nodes", "edges", "ids", "props", "values", *written}
        inner = (path for group in ("nodes", "edges") for path in (folder / group).rglob("[!.0-9]*"))
        if all(path.name in own for path in inner):
            return
    raise ValueError(
        f"{folder} holds data that napari-gops did not write, or that was changed since. Choose another."
    )

"""Writing a stabilised clip with its own dtype, channels, planes and units."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from napari_gops.analysis.calibration import Calibration
from napari_gops.analysis.stabilised import StabilisedView
from napari_gops.io.atomic import atomic_path
from napari_gops.io.exports.signature import SOFTWARE
from napari_gops.io.units import length_ratio
from napari_gops.progress import Progress

CLASSIC_LIMIT = 2**32 - 2**25  # bytes; ImageJ reads classic TIFF best


def write_stack(
    path: Path,
    view: StabilisedView,
    calibration: Calibration,
    channel_names: Sequence[str],
    z_step: float | None,
    progress: Progress,
) -> None:
    """As OME-TIFF, in the order TZCYX. `z_step` is in micrometres."""
    kept = [axis for axis, name in enumerate(view.axes) if name in "TYX" or view.shape[axis] > 1]
    if others := [view.axes[axis] for axis in kept if view.axes[axis] not in "TZCYXS"]:
        raise ValueError(
            f"Each position drifts on its own, and this stack has several ({others[0]}). Open one."
        )
    order = sorted(kept, key=lambda axis: "TZCYXS".index(view.axes[axis]))
    axes, shape = "".join(view.axes[axis] for axis in order), [view.shape[axis] for axis in order]
    outer = order[: axes.index("Y")]
    dtype = np.dtype(
        {"bool": "u1", "float16": "f4", "int64": "f8", "uint64": "f8"}.get(view.dtype.name, view.dtype)
    )

    def planes() -> Iterator[np.ndarray]:
        for place in np.ndindex(*shape[: len(outer)]):
            progress.report("Writing the stack", place[0], shape[0])
            at = dict(zip(outer, place, strict=True))
            plane = view[tuple(at.get(axis, slice(None) if axis in kept else 0) for axis in range(view.ndim))]
            yield plane.transpose(np.argsort(np.argsort(order[len(outer) :]))).astype(dtype)

    metadata = {"axes": axes, **_units(calibration, z_step if "Z" in axes else None)}
    if "C" in axes and len(channel_names) == shape[axes.index("C")]:
        metadata["Channel"] = {"Name": list(channel_names)}
    with atomic_path(path) as draft:
        tifffile.imwrite(
            draft,
            planes(),
            shape=shape,
            dtype=dtype,
            ome=True,
            software=SOFTWARE,
            photometric="rgb" if "S" in axes else "minisblack",
            bigtiff=view.size * dtype.itemsize > CLASSIC_LIMIT,
            metadata=metadata,
        )


def _units(calibration: Calibration, z_step: float | None) -> dict[str, Any]:
    """OME's own units are micrometres and seconds."""
    found: dict[str, Any] = {} if z_step is None else {"PhysicalSizeZ": z_step}
    if calibration.spacing is not None and (microns := length_ratio(calibration.unit, "um")):
        found["PhysicalSizeX"], found["PhysicalSizeY"] = (calibration.spacing * microns).tolist()
    if calibration.times is not None and len(calibration.times) > 1:
        found["TimeIncrement"] = float(np.diff(calibration.times).mean())
    return found

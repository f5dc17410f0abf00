"""Writing a stabilised clip with its own dtype, channels, planes and units."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tifffile

from napari_gops.analysis.calibration import Calibration
from napari_gops.analysis.stabilised import StabilisedView
from napari_gops.io.atomic import atomic_path
from napari_gops.io.clips.frames import Clip
from napari_gops.io.exports.ome import ome_metadata
from napari_gops.io.exports.signature import SOFTWARE
from napari_gops.progress import Progress

CLASSIC_LIMIT = 2**32 - 2**25  # bytes; ImageJ reads classic TIFF best


def write_stack(
    path: Path,
    view: StabilisedView,
    clip: Clip,
    calibration: Calibration,
    beats: np.ndarray | None,
    progress: Progress,
) -> None:
    """As OME-TIFF, in the order TZCYX. `view` is of `clip`."""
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

    metadata = {"axes": axes, **ome_metadata(clip, calibration, beats, dict(zip(axes, shape, strict=True)))}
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

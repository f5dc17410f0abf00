"""Motion segmentation, and clustering of faces and shapes, by mode seeking over subspaces."""

from importlib import import_module
from importlib.metadata import version
from typing import Any

__version__ = version("napari-gops")

# Each name loads on first use, so that napari starts without OpenCV and scripts run without Qt.
_HOMES = {
    "Cancelled": "progress",
    "ClusterResult": "runs.clusters",
    "FaceSettings": "faces",
    "GOPSMeanShift": "subspace.estimator",
    "MotionResult": "runs.result",
    "MotionSettings": "motion.settings",
    "Progress": "progress",
    "ShapeSettings": "shapes",
    "TrackerSettings": "motion.settings",
    "Trajectories": "motion.trajectories",
    "cluster_faces": "runs.images",
    "cluster_shapes": "runs.images",
    "load": "runs.result",
    "open_video": "io.video",
    "read_tracks": "io.track_files",
    "segment_trajectories": "runs.motion",
    "segment_video": "runs.motion",
    "show": "plugin.show",
    "track_features": "runs.motion",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

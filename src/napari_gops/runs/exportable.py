"""What writing asks of a result, so that the exports need not import it."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from napari_gops.analysis.measurements import Measurements
from napari_gops.analysis.stabilised import StabilisedView
from napari_gops.io.atomic import check_not_input, protecting
from napari_gops.io.clips.frames import Clip
from napari_gops.io.inputs import check_same_kind, files_at, files_behind
from napari_gops.motion.settings import FoundBy, MotionSettings, Scene
from napari_gops.objects.table import Objects
from napari_gops.objects.trajectories import Trajectories
from napari_gops.progress import Progress


class Exportable(Protocol):
    """`MotionResult` has all of these, and says what they mean."""

    @property
    def trajectories(self) -> Trajectories: ...
    @property
    def labels(self) -> np.ndarray: ...
    @property
    def confidence(self) -> np.ndarray: ...
    @property
    def corrected(self) -> np.ndarray: ...
    @property
    def beats(self) -> np.ndarray | None: ...
    @property
    def times(self) -> np.ndarray | None: ...
    @property
    def frames(self) -> Clip | None: ...
    @property
    def video_path(self) -> Path | None: ...
    @property
    def masks(self) -> Any: ...
    @property
    def objects(self) -> Objects: ...
    @property
    def motions(self) -> list[int]: ...
    @property
    def found_by(self) -> FoundBy: ...
    @property
    def cameras(self) -> np.ndarray | None: ...
    @property
    def parents(self) -> Mapping[int, int]: ...
    @property
    def first_good_frame(self) -> int: ...
    @property
    def scene(self) -> Scene: ...
    @property
    def settings(self) -> MotionSettings: ...
    @property
    def spacing(self) -> tuple[float, ...] | None: ...
    @property
    def unit(self) -> str: ...
    def stabilised(self, motion: int, progress: Progress | None = None) -> StabilisedView: ...
    def name(self, motion: int) -> str: ...
    def measure(self, progress: Progress | None = None) -> Measurements: ...
    def save(self, path: str | os.PathLike[str], progress: Progress | None = None) -> None: ...


@contextmanager
def sparing_inputs(result: Exportable, path: Path, ending: str) -> Iterator[None]:
    """Refuse any write over a file that the result was made from, or over another kind of file at `path`."""
    origin = result.trajectories.origin
    files = [] if origin is None or origin.path is None else [origin.path]
    if result.frames is not None:
        files += files_behind(result.frames.whole.data)
    if result.video_path is not None:
        files += (
            [result.video_path]
            if result.frames is not None and result.frames.path
            else files_at(result.video_path)
        )
    with protecting(files):
        check_not_input(path)
        check_same_kind(path, ending)
        yield

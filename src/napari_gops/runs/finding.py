"""A run's table of objects. Runs that differ only in names or settings share one, while any holds it."""

from collections.abc import Callable
from typing import NamedTuple
from weakref import WeakKeyDictionary, ref

import numpy as np

from napari_gops.io.saved.run_file import Run
from napari_gops.objects.labelling import BACKGROUND, UNASSIGNED
from napari_gops.objects.outlines import Outlines
from napari_gops.objects.table import Objects, find_objects, from_outlines
from napari_gops.objects.trajectories import Trajectories
from napari_gops.progress import Progress
from napari_gops.spool import release


class _Made(NamedTuple):
    labels: ref[np.ndarray]
    outlines: ref[Outlines]
    manner: tuple[object, ...]
    objects: ref[Objects]


_latest: WeakKeyDictionary[Trajectories, _Made] = WeakKeyDictionary()


def tracked_objects(run: Run) -> Objects:
    """For a run by feature tracks, with its background."""
    return _shared(run, lambda: _found(run, run.labels))


def detected_objects(run: Run) -> Objects:
    """For any other run, without its background."""
    if run.found_by == "labels":
        return _shared(run, lambda: from_outlines(run.outlines))
    return _shared(run, lambda: _found(run, np.where(run.labels > BACKGROUND, run.labels, UNASSIGNED)))


def with_background(run: Run, detected: Objects) -> Objects:
    is_background = run.labels == BACKGROUND
    if run.found_by == "labels" or not is_background.any():
        return detected
    tracks = run.trajectories.select(is_background)
    background = find_objects(
        tracks, run.labels[is_background], Outlines.of(), run.spacing or 1.0, Progress()
    )
    return Objects.joined([background, detected])


def _found(run: Run, labels: np.ndarray) -> Objects:
    return find_objects(run.trajectories, labels, run.outlines, run.spacing or 1.0, Progress())


def _shared(run: Run, make: Callable[[], Objects]) -> Objects:
    manner = run.found_by, run.spacing
    made = _latest.get(run.trajectories)
    is_same = (
        made and made.labels() is run.labels and made.outlines() is run.outlines and made.manner == manner
    )
    if made and is_same and (objects := made.objects()) is not None:
        return objects
    objects = make()
    release(run.outlines.bits)
    _latest[run.trajectories] = _Made(ref(run.labels), ref(run.outlines), manner, ref(objects))
    return objects

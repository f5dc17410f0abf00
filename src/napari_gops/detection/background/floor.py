"""Blobs are linked where they lie on the floor, so that a knock breaks no track."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from napari_gops.linking.assembly import Linked
from napari_gops.motion.frames import Size
from napari_gops.objects.detections import Detections
from napari_gops.objects.regions import Regions, Table
from napari_gops.objects.transforms import moved


class Floor(NamedTuple):
    """A picture that holds all that any frame shows of the floor."""

    poses: np.ndarray
    """(F, 3, 3) from that picture to each frame."""
    first_frame: int
    size: Size
    frame_size: Size

    @classmethod
    def of(cls, poses: np.ndarray, first_frame: int, size: Size) -> Self:
        """From `poses` that start at the first frame's place."""
        corners = np.linalg.inv(poses)[:, :2] @ [[0, size[0], 0, size[0]], [0, 0, size[1], size[1]], [1] * 4]
        low = np.floor(corners.min((0, 2)))
        width, height = np.ceil(corners.max((0, 2)) - low).astype(int).tolist()
        return cls(poses @ np.c_[np.eye(3, 2), [*low, 1]], first_frame, (width, height), size)

    def placed(self, blobs: Detections) -> Detections:
        return _shifted(blobs, self._onto_floor(blobs))

    def in_frames(self, linked: Linked, blobs: Detections) -> Linked:
        """What was linked from the `placed` blobs, back where the frames show it."""
        outlines = linked.outlines
        shift = moved(self.poses[outlines.frame - self.first_frame], outlines.position) - outlines.position
        shift = _within(outlines, shift, self.frame_size)
        is_seen = linked.detection >= 0
        shift[is_seen] = -self._onto_floor(blobs)[linked.detection[is_seen]]
        return linked._replace(outlines=_shifted(outlines, shift))

    def _onto_floor(self, blobs: Detections) -> np.ndarray:
        frames, rows = np.unique(blobs.frame, return_inverse=True)
        undo = np.linalg.inv(self.poses[frames - self.first_frame])[rows]
        return _within(blobs, moved(undo, blobs.position) - blobs.position, self.size)


def _within(regions: Regions, shift: np.ndarray, size: Size) -> np.ndarray:
    """The nearest shift by whole pixels that leaves each box in a picture of this size."""
    return np.maximum(np.minimum(np.rint(shift), size - regions.box[:, 2:]), -regions.box[:, :2])


def _shifted(regions: Table, shift: np.ndarray) -> Table:
    position = (regions.position + shift).astype(np.float32)
    return replace(regions, position=position, box=(regions.box + np.tile(shift, 2)).astype(np.int32))

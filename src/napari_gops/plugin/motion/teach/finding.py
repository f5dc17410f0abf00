"""The objects that a detector, a result or a Labels layer has in a frame. All are background jobs."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from napari.components import Dims
from napari.layers import Labels
from scipy import ndimage

from napari_gops.objects.examples import Box, Example
from napari_gops.plugin.motion.axes import full_size
from napari_gops.plugin.motion.mapping import LayerMapping
from napari_gops.plugin.motion.marks import ClipMarks, FrameMarks, Mark, shared_area
from napari_gops.plugin.motion.teaching import Footage
from napari_gops.progress import Progress

if TYPE_CHECKING:
    from napari_gops.io.saved.detector_file import TrainedDetector
    from napari_gops.runs.result import MotionResult

MOST_FRAMES = 20  # taken from a Labels layer; training is too short to learn from more


def found_by_detector(detector: "TrainedDetector", footage: Footage, frame: int) -> tuple[Mark, ...]:
    from napari_gops.runs.teaching import objects_in

    outlines = objects_in(detector, footage.clip, frame)
    rows = np.flatnonzero(outlines.area > 0).tolist()
    return tuple(Mark(tuple(outlines.box[row].astype(float).tolist()), outlines.mask(row)) for row in rows)


def found_in_result(result: "MotionResult", frame: int) -> tuple[Mark, ...]:
    """Only the outlines that a person painted are good enough to learn from."""
    outlines = result.outlines
    painted = {int(outlines.motion[row]) for row in outlines.rows_at(frame) if outlines.painted[row]}
    labels = np.asarray(result.masks[frame])
    marks = []
    for motion, where in enumerate(ndimage.find_objects(labels), 1):
        if where is not None:
            rows, columns = where
            box = float(columns.start), float(rows.start), float(columns.stop), float(rows.stop)
            marks.append(Mark(box, labels[where] == motion if motion in painted else None))
    return tuple(marks)


def labels_reader(
    layer: Labels, footage: Footage, dims: Dims, frames: Sequence[int], area: Box
) -> Callable[[Progress], ClipMarks]:
    """A job that gives the labels in `area` as marks with masks, for those of the frames that have any."""
    mapping = LayerMapping(footage.source, layer, dims.units)
    labels = full_size(layer)
    name = layer.name
    size = int(footage.picture[3]), int(footage.picture[2])
    if len(frames) > 1 and not mapping.per_frame.any():
        raise ValueError(f"“{name}” has no time axis. Go to the frame that it shows, and take that one.")

    def read(progress: Progress) -> ClipMarks:
        marks: dict[int, FrameMarks] = {}
        for done, frame in enumerate(_spread(frames)):
            progress.report(f"Reading “{name}”", done, len(frames))
            if not mapping.reaches(labels, frame):
                continue
            if not (picture := mapping.resample(labels, frame, size)).any():
                continue
            example = Example.from_labels(frame, picture)
            objects = [m for m in map(Mark, example.boxes, example.masks) if shared_area(m.box, area)]
            if objects:
                marks[frame] = FrameMarks(tuple(objects), (area,))
            if len(marks) == MOST_FRAMES:
                break
        if not marks:
            where = "over this clip" if len(frames) > 1 else f"in view in frame {frames[0]:,}"
            raise ValueError(f"“{name}” has no labels {where}.")
        return marks

    return read


def _spread(frames: Sequence[int]) -> list[int]:
    """In an order of which any beginning covers the whole clip: by their bits, read backwards."""
    width = max(frames).bit_length()
    return sorted(frames, key=lambda frame: f"{frame:0{width}b}"[::-1])

"""What following tells the user, for as long as later corrections leave it true."""

from itertools import compress

import numpy as np

from napari_gops.io.saved.run_file import Run
from napari_gops.objects.labelling import BACKGROUND
from napari_gops.objects.outlines import Outlines

OTHERS_UNSURE = "The objects that were not followed are unsure. Follow a box round each, or remove them."
ON_AN_END = "A followed object was"
BEGINS = ON_AN_END + " first seen in frame {}, away from the edge. If it shows earlier, follow it there."
ENDS = ON_AN_END + " last seen in frame {}, away from the edge. If it comes back, follow it there."


def shown(outlines: Outlines) -> Outlines:
    return outlines.select((outlines.motion > BACKGROUND) & (outlines.area > 0) & ~outlines.inferred)


def notes_on_ends(own: Outlines, span: range, size: tuple[int, int]) -> tuple[str, ...]:
    """On the first and last of an object's `shown` outlines, unless the span or the picture ends there."""
    low, high = own.box[:, :2], own.box[:, 2:]
    is_in_open = np.minimum(low, size - high).min(1) > (high - low).min(1) / 2
    ends = (BEGINS, own.frame.argmin()), (ENDS, own.frame.argmax())
    is_early = own.frame.min() > span[0], own.frame.max() < span[-1]
    return tuple(note.format(own.frame[row]) for note, row in compress(ends, is_early) if is_in_open[row])


def still_true(run: Run) -> tuple[str, ...]:
    """The run's notes, less those of following that no longer hold."""
    stale = {note for note in run.notes if note.startswith(ON_AN_END)}
    if stale:
        seen = shown(run.outlines)
        for motion in np.unique(seen.motion):
            frames = seen.frame[seen.motion == motion]
            stale -= {BEGINS.format(frames.min()), ENDS.format(frames.max())}
    if not np.any((run.labels > BACKGROUND) & (run.confidence < 1)):
        stale.add(OTHERS_UNSURE)
    return tuple(note for note in run.notes if note not in stale)

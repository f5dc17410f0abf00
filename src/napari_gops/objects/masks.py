"""Each frame's mask: the stored outlines, over those that the tracks give."""

import numpy as np

from napari_gops.lazy import LazyStack
from napari_gops.objects.labelling import BACKGROUND
from napari_gops.objects.outlines import Outlines
from napari_gops.objects.trajectories import Trajectories


class ObjectMasks(LazyStack):
    """(F, H, W) or (F, Z, H, W): 0 on the background, and each object's label on the object."""

    def __init__(
        self,
        shape: tuple[int, ...],
        outlines: Outlines,
        tracks: Trajectories,
        labels: np.ndarray,
        from_tracks: LazyStack | None,
    ) -> None:
        """Without `from_tracks`, the outlines are all that there is."""
        highest = max(labels.max(initial=0), outlines.motion.max(initial=0))
        super().__init__(shape, np.min_scalar_type(highest))
        self._outlines, self._from_tracks = outlines, from_tracks
        self._tracks, self._labels = tracks, labels

    def _frame(self, index: int) -> np.ndarray:
        mask = np.zeros(self.shape[1:], self.dtype)
        if self._from_tracks is not None:
            stored = self._outlines.motion[self._outlines.rows_at(index)]
            tracked = self._labels[self._tracks.at(index)[0]]
            if not np.isin(tracked[tracked > BACKGROUND], stored).all():
                mask[:] = self._from_tracks[index]
                mask[np.isin(mask, stored)] = 0
        return self._outlines.paint(index, mask)

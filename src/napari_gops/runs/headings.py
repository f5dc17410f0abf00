"""The user's word on which end of an animal is its head."""

from napari_gops.objects.outlines import Outlines
from napari_gops.runs.segmented import Segmented


def flipped(result: Segmented, motion: int, first_frame: int, last_frame: int | None) -> Outlines:
    raise NotImplementedError

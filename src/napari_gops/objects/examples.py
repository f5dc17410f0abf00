"""What a user marks to teach a detector."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

Box = tuple[float, float, float, float]
"""x0, y0, x1, y1 in pixels. The pixel at (x, y) reaches from there to (x + 1, y + 1)."""


@dataclass(frozen=True, eq=False, init=False)
class Example:
    """Boxes round every object in one frame, or in one part of it. All else there is background.

    Parameters
    ----------
    frame : int
        Its number in the clip, from 0. Several examples may share a frame.
    boxes : (N, 4) array
        x0, y0, x1, y1 of each object, in pixels. A box may overhang the picture or the marked area. With no
        boxes, the example shows what is not an object.
    within : (x0, y0, x1, y1), optional
        The area in which every object is marked. By default, the whole picture.
    masks : sequence of 2D arrays or None, optional
        For each box, the object's pixels, stretched to fill it. Without a mask, the outline is derived.

    Examples
    --------
    >>> import napari_gops as gops
    >>> gops.Example(10, [(5, 5, 25, 20), (40, 8, 60, 23)], within=(0, 0, 80, 60))
    <Example: 2 boxes in frame 10, within (0, 0, 80, 60)>
    """

    frame: int
    boxes: tuple[Box, ...]
    within: Box | None
    masks: tuple[np.ndarray | None, ...]

    def __init__(
        self,
        frame: int,
        boxes: ArrayLike,
        within: ArrayLike | None = None,
        masks: Sequence[ArrayLike | None] | None = None,
    ) -> None:
        if not isinstance(frame, Integral) or frame < 0:
            raise ValueError(f"An example's frame must be a whole number from 0, and not {frame!r}.")
        checked = _boxes(boxes, f"The boxes of frame {frame}")
        area = None if within is None else _boxes([within], f"The marked area of frame {frame}")[0]
        bitmaps = (None,) * len(checked) if masks is None else tuple(map(_bitmap, masks))
        if len(bitmaps) != len(checked):
            raise ValueError(
                f"Frame {frame} has {len(checked)} boxes and {len(bitmaps)} masks. Give one each."
            )
        vars(self).update(frame=int(frame), boxes=checked, within=area, masks=bitmaps)

    @classmethod
    def from_labels(cls, frame: int, labels: ArrayLike, within: ArrayLike | None = None) -> Self:
        """From one (H, W) image with 0 on the background. Each connected patch of a label is an object."""
        from skimage.measure import label, regionprops

        image = np.asarray(labels)
        if image.ndim != 2 or image.dtype.kind not in "biu":
            raise ValueError(
                f"The labels of frame {frame} must be one 2D image of integers, and not {image.dtype} of "
                f"shape {image.shape}."
            )
        regions = regionprops(label(image))
        boxes = [np.take(region.bbox, [1, 0, 3, 2]) for region in regions]
        return cls(frame, boxes, within, [region.image for region in regions])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Example) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> tuple[Any, ...]:
        masks = tuple(None if mask is None else (mask.shape, mask.tobytes()) for mask in self.masks)
        return self.frame, self.boxes, self.within, masks

    def __repr__(self) -> str:
        area = "" if self.within is None else f", within {shown(self.within)}"
        count = "1 box" if len(self.boxes) == 1 else f"{len(self.boxes)} boxes"
        return f"<Example: {count} in frame {self.frame}{area}>"

    def check_fit(self, n_frames: int, size: tuple[int, int]) -> None:
        """Raise ValueError unless it lies in a clip of this length, width and height."""
        if self.frame >= n_frames:
            raise ValueError(
                f"An example is in frame {self.frame}, and the clip ends at frame {n_frames - 1}."
            )
        named = [("box", box) for box in self.boxes] + [("marked area", self.within)]
        for name, box in named:
            if box is not None and (min(box[2:]) <= 0 or box[0] >= size[0] or box[1] >= size[1]):
                raise ValueError(
                    f"The {name} {shown(box)} in frame {self.frame} lies wholly off the picture, which is "
                    f"{size[0]} pixels wide and {size[1]} high. Move it or remove it."
                )


def shown(box: Box) -> str:
    return f"({', '.join(f'{round(side, 1):g}' for side in box)})"


def _boxes(given: Any, name: str) -> tuple[Box, ...]:
    form = f"{name} must be given as x0, y0, x1, y1"
    try:
        boxes = np.array(given, float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{form}: four numbers for each box.") from error
    if not boxes.size:
        boxes = boxes.reshape(-1, 4)
    if boxes.ndim != 2 or boxes.shape[1] != 4 or not np.isfinite(boxes).all():
        raise ValueError(f"{form}: four finite numbers for each box, as in [(5, 5, 25, 20)].")
    rows = tuple(map(tuple, boxes.tolist()))
    for box in rows:
        if box[2] <= box[0] or box[3] <= box[1]:
            raise ValueError(f"{form}, with x1 beyond x0 and y1 beyond y0, and not as {shown(box)}.")
    return rows


def _bitmap(mask: ArrayLike | None) -> np.ndarray | None:
    if mask is None:
        return None
    bitmap = np.array(mask, bool)
    if bitmap.ndim != 2 or not bitmap.any():
        raise ValueError("An example's mask must be a 2D array that is true on its object, or else None.")
    bitmap.flags.writeable = False
    return bitmap

"""The objects of a label image, as silhouettes to be clustered."""

from typing import Any

import numpy as np
from scipy import ndimage

from napari_gops.io.stills.images import Stills
from napari_gops.progress import Progress


class LabelledObjects(Stills):
    """The objects of a label image, as masks. With more than two axes, each plane's objects stand alone.

    In a plane with just one label, such as a threshold's mask, each connected piece is an object.
    """

    def __init__(self, labels: Any, progress: Progress | None = None) -> None:
        progress = progress or Progress()
        if labels.dtype.kind not in "bui":
            raise ValueError(
                f"A label image must hold whole numbers, not {labels.dtype}. "
                "For separate silhouettes, give a stack of shape (N, H, W)."
            )
        self._objects: list[tuple[tuple[Any, ...], np.ndarray]] = []
        names = []
        planes = list(np.ndindex(*labels.shape[:-2]))
        for done, plane in enumerate(planes):
            progress.report("Finding objects", done, len(planes))
            image = np.asarray(labels[plane])
            values = np.unique(image[image != 0])
            numbered: Any = np.where(image != 0, np.searchsorted(values, image) + 1, 0)
            if len(values) == 1:
                numbered, count = ndimage.label(numbered, np.ones((3, 3)))
                values = np.arange(1, count + 1) if count > 1 else values.astype(int)
            for number, box in enumerate(ndimage.find_objects(numbered, len(values)) if len(values) else []):
                self._objects.append(((*plane, *box), numbered[box] == number + 1))
                names.append("/".join(map(str, (*plane, values[number]))))
        if not names:
            raise ValueError("The label image holds no objects. Segment or paint some first.")
        super().__init__(labels, names, [mask.shape for _, mask in self._objects])

    def read(self, index: int) -> np.ndarray:
        return self._objects[index][1]

    def centres(self) -> np.ndarray:
        """(N, axes) The middle of each object's box."""
        boxes = (box for box, _ in self._objects)
        return np.array(
            [[*box[:-2], *((side.start + side.stop - 1) / 2 for side in box[-2:])] for box in boxes]
        )

    def painted(self, values: np.ndarray) -> np.ndarray:
        """An array like the label image, in which each object has its value."""
        image = np.zeros(self.origin.shape, np.min_scalar_type(values.max()))
        for (box, mask), value in zip(self._objects, values, strict=True):
            image[box][mask] = value
        return image

"""The faces that were found in photos or frames, as images to be clustered."""

from functools import lru_cache

import cv2
import numpy as np

from napari_gops.io.stills import thumbnails
from napari_gops.io.stills.images import Boxes, Stills

NO_FACE = "no face found"


class FaceCrops(Stills):
    """A crop for each face. A picture without one keeps its place in the list, so that it is accounted for.

    Where a picture has several faces, they are named `picture#1`, `picture#2` and so on, from the left.
    """

    boxes: Boxes

    def __init__(
        self, pictures: Stills, corners: list[np.ndarray], sizes: np.ndarray, tracks: np.ndarray
    ) -> None:
        """`corners` holds (faces, 4) for each picture, and `sizes` its height and width."""
        rows = [found if len(found) else np.full((1, 4), np.nan) for found in corners]
        names = [
            f"{name}#{number + 1}" if len(found) > 1 else name
            for name, found in zip(pictures.names, rows, strict=True)
            for number in range(len(found))
        ]
        owners = np.repeat(np.arange(len(pictures)), [len(found) for found in rows])
        faces = np.concatenate(corners)
        super().__init__(pictures.origin, names, (faces[:, 2:] - faces[:, :2])[:, ::-1], pictures.skipped)
        self.boxes = Boxes(owners, np.concatenate(rows), sizes[owners], tracks)
        self.files = pictures.files and [pictures.files[owner] for owner in owners]
        self._picture = lru_cache(1)(pictures.read)

    def read(self, index: int) -> np.ndarray:
        picture, corners = self._picture(int(self.boxes.pictures[index])), self.boxes.corners[index]
        if np.isnan(corners).any():
            raise ValueError(NO_FACE)
        size = (corners[2:] - corners[:2]).round().astype(int).tolist()
        pixels = picture if picture.dtype == np.uint8 else thumbnails.as_float(picture)
        shift = np.c_[np.eye(2), -(corners[:2] + 0.5).round()]
        return cv2.warpAffine(pixels, shift, size, flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)

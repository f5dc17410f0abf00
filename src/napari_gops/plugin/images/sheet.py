"""Drawing a contact sheet: a block of rows for each cluster, the surest member first."""

import cv2
import numpy as np

from napari_gops.faces import FaceSettings
from napari_gops.faces.lighting import LIGHTING_DIM
from napari_gops.io.colours import label_rgb
from napari_gops.runs.clusters import ClusterResult

ASPECT = 1.2  # the width over the height that suits napari's canvas between two docks
FRAME = 1 / 24  # of a thumbnail's side, and likewise the space around it


class Sheet:
    """A grid of cells. Each block begins with its number and, for faces, its mean and basis images."""

    def __init__(self, result: ClusterResult) -> None:
        self._result = result
        self._frame = max(round(FRAME * max(result.thumbnails.shape[1:3])), 1)
        self.cell = np.add(result.thumbnails.shape[1:3], 4 * self._frame)
        """A cell's height and width."""
        self._margin = 2 + LIGHTING_DIM if isinstance(result.settings, FaceSettings) else 1
        clusters = [*result.clusters, *([0] if result.unassigned else [])]
        blocks = [result.members(cluster) for cluster in clusters]
        columns = self._columns(np.array([len(block) for block in blocks]))
        self.places = np.zeros((len(result.labels), 2), int)
        """(N, 2) The row and column of each image."""
        self._first_rows, row = {}, 0
        for cluster, members in zip(clusters, blocks, strict=True):
            down, across = np.divmod(np.arange(len(members)), columns)
            self.places[members] = np.c_[row + down, self._margin + across]
            self._first_rows[cluster], row = row, row + down[-1] + 1
        self.shape = int(row), self._margin + columns

    def members(self) -> np.ndarray:
        """An RGB picture of the images, each framed in its cluster's colour."""
        picture = np.zeros((*(self.cell * self.shape), 3), np.uint8)
        colours = label_rgb(self._result.labels)
        for place, colour, image in zip(self.places, colours, self._result.thumbnails, strict=True):
            self._within(picture, place, self._frame)[:] = colour
            self._within(picture, place, 2 * self._frame)[:] = np.atleast_3d(image)
        for cluster, row in self._first_rows.items():
            _write(self._within(picture, (row, 0), self._frame), str(cluster or "?"), label_rgb(cluster))
        return picture

    def summaries(self) -> np.ndarray | None:
        """An RGBA picture for the margin: each cluster's mean, then its basis images, in which grey is 0."""
        result = self._result
        if not isinstance(result.settings, FaceSettings):
            return None
        picture = np.zeros((*(self.cell * (self.shape[0], self._margin)), 4), np.uint8)
        if result.means is None or result.bases is None:
            return picture
        for cluster, mean, bases in zip(result.clusters, result.means, result.bases, strict=True):
            images = [_unit(mean), *(0.5 + 0.5 * _unit(basis) for basis in bases)]
            for column, image in enumerate(images, 1):
                cell = self._within(picture, (self._first_rows[cluster], column), 2 * self._frame)
                cell[..., :3], cell[..., 3] = 255 * image[..., None], 255
        return picture

    def numbers(self) -> np.ndarray:
        """The grid, with the number of the image in each cell, from 1."""
        grid = np.zeros(self.shape, np.min_scalar_type(len(self.places)))  # napari compiles for a wide type
        grid[tuple(self.places.T)] = np.arange(1, len(self.places) + 1)
        return grid

    def cluster_in_row(self, row: int) -> int | None:
        starts = [cluster for cluster, first in self._first_rows.items() if first <= row < self.shape[0]]
        return starts[-1] if starts else None

    def _columns(self, sizes: np.ndarray) -> int:
        """The number that lets the whole sheet be shown largest."""
        columns = np.arange(1, sizes.max() + 1)
        heights = np.ceil(sizes / columns[:, None]).sum(1) * self.cell[0]
        return int(columns[np.maximum(ASPECT * heights, (columns + self._margin) * self.cell[1]).argmin()])

    def _within(self, picture: np.ndarray, place: np.ndarray | tuple[int, int], inset: int) -> np.ndarray:
        (top, left), (bottom, right) = self.cell * place + inset, self.cell * np.add(place, 1) - inset
        return picture[top:bottom, left:right]


def _unit(image: np.ndarray) -> np.ndarray:
    return image / (np.abs(image).max() or 1)


def _write(cell: np.ndarray, text: str, colour: np.ndarray) -> None:
    """Fill a cell with the colour, and write in whichever of black and white shows on it."""
    font, (height, width) = cv2.FONT_HERSHEY_SIMPLEX, cell.shape[:2]
    scale = 0.6 * min(height, width) / max(cv2.getTextSize("00", font, 1, 2)[0])
    across, down = cv2.getTextSize(text, font, scale, 2)[0]
    canvas = np.full(cell.shape, colour)
    ink = (0, 0, 0) if colour.mean() > 100 else (255, 255, 255)
    cv2.putText(canvas, text, ((width - across) // 2, (height + down) // 2), font, scale, ink, 2, cv2.LINE_AA)
    cell[:] = canvas

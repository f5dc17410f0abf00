"""Drawn plates, racks and fields with animals on known paths."""

from typing import NamedTuple

import cv2
import numpy as np
import shapely


class Plate(NamedTuple):
    picture: np.ndarray
    floors: list
    """Shapely polygons, in reading order."""


def cover_of(shape, size):
    """(H, W) how much of each pixel a shapely polygon covers."""
    fine = np.zeros((4 * size[1], 4 * size[0]), np.uint8)
    corners = (shapely.get_coordinates(shape.buffer(-0.125).exterior) + 0.5) * 4 - 0.5
    cv2.fillPoly(fine, [np.rint(16 * corners).astype(np.int32)], 255, shift=4)
    return cv2.resize(fine, size, interpolation=cv2.INTER_AREA) / np.float32(255)


def grid(n_rows, n_columns, size, *, is_round=True, fill=0.86, turn=0.0, margin=0.08):
    pitch = np.array(size) * (1 - 2 * margin) / (n_columns, n_rows)
    pitch = np.full(2, pitch.min()) if is_round else pitch
    floors = []
    for row, column in np.ndindex(n_rows, n_columns):
        centre = np.array(size) / 2 + pitch * (column - (n_columns - 1) / 2, row - (n_rows - 1) / 2)
        half = (pitch - (1 - fill) * pitch.min()) / 2
        floor = shapely.Point(centre).buffer(half[0], 32)
        floor = floor if is_round else shapely.box(*(centre - half), *(centre + half))
        floors.append(shapely.affinity.rotate(floor, turn, origin=(size[0] / 2, size[1] / 2)))
    return floors


def plate(floors, size, *, floor=200, ground=110, wall=None, vignette=0.3, faint=(), seed=0):
    """`wall` is the shade of a ring round each floor. The `faint` floors have a tenth of the contrast."""
    mottle = cv2.GaussianBlur(np.random.default_rng(seed).normal(0, 14, size[::-1]), (0, 0), 2)
    picture = np.full(size[::-1], ground, np.float32)
    for index, shape in enumerate(floors):
        strength = 0.1 if index in faint else 1
        inside = cover_of(shape, size)
        picture += strength * (floor - ground) * inside
        if wall is not None:
            picture += strength * (wall - ground) * (cover_of(shape.buffer(2.5), size) - inside)
    y, x = np.indices(size[::-1])
    light = 1 - vignette * 2 * ((x / size[0] - 0.4) ** 2 + (y / size[1] - 0.5) ** 2)
    return Plate(((picture + mottle) * light).astype(np.float32), floors)


def wander(floor, n_frames, rng, *, speed=1.5, clearance=5.0):
    """(F, 3) x, y and heading of a walk that turns away from the walls."""
    room = floor.buffer(-clearance)
    shapely.prepare(room)
    place = rng.uniform(room.bounds[:2], room.bounds[2:])
    while not shapely.contains_xy(room, *place):
        place = rng.uniform(room.bounds[:2], room.bounds[2:])
    heading = rng.uniform(0, 2 * np.pi)
    path = []
    for _ in range(n_frames):
        heading += rng.normal(0, 0.1)
        while not shapely.contains_xy(
            room, *(ahead := place + speed * np.array([np.cos(heading), np.sin(heading)]))
        ):
            heading += 0.2
        place = ahead
        path.append((*place, heading))
    return np.array(path)


def film(picture, paths, *, half=(6, 2.5), shade=50, noise=2.0, seed=0):
    """(F, H, W) uint8, with an ellipse of these half axes on each path."""
    rng = np.random.default_rng(seed)
    reach = int(half[0]) + 2
    grain = noise * rng.standard_normal((2 * len(picture), picture.shape[1]), np.float32)
    frames = []
    for poses in np.swapaxes(paths, 0, 1):
        frame = picture.copy()
        for x, y, heading in poses:
            left = max(int(x) - reach, 0)
            top = max(int(y) - reach, 0)
            patch = frame[top : int(y) + reach + 1, left : int(x) + reach + 1]
            rows, columns = np.indices(patch.shape)
            turned = (columns + left - x + 1j * (rows + top - y)) * np.exp(-1j * heading)
            radius = np.hypot(turned.real / half[0], turned.imag / half[1])
            patch += (shade - patch) * ((1 - radius) * half[1] + 0.5).clip(0, 1)
        frame = cv2.GaussianBlur(frame, (0, 0), 0.7) + grain[rng.integers(len(picture)) :][: len(picture)]
        frames.append(frame.clip(0, 255).round().astype(np.uint8))
    return np.array(frames)


def distance_of(path):
    return float(np.linalg.norm(np.diff(path[:, :2], axis=0), axis=1).sum())

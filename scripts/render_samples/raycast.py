"""A small ray caster: textured boxes, ellipsoids and cylinders under one sun. The y axis points up."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import product

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

Vectors = np.ndarray
"""(3, height, width): a vector for each pixel."""
Window = tuple[slice, slice]

CORNERS = np.array(list(product((-1, 1), repeat=3)))
FAR = 1e4


def dot(a: Vectors, b: Vectors) -> np.ndarray:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def apply(matrix: np.ndarray, vectors: Vectors) -> Vectors:
    return np.tensordot(matrix.astype(np.float32), vectors, 1)


def column(vector: np.ndarray) -> Vectors:
    return np.asarray(vector, np.float32)[:, None, None]


def turn(yaw: float = 0, pitch: float = 0, roll: float = 0) -> np.ndarray:
    """A rotation about y, x and z, in degrees."""
    return Rotation.from_euler("YXZ", [yaw, pitch, roll], degrees=True).as_matrix()


@dataclass(frozen=True)
class Solid:
    """The unit "box", "ball" or "drum", stretched by `half_size`, turned and moved."""

    shape: str
    texture: np.ndarray
    """Wrapped round a ball or a drum. For a box, three panels side by side: the x, y and z faces."""
    half_size: tuple[float, float, float]
    centre: np.ndarray | tuple[float, float, float] = (0, 0, 0)
    rotation: np.ndarray = field(default_factory=turn)
    gloss: float = 0.0
    label: int = 0

    @property
    def matrix(self) -> np.ndarray:
        return self.rotation * self.half_size

    @property
    def corners(self) -> np.ndarray:
        return CORNERS @ self.matrix.T + self.centre

    def hit(self, origin: Vectors, direction: Vectors) -> tuple[np.ndarray, Vectors]:
        """How far along each ray the solid begins (NaN for a miss), and that point on the unit shape."""
        inverse = np.linalg.inv(self.matrix)
        start, step = apply(inverse, origin - column(self.centre)), apply(inverse, direction)
        round_axes = {"box": [], "drum": [0, 2], "ball": [0, 1, 2]}[self.shape]
        enter, leave = np.float32(-FAR), np.float32(FAR)
        for axis in {0, 1, 2} - set(round_axes):
            middle, half = -start[axis] / step[axis], 1 / np.abs(step[axis])
            enter, leave = np.maximum(enter, middle - half), np.minimum(leave, middle + half)
        if round_axes:
            a, b, c = (
                sum(u[i] * v[i] for i in round_axes) for u, v in [(step, step), (start, step), (start, start)]
            )
            half = np.sqrt(b * b - a * (c - 1)) / a
            enter, leave = np.maximum(enter, -b / a - half), np.minimum(leave, -b / a + half)
        distance = np.where((enter < leave) & (enter > 0), enter, np.nan)
        return distance, start + np.nan_to_num(distance) * step

    def surface(self, point: Vectors) -> tuple[Vectors, Vectors]:
        """The colour and the normal at points on the unit shape."""
        x, y, z = point
        if self.shape == "box":
            face = np.abs(point).argmax(0)
            normal = point * (face == np.arange(3)[:, None, None])
            u = (face + 0.5 + 0.49 * np.choose(face, [-x * z, x, x * z])) / 3
            v = 0.5 - 0.49 * np.where(face == 1, z, y)
        else:
            u = np.arctan2(z, x) / (2 * np.pi) + 0.5
            normal, v = point, np.arccos(y.clip(-1, 1)) / np.pi
        if self.shape == "drum":
            cap = np.abs(y) > 0.999
            normal = point * np.array([~cap, cap, ~cap])
            v = np.where(cap, 0.3 * np.hypot(x, z), 0.65 - 0.34 * y)
        normal = apply(np.linalg.inv(self.matrix).T, normal)
        height, width = self.texture.shape[:2]
        return sample(self.texture, u * width, v * height), normal / np.sqrt(dot(normal, normal))


def body(label: int, parts: list[Solid], centre: tuple[float, ...], rotation: np.ndarray) -> list[Solid]:
    """Move parts as one rigid body."""
    return [
        replace(part, centre=rotation @ part.centre + centre, rotation=rotation @ part.rotation, label=label)
        for part in parts
    ]


def sample(texture: np.ndarray, x: np.ndarray, y: np.ndarray) -> Vectors:
    x, y = x.astype(np.float32), y.astype(np.float32)
    return cv2.remap(texture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP).transpose(2, 0, 1)


@dataclass(frozen=True)
class Shot:
    """One frame of a scene."""

    eye: tuple[float, float, float]
    target: tuple[float, float, float]
    solids: list[Solid]
    sun: tuple[float, float, float]
    backdrop: Callable[[Vectors], Vectors] | None = None
    """The colour of each direction, for a scene that the solids do not fill."""
    ambient: tuple[float, float, float] = (0.55, 0.58, 0.66)
    focal_length: float = 1.15
    """In image widths."""


class Camera:
    def __init__(self, shot: Shot, width: int, height: int) -> None:
        self.eye, self.size = np.array(shot.eye), np.array([width, height])
        self.focal_length = shot.focal_length * width
        forward = np.subtract(shot.target, shot.eye)
        right = np.cross(forward, [0, 1, 0])
        axes = np.array([right, np.cross(forward, right), forward])
        self.axes = axes / np.linalg.norm(axes, axis=1, keepdims=True)

    def rays(self) -> Vectors:
        x, y = np.meshgrid(*(np.arange(n, dtype=np.float32) - (n - 1) / 2 for n in self.size))
        rays = apply(self.axes.T, np.array([x, y, np.full_like(x, self.focal_length)]))
        return rays / np.sqrt(dot(rays, rays))

    def window(self, points: np.ndarray) -> Window | None:
        """The pixels that the points' hull can cover, so that each solid meets only a few rays."""
        seen = (points - self.eye) @ self.axes.T
        pixels = seen[:, :2] / np.maximum(seen[:, 2:], 1e-3) * self.focal_length + self.size / 2
        low, high = (np.clip(p, 0, self.size).astype(int) for p in (pixels.min(0) - 2, pixels.max(0) + 2))
        return np.s_[low[1] : high[1], low[0] : high[0]] if (high > low).all() else None


@np.errstate(invalid="ignore", divide="ignore")
def render(shot: Shot, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
    """The (height, width, 3) picture from 0 to 1, and the label at each pixel."""
    camera = Camera(shot, width, height)
    rays, eye = camera.rays(), column(camera.eye)
    depth = np.full((height, width), FAR, np.float32)
    gloss, labels = np.zeros_like(depth), np.zeros(depth.shape, np.uint8)
    colour, normal = np.zeros_like(rays), np.zeros_like(rays)
    for solid in shot.solids:
        if (window := camera.window(solid.corners)) is None:
            continue
        distance, point = solid.hit(eye, rays[:, *window])
        nearest = distance < depth[window]
        layers = (depth, gloss, labels, colour, normal)
        for layer, value in zip(
            layers, (distance, solid.gloss, solid.label, *solid.surface(point)), strict=True
        ):
            np.copyto(layer[..., *window], value, where=nearest)

    sun = np.array(shot.sun) / np.linalg.norm(shot.sun)
    daylight = _sunlit(shot, camera, sun, eye + depth * rays + 0.02 * normal)
    halfway = column(sun) - rays
    shine = gloss * (dot(normal, halfway) / np.sqrt(dot(halfway, halfway))).clip(0.5, 1) ** 24
    direct = column([0.72, 0.65, 0.52]) * daylight * dot(normal, column(sun)).clip(0)
    picture = colour * (column(shot.ambient) * (0.88 + 0.12 * normal[1]) + direct) + shine * daylight
    if shot.backdrop is not None:
        picture = np.where(depth < FAR, picture, shot.backdrop(rays))
    return np.ascontiguousarray(picture.transpose(1, 2, 0)), labels


def _sunlit(shot: Shot, camera: Camera, sun: np.ndarray, points: Vectors) -> np.ndarray:
    """1 in the sun and 0 in shadow, with a soft edge. Shadows fall on whatever stands above y = 0."""
    lit = np.ones(points.shape[1:], np.float32)
    for solid in shot.solids:
        corners = solid.corners
        window = camera.window(np.r_[corners, corners - corners[:, [1]] / sun[1] * sun])
        if window is not None and corners[:, 1].max() > 0.1:
            lit[window] *= np.isnan(solid.hit(points[:, *window], column(sun))[0])
    return cv2.GaussianBlur(lit, (0, 0), lit.shape[1] / 300)

"""Beetles among pebbles, from above. They rest and the leaves move, so motion alone cannot find them."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
import textures as tx
from matplotlib.colors import to_rgb
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import gaussian_filter1d

WIDTH = 512
HEIGHT = 384
N_FRAMES = 192
N_PEBBLES = 150
SPRITE_SIDE = 64  # pixels; room for the longest leaf
FINE = 4  # sprites are drawn this many times larger, against jagged edges
SUN = np.array([0.6, 0.8])  # the way that shadows fall
STRIDE = 11  # pixels that a beetle walks while its legs swing to and fro

ROUTES = [
    [(0, 70, 70), (50, 170, 110), (80, 226, 150), (140, 226, 150), (191, 300, 70)],
    [(0, 330, 250), (30, 290, 220), (70, 240, 166), (125, 240, 166), (191, 130, 250)],
    [(0, 440, 80), (135, 440, 80), (165, 410, 130), (191, 430, 180)],
    [(0, 60, 230), (40, 90, 310), (55, 120, 325), (191, 120, 325)],
    [(0, 460, 330), (60, 360, 320), (110, 331, 300), (150, 250, 290), (191, 220, 340)],
    [(0, 324, 319), (191, 324, 319)],
]
"""Each beetle's frame, x and y at its waypoints. The first two rest head to head. The last never moves."""


class Leaf(NamedTuple):
    colour: str
    length: float
    start: tuple[float, float]
    velocity: tuple[float, float]
    """In pixels a frame."""
    height: float
    """How far from it its shadow falls, in pixels."""


LEAVES = [
    Leaf("#c8862b", 44, (10, 10), (2.5, 0.2), 26),
    Leaf("#6f9138", 40, (120, 200), (1.9, 0.15), 22),
    Leaf("#b5532c", 38, (-110, 130), (3.0, 0.55), 30),
    Leaf("#d1b040", 46, (-60, 325), (2.4, -0.6), 24),
    Leaf("#85963a", 36, (300, 140), (1.7, -0.5), 28),
]


def frames(rng: tx.Rng) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each picture, from 0 to 1, with the beetles' labels."""
    ground = _ground(rng)
    walks = [_walk(route, rng) for route in ROUTES]
    sizes = rng.uniform(0.92, 1.08, len(ROUTES))
    leaves = [_leaf_sprite(leaf) for leaf in LEAVES]
    for frame in range(N_FRAMES):
        picture = ground.copy()
        labels = np.zeros((HEIGHT, WIDTH), np.uint8)
        for label, (walk, size) in enumerate(zip(walks, sizes, strict=True), 2):
            x, y, heading, walked = walk[frame]
            sprite, body = _beetle_sprite(np.sin(2 * np.pi * walked / STRIDE))
            _shade(picture, _placed(body, (x, y) + 2 * SUN, heading, size), blur=1.3)
            _lay(picture, _placed(sprite, (x, y), heading, size))
            labels[_placed(body, (x, y), heading, size) > 0.5] = label
        for number, (leaf, sprite) in enumerate(zip(LEAVES, leaves, strict=True)):
            sway = np.sin(frame / 13 + 2 * number)
            place = np.array(leaf.velocity) * frame + leaf.start + np.array([0, 9 * sway])
            heading = number + (-1) ** number * frame / 35 + 0.4 * sway
            _shade(picture, _placed(sprite[..., 3], place + leaf.height * SUN, heading), blur=2.5)
            placed = _placed(sprite, place, heading)
            _lay(picture, placed)
            labels[placed[..., 3] > 0.5] = 0
        yield picture, labels


def _ground(rng: tx.Rng) -> np.ndarray:
    """Sand with pebbles, of which some are as large and as dark as a beetle."""
    picture = tx.weathered(rng, tx.ramp(tx.noise(rng, HEIGHT, WIDTH), {-3: "#b3a184", 3: "#d8c9aa"}), 0.04)
    colours = ["#8b8884", "#a7a198", "#e3ddd0", "#9c8468", "#77706a", "#575a5e", "#b9a58c"]
    y, x = np.mgrid[-1 : 1 : SPRITE_SIDE * 1j, -1 : 1 : SPRITE_SIDE * 1j] * SPRITE_SIDE / 2
    for _ in range(N_PEBBLES):
        radius = rng.uniform(4, 13)
        bearing = np.arctan2(y, x)
        lumps = 1 + sum(
            rng.uniform(0, 0.3 / lobes) * np.cos(lobes * bearing + rng.uniform(0, 7)) for lobes in (2, 3, 4)
        )
        reach = np.hypot(x, y) / (radius * lumps)
        cover = ((1 - reach) * radius + 0.5).clip(0, 1)
        light = 1 - 0.18 * reach**2 - 0.2 * (x * SUN[0] + y * SUN[1]) / radius
        stone = tx.weathered(rng, tx.plain(rng.choice(colours), SPRITE_SIDE, SPRITE_SIDE), 0.05)
        sprite = np.dstack([stone * (light * cover)[..., None], cover]).astype(np.float32)
        place = rng.uniform(0, (WIDTH, HEIGHT))
        _shade(picture, _placed(sprite[..., 3], place + 2.5 * SUN), blur=1.5)
        _lay(picture, _placed(sprite, place))
    return picture


def _walk(route: list[tuple[int, int, int]], rng: tx.Rng) -> np.ndarray:
    """For each frame: x, y, the heading in radians and the distance walked."""
    waypoints = np.array(route, float)
    path = PchipInterpolator(waypoints[:, 0], waypoints[:, 1:])(np.arange(N_FRAMES))
    steps = np.gradient(path, axis=0)
    speed = np.hypot(*steps.T)
    walking = np.flatnonzero(speed > 0.05)
    if not len(walking):
        return np.column_stack([path, np.full(N_FRAMES, rng.uniform(0, np.pi)), speed])
    bearings = np.unwrap(np.arctan2(steps[walking, 1], steps[walking, 0]))
    # A beetle at rest keeps its heading, and turns as it sets off.
    latest = (np.searchsorted(walking, np.arange(N_FRAMES), "right") - 1).clip(0)
    return np.column_stack([path, gaussian_filter1d(bearings[latest], 3), speed.cumsum()])


def _beetle_sprite(swing: float) -> tuple[np.ndarray, np.ndarray]:
    """A beetle that faces +x, and its body without the legs. `swing` is their phase, from -1 to 1."""
    sprite = _blank()
    for side in (-1, 1):
        for pair, (hip, foot) in enumerate([(5, 10), (1, 0), (-3, -9)]):
            reach = foot + 2.2 * swing * side * (-1) ** pair
            _stroke(sprite, "#241a14", [(hip, 3 * side), ((hip + reach) / 2, 8 * side), (reach, 10 * side)])
        _stroke(sprite, "#241a14", [(11, side), (14, 3 * side), (16, 6 * side)])
    body = _blank()
    for colour, x, half_axes in [
        ("#1c1917", 10, (3, 3)),
        ("#2b2320", 6, (4, 5)),
        ("#1f3a3d", -3.5, (9.5, 7)),
        ("#2f5f5c", -3, (7, 4.6)),
    ]:
        for layer in (sprite, body):
            _oval(layer, colour, (x, 0), half_axes)
    for side in (-1, 1):
        _oval(sprite, "#d9772b", (-1, 3.8 * side), (2, 1.6))
    _stroke(sprite, "#101615", [(-12.5, 0), (3, 0)])
    return _coarse(sprite), _coarse(body)[..., 3]


def _leaf_sprite(leaf: Leaf) -> np.ndarray:
    sprite = _blank()
    along = np.linspace(-1, 1, 24)
    edge = np.column_stack([along, 0.5 * (1 - along**2) * (1 - 0.3 * along)]) * leaf.length / 2
    cv2.fillPoly(sprite, [_fine(np.r_[edge, edge[::-1] * (1, -1)])], (*to_rgb(leaf.colour), 1))
    _stroke(sprite, "#6b5526", [(-0.62 * leaf.length, 0), (0.45 * leaf.length, 0)])
    for place in (4, 8, 12, 16):
        tip = 0.8 * edge[place + 3]
        _stroke(sprite, "#8a7334", [tip, (edge[place, 0], 0), tip * (1, -1)])
    return _coarse(sprite)


def _blank() -> np.ndarray:
    """RGBA with premultiplied colours, like every sprite."""
    return np.zeros((FINE * SPRITE_SIDE, FINE * SPRITE_SIDE, 4), np.float32)


def _fine(points: object) -> np.ndarray:
    """From pixels about a sprite's centre to those of its large drawing."""
    return np.round(FINE * (np.array(points) + SPRITE_SIDE / 2)).astype(np.int32)


def _coarse(sprite: np.ndarray) -> np.ndarray:
    return cv2.resize(sprite, (SPRITE_SIDE, SPRITE_SIDE), interpolation=cv2.INTER_AREA)


def _stroke(sprite: np.ndarray, colour: str, points: list) -> None:
    cv2.polylines(sprite, [_fine(points)], False, (*to_rgb(colour), 1), FINE - 1)


def _oval(
    sprite: np.ndarray, colour: str, centre: tuple[float, float], half_axes: tuple[float, float]
) -> None:
    axes = [round(FINE * half) for half in half_axes]
    cv2.ellipse(sprite, _fine(centre).tolist(), axes, 0, 0, 360, (*to_rgb(colour), 1), -1)


def _placed(sprite: np.ndarray, place: object, heading: float = 0, size: float = 1) -> np.ndarray:
    """The sprite on an empty picture."""
    middle = (SPRITE_SIDE - 1) / 2
    transform = cv2.getRotationMatrix2D((middle, middle), -np.degrees(heading), size)
    transform[:, 2] += np.subtract(place, middle)
    return cv2.warpAffine(sprite, transform, (WIDTH, HEIGHT))


def _lay(picture: np.ndarray, placed: np.ndarray) -> None:
    picture *= 1 - placed[..., 3:]
    picture += placed[..., :3]


def _shade(picture: np.ndarray, cover: np.ndarray, blur: float) -> None:
    picture *= 1 - 0.42 * cv2.GaussianBlur(cover, (0, 0), blur)[..., None]

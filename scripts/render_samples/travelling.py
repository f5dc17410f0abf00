"""An animal among near scenery, filmed by a hand-held camera that travels. These are for the benchmarks."""

from functools import partial

import numpy as np
import textures as tx
from raycast import Shot, Solid, body, turn
from scenes import Scene

STONE = {0: "#4d463d", 0.5: "#8d8577", 1: "#c9c2b2"}
LEAVES = {0: "#22361c", 0.5: "#557a38", 1: "#a7b877"}
BARK = {0: "#241a12", 0.5: "#5e4833", 1: "#9a8468"}
COAT = {0: "#4a3524", 0.5: "#97764f", 1: "#dccaa8"}


def _mottled(rng: tx.Rng, stops: dict[float, str], height: int, width: int) -> np.ndarray:
    grain = tx.noise(rng, height, width)
    return tx.ramp(0.5 + 0.22 * (grain - grain.mean()) / grain.std(), stops)


def _slab(skin: np.ndarray, half_size: tuple[float, float, float], centre: tuple[float, ...]) -> Solid:
    return Solid("box", tx.panels(skin, skin, skin), half_size, centre)


def _rocks(rng: tx.Rng) -> list[Solid]:
    places = np.c_[rng.uniform(-6, 6, 16), rng.choice([-4, -2.5, 3, 4, 5], 16)]
    return [
        Solid("ball", _mottled(rng, STONE, 160, 320), size, (x, 0.2, z), turn(*rng.uniform(-40, 40, 3)))
        for (x, z), size in zip(places, rng.uniform(0.4, 1, (16, 3)), strict=True)
    ]


def _trunks(rng: tx.Rng) -> list[Solid]:
    bark, leaves, props = _mottled(rng, BARK, 600, 120), _mottled(rng, LEAVES, 120, 240), []
    for x in np.arange(-7, 7, 1.4):
        radius, z = rng.uniform(0.08, 0.2), rng.choice([-4, 2.5, 3.5, 4.5])
        props.append(Solid("drum", bark, (radius, 3, radius), (x, 3, z)))
        props.append(Solid("ball", leaves, (0.5, 0.35, 0.5), (x + 0.6, rng.choice([0.3, 2.9]), z)))
    return props


def _fence(rng: tx.Rng) -> list[Solid]:
    posts = [_slab(_mottled(rng, BARK, 160, 24), (0.07, 1, 0.07), (x, 1, 4)) for x in np.arange(-7, 7, 0.9)]
    rails = [_slab(_mottled(rng, BARK, 24, 1600), (7, 0.07, 0.03), (0, y, 4.1)) for y in (0.9, 1.7)]
    return posts + rails


def _animal(coat: np.ndarray, stride: float) -> list[Solid]:
    legs = []
    for x, z, phase in [(-0.55, 0.2, 0), (-0.55, -0.2, np.pi), (0.55, 0.2, np.pi), (0.55, -0.2, 0)]:
        swing = turn(roll=22 * np.sin(stride + phase))
        legs.append(Solid("drum", coat, (0.1, 0.45, 0.1), swing @ [0, -0.45, 0] + [x, 0.9, z], swing))
    bob = 0.02 * np.sin(2 * stride)
    trunk = Solid("ball", coat, (0.9, 0.42, 0.35), (0, 1.1 + bob, 0))
    return [trunk, Solid("ball", coat, (0.35, 0.22, 0.2), (0.9, 1.38 - 2 * bob, 0)), *legs]


def _walk(scenery, walk: float, travel: tuple[float, float], rng: tx.Rng) -> Scene:
    """The animal goes `walk` along x, and the camera goes `travel` in x and z while it keeps it in view."""
    props = [
        _slab(_mottled(rng, STONE if scenery is _rocks else LEAVES, 1200, 1800), (16, 0.5, 11), (0, -0.5, 0)),
        _slab(_mottled(rng, LEAVES, 400, 1400), (22, 6, 0.5), (0, 5, -11)),
        *scenery(rng),
    ]
    coat, phases = _mottled(rng, COAT, 100, 200), rng.uniform(0, 2 * np.pi, (2, 3))

    def shot(t: float) -> Shot:
        s, (sway, tremor) = t - 0.5, np.sin(np.outer([9, 17], [1, 1.3, 0.8]) * t + phases)
        eye = np.array([travel[0] * s, 2, 9 + travel[1] * s]) + 0.03 * sway
        target = np.array([0.9 * walk * s, 1.1, 0]) + 0.03 * tremor
        animal = body(2, _animal(coat, 5 * walk * t), (walk * s, 0, 0), turn(10))
        return Shot(eye, target, props + animal, sun=(-0.2, 1, 0.3), ambient=(0.75, 0.75, 0.8))

    return shot


TRAVELLING = {
    f"{scenery.__name__[1:]}_{name}": partial(_walk, scenery, walk, travel)
    for scenery in (_rocks, _trunks, _fence)
    for name, walk, travel in [
        ("alongside", 3.5, (3.5, 0)),
        ("past", 0.9, (-1.2, 0)),
        ("towards", 1.5, (0.8, -1.8)),
    ]
}

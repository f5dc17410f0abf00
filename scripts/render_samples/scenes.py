"""Each scene builds its props once and returns a function from time, 0 to 1, to a shot."""

from collections.abc import Callable

import numpy as np
import textures as tx
from raycast import Shot, Solid, Vectors, body, sample, turn

Scene = Callable[[float], Shot]


def _alike(face: np.ndarray) -> np.ndarray:
    return tx.panels(face, face, face)


def _floor(top: np.ndarray, half_width: float, half_depth: float, z: float = 0, y: float = 0) -> Solid:
    return Solid("box", _alike(top), (half_width, 0.5, half_depth), (0, y - 0.5, z))


def _vehicle(
    rng: tx.Rng, colour: str, half_size: tuple[float, float, float], decks: int, text: str
) -> list[Solid]:
    length, height, width = half_size
    roof = tx.paving(rng, ["#e8e4da", "#c9c6bf", "#aeb2b5"], 3, 7, (40, 48))
    sides = (
        tx.coachwork(rng, colour, 2, decks),
        roof,
        tx.coachwork(rng, colour, round(2 * length), decks, text),
    )
    tyre = tx.weathered(rng, tx.plain("#202124", 64, 64))
    tx.patch(tyre, "#b9bcc2", 0, 0, 1, 0.16)
    wheels = [
        Solid("drum", tyre, (0.5, width + 0.05, 0.5), (x, 0.5, 0), turn(pitch=90))
        for x in (-0.62 * length, 0.62 * length)
    ]
    vent = Solid("box", _alike(roof), (0.3 * length, 0.12, 0.6 * width), (0, 2 * height + 0.5, 0))
    return [Solid("box", tx.panels(*sides), half_size, (0, height + 0.4, 0), gloss=0.15), vent, *wheels]


def _drive(
    label: int, parts: list[Solid], middle: tuple[float, float], heading: float, travel: float, bend: float
) -> list[Solid]:
    """A vehicle that has gone `travel` past `middle` along an arc that turns by `bend` degrees a unit."""
    chord = turn(heading + bend * travel / 2) @ [travel, 0, 0]
    return body(label, parts, (middle[0] + chord[0], 0, middle[1] + chord[2]), turn(heading + bend * travel))


def town_square(rng: tx.Rng) -> Scene:
    """A bus and a van turn past each other, while the camera travels along the square."""
    stones = tx.paving(rng, ["#8d8880", "#9b948a", "#7e7b78", "#a59a8a"], 84, 84, (16, 26))
    props, left = [_floor(stones, 32, 22, z=-4)], -30.0
    while left < 30:
        colour = rng.choice(["#c98f6b", "#dcc59a", "#9db1b3", "#b46a55", "#e0d6c2", "#a9b08c"])
        bays, storeys = rng.integers(3, 5), rng.integers(3, 5)
        half_size = 0.85 * bays, 1.25 * storeys, 3
        centre = left + half_size[0], half_size[1], rng.uniform(-14.5, -12)
        props.append(Solid("box", _alike(tx.facade(rng, colour, storeys, bays)), half_size, centre))
        left += 2 * half_size[0]
    leaves = tx.weathered(rng, tx.mosaic(rng, ["#3f6b2e", "#5b8a3a", "#2f5527"], 128, 256, 700) ** 1.2, 0.2)
    leaves = np.minimum(leaves, np.float32([0.42, 0.58, 0.27]))
    bark = tx.wood(rng, 64, 64, "#33251a", "#6b5238")
    for x in np.arange(-18, 19, 7.2):
        props.append(Solid("drum", bark, (0.15, 1.2, 0.15), (x, 1.2, -7)))
        for offset in rng.normal(0, 0.45, (4, 3)):
            props.append(Solid("ball", leaves, (1, 0.9, 1), offset + np.array([x, 3.1, -7])))
    bus = _vehicle(rng, "#c4302b", (4.2, 1.8, 1.2), 2, "GRASSMANN LINE")
    van = _vehicle(rng, "#2f8f9d", (2.5, 1.05, 1.05), 1, "MEAN SHIFT")

    def shot(t: float) -> Shot:
        s = t - 0.5
        movers = _drive(2, bus, (-1.5, -1.2), -8, 7 * s, -3) + _drive(3, van, (1.6, 5), 192, 6.5 * s, -4.5)
        return Shot((3 + 3 * s, 7.5, 21), (0.5 + 1.2 * s, 2, 0), props + movers, sun=(-0.5, 0.9, 0.6))

    return shot


def tabletop(rng: tx.Rng) -> Scene:
    """A ball, a crate and a drum move over a table before a still camera."""
    planks = tx.wood(rng, 900, 1500, "#6b4526", "#c79a62") * tx.paving(
        rng, ["#fff", "#ddd"], 12, 3, (75, 500)
    )
    tiles = tx.paving(rng, ["#c9d6d5", "#aebfc2", "#e2e2d8", "#8fa9b0"], 14, 26, (36, 54))
    props = [_floor(planks, 11, 7, z=2), Solid("box", _alike(tiles), (11, 4, 0.5), (0, 4, -5))]
    ball = Solid(
        "ball",
        tx.mosaic(rng, ["#1f4e9c", "#3b86c9", "#f0c24b", "#163064"], 300, 600, 520),
        (1.25,) * 3,
        gloss=0.3,
    )
    crate = Solid("box", tx.panels(*(tx.crate(rng, text) for text in ("GOPS", "No. 7", "MODE"))), (1.2,) * 3)
    drum = Solid(
        "drum",
        tx.mosaic(rng, ["#b8322a", "#e0703a", "#6e1e22", "#f2dfb8"], 260, 520, 420),
        (1, 1.4, 1),
        gloss=0.2,
    )

    def shot(t: float) -> Shot:
        rolled = 2.9 * t
        movers = [
            *body(2, [crate], (-0.2 - 2.6 * t, 1.2, -0.9 + 0.4 * t), turn(20 + 55 * t)),
            *body(
                3, [ball], (-3.6 + rolled, 1.25, 2.6), turn(roll=-np.degrees(rolled / 1.25)) @ turn(pitch=30)
            ),
            *body(4, [drum], (4.1 - 1.3 * t, 1.4, -1.6 + 3.4 * t), turn(-70 * t)),
        ]
        return Shot((0, 6.2, 13.5), (0, 1.1, 0), props + movers, sun=(-0.45, 1, 0.55))

    return shot


def orbit(rng: tx.Rng) -> Scene:
    """A satellite tumbles past a spinning planet and its moon, while the camera pans across the stars."""
    stars = tx.nebula(rng, 900, 1600)
    planet, moon = (
        Solid("ball", tx.planet(rng), (3.1,) * 3, gloss=0.1),
        Solid("ball", tx.moon(rng), (1.6,) * 3),
    )
    cells = _alike(tx.paving(rng, ["#27479a", "#4f79d0", "#1a2c66", "#93aee6"], 6, 8, (18, 18)))
    foil = _alike(tx.mosaic(rng, ["#d9a62e", "#a8741a", "#f2d16b", "#6e4a12"], 128, 128, 70))
    satellite = [
        Solid("box", foil, (0.75, 0.85, 0.75), gloss=0.2),
        Solid("drum", foil, (0.45, 0.25, 0.45), (0, 1.1, 0)),
        *(Solid("box", cells, (0.95, 0.7, 0.04), (x, 0, 0)) for x in (-1.7, 1.7)),
    ]

    def sky(rays: Vectors) -> Vectors:
        return sample(stars, 800 - 1300 * rays[0] / rays[2], 450 + 1300 * rays[1] / rays[2])

    def shot(t: float) -> Shot:
        movers = [
            *body(2, [planet], (-4.2 + 0.6 * t, -0.2 - 0.9 * t, -4), turn(roll=18) @ turn(50 * t)),
            *body(3, satellite, (2.2 - 3.4 * t, -1.7 + 0.9 * t, 3), turn(-25 + 45 * t, 18, 22 - 30 * t)),
            *body(4, [moon], (3.2 + 2.2 * t, 3.1 - 1.9 * t, -2), turn(-55 * t, 20)),
        ]
        target = -0.6 + 1.2 * t, 0.3 * t, 0
        return Shot((0, 0, 18), target, movers, (0.6, 0.45, 0.9), backdrop=sky, ambient=(0.42, 0.42, 0.52))

    return shot


SCENES = {"town_square": town_square, "tabletop": tabletop, "orbit": orbit}

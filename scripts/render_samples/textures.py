"""Procedural textures: (height, width, 3) float32 RGB from 0 to 1, with detail at every scale to track."""

import cv2
import numpy as np
from matplotlib.colors import to_rgb

Rng = np.random.Generator


def noise(rng: Rng, height: int, width: int, slope: float = 1.0, stretch: float = 1.0) -> np.ndarray:
    """Tiling noise of unit variance. A steeper slope makes it smoother; stretch draws it out along x."""
    frequency = np.hypot(np.fft.fftfreq(height)[:, None], stretch * np.fft.rfftfreq(width))
    frequency[0, 0] = np.inf
    spectrum = np.fft.rfft2(rng.normal(size=(height, width))) * np.exp(-((frequency / 0.2) ** 2))
    field = np.fft.irfft2(spectrum / frequency**slope, (height, width))
    return (field / field.std()).astype(np.float32)


def ramp(values: np.ndarray, stops: dict[float, str]) -> np.ndarray:
    channels = np.array([to_rgb(colour) for colour in stops.values()]).T
    return np.dstack([np.interp(values, list(stops), channel) for channel in channels]).astype(np.float32)


def plain(colour: str, height: int, width: int) -> np.ndarray:
    return np.full((height, width, 3), to_rgb(colour), np.float32)


def patch(image: np.ndarray, colour: str, left: float, top: float, width: float, height: float) -> None:
    """Paint a rectangle given in fractions of the image."""
    rows, columns = image.shape[:2]
    image[
        round(top * rows) : round((top + height) * rows),
        round(left * columns) : round((left + width) * columns),
    ] = to_rgb(colour)


def write(image: np.ndarray, text: str, colour: str, x: float, y: float, size: float) -> None:
    ink = np.zeros(image.shape[:2], np.uint8)
    corner = round(x * image.shape[1]), round(y * image.shape[0])
    cv2.putText(ink, text, corner, cv2.FONT_HERSHEY_DUPLEX, size, 255, 2, cv2.LINE_AA)
    image += ink[..., None] / 255 * (to_rgb(colour) - image)


def weathered(rng: Rng, image: np.ndarray, strength: float = 0.1) -> np.ndarray:
    grain = noise(rng, *image.shape[:2], slope=0.7)
    return cv2.GaussianBlur(image, (0, 0), 0.8) * (1 + strength * grain[..., None])


def panels(x_face: np.ndarray, y_face: np.ndarray, z_face: np.ndarray) -> np.ndarray:
    """The texture of a box."""
    size = (
        max(face.shape[1] for face in (x_face, y_face, z_face)),
        max(len(face) for face in (x_face, y_face, z_face)),
    )
    return np.hstack([cv2.resize(face, size) for face in (x_face, y_face, z_face)])


def paving(rng: Rng, colours: list[str], rows: int, columns: int, cell: tuple[int, int]) -> np.ndarray:
    """Stones or planks in staggered rows, each of its own shade."""
    stones = np.array([to_rgb(c) for c in rng.choice(colours, rows * columns)]).reshape(rows, columns, 3)
    stones *= rng.normal(1, 0.05, (rows, columns, 1))
    image = stones.repeat(cell[0], 0).repeat(cell[1], 1).astype(np.float32)
    image[:: cell[0]] *= 0.55
    image[:, :: cell[1]] *= 0.55
    for row in np.split(image, rows):
        row[:] = np.roll(row, rng.integers(cell[1]), 1)
    return weathered(rng, image, 0.07)


def wood(rng: Rng, height: int, width: int, dark: str, light: str) -> np.ndarray:
    rings = np.sin(9 * noise(rng, height, width, 2.0, 6)) + noise(rng, height, width, 0.6, 5)
    return weathered(rng, ramp(rings, {-3: dark, 2.5: light}), 0.07)


def facade(rng: Rng, colour: str, storeys: int, bays: int) -> np.ndarray:
    wall = plain(colour, 64 * storeys, 48 * bays)
    for storey, row in enumerate(np.split(wall, storeys)):
        patch(row, "#e9e0cf", 0, 0, 1, 0.05)
        for bay in np.split(row, bays, axis=1):
            shop = storey == storeys - 1
            left, width, height = (0.1, 0.8, 0.68) if shop else (0.27, 0.46, 0.56)
            patch(bay, "#f1ebdd", left - 0.05, 0.2, width + 0.1, height + 0.1)
            patch(bay, rng.choice(["#27384a", "#3b566e", "#1d2833", "#d9b36a"]), left, 0.24, width, height)
            patch(bay, "#cfc6b4", left, 0.24, width, rng.uniform(0, 0.3))
            patch(bay, "#f1ebdd", 0.48, 0.24, 0.04, height)
            if rng.random() < 0.4:
                patch(bay, rng.choice(["#4d7a3a", "#a8453c"]), left - 0.05, 0.76, width + 0.1, 0.1)
    return weathered(rng, wall, 0.06)


def coachwork(rng: Rng, colour: str, windows: int, decks: int, text: str = "") -> np.ndarray:
    side = plain(colour, 90 * decks, 56 * windows)
    for deck in np.split(side, decks):
        for bay in np.split(deck, windows, axis=1):
            patch(bay, "#1b2a38", 0.1, 0.14, 0.8, 0.4)
            patch(bay, rng.choice(["#7795ad", "#c9a27e", "#56748c"]), rng.uniform(0.15, 0.5), 0.3, 0.3, 0.24)
            patch(bay, "#f3e9d2", 0.1, 0.9, 0.25, 0.05)
    write(side, text, "#fff6dd", 0.08, 0.85 / decks, 0.9)
    return weathered(rng, side, 0.11)


def crate(rng: Rng, text: str) -> np.ndarray:
    face = wood(rng, 220, 220, "#94632f", "#edcb92")
    face[::44] *= 0.3
    frame = np.pad(np.zeros((168, 168), bool), 26, constant_values=True)
    face[frame] = wood(rng, 220, 220, "#5e3a1a", "#b98547")[frame]
    for x in (13, 110, 207):
        for y in (13, 207):
            cv2.circle(face, (x, y), 4, (0.15, 0.14, 0.14), -1)
    write(face, text, "#7d1f1a", 0.19, 0.57, 1.5)
    return weathered(rng, face, 0.05)


def mosaic(rng: Rng, colours: list[str], height: int, width: int, n_tiles: int) -> np.ndarray:
    seeds = np.ones((height, width), np.uint8)
    seeds[rng.integers(height, size=n_tiles), rng.integers(width, size=n_tiles)] = 0
    tile = cv2.distanceTransformWithLabels(seeds, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)[1]
    image = np.array([to_rgb(c) for c in rng.choice(colours, n_tiles + 1)], np.float32)[tile]
    image[cv2.morphologyEx(tile.astype(np.uint16), cv2.MORPH_GRADIENT, np.ones((2, 2))) > 0] = 0.88
    return weathered(rng, image, 0.07)


def planet(rng: Rng) -> np.ndarray:
    land = {-2: "#123068", 0: "#2a72b5", 0.15: "#dccb94", 0.4: "#4c8a3f", 1.2: "#7c6a42", 2.2: "#f4f4f4"}
    image = weathered(rng, ramp(noise(rng, 400, 800, 1.35), land), 0.13)
    cloud = (0.9 * noise(rng, 400, 800, 1.1, 2) - 0.5).clip(0, 0.85)[..., None]
    return image + cloud * (1 - image)


def moon(rng: Rng) -> np.ndarray:
    image = ramp(noise(rng, 260, 520, 1.2), {-2: "#7a5a48", 2: "#ead2b4"})
    for x, y, radius in zip(
        rng.integers(520, size=170), rng.integers(260, size=170), rng.integers(3, 12, 170), strict=True
    ):
        ground = image[y, x].copy()
        cv2.circle(image, (x + 1, y + 1), radius + 1, (1.25 * ground).tolist(), -1)
        cv2.circle(image, (x, y), radius, (0.72 * ground).tolist(), -1)
    return weathered(rng, image)


def nebula(rng: Rng, height: int, width: int) -> np.ndarray:
    sky = ramp(noise(rng, height, width, 1.3), {-2: "#070a1c", 0: "#232250", 1.2: "#63356f", 3: "#e09a86"})
    sky += ramp(noise(rng, height, width, 1.3), {0: "#000000", 3: "#0f6272"})
    stars = (rng.random((height, width)) < 0.004) * rng.exponential(2.0, (height, width))
    return weathered(rng, sky, 0.12) + cv2.GaussianBlur(stars.astype(np.float32), (0, 0), 1.1)[..., None]

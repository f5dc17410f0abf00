"""Lambertian heads under a moving light, for the sample, the examples and the tests."""

import numpy as np
from scipy.ndimage import affine_transform, gaussian_filter
from scipy.special import expit

AMBIENT = 0.04
NOISE = 1.0  # grey levels
WALL = 6  # grey levels
WIDEST_LIGHT = np.radians(80)  # from the camera's axis


def render_heads(
    n_people: int = 5, n_lights: int = 32, *, height: int = 96, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Shuffled (N, H, W) uint8 portraits, and the person in each, from 1."""
    rng = np.random.default_rng(seed)
    portraits = []
    for _ in range(n_people):
        normals, albedo = _surface(height, rng)
        portraits.append(_photographed(_shaded(normals, albedo, _lights(n_lights, rng)), rng))
    order = rng.permutation(n_people * n_lights)
    return np.concatenate(portraits)[order], order // n_lights + 1


def render_meeting(
    n_people: int = 4, n_frames: int = 60, *, height: int = 72, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """(F, H, W) uint8 frames of swaying heads under a circling lamp, and their (F, people, 2) x and y."""
    rng, time = np.random.default_rng(seed), np.linspace(0, 2 * np.pi, n_frames)
    tilt = WIDEST_LIGHT * (0.45 - 0.3 * np.cos(time))
    lights = np.stack([np.sin(tilt) * np.cos(2 * time), np.sin(tilt) * np.sin(2 * time), np.cos(tilt)], 1)
    frames, centres = np.zeros((n_frames, 2 * height, round(1.25 * height * n_people))), []
    for person in range(n_people):
        heads = _shaded(*_surface(height, rng), lights)
        sway = np.sin(time[:, None] * rng.uniform(0.5, 2, 2) + rng.uniform(0, 2 * np.pi, 2)) * (0.15, 0.3)
        centres.append(height * (sway + np.array([1.25 * (person + 0.5), 1])))
        for frame, head, centre in zip(frames, heads, centres[-1], strict=True):
            corner = centre[::-1] - np.divide(head.shape, 2)
            frame += affine_transform(head, np.eye(2), -corner, frame.shape, order=1)
    return _photographed(np.maximum(frames, WALL), rng), np.stack(centres, 1)


def _surface(height: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A new person's (3, H, W) normals and (H, W) albedo."""
    y, x = np.meshgrid(np.linspace(-1, 1, height), np.linspace(-0.84, 0.84, height * 5 // 6), indexing="ij")
    depth, albedo = _head(x, y, rng)
    down, across = np.gradient(depth, 2 / height)
    return np.stack([-across, -down, np.ones_like(depth)]) / np.sqrt(1 + across**2 + down**2), albedo


def _shaded(normals: np.ndarray, albedo: np.ndarray, lights: np.ndarray) -> np.ndarray:
    return 255 * albedo * (np.tensordot(lights, normals, 1).clip(0) + AMBIENT)


def _photographed(radiance: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.normal(radiance, NOISE).clip(0, 255).round().astype(np.uint8)


def _lights(count: int, rng: np.random.Generator) -> np.ndarray:
    """(count, 3) Directions along a spiral that starts at the camera."""
    tilt = WIDEST_LIGHT * np.sqrt(np.linspace(0, 1, count))
    turn = rng.uniform(0, 2 * np.pi) + np.arange(count) * np.pi * (3 - np.sqrt(5))
    return np.stack([np.sin(tilt) * np.cos(turn), np.sin(tilt) * np.sin(turn), np.cos(tilt)], 1)


def _head(x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """One person's depth and albedo. Each feature is mirrored about the middle of the face."""

    def bump(across: float, down: float, width: float, height: float, slant: float = 0) -> np.ndarray:
        side = np.abs(x) - across
        return np.exp(-((side / width) ** 2) - ((y - down - slant * side) / height) ** 2)

    def patch(*place: float) -> np.ndarray:
        return expit(16 * (bump(*place) - np.exp(-1)))

    vary = rng.uniform
    eyes, eye_line, nose, mouth = vary(0.24, 0.33), vary(-0.2, -0.08), vary(0.17, 0.3), vary(0.46, 0.58)
    brows, lips, nostrils = eye_line - vary(0.12, 0.2), vary(0.16, 0.28), vary(0.06, 0.11)
    inside = 1 - (x / (vary(0.66, 0.8) * (1 - vary(0.05, 0.2) * y))) ** 2 - (y / vary(0.9, 0.98)) ** 2
    depth = (
        0.6 * np.sqrt(inside.clip(0))
        + vary(0.1, 0.16) * bump(0, nose - 0.06, 0.09, 0.12)
        + 0.07 * bump(0, (nose + eye_line) / 2 - 0.05, 0.07, 0.16)
        + 0.04 * bump(nostrils, nose, 0.06, 0.06)
        - vary(0.04, 0.08) * bump(eyes, eye_line, 0.17, 0.1)
        + vary(0.02, 0.05) * bump(eyes + 0.08, nose, 0.18, 0.16)
        + 0.03 * bump(0, mouth, lips, 0.08)
        + vary(0.02, 0.06) * bump(0, 0.78, 0.2, 0.1)
    )
    grain = gaussian_filter(rng.normal(size=x.shape), len(x) / 96)
    albedo = vary(0.5, 0.85) * (1 + 0.03 * grain / grain.std())
    hair, skin = vary(0.1, 0.3) * (1 + 0.2 * grain / grain.std()), albedo
    for where, paint in (
        (expit(-40 * (y + vary(0.5, 0.72) - vary(0.1, 0.7) * x**2 + vary(-0.2, 0.2) * x)), hair),
        (patch(0, 0.8, vary(0.2, 0.5), 0.2) * (vary() < 0.3), hair),
        (patch(eyes, brows, vary(0.11, 0.16), vary(0.02, 0.04), vary(-0.15, 0.25)), hair),
        (patch(eyes, eye_line, vary(0.09, 0.12), vary(0.035, 0.05)), 0.92),
        (patch(eyes, eye_line, 0.045, 0.045), 0.1),
        (patch(nostrils - 0.01, nose + 0.04, 0.035, 0.02), 0.4 * skin),
        (patch(0, mouth, lips, vary(0.04, 0.07), -0.05), 0.7 * skin),
        (patch(0, mouth, lips, 0.012, vary(-0.12, 0)), 0.3 * skin),
    ):
        albedo = albedo + where * (paint - albedo)
    return depth, albedo * expit(60 * inside - 3)

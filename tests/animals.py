"""Animals of several builds that walk, stop, back up, turn on the spot and groom, with their true poses."""

import cv2
import numpy as np

FINE = 4  # the animals are drawn at so many times the size, and shrunk


def _oval(x, y, length, width):
    turn = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    return np.c_[x + length * np.cos(turn), y + width * np.sin(turn)]


def _strip(x, y, half_width):
    return np.r_[np.c_[x, y + half_width], np.c_[x, y - half_width][::-1]]


def _ellipse(beat):
    return [_oval(0, 0, 0.5, 0.2)]


def _larva(beat):
    return [_oval(0, 0, 0.5, 1 / 6)]


def _pear(beat):
    """Its narrow end leads."""
    outline = _oval(0, 0, 0.5, 0.2)
    outline[:, 1] *= 1 - 0.9 * outline[:, 0]
    return [outline]


def _mouse(beat):
    back = np.linspace(0, 1, 12)
    tail = _strip(-0.45 - 0.75 * back, 0.3 * back**2 * np.sin(beat / 3), 0.03 - 0.015 * back)
    return [_oval(-0.12, 0, 0.38, 0.21), _oval(0.3, 0, 0.2, 0.11), tail]


def _fish(beat):
    back = np.linspace(0, 1, 30)
    half_width = 0.27 * np.sqrt(back) * (1 - back) ** 1.3 + 0.012
    return [_strip(0.35 - back, 0.22 * back**2 * np.sin(beat - 2 * back), half_width)]


def _fly(beat):
    """Now and then it holds out a wing."""
    wings = []
    for angle in (0.2, -0.2 - 1.1 * max(0, np.sin(beat / 9)) ** 4):
        turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        wings.append(_oval(-0.38, 0, 0.38, 0.09) @ turn + (0.1, 0))
    return [_oval(-0.05, 0, 0.42, 0.16), _oval(0.4, 0, 0.1, 0.13), *wings]


BUILDS = {"ellipse": _ellipse, "larva": _larva, "pear": _pear, "mouse": _mouse, "fish": _fish, "fly": _fly}
"""Each gives polygons, in body lengths and facing +x. The nose is at 0.5, and a fish's at 0.35."""

# Each act is its frames, its body lengths forward in a frame, and its degrees of turn in a frame.
ROUTINE = [
    (40, 0.08, 1),
    (15, 0, 0),
    (25, -0.04, 0),
    (20, 0, 9),
    (35, 0.08, -1.5),
    (15, 0, -8),
    (20, -0.04, 0),
]
ROUTINE += [(30, 0.08, 0.5)]


def perform(acts, length, start, heading=0.0):
    """(F, 3) x, y and the heading in degrees."""
    frames, speed, turn = np.transpose(acts)
    headings = heading + np.cumsum(np.repeat(turn, frames.astype(int)))
    steps = length * np.repeat(speed, frames.astype(int)) * np.exp(1j * np.radians(headings))
    path = complex(*start) + np.cumsum(steps)
    return np.c_[path.real, path.imag, headings]


def centred(poses, size):
    """The same poses, round the middle of a picture."""
    low, high = poses[:, :2].min(0), poses[:, :2].max(0)
    return poses + np.r_[(np.array(size) - low - high) / 2, 0]


def cover(polygons, pose, length, size):
    """(H, W) from 0 to 1."""
    angle = np.radians(pose[2])
    turn = length * np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    fine = np.zeros((FINE * size[1], FINE * size[0]), np.uint8)
    for polygon in polygons:
        corners = (polygon @ turn + pose[:2] + 0.5) * FINE - 0.5
        cv2.fillPoly(fine, [np.rint(16 * corners).astype(np.int32)], 255, shift=4)
    return cv2.resize(fine, size, interpolation=cv2.INTER_AREA).astype(np.float32) / 255


def covers(build, poses, length, size):
    """(F, H, W) for one animal."""
    return np.array([cover(BUILDS[build](0.9 * t), pose, length, size) for t, pose in enumerate(poses)])


def filmed(darkness, noise=2.0, ground=190, contrast=-130, flicker=0.0):
    """(F, H, W) uint8, on a floor with some texture."""
    rng = np.random.default_rng(0)
    floor = ground + 20 * cv2.GaussianBlur(rng.normal(size=darkness.shape[1:]), (0, 0), 2)
    frames = np.empty(darkness.shape, np.uint8)
    for frame, dark in zip(frames, darkness, strict=True):
        light = (floor + dark * (ground + contrast - floor)) * (1 + rng.normal(0, flicker))
        frame[:] = (light + noise * rng.standard_normal(dark.shape, np.float32)).clip(0, 255).round()
    return frames


def heading_errors(table, poses):
    """Degrees for each row, against the nearest of the (N, F, 3) true animals."""
    truth = np.asarray(poses)[:, table["frame"]]
    nearest = np.linalg.norm(truth[..., :2] - table[["x", "y"]].to_numpy(), axis=2).argmin(0)
    return np.abs((table["heading"].to_numpy() - truth[nearest, np.arange(len(table)), 2] + 180) % 360 - 180)


def grooming_mouse(acts, size=(200, 160), length=50, rate=25, breathing=0.03, grooming=0.05):
    """(F, H, W) darkness, and (F,) whether it freezes. `acts` are what it does and for how many seconds.

    It can "walk", "creep", "freeze" (breathing faintly), "nod", or move its "paws" within its outline.
    """
    doing = np.repeat([act for act, _ in acts], [round(seconds * rate) for _, seconds in acts])
    speeds = np.select([doing == "walk", doing == "creep"], [1.5, 0.25]) * length / rate
    radius = min(size) / 2 - 0.55 * length
    around = np.cumsum(np.r_[0, speeds[:-1]]) / (2 * radius)
    x = size[0] / 2 + (size[0] / 2 - 0.7 * length) * np.cos(around)
    y = size[1] / 2 + radius * np.sin(around)
    darkness = []
    for frame, act in enumerate(doing):
        pose = np.array([x[frame], y[frame], 90 + np.degrees(around[frame])])
        breath = 1 + breathing * np.sin(2 * np.pi * 2.5 * frame / rate)
        stroke = grooming * np.sin(2 * np.pi * 5 * frame / rate + 1)
        head = _oval(0.3, stroke * (act == "nod"), 0.2, 0.11)
        body = cover([_oval(-0.12, 0, 0.38, 0.21 * breath), head], pose, length, size)
        paws = [_oval(0.08 + stroke * side * (act == "paws"), 0.07 * side, 0.05, 0.04) for side in (1, -1)]
        darkness.append(body - 0.4 * cover(paws, pose, length, size))
    return np.array(darkness), doing == "freeze"

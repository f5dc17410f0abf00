"""Knocks: brief moves of a camera or an arena that otherwise rests, after which it stays in its new place."""

from collections.abc import Sequence

import numpy as np

STIR = 0.0005  # of the picture's long side, in a frame; a slower move is drift
LEAST = 0.004  # of the picture's long side; a smaller move changes no measurement
SUDDEN = 4  # times the usual step, which is the camera's shake
WOBBLE = 0.9  # the quantile of the other steps that stands for a shake which comes and goes
CLEAR = 5  # times that, by which a knock must displace the picture beyond `LEAST`
PAUSE = 5  # frames of rest that part two knocks, and over which the places before and after are taken
RESTLESS = 0.25  # the share of the frames from which a camera counts as moving, and not as knocked
BRIEF = 25, 0.1  # the frames, or else the share of the clip, that a knock may last; a pan takes longer


def find_knocks(cameras: np.ndarray, size: Sequence[int]) -> list[range]:
    """The frames of each, from the first that has moved to the first at rest. `cameras` are (F, 2, 3)."""
    if np.all(cameras == cameras[:1]):
        return []
    points = np.c_[np.array([[1, 1], [1, 3], [3, 1], [3, 3]]) * size[:2] / 4, np.ones(4)]
    places = cameras @ points.T / max(size)
    steps = np.linalg.norm(np.diff(places, axis=0), axis=1).max(1)
    shake = float(np.median(steps))
    moving = 1 + np.flatnonzero(steps > max(SUDDEN * shake, STIR))
    if not 0 < len(moving) <= RESTLESS * len(cameras):
        return []
    knocks = []
    for run in np.split(moving, 1 + np.flatnonzero(np.diff(moving) > PAUSE)):
        before = np.median(places[max(run[0] - PAUSE, 0) : run[0]], axis=0)
        after = np.median(places[run[-1] : run[-1] + PAUSE], axis=0)
        is_brief = run[-1] - run[0] < max(BRIEF[0], BRIEF[1] * len(cameras))
        shift = np.linalg.norm(after - before, axis=0).max()
        if not is_brief or shift <= LEAST:  # the wobble takes a pass over all frames
            continue
        if shift > LEAST + CLEAR * np.quantile(np.r_[np.delete(steps, run - 1), 0], WOBBLE):
            knocks.append(range(run[0], run[-1] + 1))
    return knocks


def poses_after(knocks: list[range], cameras: np.ndarray) -> np.ndarray:
    """(F, 3, 3) from the first frame to each, by the knocks alone."""
    poses = np.tile(np.eye(3), (len(cameras), 1, 1))
    whole = poses.copy()
    whole[:, :2] = cameras
    for knock in knocks:
        before = knock.start - 1
        poses[knock] = whole[knock] @ np.linalg.inv(whole[before]) @ poses[before]
        poses[knock.stop :] = poses[knock[-1]]
    return poses

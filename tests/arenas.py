"""Discs on known paths before a fixed camera, and the result that a faultless run would give."""

from dataclasses import replace

import cv2
import numpy as np

import napari_gops as gops
from napari_gops.objects.divisions import divisions_of
from napari_gops.objects.outlines import Outline, Outlines

SIZE = 200, 160
RADIUS = 7


def walk(*stops):
    """(F, 2) positions, at a steady speed between stops of frame, x and y."""
    frames, x, y = np.transpose(stops)
    every = np.arange(frames[-1] + 1)
    return np.c_[np.interp(every, frames, x, left=np.nan), np.interp(every, frames, y, left=np.nan)]


def render(paths, size=SIZE, radius=RADIUS):
    """(F, H, W) from 0 to 1: how much of each pixel a disc covers. `paths` is (objects, F, 2)."""
    rows, columns = np.indices(size[::-1])
    cover = np.zeros((len(paths[0]), *size[::-1]))
    for frame, places in zip(cover, np.swapaxes(paths, 0, 1), strict=True):
        for x, y in places[np.isfinite(places[:, 0])]:
            np.maximum(frame, (radius + 0.5 - np.hypot(columns - x, rows - y)).clip(0, 1), out=frame)
    return cover


def known_result(paths, video=None, *, drift=0.0, radius=RADIUS, changes=None, parents=None, **fields):
    """Object `i` is motion `i + 2`, with an outline and one track. A grid of background tracks drifts.

    `changes` maps a motion and a frame to fields of its `Outline`.
    """
    paths = np.asarray(paths, float)
    disc = cv2.circle(np.zeros((2 * radius + 1,) * 2, np.uint8), (radius, radius), radius, 1, -1) > 0
    outlines = []
    for index, frame in np.argwhere(np.isfinite(paths[..., 0])).tolist():
        x, y = paths[index, frame].round().astype(int) - radius
        box = x, y, x + len(disc), y + len(disc)
        outline = Outline(frame, index + 2, paths[index, frame], box, disc)
        outlines.append(outline._replace(**(changes or {}).get((index + 2, frame), {})))
    grid = np.mgrid[20:190:40, 20:150:40].reshape(2, -1).T[:, None] + np.zeros(paths.shape[1:]) + drift
    labels = np.r_[np.ones(len(grid)), 2 + np.arange(len(paths))].astype(np.int32)
    result = gops.MotionResult(
        gops.Trajectories.from_array(np.r_[grid, paths]),
        labels,
        np.ones(len(labels), np.float32),
        np.zeros(len(labels), bool),
        gops.MotionSettings(),
        scene="still",
        found_by="background",
        outlines=Outlines.of(outlines),
        divisions=divisions_of(parents or {}, Outlines.of(outlines)),
        **fields,
    )
    return result if video is None else result.with_video(video)


def in_arenas(result, arenas):
    return replace(result, settings=gops.MotionSettings(**{**dict(result.settings), "arenas": arenas}))

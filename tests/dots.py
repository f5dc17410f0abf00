"""Drawn discs, such as nuclei or beads, with their true places."""

import cv2
import numpy as np
from scipy.spatial import KDTree

SIZE = 200, 160


def lattice(spacing, seed=0, size=SIZE, jitter=0.1):
    """(N, 2) places that keep nearly this far apart."""
    x, y = np.meshgrid(*(np.arange(spacing, side - spacing / 2, spacing) for side in size))
    return (
        np.c_[x.ravel(), y.ravel()]
        + np.random.default_rng(seed).uniform(-1, 1, (x.size, 2)) * jitter * spacing
    )


def wander(places, n_frames, step, seed=0):
    """(F, N, 2) random walks."""
    return places + np.random.default_rng(seed).normal(0, step, (n_frames, *places.shape)).cumsum(0)


def draw(paths, radius, contrast=120, ground=40, noise=2, size=SIZE):
    """(F, H, W) uint8. The radius and the contrast are each one number, or one for each disc."""
    rng = np.random.default_rng(1)
    frames = []
    for places in paths:
        layer = np.zeros(size[::-1], np.float32)
        for place, r, c in zip(places, *np.broadcast_arrays(radius, contrast, places[:, 0])[:2], strict=True):
            cover = cv2.circle(
                np.zeros_like(layer, np.uint8),
                np.rint(place * 16).astype(int).tolist(),
                round(r * 16),
                255,
                -1,
                cv2.LINE_AA,
                4,
            )
            layer += (c - layer) * (cover / np.float32(255))
        frames.append(ground + cv2.GaussianBlur(layer, (0, 0), 0.7) + rng.normal(0, noise, layer.shape))
    return np.clip(frames, 0, 255).round().astype(np.uint8)


def followed(result, paths, within):
    """The share of the true places that the disc's commonest object lies on."""
    table = result.to_dataframe()
    names = np.zeros(paths.shape[:2], int)
    for frame, rows in table.groupby("frame"):
        apart, nearest = KDTree(rows[["x", "y"]]).query(paths[frame])
        names[frame] = np.where(apart < within, rows["motion"].to_numpy()[nearest], 0)
    return np.mean([np.bincount(own, own > 0).max() for own in names.T]) / len(paths)

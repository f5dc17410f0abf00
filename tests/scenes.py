"""Flat, textured things moving over a backdrop, with the truth for every pixel."""

from typing import NamedTuple

import cv2
import numpy as np
from clips import texture
from scipy.optimize import linear_sum_assignment

import napari_gops as gops

WIDTH, HEIGHT = 320, 180
QUICK = gops.MotionSettings(tracker=gops.TrackerSettings(n_features=900))


class Thing(NamedTuple):
    label: int
    """0 for scenery."""
    size: tuple
    path: object
    """A function from the frame to the x and y of the top left corner."""
    tint: tuple = (1, 1, 1)


def steady(x, y, vx, vy=0):
    return lambda frame: (x + vx * frame, y + vy * frame)


def film(things, n_frames=30, pan=(0, 0), seed=0):
    """Frames and true masks. Later things are in front, and the backdrop moves by `pan` each frame."""
    rng, backdrop = np.random.default_rng(seed), texture(2 * HEIGHT, 3 * WIDTH, seed)
    skins = [texture(*t.size[::-1], seed + 1 + i) * np.float32(t.tint) for i, t in enumerate(things)]
    frames, masks = [], np.zeros((n_frames, HEIGHT, WIDTH), np.uint8)
    for index in range(n_frames):
        image = shifted(backdrop, np.multiply(pan, index), cv2.BORDER_REFLECT)
        for thing, skin in zip(things, skins, strict=True):
            cover = shifted(np.ones(skin.shape), thing.path(index))
            image = image * (1 - cover) + shifted(skin, thing.path(index))
            masks[index][cover[..., 0] > 0.5] = thing.label
        frames.append(image + rng.normal(0, 1.5, (HEIGHT, WIDTH, 1)))
    return np.clip(frames, 0, 255).astype(np.uint8), masks


def rippled(frames, masks, height):
    """The backdrop as water: each frame, it is pushed about anew by waves of about this many pixels."""
    rng, grid = np.random.default_rng(0), np.dstack(list(np.indices((HEIGHT, WIDTH), np.float32)[::-1]))
    for frame, mask in zip(frames, masks, strict=True):
        waves = rng.normal(0, height, (HEIGHT // 12, WIDTH // 12, 2)).astype(np.float32)
        waves = cv2.resize(waves, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC) * (mask == 0)[..., None]
        yield cv2.remap(frame, grid + waves, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def shifted(image, by, border=cv2.BORDER_CONSTANT):
    return cv2.warpAffine(image.astype(np.float32), np.c_[np.eye(2), by], (WIDTH, HEIGHT), borderMode=border)


def true_labels(tracks, masks):
    """What each track lies on for most of its life; the background is 1."""
    x, y = np.rint(tracks.points).astype(int).T
    votes = np.zeros((len(tracks), max(masks.max(), 1) + 1), int)
    np.add.at(votes, (tracks.track_of_rows(), np.maximum(masks[tracks.frames, y, x], 1)), 1)
    return votes.argmax(1)


def worst_recall(result, masks):
    """The least share of any true motion's tracks that carry the label matched to it."""
    truth = true_labels(result.trajectories, masks)
    counts = np.zeros((truth.max() + 1, max(result.labels.max(), truth.max()) + 1))
    np.add.at(counts, (truth, result.labels), 1)
    assert counts[1].argmax() == 1, "the background must be motion 1"
    rows, columns = linear_sum_assignment(-counts[1:, 1:])
    return (counts[1:, 1:][rows, columns] / counts[1:].sum(1)).min()


def overlap(a, b):
    return (a & b).sum() / (a | b).sum()

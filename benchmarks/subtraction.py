"""The plain script for a still camera: subtract the median, threshold, link the nearest."""

from itertools import count
from pathlib import Path

import cv2
import numpy as np
import tifffile
from identities import Places
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

N_SAMPLES = 25
DEBRIS = 0.2  # of the frame's largest blob
REACH = 2  # in widths of that blob


def grey_frames(path: Path) -> list[np.ndarray]:
    if path.suffix == ".tif":
        stack = tifffile.imread(path)
        return list(((stack - stack.min()) * (255 / np.ptp(stack))).astype(np.uint8))
    capture, frames = cv2.VideoCapture(str(path)), []
    while (frame := capture.read()[1]) is not None:
        frames.append(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY))
    return frames


def subtract(path: Path) -> Places:
    frames = [cv2.GaussianBlur(frame, (5, 5), 0) for frame in grey_frames(path)]
    samples = [frames[index] for index in np.linspace(0, len(frames) - 1, N_SAMPLES).astype(int)]
    empty = np.median(samples, 0).astype(np.uint8)
    threshold, _ = cv2.threshold(
        np.vstack([cv2.absdiff(each, empty) for each in samples]), 0, 1, cv2.THRESH_OTSU
    )
    rows, new_names, names, before = [], count(), np.empty(0, int), np.empty((0, 2))
    for index, frame in enumerate(frames):
        mask = cv2.dilate((cv2.absdiff(frame, empty) > threshold).view(np.uint8), None)
        stats, centres = (column[1:] for column in cv2.connectedComponentsWithStats(mask)[2:])
        area = stats[:, cv2.CC_STAT_AREA]
        centres = centres[area >= DEBRIS * area.max(initial=0)]
        distance = cdist(centres, before)
        near = REACH * np.sqrt(area.max(initial=0))
        pairs = zip(*linear_sum_assignment(np.minimum(distance, near)), strict=True)
        carried = {now: names[then] for now, then in pairs if distance[now, then] < near}
        names = np.array(
            [carried[now] if now in carried else next(new_names) for now in range(len(centres))], int
        )
        rows.append(np.c_[np.full(len(names), index), names, before := centres])
    table = np.vstack(rows)
    return Places(table[:, 0].astype(int), table[:, 1].astype(int), table[:, 2:])

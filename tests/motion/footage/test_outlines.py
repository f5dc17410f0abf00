"""Outlines on a grid of tracks, where the truth is a disc of another colour."""

from dataclasses import replace

import numpy as np
import pytest

import napari_gops as gops
from napari_gops.motion.footage.outlines import outlined
from napari_gops.motion.labelling import Labelling
from napari_gops.progress import Progress

GRASS, RED, BLUE = (70, 140, 60), (200, 40, 40), (40, 60, 200)
POINTS = 10.0 * np.indices((50, 30)).reshape(2, -1).T


def disc(x, y, radius):
    return np.hypot(*(POINTS - (x, y)).T) <= radius


def settle(colours, labels, points=POINTS):
    tracks = gops.Trajectories.from_array(points[:, None].repeat(8, axis=1))
    tracks = replace(tracks, colours=None if colours is None else np.array(colours, np.uint8))
    return outlined(tracks, Labelling(labels, np.full(len(labels), 0.9, np.float32)), Progress())


@pytest.mark.parametrize("radius", [62, 70, 78])
def test_outlines_move_to_where_the_colour_changes(radius):
    truth = 1 + disc(120, 150, 70) + 2 * disc(360, 150, 70)
    labels = 1 + disc(120, 150, radius) + 2 * disc(360, 150, radius)
    settled = settle(np.array([GRASS, RED, BLUE])[truth - 1], labels)
    assert (settled.labels == truth).all()
    assert ((settled.confidence < 0.25) == (labels != truth)).all()


def test_a_camouflaged_body_stays():
    labels = 1 + disc(120, 150, 70) + 2 * disc(360, 150, 10)
    settled = settle([GRASS] * len(POINTS), labels).labels
    assert (settled == labels)[~disc(120, 150, 75) | disc(120, 150, 60)].all()


@pytest.mark.parametrize(
    ("colours", "points"),
    [(None, POINTS), ([RED] * 10, POINTS[:10]), ([RED] * 40, np.zeros((40, 2)))],
    ids=["no colours", "few tracks", "all in one place"],
)
def test_labels_stay_where_there_is_nothing_to_go_by(colours, points):
    labels = 1 + np.arange(len(points)) % 2
    assert (settle(colours, labels, points).labels == labels).all()

"""Exports as the next tool reads them. `scripts/test_exports` installs those tools and runs this."""

from itertools import pairwise

import motmetrics
import numpy as np
import pytest
from arenas import RADIUS, known_result, render, walk
from movement.io import load_poses
from movement.kinematics import compute_speed
from traccuracy.loaders import load_ctc_data, load_geff_data

FPS = 25
INFERRED = 5, 7  # a motion and a frame


@pytest.fixture(scope="module")
def paths():
    """Motion 2 divides into 3 and 4 at frame 5, and motion 5 is lost in frames 3 and 4."""
    paths = np.full((4, 10, 2), np.nan)
    paths[0, :5] = 100, 80
    paths[1, 5:] = 88, 80
    paths[2, 5:] = 112, 80
    paths[3] = walk((0, 20, 30), (9, 47, 30))
    paths[3, 3:5] = np.nan
    return paths


@pytest.fixture(scope="module")
def result(paths):
    video = (255 * render(paths)).astype(np.uint8)
    result = known_result(paths, video, parents={3: 2, 4: 2}, changes={INFERRED: {"inferred": True}})
    return result.rename(2, 'Zoë, "µ"').rename(3, "twin").rename(4, "twin").rename(5, "=1+1")


def test_motmetrics_reads_the_boxes(result, paths, tmp_path):
    result.export(tmp_path / "a.mot.txt")
    boxes = motmetrics.io.loadtxt(tmp_path / "a.mot.txt", "mot15-2D")
    frame, motion = np.array(boxes.index.tolist()).T
    assert len(boxes) == np.isfinite(paths[..., 0]).sum()
    np.testing.assert_array_equal(boxes[["X", "Y"]] + RADIUS, paths[motion - 2, frame - 1])
    assert (boxes[["Width", "Height"]] == 2 * RADIUS + 1).all(axis=None)
    assert boxes.index[boxes.Confidence == 0].tolist() == [(INFERRED[1] + 1, INFERRED[0])]


@pytest.mark.parametrize(("what", "load"), [("ctc", load_ctc_data), ("geff", load_geff_data)])
def test_traccuracy_reads_the_lineage(result, paths, tmp_path, what, load):
    result.export(tmp_path / "01_RES", what)
    tracks = load(str(tmp_path / "01_RES"))
    place = {node: (data["t"], data["x"], data["y"]) for node, data in tracks.graph.nodes(data=True)}
    steps = set()
    outlined = paths.copy()
    outlined[INFERRED[0] - 2, INFERRED[1]] = np.nan  # what is hidden has no mask
    for path in outlined:
        seen = [(frame, *path[frame]) for frame in np.flatnonzero(np.isfinite(path[:, 0]))]
        steps |= set(pairwise(seen))
    division = {((4, 100, 80), (5, 88, 80)), ((4, 100, 80), (5, 112, 80))}
    assert ((2, 26, 30), (5, 35, 30)) in steps  # across the gap
    assert {(place[start], place[end]) for start, end in tracks.graph.edges} == steps | division
    assert [place[node] for node in tracks.get_divisions()] == [(4, 100, 80)]


def test_movement_reads_the_poses(result, paths, tmp_path):
    result.export(tmp_path / "a.movement.csv")
    poses = load_poses.from_dlc_file(tmp_path / "a.movement.csv", fps=FPS).squeeze()
    individuals = poses.position.dims[-1]
    assert poses[individuals].values.tolist() == ['Zoë, "µ"', "twin (3)", "twin (4)", "'=1+1"]
    np.testing.assert_allclose(poses.position.transpose(individuals, "time", "space"), paths)
    np.testing.assert_allclose(poses.time, np.arange(10) / FPS)
    walker = poses.isel({individuals: 3})
    assert walker.confidence[6:9].values.tolist() == [1, 0, 1]
    np.testing.assert_allclose(compute_speed(walker.position)[6:9], 3 * FPS)

import geff
import numpy as np
import pytest
from cells import BIRTH, DAUGHTER, MOTHER, N_FRAMES, RUNNER, SISTER, motion_of, true_labels
from geff.validate.data import ValidationConfig

import napari_gops as gops

ALL_CHECKS = ValidationConfig(graph=True, lineage=True, tracklet=True)


@pytest.fixture(scope="module")
def flat():
    return gops.track_labels(true_labels())


def test_the_graph_goes_through_gaps_and_divisions(tmp_path):
    truth = true_labels(12)
    truth[4][truth[4] == RUNNER] = 0
    result = gops.track_labels(truth, spacing=(2, 1, 1)).calibrated(0.5, "um", 30)
    result.export(tmp_path / "a.geff")
    graph, metadata = geff.read(tmp_path / "a.geff", data_validation=ALL_CHECKS)
    name_of = {motion: name for name, motion in motion_of(result, truth).items()}
    place = {node: (name_of[data["motion"]], data["t"]) for node, data in graph.nodes(data=True)}
    assert set(place.values()) == {(name, t) for t in range(N_FRAMES) for name in np.unique(truth[t])[1:]}
    edges = {(place[start], place[end]) for start, end in graph.edges}
    assert {edge for edge in edges if edge[1] != (edge[0][0], edge[0][1] + 1)} == {
        ((RUNNER, 3), (RUNNER, 5)),
        ((MOTHER, BIRTH - 1), (DAUGHTER, BIRTH)),
        ((MOTHER, BIRTH - 1), (SISTER, BIRTH)),
    }
    assert len(edges) == len(place) - 3
    for node, data in graph.nodes(data=True):
        voxels = np.argwhere(truth[data["t"]] == place[node][0])
        assert [data[key] for key in (*"zyx", "volume")] == pytest.approx([*voxels.mean(0), len(voxels)])
    assert [(axis.name, axis.scale, axis.scaled_unit) for axis in metadata.axes] == [
        ("t", 30, "second"), ("z", 1, "micrometer"), ("y", 0.5, "micrometer"), ("x", 0.5, "micrometer"),
    ]  # fmt: skip


def test_an_earlier_export_is_replaced_whole_and_the_users_files_stay(flat, tmp_path):
    folder = tmp_path / "a.geff"
    flat.calibrated(frame_interval=2).export(folder)
    (folder / "notes.txt").write_text("mine")
    flat.export(folder)
    assert "time" not in geff.read(folder, data_validation=ALL_CHECKS)[1].node_props_metadata
    assert {path.name for path in folder.iterdir()} == {".zattrs", ".zgroup", "nodes", "edges", "notes.txt"}
    (folder / "nodes" / "props" / "phase").mkdir()
    with pytest.raises(ValueError, match="changed since"):
        flat.export(folder)


def test_another_programs_graph_is_not_replaced(flat, tmp_path):
    flat.export(tmp_path / "a.geff")
    geff.write(geff.read(tmp_path / "a.geff")[0], tmp_path / "theirs.geff")
    with pytest.raises(ValueError, match="did not write"):
        flat.export(tmp_path / "theirs.geff")

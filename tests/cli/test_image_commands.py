import numpy as np
import pytest
import tifffile
from portraits import changing_faces, contents, read_rows, write_portraits
from sklearn.metrics import adjusted_rand_score as agreement

import napari_gops as gops
from napari_gops.cli import main
from napari_gops.shapes.synthetic import render_outlines


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_faces_writes_a_table_and_copies_and_lists_strays(tmp_path, capsys):
    write_portraits(tmp_path / "people")
    assert main(["faces", "people", "--copy-to", "sorted"]) == 0
    said = capsys.readouterr().out
    assert "2 clusters among 25 images" in said
    assert "Skipped (not an image): notes.txt" in said
    assert "Unassigned (damaged): cut.png" in said
    cluster = read_rows(tmp_path / "people.clusters.csv")["bob/3.png"]["cluster"]
    assert f"cluster_{cluster}/bob/3.png" in contents(tmp_path / "sorted")


@pytest.mark.parametrize("flags", [[], ["--labels"]])
def test_shapes_takes_a_stack_or_a_label_image(tmp_path, flags):
    images, kind = render_outlines((5, 5))
    labels = np.hstack((images > 127) * np.arange(1, 11, dtype=np.uint8)[:, None, None])
    tifffile.imwrite("shapes.tif", labels if flags else images)
    assert main(["shapes", "shapes.tif", "--clusters", "2", "-o", "out/a.csv", *flags]) == 0
    assert agreement(kind, [row["cluster"] for row in read_rows(tmp_path / "out/a.csv").values()]) == 1


def test_faces_warns_when_the_model_does_not_fit(capsys):
    tifffile.imwrite("party.tif", changing_faces())
    assert main(["faces", "party.tif"]) == 0
    assert "not to be trusted. The method models one pose" in capsys.readouterr().out


def test_a_corrected_clustering_is_kept_aside_and_a_plain_one_is_replaced(tmp_path):
    write_portraits(tmp_path / "people")
    command = ["faces", "people", "--save", "a.gopsc"]
    assert main(command) == main(command) == 0
    gops.load_clusters("a.gopsc").rename(1, "Ann").save("a.gopsc")
    assert main(command) == 0
    assert gops.load_clusters("a.kept1.gopsc").name(1) == "Ann"
    gops.load_clusters("a.gopsc").merge(2, 1).save("a.gopsc")
    assert main(command) == 0
    assert gops.load_clusters("a.kept2.gopsc").labels.max() == 1


def test_a_saved_clustering_is_exported_as_corrected_or_regrouped(tmp_path):
    write_portraits(tmp_path / "people")
    assert main(["faces", "people", "--save", "a.gopsc"]) == 0
    gops.load_clusters("a.gopsc").rename(1, "Ann").save("a.gopsc")
    assert main(["faces", "a.gopsc", "--copy-to", "sorted"]) == 0
    assert len(contents(tmp_path / "sorted/Ann")) == 12
    assert main(["faces", "a.gopsc", "--clusters", "1"]) == 0
    assert {row["cluster"] for row in read_rows(tmp_path / "a.clusters.csv").values()} == {"", "0", "1"}
    assert main(["faces", "a.gopsc", "--lighting", "plain"]) == 1


@pytest.mark.parametrize("inputs", ["people --features rows.csv", "rows.csv"])
def test_features_take_the_place_of_the_pixels_and_are_never_overwritten(tmp_path, inputs):
    names = list(write_portraits(tmp_path / "people"))
    text = "".join(f"{name},{row % 3 * 50 + row / 10}\n" for row, name in enumerate(names))
    (tmp_path / "rows.csv").write_text(text)
    assert main(["faces", *inputs.split(), "-o", "rows.csv"]) == 1
    assert main(["faces", *inputs.split(), "-o", "a.csv"]) == 0
    rows = {name.lstrip("'"): row["cluster"] for name, row in read_rows(tmp_path / "a.csv").items()}
    assert agreement(np.arange(24) % 3, [rows[name] for name in names]) == 1
    assert (tmp_path / "rows.csv").read_text() == text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("faces missing", "does not exist"),
        ("faces people --clusters 40", "40 clusters of 25"),
        ("faces people --copy-to people/sorted", "among the originals"),
        ("faces people -o people/cut.png", ".csv"),
        ("faces people --save people/cut.png", ".gopsc"),
        ("shapes people --stretch 2", "stretch"),
    ],
)
def test_a_mistake_gives_a_message_and_writes_nothing(tmp_path, capsys, arguments, message):
    write_portraits(tmp_path / "people")
    before = contents(tmp_path)
    assert main(arguments.split()) == 1
    assert message in capsys.readouterr().err
    assert contents(tmp_path) == before

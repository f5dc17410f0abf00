import numpy as np
import pytest
import tifffile
from portraits import contents, read_rows, write_portraits
from sklearn.metrics import adjusted_rand_score as agreement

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


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("faces missing", "does not exist"),
        ("faces people --clusters 40", "40 clusters of 25"),
        ("faces people --copy-to people/sorted", "among the originals"),
        ("faces people -o people/cut.png", ".csv"),
        ("shapes people --stretch 2", "stretch"),
    ],
)
def test_a_mistake_gives_a_message_and_writes_nothing(tmp_path, capsys, arguments, message):
    write_portraits(tmp_path / "people")
    before = contents(tmp_path)
    assert main(arguments.split()) == 1
    assert message in capsys.readouterr().err
    assert contents(tmp_path) == before

import doctest

import pytest
from portraits import contents, read_rows, write_portraits

import napari_gops as gops
from napari_gops.io.exports.clusters import folder_names

KINDS = "faces", "shapes", "features"


@pytest.fixture
def result(tmp_path):
    write_portraits(tmp_path / "faces")
    return gops.cluster_faces(tmp_path / "faces")


def test_the_table_accounts_for_every_file(result, tmp_path):
    result.write_csv(tmp_path / "a.csv")
    rows = read_rows(tmp_path / "a.csv")
    assert len(rows) == 26
    ann, bob = ({rows[f"{home}/{n}.png"]["cluster"] for n in range(12)} for home in ("'=ann", "bob"))
    assert sorted([*ann, *bob]) == ["1", "2"]
    assert (rows["cut.png"]["cluster"], rows["cut.png"]["note"]) == ("0", "damaged")
    assert (rows["notes.txt"]["cluster"], rows["notes.txt"]["note"]) == ("", "not an image")


def test_copies_keep_their_names_and_bytes(result, tmp_path):
    originals = contents(tmp_path / "faces")
    result.copy_files(tmp_path / "sorted")
    homes = {0: "unassigned", 1: "cluster_1", 2: "cluster_2"}
    assert contents(tmp_path / "sorted") == {
        f"{homes[label]}/{name}": originals[name]
        for name, label in zip(result.names, result.labels, strict=True)
    }
    assert contents(tmp_path / "faces") == originals


def test_no_export_overwrites_anything(result, tmp_path):
    before = contents(tmp_path)
    with pytest.raises(ValueError, match="among the originals"):
        result.copy_files(tmp_path / "faces/sorted")
    with pytest.raises(FileExistsError, match="in use"):
        result.copy_files(tmp_path)
    with pytest.raises(ValueError, match=r"End it in \.csv"):
        result.write_csv(tmp_path / "faces/bob/0.png")
    assert contents(tmp_path) == before


def test_a_cancelled_copy_leaves_no_copies_and_can_be_run_again(result, tmp_path):
    progress = gops.Progress(lambda _, done, total: done == 5 and progress.cancel())
    with pytest.raises(gops.Cancelled):
        result.copy_files(tmp_path / "sorted", progress)
    assert not any((tmp_path / "sorted").iterdir())
    result.copy_files(tmp_path / "sorted")
    assert len(contents(tmp_path / "sorted")) == 25


@pytest.mark.parametrize(
    ("names", "folders"),
    [
        (("Ann Ø", "=Bo"), {"Ann Ø", "=Bo"}),
        (("../up", "a:b."), {"_up", "a_b"}),
        (("ann", "ANN"), {"ann", "ANN_2"}),
        (("Unassigned", "nul"), {"Unassigned_1", "_nul"}),
        (("cluster_2", ""), {"cluster_2_1", "cluster_2"}),
    ],
)
def test_folders_take_the_names_as_far_as_is_safe(names, folders):
    named = {cluster: name for cluster, name in enumerate(names, 1) if name}
    assert set(folder_names([1, 2], named).values()) == {"unassigned", *folders}


def test_names_reach_the_table_as_text(result, tmp_path):
    result.rename(result.labels[0], "=Ann").write_csv(tmp_path / "a.csv")
    assert read_rows(tmp_path / "a.csv")["'=ann/0.png"]["cluster_name"] == "'=Ann"


@pytest.mark.parametrize("name", ["ClusterResult", "GOPSMeanShift", *(f"cluster_{kind}" for kind in KINDS)])
def test_the_example_in_the_docstring_holds(name):
    (example,) = (test for test in doctest.DocTestFinder().find(getattr(gops, name)) if test.examples)
    assert not doctest.DocTestRunner().run(example).failed

import numpy as np
import pandas as pd
import pytest
from portraits import write_portraits
from sklearn.metrics import adjusted_rand_score as agreement

import napari_gops as gops
from napari_gops.io.stills.feature_tables import as_feature_table

ROWS = [[1.5, -2], [3, 4000], [5, 6.25]]
NAMES = ["1.png", "b c.png", "=é.png"]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("1.5,-2\n3,4000\n5,6.25\n", None),
        ("# from numpy\n1.5e+00 -2\n3 4e3\n5 6.25\n", None),
        ("0,1\n1.5,-2\n3,4000\n5,6.25\n", None),
        (",0,1\n0,1.5,-2\n1,3,4000\n2,5,6.25\n", ["0", "1", "2"]),
        ("1.png,1.5,-2\nb c.png,3,4000\n'=é.png,5,6.25", NAMES),
        ('"a","b"\n"1.png",1.5,-2\n"b c.png",3,4000\n"=é.png",5,6.25\n', NAMES),
        (
            "\ufeffMy cells;;\r\n\r\na;b;File\r\n1,5;-2;1.png\r\n3;4000;b c.png\r\n;;\r\n5;6,25;=é.png\r\n",
            NAMES,
        ),
        ("label\tkind\ta\tb\n7\tx\t1.5\t-2\n8\tx\t3\t4000\n9\ty\t5\t6.25\nTotal\t\t9\t9\n", ["7", "8", "9"]),
    ],
)
def test_a_table_as_programs_and_people_save_it(tmp_path, text, names):
    (tmp_path / "a.csv").write_bytes(text.encode())
    table = as_feature_table(tmp_path / "a.csv")
    assert (table.rows.tolist(), table.names) == (ROWS, names)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no numbers"),
        ("name\nann\nbob\n", "no numbers"),
        ("a,b\n1,2\n3\n5,6\n", "Line 3 has 1 of 2"),
        ("a,b\n1,2\n3,4 cm\n5,6\n", "Line 3, b: '4 cm'"),
        ('a,b\n1.5,"2,000"\n3,4\n', "thousands"),
    ],
)
def test_an_unclear_table_names_its_cause(tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        as_feature_table(tmp_path / "a.csv")


def test_embeddings_of_any_length_are_grouped_in_clusters_of_any_size(tmp_path):
    rng, truth = np.random.default_rng(0), np.repeat([1, 2, 3, 4], [80, 20, 8, 4])
    rows = (rng.normal(size=(5, 128))[truth] + rng.normal(0, 0.7, (112, 128))) * rng.uniform(1, 5, (112, 1))
    np.save(tmp_path / "a.npy", rows)
    result = gops.cluster_features(tmp_path / "a.npy")
    assert result.labels.tolist() == truth.tolist()
    assert "cosine" in result.notes()[0]


def test_a_column_in_large_units_does_not_drown_the_others():
    rng, truth = np.random.default_rng(0), np.arange(60) % 2
    table = {"area": rng.normal(900, 50, 60), "solidity": truth / 2 + rng.normal(0, 0.01, 60)}
    assert agreement(truth, gops.cluster_features(table).labels) == 1


@pytest.mark.parametrize("spelling", ["{}.png", "C:\\photos\\{}.png", "{}"])
def test_rows_find_their_files_by_name_in_any_order(tmp_path, spelling):
    names = list(write_portraits(tmp_path))[::-1]
    values = np.where(np.arange(24) % 2, 9.0, 0) + np.linspace(0, 1, 24)
    values[1] = np.nan
    table = pd.DataFrame({"x": values}, [spelling.format(name[:-4]) for name in names])
    result = gops.cluster_features(table[1:], images=tmp_path)
    labels = dict(zip(result.names, result.labels, strict=True))
    assert agreement(np.arange(22) % 2, [labels[name] for name in names[2:]]) == 1
    assert (result.unassigned[names[0]], result.unassigned[names[1]]) == (
        "no features",
        "a feature is missing",
    )


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (np.ones((3, 2)), "3 rows of features for 25 images"),
        ({"file": ["x.png"], "a": [1]}, "named x.png, but"),
        ({"file": ["0.png"], "a": [1]}, "one image alone"),
        (np.ones(25), "a row for each image"),
    ],
)
def test_rows_that_cannot_be_matched_are_refused(tmp_path, table, message):
    write_portraits(tmp_path)
    with pytest.raises(ValueError, match=message):
        gops.cluster_features(table, images=tmp_path)


@pytest.mark.parametrize(
    "table",
    [
        {"label": [6, 5, 4, 3, 2, 1], "a": [9, 1, 9, 1, 9, 1]},
        {"a": [0, 1, 9, 1, 9, 1, 9]},  # the background first, as napari has it
        {"a": [1, 9, 1, 9, 1, 9]},
    ],
)
def test_rows_find_their_objects(table):
    result = gops.cluster_features(table, images=np.kron([[1, 2, 3], [4, 5, 6]], np.ones((3, 3), int)))
    assert result.labels.tolist() == [1, 2] * 3


def test_more_kinds_than_can_be_found_bring_a_note():
    rng = np.random.default_rng(0)
    rows = np.repeat(rng.normal(size=(120, 64)), 4, axis=0) + rng.normal(0, 0.3, (480, 64))
    assert "the most that are looked for" in gops.cluster_features(rows).notes()[0]

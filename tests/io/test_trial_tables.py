"""A table of trials, as spreadsheets save it, and whose its rows are."""

from pathlib import Path

import pytest

import napari_gops as gops
from napari_gops.io.trial_tables import write_trials
from napari_gops.runs.trials import Recording, assigned, own_trials, unmatched, unmatched_arenas

TRIALS = (
    gops.Trial(file="é.mp4", arena="A1", start=1.5, length=90, columns={"group": "-/-", "dose": "0.5"}),
    gops.Trial(file="007", columns={"group": "NA", "dose": "007"}),
)


def read(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return gops.read_trials(tmp_path / "t.csv")


@pytest.mark.parametrize(
    "text",
    [
        "file,arena,start,length,group,dose\né.mp4,A1,1.5,90,-/-,0.5\n007,,,,NA,007\n",
        "\ufeff File ;WELL;Start (s);Length (min);group;dose;\r\né.mp4;A1;1,5;1,5;-/-;0,5;\r\n;;;;;;\r\n"
        "007;;;;NA;007",
        "Study 3\n\n\tfile name\tarena\tstart\tlength\tgroup\tdose\n"
        "\te\u0301.mp4 \tA1\t0:01.5\t0:01:30\t'-/-\t0.5\n\t007\t\t\t\tNA\t007\n",
    ],
)
def test_it_reads_the_same_however_it_was_saved(tmp_path, text):
    assert read(tmp_path, text) == TRIALS


def test_what_is_written_reads_back(tmp_path):
    write_trials(tmp_path / "t.csv", TRIALS)
    assert gops.read_trials(tmp_path / "t.csv") == TRIALS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("mouse,group\n1,a", "No column is headed"),
        ("file,group,Group\na,b,c", "Two columns"),
        ("file,arena\na,A1\nA,a01", "Rows 2 and 3 are both for"),
        ("file,start\na,soon", "Row 2: “soon” is no start"),
        ("file,start\na,1,5", "Row 2: “5” is in a column without a heading"),
        ('file,length\na,"1,200"', "may group thousands"),
        ("file;length\na;1.200", "may group thousands"),
        ("file,group", "only headings"),
        ("file\né".encode("cp1252"), "not UTF-8"),
    ],
)
def test_what_is_ambiguous_is_named(tmp_path, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(tmp_path, text)


def test_rows_find_their_files_and_the_rest_are_named():
    files = "day1/a.mp4", "day2/a.mp4", "day1/Cells.ome.tif", "day1/lone.avi"
    names = r"D:\lab\day2\a.mp4", "day1/A", "cells", "lone.mp4"
    trials = [gops.Trial(file=name) for name in names]
    rows = assigned(trials, [Recording((Path("/data", file),)) for file in files])
    assert rows == [[1], [0], [2], []]
    assert unmatched(trials, rows, list(files)) == [
        "These rows of the trials match no file: lone.mp4.",
        "These files have no row in the trials: day1/lone.avi.",
    ]


def test_two_spellings_of_one_file_are_refused():
    trials = [gops.Trial(file="a"), gops.Trial(file="a.mp4")]
    recording = Recording((Path("a.mp4"),))
    with pytest.raises(ValueError, match="two rows for a"):
        own_trials(trials, assigned(trials, [recording])[0], recording)


def test_arenas_without_a_row_and_rows_without_an_arena_are_named():
    named = unmatched_arenas([gops.Trial(arena="a01"), gops.Trial(arena="E7")], ["A1", "A10"])
    assert [line.rpartition(": ")[2] for line in named] == ["E7.", "A10."]

import zipfile

import numpy as np
import pytest

from napari_gops.io.saved.archive import read_arrays, write_arrays
from napari_gops.io.saved.journal import FolderJournal
from napari_gops.progress import Progress

WINDOWS = [{"a": np.arange(6).reshape(2, 3) + number, "b": np.array(number)} for number in range(3)]


def kept(folder):
    return [
        {name: a.tolist() for name, a in w.items()}
        for w in FolderJournal(folder / "a.gops", "r").kept("step")
    ]


@pytest.fixture
def parts(tmp_path):
    journal = FolderJournal(tmp_path / "a.gops", "r")
    for window in WINDOWS:
        journal.keep("step", window)
    return sorted(tmp_path.rglob("*.part"))


def test_no_flipped_bit_gives_an_error_or_a_wrong_window(tmp_path, parts):
    whole, data = kept(tmp_path), parts[1].read_bytes()
    assert [window["b"] for window in whole] == [0, 1, 2]
    for place in range(len(data)):
        parts[1].write_bytes(data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :])
        assert kept(tmp_path) in (whole, whole[:1])


@pytest.mark.parametrize(
    "damage",
    [
        lambda arrays: {},
        lambda arrays: arrays | {"b": None},
        lambda arrays: arrays | {"a": arrays["a"].reshape(3, 2)},
        lambda arrays: arrays | {"a": arrays["a"].view(float)},
        lambda arrays: dict(reversed(arrays.items())),
    ],
)
def test_a_sound_archive_of_other_arrays_is_done_again_and_replaced(tmp_path, parts, damage):
    whole = kept(tmp_path)
    with zipfile.ZipFile(parts[1]) as archive:
        arrays = read_arrays(archive)
    with zipfile.ZipFile(parts[1], "w") as archive:
        write_arrays(archive, damage(arrays), Progress())
    journal = FolderJournal(tmp_path / "a.gops", "r")
    assert len(list(journal.kept("step"))) == 1
    journal.keep("step", WINDOWS[1])
    assert kept(tmp_path) == whole


def test_one_window_is_not_taken_for_another(tmp_path, parts):
    parts[2].replace(parts[1])
    assert len(kept(tmp_path)) == 1


def test_a_run_goes_on_where_no_window_can_be_kept(tmp_path):
    (tmp_path / ".a.gops.windows").touch()
    FolderJournal(tmp_path / "a.gops", "r").keep("step", WINDOWS[0])
    assert kept(tmp_path) == []

"""A name matches whether or not its accents are stored apart from their letters."""

from itertools import product
from unicodedata import normalize

import numpy as np
import pytest
import tifffile
from PIL import Image

import napari_gops as gops
from napari_gops.runs.cluster_edits import choose

forms = pytest.mark.parametrize(("stored", "typed"), list(product(["NFC", "NFD"], repeat=2)))


@forms
def test_rows_of_features_find_their_images_which_can_be_chosen_by_name(tmp_path, stored, typed):
    names = [f"{who}/{who}_{number}" for who in ("anna", "zoë", "한글") for number in range(8)]
    rows = np.repeat(10 * np.eye(3), 8, axis=0) + np.random.default_rng(0).normal(0, 0.1, (24, 3))
    for name in names:
        path = tmp_path / "images" / normalize(stored, f"{name}.png")
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (16, 16)).save(path)
    lines = [
        ",".join([normalize(typed, name), *map(str, row)]) for name, row in zip(names, rows, strict=True)
    ]
    (tmp_path / "a.csv").write_text("\n".join(["file,a,b,c", *lines[::-1]]), encoding="utf-8")
    result = gops.cluster_features(tmp_path / "a.csv", images=tmp_path / "images")
    by_folder = result.labels.reshape(3, 8)
    assert sorted(by_folder[:, 0]) == [1, 2, 3] and (by_folder == by_folder[:, :1]).all()
    moved = result.assign([normalize(typed, "zoë/zoë_3.png")], result.labels[0])
    assert np.flatnonzero(moved.labels != result.labels).tolist() == [11]


def test_a_space_that_does_not_break_is_a_space():
    assert choose(["at 9 AM.png"], ["a.png", "at 9\N{NARROW NO-BREAK SPACE}AM.png"]).tolist() == [False, True]


def test_two_images_that_differ_only_in_that_are_told_apart():
    names = [normalize(form, "é.png") for form in ("NFC", "NFD")]
    assert choose([names[1]], names).tolist() == [False, True]


@forms
def test_a_channel_is_picked_by_name(tmp_path, stored, typed):
    data = np.broadcast_to(np.uint8([1, 2])[:, None, None], (5, 2, 8, 8))
    metadata = {"axes": "TCYX", "Channel": {"Name": ["noyau", normalize(stored, "Protéine")]}}
    tifffile.imwrite(tmp_path / "a.ome.tif", data, metadata=metadata)
    assert gops.open_video(tmp_path / "a.ome.tif", channel=normalize(typed, "PROTÉINE"))[0].max() == 2


def test_frames_whose_names_are_in_both_forms_are_one_sequence(tmp_path):
    for number in range(6):
        Image.new("L", (8, 8), number).save(
            tmp_path / normalize(("NFC", "NFD")[number % 2], f"zoë{number}.png")
        )
    stack = gops.open_video(tmp_path)
    assert stack[:, 0, 0].tolist() == list(range(6)) and stack.notes == ()

"""What the measured exports hold. `tests/other_tools` loads them in the tools that they are for."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import tifffile
from arenas import known_result, render, walk

import napari_gops as gops
from napari_gops.cli import main

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def paths():
    """Motion 2 divides into 3 and 4 at frame 5, and motion 5 is lost in frames 3 and 4."""
    paths = np.full((4, 10, 2), np.nan)
    paths[0, :5], paths[1, 5:], paths[2, 5:] = (100, 80), (88, 80), (112, 80)
    paths[3], paths[3, 3:5] = walk((0, 20, 20), (9, 47, 20)), np.nan
    return paths


@pytest.fixture(scope="module")
def result(paths):
    video = (255 * render(paths)).astype(np.uint8)
    return (
        known_result(paths, video, parents={3: 2, 4: 2}).rename(5, "=1+1").rename(3, "twin").rename(4, "twin")
    )


def test_boxes_count_frames_and_pixels_from_1(result, tmp_path):
    result.export(tmp_path / "a.mot.txt")
    assert (tmp_path / "a.mot.txt").read_text().startswith("1,2,94.00,74.00,15.00,15.00,1.000,-1,-1,-1\n")


def test_cell_tracks_have_their_masks_and_their_lineage(result, tmp_path):
    folder = tmp_path / "01_RES"
    known_result(np.full((1, 12, 2), 50), np.zeros((12, 160, 200), np.uint8)).export(folder, "ctc")
    result.export(folder, "ctc")
    assert (folder / "res_track.txt").read_text() == "1 0 4 0\n2 0 2 0\n3 5 9 1\n4 5 9 1\n5 5 9 2\n"
    assert np.array_equal(tifffile.imread(sorted(folder.glob("*.tif"))) > 0, np.asarray(result.masks) > 0)


def test_anothers_masks_are_not_replaced(result, tmp_path):
    tifffile.imwrite(tmp_path / "mask000.tif", np.ones((4, 5), np.uint16))
    with pytest.raises(ValueError, match="did not write"):
        result.export(tmp_path, "ctc")


def test_a_name_stays_text_in_every_table(result, tmp_path):
    result = result.with_analysis(
        zones={"+z": [(0, 0), (60, 0), (60, 60)]}, lines={"-l": [(25, 0), (25, 60)]}
    )
    for what in ("objects", "summary", "bins", "visits", "crossings", "pairs", "measurements"):
        result.export(tmp_path / f"a.{what}.csv")
        table = pd.read_csv(tmp_path / f"a.{what}.csv").select_dtypes(exclude="number").stack()
        assert "'=1+1" in set(table)
        assert not table.str.match(r"[=+\-@]").any()


def test_a_set_up_serves_a_batch_and_gives_one_table(tmp_path):
    runs = [tmp_path / name for name in ("=a.gops", "b.gops")]
    for run, end in zip(runs, (50, 80), strict=True):
        known_result([walk((0, 20, 20), (10, end, 20))]).save(run)
    (tmp_path / "set-up.json").write_text('{"analysis": {"lines": {"gate": [[60, 0], [60, 99]]}}}')
    flags = [
        "--settings",
        tmp_path / "set-up.json",
        "--pixel-size",
        2,
        "--unit",
        "cm",
        "-o",
        tmp_path / "out",
    ]
    assert main(list(map(str, ["segment", *runs, "-e", "summary,crossings,heatmap", *flags]))) == 0
    table = pd.read_csv(tmp_path / "out" / "all-files.summary.csv")
    assert table[["file", "distance", "length_unit", "backward_gate"]].to_numpy().tolist() == [
        ["'=a.gops", pytest.approx(60), "cm", 0],
        ["b.gops", pytest.approx(120), "cm", 1],
    ]
    assert pd.read_csv(tmp_path / "out" / "all-files.crossings.csv")["file"].tolist() == ["b.gops"]


def test_the_stack_without_drift_keeps_its_planes_values_and_units(tmp_path):
    still = np.random.default_rng(0).integers(60_000, size=(3, 2, 160, 200), dtype=np.uint16)
    units = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "PhysicalSizeZ": 2.0, "TimeIncrement": 30.0}
    metadata = {"axes": "TZCYX", "Channel": {"Name": ["DAPI", "GFP"]}, **units}
    tifffile.imwrite(
        tmp_path / "a.ome.tif", np.stack([np.roll(still, t, axis=-1) for t in range(4)]), metadata=metadata
    )
    video = gops.open_video(tmp_path / "a.ome.tif", channel="GFP", plane=1)
    result = known_result(np.empty((0, 4, 2)), video, drift=walk((0, 0, 0), (3, 3, 0)))
    result = replace(result, found_by="feature tracks")  # whose drift is exact, so that no value is blended
    result.export(tmp_path / "a.stabilised.ome.tif")
    result.export(tmp_path / "a.transforms.csv")
    with tifffile.TiffFile(tmp_path / "a.stabilised.ome.tif") as tiff:
        assert (tiff.series[0].axes, tiff.series[0].dtype) == ("TZCYX", np.uint16)
        assert np.all(tiff.asarray()[..., :196] == still[..., :196])
        pixels = tifffile.xml2dict(tiff.ome_metadata)["OME"]["Image"]["Pixels"]
    assert ({name: pixels[name] for name in units}, pixels["Channel"][1]["Name"]) == (units, "GFP")
    assert pd.read_csv(tmp_path / "a.transforms.csv")["shift_x"].tolist() == [0, 1, 2, 3]

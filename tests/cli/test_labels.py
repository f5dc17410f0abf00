"""Label images as the inputs of the command."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from cells import RUNNER, motion_of, true_labels

import napari_gops as gops

FLAT = true_labels()
DEEP = true_labels(12)
BATCH = "segment --labels masks --video clips -e run,summary,geff -o out"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """Two label files, and for each a clip of one grey level."""
    monkeypatch.chdir(tmp_path)
    Path("masks").mkdir()
    Path("clips").mkdir()
    for name, clip, labels, level in ("a_cp_masks", "a", FLAT, 10), ("b_masks", "B.ome", FLAT[:, ::-1], 20):
        tifffile.imwrite(f"masks/{name}.tif", labels)
        tifffile.imwrite(f"clips/{clip}.tif", np.full_like(labels, level), metadata={"axes": "TYX"})


def intensities():
    table = pd.read_csv("out/all-files.summary.csv")
    return table.groupby("file")["intensity_grey"].mean().to_dict()


def test_one_label_file_needs_no_video(command):
    text = command("segment --labels masks/a_cp_masks.tif -e run,masks,ctc --sensitivity 0.9")
    assert "not applied: Sensitivity" in text
    motion_of(gops.load("a_cp_masks.gops"), FLAT)
    command("segment a_cp_masks.gops -o again.tif")
    assert np.array_equal(tifffile.imread("again.tif") > 0, FLAT > 0)
    assert "needs a video" in command("segment --labels masks/a_cp_masks.tif -e overlay", 1)
    for source in "--labels masks/a_cp_masks.tif", "a_cp_masks.gops":
        assert "the input itself" in command(f"segment {source} -o masks/a_cp_masks.tif", 1)


def test_a_batch_matches_videos_by_name_and_redoes_only_what_changed(command):
    assert "2 done" in command(f"{BATCH} -j 2")
    assert intensities() == {"a_cp_masks.tif": 10, "b_masks.tif": 20}
    assert "2 skipped" in command(BATCH)
    tifffile.imwrite("clips/a.tif", np.full_like(FLAT, 30))
    assert "1 done, 1 skipped" in command(BATCH)
    assert intensities() == {"a_cp_masks.tif": 30, "b_masks.tif": 20}
    assert command(f"{BATCH} --pixel-size 2 --unit um").count("without segmenting again") == 2


def test_labels_without_their_video_are_named_and_not_tracked(command):
    Path("clips/a.tif").unlink()
    text = command(BATCH, 1)
    assert "a_cp_masks.tif has no video" in text and "1 done, 0 skipped, 1 failed" in text
    assert "Give --video a folder" in command("segment --labels masks --video clips/B.ome.tif", 1)
    assert "Give --labels too" in command("segment masks --video clips", 1)


def test_labels_may_lie_among_their_videos(command):
    for file in list(Path("masks").iterdir()):
        file.rename(Path("clips", file.name))
    assert "Passed over" not in command(BATCH.replace("masks", "clips"))
    assert intensities() == {"a_cp_masks.tif": 10, "b_masks.tif": 20}


def test_a_mended_run_is_kept_even_if_its_labels_are_renamed(command):
    batch = "segment --labels masks -e run,summary -o out"
    command(batch)
    gops.load("out/a_cp_masks.gops").rename(2, "Ada").save("out/a_cp_masks.gops")
    assert "results come from it" in command(f"{batch} --redo")
    assert "Ada" in Path("out/a_cp_masks.summary.csv").read_text()
    Path("masks/a_cp_masks.tif").rename("masks/c_masks.tif")
    command(batch)
    assert "Ada" in Path("out/c_masks.summary.csv").read_text()


@pytest.mark.parametrize("as_folder", [False, True])
def test_volumes_take_their_z_step_from_the_flag(command, as_folder):
    for name, stack in ("deep", DEEP), ("raw", 7 * DEEP):
        tifffile.imwrite(f"{name}.tif", stack)
        Path(name).mkdir()
        for index, volume in enumerate(stack):
            tifffile.imwrite(f"{name}/t{index:03}.tif", volume)
    inputs = "deep --volumes --video raw" if as_folder else "deep.tif --video raw.tif"
    command(f"segment --labels {inputs} --z-step 1 --pixel-size 0.5 --unit um -e run")
    result = gops.load("deep.gops")
    runner = result.summary().set_index("motion").loc[motion_of(result, DEEP)[RUNNER]]
    assert runner["mean_volume"] == pytest.approx((DEEP == RUNNER).sum() / len(DEEP) / 4)
    assert runner["intensity_grey"] == 7 * RUNNER
    assert "only for 2D" in command(f"segment --labels {inputs} -e mot", 1)
    assert "no z planes" in command("segment --labels masks/b_masks.tif --z-step 2", 1)


def test_a_channel_and_a_plane_are_picked(command):
    tifffile.imwrite("deep.tif", DEEP)
    tifffile.imwrite("raw.tif", np.stack([DEEP, 2 * DEEP], 2), imagej=True, metadata={"axes": "TZCYX"})
    for flags, name, truth in ("", "", DEEP), ("--plane 5", "_plane5", DEEP[:, 5]):
        command(f"segment --labels deep.tif --video raw.tif --channel 1 {flags} -e run")
        result = gops.load(f"deep_channel1{name}.gops")
        runner = result.summary().set_index("motion").loc[motion_of(result, truth)[RUNNER]]
        assert runner.filter(like="intensity").tolist() == [RUNNER, 2 * RUNNER]
    assert "12 planes" in command("segment --labels masks/b_masks.tif --video raw.tif --channel 1", 1)


def test_a_dask_cluster_tracks_labels(command):
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **options) as cluster:
        command(f"{BATCH} --scheduler {cluster.scheduler_address}")
    assert intensities() == {"a_cp_masks.tif": 10, "b_masks.tif": 20}

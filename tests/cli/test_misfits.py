"""What cannot work is refused before the work, and what fails later does not cost it."""

import errno
import os
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from batches import by_file, strip, write_set_up
from clips import sliding_square, write_video

from napari_gops.runs.exports import EXPORTS

pytestmark = pytest.mark.usefixtures("videos")


def test_every_misfit_is_reported_before_any_clip_is_segmented(command, segmented):
    write_video("videos/small.mp4", sliding_square())
    Path("videos/text.mp4").write_text("no video")
    Path("out/b.summary.csv").mkdir(parents=True)
    Path("tracks.csv").write_text("id,frame,x,y\n")
    write_set_up(zones={"end": strip(3, first=37)})
    text = command("segment videos tracks.csv --settings s.json -e summary,masks -o out", code=1)
    before = text[text.index("Checking the files") : text.index("1/1 a.mp4")]
    for cause in ("“end” lies outside", "not a video", "a folder has that name", "masks needs a video"):
        assert cause in before
    assert segmented == ["a.mp4"]
    assert by_file("time_in_end") == {"a.mp4": 3}


@pytest.mark.parametrize("flags", ["-e visits", "-e crossings", "--first-frame 99", "-o c.mp4/out"])
def test_one_clip_is_refused_at_once(command, segmented, flags):
    command(f"segment videos/a.mp4 {flags}", code=1)
    assert not segmented


@pytest.mark.parametrize(
    ("flags", "broken", "saved"),
    [
        ("-e heatmap,summary,run -o out", "heatmap", "out/a.gops"),
        ("-e heatmap,summary -o out", "heatmap", "out/a.gops"),
        ("-e run,summary -o out", "run", "out/a.unexported.gops"),
        ("-e heatmap -o out/paths.svg", "heatmap", "out/paths.unexported.gops"),
    ],
)
def test_a_failed_export_costs_neither_the_run_nor_the_others(
    command, segmented, monkeypatch, flags, broken, saved
):
    def fail(*_):
        raise OSError(errno.EIO, os.strerror(errno.EIO))

    with monkeypatch.context() as patch:
        patch.setitem(EXPORTS, broken, replace(EXPORTS[broken], write=fail))
        assert f"kept in {Path(saved).absolute()}" in command(f"segment videos/a.mp4 {flags}", code=1)
    assert Path("out/a.summary.csv").exists() == ("summary" in flags)
    write_set_up(zones={"start": strip(5)})
    command(f"segment videos/a.mp4 {flags} --settings s.json")
    assert segmented == ["a.mp4"]
    assert not list(Path("out").glob("*.unexported.gops"))
    if "summary" in flags:
        assert round(pd.read_csv("out/a.summary.csv")["time_in_start"].sum()) == 5


def test_another_set_up_is_measured_from_the_runs_as_a_first_batch_would(command, segmented):
    batch = "segment videos --settings s.json -e run,summary,tracks,objects,measurements,masks"
    write_set_up(zones={"start": strip(5)}, pixel_size=2, unit="cm")
    command(f"{batch} -o out")
    write_set_up(zones={"end": strip(8)})
    command(f"{batch} -o out")
    assert segmented == ["a.mp4", "b.mp4"]
    command(f"{batch} -o fresh")
    for path in (*Path("fresh").glob("*.csv"), *Path("fresh").glob("*.tif")):
        assert path.read_bytes() == Path("out", path.name).read_bytes()
    segmented.clear()
    command(f"{batch} -o out --redo")
    assert segmented == ["a.mp4", "b.mp4"]

import csv
import shutil
from pathlib import Path

import pytest
from clips import sliding_square, write_video

from napari_gops.cli import main
from napari_gops.runs.exports import EXPORTS
from napari_gops.runs.result import load


@pytest.fixture(autouse=True)
def clip(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video("clip.mp4", sliding_square())


@pytest.fixture
def segment(capsys):
    """Run the command; give its exit code and all that it printed."""

    def run(arguments):
        code = main(["segment", *arguments.split()])
        return code, "".join(capsys.readouterr())

    return run


@pytest.fixture
def folder():
    Path("clips").mkdir()
    shutil.copy("clip.mp4", "clips/a.mp4")
    shutil.copy("clip.mp4", "clips/a.mov")
    Path("clips/0 bad.mp4").write_text("no video")


def test_a_video_gives_labelled_tracks(segment):
    code, text = segment("clip.mp4")
    assert code == 0 and ": 1 object in" in text and "Tracking" in text
    with Path("clip.tracks.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["frame"] == "0"]
    inside = {row["motion"] for row in rows if 30 < float(row["x"]) < 50 and 50 < float(row["y"]) < 70}
    outside = {row["motion"] for row in rows if float(row["x"]) > 110}
    assert (inside, outside) == ({"2"}, {"1"})


def test_every_export_and_the_results_as_inputs(segment):
    assert segment("clip.mp4 -e visits")[0] == 1
    Path("s.json").write_text(
        '{"analysis": {"zones": {"a": [[0,0],[9,0],[0,9]]}, "lines": {"b": [[0,0],[9,9]]}}}'
    )
    kinds = {what: kind for what, kind in EXPORTS.items() if not kind.needs_outlines}
    assert segment(f"clip.mp4 --settings s.json -o out/here -e {','.join(kinds)}")[0] == 0
    assert "needs outlines" in load("out/here/clip.gops").why_not("freezing")
    assert {path.name for path in Path("out/here").glob("[!.]*")} == {
        "clip" + kind.ending for kind in kinds.values()
    }
    assert segment("out/here/clip.tracks.csv --motions 1 -o one.gops")[0] == 0
    assert load("one.gops").n_motions == 1
    load("out/here/clip.gops").rename(2, "Square").save("named.gops")
    assert segment("named.gops -e measurements -o numbers.csv")[0] == 0
    assert "Square" in Path("numbers.csv").read_text()


def test_flags_override_the_settings_file(segment):
    Path("s.json").write_text('{"n_motions": 3, "sensitivity": 0.4, "tracker": {"n_features": 300}}')
    assert segment("clip.mp4 --settings s.json --n-motions auto --last-frame 8 -o a.gops")[0] == 0
    settings = load("a.gops").settings
    assert (settings.n_motions, settings.sensitivity) == (None, 0.4)
    assert (settings.tracker.n_features, settings.tracker.last_frame) == (300, 8)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("gone.mp4", "gone.mp4 does not exist"),
        ("gone.csv", "gone.csv: No such file"),
        ("clip.mp4 --settings gone.json", "gone.json: No such file"),
        ("clip.mp4 --sensitivity 2", "sensitivity is '2': input should be less than or equal to 1"),
        ("clip.mp4 --first-frame 5 --last-frame 3", "must come after the first"),
        ("clip.mp4 -o clip.mp4", "the input itself"),
        ("clip.mp4 -o clip.mp4/out", "Cannot write"),
        ("clip.mp4 -o a.csv -e tracks,masks", "Give --output a folder"),
        ("clip.mp4 -o a.csv -e masks", "no name for masks"),
        ("clip.mp4 -o a.xlsx", "a.xlsx"),
        ("a.csv -e overlay", "needs a video"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(segment, arguments, message):
    code, text = segment(arguments)
    assert code == 1 and message in text.splitlines()[-1] and "Traceback" not in text
    assert [path.name for path in Path().iterdir()] == ["clip.mp4"]


def test_a_batch_goes_past_a_bad_file_and_skips_only_what_is_finished(segment, folder):
    code, text = segment("clips -o clips")
    assert code == 1 and "2 done, 0 skipped, 1 failed" in text and "0 bad.mp4 is not a video" in text
    assert Path("clips/a.mp4.tracks.csv").read_text() == Path("clips/a.mov.tracks.csv").read_text()

    shutil.copy("clip.mp4", "clips/0 bad.mp4")
    code, text = segment("clips -o clips")
    assert code == 0 and "1 done, 2 skipped, 0 failed" in text

    Path("clips/a.mov.tracks.csv").unlink()
    write_video("clips/a.mp4", sliding_square(9))
    assert "2 done, 1 skipped" in segment("clips -o clips")[1]
    assert "3 done, 0 skipped" in segment("clips -o clips --motions 1")[1]
    assert "3 done, 0 skipped" in segment("clips -o clips --motions 1 --redo")[1]


def assert_same_as_alone(segment, flags):
    code, text = segment(f"clips -o out {flags}")
    assert code == 1 and "2 done, 0 skipped, 1 failed" in text and "0 bad.mp4 is not a video" in text
    segment("clip.mp4")
    assert Path("out/a.mov.tracks.csv").read_bytes() == Path("clip.tracks.csv").read_bytes()


def test_several_jobs(segment, folder):
    assert_same_as_alone(segment, "--jobs 2")


def test_a_dask_cluster(segment, folder):
    from distributed import LocalCluster

    with LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None) as cluster:
        assert_same_as_alone(segment, f"--scheduler {cluster.scheduler_address}")

import io
import json
import pickle
import subprocess
import sys
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest
from fuzzing import damaged
from saved_detectors import EXAMPLES, HIDE_PYTORCH, LESSONS, example_detector, members, rewrite

from napari_gops import spool
from napari_gops.io.saved import run_file
from napari_gops.io.saved.detector_file import load_detector
from napari_gops.io.saved.run_file import FORMAT_VERSION, Run, read_run, write_run
from napari_gops.io.saved.video_link import VideoMark
from napari_gops.motion.reference import Reference
from napari_gops.motion.region import Region
from napari_gops.motion.settings import MotionSettings
from napari_gops.objects.divisions import Division
from napari_gops.objects.outlines import Outline, Outlines, Repair
from napari_gops.objects.trajectories import Trajectories

pytestmark = pytest.mark.slow

# Each was written by write_run(path, example()) when its version was current, and is never written again.
FIXTURES = Path(__file__).parent / "fixtures"
REGION = np.arange(4 * 5 * 7).reshape(4, 5, 7) % 3 == 0
AS_THEY_ARE = "examples", "video_mark"
TRIANGLE = [(0, 0), (6, 0), (0, 4)]
STUDY = {
    "arenas": {"A1": TRIANGLE},
    "per_arena": 1,
    "reference": Reference.of(np.full((5, 7, 3), 90, np.uint8), (7, 5)),
    "analysis": {
        **{"arena_size": 16, "unit": "mm", "zones": {"arm": TRIANGLE}, "measures": ["freezing"]},
        **{role: ["arm"] for role in ("repeated", "nose_zones", "arms")},
        "trials": [{"file": "a.mp4", "arena": "A1", "start": 1, "length": 2, "columns": {"group": "-/-"}}],
    },
}


def example(version=FORMAT_VERSION):
    rows = ["ant", "ant", "bée", "bée", "=c"], [0, 1, 1, 3, 2], np.arange(10).reshape(5, 2) / 4
    first = Run(
        replace(Trajectories.from_rows(*rows), cuts=(2,), colours=np.eye(3, dtype=np.uint8)),
        labels=np.array([0, 1, 3], np.int32),
        confidence=np.array([0, 0.5, 1], np.float32),
        corrected=np.array([False, False, True]),
        settings=MotionSettings(n_motions=2, region=Region.of(REGION)),
        names={3: "=Fourmi rouge 🐜"},
        notes=("A new scene begins at frame 2.",),
        times=np.array([0, 0.04, 0.1, 0.14]),
        spacing=(0.5, 0.25),
        unit="µm",
        edited=True,
    )
    outlines = [
        Outline.from_mask(2, 3, np.eye(5, 7, dtype=bool)),
        Outline(1, 4, (2.5, 1), (1, 0, 5, 4), np.ones((2, 2), bool), confidence=0.5, inferred=True),
    ]
    second = replace(
        first,
        scene="still",
        found_by="background",
        outlines=Outlines.of(outlines),
        divisions=(Division(3, 2, 4, 1),),
    )
    fourth = replace(
        second,
        size=(7, 5),
        cameras=np.tile(np.eye(2, 3, dtype=np.float32), (4, 1, 1)) + np.float32(0.25),
        outlines=replace(second.outlines, repair=np.array([Repair.MISSED, Repair.NONE], np.uint8)),
    )
    fifth = replace(fourth, examples=EXAMPLES, warning="Teach it on this clip too.", remedy="teach")
    sixth = replace(
        fifth,
        settings=first.settings.model_copy(update={"find_by": "spots"}),
        found_by="spots",
        warning="Their number jumps. Give the count.",
        remedy="count",
    )
    seventh = replace(
        sixth,
        settings=MotionSettings(**{**dict(sixth.settings), **STUDY}),
        outlines=replace(sixth.outlines, head=np.array([np.nan, 135], np.float32)),
    )
    eighth = replace(
        seventh,
        video_path=Path("/gone/part1.mp4").absolute(),
        later_parts=(Path("/gone/part2.mp4").absolute(),),
        video_mark=VideoMark("one", contents="both", later_fingerprints=("two",)),
    )
    return {1: first, 2: second, 3: second, 4: fourth, 5: fifth, 6: sixth, 7: seventh, 8: eighth}[version]


def taught_example():
    return replace(example(5), found_by="trained", detector=example_detector())


def example_in_3d():
    outlines = [
        Outline(frame, 2, (1, 2, 3.5), (0, 1, 3, 3, 4, 5), np.ones((2, 3, 3), bool)) for frame in (0, 1)
    ]
    return Run(
        Trajectories.from_array([[(1, 2, 3.5)] * 2]),
        labels=np.array([2], np.int32),
        confidence=np.ones(1, np.float32),
        corrected=np.zeros(1, bool),
        settings=MotionSettings(),
        spacing=(0.5, 0.5, 2),
        scene="still",
        found_by="labels",
        outlines=Outlines.of(outlines, n_axes=3),
        size=(8, 7, 6),
    )


def assert_same(run, wanted):
    for name in (field.name for field in fields(Trajectories)):
        np.testing.assert_equal(getattr(run.trajectories, name), getattr(wanted.trajectories, name))
    for name in (field.name for field in fields(Outlines)):
        np.testing.assert_array_equal(
            getattr(run.outlines, name), getattr(wanted.outlines, name), strict=True
        )
    for name in {field.name for field in fields(Run)} - {
        "trajectories",
        "settings",
        "outlines",
        *AS_THEY_ARE,
    }:
        np.testing.assert_array_equal(getattr(run, name), getattr(wanted, name), strict=True)
    for name in AS_THEY_ARE:
        assert getattr(run, name) == getattr(wanted, name)
    assert run.settings.n_motions == wanted.settings.n_motions
    for name in "find_by", "arenas", "per_arena", "analysis":
        assert getattr(run.settings, name) == getattr(wanted.settings, name)
    if wanted.settings.reference is not None:
        assert np.array_equal(run.settings.reference.picture(), wanted.settings.reference.picture())


@pytest.fixture
def saved(tmp_path):
    write_run(tmp_path / "a.gops", example())
    return tmp_path / "a.gops"


def rewrite_header(path, **changes):
    contents = members(path)
    rewrite(path, {**contents, "run.json": json.dumps(json.loads(contents["run.json"]) | changes)})


def rewrite_array(path, name, array):
    np.save(buffer := io.BytesIO(), array)
    rewrite(path, {**members(path), f"{name}.npy": buffer.getvalue()})


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"settings": MotionSettings(region=Region.of(np.eye(5)))},
        {"settings": MotionSettings(), "times": None},
        {"found_by": "trained", "detector": example_detector()},
        {"examples": (), "warning": None, "remedy": None},
    ],
)
def test_a_run_comes_back_as_saved_and_can_be_saved_over_itself(tmp_path, changes):
    path, run = tmp_path / "a.gops", replace(example(), **changes)
    write_run(path, run)
    write_run(path, read_run(path))
    assert_same(read_run(path), run)
    assert read_run(path).settings == run.settings


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_every_version_still_opens(version):
    run = read_run(FIXTURES / f"version_{version}.gops")
    assert_same(run, example(version))
    np.testing.assert_array_equal(run.region, REGION, strict=True)


def test_a_run_of_version_5_without_a_warning_has_no_remedy(saved):
    saved.write_bytes((FIXTURES / "version_5.gops").read_bytes())
    rewrite_header(saved, warning=None)
    assert read_run(saved).remedy is None


def test_a_taught_run_still_opens_and_gives_its_detector():
    run = read_run(FIXTURES / "version_5_taught.gops")
    assert run.detector.lessons == LESSONS
    assert run.detector == load_detector(FIXTURES / "version_1.gopsd")
    assert run.detector == load_detector(FIXTURES / "version_5_taught.gops")
    assert_same(run, replace(taught_example(), detector=run.detector))


def test_a_taught_run_opens_and_is_saved_again_without_pytorch(saved, tmp_path):
    write_run(saved, taught_example())
    script = f"""{HIDE_PYTORCH}
import napari_gops as gops

result = gops.load(sys.argv[1]).rename(3, "ant")
result.save(sys.argv[1])
result.detector.save(sys.argv[2])
print(gops.load_detector(sys.argv[2]).digest)
"""
    printed = subprocess.check_output([sys.executable, "-c", script, saved, tmp_path / "a.gopsd"], text=True)
    assert printed.strip() == example_detector().digest
    assert_same(read_run(saved), replace(taught_example(), names={3: "ant"}))


def test_a_run_does_not_lose_its_detector_in_silence(saved):
    write_run(saved, taught_example())
    rewrite(saved, {name: data for name, data in members(saved).items() if not name.startswith("detector")})
    with pytest.raises(ValueError, match=r"a\.gops.*no detector\.json"):
        read_run(saved)


def test_labels_in_3d_still_open():
    assert_same(read_run(FIXTURES / "version_4_labels.gops"), example_in_3d())


@pytest.mark.parametrize(
    ("changes", "found_by"),
    [
        ({}, "background"),
        ({"scene": "moving"}, "feature tracks"),
        ({"outlines": Outlines.of()}, "feature tracks"),
        ({"labels": np.array([1, 2, 3], np.int32)}, "background"),
        ({"labels": np.array([5, 2, 3], np.int32)}, "feature tracks"),
    ],
)
def test_version_3_shows_by_its_outlines_what_found_its_objects(saved, changes, found_by):
    write_run(saved, replace(example(3), found_by="feature tracks", **changes))
    rewrite_header(saved, format_version=3)
    assert read_run(saved).found_by == found_by


@pytest.mark.parametrize(
    "changes",
    [
        {"size": None},
        {"size": [8, 7]},
        {"size": [8, 0, 6]},
        {"spacing": [1, 1]},
        {"found_by": "luck"},
        {"divisions": [[2, 0, 3, 9]]},
    ],
)
def test_a_header_that_does_not_fit_is_refused(saved, changes):
    write_run(saved, example_in_3d())
    rewrite_header(saved, **changes)
    with pytest.raises(ValueError, match=r"a\.gops"):
        read_run(saved)


def test_a_newer_version_asks_for_an_upgrade(saved):
    rewrite_header(saved, format_version=FORMAT_VERSION + 1, package_version="9.0", settings="changed")
    with pytest.raises(ValueError, match=r"newer napari-gops \(9\.0\).*Upgrade"):
        read_run(saved)


def test_a_setting_that_no_longer_exists_is_ignored(saved):
    rewrite_header(saved, settings={"n_motions": 2, "gone": 1, "tracker": {"gone": 1}})
    assert read_run(saved).settings == MotionSettings(n_motions=2)


def test_the_video_is_found_after_either_moves(tmp_path):
    video = tmp_path / "project" / "clips" / "a.mp4"
    video.parent.mkdir(parents=True)
    video.touch()
    write_run(tmp_path / "project" / "a.gops", replace(example(), video_path=video))

    alone = (tmp_path / "project" / "a.gops").rename(tmp_path / "a.gops")
    assert read_run(alone).video_path == video
    project = (tmp_path / "project").rename(tmp_path / "moved")
    assert read_run(alone).video_path == video and not video.exists()
    together = alone.rename(project / "a.gops")
    assert read_run(together).video_path == project / "clips" / "a.mp4"
    beside = (project / "clips" / "a.mp4").rename(project / "a.mp4")
    assert read_run(together).video_path == beside


def test_a_save_killed_half_way_leaves_the_earlier_file_whole(saved):
    script = """
import pickle, sys, time
from napari_gops.io.saved.run_file import write_run
from napari_gops.progress import Progress

def hang_half_way(stage, done, total):
    if stage == "Saving" and done == total // 2:
        print("half-way", flush=True)
        time.sleep(60)

write_run(sys.argv[1], pickle.load(sys.stdin.buffer), Progress(hang_half_way))
"""
    with subprocess.Popen([sys.executable, "-c", script, saved], stdin=-1, stdout=-1) as saver:
        saver.stdin.write(pickle.dumps(replace(example(), names={1: "later"})))
        saver.stdin.close()
        assert saver.stdout.readline().strip() == b"half-way"
        saver.kill()
    assert [draft.stat().st_size > 0 for draft in saved.parent.glob(".*.part")] == [True]
    assert_same(read_run(saved), example())


@pytest.mark.parametrize(
    ("name", "array", "message"),
    [
        ("ids", np.array([print, 1, 2], object), "allow_pickle"),
        ("offsets", np.array([0, 4, 2, 5]), "offsets"),
        ("frames", np.array([2, 1, 0, 1, 3]), "frames"),
        ("frames", np.array([2, 0, 1, 1, 99]), "frames"),
        ("points", np.full((5, 2), np.inf), "points"),
        ("labels", np.array([0, -1, 2]), "labels"),
        ("confidence", np.zeros(2), "confidence"),
        ("times", np.zeros(2), "times"),
        ("example_masks", np.ones(2, np.uint8), "masks"),
        ("cameras", np.zeros((4, 2, 3)), "cameras"),
        ("cameras", np.ones((3, 2, 3)), "cameras"),
        ("detections/repair", np.array([0, 9], np.uint8), "outlines"),
        ("detections/position", np.zeros((2, 3)), "outlines"),
    ],
)
def test_arrays_that_do_not_fit_are_refused(saved, name, array, message):
    rewrite_array(saved, name, array)
    with pytest.raises(ValueError, match=message):
        read_run(saved)


def test_a_damaged_file_is_refused_or_read_right(saved):
    for data in damaged(saved.read_bytes(), 500):
        saved.write_bytes(data)
        try:
            assert_same(run := read_run(saved), example())
            assert np.array_equal(run.region, REGION)
        except ValueError as error:
            assert "a.gops" in str(error)


@pytest.mark.filterwarnings("ignore")
def test_damage_behind_a_good_checksum_is_refused_or_gives_usable_tracks(saved):
    contents = members(saved)
    for name in contents:
        for data in damaged(contents[name], 60):
            rewrite(saved, {**contents, name: data})
            try:
                run = read_run(saved)
                np.asarray(run.region)
            except ValueError:
                continue
            assert run.labels[run.trajectories.between(0, 4)[0]].min() >= 0


def test_outlines_that_are_too_many_for_the_memory_open_the_same(tmp_path, monkeypatch):
    monkeypatch.setattr(run_file, "MOST_OUTLINE_BYTES", 0)
    monkeypatch.setattr(spool, "IN_MEMORY", 1)
    path = tmp_path / "run.gops"
    write_run(path, example())
    run = read_run(path)
    write_run(path, run)
    assert_same(run, example())
    assert_same(read_run(path), example())

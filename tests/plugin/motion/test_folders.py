"""Apply to a folder, in each order of steps that mends one clip of it."""

import shutil

import pytest
from batches import by_file, film, strip
from clips import sliding_square, write_video
from qtpy.QtWidgets import QMessageBox

import napari_gops as gops
from napari_gops.cli import main
from napari_gops.io.saved.settings_file import write_settings
from napari_gops.plugin.motion.folder_job import apply_to_folder


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    film(folder / "a.mp4")
    film(folder / "b.mp4", rows=(40, 120))
    return folder


@pytest.fixture
def lab(viewer, widget, recordings, tmp_path, press, answer, segment):
    """a.mp4, with one disc, is open and has a zone that takes 5 frames to cross. b.mp4 has two discs."""

    class Lab:
        folder = shutil.copytree(recordings, tmp_path / "mice")
        results = folder / "gops results"

        def open(self, path):
            answer(QMessageBox.StandardButton.Discard)
            viewer.layers.clear()
            answer(path)
            press(widget, widget.open)

        def set_up(self, **changes):
            widget.session.set_up(widget.session.result.settings.analysis.changed(**changes))

        def save(self, name):
            answer(self.results / name)
            press(widget, widget.save.save)

        def apply(self):
            answer(self.folder)
            press(widget, widget.save.batch)
            return widget.run.message.value

        def times(self, zone="z"):
            return list(by_file(f"time_in_{zone}", self.results / "all-files.summary.csv").values())

        def kept(self):
            return sorted(path.name for path in self.results.glob("*kept*"))

    lab = Lab()
    lab.open(lab.folder / "a.mp4")
    segment()
    lab.set_up(zones={"z": strip(5)}, frame_interval=1)
    return lab


@pytest.mark.parametrize("is_saved", [True, False])
def test_a_zone_that_is_moved_in_one_run_moves_for_that_clip_alone(lab, widget, press, tmp_path, is_saved):
    first = widget.session.result.settings
    lab.apply()
    assert lab.times() == [5, 10]
    lab.open(lab.results / "b.gops")
    lab.set_up(zones={"z": strip(8)})
    if is_saved:
        lab.save("b.gops")
    for _ in range(2):
        assert "holds for b.mp4 alone" in lab.apply()
        assert lab.times() == [5, 16]
    write_settings(tmp_path / "s.json", first)
    flags = ["--settings", tmp_path / "s.json", "-e", "run,summary", "-o", lab.results, "--redo"]
    assert main(["segment", *map(str, [lab.folder, *flags])]) == 0
    assert lab.times() == [5, 16]
    press(widget, widget.save.for_all)
    assert lab.times() == [8, 16] and not lab.kept()
    assert widget.save.for_all.native.isHidden()


def test_a_zone_that_is_moved_in_a_commands_run_moves_for_that_clip_alone(lab, widget, tmp_path):
    write_settings(tmp_path / "s.json", widget.session.result.settings)
    flags = ["--settings", tmp_path / "s.json", "-e", "run", "-o", tmp_path / "out"]
    assert main(["segment", *map(str, [lab.folder, *flags])]) == 0
    lab.open(tmp_path / "out" / "b.gops")
    lab.set_up(zones={"z": strip(8)})
    assert "holds for b.mp4 alone" in lab.apply()
    assert lab.times() == [5, 16]


def test_a_clip_that_the_set_up_does_not_fit_is_named_while_the_others_run(lab, widget):
    write_video(lab.folder / "small.mp4", sliding_square())
    stages = []
    applied = apply_to_folder(
        widget.session.result, lab.folder, gops.Progress(lambda stage, *_: stages.append(stage))
    )
    working = [stage for stage in stages if "b.mp4" in stage]
    assert working and all(stage.startswith("small.mp4 failed") for stage in working)
    assert applied.has_failed and lab.times() == [5, 10]


def test_the_first_clips_set_up_reaches_all_but_what_was_mended(lab):
    lab.apply()
    run = lab.results / "b.gops"
    gops.load(run).with_analysis(zones={"z": strip(8)}).save(run)
    lab.set_up(zones={"z": strip(6), "new": strip(3)})
    lab.apply()
    assert (lab.times(), lab.times("new")) == ([6, 16], [3, 6])
    lab.open(run)
    lab.apply()
    assert (lab.times(), lab.times("new")) == ([6, 16], [3, 6])
    assert not lab.kept()


def test_a_run_that_was_mended_elsewhere_comes_before_the_untouched_one_on_show(lab):
    lab.apply()
    run = lab.results / "a.gops"
    gops.load(run).with_analysis(zones={"z": strip(8)}).save(run)
    lab.apply()
    assert lab.times() == [8, 10] and not lab.kept()


def test_unsaved_corrections_reach_the_table_and_outlast_the_session(lab, widget, segment):
    for last in (13, 12):
        widget.session.correct(widget.session.result.remove(2, frame=last))
        lab.apply()
        shown = round(widget.session.result.summary()["time_in_z"].sum())
        assert lab.times() == [shown, 10] and shown < 5
    lab.set_up(zones={"z": strip(5), "new": strip(3, first=2)})
    lab.apply()
    assert lab.times("new") == [3, 6] and not lab.kept()
    set_up = widget.session.result.settings.analysis
    lab.open(lab.folder / "a.mp4")
    segment()
    widget.session.set_up(set_up)
    lab.apply()
    assert lab.times() == [shown, 10]


def test_unsaved_corrections_cost_no_saved_ones(lab, widget):
    lab.apply()
    run = lab.results / "a.gops"
    gops.load(run).rename(2, "Ann").save(run)
    widget.session.correct(widget.session.result.rename(2, "Bea"))
    assert "kept as a.kept1.gops" in lab.apply()
    assert gops.load(lab.results / "a.kept1.gops").name(2) == "Ann"
    assert "Bea" in (lab.results / "all-files.summary.csv").read_text()


@pytest.mark.parametrize("steps", ["apply", "save, apply", "save, reopen, apply"])
def test_a_clip_that_is_segmented_again_keeps_its_own_settings(lab, widget, segment, steps):
    lab.apply()
    lab.open(lab.results / "b.gops")
    widget.form.controls["last_frame"].value = 12
    segment()
    shown = round(widget.session.result.summary()["time_in_z"].sum())
    if "save" in steps:
        lab.save("b.gops")
    if "reopen" in steps:
        lab.open(lab.results / "b.gops")
    assert "(last frame) holds for b.mp4 alone" in lab.apply()
    assert lab.times() == [5, shown] and shown < 10
    lab.open(lab.results / "a.gops")
    assert "failed" not in lab.apply()
    assert lab.times() == [5, shown] and not lab.kept()


def test_the_region_reaches_every_clip(lab, viewer, widget, segment):
    widget.inputs.region.value = viewer.add_shapes([[(0, 0), (100, 199)]], shape_type="rectangle")
    segment()
    lab.apply()
    assert lab.times() == [5, 5]


def test_a_line_of_one_clips_own_is_counted_until_it_is_deleted(lab):
    lab.apply()
    lab.open(lab.results / "b.gops")
    lab.set_up(lines={"gate": [(100, 0), (100, 159)]})
    lab.apply()
    crossings = lab.results / "all-files.crossings.csv"
    assert [line[:5] for line in crossings.read_text().splitlines()[1:]] == ["b.mp4"] * 2
    lab.set_up(lines={})
    lab.apply()
    assert not list(lab.results.glob("*.crossings.csv"))

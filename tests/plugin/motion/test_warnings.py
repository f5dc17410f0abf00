"""A warning is seen, nothing contradicts it, and its button leads to the remedy."""

from dataclasses import replace

import pytest
from batches import film
from qtpy.QtCore import Qt

import napari_gops as gops
from napari_gops.motion.settings import MotionSettings
from napari_gops.plugin.motion.idle import idle_settings
from napari_gops.runs import motion, preview
from napari_gops.runs.batch import tasks
from napari_gops.runs.following_notes import OTHERS_UNSURE
from napari_gops.runs.wording import FEW_UNSURE

WARNING = "Much that changes belongs to <no> object."


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return film(tmp_path_factory.mktemp("recordings") / "a.mp4", rows=(40, 120))


@pytest.fixture
def warn(viewer, widget, recording, monkeypatch):
    """Two discs are open. After the call, any run without a count or a region has a warning."""
    real = motion.segment_clip

    def warn(remedy):
        def warned(clip, settings, *arguments, **options):
            result = real(clip, settings, *arguments, **options)
            if settings.n_motions or settings.region:
                return replace(result, warning=None, remedy=None)
            return replace(result, warning=WARNING, remedy=remedy)

        for module in (motion, preview, tasks):
            monkeypatch.setattr(module, "segment_clip", warned)
        return widget.warning

    viewer.open(recording, plugin="napari-gops")
    return warn


def is_shown(control):
    return control.native.isVisibleTo(control.native.window())


def test_nothing_reassures_and_it_outlasts_corrections_and_saving(
    viewer, widget, warn, segment, press, answer, tmp_path
):
    box = warn(None)
    assert not is_shown(box)
    session = segment()
    assert is_shown(box) and box.text.value == WARNING and not is_shown(box.button)
    assert "but see the warning" in widget.run.message.value
    assert widget.check.next.text == "See the warning above"
    widget.check.go_on()
    assert "warning still holds" in widget.run.message.value

    result = replace(session.result, remedy="count")
    session.correct(result.swap(2, 3, 5).cut(2, 20)[0].merge(4, 2).remove(3).rename(2, "Ann").refine())
    answer(tmp_path / "a.gops")
    press(widget, widget.save.save)
    viewer.layers.clear()
    assert not is_shown(box)
    press(widget, widget.open)
    assert is_shown(box) and box.text.value == WARNING and is_shown(box.number)


def test_the_count_is_of_objects_and_segments_again(widget, warn, segment, press, qtbot, finish):
    box = warn("count")
    first = segment().result
    press(widget, box.button)
    assert widget.session.result is first and "how many" in box.hint.value
    qtbot.keyClicks(box.number.native, "2")
    qtbot.keyClick(box.number.native, Qt.Key.Key_Return)
    finish(widget.run)
    assert widget.session.result.motions == [1, 2, 3]
    assert widget.session.result.settings.n_motions == widget.form.settings.n_motions == 3
    assert not is_shown(box) and widget.check.next.text == "No doubts"


def test_a_region_is_drawn_on_the_video_and_used(viewer, widget, warn, segment, press):
    box = warn("region")
    video = viewer.layers[0]
    video.scale = 1, 2, 2
    segment()
    for _ in range(2):
        press(widget, box.button)
    layer = viewer.layers.selection.active
    assert (layer.name, layer.mode, widget.inputs.region.value) == ("a region", "add_rectangle", None)
    layer.add_rectangles([[(0, 0), (0, 230), (80, 230), (80, 0)]])
    result = segment().result
    assert result.motions == [1, 2] and result.region[70, 100] and not result.region[90, 100]
    assert not is_shown(box)


def test_teaching_begins_or_says_what_to_install(viewer, widget, warn, segment, press, monkeypatch):
    box = warn("teach")
    segment()
    monkeypatch.setattr("napari_gops.runs.teaching.find_spec", lambda _: None)
    press(widget, box.button)
    assert widget.teach.marking is None and is_shown(box.hint) and "Install it with" in box.hint.value
    monkeypatch.setattr("napari_gops.runs.teaching.why_not_teach", lambda: None)
    press(widget, box.button)
    assert viewer.layers.selection.active is widget.teach.marking.layer and not is_shown(box)
    widget.teach.end()
    assert is_shown(box) and not is_shown(box.hint)


def test_a_box_is_followed_from_the_warning_and_lifts_it(viewer, widget, session, press, qtbot):
    box = widget.warning
    session.correct(replace(session.result.remove(2), warning=FEW_UNSURE))
    session.go_to(5)
    assert is_shown(box.button) and box.button.text == "Follow a box"
    press(widget, box.button)
    layer = viewer.layers.selection.active
    assert layer.mode == "add_rectangle" and "Drag a box" in box.hint.value
    layer.add_rectangles([[18, 28], [70, 80]])
    qtbot.waitUntil(lambda: widget.run.message.value.startswith("Followed Motion 2"), timeout=30_000)
    assert not is_shown(box) and OTHERS_UNSURE in widget.notes.value


def test_without_the_video_a_box_says_what_it_needs(viewer, widget, segmented, press):
    gops.show(viewer, replace(segmented, frames=None, warning=FEW_UNSURE))
    press(widget, widget.warning.button)
    assert widget.outline.pointer is None and "needs the video" in widget.warning.hint.value


def test_the_preview_shows_it_for_as_long_as_it_holds(widget, warn, qtbot):
    box = warn("count")
    for n_motions, is_warned in ((0, True), (3, False), (0, True)):
        widget.form.controls["n_motions"].value = n_motions
        widget.preview.switch.value = True
        qtbot.waitUntil(lambda: not widget.preview.busy, timeout=60_000)
        assert is_shown(box) == is_warned
    assert "preview" in box.heading.value and box.text.value == WARNING
    widget.preview.stop()
    assert not is_shown(box)


def test_a_folder_reports_it_first(widget, warn, segment, press, answer, tmp_path):
    warn("teach")
    segment()
    film(tmp_path / "b.mp4")
    answer(tmp_path)
    for _ in ("done", "skipped"):
        press(widget, widget.save.batch)
        first, second, *_ = widget.run.message.value.splitlines()
        assert first == f"Warning for b.mp4: {WARNING}" and second.startswith(
            "Measured 1 clip (objects found"
        )
        assert WARNING in (tmp_path / "gops results" / "all-files.summary.csv").read_text()


def test_spots_are_named_and_need_no_video_for_their_masks(viewer, widget, recording):
    result = replace(gops.segment_video(recording), found_by="spots", cameras=None)
    gops.show(viewer, result)
    assert widget.form.controls["find_by"].native.currentText() == "Auto: spots"
    alone = replace(result, frames=None)
    assert (alone.masks[10] == result.masks[10]).all() and alone.why_not("divide") is None
    with pytest.raises(ValueError, match="drift needs the video"):
        alone.summary(remove_drift=True)


@pytest.mark.parametrize(
    ("changes", "found_by", "has_pictures", "is_idle"),
    [
        ({}, None, True, False),
        ({}, "feature tracks", True, False),
        ({"scene": "still"}, "spots", True, False),
        ({"scene": "moving"}, None, True, True),
        ({"scene": "rigid"}, None, True, True),
        ({"method": "paper"}, None, True, True),
        ({}, "trained", True, True),
        ({}, "labels", True, True),
        ({}, None, False, True),
    ],
)
def test_find_by_is_idle_where_there_is_no_choice(changes, found_by, has_pictures, is_idle):
    idle = idle_settings(MotionSettings(**changes), "moving", has_pictures=has_pictures, found_by=found_by)
    assert ("find_by" in idle) == is_idle

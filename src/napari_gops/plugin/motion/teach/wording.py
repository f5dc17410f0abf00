"""What Teach says: the next step, the area that is complete, and what Segment will use."""

from napari_gops.objects.examples import Box
from napari_gops.plugin.layout import counted
from napari_gops.plugin.motion.marks import FrameMarks
from napari_gops.plugin.motion.teaching import Taught

MOUSE = "Scroll to zoom. To pan, drag with the right button or with Space held."


def extent(taught: Taught) -> str:
    frames = taught.frames
    n_marks = sum(len(marks.objects) + len(marks.false) for marks in frames)
    clips = f" of {len(taught.marks)} clips" * (len(taught.marks) > 1)
    return f"{counted(n_marks, 'mark')} in {counted(len(frames), 'frame')}{clips}"


def use(taught: Taught, is_used: bool) -> str:
    """For the box that switches the detector on and off."""
    if not taught or not is_used:
        return "Segment with the detector"
    if taught.detector is None:
        return "Segment with a detector, trained first"
    if taught.is_used_as_it_is:
        return "Segment with the detector as it is"
    return "Segment with the detector" + ", trained again first" * taught.needs_training


def as_it_is(taught: Taught | None) -> str:
    """For whatever has just used a detector that could not be trained again."""
    if taught is None or not taught.is_used_as_it_is:
        return ""
    return (
        "The detector was used as it is, without your changes to the marks. To train it on them, press All "
        "marked under Teach."
    )


def next_step(
    marks: FrameMarks, *, is_correcting: bool, has_proposals: bool, has_size: bool, can_train: bool
) -> str:
    if is_correcting and not can_train:
        return (
            "Blue outlines are what it finds. If they look right, press Segment. To correct it, press All "
            "marked first, on a view with objects in it. Then click the missed and the false ones."
        )
    if is_correcting:
        return (
            "Blue outlines are what it finds. Click a missed object or a false one, in any frame, and it "
            "learns. When they look right, press Segment."
        )
    if has_proposals and not marks:
        return (
            "White boxes are the result's objects. Click the false ones and those that are missed, or drag a "
            "better box. Then press Train. If most are wrong, untick the box above."
        )
    if not has_size:
        return "Drag a box round one object. If there are very many, zoom in on about twenty first."
    return (
        "Click every object in view that has no mark, or drag a box for another size. A click on a mark "
        "removes it. Then press Train."
    )


def completeness(frame: int, marks: FrameMarks, picture: Box, *, is_correcting: bool) -> str:
    if not marks:
        rule = (
            "A click counts for its own box alone." if is_correcting else "The first makes the view complete."
        )
        return f"Frame {frame:,} has no marks, and teaches nothing. {rule}"
    counts = [counted(len(marks.objects), "object")] * bool(marks.objects or not marks.false)
    counts += [counted(len(marks.false), "false object")] * bool(marks.false)
    said = f"Frame {frame:,} has {' and '.join(counts)} marked."
    if not marks.areas:
        return f"{said} No area is complete, so only those boxes count."
    if picture in marks.areas:
        return f"{said} The whole picture is complete: all else in it counts as background."
    areas = "area is" if len(marks.areas) == 1 else "areas are"
    said += f" The green dashed {areas} complete: all else there counts as background."
    if n_outside := sum(not marks.is_in_area(mark) for mark in marks.objects):
        said += f" Outside, only the {counted(n_outside, 'marked object')} will count."
    return said


def absent_clips(taught: Taught) -> str:
    if not taught.n_absent_clips:
        return ""
    return (
        f"It learned from {counted(taught.n_absent_clips, 'other clip')}, which training here may make it "
        "forget. To prevent that, open them and choose Detector › Share."
    )

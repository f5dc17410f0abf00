"""The marks that a saved detector or run holds, and asking before a save replaces them."""

import threading
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from qtpy.QtWidgets import QApplication, QMessageBox, QWidget

if TYPE_CHECKING:
    from napari_gops.io.saved.detector_file import Lesson, TrainedDetector

NAMED_FRAMES = 8  # of each clip, in the question


def holds(path: Path, lessons: Iterable["Lesson"]) -> bool:
    """Whether the file has all these marks now, whoever has written it since."""
    held = {(lesson.fingerprint, each) for lesson in _lessons_in(path) for each in lesson.examples}
    return all((lesson.fingerprint, each) in held for lesson in lessons for each in lesson.examples)


def may_replace(parent: QWidget | None, path: Path, detector: "TrainedDetector | None") -> bool:
    """Ask if the file has marked frames that this detector lacks. Mending a frame's marks is no loss."""
    if QApplication.instance() is None or threading.current_thread() is not threading.main_thread():
        return True  # a script, with nobody to ask
    lessons = () if detector is None else detector.lessons
    kept = {(lesson.fingerprint, each.frame) for lesson in lessons for each in lesson.examples}
    lost = [
        _named(lesson, frames)
        for lesson in _lessons_in(path)
        if (frames := sorted({e.frame for e in lesson.examples if (lesson.fingerprint, e.frame) not in kept}))
    ]
    if not lost:
        return True
    buttons = QMessageBox.StandardButton
    answer = QMessageBox.question(
        parent or QApplication.activeWindow(),
        "Replace the marks in this file?",
        f"{path.name} holds marks that this save would remove from it:\n\n" + "\n".join(lost) + "\n\n"
        "To keep them, cancel and save under another name.",
        buttons.Save | buttons.Cancel,
        buttons.Cancel,
    )
    return answer == buttons.Save


def _named(lesson: "Lesson", frames: list[int]) -> str:
    numbers = ", ".join(map(str, frames[:NAMED_FRAMES])) + "…" * (len(frames) > NAMED_FRAMES)
    return f"{lesson.name or 'A clip without a file'}: frame{'s' * (len(frames) > 1)} {numbers}"


def _lessons_in(path: Path) -> tuple["Lesson", ...]:
    try:
        stat = path.stat()
    except OSError:
        return ()
    return _read(path, (stat.st_ino, stat.st_size, stat.st_mtime_ns))


@lru_cache(maxsize=64)
def _read(path: Path, _version: tuple[int, ...]) -> tuple["Lesson", ...]:
    """Cached, since every click asks whether the marks are saved."""
    from napari_gops.io.saved.detector_file import load_detector

    try:
        return load_detector(path).lessons
    except (ValueError, OSError):  # such as a run without a detector
        return ()

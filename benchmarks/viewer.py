"""Scrubbing through a long result against a short one, and the longest that the GUI thread is held.

    xvfb-run -a -s "-screen 0 1600x1000x24" python benchmarks/viewer.py

Both clips have 2,000 tracks in each frame, so the long one holds 20 million sightings. Times are the GUI
thread's own CPU time, drawing included, so that other work on the machine does not count.
"""

import time
from collections.abc import Callable

import napari
import numpy as np
from qtpy.QtCore import QTimer
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication

import napari_gops as gops
from napari_gops.motion.lazy import LazyStack
from napari_gops.plugin.launch import open_dock
from napari_gops.plugin.motion.presentation import Presentation
from napari_gops.plugin.motion.source import Source

SHORT, LONG = 50, 10_000  # frames
TRACKS_PER_FRAME, LIFE = 2000, 50
SIZE = 640, 360
N_MOVES = 100


class Noise(LazyStack):
    """Frames that cost the same wherever they lie, so that the decoder is not what is measured."""

    def __init__(self, n_frames: int) -> None:
        super().__init__((n_frames, *SIZE[::-1], 3), np.uint8)
        self._image = np.random.default_rng(0).integers(256, size=self.shape[1:], dtype=np.uint8)

    def _frame(self, index: int) -> np.ndarray:
        return self._image


def make_result(n_frames: int) -> gops.MotionResult:
    """Tracks that drift to the right. Those that start in a disc are motion 2."""
    n_tracks = n_frames // LIFE * TRACKS_PER_FRAME
    starts = np.random.default_rng(0).uniform(0, np.subtract(SIZE, LIFE), (n_tracks, 2)).astype(np.float32)
    points = starts[:, None] + np.float32([0.3, 0]) * np.arange(LIFE, dtype=np.float32)[:, None]
    frames = np.arange(n_tracks, dtype=np.int32)[:, None] // TRACKS_PER_FRAME * LIFE + np.arange(
        LIFE, dtype=np.int32
    )
    tracks = gops.Trajectories(
        np.arange(n_tracks + 1) * LIFE, frames.ravel(), points.reshape(-1, 2), n_frames
    )
    labels = 1 + (np.linalg.norm(starts - np.divide(SIZE, 2), axis=1) < 80).astype(np.int32)
    sure, untouched = np.ones(n_tracks, np.float32), np.zeros(n_tracks, bool)
    return gops.MotionResult(tracks, labels, sure, untouched, gops.MotionSettings()).with_video(
        Noise(n_frames)
    )


def cost(action: Callable[[], object]) -> float:
    start = time.thread_time()
    action()
    QApplication.processEvents()
    return time.thread_time() - start


def longest_hold(action: Callable[[], object], until: Callable[[], bool] = lambda: True) -> float:
    """The longest gap between the beats of a timer, from `action` until all that follows it is done."""
    beats, timer = [time.thread_time()], QTimer(interval=1)
    timer.timeout.connect(lambda: beats.append(time.thread_time()))
    timer.start()
    action()
    beats.append(time.thread_time())
    QTest.qWait(400)
    while not until():
        QTest.qWait(400)
    return float(np.diff(beats).max())


def measure(viewer: napari.Viewer, n_frames: int) -> tuple[dict[str, float], dict[str, float]]:
    """The mean seconds for each move of the slider, and the longest hold in each task."""
    result, widget = make_result(n_frames), open_dock(viewer)
    viewer.layers.clear()
    widget.tabs.setCurrentIndex(0)
    video = viewer.add_image(result.frames.array, rgb=True, contrast_limits=(0, 255))
    QTest.qWait(400)

    def go(frame: int) -> None:
        viewer.dims.set_current_step(0, int(frame) % n_frames)

    def show() -> None:  # as the Segment button ends
        widget.run.start(lambda _: Presentation(result, Source.of(video)), lambda made: made.steps(viewer))

    holds = {"show": longest_hold(show, lambda: not widget.run.busy)}
    jumps = np.random.default_rng(0).integers(n_frames, size=N_MOVES)
    moves = {"scrub": np.mean([cost(lambda frame=frame: go(frame)) for frame in jumps])}
    holds["jump"] = longest_hold(lambda: go(n_frames // 3))
    steps = [cost(lambda frame=frame: go(frame)) for frame in n_frames // 3 + 1 + np.arange(N_MOVES)]
    moves["play"], holds["play"] = np.mean(steps), max(steps)
    session = widget.session
    holds["show alone"] = longest_hold(lambda: session.show_alone(2))
    holds["correct"] = longest_hold(lambda: session.correct(session.result.merge(2, 1)))
    holds["undo"] = longest_hold(session.undo)
    holds["plot"] = longest_hold(
        lambda: widget.tabs.setCurrentWidget(widget.measure.native), lambda: not widget.measure.measuring.busy
    )
    return moves, holds


def main() -> None:
    viewer = napari.Viewer()
    viewer.window.resize(1366, 768)
    first_holds = measure(viewer, SHORT)[1]
    (short_moves, short_holds), (long_moves, long_holds) = measure(viewer, SHORT), measure(viewer, LONG)
    print(f"{'milliseconds':20}{'first use':>10}{SHORT:>10,}{LONG:>10,}{'ratio':>8}")
    for name, short in short_moves.items():
        long = long_moves[name]
        print(f"{name + ', a move':30}{1000 * short:10.0f}{1000 * long:10.0f}{long / short:8.2f}")
    for name in long_holds:
        print(
            f"{name + ', held':20}",
            *(f"{1000 * h[name]:10.0f}" for h in (first_holds, short_holds, long_holds)),
            sep="",
        )
    viewer.close()


if __name__ == "__main__":
    main()

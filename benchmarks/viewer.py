"""How readily the dock answers.

    xvfb-run -a -s "-screen 0 1600x1000x24" python benchmarks/viewer.py [holds] [hour] [first] [VIDEO ...]

A hold or a move of the slider is the GUI thread's own CPU time, drawing included. The rest are waits by the
clock, so run it on an idle machine.
"""

import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import napari
import numpy as np
from pandas.testing import assert_frame_equal
from qtpy.QtCore import QTimer
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication
from scoring import header, row

import napari_gops as gops
from napari_gops.lazy import LazyStack
from napari_gops.motion import synthetic
from napari_gops.objects.outlines import Outline, Outlines
from napari_gops.plugin.launch import open_dock
from napari_gops.plugin.motion.draft import is_draft
from napari_gops.plugin.motion.opening import open_in_background
from napari_gops.plugin.motion.presentation import Presentation
from napari_gops.plugin.motion.source import Source

SHORT, LONG = 50, 10_000  # frames
TRACKS_PER_FRAME, LIFE = 2000, 50
SIZE = 640, 360
N_MOVES = 40
RATE, MINUTES = 30, 60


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


def make_still_result(n_frames: int, at_once: int, life: int) -> gops.MotionResult:
    """Squares that circle on the spot, each with an outline and one track, and are renamed after `life`."""
    frames, slots = np.divmod(np.arange(n_frames * at_once, dtype=np.int32), at_once)
    homes = np.random.default_rng(0).uniform(30, np.subtract(SIZE, 30), (at_once, 2))
    places = (homes[slots] + 20 * np.c_[np.cos(frames / 20), np.sin(frames / 20)]).astype(np.float32)
    motions, corners = 2 + slots + frames // life * at_once, places.astype(np.int32) - 4
    square = Outlines.of([Outline.from_mask(0, 2, np.ones((9, 9), bool))])
    outlines = replace(
        square.select(np.zeros(len(frames), int)),
        frame=frames,
        motion=motions,
        position=places,
        box=np.c_[corners, corners + 9],
    )
    tracks = gops.Trajectories.from_rows(motions, frames, places)
    labels, sure = np.unique(motions), np.ones(len(tracks), np.float32)
    result = gops.MotionResult(
        tracks, labels, sure, sure == 0, gops.MotionSettings(), scene="still", outlines=outlines
    )
    return result.with_analysis(intensity="off").with_video(Noise(n_frames))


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


def measure(viewer: napari.Viewer, result: gops.MotionResult) -> tuple[dict[str, float], dict[str, float]]:
    """The mean seconds for each move of the slider, and the longest hold in each task."""
    n_frames, widget = result.trajectories.n_frames, open_dock(viewer)
    viewer.layers.clear()
    widget.tabs.setCurrentIndex(0)
    video = viewer.add_image(result.frames.array, rgb=True, contrast_limits=(0, 255))
    QTest.qWait(400)

    def go(frame: int) -> None:
        viewer.dims.set_current_step(0, int(frame) % n_frames)

    def is_settled() -> bool:
        return not widget.run.busy and widget.measure.measured is not None

    def show() -> None:  # as the Segment button ends
        widget.run.start(lambda _: Presentation(result, Source.of(video)), lambda made: made.steps(viewer))

    held = {"show": longest_hold(show, is_settled)}
    jumps = np.random.default_rng(0).integers(n_frames, size=N_MOVES)
    moves = {"scrub": np.mean([cost(lambda frame=frame: go(frame)) for frame in jumps])}
    held["jump"] = longest_hold(lambda: go(n_frames // 3))
    steps = [cost(lambda frame=frame: go(frame)) for frame in n_frames // 3 + 1 + np.arange(N_MOVES)]
    moves["play"], held["play"] = np.mean(steps), max(steps)
    session = widget.session
    held["choose"] = longest_hold(lambda: session.choose(2))
    held["correct"] = longest_hold(
        lambda: session.correct(session.result.remove(2, n_frames // 20)), is_settled
    )
    held["undo"] = longest_hold(session.undo, is_settled)
    held["plot"] = longest_hold(lambda: widget.tabs.setCurrentWidget(widget.measure.native), is_settled)
    return moves, held


def holds(viewer: napari.Viewer, _: list[Path]) -> None:
    """The long clip has 20 million points. The last two are still: ten objects, and 500 at once of 5,000."""
    clips = {
        "first use": lambda: make_result(SHORT),
        "short": lambda: make_result(SHORT),
        "long": lambda: make_result(LONG),
        "an hour": lambda: make_still_result(100_000, 10, 100_000),
        "a crowd": lambda: make_still_result(1000, 500, 100),
    }
    moves, held = zip(*(measure(viewer, make()) for make in clips.values()), strict=True)
    header("Milliseconds", *clips)
    for times, what in ((moves, "a move"), (held, "held")):
        for task in times[0]:
            row(f"{task}, {what}", *(round(1000 * clip[task]) for clip in times))


def write_minute_and_hour(folder: Path) -> tuple[Path, Path]:
    """Ten animals in an arena, as H.264. The hour is the minute's packets over and over."""
    minute, hour, listing = folder / "minute.mp4", folder / "hour.mp4", folder / "list.txt"
    frames = synthetic.arena(10, 60 * RATE)
    with av.open(minute, "w") as file:
        height, width = frames.shape[1:]
        stream = file.add_stream("libx264", RATE, {"preset": "veryfast"}, width=width, height=height)
        for frame in frames:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray")))
        file.mux(stream.encode())
    listing.write_text(f"file {minute.name}\n" * MINUTES)
    with av.open(listing, format="concat") as source, av.open(hour, "w") as file:
        stream = file.add_stream_from_template(source.streams.video[0])
        for packet in source.demux():
            if packet.size:
                packet.stream = stream
                file.mux(packet)
    return minute, hour


def repeated(result: gops.MotionResult, video: Path) -> gops.MotionResult:
    """The minute's result for each minute of the hour."""
    tracks, outlines = result.trajectories, result.outlines
    starts = tracks.n_frames * np.arange(MINUTES, dtype=np.int32)
    tracks = gops.Trajectories(
        np.r_[0, np.tile(tracks.lengths, MINUTES).cumsum()],
        (starts[:, None] + tracks.frames).ravel(),
        np.tile(tracks.points, (MINUTES, 1)),
        MINUTES * tracks.n_frames,
    )
    return replace(
        result,
        trajectories=tracks,
        outlines=Outlines.joined([replace(outlines, frame=outlines.frame + start) for start in starts]),
        times=None,
        **{name: np.tile(getattr(result, name), MINUTES) for name in ("labels", "confidence", "corrected")},
    ).with_video(video)


def time_until(is_done: Callable[[], bool], action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    while not is_done():
        QTest.qWait(30)
    return time.perf_counter() - start


def save_reopen_and_scrub(viewer: napari.Viewer, result: gops.MotionResult, path: Path) -> dict[str, float]:
    """A script saves it, without a summary. The dock opens it, saves it with one, and opens it again."""
    widget = open_dock(viewer)
    run, rows = widget.run, widget.table.rows

    def reopen() -> tuple[float, float, float]:
        viewer.layers.clear()
        QTest.qWait(400)
        shown = time_until(lambda: not run.busy, lambda: open_in_background(viewer, run, [path]))
        filled = shown + time_until(lambda: rows.is_filled, bool)
        table = rows.table
        measured = filled + time_until(lambda: widget.measure.measured is not None, bool)
        assert_frame_equal(table, rows.table, check_exact=True)
        return shown, filled, measured

    result.save(path)
    _, unmeasured, _ = reopen()
    save = partial(widget.session.result.save, path)
    seconds = {"Save": time_until(lambda: not run.busy, lambda: run.start(save, bool))}
    titles = "Reopen", "Reopen, until the table is filled", "Reopen, until it can be plotted"
    seconds |= zip(titles, reopen(), strict=True)
    seconds["Reopen a script's run, until the table is filled"] = unmeasured
    jumps = np.random.default_rng(0).integers(result.trajectories.n_frames, size=N_MOVES).tolist()
    seconds["Scrub"] = np.mean([cost(partial(viewer.dims.set_current_step, 0, frame)) for frame in jumps])
    return seconds


def hour(viewer: napari.Viewer, _: list[Path]) -> None:
    """An hour's run against a minute's. The minute goes first too, since napari is slower on first use."""
    with TemporaryDirectory() as folder:
        short, long = write_minute_and_hour(Path(folder))
        result = gops.segment_video(short)
        results, path = (result, result, repeated(result, long)), Path(folder, "run.gops")
        _, minute, whole = (save_reopen_and_scrub(viewer, result, path) for result in results)
        header("Seconds", "A minute", "An hour", "Ratio")
        for task in minute:
            row(task, minute[task], whole[task], whole[task] / minute[task])
        viewer.layers.clear()


def first(viewer: napari.Viewer, videos: list[Path]) -> None:
    """From Segment to the first objects on screen, and from a change of setting to its preview."""
    widget = open_dock(viewer)
    sensitivity = widget.form.controls["sensitivity"]
    header("Seconds", "First objects", "First preview", "Next preview")
    with TemporaryDirectory() as folder:
        for video in videos or write_minute_and_hour(Path(folder)):
            viewer.layers.clear()
            viewer.open(video, plugin="napari-gops")
            sensitivity.value = 0.5
            QTest.qWait(2000)
            seconds = [
                time_until(lambda: not widget.run.busy or any(map(is_draft, viewer.layers)), widget.segment)
            ]
            widget.run.cancel()
            QTest.qWait(1000)
            for control, value in ((widget.preview.switch, True), (sensitivity, 0.6)):
                change = partial(setattr, control, "value", value)
                seconds.append(time_until(lambda: not widget.preview.busy, change))
            row(video.stem, *seconds)
        viewer.layers.clear()


if __name__ == "__main__":
    parts = {part.__name__: part for part in (holds, hour, first)}
    window = napari.Viewer()
    window.window.resize(1366, 768)
    for name in [word for word in sys.argv[1:] if word in parts] or parts:
        parts[name](window, [Path(word) for word in sys.argv[1:] if word not in parts])
    window.close()

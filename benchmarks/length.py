"""A day's recording: memory, time and identities as a clip grows. The scene is rendered, so no data is read.

Four animals of unlike shades roam one arena, walk over each other and rest. One sleeps for two hours.
"""

import time
from collections.abc import Iterator
from fractions import Fraction
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import linear_sum_assignment
from scoring import header, row
from speed import in_new_process

import napari_gops as gops
from napari_gops.io.clips.frames import as_frames
from napari_gops.io.saved.journal import FolderJournal
from napari_gops.motion.journal import NO_JOURNAL, WINDOW, Arrays, Journal
from napari_gops.objects.outlines import Outlines
from napari_gops.runs.motion import segment_clip

RATE = 25
PERIOD = 211 * WINDOW  # frames after which the scene repeats: a tenth of a day
DAY = 10 * PERIOD
LENGTHS = 10_000, 100_000, PERIOD
SIZE = 240, 180
SHADES = 20, 45, 70, 95
HALF_AXES = 7, 4
SLEEP = slice(8000, 8000 + 2 * 3600 * RATE)  # of the first animal
BOUT = 30 * RATE  # frames of walking or of rest
RESTING = 0.3  # of the bouts
TURN = 50  # steps in which a course changes
NAMES = "Frames", "Peak GB", "Over the first", "CPU ms a frame", "Objects", "IDF1", "Sleeper kept", "Warning"


def paths() -> np.ndarray:
    """(animals, PERIOD) places, as x + iy. Each path ends where it began."""
    rng = np.random.default_rng(0)
    places = []
    for animal in range(len(SHADES)):
        walks = (rng.random(PERIOD // BOUT + 1) > RESTING).repeat(BOUT)[:PERIOD]
        walks[SLEEP] &= animal > 0
        course = gaussian_filter1d(rng.normal(size=(2, walks.sum())), TURN, mode="wrap")
        x, y = np.tanh(0.7 * course / course.std())[:, walks.cumsum() - 1]
        places.append(SIZE[0] * (0.5 + 0.45 * x) + 1j * SIZE[1] * (0.5 + 0.45 * y))
    return np.array(places)


def pictures() -> Iterator[np.ndarray]:
    rng = np.random.default_rng(1)
    floor = (190 + cv2.GaussianBlur(rng.normal(0, 40, SIZE[::-1]), (0, 0), 2)).astype(np.uint8)
    grain = rng.integers(0, 4, (2 * SIZE[1], SIZE[0]), np.uint8)
    places = paths()
    steps = places - np.roll(places, 1, axis=1)
    latest = np.maximum.accumulate(np.where(steps != 0, np.arange(PERIOD), 0), axis=1)
    headings = np.angle(np.take_along_axis(steps, latest, 1), deg=True)
    for frame in range(PERIOD):
        picture = floor.copy()
        for place, heading, shade in zip(places[:, frame], headings[:, frame], SHADES, strict=True):
            body = (place.real, place.imag), (2 * HALF_AXES[0], 2 * HALF_AXES[1]), heading
            cv2.ellipse(picture, body, shade, -1, cv2.LINE_AA)
        yield picture + grain[rng.integers(SIZE[1]) :][: SIZE[1]]


def clip_of(folder: Path, n_frames: int) -> Path:
    """H.264. One period is encoded, and its packets are cut short or repeated."""
    once, path = folder / "period.mp4", folder / f"{n_frames}.mp4"
    if not once.exists():
        with av.open(once, "w") as file:
            stream = file.add_stream("libx264", RATE, {"preset": "ultrafast"}, width=SIZE[0], height=SIZE[1])
            for picture in pictures():
                file.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "gray")))
            file.mux(stream.encode())
    if path.exists():
        return path
    with av.open(once) as source, av.open(path, "w") as file:
        stream = file.add_stream_from_template(source.streams.video[0])
        for number in range(0, n_frames, PERIOD):
            source.seek(0)
            for stamp, packet in enumerate(islice(source.demux(), min(PERIOD, n_frames - number)), number):
                packet.stream, packet.time_base = stream, Fraction(1, RATE)
                packet.pts, packet.dts, packet.duration = stamp, stamp, 1
                file.mux(packet)
    return path


def identities(outlines: Outlines, n_frames: int) -> tuple[float, float]:
    """IDF1, and the share of its sleep in which the sleeper has the name that it had just before."""
    places = paths()
    n_labels = len(outlines.lifetimes()[0])
    shared = np.zeros((len(places), n_labels))
    before, asleep = np.zeros((2, n_labels))
    for block in outlines.blocks():
        hits = np.abs(places[:, block.frame % PERIOD] - block.position @ (1, 1j)) < HALF_AXES[0]
        shared += [np.bincount(block.motion, own, n_labels) for own in hits]
        falls_asleep = (SLEEP.start - BOUT <= block.frame) & (block.frame < SLEEP.start)
        before += np.bincount(block.motion, hits[0] & falls_asleep, n_labels)
        sleeps = (SLEEP.start <= block.frame) & (block.frame < SLEEP.stop)
        asleep += np.bincount(block.motion, hits[0] & sleeps, n_labels)
    right = shared[linear_sum_assignment(shared, maximize=True)].sum()
    idf1 = 2 * right / (len(outlines) + len(places) * n_frames)
    return idf1, asleep[before.argmax()] / len(range(n_frames)[SLEEP])


def measured(path: Path, find_by: str, journal: Journal = NO_JOURNAL) -> tuple:
    start = time.process_time()
    frames = as_frames(path)
    result = segment_clip(frames, gops.MotionSettings(find_by=find_by), None, gops.Progress(), journal)
    taken = 1000 * (time.process_time() - start) / len(frames)
    scores = (f"{score:.3f}" for score in identities(result.outlines, len(frames)))
    return taken, result.n_motions - 1, *scores, result.warning or "None"


def _growth(find_by: str) -> None:
    header(*NAMES)
    peaks = []
    with TemporaryDirectory() as folder:
        in_new_process(measured, clip_of(Path(folder), LENGTHS[0]), find_by)  # it compiles the kernels
        for n_frames in LENGTHS:
            *figures, peak = in_new_process(measured, clip_of(Path(folder), n_frames), find_by)
            peaks.append(peak)
            row(n_frames, peak, peak / peaks[0], *figures)
    day = peaks[-1] + max(peaks[-1] - peaks[-2], 0) * (DAY - LENGTHS[-1]) / (LENGTHS[-1] - LENGTHS[-2])
    row(f"{DAY}, on the line through the last two", day, day / peaks[0], *[""] * len(figures))


def subtraction(_: Path) -> None:
    """Up to a tenth of a day, at the default settings."""
    _growth("auto")


def spots(_: Path) -> None:
    """The same, found as spots."""
    _growth("spots")


class Replay(Journal):
    """The windows of one period, over and over, as a run of a day would have left them."""

    def __init__(self, output: Path) -> None:
        self.output = output

    def kept(self, step: str) -> Iterator[Arrays]:
        n_blobs = n_tracks = 0
        for first in range(0, DAY, PERIOD):
            before = n_blobs, n_tracks
            for window in FolderJournal(self.output, "").kept(step):
                n_blobs += len(window["frame"])
                n_tracks = before[1] + int(window["n_tracks"])
                shifts = {"frame": first, "features_0": before[1], "features_3": before[0]}
                yield window | {name: window[name] + shift for name, shift in shifts.items()}


def day(_: Path) -> None:
    """A whole day, less the reading of its pictures: the detections of a tenth are given ten times."""
    header(*NAMES[:2], *NAMES[3:])
    with TemporaryDirectory() as folder:
        output = Path(folder, "run")
        for n_frames, journal in (PERIOD, FolderJournal(output, "")), (DAY, Replay(output)):
            *figures, peak = in_new_process(measured, clip_of(Path(folder), n_frames), "auto", journal)
            row(n_frames, peak, *figures)


PARTS = subtraction, spots, day

"""Speed and memory, as ratios within one run. The inputs are generated, so the data folder is not read."""

import resource
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import cv2
import numpy as np
from scipy.spatial.transform import Rotation
from scoring import error, header, row

import napari_gops as gops
from napari_gops.faces.synthetic import render_heads
from napari_gops.motion.synthetic import Camera, arena

SAMPLE = Path(__file__).parents[1] / "sample_videos" / "town_square.mp4"
FULL_HD, SMALL = (1920, 1080), (640, 360)
ARENA = Camera(size=(1024, 1024), noise=0)  # the grain is added as it is written
RATE = 30
GRAIN = 2  # grey levels; an enlarged picture without it would decode faster than a camera's
N_REPEATS = 3


def write_clip(path: Path, size: tuple[int, int], n_frames: int, scene: Iterable | None = None) -> Path:
    """The sample or a scene as H.264, forwards and backwards. Packets are encoded once, and repeated."""
    frames = (
        [cv2.cvtColor(frame, cv2.COLOR_GRAY2RGB) for frame in scene]
        if scene
        else list(gops.open_video(SAMPLE))
    )
    rng, once = np.random.default_rng(0), path.with_suffix(".mkv")
    with av.open(once, "w") as file:
        stream = file.add_stream("libx264", RATE, {"preset": "veryfast"}, width=size[0], height=size[1])
        for frame in frames + frames[-2:0:-1]:
            grainy = cv2.resize(frame, size) + GRAIN * rng.standard_normal((*size[::-1], 1), np.float32)
            file.mux(stream.encode(av.VideoFrame.from_ndarray(grainy.clip(0, 255).astype(np.uint8))))
        file.mux(stream.encode())
    with av.open(once) as source, av.open(path, "w") as file:
        stream = file.add_stream_from_template(source.streams.video[0])
        packets = [packet for packet in source.demux() if packet.size]
        shown = np.argsort(np.argsort([packet.pts for packet in packets]))
        for number, (packet, rank) in enumerate(islice(cycle(zip(packets, shown, strict=True)), n_frames)):
            copy = av.Packet(bytes(packet))
            copy.stream, copy.is_keyframe = stream, packet.is_keyframe
            copy.time_base = 1 / source.streams.video[0].guessed_rate
            copy.pts, copy.dts = number - number % len(packets) + int(rank), number - 2
            file.mux(copy)
    return path


def seconds(work: Callable, *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def in_new_process(work: Callable, *arguments: object) -> tuple:
    """What `work` returns, and then the peak memory in GB."""
    with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
        return pool.submit(_with_peak, work, *arguments).result()


def _with_peak(work: Callable, *arguments: object) -> tuple:
    return *work(*arguments), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def bare_loop(path: Path, points: np.ndarray) -> None:
    """Decode, and run Lucas–Kanade once a frame at OpenCV's defaults. Nothing is checked or replaced."""
    capture, previous = cv2.VideoCapture(str(path)), None
    while (frame := capture.read()[1]) is not None:
        grey = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
        if previous is not None:
            cv2.calcOpticalFlowPyrLK(previous, grey, points, None)
        previous = grey


def full_hd(_: Path) -> None:
    """1080p to labelled tracks, against a bare decode and Lucas–Kanade loop on as many points."""
    with TemporaryDirectory() as folder:
        path = write_clip(Path(folder, "clip.mp4"), FULL_HD, n_frames := 600)
        tracks = gops.track_features(path).at(n_frames // 2)[1]
        times = [
            (seconds(gops.segment_video, path), seconds(bare_loop, path, tracks)) for _ in range(N_REPEATS)
        ]
    ours, bare = np.median(times, 0)
    header("1080p", "Points", "Frames a second", "Bare loop", "Time ratio")
    row(n_frames, len(tracks), n_frames / ours, n_frames / bare, ours / bare)


def _segment_video(path: Path, scene: str) -> tuple[float, float]:
    """Seconds by the clock, and of CPU time."""
    start = time.process_time()
    taken = seconds(lambda: gops.segment_video(path, settings=gops.MotionSettings(scene=scene)))
    return taken, time.process_time() - start


def length(_: Path) -> None:
    """10,000 frames from a moving camera against 1,000."""
    with TemporaryDirectory() as folder:
        paths = {count: write_clip(Path(folder, f"{count}.mp4"), SMALL, count) for count in (1000, 10_000)}
        # The clip loops, so its key frames show one picture, which Auto would take for a still camera.
        _compare_lengths(paths, "moving")


def _compare_lengths(paths: dict[int, Path], scene: str) -> None:
    """The short clip runs before and after the long one, since a machine's speed drifts."""
    short, long = sorted(paths)
    before, between, after = (
        in_new_process(_segment_video, paths[count], scene) for count in (short, long, short)
    )
    runs = {short: np.mean([before, after], 0), long: between}
    header("Frames", "Seconds", "Time ratio", "CPU time ratio", "Peak GB")
    for count, (taken, worked, peak) in runs.items():
        row(count, taken, taken / runs[short][0], worked / runs[short][1], peak)


def _segment_bodies(count: int) -> tuple[float, float]:
    """Three rigid clouds, each turning and drifting for 30 frames, under perspective."""
    rng, time_ = np.random.default_rng(0), np.linspace(0, 1, 30)[:, None]
    truth, positions = rng.integers(1, 4, count), np.empty((count, len(time_), 2))
    for body in range(1, 4):
        cloud = rng.uniform(-1, 1, (np.sum(truth == body), 3))
        turned = Rotation.from_rotvec(time_ * rng.normal(0, 0.3, 3)).as_matrix() @ cloud.T
        moved = turned.transpose(2, 0, 1) + np.array([2 * body - 4, 0, 10]) + time_ * rng.normal(0, 0.5, 3)
        positions[truth == body] = 800 * moved[..., :2] / moved[..., 2:]
    positions += rng.normal(0, 0.1, positions.shape)
    labels = gops.segment_trajectories(positions).labels
    return seconds(gops.segment_trajectories, positions), error(truth, labels)


def tracks(_: Path) -> None:
    """100,000 trajectories against 10,000."""
    runs = {count: in_new_process(_segment_bodies, count) for count in (10_000, 100_000)}
    header("Trajectories", "Seconds", "Time ratio", "Error, %", "Peak GB")
    for count, (taken, wrong, peak) in runs.items():
        row(count, taken, taken / runs[10_000][0], wrong, peak)


def _decode_all(path: Path) -> None:
    capture = cv2.VideoCapture(str(path))
    while capture.grab():
        pass


def opening(_: Path) -> None:
    """Opening a ten-minute 1080p file and showing its first frame, against decoding all of it."""
    with TemporaryDirectory() as folder:
        path = write_clip(Path(folder, "clip.mp4"), FULL_HD, 600 * RATE)
        opened, decoded = seconds(lambda: gops.open_video(path)[0]), seconds(_decode_all, path)
    header("Opening, seconds", "Decoding, seconds", "Time ratio")
    row(opened, decoded, f"1/{decoded / opened:.0f}")


def _arena_clip(folder: str, n_animals: int, n_frames: int, **build: object) -> Path:
    scene = arena(n_animals, 250, ARENA, **build)
    return write_clip(Path(folder, f"{n_animals}_{n_frames}.mp4"), ARENA.size, n_frames, scene)


def _read_all(path: Path) -> None:
    capture = cv2.VideoCapture(str(path))
    while capture.read()[0]:
        pass


def arena_decoding(_: Path) -> None:
    """A 1024 × 1024 arena of ten animals, against decoding it: with no picture made, and to arrays."""
    with TemporaryDirectory() as folder:
        path, turns = _arena_clip(folder, 10, n_frames := 10_000), (_decode_all, _read_all)
        first, ours, last = (
            [seconds(work, path) for work in turn] for turn in (turns, [gops.segment_video], turns)
        )
    header("Arena frames", "Frames a second", "Time over decoding alone", "Over decoding to arrays")
    row(n_frames, n_frames / ours[0], *ours / np.mean([first, last], 0))


def arena_length(_: Path) -> None:
    """100,000 frames of that arena against 10,000."""
    with TemporaryDirectory() as folder:
        _compare_lengths({count: _arena_clip(folder, 10, count) for count in (10_000, 100_000)}, "auto")


def crowd(_: Path) -> None:
    """500 small animals in that arena against 50."""
    with TemporaryDirectory() as folder:
        paths = [_arena_clip(folder, count, 498, radii=(8, 4), speed=2) for count in (50, 500)]
        few, many = np.median(
            [[seconds(gops.segment_video, path) for path in paths] for _ in range(N_REPEATS)], 0
        )
    header("Seconds for 50 objects", "For 500", "Time ratio")
    row(few, many, many / few)


def _cluster_heads(n_people: int, n_shots: int) -> tuple[float]:
    images, truth = render_heads(n_people, n_shots)
    return (error(truth, gops.cluster_faces(images, n_people).labels),)


def faces(_: Path) -> None:
    """The memory that 5,000 faces take."""
    header("Generated faces", "Error, %", "Peak GB")
    row(5000, *in_new_process(_cluster_heads, 50, 100))


PARTS = arena_decoding, arena_length, crowd, full_hd, length, tracks, opening, faces

"""Drawn plates of 6, 24 and 96 wells at one picture size, with a larva in each well."""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
import shapely
from scoring import header, row

import napari_gops as gops
from napari_gops.objects.arenas import long_side

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from plates import distance_of, film, grid, plate, wander

SIZE = 960, 640
N_FRAMES = 500
STILL = 6  # one larva in so many never moves
NEAR = 3  # pixels, a quarter of a larva's length
N_RUNS = 3  # the quickest counts, since other work only ever adds to a time


def wells(data: Path) -> None:
    """Each well's outline, larva and distance, and the time over that for one arena. It needs no data."""
    header(
        "Wells",
        "Found",
        "Worst diameter, %",
        "Followed",
        "Worst distance, %",
        "Time",
        "CPU time",
        "Summary, s",
    )
    one = None
    for shape in (1, 1), (2, 3), (4, 6), (8, 12):
        floors = grid(*shape, SIZE)
        paths = _paths(floors)
        with TemporaryDirectory() as folder:
            clip = _written(film(plate(floors, SIZE, wall=70).picture, paths), Path(folder) / "plate.mp4")
            arenas = gops.find_arenas(clip)
            settings = gops.MotionSettings(arenas=arenas, per_arena=1)
            runs = [_timed(gops.segment_video, clip, settings=settings) for _ in range(N_RUNS)]
            result = runs[0][0]
            summary, summary_clocks = _timed(result.summary)
            table = result.to_dataframe()
        clocks = np.min([clocks for _, clocks in runs], axis=0)
        one = clocks if one is None else one
        diameters = np.array([long_side(polygon) for polygon in arenas.values()])
        places = [table.loc[table.arena == name, ["x", "y"]].to_numpy() for name in arenas]
        followed = [
            len(own) == N_FRAMES and np.linalg.norm(own - path[:, :2], axis=1).max() < NEAR
            for own, path in zip(places, paths, strict=True)
        ]
        distances = np.array([distance_of(path) for path in paths])
        row(
            len(floors),
            len(arenas),
            100 * np.abs(diameters / long_side(shapely.get_coordinates(floors[0])) - 1).max(),
            sum(followed),
            100 * (np.abs(summary.distance - distances) / distances.clip(min=1)).max(),
            *(f"{own:.1f} s, {ratio:.2f}×" for own, ratio in zip(clocks, clocks / one, strict=True)),
            summary_clocks[1],
        )


def _paths(floors: list) -> list[np.ndarray]:
    rng = np.random.default_rng(0)
    paths = [wander(floor, N_FRAMES, rng) for floor in floors]
    for path in paths[STILL - 1 :: STILL]:
        path[:] = path[0]
    return paths


def _written(frames: np.ndarray, path: Path) -> Path:
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", rate=25, options={"crf": "20", "preset": "veryfast", "g": "25"})
        stream.width, stream.height = SIZE
        for frame in frames:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray")))
        file.mux(stream.encode())
    return path


def _timed(work, *arguments, **options):
    start = np.array([time.perf_counter(), time.process_time()])
    answer = work(*arguments, **options)
    return answer, [time.perf_counter(), time.process_time()] - start


PARTS = (wells,)

"""Render the sample clips and their truth into sample_videos/, or the benchmarks' travelling clips."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np
import pebbles
from raycast import render
from scenes import SCENES, Scene
from travelling import TRAVELLING

from napari_gops.motion import synthetic

FOLDER = Path(__file__).parents[2] / "sample_videos"
WIDTH, HEIGHT = 768, 432
N_FRAMES, FRAME_RATE = 60, 24
OVERSAMPLING = 1.5  # against jagged edges, which would crawl and so look like motion
READ_NOISE, SHOT_NOISE = 1.0, 0.02  # variances in grey levels: a constant, and a share of the brightness
RECORDINGS = {
    "arena": lambda: synthetic.arena(
        camera=synthetic.Camera(noise=1, flicker=0.01, shadow=0.1), crossing=True
    ),
    "cells": lambda: synthetic.cells(camera=synthetic.Camera(ground=12, texture=1, noise=1.5, fade=0.3)),
}


def photograph(scene: Scene, time: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A frame as a sensor would give it, and its labels."""
    picture, labels = render(scene(time), round(WIDTH * OVERSAMPLING), round(HEIGHT * OVERSAMPLING))
    picture = cv2.resize(picture.clip(0, 1), (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
    labels = cv2.resize(labels, (WIDTH, HEIGHT), interpolation=cv2.INTER_NEAREST_EXACT)
    return exposed(picture, rng), labels


def exposed(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A picture from 0 to 1 as 8 bits, with a sensor's noise."""
    light = 255 * picture
    frame = light + np.sqrt(READ_NOISE + SHOT_NOISE * light) * rng.standard_normal(light.shape, np.float32)
    return frame.round().clip(0, 255).astype(np.uint8)


def frames_of(name: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    if name in RECORDINGS:
        recording = RECORDINGS[name]()
        for index, frame in enumerate(recording):
            yield cv2.cvtColor(frame, cv2.COLOR_GRAY2RGB), recording.masks(index).astype(np.uint8)
    elif name == "pebbles":
        rng = np.random.default_rng(0)
        yield from ((exposed(picture, rng), labels) for picture, labels in pebbles.frames(rng))
    else:
        rng = np.random.default_rng(0)
        scene = (SCENES | TRAVELLING)[name](rng)
        yield from (photograph(scene, time, rng) for time in np.linspace(0, 1, N_FRAMES))


def write_sample(name: str, folder: Path) -> None:
    masks = []
    with av.open(folder / f"{name}.mp4", "w") as container:
        stream = container.add_stream("libx264", FRAME_RATE, {"crf": "19", "threads": "1"})
        for frame, labels in frames_of(name):
            if not masks:
                stream.height, stream.width, stream.pix_fmt = *labels.shape, "yuv420p"
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
            masks.append(labels)
        container.mux(stream.encode())
    np.savez_compressed(folder / f"{name}.npz", masks=masks)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python scripts/render_samples", description=__doc__)
    parser.add_argument("names", nargs="*", help="by default, all")
    parser.add_argument("--travelling", type=Path, metavar="FOLDER", help="render the travelling clips there")
    arguments = parser.parse_args()
    (folder := arguments.travelling or FOLDER).mkdir(exist_ok=True)
    for name in arguments.names or (
        TRAVELLING if arguments.travelling else [*SCENES, *RECORDINGS, "pebbles"]
    ):
        write_sample(name, folder)

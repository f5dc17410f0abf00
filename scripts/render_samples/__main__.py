"""Render the sample clips and their truth into sample_videos/: `python scripts/render_samples [NAME ...]`."""

import sys
from pathlib import Path

import av
import cv2
import numpy as np
from raycast import render
from scenes import SCENES, Scene

FOLDER = Path(__file__).parents[2] / "sample_videos"
WIDTH, HEIGHT = 768, 432
N_FRAMES, FRAME_RATE = 60, 24
OVERSAMPLING = 1.5  # against jagged edges, which would crawl and so look like motion
READ_NOISE, SHOT_NOISE = 1.0, 0.02  # variances in grey levels: a constant, and a share of the brightness


def photograph(scene: Scene, time: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A frame as a sensor would give it, and its labels."""
    picture, labels = render(scene(time), round(WIDTH * OVERSAMPLING), round(HEIGHT * OVERSAMPLING))
    light = 255 * cv2.resize(picture.clip(0, 1), (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
    frame = light + np.sqrt(READ_NOISE + SHOT_NOISE * light) * rng.standard_normal(light.shape, np.float32)
    labels = cv2.resize(labels, (WIDTH, HEIGHT), interpolation=cv2.INTER_NEAREST_EXACT)
    return frame.round().clip(0, 255).astype(np.uint8), labels


def write_sample(name: str) -> None:
    rng = np.random.default_rng(0)
    scene, masks = SCENES[name](rng), []
    with av.open(FOLDER / f"{name}.mp4", "w") as container:
        stream = container.add_stream("libx264", FRAME_RATE, {"crf": "19", "threads": "1"})
        stream.width, stream.height, stream.pix_fmt = WIDTH, HEIGHT, "yuv420p"
        for time in np.linspace(0, 1, N_FRAMES):
            frame, labels = photograph(scene, time, rng)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
            masks.append(labels)
        container.mux(stream.encode())
    np.savez_compressed(FOLDER / f"{name}.npz", masks=masks)


if __name__ == "__main__":
    for name in sys.argv[1:] or SCENES:
        write_sample(name)

"""A folder of faces as a user might have it."""

import csv

import cv2
import numpy as np
from PIL import Image

from napari_gops.faces.synthetic import render_heads


def write_portraits(folder):
    """Two people in subfolders with the same file names, a stray and a file cut short. Returns the truth."""
    images, people = render_heads(2, 12, height=48)
    truth = {}
    for person, home in ((1, "=ann"), (2, "bob")):
        (folder / home).mkdir(parents=True)
        for number, image in enumerate(images[people == person]):
            Image.fromarray(image).save(folder / home / f"{number}.png")
            truth[f"{home}/{number}.png"] = person
    (folder / "notes.txt").write_text("two people")
    (folder / "cut.png").write_bytes((folder / "bob/0.png").read_bytes()[:200])
    return truth


def changing_faces():
    """Two people under an even light, whose features lie elsewhere in each shot, as when they talk."""
    rng, grid = np.random.default_rng(0), np.indices((48, 40), np.float32)[::-1].transpose(1, 2, 0)
    faces = [render_heads(1, 1, height=48, seed=seed)[0][0] for seed in (0, 1)] * 8
    flows = (cv2.resize(rng.normal(0, 2.5, (6, 5, 2)).astype(np.float32), (40, 48)) for _ in faces)
    shots = zip(faces, flows, strict=True)
    return np.array([cv2.remap(face, grid + flow, None, cv2.INTER_LINEAR) for face, flow in shots])


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.*")}


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return {row["name"]: row for row in csv.DictReader(file)}

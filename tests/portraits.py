"""A folder of faces as a user might have it."""

import csv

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


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.*")}


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return {row["name"]: row for row in csv.DictReader(file)}

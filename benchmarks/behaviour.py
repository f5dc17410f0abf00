"""Heading and freezing on drawn animals, through the Segment button's own path."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scoring import header, row

import napari_gops as gops

TESTS = Path(__file__).parents[1] / "tests"
sys.path.append(str(TESTS))  # the tests draw the same animals

import animals  # noqa: E402
from clips import write_video  # noqa: E402

SIZE = 400, 320
LENGTHS = {"ellipse": 30, "larva": 12, "pear": 30, "mouse": 36, "fish": 40, "fly": 28}  # pixels
# As `animals.ROUTINE`: frames, body lengths forward in a frame, and degrees of turn in a frame.
DARTING = [(30, 0.1, 0), (4, 0, 45), (20, 0.1, 0), (2, 0, -60), (20, 0.1, 1), (10, 0, 0), (6, 0, 30)]
DARTING += [(15, -0.05, 0), (3, 0, 50), (25, 0.1, 0), (1, 0, 120), (25, 0.1, 0)]
BACKING = [(50, -0.04, 0), (10, 0, 0), (70, 0.08, 2), (100, -0.04, -1), (20, 0, 9), (50, 0.08, 1)]
BACKING += [(60, -0.04, 0)]
RESTING = [(200, 0, 0), (35, 0.08, 1), (10, 0, 9), (15, -0.04, 0), (20, 0.08, 0), (120, 0, 0)]
SCENES = {
    "Stops, backs up, spins": (animals.ROUTINE, 1),
    "Three that touch": (animals.ROUTINE, 3),
    "Fast turns": (DARTING, 1),
    "Backs up for seconds": (BACKING, 1),
    "Rests for 80%": (RESTING, 1),
}
TRIAL = [("walk", 2), ("freeze", 3), ("nod", 2), ("freeze", 0.6), ("walk", 1), ("paws", 2), ("freeze", 1.2)]
TRIAL += [("creep", 2), ("walk", 1), ("freeze", 10), ("walk", 1)]
TRUE_BOUTS = [(2, 5), (10.6, 11.8), (14.8, 24.8)]  # seconds; the pause of 0.6 is too short
CAMERAS = {
    "Noise of 2 grey levels": ({}, "10"),
    "Noise of 8": ({"noise": 8}, "10"),
    "Flicker of 4%": ({"flicker": 0.04}, "10"),
    "A pale mouse on a dark floor": ({"ground": 30, "contrast": 170}, "10"),
    "A contrast of 40": ({"contrast": -40}, "10"),
    "H.264 at CRF 30": ({"noise": 4}, "30"),
}


def heading(data: Path) -> None:
    """The percentage of frames in which a drawn animal's heading is within 15 degrees."""
    header("Animal", *SCENES)
    for build, length in LENGTHS.items():
        shares = []
        for acts, count in SCENES.values():
            poses = [animals.perform(acts, length, (0, 0), 20 + 130 * index) for index in range(count)]
            poses = [animals.centred(own, SIZE) for own in poses]
            darkness = np.max([animals.covers(build, own, length, SIZE) for own in poses], axis=0)
            errors = animals.heading_errors(
                gops.segment_video(animals.filmed(darkness)).to_dataframe(), poses
            )
            shares.append(f"{100 * np.sum(errors < 15) / max(len(errors), count * len(darkness)):.1f}")
        row(f"{build.capitalize()}, {length} pixels", *shares)


def freezing(data: Path) -> None:
    """A drawn mouse that freezes three times, and also grooms, pauses and creeps."""
    darkness, _ = animals.grooming_mouse(TRIAL)
    true_time = np.diff(TRUE_BOUTS).sum()
    header("Camera", f"Bouts, of {len(TRUE_BOUTS)}", f"Time, of {true_time:.1f} s", "Latency, of 2 s")
    for title, (camera, quality) in CAMERAS.items():
        frames = np.repeat(animals.filmed(darkness, **camera)[..., None], 3, axis=3)
        with TemporaryDirectory() as folder:
            path = write_video(Path(folder) / "mouse.mp4", frames, options={"crf": quality, "g": "12"})
            bouts = gops.segment_video(path).freezing()
        row(title, len(bouts), bouts["duration"].sum(), bouts["start"].min())


PARTS = heading, freezing

"""Measure the installed package, and print Markdown tables. docs/benchmarks.md says how to get the data."""

import argparse
from pathlib import Path

import altered_footage
import appearance
import arenas
import behaviour
import cells
import choice
import footage
import images
import labels
import length
import measuring
import rigid
import speed
import still
import taught

PARTS = {
    f"{module.__name__}.{part.__name__}": part
    for module in (
        still,
        cells,
        arenas,
        choice,
        taught,
        appearance,
        labels,
        rigid,
        footage,
        altered_footage,
        images,
        measuring,
        behaviour,
        speed,
        length,
    )
    for part in module.PARTS
}
HEADLINE = ["still.accuracy", "labels.accuracy", "rigid.accuracy", "footage.accuracy", "images.accuracy"]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        prog="python benchmarks",
        description=__doc__,
        epilog="\n".join(f"{name:24}{part.__doc__}" for name, part in PARTS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("parts", nargs="*", default=HEADLINE, help=f"by default {' '.join(HEADLINE)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(sorted(unknown))}")
    if not arguments.data.is_dir():
        parser.error(f"{arguments.data} is not a folder")
    for name in arguments.parts:
        PARTS[name](arguments.data)

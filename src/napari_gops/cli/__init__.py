"""The napari-gops command."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from napari_gops.version import __version__

COMMANDS = ("segment", "faces", "shapes")
TRACEBACK_VARIABLE = "NAPARI_GOPS_TRACEBACK"
INTERRUPTED = 130  # as shells report Ctrl-C


def main(argv: Sequence[str] | None = None) -> int:
    """Return the exit code: 0 for success, 1 for a failure, 2 for a mistake in the arguments."""
    from napari_gops.io.errors import explain

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a redirected stream's code page cannot spell every name
            stream.reconfigure(errors="backslashreplace")
    try:
        args = _parse(list(sys.argv[1:] if argv is None else argv))
        return args.run(args)
    except KeyboardInterrupt:
        print("napari-gops: stopped.", file=sys.stderr)
        return INTERRUPTED
    except Exception as error:
        if os.environ.get(TRACEBACK_VARIABLE):
            raise
        print(f"napari-gops: {explain(error)}", file=sys.stderr)
        return 1


def _parse(argv: list[str]) -> argparse.Namespace:
    if len(argv) <= 1 and not any(word in COMMANDS or word.startswith("-") for word in argv):
        return argparse.Namespace(run=_open_viewer, video=Path(argv[0]) if argv else None)
    from napari_gops.cli import images, segment  # slow to load, so not before the window

    parser = argparse.ArgumentParser(
        prog="napari-gops",
        usage="%(prog)s [VIDEO]\n       %(prog)s COMMAND ...",
        description="Without a command, open napari with the widget and a video, a saved run or a sample.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    parser.set_defaults(run=_open_viewer, video=None)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", prog="napari-gops")
    segment.add_commands(commands)
    images.add_commands(commands)
    return parser.parse_args(argv)


def _open_viewer(args: argparse.Namespace) -> int:
    if args.video is not None and not args.video.exists():
        raise FileNotFoundError(f"{args.video} is neither a file nor a command. See napari-gops --help.")
    # Without a display Qt aborts the process, with advice to reinstall.
    if sys.platform == "linux" and not any(
        map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))
    ):
        raise OSError("There is no display to open napari on. `napari-gops segment VIDEO` needs none.")
    from napari_gops.plugin.launch import launch

    launch(args.video)
    return 0

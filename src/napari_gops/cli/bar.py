"""Progress on the terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from napari_gops.progress import Progress

_COUNTED = "{desc} {percentage:3.0f}%|{bar}| {n_fmt}/{total_fmt} [{elapsed}<{remaining}]"
_UNCOUNTED = "{desc} [{elapsed}]"


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on standard error. In a log, where a bar would be noise, a line for each stage."""
    with tqdm(file=sys.stderr, disable=None, leave=False, miniters=0, bar_format=_UNCOUNTED) as bar:
        current, logged = None, set[str]()

        def show(stage: str, done: int, total: int) -> None:
            nonlocal current
            if bar.disable:
                if stage not in logged:
                    logged.add(stage)
                    print(f"{stage}...", file=sys.stderr, flush=True)
            elif stage != current or total != bar.total or done < bar.n:
                bar.desc, bar.bar_format = stage, _COUNTED if total else _UNCOUNTED
                bar.reset(total)
            current = stage
            bar.update(done - bar.n)

        yield Progress(show)


def say(text: str) -> None:
    """Print a line to standard error without tearing the bar."""
    tqdm.write(text, file=sys.stderr)

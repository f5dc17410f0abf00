"""A program that fetches a model's files into the hub's cache, for `sam_download` to run and to kill.

It takes its order as JSON, and prints a line of JSON for each step. It imports nothing of this package.
"""

import json
import os
import sys
import threading
from typing import Any

from tqdm import tqdm


def _tell(**news: Any) -> None:
    os.write(sys.stdout.fileno(), f"{json.dumps(news)}\n".encode())


class _Bar(tqdm):
    def __init__(self, *_: Any, total: int | None = None, initial: int = 0, **__: Any) -> None:
        super().__init__(total=total, initial=initial, disable=True)
        self.update(0)

    def update(self, n: float | None = 1) -> None:
        self.n += n or 0
        _tell(done=int(self.n), total=int(self.total or 0))


def _end_with_the_caller() -> None:
    """A caller that is killed cannot say so, but its end of the pipe closes."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _fetch(downloads: list[dict[str, Any]]) -> None:
    try:
        from huggingface_hub import hf_hub_download

        threading.Thread(target=_end_with_the_caller, daemon=True).start()
        for arguments in downloads:
            hf_hub_download(**arguments, tqdm_class=_Bar)
    except Exception as error:  # the client raises its HTTP library's own errors too
        _tell(error=f"{type(error).__name__}: {error}")
        sys.exit(1)


if __name__ == "__main__":
    _fetch(json.loads(sys.argv[1]))

"""Downloading a model so that it can be cancelled.

The hub's default transfer ignores an exception from its progress callback, and a stalled one makes no call.
So the transfer runs in a process of its own, which is killed.
"""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from napari_gops.motion.outlines.sam_faults import Unavailable, first_line
from napari_gops.motion.outlines.sam_files import FILES, cached_file
from napari_gops.progress import Progress

STAGE = "Downloading the model of outlines"
HEARTBEAT = 0.1  # seconds between reports
MEGABYTE = 10**6
_TRANSFER = Path(__file__).with_name("sam_transfer.py")


class _News:
    """What the transfer has said so far."""

    def __init__(self) -> None:
        self.has_begun = False
        self.done = 0
        self.total = 0
        self.error = "the transfer stopped"

    def follow(self, lines: Iterable[bytes]) -> None:
        for line in lines:
            with suppress(ValueError):  # a library's own output
                self._take(json.loads(line))

    def _take(self, news: dict[str, Any]) -> None:
        if "error" in news:
            self.error = first_line(news["error"])
        else:  # there may be two bars, for the bytes that have come and for those on disk
            self.has_begun = True
            self.done = max(self.done, news["done"])
            self.total = max(self.total, news["total"])


def download(model: str, names: Sequence[str], progress: Progress) -> None:
    """Fetch these files into the cache, over any damaged copy, and the rest if the model has changed."""
    from huggingface_hub import constants
    from huggingface_hub.file_download import repo_folder_name

    progress.report(STAGE)
    folder = Path(constants.HF_HUB_CACHE, repo_folder_name(repo_id=model, repo_type="model"))
    earlier_parts = _parts_in(folder)
    shared = {"repo_id": model, "cache_dir": str(constants.HF_HUB_CACHE), "endpoint": constants.ENDPOINT}
    damaged = [name for name in names if cached_file(model, name) is not None]
    order = [shared | {"filename": name, "force_download": name in damaged} for name in FILES]
    news = _News()
    try:
        status = _transfer(order, constants.HF_HUB_OFFLINE, news, progress)
    finally:
        # Until it begins, it may only be waiting for another program that is fetching the same file.
        for part in _parts_in(folder) - earlier_parts if news.has_begun else ():
            with suppress(OSError):
                part.unlink()
    if status != 0:
        raise Unavailable(
            f"{model} is no folder, and could not be downloaded from huggingface.co ({news.error}). Check "
            "the name, the network and the space on disk, or choose a folder that holds the model."
        )


def _transfer(order: list[dict[str, Any]], is_offline: bool, news: _News, progress: Progress) -> int:
    with subprocess.Popen(
        [sys.executable, "-P", str(_TRANSFER), json.dumps(order)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"HF_HUB_OFFLINE": str(int(is_offline))},
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    ) as process:
        listener = threading.Thread(target=news.follow, args=(process.stdout,), name="napari-gops download")
        listener.start()
        try:
            while listener.is_alive():
                listener.join(HEARTBEAT)
                progress.report(STAGE, min(news.done, news.total) // MEGABYTE, news.total // MEGABYTE)
        except BaseException:
            process.kill()
            listener.join()
            raise
        return process.wait()


def _parts_in(folder: Path) -> set[Path]:
    return set(folder.rglob("*.incomplete"))

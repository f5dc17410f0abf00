"""The index of a long video's packets as text, which spares a saved run a pass over the whole file."""

import json
from base64 import b64decode, b64encode
from contextlib import suppress
from pathlib import Path
from typing import Any

import av
import numpy as np

from napari_gops.io.clips.packet_index import Key, PacketIndex, Signature
from napari_gops.io.clips.video import Indexes
from napari_gops.version import __version__

FEWEST_FRAMES = 10_000  # fewer are counted in a tenth of a second
_AS_THEY_ARE = "shares_positions", "n_frames", "time_fault", "pixel_aspect", "cut_short"


def text_of(indexes: Indexes) -> str | None:
    """None if they are not worth keeping."""
    if sum(index.n_frames for index in indexes.values()) < FEWEST_FRAMES:
        return None
    return json.dumps(
        {"basis": _basis(), "files": {digest: _record(index) for digest, index in indexes.items()}}
    )


def indexes_in(text: str | None) -> Indexes:
    """Without their paths. Empty if they were made by other code, which may count otherwise."""
    with suppress(ValueError, TypeError, KeyError, AttributeError):  # they can always be made again
        if text is not None and (saved := json.loads(text))["basis"] == _basis():
            return {digest: _index(record) for digest, record in saved["files"].items()}
    return {}


def _basis() -> list[str]:
    return [__version__, av.__version__, repr(av.library_versions["libavformat"])]


def _record(index: PacketIndex) -> dict[str, Any]:
    return {
        "keys": index.keys,
        "frameless": sorted(index.frameless),
        "times": None if index.times is None else b64encode(index.times.astype("<f8").tobytes()).decode(),
        **{name: getattr(index, name) for name in _AS_THEY_ARE},
    }


def _index(record: dict[str, Any]) -> PacketIndex:
    times = record["times"]
    return PacketIndex(
        path=Path(),
        keys=[Key(number, place, stamp, Signature(*rest)) for number, place, stamp, rest in record["keys"]],
        frameless=frozenset(record["frameless"]),
        times=None if times is None else np.frombuffer(b64decode(times), "<f8").reshape(record["n_frames"]),
        **{name: record[name] for name in _AS_THEY_ARE},
    )

"""Whether a model's files are all there and whole, found without loading it."""

import hashlib
import json
import re
from functools import lru_cache
from pathlib import Path

from napari_gops.motion.outlines.sam_faults import Unavailable

CONFIG = "config.json"
WEIGHTS = "model.safetensors"
FILES = CONFIG, WEIGHTS
MODEL_TYPES = "sam2", "sam2_video"
LENGTH_BYTES = 8  # a safetensors file begins with the length of its JSON header
MAX_HEADER_BYTES = 10**8  # the format's own limit
_SHA_256 = re.compile("[0-9a-f]{64}")


def cached_file(model: str, name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    path = try_to_load_from_cache(model, name)
    return Path(path) if isinstance(path, str) else None


def files_to_fetch(model: str) -> list[str]:
    """Those that the hub's cache lacks, or holds in a damaged copy."""
    return [name for name in FILES if (path := cached_file(model, name)) is None or not _is_sound_copy(path)]


def check_files(model: str, folder: Path) -> None:
    if (folder / CONFIG).is_file() and _is_whole(folder / CONFIG):
        kind = json.loads((folder / CONFIG).read_bytes()).get("model_type")
        if kind not in MODEL_TYPES:
            raise Unavailable(
                f"{model} is not a SAM 2 model: its {CONFIG} gives its type as {kind}. Choose a SAM 2 or 2.1 "
                "model that was saved by transformers."
            )
    if missing := [name for name in FILES if not (folder / name).is_file()]:
        raise Unavailable(
            f"{model} lacks {' and '.join(missing)}, so it is not a SAM 2 model's whole folder. Copy in what "
            "is missing, or choose another folder."
        )
    for name in FILES:
        if not _is_whole(folder / name):
            raise Unavailable(f"{folder / name} is cut short or damaged. Copy or download it again.")


def _is_whole(path: Path) -> bool:
    try:
        if path.name == CONFIG:
            return isinstance(json.loads(path.read_bytes()), dict)
        return _promised_size(path) == path.stat().st_size
    except (ValueError, LookupError, TypeError, AttributeError):  # its JSON is broken, or is something else
        return False
    except OSError as error:
        raise Unavailable(f"{path} cannot be read ({error.strerror}). Check its permissions.") from error


def _promised_size(weights: Path) -> int:
    with weights.open("rb") as file:
        length = int.from_bytes(file.read(LENGTH_BYTES), "little")
        header = json.loads(file.read(min(length, MAX_HEADER_BYTES)))
    ends = (tensor["data_offsets"][1] for name, tensor in header.items() if name != "__metadata__")
    return LENGTH_BYTES + length + max(ends, default=0)


def _is_sound_copy(path: Path) -> bool:
    """Where the cache has links, it keeps a large file under its SHA-256."""
    stated = path.readlink().name if path.name == WEIGHTS and path.is_symlink() else ""
    if not _is_whole(path):
        return False
    return not _SHA_256.fullmatch(stated) or _digest(path, path.stat().st_ctime_ns) == stated


@lru_cache(maxsize=1)
def _digest(path: Path, version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

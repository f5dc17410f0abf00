"""Digests that tell one recording from another. Copying or renaming changes none of them.

Saved runs hold them, so neither the constants nor the order of the bytes may change.
"""

import hashlib
from contextlib import suppress
from pathlib import Path

from napari_gops.io.extensions import frames_in

N_PIECES = 16  # so that a fingerprint takes a moment for a file of any size
PIECE_BYTES = 2**14
N_FILES = 3  # of a folder's frames
N_BLOCKS = 1024  # that a closer look reads, which is the whole of 32 MB
BLOCK_BYTES = 2**15


def fingerprint(path: Path) -> str:
    """A quick digest of a clip's size and of pieces from all through it."""
    files = frames_in(path) if path.is_dir() else [path]
    digest = hashlib.sha256(str(len(files)).encode())
    for file in files[:: max(1, (len(files) - 1) // (N_FILES - 1))]:
        size = file.stat().st_size
        digest.update(size.to_bytes(8))
        with file.open("rb") as stream:
            for piece in range(N_PIECES):
                stream.seek(max(0, size - PIECE_BYTES) * piece // (N_PIECES - 1))
                digest.update(stream.read(PIECE_BYTES))
    return digest.hexdigest()


def blocks_of_each(n_files: int) -> list[int]:
    """`N_BLOCKS` shared evenly. Among very many files, some get none."""
    return [N_BLOCKS * (place + 1) // n_files - N_BLOCKS * place // n_files for place in range(n_files)]


def digest_of_blocks(file: Path, size: int, n_blocks: int) -> bytes:
    """Of its size, and of a block from the middle of each of `n_blocks` equal parts."""
    digest = hashlib.sha256(size.to_bytes(8))
    if n_blocks:
        with file.open("rb") as stream:
            if size <= n_blocks * BLOCK_BYTES:
                digest.update(stream.read(size))
            else:
                for part in range(n_blocks):
                    stream.seek(size * (2 * part + 1) // (2 * n_blocks) - BLOCK_BYTES // 2)
                    digest.update(stream.read(BLOCK_BYTES))
    return digest.digest()


def fingerprint_or_none(path: Path) -> str | None:
    with suppress(ValueError, OSError):
        return fingerprint(path)
    return None


def holds(path: Path, wanted: str | None) -> bool:
    """Whether the recording with that fingerprint is at `path`."""
    return wanted is not None and fingerprint_or_none(path) == wanted

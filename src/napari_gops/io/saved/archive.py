"""What the saved formats share: a zip archive of a JSON header and .npy arrays, without pickle."""

import zipfile
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from napari_gops.installing import upgrade_advice
from napari_gops.progress import Progress
from napari_gops.spool import ALIGNMENT, Columns, release
from napari_gops.version import __version__

RUN_HEADER = "run.json"
PIECE_BYTES = 2**24  # that are copied at a time


def write_arrays(archive: zipfile.ZipFile, arrays: Mapping[str, Any], progress: Progress) -> None:
    """Those that are None are left out."""
    for done, (name, array) in enumerate(arrays.items()):
        progress.report("Saving", done, len(arrays))
        if array is not None:
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(_Releasing(member, array), np.asarray(array), allow_pickle=False)


class _Releasing(NamedTuple):
    """A member that is written piece by piece from an array which may lie in a temporary file."""

    member: IO[bytes]
    array: np.ndarray

    def write(self, piece: bytes) -> None:
        self.member.write(piece)
        release(self.array)


def read_arrays(
    archive: zipfile.ZipFile, prefix: str = "", skipped: Collection[str] = ()
) -> dict[str, np.ndarray]:
    """Those whose names begin with `prefix`."""
    arrays = {}
    for name in archive.namelist():
        if name in skipped:
            continue
        with archive.open(name) as member:  # which finds out a damaged name
            if name.startswith(prefix) and name.endswith(".npy"):
                arrays[name.removesuffix(".npy")] = np.lib.format.read_array(member, allow_pickle=False)
                member.read()  # the checksum is tested at the end of a member
    return arrays


def spooled_arrays(archive: zipfile.ZipFile, names: Sequence[str]) -> dict[str, np.ndarray]:
    """These members as views of one temporary file, which take memory only where they are read.

    The archive itself is not mapped, since it may be replaced or cut short while they are in use.
    """
    spool = Columns()
    places = {}
    n_bytes = 0
    for name in names:
        with archive.open(name) as member:
            require(np.lib.format.read_magic(member) == (1, 0), "arrays")
            shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(member)
            require(not dtype.hasobject, "arrays")
            first = n_bytes
            while piece := member.read(PIECE_BYTES):
                spool.append(bytes=np.frombuffer(piece, np.uint8))
                n_bytes += len(piece)
        places[name] = slice(first, n_bytes), dtype, shape, is_fortran
        spool.append(bytes=np.zeros(padding := -n_bytes % ALIGNMENT, np.uint8))
        n_bytes += padding
    whole = spool.joined(Progress())["bytes"]
    return {
        name.removesuffix(".npy"): whole[place].view(dtype).reshape(shape, order="F" if is_fortran else "C")
        for name, (place, dtype, shape, is_fortran) in places.items()
    }


def require(holds: Any, name: str) -> None:
    if not holds:
        raise ValueError(f"its {name} do not fit the rest")


def newer_file(path: Path, header: Mapping[str, Any]) -> ValueError:
    return ValueError(
        f"{path.name} was saved by a newer napari-gops ({header.get('package_version')}) than this one "
        f"({__version__}). Upgrade napari-gops to open it. {upgrade_advice()}"
    )

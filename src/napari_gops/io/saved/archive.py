"""What the saved formats share: a zip archive of a JSON header and .npy arrays, without pickle."""

import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from napari_gops.installing import upgrade_advice
from napari_gops.progress import Progress
from napari_gops.version import __version__

RUN_HEADER = "run.json"


def write_arrays(archive: zipfile.ZipFile, arrays: Mapping[str, Any], progress: Progress) -> None:
    """Those that are None are left out."""
    for done, (name, array) in enumerate(arrays.items()):
        progress.report("Saving", done, len(arrays))
        if array is not None:
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def read_arrays(archive: zipfile.ZipFile, prefix: str = "") -> dict[str, np.ndarray]:
    """Those whose names begin with `prefix`."""
    arrays = {}
    for name in archive.namelist():
        with archive.open(name) as member:  # which finds out a damaged name
            if name.startswith(prefix) and name.endswith(".npy"):
                arrays[name.removesuffix(".npy")] = np.lib.format.read_array(member, allow_pickle=False)
                member.read()  # the checksum is tested at the end of a member
    return arrays


def require(holds: Any, name: str) -> None:
    if not holds:
        raise ValueError(f"its {name} do not fit the rest")


def newer_file(path: Path, header: Mapping[str, Any]) -> ValueError:
    return ValueError(
        f"{path.name} was saved by a newer napari-gops ({header.get('package_version')}) than this one "
        f"({__version__}). Upgrade napari-gops to open it. {upgrade_advice()}"
    )

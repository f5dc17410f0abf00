"""Where the exports of clustered images may go, and copying them there."""

import re
import secrets
import shutil
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path

from napari_gops.io.atomic import make_folder, move_in
from napari_gops.progress import Progress

LONGEST_NAME = 60  # characters, which can take four bytes each of the 255 that file systems allow
_FORBIDDEN = re.compile(r'[<>:"/\\|?*\x00-\x1f]')
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)  # Windows has no such folders


def folder_names(clusters: Iterable[int], names: Mapping[int, str]) -> dict[int, str]:
    """A different folder for each cluster and for 0, called by its name as far as file systems allow."""
    folders = {0: "unassigned"} | {
        cluster: f"cluster_{cluster}" for cluster in clusters if cluster not in names
    }
    for cluster, name in names.items():
        folder = _FORBIDDEN.sub("_", name)[:LONGEST_NAME].strip(". ") or f"cluster_{cluster}"
        folder = "_" * bool(_DEVICE.match(folder)) + folder
        while _as_compared(folder) in map(_as_compared, folders.values()):
            folder += f"_{cluster}"
        folders[cluster] = folder
    return folders


def _as_compared(folder: str) -> str:
    return unicodedata.normalize("NFC", folder).casefold()


def check_table_name(path: Path) -> None:
    """So that a slip cannot write the table over an original."""
    if path.suffix.lower() != ".csv":
        raise ValueError(f"{path.name} is no name for a table. End it in .csv.")


def check_destination(folder: Path, source: Path) -> None:
    """Copies go only where they can overwrite nothing, and will not be read again as originals."""
    if folder.resolve().is_relative_to(source.resolve()):
        raise ValueError(f"{folder} lies among the originals. Choose a folder outside {source}.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise FileExistsError(
            f"{folder} is in use, and nothing is overwritten. Choose a new or empty folder."
        )


def copy_files(folder: Path, copies: Mapping[str, Path], progress: Progress) -> None:
    """Copy each file to its relative path in the empty `folder`. A failure or a cancel leaves no copies."""
    draft = make_folder(folder / f".{secrets.token_hex(6)}.part")
    try:
        for done, (name, original) in enumerate(copies.items()):
            progress.report("Copying", done, len(copies))
            make_folder((draft / name).parent)
            shutil.copy2(original, draft / name)
        move_in(folder, {cluster: folder / cluster.name for cluster in draft.iterdir()})
    finally:
        shutil.rmtree(draft, ignore_errors=True)

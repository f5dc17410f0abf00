"""Finding a person's work among earlier results, so that a new run does not replace it."""

import csv
from contextlib import suppress
from itertools import count
from pathlib import Path

import tifffile

from napari_gops.io.clips.hyperstack import PlaneChoice
from napari_gops.io.clips.video import open_video
from napari_gops.io.exports.signature import is_signed
from napari_gops.io.extensions import RUN_EXTENSION, TRACK_EXTENSIONS, has_extension
from napari_gops.io.saved.run_file import Run, read_run
from napari_gops.io.saved.video_link import VideoMark, mark_of
from napari_gops.runs.batch.ledger import is_as_recorded, record_of
from napari_gops.runs.exports import EXPORTS


def corrected_run(path: Path) -> Run | None:
    """The run at this path, if it holds a person's corrections or set-up, such as a scale or zones."""
    if not path.is_file() or is_as_recorded(path, record_of(path)):
        return None
    with suppress(ValueError):
        run = read_run(path)
        return run if run.edited or run.settings.analysis != run.command_set_up else None
    return None


def is_run_of(run: Run, saved_at: Path, source: Path, choice: PlaneChoice) -> bool:
    """Whether it was made from this source as it is now."""
    with suppress(ValueError, OSError):
        if run.video_mark is not None and not has_extension(source, (*TRACK_EXTENSIONS, RUN_EXTENSION)):
            with open_video(source, **choice._asdict()) as stack:
                return _firsts(mark_of(stack)) == _firsts(run.video_mark)
        origin = run.trajectories.origin
        made_from = origin.path if origin is not None else run.video_path
        is_older = source.stat().st_mtime <= saved_at.stat().st_mtime
        return made_from is not None and made_from.samefile(source) and is_older
    return False


def may_hold_edits(what: str, path: Path, is_corrected: bool) -> bool:
    """Whether a result that is about to be replaced, by a corrected one or not, may be a person's work."""
    if not path.exists() or is_as_recorded(path, record := record_of(path)):
        return False
    if what == "run":
        return not _is_readable(path)  # one from a newer version; `corrected_run` judges the others
    if record is not None:
        return True
    if what != "masks" and not path.name.endswith(EXPORTS[what].ending) and not is_signed(path):
        return True  # a slip of the name, such as another recording's
    with suppress(ValueError, OSError, csv.Error):
        if what == "tracks" and not is_corrected:
            with path.open(encoding="utf-8-sig", newline="") as file:
                return any(row.get("corrected") == "1" for row in csv.DictReader(file))
        if what == "masks":
            with tifffile.TiffFile(path) as tiff:  # Fiji and napari describe a stack otherwise
                return not tiff.shaped_metadata or tiff.shaped_metadata[0].get("axes") != "TYX"
    return False


def set_aside(path: Path, usual_ending: str) -> Path:
    """Rename a result, with its ending kept, so that no batch takes it for an input."""
    ending = usual_ending if path.name.endswith(usual_ending) else path.suffix
    names = (path.with_name(f"{path.name.removesuffix(ending)}.kept{number}{ending}") for number in count(1))
    return path.rename(next(name for name in names if not name.exists()))


def _firsts(mark: VideoMark | None) -> object:
    """With no choice taken as the first."""
    return mark and (mark.fingerprint, [place or 0 for place in mark.choice])


def _is_readable(path: Path) -> bool:
    with suppress(ValueError, OSError):
        return bool(read_run(path))
    return False

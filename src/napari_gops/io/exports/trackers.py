"""Objects in the formats of other tracking tools."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from napari_gops.io.atomic import atomic_folder, atomic_path
from napari_gops.io.exports.signature import SOFTWARE
from napari_gops.io.extensions import files_in
from napari_gops.io.tables import cells, write_table
from napari_gops.lazy import LazyStack
from napari_gops.objects.labelling import MAX_LABEL
from napari_gops.objects.table import Objects
from napari_gops.progress import Progress

LINEAGE = "res_track.txt"
_CTC_MASK = re.compile(r"mask\d{3,}\.tif")


def write_mot(path: Path, objects: Objects) -> None:
    """MOTChallenge's text, in which frames and pixels count from 1. Inferred rows have confidence 0."""
    sizes, confidence = objects.box[:, 2:] - objects.box[:, :2], objects.confidence * ~objects.inferred
    rows = np.c_[objects.frame + 1, objects.motion, objects.box[:, :2] + 1, sizes, confidence]
    with atomic_path(path) as draft:
        line = "%d,%d,%.2f,%.2f,%.2f,%.2f,%.3f,-1,-1,-1"
        np.savetxt(draft, rows[np.argsort(objects.frame, kind="stable")], line)


def write_poses(
    path: Path, objects: Objects, name: Callable[[int], str], n_frames: int, progress: Progress
) -> None:
    """DeepLabCut's table for several animals, with one keypoint each. Inferred rows have likelihood 0."""
    motions, column = np.unique(objects.motion, return_inverse=True)
    if not len(motions):
        raise ValueError("There are no objects to write.")
    uses = Counter(map(name, motions.tolist()))
    names = [name(m) if uses[name(m)] == 1 else f"{name(m)} ({m})" for m in motions.tolist()]
    numbers = (*objects.position.T[:2], objects.confidence * ~objects.inferred)
    values = np.array([cells(number) for number in numbers], object).T
    order = np.argsort(objects.frame, kind="stable")
    starts = np.searchsorted(objects.frame[order], np.arange(n_frames + 1))

    def rows() -> Iterator[list[Any]]:
        yield ["individuals", *np.repeat(names, 3).tolist()]
        yield ["bodyparts", *["centroid"] * 3 * len(names)]
        yield ["coords", *["x", "y", "likelihood"] * len(names)]
        for frame in range(n_frames):
            progress.report("Writing the table", frame, n_frames)
            here = order[starts[frame] : starts[frame + 1]]
            line = np.full((len(names), 3), None, object)
            line[column[here]] = values[here]
            yield [frame, *line.ravel()]

    write_table(path, ["scorer", *[SOFTWARE] * 3 * len(names)], rows(), for_people=False)


def write_ctc(folder: Path, masks: LazyStack, parents: Mapping[int, int], progress: Progress) -> None:
    """The Cell Tracking Challenge's masks and lineage.

    Its tracks have no gaps, so an object that comes back does so as its own child, under a new label.
    """
    for file in files_in(folder, (".tif",)) if folder.is_dir() else ():
        if _CTC_MASK.fullmatch(file.name) and not _is_ours(file):
            raise ValueError(f"{folder} holds {file.name}, which napari-gops did not write. Choose another.")
    tracks: dict[int, list[int]] = {}  # by label: the first frame, the last, and the parent's label
    label_of, spare = np.zeros(MAX_LABEL + 1, np.uint16), iter(range(MAX_LABEL + 1)[1:])
    with atomic_folder(folder, _is_ours) as draft:
        for frame, mask in enumerate(masks):
            progress.report("Writing masks", frame, len(masks))
            for motion in np.unique(mask[mask > 0]).tolist():
                earlier = int(label_of[motion])
                if not earlier or tracks[earlier][1] < frame - 1:
                    if (label := next(spare, None)) is None:
                        raise ValueError(f"The format holds at most {MAX_LABEL:,} tracks. Use fewer frames.")
                    tracks[label] = [frame, frame, earlier or int(label_of[parents.get(motion, 0)])]
                    label_of[motion] = label
                tracks[int(label_of[motion])][1] = frame
            name = f"mask{frame:0{max(3, len(str(len(masks))))}}.tif"
            tifffile.imwrite(
                draft / name, label_of[mask], photometric="minisblack", compression="zlib", software=SOFTWARE
            )
        lines = (
            f"{label} {first} {last} {parent if parent and tracks[parent][1] < first else 0}\n"
            for label, (first, last, parent) in tracks.items()
        )
        (draft / LINEAGE).write_text("".join(lines), encoding="ascii")


def _is_ours(file: Path) -> bool:
    if not _CTC_MASK.fullmatch(file.name):
        return False
    with tifffile.TiffFile(file) as tiff:
        return tiff.pages.first.software == SOFTWARE

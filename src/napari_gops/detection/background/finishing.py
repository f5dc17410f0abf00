"""From a clip's scan to its objects, outlines and tracks: at once, or section by section if it is long."""

from collections.abc import Iterable, Iterator
from math import ceil
from typing import NamedTuple, Protocol

import numpy as np

from napari_gops.arrays import offsets_of
from napari_gops.detection.background import assembly
from napari_gops.detection.background.assembly import Corners
from napari_gops.detection.background.scan_log import Scanned
from napari_gops.detection.detector import Detector, identify
from napari_gops.linking.assembly import Linked
from napari_gops.linking.parameters import LinkingParameters
from napari_gops.linking.sections import SectionLinker, sections_of
from napari_gops.motion.frames import Frames, Size
from napari_gops.objects.labelling import BACKGROUND, Labelling
from napari_gops.objects.layout import Layout
from napari_gops.objects.outlines import Outlines
from napari_gops.objects.regions import GrowingRegions
from napari_gops.objects.trajectories import Trajectories
from napari_gops.progress import Progress
from napari_gops.spool import Columns

TRACKED_ROWS = 8_000_000  # of the feature tracks that a result keeps: 100 MB, or an hour of one animal
FEWEST_TRACKED = 8192  # frames that keep their features, however many those are
BURST = 64  # frames on end that keep them: about the life of a track

THINNED = (
    "This clip is long, so its feature points are kept in one stretch of {} frames out of every {:,}. The "
    "objects' outlines and paths are complete."
)


class Found(NamedTuple):
    tracks: Trajectories
    labelling: Labelling
    outlines: Outlines
    scores: np.ndarray
    """Of the detection that each outline comes from. 0 for a guess. Empty for a mixture of two methods."""
    parents: dict[int, int]
    notes: list[str]
    last_frame: int
    """Index of the last frame that was read."""
    bad_frames: np.ndarray
    """Frames that show nothing of the scene, in which no object was looked for."""
    cameras: np.ndarray | None
    """(F, 2, 3) from the background model to each frame, if the scenery has corners that show it."""


class Scanner(Detector, Protocol):
    """A detector that has read a clip."""

    frames: Frames
    scanned: Scanned
    bad_frames: np.ndarray

    @property
    def size(self) -> Size:
        """Of the pictures in which it looked."""


def find_objects(
    scanner: Scanner,
    n_objects: int | None,
    layout: Layout | None,
    parameters: LinkingParameters,
    progress: Progress,
    corners: Corners | None = None,
) -> Found:
    """Without cameras. The `layout` is in the pixels of the detections, and `corners` get tracks too."""
    scanned = scanner.scanned
    span = scanned.span
    sections = sections_of(span, scanned.n_blobs * ~scanned.is_left_out, parameters)
    n_rows = scanned.log.n_features + len(span) * (0 if corners is None else len(corners))
    stride = max(min(ceil(n_rows / TRACKED_ROWS), len(span) // FEWEST_TRACKED), 1)
    notes = [THINNED.format(BURST, stride)] * (stride > 1)
    is_tracked = np.arange(-span.start, span.stop - span.start) // BURST % stride == 0
    if len(sections) == 1:
        linked = identify(scanned.everything(), scanner, n_objects, parameters, progress, layout)
        found = _assembled(linked, scanner, span, is_tracked, corners)
        return found._replace(notes=found.notes + notes)

    def each_section() -> Iterator[Found]:
        linker = SectionLinker(scanned, scanner.field_of_view, scanner.traits, layout, n_objects, parameters)
        links = [Linked.nothing(2)] * len(sections) if n_objects == 0 else linker.link(sections, progress)
        unseen = np.union1d(scanner.bad_frames, scanner.frames.damaged_frames)
        for done, (frames, linked) in enumerate(zip(sections, links, strict=True)):
            progress.report("Putting the result together", done, len(sections))
            found = _assembled(linked, scanner, frames, is_tracked, corners)
            # To take these rows out of the whole result would need a copy of it.
            is_seen = ~np.isin(found.outlines.frame, unseen)
            yield found._replace(outlines=found.outlines.select(is_seen), scores=found.scores[is_seen])

    found = joined(each_section(), progress)
    return found._replace(notes=found.notes + notes)


def _assembled(
    linked: Linked, scanner: Scanner, frames: range, is_tracked: np.ndarray, corners: Corners | None
) -> Found:
    """Of the `frames` that were linked. `is_tracked` marks those of the clip that keep their features."""
    scanned = scanner.scanned
    scan = scanned.during(frames)
    if scanned.floor is not None:
        linked = scanned.floor.in_frames(linked, scan.blobs)
    enlargement = np.divide(scanner.frames.size, scanner.size)
    n_frames = len(scanner.frames)
    outlines, tracks, labels = assembly.outlines_and_tracks(linked, scan, enlargement, n_frames, is_tracked)
    if corners is not None:
        cameras = scanned.cameras[frames.start - scanned.span.start :][: len(frames)]
        scenery = corners.tracks(cameras, frames, outlines, is_tracked)
        tracks = assembly.joined_tracks(scenery, tracks)
        labels = np.r_[np.full(len(scenery), BACKGROUND), labels].astype(np.int32)
    labelling = Labelling(labels, assembly.track_confidence(tracks, labels, outlines))
    scores = np.r_[scan.blobs.score, 0][linked.detection]
    last_frame = scanned.span[-1]
    return Found(
        tracks,
        labelling,
        outlines,
        scores,
        linked.parents,
        linked.notes,
        last_frame,
        scanner.bad_frames,
        None,
    )


def joined(parts: Iterable[Found], progress: Progress) -> Found:
    """Their tracks and outlines end to end, in temporary files if they are large. The rest is the last's."""
    outlines = GrowingRegions(Outlines)
    others = Columns()
    for part in parts:
        outlines.append(part.outlines)
        tracks = part.tracks
        assert tracks.colours is not None
        others.append(
            lengths=tracks.lengths, frames=tracks.frames, points=tracks.points, colours=tracks.colours,
            labels=part.labelling.labels, confidence=part.labelling.confidence,
            scores=part.scores.astype(np.float32),
        )  # fmt: skip
    whole = others.joined(progress)
    offsets = offsets_of(whole["lengths"])
    return part._replace(
        tracks=Trajectories(
            offsets, whole["frames"], whole["points"], tracks.n_frames, colours=whole["colours"]
        ),
        labelling=Labelling(whole["labels"], whole["confidence"]),
        outlines=outlines.joined(progress),
        scores=whole["scores"],
    )

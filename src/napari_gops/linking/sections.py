"""Link a long clip in the memory of a short one.

Overlapping sections are linked one by one, and put on a shelf. What only the whole clip can tell is then
settled on their digest: who comes back from hiding, what never moves, and who is past the count.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np

from napari_gops.linking import arena_notes, notes
from napari_gops.linking.arenas import ArenaLabels, ArenaLinker, pinned, rows_by_arena, sleepers
from napari_gops.linking.assembly import Linked, assemble, numbered, parents_of
from napari_gops.linking.bridges import Bridges
from napari_gops.linking.digest import Digest
from napari_gops.linking.hiding import find_stays
from napari_gops.linking.linker import link, with_scales
from napari_gops.linking.parameters import LinkingParameters
from napari_gops.linking.paths import Paths
from napari_gops.linking.scales import Outlook, Scales
from napari_gops.linking.scenery import drop_resting
from napari_gops.linking.walls import are_within, parted_at_walls
from napari_gops.objects.detections import Detections, FieldOfView, Traits
from napari_gops.objects.labelling import BACKGROUND
from napari_gops.objects.layout import Layout
from napari_gops.objects.outlines import Outlines
from napari_gops.progress import Progress
from napari_gops.spool import Shelf

FEWEST_OVERLAPS = 4  # in the length of a section, which else would be mostly linked twice
N_SIZED = 100_000  # detections from all over the clip, which show the usual object
BUSY = 0.9  # the quantile of the frames' detections that any frame counts for, since hidden objects get rows


class Source(Protocol):
    """The detections of a clip with square pixels."""

    def detections(self, frames: range) -> Detections: ...

    def sample(self, count: int) -> Detections:
        """About so many, from whole frames all over the clip."""


def sections_of(span: range, counts: np.ndarray, parameters: LinkingParameters) -> list[range]:
    """The frames of each. `counts` are the detections in each frame of the `span`."""
    most = len(span) // (FEWEST_OVERLAPS * parameters.overlap)
    if most < 2 or not counts.any():
        return [span]
    load = np.maximum(counts, np.quantile(counts[counts > 0], BUSY)).cumsum()
    n_sections = int(np.clip(round(load[-1] / parameters.section_size), 1, most))
    seams = load.searchsorted(load[-1] * np.arange(1, n_sections) / n_sections, "right")
    return [span[start:stop] for start, stop in pairwise(np.unique([0, *seams, len(span)]).tolist())]


class _Enclosure:
    """One arena, or all of a clip that has none, as the sections go by."""

    def __init__(self, whole: ArenaLinker, is_arena: bool, n_sections: int, insists: bool) -> None:
        """Only if it `insists` are its sections held to the count, which hidden animals need not reach."""
        self._whole = whole
        self._is_arena = is_arena
        self._count = whole.count if insists else None
        self._digest = Digest(whole.scales, whole.traits, n_sections)
        self._said: list[tuple[range, str]] = []

    def link(self, detections: Detections, is_inside: np.ndarray, scales: Scales, own: range) -> Linked:
        """As `Digest.add` returns it."""
        whole = self._whole
        scales = scales._replace(residents=self._digest.residents_at(scales.first_frame + scales.span.start))
        parameters = replace(whole.parameters, division_cost=None) if whole.count else whole.parameters

        def by_linker(rows: np.ndarray | slice) -> Linked:
            chosen = detections.select(rows)
            tracks = link(chosen, scales, whole.traits, self._count, parameters, whole.progress)
            if tracks is None:
                return Linked.nothing(detections.n_axes)
            self._said += [(own, note) for note in tracks.notes]
            return assemble(tracks, None)

        if not len(detections):
            linked = Linked.nothing(detections.n_axes)
        elif self._is_arena:
            linker = ArenaLinker(scales, whole.traits, whole.count, parameters, whole.progress)
            linked = linker.shortest_way(detections, is_inside, by_linker)
        else:
            linked = by_linker(slice(None))
        return self._digest.add(linked, detections, is_inside, scales, own)

    def settled(self) -> "_Settled | None":
        """None if it has no track."""
        whole = self._whole
        if (rejoined := self._digest.rejoined(whole.count, whole.parameters)) is None:
            return None
        paths, facts = rejoined
        is_short = len(paths.rows) < (whole.count or 0)
        if self._is_arena:
            whole.keep_animals(paths, facts.score, facts.is_inside)
        elif not whole.traits.sees_resting:
            drop_resting(paths)
        idle = notes.kind_of(notes.MISSED.format(0)) if whole.count and not is_short else None
        said = notes.of_sections([each for each in self._said if notes.kind_of(each[1]) != idle])
        paths.notes = said + paths.notes
        return _Settled(paths, whole.count, is_short, pins=self._is_arena and not whole.traits.sees_resting)


class _Settled:
    """The objects of one enclosure, numbered from 2 as they appear."""

    def __init__(self, paths: Paths, count: int | None, is_short: bool, pins: bool) -> None:
        self.is_short = is_short
        """Whether it has fewer tracks than the count."""
        label_of = numbered(paths, count)
        outlines = replace(paths.outlines, motion=label_of[paths.identity], confidence=paths.confidence)
        is_kept = outlines.motion > BACKGROUND
        names = [name for name in paths.rows if label_of[name]]
        stays = find_stays(paths, names, len(names) == count)
        self._outlines = outlines
        self._bridges = Bridges(paths, outlines, is_kept, stays)
        self._sleepers = sleepers(outlines.select(is_kept), paths.scales) if pins else {}
        self.n_frames = np.bincount(outlines.motion, paths.n_frames)[BACKGROUND + 1 :]
        """In which each object is seen."""
        self.parents = parents_of(outlines.motion[paths.divisions])
        self.notes = paths.notes + notes.of_count(paths, label_of, count)
        self.notes += notes.of_hidden(stays, paths.scales) + [arena_notes.SLEEPER] * bool(self._sleepers)

    def finished(self, shelved: Linked, frames: range) -> Linked:
        """One section, with its objects' labels and the rows for their gaps."""
        outlines = shelved.outlines
        leader = outlines.motion
        is_leader = outlines.frame == self._outlines.frame[leader]
        confidence = np.where(is_leader, self._outlines.confidence[leader], outlines.confidence)
        outlines = replace(outlines, motion=self._outlines.motion[leader], confidence=confidence)
        is_kept = outlines.motion > BACKGROUND
        parts = outlines.select(is_kept), self._bridges.during(frames)
        order = np.argsort(np.concatenate([part.frame for part in parts]), kind="stable")
        detection = np.r_[shelved.detection[is_kept], np.full(len(parts[1]), -1)][order]
        outlines = pinned(Outlines.joined([part.compacted() for part in parts]), self._sleepers)
        return Linked(outlines, detection, self.parents, self.notes)


class SectionLinker(NamedTuple):
    """The fields are those of `detection.detector.identify`."""

    source: Source
    field_of_view: FieldOfView
    traits: Traits
    layout: Layout | None
    n_objects: int | None
    parameters: LinkingParameters

    def link(self, sections: list[range], progress: Progress) -> Iterator[Linked]:
        """For each section, with its own detections counted from 0, and all parents and notes of the clip."""
        sample = self.source.sample(N_SIZED)
        nothing = Linked.nothing(sample.n_axes)
        if self.layout is not None and (is_within := are_within(sample, self.layout.map)).any():
            sample = sample.select(is_within)
        scales = with_scales(sample, self.field_of_view, self.traits)[1]
        outlook = Outlook(sample.frame, sample.box)
        del sample
        n_enclosures = 1 if self.layout is None else len(self.layout.names)
        shelf, settled = self._through(sections, scales, outlook, [False] * n_enclosures, progress)
        # An empty arena is usual, and is no reason to look again.
        may_be_empty = self.layout is not None or not self.n_objects
        if any(short := [each.is_short if each else not may_be_empty for each in settled]):
            shelf, settled = self._through(sections, scales, outlook, short, progress)
        n_frames = [each.n_frames if each else np.empty(0) for each in settled]
        labels = None if self.layout is None else ArenaLabels(n_frames, self.layout, self.n_objects)
        for frames, shelved in zip(sections, shelf, strict=True):
            parts = [
                each.finished(own, frames) if each else nothing
                for each, own in zip(settled, shelved, strict=True)
            ]
            yield parts[0] if labels is None else labels.joined(parts)

    def _through(
        self, sections: list[range], scales: Scales, outlook: Outlook, insists: list[bool], progress: Progress
    ) -> tuple[Shelf[list[Linked]], list[_Settled | None]]:
        """Each section's outlines in each enclosure, and each enclosure's objects."""
        count = self.n_objects if self.layout is None else self.layout.per_arena
        whole = ArenaLinker(scales, self.traits, count, self.parameters, progress.unheard())
        enclosures = [_Enclosure(whole, self.layout is not None, len(sections), each) for each in insists]
        shelf = Shelf[list[Linked]]()
        for own in sections:
            progress.report("Linking the sections", len(shelf), len(sections))
            shelf.append(self._section(own, scales, outlook, enclosures))
        progress.report("Joining the sections")
        return shelf, [each.settled() for each in enclosures]

    def _section(
        self, own: range, scales: Scales, outlook: Outlook, enclosures: list[_Enclosure]
    ) -> list[Linked]:
        overlap = self.parameters.overlap
        wide = range(max(own.start - overlap, scales.span.start), min(own.stop + overlap, scales.span.stop))
        detections = self.source.detections(wide)
        origin = np.arange(len(detections)) - detections.frame.searchsorted(own.start)
        # The linker's tables by frame begin at frame 0, and would grow with the clip.
        detections = replace(detections, frame=detections.frame - np.int32(wide.start))
        later = outlook.after(wide[-1]) if wide.stop < scales.span.stop else None
        scales = scales._replace(span=range(len(wide)), first_frame=wide.start, outlook=later)
        if self.layout is None:
            is_inside = np.ones(len(detections), bool)
            return [enclosures[0].link(detections, is_inside, scales, own).among(origin)]
        is_within = are_within(detections, self.layout.map)
        detections, rows = parted_at_walls(detections.select(is_within), self.layout.map, scales.sizes.area)
        origin = origin[is_within][rows]
        arenas = zip(enclosures, rows_by_arena(detections, self.layout), strict=True)
        return [
            each.link(detections.select(rows).compacted(), is_inside, scales, own).among(origin[rows])
            for each, (rows, is_inside) in arenas
        ]

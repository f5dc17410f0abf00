"""The linker, once for each arena. All arenas share the usual object, which one alone may hardly show."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from napari_gops.linking import arena_notes
from napari_gops.linking.assembly import Linked, assemble, in_pixels
from napari_gops.linking.counting import MOTIONLESS
from napari_gops.linking.linker import link, with_scales
from napari_gops.linking.parameters import LinkingParameters
from napari_gops.linking.paths import Paths
from napari_gops.linking.scales import Scales
from napari_gops.linking.scenery import THROUGHOUT, rests
from napari_gops.linking.walls import are_within, parted_at_walls
from napari_gops.objects.detections import Detections, FieldOfView, Traits
from napari_gops.objects.labelling import BACKGROUND, MAX_LABEL
from napari_gops.objects.layout import Layout
from napari_gops.objects.outlines import Outlines
from napari_gops.progress import Progress

DEBRIS = 0.25, 0.4  # of the usual area and of the usual score; what has less of either is a speck or a shadow
ONE_BODY = 1.7  # the greatest factor between an animal's area and its own usual one, while it is alone
INSIDE = 0.2  # the least share of its time that an animal has its centre in its arena; a reflection has none
AS_GOOD = 0.6  # of the merit of the animals that are kept; a track with more speaks against the count


def link_in_arenas(
    detections: Detections,
    field_of_view: FieldOfView,
    traits: Traits,
    layout: Layout,
    n_objects: int | None,
    parameters: LinkingParameters,
    progress: Progress,
) -> Linked:
    """Objects are numbered from 2 in the order of the arenas. `n_objects` is for all of them together."""
    parts = [Linked.nothing(detections.n_axes)] * len(layout.names)
    (origin,) = np.nonzero(are_within(detections, layout.map))
    if len(origin):
        detections = detections.select(origin)
        scaled, scales = with_scales(detections, field_of_view, traits)
        if traits.merges or not traits.is_exact:
            detections, rows = parted_at_walls(
                detections, layout.map, scales.sizes.area / scales.spacing.prod()
            )
            if len(rows) > len(origin):
                scaled, scales = with_scales(detections, field_of_view, traits)
            origin = origin[rows]
        linker = ArenaLinker(scales, traits, layout.per_arena, parameters, progress.unheard())
        for index, (rows, is_inside) in enumerate(rows_by_arena(detections, layout)):
            progress.report("Linking in each arena", index, len(parts))
            linked = linker.link(scaled.select(rows).compacted(), is_inside)
            parts[index] = linked.among(origin[rows])
    frames = [np.bincount(part.outlines.motion)[BACKGROUND + 1 :] for part in parts]
    return ArenaLabels(frames, layout, n_objects).joined(parts)


def rows_by_arena(detections: Detections, layout: Layout) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each arena the rows that are nearest to it, and whether each of them has its centre inside."""
    arena, distance = layout.map.at(detections.position)
    counts = np.bincount(arena, minlength=len(layout.names))
    each = np.split(np.argsort(arena, kind="stable"), np.cumsum(counts)[:-1])
    return [(rows, distance[rows] == 0) for rows in each]


class ArenaLinker:
    """It takes one arena's detections, in true proportions, and whether each has its centre in the arena."""

    def __init__(
        self,
        scales: Scales,
        traits: Traits,
        count: int | None,
        parameters: LinkingParameters,
        progress: Progress,
    ) -> None:
        self.scales = scales
        self.traits = traits
        self.count = count
        self.parameters = parameters
        self.progress = progress

    def link(self, detections: Detections, is_inside: np.ndarray) -> Linked:
        def by_linker(rows: np.ndarray) -> Linked:
            return self._by_linker(detections.select(rows), is_inside[rows])

        linked = self.shortest_way(detections, is_inside, by_linker)
        if self.traits.sees_resting or not (places := sleepers(linked.outlines, self.scales)):
            return linked
        return linked._replace(
            outlines=pinned(linked.outlines, places), notes=[*linked.notes, arena_notes.SLEEPER]
        )

    def shortest_way(
        self, detections: Detections, is_inside: np.ndarray, by_linker: Callable[[np.ndarray], Linked]
    ) -> Linked:
        """The rows that may be animals go `by_linker`, unless there is nothing to decide."""
        is_clear = self._are_clear(detections.area, detections.score) | self.traits.is_exact
        if not (is_clear & is_inside).any() and (self.count or not is_inside.any()):
            return Linked.nothing(detections.n_axes)
        is_sure = is_clear & is_inside
        # Where all the animals are in plain view, whatever else there is can only mislead.
        n_sure = np.bincount(detections.frame, is_sure)[detections.frame]
        (rows,) = np.nonzero(is_sure | (n_sure < self.count) if self.count else is_clear)
        if self._is_lone(detections.select(rows), is_inside[rows]):
            outlines = Outlines.of_regions(detections.select(rows), np.full(len(rows), BACKGROUND + 1))
            return Linked(in_pixels(outlines, self.scales), rows, {}, [])
        rows = rows if self.count else np.arange(len(detections))
        return by_linker(rows).among(rows)

    def keep_animals(self, tracks: Paths, score: np.ndarray, is_inside: np.ndarray) -> None:
        """Drop the other tracks, and those past the count. The arrays are for each detection."""
        merits = {name: self._merit(tracks, name, score, is_inside) for name in tracks.rows}
        ranked = sorted((name for name in merits if merits[name] > 0), key=lambda name: -merits[name])
        kept = ranked[: self.count]
        if len(ranked) > len(kept) and merits[ranked[len(kept)]] > AS_GOOD * merits[kept[-1]]:
            tracks.notes.append(arena_notes.SURPLUS)
        tracks.rows = {name: rows for name, rows in tracks.rows.items() if name in kept}

    def _are_clear(self, area: np.ndarray, score: np.ndarray) -> np.ndarray:
        sizes = self.scales.sizes
        is_strong = score > (self.parameters.even_score if self.traits.is_scored else DEBRIS[1] * sizes.score)
        return is_strong & (area > DEBRIS[0] * sizes.area)

    def _is_lone(self, detections: Detections, is_inside: np.ndarray) -> bool:
        """Whether every frame shows one body and no other, which leaves the linker nothing to decide."""
        if self.count not in (None, 1) or not np.array_equal(detections.frame, self.scales.span):
            return False
        changes = np.abs(np.log(detections.area / np.median(detections.area)))
        # Without a count, one cell may vanish as another appears.
        steps = np.linalg.norm(np.diff(detections.position, axis=0), axis=1)
        is_one = self.count == 1 or steps.max(initial=0) < 2 * self.scales.sizes.width
        return bool(is_one and changes.max() < np.log(ONE_BODY) and is_inside.mean() >= INSIDE)

    def _by_linker(self, detections: Detections, is_inside: np.ndarray) -> Linked:
        tracks = link(detections, self.scales, self.traits, self.count, self.parameters, self.progress)
        if tracks is not None:
            self.keep_animals(tracks, detections.score, is_inside)
        if tracks is None or not tracks.rows:
            return Linked.nothing(detections.n_axes)
        return assemble(tracks, self.count)

    def _merit(self, tracks: Paths, name: int, scores: np.ndarray, is_inside: np.ndarray) -> float:
        """More for a track that lasts, travels and looks like the usual object. 0 for what is no animal."""
        duration = tracks.duration(tracks.rows[name])
        rows = tracks.evenly(tracks.rows[name])
        own = tracks.detection[rows]
        area = np.median(tracks.outlines.area[rows])
        score = np.median(scores[own])
        is_scenery = not self.traits.sees_resting and rests(tracks, name)
        is_scenery &= duration < THROUGHOUT * len(self.scales.span)
        is_debris = self.count and not (self.traits.is_exact or self._are_clear(area, score))
        if is_scenery or is_debris or is_inside[own].mean() < INSIDE:
            return 0.0
        sizes = self.scales.sizes
        likeness = min(area / sizes.area, sizes.area / area) * min(score / sizes.score, 1)
        return float(duration * (1 + min(tracks.travel(name), 1)) * likeness * is_inside[own].mean())


def sleepers(outlines: Outlines, scales: Scales) -> dict[int, np.ndarray]:
    """The place of each object that never moves, by its label."""
    places = {}
    for motion in np.unique(outlines.motion).tolist():
        own = outlines.position[outlines.motion == motion]
        if np.ptp(own, axis=0).max() < MOTIONLESS * scales.sizes.width:
            places[motion] = np.median(own, axis=0)
    return places


def pinned(outlines: Outlines, places: dict[int, np.ndarray]) -> Outlines:
    """What never moves has one place, however its outline flickers."""
    position = outlines.position.copy()
    for motion, place in places.items():
        position[outlines.motion == motion] = place
    return replace(outlines, position=position)


class ArenaLabels:
    """One numbering for all arenas. Past the count for them all, the objects seen least are left out."""

    def __init__(self, frames: list[np.ndarray], layout: Layout, n_objects: int | None) -> None:
        """For each arena, the number of `frames` that each of its objects has."""
        n_frames = np.concatenate(frames)
        kept = np.sort(np.argsort(-n_frames, kind="stable")[: n_objects or MAX_LABEL - BACKGROUND])
        label = np.zeros(len(n_frames), int)
        label[kept] = BACKGROUND + 1 + np.arange(len(kept))
        self._labels = np.split(label, np.cumsum(list(map(len, frames)))[:-1])
        self._layout = layout
        self._n_left_out = len(n_frames) - len(kept)

    def joined(self, parts: list[Linked]) -> Linked:
        outlines = []
        parents: dict[int, int] = {}
        for part, own in zip(parts, self._labels, strict=True):
            renamed = np.r_[np.zeros(BACKGROUND + 1, int), own]
            outlines.append(part.outlines.with_motions(renamed[part.outlines.motion]))
            pairs = renamed[np.array(list(part.parents.items()), int).reshape(-1, 2)]
            parents |= dict(pairs[pairs.all(1)].tolist())
        order = np.argsort(np.concatenate([each.frame for each in outlines]), kind="stable")
        detection = np.concatenate([part.detection for part in parts])[order]
        whole = Outlines.joined(outlines)
        is_kept = whole.motion > BACKGROUND
        counts = [int(np.count_nonzero(own)) for own in self._labels]
        notes = arena_notes.of_counts(self._layout, counts, self._n_left_out)
        notes += arena_notes.gathered(self._layout, [part.notes for part in parts])
        return Linked(whole.select(is_kept).compacted(), detection[is_kept], parents, notes)

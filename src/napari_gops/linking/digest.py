"""A long clip's tracks, section by section, cut down to the rows by which they are settled as a whole.

Those are the rows near each place where an object comes into sight or goes out of it, its farthest places,
and a thin sample of the rest.
"""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from napari_gops.arrays import median_row
from napari_gops.linking.appearance import Examples
from napari_gops.linking.assembly import Linked
from napari_gops.linking.hiding import SHORTEST
from napari_gops.linking.learning import (
    N_EXAMPLES,
    CourseErrors,
    course_errors,
    descriptors_of,
    stretches_of,
    sure_pieces,
)
from napari_gops.linking.linker import crossing_time_of
from napari_gops.linking.parameters import LinkingParameters
from napari_gops.linking.paths import Paths
from napari_gops.linking.reidentification import Reidentifier
from napari_gops.linking.scales import Scales
from napari_gops.linking.seams import Sighted, continuations
from napari_gops.linking.tracklets import RECENT
from napari_gops.objects.detections import Detections, Traits
from napari_gops.objects.outlines import Outlines

AGES = np.union1d(np.arange(RECENT + 1), np.arange(46) ** 2 // 2)  # frames from a coming or a going
N_SAMPLED = 1024  # frames, evenly over the clip
FEWEST_EXAMPLES = 8  # pieces of track from each section, however many sections there are
LIVELY = 0.25  # the quantile of the sections' crossing times that is the clip's; in the others, all may sleep


class Facts(NamedTuple):
    """For each row of a digest."""

    n_frames: np.ndarray
    is_alone: np.ndarray
    descriptors: np.ndarray
    score: np.ndarray
    is_inside: np.ndarray


class Digest:
    """Of one arena, or of a clip that has none. A chain is a track that goes on from section to section."""

    def __init__(self, scales: Scales, traits: Traits, n_sections: int) -> None:
        """The `scales` are those of the whole clip."""
        self._scales = scales
        self._traits = traits
        self._n_examples = max(N_EXAMPLES // n_sections, FEWEST_EXAMPLES)
        self._outlines: list[Outlines] = []
        self._facts: list[Facts] = []
        self._n_rows = 0
        self._n_chains = 0
        self._families: list[list[int]] = []
        self._looks: list[np.ndarray] = []
        self._paces: list[tuple[float, CourseErrors]] = []
        self._latest = Sighted.nothing(len(scales.size))

    def residents_at(self, frame: int) -> np.ndarray | None:
        """Where the latest section has its objects, if it has any then."""
        places = self._latest.position[self._latest.frame == frame]
        return places if len(places) else None

    def add(
        self, linked: Linked, detections: Detections, is_inside: np.ndarray, scales: Scales, own: range
    ) -> Linked:
        """Take in the next section, whose frames count as its `scales` do, and return its `own` frames.

        They then count as the clip does, and each outline's motion is the digest's row that stands for it.
        """
        latest = self._latest
        self._latest = Sighted.nothing(detections.n_axes)
        if not len(linked.outlines):
            return linked
        descriptors = descriptors_of(detections, scales)
        crossing_time = self._learn(linked, descriptors, scales)
        rows = _without_long_guesses(linked, SHORTEST * crossing_time)
        outlines = linked.outlines.select(rows)
        outlines = replace(outlines, frame=outlines.frame + np.int32(scales.first_frame))
        detection = linked.detection[rows]
        is_alone = (detection >= 0) & (np.bincount(detection + 1)[detection + 1] == 1)
        # A doorway has moved some positions, and the digest is to find the doorways for itself.
        position = np.where(is_alone[:, None], detections.position[detection], outlines.position)
        sighted = Sighted(outlines.frame, position, outlines.motion, is_alone)
        chain = self._chains(latest, sighted.select(detection >= 0), linked.parents, own)
        is_own = (own.start <= outlines.frame) & (outlines.frame < own.stop)
        is_recent = outlines.frame >= 2 * own.stop - scales.first_frame - scales.span.stop
        self._latest = sighted._replace(track=chain[outlines.motion]).select(is_own & is_recent)

        (rows,) = is_own.nonzero()
        is_kept = self._are_telling(outlines.keys(), position, rows)
        (places,) = is_kept.nonzero()
        order = np.argsort(outlines.frame[rows[places]], kind="stable")
        kept = rows[places[order]]
        chained = replace(outlines, position=position, motion=chain[outlines.motion])
        self._outlines.append(chained.select(kept).compacted())
        n_frames = np.diff(places, append=len(rows)).astype(np.int32)[order]
        about = (column[detection[kept]] for column in (descriptors, detections.score, is_inside))
        self._facts.append(Facts(n_frames, is_alone[kept], *about))
        leader = self._n_rows + np.argsort(order)[is_kept.cumsum() - 1]
        self._n_rows += len(kept)
        return Linked(outlines.select(rows).with_motions(leader).compacted(), detection[rows], {}, [])

    def rejoined(self, count: int | None, parameters: LinkingParameters) -> tuple[Paths, Facts] | None:
        """The chains, joined across the times in which they are unseen. None if there are none."""
        if not self._n_rows:
            return None
        outlines = Outlines.joined(self._outlines)
        facts = Facts(*map(np.concatenate, zip(*self._facts, strict=True)))
        chains, identity = np.unique(outlines.motion, return_inverse=True)
        self._paces.sort(key=lambda pace: pace[0])
        crossing_time, errors = self._paces[int(LIVELY * len(self._paces))]
        scales = self._scales._replace(crossing_time=crossing_time)
        paths = Paths(outlines.with_motions(identity), np.arange(len(outlines)), scales, self._traits)
        paths.n_frames = facts.n_frames
        paths.is_alone = facts.is_alone
        paths.confidence = outlines.confidence.copy()
        families = np.array(self._families, int).reshape(-1, 3)
        families = chains.searchsorted(families[np.isin(families, chains).all(1)])
        first, last = paths.ends()
        divisions = np.c_[last[families[:, 0]], first[families[:, 1:]]]
        paths.divisions = divisions[paths.frame[divisions[:, 0]] < paths.frame[divisions[:, 1:]].min(1)]
        # The median of each stretch is given as one more detection.
        looks = [facts.descriptors, *self._looks]
        ends = np.cumsum(list(map(len, looks)))
        pieces = [list(np.arange(start, stop)[:, None]) for start, stop in pairwise(ends)]
        parameters = parameters.suited_to(scales.sizes, self._traits)
        Reidentifier(paths, parameters, Examples(np.concatenate(looks), pieces), errors).close_gaps(count)
        return paths, facts

    def _learn(self, linked: Linked, descriptors: np.ndarray, scales: Scales) -> float:
        """Keep what needs every frame: the objects' looks and courses. Returns their crossing time."""
        is_seen = linked.detection >= 0
        seen = linked.outlines.select(is_seen)
        order = np.argsort(keys := seen.keys())
        steps = np.diff(seen.position[order], axis=0)[np.diff(keys[order]) == 1]
        scales = scales._replace(crossing_time=crossing_time_of(steps, scales))
        identity = np.unique(seen.motion, return_inverse=True)[1]
        paths = Paths(seen.with_motions(identity), linked.detection[is_seen], scales, self._traits)
        paths.confidence = seen.confidence
        self._paces.append((scales.crossing_time, course_errors(paths)))
        for piece in stretches_of(paths, sure_pieces(paths))[: self._n_examples]:
            self._looks.append(np.array([median_row(descriptors[rows]) for rows in piece]))
        return scales.crossing_time

    def _chains(self, latest: Sighted, sighted: Sighted, parents: dict[int, int], own: range) -> np.ndarray:
        """The chain of each of the section's labels. The divisions in its `own` frames are noted."""
        chain = self._n_chains + np.arange(max([sighted.track.max(), *parents, *parents.values()]) + 1)
        self._n_chains += len(chain)
        for earlier, label in continuations(latest, sighted, self._scales.sizes.width):
            chain[label] = earlier
        daughters: dict[int, list[int]] = {}
        for child, mother in parents.items():
            daughters.setdefault(mother, []).append(child)
        for mother, pair in daughters.items():
            born = sighted.frame.take(sighted.track.searchsorted(pair), mode="clip").min()
            if len(pair) == 2 and int(born) in own:
                self._families.append(chain[[mother, *pair]].tolist())
        return chain.astype(np.int32)

    def _are_telling(self, keys: np.ndarray, position: np.ndarray, own: np.ndarray) -> np.ndarray:
        """Which of the `own` rows the digest keeps. All rows are in the order of their `keys`."""
        edges = np.r_[0, 1 + np.flatnonzero(np.diff(keys) != 1), len(keys)]
        spell = edges.searchsorted(own, "right")
        is_kept = np.isin(own - edges[spell - 1], AGES) | np.isin(edges[spell] - 1 - own, AGES)
        track, frame = np.divmod(keys[own], 1 << 32)
        is_kept |= frame % (1 + len(self._scales.span) // N_SAMPLED) == 0
        for rows in np.split(np.arange(len(own)), 1 + np.flatnonzero(np.diff(track))) if len(own) else []:
            farthest = np.r_[position[own[rows]].argmin(0), position[own[rows]].argmax(0)]
            # With the next row kept too, a farthest place stands for its own frame alone.
            is_kept[rows.take(np.r_[0, farthest, farthest + 1, len(rows)], mode="clip")] = True
        return is_kept


def _without_long_guesses(linked: Linked, longest: float) -> np.ndarray:
    """The rows in the order of their keys. Only the whole clip can tell what happens in a longer gap."""
    keys = linked.outlines.keys()
    order = np.argsort(keys)
    keys = keys[order]
    seen = np.r_[0, keys[linked.detection[order] >= 0], np.iinfo(np.int64).max]
    gaps = seen[seen.searchsorted(keys)] - seen[seen.searchsorted(keys, "right") - 1]
    return order[gaps <= longest]

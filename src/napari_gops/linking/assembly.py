"""From settled tracks to numbered outlines in pixels, with the gaps in them bridged."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from napari_gops.linking import notes
from napari_gops.linking.bridges import Bridges
from napari_gops.linking.hiding import Stay, find_stays
from napari_gops.linking.paths import Paths
from napari_gops.linking.scales import Scales
from napari_gops.linking.tracks import DOUBTFUL, Tracks
from napari_gops.objects.labelling import BACKGROUND, MAX_LABEL, UNASSIGNED
from napari_gops.objects.outlines import Outlines, Repair


class Linked(NamedTuple):
    outlines: Outlines
    """Their motions count from 2, as the objects appear."""
    detection: np.ndarray
    """The one that each outline comes from, or −1 for a guess in a gap."""
    parents: dict[int, int]
    notes: list[str]

    @classmethod
    def nothing(cls, n_axes: int) -> Self:
        return cls(Outlines.of(n_axes=n_axes), np.empty(0, int), {}, [])

    def among(self, rows: np.ndarray) -> Self:
        """With the detections numbered as in a larger table, of which they are these `rows`."""
        return self._replace(detection=np.r_[rows, -1][self.detection])


def assemble(tracks: Tracks, n_objects: int | None) -> Linked:
    is_exact = tracks.traits.is_exact
    label_of = numbered(tracks, n_objects)
    motion = label_of[tracks.identity]
    said = tracks.notes + notes.of_count(tracks, label_of, n_objects)
    confidence = np.where(tracks.outlines.repair, tracks.confidence.clip(max=DOUBTFUL), tracks.confidence)
    outlines = replace(tracks.outlines, motion=motion, confidence=confidence)
    kept = motion > BACKGROUND
    if not is_exact:
        is_giant = notes.giants(tracks.evidence, tracks.counts)[tracks.detection]
        kept &= ~_swallowed(outlines, is_giant & tracks.is_alone)
    pieces, piece_detections = _pieces(tracks, motion)
    names = [] if is_exact else [name for name in tracks.rows if label_of[name]]
    stays = find_stays(tracks, names, len(names) == n_objects)
    bridges = Bridges(tracks, outlines, kept, stays)
    said += notes.of_hidden(stays, tracks.scales)
    guesses = bridges.during(tracks.scales.span)
    guesses = guesses.select(~np.isin(guesses.keys(), pieces.keys()))
    parts = _centred(outlines, stays).select(kept), pieces, guesses
    order = np.argsort(np.concatenate([part.frame for part in parts]), kind="stable")
    detection = np.r_[tracks.detection[kept], piece_detections, np.full(len(guesses), -1)][order]
    outlines = in_pixels(Outlines.joined([part.compacted() for part in parts]), tracks.scales)
    return Linked(
        outlines, detection, parents_of(motion[tracks.divisions]), said + notes.of_repairs(outlines)
    )


def parents_of(families: np.ndarray) -> dict[int, int]:
    """From the (D, 3) labels of mothers and daughters, if all three have one."""
    return {child: mother for mother, *children in families[families.all(1)].tolist() for child in children}


def in_pixels(outlines: Outlines, scales: Scales) -> Outlines:
    """From true proportions."""
    area = np.rint(outlines.area / scales.spacing.prod())
    return replace(outlines, position=outlines.position / scales.spacing, area=area)


def _undo_broken_divisions(tracks: Paths) -> None:
    """If one of a family was dropped, there was no division, and a daughter that is left is the mother."""
    is_left = np.isin(tracks.identity[tracks.divisions], list(tracks.rows))
    for family, left in zip(tracks.divisions, is_left, strict=True):
        if left[0] and left.sum() == 2:
            tracks.append(family[0], family[left][1], DOUBTFUL)
    tracks.divisions = tracks.divisions[is_left.all(1)]


def numbered(tracks: Paths, n_objects: int | None) -> np.ndarray:
    """The label of each identity. Past the count, those that live and move least get none."""
    _undo_broken_divisions(tracks)
    names = list(tracks.rows)
    most = n_objects or MAX_LABEL - BACKGROUND
    if len(names) > most:
        if tracks.traits.is_exact and not n_objects:
            raise ValueError(
                f"The labels make {len(names):,} tracks, and a result holds at most {most:,}. "
                "Choose fewer frames, or crop the labels."
            )
        names.sort(key=lambda name: -tracks.duration(tracks.rows[name]) * (1 + min(tracks.travel(name), 1)))
        del names[most:]
    label_of = np.full(tracks.identity.max() + 1, UNASSIGNED, np.int32)
    label_of[sorted(names, key=lambda name: tracks.rows[name][0])] = BACKGROUND + 1 + np.arange(len(names))
    return label_of


def _swallowed(outlines: Outlines, is_giant: np.ndarray) -> np.ndarray:
    """Of the giant rows, those whose object has its own far smaller outline both before and after.

    An object that is large itself, or that ends by coming near the camera, keeps its rows.
    """
    found = np.zeros(len(outlines), bool)
    for motion in np.unique(outlines.motion[is_giant]):
        rows = np.flatnonzero(outlines.motion == motion)
        is_swollen = is_giant[rows] & (outlines.area[rows] > notes.GIANT * np.median(outlines.area[rows]))
        first, last = np.flatnonzero(~is_swollen)[[0, -1]]
        found[rows[first:last]] = is_swollen[first:last]
    return found


def _pieces(tracks: Tracks, motion: np.ndarray) -> tuple[Outlines, np.ndarray]:
    """The user's labels that hold no object of their own, each as a part of the one that it flows into."""
    detections, _, tracklets, _, traits = tracks.evidence
    is_piece = (tracks.counts.of_tracklet == 0) & traits.is_exact
    label = motion[tracks.rows_of(tracklets.first)]
    source, target, strength = tracklets.links
    for link in np.lexsort(
        (strength, -source)
    ).tolist():  # the latest first, since a piece may flow into a piece
        if is_piece[source[link]]:
            label[source[link]] = label[target[link]]
    (rows,) = np.nonzero((is_piece & (label > BACKGROUND))[tracklets.of_detection])
    pieces = Outlines.of_regions(detections.select(rows), label[tracklets.of_detection[rows]])
    repair = np.full(len(rows), Repair.SPLIT, np.uint8)
    return replace(pieces, confidence=pieces.confidence * DOUBTFUL, repair=repair), rows


def _centred(outlines: Outlines, stays: list[Stay]) -> Outlines:
    """What is seen of an animal in a doorway lies outside, even when most of it is in."""
    position = outlines.position.copy()
    for rows, centres in (end.doorway for stay in stays for end in stay.exits if end.doorway):
        position[rows] = centres
    return replace(outlines, position=position)

"""From settled tracks to numbered outlines in pixels, with the gaps in them bridged."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from napari_gops.arrays import ranges
from napari_gops.linking import notes
from napari_gops.linking.hiding import Stay, find_stays
from napari_gops.linking.scales import Scales
from napari_gops.linking.tracks import DOUBTFUL, Tracks
from napari_gops.objects.labelling import BACKGROUND, MAX_LABEL, UNASSIGNED
from napari_gops.objects.outlines import Outlines, Repair

LONGEST_GUESS = 8  # crossing times over which a hidden object is taken to have gone straight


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


def assemble(tracks: Tracks, n_objects: int | None) -> Linked:
    is_exact = tracks.evidence.traits.is_exact
    _undo_broken_divisions(tracks)
    label_of = _numbered(tracks, n_objects)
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
    hidden = _hidden(tracks, outlines, stays)
    said += notes.of_hidden(hidden, tracks.scales)
    guesses = _guesses(tracks, outlines, kept)
    guesses = guesses.replacing(hidden) if stays else guesses
    guesses = guesses.select(~np.isin(guesses.keys(), pieces.keys()))
    parts = _centred(outlines, stays).select(kept), pieces, guesses
    order = np.argsort(np.concatenate([part.frame for part in parts]), kind="stable")
    detection = np.r_[tracks.detection[kept], piece_detections, np.full(len(guesses), -1)][order]
    outlines = in_pixels(Outlines.joined([part.compacted() for part in parts]), tracks.scales)
    families = motion[tracks.divisions]
    parents = {
        child: mother for mother, *children in families[families.all(1)].tolist() for child in children
    }
    return Linked(outlines, detection, parents, said + notes.of_repairs(outlines))


def in_pixels(outlines: Outlines, scales: Scales) -> Outlines:
    """From true proportions."""
    area = np.rint(outlines.area / scales.spacing.prod())
    return replace(outlines, position=outlines.position / scales.spacing, area=area)


def _undo_broken_divisions(tracks: Tracks) -> None:
    """If one of a family was dropped, there was no division, and a daughter that is left is the mother."""
    is_left = np.isin(tracks.identity[tracks.divisions], list(tracks.rows))
    for family, left in zip(tracks.divisions, is_left, strict=True):
        if left[0] and left.sum() == 2:
            tracks.append(family[0], family[left][1], DOUBTFUL)
    tracks.divisions = tracks.divisions[is_left.all(1)]


def _numbered(tracks: Tracks, n_objects: int | None) -> np.ndarray:
    """The label of each identity. Past the count, those that live and move least get none."""
    names = list(tracks.rows)
    most = n_objects or MAX_LABEL - BACKGROUND
    if len(names) > most:
        if tracks.evidence.traits.is_exact and not n_objects:
            raise ValueError(
                f"The labels make {len(names):,} tracks, and a result holds at most {most:,}. "
                "Choose fewer frames, or crop the labels."
            )
        names = sorted(names, key=lambda name: -len(tracks.rows[name]) * (1 + min(tracks.travel(name), 1)))[
            :most
        ]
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


def _guesses(tracks: Tracks, outlines: Outlines, kept: np.ndarray) -> Outlines:
    """Inferred rows on a straight line across each gap, if the object is likely to have gone that way."""
    (rows,) = np.nonzero(kept)
    rows = rows[np.argsort(outlines.motion[rows], kind="stable")]
    (gaps,) = np.nonzero((np.diff(outlines.motion[rows]) == 0) & (np.diff(tracks.frame[rows]) > 1))
    before = rows[gaps]
    after = rows[gaps + 1]
    lag = tracks.frame[after] - tracks.frame[before]
    way = tracks.position[after] - tracks.position[before]
    is_brief = lag <= LONGEST_GUESS * tracks.scales.crossing_time
    is_near = np.linalg.norm(way, axis=1) < 2 * tracks.width[after]
    may_have_left = tracks.at_edge[before] & tracks.at_edge[after]
    missing = (lag - 1) * np.where(may_have_left, lag <= tracks.scales.crossing_time, is_brief | is_near)
    elapsed = ranges(np.ones_like(missing), missing)
    shift = np.repeat(way / lag[:, None], missing, axis=0) * elapsed[:, None]
    guesses = outlines.select(np.repeat(before, missing))
    return _inferred(tracks, guesses, guesses.frame + elapsed, shift)


def _centred(outlines: Outlines, stays: list[Stay]) -> Outlines:
    """What is seen of an animal in a doorway lies outside, even when most of it is in."""
    position = outlines.position.copy()
    for rows, centres in (end.doorway for stay in stays for end in stay.exits if end.doorway):
        position[rows] = centres
    return replace(outlines, position=position)


def _hidden(tracks: Tracks, outlines: Outlines, stays: list[Stay]) -> Outlines:
    if not stays:
        return outlines.select(slice(0))
    rows = np.repeat([stay.exits[0].row for stay in stays], [len(stay.frames) for stay in stays])
    frames = np.concatenate([stay.frames for stay in stays])
    shift = np.concatenate([stay.places for stay in stays]) - tracks.position[rows]
    return _inferred(tracks, outlines.select(rows), frames, shift)


def _inferred(tracks: Tracks, guesses: Outlines, frames: np.ndarray, shift: np.ndarray) -> Outlines:
    """Outlines that were seen, as guesses in other frames and places."""
    low = guesses.box[:, : guesses.n_axes]
    is_exact = tracks.evidence.traits.is_exact
    return replace(
        guesses,
        frame=frames.astype(np.int32),
        position=(guesses.position + shift).astype(np.float32),
        box=guesses.box
        + np.tile(np.maximum(np.rint(shift / tracks.scales.spacing), -low), 2).astype(np.int32),
        confidence=np.full(len(shift), DOUBTFUL if is_exact else 1, np.float32),
        inferred=np.ones(len(shift), bool),
        repair=np.full(len(shift), Repair.MISSED * is_exact, np.uint8),
    )

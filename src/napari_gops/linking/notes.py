"""What the user should hear about the linking: what was guessed, what was left out, and what to try."""

import re

import numpy as np

from napari_gops.linking.counting import PLAIN_TRAVEL, Counts, Evidence, plainly_travel
from napari_gops.linking.hiding import SHORTEST, Stay
from napari_gops.linking.matching import NONE, FrameIndex
from napari_gops.linking.paths import Paths
from napari_gops.linking.scales import Scales
from napari_gops.linking.tracks import Tracks
from napari_gops.objects.outlines import Outlines, Repair

GIANT = 10  # times the usual area, for something that is no object at all, such as a hand
PLAIN_SCORE = 0.3  # of the usual; what is fainter and moves is mostly a shadow or a reflection
CROWDED = 0.5  # the share of the time in contact from which identities are mostly guesses
ESCORT = 1.5  # body widths from an object, within which something faint belongs to it
ALIKE = 0.25, 0.4, 0.5  # the least shares of the kept objects' frames, area and travel, for one more of them
BRIEF = 4  # crossing times; if the usual object is followed for no longer, little was followed

MISSED = (
    "Something moves that has no object, as from frame {}: it is far smaller or fainter than the rest. To "
    "include it, raise the sensitivity or give the count."
)
FORCED_COUNT = (
    "Fewer objects stood out than were asked for, so fainter patches were taken and large ones parted."
)


def giants(evidence: Evidence, counts: Counts) -> np.ndarray:
    """Whether each detection is far too large for the objects that it holds."""
    held = counts.of_tracklet[evidence.tracklets.of_detection]
    usual = evidence.scales.sizes.area_at(evidence.detections.position[:, 1])
    may_be_anything = not (evidence.traits.is_exact or evidence.traits.is_scored)
    return (held > 0) & (evidence.detections.area > GIANT * held * usual) & may_be_anything


def of_counts(evidence: Evidence, counts: Counts, is_counted: bool) -> list[str]:
    """`is_counted` says that the user gave a count, and that it was reached."""
    detections, _, tracklets, scales, traits = evidence
    notes = []
    may_miss = not (is_counted or traits.is_exact or traits.is_scored)
    if may_miss and len(missed := _missed(evidence, counts)):
        frame = (
            scales.first_frame + detections.frame[tracklets.first[missed[tracklets.lengths[missed].argmax()]]]
        )
        notes.append(MISSED.format(frame))
    frames = counts.of_tracklet * tracklets.lengths
    if (share := frames[counts.of_tracklet > 1].sum() / frames.sum()) > CROWDED:
        notes.append(
            f"Objects overlap {share:.0%} of the time, so identities may be swapped. Check the doubts."
        )
    if len(giant_frames := scales.first_frame + _frames_with_hand(evidence, counts)):
        notes.append(
            f"Something far larger than the objects, such as a hand, is in view {when(giant_frames)}. "
            "Check the objects there, or choose frames without it."
        )
    if frames.sum() / counts.n_tracks < min(BRIEF * scales.crossing_time, len(scales.span) / 4):
        remedy = (
            "check that the first axis is time"
            if traits.is_exact
            else "lower the sensitivity if these are noise"
        )
        notes.append(
            "Little could be followed: objects are lost after a few frames. Record at a higher frame rate, "
            f"or {remedy}."
        )
    return notes


def _missed(evidence: Evidence, counts: Counts) -> np.ndarray:
    """The tracklets without an object that go their own way, if they are there for much of the clip.

    A shadow, a tail or a wing keeps near its object.
    """
    detections, _, tracklets, scales, _ = evidence
    is_clear = tracklets.means(detections.score) > PLAIN_SCORE * scales.sizes.score
    (missed,) = np.nonzero((counts.of_tracklet == 0) & is_clear & plainly_travel(evidence))
    if not len(missed):
        return missed
    (held,) = np.nonzero(counts.of_tracklet[tracklets.of_detection])
    (rows,) = np.nonzero(np.isin(tracklets.of_detection, missed))
    index = FrameIndex(detections.frame[held], detections.position[held])
    nearest = index.nearest(detections.frame[rows], detections.position[rows], 1)[:, 0]
    apart = np.linalg.norm(detections.position[held[nearest]] - detections.position[rows], axis=1)
    is_far = np.zeros(len(detections))
    is_far[rows] = (nearest == NONE) | (apart > ESCORT * scales.sizes.width)
    missed = missed[tracklets.means(is_far)[missed] > 0.5]
    rows = np.flatnonzero(np.isin(tracklets.of_detection, missed))
    if len(rows) < ALIKE[0] * len(scales.span):
        return missed[:0]
    goes_far = np.ptp(detections.position[rows], axis=0).max() > ESCORT * scales.sizes.width
    return missed if goes_far else missed[:0]


def _frames_with_hand(evidence: Evidence, counts: Counts) -> np.ndarray:
    """A hand reaches in from outside, and withdraws. A clump of objects does neither."""
    detections, _, tracklets, scales, _ = evidence
    is_giant = giants(evidence, counts)
    reaches_in = tracklets.means(is_giant & scales.is_cut_off(detections.box)) > 0
    frames = np.unique(detections.frame[is_giant & reaches_in[tracklets.of_detection]])
    return frames if len(np.unique(detections.frame[is_giant])) < len(scales.span) / 2 else frames[:0]


def of_count(tracks: Paths, label_of: np.ndarray, n_objects: int | None) -> list[str]:
    """Only what is like the objects that were kept speaks against the count."""
    if n_objects is None or len(tracks.rows) <= n_objects:
        return []
    measures = np.array(
        [
            (
                tracks.duration(rows),
                np.median(tracks.outlines.area[tracks.evenly(rows)]),
                min(tracks.travel(name), PLAIN_TRAVEL),
            )
            for name, rows in tracks.rows.items()
        ]
    )
    is_kept = label_of[list(tracks.rows)] > 0
    ratios = measures[~is_kept] / np.median(measures[is_kept], axis=0).clip(min=1e-3)
    n_alike = np.sum(np.all(ratios > ALIKE, axis=1) & (ratios[:, 1] < 1 / ALIKE[1]))
    if not n_alike:
        return []
    return [
        f"{n_objects + n_alike} objects were found and {n_objects} asked for, so those seen least are left "
        "out. Raise the count, or leave it unset."
    ]


def of_flickering(tracks: Tracks, rows: np.ndarray) -> list[str]:
    """`rows` were dropped. A flicker that is soon over, or far smaller than the objects, is no news."""
    frames = tracks.scales.first_frame + np.unique(tracks.frame[rows])
    if len(frames) < SHORTEST * tracks.scales.crossing_time:
        return []
    return [
        f"Something that only flickers or sways in place, such as a clock, glare or a hand, was left out "
        f"{when(frames)}. If it is an animal, give the count."
    ]


def of_hidden(stays: list[Stay], scales: Scales) -> list[str]:
    is_hidden = np.zeros(scales.span.stop, bool)
    for stay in stays:
        is_hidden[stay.frames.start : stay.frames.stop] = True
    (frames,) = is_hidden.nonzero()
    if len(frames) < BRIEF * scales.crossing_time:
        return []
    return [
        f"An object is out of sight {when(frames)}, and is taken to be where it went in. The tables mark "
        "that time as inferred. Let a zone cover the way in, to count it there."
    ]


def of_repairs(outlines: Outlines) -> list[str]:
    counts = np.bincount(outlines.repair, outlines.inferred | (outlines.repair == Repair.SPLIT), len(Repair))
    found = [f"{int(counts[kind]):,} {kind.name.lower()}" for kind in list(Repair)[1:] if counts[kind]]
    return [f"Faults in the labels were bridged: {', '.join(found)}. Check the doubts."] * bool(found)


def kind_of(note: str) -> str:
    """The same for notes that differ only in their numbers."""
    return re.sub(r"\d[\d,]*", "", note)


def of_sections(said: list[tuple[range, str]]) -> list[str]:
    """From each note of a long clip and the frames of its section. The first of a kind stands for all."""
    kinds: dict[str, list[tuple[range, str]]] = {}
    for frames, note in said:
        kinds.setdefault(kind_of(note), []).append((frames, note))
    return [
        f"In frames {frames[0]:,} to {frames[-1]:,}: {note}"
        + (f" Likewise later, up to frame {later[-1][0][-1]:,}." if later else "")
        for (frames, note), *later in kinds.values()
    ]


def when(frames: np.ndarray) -> str:
    return f"at frame {frames[0]}" if len(frames) == 1 else f"in {len(frames):,} frames, first at {frames[0]}"

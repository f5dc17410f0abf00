"""What the user should hear about the linking: what was guessed, what was left out, and what to try."""

import numpy as np

from napari_gops.linking.counting import PLAIN_TRAVEL, Counts, Evidence, plainly_travel
from napari_gops.linking.tracks import Tracks
from napari_gops.objects.outlines import Outlines, Repair

GIANT = 10  # times the usual area, for something that is no object at all, such as a hand
PLAIN_SCORE = 0.3  # of the usual; what is fainter and moves is mostly a shadow or a reflection
CROWDED = 0.5  # the share of the time in contact from which identities are mostly guesses
N_NAMED = 5
BRIEF = 4  # crossing times; if the usual object is followed for no longer, little was followed

FORCED_COUNT = (
    "Fewer objects stood out than were asked for, so fainter patches were taken and large ones parted. "
    "The count includes the background."
)


def giants(evidence: Evidence, counts: Counts) -> np.ndarray:
    """Whether each detection is far too large for the objects that it holds."""
    held = counts.of_tracklet[evidence.tracklets.of_detection]
    usual = evidence.scales.sizes.area_at(evidence.detections.position[:, 1])
    may_be_anything = not (evidence.traits.is_exact or evidence.traits.is_taught)
    return (held > 0) & (evidence.detections.area > GIANT * held * usual) & may_be_anything


def of_counts(evidence: Evidence, counts: Counts) -> list[str]:
    detections, _, tracklets, scales, traits = evidence
    notes = []
    is_clear = tracklets.means(detections.score) > PLAIN_SCORE * scales.sizes.score
    (missed,) = np.nonzero((counts.of_tracklet == 0) & is_clear & plainly_travel(evidence))
    if len(missed) and not (traits.is_exact or traits.is_taught):
        frame = detections.frame[tracklets.first[missed[tracklets.lengths[missed].argmax()]]]
        notes.append(
            f"Something moves that has no object, as from frame {frame}: it is far smaller or fainter "
            "than the rest. To include it, raise the sensitivity or give the count."
        )
    frames = counts.of_tracklet * tracklets.lengths
    if (share := frames[counts.of_tracklet > 1].sum() / frames.sum()) > CROWDED:
        notes.append(
            f"Objects overlap {share:.0%} of the time, so identities may be swapped. Check the doubts."
        )
    if len(giant_frames := np.unique(detections.frame[giants(evidence, counts)])):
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


def of_count(n_found: int, n_objects: int | None) -> list[str]:
    if n_objects is None or n_found <= n_objects:
        return []
    return [
        f"{n_found} objects were found and {n_objects} asked for, so those seen least are left out. "
        "The count includes the background: raise it, or leave it unset."
    ]


def of_tracks(tracks: Tracks, label_of: np.ndarray) -> list[str]:
    travel = {int(label_of[name]): tracks.travel(name) for name in tracks.rows if label_of[name]}
    staying = sorted(label for label, widths in travel.items() if widths < 1)
    if tracks.evidence.traits.sees_resting or not staying or np.median(list(travel.values())) < PLAIN_TRAVEL:
        return []
    named = ", ".join(map(str, staying[:N_NAMED])) + ", …" * (len(staying) > N_NAMED)
    return [
        f"While the rest travel, some objects stay in place (motion {named}). If that is a clock or a "
        "reflection, remove it, or draw a region that leaves it out."
    ]


def of_repairs(outlines: Outlines) -> list[str]:
    counts = np.bincount(outlines.repair, outlines.inferred | (outlines.repair == Repair.SPLIT), len(Repair))
    found = [f"{int(counts[kind]):,} {kind.name.lower()}" for kind in list(Repair)[1:] if counts[kind]]
    return [f"Faults in the labels were bridged: {', '.join(found)}. Check the doubts."] * bool(found)


def when(frames: np.ndarray) -> str:
    return f"at frame {frames[0]}" if len(frames) == 1 else f"in {len(frames):,} frames, first at {frames[0]}"

"""What the user should hear about a still scene: what was guessed, what was left out, and what to try."""

import numpy as np

from napari_gops.detection.background.blobs import Blobs
from napari_gops.detection.background.coats import is_ragged
from napari_gops.detection.background.counting import PLAIN_TRAVEL, Clip, Flow, plainly_travel
from napari_gops.detection.background.evidence import Scan
from napari_gops.detection.background.giants import giant_blobs
from napari_gops.detection.background.reidentification import Paths
from napari_gops.detection.background.scan import flooded_frames
from napari_gops.detection.background.survey import Survey
from napari_gops.detection.background.tracklets import Tracklets

LIGHT_STEP = 1.5  # the factor, from one frame to the next, that is more than flicker
PLAIN_CONTRAST = 0.3  # of the usual; what is fainter and moves is mostly a shadow or a reflection
CROWDED = 0.5  # the share of the time in contact from which identities are mostly guesses
N_NAMED = 5
BRIEF = 4  # paces; if the usual object is followed for no longer, little was followed

NOTHING_MOVES = (
    "Nothing was seen to move. If something does, raise the sensitivity, or choose frames in which it "
    "leaves its place."
)
FORCED_COUNT = (
    "Fewer objects stood out than were asked for, so fainter patches were taken and large ones parted. "
    "The count includes the background."
)


def of_scan(scanned: Scan, survey: Survey, bad_frames: np.ndarray) -> list[str]:
    notes = []
    frames = np.setdiff1d(survey.span, bad_frames)
    gains = scanned.gains[frames - survey.span.start]
    steps = frames[1:][np.abs(np.diff(np.log(gains))) > np.log(LIGHT_STEP)]
    if len(steps):
        notes.append(
            f"The light changes sharply {when(steps)}. That was allowed for; check the objects there."
        )
    if len(flooded := flooded_frames(scanned, survey)):
        notes.append(
            f"Most of the picture differs from the empty scene {when(flooded)}, so objects there are not to "
            'be trusted. Choose frames without the change or, if the camera moves, the scene "moving".'
        )
    elif not survey.is_still:
        notes.append('The camera seems to move, so scenery may be taken for objects. Try the scene "moving".')
    if (sizes := survey.sizes) and not sizes.upright and is_ragged(survey.empty_scene, sizes):
        notes.append(
            "What moves varies widely in size, on textured ground, so objects may have come out in pieces. "
            'If they have, give the count or try the scene "moving".'
        )
    return notes


def of_flow(blobs: Blobs, tracklets: Tracklets, flow: Flow, clip: Clip) -> list[str]:
    notes, lengths = [], tracklets.lengths
    clear = tracklets.sums(blobs.contrast) / lengths > PLAIN_CONTRAST * clip.sizes.contrast
    missed = np.flatnonzero((flow.counts == 0) & clear & plainly_travel(blobs, tracklets, clip))
    if len(missed):
        frame = blobs.frame[tracklets.first[missed[lengths[missed].argmax()]]]
        notes.append(
            f"Something moves that has no object, as from frame {frame}: it is far smaller or fainter "
            "than the rest. To include it, raise the sensitivity or give the count."
        )
    frames = flow.counts * lengths
    if (share := frames[flow.counts > 1].sum() / frames.sum()) > CROWDED:
        notes.append(
            f"Objects overlap {share:.0%} of the time, so identities may be swapped. Check the doubts."
        )
    giant = giant_blobs(blobs, flow.counts[tracklets.of_blob], clip.sizes)
    if giant.any():
        notes.append(
            f"Something far larger than the objects, such as a hand, is in view "
            f"{when(np.unique(blobs.frame[giant]))}. Check the objects there, or choose frames without it."
        )
    if frames.sum() / flow.n_paths < min(BRIEF * clip.pace, len(clip.span) / 4):
        notes.append(
            "Little could be followed: objects are lost after a few frames. Record at a higher frame rate, "
            "or lower the sensitivity if these are noise."
        )
    return notes


def of_count(n_found: int, n_objects: int | None) -> list[str]:
    if n_objects is None or n_found <= n_objects:
        return []
    return [
        f"{n_found} objects were found and {n_objects} asked for, so those seen least are left out. "
        "The count includes the background: raise it, or leave it unset."
    ]


def of_paths(paths: Paths, label_of: np.ndarray) -> list[str]:
    travel = {int(label_of[name]): paths.travel(name) for name in paths.rows if label_of[name]}
    staying = sorted(label for label, widths in travel.items() if widths < 1)
    if not staying or np.median(list(travel.values())) < PLAIN_TRAVEL:
        return []
    named = ", ".join(map(str, staying[:N_NAMED])) + ", …" * (len(staying) > N_NAMED)
    return [
        f"While the rest travel, some objects stay in place (motion {named}). If that is a clock or a "
        "reflection, remove it, or draw a region that leaves it out."
    ]


def when(frames: np.ndarray) -> str:
    return f"at frame {frames[0]}" if len(frames) == 1 else f"in {len(frames):,} frames, first at {frames[0]}"

"""Whether a result can be trusted, from its own objects and a few stretches of its clip."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from napari_gops.detection.choice.merit import Merit, are_whole, shared_rows
from napari_gops.detection.choice.survey import Survey
from napari_gops.detection.spots.finder import EVEN
from napari_gops.linking.matching import NONE, FrameIndex
from napari_gops.motion.frames import Size
from napari_gops.motion.settings import Remedy
from napari_gops.objects.outlines import Outlines
from napari_gops.objects.table import Objects

TRUSTED = (
    0.44  # the product of the `Soundness`, from which the objects of the benchmark's clips are mostly right
)
SLIGHT = 0.3  # the weight of contacts and breaks, which good results have too
SETTLING = 1  # frames at either end of the clip in which a track may begin or end
FEW = 30  # objects at a time, which a user can count
ENCLOSED = 0.2  # of the time; objects that are at the edge for more probably come and go
UNNAMED = 0.3  # of the objects; so many more of their kind are no mere dirt
BORDERLINE = 0.2  # in a spot's score, on either side of the threshold
UNDECIDED = 0.5  # borderline spots for each clear one
JUMP = 1.5  # the factor on an area, from one frame to the next, that no change of pose explains
MANY = 12  # faults or frames; fewer may show any pattern by chance
RIFE = 0.2  # faults for each row; good results have fewer, even where a post hides what passes
SWOLLEN = 2.5  # times its first area; a cell divides before it has much more than doubled
MOSTLY = 0.8  # of the faults, which must lie together
LOCAL = 0.15  # of the picture, within which they have one cause

REMEDIES: dict[Remedy, str] = {
    "teach": "teach a detector with a few boxes",
    "count": "give the number of objects",
    "region": "draw a region that leaves that place out",
}


class Verdict(NamedTuple):
    warning: str | None = None
    remedy: Remedy | None = None

    @classmethod
    def of(cls, cause: str, remedy: Remedy) -> Self:
        return cls(f"{cause}: {REMEDIES[remedy]}.", remedy)


CAMERA_MOVES = Verdict(
    'The camera seems to move, so scenery may be taken for objects: choose the scene "moving".'
)


class Soundness(NamedTuple):
    """Each from 0 to 1. Their product is what counts, and the lowest names the cause."""

    explained: float
    lasting: float
    evenness: float
    apartness: float
    wholeness: float

    def cause(self) -> str:
        causes = (
            "Much of what moves belongs to no object",
            "Objects vanish or change their size from frame to frame, so some may be joined or in pieces",
            "The objects differ widely in size, so some may be groups, pieces or scenery",
            "The objects touch for most of the time, so some may be joined or swapped",
            "Many tracks break off in the open, so objects may be missed or counted twice",
        )
        return causes[int(np.argmin(self))]


class Findings(NamedTuple):
    """What is judged of a result."""

    objects: Objects
    """Without the background."""
    spans: list[range]
    """The frames in which they have all their rows. Elsewhere each has its first and its last."""
    merit: Merit
    parents: Mapping[int, int]
    n_asked: int | None


def judge(findings: Findings, survey: Survey) -> Verdict:
    objects, spans, merit, parents, n_asked = findings
    n_found = len(np.unique(objects.motion))
    if not n_found:
        if survey.changes.is_quiet:
            return Verdict.of("Nothing was seen to move, and any objects at rest do not stand out", "teach")
        return Verdict.of("The picture changes, but no object was found", "teach")
    if (verdict := judge_count(n_found, n_asked)).warning:
        return verdict
    breaks = _breaks(objects, parents, survey.span, survey.frames.size)
    if _faults_are_local(objects, breaks, survey.frames.size):
        return Verdict.of("Objects keep changing in one place, which may be scenery that moves", "region")
    if not survey.has_depth and _swell(objects, survey.frames.size):  # with depth, they come nearer
        return Verdict.of("The objects keep growing and do not divide, so each may be a colony", "teach")
    soundness = soundness_of(objects, merit, breaks)
    if np.prod(soundness) >= TRUSTED:
        return Verdict()
    can_count = n_asked is None and not parents and _are_few_and_enclosed(objects, spans, survey.frames.size)
    return Verdict.of(soundness.cause(), "count" if can_count and merit.explained > 1 / 2 else "teach")


def judge_count(n_found: int, n_asked: int | None) -> Verdict:
    if n_found < (n_asked or 0):
        return Verdict.of(f"Only {n_found} of the {n_asked} objects that you asked for were found", "teach")
    return Verdict()


def soundness_of(objects: Objects, merit: Merit, breaks: np.ndarray) -> Soundness:
    broken = np.bincount(objects.motion[breaks], minlength=objects.motion.max() + 1)[objects.motion] / 2
    return Soundness(
        merit.explanation,
        merit.lasting,
        merit.evenness,
        1 - SLIGHT * _touch(objects).mean(),
        1 - SLIGHT * broken.mean(),
    )


def judge_look_alikes(outlines: Outlines, survey: Survey) -> Verdict:
    """For objects that were found by their motion: whether spots of their kind were left out."""
    own = survey.in_first_frames(outlines)
    spots = survey.spots_sized_like(own) if len(own) else None
    if spots is None or len(named := shared_rows(spots, own)) <= len(own) / 2:
        return Verdict()
    is_alike = survey.look_like(spots, named) & are_whole(spots, survey.frames.size)
    for row in range(len(own)):  # a body may hold several spots
        is_within = (own.box[row, :2] <= spots.position) & (spots.position < own.box[row, 2:])
        is_alike[(spots.frame == own.frame[row]) & is_within.all(1)] = False
    is_alike[named] = False
    # What is there in only some stretches is a mark that was left, such as a stain.
    n_unnamed = min(is_alike[spots.frame == span[0]].sum() for span in survey.stretches.spans)
    if n_unnamed < UNNAMED * len(own) / len(survey.stretches.spans):
        return Verdict()
    return Verdict.of(
        "Some things look like the objects and have no name, perhaps because they rest", "teach"
    )


def judge_threshold(survey: Survey) -> Verdict:
    """For spots: whether they are a kind of their own, or merely the heavier end of the debris."""
    if survey.spots is None:
        return Verdict.of("The spots do not stand out from the ground, so many may be texture", "teach")
    scores = survey.spots.score
    if np.sum(np.abs(scores - EVEN) < BORDERLINE) < UNDECIDED * np.sum(scores >= EVEN):
        return Verdict()
    return Verdict.of("No clear line parts the objects from debris, so some may be missed or false", "teach")


def _at_edge(objects: Objects, size: Size) -> np.ndarray:
    low = objects.box[:, :2]
    high = objects.box[:, 2:]
    return np.minimum(low, size - high).min(1) < np.sqrt((high - low).prod(1)) / 2


def _breaks(objects: Objects, parents: Mapping[int, int], span: range, size: Size) -> np.ndarray:
    """The rows at which a track begins or ends in the open, and not by a division."""
    is_first = np.r_[True, np.diff(objects.motion) != 0]
    is_last = np.roll(is_first, -1)
    appears = is_first & (objects.frame > span[0] + SETTLING) & ~np.isin(objects.motion, list(parents))
    vanishes = (
        is_last & (objects.frame < span[-1] - SETTLING) & ~np.isin(objects.motion, list(parents.values()))
    )
    in_open = ~_at_edge(objects, size)
    return np.r_[np.flatnonzero(appears & in_open), np.flatnonzero(vanishes & in_open)]


def _touch(objects: Objects) -> np.ndarray:
    """Whether each row's box meets that of its nearest neighbour."""
    nearest = FrameIndex(objects.frame, objects.position).nearest(objects.frame, objects.position, 2)[:, 1]
    box = objects.box
    other = box[nearest]
    meets = np.minimum(box[:, 2:], other[:, 2:]) >= np.maximum(box[:, :2], other[:, :2])
    return meets.all(1) & (nearest != NONE)


def _faults_are_local(objects: Objects, breaks: np.ndarray, size: Size) -> bool:
    """Whether breaks and jumps in size gather in one place, and there are objects elsewhere too."""
    jumps = (np.abs(np.diff(np.log(objects.area.clip(min=1)))) > np.log(JUMP)) & (
        np.diff(objects.motion) == 0
    )
    faults = objects.position[np.r_[breaks, np.flatnonzero(jumps)]]
    if len(faults) < max(MANY, RIFE * len(objects)):
        return False
    centre = np.median(faults, axis=0)
    reach = np.quantile(np.abs(faults - centre).max(1), MOSTLY)
    is_outside = np.abs(objects.position - centre).max(1) > 2 * reach
    return bool((2 * reach) ** 2 < LOCAL * np.prod(size) and is_outside.mean() > 1 - MOSTLY)


def _swell(objects: Objects, size: Size) -> bool:
    """Whether most rows are of an object that is far larger in its last quarter than in its first."""
    whole = objects.select(~_at_edge(objects, size))
    areas = np.split(whole.area, 1 + np.flatnonzero(np.diff(whole.motion)))
    quarters = [np.array_split(area, 4) for area in areas if len(area) >= MANY]
    swollen = [parts for parts in quarters if np.median(parts[-1]) > SWOLLEN * np.median(parts[0])]
    return 2 * sum(len(part) for parts in swollen for part in parts) > len(objects)


def _are_few_and_enclosed(objects: Objects, spans: list[range], size: Size) -> bool:
    """Whether they seem to be one set of objects, whose number the result does not keep."""
    frames = np.concatenate(spans).clip(objects.frame.min(), objects.frame.max())
    counts = np.bincount(objects.frame)[frames]
    n_tracks = len(np.unique(objects.motion))
    return bool(counts.min() < n_tracks and counts.max() <= FEW and _at_edge(objects, size).mean() < ENCLOSED)

"""How good some objects are, with no truth to go by: they last, keep one size, and explain what changes."""

from collections.abc import Sequence
from functools import cache
from math import sqrt
from typing import NamedTuple, Self

import cv2
import numpy as np

from napari_gops.detection.choice.change import Change, Changes, scaled_box
from napari_gops.linking.matching import NONE, FrameIndex
from napari_gops.motion.frames import Size
from napari_gops.objects.labelling import BACKGROUND
from napari_gops.objects.outlines import Outlines, keys_of
from napari_gops.objects.regions import Regions

FRINGE = 0.35  # body widths round an outline, within which legs, blur and halos are the object's
FEWEST_WHOLE = 0.25  # of the outlines; the edge cuts the rest, whose sizes then say nothing
LEAST_BARE = 0.1  # of the picture; with less uncovered, it says little that nothing changes there
TRIFLE = 5  # grey levels over one object's area; so little change needs no explaining


class Merit(NamedTuple):
    """Each from 0 to 1, but for the number."""

    lasting: float = 0.0
    """How much of an object's area is still its own in the next frame."""
    evenness: float = 0.0
    """How near the objects are to one size."""
    explained: float = 0.0
    """The share of the change within the stretches that lies on objects, beyond chance."""
    explained_later: float = 0.0
    """The same between the stretches."""
    coverage: float = 0.0
    """The share of the picture that the objects take up."""
    n_objects: float = 0.0
    """In the usual stretch."""

    @classmethod
    def of(
        cls, outlines: Outlines, spans: Sequence[range], changes: Changes, size: Size, has_depth: bool
    ) -> Self:
        """The outlines are at the full `size`. Each of the `spans` must have all of its own."""
        seen = outlines.select(~outlines.inferred & (outlines.area > 0) & (outlines.motion > BACKGROUND))
        if not len(seen):
            return cls()
        is_whole = are_whole(seen, size)
        is_whole |= is_whole.mean() < FEWEST_WHOLE
        usual = float(np.median(seen.area))
        height, width = changes.flicker.shape
        zoom = width / size[0]
        fringe = np.ones((2 * max(int(FRINGE * sqrt(usual) * zoom), 1) + 1,) * 2, np.uint8)

        @cache
        def cover(frame: int) -> np.ndarray:
            return cv2.dilate(_painted(seen, frame, zoom, (width, height)), fringe) > 0

        def explained(pairs: list[Change]) -> float:
            covers = [cover(change.before) | cover(change.after) for change in pairs]
            return _explained(pairs, covers, changes.flicker, TRIFLE * usual * zoom**2)

        return cls(
            _lasting(seen, is_whole, spans),
            _evenness(seen.select(is_whole), has_depth),
            explained(changes.steps),
            explained(changes.leaps),
            float(np.mean([cover(step.before).mean() for step in changes.steps])),
            float(np.median([len(seen.rows_at(step.before)) for step in changes.steps])),
        )

    @property
    def explanation(self) -> float:
        """Shadows, tails and debris change too, so what is left unexplained counts for less than the rest."""
        return sqrt((self.explained + self.explained_later) / 2)

    @property
    def total(self) -> float:
        return self.lasting * self.evenness * self.explanation


def are_whole(regions: Regions, size: Size) -> np.ndarray:
    """Which are not cut off by the picture's edge."""
    return np.all((regions.box[:, :2] > 0) & (regions.box[:, 2:] < size), axis=1)


def shared_rows(regions: Regions, others: Regions) -> np.ndarray:
    """Of the `regions` that are the nearest to one of the `others`, and within its width."""
    if not (len(regions) and len(others)):
        return np.empty(0, int)
    nearest = FrameIndex(regions.frame, regions.position).nearest(others.frame, others.position, 1)[:, 0]
    apart = np.linalg.norm(regions.position[nearest] - others.position, axis=1)
    return np.unique(nearest[(nearest != NONE) & (apart < np.sqrt(others.area))])


def _painted(outlines: Outlines, frame: int, zoom: float, size: Size) -> np.ndarray:
    picture = np.zeros(size[::-1], np.uint8)
    for row in outlines.rows_at(frame):
        crop = picture[scaled_box(outlines.box[row], zoom)]
        if crop.size:
            crop |= cv2.resize(outlines.bitmap(row), crop.shape[::-1])
    return picture


def _ratios(one: np.ndarray, other: np.ndarray | float) -> np.ndarray:
    return np.minimum(one, other) / np.maximum(one, other)


def _lasting(seen: Outlines, is_whole: np.ndarray, spans: Sequence[range]) -> float:
    onward, before = np.unique(keys_of(seen.motion, seen.frame + 1), return_index=True)
    _, linked, after = np.intersect1d(onward, seen.keys(), return_indices=True)
    before = before[linked]
    kept = np.zeros((2, len(seen)))
    kept[0, before] = kept[1, after] = _ratios(seen.area[before], seen.area[after])
    is_owed = [~np.isin(seen.frame, [span[end] for span in spans]) & is_whole for end in (-1, 0)]
    return float(np.sum(kept * is_owed) / max(np.sum(is_owed), 1))


def _evenness(seen: Outlines, has_depth: bool) -> float:
    """In a scene with depth, objects grow towards the bottom of the picture."""
    y = seen.position[:, 1] - seen.position[:, 1].mean(dtype=float)
    size = np.log(seen.area)
    # The areas in the divisor damp a slope that rests on less than a body's width.
    growth = max(float(y @ size / (y @ y + seen.area.sum())), 0)
    area = np.exp(size - has_depth * growth * y)
    return float(_ratios(area, np.median(area)).mean())


def _explained(changes: list[Change], covers: list[np.ndarray], flicker: np.ndarray, trifle: float) -> float:
    """Cohen's kappa, so that covering the whole picture explains nothing."""
    on, off = np.transpose(
        [
            (change.amount[cover].sum() + trifle, change.amount[~cover & ~flicker].sum())
            for change, cover in zip(changes, covers, strict=True)
        ]
    )
    totals = on + off
    by_chance = 1 - np.mean(covers, axis=(1, 2))
    kappas = (1 - off / totals / by_chance.clip(min=1e-6)).clip(0, 1) * (by_chance / LEAST_BARE).clip(max=1)
    # Where more changes there is more to go by, but one knock or hand must not outweigh all the rest.
    return float(np.average(kappas, weights=totals.clip(max=np.median(totals))))

"""How good some objects are, with no truth to go by: they last, keep one size, and explain what changes."""

from collections.abc import Sequence
from functools import cache
from math import sqrt
from typing import NamedTuple, Self

import cv2
import numpy as np

from napari_gops.detection.choice.change import Change, Changes
from napari_gops.motion.frames import Size
from napari_gops.objects.outlines import Outlines, keys_of

FRINGE = 0.35  # body widths round an outline, within which legs, blur and halos are the object's
TRIFLE = 5  # grey levels over one object's area; so little change needs no explaining
STIRRED = 0.02  # of an object's box, which must change if it is no part of the scenery


class Merit(NamedTuple):
    """Each from 0 to 1."""

    lasting: float = 0.0
    """How much of an object's area is still its own in the next frame."""
    evenness: float = 0.0
    """How near the objects are to one size."""
    explained: float = 0.0
    """The share of the change within the stretches that lies on objects, beyond chance."""
    explained_later: float = 0.0
    """The same between the stretches."""
    stirring: float = 0.0
    """The share of the objects on which anything changes."""
    coverage: float = 0.0
    """The share of the picture that they take up."""

    @classmethod
    def of(cls, outlines: Outlines, spans: Sequence[range], changes: Changes, size: Size) -> Self:
        """The outlines are at the full `size`. Only those in the `spans` count."""
        seen = outlines.select(np.isin(outlines.frame, np.concatenate(spans)) & ~outlines.inferred)
        if not len(seen):
            return cls()
        usual = float(np.median(seen.area))
        height, width = changes.steps[0].amount.shape
        zoom = width / size[0]
        fringe = np.ones((2 * max(int(FRINGE * sqrt(usual) * zoom), 1) + 1,) * 2, np.uint8)

        @cache
        def cover(frame: int) -> np.ndarray:
            return cv2.dilate(painted(seen, frame, zoom, (width, height)), fringe)

        def explained(pairs: list[Change]) -> float:
            covers = [cover(change.before) | cover(change.after) for change in pairs]
            return _explained(pairs, covers, TRIFLE * usual * zoom**2)

        return cls(
            _lasting(seen, spans),
            float(_ratios(seen.area, usual).mean()),
            explained(changes.steps),
            explained(changes.leaps),
            _stirring(seen, changes, zoom),
            float(np.mean([cover(span[0]).mean() for span in spans])),
        )

    @property
    def total(self) -> float:
        """Shadows, tails and debris change too, so what is left unexplained counts for less than the rest."""
        return (
            self.lasting * self.evenness * self.stirring * sqrt((self.explained + self.explained_later) / 2)
        )


def painted(outlines: Outlines, frame: int, zoom: float, size: Size) -> np.ndarray:
    """(H, W) uint8: 1 on this frame's outlines, scaled by `zoom`."""
    picture = np.zeros(size[::-1], np.uint8)
    for row in outlines.rows_at(frame):
        left, top, right, bottom = _scaled(outlines.box[row], zoom)
        crop = picture[top:bottom, left:right]
        if crop.size and outlines.area[row]:
            crop |= cv2.resize(outlines.bitmap(row), crop.shape[::-1])
    return picture


def _scaled(box: np.ndarray, zoom: float) -> list[int]:
    return [
        int(max(side * zoom + outward, 0)) for side, outward in zip(box.tolist(), (0, 0, 1, 1), strict=True)
    ]


def _ratios(one: np.ndarray, other: np.ndarray | float) -> np.ndarray:
    return np.minimum(one, other) / np.maximum(one, other).clip(min=1)


def _lasting(seen: Outlines, spans: Sequence[range]) -> float:
    has_next = ~np.isin(seen.frame, [span[-1] for span in spans])
    has_previous = ~np.isin(seen.frame, [span[0] for span in spans])
    onward = keys_of(seen.motion, seen.frame + 1)[has_next]
    _, before, after = np.intersect1d(onward, seen.keys(), return_indices=True)
    kept = _ratios(seen.area[has_next][before], seen.area[after]).sum()
    return float(2 * kept / (has_next.sum() + has_previous.sum()))


def _explained(changes: list[Change], covers: list[np.ndarray], trifle: float) -> float:
    """Cohen's kappa, so that covering the whole picture explains nothing."""
    totals = np.array([cv2.sumElems(change.amount)[0] for change in changes]) + trifle
    missed = np.array(
        [change.amount[cover == 0].sum() for change, cover in zip(changes, covers, strict=True)]
    )
    by_chance = 1 - np.mean(covers, axis=(1, 2))
    kappas = (1 - missed / totals / by_chance.clip(min=1e-6)).clip(0, 1) * (by_chance > 0)
    # Where more changes there is more to go by, but one knock or hand must not outweigh all the rest.
    return float(np.average(kappas, weights=totals.clip(max=np.median(totals))))


def _stirring(seen: Outlines, changes: Changes, zoom: float) -> float:
    stirs = []
    for frame in {step.before for step in changes.steps}:
        amounts = [
            each.amount for each in changes.steps + changes.leaps if frame in (each.before, each.after)
        ]
        is_changed = np.any(amounts, axis=0)
        for row in seen.rows_at(frame):
            left, top, right, bottom = _scaled(seen.box[row], zoom)
            crop = is_changed[top:bottom, left:right]
            stirs.append(np.count_nonzero(crop) > STIRRED * crop.size)
    return float(np.mean(stirs)) if stirs else 0.0

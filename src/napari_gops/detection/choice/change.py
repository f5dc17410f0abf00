"""What changes between frames, less the camera's shake and the light. The objects must explain it."""

from functools import partial
from typing import NamedTuple, Self

import cv2
import numpy as np

from napari_gops.detection.background.drift import AT_REST, FAINT, DriftParameters, Landmarks
from napari_gops.detection.background.model import NEIGHBOURS, ModelParameters, largest_channel
from napari_gops.detection.background.subtraction import View, grey_of, subtract
from napari_gops.detection.choice.stretches import N_STRETCHES, Stretches
from napari_gops.detection.choice.travel import is_plain
from napari_gops.motion.frames import Size
from napari_gops.motion.region import allowed_at
from napari_gops.objects.regions import Regions
from napari_gops.threads import on_all_cores

MOST_DRIFT = 0.05  # of the picture's long side, by which a still camera may drift or shake
RESTLESS = 0.1  # of the picture; a camera that moves changes more between two stretches
QUIET = 0.8  # the share of the picture from which the noise is taken
QUIET_TO_SIGMA = 1.8  # the mean of that share of a half-normal distribution is 0.56 σ
STIRRED = 0.02  # of an object's box, which must change if it is no part of the scenery
NEARBY = 0.02  # of the picture's long side, within which changes lie in one place
MOST_FLICKER = 0.1  # of the picture; more is the scene itself
BUSIEST = 0.2  # of the picture, which a few objects cover in their old and their new places
CELLS = 10, 10  # of which that part is made up
FLOOR = 0.1, 0.9  # the quantiles of a plain picture's shades between which there are no animals
LEVELS = ModelParameters()


class Change(NamedTuple):
    before: int
    after: int
    amount: np.ndarray
    """(H, W) uint8: grey levels beyond noise, in the later frame."""
    shift: np.ndarray | None
    """(2, 2) of the scenery at two opposite corners, over the picture's long side. None if it is lost."""


class Changes(NamedTuple):
    steps: list[Change]
    """From the first frame of each stretch to its second."""
    leaps: list[Change]
    """From each stretch to the next, over which slow and waiting objects show too."""
    flicker: np.ndarray
    """(H, W) bool: the few places that change in most steps, such as a clock, a screen or a bush."""
    is_quiet: bool
    """Whether nothing changes by clearly more than noise."""
    has_scenery: bool
    """Whether corners all over the picture show how the camera moves. A plain floor has none."""
    scenery_rests: bool
    """Whether it is seen to hold still through most stretches."""
    scenery_moves: bool
    """Whether there is scenery, and it does not stay in place. A crowd of cells passes for that too."""

    @classmethod
    def of(cls, stretches: Stretches, size: Size, region: np.ndarray | None) -> Self:
        spans = stretches.spans
        view = View(size, any(np.any(np.diff(stretches.pictures[span[0]][::4, ::4])) for span in spans))
        frames = sorted({frame for span in spans for frame in (*span[:2], span[-1])})
        pictures = dict(zip(frames, on_all_cores(view.of, map(stretches.pictures.get, frames)), strict=True))

        def from_first(span: range, following: range | None) -> tuple[Change, Change | None, bool, bool]:
            landmarks = Landmarks(grey_of(pictures[span[0]]), DriftParameters())
            difference = partial(_difference, pictures, landmarks, span[0])
            leap = None if following is None else difference(following[0], MOST_DRIFT)
            rests = landmarks.camera(grey_of(pictures[span[-1]])) is AT_REST
            return difference(span[1], np.inf), leap, rests, landmarks.is_spread

        seen = on_all_cores(from_first, spans, [*spans[1:], None])
        steps, onward, rests, are_spread = map(list, zip(*seen, strict=True))
        leaps = onward[:-1] or steps
        scenery_rests = 2 * sum(rests) > len(rests)
        has_scenery = are_spread[0]
        noise = max(float(np.median([_noise(step.amount) for step in steps])), LEVELS.min_noise)

        def beyond_noise(change: Change) -> Change:
            picture = pictures[change.after]
            slope = cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, NEIGHBOURS).reshape(picture.shape)
            level = cv2.convertScaleAbs(
                largest_channel(slope), alpha=LEVELS.jitter, beta=LEVELS.significance * noise
            )
            amount = cv2.subtract(change.amount, level)
            if region is not None:
                amount *= allowed_at(region, change.after, view.size)
            return change._replace(amount=amount)

        steps = [*map(beyond_noise, steps)]
        leaps = [*map(beyond_noise, leaps)]
        is_quiet = all(change.amount.max() < LEVELS.significance * noise for change in steps + leaps)
        changes = cls(steps, leaps, _recurring(steps), is_quiet, has_scenery, scenery_rests, _pans(leaps))
        n_lost = sum(leap.shift is None or _reach(leap.shift) > MOST_DRIFT for leap in leaps)
        is_lost = has_scenery and not scenery_rests and 2 * n_lost >= len(leaps) and changes.share > RESTLESS
        return changes._replace(scenery_moves=changes.scenery_moves or is_lost)

    def stir(self, regions: Regions, size: Size) -> np.ndarray:
        """Whether anything changes on each of these regions, which are at the full `size`."""
        zoom = self.flicker.shape[1] / size[0]
        stirs = []
        for frame in np.unique(regions.frame).tolist():
            amounts = [each.amount for each in self.steps + self.leaps if frame in (each.before, each.after)]
            is_changed = np.any(amounts, axis=0)
            crops = (is_changed[scaled_box(regions.box[row], zoom)] for row in regions.rows_at(frame))
            stirs += [np.count_nonzero(crop) > STIRRED * crop.size for crop in crops]
        return np.array(stirs, bool)

    @property
    def share(self) -> float:
        """Of the picture that changes in the usual leap."""
        return float(np.median([np.mean(leap.amount > 0) for leap in self.leaps]))

    @property
    def gathered(self) -> float:
        """The share of the usual leap's change that lies in the `BUSIEST` part of the picture."""
        shares = []
        for leap in self.leaps:
            cells = cv2.resize(leap.amount.astype(np.float32), CELLS, interpolation=cv2.INTER_AREA)
            busiest = np.sort(cells, axis=None)[-round(BUSIEST * cells.size) :]
            shares.append(busiest.sum() / cells.sum() if cells.any() else 1)
        return float(np.median(shares))


def scaled_box(box: np.ndarray, zoom: float) -> tuple[slice, slice]:
    left, top, right, bottom = (int(max(side * zoom, 0)) for side in box.tolist())
    return slice(top, bottom + 1), slice(left, right + 1)


def _reach(shift: np.ndarray) -> float:
    return float(np.abs(shift).max())


def _pans(leaps: list[Change]) -> bool:
    """Whether the scenery keeps going one way, and farther than drift does. Shake and a knock do not."""
    shifts = [leap.shift for leap in leaps if leap.shift is not None]
    if len(shifts) < max(len(leaps), 2):
        return False
    is_one_way = np.all(np.sign(shifts) == np.sign(shifts[0]), axis=0)
    return N_STRETCHES * _reach(np.median(shifts, axis=0) * is_one_way) > MOST_DRIFT


def _recurring(steps: list[Change]) -> np.ndarray:
    near = np.ones((max(int(NEARBY * max(steps[0].amount.shape)), 1),) * 2, np.uint8)
    n_steps = np.sum([cv2.dilate(step.amount, near) > 0 for step in steps], axis=0)
    places = cv2.dilate((n_steps > max(len(steps) / 2, 1)).view(np.uint8), near) > 0
    return places & (places.mean() < MOST_FLICKER)


def _difference(
    pictures: dict[int, np.ndarray], landmarks: Landmarks, before: int, after: int, most_shift: float
) -> Change:
    """The `landmarks` are those of the frame `before`."""
    earlier = pictures[before]
    later = pictures[after]
    residual = subtract(later, earlier, AT_REST).residual
    camera = landmarks.camera(grey_of(later))
    if camera is None and after > before + 1 and landmarks.is_spread:
        camera = _camera_by_grain(grey_of(earlier), grey_of(later))
    if camera is None or camera is AT_REST:
        return Change(before, after, residual, None if camera is None else np.zeros((2, 2)))
    steadied = subtract(later, earlier, camera).residual
    if steadied.mean() >= residual.mean():  # a repeating pattern, or the objects, passed for the scenery
        return Change(before, after, residual, None)
    corners = np.array([[0, 0, 1], [*later.shape[1::-1], 1]])
    shift = corners @ (camera - AT_REST).T / max(later.shape)
    return Change(before, after, steadied if _reach(shift) <= most_shift else residual, shift)


def _camera_by_grain(earlier: np.ndarray, later: np.ndarray) -> np.ndarray | None:
    """On a plain floor the best corners are the animals, which a leap scatters. Clipping hides them."""
    if not is_plain(earlier):
        return None
    low, high = np.quantile(earlier[::3, ::3], FLOOR).astype(np.uint8)
    return Landmarks(earlier.clip(low, high), FAINT).camera(later.clip(low, high))


def _noise(residual: np.ndarray) -> float:
    values = np.sort(residual[::3, ::3], axis=None)
    return QUIET_TO_SIGMA * float(values[: max(int(QUIET * len(values)), 1)].mean())

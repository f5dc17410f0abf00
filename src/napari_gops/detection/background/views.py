"""The size, the colour and the smoothing in which a clip's objects are best seen."""

from dataclasses import dataclass

import cv2
import numpy as np

from napari_gops.detection.background.light import shrunk
from napari_gops.detection.background.model import distance
from napari_gops.detection.background.subtraction import FINEST_BLUR, View
from napari_gops.motion.frames import Size, fit_within
from napari_gops.objects.sizes import Sizes

HUE_CHANGE = 24  # grey levels; compression moves the hue by less
WORTH_A_LOOK = 1.22  # the least change of size or blur for which the frames are looked at again
AMPLE = 1.3  # times the wanted area; looks at two sizes mostly agree on it to a fifth
N_GLANCED = 5  # frames, whose median is a rough background
OUTLINE = 0.25  # of the strongest departure from that, at which a rough outline lies


@dataclass(frozen=True)
class ViewParameters:
    object_area: float = 600
    """Working pixels that the usual object is scaled to have."""
    sides: tuple[int, int] = (320, 1280)
    """The least and the most working pixels on the long side of a frame."""
    clear: float = 25
    """Frames are smoothed until the usual object's contrast is this many standard deviations of noise."""
    most_blur: float = 0.1
    """The most smoothing, as a share of the usual object's width."""


class Views:
    def __init__(self, size: Size, working_size: int, parameters: ViewParameters) -> None:
        self._parameters = parameters
        self._least_side = min(working_size, parameters.sides[0])
        self._usual_size = fit_within(size, working_size)
        self.finest = fit_within(size, max(working_size, parameters.sides[1]))
        self.coarsest = self._with_side(self._least_side)

    def usual(self, samples: list[np.ndarray]) -> View:
        """For objects of unknown size."""
        return View(self._usual_size, _has_colour(samples))

    def suited(self, sizes: Sizes | None, noise: float, view: View) -> View:
        """For objects that have these `sizes` and this `noise` in some `view`."""
        rules = self._parameters
        if sizes is None:
            return view._replace(size=self.finest)
        side = max(view.size) * np.sqrt(rules.object_area / sizes.area)
        size = self._with_side(round(max(side, self._least_side)))
        scale = size[0] / view.size[0]
        if abs(np.log(scale)) < np.log(WORTH_A_LOOK):
            size = view.size
            scale = 1
        wanted = FINEST_BLUR * rules.clear * noise * max(scale, 0.5) / sizes.score
        blur = min(wanted, rules.most_blur * scale * sizes.width)
        return View(size, view.in_colour, blur if blur > WORTH_A_LOOK * FINEST_BLUR else FINEST_BLUR)

    def may_be_coarsest(self, samples: list[np.ndarray]) -> bool:
        """A quick guess at whether the objects are large enough for that. A wrong one costs only time."""
        if self._usual_size[0] < WORTH_A_LOOK * self.coarsest[0]:
            return False
        few = [shrunk(sample, self.coarsest) for sample in samples[:: 1 + len(samples) // N_GLANCED]]
        scene = np.sort(few, axis=0)[len(few) // 2]
        largest = []
        for picture in few:
            departure = distance(picture, scene)
            is_object = departure > OUTLINE * departure.max()
            stats = cv2.connectedComponentsWithStats(is_object.view(np.uint8))[2]
            largest.append(stats[1:, cv2.CC_STAT_AREA].max(initial=0))
        return bool(np.median(largest) > self._parameters.object_area)

    def surely_suits(self, sizes: Sizes | None, noise: float, coarse: View) -> bool:
        """Whether what was seen in the coarsest view leaves no doubt that a finer look would lead to it."""
        is_large = sizes is not None and sizes.area > AMPLE * self._parameters.object_area
        return is_large and self.suited(sizes, noise, coarse) == coarse

    def _with_side(self, side: int) -> Size:
        size = fit_within(self.finest, side)
        if size == self.finest:
            return size
        # A video gives colour at an odd size ten times more slowly.
        return size[0] + size[0] % 2, size[1] + size[1] % 2


def _has_colour(samples: list[np.ndarray]) -> bool:
    """Whether anything changes in hue. A tinted grey picture is as good in grey, and three times as quick."""
    probes = np.array([sample[::4, ::4] for sample in samples[:: max(len(samples) // 8, 1)]], np.int16)
    return bool(np.count_nonzero(np.ptp(probes[..., ::2] - probes[..., 1:2], axis=0) > HUE_CHANGE) > 4)

"""Which tracks are likely to be on the background, from the frames so far."""

import numpy as np

from napari_gops.motion import appearance
from napari_gops.motion.camera.extent import Extent
from napari_gops.objects.trajectories import Trajectories

# The share of what is known that lasts from one frame to the next. A body changes place faster than colour.
TRACK_MEMORY, PLACE_MEMORY, COLOUR_MEMORY = 0.75, 0.7, 0.97
RIM = 0.8  # of the way from the centre to the edge
SAMPLE_STRIDE = 7  # of the points, of which a clip has millions
RAREST, COMMONEST = (
    -3,
    0.5,
)  # log odds; a colour that is missing from the rim says more than one that fills it


def rim_weights(tracks: Trajectories, extent: Extent) -> np.ndarray:
    """For each track, how much commoner its colour is round the rim of the picture than within.

    A duck may be the only rigid thing on a pond, but the rim shows that it is not the background.
    """
    if tracks.colours is None:
        return np.ones(len(tracks))
    bins = appearance.colour_bins(appearance.to_lab(tracks.colours))
    sampled = bins[tracks.track_of_rows()[::SAMPLE_STRIDE]]
    on_rim = np.abs(extent.relative(tracks.points[::SAMPLE_STRIDE])).max(1) > RIM
    return np.exp(appearance.log_odds_between(sampled, on_rim, ~on_rim).clip(RAREST, COMMONEST))[bins]


class InlierPrior:
    """From 0 to 1 for each track: how well it has followed the camera.

    A new track starts from what earlier ones of its place and colour did. Without that, a body that grows to
    fill a blurred pan would take over as the background, since no track lasts there.
    """

    def __init__(self, tracks: Trajectories, n_cells: int) -> None:
        self._inlier = np.full(len(tracks), np.nan)
        self._places = _Tally(n_cells, PLACE_MEMORY)
        self._colours = _Tally(appearance.N_BINS, COLOUR_MEMORY)
        self._bins = (
            None if tracks.colours is None else appearance.colour_bins(appearance.to_lab(tracks.colours))
        )

    def of(self, tracks: np.ndarray, cells: np.ndarray) -> np.ndarray:
        new = np.isnan(self._inlier[tracks])
        odds = self._places.odds(cells[new])
        if self._bins is not None:
            odds *= self._colours.odds(self._bins[tracks[new]])
        self._inlier[tracks[new]] = odds / (1 + odds)
        return self._inlier[tracks]

    def learn(self, tracks: np.ndarray, cells: np.ndarray, follows: np.ndarray) -> None:
        self._inlier[tracks] += (1 - TRACK_MEMORY) * (follows - self._inlier[tracks])
        self._places.add(cells, follows)
        if self._bins is not None:
            self._colours.add(self._bins[tracks], follows)


class _Tally:
    """Fading counts, for each kind of track, of those that followed the camera and those that did not."""

    def __init__(self, n_kinds: int, memory: float) -> None:
        self._counts, self._memory = np.zeros((2, n_kinds)), memory

    def odds(self, kinds: np.ndarray) -> np.ndarray:
        followed, departed = self._counts[:, kinds] + 1
        return followed / departed

    def add(self, kinds: np.ndarray, follows: np.ndarray) -> None:
        self._counts *= self._memory
        self._counts += [np.bincount(kinds, part, self._counts.shape[1]) for part in (follows, 1 - follows)]

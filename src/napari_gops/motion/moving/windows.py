"""Go through a clip window by window, so that memory does not grow with its length."""

from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from napari_gops.motion.camera.extent import Extent
from napari_gops.motion.identity.linkage import Contacts
from napari_gops.motion.identity.paths import Movers
from napari_gops.motion.moving.observations import N_NEIGHBOURS, SLIP_SHARE, Observations
from napari_gops.motion.moving.parameters import MovingParameters
from napari_gops.objects.trajectories import Trajectories
from napari_gops.progress import Progress
from napari_gops.threads import made_ahead

MARGIN = 9  # frames of context on each side


class Window(NamedTuple):
    """Frames `start:stop`, in which `core` is the part that no other window answers for."""

    start: int
    stop: int
    core: range


class View(NamedTuple):
    """A window's tracks: `ids` names them in the whole clip."""

    window: Window
    ids: np.ndarray
    colours: np.ndarray | None
    seen: Observations

    def in_core(self) -> np.ndarray:
        frame = self.seen.frame + self.window.start
        return (frame >= self.window.core.start) & (frame < self.window.core.stop)

    def movers(self, chosen: np.ndarray) -> Movers:
        seen = self.seen
        track, frame = self.ids[seen.track[chosen]], seen.frame[chosen] + self.window.start
        slip = np.sort(seen.slip[chosen], axis=1)[:, N_NEIGHBOURS // 2 - 1]
        lengths = seen.lengths[seen.track]
        lifetime = lengths[chosen] / seen.key_percentiles(lengths, 50)[seen.key[chosen]]
        velocities = seen.velocity[chosen], seen.camera_velocity[chosen]
        return Movers(track, frame, seen.position[chosen], *velocities, slip, lifetime)

    def contacts(self, chosen: np.ndarray, threshold: np.ndarray) -> Contacts:
        """Between the tracks of the chosen observations, by `ids`. Moving alike gives affinity."""
        seen, inside = self.seen, np.flatnonzero(chosen)
        node, slot = np.nonzero(chosen[seen.neighbours[inside]] & (seen.gaps[inside] < 1))
        mine, theirs = inside[node], seen.neighbours[inside[node], slot]
        allowed = threshold[mine] ** 2 + (SLIP_SHARE * np.minimum(seen.speed[mine], seen.speed[theirs])) ** 2
        affinity = np.exp(-(seen.slip[mine, slot] ** 2) / allowed / 2)
        return Contacts(seen.track[mine], seen.track[theirs], np.ones(len(mine)), affinity).between(self.ids)


def windows(tracks: Trajectories, longest: int) -> list[Window]:
    """None crosses a scene cut."""
    spans = tracks.spans[tracks.lengths > 0]
    first, stop = int(spans[:, 0].min()), int(spans[:, 1].max()) + 1
    found = []
    for begin, end in pairwise([first, *(cut for cut in tracks.cuts if first < cut < stop), stop]):
        edges = np.linspace(begin, end, 1 + -((begin - end) // longest)).round().astype(int).tolist()
        found += [
            Window(max(a - MARGIN, begin), min(b + MARGIN, end), range(a, b)) for a, b in pairwise(edges)
        ]
    return found


def views(
    tracks: Trajectories, chosen: list[Window], tuned: MovingParameters, stage: str, progress: Progress
) -> Iterator[View]:
    """Each is made while the caller works on the one before."""
    progress.report(stage, 0, len(chosen))
    with closing(made_ahead(_views(tracks, chosen, tuned, progress), depth=1)) as made:
        for done, view in enumerate(made):
            progress.report(stage, done, len(chosen))
            yield view


def _views(
    tracks: Trajectories, chosen: list[Window], tuned: MovingParameters, progress: Progress
) -> Generator[View, None, None]:
    extent = Extent.of(tracks)
    for window in chosen:
        ids, excerpt = tracks.during(window.start, window.stop)
        stepping = excerpt.lengths >= 2
        if stepping.any():
            excerpt = excerpt.select(stepping)
            yield View(
                window,
                ids[stepping],
                excerpt.colours,
                Observations.of(excerpt, extent, tuned.camera, progress),
            )

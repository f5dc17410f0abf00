"""Go through a clip window by window, so that memory does not grow with its length."""

from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from napari_gops.motion.ahead import made_ahead
from napari_gops.motion.footage.linkage import Contacts
from napari_gops.motion.footage.scene import Scene
from napari_gops.motion.footage.sightings import Sightings
from napari_gops.motion.trajectories import Trajectories
from napari_gops.progress import Progress

WINDOW = 120  # frames at most; a few seconds, in which a body's colours hold
MARGIN = 9  # frames of context on each side
SLIP_SHARE = 0.3  # neighbours on one part of a body differ by less than this share of their speed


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
    seen: Sightings

    def in_core(self) -> np.ndarray:
        frame = self.seen.frame + self.window.start
        return (frame >= self.window.core.start) & (frame < self.window.core.stop)

    def contacts(self, chosen: np.ndarray, threshold: np.ndarray) -> Contacts:
        """Between the tracks of the chosen sightings, by their `ids`. Those that move alike have affinity."""
        seen, inside = self.seen, np.flatnonzero(chosen)
        node, slot = np.nonzero(chosen[seen.neighbours[inside]] & (seen.gaps[inside] < 1))
        mine, theirs = inside[node], seen.neighbours[inside[node], slot]
        allowed = threshold[mine] ** 2 + (SLIP_SHARE * np.minimum(seen.speed[mine], seen.speed[theirs])) ** 2
        affinity = np.exp(-(seen.slip[mine, slot] ** 2) / allowed / 2)
        return Contacts(seen.track[mine], seen.track[theirs], np.ones(len(mine)), affinity).between(self.ids)


class Movers(NamedTuple):
    """The sightings of moving tracks, as `Sightings` describes them, over the whole clip."""

    track: np.ndarray
    frame: np.ndarray
    position: np.ndarray
    velocity: np.ndarray
    camera_velocity: np.ndarray

    @classmethod
    def of(cls, view: View, chosen: np.ndarray) -> Self:
        seen = view.seen
        track, frame = view.ids[seen.track[chosen]], seen.frame[chosen] + view.window.start
        return cls(track, frame, seen.position[chosen], seen.velocity[chosen], seen.camera_velocity[chosen])

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def windows(tracks: Trajectories) -> list[Window]:
    """None crosses a scene cut."""
    spans = tracks.spans[tracks.lengths > 0]
    first, stop = int(spans[:, 0].min()), int(spans[:, 1].max()) + 1
    found = []
    for begin, end in pairwise([first, *(cut for cut in tracks.cuts if first < cut < stop), stop]):
        edges = np.linspace(begin, end, 1 + -((begin - end) // WINDOW)).round().astype(int).tolist()
        found += [
            Window(max(a - MARGIN, begin), min(b + MARGIN, end), range(a, b)) for a, b in pairwise(edges)
        ]
    return found


def views(tracks: Trajectories, chosen: list[Window], stage: str, progress: Progress) -> Iterator[View]:
    """Each is made while the caller works on the one before."""
    progress.report(stage, 0, len(chosen))
    with closing(made_ahead(_views(tracks, chosen, progress), depth=1)) as made:
        for done, view in enumerate(made):
            progress.report(stage, done, len(chosen))
            yield view


def _views(tracks: Trajectories, chosen: list[Window], progress: Progress) -> Generator[View, None, None]:
    scene = Scene.of(tracks)
    for window in chosen:
        ids, excerpt = tracks.during(window.start, window.stop)
        stepping = excerpt.lengths >= 2
        if stepping.any():
            excerpt = excerpt.select(stepping)
            yield View(window, ids[stepping], excerpt.colours, Sightings.of(excerpt, scene, progress))

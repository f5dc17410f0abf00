"""What a scan of the frames leaves: all that identities are settled from."""

from typing import NamedTuple, Self

import numpy as np

from napari_gops.detection.background.blobs import Blobs
from napari_gops.detection.background.features import Features, Silhouettes, TrackerState
from napari_gops.detection.background.links import Links
from napari_gops.detection.background.run_lengths import Foreground
from napari_gops.motion.journal import Arrays


class Scan(NamedTuple):
    blobs: Blobs
    links: Links
    features: Features
    """In the order of the frames."""
    cameras: np.ndarray
    """(F, 2, 3) from the empty scene to each frame that was scanned."""
    gains: np.ndarray
    """(F,) of the light."""

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        blobs, links, features, cameras, gains = zip(*parts, strict=True)
        return cls(
            Blobs.joined(blobs),
            Links(*map(np.concatenate, zip(*links, strict=True))),
            Features(*map(np.concatenate, zip(*features, strict=True))),
            np.concatenate(cameras),
            np.concatenate(gains),
        )

    def without_frames(self, frames: np.ndarray) -> Self:
        """With no blob, link or feature in these frames."""
        kept = ~np.isin(self.blobs.frame, frames)
        if kept.all():
            return self
        number = (np.cumsum(kept) - 1).astype(np.int32)
        blobs = Blobs._make([*(column[kept] for column in self.blobs[:-1]), self.blobs.bits])
        links = Links(*(column[kept[self.links.source] & kept[self.links.target]] for column in self.links))
        features = Features(*(column[kept[self.features.blob]] for column in self.features))
        return self._replace(
            blobs=blobs,
            links=links._replace(source=number[links.source], target=number[links.target]),
            features=features._replace(blob=number[features.blob]),
        )


class Checkpoint(NamedTuple):
    """A window's scan, and all that the next window begins from."""

    window: Scan
    scene: np.ndarray
    tracker: TrackerState

    def arrays(self) -> Arrays:
        (blobs, links, features, cameras, gains), (alive, (runs, shades), n_tracks) = (
            self.window,
            self.tracker,
        )
        tables = {"blobs": blobs, "links": links, "features": features, "alive": alive, "runs": runs}
        arrays = {"cameras": cameras, "gains": gains, "scene": self.scene, "shades": shades}
        for name, table in tables.items():
            arrays |= {f"{name}_{index}": column for index, column in enumerate(table)}
        return arrays | {"n_tracks": np.array(n_tracks)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        def columns(name: str) -> list[np.ndarray]:
            return [column for key, column in arrays.items() if key.startswith(f"{name}_")]

        tables = Blobs(*columns("blobs")), Links(*columns("links")), Features(*columns("features"))
        before = Silhouettes(Foreground(*columns("runs")), arrays["shades"])
        tracker = TrackerState(Features(*columns("alive")), before, int(arrays["n_tracks"]))
        return cls(Scan(*tables, arrays["cameras"], arrays["gains"]), arrays["scene"], tracker)

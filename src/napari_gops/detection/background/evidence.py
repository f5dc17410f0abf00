"""What a scan of the frames leaves, and how a window of it is kept in the journal."""

from dataclasses import fields
from typing import NamedTuple, Self

import numpy as np

from napari_gops.detection.background.features import Features, Silhouettes, TrackerState
from napari_gops.detection.background.run_lengths import Foreground
from napari_gops.motion.journal import Arrays
from napari_gops.objects.detections import Detections


class Scan(NamedTuple):
    """All that was found in some frames, in working pixels."""

    blobs: Detections
    """The patches that depart from the background model. Their score is their contrast."""
    colours: np.ndarray
    """(B, 3) uint8: each blob's mean RGB."""
    features: Features
    """The features on the blobs, in the order of the frames."""
    cameras: np.ndarray
    """(F, 2, 3) from the background model to each frame that was scanned."""
    gains: np.ndarray
    """(F,) each frame's brightness over the background model's."""
    states: np.ndarray = np.empty(0, np.int8)
    """(F,) which of the scene's states each frame shows. Empty for a detector that has no model."""

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        blobs, colours, features, cameras, gains, states = zip(*parts, strict=True)
        return cls(
            Detections.joined(blobs),
            np.concatenate(colours),
            Features(*map(np.concatenate, zip(*features, strict=True))),
            np.concatenate(cameras),
            np.concatenate(gains),
            np.concatenate(states),
        )

    def with_blobs(self, kept: np.ndarray, n_before: int) -> Self:
        """Only these blobs, which its features then count from 0, and not on from `n_before`."""
        features = self.features._replace(blob=self.features.blob - np.int32(n_before))
        if kept.all():
            return self._replace(features=features)
        number = (np.cumsum(kept) - 1).astype(np.int32)
        rows = kept[features.blob]
        features = Features(*(column[rows] for column in features))
        return self._replace(
            blobs=self.blobs.select(kept),
            colours=self.colours[kept],
            features=features._replace(blob=number[features.blob]),
        )


class Checkpoint(NamedTuple):
    """A window's scan, and all that the next window begins from."""

    window: Scan
    background: np.ndarray
    """The model of each of the scene's states."""
    tracker: TrackerState

    def arrays(self) -> Arrays:
        blobs, colours, features, cameras, gains, states = self.window
        alive, (runs, shades), n_tracks = self.tracker
        arrays = {
            "cameras": cameras,
            "gains": gains,
            "states": states,
            "background": self.background,
            "shades": shades,
            "colours": colours,
        }
        for name, table in {"features": features, "alive": alive, "runs": runs}.items():
            arrays |= {f"{name}_{index}": column for index, column in enumerate(table)}
        return arrays | vars(blobs) | {"n_tracks": np.array(n_tracks)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        def columns(name: str) -> list[np.ndarray]:
            return [column for key, column in arrays.items() if key.startswith(f"{name}_")]

        blobs = Detections(**{field.name: arrays[field.name] for field in fields(Detections)})
        features = Features(*columns("features"))
        window = Scan(
            blobs, arrays["colours"], features, arrays["cameras"], arrays["gains"], arrays["states"]
        )
        before = Silhouettes(Foreground(*columns("runs")), arrays["shades"])
        tracker = TrackerState(Features(*columns("alive")), before, int(arrays["n_tracks"]))
        return cls(window, arrays["background"], tracker)

"""A result as Points, Tracks and Labels layers. All conversion between the two is here."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.layers import Image, Labels, Layer, Points, Tracks
from napari.utils.colormaps import Colormap

from napari_gops.io.colours import label_rgba
from napari_gops.motion.labelling import UNASSIGNED
from napari_gops.motion.trajectories import Trajectories
from napari_gops.plugin.layers import label_colormap, placement
from napari_gops.plugin.motion.excerpt import Excerpts, Sightings
from napari_gops.plugin.motion.plane import Plane
from napari_gops.plugin.motion.source import Source

if TYPE_CHECKING:
    from napari_gops.runs.result import MotionResult

POINTS_ACROSS = 170  # a point's diameter goes this many times into the picture's long side
TAIL_LENGTH = 8  # frames
MASK_OPACITY = 0.35


def video_layer(frames: Any, name: str) -> Image:
    """An (F, H, W[, C]) array, lazy or not. napari would read several frames to find its contrast."""
    rgb = frames.ndim > 3 and frames.shape[-1] in (3, 4)
    scale = [1.0] * (frames.ndim - rgb - 1) + [getattr(frames, "pixel_aspect", 1.0)]
    limits = (0, 255) if frames.dtype == np.uint8 else None
    axes = ("frame", "y", "x") if len(scale) == 3 else None
    return Image(
        frames, name=name, rgb=rgb, scale=scale, axis_labels=axes, contrast_limits=limits, multiscale=False
    )


def video_layer_of(result: "MotionResult") -> Image:
    """The clip that a result came from, at the scale that it was measured in."""
    assert result.frames is not None
    layer = video_layer(result.frames.array, name_of(result))
    if result.spacing:
        layer.scale, layer.units = _own_placement(result).values()
    return layer


def _own_placement(result: "MotionResult") -> dict[str, Any]:
    spacing = result.spacing or (1.0,) * result.trajectories.points.shape[1]
    return {"scale": (1.0, *spacing[::-1]), "units": ("pixel", *[result.unit] * len(spacing))}


def tracks_layer(tracks: Trajectories, name: str) -> Tracks:
    """Tracks from a file, in full. They keep their ids where napari can take them."""
    ids = np.arange(len(tracks))
    if tracks.ids is not None and np.isin(tracks.ids, np.arange(100 * len(tracks) + 10_000)).all():
        ids = tracks.ids
    data = np.column_stack([ids[tracks.track_of_rows()], tracks.frames, tracks.points[:, ::-1]])
    return Tracks(data, name=name, blending="translucent")


def name_of(result: "MotionResult") -> str:
    return Path(result.video_path or "GOPS").stem


class _Palette(Colormap):
    """Labels straight to their colours. napari's own label colormaps first build a table of every value."""

    def map(self, values: Any) -> np.ndarray:
        return label_rgba(values)


class ResultLayers:
    """The layers of one result. They need no viewer."""

    def __init__(self, result: "MotionResult", source: Source | None, name: str, metadata: dict) -> None:
        trajectories = result.trajectories
        self.plane = source.plane if source else Plane.whole(1 + trajectories.points.shape[1])
        self._source, self._name, self._metadata = source, name, metadata
        self._result = result
        self._focus: int | None = None
        self._excerpts = Excerpts(trajectories)
        self.frames = self._excerpts.around(0)
        """The frames that are drawn."""
        self._seen = self._excerpts.points(self.frames)

        extent = np.ptp(self._seen.points, axis=0).max(initial=1) if len(self._seen.points) else 1
        self.points = Points(
            self.plane.coordinates(self._seen.frames, self._seen.points),
            size=max(result.frames.size if result.frames else [extent]) / POINTS_ACROSS,
            border_width=0,
            canvas_size_limits=(0, 14),  # any lower limit brings a border back
            **self._common("points", range(self.plane.ndim)),
        )
        self._colour_points()
        # A Tracks layer has at most four axes, and time is the first.
        self._track_axes = range(self.plane.axes[0], self.plane.ndim)
        self.tracks: Tracks | None = None
        if len(self._track_axes) <= 4 and min(self.plane.axes) == self.plane.axes[0]:
            data, features = self._tails(TAIL_LENGTH)
            self.tracks = Tracks(
                data,
                features=features,
                color_by="motion",
                colormaps_dict={"motion": _Palette(colors=["black", "white"])},
                tail_length=TAIL_LENGTH,
                **self._common("tracks", self._track_axes),
            )
        self.masks: Labels | None = None
        if source is not None and result.frames is not None:
            self.masks = Labels(
                self._embedded(result.masks),
                colormap=label_colormap(result.motions),
                opacity=MASK_OPACITY,
                multiscale=False,
                **self._common("masks", range(self.plane.ndim)),
            )
            self.masks.editable = False

    def __iter__(self) -> Iterator[Layer]:
        """From the bottom up."""
        return (layer for layer in (self.masks, self.tracks, self.points) if layer is not None)

    def picture(self, clip: Any, name: str) -> Image:
        """An RGB clip as a layer that lies where the source does."""
        common = self._common(name, range(self.plane.ndim))
        return Image(self._embedded(clip), rgb=True, contrast_limits=(0, 255), multiscale=False, **common)

    def show(self, result: "MotionResult", focus: int | None, frame: int) -> None:
        """Draw `result`, or only its motion `focus`, changing no more than is needed."""
        before, self._result, self._focus = self._result, result, focus
        if result.trajectories is not before.trajectories:
            self._excerpts = Excerpts(result.trajectories)
            self.move_to(frame)
        else:
            self._colour_points()
            self._draw_tails()
        if self.masks is not None:
            if result.labels is not before.labels:
                self.masks.data = self._embedded(result.masks)
                self.masks.editable = False
            wanted = set(result.motions if focus is None else [focus]) - {UNASSIGNED}
            if wanted != set(getattr(self.masks.colormap, "color_dict", ())) - {None, UNASSIGNED}:
                self.masks.colormap = label_colormap(wanted)

    def move_to(self, frame: int) -> None:
        """Draw the excerpt round this frame."""
        self.frames = self._excerpts.around(frame)
        self._seen = self._excerpts.points(self.frames)
        self.points.selected_data = set()
        with self.points.events.data.blocker():
            self.points.data = self.plane.coordinates(self._seen.frames, self._seen.points)
        self._colour_points()
        self._draw_tails()

    def line_up(self) -> None:
        """Follow a change to the source layer's scale, translation or units."""
        if self._source is None:
            return
        for layer in self:
            axes = self._track_axes if layer is self.tracks else None
            for name, value in placement(self._source.layer, axes).items():
                setattr(layer, name, value)

    def selected_tracks(self) -> np.ndarray:
        return np.unique(self._seen.tracks[sorted(self.points.selected_data)])

    def _embedded(self, clip: Any) -> Any:
        return self.plane.embed(clip, self._source.data.shape) if self._source else clip

    def _common(self, kind: str, axes: range) -> dict[str, Any]:
        where = placement(self._source.layer, axes) if self._source else _own_placement(self._result)
        return {
            "name": f"{self._name} {kind}",
            "metadata": self._metadata,
            "blending": "translucent",
            **where,
        }

    def _features(self, seen: Sightings) -> dict[str, np.ndarray]:
        return {
            "motion": self._result.labels[seen.tracks],
            "confidence": self._result.confidence[seen.tracks],
        }

    def _colour_points(self) -> None:
        features = self._features(self._seen)
        motions = features["motion"]
        self.points.selected_data = set()
        self.points.features = {**features, "track_id": self._seen.tracks}
        if len(motions):
            self.points.face_color = label_rgba(motions)
            self.points.shown = np.ones(len(motions), bool) if self._focus is None else motions == self._focus

    def _tails(self, length: int) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        seen = self._excerpts.tails(self.frames, length, self._result.labels, self._focus)
        coordinates = self.plane.coordinates(seen.frames, seen.points)[:, self._track_axes]
        return np.column_stack([seen.tracks, coordinates]), self._features(seen)

    def _draw_tails(self) -> None:
        if self.tracks is None:
            return
        data, features = self._tails(self.tracks.tail_length)
        colour_by = self.tracks.color_by
        with warnings.catch_warnings():  # new data drops the features, and napari warns of that
            warnings.filterwarnings("ignore", "Previous color_by key")
            self.tracks.data = data
        self.tracks.features = features
        self.tracks.color_by = colour_by if colour_by in self.tracks.features else "motion"

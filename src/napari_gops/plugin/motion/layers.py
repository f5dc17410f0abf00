"""A result as napari layers: its feature tracks and outlines here, with `object_layers` on top."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.layers import Image, Labels, Layer, Points, Tracks
from napari.utils.colormaps import CyclicLabelColormap

from napari_gops.io.colours import N_COLOURS, label_rgba
from napari_gops.objects.labelling import BACKGROUND
from napari_gops.objects.trajectories import Trajectories
from napari_gops.plugin.layers import placement
from napari_gops.plugin.motion.canvas import Canvas, own_placement, redraw_points, redraw_tracks, track_rgba
from napari_gops.plugin.motion.excerpt import Excerpts, Observations
from napari_gops.plugin.motion.object_layers import ObjectLayers
from napari_gops.plugin.motion.overview import Overview
from napari_gops.plugin.motion.paintable import Paintable
from napari_gops.plugin.motion.plane import Plane, Volumes
from napari_gops.plugin.motion.source import Source

if TYPE_CHECKING:
    from napari_gops.runs.result import MotionResult

POINTS_ACROSS = 170  # a point's diameter goes this many times into the picture's long side
TAIL_LENGTH = 8  # frames
MAX_OUTLINED = 1400  # pixels on the long side; in a larger picture, napari's outlines are slow and too thin
FILL_OPACITY = 0.4


def video_layer(frames: Any, name: str) -> Image:
    """An (F, H, W[, C]) array, lazy or not. napari would read several frames to find its contrast."""
    rgb = frames.ndim > 3 and frames.shape[-1] in (3, 4)
    scale = [1.0] * (frames.ndim - rgb - 1) + [getattr(frames, "pixel_aspect", 1.0)]
    limits = (0, 255) if frames.dtype == np.uint8 else None
    axes = ("frame", "y", "x") if len(scale) == 3 else None
    return Image(
        frames, name=name, rgb=rgb, scale=scale, axis_labels=axes, contrast_limits=limits, multiscale=False
    )


def video_source_of(result: "MotionResult") -> Source:
    """A new layer for the clip that a result came from, at the scale that it was measured in."""
    assert result.frames is not None
    layer = video_layer(Volumes(result.frames) if result.is_volume else result.frames.array, name_of(result))
    if result.spacing or result.settings.analysis.placement:
        for name, value in own_placement(result).items():
            setattr(layer, name, value)
    return Source.of(layer)


def source_of(result: "MotionResult", shown: Image | None = None) -> Source | None:
    """What a result came from, in new layers unless its clip is `shown` already.

    A result does not keep the labels that were tracked, so its masks stand in for them.
    """
    video = None
    if result.frames is not None:
        video = video_source_of(result) if shown is None else Source.of(shown)
    if result.found_by != "labels":
        return video
    place = own_placement(result) if video is None else placement(video.layer)
    labels = Labels(result.masks, name=f"{name_of(result)} labels", visible=False, multiscale=False, **place)
    labels.editable = False
    return replace(Source.of(labels), videos=(video,) if video else ())


def tracks_layer(tracks: Trajectories, name: str) -> Tracks:
    """Tracks from a file, in full. They keep their ids where napari can take them."""
    ids = np.arange(len(tracks))
    if tracks.ids is not None and np.isin(tracks.ids, np.arange(100 * len(tracks) + 10_000)).all():
        ids = tracks.ids
    data = np.column_stack([ids[tracks.track_of_rows()], tracks.frames, tracks.points[:, ::-1]])
    return Tracks(data, name=name, blending="translucent")


def outlines_layer(canvas: Canvas, kind: str, masks: Any) -> Labels:
    side = max(masks.shape[axis] for axis in canvas.plane.axes[-2:])
    is_outlined = side <= MAX_OUTLINED and canvas.plane.is_flat  # napari's 3D view has no outlines
    layer = Labels(
        masks,
        colormap=CyclicLabelColormap(np.r_[np.zeros((1, 4)), label_rgba(1 + np.arange(N_COLOURS))]),
        opacity=1 if is_outlined else FILL_OPACITY,
        multiscale=False,
        **canvas.arguments(kind),
    )
    layer.contour = is_outlined * (1 if side < MAX_OUTLINED / 3 else 2)
    return layer


def name_of(result: "MotionResult") -> str:
    origin = result.trajectories.origin if result.found_by == "labels" else None
    return Path(result.video_path or (origin and origin.path) or "GOPS").stem


class ResultLayers:
    """The layers of one result. They need no viewer."""

    def __init__(
        self, result: "MotionResult", overview: Overview | None, source: Source | None, metadata: dict
    ) -> None:
        trajectories = result.trajectories
        self.plane = source.plane if source else Plane.whole(1 + trajectories.points.shape[1])
        name = source.layer.name if source else name_of(result)
        stand_in = None if source else Points(ndim=self.plane.ndim, **own_placement(result))
        self.canvas = canvas = Canvas(source, self.plane, name, metadata, stand_in)
        self._result = result
        self._chosen: tuple[int, ...] = ()
        self._excerpts = Excerpts(trajectories)
        self._frames = self._excerpts.around(0)
        self._seen = self._excerpts.points(self._frames)

        extent = np.ptp(self._seen.points, axis=0).max(initial=1) if len(self._seen.points) else 1
        self.points = Points(
            self.plane.coordinates(self._seen.frames, self._seen.points),
            size=max(result.size or [extent]) / POINTS_ACROSS,
            border_width=0,
            canvas_size_limits=(0, 14),  # any lower limit brings a border back
            **canvas.arguments("points"),
        )
        self._colour_points()
        self.tracks: Tracks | None = None
        if canvas.can_have_tracks:
            self.tracks = canvas.tracks_layer("tracks", *self._tails(TAIL_LENGTH), tail_length=TAIL_LENGTH)
        self.masks: Labels | None = None
        if (source is not None and result.frames is not None) or result.is_outlined:
            self.masks = outlines_layer(canvas, "masks", self._paintable())
            self.masks.selected_label = BACKGROUND + 1
            self.masks.editable = not result.why_not("paint")
        if result.found_by == "labels":  # each object's one track would only repeat its path
            for layer in filter(None, (self.points, self.tracks)):
                layer.visible = False
        self.objects = ObjectLayers(canvas, result, overview)

    def __iter__(self) -> Iterator[Layer]:
        """From the bottom up."""
        return (layer for layer in (self.masks, self.tracks, self.points, *self.objects) if layer is not None)

    def show(self, result: "MotionResult", chosen: tuple[int, ...], frame: int) -> None:
        """Draw `result`, with only the `chosen` motions' tracks if any, changing no more than is needed."""
        before, was_chosen = self._result, self._chosen
        self._result, self._chosen = result, chosen
        if result.trajectories is not before.trajectories:
            self._excerpts = Excerpts(result.trajectories)
            self.move_to(frame)
        elif result.labels is not before.labels or chosen != was_chosen:
            self._colour_points()
            self._draw_tails()
        is_redrawn = result.labels is not before.labels or result.outlines is not before.outlines
        if self.masks is not None and is_redrawn:
            self.draw_masks()

    def draw_masks(self) -> None:
        if self.masks is not None:
            self.masks.data = self._paintable()
            self.masks.editable = not self._result.why_not("paint")

    def preview(self, frame: int, labels: np.ndarray) -> None:
        """Show other masks in one frame, until `draw_masks`."""
        if self.masks is not None:
            data = self._paintable()
            data.drafts[frame] = labels
            self.masks.data, self.masks.editable = data, False

    def _paintable(self) -> Paintable:
        masks = self._result.masks
        return Paintable(masks, self.plane, (self.canvas.source.data if self.canvas.source else masks).shape)

    def catch_up(self, frame: int) -> None:
        """Draw new excerpts where the slider has left the last."""
        if frame not in self._frames:
            self.move_to(frame)
        if frame not in self.objects.frames:
            self.objects.move_to(frame)

    def move_to(self, frame: int) -> None:
        """Draw the feature tracks round this frame."""
        self._frames = self._excerpts.around(frame)
        self._seen = self._excerpts.points(self._frames)
        self.points.selected_data = set()
        with self.points.events.data.blocker():
            redraw_points(self.points, self.plane.coordinates(self._seen.frames, self._seen.points))
        self._colour_points()
        self._draw_tails()

    def selected_tracks(self) -> np.ndarray:
        return np.unique(self._seen.tracks[sorted(self.points.selected_data)])

    def _features(self, seen: Observations) -> dict[str, np.ndarray]:
        return {
            "motion": self._result.labels[seen.tracks],
            "confidence": self._result.confidence[seen.tracks],
        }

    def _colour_points(self) -> None:
        features, tracks = self._features(self._seen), self._seen.tracks
        motions, ids = features["motion"], self._result.trajectories.ids
        self.points.selected_data = set()
        self.points.features = {**features, "track_id": tracks if ids is None else ids[tracks]}
        if len(motions):
            self.points.face_color = label_rgba(motions) if self._chosen else track_rgba(motions)
            self.points.shown = np.isin(motions, self._chosen) | (not self._chosen)

    def _tails(self, length: int) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        seen = self._excerpts.tails(self._frames, length, self._result.labels, self._chosen)
        return self.canvas.track_rows(*seen), self._features(seen)

    def _draw_tails(self) -> None:
        if self.tracks is not None:
            redraw_tracks(self.tracks, *self._tails(self.tracks.tail_length))

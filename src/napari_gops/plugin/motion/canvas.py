"""What all the layers of one result share: where they lie, and how they are named and coloured."""

import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from napari import layers
from napari.utils.colormaps import Colormap

from napari_gops.io.colours import label_rgba
from napari_gops.objects.labelling import BACKGROUND
from napari_gops.plugin.layers import placement
from napari_gops.plugin.motion.placing import layer_arguments
from napari_gops.plugin.motion.plane import Plane
from napari_gops.plugin.motion.source import Source

if TYPE_CHECKING:
    from napari_gops.runs.result import MotionResult

FAINT = 0.3  # the opacity of tracks that lie on no object
EDGES_ACROSS = 400  # the width of a drawn edge goes this many times into the picture's long side
MAX_TRACK_AXES = 4  # napari's Tracks layer has no more, and time is the first


def track_rgba(motions: Any) -> np.ndarray:
    colours = label_rgba(motions)
    colours[np.asarray(motions) <= BACKGROUND, 3] = FAINT
    return colours


def own_placement(result: "MotionResult") -> dict[str, Any]:
    if (known := result.settings.analysis.placement) is not None and result.trajectories.points.shape[1] == 2:
        return layer_arguments(known, Plane.whole(3))
    spacing = result.spacing or (1.0,) * result.trajectories.points.shape[1]
    return {"scale": (1.0, *spacing[::-1]), "units": ("pixel", *[result.unit] * len(spacing))}


class _Palette(Colormap):
    """Labels straight to their colours. napari's own label colormaps first build a table of every value."""

    def map(self, values: Any) -> np.ndarray:
        return track_rgba(values)


class Tracks(layers.Tracks):
    """Rows of id, t, [z,] y and x over a stack with more axes than a Tracks layer can have, such as TZCYX.

    napari would tie its time to the slider next to those. It is told the frame instead, and claims no room on
    that slider. napari takes a layer's type from the name of its class.
    """

    frame = 0

    @property
    def current_time(self) -> int:
        return self.frame

    @property
    def _extent_data(self) -> np.ndarray:
        return super()._extent_data * (np.arange(self.ndim) > 0)


@dataclass(frozen=True, eq=False)
class Canvas:
    source: Source | None
    plane: Plane
    name: str
    metadata: dict
    stand_in: layers.Layer | None = None
    """The layer whose placement they take if there is no source."""

    def arguments(self, kind: str, n_axes: int | None = None) -> dict[str, Any]:
        """For a layer with the source's last `n_axes` axes, or with all of them."""
        common = {"name": f"{self.name} {kind}", "metadata": self.metadata, "blending": "translucent"}
        return common | self._placement(n_axes or self.plane.ndim)

    def flat_arguments(self, kind: str) -> dict[str, Any]:
        """For a layer of y and x alone, which shows in every frame and is no picture of the result."""
        if not self._ends_with(self.plane.axes[-2:]):
            raise ValueError("This needs a picture whose y and x are the layer's last two axes.")
        return self.arguments(kind, 2) | {"metadata": {}}

    def line_up(self, layer: layers.Layer) -> None:
        """Follow a change to the source layer's scale, translation or units."""
        for name, value in self._placement(layer.ndim).items():
            setattr(layer, name, value)

    def embedded(self, clip: Any) -> Any:
        return self.plane.embed(clip, self.source.data.shape) if self.source else clip

    @property
    def can_have_tracks(self) -> bool:
        return self._time_leads or self._ends_with(self.plane.axes[1:])

    def track_rows(self, ids: np.ndarray, frames: np.ndarray, points: np.ndarray) -> np.ndarray:
        axes = range(self.plane.axes[0], self.plane.ndim) if self._time_leads else self.plane.axes
        return np.column_stack([ids, self.plane.coordinates(frames, points)[:, axes]])

    def tracks_layer(self, kind: str, rows: np.ndarray, features: dict, **style: Any) -> layers.Tracks:
        """Coloured by the feature `motion`."""
        rows, features = _never_empty(rows, features)
        return (layers.Tracks if self._time_leads else Tracks)(
            rows,
            features=features,
            color_by="motion",
            colormaps_dict={"motion": _Palette(colors=["black", "white"])},
            **style,
            **self.arguments(kind, rows.shape[1] - 1),
        )

    @property
    def _time_leads(self) -> bool:
        time = self.plane.axes[0]
        return self.plane.ndim - time <= MAX_TRACK_AXES and min(self.plane.axes) == time

    def _ends_with(self, axes: tuple[int, ...]) -> bool:
        return axes == tuple(range(self.plane.ndim - len(axes), self.plane.ndim))

    def _placement(self, n_axes: int) -> dict[str, Any]:
        like = self.source.reference if self.source else self.stand_in
        return placement(like, range(self.plane.ndim - n_axes, self.plane.ndim))


def _never_empty(rows: np.ndarray, features: dict) -> tuple[np.ndarray, dict]:
    """napari refuses a Tracks layer without data. One vertex draws nothing."""
    if len(rows):
        return rows, features
    return np.zeros((1, rows.shape[1])), {
        name: np.zeros(1, values.dtype) for name, values in features.items()
    }


def redraw_tracks(layer: layers.Tracks, rows: np.ndarray, features: dict) -> None:
    rows, features = _never_empty(rows, features)
    colour_by = layer.color_by
    with warnings.catch_warnings():  # new data drops the features, and napari warns of that
        warnings.filterwarnings("ignore", "Previous color_by key")
        layer.data = rows
    layer.features = features
    layer.color_by = colour_by if colour_by in layer.features else "motion"


def redraw_points(layer: layers.Points, points: np.ndarray) -> None:
    layer.data = points
    # napari does not slice a hidden layer again, and would look up points that are gone as it is recoloured.
    layer.set_view_slice()


def show_frame(layer: layers.Layer, frame: int) -> None:
    if isinstance(layer, Tracks) and layer.frame != frame:
        layer.frame = frame
        layer.refresh(thumbnail=False, extent=False)

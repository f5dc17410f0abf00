"""The controls that say what to segment: the layer, its plane, the video of labels, and the region."""

from collections.abc import Callable
from typing import NamedTuple

from magicgui.widgets import ComboBox, Label
from napari.components import Dims, ViewerModel
from napari.layers import Image, Labels, Layer

from napari_gops.motion.region import Region
from napari_gops.motion.settings import MotionSettings
from napari_gops.plugin.dock import layer_choice
from napari_gops.plugin.layout import row, wrapped
from napari_gops.plugin.motion.axes import axis_names, likely_time_axis, slider_axes
from napari_gops.plugin.motion.draft import is_draft
from napari_gops.plugin.motion.region import can_be_region, region_reader
from napari_gops.plugin.motion.session import KEY, session_of
from napari_gops.plugin.motion.source import Source, can_be_source
from napari_gops.progress import Progress

EARLIER = "earlier"  # the choice of the region that the result on show was made with, or that was loaded
CHANNELS = "channels"  # the choice of every grey Image layer of the labels' shape


class RegionChoice(NamedTuple):
    """What the Region controls say, which each clip keeps for itself."""

    value: Layer | str | None
    inside: bool
    earlier: Region | None
    on_show: Region | None

    @classmethod
    def of(cls, region: Region | None) -> "RegionChoice":
        return cls(None if region is None else EARLIER, True, region, None)

    def added_to(
        self, settings: MotionSettings, source: Source | None, dims: Dims
    ) -> Callable[[Progress], MotionSettings]:
        """A job that gives the settings with this region, since a painted one is slow to read."""
        known = self.earlier if self.value == EARLIER else None
        read = None
        if isinstance(self.value, Layer) and source is not None:
            read = region_reader(self.value, source, dims, inside=self.inside)
        return lambda progress: settings.model_copy(update={"region": read(progress) if read else known})


class Inputs:
    def __init__(self, viewer: ViewerModel) -> None:
        self._viewer = viewer
        self.dims = viewer.dims
        self._earlier_region: Region | None = None
        self._region_on_show: Region | None = None
        self.layer = layer_choice(
            viewer,
            self._is_offered,
            "Layer",
            "A video or any stack with a time axis, a Labels layer of your own masks, or a Tracks layer.",
        )
        self._matches: list[Image] = []
        """The Image layers that can be the video of the chosen labels."""
        self.video = layer_choice(
            viewer,
            lambda layer: layer in self._matches,
            "Video",
            "An Image layer of the labels' shape. It helps to tell who is who, and gives the intensities.",
            first=lambda: [("None", None)] + [("All, as channels", CHANNELS)] * (len(self._channels) > 1),
        )
        self.time_axis = ComboBox(
            choices=self._time_axes, label="Time axis", tooltip=wrapped("The axis along which things move.")
        )
        self.plane = Label(
            label="Plane", tooltip=wrapped("Pick the channel or z plane with napari's sliders.")
        )
        self.region = layer_choice(
            viewer,
            lambda layer: can_be_region(layer) and not _is_ours(layer),
            "Region",
            "A Shapes or Labels layer on which you have drawn where to track, or what to leave out.",
            first=lambda: (
                [("Whole frame", None)] + [("As before", EARLIER)] * (self._earlier_region is not None)
            ),
        )
        self.inside = ComboBox(
            choices=[("Only inside", True), ("Leave out", False)],
            tooltip=wrapped("Track only inside the region, or everywhere but there."),
        )
        self.region_row = row(self.region, self.inside, label="Region")
        self.layer.changed.connect(self.offer_axes)
        self.time_axis.changed.connect(self.update)
        self.region.changed.connect(self._on_region)
        viewer.layers.events.inserted.connect(self._offer_videos, position="last")
        viewer.layers.events.removed.connect(self._offer_videos, position="last")
        viewer.dims.events.order.connect(self.offer_axes)
        viewer.dims.events.point.connect(self._show_plane)

    def source(self) -> Source:
        if self.layer.value is None:
            raise ValueError(
                "There is no clip to segment. Drop a video on the window, or try File › Open Sample. "
                "A single image has no motion."
            )
        choice = self.video.value
        videos = self._channels if choice == CHANNELS else [choice] * (choice is not None)
        return self._on_screen().with_videos(videos, self.dims)

    def choose_videos(self, source: Source) -> None:
        """Those that a result was made with, as far as they are still on offer."""
        layers = [video.layer for video in source.videos]
        choice = CHANNELS if len(layers) > 1 else next(iter(layers), None)
        if choice in self.video.choices:
            self.video.value = choice

    def with_region(self, settings: MotionSettings) -> Callable[[Progress], MotionSettings]:
        return self.region_choice.added_to(settings, self.source() if self.has_pixels else None, self.dims)

    def offer_region(self, region: Region | None) -> None:
        """Offer a result's region again: that of a saved run has no layer."""
        if region is not self._region_on_show:
            self._region_on_show = self._earlier_region = region
            self.region.reset_choices()
            if region is not None and self.region.value is None:
                self.region.value = EARLIER

    def choose_region(self, region: Region | None) -> None:
        """That of a settings file, in place of any layer."""
        self._earlier_region = region
        self.region.reset_choices()
        self.region.value = None if region is None else EARLIER

    @property
    def region_choice(self) -> RegionChoice:
        return RegionChoice(self.region.value, self.inside.value, self._earlier_region, self._region_on_show)

    @region_choice.setter
    def region_choice(self, choice: RegionChoice) -> None:
        self._earlier_region = choice.earlier
        self._region_on_show = choice.on_show
        self.region.reset_choices()
        is_on_offer = choice.value in self.region.choices and choice.value is not self.layer.value
        self.region.value = choice.value if is_on_offer else None
        self.inside.value = choice.inside

    def update(self) -> None:
        """Show only the controls that apply."""
        self.time_axis.visible = self.plane.visible = self._has_planes
        self.video.visible = self.is_labels
        self._offer_videos()
        self.region_row.enabled = self.has_pixels
        self.inside.visible = isinstance(self.region.value, Layer)
        self._show_plane()

    @property
    def has_pixels(self) -> bool:
        return isinstance(self.layer.value, Image | Labels)

    @property
    def is_labels(self) -> bool:
        return isinstance(self.layer.value, Labels)

    @property
    def _has_planes(self) -> bool:
        return self.has_pixels and self.layer.value.ndim > 3

    @property
    def _channels(self) -> list[Image]:
        return [layer for layer in self._matches if not layer.rgb]

    def _on_screen(self) -> Source:
        return Source.on_screen(self.layer.value, self.dims, self.time_axis.value or 0)

    def _on_region(self, region: object) -> None:
        """The dock may have turned to labels that are meant as the region. It then turns to their video."""
        if region is self.layer.value and self._matches:
            self.layer.value = self._matches[-1]
            self.region.value = region
        self.update()

    def _offer_videos(self) -> None:
        """The user's choice holds for as long as there are the same layers to choose from."""
        others = [layer for layer in self._viewer.layers if KEY not in layer.metadata]
        matches = list(filter(self._on_screen().can_be_shown_by, others)) if self.is_labels else []
        if set(matches) != set(self._matches):
            self._matches = matches
            self.video.reset_choices()
            self.video.value = CHANNELS if len(self._channels) > 1 else next(iter(matches), None)

    def _is_offered(self, layer: Layer) -> bool:
        """A result's own tracks stand in for its source only when that is gone."""
        session = session_of(layer)
        if is_draft(layer) or (session is not None and isinstance(layer, Labels)):
            return False
        if session is not None and session.source is not None and session.source.layer in self._viewer.layers:
            return False
        return can_be_source(layer)

    def _time_axes(self, _: object) -> list[tuple[str, int]]:
        if not self._has_planes:
            return []
        layer = self.layer.value
        axes = slider_axes(layer, self.dims)
        return [(f"{_axis_name(layer, axis)} ({layer.level_shapes[0][axis]} long)", axis) for axis in axes]

    def offer_axes(self) -> None:
        self.time_axis.reset_choices()
        if self.region.value is self.layer.value:
            self.region.value = None
        if self._has_planes:
            self.time_axis.value = likely_time_axis(self.layer.value, self.dims)
        self.update()

    def _show_plane(self) -> None:
        if self._has_planes and self.layer.value.ndim <= self.dims.ndim:
            layer = self.layer.value
            plane = self._on_screen().plane
            others = [axis for axis in range(plane.ndim) if axis not in plane.axes]
            others = [axis for axis in others if layer.level_shapes[0][axis] > 1]
            places = ", ".join(f"{_axis_name(layer, axis)} at {plane.position[axis]}" for axis in others)
            parts = [] if plane.is_flat else [f"all of {_axis_name(layer, plane.axes[1])}, in 3D"]
            parts += [f"{places} (set by the sliders)"] if places else []
            self.plane.value = "; ".join(parts) or "the only one"


def _is_ours(layer: Layer) -> bool:
    """Whether it pictures a result, a draft or a set-up. A copy of a result's layer is the user's."""
    is_set_up = layer.metadata.get(KEY, False) is None
    return is_set_up or is_draft(layer) or session_of(layer) is not None


def _axis_name(layer: Layer, axis: int) -> str:
    name = axis_names(layer)[axis]
    return f"axis {name}" if name.lstrip("-").isdigit() else name

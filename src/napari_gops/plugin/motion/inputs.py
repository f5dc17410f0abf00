"""The controls that say what to segment: the layer, its plane and the region."""

from collections.abc import Callable

from magicgui.widgets import ComboBox, Label
from napari.components import ViewerModel
from napari.layers import Image, Layer

from napari_gops.motion.region import Region
from napari_gops.motion.settings import MotionSettings
from napari_gops.plugin.dock import layer_choice
from napari_gops.plugin.layout import row, wrapped
from napari_gops.plugin.motion.draft import is_draft
from napari_gops.plugin.motion.region import can_be_region, region_reader
from napari_gops.plugin.motion.session import session_of
from napari_gops.plugin.motion.source import Source, axis_names, can_be_source, likely_time_axis, slider_axes
from napari_gops.progress import Progress

EARLIER = "earlier"  # the choice of the region that the result on show was made with, or that was loaded


class Inputs:
    def __init__(self, viewer: ViewerModel) -> None:
        self._viewer = viewer
        self._earlier_region: Region | None = None
        self._region_on_show: Region | None = None
        self.layer = layer_choice(
            viewer, self._is_offered, "Layer", "A video or any stack with a time axis, or a Tracks layer."
        )
        self.time_axis = ComboBox(
            choices=self._time_axes, label="Time axis", tooltip=wrapped("The axis along which things move.")
        )
        self.plane = Label(
            label="Plane", tooltip=wrapped("Pick the channel or z plane with napari's sliders.")
        )
        self.region = layer_choice(
            viewer,
            lambda layer: can_be_region(layer) and session_of(layer) is None and not is_draft(layer),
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
        self.region.changed.connect(self.update)
        viewer.dims.events.order.connect(self.offer_axes)
        viewer.dims.events.point.connect(self._show_plane)

    def source(self) -> Source:
        if self.layer.value is None:
            raise ValueError(
                "There is no clip to segment. Drop a video on the window, or try File › Open Sample. "
                "A single image has no motion."
            )
        return Source.on_screen(self.layer.value, self._viewer.dims, self.time_axis.value or 0)

    def with_region(self, settings: MotionSettings) -> Callable[[Progress], MotionSettings]:
        """A job that gives the settings with the chosen region, since a painted one is slow to read."""
        choice = self.region.value
        known = self._earlier_region if choice == EARLIER else None
        read = None
        if isinstance(choice, Layer) and self.is_video:
            read = region_reader(choice, self.source(), self._viewer.dims, inside=self.inside.value)
        return lambda progress: settings.model_copy(update={"region": read(progress) if read else known})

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

    def update(self) -> None:
        """Show only the controls that apply."""
        self.time_axis.visible = self.plane.visible = self._has_planes
        self.region_row.enabled = self.is_video
        self.inside.visible = isinstance(self.region.value, Layer)
        self._show_plane()

    @property
    def is_video(self) -> bool:
        return isinstance(self.layer.value, Image)

    @property
    def _has_planes(self) -> bool:
        return self.is_video and self.layer.value.ndim > 3

    def _is_offered(self, layer: Layer) -> bool:
        """A result's own tracks stand in for its source only when that is gone."""
        session = session_of(layer)
        if session is not None and session.source is not None and session.source.layer in self._viewer.layers:
            return False
        return can_be_source(layer)

    def _time_axes(self, _: object) -> list[tuple[str, int]]:
        if not self._has_planes:
            return []
        layer = self.layer.value
        axes = slider_axes(layer, self._viewer.dims)
        return [(f"{_axis_name(layer, axis)} ({layer.level_shapes[0][axis]} long)", axis) for axis in axes]

    def offer_axes(self) -> None:
        self.time_axis.reset_choices()
        if self._has_planes:
            self.time_axis.value = likely_time_axis(self.layer.value, self._viewer.dims)
        self.update()

    def _show_plane(self) -> None:
        if self._has_planes and self.layer.value.ndim <= self._viewer.dims.ndim:
            source = self.source()
            others = [axis for axis in range(source.plane.ndim) if axis not in source.plane.axes]
            places = [f"{_axis_name(source.layer, axis)} at {source.plane.position[axis]}" for axis in others]
            self.plane.value = ", ".join(places) + " (set by the sliders)"


def _axis_name(layer: Layer, axis: int) -> str:
    name = axis_names(layer)[axis]
    return f"axis {name}" if name.lstrip("-").isdigit() else name

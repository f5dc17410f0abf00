"""The clip that the dock has turned to. Its set-up and the dock's controls are kept in step."""

from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

from napari.layers import Layer
from psygnal import Signal

from napari_gops.motion.analysis_settings import AnalysisSettings
from napari_gops.motion.settings import MotionSettings
from napari_gops.plugin.form import SettingsForm
from napari_gops.plugin.motion.canvas import Canvas
from napari_gops.plugin.motion.inputs import Inputs, RegionChoice
from napari_gops.plugin.motion.placing import place
from napari_gops.plugin.motion.session import Session, drawn_by_hand
from napari_gops.plugin.motion.set_up.saving import Footing
from napari_gops.plugin.motion.set_up.state import SetUp, set_up_of, with_fields
from napari_gops.plugin.motion.source import Source

LOADED = "the settings file that you loaded"


class ChosenClip:
    """Each clip starts from the defaults, or from a settings file that was loaded, and then keeps its own."""

    changed = Signal()
    """Another clip was chosen, or this one's set-up changed."""

    def __init__(self, inputs: Inputs, form: SettingsForm[MotionSettings]) -> None:
        self._inputs = inputs
        self._form = form
        self.layer: Layer | None = None
        """The one that holds the set-up."""
        self.set_up = SetUp(MotionSettings())
        self._loaded: MotionSettings | None = None
        self._in_form = self.set_up.result
        self._is_writing = False
        self._regions: WeakKeyDictionary[SetUp, RegionChoice] = WeakKeyDictionary()
        self.set_up.changed.connect(self._show)
        form.on_replace.append(self._on_replaced)
        inputs.region.changed.connect(self._keep_footing)
        inputs.inside.changed.connect(self._keep_footing)
        for control in form.controls.values():
            control.changed.connect(self._read_controls)

    @property
    def session(self) -> Session | None:
        return self.set_up.session

    @property
    def arenas(self) -> dict[str, Any]:
        return self.set_up.result.arenas

    @property
    def analysis(self) -> AnalysisSettings:
        return self.set_up.result.analysis

    @property
    def source(self) -> Source:
        return self._inputs.source()

    @property
    def footing(self) -> Footing:
        inputs = self._inputs
        return Footing(self.source if inputs.has_pixels else None, inputs.region_choice, inputs.dims)

    @property
    def canvas(self) -> Canvas:
        if self.session is not None:
            return self.session.layers.canvas
        source = self._inputs.source()
        return Canvas(source, source.plane, source.layer.name, {})

    @property
    def size(self) -> tuple[int, ...] | None:
        """The picture's width and height. Tracks alone have none."""
        if self.session is not None:
            return self.session.result.size and self.session.result.size[:2]
        if not self._inputs.has_pixels:
            return None
        source = self._inputs.source()
        return tuple(source.data.shape[axis] for axis in source.plane.axes[:-3:-1])

    def turn_to(self, session: Session | None) -> None:
        """To the chosen layer, whose run this is. Call it also whenever that run changes."""
        layer = self._inputs.layer.value
        if session is not None:
            layer = session.source.layer if session.source else session.layers.points
        if layer is not self.layer:
            self._turn(layer)
        elif session is None and self.session is not None:  # the layer itself says where it lies
            self.set_up.result = with_fields(
                self.set_up.result, analysis=self.analysis.changed(placement=None)
            )
        if session is not None and self.set_up.origin is not None:  # the run's region replaces the file's
            self._inputs.choose_region(session.result.settings.region)
        self.set_up.follow(session)
        self.set_up.name = "" if layer is None else layer.name
        self._show()

    def leave(self) -> None:
        """When the dock is closed. The clip keeps its set-up."""
        self._turn(None)

    def change(self, **changes: Any) -> None:
        """Change fields of the analysis."""
        self.set_up.take(with_fields(self.set_up.result, analysis=self.analysis.changed(**changes)))

    def draw(self, **changes: Any) -> None:
        """Change zones, lines or the ground, which then belong to a picture of this clip's size."""
        is_drawn = any(self.analysis.changed(**changes).places) or bool(self.arenas)
        self.change(**changes, drawn_on=self.size if is_drawn else None)

    def keep_loaded(self, loaded: MotionSettings) -> None:
        """The settings that were just put in the form came from this file's. New clips start from those."""
        self._loaded = loaded
        self.set_up.mark_saved(self.set_up.result)
        if self.session is not None and self.session.source is not None:
            place(self.session.source, self._loaded.analysis.placement)
            self.change(placement=self.session.result.settings.analysis.placement)

    def _turn(self, layer: Layer | None) -> None:
        left = self.set_up
        left.follow(None)
        left.changed.disconnect(self._show)
        self._regions[left] = self._inputs.region_choice
        # What was set while no clip was open is meant for the first.
        self.set_up = set_up_of(layer) or (left if self.layer is None else self._new_set_up(layer))
        self.set_up.changed.connect(self._show)
        self.layer = layer
        if layer is not None:
            self.set_up.attach(layer)
        self._write_form()
        usual = RegionChoice.of(self.set_up.result.region)
        self._inputs.region_choice = self._regions.get(self.set_up, usual)

    def _new_set_up(self, layer: Layer | None) -> SetUp:
        """Labels lie on their video's picture, so they take what is drawn on that."""
        for video in self._inputs.source().videos if layer is not None and self._inputs.is_labels else ():
            if (own := set_up_of(video.layer)) is not None and any(drawn_by_hand(own.result)):
                drawn = MotionSettings(arenas=own.result.arenas, analysis=own.result.analysis)
                return SetUp(drawn, f"“{video.layer.name}”")
        return SetUp(MotionSettings()) if self._loaded is None else SetUp(self._loaded, LOADED)

    def _show(self) -> None:
        if self.set_up.result is not self._in_form:
            self._write_form()
        self._keep_footing()
        self.changed.emit()

    def _keep_footing(self) -> None:
        layer = self.layer
        is_in_view = (
            layer is not None and layer is self._inputs.layer.value and layer.ndim <= self._inputs.dims.ndim
        )
        if is_in_view and self.set_up.is_unsaved:
            self.set_up.footing = self.footing

    def _write_form(self) -> None:
        self._in_form = self.set_up.result
        self._is_writing = True
        try:
            self._form.settings = self._in_form
        finally:
            self._is_writing = False

    def _read_controls(self) -> None:
        if not self._is_writing and not self._form.is_being_set:
            with suppress(ValueError):  # controls that contradict each other are reported by Segment
                self.set_up.result = self._in_form = self._form.settings

    def _on_replaced(self) -> None:
        if not self._is_writing:
            self._loaded = self.set_up.origin = None
            self._in_form = self._form.settings
            try:
                self.set_up.take(self._in_form)
            except ValueError:
                self._show()
                raise

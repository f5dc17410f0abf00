"""The row of menus that set a clip up, and the layers that show what they have set."""

from functools import partial
from typing import Any

from magicgui.widgets import Container
from napari.components import ViewerModel
from napari.layers import Layer
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QMenu, QSizePolicy

from napari_gops.motion.analysis_settings import SCALES
from napari_gops.plugin.layers import uncover
from napari_gops.plugin.layout import add_action, allow, counted, paragraph
from napari_gops.plugin.motion.measured import Measured
from napari_gops.plugin.motion.session import PLACEMENT_EVENTS, drawn_by_hand
from napari_gops.plugin.motion.set_up.arenas import ArenaMenu
from napari_gops.plugin.motion.set_up.chosen import LOADED, ChosenClip
from napari_gops.plugin.motion.set_up.guides import guides
from napari_gops.plugin.motion.set_up.scale import ScaleMenu
from napari_gops.plugin.motion.set_up.sheet import Sheet
from napari_gops.plugin.motion.set_up.zones import INK, ZoneMenu
from napari_gops.plugin.motion.warning_box import COLOURS
from napari_gops.plugin.run_controls import RunControls

COUNTS_SIZE = 14  # points
AHEAD = "The arenas have changed. Segment again: the table still shows the earlier run."


class SetUpPanel(Container):
    """The dock places `notice` itself."""

    def __init__(self, viewer: ViewerModel, chosen: ChosenClip, run: RunControls) -> None:
        self._viewer = viewer
        self._chosen = chosen
        self._run = run
        self._arena_menu = ArenaMenu(viewer, chosen, run)
        self._zone_menu = ZoneMenu(viewer, chosen, run)
        self._scale_menu = ScaleMenu(chosen, run, self._zone_menu.sheet)
        self._guides = Sheet(viewer, chosen, run, "copies and arrows", INK, "center", text_size=COUNTS_SIZE)
        self._sheets = self._arena_menu.sheet, self._guides, self._zone_menu.sheet
        self.arenas = self._arena_menu.button
        self.scale = self._scale_menu.button
        self.zones = self._zone_menu.button
        super().__init__(widgets=[self.arenas, self.scale, self.zones], layout="horizontal", labels=False)
        self.margins = (0, 0, 0, 0)
        self.native.layout().setSpacing(4)
        for button in self:
            button.native.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            button.native.menu().aboutToShow.connect(partial(self._on_menu, button.native.menu()))
        self.notice = paragraph()
        self.notice.native.setStyleSheet(f"{COLOURS} padding: 3px;")
        self._measured: Measured | None = None
        self._drawn_for: Layer | None = None
        self._soon = QTimer(self.native)  # napari is not done with its list of layers when it tells of one
        self._soon.setSingleShot(True)
        self._soon.timeout.connect(self._draw)
        chosen.changed.connect(self._show)
        run.busy_changed.connect(self._draw_soon)
        for sheet in self._sheets:
            sheet.settled.connect(self._draw)

    def show_measured(self, measured: Measured | None) -> None:
        self._measured = measured
        self._draw_soon()

    def uncover(self) -> None:
        """Bring the chosen clip into view, or its set-up would be drawn on another clip's picture."""
        chosen = self._chosen
        if chosen.layer is not None:
            own = chosen.session.all_layers() if chosen.session else chosen.source.layers
            uncover(self._viewer, [*own, *(sheet.layer for sheet in self._sheets if sheet.layer is not None)])

    def remove_layers(self) -> None:
        for sheet in self._sheets:
            sheet.close()

    def _on_menu(self, menu: QMenu) -> None:
        self._draw()  # now, so that its tools get this clip's layers
        set_up = self._chosen.set_up
        menu.addSeparator()
        add_action(menu, "Undo", self._undo, None if set_up.past else "The set-up has not been changed.")

    def _undo(self) -> None:
        with self._run.reporting_errors():
            self._chosen.set_up.undo()
            self._run.say("The last change to the arenas, scale or zones is undone.")

    def _show(self) -> None:
        """Each button says what it has set."""
        chosen = self._chosen
        analysis = chosen.analysis
        n_places = len(analysis.zones) + len(analysis.lines)
        has_scale = any(getattr(analysis, name) is not None for name in SCALES)
        self.arenas.text = counted(len(chosen.arenas), "arena") if chosen.arenas else "Arenas"
        self.scale.text = f"Scale: {analysis.unit}" if has_scale else "Scale"
        self.zones.text = f"Zones ({n_places})" if n_places else "Zones"
        for button in self:
            allow(button, "Open a clip first." if chosen.layer is None else None)
        self.notice.value = self._notice()
        self.notice.visible = bool(self.notice.value)
        self._draw_soon()

    def _notice(self) -> str:
        set_up = self._chosen.set_up
        if set_up.origin is None:
            return AHEAD if set_up.is_ahead else ""
        said = [f"This set-up comes from {set_up.origin}."]
        said += ["Check that it fits."] * any(drawn_by_hand(set_up.result))
        said += ["So will the next clip's, until you press Defaults under More settings."] * (
            set_up.origin == LOADED
        )
        return " ".join(said)

    def _draw_soon(self) -> None:
        self._soon.start(0)

    def _draw(self) -> None:
        chosen = self._chosen
        if self._run.busy:
            return
        if chosen.layer is not self._drawn_for:
            self._turn()
        if chosen.layer is None:
            return
        is_current = self._measured is not None and not chosen.set_up.is_ahead
        summary = self._measured.summary if self._measured and is_current else None
        with self._run.reporting_errors():
            self._arena_menu.show()
            self._guides.show(guides(chosen.set_up.result, summary))
            self._zone_menu.show()
            self._keep_on_top()

    def _turn(self) -> None:
        self.remove_layers()
        for event in _placement_events(self._drawn_for):
            event.disconnect(self._line_up)
        self._drawn_for = self._chosen.layer
        for event in _placement_events(self._drawn_for):
            event.connect(self._line_up)

    def _line_up(self) -> None:
        if self._drawn_for is self._chosen.layer:
            for sheet in self._sheets:
                sheet.line_up()

    def _keep_on_top(self) -> None:
        """Over the clip, which may have been put back above them."""
        layers = self._viewer.layers
        floor = layers.index(self._chosen.layer) if self._chosen.layer in layers else 0
        for sheet in self._sheets:
            if sheet.layer is not None and layers.index(sheet.layer) < floor:
                layers.move(layers.index(sheet.layer), len(layers))


def _placement_events(layer: Layer | None) -> list[Any]:
    return [] if layer is None else [getattr(layer.events, name) for name in PLACEMENT_EVENTS]

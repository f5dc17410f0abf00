"""Why a result is not to be trusted, with a button for its remedy."""

from typing import TYPE_CHECKING, Any, Literal

from magicgui.widgets import Container, LineEdit
from napari.components import ViewerModel
from napari.layers import Shapes
from psygnal import Signal

from napari_gops.io.errors import explain
from napari_gops.motion.settings import Remedy
from napari_gops.objects.labelling import BACKGROUND, MAX_LABEL
from napari_gops.plugin.layout import button, paragraph, row, wrapped
from napari_gops.plugin.motion.inputs import Inputs
from napari_gops.plugin.motion.region import region_layer
from napari_gops.plugin.motion.teach.panel import TeachPanel
from napari_gops.plugin.motion.teach.trainer import why_not_teach
from napari_gops.runs.wording import asks_for_box

if TYPE_CHECKING:
    from napari_gops.runs.result import MotionResult

# Legible on both of napari's themes.
COLOURS = "background: #8a4b00; color: white;"
STYLE = f"#warning, #warning QLabel, #remedy {{ {COLOURS} }}"
Action = Remedy | Literal["box"]
BUTTONS: dict[Action, tuple[str, str]] = {
    "box": ("Follow a box", "Drag a box round an object. It is followed forwards and back."),
    "teach": ("Teach it", "Mark a few objects, and a detector learns to find the rest."),
    "count": ("Segment with this count", "Take this as the number of objects, and run again."),
    "region": ("Draw a region", "Draw where objects are looked for."),
}
GIVE_COUNT = "Type how many objects there are."
GIVE_COUNT_IN_EACH = "Type how many objects each arena holds."
DRAW = "Drag a box round where the objects are, and press Segment."
DRAG = "Drag a box round the object, in a frame where it is plain to see."
DRAWN = "Now press Segment. To leave the box out instead, see Region under More settings."
NEEDS_VIDEO = "A region is drawn on the video. Open it, and choose it under Layer."


class WarningBox(Container):
    counted = Signal(int)
    """The user has given the number of objects: in each arena, if there are any."""
    box_wanted = Signal()

    def __init__(self, viewer: ViewerModel, inputs: Inputs, teach: TeachPanel) -> None:
        self.heading = paragraph()
        self.heading.native.setStyleSheet("font-weight: bold;")
        self.text = paragraph()
        self.number = LineEdit()
        self._ask_for_count = GIVE_COUNT
        self.button = button("", "", self._take_remedy)
        self.hint = paragraph()
        self._controls = row(self.number, self.button)
        self._controls.native.setObjectName("remedy")
        super().__init__(widgets=[self.heading, self.text, self._controls, self.hint], labels=False)
        self.margins = (6, 4, 6, 6)
        self.native.layout().setSpacing(4)
        self.native.setObjectName("warning")
        self.native.setStyleSheet(STYLE)
        self._viewer = viewer
        self._inputs = inputs
        self._teach = teach
        self._remedy: Action | None = None
        self._why_no_box: str | None = None
        self._region: Shapes | None = None
        self._shown: tuple[object, ...] = ()
        self.number.native.returnPressed.connect(self._take_remedy)

    def show_result(self, result: "MotionResult | None", *, is_preview: bool = False) -> None:
        warning = None if result is None else result.warning
        self.visible = bool(warning)
        self.heading.value = f"Do not trust this {'preview' if is_preview else 'result'} yet"
        self.text.value = warning or ""
        self._remedy = None if result is None else result.remedy
        if result is not None and asks_for_box(warning) and not is_preview:
            self._remedy = "box"
            self._why_no_box = result.why_not("follow")
        self._controls.visible = self._remedy is not None
        self.number.visible = self._remedy == "count"
        if self._remedy is not None:
            self.button.text, tooltip = BUTTONS[self._remedy]
            self.button.tooltip = wrapped(tooltip)
        if (shown := (warning, self._inputs.layer.value)) != self._shown:
            self._shown = shown
            self.number.value = ""
            self._say("")

    def count_by_arena(self, has_arenas: bool) -> None:
        self._ask_for_count = GIVE_COUNT_IN_EACH if has_arenas else GIVE_COUNT
        self.number.tooltip = wrapped(self._ask_for_count)
        self.number.native.setPlaceholderText("Per arena?" if has_arenas else "How many?")

    def _say(self, hint: str) -> None:
        """Here, since the dock's own message line may be scrolled out of view."""
        self.hint.value = hint
        self.hint.visible = bool(hint)

    def _take_remedy(self) -> None:
        self._say("")
        try:
            if self._remedy == "teach":
                self._begin_teaching()
            elif self._remedy == "count":
                self._take_count()
            elif self._remedy == "box":
                self._begin_box()
            else:
                self._begin_region()
        except ValueError as error:
            self._say(explain(error))

    def _begin_teaching(self) -> None:
        if reason := why_not_teach():
            raise ValueError(reason)
        self._teach.begin()

    def _begin_box(self) -> None:
        if self._why_no_box:
            raise ValueError(self._why_no_box)
        self.box_wanted.emit()
        self._say(DRAG)

    def _take_count(self) -> None:
        text = self.number.value.strip()
        if not text.isdecimal() or not 0 < int(text) <= MAX_LABEL - BACKGROUND:
            self.number.native.setFocus()
            self.number.native.selectAll()
            raise ValueError(self._ask_for_count)
        self.counted.emit(int(text))

    def _begin_region(self) -> None:
        if not self._inputs.has_pixels:
            raise ValueError(NEEDS_VIDEO)
        layer = self._inputs.region.value
        if not isinstance(layer, Shapes):
            layer = self._empty_region()
        self._viewer.layers.selection.active = layer
        layer.visible = True
        layer.mode = "add_rectangle"
        self._say(DRAW)

    def _empty_region(self) -> Shapes:
        """It is chosen only once it has a shape, since Segment refuses an empty region."""
        if self._region is not None and self._region in self._viewer.layers and not self._region.nshapes:
            self._viewer.layers.remove(self._region)
        self._region = layer = region_layer(self._inputs.source())
        layer.events.data.connect(self._on_drawn)
        self._viewer.add_layer(layer)
        return layer

    def _on_drawn(self, event: Any) -> None:
        if event.action == "added" and event.source in self._inputs.region.choices:
            self._inputs.region.value = event.source
            self._say(DRAWN)

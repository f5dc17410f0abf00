"""The question of how many objects there are: in the whole picture, or in each arena."""

from typing import Any

from magicgui.widgets import Container, FloatSpinBox, Label

from napari_gops.motion.settings import MotionSettings
from napari_gops.objects.labelling import BACKGROUND, MAX_LABEL
from napari_gops.plugin.form import SettingsForm
from napari_gops.plugin.layout import button, column, row, wrapped


class ObjectCount(FloatSpinBox):
    """The control of `n_motions`. It shows the objects, and its value also counts the background."""

    def __init__(self) -> None:
        tooltip = wrapped("How many objects there are. Auto: found from the data.")
        super().__init__(
            max=MAX_LABEL - BACKGROUND, step=1, name="n_motions", label="Objects", tooltip=tooltip
        )
        self.native.setDecimals(0)
        self.native.setSpecialValueText("Auto")

    def get_value(self) -> Any:
        shown = self.native.value()
        return None if shown == self.min else int(shown) + BACKGROUND

    def set_value(self, value: Any) -> None:
        """One step up from Auto is one object. Only a file or a script asks for none."""
        self.min = -1 if value == BACKGROUND else 0
        self.native.setValue(max(value - BACKGROUND, self.min) if value else self.min)


class CountRows(Container):
    def __init__(self, form: SettingsForm[MotionSettings]) -> None:
        self.objects, self.per_arena = form.take("n_motions", "per_arena")
        self.one_each = button("1 each", "Each arena holds one object.", self._set_one_each)
        self.one_each.max_width = 64
        self._in_all = column(self.objects, labels=True)
        self._in_each = row(Label(value="Objects per arena"), self.per_arena, self.one_each)
        super().__init__(widgets=[self._in_all, self._in_each], labels=False)
        self.margins = (0, 0, 0, 0)
        self.native.layout().setSpacing(4)

    def show_for(self, settings: MotionSettings) -> None:
        """A number that is set is never out of sight."""
        self._in_all.visible = not settings.arenas or settings.n_motions is not None
        self._in_each.visible = bool(settings.arenas) or settings.per_arena is not None

    def take(self, n_objects: int) -> None:
        if self._in_each.native.isHidden():
            self.objects.value = n_objects + BACKGROUND
        else:
            self.per_arena.value = n_objects

    def _set_one_each(self) -> None:
        self.per_arena.value = 1

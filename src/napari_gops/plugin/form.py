"""Controls built from a settings model, which gives each its label, tooltip and bounds."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, Generic, Literal, TypeVar, get_args, get_origin

from magicgui.widgets import CheckBox, ComboBox, Container, FloatSlider, FloatSpinBox, LineEdit
from magicgui.widgets.bases import ValueWidget
from pydantic.fields import FieldInfo

from napari_gops.plugin.layout import allow, column, wrapped
from napari_gops.settings import Settings, is_drawn

S = TypeVar("S", bound=Settings)

UNBOUNDED = 10**7


class SettingsForm(Generic[S]):
    """A control for each field, those of nested models included. The widget decides where each goes.

    A number that may be None shows `unset[name]`, or "Auto", one step below its lowest value.
    Fields that are drawn, and those named in `without`, get no control. Their values are in `kept`.
    A control in `own` takes the place of the usual one of its name.
    """

    def __init__(
        self,
        model: type[S],
        unset: Mapping[str, str] | None = None,
        without: Collection[str] = (),
        own: Collection[ValueWidget] = (),
    ) -> None:
        self.on_replace: list[Callable[[], None]] = []
        """Called when all the settings have been set at once. One may refuse them with a ValueError."""
        self.is_being_set = False
        """Whether some controls may still say what the earlier settings did."""
        self._model = model
        self._without = without
        self.kept: dict[str, Any] = {}
        self.controls = {
            name: _control(name, field, (unset or {}).get(name, "Auto"))
            for name, field in _fields(model, without)
        } | {control.name: control for control in own}
        self._unplaced = list(self.controls)
        self.settings = model()

    def take(self, *names: str) -> list[ValueWidget]:
        """These controls, to be placed in a container."""
        self._unplaced = [name for name in self._unplaced if name not in names]
        return [self.controls[name] for name in names]

    def grey_out(self, reasons: Mapping[str, str]) -> None:
        """Disable these controls, each with its reason in its tooltip, and enable the others."""
        for name, control in self.controls.items():
            allow(control, f"<b>Not used now.</b> {reasons[name]}" if name in reasons else None)

    def rest(self) -> Container:
        """The controls that were not taken, with their labels."""
        return column(*self.take(*self._unplaced), labels=True)

    @property
    def settings(self) -> S:
        """What the controls say. Raises ValueError if they contradict each other."""
        return self._model.model_validate(self._read(self._model))

    @settings.setter
    def settings(self, settings: Settings) -> None:
        self.is_being_set = True
        try:
            self._write(settings)
        finally:
            self.is_being_set = False
        for take in self.on_replace:
            take()

    def _write(self, settings: Settings) -> None:
        for name, value in settings:
            if name in self._without or is_drawn(type(settings).model_fields[name]):
                self.kept[name] = value
            elif isinstance(value, Settings):
                self._write(value)
            else:
                control: Any = self.controls[name]
                control.value = getattr(control, "min", None) if value is None else value

    def _read(self, model: type[Settings]) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for name, field in model.model_fields.items():
            if name in self.kept:
                values[name] = self.kept[name]
            elif nested := _nested_model(field):
                values[name] = self._read(nested)
            else:
                control: Any = self.controls[name]
                values[name] = (
                    None
                    if _may_be_unset(field) and control.value == getattr(control, "min", None)
                    else control.value
                )
        return values


class _Quantity(LineEdit):
    """A number of any size, which a spin box would round. Empty is None."""

    def __init__(self, unset: str, **common: Any) -> None:
        super().__init__(**common)
        self.native.setPlaceholderText(unset)

    def get_value(self) -> Any:
        """The model turns it into a number, and says what is wrong with it."""
        return super().get_value().strip() or None

    def set_value(self, value: float | None) -> None:
        super().set_value("" if value is None else f"{value:.12g}")


def _nested_model(field: FieldInfo) -> type[Settings] | None:
    kind = field.annotation
    return kind if isinstance(kind, type) and issubclass(kind, Settings) else None


def _may_be_unset(field: FieldInfo) -> bool:
    return type(None) in get_args(field.annotation)


def _fields(model: type[Settings], without: Collection[str] = ()) -> Iterator[tuple[str, FieldInfo]]:
    for name, field in model.model_fields.items():
        nested = _nested_model(field)
        if name not in without and not is_drawn(field):
            yield from _fields(nested) if nested else [(name, field)]


def _control(name: str, field: FieldInfo, unset: str) -> ValueWidget:
    tooltip = wrapped((field.description or "").replace("Unset:", f"{unset}:"))
    common: dict[str, Any] = {"name": name, "label": field.title, "tooltip": tooltip}
    if get_origin(field.annotation) is Literal:
        return ComboBox(
            choices=[(c.upper() if c == "sam" else c.capitalize(), c) for c in get_args(field.annotation)],
            **common,
        )
    if words := [
        word for kind in get_args(field.annotation) if get_origin(kind) is Literal for word in get_args(kind)
    ]:
        return ComboBox(choices=[(unset, None), *zip(words, words, strict=True)], **common)
    if field.annotation is str:
        return LineEdit(**common)
    if field.annotation is bool:
        return CheckBox(**common)
    low = next((rule.ge for rule in field.metadata if hasattr(rule, "ge")), 0)
    high = next((rule.le for rule in field.metadata if hasattr(rule, "le")), UNBOUNDED)
    if any(hasattr(rule, "gt") for rule in field.metadata) or float in get_args(field.annotation):
        return _Quantity(unset if _may_be_unset(field) else "", **common)
    if field.annotation is float:
        kind = FloatSlider if (low, high) == (0, 1) else FloatSpinBox
        return kind(value=low, min=low, max=high, step=0.05, **common)
    # magicgui's integer box shows no special text, and clamps a number while it is still being typed.
    box = FloatSpinBox(value=low, min=low - _may_be_unset(field), max=high, step=1, **common)
    box.native.setDecimals(0)
    if _may_be_unset(field):
        box.native.setSpecialValueText(unset)
    return box

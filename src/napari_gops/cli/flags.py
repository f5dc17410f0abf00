"""A flag for each field of a settings model."""

import argparse
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from napari_gops.io.saved.settings_file import Model, read_settings
from napari_gops.settings import Settings, is_drawn

UNSET = "auto"


def add_settings(parser: argparse.ArgumentParser, model: type[Settings]) -> None:
    group = parser.add_argument_group("settings")
    group.add_argument(
        "--settings", type=Path, metavar="FILE", help="A JSON file of settings. Flags override it."
    )
    for name, field in _fields(model).items():
        flags = dict.fromkeys(
            "--" + word.lower().replace("_", "-").replace(" ", "-") for word in (field.title or name, name)
        )
        group.add_argument(*flags, dest=name, default=argparse.SUPPRESS, help=_help(field), **_kind(field))


def settings_from(args: argparse.Namespace, model: type[Model]) -> Model:
    """The defaults, then the settings file, then the flags."""
    base = model() if args.settings is None else read_settings(args.settings, model)
    return model.model_validate(_overridden(base, vars(args)))


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1")
    return int(text)


def _fields(model: type[Settings]) -> dict[str, FieldInfo]:
    fields: dict[str, FieldInfo] = {}
    for name, field in model.model_fields.items():
        fields |= _fields(type(field.default)) if isinstance(field.default, Settings) else {name: field}
    return {name: field for name, field in fields.items() if not is_drawn(field)}


def _overridden(settings: Settings, flags: dict[str, Any]) -> dict[str, Any]:
    return {
        name: _overridden(value, flags) if isinstance(value, Settings) else flags.get(name, value)
        for name, value in settings
    }


def _kind(field: FieldInfo) -> dict[str, Any]:
    if field.annotation is str:
        return {"metavar": "NAME"}
    if field.annotation is bool:
        return {"action": argparse.BooleanOptionalAction}
    if get_origin(field.annotation) is Literal:
        return {"choices": get_args(field.annotation)}
    if words := [
        word for kind in get_args(field.annotation) if get_origin(kind) is Literal for word in get_args(kind)
    ]:
        return {"choices": words}
    # The model turns the text into a number, and checks it.
    return {"metavar": "N", "type": lambda text: None if text.lower() == UNSET else text}


def _help(field: FieldInfo) -> str:
    bounds = {
        name: getattr(rule, name) for rule in field.metadata for name in ("ge", "le") if hasattr(rule, name)
    }
    span = "{ge} to {le}; ".format(**bounds) if len(bounds) == 2 else ""
    default = UNSET if field.default is None else field.default
    return f"{field.description} ({span}default: {default})".replace("%", "%%")

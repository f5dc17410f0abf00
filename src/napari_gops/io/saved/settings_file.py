"""Any job's settings as a JSON file. A file may leave out settings, which then keep their defaults."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from napari_gops.io.atomic import atomic_path
from napari_gops.io.errors import explain
from napari_gops.io.names import composed
from napari_gops.settings import Settings

Model = TypeVar("Model", bound=Settings)


def write_settings(path: str | os.PathLike[str], settings: Settings) -> None:
    with atomic_path(path) as draft:
        draft.write_text(settings.model_dump_json(indent=2) + "\n", encoding="utf-8")


def read_settings(path: str | os.PathLike[str], model: type[Model]) -> Model:
    path = Path(path)
    try:
        text = path.read_text(encoding="utf-8-sig")
        with suppress(json.JSONDecodeError, RecursionError):  # the model says what is wrong with the syntax
            _check_keys(json.loads(text, object_pairs_hook=tuple), "")
        return model.model_validate_json(text)
    except UnicodeError as error:
        raise ValueError(f"{path.name} is not UTF-8 text. Save the settings as JSON in UTF-8.") from error
    except ValueError as error:
        raise ValueError(f"{path.name} does not hold valid settings. {explain(error)}") from error


def _check_keys(value: Any, prefix: str) -> None:
    """Of a key that occurs twice, JSON's readers keep the last. An object is here a tuple of its pairs."""
    if isinstance(value, list):
        for item in value:
            _check_keys(item, prefix)
    elif isinstance(value, tuple):
        seen = set()
        for key, inner in value:
            name = prefix + composed(key)
            if name in seen:
                raise ValueError(f"{name} occurs twice. Rename or remove one of them.")
            seen.add(name)
            _check_keys(inner, f"{name}.")

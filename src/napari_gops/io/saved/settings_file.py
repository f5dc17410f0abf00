"""Any job's settings as a JSON file. A file may leave out settings, which then keep their defaults."""

import os
from pathlib import Path
from typing import TypeVar

from napari_gops.io.atomic import atomic_path
from napari_gops.io.errors import explain
from napari_gops.settings import Settings

Model = TypeVar("Model", bound=Settings)


def write_settings(path: str | os.PathLike[str], settings: Settings) -> None:
    with atomic_path(path) as draft:
        draft.write_text(settings.model_dump_json(indent=2) + "\n", encoding="utf-8")


def read_settings(path: str | os.PathLike[str], model: type[Model]) -> Model:
    path = Path(path)
    try:
        return model.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except UnicodeError as error:
        raise ValueError(f"{path.name} is not UTF-8 text. Save the settings as JSON in UTF-8.") from error
    except ValueError as error:
        raise ValueError(f"{path.name} does not hold valid settings. {explain(error)}") from error

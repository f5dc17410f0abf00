"""Asking for a file, in the folder that napari last used."""

from pathlib import Path

from napari.utils.history import get_save_history, update_save_history
from qtpy.QtWidgets import QFileDialog, QWidget


def ask_to_save(parent: QWidget, title: str, stem: str, ending: str) -> Path | None:
    suffix = Path(f"name{ending}").suffix
    dialog = QFileDialog(parent, title, str(Path(get_save_history()[0], stem + ending)), f"*{suffix}")
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suffix)  # added before the dialog asks about overwriting
    return _answer(dialog)


def ask_to_open(parent: QWidget, title: str, extensions: tuple[str, ...]) -> Path | None:
    patterns = " ".join(f"*{extension}" for extension in extensions)
    dialog = QFileDialog(parent, title, get_save_history()[0], f"Known files ({patterns});;All files (*)")
    dialog.setOption(QFileDialog.Option.HideNameFilterDetails)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    return _answer(dialog)


def _answer(dialog: QFileDialog) -> Path | None:
    name = dialog.selectedFiles()[0] if dialog.exec() else None
    dialog.deleteLater()
    if name is None:
        return None
    update_save_history(name)
    return Path(name)

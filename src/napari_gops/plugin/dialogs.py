"""Asking for a file, in the folder that napari last used, or for a few values."""

from pathlib import Path

from magicgui.widgets import Widget
from napari.utils.history import get_save_history, update_save_history
from qtpy.QtWidgets import QDialog, QDialogButtonBox, QFileDialog, QVBoxLayout, QWidget

FORM_WIDTH = 360  # pixels


def ask_to_save(parent: QWidget, title: str, stem: str, ending: str, *other_suffixes: str) -> Path | None:
    suffixes = Path(f"name{ending}").suffix, *other_suffixes
    patterns = ";;".join(f"*{suffix}" for suffix in suffixes)
    dialog = QFileDialog(parent, title, str(Path(get_save_history()[0], stem + ending)), patterns)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suffixes[0])  # added before the dialog asks about overwriting
    dialog.filterSelected.connect(lambda pattern: dialog.setDefaultSuffix(pattern.removeprefix("*")))
    return _answer(dialog)


def ask_to_open(parent: QWidget, title: str, extensions: tuple[str, ...]) -> Path | None:
    patterns = " ".join(f"*{extension}" for extension in extensions)
    dialog = QFileDialog(parent, title, get_save_history()[0], f"Known files ({patterns});;All files (*)")
    dialog.setOption(QFileDialog.Option.HideNameFilterDetails)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    return _answer(dialog)


def ask_for_folder(parent: QWidget, title: str) -> Path | None:
    dialog = QFileDialog(parent, title, get_save_history()[0])
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    return _answer(dialog)


def ask_to_fill(parent: QWidget, title: str, *widgets: Widget) -> bool:
    """Show these widgets over OK and Cancel. Their values can be read until the event loop next runs."""
    dialog = QDialog(parent)
    dialog.setWindowTitle(title)
    buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
    buttons.accepted.connect(dialog.accept)
    buttons.rejected.connect(dialog.reject)
    layout = QVBoxLayout(dialog)
    for native in (*(widget.native for widget in widgets), buttons):
        layout.addWidget(native)
    dialog.setMinimumWidth(FORM_WIDTH)
    is_accepted = bool(dialog.exec())
    dialog.deleteLater()
    return is_accepted


def _answer(dialog: QFileDialog) -> Path | None:
    name = dialog.selectedFiles()[0] if dialog.exec() else None
    dialog.deleteLater()
    if name is None:
        return None
    update_save_history(name)
    return Path(name)

"""Asking before the model of learned outlines is downloaded."""

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QMessageBox, QWidget

from napari_gops.motion.settings import MotionSettings
from napari_gops.plugin.dialogs import ask_for_folder


def settled_model(parent: QWidget, settings: MotionSettings) -> MotionSettings | None:
    """The settings, perhaps with a folder in place of the model's name. None if the user cancels."""
    if settings.outlines != "sam":
        return settings
    from napari_gops.motion.outlines import sam

    if not sam.needs_download(settings.sam_model):
        return settings
    size = f" ({sam.MEGABYTES} MB)" * (settings.sam_model == MotionSettings().sam_model)
    buttons = QMessageBox.StandardButton
    box = QMessageBox(
        QMessageBox.Icon.Question,
        "Download the model?",
        f"Learned outlines need the model {settings.sam_model}{size}. Download it from huggingface.co? "
        "It is kept for next time, and your clip is sent nowhere.",
        buttons.Yes | buttons.Open | buttons.Cancel,
        parent,
    )
    box.setTextFormat(Qt.TextFormat.PlainText)
    for standard, text in ((buttons.Yes, "Download"), (buttons.Open, "Use a folder…")):
        if (control := box.button(standard)) is not None:
            control.setText(text)
    answer = box.exec()
    box.deleteLater()
    if answer == buttons.Open and (folder := ask_for_folder(parent, "The folder that holds the model")):
        return settings.model_copy(update={"sam_model": str(folder)})
    return settings if answer == buttons.Yes else None

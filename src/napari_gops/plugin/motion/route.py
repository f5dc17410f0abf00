"""Showing in the controls which way a run would take."""

from contextlib import suppress

from magicgui.widgets import PushButton

from napari_gops.motion.settings import MotionSettings
from napari_gops.plugin.form import SettingsForm
from napari_gops.plugin.motion.idle import idle_settings
from napari_gops.plugin.motion.inputs import Inputs
from napari_gops.plugin.motion.session import Session, session_of

SEGMENT = "Segment", "Find what moves, and follow each object."
TRACK = "Track labels", "Link your labels from frame to frame, and find divisions. Your layer is not changed."


def show_route(
    form: SettingsForm[MotionSettings],
    button: PushButton,
    inputs: Inputs,
    session: Session | None,
    *,
    is_taught: bool,
) -> None:
    """Say what Auto chose, and grey out the settings that would do nothing."""
    result = session.result if session else None
    layer = inputs.layer.value
    was_auto = result is not None and result.settings.scene == "auto" and result.settings.method == "default"
    found_by = "labels" if inputs.is_labels else result.found_by if result else None
    if is_taught:
        found_by = "trained"
    elif (
        result is not None and found_by != "labels" and (result.detector or result.settings.find_by != "auto")
    ):
        found_by = None  # what found it can be switched off, so this result says nothing about the next
    button.text, button.tooltip = TRACK if found_by == "labels" else SEGMENT
    found = result.scene if result is not None and was_auto and found_by != "labels" else None
    form.controls["scene"].native.setItemText(0, f"Auto: {found}" if found else "Auto")
    is_chosen = found is not None and found_by != "trained"
    form.controls["find_by"].native.setItemText(0, f"Auto: {found_by}" if is_chosen else "Auto")
    has_own_clip = result is not None and session_of(layer) is not None and result.frames is not None
    has_pictures = layer is None or inputs.has_pixels or has_own_clip
    with suppress(ValueError):  # settings that contradict each other are reported by Segment
        form.grey_out(idle_settings(form.settings, found, has_pictures=has_pictures, found_by=found_by))

"""Saving, loading and resetting the dock's settings, with the region, the scale, zones and lines."""

from collections.abc import Callable
from contextlib import suppress

from magicgui.widgets import Container

from napari_gops.io.saved.settings_file import read_settings, write_settings
from napari_gops.motion.settings import MotionSettings
from napari_gops.plugin.dialogs import ask_to_open, ask_to_save
from napari_gops.plugin.form import SettingsForm
from napari_gops.plugin.layout import button, row
from napari_gops.plugin.modal import run_modal
from napari_gops.plugin.motion.inputs import Inputs
from napari_gops.plugin.run_controls import RunControls
from napari_gops.progress import Cancelled


def settings_buttons(
    form: SettingsForm[MotionSettings], inputs: Inputs, run: RunControls, on_load: Callable[[], None]
) -> Container:
    def save() -> None:
        with run.reporting_errors():
            with_region = inputs.with_region(form.settings)
            if path := ask_to_save(run.native, "Settings", "settings", ".json"):
                with suppress(Cancelled):
                    write_settings(path, run_modal("Reading the region", with_region))
                    run.say(f"Wrote {path}")

    def load() -> None:
        with run.reporting_errors():
            if path := ask_to_open(run.native, "Load settings", (".json",)):
                form.settings = settings = read_settings(path, MotionSettings)
                on_load()
                inputs.choose_region(settings.region)
                run.say(f"Loaded {path}")

    def reset() -> None:
        form.settings = MotionSettings(analysis=form.kept["analysis"])

    return row(
        button(
            "Save…",
            "Keep these settings, with the region, scale, zones and lines, for another clip or the command.",
            save,
        ),
        button("Load…", "Use settings that were saved.", load),
        button("Defaults", "Put these settings back to their defaults.", reset),
    )

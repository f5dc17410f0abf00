"""Saving, loading and resetting the dock's settings, with the region, the scale, zones and lines."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from magicgui.widgets import Container

from napari_gops.io.saved.settings_file import read_settings, write_settings
from napari_gops.motion.settings import MotionSettings
from napari_gops.plugin.dialogs import ask_to_open, ask_to_save
from napari_gops.plugin.form import SettingsForm
from napari_gops.plugin.layout import button, row
from napari_gops.plugin.modal import run_modal
from napari_gops.plugin.motion.inputs import Inputs
from napari_gops.plugin.motion.source import Source
from napari_gops.plugin.run_controls import RunControls
from napari_gops.progress import Cancelled, Progress

NO_CLIP = "To have its arenas and zones moved onto a clip's scene, load it again while that clip is chosen."


def settings_buttons(
    form: SettingsForm[MotionSettings], inputs: Inputs, run: RunControls, on_load: Callable[[], None]
) -> Container:
    def save() -> None:
        with run.reporting_errors():
            with_region = inputs.with_region(form.settings)
            if path := ask_to_save(run.native, "Settings", "settings", ".json"):
                with suppress(Cancelled):
                    source = _pictures(inputs)
                    write_settings(
                        path, run_modal("Reading the set-up", partial(_to_save, with_region, source))
                    )
                    run.say(f"Wrote {path}")

    def load() -> None:
        with run.reporting_errors(), suppress(Cancelled):
            if path := ask_to_open(run.native, "Load settings", (".json",)):
                job = partial(_as_loaded, read_settings(path, MotionSettings), _pictures(inputs))
                settings, note, warning = run_modal("Matching the scene", job)
                form.settings = settings
                on_load()
                inputs.choose_region(settings.region)
                run.say("\n".join(filter(None, [warning, f"Loaded {path}", note])), error=bool(warning))

    def reset() -> None:
        form.settings = MotionSettings(analysis=form.kept["analysis"], arenas=form.kept["arenas"])

    return row(
        button(
            "Save…",
            "Keep these settings, with the whole set-up and the trials, for another clip or the command.",
            save,
        ),
        button("Load…", "Use settings that were saved.", load),
        button("Defaults", "Put these settings back to their defaults.", reset),
    )


def _pictures(inputs: Inputs) -> Source | None:
    """The chosen clip, or the video of the chosen labels."""
    if not inputs.has_pixels:
        return None
    source = inputs.source()
    return next(iter(source.videos), None) if source.is_labels else source


def _to_save(
    with_region: Callable[[Progress], MotionSettings], source: Source | None, progress: Progress
) -> MotionSettings:
    """With a picture of the scene, by which what is drawn can follow that to another clip."""
    from napari_gops.runs.registering import has_places, with_scene

    settings = with_region(progress)
    if source is None or not has_places(settings) or settings.scene not in ("auto", "still"):
        return settings.model_copy(update={"reference": None})
    return with_scene(settings, source.clip(), progress)


def _as_loaded(
    settings: MotionSettings, source: Source | None, progress: Progress
) -> tuple[MotionSettings, str | None, str | None]:
    """Moved onto the clip's scene, with a note and a warning.

    They lose their picture, which would be out of date as soon as anything was drawn on another clip.
    """
    from napari_gops.io.clips.frames import as_frames
    from napari_gops.runs.registering import Fit, register

    fit = Fit(note=None if settings.reference is None else NO_CLIP)
    if source is not None and settings.reference is not None:
        settings, fit = register(settings, as_frames(source.clip()), progress)
    return settings.model_copy(update={"reference": None}), fit.note, fit.warning

"""Saving, loading and resetting the dock's settings, with the region, the scale, zones and lines."""

from contextlib import suppress

from magicgui.widgets import Container
from qtpy.QtCore import QTimer

from napari_gops.io.saved.settings_file import read_settings
from napari_gops.motion.settings import MotionSettings
from napari_gops.plugin.dialogs import ask_to_open, ask_to_save
from napari_gops.plugin.form import SettingsForm
from napari_gops.plugin.layout import button
from napari_gops.plugin.modal import run_modal
from napari_gops.plugin.motion.inputs import Inputs
from napari_gops.plugin.motion.set_up.chosen import ChosenClip
from napari_gops.plugin.run_controls import RunControls
from napari_gops.progress import Cancelled


class SettingsButtons(Container):
    def __init__(
        self, form: SettingsForm[MotionSettings], inputs: Inputs, chosen: ChosenClip, run: RunControls
    ) -> None:
        self._form = form
        self._inputs = inputs
        self._chosen = chosen
        self._run = run
        buttons = (
            button(
                "Save…",
                "Keep these settings, with the whole set-up and the trials, for another clip or the command.",
                self._save,
            ),
            button("Load…", "Use settings that were saved.", self._load_file),
            button("Defaults", "Put these settings back to their defaults.", self._reset),
        )
        super().__init__(widgets=buttons, layout="horizontal", labels=False)
        self.margins = (0, 0, 0, 0)
        self.native.layout().setSpacing(4)
        self._soon = QTimer(self.native)  # napari is not done with its list of layers when it tells of one
        self._soon.setSingleShot(True)
        self._soon.timeout.connect(self._match_when_idle)
        chosen.changed.connect(self._match_soon)
        run.busy_changed.connect(self._match_soon)

    def match_scene(self) -> None:
        """Move a loaded set-up onto the scene of a clip that has just taken it up."""
        set_up = self._chosen.set_up
        if (
            set_up.session is None
            and set_up.result.reference is not None
            and self._chosen.footing.pictures is not None
        ):
            settings, note, warning = self._matched(set_up.result)
            if set_up is self._chosen.set_up:
                set_up.begin_with(settings)
                self._inputs.choose_region(settings.region)
                self._run.say(" ".join(filter(None, [warning, note])), error=bool(warning))

    def _match_soon(self) -> None:
        self._soon.start(0)

    def _match_when_idle(self) -> None:
        if not self._run.busy:
            with suppress(ValueError, OSError, Cancelled):  # Segment tries again, and says what is wrong
                self.match_scene()

    def _save(self) -> None:
        with self._run.reporting_errors(), suppress(Cancelled):
            set_up = self._chosen.set_up
            settings = self._form.settings
            if path := ask_to_save(self.native, "Settings", "settings", ".json"):
                self._chosen.footing.write(path, settings)
                set_up.mark_saved(settings)
                self._run.say(f"Wrote {path}")

    def _load_file(self) -> None:
        with self._run.reporting_errors(), suppress(Cancelled):
            if path := ask_to_open(self.native, "Load settings", (".json",)):
                loaded = read_settings(path, MotionSettings)
                settings, note, warning = self._matched(loaded)
                self._form.settings = settings
                self._chosen.keep_loaded(loaded)
                self._inputs.choose_region(settings.region)
                self._run.say("\n".join(filter(None, [warning, f"Loaded {path}", note])), error=bool(warning))

    def _reset(self) -> None:
        kept = self._form.kept
        self._form.settings = MotionSettings(analysis=kept["analysis"], arenas=kept["arenas"])

    def _matched(self, settings: MotionSettings) -> tuple[MotionSettings, str | None, str | None]:
        """With a note and a warning. Their picture goes, since they now lie on this clip."""
        from napari_gops.io.clips.frames import as_frames
        from napari_gops.runs.registering import register

        source = self._chosen.footing.pictures
        if source is None or settings.reference is None:
            return settings, None, None
        moved, fit = run_modal(
            "Matching the scene", lambda progress: register(settings, as_frames(source.clip()), progress)
        )
        return moved.model_copy(update={"reference": None}), fit.note, fit.warning

"""A set-up as a file of settings, with what is needed to lay it on another recording."""

from pathlib import Path
from typing import NamedTuple

from napari.components import Dims

from napari_gops.io.saved.settings_file import write_settings
from napari_gops.motion.settings import MotionSettings
from napari_gops.plugin.modal import run_modal
from napari_gops.plugin.motion.inputs import RegionChoice
from napari_gops.plugin.motion.source import Source
from napari_gops.progress import Progress


class Footing(NamedTuple):
    """The clip that a set-up is drawn on, and its region."""

    source: Source | None
    region: RegionChoice
    dims: Dims

    @property
    def pictures(self) -> Source | None:
        """The clip, or the video of its labels."""
        if self.source is None or self.source.is_video:
            return self.source
        return next(iter(self.source.videos), None)

    def write(self, path: Path, settings: MotionSettings) -> None:
        """With the region, and a picture of the scene by which what is drawn can follow that."""
        with_region = self.region.added_to(settings, self.source, self.dims)
        write_settings(
            path,
            run_modal(
                "Reading the set-up", lambda progress: self._with_scene(with_region(progress), progress)
            ),
        )

    def _with_scene(self, settings: MotionSettings, progress: Progress) -> MotionSettings:
        from napari_gops.runs.registering import has_places, with_scene

        if not has_places(settings) or settings.scene not in ("auto", "still"):
            return settings.model_copy(update={"reference": None})
        return settings if self.pictures is None else with_scene(settings, self.pictures.clip(), progress)

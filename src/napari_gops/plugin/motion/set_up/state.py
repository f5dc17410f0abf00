"""One clip's settings with all that is drawn on it. Its layer holds them, so they outlive any run."""

from pathlib import Path
from typing import Any
from weakref import ref

from napari.layers import Layer
from qtpy.QtWidgets import QWidget

from napari_gops.io.saved.settings_file import write_settings
from napari_gops.motion.analysis_settings import ROLES, SCALES
from napari_gops.motion.settings import MotionSettings
from napari_gops.plugin.motion.session import Session, drawn_by_hand
from napari_gops.plugin.motion.set_up.saving import Footing
from napari_gops.plugin.work import Work

SET_UP = "gops set-up"  # in the metadata of a clip's layer
DRAWING = ("zones", "lines", *ROLES, *SCALES, "unit", "frame_interval", "drawn_on")
"""The fields of the analysis that the menus of the set-up change."""


class SetUp(Work):
    """While it follows a run, the two share their analysis. New arenas wait here for the next run."""

    extension = ".json"
    what = "arenas, zones and scale on"
    result: MotionSettings

    def __init__(self, settings: MotionSettings, origin: str | None = None) -> None:
        super().__init__()
        self.result = settings
        self.origin = origin
        """Where its settings were carried over from, until the clip has a run of its own."""
        self.name = ""
        self.session: Session | None = None
        """The clip's run, while the dock shows it."""
        self.footing: Footing | None = None
        """Kept here, since it may be saved after the dock has turned away or closed."""
        self._layer: ref[Layer] | None = None
        self._followed: ref[Session] | None = None
        self._seen = settings
        """The run's settings, as they were when it was last followed."""
        self._saved = drawn_by_hand(settings)

    def attach(self, layer: Layer) -> None:
        self._layer = ref(layer)
        self.name = layer.name
        layer.metadata[SET_UP] = self

    @property
    def is_ahead(self) -> bool:
        """Whether it has other arenas than its run was segmented in."""
        return self.session is not None and not _has_same_walls(self.result, self.session.result.settings)

    def take(self, settings: MotionSettings) -> None:
        """The run is measured anew with as much of them as it can use."""
        before = self.result
        self.result = settings
        try:
            self._pass_on()
        except ValueError:
            self.result = before
            raise
        if drawn_by_hand(before) != drawn_by_hand(settings):
            self.past.append(before)
        self.changed.emit()

    def begin_with(self, settings: MotionSettings) -> None:
        """In place of those that were carried over. That is no work of the user's, to undo or to save."""
        self.result = settings
        self.mark_saved(settings)
        self.changed.emit()

    def follow(self, session: Session | None) -> None:
        """Take up whatever has changed in the clip's run."""
        self.session = session
        if session is None:
            return
        settings = session.result.settings
        if self._followed is None or self._followed() is not session:
            self._followed = ref(session)
            self._begin(session)
        elif settings is not self._seen:
            self.result = _with_changes(self.result, self._seen, settings)
            self._seen = settings
        if drawn_by_hand(self.result) == drawn_by_hand(session.result.settings):
            self._saved = drawn_by_hand(self.result)  # the run now asks before they are lost

    def undo(self) -> None:
        if self.past:
            self._return_to(self.past.pop())

    @property
    def is_unsaved(self) -> bool:
        drawn = drawn_by_hand(self.result)
        return any(drawn) and drawn != self._saved

    @property
    def recoverable(self) -> None:
        return None

    def write(self, path: Path, parent: QWidget) -> None:
        (write_settings if self.footing is None else self.footing.write)(path, self.result)
        self.mark_saved(self.result)

    def mark_saved(self, result: MotionSettings | None) -> None:
        self._saved = () if result is None else drawn_by_hand(result)

    def is_shown_by(self, layer: Layer) -> bool:
        return layer in self.all_layers()

    def all_layers(self) -> list[Layer]:
        layer = None if self._layer is None else self._layer()
        return [] if layer is None else [layer]

    def _return_to(self, result: MotionSettings) -> None:
        analysis = self.result.analysis.changed(**{name: getattr(result.analysis, name) for name in DRAWING})
        self.result = with_fields(with_arenas(self.result, result.arenas), analysis=analysis)
        self.take(self.result)

    def _begin(self, session: Session) -> None:
        """A run brings its own settings. If nothing is drawn in them, an unsaved drawing stays."""
        own = self.result
        was_unsaved = self.is_unsaved
        self.origin = None
        self.result = self._seen = session.result.settings
        if was_unsaved:
            session.saved_set_up = ()
            if not any(drawn_by_hand(self.result)):
                self._return_to(own)
            elif drawn_by_hand(own) != drawn_by_hand(self.result):
                self.past.append(own)

    def _pass_on(self) -> None:
        if self.session is None:
            return
        analysis = self.result.analysis
        if not self.is_ahead:
            self.session.set_up(analysis, self.result.arenas)
        elif analysis.arena_size is None and not analysis.repeated:
            self.session.set_up(analysis)


def set_up_of(layer: Layer | None) -> SetUp | None:
    set_up = None if layer is None else layer.metadata.get(SET_UP)
    return set_up if isinstance(set_up, SetUp) and set_up.is_shown_by(layer) else None


def with_fields(settings: MotionSettings, **changes: Any) -> MotionSettings:
    """A copy with these changes, which are checked."""
    return MotionSettings.model_validate({**dict(settings), **changes})


def with_arenas(settings: MotionSettings, arenas: dict[str, Any]) -> MotionSettings:
    """With arenas, objects are counted in each. What needs arenas goes with the last of them."""
    changes: dict[str, Any] = {"arenas": arenas}
    if arenas and not settings.arenas:
        changes |= {"n_motions": None, "per_arena": settings.n_objects or None if len(arenas) == 1 else None}
    elif not arenas:
        changes |= {"per_arena": None, "analysis": settings.analysis.changed(arena_size=None, repeated=())}
    return with_fields(settings, **changes)


def _has_same_walls(one: MotionSettings, other: MotionSettings) -> bool:
    """Their names do not shape a run."""
    return sorted(one.arenas.values()) == sorted(other.arenas.values())


def _with_changes(own: MotionSettings, before: MotionSettings, after: MotionSettings) -> MotionSettings:
    """What changed in a run from `before` to `after`, without the loss of a drawing that is ahead of it."""
    changes = {name: value for name, value in after if value != getattr(before, name)}
    if "arenas" in changes or _has_same_walls(own, after):
        return own.model_copy(update=changes | {"analysis": after.analysis})
    analysis = own.analysis.changed(
        **{
            name: value
            for name, value in after.analysis
            if name not in DRAWING and value != getattr(before.analysis, name)
        }
    )
    return own.model_copy(update={"analysis": analysis})

"""Which settings do nothing on the route that a run would take, and why."""

from napari_gops.motion.settings import FoundBy, MotionSettings, Scene, TrackerSettings

FOR_LABELS = ("n_motions", "per_arena", "first_frame", "last_frame")
"""The only settings that the tracking of labels reads."""
ON_OBJECTS = dict.fromkeys(
    ("n_features", "max_error"), "In a still scene, features are put on the objects that are found."
)


def idle_settings(
    settings: MotionSettings, found: Scene | None, *, has_pictures: bool, found_by: FoundBy | None
) -> dict[str, str]:
    """The reason for each, by its name. `found` is the scene that Auto chose, once that is known.

    `found_by` is what finds this layer's objects, once that is known.
    """
    if found_by == "labels":
        names = {*MotionSettings.model_fields, *TrackerSettings.model_fields}.difference(FOR_LABELS)
        return dict.fromkeys(names, "Your labels already outline the objects, which are only linked.")
    scene = found if settings.scene == "auto" else settings.scene
    reasons: dict[str, str] = {}
    if reason := _why_no_choice(settings, has_pictures, found_by):
        reasons["find_by"] = reason
    elif settings.find_by != "auto":
        found_by = settings.find_by
        scene = scene if found_by == "feature tracks" else "still"
    if not has_pictures:
        reasons |= dict.fromkeys(TrackerSettings.model_fields, "The input is already tracks.")
        reasons |= dict.fromkeys(("outlines", "sam_model"), "Tracks alone have no outlines.")
    elif settings.outlines != "sam":
        reasons["sam_model"] = "The fast outlines need no model."
    if found_by == "trained":
        reasons["method"] = "The detector finds the objects."
        if scene == "still":
            reasons |= ON_OBJECTS
    elif settings.n_motions == 1:
        reasons |= dict.fromkeys(("sensitivity", "method"), "With no objects there is nothing to tell apart.")
    elif settings.method != "default":
        reasons["scene"] = "The methods for comparison take every scene as rigid."
        reasons["sensitivity"] = "The methods for comparison have no sensitivity."
    elif scene == "rigid" and settings.n_motions is not None:
        reasons["sensitivity"] = "In a rigid scene it only chooses the number of objects, which you gave."
    elif scene == "still" and has_pictures and found_by != "feature tracks":
        reasons |= ON_OBJECTS
    return reasons


def _why_no_choice(settings: MotionSettings, has_pictures: bool, found_by: FoundBy | None) -> str | None:
    """A scene that Auto chose leaves the choice open, since that may be what the user disagrees with."""
    if not has_pictures:
        return "The input is already tracks."
    if found_by == "trained":
        return "The detector finds the objects."
    if settings.method != "default":
        return "The methods for comparison group feature tracks."
    if settings.scene in ("moving", "rigid"):
        return f"In a {settings.scene} scene, objects are found by feature tracks."
    return None

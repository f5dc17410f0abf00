"""Which parts of a run's settings are a person's, and how those join the settings of a batch.

Three set-ups meet here: the run's `own`, the one that it was `given` by a batch, and the one `asked` for now.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from napari_gops.motion.analysis_settings import ROLES, SCALES, AnalysisSettings
from napari_gops.settings import Settings, is_drawn

SCALE = (*SCALES, "unit", "placement")  # half of one scale and half of another is no scale
PLACES = {"zones": "zone", "lines": "line"}
ROLE_WORDS = dict(zip(ROLES, ("repeated zones", "zones by the nose", "arms"), strict=True))
MEASURED = (*SCALE, "frame_interval", *PLACES, *ROLES)
UNMOVED = 0.01  # pixels; a shape comes back from its layer rounded
_GROUPS = {
    "scale": SCALE,
    **{
        (field.title or name).lower(): (name,)
        for name, field in AnalysisSettings.model_fields.items()
        if name not in (*SCALE, *PLACES, *ROLES, "drawn_on")
    },
}
_UNSET = AnalysisSettings()


def merged(own: AnalysisSettings, given: AnalysisSettings, asked: AnalysisSettings) -> AnalysisSettings:
    """What the person moved, added or deleted stays so, and all else is as asked."""
    if own.drawn_on and asked.drawn_on and own.drawn_on != asked.drawn_on:
        # What was drawn on a picture of another size means nothing on this one.
        asked = asked.changed(**_fields(own, (*PLACES, *ROLES, "drawn_on")), ground=None)
    changes: dict[str, Any] = {}
    for names in _GROUPS.values():
        if _fields(own, names) != _fields(given, names):
            changes |= _fields(own, names)
    if asked.trials and asked.trials != given.trials:  # the table has been edited since
        changes.pop("trials", None)
    for kind in PLACES:
        places = getattr(own, kind)
        touched = _touched(places, getattr(given, kind))
        joined = getattr(asked, kind) | {name: places.get(name) for name in touched}
        changes[kind] = {name: points for name, points in joined.items() if points is not None}
    return asked.changed(**changes, **_roles(own, given, asked, changes))


def for_saved_run(
    own: AnalysisSettings, given: AnalysisSettings, asked: AnalysisSettings
) -> AnalysisSettings:
    """Of a run that is named as an input: what is asked holds, unless it only repeats what the run was given.

    That is the set-up which the person has since mended.
    """
    repeated = [
        name for names in _GROUPS.values() if _fields(asked, names) == _fields(given, names) for name in names
    ]
    changes = _fields(own, tuple(repeated))
    for kind in PLACES:
        if places := getattr(asked, kind):
            mended = set(_touched(getattr(own, kind), getattr(given, kind))) - set(
                _touched(places, getattr(given, kind))
            )
            if not getattr(given, kind):  # those asked for replace a set that no command had a part in
                mended &= set(places)
            joined = places | {name: getattr(own, kind).get(name) for name in sorted(mended)}
            changes[kind] = {name: points for name, points in joined.items() if points is not None}
    overlaid = own.overlaid(asked)
    return overlaid.changed(**changes, **_roles(own, given, overlaid, changes))


def own_parts(own: AnalysisSettings, given: AnalysisSettings) -> list[str]:
    """What the person changed, in words."""
    parts = [
        f"{word} “{name}”" + " (deleted)" * (name not in getattr(own, kind))
        for kind, word in PLACES.items()
        for name in _touched(getattr(own, kind), getattr(given, kind))
    ]
    parts += [words for role, words in ROLE_WORDS.items() if {*getattr(own, role)} != {*getattr(given, role)}]
    return parts + [title for title, names in _GROUPS.items() if _fields(own, names) != _fields(given, names)]


def has_moved_place(own: AnalysisSettings, given: AnalysisSettings) -> bool:
    pairs = ((getattr(own, kind), getattr(given, kind)) for kind in PLACES)
    return any(name in now and name in before for now, before in pairs for name in _touched(now, before))


def has_unseen_place(own: AnalysisSettings, given: AnalysisSettings, asked: AnalysisSettings) -> bool:
    """Whether a zone or line will lie where the person who mended the run has not seen it."""
    joined = merged(own, given, asked)
    pairs = ((getattr(joined, kind), getattr(own, kind)) for kind in PLACES)
    return any(name in now for now, seen in pairs for name in _touched(now, seen))


def carried_over(own: AnalysisSettings, given: AnalysisSettings) -> AnalysisSettings:
    """`given`, without the kinds of thing that `own` has none of: a run made afresh never had them."""
    groups = (*_GROUPS.values(), *((kind,) for kind in PLACES))
    unset = [name for names in groups if _fields(own, names) == _fields(_UNSET, names) for name in names]
    return given.changed(**_fields(_UNSET, tuple(unset)))


def completed(asked: AnalysisSettings, given: AnalysisSettings) -> AnalysisSettings:
    """A command that names no scale, zone or line at all does not mean a run to lose those that it has."""
    is_silent = _fields(asked, MEASURED) == _fields(_UNSET, MEASURED)
    return asked.changed(**_fields(given, (*MEASURED, "drawn_on"))) if is_silent else asked


def shaping(settings: Settings) -> dict[str, object]:
    """The settings that decide the motions, under the labels that their flags are named after."""
    found: dict[str, object] = {}
    for name, value in settings:
        field = type(settings).model_fields[name]
        if name in ("analysis", "reference"):
            continue
        if not isinstance(value, Settings) or is_drawn(field):
            found[field.title or name] = value
        else:
            found |= shaping(value)
    return found


def _roles(
    own: AnalysisSettings, given: AnalysisSettings, asked: AnalysisSettings, changes: dict[str, Any]
) -> dict[str, list[str]]:
    """A zone's or line's role is the person's if they changed it, or if only their run has that place."""
    zones = changes.get("zones", asked.zones)
    lines = changes.get("lines", asked.lines)
    roles = {}
    for role in ROLES:
        mine = getattr(own, role)
        decided = ({*mine} ^ {*getattr(given, role)}) | ({*mine} - {*asked.zones, *asked.lines})
        roles[role] = [
            name
            for name in dict.fromkeys([*getattr(asked, role), *mine])
            if name in (mine if name in decided else getattr(asked, role))
            and (name in zones or (role == "repeated" and name in lines))
        ]
    return roles


def _fields(settings: AnalysisSettings, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(settings, name) for name in names}


def _touched(own: Mapping[str, Any], given: Mapping[str, Any]) -> list[str]:
    def is_unmoved(name: str) -> bool:
        is_in_both = name in own and name in given and len(own[name]) == len(given[name])
        return is_in_both and np.allclose(own[name], given[name], rtol=0, atol=UNMOVED)

    return [name for name in {**own, **given} if not is_unmoved(name)]

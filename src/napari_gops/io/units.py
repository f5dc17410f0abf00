"""Units of length and time, as microscopes and trackers spell them."""

PIXEL = "pixel"

_METRES = {"nm": 1e-9, "um": 1e-6, "mm": 1e-3, "cm": 1e-2, "m": 1.0, "inch": 0.0254}
"""The units that results are given in. pint, and so napari, knows each."""
_RARE_LENGTHS = {
    "pm": (1e-3, "nm"),
    "å": (0.1, "nm"),
    "angstrom": (0.1, "nm"),
    "dm": (10.0, "cm"),
    "km": (1e3, "m"),
}
_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "d": 86400.0}
_SHORT_FORMS = {
    "\\u00b5": "u",  # ImageJ escapes what is not ASCII
    "\\xb5": "u",  # a table that was saved in a Windows code page
    "μ": "u",  # case folding turns the micro sign into this Greek letter
    **{"microns": "um", "micron": "um", "nano": "n", "micro": "u", "milli": "m", "centi": "c", "kilo": "k"},
    **{"meters": "m", "metres": "m", "meter": "m", "metre": "m", "inches": "inch"},
    **{
        "seconds": "s",
        "second": "s",
        "secs": "s",
        "sec": "s",
        "minutes": "min",
        "minute": "min",
        "mins": "min",
    },
    **{
        "hours": "h",
        "hour": "h",
        "hrs": "h",
        "hr": "h",
        "days": "d",
        "day": "d",
        "pixels": PIXEL,
        "px": PIXEL,
    },
}


def length_unit(text: str) -> tuple[float, str] | None:
    """A length of 1 in this unit, as a number and the usual name of a unit. None if it is unknown."""
    name = _short(text)
    if name in _METRES or name == PIXEL:
        return 1.0, name
    return (1.0, "inch") if name == "in" else _RARE_LENGTHS.get(name)


def length_ratio(unit: str, other: str) -> float | None:
    """How many of `other` make one `unit`. None unless both are true lengths, or both are pixels."""
    first, second = length_unit(unit), length_unit(other)
    if first is None or second is None or (first[1] == PIXEL) != (second[1] == PIXEL):
        return None
    return first[0] / second[0] * (1.0 if first[1] == second[1] else _METRES[first[1]] / _METRES[second[1]])


def seconds_in(text: str) -> float | None:
    """The seconds in this unit. None if it is no unit of time."""
    return _SECONDS.get(_short(text))


def _short(text: str) -> str:
    name = text.strip().casefold()
    for long, short in _SHORT_FORMS.items():
        name = name.replace(long, short)
    return name

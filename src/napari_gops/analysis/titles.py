"""The title and the unit of each column of the tables."""

_UNITS = {
    "{length}": (
        *("x", "y", "z", "distance", "raw_distance", "displacement", "nearest_neighbour_distance", "spread"),
        *("nose_x", "nose_y", "tail_base_x", "tail_base_y", "body_length"),
        *("perimeter", "axis_major_length", "axis_minor_length"),
    ),
    "{length}²": ("area", "msd"),
    "{length}³": ("volume",),
    "{length}/{time}": ("speed", "max_speed", "rest_speed"),
    "{length}²/{time}": ("diffusion_coefficient",),
    "{time}": (
        *("time", "bin_start", "since_start", "lag", "duration", "rest_time", "contact_time", "cycle_time"),
        *("freezing_time", "freezing_latency"),
    ),
    "°": ("heading", "orientation", "turning_angle"),
    "°/{time}": ("turning_rate",),
}
_UNIT_OF = {column: unit for unit, columns in _UNITS.items() for column in columns}
_TIMES_OF_ZONES = ("time_in_", "inferred_time_in_", "latency_")
_BEFORE_NAMES = (*_TIMES_OF_ZONES, "in_", "entries_", "forward_", "backward_", "intensity_", "transitions_")
"""What follows these is a name that the user gave, and is left as it is."""


def unit_of(column: str, length_unit: str, time_unit: str) -> str:
    """Empty for a count or a ratio."""
    if column.startswith(_TIMES_OF_ZONES):
        return time_unit
    return _UNIT_OF.get(column.removeprefix("mean_"), "").format(length=length_unit, time=time_unit)


def title_of(column: str, unit: str = "") -> str:
    lead = next((lead for lead in _BEFORE_NAMES if column.startswith(lead)), column)
    words = column.removeprefix("mean_").replace("_", " ", lead.count("_"))
    words = "MSD" + words[3:] if words.startswith("msd") else words
    return (words if len(words) == 1 else words[0].upper() + words[1:]) + (f" ({unit})" if unit else "")

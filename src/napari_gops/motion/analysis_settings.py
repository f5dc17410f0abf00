"""How a result is measured: its calibration, zones, lines and trials. None of it affects what is found."""

import re
from typing import Annotated, Any, Literal, Self
from unicodedata import normalize

import numpy as np
from pydantic import Field, PositiveInt, model_validator

from napari_gops.settings import DRAWN, Settings

Point = tuple[float, float]
Polygon = Annotated[tuple[Point, ...], Field(min_length=3)]
Polyline = Annotated[tuple[Point, ...], Field(min_length=2)]
Unit = Literal["nm", "um", "mm", "cm", "m", "inch"]
Model = Literal["auto", "translation", "rigid", "similarity", "affine"]
Measure = Literal["posture", "freezing", "social", "transitions", "migration", "shape"]

MIN_GROUND_POINTS = 4
ROLES = ("repeated", "nose_zones", "arms")
"""The fields that list zones or lines by name."""
SCALES = ("pixel_size", "arena_size", "ground")
"""The ways to give a scale, of which only one holds at a time."""
BATCH_COLUMNS = ("file", "warning")
"""Those that a combined table begins with."""


def arena_key(name: str | None) -> str | None:
    """What a table's name for an arena is compared by: a01 is A1."""
    return name and re.sub(r"(?<!\d)0+(?=\d)|\s", "", normalize("NFC", name).casefold())


class Placement(Settings):
    """A layer's scale, rotation, shear, translation and affine, as one transform."""

    matrix: tuple[tuple[float, float, float], tuple[float, float, float]]
    """From a pixel's x, y and 1 to the world's x and y."""
    unit: str
    frame_interval: float | None = Field(default=None, gt=0)

    @model_validator(mode="after")
    def _has_an_inverse(self) -> Self:
        if np.linalg.matrix_rank(np.array(self.matrix)[:, :2]) < 2:
            raise ValueError("The matrix flattens the picture to a line. Give each axis a scale.")
        return self


class Trial(Settings):
    """A row of the table of trials."""

    file: str | None = None
    """The recording's name. None stands for every recording."""
    arena: str | None = None
    """None stands for every arena. What an arena's own row says comes first."""
    start: float | None = Field(default=None, ge=0)
    """When measuring begins, from the clip's first frame."""
    length: float | None = Field(default=None, gt=0)
    columns: dict[str, str] = Field(default={})
    """Such as its group and dose."""

    @property
    def title(self) -> str:
        arena = self.arena and f"arena {self.arena}"
        return ", ".join(filter(None, [self.file, arena])) or "every recording"

    @model_validator(mode="after")
    def _leaves_the_batch_its_columns(self) -> Self:
        if taken := [heading for heading in BATCH_COLUMNS if heading in self.columns]:
            raise ValueError(f"The combined tables have a column “{taken[0]}” of their own. Rename yours.")
        return self


class AnalysisSettings(Settings):
    """Places are x and y in pixels. Times are in seconds, or in frames if the clip has no clock."""

    pixel_size: float | None = Field(
        default=None,
        gt=0,
        title="Pixel size",
        description="A pixel's height, in the unit. Unset: as the layer or the file says.",
    )
    arena_size: float | None = Field(
        default=None,
        gt=0,
        title="Arena size",
        description="A round arena's diameter, or another's long side, in the unit. It gives the scale.",
    )
    unit: Unit | None = Field(
        default=None,
        title="Unit",
        description="The unit of the pixel size, the arena size or the ground's points.",
    )
    frame_interval: float | None = Field(
        default=None,
        gt=0,
        title="Frame interval",
        description="The seconds from one frame to the next. Unset: as the layer or the file says.",
    )
    smoothing: int | None = Field(
        default=None,
        ge=0,
        le=1000,
        title="Smoothing",
        description="Over how many frames a path is smoothed before it is measured. With 0, every step "
        "counts, jitter included. Unset: as much as the jitter calls for.",
    )
    rest_speed: float | None = Field(
        default=None,
        gt=0,
        title="Rest speed",
        description="An object that is slower than this is at rest. Set it to compare clips. "
        "Unset: a tenth of the speed at which that object travels.",
    )
    freezing_threshold: float | None = Field(
        default=None,
        gt=0,
        le=1,
        title="Freezing threshold",
        description="An animal is motionless while no more than this share of its pixels changes. "
        "Unset: 0.01. The camera's noise is no change.",
    )
    min_freezing: float = Field(
        default=1,
        ge=0,
        title="Shortest freeze",
        description="An animal freezes if it is motionless for at least so many seconds.",
    )
    contact_distance: float | None = Field(
        default=None,
        ge=0,
        title="Contact distance",
        description="The widest gap between two outlines that counts as contact. "
        "Unset: a tenth of the smaller object's size.",
    )
    time_bin: float = Field(
        default=60,
        gt=0,
        title="Time bin",
        description="The length of each time bin in seconds, or in frames if the clip has no clock.",
    )
    anchor: Literal["auto", "centre", "feet"] = Field(
        default="auto",
        title="Anchor",
        description="The point of an object that is measured. Auto: its feet if the ground is calibrated, "
        "and otherwise its centre.",
    )
    intensity: Literal["auto", "on", "off"] = Field(
        default="auto",
        title="Intensity",
        description="Measure each object's mean in every channel, which reads the clip again. "
        "Auto: for labels and for a still scene in a stack, and not for other video.",
    )
    remove_drift: bool = Field(
        default=False,
        title="Remove drift",
        description="Measure against the background, as if the stage or the camera had stood still.",
    )
    drift_model: Model = Field(
        default="auto",
        title="Drift model",
        description="How the background may move: shift, also turn, also grow, also shear. "
        "Auto: the simplest that fits.",
    )
    ground: tuple[tuple[Point, ...], tuple[Point, ...]] | None = Field(default=None, json_schema_extra=DRAWN)
    """Four or more points of the picture, and their places on the ground in `unit`."""
    placement: Placement | None = Field(default=None, json_schema_extra=DRAWN)
    """Of the napari layer, where that differs from what the file says."""
    zones: dict[str, Polygon] = Field(default={}, json_schema_extra=DRAWN)
    lines: dict[str, Polyline] = Field(default={}, json_schema_extra=DRAWN)
    repeated: tuple[str, ...] = Field(default=(), json_schema_extra=DRAWN)
    """The zones and lines that were drawn in one arena, and hold at the same place in each."""
    nose_zones: tuple[str, ...] = Field(default=(), json_schema_extra=DRAWN)
    """The zones that an animal is in while its nose is."""
    arms: tuple[str, ...] = Field(default=(), json_schema_extra=DRAWN)
    """The zones that are a maze's arms, among which alternations are counted."""
    measures: tuple[Measure, ...] = Field(default=(), json_schema_extra=DRAWN)
    """The groups of columns that are added to the tables."""
    trials: tuple[Trial, ...] = Field(default=(), json_schema_extra=DRAWN)
    drawn_on: tuple[PositiveInt, PositiveInt] | None = Field(default=None, json_schema_extra=DRAWN)
    """The width and height of the picture that the zones, lines and ground belong to, where known."""

    def __hash__(self) -> int:
        return hash(self.model_dump_json(exclude={"zones", "lines", "trials"}))

    @property
    def places(self) -> tuple[object, ...]:
        """All that is drawn on the picture."""
        return self.zones, self.lines, self.ground

    def changed(self, **changes: Any) -> Self:
        """A copy with these changes, which are checked. A zone or line that goes takes its roles with it."""
        fields = {**dict(self), **changes}
        gone = {*self.zones, *self.lines} - {*fields["zones"], *fields["lines"]}
        for role in ROLES:
            if role not in changes:
                fields[role] = [name for name in fields[role] if name not in gone]
        return self.model_validate(fields)

    def overlaid(self, given: Self) -> Self:
        """With all that differs from the defaults in `given`. A scale replaces one of any kind."""
        changes = given.model_dump(exclude_defaults=True)
        is_rescaled = any(name in changes for name in SCALES)
        return self.changed(**(dict.fromkeys(SCALES) if is_rescaled else {}) | changes)

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        n_scales = sum(getattr(self, name) is not None for name in SCALES)
        if n_scales > 1:
            raise ValueError(
                "Give a pixel size, an arena size or points on the ground, and only one of them."
            )
        if self.unit is None and n_scales:
            raise ValueError('A calibration needs its unit, such as "um" or "m".')
        for name, points in (*self.zones.items(), *self.lines.items()):
            if len(set(points)) < 2:
                raise ValueError(f"“{name}” has no length: all its points are the same.")
        for role in ROLES:
            known = [*self.zones, *self.lines] if role == "repeated" else list(self.zones)
            if unknown := [name for name in getattr(self, role) if name not in known]:
                raise ValueError(
                    f"{role} names “{unknown[0]}”, which has not been drawn. Choose from {known}."
                )
        if self.ground is not None and not len(self.ground[0]) == len(self.ground[1]) >= MIN_GROUND_POINTS:
            raise ValueError(
                "The ground needs four or more points in the picture, and a true place for each."
            )
        return self

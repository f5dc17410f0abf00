"""How a result is measured: its calibration, zones and lines. None of it affects what is found."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, PositiveInt, model_validator

from napari_gops.settings import DRAWN, Settings

Point = tuple[float, float]
Polygon = Annotated[tuple[Point, ...], Field(min_length=3)]
Polyline = Annotated[tuple[Point, ...], Field(min_length=2)]
Unit = Literal["nm", "um", "mm", "cm", "m", "inch"]
Model = Literal["auto", "translation", "rigid", "similarity", "affine"]

MIN_GROUND_POINTS = 4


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


class AnalysisSettings(Settings):
    """Places are x and y in pixels. Times are in seconds, or in frames if the clip has no clock."""

    pixel_size: float | None = Field(
        default=None,
        gt=0,
        title="Pixel size",
        description="A pixel's height, in the unit. Unset: as the layer or the file says.",
    )
    unit: Unit | None = Field(
        default=None, title="Unit", description="The unit of the pixel size, or of the ground's points."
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
    drawn_on: tuple[PositiveInt, PositiveInt] | None = Field(default=None, json_schema_extra=DRAWN)
    """The width and height of the picture that the zones, lines and ground belong to, where known."""

    def __hash__(self) -> int:
        return hash(self.model_dump_json(exclude={"zones", "lines"}))

    @property
    def places(self) -> tuple[object, ...]:
        """All that is drawn on the picture."""
        return self.zones, self.lines, self.ground

    def changed(self, **changes: object) -> Self:
        """A copy with these changes, which are checked."""
        return self.model_validate({**dict(self), **changes})

    def overlaid(self, given: Self) -> Self:
        """With all that differs from the defaults in `given`. A scale replaces one of either kind."""
        changes = given.model_dump(exclude_defaults=True)
        is_rescaled = given.pixel_size is not None or given.ground is not None
        return self.changed(**({"pixel_size": None, "ground": None} if is_rescaled else {}) | changes)

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        if self.pixel_size is not None and self.ground is not None:
            raise ValueError("Give a pixel size or points on the ground, not both.")
        if self.unit is None and (self.pixel_size is not None or self.ground is not None):
            raise ValueError('A calibration needs its unit, such as "um" or "m".')
        for name, points in (*self.zones.items(), *self.lines.items()):
            if len(set(points)) < 2:
                raise ValueError(f"“{name}” has no length: all its points are the same.")
        if self.ground is not None and not len(self.ground[0]) == len(self.ground[1]) >= MIN_GROUND_POINTS:
            raise ValueError(
                "The ground needs four or more points in the picture, and a true place for each."
            )
        return self

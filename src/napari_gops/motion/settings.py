"""The settings of motion segmentation."""

from typing import Self

from pydantic import Field, model_validator

from napari_gops.settings import MethodSetting, Settings

MAX_MOTIONS = 64


class TrackerSettings(Settings):
    """All that shapes the tracks. While these stay the same, the tracks can be reused."""

    first_frame: int = Field(
        default=0, ge=0, title="First frame", description="The first frame to track, from 0."
    )
    last_frame: int | None = Field(
        default=None,
        ge=1,
        title="Last frame",
        description="The last frame to track. Unset: the end of the clip.",
    )
    n_features: int = Field(
        default=2300,
        ge=50,
        le=20_000,
        title="Features",
        description="About how many points to follow in each frame. More find smaller objects, more slowly.",
    )
    working_size: int = Field(
        default=640,
        ge=128,
        le=4096,
        title="Working size",
        description="Frames are shrunk to this many pixels on the long side for tracking. "
        "Raise it for very small objects.",
    )
    window: int = Field(
        default=8,
        ge=5,
        le=51,
        title="Patch size",
        description="The width of the patch that is followed around each point, in working pixels. "
        "Raise it for noisy or smooth footage.",
    )
    max_error: float = Field(
        default=0.7,
        ge=0.1,
        le=10,
        title="Return error",
        description="A track ends when following it one frame forward and back misses its start by more "
        "than this many working pixels.",
    )

    @model_validator(mode="after")
    def _spans_two_frames(self) -> Self:
        if self.last_frame is not None and self.last_frame <= self.first_frame:
            raise ValueError("The last frame must come after the first: motion needs at least two frames.")
        return self


class MotionSettings(Settings):
    """How tracks are made and grouped."""

    n_motions: int | None = Field(
        default=None,
        ge=1,
        le=MAX_MOTIONS,
        title="Motions",
        description="How many motions there are, the background included. Unset: found from the data.",
    )
    sensitivity: float = Field(
        default=0.5,
        ge=0,
        le=1,
        title="Sensitivity",
        description="Higher finds fainter and smaller motions; lower keeps only the clear ones.",
    )
    method: MethodSetting = "default"
    tracker: TrackerSettings = TrackerSettings()

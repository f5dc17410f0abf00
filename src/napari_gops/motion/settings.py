"""The settings of motion segmentation."""

from typing import Literal, Self

from pydantic import Field, model_validator

from napari_gops.motion.analysis_settings import AnalysisSettings, Polygon
from napari_gops.motion.reference import Reference
from napari_gops.motion.region import Region
from napari_gops.objects.labelling import MAX_LABEL
from napari_gops.settings import DRAWN, MethodSetting, Settings

Scene = Literal["still", "moving", "rigid"]
FoundBy = Literal["background", "spots", "trained", "labels", "feature tracks"]
Remedy = Literal["teach", "count", "region"]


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

    def frames_of(self, n_frames: int) -> range:
        """The chosen frames of a clip that has so many."""
        chosen = range(n_frames)[self.first_frame : None if self.last_frame is None else self.last_frame + 1]
        if n_frames < 2:
            raise ValueError(f"Motion needs at least two frames, and the clip has {n_frames}.")
        if len(chosen) < 2:
            raise ValueError(f"The clip ends at frame {n_frames - 1}. Choose a first frame before that.")
        return chosen


class MotionSettings(Settings):
    """How tracks are made and grouped, and how the objects are measured."""

    n_motions: int | None = Field(
        default=None,
        ge=1,
        le=MAX_LABEL,
        title="Motions",
        description="How many motions there are, the background included. Unset: found from the data.",
    )
    per_arena: int | None = Field(
        default=None,
        ge=1,
        le=MAX_LABEL,
        title="Per arena",
        description="How many animals each arena holds. Unset: found from the data.",
    )
    sensitivity: float = Field(
        default=0.5,
        ge=0,
        le=1,
        title="Sensitivity",
        description="Higher finds fainter and smaller motions; lower keeps only the clear ones.",
    )
    scene: Literal["auto", "still", "moving", "rigid"] = Field(
        default="auto",
        title="Scene",
        description="Still: a fixed camera or a microscope. Moving: a camera that pans or travels. "
        "Rigid: clean tracks of rigid bodies in one window of time. Auto: chosen from the motion.",
    )
    find_by: Literal["auto", "background", "spots", "feature tracks"] = Field(
        default="auto",
        title="Find by",
        description="Background: what differs from the empty scene. Spots: bright or dark spots, even at "
        "rest. Feature tracks: points that move together. Auto: whichever does best on the clip.",
    )
    outlines: Literal["fast", "sam"] = Field(
        default="fast",
        title="Outlines",
        description="Fast needs no download. SAM is a learned model that draws closer outlines, several "
        "times more slowly, and needs the sam extra.",
    )
    sam_model: str = Field(
        default="facebook/sam2.1-hiera-tiny",
        title="SAM model",
        description="The name of a SAM 2 model on huggingface.co, or a folder that holds one.",
    )
    method: MethodSetting = "default"
    region: Region | None = Field(default=None, title="Region", json_schema_extra=DRAWN)
    """Where objects are looked for. None is the whole picture."""
    arenas: dict[str, Polygon] = Field(default={}, title="Arenas", json_schema_extra=DRAWN)
    """Wells, chambers or fields by name. No object crosses a wall, and nothing outside them counts."""
    reference: Reference | None = Field(default=None, title="Reference", json_schema_extra=DRAWN)
    """The scene that the arenas, region, zones, lines and ground lie on. With it they follow that scene."""
    tracker: TrackerSettings = TrackerSettings()
    analysis: AnalysisSettings = AnalysisSettings()

    def __hash__(self) -> int:
        return hash((self.n_motions, self.region, tuple(sorted(self.arenas)), self.tracker, self.analysis))

    @property
    def n_objects(self) -> int | None:
        return None if self.n_motions is None else self.n_motions - 1

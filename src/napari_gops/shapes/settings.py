"""The settings of shape clustering."""

from typing import Literal

from pydantic import Field

from napari_gops.subspace.settings import ClusterSettings


class ShapeSettings(ClusterSettings):
    """How silhouettes are compared and grouped."""

    outline: Literal["edges", "landmarks"] = Field(
        default="edges",
        title="Outline",
        description="Edges compares outlines at any rotation and size, mirrored or not. Landmarks is the "
        "paper's way: 200 points from a fixed start, which suits only shapes that all stand upright.",
    )
    stretch: float = Field(
        default=0.6,
        ge=0,
        le=1,
        title="Stretch tolerance",
        description="How much of any stretch and shear is taken out before edges are compared. "
        "At 0 a circle and an ellipse differ most; at 1 they are the same.",
    )

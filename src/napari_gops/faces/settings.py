"""The settings of face clustering."""

from typing import Literal

from pydantic import Field

from napari_gops.subspace.settings import ClusterSettings


class FaceSettings(ClusterSettings):
    """How faces are compared and grouped."""

    lighting: Literal["normalised", "plain"] = Field(
        default="normalised",
        title="Lighting",
        description="Normalised takes out shading and shadows before faces are compared. "
        "Plain is the paper's way: the pixels as they are, reduced to 25 dimensions.",
    )
    find_faces: Literal["auto", "yes", "no"] = Field(
        default="auto",
        title="Find faces",
        description="Yes finds and crops the frontal faces in each photo or frame. No takes each image "
        "for a crop of one face. Auto looks at a few of the images, and says if it took them for photos.",
    )
    smallest_face: float = Field(
        default=0.1,
        ge=0.01,
        le=0.9,
        title="Smallest face",
        description="The narrowest face to look for, as a share of the picture's shorter side, and at "
        "least 24 pixels. Halving it takes four times as long.",
    )

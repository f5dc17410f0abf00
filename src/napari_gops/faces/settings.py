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

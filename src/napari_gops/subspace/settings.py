"""What the settings of faces and of shapes share."""

from pydantic import Field

from napari_gops.settings import MethodSetting, Settings

MAX_CLUSTERS = 100


class ClusterSettings(Settings):
    n_clusters: int | None = Field(
        default=None,
        ge=1,
        le=MAX_CLUSTERS,
        title="Clusters",
        description="How many groups to make. Unset: found from the data.",
    )
    method: MethodSetting = "default"

"""What the settings of faces, shapes and features share."""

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
    sensitivity: float = Field(
        default=0.5,
        ge=0,
        le=1,
        title="Sensitivity",
        description="Higher finds more clusters, and lower fewer. It has no effect if the count is given.",
    )
    method: MethodSetting = "default"

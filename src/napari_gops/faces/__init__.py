"""Face crops to observations to clusters (§4.4)."""

from napari_gops.faces.settings import FaceSettings

__all__ = ["FaceSettings"]

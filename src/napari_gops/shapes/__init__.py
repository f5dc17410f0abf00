"""Silhouettes to observations to clusters (§4.3)."""

from napari_gops.shapes.settings import ShapeSettings

__all__ = ["ShapeSettings"]

"""Segmentation of rigid motions among tracks that share one window of time."""

from napari_gops.motion.rigid.correction import refine_rigid
from napari_gops.motion.rigid.segmentation import segment_rigid

__all__ = ["refine_rigid", "segment_rigid"]

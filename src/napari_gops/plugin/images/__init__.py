"""Faces and shapes in napari."""

"""File > Open Sample: faces and shapes that are drawn when asked for."""

from typing import Any


def heads() -> list[Any]:
    from napari_gops.faces.synthetic import render_heads

    images, truth = render_heads()
    return [(images, {"name": "heads", "metadata": {"truth": truth}}, "image")]


def outlines() -> list[Any]:
    from napari_gops.shapes.synthetic import render_outlines

    images, truth = render_outlines()
    return [(images, {"name": "outlines", "metadata": {"truth": truth}}, "image")]

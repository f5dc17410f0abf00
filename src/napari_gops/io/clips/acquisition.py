"""What a file says of how it was recorded, which a copy of its pictures should say too."""

from typing import NamedTuple
from xml.etree.ElementTree import Element, fromstring

import numpy as np

from napari_gops.io.units import PIXEL

BEATS_NAMESPACE = "napari-gops/frames"
BEATS_KEY = "places in the count"
"""Of the OME annotation that keeps the gaps in a clip's numbered frames."""


class Acquisition(NamedTuple):
    unit: str = PIXEL
    """Of its own lengths."""
    times: np.ndarray | None = None
    """Its own, whatever clock a run is given."""
    ome_xml: str = ""
    image_number: int = 0

    def ome_image(self) -> Element | None:
        images = stored_images(fromstring(self.ome_xml)) if self.ome_xml else []
        return images[self.image_number] if self.image_number < len(images) else None


def stored_images(ome: Element) -> list[Element]:
    """Those that have pictures, in the order of tifffile's series."""
    return [image for image in ome.findall("{*}Image") if image.find("{*}Pixels/{*}TiffData") is not None]

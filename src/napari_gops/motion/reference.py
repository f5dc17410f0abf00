"""The picture of the scene that a set-up was drawn on."""

from base64 import b64decode, b64encode
from typing import Self

import numpy as np
from pydantic import Field, PositiveInt

from napari_gops.settings import Settings

LONG_SIDE = 512  # pixels; a match is good to a fraction of one
JPEG_QUALITY = 90


class Reference(Settings):
    """A small grey picture as text, so that it goes wherever the settings go."""

    size: tuple[PositiveInt, PositiveInt]
    """The width and height of the recording, which the picture may be smaller than."""
    jpeg: str = Field(repr=False, min_length=1)
    """In Base64."""

    @classmethod
    def of(cls, picture: np.ndarray, size: tuple[int, int]) -> Self:
        """From an (H, W, 3) picture of a recording of this size."""
        import cv2  # not above, since the settings must load without OpenCV

        grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
        _, encoded = cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
        return cls(size=size, jpeg=b64encode(encoded.tobytes()).decode("ascii"))

    def picture(self) -> np.ndarray:
        import cv2

        try:
            picture = cv2.imdecode(np.frombuffer(b64decode(self.jpeg), np.uint8), cv2.IMREAD_GRAYSCALE)
        except (ValueError, cv2.error):
            picture = None
        if picture is None:
            raise ValueError("The set-up's picture of its scene is damaged. Save the settings again.")
        return picture

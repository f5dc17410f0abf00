"""A frame less the background model, with the camera's drift and the light's changes taken out."""

from typing import NamedTuple

import cv2
import numpy as np

from napari_gops.detection.background.drift import AT_REST
from napari_gops.detection.background.light import Light, fit_light
from napari_gops.detection.background.light_field import with_field
from napari_gops.detection.background.model import distance, largest_channel
from napari_gops.motion.frames import Size

FINEST_BLUR = 0.9  # working pixels; it calms noise and keeps a particle three pixels wide


class View(NamedTuple):
    """How frames are looked at."""

    size: Size
    in_colour: bool
    blur: float = FINEST_BLUR

    def of(self, frame: np.ndarray) -> np.ndarray:
        """(H, W, 1 or 3) uint8, from a grey or RGB frame."""
        if frame.ndim == 3 and not self.in_colour:
            frame = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
        if frame.shape[1::-1] != self.size:
            frame = cv2.resize(frame, self.size, interpolation=cv2.INTER_AREA)
        side = int(4 * self.blur + 1.5) | 1
        return cv2.GaussianBlur(frame, (side, side), self.blur).reshape(*frame.shape[:2], -1)


def grey_of(picture: np.ndarray) -> np.ndarray:
    return picture[..., 0] if picture.shape[2] == 1 else cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)


def as_rgb(colours: np.ndarray) -> np.ndarray:
    """(N, 3) uint8, from (N, 1 or 3) values."""
    return np.broadcast_to(colours.clip(0, 255).round(), (len(colours), 3)).astype(np.uint8)


def eight_bit(scene: np.ndarray) -> np.ndarray:
    return cv2.convertScaleAbs(scene).reshape(scene.shape)


def relit(picture: np.ndarray, light: Light) -> np.ndarray:
    """The picture as it would look in the background model's light."""
    if light.field is not None:
        return eight_bit(picture / light.field)
    if max(abs(light.offset), abs(255 * (light.gain - 1) + light.offset)) < light.gain / 2:
        return picture  # no grey level would change
    lit = cv2.addWeighted(picture, 1 / light.gain, picture, 0, -light.offset / light.gain)
    return lit.reshape(picture.shape)


def warped(picture: np.ndarray, camera: np.ndarray, unseen: np.ndarray, inverse: bool = False) -> np.ndarray:
    """From the background model's place to the frame's, or back. `unseen` fills in what is left over."""
    if camera is AT_REST:
        return picture
    flags = cv2.INTER_LINEAR | (cv2.WARP_INVERSE_MAP * inverse)
    moved = cv2.warpAffine(
        picture, camera, picture.shape[1::-1], unseen.copy(), flags, cv2.BORDER_TRANSPARENT
    )
    return moved.reshape(picture.shape)


def level_in(level: np.ndarray, light: Light, camera: np.ndarray) -> np.ndarray:
    """The level of noise in one frame. Brightening a dim frame brightens its noise."""
    level = warped(level, camera, level)
    if light.field is not None and light.doubt is not None:
        dimmest = largest_channel(1 / light.field)
        return cv2.add(cv2.convertScaleAbs(level * np.maximum(dimmest, 1)), light.doubt)
    return level if light.gain > 0.9 else cv2.convertScaleAbs(level, alpha=1 / light.gain)


class Subtracted(NamedTuple):
    picture: np.ndarray
    """The frame, in the background model's light."""
    residual: np.ndarray
    """(H, W) uint8."""
    light: Light


def subtract(
    picture: np.ndarray, scene: np.ndarray, camera: np.ndarray, is_uneven: bool = False
) -> Subtracted:
    """Both are (H, W, C) uint8. If the clip's light `is_uneven`, a field is fitted however little changed."""
    placed = warped(scene, camera, picture)
    light = with_field(fit_light(picture, placed), picture, placed, is_uneven)
    lit = relit(picture, light)
    # What the frame's light has clipped to black or white cannot be compared past that.
    if light.field is not None:
        expected = np.minimum(warped(scene, camera, lit), eight_bit(255 / light.field))
        return Subtracted(lit, distance(lit, expected), light)
    black, white = relit(np.array([[[0]], [[255]]], np.uint8), light).ravel().tolist()
    rows = scene.reshape(len(scene), -1)
    rows = cv2.max(rows, black) if black else rows
    rows = cv2.min(rows, white) if white < 255 else rows
    expected = warped(rows.reshape(scene.shape), camera, lit)
    return Subtracted(lit, distance(lit, expected), light)

"""From a picture to the silhouette in it, and to the paper's landmarks."""

import cv2
import numpy as np

SPECK = 0.05  # of the largest piece's area
N_LANDMARKS = 200


def foreground(grey: np.ndarray) -> np.ndarray:
    """True on the object, whether it is dark or light. The background is what most of the border shows."""
    levels = ((grey - grey.min()) / np.ptp(grey) * 255).astype(np.uint8)
    light = cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[1] > 0
    border = np.concatenate([light[0], light[-1], light[:, 0], light[:, -1]])
    # An object that is cropped tightly can hold most of the border, but seldom the corners too.
    corners = light[[0, 0, -1, -1], [0, -1, 0, -1]]
    return ~light if border.mean() + corners.mean() > 1 else light


def trimmed(mask: np.ndarray) -> np.ndarray:
    """A mask that is not empty, without its specks and cropped to what is left."""
    pieces = cv2.connectedComponents(_cropped(mask).astype(np.uint8))[1]
    areas = np.bincount(pieces.ravel())[1:]
    return _cropped(np.r_[False, areas >= SPECK * areas.max()][pieces])


def _cropped(mask: np.ndarray) -> np.ndarray:
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return mask[top : top + height, left : left + width]


def landmarks(mask: np.ndarray) -> np.ndarray:
    """A column of Eq. 10: the centred x, then y, of points spaced evenly along the outer contour.

    They run anticlockwise, as OpenCV traces them, from the pixel with the smallest x + y (§4.3).
    """
    contours = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    pixels = max(contours, key=cv2.contourArea)[:, 0]
    pixels = np.roll(pixels, -pixels.sum(1).argmin(), axis=0)
    closed = np.r_[pixels, pixels[:1]] @ [1, 1j]
    travelled = np.r_[0, np.abs(np.diff(closed)).cumsum()]
    points = np.interp(np.linspace(0, travelled[-1], N_LANDMARKS, endpoint=False), travelled, closed)
    points -= points.mean()
    return np.r_[points.real, points.imag]

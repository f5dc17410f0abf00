"""From a picture to the silhouette in it, and to the paper's landmarks."""

import cv2
import numpy as np

SPECK = 0.05  # of the largest piece's area
N_LANDMARKS = 200
STEP_BLUR = 0.7  # pixels; the most that leaves a line of one pixel standing
ROOT_AREA = 100  # pixels; every mask is brought to this size, so that its own size changes nothing
LONGEST_SIDE = 512  # pixels; bounds the cost of a thread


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


def resampled(mask: np.ndarray) -> np.ndarray:
    """uint8, at a standard size, with a margin."""
    scale = min(ROOT_AREA / np.sqrt(mask.sum()), LONGEST_SIDE / max(mask.shape))
    padded: np.ndarray = np.pad(mask, 1).astype(np.float32)
    if scale > 1:  # or the pixels' steps would be enlarged too
        padded = cv2.GaussianBlur(padded, (0, 0), STEP_BLUR)
    size = np.ceil(np.multiply(padded.shape[::-1], scale)).astype(int).tolist()
    coverage = cv2.resize(padded, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    return np.pad(coverage >= min(coverage.max(), 1) / 2, 1).astype(np.uint8)


def standard_frame(mask: np.ndarray, stretch: float) -> tuple[np.ndarray, np.ndarray, float]:
    """The centre, the 2 × 2 map to a standard size, and the pixels in a unit, which is a standard deviation.

    The map takes out the share `stretch` of the silhouette's elongation.
    """
    moments = cv2.moments(mask)
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    spread = np.array([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]])
    variances, axes = np.linalg.eigh(spread / moments["m00"] + np.eye(2) / 12)  # a pixel's own variance
    unit = variances.prod() ** 0.25
    return centre, axes * (variances / unit**2) ** (-stretch / 2) @ axes.T / unit, unit


def outer_contour(mask: np.ndarray) -> np.ndarray:
    """(P, 2) The x and y of the pixels round the largest piece, anticlockwise as OpenCV traces them."""
    contours = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    return max(contours, key=cv2.contourArea)[:, 0]


def spaced_evenly(curve: np.ndarray, count: int) -> np.ndarray:
    """So many points along a closed curve in the complex plane."""
    closed = np.r_[curve, curve[:1]]
    travelled = np.r_[0, np.abs(np.diff(closed)).cumsum()]
    return np.interp(np.linspace(0, travelled[-1], count, endpoint=False), travelled, closed)


def landmarks(mask: np.ndarray) -> np.ndarray:
    """A column of Eq. 10: the centred x, then y, of points spaced evenly along the outer contour.

    They run anticlockwise from the pixel with the smallest x + y (§4.3).
    """
    pixels = outer_contour(mask)
    points = spaced_evenly(np.roll(pixels, -pixels.sum(1).argmin(), axis=0) @ [1, 1j], N_LANDMARKS)
    points -= points.mean()
    return np.r_[points.real, points.imag]

"""The guided filter (He, Sun and Tang, 2010): smoothing that stops at a colour image's edges.

It fits an image, window by window, as a linear function of the colour of an (H, W, 3) float32 guide.
"""

import cv2
import numpy as np

from napari_gops.compiled import compiled

N_MOMENTS = 13  # of the three colours and the image: each one, and every product but the image's square


def guided_filter(guide: np.ndarray, image: np.ndarray, width: int, flatness: float) -> np.ndarray:
    """Colour variance below `flatness` is no edge."""
    return predicted(linear_fits(guide, image, width, flatness), guide)


def linear_fits(guide: np.ndarray, image: np.ndarray, width: int, flatness: float) -> np.ndarray:
    """(H, W, 4) three slopes and an offset, averaged over the windows that hold each pixel."""
    moments, fits = (np.empty((*image.shape, depth), np.float32) for depth in (N_MOMENTS, 4))
    _multiply(guide.ravel(), image.astype(np.float32, copy=False).ravel(), moments.ravel())
    _solve(cv2.blur(moments, (width, width)).ravel(), float(flatness), fits.ravel())
    return cv2.blur(fits, (width, width))


def predicted(fits: np.ndarray, guide: np.ndarray) -> np.ndarray:
    with_ones = cv2.cvtColor(guide, cv2.COLOR_RGB2RGBA)
    return cv2.transform(fits * with_ones, np.ones((1, 4)))


@compiled
def _multiply(guide: np.ndarray, image: np.ndarray, moments: np.ndarray) -> None:
    for pixel in range(len(image)):
        r, g, b, value = guide[3 * pixel], guide[3 * pixel + 1], guide[3 * pixel + 2], image[pixel]
        products = r, g, b, value, r * r, r * g, r * b, g * g, g * b, b * b, r * value, g * value, b * value
        for moment in range(N_MOMENTS):
            moments[N_MOMENTS * pixel + moment] = products[moment]


@compiled
def _solve(means: np.ndarray, flatness: float, fits: np.ndarray) -> None:
    """Each window's ridge regression, by Gaussian elimination."""
    for pixel in range(len(fits) // 4):
        at = N_MOMENTS * pixel
        r, g, b, value = means[at], means[at + 1], means[at + 2], means[at + 3]
        rr, rg, rb = means[at + 4] - r * r + flatness, means[at + 5] - r * g, means[at + 6] - r * b
        rv = means[at + 10] - r * value
        g_on_r, b_on_r = rg / rr, rb / rr
        gg, gb = means[at + 7] - g * g + flatness - g_on_r * rg, means[at + 8] - g * b - g_on_r * rb
        gv = means[at + 11] - g * value - g_on_r * rv
        bb = means[at + 9] - b * b + flatness - b_on_r * rb - gb / gg * gb
        blue = (means[at + 12] - b * value - b_on_r * rv - gb / gg * gv) / bb
        green = (gv - gb * blue) / gg
        red = (rv - rg * green - rb * blue) / rr
        fits[4 * pixel], fits[4 * pixel + 1], fits[4 * pixel + 2] = red, green, blue
        fits[4 * pixel + 3] = value - red * r - green * g - blue * b

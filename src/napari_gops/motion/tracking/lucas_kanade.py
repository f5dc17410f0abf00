"""Pyramidal Lucas–Kanade (Bouguet, 2001) for small patches.

OpenCV's builds two pyramids and differentiates the whole frame on every call, which takes longer than all
the patches do. Here a frame's pyramid is made once, and only the patches are differentiated.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from napari_gops.compiled import vectorised

MAX_STEPS = 10
SETTLED = 0.02  # pixels; a step as short as this is the last
MIN_GRADIENT = 0.01  # squared grey levels a pixel; low, to keep the tracks on smooth objects
LANES = 32  # floats that a vectorised loop takes at once; any left over would go one by one


def pyramid_of(grey: np.ndarray, window: int) -> list[np.ndarray]:
    """The picture and its half, each with room for a patch beyond the edge."""
    border = (window + 2,) * 4
    return [cv2.copyMakeBorder(level, *border, cv2.BORDER_REFLECT_101) for level in (grey, cv2.pyrDown(grey))]


def lucas_kanade(
    before: Sequence[np.ndarray],
    after: Sequence[np.ndarray],
    points: np.ndarray,
    guess: np.ndarray,
    window: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The new positions, and each patch's mean change in grey levels: infinite where it was lost."""
    corner = window + 2 - (window - 1) / 2  # from a point to its patch's first pixel, past the border
    stride = window + 3
    length = -(-window * stride // LANES) * LANES
    rows, columns = np.divmod(np.arange(length, dtype=np.float32), stride)
    in_patch = (np.maximum(rows, columns) < window).astype(np.float32)
    scratch = np.zeros((4, length + 4 * stride + LANES), np.float32)
    change = np.empty(len(points), np.float32)
    for level in reversed(range(len(before))):
        starts, ends = (np.ascontiguousarray(xy / 2**level + corner, np.float32) for xy in (points, guess))
        _align(
            before[level],
            after[level],
            starts,
            ends,
            change,
            np.uint8(window),
            rows,
            columns,
            in_patch,
            *scratch,
        )
        guess = (ends - corner) * 2**level
    return guess, change


@vectorised
def _align(
    before: np.ndarray,
    after: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    change: np.ndarray,
    window: np.uint8,  # unsigned, so that no index needs a test for its sign
    rows: np.ndarray,
    columns: np.ndarray,
    in_patch: np.ndarray,
    pixels: np.ndarray,
    template: np.ndarray,
    slope_x: np.ndarray,
    slope_y: np.ndarray,
) -> None:
    """Move `ends` by Gauss–Newton steps. The last four arrays are scratch.

    A patch's rows lie end to end, so that each sum is one long loop, and `in_patch` is 0 between them.
    """
    row, length = window + 3, len(in_patch)
    last_y, last_x = before.shape[0] - row, before.shape[1] - row
    zero, one = np.float32(0), np.float32(1)
    for point in range(len(starts)):
        change[point] = np.inf
        x, y = starts[point, 0] - one, starts[point, 1] - one  # with a rim, for the slopes
        if not (0 <= x < last_x and 0 <= y < last_y):
            continue
        left, top = np.uint32(x), np.uint32(y)
        for i in range(row):
            for j in range(row):
                pixels[i * row + j] = before[top + i, left + j]
        u, v = x - np.float32(left), y - np.float32(top)
        for i in range(length + LANES * ((2 * row + 1) // LANES + 1)):
            upper = pixels[i] + u * (pixels[i + 1] - pixels[i])
            lower = pixels[i + row] + u * (pixels[i + row + 1] - pixels[i + row])
            template[i] = upper + v * (lower - upper)

        # What is mirrored beyond the picture's edge moves the wrong way, so it has no say.
        first_column, first_row = np.float32(window + 0.5 - x), np.float32(window + 0.5 - y)
        last_column, last_row = np.float32(last_x - 0.5 - x), np.float32(last_y - 0.5 - y)
        xx = xy = yy = zero
        for i in range(length):  # Scharr's kernel
            falling, rising = template[i + 2 * row + 2] - template[i], template[i + 2] - template[i + 2 * row]
            across, down = (
                template[i + row + 2] - template[i + row],
                template[i + 2 * row + 1] - template[i + 1],
            )
            in_width = (columns[i] > first_column) & (columns[i] < last_column)
            weight = in_patch[i] * np.float32(in_width & (rows[i] > first_row) & (rows[i] < last_row))
            dx = weight * (np.float32(3 / 32) * (falling + rising) + np.float32(10 / 32) * across)
            dy = weight * (np.float32(3 / 32) * (falling - rising) + np.float32(10 / 32) * down)
            slope_x[i], slope_y[i] = dx, dy
            xx, xy, yy = xx + dx * dx, xy + dx * dy, yy + dy * dy
        least, determinant = MIN_GRADIENT * window * window, xx * yy - xy * xy
        if xx < least or (xx - least) * (yy - least) < xy * xy:  # the smaller eigenvalue is less
            continue

        x, y, left, top = ends[point, 0], ends[point, 1], np.uint32(last_x), np.uint32(last_y)
        last_dx = last_dy = zero
        for _ in range(MAX_STEPS):
            if not (0 <= x < last_x and 0 <= y < last_y):
                change[point] = np.inf
                break
            if np.uint32(x) != left or np.uint32(y) != top:
                left, top = np.uint32(x), np.uint32(y)
                for i in range(window + 1):
                    for j in range(window + 1):
                        pixels[i * row + j] = after[top + i, left + j]
            u, v = x - np.float32(left), y - np.float32(top)
            along_x = along_y = total = zero
            for i in range(length):
                upper = pixels[i] + u * (pixels[i + 1] - pixels[i])
                lower = pixels[i + row] + u * (pixels[i + row + 1] - pixels[i + row])
                error = upper + v * (lower - upper) - template[i + row + 1]
                along_x, along_y = along_x + error * slope_x[i], along_y + error * slope_y[i]
                total += abs(error) * in_patch[i]
            dx, dy = (xy * along_y - yy * along_x) / determinant, (xy * along_x - xx * along_y) / determinant
            x, y, change[point] = x + dx, y + dy, total / (window * window)
            if dx * dx + dy * dy <= SETTLED * SETTLED:
                break
            if abs(dx + last_dx) < SETTLED / 2 and abs(dy + last_dy) < SETTLED / 2:  # it swings to and fro
                x, y = x - np.float32(0.5) * dx, y - np.float32(0.5) * dy
                break
            last_dx, last_dy = dx, dy
        ends[point, 0], ends[point, 1] = x, y

"""The trunk of each 2D silhouette: what is left without its tail, legs and feelers. Its axis, and its ends.

A pixel's depth is its distance from the edge. The core is all that lies deeper than `THIN` of the greatest
depth, and each of its pixels counts by how much deeper.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from napari_gops.analysis.posture.silhouettes import Silhouettes
from napari_gops.compiled import compiled
from napari_gops.progress import Progress
from napari_gops.spool import release
from napari_gops.threads import on_all_cores

THIN = 0.3  # of the trunk's width; a mouse's tail has about 0.15, and its head 0.5
SNOUT = 3.0  # times the depth of the core's edge: how far a pointed nose may reach beyond the core
SPECK = 0.55  # of the trunk's width; a separate piece that is thinner is bedding or a shadow, and no end
AXIS_CELLS = 120  # a larger silhouette is sampled down towards so many cells, which fix its axis to a degree
END_CELLS = 800  # and so many fix its ends to a fiftieth of its length
BLOCK = 2000  # silhouettes that one core takes at a time
BLOCKS_AT_ONCE = 8  # between two reports of progress


class Trunks(NamedTuple):
    """Lengths are in a pixel's heights, and angles in radians, clockwise from +x, in true proportions."""

    centre: np.ndarray
    """(R, 2)"""
    axis: np.ndarray
    """The direction of one end, which may be the head or the tail."""
    length: np.ndarray
    elongation: np.ndarray
    """The logarithm of the length over the width: 0 for a disc."""
    asymmetry: np.ndarray
    """(R, 3) how much the end that `axis` points to is the narrower, has more thin parts, and has them
    reach farther."""

    def select(self, rows: np.ndarray) -> "Trunks":
        return Trunks(*(column[rows] for column in self))


def find_trunks(silhouettes: Silhouettes, aspect: float, progress: Progress) -> Trunks:
    """`aspect` is a pixel's width over its height."""

    def measure() -> np.ndarray:
        found = np.zeros((len(silhouettes), 8), np.float32)
        return _for_each(_measure_trunks, silhouettes, AXIS_CELLS, aspect, found, progress)

    found = silhouettes.remembered(("trunks", aspect), measure)
    return Trunks(found[:, :2], found[:, 2], found[:, 3], found[:, 4], found[:, 5:])


def find_ends(silhouettes: Silhouettes, facing: np.ndarray, aspect: float, progress: Progress) -> np.ndarray:
    """(R, 2, 2) the pixels of the nose and the tail base, given each one's direction as `Trunks.axis` is."""

    def measure() -> np.ndarray:
        ends = np.zeros((len(silhouettes), 4), np.float32)
        ends[:, 0] = facing
        return _for_each(_measure_ends, silhouettes, END_CELLS, aspect, ends, progress)

    return silhouettes.remembered(("ends", aspect, hash(facing.tobytes())), measure).reshape(-1, 2, 2)


def _for_each(
    kernel: Callable[..., None],
    silhouettes: Silhouettes,
    n_cells: int,
    aspect: float,
    found: np.ndarray,
    progress: Progress,
) -> np.ndarray:
    """Lay a grid over each silhouette, with an empty cell all round, and let the kernel fill in its row."""
    outlines = silhouettes.outlines
    packed = outlines.box, outlines.bitmap_shape, outlines.bitmap_start, outlines.bits
    areas = silhouettes.area
    boxes = silhouettes.box

    def fill(start: int) -> None:
        block = slice(start, start + BLOCK)
        offsets = silhouettes.offsets[start : start + BLOCK + 1]
        firsts = silhouettes.pieces[offsets[:-1]]
        # A whole number of the bitmap's own cells, so that none is sampled more often than its neighbour.
        cell = (outlines.box[firsts, 2:] - outlines.box[firsts, :2]) / outlines.bitmap_shape[firsts, ::-1]
        cell *= np.sqrt(areas[block] / cell.prod(1) / n_cells).clip(min=1).astype(int)[:, None]
        box = boxes[block]
        sides = np.ceil((box[:, 2:] - box[:, :2]) / cell).astype(int) + 2
        grids = np.ascontiguousarray(np.c_[box[:, :2] - 0.5 - cell / 2, cell, sides])
        room = np.empty((2, sides.prod(1).max()), np.float32)
        kernel(packed, silhouettes.pieces, offsets, grids, aspect, room[0], room[1], found[block])

    starts = range(0, len(silhouettes), BLOCK)
    for done in range(0, len(starts), BLOCKS_AT_ONCE):
        progress.report("Measuring bodies", done, len(starts))
        on_all_cores(fill, starts[done : done + BLOCKS_AT_ONCE])
        release(outlines.bits)
    return found


@compiled
def _measure_trunks(
    packed: Any,
    pieces: np.ndarray,
    offsets: np.ndarray,
    grids: np.ndarray,
    aspect: float,
    depth: np.ndarray,
    _: np.ndarray,
    found: np.ndarray,
) -> None:
    for row in range(len(grids)):
        grid = grids[row]
        dx = grid[2] * aspect
        dy = grid[3]
        width = int(grid[4])
        height = int(grid[5])
        _draw(packed, pieces[offsets[row] : offsets[row + 1]], grid, depth)
        thin = THIN * _spread(depth, width, height, dx, dy)
        mass = sum_x = sum_y = sum_xx = sum_xy = sum_yy = 0.0
        for j in range(1, height - 1):
            for i, deep in enumerate(depth[j * width : (j + 1) * width]):
                weight = min(deep - thin, 2 * thin)
                if weight > 0:
                    mass += weight
                    sum_x += weight * i
                    sum_y += weight * j
                    sum_xx += weight * i * i
                    sum_xy += weight * i * j
                    sum_yy += weight * j * j
        x = sum_x / mass
        y = sum_y / mass
        xx = (sum_xx / mass - x * x + 1 / 12) * dx * dx  # a cell has its own spread
        yy = (sum_yy / mass - y * y + 1 / 12) * dy * dy
        xy = (sum_xy / mass - x * y) * dx * dy
        axis = np.arctan2(2 * xy, xx - yy) / 2
        excess = np.hypot(2 * xy, xx - yy)
        major = np.sqrt((xx + yy + excess) / 2)
        minor = np.sqrt((xx + yy - excess) / 2)
        along_x = np.cos(axis) * dx / major
        along_y = np.sin(axis) * dy / major
        count = offset = skew = front = back = core_front = core_back = 0.0
        for j in range(1, height - 1):
            for i, deep in enumerate(depth[j * width : (j + 1) * width]):
                if deep > 0:
                    along = (i - x) * along_x + (j - y) * along_y
                    count += 1
                    offset += along
                    front = max(front, along)
                    back = min(back, along)
                    weight = min(deep - thin, 2 * thin)
                    if weight > 0:
                        skew += weight * along * along * along
                        core_front = max(core_front, along)
                        core_back = min(core_back, along)
        found[row, 0] = (grid[0] + x * grid[2]) * aspect
        found[row, 1] = grid[1] + y * grid[3]
        found[row, 2] = axis
        found[row, 3] = 4 * major + 2 * thin
        found[row, 4] = np.log(major / minor)
        found[row, 5] = skew / mass
        found[row, 6] = offset / count
        found[row, 7] = (front - core_front + back - core_back) / 4


@compiled
def _measure_ends(
    packed: Any,
    pieces: np.ndarray,
    offsets: np.ndarray,
    grids: np.ndarray,
    aspect: float,
    depth: np.ndarray,
    from_core: np.ndarray,
    ends: np.ndarray,
) -> None:
    """Each row of `ends` comes with its direction in the first column."""
    for row in range(len(grids)):
        grid = grids[row]
        dx = grid[2] * aspect
        dy = grid[3]
        width = int(grid[4])
        height = int(grid[5])
        _draw(packed, pieces[offsets[row] : offsets[row + 1]], grid, depth)
        greatest = _spread(depth, width, height, dx, dy)
        _drop_specks(depth, width, height, SPECK * greatest, from_core)
        thin = THIN * greatest
        count = x = y = 0.0
        for cell in range(width * height):
            from_core[cell] = np.inf
            if depth[cell] > thin:
                from_core[cell] = 0
                count += 1
                x += cell % width
                y += cell // width
        _spread(from_core, width, height, dx, dy)
        x /= count
        y /= count
        facing = ends[row, 0]
        for end in range(2):
            cosine = np.cos(facing + end * np.pi)
            sine = np.sin(facing + end * np.pi)
            reach = thin - dy / 2 if end else SNOUT * thin
            # The tip is the mean of the cells that stand out most, since a single one would jitter.
            best = -np.inf
            mass = tip_x = tip_y = 0.0
            for is_averaging in range(2):
                for cell in range(width * height):
                    if depth[cell] > 0 and from_core[cell] <= reach:
                        right = (cell % width - x) * dx
                        down = (cell // width - y) * dy
                        # Distance counts beside direction, so that a head that is turned aside has its tip.
                        out = (right * cosine + down * sine + np.sqrt(right * right + down * down)) / 2
                        best = max(best, out)
                        weight = is_averaging * max(out - best + dy, 0)
                        mass += weight
                        tip_x += weight * right
                        tip_y += weight * down
            ends[row, 2 * end] = grid[0] + (x + tip_x / mass / dx + cosine / 2) * grid[2]
            ends[row, 2 * end + 1] = grid[1] + (y + tip_y / mass / dy + sine / 2) * grid[3]


@compiled
def _drop_specks(depth: np.ndarray, width: int, height: int, least: float, is_kept: np.ndarray) -> None:
    """Empty the cells that are joined to none of the `least` depth."""
    n_cells = width * height
    for cell in range(n_cells):
        is_kept[cell] = depth[cell] >= least
    is_growing = True
    while is_growing:
        is_growing = False
        for way in (1, -1):
            for index in range(n_cells):
                cell = index if way == 1 else n_cells - 1 - index
                if depth[cell] > 0 and not is_kept[cell]:
                    above = cell - way * width
                    if is_kept[cell - way] + is_kept[above - 1] + is_kept[above] + is_kept[above + 1]:
                        is_kept[cell] = 1
                        is_growing = True
    for cell in range(n_cells):
        depth[cell] *= is_kept[cell]


@compiled
def _draw(packed: Any, pieces: np.ndarray, grid: np.ndarray, cells: np.ndarray) -> None:
    """Make the grid's cells infinite on the pieces, and 0 elsewhere.

    A grid is the x and y of its first cell, a cell's width and height, and its numbers of columns and rows.
    """
    box, bitmap_shape, bitmap_start, bits = packed
    width = int(grid[4])
    height = int(grid[5])
    for cell in range(width * height):
        cells[cell] = 0
    for piece in pieces:
        n_rows = bitmap_shape[piece, 0]
        n_columns = bitmap_shape[piece, 1]
        scale_x = n_columns / (box[piece, 2] - box[piece, 0])
        scale_y = n_rows / (box[piece, 3] - box[piece, 1])
        left = (grid[0] + 0.5 - box[piece, 0]) * scale_x + 1e-6  # or rounding picks among two neighbours
        top = (grid[1] + 0.5 - box[piece, 1]) * scale_y + 1e-6
        for j in range(1, height - 1):
            y = top + j * grid[3] * scale_y
            if 0 <= y < n_rows:
                first = 8 * bitmap_start[piece] + int(y) * n_columns
                for i in range(1, width - 1):
                    x = left + i * grid[2] * scale_x
                    if 0 <= x < n_columns:
                        bit = first + int(x)
                        if bits[bit >> 3] & (128 >> (bit & 7)):
                            cells[j * width + i] = np.inf


@compiled
def _spread(cells: np.ndarray, width: int, height: int, dx: float, dy: float) -> float:
    """Give each inner cell its chamfer distance from those that are 0, and return the greatest."""
    diagonal = np.hypot(dx, dy)
    greatest = 0.0
    for way in (1, -1):
        greatest = 0.0
        for j in range(1, height - 1):
            for i in range(1, width - 1):
                cell = j * width + i if way == 1 else (height - j) * width - 1 - i
                if cells[cell] > 0:
                    above = cell - way * width
                    straight = min(cells[cell - way] + dx, cells[above] + dy)
                    slanted = min(cells[above - 1], cells[above + 1]) + diagonal
                    cells[cell] = min(cells[cell], straight, slanted)
                    greatest = max(greatest, cells[cell])
    return greatest

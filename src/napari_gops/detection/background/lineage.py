"""Divisions: an object that appears beside another just as that one shrinks to its size."""

import numpy as np

from napari_gops.detection.background.reidentification import Paths

SHRINKS_TO = 0.8  # of its area at most; daughters have half the volume, and so 0.63 of the area
SISTERS = 1.7  # the most that their areas differ by
REACH = 3  # widths between them


def find_divisions(paths: Paths, area: np.ndarray) -> dict[int, int]:
    """The parent of each daughter. A path that goes on through a division is cut there."""
    if paths.clip.sizes.upright:
        return {}
    parents: dict[int, int] = {}
    window = int(np.ceil(paths.clip.pace))
    newborn = [rows for rows in paths.rows.values() if paths.frame[rows[0]] > paths.clip.span.start + 1]
    for rows in sorted(newborn, key=lambda rows: paths.frame[rows[0]]):
        first, frame = rows[0], paths.frame[rows[0]]
        then = np.arange(*np.searchsorted(paths.frame, [frame - window, frame]))
        apart = np.linalg.norm(paths.position[then] - paths.position[first], axis=1) / paths.width[first]
        for mother in dict.fromkeys(
            paths.identity[then[np.argsort(apart)[: np.sum(apart < REACH)]]].tolist()
        ):
            if mother not in paths.rows:
                continue
            before, after = np.split(
                paths.rows[mother], [np.searchsorted(paths.frame[paths.rows[mother]], frame)]
            )
            if min(len(before), len(after), len(rows)) < window:
                continue
            was, sister, own = (
                np.median(area[part]) for part in (before[-3 * window :], after[:window], rows[:window])
            )
            if max(sister, own) < SHRINKS_TO * was and 1 / SISTERS < sister / own < SISTERS:
                new = int(paths.identity.max()) + 1
                paths.rows[mother], paths.rows[new], paths.identity[after] = before, after, new
                parents |= {new: mother, int(paths.identity[first]): mother}
                break
    return parents

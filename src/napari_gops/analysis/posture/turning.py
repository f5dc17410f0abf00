"""How fast a heading turns, without its jitter and its flips."""

import numpy as np
import pandas as pd

from napari_gops.arrays import MAD_TO_SIGMA
from napari_gops.compiled import compiled

FLIP = 150  # degrees; a greater turn from one frame to the next is an exchange of head and tail
SLACK = 2.0  # times the jitter's σ, by which a heading may waver to either side without turning
END_SLACK = 0.5  # pixels, by which the end of an outline wavers however quiet the camera is


def turning_rates(
    heading: np.ndarray, times: np.ndarray, stretch: np.ndarray, length: np.ndarray
) -> np.ndarray:
    """Degrees in a unit of time, clockwise: the mean of the steps into and out of each row.

    Each `stretch` is a number for one object's unbroken run of rows. A `heading` may be NaN, as may the
    body's `length` in pixels.
    """
    turns = (np.diff(heading, prepend=np.nan) + 180) % 360 - 180
    turns = np.where(np.abs(turns) > FLIP, turns - np.copysign(180, turns), turns)
    turns[np.diff(stretch, prepend=-1) != 0] = np.nan
    # The change of the turn's change has 20 times the jitter's variance, and little of any real turn.
    jerks = np.abs(turns - 2 * np.roll(turns, 1) + np.roll(turns, 2))
    usual = pd.DataFrame({"jerk": jerks, "length": length}).groupby(stretch).transform("median")
    jitter = MAD_TO_SIGMA * usual["jerk"].to_numpy() / np.sqrt(20)
    slack = np.nan_to_num(np.fmax(SLACK * jitter, np.degrees(END_SLACK / usual["length"].to_numpy().clip(1))))
    angles = np.nancumsum(turns)
    follows = np.isfinite(turns)
    # One that is dragged forwards in time lags by as much as one that is dragged backwards leads.
    lagging = _dragged(angles, follows, slack)
    leading = _dragged(angles[::-1].copy(), np.roll(follows, -1)[::-1].copy(), slack[::-1].copy())[::-1]
    steps = np.diff(lagging + leading, prepend=np.nan) / 2
    into = steps / np.where(follows, np.diff(times, prepend=np.nan), np.nan)
    out = np.roll(into, -1)
    return (np.fmin(into, out) + np.fmax(into, out)) / 2


@compiled
def _dragged(angles: np.ndarray, follows: np.ndarray, slack: np.ndarray) -> np.ndarray:
    """An angle that stays as it is until the given one is more than `slack` away."""
    dragged = angles.copy()
    for row in range(1, len(angles)):
        if follows[row]:
            dragged[row] = min(max(dragged[row - 1], angles[row] - slack[row]), angles[row] + slack[row])
    return dragged

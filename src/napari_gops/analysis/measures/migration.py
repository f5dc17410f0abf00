"""How cells and particles wander: mean squared displacement, turning and the time between divisions."""

import numpy as np
import pandas as pd

from napari_gops.analysis.lineage import cycle_times, generations
from napari_gops.analysis.rows import Columns, Rows
from napari_gops.analysis.spans import Spans
from napari_gops.objects.outlines import keys_of
from napari_gops.progress import Progress

MAX_LAG = 100  # frames
DIFFUSION_LAGS = 4  # later lags rest on few independent steps, and add more noise than they remove
EXPONENT_LAGS = 10  # a decade, which is the least that shows a power law
TRUSTED_SHARE = 0.25  # of a path's length; a longer lag fits into it too few times to be trusted


def mean_squared_displacement(table: pd.DataFrame, max_lag: int, progress: Progress) -> pd.DataFrame:
    """A row for each motion and lag, averaged over every pair of its rows that lie so many frames apart.

    `table` has motion, frame, time, x, y and perhaps z, sorted by motion and then by frame. No pair spans
    two values of `stretch`, if that is a column.
    """
    motions, owner = np.unique(table["motion"], return_inverse=True)
    keys = keys_of(np.asarray(table.get("stretch", owner)), table["frame"].to_numpy())
    places = _places_in(table)
    times = table["time"].to_numpy(float)
    longest = min(max_lag, int(np.ptp(table["frame"])) if len(table) else 0)
    counts, squares, elapsed = np.zeros((3, len(motions), longest))
    for lag in range(1, longest + 1):
        progress.report("Measuring displacements", lag, longest)
        later = np.searchsorted(keys, keys + lag).clip(max=len(keys) - 1)
        earlier = np.flatnonzero(keys[later] == keys + lag)
        later = later[earlier]
        own = owner[earlier]
        counts[:, lag - 1] = np.bincount(own, minlength=len(motions))
        squares[:, lag - 1] = np.bincount(
            own, np.square(places[later] - places[earlier]).sum(1), len(motions)
        )
        elapsed[:, lag - 1] = np.bincount(own, times[later] - times[earlier], len(motions))
    found = np.nonzero(counts)
    return pd.DataFrame(
        {
            "motion": motions[found[0]],
            "lag": (elapsed[found] / counts[found]).round(9),  # so that equal lags of two objects are equal
            "msd": squares[found] / counts[found],
            "n": counts[found].astype(int),
            "lag_frames": found[1] + 1,
        }
    )


def diffusion(msd: pd.DataFrame, n_axes: int) -> pd.DataFrame:
    """Each motion's D in msd = 2 n D lag + offset, and its exponent in msd ∝ lag ** exponent.

    The offset takes up the error of each place, which would otherwise pass for diffusion.
    """
    n_steps = msd.groupby("motion")["n"].transform("max")
    trusted = msd[msd["lag_frames"] <= TRUSTED_SHARE * n_steps]
    first = trusted[trusted["lag_frames"] <= DIFFUSION_LAGS]
    decade = trusted[(trusted["lag_frames"] <= EXPONENT_LAGS) & (trusted["msd"] > 0)]
    slopes = _slopes(first["motion"], first["lag"], first["msd"])
    return pd.DataFrame(
        {
            "diffusion_coefficient": slopes.clip(lower=0) / (2 * n_axes),
            "msd_exponent": _slopes(decade["motion"], np.log(decade["lag"]), np.log(decade["msd"])),
        }
    )


def turning_angles(table: pd.DataFrame) -> np.ndarray:
    """Degrees from the step into each row to the step out of it: clockwise on screen, or unsigned in 3D.

    `table` is as for `mean_squared_displacement`. A step over a gap, or of no length, has no direction.
    """
    keys = keys_of(np.asarray(table.get("stretch", table["motion"])), table["frame"].to_numpy())
    places = _places_in(table)
    out = np.roll(places, -1, axis=0) - places
    out[(np.roll(keys, -1) != keys + 1) | ~out.any(axis=1)] = np.nan
    into = np.roll(out, 1, axis=0)
    if places.shape[1] == 2:
        sine = into[:, 0] * out[:, 1] - into[:, 1] * out[:, 0]
    else:
        sine = np.linalg.norm(np.cross(into, out), axis=1)
    return np.degrees(np.arctan2(sine, (into * out).sum(1)))


def table(rows: Rows, max_lag: int | None) -> pd.DataFrame:
    if max_lag is not None and max_lag < 1:
        raise ValueError(f"The longest lag must be at least 1 frame, and not {max_lag}.")
    walks = _walks(rows).dropna()
    msd = mean_squared_displacement(walks, max_lag or MAX_LAG, rows.progress)
    return rows.table(msd.pop("motion").to_numpy(), {str(name): msd[name].to_numpy() for name in msd})


def of_rows(rows: Rows) -> Columns:
    return {"turning_angle": turning_angles(_walks(rows))}


def of_spans(rows: Rows, spans: Spans, columns: Columns) -> Columns:
    walks = _walks(rows)
    walks["motion"] = spans.of_row
    walks["stretch"] += spans.of_row
    msd = mean_squared_displacement(walks.dropna(), EXPONENT_LAGS, rows.progress)
    fits = diffusion(msd, rows.places.shape[1]).reindex(range(len(spans)))
    whole = rows.bodies.objects
    labels, firsts = np.unique(whole.motion, return_index=True)
    births = dict(zip(labels.tolist(), rows.clock[whole.frame[firsts]].tolist(), strict=True))
    depths = generations(rows.parents)
    cycles = cycle_times(rows.parents, births)
    motions = rows.objects.motion[spans.firsts].tolist()
    return {
        **{str(name): fits[name].to_numpy() for name in fits},
        "mean_turning_angle": spans.mean(np.abs(columns["turning_angle"])),
        "persistence": spans.mean(np.cos(np.radians(columns["turning_angle"]))),
        "generation": np.array([depths.get(motion, 0) for motion in motions], int),
        "cycle_time": np.array([cycles.get(motion, np.nan) for motion in motions], float),
    }


def _walks(rows: Rows) -> pd.DataFrame:
    """The places as they were found, without those that are guesses. A dropped frame keeps its number."""
    intervals = np.diff(rows.clock)
    beats = np.r_[0, np.cumsum(np.maximum(1, np.rint(intervals / np.median(intervals))))].astype(int)
    places = np.where(rows.objects.inferred[:, None], np.nan, rows.steady_places)
    return pd.DataFrame(
        {
            "motion": rows.objects.motion,
            "stretch": rows.paths.stretch,
            "frame": beats[rows.objects.frame],
            "time": rows.times,
            **dict(zip("xyz", places.T, strict=False)),
        }
    )


def _places_in(table: pd.DataFrame) -> np.ndarray:
    return table[[axis for axis in "xyz" if axis in table]].to_numpy(float)


def _slopes(motion: pd.Series, x: pd.Series, y: pd.Series) -> pd.Series:
    """Of each motion's least-squares line. NaN with fewer than two points."""
    x = x - x.groupby(motion).transform("mean")
    return (x * y).groupby(motion).sum() / (x * x).groupby(motion).sum().replace(0, np.nan)

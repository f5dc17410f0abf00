"""Objects among each other: neighbours, contact, polarisation and spread. Only those of one arena meet."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from napari_gops.analysis.measures.contact import touching_rows
from napari_gops.analysis.rows import Columns, Rows
from napari_gops.analysis.spans import Spans
from napari_gops.objects.outlines import keys_of


def nearest_neighbours(places: np.ndarray, group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the distance to the nearest other row of its group, and that row. NaN and −1 if alone."""
    distance = np.full(len(places), np.nan)
    neighbour = np.full(len(places), -1)
    known = np.flatnonzero(np.isfinite(places).all(axis=1))
    if len(known) < 2:
        return distance, neighbour
    # One more axis puts the groups farther apart than any two places, so that one tree serves them all.
    reach = 1 + np.linalg.norm(np.ptp(places[known], axis=0))
    points = np.c_[places[known], 2 * reach * group[known]]
    gaps, found = KDTree(points).query(points, k=2, distance_upper_bound=reach)
    (paired,) = np.nonzero(np.isfinite(gaps[:, 1]))
    other = np.where(found[paired, 1] == paired, found[paired, 0], found[paired, 1])  # two may share a place
    distance[known[paired]] = gaps[paired, 1]
    neighbour[known[paired]] = known[other]
    return distance, neighbour


def polarisation(directions: np.ndarray, group: np.ndarray) -> np.ndarray:
    """For each group, the length of the mean of its unit vectors: 1 if all point one way. It needs two."""
    by_group = pd.DataFrame(directions).groupby(group)
    return np.where(by_group[0].count() > 1, np.linalg.norm(by_group.mean(), axis=1), np.nan)


def spread(places: np.ndarray, group: np.ndarray) -> np.ndarray:
    """For each group, the mean distance of its members from their centroid. It needs two."""
    offsets = places - pd.DataFrame(places).groupby(group).transform("mean").to_numpy()
    distances = pd.Series(np.linalg.norm(offsets, axis=1)).groupby(group)
    return np.where(distances.count() > 1, distances.mean(), np.nan)


def of_rows(rows: Rows) -> Columns:
    group = rows.meetings
    distance, neighbour = nearest_neighbours(rows.places, group)
    in_contact = np.zeros(len(group), bool)
    in_contact[touching_rows(rows, group).ravel()] = True
    return {
        "nearest_neighbour": pd.arrays.IntegerArray(
            rows.objects.motion[neighbour].astype(int), neighbour < 0
        ),
        "nearest_neighbour_distance": distance,
        "in_contact": in_contact,
        "polarisation": polarisation(_directions(rows), group)[group],
        "spread": spread(rows.places, group)[group],
    }


def of_spans(rows: Rows, spans: Spans, columns: Columns) -> Columns:
    return {
        "mean_nearest_neighbour_distance": spans.mean(columns["nearest_neighbour_distance"]),
        "contact_time": spans.sum_at(columns["in_contact"], rows.durations),
        "mean_polarisation": spans.mean(columns["polarisation"]),
        "mean_spread": spans.mean(columns["spread"]),
    }


def collective(rows: Rows) -> pd.DataFrame:
    group = rows.meetings
    firsts = np.unique(group, return_index=True)[1]
    distance, _ = nearest_neighbours(rows.places, group)
    columns = {
        "frame": rows.objects.frame[firsts],
        "time": rows.times[firsts],
        "n_objects": np.bincount(group),
        "polarisation": polarisation(_directions(rows), group),
        "spread": spread(rows.places, group),
        "nearest_neighbour_distance": pd.Series(distance).groupby(group).mean().to_numpy(),
    }
    return rows.table_of_arenas(rows.arena_index(rows.objects.motion[firsts]), columns)


def contacts(rows: Rows) -> pd.DataFrame:
    objects = rows.objects
    one, other = touching_rows(rows, rows.meetings).T
    pair = keys_of(objects.motion[one], objects.motion[other])
    order = np.lexsort((objects.frame[one], pair))
    one = one[order]
    other = other[order]
    pair = pair[order]
    _, firsts, owner = np.unique(pair, return_index=True, return_inverse=True)
    begins = (np.diff(pair, prepend=-1) != 0) | (np.diff(objects.frame[one], prepend=-2) != 1)
    is_guess = objects.inferred[one] | objects.inferred[other]
    columns = {
        "other": objects.motion[other[firsts]],
        "other_name": rows.names(objects.motion[other[firsts]]),
        "contact_time": np.bincount(owner, rows.durations[one]),
        "inferred_contact_time": np.bincount(owner, rows.durations[one] * is_guess),
        "contact_bouts": np.bincount(owner[begins]),
        "contact_latency": rows.since_start[one[firsts]],
    }
    return rows.table(objects.motion[one[firsts]], columns)


def _directions(rows: Rows) -> np.ndarray:
    """Unit vectors along the heading or, without one, along the step. NaN for what is hidden."""
    lengths = np.linalg.norm(rows.paths.shift, axis=1, keepdims=True)
    directions = rows.paths.shift / np.where(lengths > 0, lengths, np.nan)
    directions[rows.resting] = np.nan
    if directions.shape[1] == 2:
        facing = rows.bodies.facing[rows.kept]
        facing = rows.calibration.places(rows.paths.pixels + facing) - rows.steady_places
        facing /= np.linalg.norm(facing, axis=1, keepdims=True)
        directions = np.where(np.isnan(facing), directions, facing)
    return np.where(rows.objects.inferred[:, None], np.nan, directions)

import numpy as np

from napari_gops.motion.masks.barriers import barrier_distance, barrier_evidence


def test_along_a_line_the_barrier_is_the_range_so_far():
    colours = np.random.default_rng(0).uniform(0, 100, (1, 50, 3)).astype(np.float32)
    ranges = np.maximum.accumulate(colours, 1) - np.minimum.accumulate(colours, 1)
    np.testing.assert_allclose(barrier_distance(colours, np.arange(50)[None] == 0), ranges.sum(2), atol=1e-3)


def test_a_plume_that_fades_into_the_sky_is_not_the_body_that_it_trails_from():
    rows, columns = np.indices((60, 120))
    body = (abs(rows - 30) < 15) & (abs(columns - 85) < 15)
    plume = (abs(rows - 30) < 6) & (columns > 30) & (columns <= 70)
    shade = np.where(body, 20, 100 + 20 * np.exp(-np.square((rows - 30) / 8)) * (columns <= 70))
    evidence = barrier_evidence(np.dstack([shade] * 3).astype(np.float32), body | plume, reach=4)
    assert np.median(evidence[body]) > 1 and np.median(evidence[plume]) < -1

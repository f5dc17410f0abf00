"""The part of each observation's velocity that nearness to a travelling camera cannot explain."""

import numpy as np

from napari_gops.motion.moving.observations import Observations

NEAREST_SCENERY = 4  # times the background's flow, added to it

FLANK = 0.5  # of the way from the centre to each side
MIN_FLOW = 0.2  # pixels a frame; slower tracks point nowhere
OFF_COURSE = 0.35  # the sine of the angle within which a track streams along with the scenery
STREAMING_SHARE = 0.35  # of the tracks on each flank
N_REFITS = 4


def beyond_parallax(seen: Observations) -> np.ndarray:
    """The speed relative to the background, less what depth could account for."""
    # Scenery whose foot is out of the frame outruns the background in the background's own direction.
    sideways = _off_ray(seen.velocity, seen.camera_velocity, NEAREST_SCENERY)
    speed = np.where(seen.at_border, sideways, seen.speed)
    flow = seen.velocity + seen.camera_velocity
    for here in np.split(np.arange(len(seen)), seen.key_starts[1:]):
        course = _streaming_course(seen.position[here], seen.place[here, 0], flow[here])
        if course is not None:
            off_course = _off_ray(flow[here], course, np.inf) - OFF_COURSE * np.linalg.norm(
                flow[here], axis=1
            )
            speed[here] = np.clip(off_course, 0, speed[here])
    return speed


def _off_ray(vectors: np.ndarray, rays: np.ndarray, longest: float) -> np.ndarray:
    """The distance of each vector from the multiples of its ray, from 0 to `longest` times."""
    along = np.einsum("nd,nd->n", vectors, rays) / (np.einsum("nd,nd->n", rays, rays) + 1e-6)
    return np.linalg.norm(vectors - along.clip(0, longest)[:, None] * rays, axis=1)


def _streaming_course(position: np.ndarray, across: np.ndarray, flow: np.ndarray) -> np.ndarray | None:
    """If the camera travels along its line of sight, the direction in which scenery streams at each place.

    That is along the epipolar lines, which meet in the frame. Both flanks must show it, or one body that
    approaches a still camera would pass for scenery.
    """
    speed = np.linalg.norm(flow, axis=1)
    telling = (np.abs(across) > FLANK) & (speed > MIN_FLOW)
    flanks = across < -FLANK, across > FLANK
    if position.shape[1] != 2 or any(telling[side].sum() <= STREAMING_SHARE * side.sum() for side in flanks):
        return None
    points, heading = (np.asfortranarray(rows.compress(telling, axis=0)) for rows in (position, flow))
    heading /= speed[telling, None]
    normal, weights = heading[:, ::-1] * [1, -1], np.ones(len(points))
    for _ in range(N_REFITS):
        weighted = normal.T * weights
        epipole = np.linalg.lstsq(weighted @ normal, weighted @ (normal * points).sum(1))[0]
        outward = points - epipole
        outward /= np.linalg.norm(outward, axis=1, keepdims=True) + 1e-6
        weights = 1 / (1 + ((normal * outward).sum(1) / OFF_COURSE) ** 2) ** 2
    alignment = (heading * outward).sum(1)
    sense = np.sign(weights @ alignment)
    streams = sense * alignment > np.sqrt(1 - OFF_COURSE**2)
    between_flanks = abs(epipole[0]) < np.abs(points[:, 0]).min()
    if between_flanks and all(streams[side[telling]].sum() > STREAMING_SHARE * side.sum() for side in flanks):
        return sense * (position - epipole)
    return None

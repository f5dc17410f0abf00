"""A box or a plate that lies in a room, and may be moved in it."""

import av
import cv2
import numpy as np
from scipy.ndimage import gaussian_filter

import napari_gops as gops

SIZE = 480, 360
BOX = np.array([(130, 80), (350, 80), (350, 280), (130, 280)], float)
CENTRE = np.array([(200, 140), (280, 140), (280, 220), (200, 220)], float)


def grain(seed, coarseness, size=SIZE):
    noise = gaussian_filter(np.random.default_rng(seed).normal(size=size[::-1]), coarseness)
    return noise / noise.std()


def pose(shift=(0, 0), turn=0, zoom=1):
    """(2, 3), about the picture's middle."""
    matrix = cv2.getRotationMatrix2D((SIZE[0] / 2, SIZE[1] / 2), -turn, zoom)
    matrix[:, 2] += shift
    return matrix


def placed(points, matrix):
    return np.asarray(points) @ matrix[:, :2].T + matrix[:, 2]


def box(floor=190, bedding=0, seed=0):
    """Its picture, which is NaN round it."""
    picture = np.full(SIZE[::-1], np.nan)
    picture[72:289, 122:359] = 70
    picture[80:281, 130:351] = (floor + bedding * grain(seed, 1.5))[80:281, 130:351]
    return picture


def wells(n_rows, n_columns):
    return gops.arena_grid((75, 70, 405, 290), n_rows, n_columns, is_round=True)


def plate(n_rows, n_columns):
    picture = np.full(SIZE[::-1], 90, np.uint8)
    for well in wells(n_rows, n_columns).values():
        inner = well.mean(0) + 0.85 * (well - well.mean(0))
        cv2.fillPoly(picture, [(16 * inner).round().astype(np.int32)], 200, cv2.LINE_AA, 4)
    return picture.astype(float)


def view(thing, matrix, *, clutter=0, gain=1, slope=0, animal=None, noise=2, seed=0):
    """The thing at this pose, in a room that stays, under light that may fall off to one side."""
    cover = cv2.warpAffine(np.isfinite(thing).astype(float), matrix, SIZE, borderMode=cv2.BORDER_REPLICATE)
    picture = cv2.warpAffine(np.nan_to_num(thing), matrix, SIZE, borderMode=cv2.BORDER_REPLICATE)
    picture += (1 - cover) * (130 + clutter * np.sign(grain(99, 6)))
    if animal is not None:
        cv2.ellipse(picture, animal, (22, 10), 30, 0, 360, 25, -1)
    light = gain * (1 - slope * np.linspace(0, 1, SIZE[0]))
    picture = picture * light + np.random.default_rng(seed).normal(0, noise, picture.shape)
    return picture.clip(0, 255).astype(np.uint8)


N_FRAMES = 30
STEP = 6  # pixels a frame, so that the centre zone takes 80 / 6 frames to cross


def film(path, thing, matrix, row=180):
    """An animal crosses the box from left to right along this row, at 10 frames a second."""
    still = view(thing, matrix, noise=0)
    frames = []
    for frame in range(N_FRAMES):
        x, y = placed([(153 + STEP * frame, row)], matrix)[0]
        frames.append(cv2.circle(still.copy(), (round(x), round(y)), 9, 25, -1, cv2.LINE_AA))
    noisy = frames + np.random.default_rng(0).normal(0, 1, (N_FRAMES, *still.shape))
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 10, {"crf": "16", "preset": "ultrafast"})
        stream.width, stream.height = SIZE
        for frame in noisy.clip(0, 255).astype(np.uint8):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray")))
        container.mux(stream.encode())


def film_open_fields(folder):
    """a and b cross the centre, and c walks past it. b's box lies aside, and c's is another rig."""
    film(folder / "a.mp4", box(), pose())
    film(folder / "b.mp4", box(), pose((12, 50)))
    film(folder / "c.mp4", np.where(np.indices(SIZE[::-1])[0] < 30, 60.0, 190.0), pose(), row=110)
    return folder

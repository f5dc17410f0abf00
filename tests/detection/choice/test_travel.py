import cv2
import numpy as np
import pytest
from clips import texture
from scenes import HEIGHT, WIDTH, Thing, film, shifted, steady

import napari_gops as gops
from napari_gops.detection.choice.travel import streams_past

BACKDROP = texture(2 * HEIGHT, 3 * WIDTH, 0)


def greys(frames):
    return [cv2.cvtColor(np.uint8(frame), cv2.COLOR_RGB2GRAY) for frame in frames]


def seen_at(places):
    return np.uint8([shifted(BACKDROP, place, cv2.BORDER_REFLECT) for place in places])


def from_a_train(n_frames):
    """Five bands of scenery, of which the nearer pass faster."""
    bands = np.array_split(np.arange(HEIGHT), 5)
    views = [seen_at([(-speed * frame, 0) for frame in range(n_frames)]) for speed in range(1, 6)]
    return np.concatenate([view[:, rows] for view, rows in zip(views, bands, strict=True)], axis=1)


def herd(n_frames):
    """Textured animals that walk together over a plain floor."""
    is_animal = np.zeros((2 * HEIGHT, 3 * WIDTH, 1), np.uint8)
    for x in range(0, 3 * WIDTH, 80):
        for y in range(30, 2 * HEIGHT, 60):
            cv2.ellipse(is_animal, (x + y, y), (30, 19), 0, 0, 360, 1, -1)
    field = np.where(is_animal, 0.6 * BACKDROP, 220)
    return np.uint8([shifted(field, (-3 * frame, 0)) for frame in range(n_frames)])


def swarm(n_frames):
    """Patches of texture that fill the picture, and each go their own way."""
    steps = np.random.default_rng(0).uniform(-1.5, 1.5, (HEIGHT // 20, WIDTH // 20, 2)).astype(np.float32)
    steps = cv2.resize(steps, (WIDTH, HEIGHT), interpolation=cv2.INTER_NEAREST)
    grid = np.dstack(list(np.indices((HEIGHT, WIDTH), np.float32)[::-1])) + 20
    return [cv2.remap(BACKDROP, grid + frame * steps, None, cv2.INTER_LINEAR) for frame in range(n_frames)]


def test_scenery_streams_past_in_a_pan_and_under_parallax():
    assert streams_past(greys(seen_at([(-0.5 * frame, 0) for frame in range(6)])))
    assert streams_past(greys(from_a_train(6)))


@pytest.mark.parametrize(
    "frames",
    [
        lambda: film([Thing(2, (90, 70), steady(30, 60, 3))], 6)[0],
        lambda: seen_at([(0, 0), (3, -2), (-2, 1), (2, 2), (-1, -3), (3, 1)]),
        lambda: herd(6),
        lambda: swarm(6),
        lambda: np.zeros((6, 3, 2, 3)),
    ],
    ids=["at rest", "shake", "herd", "swarm", "tiny"],
)
def test_it_does_not_before_a_fixed_camera(frames):
    assert not streams_past(greys(frames()))


def test_a_travelling_camera_needs_no_background_model_even_under_a_wide_sky():
    frames = from_a_train(24)
    frames[:, : HEIGHT // 2] = np.linspace(255, 170, HEIGHT // 2)[:, None, None]
    stages = set()
    result = gops.segment_video(frames, progress=gops.Progress(lambda stage, *_: stages.add(stage)))
    assert (result.scene, result.found_by) == ("moving", "feature tracks")
    assert "Looking at the scene" not in stages

"""Label images of balls whose true identities are known."""

import numpy as np

N_FRAMES = 12
BIRTH = 6
MOTHER, DAUGHTER, SISTER, RUNNER, RESTER = range(1, 6)


def true_labels(depth=None):
    """One cell divides, one runs and one rests. In 3D the runner sinks, and planes are 2 pixels apart."""
    z, y, x = np.indices((depth or 1, 64, 96))
    middle = ((depth or 1) - 1) / 2
    labels = np.zeros((N_FRAMES, *z.shape), np.uint16)
    for frame in range(N_FRAMES):
        apart = 6 + frame - BIRTH
        balls = {RUNNER: (12 + 3 * frame, 52, 6), RESTER: (82, 14, 6)}
        if frame < BIRTH:
            balls[MOTHER] = (36, 24, 7)
        else:
            balls |= {DAUGHTER: (36 - apart, 24, 5), SISTER: (36 + apart + 1, 24, 5)}
        for name, (across, down, radius) in balls.items():
            sunk = (frame - BIRTH) / 4 if name == RUNNER and (depth or 1) > 8 else 0
            distances = (x - across) ** 2 + (y - down) ** 2 + (2 * (z - middle - sunk)) ** 2
            labels[frame][distances <= radius**2] = name
    return labels if depth else labels[:, 0]


def renumbered(labels):
    """Afresh in each frame, as a segmenter gives them."""
    rng = np.random.default_rng(0)
    return np.array([np.r_[0, 1 + rng.permutation(200)].astype(labels.dtype)[frame] for frame in labels])


def motion_of(result, truth):
    """Each true cell's one motion. Fails unless the masks are exactly the truth under other numbers."""
    masks = np.asarray(result.masks)
    pairs = np.unique(np.c_[truth.ravel(), masks.ravel()][(truth + masks).ravel() > 0], axis=0)
    assert pairs.all() and len(pairs) == len(set(pairs[:, 0])) == len(set(pairs[:, 1]))
    return dict(pairs.tolist())

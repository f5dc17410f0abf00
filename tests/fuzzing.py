"""Seeded damage to files."""

import numpy as np


def damaged(data, count):
    """Copies that are cut short, or have bytes changed, dropped or repeated."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        at, length = int(rng.integers(len(data))), int(rng.integers(1, 9))
        yield [
            data[:at],
            data[:at] + rng.bytes(length) + data[at + length :],
            data[:at] + bytes([rng.choice(list(b'0123456789-.,;"e\n'))]) + data[at + 1 :],
            data[:at] + data[at + length :],
            data[: at + length] + data[at:],
        ][rng.integers(5)]

"""One colour for each label, the same in every layer, plot and export."""

import numpy as np
from numpy.typing import ArrayLike

_GREY = "999999"
# Okabe and Ito's colour-blind-safe set, then colours from Paul Tol's muted and light sets.
_PALETTE = "56B4E9 E69F00 009E73 F0E442 CC79A7 D55E00 0072B2 882255 BBCC33 332288 FFAABB 117733 99DDFF 999933"
_SHADES = np.array([0.0, 0.5, -0.4, 0.25, -0.2])  # each later round is mixed with white (+) or black (-)


def _table() -> np.ndarray:
    grey, *base = np.frombuffer(bytes.fromhex(_GREY + _PALETTE), np.uint8).reshape(-1, 3)
    shades = _SHADES[:, None, None]
    rounds = np.array(base) * (1 - np.abs(shades)) + 255 * shades.clip(min=0)
    return np.vstack([grey, *rounds]).round().astype(np.uint8)


_TABLE = _table()
N_COLOURS = len(_TABLE) - 1
"""After so many labels the colours repeat."""


def label_rgb(labels: ArrayLike) -> np.ndarray:
    """(..., 3) uint8. Label 0 is grey, and the first 70 others all differ."""
    labels = np.asarray(labels, dtype=np.intp)
    return _TABLE.take(np.where(labels > 0, (labels - 1) % N_COLOURS + 1, 0), axis=0)


def label_rgba(labels: ArrayLike) -> np.ndarray:
    """(..., 4) float32 from 0 to 1, as napari and matplotlib take them."""
    rgb = label_rgb(labels).astype(np.float32) / 255
    return np.concatenate([rgb, np.ones_like(rgb[..., :1])], axis=-1)


def label_hex(label: int) -> str:
    return "#" + label_rgb(label).tobytes().hex()

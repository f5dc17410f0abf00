"""All that training yields, as plain numbers that load without PyTorch."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat

N_PLANES = 6
"""Of the input: grey, two of colour, the signed and the absolute change from the background, and texture."""
STRIDE = 2
"""Working pixels across one cell of the output."""
COARSEST_STRIDE = 8
CENTRE = 0
"""The output with the log-odds that an object is centred in a cell."""
SHAPE = slice(1, 4)
"""The outputs with that object's shape, as `shapes.encode` gives it."""
MASK = slice(4, 4 + STRIDE**2)
"""The outputs with the log-odds that each of the cell's pixels lies on an object."""
MOST_LEVELS = 8  # which span more than a hundredfold in size
MOST_ZOOM = 2.0  # enlarging adds no detail, and serves only to part centres that lie very close


Look = tuple[float, float, float, float]
"""An object's grey against the scene and its two colours, over the contrast, and the log of its width."""


class Layer(NamedTuple):
    n_inputs: int
    n_outputs: int
    kernel: int = 3
    stride: int = 1

    @property
    def is_linear(self) -> bool:
        """Whether it has a bias in place of batch normalisation and a ReLU."""
        return self.kernel == 1


LAYERS = {
    "fine_in": Layer(N_PLANES, 16, stride=2),
    "fine": Layer(16, 16),
    "middle_in": Layer(16, 32, stride=2),
    "middle": Layer(32, 32),
    "coarse_in": Layer(32, 48, stride=2),
    "coarse": Layer(48, 48),
    "coarse_out": Layer(48, 32, kernel=1),
    "middle_up": Layer(32, 32),
    "middle_out": Layer(32, 16, kernel=1),
    "fine_up": Layer(16, 16),
    "head": Layer(16, MASK.stop, kernel=1),
}


class Profile(BaseModel):
    """What the examples showed, beside the weights."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    zoom: float = Field(gt=0, le=MOST_ZOOM)
    """Working pixels for each pixel of the clip, at the finest level."""
    n_levels: int = Field(ge=1, le=MOST_LEVELS)
    """Of the pyramid. Each is half as large as the one before, and finds objects twice as large."""
    radius: PositiveFloat
    """Of the usual box, in the clip's pixels."""
    contrast: PositiveFloat
    """Grey levels that count as 1 in the network's input."""
    in_colour: bool
    looks: tuple[Look, Look] | None = None
    """The least and the most of the objects that it found in the marked frames."""


@dataclass(frozen=True, eq=False, repr=False)
class TrainedModel:
    """Raises ValueError if the weights are not those of the network."""

    profile: Profile
    weights: Mapping[str, np.ndarray]
    """Float32 arrays, by name."""

    def __post_init__(self) -> None:
        shapes = {name: array.shape for name, array in self.weights.items()}
        if shapes != weight_shapes():
            raise ValueError("its weights are not those of the network")
        if not all(array.dtype == np.float32 and np.isfinite(array).all() for array in self.weights.values()):
            raise ValueError("its weights are not all finite 32-bit numbers")


def weight_shapes() -> dict[str, tuple[int, ...]]:
    shapes: dict[str, tuple[int, ...]] = {}
    for name, layer in LAYERS.items():
        shapes[f"{name}.convolution.weight"] = (layer.n_outputs, layer.n_inputs, layer.kernel, layer.kernel)
        vectors = ["norm.weight", "norm.bias", "norm.running_mean", "norm.running_var"]
        for vector in ["convolution.bias"] if layer.is_linear else vectors:
            shapes[f"{name}.{vector}"] = (layer.n_outputs,)
    return shapes

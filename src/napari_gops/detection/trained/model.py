"""All that training yields, as plain numbers that load without PyTorch."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel, ConfigDict, PositiveFloat


class Profile(BaseModel):
    """What the examples showed, beside the weights."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    zoom: PositiveFloat
    """Working pixels for each pixel of the clip."""


@dataclass(frozen=True, eq=False, repr=False)
class TrainedModel:
    """Raises ValueError if the weights are not those of the network."""

    profile: Profile
    weights: Mapping[str, np.ndarray]
    """Float32 arrays, by name."""

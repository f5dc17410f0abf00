"""The network: a U-Net of three levels that gives centres, shapes and masks."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import pairwise
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate
from torch.nn.utils.fusion import fuse_conv_bn_eval

from napari_gops.detection.trained.model import CENTRE, COARSEST_STRIDE, LAYERS, STRIDE, Layer, weight_shapes

FIRST_ODDS = -3.0  # of a centre in any cell, before training; it spares the first steps a lurch
TILE = 384  # working pixels along each side, so that memory does not grow with the picture
TILE_MARGIN = 40  # working pixels, which the network's view does not reach across


class _Block(nn.Module):
    def __init__(self, layer: Layer) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(*layer, padding=layer.kernel // 2, bias=layer.is_linear)
        self.norm = nn.Identity() if layer.is_linear else nn.BatchNorm2d(layer.n_outputs)
        self.activation = nn.Identity() if layer.is_linear else nn.ReLU(inplace=True)

    def forward(self, values: Tensor) -> Tensor:
        return self.activation(self.norm(self.convolution(values)))


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.blocks = nn.ModuleDict({name: _Block(layer) for name, layer in LAYERS.items()})

    @classmethod
    def untrained(cls, seed: int) -> Self:
        rng = np.random.default_rng(seed)
        weights = {}
        for name, shape in weight_shapes().items():
            bound = np.prod(shape[1:]) ** -0.5
            is_scale = name.endswith(("norm.weight", "running_var"))
            weights[name] = (
                rng.uniform(-bound, bound, shape) if len(shape) > 1 else np.full(shape, is_scale, float)
            )
        weights["head.convolution.bias"][CENTRE] = FIRST_ODDS
        return cls.of(weights)

    @classmethod
    def of(cls, weights: Mapping[str, np.ndarray]) -> Self:
        network = cls()
        network.blocks.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
        return network.to(best_device(), memory_format=torch.channels_last)  # type: ignore[call-overload]

    def weights(self) -> dict[str, np.ndarray]:
        state = self.blocks.state_dict()
        return {name: state[name].cpu().numpy().copy() for name in weight_shapes()}

    def forward(self, planes: Tensor) -> Tensor:
        """Both have their channels last."""
        block = self.blocks
        # This keeps faint objects apart from the ground, where others are far brighter.
        planes = planes.permute(0, 3, 1, 2)
        fine = block["fine"](block["fine_in"](planes * (1 + planes.abs()).rsqrt()))
        middle = block["middle"](block["middle_in"](fine))
        coarse = block["coarse"](block["coarse_in"](middle))
        middle = block["middle_up"](middle + interpolate(block["coarse_out"](coarse), scale_factor=2))
        fine = block["fine_up"](fine + interpolate(block["middle_out"](middle), scale_factor=2))
        return block["head"](fine).permute(0, 2, 3, 1)


class Predictor:
    """A trained network, for pictures of any size. Several threads may call it."""

    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        network = Network.of(weights).eval()
        for block in network.modules():
            if isinstance(block, _Block) and isinstance(block.norm, nn.BatchNorm2d):
                block.convolution = fuse_conv_bn_eval(block.convolution, block.norm)
                block.norm = nn.Identity()
        self._network = network
        self._device = best_device()

    def __call__(self, planes: np.ndarray) -> np.ndarray:
        """From (height, width, planes) to (height / STRIDE, width / STRIDE, outputs), rounded up."""
        height, width, _ = planes.shape
        padded = np.pad(planes, ((0, -height % COARSEST_STRIDE), (0, -width % COARSEST_STRIDE), (0, 0)))
        outputs = np.empty((len(padded) // STRIDE, padded.shape[1] // STRIDE, LAYERS["head"].n_outputs), "f")
        with one_thread(), torch.inference_mode():
            for rows, own_rows, kept_rows in _tiles(len(padded)):
                for columns, own_columns, kept_columns in _tiles(padded.shape[1]):
                    tile = torch.from_numpy(padded[None, rows, columns]).to(self._device)
                    given = self._network(tile)[0, kept_rows, kept_columns]
                    outputs[own_rows, own_columns] = given.cpu().numpy()
        return outputs[: -(-height // STRIDE), : -(-width // STRIDE)]


def _tiles(side: int) -> Iterator[tuple[slice, slice, slice]]:
    """For each tile its pixels, the cells that it gives, and where those lie in its own output."""
    n_tiles = max(round(side / TILE), 1)
    edges = (np.arange(n_tiles + 1) * (side // COARSEST_STRIDE) // n_tiles * COARSEST_STRIDE).tolist()
    for start, stop in pairwise(edges):
        first = max(start - TILE_MARGIN, 0)
        cells = slice(start // STRIDE, stop // STRIDE)
        yield (
            slice(first, stop + TILE_MARGIN),
            cells,
            slice((start - first) // STRIDE, (stop - first) // STRIDE),
        )


def best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


@contextmanager
def one_thread() -> Iterator[None]:
    """The network is too small to gain from more, and sums would depend on their number."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)

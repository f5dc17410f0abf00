"""Muon (Jordan et al., 2024) for the 3 × 3 convolutions, and AdamW for the rest.

In a few hundred steps it learns cluttered scenes better than AdamW alone. PyTorch's Muon takes only matrices,
and its optimisers take seconds to load, since they import its compiler.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

MOMENTUM = 0.9
SQUARES_MEMORY = 0.98  # AdamW's second beta; the usual 0.999 would outlast the training
TINY = 1e-8
MUON_RATE = 3  # times AdamW's, since an orthogonal step is shorter
N_ITERATIONS = 4  # of Newton–Schulz, which bring the larger singular values near to 1
QUINTIC = 3.4445, -4.775, 2.0315  # its coefficients, from the method's authors


class Optimiser:
    def __init__(self, network: nn.Module, weight_decay: float) -> None:
        self._weight_decay = weight_decay
        self._momenta = {each: torch.zeros_like(each) for each in network.parameters() if _is_kernel(each)}
        self._others = [each for each in network.parameters() if not _is_kernel(each)]
        self._mean = torch.zeros_like(_joined(self._others))
        self._square = self._mean.clone()
        self._n_steps = 0

    @torch.no_grad()
    def step(self, rate: float) -> None:
        self._adam_step(rate)
        self._muon_step(MUON_RATE * rate)

    def _adam_step(self, rate: float) -> None:
        self._n_steps += 1
        gradient = _joined([each.grad for each in self._others if each.grad is not None])
        mean = self._mean.lerp_(gradient, 1 - MOMENTUM) / (1 - MOMENTUM**self._n_steps)
        square = self._square.lerp_(gradient**2, 1 - SQUARES_MEMORY) / (1 - SQUARES_MEMORY**self._n_steps)
        directions = (mean / (square.sqrt() + TINY)).split([each.numel() for each in self._others])
        for parameter, direction in zip(self._others, directions, strict=True):
            self._move(parameter, direction, rate)

    def _muon_step(self, rate: float) -> None:
        for kernel, momentum in self._momenta.items():
            assert kernel.grad is not None
            momentum.lerp_(kernel.grad, 1 - MOMENTUM)
            direction = _orthogonalised(kernel.grad.lerp(momentum, MOMENTUM).flatten(1))
            self._move(kernel, direction, rate)

    def _move(self, parameter: Tensor, direction: Tensor, rate: float) -> None:
        parameter.mul_(1 - rate * self._weight_decay).sub_(direction.view(parameter.shape), alpha=rate)


def _joined(tensors: Sequence[Tensor]) -> Tensor:
    return torch.cat([each.detach().flatten() for each in tensors])


def _is_kernel(parameter: Tensor) -> bool:
    return parameter.ndim == 4 and parameter.shape[-1] > 1


def _orthogonalised(matrix: Tensor) -> Tensor:
    linear, cubic, quintic = QUINTIC
    matrix = matrix / (matrix.norm() + TINY)
    for _ in range(N_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(
            matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear
        )
    return matrix

"""Muon (Jordan et al., 2024) for the 3 × 3 convolutions, and AdamW for the rest.

In a few hundred steps it learns cluttered scenes better than AdamW alone. PyTorch's own takes only matrices.
"""

import torch
from torch import Tensor, nn

MOMENTUM = 0.9
SQUARES_MEMORY = 0.98  # AdamW's second beta; the usual 0.999 would outlast the training
MUON_RATE = 3  # times AdamW's, since an orthogonal step is shorter
N_ITERATIONS = 4  # of Newton–Schulz, which bring the larger singular values near to 1
QUINTIC = 3.4445, -4.775, 2.0315  # its coefficients, from the method's authors


class Optimiser:
    def __init__(self, network: nn.Module, weight_decay: float) -> None:
        self._weight_decay = weight_decay
        self._momenta = {each: torch.zeros_like(each) for each in network.parameters() if _is_kernel(each)}
        others = [each for each in network.parameters() if not _is_kernel(each)]
        self._adam = torch.optim.AdamW(
            others, betas=(MOMENTUM, SQUARES_MEMORY), weight_decay=weight_decay, foreach=True
        )

    @torch.no_grad()
    def step(self, rate: float) -> None:
        self._adam.param_groups[0]["lr"] = rate
        self._adam.step()
        for kernel, momentum in self._momenta.items():
            assert kernel.grad is not None
            momentum.lerp_(kernel.grad, 1 - MOMENTUM)
            direction = _orthogonalised(kernel.grad.lerp(momentum, MOMENTUM).flatten(1))
            kernel.mul_(1 - MUON_RATE * rate * self._weight_decay)
            kernel.sub_(direction.view(kernel.shape), alpha=MUON_RATE * rate)


def _is_kernel(parameter: Tensor) -> bool:
    return parameter.ndim == 4 and parameter.shape[-1] > 1


def _orthogonalised(matrix: Tensor) -> Tensor:
    linear, cubic, quintic = QUINTIC
    matrix = matrix / (matrix.norm() + 1e-9)
    for _ in range(N_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(
            matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear
        )
    return matrix

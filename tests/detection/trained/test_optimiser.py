"""Our optimiser against PyTorch's."""

from copy import deepcopy

import pytest

torch = pytest.importorskip("torch")


def test_all_but_the_kernels_take_the_steps_of_adamw():
    from napari_gops.detection.trained.optimiser import MOMENTUM, SQUARES_MEMORY, Optimiser

    torch.manual_seed(0)
    ours = torch.nn.Conv2d(3, 2, 1)
    theirs = deepcopy(ours)
    optimiser = Optimiser(ours, 0.1)
    adam = torch.optim.AdamW(theirs.parameters(), 0.05, (MOMENTUM, SQUARES_MEMORY), weight_decay=0.1)
    for batch in torch.randn(8, 4, 3, 5, 5):
        for network in (ours, theirs):
            network.zero_grad()
            (network(batch) - 1).square().mean().backward()
        optimiser.step(0.05)
        adam.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())

"""Fitting the network to batches of crops."""

from collections.abc import Generator, Mapping
from contextlib import closing

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, pixel_shuffle

from napari_gops.detection.trained.crops import Batch
from napari_gops.detection.trained.model import CENTRE, MASK, SHAPE, STRIDE
from napari_gops.detection.trained.network import Network, best_device, one_thread
from napari_gops.detection.trained.recipe import Recipe
from napari_gops.progress import Progress
from napari_gops.threads import made_ahead

WARM_UP = 0.1  # the share of the steps over which the learning rate rises
MASK_WEIGHT = 0.2  # of the masks in the loss, beside the centres; outlines matter less than finding
SHAPE_WEIGHT = 0.2

Weights = Mapping[str, np.ndarray]


def fit(
    batches: Generator[Batch, None, None],
    n_steps: int,
    start: Weights | None,
    recipe: Recipe,
    progress: Progress,
) -> Weights:
    """It offers `progress` the weights so far, and ends there if that is finishing."""
    device = best_device()
    with one_thread(), torch.enable_grad(), closing(made_ahead(batches)) as coming:
        network = Network.untrained(recipe.seed) if start is None else Network.of(start)
        optimiser = torch.optim.AdamW(
            network.parameters(), betas=(0.9, 0.98), weight_decay=recipe.weight_decay, fused=True
        )
        for step, batch in enumerate(coming):
            progress.report("Learning", step, n_steps)
            done = (step + 0.5) / n_steps
            for group in optimiser.param_groups:
                group["lr"] = recipe.learning_rate * min(done / WARM_UP, (1 - done) / (1 - WARM_UP))
            planes, *targets = (torch.from_numpy(array).to(device) for array in batch)
            optimiser.zero_grad()
            _loss(network(planes), *targets).backward()
            optimiser.step()
            if progress.is_finishing:
                break
            progress.offer(network.weights)
        return network.weights()


def _loss(
    outputs: Tensor, centre: Tensor, centre_weight: Tensor, shape: Tensor, mask: Tensor, mask_weight: Tensor
) -> Tensor:
    centre_loss = binary_cross_entropy_with_logits(outputs[..., CENTRE], centre, centre_weight)
    pixels = pixel_shuffle(outputs[..., MASK].permute(0, 3, 1, 2), STRIDE)[:, 0]
    mask_loss = binary_cross_entropy_with_logits(pixels, mask, mask_weight)
    shape_loss = ((outputs[..., SHAPE] - shape).abs().sum(-1) * centre * centre_weight).mean()
    return centre_loss + MASK_WEIGHT * mask_loss + SHAPE_WEIGHT * shape_loss

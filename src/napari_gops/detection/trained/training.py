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
from napari_gops.detection.trained.optimiser import Optimiser
from napari_gops.detection.trained.recipe import Recipe, Stage
from napari_gops.progress import Progress
from napari_gops.threads import made_ahead

WARM_UP = 0.1  # the share of the steps over which the learning rate rises
OUTLINE_WEIGHT = 0.2  # of masks and shapes in the loss, beside the centres; outlines matter less than finding

Weights = Mapping[str, np.ndarray]


def fit(
    batches: Generator[Batch, None, None],
    start: Weights | None,
    stage: Stage,
    recipe: Recipe,
    progress: Progress,
) -> Weights:
    """It offers `progress` the weights so far, and ends there if that is finishing."""
    device = best_device()
    with one_thread(), torch.enable_grad(), closing(made_ahead(batches)) as coming:
        network = Network.untrained(recipe.seed) if start is None else Network.of(start)
        optimiser = Optimiser(network, recipe.weight_decay)
        for step, batch in zip(stage.steps, coming, strict=True):
            progress.report("Learning", step, stage.n_steps)
            planes, *targets = (torch.from_numpy(array).to(device) for array in batch)
            network.zero_grad()
            _loss(network(planes), *targets).backward()
            done = (step + 0.5) / stage.n_steps
            optimiser.step(stage.highest_rate * min(done / WARM_UP, (1 - done) / (1 - WARM_UP)))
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
    return centre_loss + OUTLINE_WEIGHT * (mask_loss + shape_loss)

"""Loading SAM 2's networks at a reduced size, and giving them pictures."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from napari_gops.motion.masks.refinement import blurred
from napari_gops.motion.outlines.flow import CloseUp
from napari_gops.threads import usable_cores

SIDE = 512  # half of what the model was trained on. A close-up makes up for that, in a fifth of the time
MEAN, SPREAD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])  # type: ignore[arg-type]
ROUGH_WEIGHT = 0.5  # log odds; the rough mask decides where the model is unsure


class AnotherModel(ValueError):
    """The weights are not those of the network that the configuration describes."""


def networks_of(model: str) -> tuple[Any, Any]:
    """That for single pictures and that with a memory, which share their encoder."""
    import torch
    from transformers import Sam2Model, Sam2VideoModel

    torch.set_num_threads(min(torch.get_num_threads(), usable_cores()))
    device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
    with _quietly():
        single, with_memory = _network(Sam2Model, model), _network(Sam2VideoModel, model)
    with_memory.vision_encoder = single.vision_encoder
    return single.to(device).eval(), with_memory.to(device).eval()


def _network(kind: Any, model: str) -> Any:
    config = kind.config_class.from_pretrained(model, local_files_only=True)
    config.image_size = config.prompt_encoder_config.image_size = SIDE
    config.vision_config.backbone_feature_sizes = [[SIDE // stride] * 2 for stride in (4, 8, 16)]
    config.memory_attention_rope_feat_sizes = config.vision_config.backbone_feature_sizes[-1]
    network, report = kind.from_pretrained(
        model,
        config=config,
        dtype="float32",  # whatever the checkpoint holds, since pictures and prompts are given so
        local_files_only=True,
        use_safetensors=True,
        ignore_mismatched_sizes=True,  # so that they are reported
        output_loading_info=True,
    )
    if unfit := len(report["missing_keys"]) + len(report["mismatched_keys"]):
        raise AnotherModel(f"lacks {unfit} of the network's tensors, or has them in another size")
    return network


@contextmanager
def _quietly() -> Iterator[None]:
    """The library warns that the checkpoint also holds the video model, and draws a bar of its own."""
    from transformers.utils import logging

    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()


@contextmanager
def fast_inference() -> Iterator[None]:
    """A processor that computes in bfloat16 saves a third of the encoder's time with it."""
    import torch

    capabilities: Any = getattr(torch.cpu, "get_capabilities", dict)()  # older versions do not say
    has_bfloat16 = bool(capabilities.get("amx_bf16") or capabilities.get("avx512_bf16"))
    with torch.inference_mode(), torch.autocast("cpu", enabled=has_bfloat16):
        yield


def square_round(mask: np.ndarray, least_margin: float = 0.01) -> CloseUp:
    return CloseUp.of(mask, least_margin=least_margin)._replace(size=(SIDE, SIDE))


def pixels_of(rgb: np.ndarray, device: Any) -> Any:
    import torch

    return torch.from_numpy((rgb / np.float32(255) - MEAN) / SPREAD).permute(2, 0, 1)[None].to(device)


def settled(log_odds: np.ndarray, rough: np.ndarray, close_up: CloseUp) -> np.ndarray:
    """The full-size mask from the model's log odds in the close-up."""
    return close_up.mask(log_odds + ROUGH_WEIGHT * blurred(close_up.belief(rough), SIDE / 128), rough.shape)

"""Outlines from SAM 2.1 (Ravi et al., 2024), which needs the `sam` extra."""

import threading
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from napari_gops.installing import too_old
from napari_gops.motion.outlines.flow import overlap
from napari_gops.motion.outlines.outliners import Box, Mender, box_mask, box_of
from napari_gops.motion.outlines.sam_download import download
from napari_gops.motion.outlines.sam_faults import (
    EXTRA,
    Unavailable,
    check_imports,
    check_versions,
    failure_to_load,
    not_installed,
)
from napari_gops.motion.outlines.sam_files import CONFIG, WEIGHTS, cached_file, check_files, files_to_fetch
from napari_gops.motion.outlines.sam_memory import SamMemory
from napari_gops.motion.outlines.sam_network import (
    SIDE,
    AnotherModel,
    fast_inference,
    networks_of,
    pixels_of,
    settled,
    square_round,
)
from napari_gops.progress import Progress

LOADING = "Loading the model of outlines"
MEGABYTES = 156
N_POINTS = 4  # inside the rough mask, which keep the model from choosing one part of the object
LEAST_AGREEMENT = 0.4  # an answer that overlaps the rough mask less is of something else
CLICK_WINDOW = 0.3  # of the picture's long side, on each side of a click


def is_installed() -> bool:
    return all(find_spec(name) for name in ("huggingface_hub", "torch", "transformers"))


def needs_download(model: str) -> bool:
    """Whether using `model` would fetch it from huggingface.co."""
    if not is_installed() or too_old(EXTRA) or Path(model).expanduser().is_dir():
        return False
    try:
        return bool(files_to_fetch(model))
    except Exception:  # it is no model's name, or the hub's client is broken, as `load` will say
        return False


def load(model: str, progress: Progress) -> "SamOutliner":
    """From a folder, or by its name on huggingface.co."""
    check_versions()
    if not is_installed():
        raise not_installed()
    progress.report(LOADING)
    check_imports()
    folder = Path(model).expanduser()
    if not folder.is_dir():
        folder = _cached_folder(model, progress)
    progress.report(LOADING)
    check_files(model, folder)
    return _loaded(model, folder)


def _cached_folder(model: str, progress: Progress) -> Path:
    try:
        wanted = files_to_fetch(model)
    except ValueError as error:
        raise Unavailable(f"{model} is neither a folder nor a model's name. Check the path.") from error
    if wanted:
        download(model, wanted, progress)
    config = cached_file(model, CONFIG)
    if config is None:
        raise Unavailable(f"{model} is no folder, and could not be downloaded. Check the name.")
    return config.parent


@lru_cache(maxsize=1)
def _loaded(model: str, folder: Path) -> "SamOutliner":
    try:
        networks = networks_of(str(folder))
    except AnotherModel as error:
        raise Unavailable(
            f"{model} is not a SAM 2 model for video: its {WEIGHTS} {error}. Use both files of one model."
        ) from error
    except Exception as error:  # each library that reads a part of it has errors of its own
        raise failure_to_load(model, error) from error
    return SamOutliner(*networks)


class SamOutliner:
    """An `Outliner`. The model offers three outlines for each prompt, and says how good it thinks each."""

    is_rough = False

    def __init__(self, network: Any, with_memory: Any) -> None:
        self._network, self._with_memory, self._lock = network, with_memory, threading.Lock()

    def in_box(self, picture: np.ndarray, box: Box, rough: np.ndarray) -> np.ndarray:
        inside = box_mask(box, picture.shape)
        close_up = square_round(inside)
        seen, corners = self._encode(close_up.view(picture)), close_up.points(np.reshape(box, (2, 2)))
        shown = close_up.belief(rough) > 0
        prompts = [None, _deep_points(shown)] if shown.any() else [None]
        offers, quality = _joined([self._ask(seen, corners, points) for points in prompts])
        masks = [close_up.mask(offer, picture.shape) & inside for offer in offers]
        fits = [
            overlap(box_mask(box_of(mask), picture.shape), inside) + overlap(mask, rough) for mask in masks
        ]
        return masks[np.argmax(quality + fits)]

    def at_point(self, picture: np.ndarray, nearby: np.ndarray, point: tuple[int, int]) -> np.ndarray:
        close_up = square_round(box_mask((*point, point[0] + 1, point[1] + 1), picture.shape), CLICK_WINDOW)
        offers, quality = self._ask(
            self._encode(close_up.view(picture)), points=close_up.points(np.array([point]))
        )
        return close_up.mask(offers[quality.argmax()], picture.shape)

    def mended(self, picture: np.ndarray, mask: np.ndarray) -> np.ndarray:
        close_up = square_round(mask)
        if not (inside := close_up.belief(mask) > 0).any():
            return mask
        # A shadow or a wake stretches the box, so the points are also tried without it.
        seen, points = self._encode(close_up.view(picture)), _deep_points(inside)
        offers, quality = _joined([self._ask(seen, box, points) for box in (box_of(inside), None)])
        agreement = np.array([overlap(offer > 0, inside) for offer in offers])
        best = np.argmax(agreement + quality)
        if agreement[best] < LEAST_AGREEMENT:
            return mask
        return settled(offers[best], mask, close_up)

    def remembering(self, picture: np.ndarray, mask: np.ndarray) -> Mender | None:
        return SamMemory(self._with_memory, self._lock, picture, mask)

    def _encode(self, rgb: np.ndarray) -> Any:
        """Nearly all of the time goes here."""
        with self._lock, fast_inference():
            return [
                part.float()
                for part in self._network.get_image_embeddings(pixels_of(rgb, self._network.device))
            ]

    def _ask(self, seen: Any, box: Any = None, points: Any = None) -> tuple[list[np.ndarray], np.ndarray]:
        import torch

        def tensor(values: Any, *shape: int) -> Any:
            if values is None:
                return None
            return torch.tensor(np.array(values, np.float32), device=self._network.device).reshape(shape)

        with self._lock, torch.inference_mode():
            answer = self._network(
                image_embeddings=seen,
                input_boxes=tensor(box, 1, 1, 4),
                input_points=tensor(points, 1, 1, -1, 2),
            )
        offers = [cv2.resize(offer, (SIDE, SIDE)) for offer in answer.pred_masks[0, 0].cpu().numpy()]
        return offers, answer.iou_scores[0, 0].cpu().numpy()


def _joined(answers: list[tuple[list[np.ndarray], np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    offers, quality = zip(*answers, strict=True)
    return np.concatenate(offers), np.concatenate(quality)


def _deep_points(mask: np.ndarray) -> np.ndarray:
    """Points far from the outline and from each other."""
    depth = cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    deep = depth > 0.4 * depth.max()
    places, depth = np.argwhere(deep)[:, ::-1], depth[deep]
    chosen, apart = [], np.full(len(places), float(SIDE))
    for _ in range(N_POINTS):
        chosen.append(places[np.argmax(apart * depth)])
        apart = np.minimum(apart, np.linalg.norm(places - chosen[-1], axis=1))
    return np.array(chosen)

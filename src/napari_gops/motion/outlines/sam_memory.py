"""One object's outline in picture after picture, from SAM 2's memory of how it looked."""

import threading
from typing import Any

import cv2
import numpy as np

from napari_gops.motion.outlines.sam_network import SIDE, fast_inference, pixels_of, settled, square_round

OBJECT = 1  # its name in the session


class SamMemory:
    """A `Mender`. The rough mask says where to look and settles doubts, so limbs that it lacks come back."""

    def __init__(self, network: Any, lock: threading.Lock, picture: np.ndarray, mask: np.ndarray) -> None:
        import torch
        from transformers import Sam2VideoInferenceSession

        self._network, self._lock, self._count, device = network, lock, 0, network.device
        self._session: Any = Sam2VideoInferenceSession(
            inference_device=device, inference_state_device=device, dtype=torch.float32
        )
        self._slot, close_up = self._session.obj_id_to_idx(OBJECT), square_round(mask)
        self._session.add_mask_inputs(self._slot, 0, torch.from_numpy(close_up.belief(mask) > 0)[None, None])
        self._session.obj_with_new_inputs = [OBJECT]
        self._log_odds(close_up.view(picture))

    def __call__(self, picture: np.ndarray, rough: np.ndarray) -> np.ndarray:
        close_up = square_round(rough)
        mask = settled(self._log_odds(close_up.view(picture)), rough, close_up)
        # Once it has lost an object behind something, the model may never see it again, though motion does.
        return mask if mask.any() else rough

    def _log_odds(self, rgb: np.ndarray) -> np.ndarray:
        with self._lock, fast_inference():
            answer = self._network(self._session, self._count, pixels_of(rgb, self._network.device))
        # The session would keep every picture and answer, though the model looks back over only a few.
        self._session.processed_frames.clear()
        recent = self._session.output_dict_per_obj[self._slot]["non_cond_frame_outputs"]
        recent.pop(self._count - self._network.config.max_object_pointers_in_encoder, None)
        self._count += 1
        return cv2.resize(answer.pred_masks[0, 0].float().cpu().numpy(), (SIDE, SIDE))

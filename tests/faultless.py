"""The result that a faultless run would give for drawn masks, without the wait."""

from dataclasses import replace

import numpy as np
from arenas import known_result

from napari_gops.objects.outlines import Outline, Outlines


def outlined(masks, video=None, hidden=(), **fields):
    """`masks` is (N, F, H, W), of motions 2 and up. In the `hidden` frames they are inferred."""
    outlines = Outlines.of(
        Outline.from_mask(frame, index + 2, mask)._replace(inferred=frame in hidden)
        for index, own in enumerate(masks)
        for frame, mask in enumerate(own)
    )
    paths = np.array([outlines.position[outlines.motion == index + 2] for index in range(len(masks))])
    result = replace(known_result(paths, size=masks[0].shape[:0:-1], **fields), outlines=outlines)
    return result if video is None else result.with_video(video)

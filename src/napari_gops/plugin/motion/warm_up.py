"""Loading and compiling while the user is still choosing a clip."""

from functools import cache
from importlib import import_module

import numpy as np
from napari.layers import Shapes

from napari_gops.plugin.worker import Worker
from napari_gops.progress import Progress


@cache
def warm_up() -> None:
    """Once in a process, in the background. It takes a second or two, and longer after an install."""
    Worker(rehearse).start()


@cache
def warm_up_torch() -> None:
    """While the user marks. It takes seconds to load, which would else come before the first training."""
    Worker(lambda _: import_module("torch")).start()


def rehearse(progress: Progress) -> None:
    """Run each route on a tiny clip in which animals cross, so that all their kernels are ready."""
    from napari_gops.motion.outlines.boxes import outline_in_box
    from napari_gops.motion.settings import MotionSettings
    from napari_gops.motion.synthetic import Camera, arena
    from napari_gops.runs.motion import segment_video

    grey = np.asarray(arena(3, 24, Camera(size=(128, 96), texture=20), radii=(8, 5), crossing=True))
    clip = np.stack([grey, grey, np.full_like(grey, 128)], axis=3)
    for settings in MotionSettings(scene="still"), MotionSettings(scene="moving"):
        result = segment_video(clip, settings=settings, progress=progress)
        result.masks[0]
        result.summary()
    outline_in_box(clip[0], [clip[1]], np.zeros_like(grey[0]), (40, 30, 80, 60))  # following's kernels
    import_module("napari_gops.runs.exports")
    progress.check()
    Shapes()  # napari compiles for its first one, which would otherwise hold the window

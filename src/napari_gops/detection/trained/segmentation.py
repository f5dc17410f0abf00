"""A clip from end to end with a trained model: find the objects, link them, and let subtraction help."""

from typing import NamedTuple

import numpy as np

from napari_gops.detection.background import assembly
from napari_gops.detection.background.finishing import Found, find_objects
from napari_gops.detection.background.parameters import StillParameters
from napari_gops.detection.background.scan_log import Scanned
from napari_gops.detection.background.segmentation import Subtraction
from napari_gops.detection.single_frames import SingleFrameDetector
from napari_gops.detection.trained.combining import combined
from napari_gops.detection.trained.finder import Finder
from napari_gops.detection.trained.judging import camera_moves, warning_for
from napari_gops.linking.linker import LEAST_GAIN
from napari_gops.motion.arenas import layout_of
from napari_gops.motion.frames import Frames
from napari_gops.motion.journal import Journal
from napari_gops.motion.region import check_region
from napari_gops.motion.settings import FoundBy, MotionSettings, Scene
from napari_gops.motion.tracking.tracker import check_trackable, track
from napari_gops.progress import Progress
from napari_gops.threads import on_one_blas_thread

IDLE_SETTINGS = "A detector finds the objects, so the rigid scene and the choice of method do not apply."


class Taught(NamedTuple):
    found: Found
    found_by: FoundBy
    scene: Scene
    warning: str | None


@on_one_blas_thread
def segment_taught(
    frames: Frames,
    finder: Finder,
    settings: MotionSettings,
    region: np.ndarray | None,
    progress: Progress,
    wider: range | None,
    journal: Journal,
    parameters: StillParameters,
) -> Taught:
    """Objects are numbered from 2 as they appear. The scene is judged by any `wider` frames."""
    check_region(region, frames)
    span = settings.tracker.frames_of(len(frames))
    n_objects = settings.n_objects
    moves = settings.scene == "moving" or (settings.scene != "still" and camera_moves(finder))
    if moves:
        check_trackable(len(span), settings.tracker)
    layout = layout_of(settings, frames.size, finder.size)
    detector = SingleFrameDetector(frames, span, finder, region, parameters.patch, journal)

    def linked_up(scanned: Scanned, progress: Progress) -> Taught:
        found = find_objects(detector, n_objects, layout, parameters.linking, progress)
        if settings.scene == "rigid" or settings.method != "default":
            found.notes.append(IDLE_SETTINGS)
        warning = None if n_objects == 0 else warning_for(scanned, finder.backdrop, len(found.outlines) > 0)
        return Taught(found, "trained", "moving" if moves else "still", warning)

    taught = linked_up(detector.read(progress.before(linked_up)), progress)
    found = taught.found
    if moves:  # only tracks over the whole picture show how the camera moves
        chosen = settings.tracker.model_copy(update={"last_frame": found.last_frame})
        tracked = track(frames, chosen, region, progress.to_the_end(), journal=journal)
        labelling = assembly.label_by_outlines(tracked.tracks, found.outlines, frames.size, progress)
        return taught._replace(found=found._replace(tracks=tracked.tracks, labelling=labelling))
    # Subtraction seldom finds a division, so it cannot help where there are several.
    if progress.is_finishing or not len(found.outlines) or len(set(found.parents.values())) >= LEAST_GAIN:
        return taught
    subtraction = Subtraction(frames, settings, region, parameters)
    quiet = progress.without_partials()
    plain = subtraction.segment(subtraction.sample(wider or span, quiet), journal, quiet)
    if plain.last_frame < found.last_frame:
        return taught
    both = combined(plain, found, n_objects, layout is not None, progress)
    if both is None:
        return taught._replace(found=found._replace(cameras=plain.cameras))
    return taught._replace(found=both, found_by="background")

"""Moving a set-up from the scene that it was drawn on to where that scene lies in another recording."""

from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import cv2
import numpy as np

from napari_gops.analysis.scene_match import Pose, find_pose, has_scenery
from napari_gops.io.clips.frames import Clip, as_frames
from napari_gops.io.saved.run_file import Run
from napari_gops.motion.analysis_settings import AnalysisSettings
from napari_gops.motion.reference import LONG_SIDE, Reference
from napari_gops.motion.region import Region, allowed_at, packed
from napari_gops.motion.scenery import scene_picture
from napari_gops.motion.settings import MotionSettings
from napari_gops.progress import Progress

R = TypeVar("R", bound=Run)

UNMATCHED = (
    "The scene could not be matched to the one that the set-up was drawn on, so arenas and zones lie as "
    "drawn. Check them, and move any that are out of place."
)
MOVED = "The set-up was moved"
BLANK = "The set-up lies as drawn, since its scene shows nothing to match by."


class Fit(NamedTuple):
    """How a set-up was laid on a recording."""

    factor: tuple[float, float] = (1.0, 0.0)
    shift: tuple[float, float] = (0.0, 0.0)
    """With `factor`, the real and imaginary parts of a `Pose` in the recording's pixels."""
    note: str | None = None
    warning: str | None = None

    @property
    def pose(self) -> Pose:
        return Pose(complex(*self.factor), complex(*self.shift))


def with_scene(settings: MotionSettings, video: Any, progress: Progress | None = None) -> MotionSettings:
    """Add to `settings` a picture of the `video` on which their arenas, zones, lines and region were drawn.

    They are then moved to wherever that scene lies in each recording. `progress` is optional.
    """
    return settings.model_copy(
        update={"reference": _scene(as_frames(video), settings, progress or Progress())}
    )


def has_places(settings: MotionSettings) -> bool:
    return bool(settings.arenas or settings.region or any(settings.analysis.places))


def register(settings: MotionSettings, clip: Clip, progress: Progress) -> tuple[MotionSettings, Fit]:
    """The settings as they lie on this clip, with its scene as their reference. Without one, as they are."""
    reference = settings.reference
    if reference is None:
        return settings, Fit()
    scene = _scene(clip, settings, progress)
    fit = (
        Fit()
        if scene == reference or not has_places(settings)
        else _fit(settings, reference, scene, progress)
    )
    return moved(settings, fit.pose).model_copy(update={"reference": scene}), fit


def with_fit(run: R, fit: Fit) -> R:
    """With the fit's note and warning, in place of any earlier fit's."""
    notes = [note for note in run.notes if not note.startswith((MOVED, BLANK))]
    warning = (run.warning or "").removeprefix(UNMATCHED).strip()
    warning = " ".join(filter(None, [fit.warning, warning]))
    return replace(run, notes=tuple(filter(None, [fit.note, *notes])), warning=warning or None)


def moved(settings: MotionSettings, pose: Pose) -> MotionSettings:
    if pose == Pose():
        return settings
    changes = {
        "arenas": {name: _moved_points(polygon, pose) for name, polygon in settings.arenas.items()},
        "region": settings.region and _moved_region(settings.region, pose),
        "analysis": moved_analysis(settings.analysis, pose),
    }
    return settings.model_copy(update=changes)


def moved_analysis(analysis: AnalysisSettings, pose: Pose) -> AnalysisSettings:
    if pose == Pose():
        return analysis
    zoom = round(abs(pose.factor), 4)  # a mere turn leaves the scale exactly as it is
    return analysis.changed(
        zones={name: _moved_points(zone, pose) for name, zone in analysis.zones.items()},
        lines={name: _moved_points(line, pose) for name, line in analysis.lines.items()},
        ground=analysis.ground and (_moved_points(analysis.ground[0], pose), analysis.ground[1]),
        pixel_size=analysis.pixel_size and analysis.pixel_size / zoom,
    )


def _scene(clip: Clip, settings: MotionSettings, progress: Progress) -> Reference:
    span = settings.tracker.frames_of(len(clip))
    return Reference.of(scene_picture(clip, span, LONG_SIDE, progress), clip.size)


def _fit(settings: MotionSettings, reference: Reference, scene: Reference, progress: Progress) -> Fit:
    before = reference.picture()
    after = scene.picture()
    if scene.size != reference.size or before.shape != after.shape:
        return Fit(warning=UNMATCHED)
    if not has_scenery(before):
        return Fit(note=BLANK)
    scale = max(reference.size) / max(before.shape)
    drawn = _drawn(settings, (before.shape[1], before.shape[0]), scale)
    pose = find_pose(before, after, drawn, bool(settings.arenas), progress) if drawn.any() else None
    if pose is None:
        return Fit(warning=UNMATCHED)
    if pose == Pose():
        return Fit()
    origin = (scale - 1) / 2 * (1 + 1j)  # of the small picture, in the recording's pixels
    factor = complex(pose.factor)
    shift = complex(scale * pose.shift + origin * (1 - factor))
    rows, columns = np.nonzero(drawn)
    centre = scale * complex(columns.mean(), rows.mean()) + origin
    note = _in_words(factor, (factor - 1) * centre + shift)
    return Fit((factor.real, factor.imag), (shift.real, shift.imag), note)


def _drawn(settings: MotionSettings, size: tuple[int, int], scale: float) -> np.ndarray:
    """What is matched. Zones count only where they are all, so that a new zone moves no arena or region."""
    mask = np.zeros(size[::-1], np.uint8)
    if not settings.arenas and settings.region is not None:
        first = settings.tracker.first_frame
        return allowed_at(settings.region.mask(first + 1), first, size) > 0
    analysis = settings.analysis
    places = [*analysis.zones.values(), *analysis.lines.values(), *(analysis.ground or ())[:1]]
    for points in settings.arenas.values() or places:
        corners = ((np.array(points) + 0.5) / scale - 0.5).round().astype(np.int32)
        cv2.fillPoly(mask, [corners], 1)
    return mask > 0


def _in_words(factor: complex, step: complex) -> str:
    ways = (step.real, "right", "left"), (step.imag, "down", "up")
    steps = [
        f"{abs(length):.1f} pixels {on if length > 0 else back}"
        for length, on, back in ways
        if round(length, 1)
    ]
    turn = np.degrees(np.angle(factor))
    parts = [f"{MOVED} {' and '.join(steps) or 'on the spot'}"]
    if round(turn, 1):
        parts.append(f"turned {abs(turn):.1f}° {'clockwise' if turn > 0 else 'anticlockwise'}")
    if round(abs(factor), 3) != 1:
        parts.append(f"zoomed to {abs(factor):.1%}")
    return ", ".join(parts) + ", to match the scene."


def _moved_points(points: Any, pose: Pose) -> tuple[tuple[float, float], ...]:
    places = pose(np.array(points) @ [1, 1j]).round(3)
    return tuple(zip(places.real.tolist(), places.imag.tolist(), strict=True))


def _moved_region(region: Region, pose: Pose) -> Region:
    masks = region.mask(max(region.planes) + 1)
    planes = {}
    for frame in region.planes:
        plane = np.asarray(masks if masks.ndim == 2 else masks[frame], np.uint8)
        warped = cv2.warpAffine(
            plane, pose.matrix, region.size, flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE
        )
        planes[frame] = packed(warped > 0)
    return Region(size=region.size, planes=planes)

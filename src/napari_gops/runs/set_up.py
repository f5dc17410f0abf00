"""Whether a set-up fits a clip. One from another recording would count nothing, or the wrong thing."""

import numpy as np
import shapely

from napari_gops.analysis.ground import fit_ground
from napari_gops.io.clips.frames import Clip
from napari_gops.motion.analysis_settings import AnalysisSettings
from napari_gops.motion.settings import MotionSettings


def check_set_up(settings: MotionSettings, clip: Clip) -> None:
    check_fit(settings, len(clip), clip.size)


def check_fit(settings: MotionSettings, n_frames: int, size: tuple[int, ...]) -> None:
    """Raise `ValueError` if the frames, the region, a zone, a line or the ground does not fit."""
    span = settings.tracker.frames_of(n_frames)
    check_places(settings.analysis, size)
    if (region := settings.region) is None:
        return
    if region.size != size[:2]:
        raise ValueError(
            f"The region was drawn on a picture of {_sides(region.size)} pixels, and this clip has "
            f"{_sides(size)}. Draw it again, or use the whole frame."
        )
    mask = region.mask(n_frames)
    changes = [span.start, *(frame for frame in region.planes if frame in span)]
    if not (mask.any() if mask.ndim == 2 else any(mask[frame].any() for frame in changes)):
        raise ValueError("The region leaves out the whole picture. Draw it again, or use the whole frame.")


def check_places(settings: AnalysisSettings, size: tuple[int, ...]) -> None:
    """In 3D, zones and lines reach through all planes."""
    if settings.ground is not None and len(size) == 3:
        raise ValueError(
            "Points on the ground calibrate a picture, and these labels are 3D. Give a pixel size."
        )
    drawn_on = settings.drawn_on or size[:2]
    if drawn_on != size[:2] and any(settings.places):
        raise ValueError(
            f"The zones, lines or ground were drawn on a picture of {_sides(drawn_on)} pixels, and this "
            f"clip has {_sides(size)}. Draw them again for clips of this size."
        )
    picture = shapely.box(-0.5, -0.5, size[0] - 0.5, size[1] - 0.5)
    places = [(name, shapely.make_valid(shapely.Polygon(zone))) for name, zone in settings.zones.items()]
    places += [(name, shapely.LineString(line)) for name, line in settings.lines.items()]
    for name, place in places:
        if not picture.intersects(place):
            raise ValueError(f"“{name}” lies outside this clip's {_sides(size)} pixels. Draw it again.")
    if settings.ground is not None:
        fit_ground(*map(np.array, settings.ground))
        if not picture.intersects(shapely.MultiPoint(settings.ground[0]).convex_hull):
            raise ValueError(
                f"The ground's points lie outside this clip's {_sides(size)} pixels. Mark them again."
            )


def _sides(size: tuple[int, ...]) -> str:
    return f"{size[0]} × {size[1]}"

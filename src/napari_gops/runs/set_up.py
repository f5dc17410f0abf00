"""Whether a set-up fits a clip. One from another recording would count nothing, or the wrong thing."""

import numpy as np
import shapely

from napari_gops.analysis.ground import fit_ground
from napari_gops.io.clips.frames import Clip
from napari_gops.motion.analysis_settings import AnalysisSettings
from napari_gops.motion.settings import MotionSettings

OVERLAP = 0.1  # of the smaller arena; neighbours that were drawn by hand may share less
SMALLEST_ARENA = 9  # pixels


def check_set_up(settings: MotionSettings, clip: Clip) -> None:
    check_fit(settings, len(clip), clip.size)


def check_fit(settings: MotionSettings, n_frames: int, size: tuple[int, ...]) -> None:
    """Raise `ValueError` if the frames, the region, an arena, a zone, a line or the ground does not fit."""
    span = settings.tracker.frames_of(n_frames)
    check_arenas(settings, size)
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


def with_picture_size(settings: MotionSettings, size: tuple[int, ...]) -> MotionSettings:
    """Arenas remember the picture that they were used on, so that a clip of another size is refused."""
    if not settings.arenas:
        return settings
    return settings.model_copy(update={"analysis": settings.analysis.changed(drawn_on=size[:2])})


def check_arenas(settings: MotionSettings, size: tuple[int, ...] | None = None) -> None:
    """Tracks without a clip have no `size`. In 3D, arenas reach through all planes."""
    _check_counts(settings)
    names = list(settings.arenas)
    shapes = np.array(
        [shapely.make_valid(shapely.Polygon(each)) for each in settings.arenas.values()], object
    )
    if not names:
        return
    for name, shape, polygon in zip(names, shapes, settings.arenas.values(), strict=True):
        if not shape.area > 0 or shapely.Polygon(polygon).area < (1 - OVERLAP) * shape.area:
            raise ValueError(
                f"The arena “{name}” encloses nothing, or its edge crosses itself. Draw it again."
            )
    for one, other in shapely.STRtree(shapes).query(shapes, "intersects").T:
        if one < other and (shapes[one] & shapes[other]).area > OVERLAP * min(
            shapely.area(shapes[[one, other]])
        ):
            raise ValueError(
                f"The arenas “{names[one]}” and “{names[other]}” overlap, so an animal could be in both. "
                "Draw them apart. For a part of an arena, draw a zone."
            )
    if size is None:
        return
    if (drawn_on := settings.analysis.drawn_on or size[:2]) != size[:2]:
        raise ValueError(
            f"The arenas were drawn on a picture of {_sides(drawn_on)} pixels, and this clip has "
            f"{_sides(size)}. Find or draw them again for clips of this size."
        )
    for name, area in zip(names, shapely.area(shapely.intersection(shapes, _picture(size))), strict=True):
        if area < SMALLEST_ARENA:
            raise ValueError(
                f"The arena “{name}” lies outside this clip's {_sides(size)} pixels, or covers hardly any. "
                "Find or draw the arenas again, as x and y in pixels."
            )


def _check_counts(settings: MotionSettings) -> None:
    if settings.per_arena is None:
        return
    if not settings.arenas:
        raise ValueError(
            "A number of animals per arena is given, and there are no arenas. Find or draw them, or give the "
            "number of objects instead."
        )
    total = settings.per_arena * len(settings.arenas)
    if settings.n_objects not in (None, total):
        raise ValueError(
            f"{settings.per_arena} per arena make {total} objects, and {settings.n_objects} are asked for "
            f"({settings.n_motions} motions, with the background). Leave one of the two counts unset."
        )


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
    picture = _picture(size)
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


def _picture(size: tuple[int, ...]) -> shapely.Polygon:
    return shapely.box(-0.5, -0.5, size[0] - 0.5, size[1] - 0.5)


def _sides(size: tuple[int, ...]) -> str:
    return f"{size[0]} × {size[1]}"

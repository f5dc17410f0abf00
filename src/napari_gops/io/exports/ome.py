"""The OME metadata of a stabilised clip, in the form that tifffile writes."""

from collections.abc import Mapping
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from napari_gops.analysis.calibration import Calibration
from napari_gops.io.clips.acquisition import BEATS_KEY, BEATS_NAMESPACE
from napari_gops.io.clips.frames import Clip
from napari_gops.io.clips.timing import filled
from napari_gops.io.units import PIXEL, length_ratio

EVEN = 1e-9  # intervals that differ by less than this share do so by rounding alone
_OME_UNITS = {"nm": "nm", "mm": "mm", "cm": "cm", "m": "m", "inch": "in"}  # its default is the micrometre


def ome_metadata(
    clip: Clip, calibration: Calibration, beats: np.ndarray | None, lengths: Mapping[str, int]
) -> dict[str, Any]:
    """The run's scale and clock, and what the clip's file says. `lengths` are the axes', by letter."""
    image = clip.whole.acquisition.ome_image()
    times = _for_each_frame(calibration.times, lengths["T"])
    metadata = {} if image is None else _of_image(image)
    metadata |= _sizes(clip, calibration, has_z="Z" in lengths)
    metadata["Channel"] = _channels(clip, image, lengths.get("C", 1))
    metadata["Plane"] = _planes(clip, image, times, lengths)
    if times is not None and len(times) > 1 and is_even(times):
        metadata["TimeIncrement"] = float(np.diff(times).mean())
    if beats is not None:
        places = " ".join(map(str, beats[: lengths["T"]].tolist()))
        metadata["MapAnnotation"] = {"Namespace": BEATS_NAMESPACE, BEATS_KEY: places}
    return {name: value for name, value in metadata.items() if value}


def _of_image(image: Element) -> dict[str, Any]:
    pixels = image.find("{*}Pixels")
    return {
        "Name": image.get("Name"),
        "AcquisitionDate": image.findtext("{*}AcquisitionDate"),
        "Description": image.findtext("{*}Description"),
        "SignificantBits": None if pixels is None else pixels.get("SignificantBits"),
    }


def _sizes(clip: Clip, calibration: Calibration, has_z: bool) -> dict[str, Any]:
    """In the file's own unit of length if it has one, and else in micrometres."""
    own_unit = clip.whole.acquisition.unit
    unit = own_unit if own_unit in _OME_UNITS else "um"
    # In perspective a pixel has no one size, so the file's own stands.
    spacing, spacing_unit = (
        (clip.spacing, clip.unit) if calibration.spacing is None else (calibration.spacing, calibration.unit)
    )
    sizes: dict[str, tuple[float, str | None]] = {}
    if spacing is not None:
        width, height = map(float, spacing)
        if ratio := length_ratio(spacing_unit, unit):
            sizes = {"X": (width * ratio, _OME_UNITS.get(unit)), "Y": (height * ratio, _OME_UNITS.get(unit))}
        elif not np.isclose(width, height):
            sizes = {"X": (width / height, PIXEL), "Y": (1.0, PIXEL)}
    if has_z and clip.whole.z_step and (ratio := length_ratio(own_unit, unit)):
        sizes["Z"] = (clip.whole.z_step * ratio, _OME_UNITS.get(unit))
    metadata: dict[str, Any] = {}
    for axis, (size, name) in sizes.items():
        metadata |= {f"PhysicalSize{axis}": size, f"PhysicalSize{axis}Unit": name}
    return metadata


def _channels(clip: Clip, image: Element | None, count: int) -> list[dict[str, str]]:
    stated = [] if image is None else image.findall("{*}Pixels/{*}Channel")
    if len(stated) == count:
        return [dict(channel.attrib) for channel in stated]
    names = clip.whole.channel_names
    return [{"Name": name} for name in names] if len(names) == count else []


def _planes(
    clip: Clip, image: Element | None, times: np.ndarray | None, lengths: Mapping[str, int]
) -> list[dict[str, Any]]:
    """In the order TZC. Each keeps its exposure, its stage position and, on the file's clock, its time."""
    stated = {
        tuple(int(plane.get(f"The{axis}", 0)) for axis in "TZC"): plane.attrib
        for plane in ([] if image is None else image.findall("{*}Pixels/{*}Plane"))
    }
    if not stated and (times is None or is_even(times)):
        return []
    places = list(np.ndindex(*(lengths.get(axis, 1) for axis in "TZC")))
    planes: list[dict[str, Any]] = [dict(stated.get(place, {})) for place in places]
    own = clip.whole.acquisition.times
    is_own_clock = own is not None and times is not None and np.array_equal(own, times)
    if times is not None and not (is_own_clock and all("DeltaT" in plane for plane in planes)):
        for plane, (time, _, _) in zip(planes, places, strict=True):
            plane.update(DeltaT=float(times[time]), DeltaTUnit="s")
    return planes


def _for_each_frame(times: np.ndarray | None, count: int) -> np.ndarray | None:
    """A track file's clock may stop before the clip does."""
    if times is None or len(times) >= count:
        return None if times is None else times[:count]
    return filled(np.arange(len(times)), times, count) if len(times) > 1 else None


def is_even(times: np.ndarray) -> bool:
    steps = np.diff(times)
    return not len(steps) or bool(np.allclose(steps, steps.mean(), rtol=0, atol=EVEN * np.abs(times).max()))

"""Pixel sizes, frame times and channel names, as OME, ImageJ and the TIFF tags give them."""

from dataclasses import dataclass, field
from math import isfinite
from typing import Any
from xml.etree.ElementTree import Element, fromstring

import numpy as np
import tifffile

from napari_gops.io.clips.acquisition import BEATS_KEY, BEATS_NAMESPACE, stored_images
from napari_gops.io.units import PIXEL, length_ratio, length_unit, seconds_in

# ResolutionUnit in micrometres. 2 and 3 are the specification's; tifffile also writes 4 and 5.
_TAG_MICRONS = {2: 25_400.0, 3: 10_000.0, 4: 1000.0, 5: 1.0}
FINEST_PRINT = 25_400 / 1200  # µm; a bare resolution of up to 1,200 dpi is a screen's or a printer's


@dataclass
class TiffMetadata:
    spacing: tuple[float, float] | None = None
    unit: str = PIXEL
    z_step: float | None = None
    interval: float | None = None
    """Seconds from one frame to the next."""
    stamps: dict[int, float] = field(default_factory=dict)
    """The seconds at which frames were in fact taken."""
    channel_names: tuple[str, ...] = ()
    beats: np.ndarray | None = None
    """Each frame's place in the count, in a copy of numbered frames of which some were missing."""
    ome_xml: str = ""
    notes: list[str] = field(default_factory=list)

    def times(self, count: int) -> np.ndarray | None:
        stamps = np.array([self.stamps.get(frame, np.nan) for frame in range(count if self.stamps else 0)])
        if len(stamps) > 1 and (np.diff(stamps) > 0).all():
            return stamps - stamps[0]
        return None if self.interval is None else np.arange(count) * self.interval

    def set_sizes(self, *sizes: tuple[Any, str]) -> None:
        """From a pixel's width, height and depth, each with its own unit."""
        (width, name), known = sizes[0], length_unit(sizes[0][1])
        if _positive(width) is None:
            return
        if known is None:
            self.notes.append(f"Its unit of length, {name!r}, is not known, so lengths are in pixels.")
            return
        x, y, z = (_positive(size, length_ratio(unit, known[1])) for size, unit in sizes)
        if x is not None and known[1] != PIXEL:
            self.spacing, self.unit, self.z_step = (x, y or x), known[1], z

    def set_interval(self, interval: Any, unit: str) -> None:
        self.interval = _positive(interval, seconds_in(unit))
        if self.interval is None and _positive(interval) and not unit.startswith("frame"):
            self.notes.append(f"Its unit of time, {unit!r}, is not known, so speeds are per frame.")


def read_metadata(tiff: tifffile.TiffFile, series: tifffile.TiffPageSeries, number: int) -> TiffMetadata:
    """That of the series with this number. OME's comes first, as it does in Bio-Formats."""
    metadata = TiffMetadata()
    _read_tags(metadata, series.keyframe)
    if imagej := tiff.imagej_metadata:
        _read_imagej(metadata, imagej, series.keyframe)
    if series.kind in ("ome", "mmstack") and tiff.ome_metadata:
        ome = fromstring(tiff.ome_metadata)
        stored = stored_images(ome)
        if number < len(stored):
            _read_ome(metadata, stored[number].findall("{*}Pixels")[0])
            metadata.beats = _beats_in(ome)
            metadata.ome_xml = tiff.ome_metadata
    return metadata


def _beats_in(ome: Element) -> np.ndarray | None:
    annotation = f"{{*}}StructuredAnnotations/{{*}}MapAnnotation[@Namespace='{BEATS_NAMESPACE}']"
    places = ome.findtext(f"{annotation}/{{*}}Value/{{*}}M[@K='{BEATS_KEY}']")
    return np.array(places.split(), float) if places else None


def _read_tags(metadata: TiffMetadata, page: tifffile.TiffPage) -> None:
    microns = _TAG_MICRONS.get(page.resolutionunit)
    width, height = _pixel_size(page)
    if microns and width and height and width * microns < FINEST_PRINT * 0.99:
        metadata.spacing, metadata.unit = (width * microns, height * microns), "um"


def _read_imagej(metadata: TiffMetadata, imagej: dict[str, Any], page: tifffile.TiffPage) -> None:
    if unit := str(imagej.get("unit", "")).strip():
        width, height = _pixel_size(page)
        y_unit, z_unit = (str(imagej.get(key, unit)) for key in ("yunit", "zunit"))
        metadata.set_sizes((width, unit), (height, y_unit), (imagej.get("spacing"), z_unit))
    metadata.set_interval(
        imagej.get("finterval"), str(imagej.get("tunit", "sec"))
    )  # `fps` is only for playing


def _read_ome(metadata: TiffMetadata, pixels: Element) -> None:
    sizes = (f"PhysicalSize{axis}" for axis in "XYZ")
    metadata.set_sizes(*((pixels.get(size), pixels.get(f"{size}Unit", "um")) for size in sizes))
    width, height = (_positive(pixels.get(f"PhysicalSize{axis}")) for axis in "XY")
    has_only_a_shape = pixels.get("PhysicalSizeXUnit") == pixels.get("PhysicalSizeYUnit") == PIXEL
    if has_only_a_shape and metadata.spacing is None and width and height and width != height:
        metadata.spacing = width / height, 1.0
    if _positive(pixels.get("TimeIncrement")):
        metadata.set_interval(pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s"))
    for plane in pixels.findall("{*}Plane[@DeltaT]"):
        frame, unit = int(plane.get("TheT", 0)), seconds_in(plane.get("DeltaTUnit", "s"))
        if unit is not None:  # a frame's time is that of its first plane
            seconds = float(plane.attrib["DeltaT"]) * unit
            metadata.stamps[frame] = min(seconds, metadata.stamps.get(frame, seconds))
    names = tuple(channel.get("Name", "") for channel in pixels.findall("{*}Channel"))
    metadata.channel_names = names if all(names) else ()


def _pixel_size(page: tifffile.TiffPage) -> list[float | None]:
    """Along x and y. The tags hold its inverse, as a fraction."""
    fractions = (page.tags.valueof(name, (1, 1)) for name in ("XResolution", "YResolution"))
    return [length / pixels if pixels else None for pixels, length, *_ in fractions]


def _positive(value: Any, factor: float | None = 1.0) -> float | None:
    """Writers give 0, NaN or nothing for what they do not know."""
    if value is None or factor is None:
        return None
    return float(value) * factor if isfinite(float(value)) and float(value) > 0 else None

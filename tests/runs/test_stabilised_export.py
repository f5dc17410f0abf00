"""The stabilised OME-TIFF says what its source said."""

from fractions import Fraction

import numpy as np
import pytest
import tifffile
from arenas import known_result, walk
from clips import texture, write_video
from PIL import Image

import napari_gops as gops

N_FRAMES = 5
PICTURES = np.stack([np.roll(texture(160, 200), time, axis=1) for time in range(N_FRAMES)])
GREY = PICTURES[..., 0]
TIMES = np.array([0, 1, 2, 12, 22.5])


@pytest.fixture
def export(tmp_path):
    """The copy as this package reads it, and its OME image as tifffile does."""

    def export(video, **calibration):
        result = known_result(np.empty((0, N_FRAMES, 2)), video, drift=walk((0, 0, 0), (4, 4, 0)))
        path = tmp_path / "copy.stabilised.ome.tif"
        (result.calibrated(**calibration) if calibration else result).export(path)
        return gops.open_video(path), image_of(path)

    return export


def image_of(path):
    with tifffile.TiffFile(path) as tiff:
        return tifffile.xml2dict(tiff.ome_metadata)["OME"]["Image"]


def by_place(image):
    return {(plane["TheT"], plane["TheZ"], plane["TheC"]): plane for plane in image["Pixels"]["Plane"]}


@pytest.fixture
def microscope_file(tmp_path):
    """Stored channel by channel, with a time for each plane, in minutes."""
    channel, time, plane = np.indices((2, N_FRAMES, 3)).reshape(3, -1)
    metadata = {
        "axes": "CTZYX",
        "Name": "Well <A1> & é",
        "AcquisitionDate": "2024-05-06T07:08:09",
        "Description": "Day 2",
        **{f"PhysicalSize{axis}": size for axis, size in zip("XYZ", (250, 260, 900), strict=True)},
        **{f"PhysicalSize{axis}Unit": "nm" for axis in "XYZ"},
        "Channel": {
            "Name": ["DAPI", "Protéine"],
            "EmissionWavelength": [461, 509],
            "Color": [65535, 16711935],
        },
        "Plane": {
            "DeltaT": (7 + TIMES[time] + 0.25 * channel + 0.0625 * plane).tolist(),
            "DeltaTUnit": ["min"] * len(time),
            "ExposureTime": (0.5 + channel).tolist(),
            "PositionZ": (0.5 + plane).tolist(),
        },
    }
    data = np.broadcast_to(GREY[:, None], (2, N_FRAMES, 3, 160, 200))
    tifffile.imwrite(tmp_path / "a.ome.tif", data, metadata=metadata, photometric="minisblack")
    return tmp_path / "a.ome.tif"


def test_each_plane_keeps_its_time_and_the_rest_of_what_was_said(export, microscope_file):
    copy, image = export(gops.open_video(microscope_file, channel=1, plane=2))
    source = image_of(microscope_file)
    np.testing.assert_allclose(copy.times, 60 * TIMES)
    assert (copy.spacing, copy.z_step, copy.unit) == ((250, 260), 900, "nm")
    assert by_place(image) == by_place(source)
    assert image["Pixels"]["Channel"] == source["Pixels"]["Channel"]
    assert all(image[name] == source[name] for name in ("Name", "AcquisitionDate", "Description"))
    assert "TimeIncrement" not in image["Pixels"]


def test_a_clock_that_the_user_sets_takes_the_place_of_the_files(export, microscope_file):
    copy, image = export(gops.open_video(microscope_file, channel=0, plane=0), frame_interval=3)
    assert copy.times.tolist() == [0, 3, 6, 9, 12] and image["Pixels"]["TimeIncrement"] == 3
    assert by_place(image)[2, 1, 1]["ExposureTime"] == 1.5


def test_a_lone_channel_keeps_its_name(export, tmp_path):
    tifffile.imwrite(tmp_path / "a.ome.tif", GREY, metadata={"axes": "TYX", "Channel": {"Name": "GFP"}})
    copy, _ = export(tmp_path / "a.ome.tif")
    assert (copy.channel_names, copy.times, copy.spacing) == (("GFP",), None, None)


def test_a_video_keeps_its_uneven_times_and_the_shape_of_its_pixels(export, tmp_path):
    def anamorphic(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    copy, _ = export(write_video(tmp_path / "a.mp4", PICTURES, ticks=100 * TIMES, prepare=anamorphic))
    np.testing.assert_allclose(copy.times, TIMES / 10)
    assert (copy.pixel_aspect, copy.unit) == (pytest.approx(4 / 3), "pixel")


def test_gaps_in_numbered_frames_are_kept_with_or_without_a_clock(export, tmp_path):
    numbers = [0, 1, 2, 5, 6]
    (folder := tmp_path / "frames").mkdir()
    for number, frame in zip(numbers, GREY, strict=True):
        for channel in range(2):
            Image.fromarray(frame).save(folder / f"t{number}_ch{channel}.png")
    copy, _ = export(gops.open_video(folder, channel=0))
    assert (copy.beats.tolist(), copy.times) == (numbers, None)
    copy, _ = export(gops.open_video(folder, channel=0), frame_interval=2)
    assert copy.times.tolist() == [0, 2, 4, 10, 12]

import threading

import dask.array as da
import numpy as np
import pytest
import tifffile
from clips import number_on, numbered, sliding_square, texture
from PIL import Image

from napari_gops.io.clips.frames import as_frames
from napari_gops.io.clips.pixels import resized
from napari_gops.io.clips.video import open_video

COLOUR = sliding_square(6)
GREY = COLOUR[..., 1]


def greys(source):
    frames = as_frames(source)
    return np.array(list(frames.stream(0, len(frames), frames.size)))[..., 1]


@pytest.mark.parametrize(
    "stack",
    [
        GREY.astype(np.uint16),
        GREY.astype(">u2") * 257,
        GREY.astype(np.int16) - 128,
        GREY / 255,
        GREY * 1e-9 + 1,
        GREY.astype(np.float16),
        GREY[..., None],
        GREY // 4,
        list(GREY),
        da.from_array(GREY.astype(np.float32), chunks=(1, -1, -1)),
    ],
    ids=["dim 16-bit", "big-endian", "signed", "unit", "tiny", "half", "one channel", "dim", "list", "dask"],
)
def test_any_kind_of_number_gives_the_same_picture_at_full_contrast(stack):
    frames = greys(stack)
    assert frames.dtype == np.uint8 and np.ptp(frames[3]) > 200
    assert np.corrcoef(frames.ravel(), GREY.ravel())[0, 1] > 0.995


def test_colour_is_left_alone_and_alpha_is_dropped():
    frames = as_frames(np.concatenate([COLOUR, np.zeros_like(COLOUR[..., :1])], axis=-1))
    assert (frames.size, len(frames), frames.path, frames.times) == ((160, 120), 6, None, None)
    np.testing.assert_array_equal(frames.colour(2, frames.size), COLOUR[2])


def test_nans_and_infinities_are_filled_from_around_them():
    stack = GREY.astype(float)
    stack[:, 10::20, 10::20], stack[:, 5, 5], stack[4] = np.nan, np.inf, np.nan
    error = np.abs(greys(stack).astype(int) - greys(GREY.astype(float)))
    assert error[:4].mean() < 1 and error[:4, 10::20, 10::20].mean() < 25


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_fading_stack_keeps_its_brightness(dtype):
    fade = np.geomspace(1, 0.15, 50)[:, None, None]
    frames = greys((texture(60, 80)[..., 0] * fade * (np.iinfo(dtype).max / 255)).astype(dtype))
    assert np.abs(frames.astype(int) - frames[0]).mean(axis=(1, 2)).max() < 4


def test_a_stream_that_is_closed_early_or_fails_leaves_no_thread(tmp_path):
    Image.fromarray(COLOUR[0]).save(tmp_path / "1.png")
    (tmp_path / "2.png").touch()
    before = threading.active_count()
    stream = as_frames(COLOUR).stream(0, 6, (16, 12))
    assert next(stream).shape == (12, 16, 3)
    stream.close()
    with pytest.raises(ValueError, match="damaged"):
        greys(tmp_path)
    assert threading.active_count() == before


def test_a_blank_stack_stays_blank():
    assert not greys(np.full((3, 20, 20), 7.0)).any()


@pytest.mark.parametrize("size", [(640, 360), (427, 240), (100, 56), (1920, 1080)])
def test_shrinking_keeps_a_spot_in_its_place(size):
    y, x = np.mgrid[:1080, :1920]
    image = resized(np.exp(-((x - 1500) ** 2 + (y - 700) ** 2) / 5000).astype(np.float32), size)
    centre = [np.average(grid, weights=image) for grid in np.indices(image.shape)[::-1]]
    np.testing.assert_allclose((np.add(centre, 0.5)) * (1920, 1080) / size - 0.5, (1500, 700), atol=0.2)


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ((40, 50), "single image"),
        ((40, 50, 3), "single image"),
        ((9, 2, 40, 50), "Pick one channel or z plane"),
        ((9, 5, 2, 40, 50), "Pick one channel or z plane"),
        ((0, 40, 50), "empty"),
        ((9, 40, 20_000), "past the limit"),
        ((5_200_001, 40, 50), "past the limit"),
    ],
)
def test_an_array_that_is_no_clip_is_refused(shape, message):
    with pytest.raises(ValueError, match=message):
        as_frames(np.broadcast_to(0, shape))


def test_a_folder_of_frames_is_read_in_natural_order(tmp_path):
    folder = tmp_path / "prise été"
    folder.mkdir()
    for number, frame in enumerate(numbered(11)[1:], 1):
        Image.fromarray(frame).save(folder / f"{number}.{'PNG' if number == 3 else 'png'}")
    (folder / "._1.png").write_bytes(b"resource fork")
    (folder / "notes.txt").write_text("stray")
    assert [number_on(frame) for frame in greys(folder)] == list(range(1, 11))
    assert as_frames(str(folder)).path == folder


def test_a_folder_keeps_colour_and_names_a_frame_that_does_not_belong(tmp_path):
    Image.fromarray(COLOUR[0]).save(tmp_path / "1.png")
    Image.fromarray(COLOUR[0, :50]).save(tmp_path / "2.png")
    (tmp_path / "3.png").touch()
    stack = open_video(tmp_path)
    np.testing.assert_array_equal(stack[0], COLOUR[0])
    with pytest.raises(ValueError, match=r"2\.png differs in size"):
        stack[1]
    with pytest.raises(ValueError, match=r"3\.png is damaged"):
        stack[2]


@pytest.mark.parametrize(
    ("stack", "options"),
    [
        (GREY.astype(np.uint16), {}),
        (GREY.astype(np.uint16), {"byteorder": ">", "imagej": True, "truncate": True}),
        (GREY, {"compression": "zlib", "metadata": None}),
        (GREY[:3], {"photometric": "rgb", "planarconfig": "separate"}),
        (COLOUR, {"compression": "zlib"}),
        (np.stack([GREY, 255 - GREY], axis=1), {"compression": "zlib", "imagej": True}),
    ],
    ids=["plain", "one page", "compressed", "three frames", "colour", "channels"],
)
def test_a_tiff_stack_is_read_a_frame_at_a_time(tmp_path, stack, options):
    tifffile.imwrite(tmp_path / "a.TIF", stack, **options)
    np.testing.assert_array_equal(open_video(tmp_path / "a.TIF")[::-1], stack[::-1])


def test_tiff_pages_that_were_appended_or_are_planar_make_a_clip(tmp_path):
    for frame in GREY:
        tifffile.imwrite(tmp_path / "a.tif", frame, append=True)
    np.testing.assert_array_equal(open_video(tmp_path / "a.tif"), GREY)
    tifffile.imwrite(
        tmp_path / "b.tif", np.moveaxis(COLOUR, -1, 1), photometric="rgb", planarconfig="separate"
    )
    np.testing.assert_array_equal(open_video(tmp_path / "b.tif"), COLOUR)


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_a_tiff_stack_cut_short_gives_what_it_holds_and_says_so(tmp_path, compression):
    tifffile.imwrite(path := tmp_path / "a.tif", GREY, compression=compression)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    frames = as_frames(path)
    np.testing.assert_array_equal(frames.array, GREY[:4])
    assert "cut short" in frames.notes[0]


def test_imagej_gives_the_frame_times(tmp_path):
    tifffile.imwrite(
        tmp_path / "a.tif", GREY, imagej=True, metadata={"axes": "TYX", "finterval": 2, "tunit": "min"}
    )
    np.testing.assert_allclose(as_frames(tmp_path / "a.tif").times, 120 * np.arange(6))


def test_a_path_without_frames_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"gone\.mp4 does not exist"):
        as_frames(tmp_path / "gone.mp4")
    with pytest.raises(ValueError, match="holds no frames"):
        as_frames(tmp_path)
    (tmp_path / "a.tif").touch()
    with pytest.raises(ValueError, match=r"a\.tif cannot be read as a TIFF"):
        as_frames(tmp_path / "a.tif")

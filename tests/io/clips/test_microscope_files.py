"""Axes, units and times come from the file."""

import pickle

import numpy as np
import pytest
import tifffile
from clips import write_ome_set
from PIL import Image, ImageOps

from napari_gops.io.clips.folder import orientation_of
from napari_gops.io.clips.frames import as_frames
from napari_gops.io.clips.video import open_video

TZCYX = np.random.default_rng(0).integers(0, 4000, (6, 3, 2, 10, 12), np.uint16)
TYX = TZCYX[:, 0, 0]


def write(path, data, **options):
    tifffile.imwrite(path, data, **{"photometric": "minisblack", **options})
    return path


@pytest.mark.parametrize("order", ["TZCYX", "CZTYX", "ZTCYX"])
@pytest.mark.parametrize(
    ("name", "compression"), [("a.ome.tif", None), ("a.ome.tif", "lzw"), ("a.tif", "zstd")]
)
def test_time_comes_first_and_any_plane_can_be_picked(tmp_path, order, name, compression):
    stored = TZCYX.transpose(["TZCYX".index(axis) for axis in order])
    path = write(tmp_path / name, stored, metadata={"axes": order}, compression=compression)
    stack = open_video(path)
    assert stack.axes == "T" + order.replace("T", "") and stack.notes == ()
    wanted = TZCYX.transpose(["TZCYX".index(axis) for axis in stack.axes])
    for key in [(), (2, 1), (4, slice(1, 2), 0, slice(2, 5)), (-1, -1, -1, 3), (slice(1, 3), 0)]:
        np.testing.assert_array_equal(stack[key], wanted[key], strict=True)
    clip = as_frames(pickle.loads(pickle.dumps(open_video(path, channel=1, plane=2))))
    np.testing.assert_array_equal(clip.array, TZCYX[:, 2, 1])
    np.testing.assert_array_equal(list(clip.whole.channels(4).values()), TZCYX[4, 2])
    np.testing.assert_array_equal(clip.whole.frame(4), wanted[4])


def test_a_choice_that_is_missing_or_impossible_is_explained(tmp_path):
    path = write(
        tmp_path / "a.ome.tif", TZCYX, metadata={"axes": "TZCYX", "Channel": {"Name": ["DAPI", "488"]}}
    )
    for name in ("488", 488):
        np.testing.assert_array_equal(open_video(path, channel=name, plane=0), TZCYX[:, 0, 1])
    with pytest.raises(
        ValueError, match=r"3 planes \(0 to 2\) and 2 channels \(0 to 1: DAPI, 488\).*--channel"
    ):
        as_frames(path)
    with pytest.raises(ValueError, match="holds 3 planes"):
        open_video(path, channel="dapi")
    for choice in ({"channel": 2}, {"channel": "RFP"}, {"plane": -1}, {"position": 1}):
        with pytest.raises(ValueError, match=f"no {next(iter(choice))}"):
            open_video(path, **choice)


@pytest.mark.parametrize("shape", [(6, 1, 1, 10, 12), (6, 1, 10, 12), (1, 6, 1, 10, 12), (6, 1, 10, 12, 1)])
def test_axes_of_length_one_are_dropped(tmp_path, shape):
    for source in (TYX.reshape(shape), write(tmp_path / "a.tif", TYX.reshape(shape))):
        clip = as_frames(source)
        assert (len(clip), clip.size) == (6, (12, 10))
        np.testing.assert_array_equal(np.squeeze(clip.array), TYX)


@pytest.mark.parametrize("blocks", [(2, 4), (1, 5), (5, 1), (3, 2, 1)])
@pytest.mark.parametrize("options", [{}, {"compression": "lzw"}, {"metadata": None}])
def test_blocks_that_were_appended_make_one_clip(tmp_path, blocks, options):
    for block in np.split(TYX, np.cumsum(blocks)[:-1]):
        write(tmp_path / "a.tif", block.squeeze(), append=True, **options)
    np.testing.assert_array_equal(open_video(tmp_path / "a.tif"), TYX)


@pytest.mark.parametrize("size", [3, 4])
def test_blocks_that_tifffile_took_for_colour(tmp_path, size):
    frames = np.concatenate([TYX, TYX])
    for block in np.split(frames, 12 // size):
        write(tmp_path / "a.tif", block, append=True, photometric="rgb", planarconfig="separate")
    stack = open_video(tmp_path / "a.tif")
    assert np.array_equal(stack, frames) if size == 4 else "appended in threes" in stack.notes[0]


def test_channels_that_were_appended_a_time_point_at_a_time(tmp_path):
    for planes in TZCYX[:, 0]:
        write(tmp_path / "a.tif", planes, append=True, metadata={"axes": "CYX"})
    np.testing.assert_array_equal(open_video(tmp_path / "a.tif", channel=1), TZCYX[:, 0, 1])


def test_pages_past_an_imagej_header_count(tmp_path):
    path = write(tmp_path / "a.tif", TYX[:2], imagej=True, metadata={"axes": "TYX", "finterval": 2})
    write(path, TYX[2:], append="force", metadata=None)
    np.testing.assert_array_equal(stack := open_video(path), TYX)
    assert stack.times[-1] == 10


def test_a_thumbnail_is_no_frame(tmp_path):
    write(write(tmp_path / "a.tif", TYX[0, :4, :4]), TYX, append=True)
    np.testing.assert_array_equal(open_video(tmp_path / "a.tif"), TYX)


def test_each_position_has_its_own_frames_and_scale(tmp_path):
    with tifffile.TiffWriter(path := tmp_path / "a.ome.tif") as writer:
        for position in range(3):
            writer.write(TZCYX[:, position, 0], metadata={"axes": "TYX", "PhysicalSizeX": 1 + position})
    assert "3 positions" in open_video(path).notes[0]
    np.testing.assert_array_equal(stack := open_video(path, position=2), TZCYX[:, 2, 0])
    assert (stack.spacing, stack.notes) == ((3, 3), ())
    with pytest.raises(ValueError, match="no position 3"):
        open_video(path, position=3)


@pytest.mark.parametrize("per_file", [1, 2])
def test_a_series_over_several_files(tmp_path, per_file):
    files = write_ome_set(tmp_path, TYX, per_file)
    for path in (files[0], files[-1], tmp_path):
        np.testing.assert_array_equal(stack := open_video(path), TYX)
        assert set(stack.files) == set(files) and stack.notes == ()
    files[1].unlink()
    np.testing.assert_array_equal((stack := open_video(files[0]))[per_file], TYX[per_file - 1])
    assert len(stack) == 6 and "lacks planes" in stack.notes[0]
    files[-1].unlink()
    assert len(stack := open_video(files[0])) < 6 and "cut short" in stack.notes[0]


def test_a_series_whose_description_is_in_a_companion_file(tmp_path):
    files = write_ome_set(tmp_path, TYX, 2, companion="a.companion.ome")
    np.testing.assert_array_equal(stack := open_video(files[1]), TYX)
    assert tmp_path / "a.companion.ome" in stack.files


def imagej(resolution=(2, 4), **metadata):
    return {"imagej": True, "resolution": resolution, "metadata": {"axes": "TYX", **metadata}}


def ome(**metadata):
    return {"ome": True, "metadata": {"axes": "TYX", **metadata}}


@pytest.mark.parametrize(
    ("options", "spacing", "unit", "interval"),
    [
        (imagej(unit="micron", finterval=5), (0.5, 0.25), "um", 5),
        (imagej(unit="\\u00B5m", finterval=40, tunit="ms"), (0.5, 0.25), "um", 0.04),
        (imagej(unit="mm", yunit="um", finterval=2, tunit="hours"), (0.5, 0.00025), "mm", 7200),
        (imagej(resolution=(1, 1), unit="pixel", fps=7), None, "pixel", None),
        (ome(PhysicalSizeX=0.65, PhysicalSizeY=0.65, TimeIncrement=30), (0.65, 0.65), "um", 30),
        (ome(PhysicalSizeX=80, PhysicalSizeXUnit="nm", PhysicalSizeY=0.1), (80, 100), "nm", None),
        (ome(TimeIncrement=250, TimeIncrementUnit="µs"), None, "pixel", 0.00025),
        (
            ome(TimeIncrement=9, Plane={"DeltaT": [3, 5, 7, 9, 11, 13], "DeltaTUnit": ["min"] * 6}),
            None,
            "pixel",
            120,
        ),
        (ome(TimeIncrement=9, Plane={"DeltaT": [0] * 6}), None, "pixel", 9),
        ({"resolution": (20_000, 20_000), "resolutionunit": "CENTIMETER"}, (0.5, 0.5), "um", None),
        ({"resolution": (72, 72), "resolutionunit": "INCH"}, None, "pixel", None),
    ],
)
def test_pixel_size_and_frame_times(tmp_path, options, spacing, unit, interval):
    clip = as_frames(write(tmp_path / "a.tif", TYX, **options))
    assert (clip.spacing, clip.unit, clip.notes) == (spacing and pytest.approx(spacing), unit, ())
    assert clip.times is None if interval is None else np.allclose(clip.times, interval * np.arange(6))


@pytest.mark.parametrize(
    ("options", "note"),
    [
        (imagej(unit="ell"), "'ell', is not known"),
        (imagej(finterval=1, tunit="moon"), "'moon', is not known"),
        (imagej(axes="ZYX"), "z planes are taken as frames"),
    ],
)
def test_what_is_guessed_is_noted(tmp_path, options, note):
    clip = as_frames(write(tmp_path / "a.tif", TYX, **options))
    assert len(clip) == 6 and note in clip.notes[0]


@pytest.mark.parametrize("compression", ["lzw", "packbits", "zstd", "jpeg2000"])
def test_the_usual_compressions_in_stacks_and_in_folders(tmp_path, compression):
    np.testing.assert_array_equal(open_video(write(tmp_path / "a.tif", TYX, compression=compression)), TYX)
    (folder := tmp_path / "frames").mkdir()
    for number, frame in enumerate(TYX):
        write(
            folder / f"{number}.tif",
            frame,
            compression=compression,
            resolution=(5000, 5000),
            resolutionunit=3,
        )
    np.testing.assert_array_equal(stack := open_video(folder), TYX)
    assert (stack.spacing, stack.unit) == ((2, 2), "um")


def test_a_folder_of_stacks_is_no_clip(tmp_path):
    write(tmp_path / "1.tif", TYX[0]), write(tmp_path / "2.tif", TYX)
    with pytest.raises(ValueError, match=r"holds stacks, such as 2\.tif"):
        open_video(tmp_path)[1]
    write(tmp_path / "1.tif", TYX)
    with pytest.raises(ValueError, match=r"holds stacks, such as 1\.tif"):
        open_video(tmp_path)


@pytest.mark.parametrize(
    ("pattern", "channels", "name"),
    [
        ("pos_t{t:03}_ch{c}.tif", ["00", "01"], "ch01"),
        ("exp_w{c}_t{t}.TIF", ["1DAPI", "2GFP"], 1),
        ("{c}-{t}.png", ["bright", "gfp"], "gfp"),
        ("img_channel{c}_position000_time{t:09}_z000.tif", ["000", "001"], 1),
        ("t{t}c{c}.png", [1, 2], "c2"),
        ("cells_t{t:03}_{c}nm.png", [488, 561], "561"),
        ("{c}_{t}.png", [488, 561], "561"),
        ("t{t}_{c}.png", [1, 2], 1),
    ],
)
def test_a_folder_that_mixes_channels(tmp_path, pattern, channels, name):
    for t, c in np.ndindex(6, 2):
        Image.fromarray(TZCYX[t, 0, c]).save(tmp_path / pattern.format(t=t, c=channels[c]))
    np.testing.assert_array_equal(open_video(tmp_path), TZCYX[:, 0])
    np.testing.assert_array_equal(open_video(tmp_path, channel=name), TZCYX[:, 0, 1])
    with pytest.raises(ValueError, match="2 channels"):
        as_frames(tmp_path)


def test_a_folder_with_planes_and_channels(tmp_path):
    for t, z, c in np.ndindex(6, 3, 2):
        write(tmp_path / f"a_z{z}_c{c}_t{t}.tif", TZCYX[t, z, c])
    np.testing.assert_array_equal(open_video(tmp_path, plane=2, channel=0), TZCYX[:, 2, 0])


@pytest.mark.parametrize(
    ("names", "count", "note"),
    [
        ("0 5 10 15", 4, None),
        ("z1 z2 z3", 3, None),
        ("120058 120059 120100 120101", 4, None),
        ("20240130 20240131 20240201 20240202", 4, None),
        ("12-00-58 12-00-59 12-01-00", 3, None),
        ("1 2 3 7 8", 5, "missing after the numbers 3."),
        ("1_907 2_931 4_990 5_1033", 4, "missing after the numbers 2."),
        ("f1 f2 f3 background", 3, "left out: background.png"),
        ("a1 a2 b3 b4", 4, "joined"),
        ("1_0 1_1 2_0 2_1 3_0 3_1", 6, "3 × 2"),
    ],
)
def test_what_a_folders_names_leave_in_doubt_is_noted(tmp_path, names, count, note):
    for name in names.split():
        Image.fromarray(TYX[0]).save(tmp_path / f"{name}.png")
    stack = open_video(tmp_path)
    assert len(stack) == count and (note in stack.notes[0] if note else stack.notes == ())


@pytest.mark.parametrize(
    ("names", "beats"),
    [
        ("t0 t0.25 t0.5 t0.75 t1 t1.25", None),
        ("0.0s 0.25s 0.5s 0.75s 1.0s 1.25s", None),
        ("t0.0 t0.5 t1.0 t1.5 t2.0 t2.5", None),
        ("t0.0 t0.5 t1.0 t2.0 t2.5", [0, 1, 2, 4, 5]),
        ("t9.5 t9.75 t10 t10.5 t10.75", [0, 1, 2, 4, 5]),
        ("take1.8 take1.9 take1.10 take1.11", None),
        ("shot2.0098 shot2.0099 shot2.0100", None),
        ("12.58 12.59 13.00 13.01", None),
        ("2024.1.9 2024.1.10 2024.1.11", None),
        ("f400 f401 f402", None),
        ("#1 #2 #10", [0, 1, 9]),
    ],
)
def test_a_dot_is_a_decimal_point_or_parts_two_counts(tmp_path, names, beats):
    for place, name in enumerate(names.split()):
        Image.fromarray(np.full((8, 8), place, np.uint8)).save(tmp_path / f"{name}.png")
    stack = open_video(tmp_path)
    assert np.asarray(stack)[:, 0, 0].tolist() == list(range(len(names.split())))
    np.testing.assert_equal(stack.beats, beats)
    assert bool(stack.notes) == bool(beats)


def test_an_empty_file_stops_only_what_reaches_it(tmp_path):
    for number, frame in enumerate(TYX):
        Image.fromarray(frame).save(tmp_path / f"{number}.png")
    (tmp_path / "0.png").write_bytes(b""), (tmp_path / "5.png").write_bytes(b"")
    clip = as_frames(tmp_path)
    assert len(list(clip.stream(1, 5, clip.size))) == 4
    with pytest.raises(ValueError, match=r"5\.png is damaged"):
        clip.colour(5, clip.size)


@pytest.mark.parametrize("kind", ["jpg", "png", "webp", "tif"])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_a_photo_is_shown_upright_and_can_be_laid_back_as_stored(tmp_path, kind, mode):
    stored = Image.fromarray(np.arange(0, 240, 40, np.uint8).reshape(2, 3).repeat(8, 0).repeat(8, 1)).convert(
        mode
    )
    for tag in range(1, 9):
        stored.getexif()[0x0112] = tag
        stored.save(path := tmp_path / f"0.{kind}", exif=stored.getexif(), lossless=True)
        shown = np.atleast_3d(open_video(tmp_path)[0])[..., 0]
        np.testing.assert_allclose(shown, ImageOps.exif_transpose(stored).convert("L"), atol=2)
        np.testing.assert_allclose(orientation_of(path).undo(shown), stored.convert("L"), atol=2)

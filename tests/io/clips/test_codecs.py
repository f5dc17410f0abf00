"""A packet is not a frame, and a stamp is not a time."""

import struct
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from bitstreams import h264_fields, mux, packed, packets_of, uncoded_plane
from clips import assert_shows, numbered, texture, write_video
from PIL import Image

from napari_gops.io.clips import video
from napari_gops.io.clips.frames import as_frames
from napari_gops.io.clips.painting import Painter
from napari_gops.io.clips.timing import Stamps, frame_times
from napari_gops.io.clips.video import open_video

pytestmark = pytest.mark.slow

CONTAINERS = {
    "libx264": "mp4 mov mkv avi ts flv nut h264",
    "libx265": "mp4 mkv ts hevc",
    "mpeg4": "avi mp4 mkv ts",
    "mpeg2video": "mpg ts mkv vob m2v",
    "libvpx": "webm ivf avi",
    "libvpx-vp9": "webm mp4 ivf",
    "wmv2": "wmv avi",
    "flv": "flv",
    "mjpeg": "avi mov mkv",
    "ffv1": "mkv avi",
    "prores": "mov",
}
PIXELS = {"mjpeg": "yuvj420p", "prores": "yuv422p10le"}
BROADCAST_RATES = [Fraction(24000, 1001), 25, Fraction(30000, 1001), 50, 60]
RATES = [*BROADCAST_RATES, Fraction(15, 2), 120, 240, 700]
PAIRS = [(codec, container) for codec, containers in CONTAINERS.items() for container in containers.split()]


@pytest.fixture(autouse=True)
def no_cache(monkeypatch):
    monkeypatch.setattr(video, "CACHE_BYTES", 0)


def encoder_options(codec, rng):
    gap, b_frames, is_open = int(rng.integers(3, 16)), int(rng.integers(4)), int(rng.integers(2))
    shared = f"keyint={gap}:min-keyint={gap}:bframes={b_frames}:b-adapt=0:scenecut=0:open-gop={is_open}"
    mpeg = {"g": str(gap), "bf": str(min(b_frames, 2)), "sc_threshold": "1000000000"}
    return {
        "libx264": {"x264-params": shared + ":tff=1" * int(rng.integers(2)), "preset": "veryfast"},
        "libx265": {"x265-params": f"{shared}:log-level=none:pools=none", "preset": "ultrafast"},
        "mpeg4": mpeg,
        "mpeg2video": mpeg,
    }.get(codec, {"g": str(gap), "deadline": "realtime"})


@pytest.mark.parametrize(("codec", "container"), PAIRS)
def test_any_codec_container_and_rate_gives_each_frame_at_its_time(tmp_path, codec, container):
    rng = np.random.default_rng(PAIRS.index((codec, container)))
    rates = BROADCAST_RATES if codec == "mpeg2video" else RATES
    count, rate = int(rng.integers(20, 36)), rates[rng.integers(len(rates))]
    options, pixels = encoder_options(codec, rng), PIXELS.get(codec, "yuv420p")
    clip = open_video(
        write_video(tmp_path / f"a.{container}", numbered(count), codec, pixels, options, rate=rate)
    )
    assert_shows(clip, range(count))
    np.testing.assert_allclose(np.diff(clip.times), 1 / float(rate), rtol=0.01)
    assert clip.notes == ()


def test_a_program_stream_of_key_frames_that_are_all_one_size(tmp_path):
    levels = 5 + 10 * np.arange(24)
    frames = np.broadcast_to(levels[:, None, None, None], (24, 240, 320, 3)).astype(np.uint8, order="C")
    path = write_video(tmp_path / "a.mpg", frames, "mpeg2video", options={"g": "1"})
    np.testing.assert_allclose([open_video(path)[index].mean() for index in range(24)], levels, atol=3)


@pytest.mark.parametrize("b_frames", [0, 1, 2])
@pytest.mark.parametrize("codec", ["mpeg1video", "mpeg2video"])
def test_a_program_stream_of_small_frames_keeps_its_beat(tmp_path, codec, b_frames):
    """Noise at the end gives the last frames blocks, and so stamps, of their own."""
    rng = np.random.default_rng(0)
    for width in range(48, 208, 16):
        frames = rng.integers(0, 256, (150, 64, width, 3), np.uint8)
        frames[:-6] = frames[:-6] // 86 + np.arange(144, dtype=np.uint8)[:, None, None, None]
        clip = open_video(
            write_video(tmp_path / f"{width}.mpg", frames, codec, options={"bf": str(b_frames)})
        )
        np.testing.assert_allclose(clip.times, np.arange(150) / 25, atol=1e-6)
        assert clip.notes == ()


def test_a_program_stream_still_shows_a_dropped_frame(tmp_path):
    frames, beats = np.random.default_rng(0).integers(0, 256, (20, 96, 128, 3), np.uint8), np.r_[:9, 10:21]
    with av.open(str(path := tmp_path / "a.mpg"), "w") as container:
        stream = container.add_stream("mpeg2video", 25, width=128, height=96, bit_rate=4_000_000)
        for picture, beat in zip(frames, beats, strict=True):
            frame = av.VideoFrame.from_ndarray(picture, "rgb24")
            frame.pts = int(beat)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    np.testing.assert_allclose(open_video(path).times, beats / 25)


@pytest.mark.parametrize("b_frames", [1, 2])
def test_packed_b_frames(tmp_path, b_frames):
    options = {"g": "12", "bf": str(b_frames), "sc_threshold": "1000000000"}
    plain = write_video(tmp_path / "plain.avi", numbered(49), "mpeg4", options=options)
    clip = open_video(mux(tmp_path / "a.avi", plain, packed(packets_of(plain))))
    assert_shows(clip, range(49))
    np.testing.assert_allclose(clip.times, np.arange(49) / 25)


def test_a_plane_that_is_not_coded_is_a_dropped_frame(tmp_path):
    plain = write_video(tmp_path / "plain.avi", numbered(30), "mpeg4", options={"g": "8"})
    packets = packets_of(plain)
    for place in (30, 20, 20, 5):
        packets.insert(place, (uncoded_plane(), False))
    clip = open_video(mux(tmp_path / "a.avi", plain, packets))
    assert_shows(clip, range(30))
    np.testing.assert_allclose(clip.times * 25, np.delete(np.arange(33), [5, 21, 22]))
    assert clip.notes == ()


@pytest.mark.parametrize("name", ["a.h264", "a.ts", "a.mp4", "a.mkv"])
def test_a_field_in_each_packet(tmp_path, name):
    fields = h264_fields(numbered(30)[:, :32])
    (bare := tmp_path / "a.h264").write_bytes(b"".join(data for data, _ in fields))
    clip = open_video(bare if name == bare.name else mux(tmp_path / name, bare, fields, rate=50))
    assert_shows(clip, range(30))
    if name == bare.name:
        assert clip.times is None and "states no frame rate" in clip.notes[0]
    else:
        np.testing.assert_allclose(clip.times, np.arange(30) / 25)
        assert clip.notes == ()


def test_a_reference_picture_that_is_never_shown(tmp_path):
    plain = write_video(
        tmp_path / "plain.webm", numbered(30), "libvpx", options={"g": "8", "deadline": "realtime"}
    )
    hidden, packets = (3, 4, 17), packets_of(plain)
    for place in hidden:
        packets[place] = bytes([packets[place][0][0] & ~0x10]) + packets[place][0][1:], False
    clip = open_video(mux(tmp_path / "a.webm", plain, packets))
    assert_shows(clip, np.delete(np.arange(30), hidden))
    assert clip.notes == ()


def test_a_packet_of_headers_alone(tmp_path):
    plain = write_video(tmp_path / "plain.mp4", numbered(20), options={"g": "8", "bf": "0"})
    packets = packets_of(plain)
    packets.insert(10, (b"\0\0\0\3\x0c\xff\x80", False))  # filler
    assert_shows(open_video(mux(tmp_path / "a.mp4", plain, packets)), range(20))


def test_a_clip_that_states_no_rate_is_given_none(tmp_path):
    first, *rest = map(Image.fromarray, numbered(5))
    first.save(tmp_path / "a.gif", save_all=True, append_images=rest)
    first.save(tmp_path / "b.gif", save_all=True, append_images=rest, duration=10)
    for path in (tmp_path / "a.gif", write_video(tmp_path / "a.mjpeg", numbered(5), "mjpeg", "yuvj420p")):
        clip = open_video(path)
        assert len(clip) == 5 and clip.times is None and "states no frame rate" in clip.notes[0]
    np.testing.assert_allclose(open_video(tmp_path / "b.gif").times, np.arange(5) / 100)


def times_of(ticks, rates=(), tick=Fraction(1, 1000), keys=(0,)):
    times, fault = frame_times(Stamps(*[np.array(ticks, float)] * 2, tick, keys), [*map(Fraction, rates)])
    return times - times[0], fault


@pytest.mark.parametrize("rate", [Fraction(30000, 1001), 240, 400, 960, 1000, 2500])
@pytest.mark.parametrize("is_stated", [True, False])
def test_rounding_to_a_millisecond_is_undone(rate, is_stated):
    true = np.arange(400) / float(rate)
    if rate <= (1000 if is_stated else 400):
        true = np.delete(true, [10, 11, 200])
    times, fault = times_of(np.floor(1000 * true + 0.5), [rate] * is_stated)
    np.testing.assert_allclose(np.diff(times), np.diff(true), rtol=0.002)
    assert not fault


def test_rounding_is_undone_after_a_copy_into_a_finer_container():
    ticks = np.round(np.arange(100) * 1000 / 240) * 90
    np.testing.assert_allclose(np.diff(times_of(ticks, tick=Fraction(1, 90_000))[0]), 1 / 240, rtol=0.002)


def test_times_that_are_truly_uneven_are_kept():
    ticks = np.cumsum(np.random.default_rng(0).integers(30, 38, 100))
    np.testing.assert_allclose(times_of(ticks, [30])[0], (ticks - ticks[0]) / 1000)


@pytest.mark.parametrize(("wrong", "copied"), [(5, 4), (4, 5), (34, 33), (0, 1)])
def test_a_repeated_stamp_spoils_no_other(wrong, copied):
    true = np.delete(np.arange(40), [10, 11, 20, 30, 31]) * 40
    ticks = true.copy()
    ticks[wrong] = ticks[copied]
    times, fault = times_of(ticks, [25])
    np.testing.assert_allclose(np.diff(times), np.diff(true) / 1000)
    assert "repeats a timestamp in 1 of" in fault


def test_a_clock_that_starts_again_goes_on():
    times, fault = times_of([0, 80, 40, 120, 0, 80, 40], keys=(0, 4))
    np.testing.assert_allclose(times, np.arange(7) / 25)
    assert "joined" in fault


@pytest.mark.parametrize(
    "matrix", [(-1, 0, 0, 1), (1, 0, 0, -1), (0, 1, 1, 0), (0, -1, -1, 0), (0, 1, -1, 0)]
)
def test_a_display_matrix_may_mirror(tmp_path, matrix):
    image, (a, b, c, d) = texture(48, 64), matrix
    path = write_video(tmp_path / "a.mp4", [image] * 3, "libx264rgb", "rgb24", {"crf": "0"})
    data = bytearray(path.read_bytes())
    struct.pack_into(">5i", data, data.rindex(b"tkhd") + 44, a << 16, b << 16, 0, c << 16, d << 16)
    path.write_bytes(data)
    y, x = np.indices(image.shape[:2])
    shown_x, shown_y = a * x + c * y, b * x + d * y
    np.testing.assert_array_equal(
        open_video(path)[1][shown_y - shown_y.min(), shown_x - shown_x.min()], image
    )


def write_tagged(path, signal, **tags):
    """Ten-bit grey bars at these levels."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 25, width=32 * len(signal), height=32, pix_fmt="yuv420p10le")
        for name, value in tags.items():
            setattr(stream.codec_context, name, value)
        for index in range(2):
            frame = av.VideoFrame(stream.width, 32, "yuv420p10le")
            frame.pts, luma = index, np.tile(64 + 876 * np.repeat(signal, 32), (32, 1))
            for plane, values in zip(frame.planes, [luma, *[np.full(luma.size // 4, 512)] * 2], strict=True):
                plane.update(values.astype(np.uint16))
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize(
    ("curve", "grey_card", "white"), [(16, 0.38, 0.58), (18, 0.38, 0.75)], ids=["PQ", "HLG"]
)
def test_hdr_has_the_brightness_of_ordinary_video(tmp_path, curve, grey_card, white):
    """The levels of a grey card, at 26 cd/m², and of white, at 203, are those of ITU-R BT.2408."""
    tags = {"color_trc": curve, "color_primaries": 9, "colorspace": 9}
    frames = as_frames(write_tagged(tmp_path / "a.mkv", [0, grey_card, white, 0.9], **tags))
    for picture in (frames.array[0][..., 1], next(frames.stream_grey(0, 1, frames.size))):
        black, card, paper, highlight = picture[16, 16::32].tolist()
        assert black < 3 and card == pytest.approx(255 * (26 / 203) ** (1 / 2.4), abs=4)
        assert 240 < paper < highlight


@pytest.mark.parametrize(
    "tags", [{"colorspace": n} for n in (8, 10, 12, 14)] + [{"color_trc": n} for n in (9, 17)]
)
def test_any_colour_tag_gives_a_picture(tmp_path, tags):
    clip = open_video(write_tagged(tmp_path / "a.mkv", [0, 0.5, 1], **tags))
    np.testing.assert_allclose(clip[1][16, 16::32], np.repeat([[0], [128], [255]], 3, axis=1), atol=4)
    assert ("colorspace" in tags) == any("hues" in note for note in clip.notes)


@pytest.mark.parametrize(
    ("codec", "pixels"), [("libx264", "yuv420p"), ("mjpeg", "yuvj420p"), ("png", "rgb24")]
)
def test_the_grey_stream_is_the_colour_one_in_grey(tmp_path, codec, pixels):
    frames = as_frames(write_video(tmp_path / "a.mov", numbered(9), codec, pixels))
    for grey, colour in zip(frames.stream_grey(2, 9, (64, 24)), frames.stream(2, 9, (64, 24)), strict=True):
        np.testing.assert_allclose(grey, cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY), atol=3)


@pytest.mark.parametrize("layout", ["yuv420p", "yuv422p", "yuv444p"])
@pytest.mark.parametrize("colour_range", [0, 1, 2], ids=["unspecified", "limited", "full"])
def test_grey_from_the_luma_plane_is_what_ffmpeg_gives(layout, colour_range):
    frame = av.VideoFrame(102, 30, layout)
    for plane in frame.planes:
        plane.update(np.random.default_rng(0).bytes(plane.buffer_size))
    frame.color_range = colour_range
    painted = Painter.for_clip(frame).twin(grey=True).paint(frame, (102, 30))
    np.testing.assert_array_equal(painted, frame.reformat(format="gray").to_ndarray())

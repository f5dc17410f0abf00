import copy
import gc
import wave
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import av
import cv2
import numpy as np
import psutil
import pytest
from clips import assert_shows, number_on, numbered, texture, write_video
from fuzzing import damaged

from napari_gops.io.clips import limits, reel, video
from napari_gops.io.clips.frames import as_frames
from napari_gops.io.clips.video import open_video

pytestmark = pytest.mark.slow

B_FRAMES = {"g": "12", "bf": "3", "x264-params": "b-adapt=0:scenecut=0"}
OPEN_GOP = {**B_FRAMES, "x264-params": "b-adapt=0:scenecut=0:open-gop=1"}
MPEG = {"g": "12", "bf": "2", "sc_threshold": "1000000000"}
HEVC = {"x265-params": "keyint=12:scenecut=0:b-adapt=0:log-level=none"}
UNEVEN_TICKS = np.cumsum(np.random.default_rng(0).choice([10, 33, 200], 60))
FILES = {
    "plain.mp4": {"options": B_FRAMES},
    "variable.mp4": {"options": B_FRAMES, "ticks": UNEVEN_TICKS},
    "open gop.mkv": {"options": OPEN_GOP},
    "b-frames.avi": {"options": B_FRAMES},
    "open gop.avi": {"options": OPEN_GOP},
    "xvid.avi": {"codec": "mpeg4", "options": MPEG},
    "mpeg2.mpg": {"codec": "mpeg2video", "options": MPEG},
    "mpeg2.ts": {"codec": "mpeg2video", "options": MPEG},
    "camcorder.ts": {"options": OPEN_GOP},
    "no container.h264": {"options": B_FRAMES},
    "ten bits.mp4": {"codec": "libx265", "pix_fmt": "yuv420p10le", "options": HEVC},
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"g": "12", "deadline": "realtime"}},
    "jpeg.avi": {"codec": "mjpeg", "pix_fmt": "yuvj422p"},
    "planar rgb.avi": {"codec": "utvideo", "pix_fmt": "gbrp"},
    "animation.gif": {"codec": "gif", "pix_fmt": "rgb8"},
    "été 100%d à Zürich.MOV": {"options": B_FRAMES},
}


@pytest.fixture
def no_cache(monkeypatch):
    monkeypatch.setattr(video, "CACHE_BYTES", 0)


@pytest.mark.parametrize("name", FILES)
def test_any_jump_shows_its_own_frame(tmp_path, no_cache, name):
    clip = open_video(write_video(tmp_path / name, numbered(60), **FILES[name]))
    assert (clip.shape, clip.dtype, clip.notes) == ((60, 48, 128, 3), np.uint8, ())
    assert_shows(clip, range(60))
    assert [number_on(frame) for frame in clip.stream(23, 26, (64, 24))] == [23, 24, 25]
    ticks = FILES[name].get("ticks", 40 * np.arange(60))
    np.testing.assert_allclose(clip.times, (ticks - ticks[0]) / 1000, atol=1e-3)


def test_a_clip_trimmed_by_stream_copy_holds_fewer_frames_than_its_header_says(tmp_path, no_cache):
    whole = write_video(tmp_path / "whole.mp4", numbered(120), options={**B_FRAMES, "g": "30"})
    with av.open(whole) as source, av.open(tmp_path / "trimmed.mp4", "w") as trimmed:
        stream = trimmed.add_stream_from_template(source.streams.video[0])
        for packet in source.demux():
            if packet.size:
                shift = int(Fraction(15, 25) / packet.time_base)
                packet.pts, packet.dts, packet.stream = packet.pts - shift, packet.dts - shift, stream
                trimmed.mux(packet)
    with av.open(tmp_path / "trimmed.mp4") as trimmed:
        assert trimmed.streams.video[0].frames == 120
    clip = open_video(tmp_path / "trimmed.mp4")
    assert_shows(clip, range(15, 120))
    assert clip.notes == ()


def test_a_recording_that_begins_between_key_frames_starts_at_the_first_whole_one(tmp_path, no_cache):
    path = write_video(tmp_path / "a.ts", numbered(60), options=B_FRAMES)
    with av.open(path) as container:
        start = [packet.pos for packet in container.demux()][5]
    path.write_bytes(path.read_bytes()[start:])
    assert_shows(open_video(path), range(12, 60))


def test_recordings_joined_end_to_end_stay_in_order(tmp_path, no_cache):
    frames = numbered(60)
    parts = [
        write_video(tmp_path / "a.ts", part, options=B_FRAMES).read_bytes() for part in np.split(frames, 2)
    ]
    (tmp_path / "a.ts").write_bytes(b"".join(parts))
    assert_shows(open_video(tmp_path / "a.ts"), range(60))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
@pytest.mark.parametrize("share", [0.5, 0.8])
def test_a_file_cut_short_gives_what_it_holds_and_says_so(tmp_path, no_cache, name, share):
    frames = numbered(100) // 4 * 3 + np.random.default_rng(0).integers(0, 60, (100, 48, 128, 1), np.uint8)
    path = write_video(tmp_path / name, frames, options={"g": "12", "bf": "0"}, movflags="faststart")
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    clip = open_video(path)
    assert abs(len(clip) - 100 * share) < 10
    assert_shows(clip, range(len(clip)))
    assert "cut short" in as_frames(clip).notes[0]


def test_a_damaged_frame_repeats_the_one_before_and_shifts_no_other(tmp_path, no_cache):
    path = write_video(tmp_path / "a.avi", numbered(40), "mjpeg", "yuvj420p")
    with av.open(path) as container:
        start, size = [(packet.pos, packet.size) for packet in container.demux()][20]
    data = bytearray(path.read_bytes())
    data[start : start + size] = bytes(size)
    path.write_bytes(data)
    frames = as_frames(path)
    assert_shows(frames.array, [*range(20), 19, *range(21, 40)])
    assert frames.notes == ("Some frames of a.avi cannot be decoded, and repeat the one before.",)


@pytest.mark.parametrize("name", ["plain.mp4", "open gop.mkv", "xvid.avi", "mpeg2.ts"])
def test_a_damaged_file_is_refused_or_gives_every_frame_that_it_promises(tmp_path, no_cache, name):
    path = write_video(tmp_path / name, numbered(30), **FILES[name])
    for data in damaged(path.read_bytes(), 25):
        path.write_bytes(data)
        try:
            clip = open_video(path)
        except ValueError:
            continue
        assert len(list(clip.stream(0, len(clip), (32, 12)))) == len(clip)
        assert clip[-1].shape == clip[len(clip) // 2].shape == clip.shape[1:]


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_rotation_tag_is_applied(tmp_path, degrees):
    image = texture(48, 64)
    path = write_video(
        tmp_path / "phone.mp4", [image] * 3, "libx264rgb", "rgb24", {"crf": "0"},
        prepare=lambda stream: stream.set_display_rotation(degrees),
    )  # fmt: skip
    upright, frames = np.rot90(image, degrees // 90), as_frames(path)
    np.testing.assert_array_equal(frames.array[1], upright)
    np.testing.assert_array_equal(next(frames.stream(0, 1, frames.size)), upright)


@pytest.mark.parametrize("size", [(160, 90), (101, 57), (37, 21)])
def test_a_smaller_frame_is_the_same_picture(tmp_path, size):
    image = cv2.resize(texture(24, 40), (320, 180), interpolation=cv2.INTER_CUBIC)
    clip = open_video(write_video(tmp_path / "a.mp4", [image] * 2, options={"crf": "5"}))
    wanted = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    for small in (clip.colour(1, size), next(clip.stream(1, 2, size))):
        assert small.flags.c_contiguous and np.abs(small.astype(int) - wanted).mean(axis=(0, 2)).max() < 16


def test_pixels_that_are_not_square_are_reported_and_left_as_stored(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    frames = as_frames(write_video(tmp_path / "a.mp4", numbered(3), prepare=widen))
    assert (frames.size, frames.pixel_aspect) == ((128, 48), pytest.approx(4 / 3))


def test_interlaced_video_loses_its_combing(tmp_path):
    image = np.zeros((64, 64, 3), np.uint8)
    image[0::2, 8:24] = image[1::2, 40:56] = 255
    options = {"flags": "+ildct+ilme", "x264-params": "tff=1"}
    clip = open_video(write_video(tmp_path / "a.mp4", [image] * 4, options=options))
    for shown in (clip[2][..., 1], next(clip.stream(2, 3, (64, 64)))[..., 1]):
        assert shown[:-1, 10:22].min() > 200 and shown[:-1, 42:54].max() < 50


@pytest.mark.parametrize(("matrix", "levels"), [("ITU601", "MPEG"), ("ITU709", "MPEG"), ("ITU709", "JPEG")])
def test_red_stays_red(tmp_path, matrix, levels):
    red = av.VideoFrame.from_ndarray(np.full((32, 32, 3), (200, 30, 40), np.uint8), "rgb24")
    red = red.reformat(format="yuv420p", dst_colorspace=matrix, dst_color_range=levels)
    with av.open(tmp_path / "red.mp4", "w") as container:
        stream = container.add_stream("libx264", 25, width=32, height=32)
        stream.codec_context.colorspace, stream.codec_context.color_range = red.colorspace, red.color_range
        container.mux(stream.encode(red) + stream.encode())
    frames = as_frames(tmp_path / "red.mp4")
    np.testing.assert_allclose(frames.colour(0, (8, 8))[4, 4], (200, 30, 40), atol=3)


def test_deep_grey_video_keeps_its_values_and_is_stretched_for_tracking(tmp_path):
    stack = np.stack([texture(32, 48, seed)[..., 0] for seed in range(4)]).astype(np.uint16)
    frames = as_frames(write_video(tmp_path / "a.mkv", stack, "ffv1", "gray16le"))
    np.testing.assert_array_equal(frames.array, stack)
    assert np.ptp(next(frames.stream(1, 2, frames.size))) > 200


def test_stepping_back_decodes_nothing_and_the_cache_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(video, "CACHE_BYTES", 20 * 48 * 128 * 3 // 2)
    clip = open_video(write_video(tmp_path / "a.mp4", numbered(60), options={"sc_threshold": "0"}))
    clip[50]
    seeks, decode_from = [], reel.decode_from
    monkeypatch.setattr(reel, "decode_from", lambda *args: seeks.append(args) or decode_from(*args))
    assert [number_on(clip[index]) for index in (49, 48, 47, 51, 55)] == [49, 48, 47, 51, 55]
    assert not seeks
    assert number_on(clip[10]) == 10
    assert len(seeks) == 1


def test_a_short_clip_is_decoded_once_however_it_is_read(tmp_path, monkeypatch):
    clip = open_video(write_video(tmp_path / "a.mp4", numbered(60), options={"sc_threshold": "0"}))
    seeks = []
    decode_from = reel.decode_from
    monkeypatch.setattr(reel, "decode_from", lambda *args: seeks.append(args) or decode_from(*args))
    for span in range(0, 6), range(20, 26), range(60):
        assert [number_on(frame) for frame in clip.stream(span.start, span.stop, (64, 24))] == list(span)
    assert number_on(clip[33]) == 33
    assert len(seeks) == 1


def test_expected_frames_are_kept_as_sampling_passes_them(tmp_path, monkeypatch):
    monkeypatch.setattr(video, "CACHE_BYTES", 20 * 48 * 128 * 3 // 2)
    path = write_video(tmp_path / "a.mp4", numbered(60), options={"sc_threshold": "0"})
    frames = as_frames(path)
    frames.expect(range(20, 26))
    sampled = {index: number_on(frame) for index, frame in frames.samples(range(60), 5, (64, 24))}
    assert len(sampled) == 5 and list(sampled) == list(sampled.values())
    seeks, decode_from = [], reel.decode_from
    monkeypatch.setattr(reel, "decode_from", lambda *args: seeks.append(args) or decode_from(*args))
    assert [number_on(frame) for frame in frames.stream(20, 26, (64, 24))] == list(range(20, 26))
    assert not seeks
    assert [number_on(frame) for frame in frames.stream(30, 36, (64, 24))] == list(range(30, 36))
    assert len(seeks) == 1


def test_threads_and_copies_read_the_right_frames(tmp_path, no_cache):
    clip = open_video(write_video(tmp_path / "a.mp4", numbered(60), options=B_FRAMES))
    order = np.random.default_rng(0).permutation(60).tolist()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda index: number_on(clip[index]), order)) == order
    assert number_on(copy.deepcopy(clip)[-1]) == 59


def test_no_handle_is_left_open(tmp_path, no_cache):
    def handles():
        return sum(file.path == str(path) for file in psutil.Process().open_files())

    path = write_video(tmp_path / "a.mp4", numbered(30))
    gc.disable()
    try:
        with open_video(path) as clip:
            assert handles() == 0
            stream = clip.stream(0, 30, (64, 24))
            next(stream), clip[3]
            assert handles() == 2
            stream.close()
        assert handles() == 0
        clip[5]
        del clip, stream
        assert handles() == 0
    finally:
        gc.enable()


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("a.mp4", b"", "is empty"),
        ("a.mp4", b"hello" * 99, "not a video"),
        ("a.txt", b"hello\n" * 999, "not a video"),
    ],
)
def test_a_file_that_is_no_video_is_named(tmp_path, name, contents, message):
    (tmp_path / name).write_bytes(contents)
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        open_video(tmp_path / name)


def test_audio_alone_is_named(tmp_path):
    with wave.open(str(tmp_path / "a.mov"), "w") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(8000))
    with pytest.raises(ValueError, match="only audio"):
        open_video(tmp_path / "a.mov")


@pytest.mark.parametrize(
    ("limit", "message"), [("MAX_SIDE", "128 × 48 pixels"), ("MAX_FRAMES", "limit of 5 frames")]
)
def test_a_clip_past_a_limit_is_refused_before_decoding(tmp_path, monkeypatch, limit, message):
    monkeypatch.setattr(limits, limit, 5)
    monkeypatch.delattr(video, "decode_from")
    with pytest.raises(ValueError, match=message):
        open_video(write_video(tmp_path / "a.mp4", numbered(10)))

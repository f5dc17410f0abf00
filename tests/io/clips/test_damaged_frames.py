import av
import numpy as np
import pytest
from clips import numbered, write_ome_set, write_video

from napari_gops.io.clips.frames import as_frames

READS = {
    "in order": lambda clip: list(clip.stream(0, len(clip), clip.size)),
    "in grey": lambda clip: list(clip.stream_grey(0, len(clip), clip.size)),
    "backwards": lambda clip: [clip.colour(index, clip.size) for index in reversed(range(len(clip)))],
    "as stored": lambda clip: [clip.whole.plane(index) for index in range(len(clip))],
}


@pytest.mark.parametrize("read", READS)
@pytest.mark.parametrize("lost", [(), (20,), (7, 8, 30, 39)])
def test_a_video_lists_the_frames_that_stand_in_however_they_were_read(tmp_path, read, lost):
    path = write_video(tmp_path / "a.avi", numbered(40), "mjpeg", "yuvj420p")
    with av.open(path) as container:
        packets = [(packet.pos, packet.size) for packet in container.demux()]
    data = bytearray(path.read_bytes())
    for start, size in (packets[number] for number in lost):
        data[start : start + size] = bytes(size)
    path.write_bytes(data)
    clip = as_frames(path)
    READS[read](clip)
    assert clip.damaged_frames == lost


def test_a_series_lists_the_frames_of_a_file_that_is_missing(tmp_path):
    files = write_ome_set(tmp_path, numbered(6)[..., 0], per_file=2)
    assert as_frames(files[0]).damaged_frames == ()
    files[1].unlink()
    assert as_frames(files[0]).damaged_frames == (2, 3)


def test_an_array_has_no_damaged_frames():
    assert as_frames(np.zeros((3, 8, 8))).damaged_frames == ()

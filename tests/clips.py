"""Small clips with known contents."""

from fractions import Fraction

import av
import cv2
import numpy as np
import tifffile

BITS = 8


def write_video(
    path,
    frames,
    codec="libx264",
    pix_fmt="yuv420p",
    options=None,
    ticks=None,
    prepare=None,
    rate=25,
    **opening,
):
    """At a steady rate, or at the given ticks of a millisecond. `prepare(stream)` sets any tags."""
    with av.open(str(path), "w", options=opening) as container:
        stream = container.add_stream(codec, rate, options=options or {})
        stream.height, stream.width = frames[0].shape[:2]
        stream.pix_fmt, stream.bit_rate = pix_fmt, 0 if codec.startswith("libx") else 2_000_000
        if ticks is not None:
            stream.codec_context.time_base = Fraction(1, 1000)
        if prepare is not None:
            prepare(stream)
        for index, image in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(image, "rgb24" if image.ndim == 3 else pix_fmt)
            frame.pts = index if ticks is None else int(ticks[index])
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def numbered(count):
    """Frames that show their own number, as a bar for each bit."""
    bits = np.arange(count)[:, None] >> np.arange(BITS) & 1
    rows = (60 + 130 * bits).repeat(16, axis=1).astype(np.uint8)
    return np.ascontiguousarray(np.broadcast_to(rows[:, None, :, None], (count, 48, 16 * BITS, 3)))


def number_on(frame):
    grey = frame if frame.ndim == 2 else frame[..., 1]
    bars = cv2.resize(np.ascontiguousarray(grey), (BITS, 1), interpolation=cv2.INTER_AREA)[0]
    return int((bars > 125) @ (1 << np.arange(BITS)))


def assert_shows(clip, numbers):
    """In order, and after any jump."""
    assert len(clip) == len(numbers)
    assert [number_on(frame) for frame in clip.stream(0, len(clip), (64, 24))] == list(numbers)
    for index in np.random.default_rng(0).permutation(len(clip)):
        assert number_on(clip[index]) == numbers[index]


def texture(height, width, seed=0):
    coarse = np.random.default_rng(seed).integers(30, 225, (height // 4 + 1, width // 4 + 1, 3), np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def sliding_square(count=12):
    """A 40-pixel square that moves 3 pixels a frame to the right, from (20, 40), over a still scene."""
    frames = np.tile(texture(120, 160), (count, 1, 1, 1))
    for index, frame in enumerate(frames):
        frame[40:80, 20 + 3 * index : 60 + 3 * index] = texture(40, 40, seed=1)
    return frames


def write_ome_set(folder, frames, per_file, companion=None):
    """One OME time series over several files. Each lists them all, or points to a companion that does."""
    paths = [folder / f"part{number}.ome.tif" for number in range(len(frames) // per_file)]
    planes = "".join(
        f'<TiffData FirstT="{time}" IFD="{time % per_file}" PlaneCount="1">'
        f'<UUID FileName="{paths[time // per_file].name}">urn:uuid:{time // per_file}</UUID></TiffData>'
        for time in range(len(frames))
    )
    sizes = " ".join(
        f'Size{axis}="{size}"' for axis, size in zip("TYXZC", (*frames.shape, 1, 1), strict=True)
    )
    image = f'<Image><Pixels DimensionOrder="XYZCT" Type="{frames.dtype}" {sizes}>{planes}</Pixels></Image>'
    document = '<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="urn:uuid:{}">{}</OME>'
    if companion:
        (folder / companion).write_text(document.format("all", image))
        image = f'<BinaryOnly MetadataFile="{companion}" UUID="urn:uuid:all"/>'
    for number, (path, part) in enumerate(zip(paths, np.split(frames, len(paths)), strict=True)):
        description = document.format(number, image)
        tifffile.imwrite(path, part, description=description, metadata=None, photometric="minisblack")
    return paths

"""Clips that are too large are refused as they are opened."""

from napari_gops.objects.trajectories import MAX_FRAMES

MAX_SIDE = 16_384  # pixels; twice 8K video


def check_frame_size(width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE:
        raise ValueError(
            f"Frames of {width:,} × {height:,} pixels are past the limit of {MAX_SIDE:,} a side. "
            "Crop or shrink the clip."
        )


def check_length(n_frames: int) -> None:
    if n_frames > MAX_FRAMES:
        raise ValueError(f"The clip is past the limit of {MAX_FRAMES:,} frames. Split it.")

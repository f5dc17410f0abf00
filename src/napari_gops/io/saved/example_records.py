"""Examples as saved files hold them: their boxes in a JSON header, and all their masks in one array."""

from collections.abc import Iterable, Sequence
from math import ceil, prod

import numpy as np
from pydantic import BaseModel, PositiveInt

from napari_gops.io.saved.archive import require
from napari_gops.objects.examples import Box, Example


class ExampleRecord(BaseModel):
    frame: int
    boxes: tuple[Box, ...]
    within: Box | None
    mask_shapes: tuple[tuple[PositiveInt, PositiveInt] | None, ...]
    """For each box, the height and width of its mask, if it has one."""


def records_of(examples: Iterable[Example]) -> tuple[ExampleRecord, ...]:
    return tuple(
        ExampleRecord(
            frame=example.frame,
            boxes=example.boxes,
            within=example.within,
            mask_shapes=tuple(None if mask is None else mask.shape for mask in example.masks),
        )
        for example in examples
    )


def packed_masks(examples: Iterable[Example]) -> np.ndarray:
    """The bits of every mask in turn, each packed on its own."""
    packed = [np.packbits(mask) for example in examples for mask in example.masks if mask is not None]
    return np.concatenate([np.zeros(0, np.uint8), *packed])


def examples_from(records: Sequence[ExampleRecord], bits: np.ndarray | None) -> tuple[Example, ...]:
    """The inverse of `records_of` and `packed_masks`."""
    shapes = [shape for record in records for shape in record.mask_shapes if shape is not None]
    lengths = [ceil(prod(shape) / 8) for shape in shapes]
    bits = np.zeros(0, np.uint8) if bits is None else bits
    require(bits.dtype == np.uint8 and bits.shape == (sum(lengths),), "examples' masks")
    masks = (
        np.unpackbits(packed, count=prod(shape)).reshape(shape)
        for shape, packed in zip(shapes, np.split(bits, np.cumsum(lengths, dtype=int)), strict=False)
    )
    return tuple(
        Example(
            record.frame,
            record.boxes,
            record.within,
            [None if shape is None else next(masks) for shape in record.mask_shapes],
        )
        for record in records
    )

"""The recovery copy of unsaved marks: JSON with each clip's file, plane and examples, and no detector."""

from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel, PositiveInt

from napari_gops.io.atomic import atomic_path
from napari_gops.io.clips.stacks import FileStack
from napari_gops.objects.examples import Box, Example
from napari_gops.plugin.motion.source import Source
from napari_gops.progress import Progress

MARKS_EXTENSION = ".gopsm"


class _Mask(BaseModel):
    shape: tuple[PositiveInt, PositiveInt]
    bits: str
    """Packed, in hexadecimal."""

    @classmethod
    def of(cls, mask: np.ndarray) -> Self:
        return cls(shape=mask.shape, bits=np.packbits(mask).tobytes().hex())

    def unpacked(self) -> np.ndarray:
        packed = np.frombuffer(bytes.fromhex(self.bits), np.uint8)
        return np.unpackbits(packed)[: self.shape[0] * self.shape[1]].reshape(self.shape)


class _Example(BaseModel):
    frame: int
    boxes: tuple[Box, ...]
    within: Box | None
    masks: list[_Mask | None]

    @classmethod
    def of(cls, example: Example) -> Self:
        masks = [None if mask is None else _Mask.of(mask) for mask in example.masks]
        return cls(frame=example.frame, boxes=example.boxes, within=example.within, masks=masks)

    def unpacked(self) -> Example:
        masks = [None if mask is None else mask.unpacked() for mask in self.masks]
        return Example(self.frame, self.boxes, self.within, masks)


class ClipCopy(BaseModel):
    path: Path
    later_parts: tuple[Path, ...] = ()
    stage_position: int | None
    """Which of a microscope file's positions it is."""
    shape: tuple[int, ...]
    axes: tuple[int, ...]
    position: tuple[int, ...]
    marked: list[_Example]

    @classmethod
    def of(cls, source: Source, examples: list[Example]) -> Self:
        return cls.model_validate(
            {
                "path": path_of(source),
                "later_parts": getattr(source.data, "later_parts", ()),
                "stage_position": getattr(source.data, "position", None),
                "shape": source.data.shape,
                "axes": source.plane.axes,
                "position": source.plane.position,
                "marked": [_Example.of(example) for example in examples],
            }
        )

    @property
    def paths(self) -> tuple[Path, ...]:
        return self.path, *self.later_parts

    def examples(self) -> list[Example]:
        return [example.unpacked() for example in self.marked]


class MarksCopy(BaseModel):
    clips: list[ClipCopy]

    def save(self, path: Path, progress: Progress) -> None:
        with atomic_path(path) as draft:
            draft.write_text(self.model_dump_json(), encoding="utf-8")


def path_of(source: Source) -> Path | None:
    """None for an array, which nothing could open again."""
    path = source.data.path if isinstance(source.data, FileStack) else source.layer.source.path
    return Path(path).absolute() if path else None

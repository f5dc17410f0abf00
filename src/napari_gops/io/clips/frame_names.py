"""What the names of a folder's files say: their order, their channels, and which frames are missing."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import product
from math import prod
from pathlib import Path

import numpy as np

from napari_gops.io.clips.hyperstack import MAX_CHANNELS
from napari_gops.io.clips.name_numbers import Name, Number, read_names

# The word before a number, in the names that Fiji, Micro-Manager, Leica, Zeiss, Nikon and MetaMorph give.
_AXIS_OF_WORD = {
    **dict.fromkeys(("c", "ch", "chan", "channel", "w", "wave"), "C"),
    **dict.fromkeys(("z", "slice", "plane"), "Z"),
    **dict.fromkeys(
        ("p", "pos", "position", "s", "series", "site", "stage", "xy", "well", "cam", "camera"), "P"
    ),
}
_CLOCKS = {5: "%H%M%S", 6: "%H%M%S", 8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}  # by their digits
_TIME_WORDS = ("t", "tp", "time", "timepoint", "frame")
WAVELENGTHS = (340, 850)  # nanometres, of the lamps and lasers that microscopes have
N_LISTED = 4

Time = tuple[Number, ...]
Place = tuple[str, Number, Number, Number]
"""A sequence's name without its numbers, and its channel, z plane and position."""


@dataclass(frozen=True)
class FrameGrid:
    files: np.ndarray
    """Paths, by time and then along the other axes."""
    axes: str
    channel_names: tuple[str, ...]
    notes: tuple[str, ...]
    beats: np.ndarray | None = None
    """Each frame's place in the count, if some are missing."""


def arrange(files: list[Path]) -> FrameGrid:
    """Sort files, which come in natural order, into time and any channels, z planes and positions."""
    groups: dict[str, list[Path]] = defaultdict(list)
    names = read_names(files)
    for file in files:
        groups[names[file].pattern].append(file)
    numbered = {name: group for name, group in groups.items() if len(group) > 1}
    if sum(map(len, numbered.values())) <= len(files) / 2:  # no pattern: dates in words, or hashes
        return _in_one_row(files, [])
    kept = sorted((file for file in files if names[file].pattern in numbered), key=lambda f: names[f].order)
    strays = [group[0].name for group in groups.values() if len(group) == 1]
    notes = [f"Not named like the frames, and left out: {listed(strays)}."] * bool(strays)
    sequences: dict[Place, dict[Time, Path]] = {}
    for name, group in numbered.items():
        sequences |= _sequences(name, {file: names[file] for file in group})
    times = sorted({time for sequence in sequences.values() for time in sequence})
    if sum(map(len, sequences.values())) < len(kept):
        raise ValueError(
            f"{files[0].parent.name} holds some frames twice, under numbers that differ only in their "
            "leading zeros or in the type of file. Keep one sequence in the folder."
        )
    if len(sequences) > 1 and len(times) == len(kept):  # the name changed along the way, as a camera's does
        joined = f"The folder's {len(sequences)} sequences ({listed(list(numbered))}) are joined end to end."
        return _in_one_row(kept, [*notes, joined])
    beats, on_numbers = _numbering(times)
    notes += on_numbers
    grid = _in_one_row(kept, notes) if len(sequences) == 1 else _in_a_grid(sequences, times, notes)
    return replace(grid, beats=beats)


def listed(names: list[str]) -> str:
    return ", ".join(names[:N_LISTED]) + f" and {len(names) - N_LISTED:,} more" * (len(names) > N_LISTED)


def _in_one_row(files: list[Path], notes: list[str]) -> FrameGrid:
    return FrameGrid(np.array(files, object), "T", (), tuple(notes))


def _sequences(name: str, files: dict[Path, Name]) -> dict[Place, dict[Time, Path]]:
    """Files that differ only in their numbers, split by the numbers that are not time."""
    numbers = np.array([own.numbers for own in files.values()], object)
    words = [re.split(r"[^a-z]", text.rstrip("_-= "))[-1] for text in name.split("#")[:-1]]
    varying = [field for field in range(len(words)) if len(set(numbers[:, field])) > 1]
    fields = {_AXIS_OF_WORD[words[field]]: field for field in varying if words[field] in _AXIS_OF_WORD}
    for field in varying:
        if "C" not in fields and field not in fields.values() and _is_channel(name, words, numbers, field):
            fields["C"] = field
    if fields and len(fields) == len(varying):  # nothing else counts the frames
        fields.pop(max(fields, key=lambda axis: len(set(numbers[:, fields[axis]]))))
    clock = [field for field in varying if field not in fields.values()]
    sequences: dict[Place, dict[Time, Path]] = defaultdict(dict)
    for file, row in zip(files, numbers, strict=True):
        channel, plane, position = (row[fields[axis]] if axis in fields else 0 for axis in "CZP")
        sequences[name, channel, plane, position][tuple(row[clock])] = file
    return sequences


def _is_channel(name: str, words: list[str], numbers: np.ndarray, field: int) -> bool:
    """Whether a number is a wavelength or follows the time, and takes the same few values in each frame."""
    uses, n_frames = Counter(numbers[:, field]), len(set(map(tuple, np.delete(numbers, field, 1))))
    if words[field] in _TIME_WORDS or n_frames == len(numbers):
        return False
    if re.match(r"[-_ ]?nm(?![a-z])", name.split("#")[field + 1]):
        return True
    is_light = WAVELENGTHS[0] <= min(uses) and max(uses) <= WAVELENGTHS[1]
    follows_time = any(words[i] in _TIME_WORDS and len(set(numbers[:, i])) > 1 for i in range(field))
    return (is_light or follows_time) and len(uses) <= MAX_CHANNELS and min(uses.values()) > n_frames / 2


def _in_a_grid(sequences: dict[Place, dict[Time, Path]], times: list[Time], notes: list[str]) -> FrameGrid:
    channels = sorted({place[:2] for place in sequences})
    planes, positions = (sorted({place[field] for place in sequences}) for field in (2, 3))
    grid = np.empty((len(times), len(positions), len(planes), len(channels)), object)
    n_missing = 0
    for (p, position), (z, plane), (c, channel) in product(
        enumerate(positions), enumerate(planes), enumerate(channels)
    ):
        if (sequence := sequences.get((*channel, plane, position))) is None:
            raise ValueError(
                f"The folder mixes {len(sequences)} sequences of frames that do not match as channels, z "
                "planes and positions would. Put each in a folder of its own."
            )
        file = sequence[min(sequence)]
        for t, time in enumerate(times):
            grid[t, p, z, c] = file = sequence.get(time, file)
        n_missing += len(times) - len(sequence)
    if n_missing:
        notes.append(
            f"{n_missing:,} files are missing from some channel or plane. Each repeats the one before."
        )
    axes = "T" + "".join(axis for axis, length in zip("PZC", grid.shape[1:], strict=True) if length > 1)
    names = _channel_names([grid[0, 0, 0, c].stem for c in range(len(channels))]) if "C" in axes else ()
    return FrameGrid(
        grid.reshape(len(times), *(n for n in grid.shape[1:] if n > 1)), axes, names, tuple(notes)
    )


def _channel_names(stems: list[str]) -> tuple[str, ...]:
    """The words in which the names of one frame's files differ."""
    words = [re.findall(r"[^\W\d_]*\d+|[^\W\d_]+", stem) for stem in stems]
    shared = set.intersection(*map(set, words))
    return tuple("_".join(word for word in own if word not in shared) or "plain" for own in words)


def _numbering(times: list[Time]) -> tuple[np.ndarray | None, list[str]]:
    """Each frame's place in the count if some are missing, and any notes."""
    if len(times) < 3:
        return None, []
    firsts = [time[0] for time in times]
    if len(set(firsts)) < len(times):  # otherwise any further number is a stamp, or a second count
        shape = [len({time[field] for time in times}) for field in range(len(times[0]))]
        note = (
            f"The names count {' × '.join(map(str, shape))} files, which are read as one clip. If they are "
            "separate sequences or channels, put each in a folder of its own."
        )
        return None, [note] * (prod(shape) == len(times))
    steps = min(map(_whole_steps, _readings(firsts)), key=np.sum)
    if steps.max() == 1:
        return None, []
    after = listed([str(firsts[place]) for place in np.flatnonzero(steps > 1)])
    note = f"Frames are missing after the numbers {after}. Speeds allow for the gaps."
    return np.r_[0, np.cumsum(steps)], [note]


def _readings(numbers: list[Number]) -> Iterator[list[float]]:
    """As they stand, and as seconds if they may be dates or times of day."""
    yield [float(number - numbers[0]) for number in numbers]
    if form := _CLOCKS.get(len(str(numbers[-1]))):
        with suppress(ValueError):
            moments = [datetime.strptime(str(number).zfill(6), form) for number in numbers]
            yield [(moment - moments[0]).total_seconds() for moment in moments]


def _whole_steps(numbers: list[float]) -> np.ndarray:
    """As multiples of the usual step, which is among the shortest."""
    steps = np.diff(np.array(numbers, float))
    return np.maximum(1, np.round(steps / np.quantile(steps, 0.25, method="lower")))

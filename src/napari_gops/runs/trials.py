"""Which rows of a table of trials are a recording's own, and what in the table fits nothing."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import NamedTuple, Self, TypeVar

import numpy as np

from napari_gops.analysis.calibration import Calibration
from napari_gops.analysis.trials import Schedule
from napari_gops.io.clips.frame_names import listed
from napari_gops.io.extensions import RUN_EXTENSION, labelled_name, recording_name
from napari_gops.io.names import caseless
from napari_gops.io.saved.run_file import Run
from napari_gops.motion.analysis_settings import Trial, arena_key
from napari_gops.motion.settings import MotionSettings

R = TypeVar("R", bound=Run)

LIMITED = "Only the time that the trials' start and length give is measured."
_LIKE_A_PERIOD = re.compile(
    r"(trial[ _]?)?(start|begin|end|stop|length|duration)([ _]?(time|frame))?"
    r"([ _]s|\s*[(\[](s|sec|min)[)\]])?"
)


class Recording(NamedTuple):
    """The files that a row may name it by: its own first, and then its video or its saved run."""

    paths: tuple[Path, ...]
    part: str = ""
    """The channel, plane and position, as they follow the name."""

    @classmethod
    def of(cls, run: Run) -> Self:
        origin = run.trajectories.origin
        mark = run.labels_mark or run.video_mark
        paths = tuple(filter(None, [origin and origin.path, run.video_path]))
        return cls(paths, "" if mark is None else mark.choice.suffix(" "))

    @property
    def name(self) -> str | None:
        return self.paths[0].name if self.paths else None

    def names(self) -> dict[str, Path]:
        return {
            _key(name + part): path
            for path in reversed(self.paths)
            for stem in (path.stem, recording_name(path), labelled_name(path))
            for name in (path.name, stem, stem + RUN_EXTENSION)
            for part in ("", self.part)
        }


def trials_of(run: Run, trials: Sequence[Trial]) -> list[Trial]:
    """Raises if two rows are for the same file and arena."""
    if not trials:
        return []
    recording = Recording.of(run)
    return own_trials(trials, assigned(trials, [recording])[0], recording)


def with_trials(settings: MotionSettings, trials: Sequence[Trial]) -> MotionSettings:
    return settings.model_copy(update={"analysis": settings.analysis.changed(trials=trials)})


def with_own_trials(run: R) -> R:
    """Without the rows of other recordings."""
    trials = run.settings.analysis.trials
    return replace(run, settings=with_trials(run.settings, trials_of(run, trials))) if trials else run


def assigned(trials: Sequence[Trial], recordings: Sequence[Recording]) -> list[list[int]]:
    """The rows of each recording. Among namesakes, the folders that a row names decide."""
    by_name = defaultdict(list)
    by_number = defaultdict(list)
    for index, recording in enumerate(recordings):
        for name, path in recording.names().items():
            by_name[name].append((index, path))
            if name.isdecimal():  # a spreadsheet saves 007 as 7
                by_number[str(int(name))].append((index, path))
    claims: list[dict[str | None, list[tuple[float, int]]]] = [defaultdict(list) for _ in recordings]
    for row, trial in enumerate(trials):
        if trial.file is None:
            continue
        named = PureWindowsPath(trial.file)  # which takes either kind of slash
        is_exact = bool(by_name[_key(named.name)])
        candidates = by_name[_key(named.name)] if is_exact else by_number[named.name]
        scores = {index: _closeness(named, path) for index, path in candidates}
        for index, score in scores.items():
            if 0 < score == max(scores.values()):
                claims[index][arena_key(trial.arena)].append((score + is_exact / 2, row))
    general = [row for row, trial in enumerate(trials) if trial.file is None]
    closest = (
        [row for rivals in own.values() for score, row in rivals if score == max(rivals)[0]] for own in claims
    )
    return [sorted([*general, *rows]) for rows in closest]


def own_trials(trials: Sequence[Trial], rows: list[int], recording: Recording) -> list[Trial]:
    """These rows under the recording's own name, so that they stay its own wherever its run goes."""
    own: dict[tuple[bool, str | None], Trial] = {}
    for trial in (trials[row] for row in rows):
        if (other := own.setdefault((trial.file is None, arena_key(trial.arena)), trial)) is not trial:
            raise ValueError(
                f"The trials have two rows for {recording.name or 'this recording'}: {other.title} and "
                f"{trial.title}. Keep one, or tell namesakes apart by their folders."
            )
    return [trial.model_copy(update={"file": trial.file and recording.name}) for trial in own.values()]


def unmatched(trials: Sequence[Trial], rows: list[list[int]], titles: list[str]) -> list[str]:
    """In words, the rows that match no recording or several, and the recordings that have no row."""
    owners = defaultdict(list)
    for title, own in zip(titles, rows, strict=True):
        for row in own:
            owners[row].append(title)
    named = {row: trial.file for row, trial in enumerate(trials) if trial.file is not None}
    faults = {
        "These rows of the trials match no file": [file for row, file in named.items() if not owners[row]],
        "These rows of the trials each hold for several recordings": [
            file for row, file in named.items() if len(owners[row]) > 1
        ],
        "These files have no row in the trials": [
            title for title, own in zip(titles, rows, strict=True) if named and named.keys().isdisjoint(own)
        ],
    }
    lines = [f"{fault}: {', '.join(dict.fromkeys(names))}." for fault, names in faults.items() if names]
    return lines + _idle_periods(trials)


def unmatched_arenas(trials: Sequence[Trial], arenas: Collection[str]) -> list[str]:
    """As `unmatched`, for one recording's own trials and its arenas."""
    named = {arena_key(trial.arena): trial.arena for trial in trials if trial.arena is not None}
    known = {arena_key(arena): arena for arena in arenas}
    faults = {
        "These rows of the trials match no arena": [name for key, name in named.items() if key not in known],
        "These arenas have no row in the trials": [
            name for key, name in known.items() if named and key not in named
        ],
    }
    return [f"{fault}: {', '.join(names)}." for fault, names in faults.items() if names]


def overrun(
    trials: Sequence[Trial], arenas: Collection[str], calibration: Calibration, span: range
) -> str | None:
    """A warning if a trial reaches beyond the frames that are segmented, and so is measured short."""
    clock = calibration.clock
    schedule = Schedule(trials, clock, span.start)
    slack = 1.5 * (clock[-1] - clock[-2])  # a five-minute recording may lack its last frame
    begins, ends = clock[span.start], clock[span.stop]
    short = []
    names: list[str | None] = [*arenas]
    for arena in names or [None]:
        start, end = schedule.period(arena)
        if start >= ends or start < begins - slack or ends + slack < end < np.inf:
            until = f" to {end - clock[0]:g}" * bool(np.isfinite(end))
            short.append((arena, f"from {start - clock[0]:g}{until}"))
    if not short:
        return None
    where = f" in {listed([arena for arena, _ in short if arena])}" * (len(short) < len(arenas))
    unit = "s" if calibration.time_unit == "s" else "frames"
    return (
        f"The trial{where} runs {short[0][1]} {unit}, and the recording only from {begins - clock[0]:g} to "
        f"{ends - clock[0]:g}, so less of it is measured. Check its start and length."
    )


def misfits_of(run: Run, calibration: Calibration) -> tuple[list[str], str | None]:
    """The run's `unmatched_arenas`, and its `overrun`."""
    if not (trials := trials_of(run, run.settings.analysis.trials)):
        return [], None
    arenas = run.settings.arenas
    span = run.settings.tracker.frames_of(run.trajectories.n_frames)
    return unmatched_arenas(trials, arenas), overrun(trials, arenas, calibration, span)


def _idle_periods(trials: Sequence[Trial]) -> list[str]:
    """A line on columns such as “End time”, which seem to limit what is measured and do not."""
    headings = dict.fromkeys(heading for trial in trials for heading in trial.columns)
    idle = [f"“{heading}”" for heading in headings if _LIKE_A_PERIOD.fullmatch(caseless(heading))]
    if not idle or any(trial.length for trial in trials):
        return []
    return [
        f"These columns of the trials are only copied as text: {', '.join(idle)}. To limit what is measured, "
        "give columns headed “start” and “length”."
    ]


def _key(name: str) -> str:
    return " ".join(caseless(name).split())


def _closeness(named: PureWindowsPath, path: Path) -> int:
    """One more than the folders that they end in alike. 0 if the row is for a namesake next door."""
    folders = zip(named.parent.parts[::-1], path.absolute().parent.parts[::-1], strict=False)
    alike = [_key(one) == _key(other) for one, other in folders]
    next_door = path.absolute().parent.parent / named.parent.name / path.name
    if named.parent.name not in ("", "..") and not any(alike[:1]) and next_door.exists():
        return 0
    return 1 + [*alike, False].index(False)

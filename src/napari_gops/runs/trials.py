"""Which rows of a table of trials are a recording's own."""

from collections.abc import Sequence

from napari_gops.io.saved.run_file import Run
from napari_gops.motion.analysis_settings import Trial


def trials_of(run: Run, trials: Sequence[Trial]) -> list[Trial]:
    name = None if run.video_path is None else run.video_path.name
    return [trial for trial in trials if trial.file in (None, name)]

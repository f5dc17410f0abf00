"""How a run's objects were found, in the words that the dock and the command share."""

from napari_gops.io.saved.run_file import Run
from napari_gops.motion.settings import FoundBy

_HOW: dict[FoundBy, str] = {
    "background": "by subtraction",
    "spots": "as spots",
    "trained": "with the detector",
    "labels": "in the labels",
    "feature tracks": "by feature tracks",
}


def how_found(run: Run) -> str:
    """The words that follow "found"."""
    if run.detector is not None and run.found_by == "background":
        return "with the detector and subtraction"
    return _HOW[run.found_by]

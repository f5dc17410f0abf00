"""How a run's objects were found and what is amiss, in the words that the dock and the command share."""

from napari_gops.io.saved.run_file import Run
from napari_gops.motion.settings import FoundBy

_HOW: dict[FoundBy, str] = {
    "background": "by subtraction",
    "spots": "as spots",
    "trained": "with the detector",
    "labels": "in the labels",
    "feature tracks": "by feature tracks",
}

UNSURE = "It is unclear what moves, so objects may lack parts or take in water, smoke or scenery"
FEW_UNSURE = f"{UNSURE}: draw a box round each object, and follow it."
NO_MOVER = "Nothing was seen to move against the scenery: draw a box round the object, and follow it."


def asks_for_box(warning: str | None) -> bool:
    """Whether following an object is all that it asks for."""
    return warning in (FEW_UNSURE, NO_MOVER)


def how_found(run: Run) -> str:
    """The words that follow "found"."""
    if run.detector is not None and run.found_by == "background":
        return "with the detector and subtraction"
    return _HOW[run.found_by]

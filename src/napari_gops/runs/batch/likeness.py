"""Whether the files of a batch are alike enough for their rows to be compared."""

from collections import defaultdict
from collections.abc import Mapping

from napari_gops.io.clips.frame_names import listed
from napari_gops.runs.batch.ledger import Summary
from napari_gops.runs.result import MotionResult

REMEDIES = {
    "unit of length": "Give them all a scale, in one unit.",
    "unit of time": "Give them all a frame interval.",
    "picture size": "They share one pixel size, so check that it holds for all.",
    "number of arenas": "Check that each name stands for the same well in all.",
}


def traits_of(result: MotionResult) -> tuple[tuple[str, str], ...]:
    settings = result.settings
    traits = {"unit of length": result.calibration.unit, "unit of time": result.calibration.time_unit}
    if settings.analysis.pixel_size is not None and result.size is not None:
        traits["picture size"] = f"{result.size[0]} × {result.size[1]}"
    if settings.arenas:
        traits["number of arenas"] = str(len(settings.arenas))
    return tuple(traits.items())


def differences(summaries: Mapping[str, Summary]) -> list[str]:
    """In words, from each file's summary by its title."""
    titles: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for title, summary in summaries.items():
        for trait, text in summary.traits:
            titles[trait][text].append(title)
    return [
        f"The files differ in their {trait}: "
        + "; ".join(f"{text} in {listed(own)}" for text, own in titles[trait].items())
        + f". {remedy}"
        for trait, remedy in REMEDIES.items()
        if len(titles[trait]) > 1
    ]

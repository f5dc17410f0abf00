"""The options of measuring, and the groups of measures that a result cannot give."""

from typing import TYPE_CHECKING

from qtpy.QtWidgets import QWidget

from napari_gops.io.errors import explain
from napari_gops.motion.analysis_settings import AnalysisSettings, Measure
from napari_gops.plugin.dialogs import ask_to_fill
from napari_gops.plugin.form import SettingsForm
from napari_gops.plugin.layout import column
from napari_gops.progress import Progress

if TYPE_CHECKING:
    from napari_gops.runs.result import MotionResult

OPTIONS = {
    "smoothing": "frames",
    "rest_speed": "{length}/{time}",
    "time_bin": "{time}",
    "freezing_threshold": "share of pixels",
    "min_freezing": "s",
    "contact_distance": "{length}",
    "anchor": "",
    "intensity": "",
    "drift_model": "",
}
"""Each with its unit."""


def ask_for_options(parent: QWidget, result: "MotionResult") -> AnalysisSettings | None:
    form = SettingsForm(AnalysisSettings)
    form.settings = result.settings.analysis
    calibration = result.calibration
    for name, unit in OPTIONS.items():
        if unit:
            form.controls[
                name
            ].label += f" ({unit.format(length=calibration.unit, time=calibration.time_unit)})"
    fields = column(*form.take(*OPTIONS), labels=True)
    fields.native.setStyleSheet("QLabel { min-width: 17em; }")
    return form.settings if ask_to_fill(parent, "Options", fields) else None


def failing_groups(result: "MotionResult", progress: Progress) -> dict[Measure, str]:
    """Its groups of measures that fail, each with the reason. It raises if they are not the cause."""
    from napari_gops.runs.measuring import tables_of

    def measure(*groups: Measure) -> None:
        tables_of(result, result.settings.analysis.changed(measures=groups), progress).summary()

    measure()
    reasons = {}
    for group in result.settings.analysis.measures:
        try:
            measure(group)
        except (ValueError, OSError) as error:
            reasons[group] = explain(error)
    return reasons

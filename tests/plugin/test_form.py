import pytest

from napari_gops import MotionSettings, TrackerSettings
from napari_gops.plugin.form import SettingsForm


@pytest.fixture
def form(qapp):
    return SettingsForm(MotionSettings, unset={"last_frame": "End"})


def test_it_starts_at_the_defaults(form):
    assert form.settings == MotionSettings()
    assert [form.controls[name].native.text() for name in ("n_motions", "last_frame")] == ["Auto", "End"]
    assert all(control.label and len(control.tooltip) > 20 for control in form.controls.values())


def test_settings_come_back_as_they_went_in(form):
    tracker = TrackerSettings(first_frame=4, last_frame=12_000, n_features=20_000, max_error=0.35)
    analysis = {"pixel_size": 6.5e-5, "unit": "m", "smoothing": 0, "lines": {"gate": [(0, 0), (5, 5)]}}
    settings = MotionSettings(
        n_motions=1, sensitivity=0.85, method="paper", tracker=tracker, analysis=analysis
    )
    form.settings = settings
    assert form.settings == settings


def test_controls_that_contradict_each_other_are_refused(form):
    form.controls["first_frame"].value, form.controls["last_frame"].value = 9, 5
    with pytest.raises(ValueError, match="last frame must come after"):
        _ = form.settings

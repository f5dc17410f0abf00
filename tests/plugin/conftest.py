import pytest


@pytest.fixture(autouse=True)
def recovery_folder(tmp_path_factory, monkeypatch):
    """Not the user's own."""
    monkeypatch.setattr("napari_gops.plugin.recovery.FOLDER", tmp_path_factory.mktemp("recovery"))


@pytest.fixture(autouse=True)
def no_warm_up(monkeypatch):
    """Its thread would run into whatever the first test patches."""
    monkeypatch.setattr("napari_gops.plugin.motion.widget.warm_up", lambda: None)
    monkeypatch.setattr("napari_gops.plugin.motion.teach.panel.warm_up_torch", lambda: None)

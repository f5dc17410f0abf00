import pytest

from napari_gops.plugin import recovery


@pytest.mark.parametrize("lock", [b"", bytes(40)])
def test_work_is_offered_though_a_power_cut_spoilt_its_lock(tmp_path, monkeypatch, lock):
    monkeypatch.setattr(recovery, "FOLDER", tmp_path)
    (tmp_path / "a.gops").touch()
    (tmp_path / "a.gops.lock").write_bytes(lock)
    found = recovery.abandoned(".gops")
    assert found.path == tmp_path / "a.gops"
    assert recovery.abandoned(".gops") is None
    found.release()

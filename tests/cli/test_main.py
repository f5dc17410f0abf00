import subprocess
import sys
from pathlib import Path

import pytest
from clips import sliding_square, write_video

from napari_gops.cli import COMMANDS, main, segment


@pytest.fixture
def launched(monkeypatch):
    paths = []
    monkeypatch.setenv("DISPLAY", ":0")
    monkeypatch.setattr("napari_gops.plugin.launch.launch", paths.append)
    return paths


def test_without_a_command_napari_opens(launched):
    assert main([]) == main([__file__]) == 0
    assert launched == [None, Path(__file__)]


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help_with_its_settings(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert "--method" in capsys.readouterr().out


def test_a_mistyped_command_opens_nothing(launched, capsys):
    assert main(["segmnet"]) == 1
    assert not launched and "neither a file nor a command" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_without_a_display_it_points_to_segment(launched, monkeypatch, capsys):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    assert main([]) == 1
    assert not launched and "napari-gops segment" in capsys.readouterr().err


def test_ctrl_c_ends_quietly(monkeypatch, capsys):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(segment, "run", interrupt)
    assert main(["segment", "a.mp4"]) == 130
    assert capsys.readouterr().err == "napari-gops: stopped.\n"


def test_segmenting_loads_neither_napari_nor_qt(tmp_path):
    write_video(tmp_path / "a.mp4", sliding_square())
    script = (
        "import sys; from napari_gops.cli import main\n"
        "assert main(['segment', 'a.mp4']) == 0 and not {'napari', 'qtpy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)

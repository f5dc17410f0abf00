"""Install hints work as typed."""

import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from napari_gops import installing

ROOT = Path(__file__).parents[1]
EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]


@pytest.mark.skipif(sys.platform == "win32", reason="it reads the command as a POSIX shell does")
@pytest.mark.parametrize("extra", ["all", "cluster", "sam", "teach"])
def test_an_extras_command_names_its_own_requirements_for_this_interpreter(extra, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/my lab/bin/python")
    shell = shlex.shlex(installing.extra_command(extra), posix=True, punctuation_chars=True)
    shell.whitespace_split = True
    words = list(shell)
    assert words[:4] == ["/my lab/bin/python", "-m", "pip", "install"]
    assert set(map(Requirement, words[4:])) == set(map(Requirement, EXTRAS[extra]))


def test_only_the_extras_that_need_pytorch_bring_it():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    groups = EXTRAS | {"plain": project["dependencies"]}
    bringing = {name for name, group in groups.items() if "torch" in {Requirement(it).name for it in group}}
    assert bringing == {"sam", "teach"}


def test_on_windows_a_version_is_not_taken_for_a_redirection(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(sys, "executable", r"C:\env\python.exe")
    assert installing.install_command(["torch>=2.7"]) == r'C:\env\python.exe -m pip install "torch>=2.7"'


def test_an_upgrade_and_the_workers_are_sent_to_the_source():
    for advice in (installing.upgrade_advice(), installing.advice_for_workers()):
        assert ROOT.as_uri() in advice


def test_nothing_asks_a_package_index_for_the_project():
    by_name = re.compile(r"napari.gops\[|pip install[^`\n]* [\"']?napari.gops")
    files = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("src/**/*.py"), ROOT / "pyproject.toml"]
    assert [file.name for file in files if by_name.search(file.read_text(encoding="utf-8"))] == []


def test_without_qt_the_command_says_how_to_install_it(monkeypatch):
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    program = (
        "import sys; sys.modules.update(dict.fromkeys(['PyQt5', 'PyQt6', 'PySide2', 'PySide6'])); "
        "from napari_gops.cli import main; sys.exit(main([]))"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 1 and "-m pip install pyqt6" in done.stderr.lower()

import shutil
from pathlib import Path

import pytest
from batches import film

from napari_gops.cli import main
from napari_gops.runs.batch import tasks


@pytest.fixture(scope="session")
def recordings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    for name, rows in {"a": [80], "b": [60], "c": [40, 120]}.items():
        film(folder / f"{name}.mp4", rows=rows)
    return folder


@pytest.fixture
def videos(recordings, tmp_path, monkeypatch):
    """In the current folder: videos/a.mp4 and videos/b.mp4 with one disc, and c.mp4 with two."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(recordings, "videos")
    Path("videos/c.mp4").rename("c.mp4")


@pytest.fixture
def command(capsys):
    """Run the command, check its exit code and give all that it printed."""

    def run(arguments, code=0):
        returned = main(arguments.split())
        text = "".join(capsys.readouterr())
        assert returned == code, text
        return text

    return run


@pytest.fixture
def segmented(monkeypatch):
    """The names of the clips that have been segmented in this process."""
    names = []
    real = tasks.segment_clip

    def spy(clip, *arguments):
        names.append(clip.path.name)
        return real(clip, *arguments)

    monkeypatch.setattr(tasks, "segment_clip", spy)
    return names

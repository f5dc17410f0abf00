"""Commands that install what is missing, for messages. Each works as typed, from any folder.

The project is in no package index, so no command asks for it by name.
"""

import json
import shlex
import sys
from collections.abc import Iterable
from importlib.metadata import PackageNotFoundError, distribution, requires, version
from importlib.util import find_spec

from packaging.requirements import Requirement

PROJECT = "napari-gops"
_PLAIN_ON_WINDOWS = "\\/:._-"


def requirements_of(extra: str) -> list[Requirement]:
    """What the extra adds, without markers."""
    found = []
    for requirement in map(Requirement, requires(PROJECT) or ()):
        marker = requirement.marker
        if marker is not None and marker.evaluate({"extra": extra}) and not marker.evaluate({"extra": ""}):
            requirement.marker = None
            found.append(requirement)
    return found


def too_old(extra: str) -> list[str]:
    """The name and version of each of its packages that is installed, but will not do."""
    found = []
    for requirement in requirements_of(extra):
        try:
            installed = version(requirement.name)
        except PackageNotFoundError:
            continue
        if not requirement.specifier.contains(installed, prereleases=True):
            found.append(f"{requirement.name} {installed}")
    return found


def extra_command(extra: str) -> str:
    return install_command(map(str, requirements_of(extra)))


def install_command(arguments: Iterable[str]) -> str:
    """For this interpreter, whose environment may have been made without pip."""
    python = _quoted(sys.executable)
    command = " ".join([python, "-m pip install", *map(_quoted, arguments)])
    return command if find_spec("pip") else f"{python} -m ensurepip && {command}"


def upgrade_advice() -> str:
    source = _source()
    if not source:
        return "Install it from a newer copy of its source, as its README says."
    return f"Bring its source up to date, and run `{install_command(['--upgrade', *source])}`."


def advice_for_workers() -> str:
    """They see the files under the same paths, but have interpreters of their own."""
    source = _source()
    if not source:
        return "Install it from the same source as here."
    return f"With their own Python, run `python -m pip install {_quoted(source[-1])}`."


def _source() -> list[str]:
    """pip's arguments for the folder or repository that this copy came from, if it recorded one."""
    origin = json.loads(distribution(PROJECT).read_text("direct_url.json") or "{}")
    if "vcs_info" in origin:
        return [f"{origin['vcs_info']['vcs']}+{origin['url']}"]
    if "dir_info" in origin:
        return ["--editable", origin["url"]] if origin["dir_info"].get("editable") else [origin["url"]]
    return []


def _quoted(word: str) -> str:
    if sys.platform != "win32":
        return shlex.quote(word)
    return word if all(sign.isalnum() or sign in _PLAIN_ON_WINDOWS for sign in word) else f'"{word}"'

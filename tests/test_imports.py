"""Imports point down the layers of docs/architecture.md, and never in a circle."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[1] / "src"
LAYERS = [
    ["cli"], ["plugin"], ["runs"], ["io"], ["analysis"], ["detection"], ["motion"], ["linking"], ["objects"],
    ["faces", "shapes"], ["subspace"],
]  # fmt: skip
DEPTH = {package: depth for depth, packages in enumerate(LAYERS) for package in packages}
MODULES = {
    ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (SOURCE / "napari_gops").rglob("*.py")
}


def imported_by(path):
    """Wherever the import stands: at the top, in a function, or for type checking."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            for alias in node.names:
                yield whole if (whole := f"{node.module}.{alias.name}") in MODULES else node.module


IMPORTS = {module: set(imported_by(path)) for module, path in MODULES.items() if module != "napari_gops"}


def depth_of(module):
    """The modules beside the packages lie below them all, and the package's root above."""
    return DEPTH.get(module.split(".")[1], len(LAYERS)) if "." in module else -1


def test_no_import_points_up():
    upward = [
        (module, other)
        for module, others in IMPORTS.items()
        for other in others & MODULES.keys()
        if depth_of(other) < depth_of(module)
    ]
    assert upward == []


@pytest.mark.parametrize("n_parts", [None, 2, 3], ids=["modules", "packages", "steps of motion"])
def test_no_import_goes_in_a_circle(n_parts):
    def group(module):
        return ".".join(module.split(".")[:n_parts]) if n_parts != 3 or ".motion." in module[:19] else module

    graph = {}
    for module, others in IMPORTS.items():
        graph.setdefault(group(module), set()).update(
            set(map(group, others & MODULES.keys())) - {group(module)}
        )
    assert len(list(TopologicalSorter(graph).static_order())) >= len(graph)


def test_only_the_plugin_knows_napari_or_qt():
    knowing = {
        module
        for module, others in IMPORTS.items()
        if {other.split(".")[0] for other in others} & {"napari", "qtpy", "magicgui", "vispy"}
    }
    assert {module.split(".")[1] for module in knowing} == {"plugin"}

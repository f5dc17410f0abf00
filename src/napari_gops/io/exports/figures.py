"""Writing a figure, for a paper or a lab book."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from napari_gops.io.atomic import atomic_path
from napari_gops.io.exports.signature import SOFTWARE
from napari_gops.io.extensions import FIGURE_EXTENSIONS

DPI = 200
TRUE_TYPE = 42  # journals refuse the Type 3 fonts that matplotlib embeds by default


def write_figure(path: Path, figure: Figure) -> None:
    suffix = path.suffix.lower() or FIGURE_EXTENSIONS[0]
    if suffix not in FIGURE_EXTENSIONS:
        known = ", ".join(FIGURE_EXTENSIONS)
        raise ValueError(f"A figure is saved as {known}, and {path.name} is none of those.")
    maker = {"Software" if suffix == ".png" else "Creator": SOFTWARE}
    with atomic_path(path) as draft, rc_context({"pdf.fonttype": TRUE_TYPE}):
        figure.savefig(draft, format=suffix[1:], dpi=DPI, metadata=maker)

"""Take the manual's screenshots from the samples, into docs/images/.

xvfb-run -a -s "-screen 0 1600x1000x24" python scripts/screenshots.py
"""

from pathlib import Path

import napari
import numpy as np
from PIL import Image
from qtpy.QtTest import QTest

from napari_gops.plugin.launch import open_dock

FOLDER = Path(__file__).parents[1] / "docs" / "images"
WINDOW = 1366, 690  # fits a small laptop's screen
SETTLE_MILLISECONDS = 400
MARGIN = 16  # pixels between the canvas and the dock


def segmented(viewer: napari.Viewer, frame: int):
    widget = open_dock(viewer)
    widget.run.button.native.click()
    wait_for(widget.run)
    viewer.dims.set_current_step(0, frame)
    return widget


def wait_for(controls) -> None:
    while controls.busy:
        QTest.qWait(50)


def shoot(viewer: napari.Viewer, name: str) -> None:
    QTest.qWait(SETTLE_MILLISECONDS)
    viewer.fit_to_view(margin=0.01)
    QTest.qWait(SETTLE_MILLISECONDS)
    picture = Image.fromarray(viewer.screenshot(canvas_only=False, flash=False)).convert("RGB")
    if name != "headline":  # the others keep only the canvas and the dock, in 256 colours
        left = (
            picture.width
            - open_dock(viewer).native.width()
            - viewer.screenshot(flash=False).shape[1]
            - MARGIN
        )
        picture = picture.crop((left, 0, *picture.size)).quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=2)
    picture.save(FOLDER / f"{name}.png", optimize=True)


def headline(viewer: napari.Viewer) -> None:
    viewer.open_sample("napari-gops", "town_square")
    segmented(viewer, 36)


def region(viewer: napari.Viewer) -> None:
    viewer.open_sample("napari-gops", "tabletop")
    outline = [[70, 10], [70, 500], [410, 500], [410, 10]]
    shapes = viewer.add_shapes(
        [outline], name="left half", face_color="transparent", edge_color="white", edge_width=3
    )
    open_dock(viewer).inputs.region.value = shapes
    segmented(viewer, 30)


def correct(viewer: napari.Viewer) -> None:
    viewer.open_sample("napari-gops", "orbit")
    widget = segmented(viewer, 30)
    session = widget.session
    satellite = int(session.result.masks[30][270, 430])
    session.correct(session.result.rename(satellite, "Satellite"))
    session.show_alone(satellite)
    widget.correct.select.native.click()
    t, _, x = session.layers.points.data.T
    session.layers.points.selected_data = set(
        np.flatnonzero((t == 30) & (x > 480) & session.layers.points.shown)
    )


def measure(viewer: napari.Viewer) -> None:
    viewer.open_sample("napari-gops", "tabletop")
    widget = segmented(viewer, 40)
    widget.tabs.setCurrentWidget(widget.measure.native)
    wait_for(widget.measure.measuring)


if __name__ == "__main__":
    for stage in (headline, region, correct, measure):
        viewer = napari.Viewer()
        viewer.window.resize(*WINDOW)
        stage(viewer)
        shoot(viewer, stage.__name__)
        viewer.close()

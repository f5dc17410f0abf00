"""Take the manual's screenshots from the samples, into docs/images/.

xvfb-run -a -s "-screen 0 1600x1000x24" python scripts/screenshots.py [NAME ...]
"""

import sys
from pathlib import Path

import napari
import numpy as np
from PIL import Image
from qtpy.QtTest import QTest

from napari_gops.motion import synthetic
from napari_gops.objects.examples import Example
from napari_gops.plugin.launch import open_dock
from napari_gops.plugin.samples import sample_path

FOLDER = Path(__file__).parents[1] / "docs" / "images"
WINDOW = 1366, 690  # fits a small laptop's screen
SETTLE_MILLISECONDS = 400
MARGIN = 16  # pixels between the canvas and the dock


def segmented(viewer: napari.Viewer, frame: int):
    widget = open_dock(viewer)
    widget.run.button.native.click()
    wait_for(widget.run)
    wait_for(widget.measure.measuring)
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
    viewer.open_sample("napari-gops", "arena")
    segmented(viewer, 90)


def region(viewer: napari.Viewer) -> None:
    viewer.open_sample("napari-gops", "tabletop")
    outline = [[70, 10], [70, 500], [410, 500], [410, 10]]
    shapes = viewer.add_shapes(
        [outline], name="left half", face_color="transparent", edge_color="white", edge_width=3
    )
    open_dock(viewer).inputs.region.value = shapes
    segmented(viewer, 30)


def check(viewer: napari.Viewer) -> None:
    crowded = synthetic.arena(8, 120, synthetic.Camera((240, 180)), speed=8, variety=0, crossing=True)
    viewer.add_image(
        np.asarray(crowded), name="arena", axis_labels=("frame", "y", "x"), contrast_limits=(0, 255)
    )
    panel = segmented(viewer, 0).check
    panel.go_on()


def measure(viewer: napari.Viewer) -> None:
    viewer.open_sample("napari-gops", "arena")
    widget = segmented(viewer, 150)
    result = widget.session.result
    centre = np.multiply([(0.3, 0.3), (0.7, 0.3), (0.7, 0.7), (0.3, 0.7)], result.frames.size)
    widget.session.set_up(result.calibrated(0.08, "cm").settings.analysis.changed(zones={"centre": centre}))
    widget.session.mark_saved(widget.session.result)  # or the next window would offer to recover it
    widget.tabs.setCurrentWidget(widget.measure.native)
    wait_for(widget.measure.measuring)
    menu = widget.measure.views.native.menu()
    menu.aboutToShow.emit()
    menu.actions()[0].trigger()


def teach(viewer: napari.Viewer) -> None:
    viewer.open_sample("napari-gops", "pebbles")
    panel = open_dock(viewer).teach
    panel.begin()
    marking = panel.marking
    truth = np.load(sample_path("pebbles").with_suffix(".npz"))["masks"][marking.frame]
    viewer.fit_to_view()
    for box in Example.from_labels(marking.frame, truth).boxes:
        marking.take({marking.frame: marking.editor().added(box, is_dragged=True)})
    panel.train.native.click()
    wait_for(panel.trainer)
    wait_for(marking.finding)
    marking.teaching.mark_saved(marking.teaching.result)


if __name__ == "__main__":
    stages = {stage.__name__: stage for stage in (headline, check, measure, region, teach)}
    for stage in map(stages.get, sys.argv[1:] or stages):
        viewer = napari.Viewer()
        viewer.window.resize(*WINDOW)
        stage(viewer)
        shoot(viewer, stage.__name__)
        viewer.close()

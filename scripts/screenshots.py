"""Take the manual's screenshots from the samples, into docs/images/.

xvfb-run -a -s "-screen 0 1600x1000x24" python scripts/screenshots.py [NAME ...]
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import napari
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from qtpy.QtTest import QTest

import napari_gops as gops
from napari_gops.motion import synthetic
from napari_gops.objects.examples import Example
from napari_gops.plugin.launch import open_dock
from napari_gops.plugin.samples import sample_path

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import plates
from clips import write_video

FOLDER = Path(__file__).parents[1] / "docs" / "images"
WINDOW = 1366, 690  # fits a small laptop's screen
SETTLE_MILLISECONDS = 400
MARGIN = 16  # pixels between the canvas and the dock
PANEL = 512, 384  # the size of the samples that `ways` shows
TITLE_HEIGHT = 44
TITLE_SIZE = 24


def new_viewer() -> napari.Viewer:
    viewer = napari.Viewer()
    viewer.window.resize(*WINDOW)
    return viewer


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


def drawn_arenas(floors, size, speeds, n_frames, half, seed=0) -> np.ndarray:
    rng = np.random.default_rng(seed)
    paths = [
        plates.wander(floor, n_frames, rng, speed=speed, clearance=half[0] + 2)
        for floor, speed in zip(floors, speeds, strict=True)
    ]
    return plates.film(plates.plate(floors, size, wall=70).picture, paths, half=half)


def plate(viewer: napari.Viewer) -> None:
    size = 600, 420
    speeds = np.random.default_rng(0).uniform(0, 2, 24)
    frames = drawn_arenas(plates.grid(4, 6, size, margin=0.02), size, speeds, 120, (6, 2.5))
    viewer.add_image(frames, name="plate", axis_labels=("frame", "y", "x"), contrast_limits=(0, 255))
    scale = {"arena_size": 15.6, "unit": "mm", "frame_interval": 0.04}
    settings = gops.MotionSettings(arenas=gops.find_arenas(frames), per_arena=1, analysis=scale)
    open_dock(viewer).form.settings = settings
    widget = segmented(viewer, 90)
    widget.session.mark_saved(widget.session.result)
    widget.tabs.setCurrentWidget(widget.save.native)


def study(viewer: napari.Viewer) -> Image.Image:
    """Six open fields in two groups, of which one lies aside."""
    size = 400, 320
    floors = plates.grid(1, 1, (320, 320), is_round=False, fill=1, margin=0.12)
    speeds = {"control": (4, 3.4, 4.4), "treated": (2.4, 1.7, 2.9)}
    with TemporaryDirectory() as name:
        folder = Path(name)
        trials = []
        for group, speed in ((group, speed) for group, own in speeds.items() for speed in own):
            trials.append(gops.Trial(file=f"mouse {len(trials) + 1}.mp4", columns={"group": group}))
            frames = drawn_arenas(floors, size, [speed], 250, (14, 6), len(trials))
            frames = np.roll(frames, 70 if len(trials) == 2 else 40, axis=2)
            write_video(folder / trials[-1].file, frames[..., None].repeat(3, axis=3))
        first = folder / trials[0].file
        settings = gops.MotionSettings(arenas=gops.find_arenas(first), per_arena=1)
        result = gops.segment_video(first, settings=settings).calibrated(arena_size=40, unit="cm")
        arena = np.array(settings.arenas["A1"])
        gops.run_study(
            folder, result.with_analysis(zones={"centre": (arena + arena.mean(0)) / 2}), trials=trials
        )
        gops.show(viewer, gops.load(folder / "gops results" / "mouse 1.gops"))
        desk = open_dock(viewer).save.study
        desk.open_study(folder)
        desk.plot.native.click()
        desk.plot_window.source.setCurrentText("All files")
        wait_for(desk.plot_window.reading)
        desk.plot_window.resize(460, desk.review_window.height())
        QTest.qWait(10 * SETTLE_MILLISECONDS)
        parts = [Image.fromqpixmap(window.grab()) for window in (desk.review_window, desk.plot_window)]
    return Image.fromarray(np.hstack([part.convert("RGB") for part in parts]))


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


def labels(viewer: napari.Viewer) -> None:
    viewer.open_sample("napari-gops", "cells")
    truth = np.load(sample_path("cells").with_suffix(".npz"))["masks"]
    open_dock(viewer).inputs.layer.value = viewer.add_labels(truth, name="nuclei")
    segmented(viewer, 60)


def ways(_: napari.Viewer) -> Image.Image:
    """The canvas after each of the three ways in, side by side."""
    stages = {"1. Press Segment": headline, "2. Teach it": teach, "3. Track your own labels": labels}
    width, height = PANEL
    figure = Image.new("RGB", (len(stages) * (width + MARGIN) - MARGIN, TITLE_HEIGHT + height), "white")
    font = ImageFont.load_default(TITLE_SIZE)
    for index, (title, stage) in enumerate(stages.items()):
        viewer = new_viewer()
        stage(viewer)
        QTest.qWait(SETTLE_MILLISECONDS)
        canvas = Image.fromarray(viewer.export_figure(flash=False)).resize(PANEL)
        viewer.close()
        left = index * (width + MARGIN)
        figure.paste(canvas, (left, TITLE_HEIGHT))
        ImageDraw.Draw(figure).text((left + width / 2, TITLE_HEIGHT / 2), title, "black", font, "mm")
    return figure


if __name__ == "__main__":
    stages = {
        stage.__name__: stage for stage in (ways, headline, check, measure, plate, study, region, teach)
    }
    for stage in map(stages.get, sys.argv[1:] or stages):
        viewer = new_viewer()
        if (picture := stage(viewer)) is None:
            shoot(viewer, stage.__name__)
        else:
            picture.save(FOLDER / f"{stage.__name__}.png", optimize=True)
        viewer.close()

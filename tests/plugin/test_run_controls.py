import threading
import time

import numpy as np
import pytest
from qtpy.QtCore import QTimer

from napari_gops.plugin.run_controls import RunControls
from napari_gops.plugin.worker import Worker


def endless(progress):
    while True:
        progress.report("Counting", 3, 10)
        time.sleep(0.005)


def no_worker_runs():
    return not any(isinstance(thread, Worker) for thread in threading.enumerate())


@pytest.fixture
def controls(viewer):
    controls = RunControls(viewer, "Go")
    viewer.window.add_dock_widget(controls)
    return controls


def test_the_job_runs_in_the_background_and_its_outcome_arrives_on_the_gui_thread(controls, finish):
    threads = []
    controls.start(
        lambda _: threading.current_thread(), lambda t: threads.extend([t, threading.current_thread()])
    )
    finish(controls)
    assert [thread is threading.main_thread() for thread in threads] == [False, True]


@pytest.mark.parametrize("error", [ValueError("<b>too few</b>"), OSError("disk full"), RuntimeError("a bug")])
def test_an_error_becomes_a_message(controls, finish, error):
    def fail(_):
        raise error

    controls.start(fail, pytest.fail)
    finish(controls)
    assert str(error) in controls.message.value


@pytest.mark.parametrize("how", ["cancel", "delete the layer", "close the dock"])
def test_a_job_shows_its_stage_and_can_be_stopped(viewer, controls, qtbot, how):
    layer = viewer.add_image(np.zeros((4, 4)))
    controls.start(endless, pytest.fail, needs=[layer])
    qtbot.waitUntil(lambda: controls.message.value == "Counting…")
    assert (controls.bar.native.value(), controls.bar.native.maximum()) == (3, 10)
    if how == "cancel":
        controls.cancel_button.native.click()
    elif how == "delete the layer":
        viewer.layers.remove(layer)
    else:
        viewer.window.remove_dock_widget(controls.native)
    qtbot.waitUntil(lambda: no_worker_runs() and not controls.busy)


def test_the_bar_is_redrawn_seldom_and_never_animated(controls, finish):
    def count(progress):
        for step in range(120):
            progress.report("Counting", step, 120 * (step < 60))
            time.sleep(0.01)

    bar, states, timer = controls.bar.native, set(), QTimer(interval=5)
    timer.timeout.connect(lambda: states.add((bar.value(), bar.maximum(), bar.format())))
    start = time.monotonic()
    controls.start(count, lambda _: None)
    timer.start()
    finish(controls)
    timer.stop()
    assert 2 <= len(states) <= 1 + 2 * (time.monotonic() - start)
    assert all(maximum > 0 for _, maximum, _ in states)  # Qt animates a bar that has no range


def test_the_window_lives_between_the_last_steps(controls, finish):
    events = []

    def steps(_):
        QTimer.singleShot(0, lambda: events.append("window"))
        yield
        events.append("second step")
        raise ValueError("late")

    controls.start(lambda _: None, steps)
    finish(controls)
    assert (events, controls.message.value) == (["window", "second step"], "late")


def test_a_new_job_takes_the_place_of_the_last(controls, finish):
    outcomes = []
    controls.start(endless, outcomes.append)
    controls.start(lambda _: "second", outcomes.append)
    finish(controls)
    assert outcomes == ["second"]
    assert no_worker_runs()

"""Curves over time, with a cursor."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.figure import Figure
from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import QWidget

HEIGHT = 150  # pixels
FONT_SIZE = 8


class Plot(FigureCanvasQTAgg):
    time_picked = Signal(float)

    def __init__(self) -> None:
        super().__init__(Figure(layout="constrained"))
        self.axes = self.figure.add_subplot()
        self.setFixedHeight(HEIGHT)
        self.setToolTip("Click or drag to go to that moment.")
        self.time = 0.0
        # A widget laid over the figure, so that scrubbing redraws no curve.
        self.marker = QWidget(self)
        self.marker.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.mpl_connect("draw_event", self._place_marker)
        self.mpl_connect("button_press_event", self._on_mouse)
        self.mpl_connect("motion_notify_event", self._on_mouse)

    def show_curves(
        self,
        curves: Iterable[tuple[np.ndarray, np.ndarray, str]],
        span: tuple[float, float],
        titles: tuple[str, str],
        theme: Any,
    ) -> None:
        """Each curve is its times, its values and its colour. `theme` is napari's."""
        paper, ink = theme.background.as_hex(), theme.text.as_hex()
        self.axes.clear()
        for times, values, colour in curves:
            self.axes.plot(times, values, color=colour, linewidth=1.3)
        self.figure.set_facecolor(paper)
        self.axes.set(facecolor=paper, xlim=span)
        self.axes.set_xlabel(titles[0], color=ink, fontsize=FONT_SIZE, labelpad=1)
        self.axes.set_ylabel(titles[1], color=ink, fontsize=FONT_SIZE, labelpad=2)
        self.axes.tick_params(colors=ink, labelsize=FONT_SIZE, length=2)
        self.axes.ticklabel_format(useOffset=False)
        self.axes.spines[["top", "right"]].set_visible(False)
        self.axes.spines[:].set_color(ink)
        self.marker.setStyleSheet(f"background: {ink};")
        self.draw_idle()

    def mark(self, time: float) -> None:
        self.time = time
        self._place_marker()

    def _place_marker(self, _: object = None) -> None:
        ratio, box = self.device_pixel_ratio, self.axes.bbox
        x = self.axes.transData.transform((self.time, 0))[0]
        self.marker.setGeometry(
            round(x / ratio), round(self.height() - box.y1 / ratio), 1, round(box.height / ratio)
        )

    def _on_mouse(self, event: Any) -> None:
        if event.button == 1 and event.xdata is not None:
            self.time_picked.emit(event.xdata)

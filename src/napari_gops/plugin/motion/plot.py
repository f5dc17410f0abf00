"""Curves over time, with a cursor."""

from collections.abc import Sequence
from textwrap import wrap
from typing import Any

import numpy as np
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.figure import Figure
from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import QWidget

FONT_SIZE = 8
LABEL_WIDTH = 12  # letters that fit beside the dock's low plot
LONGEST_LINE = 14  # and those that just do, if they are narrow ones such as a unit's
PRINT_SIZE = 6.5, 3.2  # inches
Curves = Sequence[tuple[np.ndarray, np.ndarray, str, str]]
"""Each one's times, values, colour and name."""


class Plot(FigureCanvasQTAgg):
    time_picked = Signal(float)

    def __init__(self) -> None:
        super().__init__(Figure(layout="constrained"))
        self.axes = self.figure.add_subplot()
        self.setToolTip("Click or drag to go to that moment.")
        self.time = 0.0
        self._shown: tuple[Curves, tuple[float, float], tuple[str, str]] = ((), (0, 1), ("", ""))
        # A widget laid over the figure, so that scrubbing redraws no curve.
        self.marker = QWidget(self)
        self.marker.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.mpl_connect("draw_event", self._place_marker)
        self.mpl_connect("button_press_event", self._on_mouse)
        self.mpl_connect("motion_notify_event", self._on_mouse)

    def show_curves(
        self, curves: Curves, span: tuple[float, float], titles: tuple[str, str], theme: Any
    ) -> None:
        """`theme` is napari's."""
        self._shown, paper, ink = (curves, span, titles), theme.background.as_hex(), theme.text.as_hex()
        self.axes.clear()
        _draw(self.axes, curves, span, (titles[0], _narrowed(titles[1])), ink)
        self.figure.set_facecolor(paper)
        self.axes.set_facecolor(paper)
        self.marker.setStyleSheet(f"background: {ink};")
        self.draw_idle()

    def for_print(self) -> Figure:
        """Black on white, with a legend."""
        figure = Figure(figsize=PRINT_SIZE, layout="constrained")
        axes = figure.add_subplot()
        _draw(axes, *self._shown, "black")
        names = [name for *_, name in self._shown[0]]
        legend = figure.legend(
            axes.lines, names, loc="outside right upper", fontsize=FONT_SIZE, frameon=False
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
        return figure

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


def _narrowed(title: str) -> str:
    """In lines that fit beside the plot. A long unit is broken at its slash."""
    lines = wrap(title, LABEL_WIDTH, break_long_words=False)
    return "\n".join(line.replace("/", "/\n") if len(line) > LONGEST_LINE else line for line in lines)


def _draw(axes: Any, curves: Curves, span: tuple[float, float], titles: tuple[str, str], ink: str) -> None:
    for times, values, colour, _ in curves:
        axes.plot(times, values, color=colour, linewidth=1.3)
    axes.set_xlim(span)
    axes.set_xlabel(titles[0], color=ink, fontsize=FONT_SIZE, labelpad=1)
    axes.set_ylabel(titles[1], color=ink, fontsize=FONT_SIZE, labelpad=2, parse_math=False)
    axes.tick_params(colors=ink, labelsize=FONT_SIZE, length=2)
    axes.ticklabel_format(useOffset=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[:].set_color(ink)

"""Correcting a clustering by pointing: the table, and the buttons under it."""

from collections.abc import Callable
from functools import partial
from typing import Any

from magicgui.widgets import Container
from napari.components import ViewerModel
from qtpy.QtCore import QTimer
from qtpy.QtGui import QColor, QIcon, QPixmap
from qtpy.QtWidgets import QMenu

from napari_gops.io.colours import label_hex
from napari_gops.plugin.images.layers import Drawing
from napari_gops.plugin.images.session import SELECTION, Session
from napari_gops.plugin.images.table import ClusterTable
from napari_gops.plugin.layout import ICON_SIZE, button, counted, menu_button, menu_text, row
from napari_gops.plugin.run_controls import RunControls
from napari_gops.progress import Progress
from napari_gops.runs.clusters import ClusterResult


class Corrections(Container):
    session: Session

    def __init__(self, viewer: ViewerModel, run: RunControls) -> None:
        self._viewer, self._run = viewer, run
        self.table = ClusterTable()
        self.select = button(
            "Select images",
            "Drag a box over the images' dots, or Shift-click them. Then use Move to, or drag them "
            "onto another cluster. Press again to pan and zoom.",
            self._toggle_selecting,
        )
        self.select.native.setCheckable(True)
        self.move = menu_button("Move to", "Move the selected images to a cluster.", self._list_homes)
        self.refine = button(
            "Refine", "Hold the moved images fixed, and let those like them follow.", self._refine
        )
        self.merge = menu_button("Merge into", "Join the chosen cluster to another.", self._list_partners)
        self.split = button(
            "Split", "Cut the chosen cluster in two where its members differ most.", self._split
        )
        self.rename = button(
            "Rename", "Name the chosen cluster.", lambda: self.table.edit_name(self._cluster)
        )
        self.show_all = button("Show all", "Show every cluster again.", lambda: self.session.go_to(None))
        self.undo = button("Undo", "Take back the last correction or run.", lambda: self.session.undo())
        self.redo = button("Redo", "Make it again.", lambda: self.session.redo())
        rows = (
            row(self.select, self.move, self.refine),
            row(self.merge, self.split, self.rename),
            row(self.show_all, self.undo, self.redo),
        )
        super().__init__(widgets=[self.table, *rows], labels=False)
        self.margins = (0, 0, 0, 0)
        self.native.layout().setSpacing(4)
        self.table.chosen.connect(self._go_to)
        self.table.renamed.connect(self._rename)

    def show_session(self, session: Session) -> None:
        self.session, result = session, session.result
        self.table.show_result(result, session.focus)
        self.split.enabled = self.rename.enabled = bool(session.focus)
        self.merge.enabled = bool(session.focus) and result.n_clusters > 1
        self.show_all.enabled = session.focus is not None
        self.refine.enabled = bool(result.corrected.any())
        self.undo.enabled, self.redo.enabled = bool(session.past), bool(session.future)
        self._show_mode()

    def in_background(self, job: Callable[..., ClusterResult], report: Callable[[int], str]) -> None:
        """Make a slow correction, which takes `progress`. `report` words how many images it moved."""
        session, before = self.session, self.session.result

        def draw(progress: Progress) -> Drawing:
            return Drawing(job(progress=progress), session.source)

        def finish(drawing: Drawing) -> None:
            if session.result is not before:
                raise ValueError("The result changed in the meantime. Try again.")
            session.correct(drawing)
            session.go_to(None)
            self._run.say(report(int((drawing.result.labels != before.labels).sum())))

        self._run.start(draw, finish)

    @property
    def _cluster(self) -> int:
        return self.session.focus or 0

    def _go_to(self, cluster: int) -> None:
        self.session.go_to(cluster)

    def _show_mode(self) -> None:
        self.select.native.setChecked(getattr(self.session.layers.get(SELECTION), "mode", None) == "select")

    def _toggle_selecting(self) -> None:
        points = self.session.selection()
        selecting = points.mode != "select"
        if points not in self._viewer.layers:
            self._viewer.add_layer(points)
        points.events.mode.connect(self._show_mode)
        points.events.data.connect(self._on_drag)
        points.visible = selecting or bool(points.selected_data)  # first, since it resets the mode
        points.mode = "select" if selecting else "pan_zoom"
        self._viewer.layers.selection.active = (
            points if selecting else self.session.layers.get("names", points)
        )

    def _on_drag(self, event: Any) -> None:
        if event.action not in ("added", "removed", "changed"):
            return
        home = self.session.cluster_under_pointer() if event.action == "changed" else None
        is_drop = home is not None and (self.session.result.labels[self.session.selected()] != home).any()
        # Later, since napari has not finished with the points.
        QTimer.singleShot(0, partial(self._move, home) if is_drop else self.session.restore_selection)

    def _list_homes(self, menu: QMenu) -> None:
        menu.addAction("A new cluster", partial(self._move, None))
        self._add_clusters(menu, [*self.session.result.clusters, 0], self._move)

    def _list_partners(self, menu: QMenu) -> None:
        self._add_clusters(menu, [k for k in self.session.result.clusters if k != self._cluster], self._merge)

    def _add_clusters(self, menu: QMenu, clusters: list[int], act: Callable[[int], None]) -> None:
        swatch = QPixmap(ICON_SIZE, ICON_SIZE)
        for cluster in clusters:
            swatch.fill(QColor(label_hex(cluster)))
            menu.addAction(QIcon(swatch), menu_text(self.session.result.name(cluster)), partial(act, cluster))

    def _move(self, cluster: int | None) -> None:
        with self._run.reporting_errors():
            if not (images := self.session.selected()):
                raise ValueError("No images are selected. Press Select images, and drag over some.")
            result = self.session.result.assign(images, cluster)
            self.session.correct(result)
            home = result.name(int(result.labels[images[0]]))
            self._run.say(f"Moved {counted(len(images), 'image')} to {home}. Refine lets the rest follow.")

    def _merge(self, into: int) -> None:
        result, cluster = self.session.result, self._cluster
        self.session.correct(result.merge(cluster, into))
        self._run.say(f"Merged {result.name(cluster)} into {result.name(into)}.")

    def _rename(self, cluster: int, name: str) -> None:
        with self._run.reporting_errors():
            self.session.correct(self.session.result.rename(cluster, name))
            self._run.say("")
        self.table.show_result(self.session.result, self.session.focus)

    def _split(self) -> None:
        job = partial(self.session.result.split, self._cluster)
        self.in_background(job, lambda moved: f"Moved {counted(moved, 'image')} to a new cluster.")

    def _refine(self) -> None:
        self.in_background(self.session.result.refine, lambda moved: f"{counted(moved, 'image')} followed.")

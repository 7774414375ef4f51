"""The dock widget: three steps, and one obvious thing to do next."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from napari.utils.theme import get_theme
from napari.viewer import Viewer
from qtpy.QtCore import QEvent, QSize, Qt, QTimer
from qtpy.QtWidgets import QFrame, QScrollArea, QWidget
from superqt import QCollapsible

from ..core.progress import Monitor
from ..project.advice import Advice, next_step
from .advanced import Advanced
from .canvas import Canvas
from .context import Context
from .current import Current
from .doubt_step import DoubtStep
from .gestures import Gestures
from .hookup import Hookup
from .image_step import ImageStep
from .jobs import Lane
from .layers import before_removing, main_window
from .learn_step import LearnStep
from .live import Live
from .patches import Patches
from .project_bar import ProjectBar
from .results import Results
from .review_step import ReviewStep
from .segment_step import SegmentStep
from .squares import Squares
from .status import Status
from .study import Study
from .toolbar import ToolBar
from .widgets import Button, IconButton, Note, column, heading, row

_LOOK_MS = 300  # for the window to be drawn before the model is loaded


class Panel(QWidget):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        self.context = context = Context(napari_viewer)
        self.current = Current(context)
        self.canvas = Canvas(context)
        self.squares = Squares(context)
        self.gestures = Gestures(context, self.canvas, self)
        self.study = Study(context, self.current, self.canvas)
        self.project_bar = ProjectBar(context, self.current, self.canvas, self.study.add)
        self.image_step = ImageStep(context, self.current, self.canvas)
        self.toolbar = ToolBar(context, self.current, self.canvas, self.gestures)
        self.patches = Patches(context, self.current, self.toolbar)
        self.doubt_step = DoubtStep(context, self.current)
        self.live = Live(context)
        self.learn_step = LearnStep(context, self.live)
        self.segment_step = SegmentStep(context)
        self.review_step = ReviewStep(context, self.current)
        self.advanced = Advanced(context, self.current, self.segment_step)
        self.results = Results(context, self.review_step)
        self.status = Status(context)
        self.hint = Note(lines=2)
        self._hookup = Hookup()
        self._window: QWidget = self
        self._layers_changed = QTimer(self, singleShot=True, interval=0, timeout=self._sync)
        self._arrived = QTimer(self, singleShot=True, interval=_LOOK_MS, timeout=self._warm_up)
        self._lay_out()
        self._connect()
        self._attach()
        self._arrived.start()

    def _lay_out(self) -> None:
        fold = QCollapsible("Settings")
        fold.layout().setContentsMargins(0, 0, 0, 0)
        fold.addWidget(self.advanced)
        body = QWidget()
        column(
            body,
            self.project_bar,
            self.image_step,
            heading("1  Correct"),
            self.toolbar,
            self.patches,
            self.doubt_step,
            self.learn_step,
            self.review_step.heading,
            self.segment_step,
            self.review_step,
            row(self.review_step.results, self.study.export),
            fold,
        ).addStretch(1)
        self.scroll = QScrollArea(widgetResizable=True)
        self.scroll.setWidget(body)
        self.scroll.setFrameShape(QFrame.Shape.NoFrame)
        self.scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.hint.label.setStyleSheet("font-weight: bold;")
        column(
            self, self.hint, self.scroll, self.project_bar.restore, self.status
        ).setStretchFactor(self.scroll, 1)
        self.setMinimumWidth(340)

    def _connect(self) -> None:
        context = self.context
        context.changed.connect(self.refresh)
        context.switched.connect(self._arrived.start)
        self.learn_step.model_changed.connect(self.segment_step.follow_model)
        self.segment_step.study_started.connect(self.results.show)
        self.segment_step.study_done.connect(self.review_step.sort)
        self.review_step.results_wanted.connect(self.results.show)
        self.study.added.connect(self.results.show)
        for button in (self.segment_step.segment, self.segment_step.view):
            button.clicked.connect(lambda: self.canvas.refresh(needed=True))
        self.canvas.on_new_layer.append(self._bind_undo)
        self.destroyed.connect(context.close)

    def sizeHint(self) -> QSize:
        return QSize(350, 640)

    def _attach(self) -> None:
        """Listen to the viewer's layers, mouse and keys while the panel can be seen."""
        hookup, viewer = self._hookup, self.context.viewer
        if hookup.is_attached or self.context.is_closed:
            return
        hookup.is_attached = True
        hookup.spare_the_cores()
        layers, dims, camera = viewer.layers.events, viewer.dims.events, viewer.scene.camera.events
        selection = viewer.layers.selection.events
        changes = layers.inserted, layers.removed, layers.renamed, selection.active
        hookup.listen(changes, self._note_layers)
        hookup.listen([layers.removing], self._removing)
        moves = camera.center, camera.zoom, dims.point, dims.order
        hookup.listen(moves, self.canvas.follow_view)
        hookup.listen(moves, self.live.wake)
        hookup.listen([viewer.events.theme], self._colour_icons)
        self._colour_icons()
        hookup.listen([dims.ndisplay], self.canvas.follow_display)
        hookup.add_to(viewer.mouse_drag_callbacks, self.gestures.on_mouse)
        hookup.bind(viewer, self.findChildren(Button))
        for slot in (self.canvas.labels, self.canvas.marks):
            if slot.layer is not None:
                self._bind_undo(slot.layer)
        self._sync()

    def _colour_icons(self, _: Any = None) -> None:
        colour = get_theme(self.context.viewer.theme).text.as_hex()
        for button in self.findChildren(IconButton):
            button.colour(colour)

    def _bind_undo(self, layer: Any) -> None:
        """A Labels layer has an undo of its own, which would come first."""
        self._hookup.bind(layer, [self.toolbar.undo, self.toolbar.redo])

    def _removing(self, _: Any) -> None:
        before_removing(self._window)

    def _note_layers(self, _: Any) -> None:
        self._layers_changed.start()  # napari is still in the middle of the change

    def _sync(self) -> None:
        if not self.context.is_closed:
            self.current.sync()
            self.context.announce()

    def showEvent(self, event: Any) -> None:
        self._window = main_window(self)
        self._attach()

    def hideEvent(self, event: Any) -> None:
        """Floating or re-docking hides the panel for a moment, so its jobs go on."""
        if event.spontaneous():  # a minimised window keeps its panel
            return
        self._hookup.release()
        self.gestures.let_go()
        window = main_window(self)
        if window is not self and not window.isVisible():
            self.canvas.take_edits()
            self.context.close()

    def closeEvent(self, event: Any) -> None:
        self._shut()

    def event(self, event: Any) -> bool:
        if event.type() == QEvent.Type.ParentChange and self.parent() is None:
            self._shut()  # it was removed from its dock
        return bool(super().event(event))

    def _shut(self) -> None:
        """The masks' layer stays, as a plain layer."""
        if not self.context.is_closed:
            self.canvas.take_edits()
            self.canvas.release()
            before_removing(self._window)
            self.canvas.marks.remove()
            before_removing(self._window)
            self.squares.lines.remove()
            self.current.let_go()
            self._hookup.release()
            self.context.close()
            self.results.close()

    def _warm_up(self) -> None:
        """Load torch, the model and the kernels while the user is still looking at the image."""
        if self.context.is_closed:
            return
        recipe = self.context.objects.recipe()

        def work(_: Monitor) -> None:
            recipe.model().warm_up()
            # napari loads pandas with the first Labels layer, and skimage its parts on first use.
            for module in ("zarr", "pandas", "skimage.draw.draw", "skimage.measure._find_contours"):
                import_module(module)

        self.context.jobs.start(Lane.CLICK, "Starting", work)

    def refresh(self) -> None:
        context, masks = self.context, self.context.masks
        advice = Advice(context.why_no_source) if masks is None else next_step(masks)
        if masks is not None and not masks.exist and self.study.labels_layers():
            advice = advice._replace(text=f"{advice.text} Or take in a Labels layer with Add.")
        if context.doubt is not None:
            advice = Advice(
                f"{context.doubt.question} J for yes, N for no, U to skip; or correct it."
            )
        self.hint.show_text(advice.text)
        buttons = {
            "confirm": self.patches.confirm,
            "adapt": self.learn_step.adapt,
            "segment": self.segment_step.segment,
            "accept": self.review_step.accept,
        }
        for action, button in buttons.items():
            button.highlight(action == advice.action)

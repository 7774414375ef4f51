"""The dock widget: three steps, and one obvious thing to do next."""

from __future__ import annotations

import time
from importlib import import_module
from pathlib import Path
from typing import Any

from napari.viewer import Viewer
from qtpy.QtCore import QEvent, QSize, Qt, QTimer
from qtpy.QtWidgets import QApplication, QFileDialog, QFrame, QProgressBar, QScrollArea, QWidget
from superqt import QCollapsible

from ..session.files import SUFFIX, read_session, write_session
from .adapt_step import AdaptStep
from .context import Context
from .image_step import ImageStep
from .jobs import Job
from .layers import before_removing
from .more import Advanced, Batch
from .pick_step import PickStep
from .segment_step import SegmentStep
from .widgets import Button, Text, column, row


class Panel(QWidget):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        self.context = context = Context(napari_viewer, self)
        self.image_step = ImageStep(context)
        self.pick_step = PickStep(context, self.image_step)
        self.adapt_step, self.segment_step = AdaptStep(context), SegmentStep(context)
        self.advanced, self.batch = (
            Advanced(context, self.image_step, self.segment_step),
            Batch(context, self.segment_step),
        )
        self.hint, self.message, self.bar = Text(), Text(), QProgressBar(maximum=1000)
        self.hint.setStyleSheet("font-weight: bold;")
        self.cancel = Button("Cancel", "Stop the running job. Nothing changes.", self._cancel)
        self.restore = Button(
            "Restore unsaved shots",
            "Reopen the shots that were not saved last time.",
            context.guarded(self._restore),
        )
        self.open = Button(
            "Open shots…", "Add the shots of a saved session.", context.guarded(self._ask_open)
        )
        self.save = Button(
            "Save shots…",
            "Save the shots and settings as a session.",
            context.guarded(self._ask_save),
        )
        self._running: tuple[Job | None, float] = (None, 0.0)
        self._attached, self._shot_count = False, 0
        self._lay_out()
        context.changed.connect(self.refresh)
        context.said.connect(self._show_message)
        context.jobs.progressed.connect(self._show_progress)
        self.segment_step.segment.clicked.connect(self.adapt_step.clear_preview)
        QApplication.instance().aboutToQuit.connect(context.jobs.close)
        self._attach()
        QTimer.singleShot(300, self._warm_up)

    def _lay_out(self) -> None:
        folds = []
        for title, widget in (("Many images", self.batch), ("Advanced", self.advanced)):
            folds.append(fold := QCollapsible(title))
            fold.layout().setContentsMargins(0, 0, 0, 0)
            fold.addWidget(widget)
        body, self.scroll = QWidget(), QScrollArea(widgetResizable=True)
        layout = column(
            body,
            self.restore,
            self.image_step,
            self.pick_step,
            self.adapt_step,
            self.segment_step,
            row(self.open, self.save),
            *folds,
        )
        layout.setStretchFactor(self.pick_step, 1)
        self.scroll.setWidget(body)
        self.scroll.setFrameShape(QFrame.Shape.NoFrame)
        self.scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._progress = row(self.bar, self.cancel)
        self._progress.layout().setStretch(0, 4)
        column(self, self.hint, self.scroll, self._progress, self.message).setStretchFactor(
            self.scroll, 1
        )
        self.setMinimumWidth(340)
        self.restore.setVisible(self.context.autosave.latest is not None)
        self.message.hide()

    def sizeHint(self) -> QSize:
        return QSize(350, 640)

    def _attach(self, on: bool = True) -> None:
        """Listen to the viewer's layers, mouse and keys while the panel is open."""
        if on == self._attached:
            return
        self._attached, viewer = on, self.context.viewer
        events = viewer.layers.events
        changes = (
            events.inserted,
            events.removed,
            events.renamed,
            viewer.layers.selection.events.active,
        )
        listeners = [(emitter, self._layers_changed) for emitter in changes]
        for emitter, listener in [*listeners, (events.removing, self._removing)]:
            if on:
                emitter.connect(listener)
            else:
                emitter.disconnect(listener)
        callbacks = viewer.mouse_drag_callbacks
        callbacks.append(self.pick_step.gestures.on_mouse) if on else callbacks.remove(
            self.pick_step.gestures.on_mouse
        )
        for button in self.findChildren(Button):
            if button.key:
                viewer.bind_key(
                    button.key,
                    (lambda _, button=button: button.click()) if on else None,
                    overwrite=True,
                )
        if on:
            self._sync()

    def _removing(self, _: Any) -> None:
        before_removing(self)

    def _layers_changed(self, _: Any) -> None:
        QTimer.singleShot(0, self._sync)  # napari is still in the middle of the change

    def _sync(self) -> None:
        self.image_step.sync()
        self.pick_step.sync()
        self.context.changed.emit()

    def showEvent(self, event: Any) -> None:
        self._attach()

    def hideEvent(self, event: Any) -> None:
        self._attach(event.spontaneous())  # a minimised window keeps its panel
        if not self.window().isVisible():
            self.context.jobs.cancel("long", "click", "idle")

    def closeEvent(self, event: Any) -> None:
        self._attach(False)
        self.context.jobs.close()

    def event(self, event: Any) -> bool:
        if (
            event.type() == QEvent.Type.ParentChange and self.parent() is None
        ):  # removed from its dock
            self._attach(False)
            self.context.jobs.cancel("long", "click", "idle")
        return bool(super().event(event))

    def _warm_up(self) -> None:
        """Load torch, the model and the kernels while the user is still looking at the image."""
        entry = self.context.entry

        def work(_: Job) -> None:
            entry.get().warm_up()
            import_module("pandas")  # napari loads it with the first Labels layer

        if self._attached:
            self.context.jobs.start("click", "Starting", work, lambda _: None)

    def refresh(self) -> None:
        context, job = self.context, self.context.jobs.current
        self._progress.setVisible(job is not None)
        if len(context.session.drafts) > self._shot_count:  # clear the view of the new patch
            self.adapt_step.clear_preview()
            if (masks := self.segment_step.results.masks.layer) is not None:
                masks.visible = False
        self._shot_count = len(context.session.drafts)
        self.save.block(not context.session.drafts and "Pick a cell first.")
        text, best = self._next_action()
        self.hint.setText(f"{job.title}…" if job else text)
        for button in (self.pick_step.confirm, self.adapt_step.adapt, self.segment_step.segment):
            button.highlight(button is best)

    def _next_action(self) -> tuple[str, Button | None]:
        context, drafts, draft = (
            self.context,
            self.context.session.drafts,
            self.context.session.draft,
        )
        unlearned = drafts is not self.adapt_step.adapted and bool(drafts)
        if context.source is None:
            return context.why_no_source, None
        if unlearned and draft is not None and not draft.shot.complete:
            return (
                "Correct the patch, then confirm it. Green counts; orange is only proposed.",
                self.pick_step.confirm,
            )
        if unlearned and len(drafts) < 3 and not self.adapt_step.adapted:
            return f"Click another typical cell ({len(drafts)} of 3 shots), or adapt now.", None
        if unlearned:
            return "Press Adapt.", self.adapt_step.adapt
        if self.segment_step.segmented == (context.entry, context.source):
            return "Wrong somewhere? Click there and adapt again. Otherwise save the model.", None
        if context.entry is not context.models[0]:
            return "Press Segment.", self.segment_step.segment
        return "Click a typical cell.", None

    def _show_message(self, text: str, error: bool) -> None:
        self.message.setStyleSheet(
            "background: #b3261e; color: white; padding: 3px;" if error else ""
        )
        self.message.show_text(text)

    def _show_progress(self, fraction: float) -> None:
        if self._running[0] is not self.context.jobs.current:
            self._running = self.context.jobs.current, time.monotonic()
        spent = time.monotonic() - self._running[1]
        left = round(spent * (1 - fraction) / fraction) if fraction > 0.02 and spent > 1 else None
        self.bar.setValue(round(fraction * 1000))
        self.bar.setFormat("%p%" if left is None else f"%p%, {left // 60}:{left % 60:02d} left")

    def _cancel(self) -> None:
        self.context.jobs.cancel("long")
        self.adapt_step.clear_preview()
        self.context.say("Cancelled. The model and the shots are as they were.")

    def open_session(self, path: Path) -> None:
        session, opened = self.context.session, read_session(path)
        session.adapt_settings, session.segment_settings = (
            opened.adapt_settings,
            opened.segment_settings,
        )
        session.extend(opened.drafts)
        self.context.say(f"Opened {len(opened.drafts)} shots.")

    def save_session(self, path: Path) -> None:
        write_session(path, self.context.session)
        self.context.autosave.discard()
        self.context.say(f"Saved {path}")

    def _restore(self) -> None:
        self.restore.hide()
        if (path := self.context.autosave.latest) is not None:
            self.open_session(path)
            if self.context.autosave.path.exists():
                path.unlink(missing_ok=True)

    def _ask_open(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "Open a session", "", f"Sessions (*{SUFFIX})")[
            0
        ]:
            self.open_session(Path(name))

    def _ask_save(self) -> None:
        if name := QFileDialog.getSaveFileName(
            self, "Save the session", f"shots{SUFFIX}", f"Sessions (*{SUFFIX})"
        )[0]:
            self.save_session(Path(name))

"""Learning: the switch, the full run, and the list of models."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import QCheckBox, QFileDialog, QWidget

from ..core.progress import Monitor
from ..io.places import cellpose_models
from ..project.models import import_model
from .context import Context
from .jobs import Lane
from .live import Live
from .widgets import Button, Choice, Note, column, heading, row, tip

if TYPE_CHECKING:
    from ..model import Model


class LearnStep(QWidget):
    model_changed = Signal()

    def __init__(self, context: Context, live: Live) -> None:
        super().__init__()
        self._context = context
        self._checkpoints = cellpose_models()
        self.switch = QCheckBox("Learn as I correct")
        self.switch.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.switch.setToolTip(
            tip(
                "After each correction or confirmed patch, learn for a moment and update the masks."
            )
        )
        self.switch.clicked.connect(lambda on: context.act(partial(live.switch, on)))
        self.adapt = Button(
            "Adapt",
            "Learn everything that you checked afresh, in one longer run that can be repeated exactly.",
            context.guarded(self.start),
        )
        self.models = Choice(context.guarded(lambda: self.choose(self.models.value)))
        self.models.setToolTip(tip("The model in use. Choose an earlier one to go back to it."))
        self.open = Button(
            "Open…",
            "Open a saved model or a Cellpose 1-3 checkpoint.",
            context.guarded(self._ask_open),
        )
        self.save = Button(
            "Save model…",
            "Save the model in use, with its cell size and settings, for use elsewhere.",
            context.guarded(self._ask_save),
        )
        self.outcome = Note(lines=2)
        picker = row(self.models, self.open, self.save)
        picker.layout().setStretch(0, 3)
        column(self, heading("2  Learn"), row(self.switch, self.adapt), self.outcome, picker)
        context.switched.connect(lambda: self.outcome.show_text(""))
        live.judged.connect(self.outcome.show_text)
        context.changed.connect(self.refresh)

    def refresh(self) -> None:
        context, record = self._context, self._context.objects.record
        self.switch.setChecked(record.is_live)
        has_lessons = context.objects.checked_digest()
        self.adapt.block(not has_lessons and "Pick or correct a cell first.", context.why_wait)
        own = [(model.title, index) for index, model in enumerate(record.models)]
        checkpoints = [(f"Cellpose: {path.name}", path) for path in self._checkpoints]
        self.models.offer(own + checkpoints, record.model)

    def start(self) -> None:
        context, objects = self._context, self._context.objects
        self.outcome.show_text("")
        titles = context.image.channel_titles() if context.image else []

        def work(monitor: Monitor) -> Model:
            return objects.adapt(progress=monitor.report)

        def done(model: Model) -> None:
            channels = model.info.describe_channels(titles)
            summary = f"Adapted to cells of about {model.cell_size:.0f} px."
            self.outcome.show_text(summary + f" The model uses {channels}." * bool(channels))
            self.model_changed.emit()

        context.jobs.start(Lane.LONG, "Adapting", work, done)

    def choose(self, model: int | Path) -> None:
        """Use one of the project's models, or a file. A bad file leaves the present one in use."""
        objects = self._context.objects
        self._context.jobs.cancel(Lane.LIVE)
        self.outcome.show_text("")
        if isinstance(model, int):
            objects.choose(model)
            self.model_changed.emit()
            return

        def work(_: Monitor) -> None:
            objects.use(import_model().load(model), model.name)

        self._context.jobs.start(Lane.CLICK, "Opening", work, lambda _: self.model_changed.emit())

    def save_to(self, path: Path, for_cellpose: bool = False) -> None:
        context, recipe = self._context, self._context.objects.recipe()

        def work(_: Monitor) -> None:
            if for_cellpose:
                recipe.model().export_cellpose(path)
            else:
                recipe.model().save(path)

        context.jobs.start(Lane.CLICK, "Saving", work, lambda _: context.say(f"Saved {path}"))

    def _ask_open(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "Open a model")[0]:
            self.choose(Path(name))

    def _ask_save(self) -> None:
        kinds = "CellTranspose model (*.safetensors);;Cellpose 3 checkpoint (*)"
        name, kind = QFileDialog.getSaveFileName(
            self, "Save the model", "my_cells.safetensors", kinds
        )
        if name:
            self.save_to(Path(name), kind.startswith("Cellpose"))

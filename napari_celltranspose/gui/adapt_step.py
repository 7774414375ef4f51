"""Step 2: adapting, and the list of models."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QFileDialog, QWidget

from ..core.progress import Monitor
from ..io.places import cellpose_models
from ..project.models import import_model
from ..project.objects import Objects
from .context import Context
from .jobs import Lane
from .widgets import Button, Choice, LossPlot, Text, column, heading, row, tip

if TYPE_CHECKING:
    from ..model import Model


class AdaptStep(QWidget):
    model_changed = Signal()
    _stepped = Signal(float)

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        self._checkpoints = cellpose_models()
        self._summary = ""
        self._to_score: Objects | None = None
        self.adapt = Button("Adapt", "Learn from the shots.", context.guarded(self.start))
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
        self.plot = LossPlot()
        self.outcome = Text()
        picker = row(self.models, self.open, self.save)
        picker.layout().setStretch(0, 2)
        column(self, heading("2  Adapt"), self.adapt, self.plot, self.outcome, picker)
        self.plot.hide()
        self.outcome.hide()
        self._stepped.connect(self.plot.add)
        context.changed.connect(self.refresh)

    def refresh(self) -> None:
        context, record = self._context, self._context.objects.record
        shots = context.objects.shot_store.records()
        self.adapt.block(not shots and "Pick a cell first.", context.why_wait)
        own = [(model.title, index) for index, model in enumerate(record.models)]
        checkpoints = [(f"Cellpose: {path.name}", path) for path in self._checkpoints]
        self.models.offer(own + checkpoints, record.model)
        if not context.why_wait:
            self.plot.hide()

    def start(self) -> None:
        context, objects = self._context, self._context.objects
        self.plot.start(objects.record.adapting.steps)
        self.outcome.show_text("")
        titles = context.image.channel_titles() if context.image else []

        def on_step(_step: int, loss: float, _so_far: object) -> None:
            self._stepped.emit(loss)

        def work(monitor: Monitor) -> Model:
            return objects.adapt(progress=monitor.report, on_step=on_step)

        def done(model: Model) -> None:
            channels = model.info.describe_channels(titles)
            self._summary = f"Adapted to cells of about {model.cell_size:.0f} px."
            self._summary += f" The model uses {channels}." * bool(channels)
            self.outcome.show_text(self._summary)
            self.model_changed.emit()
            self._to_score = objects

        context.jobs.start(Lane.LONG, "Adapting", work, done)

    def score_when_idle(self) -> None:
        """It takes as long as adapting, so it waits for the masks, and gives way to any long job."""
        jobs, objects = self._context.jobs, self._to_score
        if objects and objects is self._context.objects and not jobs.running(Lane.LONG, Lane.EXTRA):
            jobs.start(Lane.EXTRA, "Scoring", partial(_score, objects), self._scored, self._scored)

    def _scored(self, score: str | Exception) -> None:
        self._to_score = None
        self.outcome.show_text(f"{self._summary} {score}")

    def choose(self, model: int | Path) -> None:
        """Use one of the project's models, or a file. A bad file leaves the present one in use."""
        objects = self._context.objects
        self._to_score = None
        self._context.jobs.cancel(Lane.EXTRA)
        self.outcome.show_text("")
        if isinstance(model, int):
            objects.change(model=model)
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


def _score(objects: Objects, monitor: Monitor) -> str:
    from ..project.scoring import FEWEST_CELLS, held_out_score

    if (score := held_out_score(objects, monitor)) is None:
        return f"For a score, confirm another patch, with {FEWEST_CELLS} or more cells, away from these."
    return f"AP50 on a held-out patch ({score.cells} cells): {score.before:.2f} before, {score.after:.2f} after."

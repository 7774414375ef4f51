"""Step 2: adapting, with a live preview, and the list of models."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from qtpy.QtWidgets import QFileDialog, QWidget

from ..core.labels import count_cells
from ..core.regions import extent
from ..io.places import cellpose_models
from ..session.drafts import Draft
from .context import Context, ModelEntry
from .jobs import Job
from .layers import Slot
from .sources import Source, visible_region
from .widgets import Button, Choice, LossPlot, Text, column, heading, row, tip

if TYPE_CHECKING:
    from ..model import Model

_PREVIEW_EVERY = 1.5  # seconds
_PREVIEW_CELLS = 18  # the preview's largest side, in cell sizes


class AdaptStep(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        self._preview = Slot(context.viewer, "labels", "Adapt preview", opacity=0.45)
        self._before_after: list[Callable[[], object]] = []
        self.adapted: tuple[Draft, ...] = ()
        context.models += [ModelEntry(f"Cellpose: {path.name}", path) for path in cellpose_models()]
        self.adapt = Button(
            "Adapt", "Learn from everything that is checked.", context.guarded(self.start)
        )
        self.before = Button(
            "Show before", "Show this view as the model saw it before adapting.", self._compare
        )
        self.before.setCheckable(True)
        self.models, self.plot, self.outcome = Choice(), LossPlot(), Text()
        self.models.setToolTip(tip("The model in use. Choose an earlier one to go back to it."))
        self.models.currentIndexChanged.connect(lambda _: self.load(self.models.value))
        self.open = Button(
            "Open…",
            "Open a saved model or a Cellpose 1-3 checkpoint.",
            context.guarded(self._ask_open),
        )
        self.save = Button(
            "Save…",
            "Save the model in use, with its cell size and settings.",
            context.guarded(self._ask_save),
        )
        picker = row(self.models, self.open, self.save)
        picker.layout().setStretch(0, 3)
        column(
            self, heading("2  Adapt"), row(self.adapt, self.before), self.plot, self.outcome, picker
        )
        self.plot.hide()
        self.outcome.hide()
        context.changed.connect(self.refresh)

    def refresh(self) -> None:
        context = self._context
        busy = context.why_wait
        self.adapt.block(
            not any(draft.checked.any() for draft in context.session.drafts)
            and "Pick a cell first.",
            busy,
        )
        self.before.block(not (self._before_after and self._preview.layer) and "Adapt first.")
        self.save.block(busy)
        self.models.offer([(entry.title, entry) for entry in context.models], context.entry)

    def start(self) -> None:
        context, session = self._context, self._context.session
        drafts, origin, previous = session.drafts, context.entry.origin, context.entry
        settings, tuning, shots = (
            vars(session.adapt_settings),
            vars(session.segment_settings),
            session.shots(),
        )
        source = context.source
        predict, show = self._previewer(
            source, max((shot.cell_size or 30 for shot in shots), default=30)
        )
        self.plot.losses, self.plot.steps = [], session.adapt_settings.steps
        self.plot.show()
        self.outcome.show_text("")

        def work(job: Job) -> tuple[Model, Any, Any]:
            last = time.monotonic()

            def on_step(_: int, loss: float, so_far: Callable[[], Model]) -> None:
                nonlocal last
                job.post(self.plot.add, loss)
                if time.monotonic() - last > _PREVIEW_EVERY:
                    job.post(show, predict(so_far().with_settings(**tuning)))
                    last = time.monotonic()

            model = (
                origin.get()
                .adapt(shots, progress=job.monitor.report, on_step=on_step, **settings)
                .with_settings(**tuning)
            )
            return (
                model,
                predict(previous.get().with_settings(model.cell_size, **tuning)),
                predict(model),
            )

        def done(reply: tuple[Model, Any, Any]) -> None:
            model, before, after = reply
            cells = sum(shot.cell_count for shot in shots)
            number = sum(entry.origin is not entry for entry in context.models) + 1
            self.adapted, self._before_after = drafts, [lambda: show(before), lambda: show(after)]
            self.before.setChecked(False)
            show(after)
            text = (
                ""
                if after is None
                else f"Cells in view: {count_cells(before)} before, {count_cells(after)} after. "
            )
            self.outcome.show_text(text)
            context.use(
                ModelEntry(
                    f"Adapted {number} ({cells} cells)",
                    model=model,
                    origin=origin,
                )
            )
            channels = model.info.describe_channels(source.layer_names if source else ())
            context.say(
                f"Adapted to {cells} cells of about {model.cell_size:.0f} px."
                + f" The model uses {channels}." * bool(channels)
            )
            context.jobs.start(
                "idle",
                "Scoring",
                lambda job: _score(origin, drafts, settings, tuning, job),
                lambda score: self.outcome.show_text(text + score),
            )

        context.jobs.cancel("idle")
        context.jobs.start("long", "Adapting", work, done)

    def _previewer(
        self, source: Source | None, size: float
    ) -> tuple[Callable[[Model], Any], Callable[[Any], None]]:
        """A function that segments the current view, and one that shows its result."""
        if source is None:
            return lambda _: None, lambda _: None
        at, region = visible_region(source, self._context.viewer, round(_PREVIEW_CELLS * size))

        def predict(model: Model) -> np.ndarray:
            from ..session.proposals import as_seen, plane_labels

            image = as_seen(model, source.image)
            sizes = model.info.sizes_in(image.calibration.pixel_size) or [size]
            pixels = image.normalized(at.t, region).plane()
            return plane_labels(model, pixels, image.steps[1:], sizes[0])

        # Making a layer is slow, so it is made now and then only refilled.
        shown = np.zeros(extent(region)[1:], np.uint16)
        layer = self._preview.show(source.spread(shown, "YX"), source.transform(at.t, region))

        def show(labels: np.ndarray) -> None:
            shown[...] = labels
            if layer in self._context.viewer.layers:
                layer.refresh(thumbnail=False, extent=False)

        return predict, show

    def clear_preview(self) -> None:
        self._preview.remove()

    def _compare(self) -> None:
        self._before_after[not self.before.isChecked()]()

    def load(self, entry: ModelEntry) -> None:
        """Use a model once it has been read; a bad file leaves the current one in use."""

        def done(model: Model) -> None:
            if entry.path is not None:
                self._context.session.segment_settings = model.settings
            self._context.use(entry)

        self._context.jobs.start("click", "Opening", lambda _: entry.get(), done)

    def save_to(self, path: Path, for_cellpose: bool = False) -> None:
        context = self._context
        entry, tuning = context.entry, vars(context.session.segment_settings)

        def work(_: Job) -> None:
            model = entry.get().with_settings(**tuning)
            model.export_cellpose(path) if for_cellpose else model.save(path)

        context.jobs.start("long", "Saving", work, lambda _: context.say(f"Saved {path}"))

    def _ask_open(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "Open a model")[0]:
            self.load(ModelEntry(Path(name).name, Path(name)))

    def _ask_save(self) -> None:
        kinds = "CellTranspose model (*.safetensors);;Cellpose 3 checkpoint (*)"
        name, kind = QFileDialog.getSaveFileName(
            self, "Save the model", "my_cells.safetensors", kinds
        )
        if name:
            self.save_to(Path(name), kind.startswith("Cellpose"))


def _score(
    origin: ModelEntry,
    drafts: tuple[Draft, ...],
    settings: dict[str, Any],
    tuning: dict[str, Any],
    job: Job,
) -> str:
    from ..session.proposals import held_out_scores, held_out_shot

    if (split := held_out_shot(drafts)) is None:
        return "For a score, confirm another patch, with 5 or more cells, away from these."
    before, after = held_out_scores(
        origin.get().with_settings(**tuning), *split, job.monitor, **settings
    )
    return f"AP50 on a held-out patch ({split[0].cell_count} cells): {before:.2f} before, {after:.2f} after."

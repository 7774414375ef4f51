"""Step 3: segmenting the image or the view, and adjusting the thresholds."""

from __future__ import annotations

import time
import uuid
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from qtpy.QtWidgets import QWidget

from ..core.errors import InputError
from ..core.images import Image
from ..core.settings import VOLUME_MODES, SegmentSettings
from ..io.places import state_folder
from .context import Context
from .jobs import Job
from .results import Outcome, ResultLayers, colours_of
from .sources import Source, visible_region
from .table import CellTable
from .widgets import Button, SettingsForm, column, heading, row

if TYPE_CHECKING:
    from ..model import Model
    from ..segmentation.plan import Plan

LIVE = ("probability_threshold", "flow_threshold", "confidence_weight", "min_size", "track")
"""The settings that change the masks without the network."""


class SegmentStep(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context, self.results = context, ResultLayers(context.viewer)
        self.cell_size: float | None = None
        """Typed by the user; None leaves it to the model."""
        self.segmented: tuple[Any, ...] = ()
        self.table: CellTable | None = None
        self.segment = Button(
            "Segment", "Segment the whole image with the model in use.", context.guarded(self.start)
        )
        self.preview = Button(
            "This view",
            "Segment only what is on screen of this plane.",
            context.guarded(lambda: self.start(view_only=True)),
        )
        self.measure = Button(
            "Measure",
            "A table of the cells' positions, shapes and intensities.",
            context.guarded(self.start_measuring),
        )
        self.form = SettingsForm(SegmentSettings, LIVE[:2], self.set)
        column(
            self, heading("3  Segment"), row(self.segment, self.preview, self.measure), self.form
        )
        context.changed.connect(self.refresh)

    def refresh(self) -> None:
        context = self._context
        busy = context.why_wait
        for button in (self.segment, self.preview):
            button.block(context.source is None and context.why_no_source, busy)
        self.measure.block(self.results.masks.layer is None and "Segment first.", busy)
        self.form.show_values(context.session.segment_settings)

    def chosen_size(self) -> float | None:
        """The size typed in; else, for a model that has none, that of the shots."""
        from ..core.shots import typical_size

        loaded = self._context.entry.loaded
        if self.cell_size or (loaded and loaded.cell_size):
            return self.cell_size
        return typical_size([draft.shot for draft in self._context.session.drafts])

    def start(self, view_only: bool = False) -> None:
        context, size = self._context, self.chosen_size()
        source, entry, tuning = (
            context.need_source(),
            context.entry,
            vars(context.session.segment_settings),
        )
        at, region = visible_region(source, context.viewer, 2048)

        def work(job: Job) -> Outcome:
            model = entry.get().with_settings(size, **tuning)
            image = model.view(source.image)
            if not view_only:
                return _segment_whole(model, source, image, job)
            part = image.part(at.t, region)
            return replace(
                _segment_whole(model, source, part, job, in_memory=True), t=at.t, region=region
            )

        def done(outcome: Outcome) -> Iterator[None]:
            yield from self._show(outcome)
            self.segmented = () if view_only else (entry, source)
            if tuning != vars(context.session.segment_settings):
                self._rethreshold()

        context.jobs.start("long", "Segmenting", work, done)

    def _show(self, outcome: Outcome) -> Iterator[None]:
        yield from self.results.show(outcome)
        self._context.say(outcome.summary)
        if self.table is not None:
            self.table.show_table({})

    def set(self, name: str, value: Any) -> None:
        session = self._context.session
        session.segment_settings = session.segment_settings.changed(**{name: value})
        if name in LIVE:
            self._rethreshold()

    def _rethreshold(self) -> None:
        outcome, context = self.results.outcome, self._context
        if outcome is None or outcome.result is None or self.results.masks.layer is None:
            return
        result, values = (
            outcome.result,
            {name: getattr(context.session.segment_settings, name) for name in LIVE},
        )
        if (running := context.jobs.current) is not None:
            if running.title != "Updating the masks":
                return
            context.jobs.cancel("long")

        def work(job: Job) -> Outcome:
            new = result.rethreshold(progress=job.monitor.report, **values)
            return replace(
                outcome,
                labels=new.labels,
                result=new,
                summary=_summary(
                    int(new.labels.max()), outcome.source.titled(outcome.image), new.plan
                ),
            )

        context.jobs.start("long", "Updating the masks", work, self._show)

    def start_measuring(self) -> None:
        context, outcome, layer = self._context, self.results.outcome, self.results.masks.layer
        if outcome is None or outcome.region is not None:
            raise InputError("Segment the whole image before measuring.")

        def work(job: Job) -> dict[str, Any]:
            from ..analysis.measure import measure

            image = outcome.source.titled(outcome.image.with_all_channels())
            return measure(image, outcome.finest, progress=job.monitor.report)

        def done(table: dict[str, Any]) -> None:
            layer.features = {"index": table["label"], **table}
            if self.table is None or not self.table.is_docked:
                self.table = CellTable(context)
                context.viewer.window.add_dock_widget(self.table, name="Cells", area="bottom")
            self.table.show_table(table, outcome.source, layer)
            context.say(f"Measured {len(table['label'])} cells.")

        context.jobs.start("long", "Measuring", work, done)


def _segment_whole(
    model: Model, source: Source, image: Image, job: Job, in_memory: bool = False
) -> Outcome:
    from ..batch.large import segment_to_zarr
    from ..segmentation.blocks import needs_blocks
    from ..segmentation.result import segment_image

    plan = model.plan(image, monitor=job.monitor.part(0, 0))
    if needs_blocks(image, plan) and not in_memory:
        path = (
            state_folder()
            / "results"
            / f"{time.strftime('%Y-%m-%d-%H%M%S')}-{uuid.uuid4().hex[:6]}_labels.zarr"
        )
        levels = segment_to_zarr(
            model,
            image,
            path,
            cell_size=None if plan.provisional else plan.cell_size,
            progress=job.monitor.progress,
            cancel=job.monitor.cancel,
        )
        return Outcome(
            source, image, levels, f"Segmented in blocks. The masks are read from {path}"
        )
    result = segment_image(model.predictor, image, plan, job.monitor)
    return Outcome(
        source,
        image,
        result.labels,
        _summary(int(result.labels.max()), source.titled(image), result.plan),
        result,
        colours_of(result),
    )


def _summary(count: int, image: Image, plan: Plan) -> str:
    return (
        f"Found {count} cells, assuming a size of {plan.cell_size:.0f} px"
        + f", in {' and '.join(image.channel_labels)}" * (image.channel_count > 1)
        + f", with {VOLUME_MODES[plan.mode]}" * (image.shape[0] > 1)
        + "."
    )

"""What is folded away: advanced settings, and batches."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qtpy.QtWidgets import QCheckBox, QDoubleSpinBox, QFileDialog, QWidget

from ..core.channels import Channels, are_telling
from ..core.images import Image
from ..core.settings import MAX_CELL_SIZE, MIN_CELL_SIZE, RECIPES, AdaptSettings, SegmentSettings
from .context import Context
from .image_step import ImageStep
from .jobs import Job
from .segment_step import LIVE, SegmentStep
from .widgets import Button, SettingsForm, column, heading, row, tip


class Advanced(QWidget):
    def __init__(self, context: Context, image_step: ImageStep, segment_step: SegmentStep) -> None:
        super().__init__()
        self._context = context
        self.use_contrast = QCheckBox("Intensity limits from the layer's contrast")
        self.use_contrast.setToolTip(
            tip(
                "Use the contrast limits that you set in napari, in place of measured ones. Set them before picking cells; the model keeps them for other images."
            )
        )
        self.use_contrast.toggled.connect(image_step.set_use_contrast)
        self.cell_size = QDoubleSpinBox(
            minimum=MIN_CELL_SIZE - 1,
            maximum=MAX_CELL_SIZE,
            decimals=1,
            specialValueText="automatic",
        )
        self.cell_size.setToolTip(
            tip(
                "The cell size for segmenting, in pixels. Automatic: the model's, else the shots', else an estimate."
            )
        )
        self.cell_size.valueChanged.connect(
            lambda size: setattr(segment_step, "cell_size", size if size >= MIN_CELL_SIZE else None)
        )
        self.segmenting = SettingsForm(
            SegmentSettings,
            [name for name in SegmentSettings.model_fields if name not in LIVE[:2]],
            segment_step.set,
        )
        self.adapting = SettingsForm(AdaptSettings, None, self._set)
        self.vectors = Button(
            "Show flows as vectors",
            "Add the last result's flows as arrows.",
            segment_step.results.show_vectors,
        )
        self.recipes = {
            name: Button(
                name.title(),
                f"Reset these settings to the {name} recipe.",
                lambda _, name=name: self._reset(name),
            )
            for name in ("default", "quick")
        }
        self._results = segment_step.results
        column(
            self,
            row("Cell size", self.cell_size),
            self.use_contrast,
            self.segmenting,
            self.vectors,
            row(heading("Adapting"), *self.recipes.values()),
            self.adapting,
        )
        context.changed.connect(self.refresh)

    def _set(self, name: str, value: Any) -> None:
        session = self._context.session
        session.adapt_settings = session.adapt_settings.changed(**{name: value})

    def _reset(self, recipe: str) -> None:
        self._context.session.adapt_settings = RECIPES[recipe]
        self.refresh()

    def refresh(self) -> None:
        self.segmenting.show_values(self._context.session.segment_settings)
        self.adapting.show_values(self._context.session.adapt_settings)
        self.vectors.block(
            not (self._results.outcome and self._results.outcome.result) and "Segment first."
        )


def _picked(image: Image) -> Channels:
    """The channels that the user ticked: by name, as other files may hold them in another order."""
    return (
        image.channel_labels
        if image.channels and are_telling(image.channel_names)
        else image.channels
    )


class Batch(QWidget):
    """Runs the model in use over files, through the same code as the command line."""

    def __init__(self, context: Context, segment_step: SegmentStep) -> None:
        super().__init__()
        self._context, self._segment_step = context, segment_step
        names = {"table": "Table", "rois": "ROIs", "geojson": "GeoJSON", "overlay": "Overlay"}
        self.exports = {
            kind: QCheckBox(name, checked=kind in ("table", "overlay"))
            for kind, name in names.items()
        }
        self.overwrite = QCheckBox("Replace earlier results")
        self.folder = Button(
            "A folder…",
            "Segment every image in a folder. Run it again to finish an interrupted job.",
            context.guarded(
                lambda: self._ask([QFileDialog.getExistingDirectory(self, "The folder of images")])
            ),
        )
        self.files = Button(
            "Files…",
            "Segment the chosen files.",
            context.guarded(lambda: self._ask(QFileDialog.getOpenFileNames(self, "The images")[0])),
        )
        column(self, row(*self.exports.values()), self.overwrite, row(self.folder, self.files))
        context.changed.connect(self.refresh)

    def refresh(self) -> None:
        for button in (self.folder, self.files):
            button.block(self._context.why_wait)

    def _ask(self, names: list[str]) -> None:
        if any(names) and (
            out := QFileDialog.getExistingDirectory(self, "The folder for the results")
        ):
            self.start([Path(name) for name in names], Path(out))

    def start(self, paths: list[Path], out: Path) -> None:
        context, entry = self._context, self._context.entry
        options: dict[str, Any] = vars(context.session.segment_settings) | {
            "cell_size": self._segment_step.chosen_size(),
            "exports": [kind for kind, box in self.exports.items() if box.isChecked()],
            "overwrite": self.overwrite.isChecked(),
            "channels": context.source and _picked(context.source.image),
            "limits": context.source and context.source.image.given_limits,
        }

        def work(job: Job) -> list[Any]:
            model = entry.get()
            from ..batch.files import segment_files

            return segment_files(
                model,
                paths,
                out,
                progress=job.monitor.progress,
                cancel=job.monitor.cancel,
                **options,
            )

        def done(reports: list[Any]) -> None:
            errors = [report.error for report in reports if report.error]
            text = f"Segmented {len(reports) - len(errors)} of {len(reports)} images into {out}"
            context.said.emit("\n".join([text, *errors[:5]]), bool(errors))

        context.jobs.start("long", "Segmenting files", work, done)

"""The one set of masks that an image has for a kind of object."""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from ..batch.records import contents_digest
from ..core.axes import label_axes, normal_axis
from ..core.errors import InputError
from ..core.labels import as_labels
from ..core.progress import SILENT, Cancel, Monitor, Progress
from ..core.regions import without
from ..core.settings import NOMINAL_SIZE
from ..io.tables import Table
from . import edits, picking, points
from .found import check_ids
from .labels import Labels
from .sheet import Sheet
from .stored_masks import StoredMasks
from .strokes import oval_mask

Point = Sequence[float]
State = Literal["not segmented", "to check", "accepted"]


class Masks(StoredMasks):
    """An image's masks. Get them from `Objects.masks`.

    Whatever is drawn, deleted or confirmed here is *checked*: no later segmenting changes it. Each
    edit is saved at once, and is one step for `Project.undo`. Points and arrays have the image's
    axes without C and S. In a volume, edits act on the whole 3-D cell.

    Examples
    --------
    >>> masks = project.objects("cells").masks(project.images[0])
    >>> masks.delete((120, 84))
    >>> masks.split([(40, 10), (40, 60)])
    >>> masks.labels[:64, :64].max()
    """

    @property
    def labels(self) -> Labels:
        """The ids as they are now, 0 for background. It reads like an array, a region at a time."""
        return Labels(self.sheet, label_axes(self.image.axes))

    @property
    def count(self) -> int:
        """The number of cells, summed over the frames."""
        return self.summary.cells

    @property
    def confidence(self) -> float | None:
        """How sure the model is of its cells, and that it missed none: from 0 to 1, or None."""
        return self.summary.confidence

    @property
    def state(self) -> State:
        """One of "not segmented", "to check" and "accepted"."""
        if self.record.accepted:
            return "accepted"
        return "to check" if self.is_segmented else "not segmented"

    def add(self, point: Point, view: str = "YX") -> int:
        """Outline the cell at a point with the model. A cell that is there already becomes checked.

        Parameters
        ----------
        point : sequence of float
        view : {"YX", "ZX", "ZY"}
            In a volume, the section in which the cell is outlined first.

        Returns
        -------
        int
            The cell's id.
        """
        from .proposals import Click

        at = self.geometry.locate(point)
        if label := self.sheet.label_at(at):
            self.keep_cell(at.t, label)
            return label
        click = Click.on(self, at, view)
        return self.add_shape(click.whole_cell(next(click.free_outlines()), SILENT))

    def draw(self, pixels: Any, corner: Point | None = None) -> int:
        """Make some pixels one cell, exactly. Cells that they mostly match go; others are trimmed.

        Parameters
        ----------
        pixels : array of bool
            Of the labels' shape, unless ``corner`` is given.
        corner : sequence of int, optional
            Where the first pixel of a smaller array goes.

        Returns
        -------
        int
            The cell's id.
        """
        return self.draw_shape(points.shape_of(self.geometry, pixels, corner))

    def delete(self, point: Point, view: str = "YX") -> None:
        """Say that there is no cell at a point: the cell there, or a small disc, is background.

        Parameters
        ----------
        point : sequence of float
        view : {"YX", "ZX", "ZY"}
            In a volume, the section that the disc lies in.
        """
        at = self.geometry.locate(point)
        if label := self.sheet.label_at(at):
            self.delete_cell(at.t, label)
            return
        region = self.geometry.square(at, self.typical_size or NOMINAL_SIZE, view)
        box = without(region, normal_axis(view))
        disc = edits.Shape.in_section(at, view, box, oval_mask(box))
        self.edit("Delete", lambda sheet: edits.cleared(sheet, disc))

    def merge(self, point: Point, other: Point) -> None:
        """Join the cells at two points of one frame. The result has the first one's id.

        Parameters
        ----------
        point, other : sequence of float
            One inside each cell.
        """
        first, second = self.geometry.locate(point), self.geometry.locate(other)
        if first.t != second.t:
            raise InputError("Cells can only be merged within one frame.")

        def merged(sheet: Sheet) -> Sheet:
            return edits.merged(sheet, first.t, [sheet.label_at(first), sheet.label_at(second)])

        self.edit("Merge", merged)

    def split(self, line: Sequence[Point], view: str | None = None) -> None:
        """Part each cell that a line cuts right through. The largest piece keeps its id.

        Parameters
        ----------
        line : sequence of points
            Two or more, in one section. In a volume the cut goes through the cell's whole depth.
        view : {"YX", "ZX", "ZY"}, optional
            That section, for a line along one axis. The first that holds the line, if omitted.
        """
        at, view, stroke = points.line_in_section(self.geometry, line, view)
        self.edit("Split", lambda sheet: edits.split(sheet, at, view, stroke, self.new_id()))

    def paint(self, labels: Any, corner: Point | None = None) -> None:
        """Set pixels, as a brush does. Those that change, and all of their cells, become checked.

        Parameters
        ----------
        labels : array of int
            Of the labels' shape, unless ``corner`` is given.
        corner : sequence of int, optional
            Where the first pixel of a smaller array goes.
        """
        first, region, frames = points.placed(self.geometry, as_labels(labels), corner)
        check_ids(frames)
        with self.storage.db.step("Paint"):
            for t, frame in enumerate(frames, first):
                self.commit(edits.painted(self.sheet, t, region, frame))

    def confirm(self, point: Point, view: str = "YX") -> None:
        """Say that the patch around the cell at a point is right. It becomes a shot.

        Parameters
        ----------
        point : sequence of float
            On background, it gives a counter-example.
        view : {"YX", "ZX", "ZY"}
            In a volume, the section that the patch lies in.
        """
        picking.confirm(self, self.geometry.locate(point), view)

    def load(
        self, labels: Any, *, progress: Progress | None = None, cancel: Cancel | None = None
    ) -> None:
        """Replace the masks with existing labels. Their ids are kept, and segmenting leaves them.

        Parameters
        ----------
        labels : array or path
            An array, which may be lazy, or a file of ids, colours, ImageJ ROIs or GeoJSON.
        progress, cancel : callable, optional
            As for `Model.segment`.
        """
        from ..io.label_files import open_labels

        file_digest = None
        if isinstance(labels, (str, PathLike)):
            path = Path(labels).expanduser()
            labels = open_labels(path, self.geometry)
            file_digest = contents_digest(path)
        self.take_in(labels, file_digest, Monitor(progress, cancel))

    def accept(self) -> None:
        """Say that all the masks are right. Segmenting leaves them; they can still be edited."""
        with self.storage.db.step("Accept"):
            self._save(self.record.changed(accepted=True))

    def unlock(self) -> None:
        """Let segmenting replace accepted or loaded masks again, apart from what is checked."""
        with self.storage.db.step("Unlock"):
            self._save(self.record.changed(accepted=False, kept=False))

    def table(self, *, progress: Progress | None = None, cancel: Cancel | None = None) -> Table:
        """This image's part of `Objects.table`.

        Parameters
        ----------
        progress, cancel : callable, optional
            As for `Model.segment`.

        Returns
        -------
        dict of str to array
            One row for each cell in each frame.
        """
        from .tables import measured

        return measured(self.image, self.sheet, Monitor(progress, cancel)).table

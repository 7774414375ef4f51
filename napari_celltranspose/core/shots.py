"""Shots: the small labelled patches that a model adapts to."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import ndimage

from .axes import normal_axis
from .calibration import Spacing
from .channels import Channels, are_telling
from .errors import InputError
from .geometry import Location, middle_of
from .images import Image
from .intensity import GivenLimits
from .labels import as_labels, box_size, cell_pieces, cell_sizes, count_cells, separate_cells
from .pixels import Pixels
from .regions import Region, is_cut, offset, without
from .settings import MIN_CELL_SIZE, NOMINAL_SIZE, check_cell_size
from .surroundings import Surroundings


def patch_side(cell_size: float) -> float:
    """The side of a shot: the network's 112 px crop at the largest scale that augmentation uses."""
    return 1.25 * cell_size * 112 / NOMINAL_SIZE


@dataclass(frozen=True, eq=False)
class Shot:
    """One patch of a plane, with its labels. Make one with ``Shot.from_labels``."""

    pixels: Pixels
    """(C, Y, X), normalised by the whole image."""
    labels: np.ndarray
    known: np.ndarray
    """False where the user has not looked."""
    cell_size: float | None
    """The size of the cell that was clicked; None for a shot of background."""
    channels: tuple[int, ...] | None = None
    steps: tuple[float, float] = (1.0, 1.0)
    """The height and width of a pixel, relative to the image's x step."""
    z_step: float | None = None
    """The z step of the volume that it is from, in the same unit."""
    pixel_size: float | None = None
    """The image's x step in µm, if it is known."""
    channel_names: tuple[str, ...] = ()
    """Those of all the image's channels, if they say what the channels are."""
    limits: tuple[tuple[float, float], ...] | None = None
    """The intensity limits, if they were set by hand."""
    surroundings: Surroundings | None = None
    """In a volume, the unlabelled pixels above and below it."""

    @property
    def channel_numbers(self) -> tuple[int, ...]:
        """Which of the image's channels the pixels are."""
        return (self.channels or tuple(range(len(self.pixels.live))))[: len(self.pixels.live)]

    @property
    def cell_count(self) -> int:
        return count_cells(self.labels)

    @property
    def complete(self) -> bool:
        return bool(self.known.all())

    @classmethod
    def from_labels(
        cls,
        image: Any,
        labels: Any,
        point: Sequence[float],
        axes: str | None = None,
        *,
        spacing: Spacing | None = None,
        channels: Channels = None,
        limits: GivenLimits = None,
        complete: bool = True,
        view: str = "YX",
        cell_size: float | None = None,
    ) -> Shot:
        """The patch around the cell at ``point``. No label outside the patch is kept.

        Parameters
        ----------
        image : array or Image
        labels : array
            With the image's axes, without C and S.
        point : sequence of float
            On background it gives a counter-example, sized by ``cell_size`` or the plane's cells.
        axes, spacing, channels, limits : optional
            As for `Image`.
        complete : bool
            If false, 0 in ``labels`` means "not looked at" instead of background.
        view : {"YX", "ZX", "ZY"}
            In a volume, the section that the patch lies in.
        cell_size : float, optional
            In pixels, in place of that of the cell at ``point``.

        Returns
        -------
        Shot
        """
        image = Image.of(image, axes, spacing, channels, limits)
        at = image.locate(point)
        marks = label_image(image, labels)
        region, size = labelled_patch(marks, at, view, cell_size)
        pieces = patch_labels(marks, at.t, region, view)
        if not complete and not pieces.any():
            raise InputError(
                f"No cell is labelled near {tuple(point)}. Click a labelled cell, or use complete=True to say that nothing is here."
            )
        known = np.ones(pieces.shape, bool) if complete else pieces > 0
        shot = cls.of_region(image, at.t, region, view, pieces, known, size)
        return replace(shot, surroundings=Surroundings.of(image, at.t, region, view, size))

    @classmethod
    def of_region(
        cls,
        image: Image,
        t: int,
        region: Region,
        view: str,
        labels: np.ndarray,
        known: np.ndarray,
        cell_size: float | None,
    ) -> Shot:
        """The shot of a region that is chosen already.

        Parameters
        ----------
        image : Image
        t : int
            The frame.
        region : tuple of slice
            Along z, y and x.
        view : {"YX", "ZX", "ZY"}
            The section that the region lies in.
        labels, known : array
            The ids over that section of the region, and where the user has looked.
        cell_size : float or None
            That of the clicked cell, in pixels.

        Returns
        -------
        Shot
        """
        z_step = image.steps[0] if image.shape[0] > 1 else None
        return cls(
            image.normalized(t, region).plane(view)._replace(grainy=False),
            labels,
            known,
            cell_size,
            image.channels,
            view_steps(image, view),
            z_step,
            image.calibration.pixel_size,
            image.channel_names if are_telling(image.channel_names) else (),
            image.given_limits,
        )


def measured_size(box: Region, steps: Sequence[float]) -> float:
    """The size of the cell in a box, in pixel widths."""
    return max(MIN_CELL_SIZE, box_size(box) * (steps[0] * steps[1]) ** 0.5)


def view_steps(image: Image, view: str) -> tuple[float, float]:
    return without(image.steps, normal_axis(view))


def label_image(image: Image, labels: Any) -> Image:
    """Check that ``labels`` belong to ``image``, without reading them."""
    shape = tuple(np.shape(labels))
    if shape != image.label_shape:
        raise InputError(
            f"The labels have shape {shape}, but this image (axes {image.axes}) needs {image.label_shape}. Use labels drawn on this image, or correct its axes."
        )
    return Image(labels, image.label_axes, image.calibration)


def labelled_patch(
    marks: Image, at: Location, view: str, cell_size: float | None = None
) -> tuple[Region, float | None]:
    """The patch centred on the labelled cell at ``at``, and that cell's size if there is one."""
    normal, reach = normal_axis(view), 256
    while True:  # widen the window until it holds the whole cell
        window = marks.square(at, reach, view)
        pieces = cell_pieces(as_labels(marks.read(at.t, window)[0]))
        label = pieces[
            tuple(centre - span.start for centre, span in zip(at[1:], window, strict=True))
        ]
        if not label:
            sizes = cell_sizes(pieces.squeeze(normal))
            around = np.median(sizes) if len(sizes) else NOMINAL_SIZE
            return marks.square(
                at,
                patch_side(check_cell_size(cell_size) if cell_size else max(around, MIN_CELL_SIZE)),
                view,
            ), None
        box = offset(ndimage.find_objects((pieces == label).astype(np.int8))[0], window)
        if not is_cut(*(without(item, normal) for item in (box, window, marks.shape))):
            break
        reach *= 2
    size = check_cell_size(
        cell_size or measured_size(without(box, normal), view_steps(marks, view))
    )
    return marks.square(middle_of(at.t, box), patch_side(size), view), size


def patch_labels(marks: Image, t: int, region: Region, view: str) -> np.ndarray:
    """The cells of a patch. A section may cut one cell of a volume in two, so that is not news."""
    labels = as_labels(marks.read(t, region)[0].squeeze(normal_axis(view)))
    return separate_cells(labels, warn=marks.shape[0] == 1)


def typical_size(shots: Sequence[Shot]) -> float | None:
    """The median size of the clicked cells or, failing those, of all the shots' cells."""
    sizes = [shot.cell_size for shot in shots if shot.cell_size]
    sizes = sizes or [size for shot in shots for size in cell_sizes(shot.labels)]
    return max(float(np.median(sizes)), MIN_CELL_SIZE) if sizes else None

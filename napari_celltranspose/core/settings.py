"""Every setting's default, range, label and help, shared by the API, the CLI and the panel."""

from __future__ import annotations

import math
from numbers import Real
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, ValidationError

from .errors import InputError

NOMINAL_SIZE = 30
"""The paper's nominal cell size, in pixels."""
PAPER_FLOW_LENGTH = 5
"""The paper's weights are for flows of this length. Ours are unit vectors, so our equation 1 is
smaller by its square, and the other terms must be too."""
MOST_GAMMA = 10.0
MIN_CELL_SIZE, MAX_CELL_SIZE = 4.0, 2000.0
VOLUME_MODES = {
    "3d": "3-D flows from xy, yz and zx",
    "stitch": "planes stitched by overlap",
    "planes": "independent planes",
}


def _setting(default: Any, label: str, help: str, range: tuple[float, float] | None = None) -> Any:
    low, high = range or (None, None)
    return Field(default, title=label, description=help, ge=low, le=high)


class Settings(BaseModel, frozen=True, extra="forbid", defer_build=True):
    """Values that are checked when they are made, and never changed."""

    def changed(self, **changes: Any) -> Self:
        """A copy with the given values. None leaves a value as it is."""
        values = self.model_dump()
        if unknown := sorted(set(changes) - set(values)):
            raise InputError(
                f"Unknown setting {unknown[0]!r}. The settings are {', '.join(values)}."
            )
        given = {name: value for name, value in changes.items() if value is not None}
        try:
            return self.model_validate(values | given)
        except ValidationError as error:
            problem = error.errors()[0]
            name = str(problem["loc"][0])
            wanted = problem["msg"].replace("Input should", f"{name} must")
            if problem["type"].endswith("than_equal"):
                least, most = type(self).model_fields[name].metadata
                wanted = f"{name} must be from {least.ge} to {most.le}"
            raise InputError(f"{wanted}, not {problem['input']!r}.") from error


class SegmentSettings(Settings, frozen=True):
    """How flows become masks. A model carries its own."""

    probability_threshold: float = _setting(
        0.5,
        "Least certainty",
        "How sure the model must be that a pixel is in a cell. Lower gives larger and more cells.",
        range=(0.01, 0.99),
    )
    flow_threshold: float = _setting(
        0.4,
        "Shape tolerance",
        "How badly a mask may fit what the model sees before it is dropped. Higher keeps more; 0 keeps all.",
        range=(0.0, 3.0),
    )
    confidence_weight: float = _setting(
        1.0,
        "Confidence weight",
        "How much a low cell probability adds to a mask's flow error, and a high one takes off; 0 for Cellpose's rule. Not used with 3-D flows.",
        range=(0.0, 5.0),
    )
    min_size: float = _setting(
        0.2,
        "Smallest cell",
        "Drop objects smaller than this fraction of the cell size.",
        range=(0.0, 1.0),
    )
    flips: bool = _setting(
        False,
        "Look four times",
        "Average over mirror images: slightly better masks, in four times the time.",
    )
    volume: Literal["auto", "3d", "stitch", "planes"] = _setting(
        "auto",
        "Z stacks",
        "3d: combine xy, yz and zx views. stitch: join planes by overlap. planes: keep planes apart. auto: choose from the spacing.",
    )
    track: bool = _setting(
        False, "Keep ids over time", "A cell keeps its id from frame to frame, by overlap."
    )
    tile: int = _setting(
        0, "Tile size", "The side of the network's tiles; 0 for the network's own.", range=(0, 2048)
    )
    overlap: int = _setting(
        0,
        "Tile overlap",
        "The least overlap between tiles; 0 for the network's own.",
        range=(0, 1024),
    )


THRESHOLDS = ("probability_threshold", "flow_threshold", "confidence_weight", "min_size", "track")
"""The ``SegmentSettings`` that change the masks without running the network again."""


class AdaptSettings(Settings, frozen=True):
    """How a model learns from shots. Symbols are the paper's."""

    steps: int = _setting(180, "Steps", "Gradient steps in all.", range=(1, 100_000))
    batch: int = _setting(4, "Batch size", "Crops in each step.", range=(1, 64))
    crop: int = _setting(
        96,
        "Crop size",
        "The side of a crop, at the network's scale; a third more for shots from volumes.",
        range=(48, 256),
    )
    frozen_width: int = _setting(
        192,
        "Frozen layers",
        "Kernels with at least this many outputs, the deepest ones, do not learn, except from volumes; 0 lets all learn.",
        range=(0, 1024),
    )
    optimizer: Literal["muon", "adam", "sgd"] = _setting(
        "adam",
        "Optimiser",
        "muon and adam warm up, and their weights are averaged; sgd follows the paper's schedule.",
    )
    rate: float = _setting(5e-4, "Learning rate", "The highest learning rate.", range=(1e-6, 1.0))
    clip: float = _setting(
        0.0,
        "Largest gradient",
        "Longer gradients are scaled down to this norm; 0 for no limit.",
        range=(0.0, 1000.0),
    )
    mask_weight: float = _setting(
        0.25,
        "Mask weight (nu)",
        "The weight of the mask term in the segmentation loss.",
        range=(0.0, 10.0),
    )
    contrastive_share: float = _setting(
        0.0,
        "Contrastive phase",
        "The share of the steps that use the contrastive losses. Giving a source makes 0 a quarter.",
        range=(0.0, 1.0),
    )
    gamma_mask: float = _setting(
        0.05, "Contrastive mask weight", "gamma 1.", range=(0.0, MOST_GAMMA)
    )
    gamma_flow: float = _setting(
        2.0, "Contrastive flow weight", "gamma 2.", range=(0.0, MOST_GAMMA)
    )
    delta: float = _setting(
        0.95,
        "Negatives' cosine (delta)",
        "Negatives have a cosine below this with the positive.",
        range=(-0.99, 0.99999),
    )
    live_source: bool = _setting(
        False,
        "Live source branch",
        "Run the source patches through the changing network, not the frozen one.",
    )
    live_norm: bool = _setting(
        False, "Update batch norm", "Normalise by each batch's statistics, not the base model's."
    )
    guard: bool = _setting(
        True,
        "Guard against harm",
        "Stay nearer to the base model where it is already good on the shots.",
    )
    relight: bool = _setting(
        True, "Vary the lighting", "Augment contrast, blur and noise as well as geometry."
    )


RECIPES = {
    "default": AdaptSettings(),
    "quick": AdaptSettings(steps=60),
    "paper": AdaptSettings(
        batch=2,
        crop=112,
        frozen_width=0,
        optimizer="sgd",
        rate=1e-2,
        mask_weight=0.04,
        contrastive_share=0.5,
        delta=0.05,
        live_source=True,
        guard=False,
        relight=False,
    ),
}


def recipe_settings(recipe: str, **changes: Any) -> AdaptSettings:
    if recipe not in RECIPES:
        raise InputError(f"Unknown recipe {recipe!r}. Choose from {', '.join(RECIPES)}.")
    return RECIPES[recipe].changed(**changes)


def check_cell_size(size: float) -> float:
    if (
        not isinstance(size, Real)
        or not math.isfinite(size)
        or not MIN_CELL_SIZE <= float(size) <= MAX_CELL_SIZE
    ):
        raise InputError(
            f"The cell size must be {MIN_CELL_SIZE:g} to {MAX_CELL_SIZE:g} pixels, not {size!r}. Give the width of a typical cell in pixels."
        )
    return float(size)

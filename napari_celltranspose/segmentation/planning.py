"""Choosing the cell size for an image: the user's, the model's, or an estimate."""

from __future__ import annotations

from dataclasses import replace

from ..core.images import Image
from ..core.model_info import ModelInfo
from ..core.progress import Monitor
from ..core.settings import SegmentSettings, check_cell_size
from .magnification import best_of
from .plan import Plan
from .sizing import estimate_cell_size
from .tiles import Predictor


def plan_for(
    predictor: Predictor,
    info: ModelInfo,
    image: Image,
    cell_size: float | None,
    settings: SegmentSettings,
    monitor: Monitor,
) -> Plan:
    pixel_size = image.calibration.pixel_size
    if cell_size is not None:
        size = check_cell_size(cell_size)
    elif sizes := info.sizes_in(pixel_size):
        size = sizes[0] if len(sizes) == 1 else best_of(predictor, image, sizes, info.shapes)
    else:
        size = estimate_cell_size(predictor, image, monitor)
    nominal = predictor.network.nominal_size
    plan = Plan.of(image.shape[0], image.steps, size, nominal, settings, info.shapes)
    settled = cell_size is not None or info.is_size_settled(pixel_size)
    # Cells of any size are expected at several scales, so none speaks for another magnification.
    return replace(plan, provisional=not settled and info.shapes.scales == 1)

"""Intensity normalisation, shared by shots, training and segmentation."""

from .limits import GivenLimits, Limits, check_limits, measure_limits
from .normalize import normalize

__all__ = ["GivenLimits", "Limits", "check_limits", "measure_limits", "normalize"]

"""A seeded generator of labelled synthetic microscopy."""

from __future__ import annotations

import numpy as np

from ...core.errors import InputError
from ...core.labels import split_pieces
from . import looks
from .fields import blur, log_uniform, smooth_noise
from .layouts import SHAPES, make_layout
from .specimen import Specimen

# Each look, how often it is drawn, and how often it takes each of SHAPES.
STYLES = {
    "nuclei": (looks.nuclei, 15, (2, 9, 0.5, 1, 1.5, 1, 2.5, 0.2, 0.6, 0.3)),
    "piles": (looks.piles, 6, (1, 9, 0, 0, 0, 0.5, 0.5, 0, 0, 0)),
    "sections": (looks.sections, 13, (3, 7, 0.3, 0, 0.3, 0, 1.2, 0, 0, 0)),
    "membranes": (looks.membranes, 12, (1, 1, 1, 8, 0.7, 0.2, 0.8, 0.2, 0.2, 0.1)),
    "cytoplasm": (looks.cytoplasm, 11, (1, 1, 4, 4, 0, 1.5, 1, 0, 0.3, 2.5)),
    "phase": (looks.phase, 18, (1, 1, 2, 1, 5, 2, 1, 0.1, 1.3, 2.2)),
    "dic": (looks.dic, 11, (1.5, 1.5, 2, 4, 1, 1, 0.8, 0.1, 0.5, 0.8)),
    "brightfield": (looks.brightfield, 13, (4, 2.5, 1.5, 2, 2, 0.5, 1.8, 0.4, 0.8, 0.5)),
    "histology": (looks.histology, 18, (1, 8, 0.6, 0, 0, 0.9, 1, 0, 0, 0)),
    "organelles": (looks.organelles, 6, (1, 6, 0.5, 0, 1, 0, 3, 0, 0.3, 0)),
    "surfaces": (looks.surfaces, 3, (2, 1, 0.3, 0.3, 1, 0.2, 3, 3, 0.3, 0)),
    "arbitrary": (looks.arbitrary, 17, (2, 3, 2, 3, 1.5, 1, 2, 0.8, 0.6, 0.8)),
}


def synthesize(
    seed: int | tuple[int, ...],
    shape: tuple[int, int] = (160, 160),
    *,
    style: str | None = None,
    cells: str | None = None,
    size: float = 30.0,
    density: float | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """A (C, Y, X) float32 image and its labels. Whatever is left as None is drawn at random.

    Parameters
    ----------
    seed : int or tuple of int
    shape : (int, int)
    style : str, optional
        How it was imaged: one of ``STYLES``.
    cells : str, optional
        Their shape: one of ``SHAPES``.
    size : float
        Of a typical cell, in pixels.
    density : float, optional
        Roughly the fraction of the field to cover.

    Returns
    -------
    image, labels : array
    """
    if style not in (None, *STYLES) or cells not in (None, *SHAPES):
        raise InputError(f"Choose a style from {list(STYLES)} and cells from {list(SHAPES)}.")
    rng = np.random.default_rng(seed)
    style = style or _choose(rng, tuple(STYLES), tuple(entry[1] for entry in STYLES.values()))
    look, _, shapes = STYLES[style]
    if density is None and style in ("organelles", "histology"):
        density = log_uniform(rng, 0.03, 0.35 if style == "organelles" else 1.0)
    layout = make_layout(rng, shape, cells or _choose(rng, SHAPES, shapes), size, density)
    specimen = Specimen(rng, layout)
    image = _photograph(rng, look(specimen), style)
    labels = split_pieces(specimen.labels)
    labels[np.bincount(labels.ravel())[labels] < size * size / 60] = 0
    return image, split_pieces(labels)


def _choose(rng: np.random.Generator, names: tuple[str, ...], weights: tuple[float, ...]) -> str:
    return names[rng.choice(len(names), p=np.divide(weights, sum(weights)))]


def _photograph(rng: np.random.Generator, light: np.ndarray, style: str) -> np.ndarray:
    """Add the microscope's blur, uneven light and noise."""
    shape, fluorescent = light.shape[1:], style in ("nuclei", "piles", "sections")
    defocus = (1.3, 6 if style == "nuclei" else 3)
    light = blur(
        light, log_uniform(rng, *(defocus if fluorescent and rng.random() < 0.35 else (0.45, 1.3)))
    )
    low, high = np.percentile(light[:, ::2, ::2], [0.2, 99.8], axis=(1, 2), keepdims=True)
    light = (light - low) / (high - low + 1e-6)
    light *= np.exp(rng.uniform(0, 0.25 if fluorescent else 0.1) * smooth_noise(rng, shape, 90))
    light += rng.uniform(0, 0.08) * smooth_noise(rng, shape, 110)
    grain = blur(rng.standard_normal(light.shape, dtype=np.float32), log_uniform(rng, 0.2, 1.5))
    noise = {"nuclei": (0.006, 0.2), "sections": (0.02, 0.25), "histology": (0.004, 0.03)}
    strength = log_uniform(rng, *noise.get(style, (0.006, 0.08))) / grain.std()
    shot = rng.random()
    light += strength * grain * np.sqrt(1 - shot + 1.5 * shot * light.clip(0))
    if fluorescent and rng.random() < 0.15:  # a detector that saturates, and has no offset
        light = light.clip(rng.uniform(-0.05, 0.08), rng.uniform(0.45, 1))
    return light.astype(np.float32)

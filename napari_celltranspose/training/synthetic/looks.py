"""How synthetic cells look under each kind of microscope. Every look returns (C, Y, X)."""

from __future__ import annotations

import numpy as np
from scipy import ndimage, special

from .fields import blur, log_uniform, smooth_noise
from .specimen import Specimen


def nuclei(s: Specimen) -> np.ndarray:
    """A fluorescent fill with chromatin, nucleoli, haze and debris."""
    u = s.rng.uniform
    stacked = s.maybe(0.4, 0.2, 0.8)
    light = (s.body(0.5) * (1 - stacked) + s.layout.cover * stacked) * s.per_cell(u(0.08, 0.5))
    light *= np.exp(u(0, 0.35) * s.noise(1.5, 7)) * (1 + s.maybe(0.35, 0.3, 1.5) * s.spots(0.02))
    light *= np.clip(1 - s.maybe(0.4, 0.3, 1) * s.spots(0.005, 1.5, 3), 0.1, 1)
    light *= 1 + s.maybe(0.25, 0.3, 2) * s.rim(u(1, 2.5), 1.5)
    haze = s.maybe(0.6, 0.05, 0.7) * blur(light, u(3, 9)) * np.exp(0.3 * s.noise(3, 15))
    haze += s.maybe(0.4, 0.03, 0.25) * np.exp(0.5 * s.noise(8, 50))
    if s.rng.random() < 0.15:
        haze += u(0.1, 0.5) * s.strands()
    return (light + haze + s.maybe(0.3, 0.3, 2) * s.spots(0.001))[None]


def piles(s: Specimen) -> np.ndarray:
    """Nuclei in a thick tissue, in layers that are ever less in focus and partly hidden."""
    u = s.rng.uniform
    chromatin = u(0.05, 0.3)
    speckles = s.maybe(0.6, 0.2, 1.2)
    opacity = u(0.3, 0.9)

    def stain(layer: Specimen) -> np.ndarray:
        light = layer.body(0.4) * layer.per_cell(u(0.1, 0.4))
        return light * np.exp(chromatin * s.noise(2, 6)) * (1 + speckles * s.spots(0.012, 1, 2))

    light = stain(s)
    labels = s.labels
    above = blur(s.inside, 1)
    for level in range(1, s.rng.integers(2, 4)):
        layer = s.other("oval", s.layout.size * u(0.85, 1.1), u(0.3, 1.5))
        glow = blur(stain(layer), u(0.6, 2) * level) * u(0.6, 1.1) ** level
        light += glow * (1 - opacity * above)
        above = np.maximum(above, blur(layer.inside, 1.5))
        areas = np.bincount(layer.labels.ravel())
        is_seen = np.bincount(layer.labels[labels == 0], minlength=len(areas)) > 0.4 * areas
        is_seen[0] = False
        labels = np.where(
            (labels == 0) & is_seen[layer.labels], layer.labels + labels.max(), labels
        )
    s.labels = labels
    return (light + u(0.1, 1) * blur(light, u(5, 12)))[None]


def surfaces(s: Specimen) -> np.ndarray:
    """Opaque objects on a support, with glowing edges or shadows, as in scanning microscopy."""
    u = s.rng.uniform
    height = s.body() * s.per_cell(0.2) + s.maybe(0.6, 0.01, 0.08) * s.noise(2, 8) * s.inside
    dy, dx = np.gradient(blur(height, u(0.6, 1.5)))
    angle = u(0, 2 * np.pi)
    light = u(0.2, 1) * s.per_cell(u(0.05, 0.35)) + s.maybe(0.7, 0.5, 3) * np.hypot(dy, dx)
    light += s.maybe(0.6, 0.5, 3) * (np.sin(angle) * dy + np.cos(angle) * dx)
    shadow = ndimage.shift(s.inside, u(1, 5) * np.array([np.sin(angle), np.cos(angle)]), order=0)
    support = u(0, 0.08) * s.noise(2, 15) - s.maybe(0.6, 0.05, 0.3) * blur(shadow, u(1, 4))
    return (light + support * (1 - s.inside))[None]


def sections(s: Specimen) -> np.ndarray:
    """A plane through a volume of nuclei, from above or from the side.

    Each lies at its own height. Only what the plane cuts stays labelled; the rest glows.
    """
    u = s.rng.uniform
    cells, from_side = s.labels.max() + 1, s.rng.random() < 0.5
    height = (u(0, 1.25, cells) * np.where(s.rng.random(cells) < 0.35, 0.4, 1))[s.labels]
    half = np.sqrt(1 - (1 - s.layout.depth) ** 2)
    reach = log_uniform(s.rng, 0.08, 0.2 if from_side else 0.5)
    light = special.ndtr((half - height) / reach) - special.ndtr((-half - height) / reach)
    light *= s.per_cell(u(0.1, 0.6)) * np.exp(u(0, 0.3) * s.noise(2, 8))
    light *= 1 - u(0.2, 0.9) * np.exp(-s.to_edge / 1.5)
    light *= np.clip(1 - s.maybe(0.35, 0.3, 1) * s.spots(0.004, 1.5, 3.5), 0.1, 1)
    beyond = s.other("oval", 30, u(0.1, 1))
    light += s.maybe(0.6, 0.1, 0.5) * blur(beyond.per_cell(0.4), u(4, 9)) * (1 - light.clip(0, 1))
    light += s.maybe(0.6, 0.1, 1) * blur(light, u(6, 14))
    if from_side:
        light = ndimage.gaussian_filter1d(light, log_uniform(s.rng, 1.2, 6), axis=0)
    s.labels = np.where(height < half, s.labels, 0)
    return light[None]


def membranes(s: Specimen) -> np.ndarray:
    """Uneven, broken outlines, perhaps with a nuclear channel."""
    u = s.rng.uniform
    lines = s.rim(log_uniform(s.rng, 0.8, 3.2)) * np.exp(u(0.1, 0.6) * s.noise(4, 25))
    lines *= 0.4 + 0.6 * blur(s.per_cell(u(0, 0.6)), 1.5)
    if s.rng.random() < 0.3:  # a side view: walls that lie across the optical axis smear and fade
        lines = ndimage.gaussian_filter1d(lines, u(1, 4), axis=0)
    fill = s.maybe(0.75, 0.03, 0.45) * s.per_cell(u(0.1, 0.5)) * np.exp(u(0, 0.5) * s.noise(2, 9))
    light = (
        lines
        + fill * (1 - s.maybe(0.4, 0.4, 1) * s.nucleus)
        + s.maybe(0.4, 0.2, 1) * s.spots(0.006)
    )
    return _with_nuclei(s, light, 0.3)


def cytoplasm(s: Specimen) -> np.ndarray:
    """A whole-cell stain around a darker or brighter nucleus."""
    u = s.rng.uniform
    light = s.body() * s.per_cell(u(0.1, 0.5)) * np.exp(u(0.05, 0.45) * s.noise(1.5, 8))
    light *= (
        1
        + u(-0.9, 1.0) * s.nucleus
        + s.maybe(0.3, 0.2, 1) * s.rim(1.5, 1)
        + s.maybe(0.3, 0.5, 2) * s.spots(0.02)
    )
    if s.rng.random() < 0.25:  # a cytoskeleton
        light *= np.exp(u(0.2, 0.6) * _fibres(s))
    return _with_nuclei(s, light + s.maybe(0.5, 0.05, 0.4) * blur(light, 6), 0.45)


def _with_nuclei(s: Specimen, light: np.ndarray, chance: float) -> np.ndarray:
    if s.rng.random() > chance:
        return light[None]
    return np.stack([light, s.nucleus * s.per_cell(0.3) * np.exp(0.2 * s.noise(2, 5))])


def _optical_path(s: Specimen, grain: float) -> np.ndarray:
    u = s.rng.uniform
    busy = s.per_cell(0.5) * (1 - s.maybe(0.5, 0.4, 0.9) * s.nucleus)
    detail = grain * busy * (s.noise(1.2, 4) + s.maybe(0.6, 1, 4) * s.spots(0.02, 0.6, 1.5))
    if s.rng.random() < 0.12:
        detail += u(0.1, 0.6) * s.strands() * (1 - s.inside)
    path = s.body() * s.per_cell(u(0.05, 0.45)) * (1 + s.maybe(0.4, -0.5, 0.6) * s.nucleus)
    return (
        path
        + detail
        + s.maybe(0.4, 0.2, 1) * s.spots(0.001)
        + s.maybe(0.3, 0, 0.04) * s.noise(2, 10)
        + (u(0.3, 1.5) * s.walls() if s.rng.random() < 0.12 else 0)
    )


def phase(s: Specimen) -> np.ndarray:
    """Dark bodies in bright halos."""
    u = s.rng.uniform
    path = _optical_path(s, s.maybe(0.65, 0.02, 0.25))
    light = u(0.3, 1.1) * blur(path, u(1.5, 7)) - path
    light += s.maybe(0.4, 0.1, 0.6) * s.rim(u(1, 2.5), -1) * np.exp(0.5 * s.noise(8, 25))
    return (light + s.maybe(0.2, 0.5, 1.5) * (s.per_cell(0.7) > 2) * s.body())[None]


def dic(s: Specimen) -> np.ndarray:
    """A relief, lit from one side."""
    path = blur(_optical_path(s, s.rng.uniform(0.02, 0.3)), s.rng.uniform(0.4, 1.0))
    dy, dx = np.gradient(path)
    angle = s.rng.uniform(0, 2 * np.pi)
    return (np.sin(angle) * dy + np.cos(angle) * dx + s.maybe(0.5, -0.12, 0.12) * path)[None]


def brightfield(s: Specimen) -> np.ndarray:
    """Nearly clear cells with the rings of slight defocus."""
    u = s.rng.uniform
    path, sigma = _optical_path(s, s.maybe(0.7, 0.01, 0.2)), u(0.6, 2)
    rings = (blur(path, sigma) - blur(path, sigma * 1.8)) * s.rng.choice([-3, 3])
    wall = s.maybe(0.6, 0.2, 1) * s.rim(u(0.8, 2.2), u(0, 1.5)) * blur(s.per_cell(u(0.1, 0.5)), 1.5)
    return (rings - wall + u(-0.4, 0.15) * path)[None]


def histology(s: Specimen) -> np.ndarray:
    """Stained nuclei in cytoplasm, collagen and fat, beside bare glass, as RGB."""
    u = s.rng.uniform
    dense = s.per_cell(u(0.15, 0.6))
    hollow = s.maybe(0.8, 0.3, 0.9) * np.clip(1.8 - dense, 0, 1)
    chromatin = 1 - hollow * (1 - s.rim(u(0.8, 2.2), 1) * np.exp(0.3 * s.noise(4, 10)))
    chromatin += s.maybe(0.8, 0.3, 1.2) * s.spots(0.02)
    stain = dense * chromatin * np.exp(u(0.08, 0.35) * s.noise(1.8, 5)) * u(0.4, 1.4)
    stain = blur(stain, u(0.3, 1.2))

    fibres = _fibres(s)
    tissue = np.clip((s.noise(8, 45) + 0.5 * fibres + u(0, 2.5)) * u(0.6, 3), 0, 1)
    if s.rng.random() < 0.45:  # mostly fat or glass
        solid = smooth_noise(s.rng, s.shape, 70) + u(-1.5, 0.5) + 4 * blur(s.inside, 6)
        tissue *= np.clip((solid + 0.3 * s.noise(3, 10)) * 4, 0, 1)
    stroma = tissue * np.exp(u(0.1, 0.5) * fibres + 0.2 * s.noise(2, 6) + 0.3 * s.noise(15, 50))
    if s.rng.random() < 0.4:  # cell bodies and red cells with no nucleus in the section
        bodies = s.other(str(s.rng.choice(["spread", "spindles", "round"])), u(18, 50), u(0.1, 0.8))
        stroma += u(0.3, 1) * bodies.body() * bodies.per_cell(0.4) * np.exp(0.2 * s.noise(2, 6))
    if s.rng.random() < 0.45:  # each nucleus in a cell of its own, with clefts between the cells
        cells = s.around(u(4, 22))
        tone = cells.per_cell(u(0.05, 0.35)) * np.exp(0.15 * s.noise(2, 6)) * u(0.7, 1.8)
        stroma += blur(cells.inside, 1) * (tone - stroma)
        clefts = np.clip(s.noise(12, 40) + u(-0.5, 1), 0, 1) * cells.rim(u(1, 4))
        stroma = stroma.clip(0) * (1 - clefts * (1 - s.inside))
    stroma += s.maybe(0.5, 0.2, 0.8) * blur(s.inside, 6) + s.maybe(0.6, 0.5, 2.5) * s.strands()
    stroma *= 1 - s.maybe(0.4, 0.3, 0.9) * s.rim(u(1.5, 4), -3)
    stain += u(0.03, 0.45) * stroma * (1 - s.inside) * np.exp(0.3 * s.noise(20, 60))
    counter = u(0.15, 0.9) * stroma * (1 - u(0.2, 0.8) * s.inside)
    counter += s.maybe(0.3, 0.5, 1.5) * s.spots(0.0006, 2, 5)
    collagen = s.maybe(0.5, 0.4, 1) * np.clip(2 * s.noise(30, 80), 0, 1)

    nuclear = (0.65, 0.8, 0.4) if s.rng.random() < 0.9 else (0.35, 0.6, 0.85)
    dyes = np.array([nuclear, (0.15, 0.8, 0.4), (0.1, 0.45, 0.9)]) + s.rng.normal(0, 0.06, (3, 3))
    amounts = np.stack([stain, counter * (1 - collagen), counter * collagen])
    return np.exp(-np.tensordot(dyes.T, amounts, 1))


def _fibres(s: Specimen) -> np.ndarray:
    """Noise drawn out along wavy lines."""
    straight = smooth_noise(s.rng, s.shape, s.rng.uniform(2, 8), log_uniform(s.rng, 1, 12))
    y, x = np.indices(s.shape)
    wave = s.rng.uniform(0, 9) * smooth_noise(s.rng, s.shape, 45)
    return ndimage.map_coordinates(straight, [y + wave, x], order=1, mode="mirror")


def organelles(s: Specimen) -> np.ndarray:
    """Textured bodies among other, unlabelled compartments, as in electron microscopy."""
    u = s.rng.uniform
    other = s.other("tissue", u(20, 80))
    clutter = u(0.1, 0.8) * other.rim(u(0.6, 1.6)) + u(0, 0.2) * other.per_cell(0.5)
    clutter += u(0.03, 0.15) * s.noise(1.2, 4) + s.maybe(0.7, 0.2, 0.8) * s.spots(
        0.02, 0.6, 1.5
    ) * other.per_cell(0.7)
    y, x = np.indices(s.shape)
    turn = s.per_cell(0.5) * 9
    stripes = np.sin((y * np.sin(turn) + x * np.cos(turn)) * u(0.9, 2.2) + 1.5 * s.noise(5, 12))
    fill = (
        u(0.25, 0.8) * s.per_cell(0.15)
        + s.maybe(0.6, 0.05, 0.3) * stripes
        + u(0.03, 0.2) * s.noise(1.2, 4)
    )
    return -(
        np.where(s.labels > 0, fill, clutter) + s.maybe(0.8, 0.15, 0.6) * s.rim(u(0.7, 1.6), 0.5)
    )[None]


def arbitrary(s: Specimen) -> np.ndarray:
    """No microscope in particular: a random mix of a cell's parts, in random colours."""
    u = s.rng.uniform
    body, outside = s.body(), 1 - s.inside
    edges = [
        body * s.per_cell(u(0.05, 0.5)),
        s.rim(log_uniform(s.rng, 0.7, 3.5), s.maybe(0.5, -2, 3))
        * np.exp(u(0, 0.6) * s.noise(4, 25)),
        body * s.per_cell(0.3) * np.exp(u(0.4, 0.9) * s.noise(1.2, 5)) * 0.6,
    ]
    details = [
        s.nucleus * s.per_cell(0.3),
        0.3 * s.noise(1.2, 10) * body,
        s.spots(0.04) * s.inside,
        blur(s.inside, u(3, 10)),
        0.25 * s.noise(1.2, 15) * outside,
        0.25 * _fibres(s) * outside,
        s.spots(0.003),
        0.5 * s.strands(),
        0.2 * s.noise(15, 60),
    ]
    weights = np.array([s.maybe(0.35, 0.2, 1) for _ in (*edges, *details)])
    weights[s.rng.integers(len(edges))] = 1.0
    colours = s.rng.choice([-1, 1], len(weights), p=[0.35, 0.65]) * weights
    if s.rng.random() < 0.4:
        colours = colours * s.rng.normal(0.8, 0.5, (3, len(weights)))
    return np.tensordot(np.atleast_2d(colours), np.stack([*edges, *details]), 1)

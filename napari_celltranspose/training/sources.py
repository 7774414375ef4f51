"""Source examples: labelled real images, and an endless supply of synthetic ones."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy import ndimage

from ..core.errors import FileError
from ..core.images import Image, arrange
from ..core.labels import cell_sizes, split_pieces
from ..core.pixels import Pixels
from ..core.progress import Monitor
from ..io.pairs import find_pairs, read_pair
from ..networks.base import FlowNetwork
from .augment import Example
from .synthetic import synthesize
from .synthetic.fields import log_uniform
from .synthetic.flaws import empty_field, with_flaws

_WINDOW = 300  # synthetic images that a lane draws from
_USES = 10  # crops of each
_EMPTY_SHARE = 0.025  # so that empty fields stay empty
_SMALL_SHARE = 0.08  # crowds of cells well under the nominal size
_MOST_WEIGHT = 2.5


def labelled_example(pixels: Pixels, labels: np.ndarray, network: FlowNetwork) -> Example:
    """Rescale a normalised image so that its typical cell has the nominal size."""
    sizes = cell_sizes(labels, whole_only=True)
    sizes = sizes if len(sizes) else cell_sizes(labels)
    scale = network.nominal_size / max(float(np.median(sizes)), 6.0) if len(sizes) else 1.0
    weights = _favouring_small(labels, network.nominal_size / scale)
    return Example.of(network.slots(pixels), labels, (scale, scale), weights)


def read_sets(
    folders: Sequence[Path], network: FlowNetwork, monitor: Monitor
) -> list[list[Example]]:
    """One set for each folder of labelled images; a folder of such folders gives several."""
    found = []
    for folder in folders:
        try:
            found.append(find_pairs(folder))
        except FileError:
            if not (inner := sorted(path for path in folder.glob("[!.]*") if path.is_dir())):
                raise
            found += [find_pairs(path) for path in inner]
    return [
        [example for pair, _ in part.each(pairs) for example in _planes(*pair, network)]
        for pairs, part in monitor.each(found)
    ]


def _planes(image_path: Path, labels_path: Path, network: FlowNetwork) -> Iterator[Example]:
    image, labels = read_pair(image_path, labels_path)
    labels = arrange(labels, image.label_axes, "TZYX")
    for t, z in np.ndindex(labels.shape[:2]):
        if labels[t, z].any() or labels.shape[1] == 1:
            pixels = image.normalized(t, (slice(z, z + 1), slice(None), slice(None))).plane()
            yield labelled_example(pixels, split_pieces(labels[t, z]), network)


def synthetic_example(seed: tuple[int, ...], network: FlowNetwork, side: int = 216) -> Example:
    """A synthetic example, with the flaws of real files."""
    rng = np.random.default_rng((*seed, 1))
    if rng.random() < _EMPTY_SHARE:
        image, labels = empty_field(rng, (side, side))
    else:
        size = network.nominal_size
        if rng.random() < _SMALL_SHARE:
            size *= log_uniform(rng, 0.45, 0.8)
        image, labels = synthesize(seed, (side, side), size=size)
    image, labels = with_flaws(rng, image, labels)
    slots = network.slots(Image(image, "CYX").normalized().plane())
    labels = split_pieces(labels)
    return Example.of(slots, labels, (1.0, 1.0), _favouring_small(labels, network.nominal_size))


def _favouring_small(labels: np.ndarray, cell_size: float) -> np.ndarray:
    """Weights that rise on and beside small cells, which have few pixels to speak for them."""
    areas = np.bincount(labels.ravel())
    weights = np.sqrt(cell_size**2 / 2 / areas.clip(1)).clip(1, _MOST_WEIGHT)
    weights[0] = 1
    return ndimage.maximum_filter(weights.astype(np.float32)[labels], round(cell_size / 10) * 2 + 1)


class Sources:
    """Draws examples by set, so that large sets do not drown small ones."""

    def __init__(
        self, sets: Iterable[Sequence[Example]], synthetic: float, network: FlowNetwork, seed: int
    ) -> None:
        self._sets, self._network, self._seed = list(sets), network, seed
        area = np.array([sum(e.image[0].numel() for e in examples) for examples in self._sets])
        self._shares = area**0.35 / np.sum(area**0.35)
        self._synthetic = synthetic if self._sets else 1.0
        self._made: dict[tuple[int, int], Example] = {}

    def draw(self, rng: np.random.Generator, count: int, lane: int, turn: int) -> list[Example]:
        """``count`` examples for one ``turn`` of a ``lane``, which has its own synthetic images.

        These come from a window that slides on with each turn, so each is used a few times.
        """
        start = int(turn * count * self._synthetic / _USES)
        self._made = {key: made for key, made in self._made.items() if key[1] >= start}
        examples = []
        for _ in range(count):
            if rng.random() < self._synthetic:
                key = lane, start + int(rng.integers(_WINDOW))
                if key not in self._made:
                    self._made[key] = synthetic_example((self._seed, *key), self._network)
                examples.append(self._made[key])
            else:
                chosen = self._sets[rng.choice(len(self._sets), p=self._shares)]
                examples.append(chosen[int(rng.integers(len(chosen)))])
        return examples

"""The evaluation protocol, and what else the benchmarks share.

A domain is a folder with ``pool/``, ``test/`` and ``clicks.json``. A K-shot run takes the first K
clicks of a draw; the pool's masks stand in for the user inside each patch only.
"""

import json
import time
import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from napari_celltranspose import Shot, scores
from napari_celltranspose.batch.labelled import mean_scores
from napari_celltranspose.io.atomic import replacing
from napari_celltranspose.io.pairs import find_pairs, read_clicks, read_pair

warnings.filterwarnings("ignore", "Separate cells share an id")


@dataclass
class Domain:
    folder: Path

    @property
    def name(self):
        return self.folder.name

    @cached_property
    def tests(self):
        return [read_pair(*pair) for pair in find_pairs(self.folder / "test")]

    @cached_property
    def pool(self):
        return {pair[0].name: read_pair(*pair) for pair in find_pairs(self.folder / "pool")}

    @property
    def ndim(self):
        return self.tests[0][1].ndim

    def clicks(self, draw):
        """(image, labels, point) for each click."""
        return [
            (*self.pool[name], tuple(point))
            for name, point in read_clicks(self.folder / "clicks.json", draw)
        ]

    def shots(self, draw, count):
        return [Shot.from_labels(*click) for click in self.clicks(draw)[:count]]

    def score(self, model, **settings):
        return mean_scores(
            [scores(truth, model.segment(image, **settings).labels) for image, truth in self.tests]
        )


def domains(root, ndim=None, names=None):
    found = [
        Domain(path.parent)
        for path in sorted([*root.glob("clicks.json"), *root.glob("*/clicks.json")])
    ]
    return [
        domain
        for domain in found
        if (not names or domain.name in names) and ndim in (None, domain.ndim)
    ]


def remembered(folder, key, compute):
    """``compute()``, kept as JSON in ``folder`` so that a long run can be resumed or shared out."""
    if folder is None:
        return compute()
    path = folder / ("-".join(map(str, key)) + ".json")
    if not path.exists():
        text = json.dumps(compute())
        with replacing(path) as partial:
            partial.write_text(text)
    return json.loads(path.read_text())


def mean_rows(chosen, draws, cache, simulate):
    """For each domain, and for all, the mean of ``simulate(domain, draw)``."""
    means = []
    for domain in chosen:
        runs = [
            remembered(cache, (domain.name, draw), lambda: simulate(domain, draw))
            for draw in range(draws)
        ]
        means.append(np.mean(runs, axis=0))
        yield domain.name, *means[-1]
    yield "mean", *np.mean(means, axis=0)


def timed(call, repeats=1):
    """The median seconds of ``call``, and its last result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = call()
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds)), result


def print_table(header, rows):
    """A Markdown table, printed a row at a time."""
    print("\n| " + " | ".join(map(str, header)) + " |\n|" + "---|" * len(header), flush=True)
    for row in rows:
        print(
            "| " + " | ".join(f"{v:.3f}" if isinstance(v, float) else str(v) for v in row) + " |",
            flush=True,
        )

"""Fit a model's ranking of one-click outlines, on source and synthetic images only, and save it in its file."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
import typer
from scipy import ndimage
from torch.nn.utils.rnn import pad_sequence

from napari_celltranspose import Image, Model, synthesize
from napari_celltranspose.core.labels import box_size
from napari_celltranspose.core.ranking import Ranking
from napari_celltranspose.io.pairs import find_pairs, read_pair
from napari_celltranspose.segmentation.clicks import (
    Candidate,
    Lens,
    describe,
    outlines_by_size,
)


def labelled_images(source, rng):
    for folder in sorted(path for path in source.iterdir() if path.is_dir()):
        pairs = find_pairs(folder)
        yield from (read_pair(*pairs[index]) for index in rng.integers(len(pairs), size=25))
    for index in range(250):
        image, labels = synthesize((77, index), (256, 256), size=rng.uniform(16, 50))
        zoom = rng.choice([1, 1, 2])
        yield (
            Image(ndimage.zoom(image, (1, zoom, zoom), order=1), "CYX"),
            labels.repeat(zoom, 0).repeat(zoom, 1),
        )


def clicks(source, rng):
    """A click near the middle of a cell of typical size, with that cell."""
    for image, labels in labelled_images(source, rng):
        cells = [
            Candidate(box, labels[box] == i)
            for i, box in enumerate(ndimage.find_objects(labels), 1)
            if box
        ]
        sizes = np.log([box_size(cell.box) for cell in cells])
        if len(typical := np.flatnonzero(np.abs(sizes - np.median(sizes)) < 0.3) if cells else []):
            cell = cells[rng.choice(typical)]
            depth = ndimage.distance_transform_edt(np.pad(cell.mask, 1))[1:-1, 1:-1]
            point = rng.choice(np.argwhere(depth > 0.75 * depth.max())) + np.array(
                [span.start for span in cell.box]
            )
            yield image, point, cell


def main(source: Path, file: Path):
    model, traits, ious = Model.load(file), [], []
    for image, point, cell in clicks(source, np.random.default_rng(0)):
        if found := outlines_by_size(Lens(model.predictor, model.info), image, image.locate(point)):
            traits.append(torch.tensor(describe(found)[0], dtype=torch.float32))
            ious.append(
                torch.tensor([cell.iou(candidate) for candidate in found], dtype=torch.float32)
            )
    traits, ious = pad_sequence(traits, True), pad_sequence(ious, True, -1)
    weights = torch.zeros(len(Ranking.model_fields), requires_grad=True)
    optimizer = torch.optim.Adam([weights], 0.1)
    for _ in range(300):  # maximise the expected IoU of the choice
        chances = (traits @ weights).masked_fill(ious < 0, -1e9).softmax(1)
        loss = 2e-4 * weights.square().sum() - (chances * ious).sum(1).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    rounded = [round(weight, 1) for weight in weights.tolist()]
    ranking = Ranking(**dict(zip(Ranking.model_fields, rounded, strict=True)))
    Model(model.network, replace(model.info, ranking=ranking)).save(file)
    print(ranking)


if __name__ == "__main__":
    typer.run(main)

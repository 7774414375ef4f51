"""What real fields of view do to three-shot models: artefacts, stains, zooms, emptiness, stacks."""

import io
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from common import domains, print_table
from PIL import Image as Picture
from scipy import ndimage

from napari_celltranspose import Image, Model, Shot, scores

IMAGES = 3  # of each domain's test images
ZOOMS = (0.35, 0.5, 1, 2, 3)
SMALLEST_CELL = 6  # pixels; a zoom that goes under this is left out
LARGEST_SIDE = 1200


def mean_ap(model, cases, **options):
    return float(
        np.mean(
            [
                scores(truth, model.segment(image, **options).labels)["AP50"]
                for image, truth in cases
            ]
        )
    )


def planes(domain):
    return [(image.data.astype(np.float32), truth) for image, truth in domain.tests[:IMAGES]]


def print_by_domain(title, columns, rows):
    rows = list(rows)
    means = np.nanmean([row[1:] for row in rows], axis=0)
    print_table([title, *columns], [*rows, ["mean", *means]])


def artefacts(image):
    """Where each artefact lies, and the image with it."""
    low, high = np.percentile(image, [1, 99])
    y, x = np.indices(image.shape[:2]) / np.reshape(image.shape[:2], (2, 1, 1))
    spot = np.hypot(y - 0.3, x - 0.3) < 0.08

    def filled(where, value):
        return where, np.where(where if image.ndim == 2 else where[..., None], value, image)

    glow = ndimage.gaussian_filter(spot * 6 * (high - low), 6)
    return {
        "clean": filled(x < 0, 0),
        "margin": filled(x > 0.95, low - 8 * (high - low)),
        "round field": filled(np.hypot(y - 0.5, x - 0.5) > 0.55, high + 2 * (high - low)),
        "bright debris": (glow > 0.2 * (high - low), (image.T + glow.T).T),
        "dark debris": filled(spot, image - 3 * (high - low)),
        "streak": filled(abs(y - 0.3 * x - 0.4) < 0.01, high + 40 * (high - low)),
    }


def clear_of(labels, where):
    """The labels without the cells that touch an artefact."""
    return labels * ~np.isin(labels, labels[ndimage.binary_dilation(where, iterations=3)])


def with_artefacts(domain, model):
    found = {}
    for image, truth in planes(domain):
        for name, (where, dirty) in artefacts(image).items():
            labels = model.segment(dirty).labels
            found.setdefault(name, []).append(
                scores(clear_of(truth, where), clear_of(labels, where))["AP50"]
            )
    return [float(np.mean(values)) for values in found.values()]


def with_marker(image, seed):
    """The image's channels, after a stain that has nothing to do with them."""
    rng = np.random.default_rng(seed)
    blobs = ndimage.gaussian_filter(rng.normal(size=image.shape[1:]), 10)
    return Image(np.concatenate([blobs[None], image.read()[:, 0]]), "CYX")


def beside_a_marker(domain, base, model):
    clicks = domain.clicks(0)[:3]
    marked = base.adapt(
        [Shot.from_labels(with_marker(image, i), *rest) for i, (image, *rest) in enumerate(clicks)]
    )
    tests = domain.tests[:IMAGES]
    return [
        mean_ap(model, tests),
        mean_ap(marked, [(with_marker(image, 9), truth) for image, truth in tests]),
    ]


def zoomed(image, truth, zoom):
    side = int(LARGEST_SIDE / zoom)
    smooth = ndimage.gaussian_filter(image[:side, :side], max(0, (1 / zoom - 1) / 2), axes=(0, 1))
    return ndimage.zoom(smooth, (zoom, zoom, 1)[: image.ndim], order=1), ndimage.zoom(
        truth[:side, :side], zoom, order=0
    )


def magnified(domain, model, size_of):
    """AP50 at each zoom, given the cell size that ``size_of(zoom)`` returns."""
    return [
        mean_ap(model, [zoomed(*plane, zoom) for plane in planes(domain)], cell_size=size_of(zoom))
        if model.cell_size * zoom >= SMALLEST_CELL
        else np.nan
        for zoom in ZOOMS
    ]


def jpeg(pixels, quality):
    packed = io.BytesIO()
    Picture.fromarray(pixels.round().clip(0, 255).astype(np.uint8)).save(
        packed, "JPEG", quality=quality
    )
    return np.asarray(Picture.open(packed))


PROCESSES = {
    "raw": lambda noise: noise,
    "JPEG 75": lambda noise: jpeg(noise, 75),
    "JPEG 30": lambda noise: jpeg(noise, 30),
    "blur 1 px": lambda noise: ndimage.gaussian_filter(noise, 1, axes=(0, 1)),
    "blur 3 px": lambda noise: ndimage.gaussian_filter(noise, 3, axes=(0, 1)),
    "median": lambda noise: ndimage.median_filter(noise, 3, axes=(0, 1)),
    "enlarged": lambda noise: ndimage.zoom(noise[:150, :150], (3, 3, 1)[: noise.ndim], order=1),
}


def empty_fields(model):
    """For each process, the share of four kinds of empty field in which any cell is found."""
    rng = np.random.default_rng(7)
    shape = (450, 450, 3) if model.info.channel_count == 3 else (450, 450)
    y, x = np.indices(shape)[:2] / 450 - 0.45
    fields = [
        rng.normal(20, 2, shape),
        rng.normal(120, 6, shape),
        rng.poisson(5, shape) * 3.0,
        rng.poisson(50 + 100 * np.exp(-3 * (y * y + x * x))) * 1.0,
    ]
    return [
        float(np.mean([model.segment(process(field)).labels.any() for field in fields]))
        for process in PROCESSES.values()
    ]


def stacks(domain, model):
    """AP50 of 3d, stitch and auto on whole, coarse and thin stacks."""
    z, y, x = domain.tests[0][0].spacing
    in_cell = model.cell_size * x / z
    for name, every, cells in (
        ("whole", 1, 99),
        ("4 planes a cell", 4, 99),
        ("2 planes a cell", 2, 99),
        ("half a cell deep", 1, 0.5),
    ):
        every = max(1, round(in_cell / every)) if every > 1 else 1
        cases = []
        for image, truth in domain.tests:
            depth = min(len(truth), max(2, round(cells * in_cell)))
            first = (len(truth) - depth) // 2
            kept = slice(first + every // 2, first + depth, every)
            cases.append((Image(image.data[kept], "ZYX", (z * every, y, x)), truth[kept]))
        yield name, [mean_ap(model, cases, volume=volume) for volume in ("3d", "stitch", "auto")]


def main(
    root: Path,
    parts: str = "artefacts,marker,zoom,empty,stacks",
    cache: Annotated[Path | None, typer.Option(help="Keep the adapted models here.")] = None,
):
    base = Model.load()

    def adapted(domain):
        path = cache and cache / f"{domain.name}.safetensors"
        if path and path.exists():
            return Model.load(path)
        model = base.adapt(domain.shots(0, 3))
        if path:
            model.save(path)
        return model

    flat = [(domain, adapted(domain)) for domain in domains(root, 2)]
    if "artefacts" in parts:
        names = list(artefacts(np.eye(9)))
        print_by_domain(
            "AP50 clear of the artefact", names, ([d.name, *with_artefacts(d, m)] for d, m in flat)
        )
    if "marker" in parts:
        print_by_domain(
            "AP50",
            ["alone", "beside a marker"],
            ([d.name, *beside_a_marker(d, base, m)] for d, m in flat),
        )
    if "zoom" in parts:
        for title, size in (
            ("shots' size", lambda m, _: m.cell_size),
            ("default", lambda *_: None),
            ("true size", lambda m, zoom: m.cell_size * zoom),
        ):
            print_by_domain(
                f"AP50 at each zoom: {title}",
                ZOOMS,
                ([d.name, *magnified(d, m, lambda zoom: size(m, zoom))] for d, m in flat),
            )
    if "empty" in parts:
        models = [("unadapted", base), *((domain.name, model) for domain, model in flat)]
        print_by_domain(
            "empty fields with cells", PROCESSES, ([name, *empty_fields(m)] for name, m in models)
        )
    if "stacks" in parts:
        found = {domain.name: dict(stacks(domain, adapted(domain))) for domain in domains(root, 3)}
        for kind in next(iter(found.values())):
            print_by_domain(
                f"AP50: {kind}",
                ["3d", "stitch", "auto"],
                ([name, *rows[kind]] for name, rows in found.items()),
            )


if __name__ == "__main__":
    typer.run(main)

"""The time to segment each domain's test images, beside that of an earlier release.

``release`` is a folder that holds that release's package. Both use the same three-shot models,
which it adapts. Runs alternate, and the quickest of each counts. Run it on an idle machine.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import typer
from common import domains, print_table

ROUNDS = 5
TIMER = """
import json, sys, time, tifffile
from pathlib import Path
from napari_celltranspose import Model, Shot, read_image

def model_of(folder):
    path = Path(sys.argv[1], folder.name)
    if not path.exists():
        clicks = json.loads((folder / "clicks.json").read_text())[0][:3]
        images = [str(folder / "pool" / click["image"]) for click in clicks]
        Model.load().adapt([
            Shot.from_labels(read_image(image), tifffile.imread(image.replace(".tif", "_masks.tif")), click["point"])
            for image, click in zip(images, clicks)
        ]).save(path)
    return Model.load(path)

def seconds(model, path, **options):
    image, start = read_image(path), time.perf_counter()
    model.segment(image, **options)
    return time.perf_counter() - start

def total(model, paths, **options):
    return sum(min(seconds(model, path, **options) for _ in range(2)) for path in paths)

times = []
for folder in map(Path, sys.argv[2:]):
    model = model_of(folder)
    paths = [path for path in (folder / "test").glob("*.tif") if "_masks" not in path.name]
    times.append([total(model, paths), total(model, paths, cell_size=model.cell_size)])
print(json.dumps(times))
"""


def main(root: Path, release: Path, ndim: int = 2):
    chosen = domains(root.resolve(), ndim)
    with tempfile.TemporaryDirectory() as models:

        def times(package):
            command = [
                sys.executable,
                "-W",
                "ignore",
                "-c",
                TIMER,
                models,
                *(d.folder for d in chosen),
            ]
            environment = os.environ | {"PYTHONPATH": str(package.resolve())}
            return json.loads(subprocess.check_output(command, cwd=models, env=environment))

        rounds = [[times(release), times(Path(__file__).parent.parent)] for _ in range(ROUNDS)]
    before, now = (np.vstack([best, best.sum(axis=0)]) for best in np.min(rounds, axis=0))
    names = [*(domain.name for domain in chosen), "all"]
    print_table(
        ["domain", "release, s", "now, s", "ratio", "ratio, cell size given"],
        (
            [name, old[0], new[0], *(new / old)]
            for name, old, new in zip(names, before, now, strict=True)
        ),
    )


if __name__ == "__main__":
    typer.run(main)

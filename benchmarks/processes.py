"""Timing fresh processes, and making large real images for them."""

import subprocess
import sys

import numpy as np
from scipy import ndimage

from napari_celltranspose.core.shots import typical_size

OURS = [sys.executable, "-m", "napari_celltranspose"]
# A child's peak memory starts from its parent's, so a small go-between starts the command.
_GO_BETWEEN = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run(*command):
    """Wall seconds and peak memory in GB."""
    done = subprocess.run(
        [sys.executable, "-c", _GO_BETWEEN, *map(str, command)], capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    seconds, peak = map(float, done.stdout.split())
    return seconds, peak / (1e9 if sys.platform == "darwin" else 1e6)


def mosaic(domain, shape, cell_size, index=0):
    """A test image, rescaled to the cell size and mirrored until it has the shape."""
    image, _ = domain.tests[index % len(domain.tests)]
    zoom = cell_size / typical_size(domain.shots(0, 10))
    factors = (
        [zoom] * 2 if len(shape) == 2 else [zoom * image.steps[0] / 2, zoom, zoom]
    )  # z step of 2 px
    data = ndimage.zoom(image.data, factors, order=1)[tuple(slice(n) for n in shape)]
    return np.pad(
        data, [(0, n - have) for n, have in zip(shape, data.shape, strict=True)], "symmetric"
    )

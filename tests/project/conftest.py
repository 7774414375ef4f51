import pytest
import tifffile
from phantoms import nuclei
from stub import base, expected, model  # noqa: F401

from napari_celltranspose import Project


@pytest.fixture
def project(tmp_path):
    with Project.open(tmp_path / "study") as project:
        yield project


@pytest.fixture
def plate(tmp_path):
    """A folder of three calibrated images."""
    (folder := tmp_path / "plate").mkdir()
    for seed, name in enumerate("abc"):
        image = nuclei((130, 170), seed=seed)[0]
        about = {"imagej": True, "resolution": (2, 2), "metadata": {"unit": "um"}}
        tifffile.imwrite(folder / f"{name}.tif", image, **about)
    return folder


@pytest.fixture
def masks(project, cells):
    """Those of ``cells``, segmented."""
    (image,) = project.add(cells[0])
    project.objects().segment(cell_size=30)
    return project.objects().masks(image)

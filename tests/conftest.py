import os
import threading

import pytest
import torch  # noqa: F401  (before Qt, as Windows needs)
from hypothesis import settings

from napari_celltranspose import Model, Shot

os.environ["NAPARI_CONFIG"] = ""  # leave the developer's own napari settings alone

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("CELLTRANSPOSE_HOME", os.fspath(tmp_path / "home"))
    monkeypatch.setenv("CELLPOSE_LOCAL_MODELS_PATH", os.fspath(tmp_path / "cellpose"))
    yield
    assert not [t for t in threading.enumerate() if t.name.startswith("celltranspose")]


@pytest.fixture(scope="session")
def base():
    return Model.load()


@pytest.fixture(scope="session")
def model(base):
    """The bundled model, told the size of the test images' cells."""
    return base.with_settings(cell_size=30)


@pytest.fixture(scope="session")
def cells():
    """A clean 8-bit image of about 25 nuclei, and its labels."""
    from phantoms import nuclei

    image, labels = nuclei((200, 232), seed=1)
    image.flags.writeable = labels.flags.writeable = False
    return image, labels


@pytest.fixture(scope="session")
def expected(model, cells):
    return model.segment(cells[0], "YX").labels


@pytest.fixture(scope="session")
def shot(cells):
    from phantoms import centres

    return Shot.from_labels(*cells, centres(cells[1])[0], "YX")

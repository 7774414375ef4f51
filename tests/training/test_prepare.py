import numpy as np
from phantoms import centres
from stub import StubNetwork

from napari_celltranspose import Image, Model, Shot
from napari_celltranspose.training.prepare import prepare


def test_limits_follow_their_channels_into_one_order(cells):
    stains, limits = {"DAPI": cells[0], "GFP": cells[0] // 2}, {"DAPI": (0, 200), "GFP": (5, 90)}
    shots = []
    for names in (["DAPI", "GFP"], ["GFP", "DAPI"]):
        pixels, pairs = np.stack([stains[n] for n in names]), [limits[n] for n in names]
        image = Image(pixels, "CYX", channels=[0, 1], channel_names=names, limits=pairs)
        shots.append(Shot.from_labels(image, cells[1], centres(cells[1])[0]))
    model = Model(StubNetwork())
    assert prepare(shots, model.predictor, model.info)[1].limits == ((0, 200), (5, 90))

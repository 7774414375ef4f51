"""However an image is stored, and whatever is wrong with it."""

import dask.array as da
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from phantoms import ap50, balls, nuclei, photograph
from scipy import ndimage

from napari_celltranspose import Image, InputError, Model
from napari_celltranspose.core.geometry import arrange
from napari_celltranspose.segmentation.tiles import Predictor


def test_the_clean_image(cells, expected):
    assert ap50(cells[1], expected) == 1


@settings(max_examples=12)
@given(st.permutations("TZCYX"))
def test_any_axis_order_with_axes_of_length_one(model, cells, expected, order):
    axes = "".join(order)
    result = model.segment(arrange(cells[0], "YX", axes), axes)
    assert np.array_equal(result.labels, arrange(expected, "YX", axes.replace("C", "")))
    assert result.flows.shape == (3, *result.labels.shape) == (3, *result.probability.shape)


@pytest.mark.parametrize(
    ("store", "axes", "channels"),
    [
        (lambda i: np.dstack([i] * 3), "YXS", None),
        (lambda i: np.dstack([i, i, i, np.full_like(i, 255)]), "YXS", None),
        (lambda i: np.dstack([i * 0, i, i * 0]), "YXS", None),
        (lambda i: np.stack([i, np.full_like(i, 7)]), "CYX", None),
        (lambda i: np.stack([i[::-1]] * 4 + [i, i.T[:1, :1] + i[:, ::-1]]), "CYX", [4]),
        (lambda i: np.dstack([i[::-1], i]), "YXC", 1),
        (lambda i: i.astype(">u2") * np.array(256, ">u2"), "YX", None),
        (lambda i: i.astype(np.float64) * 2.0**-70, "YX", None),
        (lambda i: i.astype(np.int16) - 3000, "YX", None),
        (lambda i: i.astype(np.float16), "YX", None),
        (lambda i: da.from_array(i, 64), "YX", None),
        (lambda i: i.tolist(), None, None),
    ],
)
def test_same_labels_however_stored(model, cells, expected, store, axes, channels):
    assert np.array_equal(model.segment(store(cells[0]), axes, channels=channels).labels, expected)


def test_five_channels_without_a_pick(model, cells):
    stains = np.stack([photograph(cells[1], seed) for seed in range(5)])
    assert ap50(cells[1], model.segment(stains, "CYX").labels) >= 0.95


@pytest.mark.parametrize("shape", [(3, 50, 60), (2, 4, 50, 60), (70, 20, 20)])
def test_ambiguous_shapes_ask_for_axes(model, shape):
    with pytest.raises(InputError, match="ambiguous.*axes="):
        model.segment(np.zeros(shape))


@pytest.mark.parametrize("invert", [False, True])
def test_cells_covering_under_one_percent(base, invert):
    labels = np.pad(balls((50, 90)), ((500, 150), (100, 510)))
    image = photograph(labels)
    assert ap50(labels, base.segment(255 - image if invert else image, "YX").labels) == 1


@pytest.mark.parametrize("size", [None, 12, 60])
@pytest.mark.parametrize("kind", ["zeros", "constant", "nan", "gauss", "poisson", "uniform"])
def test_nothing_is_found_in_nothing(base, kind, size):
    rng, shape = np.random.default_rng(0), (200, 220)
    image = {
        "zeros": np.zeros(shape),
        "constant": np.full(shape, 9),
        "nan": np.full(shape, np.nan),
        "gauss": rng.normal(size=shape),
        "poisson": rng.poisson(0.3, shape),
        "uniform": rng.integers(0, 256, shape),
    }[kind]
    result = base.segment(image, "YX", cell_size=size)
    assert not result.labels.any()
    assert np.isfinite(result.flows).all()
    assert 0 <= result.probability.min() <= result.probability.max() <= 1


def test_pixels_that_are_not_finite(model, cells, expected):
    image = cells[0].astype(np.float32)
    image[::17, ::13], image[5::31, 3::29], image[:3] = np.nan, np.inf, -np.inf
    assert ap50(expected, model.segment(image, "YX").labels) == 1


@pytest.mark.parametrize(
    ("shape", "size"), [((1, 1), 30), ((1, 300), 100), ((7, 5), 12), ((3, 2000), 30)]
)
def test_tiny_images_keep_their_shape(base, shape, size):
    image = np.random.default_rng(0).random(shape)
    assert (
        base.segment(image, "YX", cell_size=size).labels.shape
        == base.segment(image, "YX").labels.shape
        == shape
    )
    assert base.outline(image, (0, 0), "YX").shape == shape


@pytest.mark.parametrize("shape", [(47, 43), (45, 901)])
def test_small_images_and_strips_are_segmented(model, shape):
    image, labels = nuclei(shape)
    assert ap50(labels, model.segment(image, "YX").labels) == 1


def test_tiles_leave_no_seams(model):
    image, labels = nuclei((400, 430))
    whole, tiled = model.segment(image, "YX"), model.segment(image, "YX", tile=160)
    assert ap50(labels, tiled.labels) == 1
    assert np.percentile(np.abs(whole.flows - tiled.flows), 99.9) < 0.15


@pytest.mark.parametrize("size", [11, 24, 60, 130])
def test_an_unknown_size_is_estimated(base, size):
    image, labels = nuclei((5 * size + 60, 6 * size + 60), size)
    result = base.segment(image, "YX")
    assert result.cell_size == pytest.approx(size, rel=0.15)
    assert ap50(labels, result.labels) >= 0.95


def test_pixels_that_are_not_square(model):
    image, labels = nuclei((70, 200), steps=(3, 1))
    assert ap50(labels, model.segment(image, "YX", spacing=(1, 3, 1)).labels) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"axes": "ZYX"}, "do not fit"),
        ({"axes": "YY"}, "once each"),
        ({"cell_size": 1}, "4 to 2000"),
        ({"cell_size": 0}, "4 to 2000"),
        ({"cell_size": float("nan")}, "4 to 2000"),
        ({"spacing": (0, 1, 1)}, "positive"),
        ({"channels": [3]}, "the image has 1"),
        ({"flow_threshold": -1}, "from 0.0 to 3.0"),
        ({"colour": "red"}, "Unknown setting"),
        ({"tile": 32}, "overlap"),
    ],
)
def test_bad_arguments_name_the_cause(model, cells, options, message):
    with pytest.raises(InputError, match=message):
        model.segment(cells[0], **options)


@pytest.mark.parametrize(
    "image",
    ["a.tif", None, np.zeros(5), np.zeros((0, 5)), np.zeros((5, 5), complex), [[1, 2], [3]]],
)
def test_things_that_are_not_images(model, image):
    with pytest.raises(InputError):
        model.segment(image)


@pytest.mark.parametrize(("side", "size"), [(10**6, None), (10**5, None), (8000, 4)])
def test_absurd_input_is_refused_before_any_pixel_is_read(base, side, size):
    class Unreadable:
        shape, dtype = (side, side), np.dtype(np.uint8)

    with pytest.raises(InputError, match="limit of"):
        base.segment(Unreadable(), "YX", cell_size=size)


def test_the_input_is_not_changed(model, cells):
    image = cells[0].astype(np.float32)
    model.segment(Image(image))
    assert np.array_equal(image, cells[0])


@pytest.mark.parametrize(
    "error", [torch.OutOfMemoryError("CUDA"), RuntimeError("MPS backend out of memory")]
)
def test_out_of_memory_means_smaller_batches_then_the_cpu(model, cells, expected, error):
    batches = []

    def full(_, inputs):
        batches.append(len(inputs[0]))
        raise error

    predictor = Predictor(model.network)
    predictor._fast.register_forward_pre_hook(full)
    with pytest.warns(UserWarning, match="ran out of memory"):
        labels = Model(model.network, model.info, predictor).segment(cells[0], tile=160).labels
    assert batches[0] > batches[-1] == 1
    assert ap50(expected, labels) == 1


def test_float32_agrees(model, cells, expected, monkeypatch):
    monkeypatch.setenv("CELLTRANSPOSE_FLOAT32", "1")
    assert ap50(expected, Model(model.network, model.info).segment(cells[0]).labels) == 1


@pytest.mark.parametrize(("noise", "gain"), [(0, 1), (3, 1), (3, 30)])
def test_a_few_cells_that_a_large_frames_windows_all_miss(model, cells, monkeypatch, noise, gain):
    monkeypatch.setattr("napari_celltranspose.core.images._MEASURE_WHOLE", 10)
    pixels = np.random.default_rng(0).normal(0, noise, (760, 760))
    pixels[:130, :180] += ndimage.gaussian_filter((cells[1][:130, :180] > 0) * 150.0 * gain, 1)
    image, corner = Image(pixels), (slice(0, 1), slice(0, 130), slice(0, 180))
    assert ap50(cells[1][:130, :180], model.segment(image.part(0, corner)).labels[0]) >= 0.9

"""What a real field of view holds besides cells: padding, debris, streaks, or nothing at all."""

import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from phantoms import ap50, balls, centres, nuclei, photograph
from PIL import Image as Picture
from scipy import ndimage

from napari_celltranspose import Image, InputError, Shot, synthesize

IMAGE, LABELS = nuclei((360, 400), pitch=1.6)
FAINT = IMAGE.astype(np.float32) + 10_000  # as transmitted light is
Y, X = np.indices(IMAGE.shape)


def span(pixels, **options):
    (limits,) = Image(pixels, **options).limits()
    return limits.low, limits.high


def assert_same_span(pixels, clean):
    low, high = span(clean)
    assert span(pixels) == pytest.approx((low, high), abs=0.1 * (high - low))


def jpeg(pixels, quality=75):
    packed = io.BytesIO()
    Picture.fromarray(pixels.round().clip(0, 255).astype(np.uint8)).save(
        packed, "JPEG", quality=quality
    )
    return np.asarray(Picture.open(packed))


PADDINGS = {
    "margin": X >= 388,
    "thin frame": (np.minimum(Y, X) < 3) | (Y >= 357),
    "most of the frame": (X >= 200) | (Y >= 240),
    "missing tile": (abs(Y - 180) < 60) & (abs(X - 200) < 50),
    "rotated": abs(Y - 180) + abs(X - 200) > 250,
    "round field": np.hypot(Y - 180, X - 200) > 185,
}


@pytest.mark.parametrize("value", [0, 10_100, 65_535, np.nan])
@pytest.mark.parametrize("shape", PADDINGS)
def test_padding_of_any_value_and_shape(model, shape, value):
    outside = PADDINGS[shape]
    padded = np.where(outside, np.float32(value), FAINT)
    assert_same_span(padded, FAINT)
    found = model.segment(padded).labels
    untouched = ~np.isin(LABELS, LABELS[outside & (LABELS > 0)])
    assert ap50(LABELS * untouched, found * np.isin(found, found[untouched & (LABELS > 0)])) == 1
    assert set(np.unique(found)) == {0, *np.unique(found[LABELS > 0])}


@pytest.mark.parametrize(
    "pixels",
    [np.where(LABELS > 0, IMAGE, 0), (IMAGE.astype(int) - 45).clip(0), IMAGE.clip(max=100)],
    ids=["masked", "clipped", "saturated"],
)
def test_a_flat_background_and_saturated_cells_are_not_padding(model, pixels):
    assert Image(pixels).normalized().padding is None
    assert ap50(LABELS, model.segment(pixels).labels) == 1


BLOB = np.hypot(Y - 90, X - 100) < 30
SPECKS = ndimage.binary_dilation(np.random.default_rng(0).random(Y.shape) < 1e-4, iterations=9)
DEBRIS = {
    "flat": np.where(BLOB, 11_000, FAINT),
    "glowing": FAINT + 1500 * ndimage.gaussian_filter(BLOB * 1.0, 8),
    "large": FAINT + 600 * (np.hypot(Y - 100, X - 100) < 80),
    "dark": FAINT - 700 * BLOB,
    "bright and dark": FAINT + 900 * BLOB - 700 * BLOB[::-1, ::-1],
    "specks": FAINT + 1000 * SPECKS,
    "streak": np.where(abs(Y - 0.4 * X - 80) < 4, 65_535, FAINT),
    "dead rows": np.where(Y % 40 == 0, 65_535, FAINT),
}


@pytest.mark.parametrize("kind", DEBRIS)
def test_debris_hides_only_the_cells_under_it(model, kind):
    assert_same_span(DEBRIS[kind], FAINT)
    dirty = ndimage.binary_dilation(abs(DEBRIS[kind] - FAINT) > 10, iterations=3)
    clear = LABELS if kind == "dead rows" else LABELS * ~np.isin(LABELS, LABELS[dirty])
    found = model.segment(DEBRIS[kind]).labels
    assert ap50(clear, found * np.isin(found, found[clear > 0])) >= 0.95


def test_debris_in_a_sparse_field():
    sparse = photograph(np.pad(balls((40, 130), 14, pitch=1.5), ((300, 260), (200, 270)))) * 1.0
    dirty = sparse.copy()
    dirty[50:130, 50:130] += 1500
    assert_same_span(dirty, sparse)


def test_a_few_dark_nuclei_in_tissue_are_not_debris():
    rng = np.random.default_rng(0)
    tissue = 180 + 40 * ndimage.gaussian_filter(rng.normal(size=LABELS.shape), 2)
    stained = tissue - 120 * ndimage.gaussian_filter((LABELS % 4 == 1) * 1.0, 2)
    assert span(stained) == pytest.approx(np.percentile(stained, [1, 99]), abs=3)


@pytest.fixture(scope="module")
def eager(base):
    """A model that has only seen cells from wall to wall, and so finds them in any texture."""
    image, labels = synthesize(4, (200, 200), style="membranes", cells="tissue", size=24)
    return base.adapt([Shot.from_labels(image[0], labels, centres(labels)[0])], steps=40)


PROCESSED = {
    "jpeg": jpeg,
    "coarse jpeg": lambda noise: jpeg(noise, 50),
    "blurred": lambda noise: ndimage.gaussian_filter(noise, 1),
    "much blurred": lambda noise: ndimage.gaussian_filter(noise, 2.5),
    "rounded": lambda noise: ndimage.gaussian_filter(noise, 1).round().astype(np.uint16),
    "enlarged": lambda noise: ndimage.zoom(noise[:100, :100], 3, order=1),
    "median": lambda noise: ndimage.median_filter(noise, 3),
    "padded": lambda noise: np.pad(ndimage.gaussian_filter(noise, 1), (0, 60)),
}


@pytest.mark.parametrize("shading", [0, 30])
@pytest.mark.parametrize("process", PROCESSED)
def test_an_empty_field_holds_no_cells(base, eager, process, shading):
    y, x = np.indices((300, 300)) / 300 - 0.4
    field = PROCESSED[process](np.random.default_rng(1).normal(60 - shading * (y * y + x * x), 3))
    assert not base.segment(field).labels.any()
    assert not eager.segment(field).labels.any()


@pytest.mark.parametrize("process", ["jpeg", "blurred"])
@pytest.mark.parametrize("labels", [LABELS, np.pad(balls((50, 90)), ((200, 150), (100, 210)))])
def test_dim_cells_are_still_found(model, labels, process):
    light = np.random.default_rng(0).normal(
        40 + 6 * ndimage.gaussian_filter((labels > 0) * 1.0, 1), 2
    )
    assert ap50(labels, model.segment(PROCESSED[process](light)).labels) >= 0.95


def test_crowded_cells_that_look_like_grain_are_kept(model):
    image, labels = nuclei((260, 260), 20, pitch=1.05)
    frame = Image(image)
    frame._limits[0] = [frame.limits()[0]._replace(grainy=True)]
    assert ap50(labels, model.segment(frame, cell_size=20).labels) >= 0.95


def test_limits_set_by_hand_are_used_and_remembered(base, model):
    assert span(IMAGE, limits=(10, 500)) == (10, 500)
    assert not model.segment(IMAGE, limits=(0, 1e6)).labels.any()
    shot = Shot.from_labels(IMAGE, LABELS, centres(LABELS)[0], limits=(0, 400))
    assert shot.pixels.values.max() < 0.6
    assert base.adapt([shot], steps=1).view(IMAGE // 2).limits()[0][:2] == (0, 400)
    both = Image(np.stack([IMAGE, IMAGE]), "CYX", limits=[(0, 1), (2, 3)])
    assert Image.of(both, channels=1).limits()[0][:2] == (2, 3)


@pytest.mark.parametrize("limits", [(5, 5), (9, 1), (0, np.inf), (1, 2, 3), "a", [(0, 1), (0, 1)]])
def test_bad_limits(model, limits):
    with pytest.raises(InputError, match="(?i)limits"):
        model.segment(IMAGE, limits=limits)


@pytest.mark.filterwarnings("error")
@given(st.integers(0, 10_000))
@pytest.mark.parametrize("dtype", ["bool", "u1", ">u2", "i4", "f2", "f4"])
def test_any_mix_of_flat_areas_and_noise_normalises_to_finite_values(dtype, seed):
    rng = np.random.default_rng(seed)
    shape = rng.choice([1, 1, 3]), *rng.choice([1, 7, 40, 64, 70, 130], 2)
    pixels = rng.poisson(rng.choice([0, 0.01, 0.3, 20]), shape).astype(float)
    for _ in range(rng.integers(5)):
        box = tuple(
            slice(*np.sort(rng.integers(-n // 2, n + n // 2 + 1, 2).clip(0))) for n in shape
        )
        pixels[box] = rng.choice([0, 1, 3, 200, *[np.nan, np.inf] * (dtype[0] == "f")])
    normalized = Image(pixels.astype(dtype), "ZYX").normalized()
    assert np.isfinite(normalized.values).all()
    assert normalized.values.shape == (1, *shape)


@given(st.integers(0, 10_000), st.sampled_from([2.0**-20, 1, 2.0**20]), st.integers(-1000, 1000))
def test_normalising_does_not_depend_on_gain_or_offset(seed, gain, offset):
    image = (synthesize(seed, (96, 128))[0][0] * 1000).round().astype(float)
    np.testing.assert_allclose(
        Image((image + offset) * gain).normalized().values,
        Image(image).normalized().values,
        atol=1e-4,
    )

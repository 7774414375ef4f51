"""What a model remembers of its shots: which channels matter, their names, and the pixel size."""

from dataclasses import replace

import numpy as np
import pytest
import tifffile
from phantoms import ap50, centres, iou, nuclei, photograph
from scipy import ndimage

from napari_celltranspose import Image, InputError, Model, Shot, segment_files, segment_to_zarr

IMAGE, LABELS = nuclei((240, 240), pitch=1.5)
POINTS = centres(LABELS)[:2]


def marker(grain=10, seed=0):
    blobs = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=IMAGE.shape), grain)
    return (128 + 30 * blobs / blobs.std()).clip(0, 255).astype(np.uint8)


def stains(**planes):
    return Image(np.stack(list(planes.values())), "CYX", channel_names=list(planes))


def taught(base, *images, **options):
    shots = [
        Shot.from_labels(image, LABELS, point, **options) for image in images for point in POINTS
    ]
    return base.adapt(shots, steps=1)


@pytest.mark.parametrize(
    "other", [marker(3), marker(25), np.roll(IMAGE, (20, 20), (0, 1)), np.zeros_like(IMAGE)]
)
def test_a_stain_that_says_nothing_is_left_out(base, other):
    both = Image(np.stack([other, IMAGE]), "CYX")
    model = taught(base, both)
    assert model.channels == (1,)
    assert np.array_equal(model.segment(both).labels, taught(base, IMAGE).segment(IMAGE).labels)


def test_two_stains_that_each_show_half_the_cells_are_both_used(base):
    odd, even = (photograph(LABELS * (half == LABELS % 2)) for half in (1, 0))
    image = stains(odd=odd, blobs=marker(), even=even)
    model = taught(base, image)
    assert model.info.describe_channels() == "channels odd and even"
    assert ap50(LABELS, model.segment(image).labels) >= 0.95


def test_a_users_own_pick_stands(base):
    image = stains(DAPI=IMAGE, GFP=marker())
    assert taught(base, image, channels=["gfp", 0]).channels == ("GFP", "DAPI")


def test_one_click_finds_the_cell_beside_an_unrelated_stain(base):
    image = stains(GFP=marker(), DAPI=IMAGE)
    assert all(iou(base.outline(image, at), LABELS[at] == LABELS) > 0.8 for at in POINTS)


@pytest.fixture(scope="module")
def named(base):
    """From two files that hold the same stains in different orders."""
    return taught(base, stains(DAPI=IMAGE, GFP=marker()), stains(GFP=marker(), DAPI=IMAGE))


@pytest.mark.parametrize(
    "image",
    [
        stains(GFP=marker(), dapi=IMAGE),
        stains(Cy5=marker(), GFP=marker(), DAPI=IMAGE),
        stains(Ch1=IMAGE, Ch2=marker()),
        stains(Hoechst=IMAGE),
        IMAGE,
    ],
)
def test_channels_are_matched_by_name_where_there_are_names(named, image, tmp_path):
    named.save(tmp_path / "m.safetensors")
    loaded = Model.load(tmp_path / "m.safetensors")
    assert loaded.info == named.info
    assert np.array_equal(loaded.view(image).read()[:, 0], [IMAGE])


@pytest.mark.parametrize("image", [stains(RFP=IMAGE, GFP=IMAGE), stains(GFP=IMAGE)])
def test_a_missing_stain_is_named_and_not_guessed(named, image):
    with pytest.raises(InputError, match="no channel named DAPI.*GFP.*--channels"):
        named.segment(image)
    assert named.segment(image, channels="GFP").labels.any()


def test_bad_channel_names(base):
    with pytest.raises(InputError, match=r"\['Cy5'\].*named DAPI, GFP"):
        base.segment(stains(DAPI=IMAGE, GFP=IMAGE), channels="Cy5")
    with pytest.raises(InputError, match="different channels"):
        taught(base, stains(DAPI=IMAGE, GFP=IMAGE), stains(RFP=IMAGE, Cy5=IMAGE))


def zoomed(zoom, microns=None):
    image, labels = nuclei((round(200 * zoom),) * 2, 30 * zoom, seed=2, pitch=1.5)
    return Image(image, spacing=microns and (microns, microns), unit="µm"), labels


@pytest.fixture(scope="module")
def calibrated(base):
    return taught(base, Image(IMAGE, spacing=(400, 400), unit="nm"))


@pytest.mark.parametrize("zoom", [0.3, 0.8, 1, 1.25, 4])
def test_a_calibrated_image_is_rescaled(calibrated, zoom):
    image, labels = zoomed(zoom, 0.4 / zoom)
    result = calibrated.segment(image)
    assert calibrated.pixel_size == 0.4
    assert result.cell_size == pytest.approx(calibrated.cell_size * zoom)
    assert ap50(labels, result.labels) == 1


@pytest.mark.parametrize(
    ("zoom", "microns"),
    [(1, 1), (0.4, 1), (1, 0.001), (1, 25_400 / 72), (1, 0.1), (0.3, None), (1, None), (4, None)],
)
def test_a_placeholder_or_missing_calibration_does_not_mislead(calibrated, zoom, microns):
    image, labels = zoomed(zoom, microns)
    result = calibrated.segment(image)
    assert result.cell_size == pytest.approx(calibrated.cell_size * zoom, rel=0.15)
    assert ap50(labels, result.labels) == 1


def test_shots_with_a_placeholder_do_not_mislead_either(base):
    model = taught(base, Image(IMAGE, spacing=(1, 1), unit="µm"))
    assert model.segment(zoomed(1, 0.2)[0]).cell_size == model.cell_size


def test_every_way_of_segmenting_notices_another_magnification(calibrated, tmp_path):
    image, labels = zoomed(4)
    tifffile.imwrite(tmp_path / "a.tif", image.data)
    (report,) = segment_files(calibrated, tmp_path / "a.tif", tmp_path / "out")
    assert report.cell_size == calibrated.segment(image).cell_size
    assert np.array_equal(tifffile.imread(report.labels), calibrated.segment(image).labels)
    (blocked,) = segment_to_zarr(calibrated, image, tmp_path / "a.zarr", block_pixels=1000)
    assert ap50(labels, blocked[:]) == 1


def test_a_size_that_the_user_gave_is_kept(calibrated):
    image, _ = zoomed(4, 0.1)
    assert calibrated.segment(image, cell_size=30).cell_size == 30
    assert calibrated.with_settings(cell_size=30).segment(image).cell_size == 30


def test_a_right_size_is_not_searched_for(calibrated, monkeypatch):
    monkeypatch.delattr("napari_celltranspose.segmentation.pipeline.reconsidered")
    assert calibrated.segment(zoomed(1.1)[0]).cell_size == calibrated.cell_size


@pytest.mark.parametrize(("zoom", "microns"), [(3, 0.4 / 3), (0.4, 1), (1, 1)])
def test_shots_at_two_magnifications_are_learned_at_one(base, zoom, microns):
    image, labels = zoomed(1, 0.4)
    first = Shot.from_labels(image, labels, centres(labels)[0])
    other = replace(first, cell_size=first.cell_size * zoom, pixel_size=microns)
    model = base.adapt([first, other], steps=1)
    assert (model.cell_size, model.pixel_size) == (pytest.approx(first.cell_size), 0.4)

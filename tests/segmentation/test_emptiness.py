from dataclasses import replace

from napari_celltranspose import Image, synthesize
from napari_celltranspose.segmentation.frames import segment_pixels


def test_a_grainy_crowd_of_cells_under_the_assumed_size_is_not_taken_for_noise(base):
    pixels, _ = synthesize(1, (256, 256), style="phase", cells="rods", size=10, density=0.9)
    image = Image(pixels[0], "YX")
    plan = replace(base.plan(image, 30), provisional=True)
    labels, _, _ = segment_pixels(base.predictor, image.normalized()._replace(grainy=True), plan)
    assert labels.max() > 10

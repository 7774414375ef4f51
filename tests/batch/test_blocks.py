"""Images larger than memory, and clusters."""

import os
import signal

import dask.array as da
import numpy as np
import pytest
import tifffile
import zarr
from distributed import Client, LocalCluster
from phantoms import ap50, nuclei

from napari_celltranspose import Image, read_image, scores, segment_files, segment_to_zarr
from napari_celltranspose.core.label_store import LabelStore
from napari_celltranspose.core.labels import count_cells, split_pieces
from napari_celltranspose.core.progress import SILENT
from napari_celltranspose.segmentation import blocks, pipeline
from napari_celltranspose.segmentation.workers import Block


def assert_same_cells(whole, blocked):
    assert scores(whole, blocked)["AP90"] == 1
    assert count_cells(blocked) == blocked.max() > 0


@pytest.mark.parametrize("size", [17, 30, 55])
def test_blocks_agree_with_the_whole_plane(base, tmp_path, size):
    image, _ = nuclei((14 * size, 17 * size), size)
    (blocked,) = segment_to_zarr(
        base, da.from_array(image, 100), tmp_path / "a.zarr", cell_size=size, block_pixels=1000
    )
    assert_same_cells(base.segment(image, cell_size=size).labels, blocked[:])
    assert split_pieces(blocked[:]).max() == blocked[:].max()


@pytest.mark.parametrize("volume", ["3d", "stitch", "planes"])
def test_blocks_agree_with_the_whole_volume(base, tmp_path, volume):
    image, _ = nuclei((12, 40, 260), 16, steps=(2, 1, 1))
    options = {"axes": "ZYX", "spacing": (2, 1, 1), "cell_size": 16, "volume": volume}
    (blocked,) = segment_to_zarr(base, image, tmp_path / "a.zarr", block_pixels=70_000, **options)
    assert ap50(base.segment(image, **options).labels, blocked[:]) >= 0.98
    assert count_cells(blocked[:]) == blocked[:].max()


def test_a_cell_longer_than_the_halo_is_kept_whole(model):
    class Thresholder:
        slots = 2

        def submit(self, pixels, *_):
            block = Block(split_pieces(pixels.values[0] > 0.5))
            return type("Done", (), {"result": lambda: block})

    truth = np.zeros((300, 900), np.int32)
    truth[100:130, 100:700], truth[200:230, 160:260] = 1, 2
    image, found = Image(truth > 0), np.zeros_like(truth)
    pipeline.segment_into(
        LabelStore(found, image), image, model.plan(image), Thresholder(), SILENT, 1000
    )
    assert_same_cells(truth, found)


def test_large_files_go_by_blocks_without_being_asked(model, tmp_path, monkeypatch):
    movie = np.stack([nuclei((300, 500))[0]] * 2)
    tifffile.imwrite(tmp_path / "a.tif", movie, tile=(64, 64), metadata={"axes": "TYX"})
    monkeypatch.setattr(blocks, "BLOCK_PIXELS", 1000)
    (report,) = segment_files(
        model, tmp_path / "a.tif", tmp_path / "out", track=True, exports=["table"]
    )
    found = tifffile.imread(report.labels)
    assert_same_cells(model.segment(movie, "TYX", track=True).labels, found)
    assert len((tmp_path / "out/a_cells.csv").read_text().splitlines()) == 1 + 2 * found.max()


def test_ome_zarr_in_gives_ome_zarr_out(model, cells, expected, tmp_path, monkeypatch):
    group = zarr.open_group(tmp_path / "a.ome.zarr", mode="w")
    group.create_array("s0", data=cells[0][None])
    axes = [
        {"name": "c", "type": "channel"},
        *({"name": name, "type": "space", "unit": "micrometer"} for name in "yx"),
    ]
    steps = [
        {"type": "scale", "scale": [1, 0.5, 0.5]},
        {"type": "translation", "translation": [0, 7, 9]},
    ]
    group.attrs["ome"] = {
        "version": "0.5",
        "multiscales": [
            {"axes": axes, "datasets": [{"path": "s0", "coordinateTransformations": steps}]}
        ],
    }
    monkeypatch.setattr("napari_celltranspose.io.label_zarr._SMALLEST_LEVEL", 150)
    (report,) = segment_files(model, tmp_path / "a.ome.zarr", tmp_path / "out")
    assert report.labels.name == "a_labels.zarr"
    back, written = read_image(report.labels), zarr.open_group(report.labels)
    assert np.array_equal(back.data, expected)
    assert np.array_equal(written["1"], expected[::2, ::2])
    (multiscales,) = written.attrs["multiscales"]
    assert multiscales["axes"] == axes[1:]
    assert multiscales["datasets"][1]["coordinateTransformations"] == [
        {"type": "scale", "scale": [1, 1]},
        {"type": "translation", "translation": [7, 9]},
    ]


def test_a_cluster_gives_the_same_labels_though_a_worker_is_killed(model, tmp_path):
    image, _ = nuclei((600, 700))
    (local,) = segment_to_zarr(model, image, tmp_path / "local.zarr", block_pixels=1000)
    tifffile.imwrite(tmp_path / "a.tif", image)
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False},
        ) as cluster,
        Client(cluster) as client,
    ):
        victims = list(client.run(os.getpid).values())[:1]

        def progress(done):
            if done > 0.3 and victims:
                os.kill(victims.pop(), signal.SIGKILL)

        (remote,) = segment_to_zarr(
            model,
            image,
            tmp_path / "remote.zarr",
            block_pixels=1000,
            scheduler=cluster.scheduler_address,
            progress=progress,
        )
        (report,) = segment_files(
            model, tmp_path / "a.tif", tmp_path / "out", scheduler=cluster.scheduler_address
        )
    assert not victims
    assert np.array_equal(remote[:], local[:])
    assert np.array_equal(tifffile.imread(report.labels), model.segment(image).labels)

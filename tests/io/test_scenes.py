"""Files that hold several images, and images that span several files."""

import json
import struct

import numpy as np
import pytest
import tifffile
import zarr
from pylibCZIrw import czi

from napari_celltranspose import FileError, InputError, list_scenes, read_image, segment_files

PLANES = np.random.default_rng(0).integers(1, 4000, (3, 40, 50), dtype=np.uint16)
OME = '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" {}>{}</OME>'


def ome_series(path):
    with tifffile.TiffWriter(path, ome=True) as file:
        for index, plane in enumerate(PLANES):
            file.write(plane, metadata={"Name": f"well {index}", "PhysicalSizeX": index + 0.5})


def appended(path):
    for plane in PLANES:
        tifffile.imwrite(path, plane, append=True, compression="zlib")


def positions_on_an_axis(path):
    tifffile.imwrite(path, PLANES, photometric="minisblack", metadata={"axes": "RYX"})


def czi_scenes(path):
    with czi.create_czi(str(path)) as file:
        for index, plane in enumerate(PLANES):
            file.write(plane, location=(100 * index, 0), scene=index)
        file.write_metadata()


def lif_series(path):
    """The header and memory blocks of a LIF file, version 2."""
    dimensions = "".join(
        f'<DimensionDescription DimID="{axis}" NumberOfElements="{count}" Origin="0" Length="{(count - 1) * 2e-7}" Unit="m" BitInc="0" BytesInc="{step}"/>'
        for axis, count, step in ((1, 50, 2), (2, 40, 100))
    )
    channel = '<ChannelDescription DataType="0" ChannelTag="0" Resolution="16" NameOfMeasuredQuantity="" Min="0" Max="65535" Unit="" LUTName="Green" IsLUTInverted="0" BytesInc="0" BitInc="0"/>'
    images = "".join(
        f'<Element Name="Series{index}"><Data><Image><ImageDescription><Channels>{channel}</Channels><Dimensions>{dimensions}</Dimensions></ImageDescription></Image></Data><Memory Size="4000" MemoryBlockID="M{index}"/><Children/></Element>'
        for index in range(3)
    )
    xml = f'<LMSDataContainerHeader Version="2"><Element Name="a"><Data><Experiment/></Data><Memory Size="0" MemoryBlockID="E"/><Children>{images}</Children></Element></LMSDataContainerHeader>'
    data = struct.pack("<IIBI", 0x70, 2 * len(xml) + 5, 0x2A, len(xml)) + xml.encode("utf-16-le")
    for index, plane in enumerate(PLANES):
        data += struct.pack("<IIBQBI", 0x70, 18, 0x2A, plane.nbytes, 0x2A, 2)
        data += f"M{index}".encode("utf-16-le") + plane.tobytes()
    path.write_bytes(data)


def ome_zarr(group, plane):
    group.create_array("0", data=plane)
    group.attrs["multiscales"] = [{"axes": ["y", "x"], "datasets": [{"path": "0"}]}]


def plate(path):
    root = zarr.open_group(path, mode="w", zarr_format=2)
    root.attrs["plate"] = {"wells": [{"path": "A/1"}, {"path": "B/2"}]}
    for name, planes in (("A/1", PLANES[:2]), ("B/2", PLANES[2:])):
        well = root.require_group(name)
        well.attrs["well"] = {"images": [{"path": str(i)} for i in range(len(planes))]}
        for index, plane in enumerate(planes):
            ome_zarr(well.create_group(str(index)), plane)


def bioformats2raw(path):
    root = zarr.open_group(path, mode="w", zarr_format=2)
    root.attrs["bioformats2raw.layout"] = 3
    for index, plane in enumerate(PLANES):
        ome_zarr(root.create_group(str(index)), plane)
    (path / "OME").mkdir()
    images = "".join(f'<Image Name="{name}"/>' for name in ("a/b", "same", "same"))
    (path / "OME/METADATA.ome.xml").write_text(OME.format("", images))


NUMBERED = ["scene1", "scene2", "scene3"]
FILES = {
    "a.ome.tif": (ome_series, ["well 0", "well 1", "well 2"]),
    "appended.tif": (appended, NUMBERED),
    "axis.tif": (positions_on_an_axis, ["position1", "position2", "position3"]),
    "a.czi": (czi_scenes, NUMBERED),
    "a.lif": (lif_series, ["Series0", "Series1", "Series2"]),
    "plate.ome.zarr": (plate, ["A1_field0", "A1_field1", "B2"]),
    "raw.zarr": (bioformats2raw, ["a/b", "same_scene2", "same_scene3"]),
}


@pytest.mark.parametrize("name", FILES)
def test_every_image_of_a_file_is_read_and_segmented(model, tmp_path, name):
    (write, names), path = FILES[name], tmp_path / name
    write(path)
    assert list_scenes(path) == names
    for index, plane in enumerate(PLANES):
        assert np.array_equal(read_image(path, scene=index).data, plane)
        assert np.array_equal(read_image(path, scene=names[index]).data, plane)
    for scene in (None, 3, -1, "other"):
        with pytest.raises(InputError, match=f"holds 3 images.*{names[1]}.*scene="):
            read_image(path, scene=scene)
    reports = segment_files(model, path, tmp_path / "out", exports=["table"])
    assert [(report.scene, report.error) for report in reports] == [(one, None) for one in names]
    assert [report.labels.stem for report in reports] == [
        f"{name.split('.')[0]}_{one.replace('/', '_')}_labels" for one in names
    ]
    assert all(report.skipped for report in segment_files(model, path, tmp_path / "out"))


def test_each_scene_has_its_own_calibration(tmp_path):
    ome_series(tmp_path / "a.ome.tif")
    assert read_image(tmp_path / "a.ome.tif", scene=2).spacing == (None, 2.5, 2.5)
    lif_series(tmp_path / "a.lif")
    assert read_image(tmp_path / "a.lif", scene=2).spacing == (None, 0.2, 0.2)


def test_appended_frames_are_a_movie_if_the_axes_say_so(model, tmp_path):
    appended(tmp_path / "a.tif")
    assert np.array_equal(read_image(tmp_path / "a.tif", "TYX").data, PLANES)
    (report,) = segment_files(model, tmp_path / "a.tif", tmp_path / "out", axes="TYX")
    assert tifffile.imread(report.labels).shape == PLANES.shape


def test_thumbnails_and_pyramid_levels_are_not_scenes(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(PLANES[0], subifds=1, metadata=None)
        file.write(PLANES[0, ::2, ::2], subfiletype=1, metadata=None)
        file.write(np.zeros((9, 7, 3), np.uint8), subfiletype=1, metadata=None)
    assert np.array_equal(read_image(tmp_path / "a.tif").data, PLANES[0])


def image_xml(files, depth):
    planes = "".join(
        f'<TiffData FirstZ="{z}" IFD="0" PlaneCount="1"><UUID FileName="{name}">urn:uuid:{name}</UUID></TiffData>'
        for z, name in enumerate(files)
    )
    return f'<Image ID="Image:0"><Pixels DimensionOrder="XYZCT" Type="uint16" SizeX="50" SizeY="40" SizeZ="{depth}" SizeC="1" SizeT="1" PhysicalSizeX="0.5"><Channel/>{planes}</Pixels></Image>'


def write_set(folder, images, companion=None):
    """One plane in each of three files, described by the XML ``images``."""
    for index, plane in enumerate(PLANES):
        name = f"z{index}.ome.tif"
        inside = f'<BinaryOnly MetadataFile="{companion}"/>' if companion else images
        xml = OME.format(f'UUID="urn:uuid:{name}"', inside)
        tifffile.imwrite(folder / name, plane, description=xml, metadata=None)
    if companion:
        (folder / companion).write_text(OME.format("", images))


NAMES = [f"z{index}.ome.tif" for index in range(3)]


@pytest.mark.parametrize(("companion", "name"), [(None, "z0"), ("all.companion.ome", "all")])
def test_a_multi_file_ome_tiff_is_one_image(model, tmp_path, companion, name):
    write_set(tmp_path, image_xml(NAMES, 3), companion)
    for path in tmp_path.iterdir():
        image = read_image(path)
        assert (image.axes, image.spacing) == ("ZYX", (None, 0.5, 0.5))
        assert np.array_equal(image.data, PLANES)
    (report,) = segment_files(model, tmp_path, tmp_path / "out")
    assert report.labels.name == f"{name}_labels.tif"
    assert segment_files(model, tmp_path / NAMES[2], tmp_path / "out")[0].skipped
    (tmp_path / NAMES[1]).unlink()
    with pytest.raises(FileError, match="part of its pixels is missing"):
        read_image(tmp_path / NAMES[0])


@pytest.mark.parametrize("companion", [None, "all.companion.ome"])
def test_a_link_under_another_name_leads_to_the_whole_set(model, tmp_path, companion):
    (tmp_path / "links").mkdir()
    write_set(tmp_path, image_xml(NAMES, 3), companion)
    for index, name in enumerate(NAMES):
        (link := tmp_path / f"links/{index}.tif").symlink_to(tmp_path / name)
        assert np.array_equal(read_image(link).data, PLANES)
    assert [
        report.error for report in segment_files(model, tmp_path / "links", tmp_path / "out")
    ] == [None]


def test_a_part_without_its_companion_names_it(tmp_path):
    write_set(tmp_path, image_xml(NAMES, 3), "all.companion.ome")
    (tmp_path / "all.companion.ome").unlink()
    with pytest.raises(FileError, match="all.companion.ome describes"):
        read_image(tmp_path / NAMES[0])


def test_positions_in_files_of_their_own_that_each_describe_all(model, tmp_path):
    write_set(tmp_path, "".join(image_xml([name], 1) for name in NAMES))
    assert np.array_equal([read_image(tmp_path / name).data for name in NAMES], PLANES)
    reports = segment_files(model, tmp_path, tmp_path / "out")
    assert [report.labels.name for report in reports] == [f"z{i}_labels.tif" for i in range(3)]
    assert json.loads((tmp_path / "out/z1_record.json").read_text())["job"]["input"][
        "path"
    ].endswith(NAMES[1])
    assert len(segment_files(model, tmp_path / NAMES[1], tmp_path / "other")) == 1

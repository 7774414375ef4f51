"""The OME-XML that describes an OME-TIFF, which may span several files."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import Element

from ...core.calibration import Calibration
from ..scenes import Colour, Scene


def metadata_file(root: Element) -> str | None:
    """The name of the file that describes this one, if it does not describe itself."""
    found = root.find("{*}BinaryOnly")
    return None if found is None else found.get("MetadataFile")


def pixel_files(root: Element) -> list[str]:
    """The names of the files that hold the planes, where these are given."""
    names = (element.get("FileName") for element in root.iterfind(".//{*}TiffData/{*}UUID"))
    return list(dict.fromkeys(name for name in names if name))


def image_elements(root: Element, series: Sequence[Any]) -> Iterator[Element]:
    """The description of each of tifffile's series, which omit images that have no planes."""
    images = root.iterfind("{*}Image")
    for one in series:
        size = str(one.keyframe.imagelength), str(one.keyframe.imagewidth)
        for image in images:
            pixels = _pixels(image)
            if (image.get("Name") or "", pixels.get("SizeY"), pixels.get("SizeX")) == (
                one.name,
                *size,
            ):
                yield image
                break


def described(scene: Scene, image: Element) -> Scene:
    """A scene with the name, calibration and channels of an Image element."""
    pixels = _pixels(image)
    z, y, x = (
        (pixels.get(f"PhysicalSize{axis}"), pixels.get(f"PhysicalSize{axis}Unit", "µm"))
        for axis in "ZYX"
    )
    channels = pixels.findall("{*}Channel")
    return replace(
        scene,
        name=image.get("Name", ""),
        calibration=Calibration.from_file(z, y, x, _interval(pixels)),
        channel_names=tuple(channel.get("Name", "") for channel in channels),
        channel_colours=tuple(_colour(channel.get("Color")) for channel in channels),
    )


def _pixels(image: Element) -> Element:
    (pixels,) = image.findall("{*}Pixels")
    return pixels


def _interval(pixels: Element) -> tuple[Any, str]:
    """The stated time between frames or, failing that, the mean of the planes' own times."""
    if float(pixels.get("TimeIncrement") or 0):
        return pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s")
    planes = pixels.findall("{*}Plane[@TheZ='0'][@TheC='0'][@DeltaT]")
    if len(planes) < 2:
        return None, "s"
    times = [float(plane.attrib["DeltaT"]) for plane in planes]
    return (max(times) - min(times)) / (len(times) - 1), planes[0].get("DeltaTUnit", "s")


def _colour(text: str | None) -> Colour | None:
    """From RGBA in a signed 32-bit number."""
    if not text:
        return None
    red, green, blue, _ = (int(text) % 2**32).to_bytes(4, "big")
    return red, green, blue

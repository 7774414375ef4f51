"""Labelled folders: each image with the file that holds its labels, and clicks on them."""

from __future__ import annotations

import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import FileError
from ..core.images import Image
from .folders import LABEL_FOLDERS, stem, visible_files
from .label_files import OUTLINES, pickled, read_labels
from .reading import SUFFIXES, read_image

_PIXEL_ENDINGS = ("_masks", "_mask", "_cp_masks", "_labels")
_OUTLINE_ENDINGS = ("_roiset", "_rois", "_cells", "")
"""What follows an image's stem in the name of its labels. If there are several, the first counts."""
_NOT_IMAGES = (*_PIXEL_ENDINGS, "_overlay", "_flows", "_outlines", "_cp_output", "_dp")
_NAMES_SHOWN = 10


def find_pairs(folder: Path) -> list[tuple[Path, Path]]:
    """(image, labels) files. Images that have no labels are named in a warning."""
    for images_in, labels_in in LABEL_FOLDERS.items():
        if (folder / images_in).is_dir() and (folder / labels_in).is_dir():
            entries, others = visible_files(folder / images_in), visible_files(folder / labels_in)
            pixel_endings: tuple[str, ...] = ("", *_PIXEL_ENDINGS)
            break
    else:
        entries = others = visible_files(folder)
        pixel_endings = _PIXEL_ENDINGS
    images = [path for path in entries if path.suffix.lower() in SUFFIXES]
    by_kind = [
        (_by_stem(others, SUFFIXES), pixel_endings),
        (_by_stem(others, OUTLINES), _OUTLINE_ENDINGS),
    ]
    found = {image: _labels_of(image, by_kind) for image in images}
    pairs = [(image, labels) for image, labels in found.items() if labels is not None]
    unlabelled = [image for image, labels in found.items() if labels is None]
    skipped = [image for image in unlabelled if not stem(image).lower().endswith(_NOT_IMAGES)]
    _explain_missing(folder, skipped, bool(pairs))
    return pairs


def _by_stem(paths: list[Path], suffixes: tuple[str, ...]) -> dict[str, Path]:
    return {stem(path).lower(): path for path in paths if path.suffix.lower() in suffixes}


def _labels_of(image: Path, by_kind: list[tuple[dict[str, Path], tuple[str, ...]]]) -> Path | None:
    name = stem(image).lower()
    if name.endswith("_masks"):
        return None
    # A batch's results beside their input are the model's word, not labels to learn from.
    is_segmented = image.with_name(f"{stem(image)}_record.json").exists()
    for files, endings in by_kind:
        for ending in endings:
            if is_segmented and ending in ("_labels", "_rois", "_cells"):
                continue
            for base in (name, name.removesuffix("_img")):
                if (labels := files.get(base + ending)) and labels != image:
                    return labels
    return None


def _explain_missing(folder: Path, skipped: list[Path], any_labelled: bool) -> None:
    pickles = [
        path for image in skipped if (path := image.with_name(f"{image.stem}_seg.npy")).exists()
    ]
    if pickles and not any_labelled:
        raise pickled(pickles[0])
    names = ", ".join(path.name for path in skipped[:_NAMES_SHOWN])
    if len(skipped) > _NAMES_SHOWN:
        names += f" and {len(skipped) - _NAMES_SHOWN} more"
    if not any_labelled:
        raise FileError(
            f"{folder} holds no labelled images. Put <stem>_masks.tif beside each <stem>.tif, or use data/ and labels/ folders with the same names."
            + f" No masks were found for {names}." * bool(skipped)
        )
    if skipped:
        advice = f" {pickled(pickles[0])}" if pickles else ""
        warnings.warn(f"Skipped in {folder}, for lack of masks: {names}.{advice}", stacklevel=3)


def read_pair(image_path: Path, labels_path: Path, **options: Any) -> tuple[Image, np.ndarray]:
    """An image and its labels; ``options`` are those of ``read_image``."""
    image = read_image(image_path, **options)
    return image, read_labels(labels_path, image)


def read_clicks(path: Path, draw: int = 0) -> list[tuple[str, list[float]]]:
    """(image name, point) pairs from a JSON list of clicks, or from one draw of a list of those."""
    try:
        draws = json.loads(path.read_bytes())
        clicks = (draws if isinstance(draws[0], list) else [draws])[draw]
        return [(str(click["image"]), list(click["point"])) for click in clicks]
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise FileError(
            f'Cannot read draw {draw} of the clicks in {path} ({error}). It must be JSON like [{{"image": "a.tif", "point": [y, x]}}].'
        ) from error

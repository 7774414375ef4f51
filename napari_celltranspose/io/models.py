"""Model files: ours, and the checkpoints of Cellpose 1 to 3."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..core.errors import FileError, InputError
from ..core.intensity import check_limits
from ..core.model_info import ModelInfo
from ..core.ranking import USUAL_RANKING
from ..core.settings import SegmentSettings, check_cell_size
from ..core.shapes import USUAL
from ..networks.base import FlowNetwork
from ..networks.cellpose import SIZE_PER_DIAMETER, CellposeNetwork
from ..networks.registry import new_network
from .atomic import replacing
from .tensors import read_tensors

_FLOWS_ALONE = SegmentSettings(confidence_weight=0.0)
"""How Cellpose checks masks, and so do models saved in format version 1."""


def model_contents(
    network: FlowNetwork, info: ModelInfo
) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    arrays = {name: value.cpu().numpy() for name, value in network.state_dict().items()}
    nested = {name: getattr(info, name).model_dump() for name in ("settings", "shapes", "ranking")}
    return arrays, {"network": network.kind, **asdict(info), **nested}


def read_model(path: Path) -> tuple[FlowNetwork, ModelInfo]:
    if path.is_file() and path.suffix.lower() != ".safetensors":
        with path.open("rb") as file:
            if file.read(9)[8:] != b"{":  # safetensors has its JSON here, under any file name
                return _read_cellpose(path)
    arrays, header = read_tensors(path, "model")
    try:
        network = _filled(
            header["network"], {name: torch.from_numpy(array) for name, array in arrays.items()}
        )
        # A file from before checksums shows its damage only so: a cut-off copy ends in zeros.
        if any(array.ndim == 4 and not array.any() for array in arrays.values()):
            raise ValueError("some of its layers are all zeros.")
        info = _info(header)
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise FileError(
            f"The model {path} is damaged: {str(error)[:200]} Save or copy it again."
        ) from error
    return network, info


def _info(header: dict[str, Any]) -> ModelInfo:
    """Versions 1 and 2 end with ``settings``."""
    size, channels, limits = header["cell_size"], header["channels"], header.get("limits")
    return ModelInfo(
        size and check_cell_size(size),
        channels and tuple(channels),
        header["channel_count"],
        _FLOWS_ALONE.changed(**header["settings"]),
        tuple(header.get("channel_names", ())),
        header.get("pixel_size"),
        limits and check_limits(limits),
        header.get("size_from_shots", header["channel_count"] is not None),
        USUAL.changed(**header.get("shapes", {})),
        USUAL_RANKING.changed(**header.get("ranking", {})),
    )


def _filled(kind: str, state: dict[str, torch.Tensor]) -> FlowNetwork:
    with torch.random.fork_rng(devices=[]):
        network = new_network(kind)
    network.load_state_dict(state)
    if not all(np.isfinite(value.numpy()).all() for value in network.state_dict().values()):
        raise ValueError("its weights are not finite.")
    return network.eval()


def _read_cellpose(path: Path) -> tuple[FlowNetwork, ModelInfo]:
    try:
        state = dict(torch.load(path, map_location="cpu", weights_only=True))
    except Exception as error:  # torch raises whatever its reader happens to meet
        with path.open("rb") as file:
            if file.read(4) == b"\x12\x01\x00\x00":
                raise FileError(
                    f"{path} is an MXNet model from Cellpose 0. Use its torch version."
                ) from error
        raise FileError(
            f"{path} is damaged, or is neither a CellTranspose model nor a Cellpose checkpoint. Choose another file."
        ) from error
    if variant := _other_variant(state):
        raise FileError(
            f"{path} is {variant}. Only the standard residual U-Net of Cellpose 1 to 3 can be opened."
        )
    trained_on = state.pop("diam_labels", None)
    if (path.name.startswith("nuclei") and "torch" in path.name) or path.name == "nuclei":
        state["diam_mean"] = torch.tensor([17.0])
    state.setdefault("diam_mean", torch.tensor([17.0 if path.name.startswith("nuclei") else 30.0]))
    try:
        network = _filled("cellpose", state)
        # A checkpoint that never saw a lab's labels keeps the nominal diameter there.
        known = trained_on is not None and float(trained_on) not in (
            30.0,
            float(state["diam_mean"]),
        )
        size = check_cell_size(float(trained_on or 0) * SIZE_PER_DIAMETER) if known else None
    except (TypeError, ValueError, RuntimeError) as error:
        raise FileError(
            f"{path} is not the standard residual U-Net of Cellpose 1 to 3: {str(error)[:200]}"
        ) from error
    return network, ModelInfo(size, settings=_FLOWS_ALONE)


def _other_variant(state: dict[Any, Any]) -> str | None:
    def shape(key: str) -> tuple[int, ...]:
        return tuple(getattr(state.get(key), "shape", ()))

    names = [str(name) for name in state]
    if "W2" in state:
        return "a Cellpose 4 (Cellpose-SAM) model"
    if any(name.startswith("encoder.") for name in names):
        return "a Cellpose transformer model"
    if not any(name.startswith("downsample.down.") for name in names):
        return "a torch file, but not a Cellpose checkpoint"
    if not shape("downsample.down.res_down_0.proj.1.weight"):
        return "a non-residual Cellpose network"
    if shape("upsample.up.res_up_0.conv.conv_1.conv.2.weight")[:2] == (32, 64):
        return "a concatenating Cellpose network"
    if shape("output.2.weight")[:1] != (3,):
        return "an Omnipose or image-restoration network"
    return None


def write_cellpose(path: Path, network: FlowNetwork, info: ModelInfo) -> None:
    if not isinstance(network, CellposeNetwork):
        raise InputError(
            "Only a model that began as a Cellpose checkpoint can be exported to Cellpose. Load one and adapt it."
        )
    state = {name: value.contiguous() for name, value in network.state_dict().items()}
    size = (info.cell_size or network.nominal_size) / info.shapes.thinness
    state["diam_labels"] = torch.tensor([size / SIZE_PER_DIAMETER])
    with replacing(path) as partial, partial.open("wb") as file:
        torch.save(state, file)

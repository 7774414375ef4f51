"""Training a base network, resumably."""

from __future__ import annotations

import copy
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from ..core.errors import FileError
from ..core.progress import SILENT, Monitor
from ..io.tensors import read_tensors, write_tensors
from ..networks.base import FlowNetwork
from ..networks.device import best_device, forward, training_layout
from .augment import Augmentation, Batch, Example, make_batch
from .loop import descend, make_optimizers, ramp
from .losses import segmentation_loss
from .replay import KEPT_STEPS, Replay
from .sources import Sources

_AUGMENTATION = Augmentation(
    side=160, scale=(0.58, 1.6), stretch=1.4, bend=2.5, contrast=2.6, degrade=0.2, recolour=0.15
)
_SAVE_EVERY = 60.0  # seconds


@dataclass
class _Batches(Dataset[Batch]):
    """Each step's fresh crops. Workers take the steps in turn, so each keeps to one lane."""

    sources: Sources
    network: FlowNetwork
    size: int
    lanes: int
    seed: int

    def __getitem__(self, step: int) -> Batch:
        rng = np.random.default_rng((self.seed, step))
        turn, lane = divmod(step, self.lanes)
        examples = self.sources.draw(rng, self.size, lane, turn)
        crops = make_batch(rng, examples, _AUGMENTATION, self.network)
        return Batch(*(part.half() for part in crops))  # half as much to pass between processes


def pretrain(
    network: FlowNetwork,
    sets: Sequence[Sequence[Example]],
    steps: int,
    checkpoint: Path,
    *,
    batch: int = 10,
    reuse: int = 1,
    workers: int = 0,
    synthetic: float = 0.6,
    seed: int = 0,
    monitor: Monitor = SILENT,
) -> FlowNetwork:
    """Train ``network`` in place, carrying on from ``checkpoint`` if that exists.

    Each crop is shown ``reuse`` times on average. A step's batch depends only on the arguments
    and the step, so a resumed run sees the same data.
    """
    template = copy.deepcopy(network).cpu()  # what the workers get, away from the GPU
    sources = Sources(sets, synthetic, template, seed)
    batches = _Batches(sources, template, math.ceil(batch / reuse), max(workers, 1), seed)
    device = best_device()
    network.to(device, memory_format=training_layout(device)).train()  # type: ignore[call-overload]
    optimizers = make_optimizers(network, kernel_rate=0.01, rate=2e-3, decay=0.03)
    run = {
        "network": network.kind,
        "seed": seed,
        "synthetic": synthetic,
        "images": [len(s) for s in sets],
    }
    start = _restore(checkpoint, network, optimizers, run) if checkpoint.exists() else 0
    first_kept = max(0, start - KEPT_STEPS + 1) if reuse > 1 else start
    loader = iter(
        DataLoader(
            batches,
            batch_size=None,
            sampler=range(first_kept, steps),
            num_workers=workers,
            pin_memory=device.type == "cuda",
        )
    )
    replay = Replay()
    for step in range(first_kept, start):
        replay.add(step, next(loader).to(device))

    def loss_at(step: int) -> Tensor:
        crops = next(loader).to(device)
        if reuse > 1:
            replay.add(step, crops)
            crops = replay.draw(np.random.default_rng((seed, step, 1)), step, batch)
        crops = Batch(*(part.float() for part in crops))
        return segmentation_loss(
            forward(network, crops.images), crops.flows, crops.masks, crops.weights, nu=0.25
        )

    saved = time.monotonic()
    for step, _ in descend(
        optimizers, ramp(steps, 100, 0.6), loss_at, range(start, steps), monitor
    ):
        if time.monotonic() - saved > _SAVE_EVERY:
            _save(checkpoint, network, optimizers, {"step": step + 1, "run": run})
            saved = time.monotonic()
    return network.cpu().eval()


def _save(
    path: Path, network: FlowNetwork, optimizers: Sequence[torch.optim.Optimizer], header: dict
) -> None:
    tensors = {f"network/{name}": value for name, value in network.state_dict().items()}
    for number, optimizer in enumerate(optimizers):
        for index, state in optimizer.state_dict()["state"].items():
            tensors |= {f"{number}/{index}/{name}": value for name, value in state.items()}
    write_tensors(
        path,
        "checkpoint",
        {name: value.cpu().contiguous().numpy() for name, value in tensors.items()},
        header,
    )


def _restore(
    path: Path, network: FlowNetwork, optimizers: Sequence[torch.optim.Optimizer], run: dict
) -> int:
    arrays, header = read_tensors(path, "checkpoint")
    if header["run"] != run:
        raise FileError(
            f"{path} is from a run with other data or settings. Delete it, or choose another output."
        )
    network.load_state_dict(
        {name: torch.from_numpy(arrays[f"network/{name}"]) for name in network.state_dict()}
    )
    for number, optimizer in enumerate(optimizers):
        parameters = optimizer.param_groups[0]["params"]
        for key, array in arrays.items():
            if key.startswith(f"{number}/"):
                _, index, name = key.split("/")
                parameter, value = parameters[int(index)], torch.from_numpy(array)
                # Fused optimisers need their state laid out in memory like its parameter.
                value = (
                    torch.empty_like(parameter).copy_(value)
                    if value.ndim
                    else value.to(parameter.device)
                )
                optimizer.state[parameter][name] = value
    return int(header["step"])

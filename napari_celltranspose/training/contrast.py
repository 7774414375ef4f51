"""The source side of the contrastive phase."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ..core.settings import PAPER_FLOW_LENGTH, AdaptSettings
from ..networks.base import FlowNetwork
from ..networks.device import forward
from .augment import Augmentation, Batch, Example, make_batch
from .losses import contrastive_flow_loss, contrastive_mask_loss
from .sources import synthetic_example

_SYNTHETIC, _FROZEN = 8, 32


class SourceBranch:
    """Pairs each target crop with a source crop, drawn without replacement.

    A frozen branch runs the base network once over a few crops. A live one crops afresh at each
    step and goes through the changing network, gradients and all.
    """

    def __init__(
        self,
        network: FlowNetwork,
        examples: Sequence[Example] | None,
        settings: AdaptSettings,
        side: int,
        seed: int,
    ) -> None:
        self._network, self._settings = network, settings
        self._crops = Augmentation(side, contrast=1.0, stretch=1.0, degrade=0.0)
        self._rng = np.random.default_rng((seed, 2))
        self._examples = examples or [
            synthetic_example((seed, i), network, side=128) for i in range(_SYNTHETIC)
        ]
        self._queue: list[int] = []
        if not settings.live_source:
            self._examples = [
                self._examples[i] for i in self._rng.permutation(len(self._examples))[:_FROZEN]
            ]
            with torch.no_grad():
                self._frozen = self._run(self._examples)

    def _run(self, examples: Sequence[Example]) -> tuple[Tensor, Tensor]:
        batch = make_batch(self._rng, examples, self._crops, self._network).to(self._network.device)
        return forward(self._network, batch.images), batch.masks

    def loss(self, outputs: Tensor, batch: Batch) -> Tensor:
        """The two contrastive terms of equation 8 for a batch of target outputs."""
        settings = self._settings
        while len(self._queue) < len(outputs):
            self._queue += self._rng.permutation(len(self._examples)).tolist()
        drawn, self._queue = self._queue[: len(outputs)], self._queue[len(outputs) :]
        if settings.live_source:
            source, masks = self._run([self._examples[i] for i in drawn])
        else:
            source, masks = (tensor[drawn] for tensor in self._frozen)
            # Neighbouring pixels say nearly the same, so a ninth of them is enough.
            source, masks, outputs, *rest = (
                tensor[..., ::3, ::3] for tensor in (source, masks, outputs, *batch)
            )
            batch = Batch(*rest)
        loss = settings.gamma_mask * contrastive_mask_loss(
            outputs[:, 2], batch.masks, batch.weights, source[:, 2], masks
        )
        if settings.gamma_flow > 0:
            cells = batch.masks * batch.weights >= 1
            for i in range(len(outputs)):
                pair = (
                    outputs[i, :2, cells[i]].T,
                    batch.flows[i, :, cells[i]].T,
                    source[i, :2, masks[i] > 0].T,
                )
                share = cells[i].sum() / cells.numel()  # it is averaged over all the batch's pixels
                flow_loss = contrastive_flow_loss(*pair, settings.delta)
                loss = loss + settings.gamma_flow * share * flow_loss
        return loss / PAPER_FLOW_LENGTH**2

"""The facade: load a model, outline, adapt, segment, save."""

from __future__ import annotations

import copy
import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch

from .core.calibration import Spacing
from .core.channels import Channels
from .core.errors import InputError
from .core.images import Image
from .core.intensity import GivenLimits
from .core.model_info import ModelInfo
from .core.progress import SILENT, Cancel, Monitor, Progress
from .core.regions import whole
from .core.settings import SegmentSettings, check_cell_size, recipe_settings
from .core.shots import Shot
from .flows.masks import flows_to_masks
from .io.models import model_contents, read_model, write_cellpose
from .io.places import BUNDLED_MODEL
from .io.tensors import to_bytes, write_tensors
from .networks.base import FlowNetwork
from .segmentation.clicks import Lens, outline_candidates
from .segmentation.plan import Plan
from .segmentation.planning import plan_for
from .segmentation.result import Result, check_fits, segment_image
from .segmentation.tiles import Predictor

StrPath = str | PathLike[str]


class Model:
    """A flow network with the cell size, channels and settings that go with it. Never changed.

    Examples
    --------
    >>> model = Model.load().adapt([Shot.from_labels(image, labels, (120, 84))])
    >>> result = model.segment(image)
    >>> model.save("my_cells.safetensors")
    """

    def __init__(
        self,
        network: FlowNetwork,
        info: ModelInfo | None = None,
        predictor: Predictor | None = None,
    ) -> None:
        self.network, self.info = network, info or ModelInfo()
        self.predictor = predictor or Predictor(network)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.network, self.info)  # a worker builds its own predictor

    @classmethod
    def load(cls, path: StrPath | None = None) -> Model:
        """Read a model. Nothing is downloaded, and no file can run code.

        Parameters
        ----------
        path : path, optional
            A saved model, or a checkpoint of Cellpose 1 to 3. The bundled model, if omitted.

        Returns
        -------
        Model
        """
        return cls(*read_model(BUNDLED_MODEL if path is None else Path(path).expanduser()))

    def save(self, path: StrPath) -> None:
        """Write one safetensors file, atomically.

        Parameters
        ----------
        path : path
        """
        write_tensors(Path(path).expanduser(), "model", *model_contents(self.network, self.info))

    def export_cellpose(self, path: StrPath) -> None:
        """Write a checkpoint for Cellpose 3, if this model began as one.

        Parameters
        ----------
        path : path
        """
        write_cellpose(Path(path).expanduser(), self.network, self.info)

    @property
    def cell_size(self) -> float | None:
        """The size of the cells it was adapted to, in pixels."""
        return self.info.cell_size

    @property
    def pixel_size(self) -> float | None:
        """The size of those pixels in µm, if its shots were calibrated."""
        return self.info.pixel_size

    @property
    def channels(self) -> tuple[int | str, ...] | None:
        """The channels that it uses, by name if they have names; None for all."""
        return tuple(self.info.used_names) or self.info.channels

    @property
    def settings(self) -> SegmentSettings:
        return self.info.settings

    def with_settings(self, cell_size: float | None = None, **settings: Any) -> Model:
        """The same network with other defaults, which `save` keeps.

        Parameters
        ----------
        cell_size : float, optional
            In pixels, for all images, whatever their calibration.
        **settings
            As for `segment`.

        Returns
        -------
        Model
        """
        info = replace(self.info, settings=self.settings.changed(**settings))
        if cell_size is not None:
            size = check_cell_size(cell_size)
            info = replace(info, cell_size=size, pixel_size=None, size_from_shots=False)
        return Model(self.network, info, self.predictor)

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of the file that ``save`` writes."""
        return hashlib.sha256(
            to_bytes("model", *model_contents(self.network, self.info))
        ).hexdigest()

    def warm_up(self) -> None:
        """Load or compile the kernels now, so that the first real call is quick."""
        from .training.loop import make_optimizers

        make_optimizers(torch.nn.Linear(1, 1), 0, 1)  # torch imports a great deal on first use

        y, x = np.indices((128, 128)) - 64
        flows = -np.stack([y, x], dtype=np.float32) / np.float32(64)
        flows_to_masks(flows, (np.hypot(y, x) < 30).astype(np.float32), 60)
        self.predictor(torch.zeros(1, 1, 112, 112))

    def outline(
        self,
        image: Any,
        point: Sequence[float],
        axes: str | None = None,
        *,
        spacing: Spacing | None = None,
        channels: Channels = None,
        limits: GivenLimits = None,
    ) -> np.ndarray:
        """Outline one cell, whose size need not be known.

        Parameters
        ----------
        image : array or Image
        point : sequence of float
            Inside the cell, along the image's axes without C and S.
        axes, spacing, channels, limits : optional
            As for `Image`.

        Returns
        -------
        array of bool
            A mask of the point's xy plane; all false if no cell is found.
        """
        image = self.view(image, axes, spacing, channels, limits)
        known = self.info.channel_count is not None
        lens = Lens(self.predictor, self.info)
        found = outline_candidates(lens, image, image.locate(point), channels_known=known)
        plane = whole(image.shape[1:])
        mask = found[0].within(plane) if found else np.zeros(image.shape[1:], bool)
        return mask if image.axes.index("Y") < image.axes.index("X") else mask.T

    def adapt(
        self,
        shots: Sequence[Shot],
        *,
        seed: int = 0,
        recipe: str = "default",
        source: StrPath | None = None,
        progress: Progress | None = None,
        cancel: Cancel | None = None,
        on_step: Callable[[int, float, Callable[[], Model]], object] | None = None,
        **settings: Any,
    ) -> Model:
        """A new model that has learned from the shots and remembers their size and channels.

        Parameters
        ----------
        shots : sequence of Shot
        seed : int
        recipe : {"default", "quick", "paper"}
        source : path, optional
            A folder of real labelled images for the contrastive losses.
        progress, cancel : callable, optional
            As for `segment`.
        on_step : callable, optional
            Gets the step, its loss, and a function that returns the model so far.
        **settings
            Override the recipe's ``AdaptSettings``, such as ``steps``.

        Returns
        -------
        Model
        """
        from .training.adapt import Adaptation, suited_to_source
        from .training.prepare import prepare
        from .training.sources import read_sets
        from .training.tuning import tuned_shapes
        from .training.volumes import volume_lift

        how = recipe_settings(recipe, **settings)
        shots = list(shots) if isinstance(shots, Iterable) else [shots]
        shots, info = prepare(shots, self.predictor, self.info)
        if not isinstance(seed, Integral) or seed < 0:
            raise InputError(f"The seed must be a whole number from 0, not {seed!r}.")
        monitor = Monitor(progress, cancel)
        examples = None
        if source is not None:
            sets = read_sets([Path(source)], self.network, monitor.part(0, 0))
            examples = [example for one in sets for example in one]
        how = suited_to_source(how, recipe, examples, settings.get("steps"))

        def report(step: int, loss: float, network: FlowNetwork) -> None:
            if on_step is not None:
                on_step(step, loss, lambda: Model(copy.deepcopy(network).cpu().eval(), info))

        assert info.cell_size is not None
        plan = Plan.of_plane(info.cell_size, self.network.nominal_size, info.shapes)
        network = Adaptation(self.network, shots, plan, how, examples, seed).run(monitor, report)
        predictor = Predictor(network)
        shapes = tuned_shapes(predictor, shots, plan, monitor.part(1, 1))
        shapes = shapes.changed(volume_lift=volume_lift(predictor, shots, plan, monitor.part(1, 1)))
        return Model(network, replace(info, shapes=shapes), predictor)

    def segment(
        self,
        image: Any,
        axes: str | None = None,
        *,
        spacing: Spacing | None = None,
        channels: Channels = None,
        limits: GivenLimits = None,
        cell_size: float | None = None,
        progress: Progress | None = None,
        cancel: Cancel | None = None,
        **settings: Any,
    ) -> Result:
        """Segment an image, stack, volume or time-lapse that fits in memory.

        Parameters
        ----------
        image : array or Image
        axes, spacing, channels, limits : optional
            As for `Image`.
        cell_size : float, optional
            In pixels, in place of the model's. With neither, it is estimated.
        progress : callable, optional
            Gets the fraction that is done.
        cancel : callable, optional
            Polled often. When it returns true, `Cancelled` is raised.
        **settings
            Override the model's ``SegmentSettings``, such as ``flow_threshold``.

        Returns
        -------
        Result
        """
        image = self.view(image, axes, spacing, channels, limits)
        monitor = Monitor(progress, cancel)
        check_fits(image)
        split = 0.0 if cell_size or self.cell_size else 0.3
        plan = self.plan(image, cell_size, monitor.part(0, split), **settings)
        return segment_image(self.predictor, image, plan, monitor.part(split, 1))

    def plan(
        self,
        image: Image,
        cell_size: float | None = None,
        monitor: Monitor = SILENT,
        **settings: Any,
    ) -> Plan:
        """How ``image`` would be segmented. Estimates the cell size if none is known.

        Parameters
        ----------
        image : Image
        cell_size : float, optional
        monitor : Monitor
            Reports progress, and cancels.
        **settings
            As for `segment`.

        Returns
        -------
        Plan
        """
        chosen = self.settings.changed(**settings)
        return plan_for(self.predictor, self.info, image, cell_size, chosen, monitor)

    def view(
        self,
        image: Any,
        axes: str | None = None,
        spacing: Spacing | None = None,
        channels: Channels = None,
        limits: GivenLimits = None,
    ) -> Image:
        """An image with the channels that this model expects, or an error naming the mismatch.

        Parameters
        ----------
        image : array or Image
        axes, spacing, channels, limits : optional
            As for `Image`.

        Returns
        -------
        Image
        """
        return self.info.view(Image.of(image, axes, spacing, channels, limits))

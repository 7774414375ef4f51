"""Choosing the device and the precision."""

from __future__ import annotations

import os
import warnings

import torch

CPU = torch.device("cpu")
DEVICE_ERRORS = RuntimeError, TypeError, AssertionError
"""How torch reports a GPU's faults, a type that it lacks, and a build without it."""


def best_device() -> torch.device:
    """CUDA, then Apple's MPS, then the CPU; ``CELLTRANSPOSE_DEVICE`` overrides."""
    if name := os.environ.get("CELLTRANSPOSE_DEVICE"):
        return torch.device(name)
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware computes it natively; ``CELLTRANSPOSE_FLOAT32`` opts out."""
    if os.environ.get("CELLTRANSPOSE_FLOAT32"):
        return torch.float32
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def forward(network: torch.nn.Module, images: torch.Tensor) -> torch.Tensor:
    """Run a float32 network on a batch in the fastest precision of the batch's device."""
    half = fast_dtype(images.device) == torch.bfloat16
    with torch.autocast("cuda" if images.is_cuda else "cpu", torch.bfloat16, enabled=half):
        return network(images)


def training_layout(device: torch.device) -> torch.memory_format:
    """Channels last, which is faster, except on MPS.

    There, batch norm's backward pass is wrong for such input up to torch 2.13
    (https://github.com/pytorch/pytorch/issues/175189).
    """
    return torch.contiguous_format if device.type == "mps" else torch.channels_last


def is_out_of_memory(error: Exception) -> bool:
    """Whether a GPU ran out of memory. MPS says so only in its message."""
    return isinstance(error, torch.OutOfMemoryError) or "MPS backend out of memory" in str(error)


def warn_of_cpu(device: torch.device, error: Exception, work: str) -> None:
    """Say why ``work`` moves to the CPU."""
    cause = "ran out of memory" if is_out_of_memory(error) else f"failed ({str(error)[:200]})"
    warnings.warn(f"The {device.type} device {cause}, so {work} on the CPU.", stacklevel=3)

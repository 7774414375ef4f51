"""The architectures that a model file can name."""

from __future__ import annotations

from ..core.errors import InputError
from .base import FlowNetwork
from .cellpose import CellposeNetwork
from .compact import CompactNetwork

_NETWORKS: dict[str, type[FlowNetwork]] = {"compact": CompactNetwork, "cellpose": CellposeNetwork}


def new_network(kind: str) -> FlowNetwork:
    """A network with random weights."""
    if kind not in _NETWORKS:
        raise InputError(f"Unknown network {kind!r}. Choose from {', '.join(_NETWORKS)}.")
    return _NETWORKS[kind]()

"""PyTorch's own passes: Inductor's, those of torch.fx, and each decomposition."""

from __future__ import annotations

from ..adapter import VERSION, TorchAdapter, quieten
from ..decompositions import decompositions
from ..inductor import StockPass, graph_passes

SUMMARY = "Inductor's graph passes and patterns, functionalization, torch.fx's passes and the decompositions"
PACKAGES = "torch==2.16.0 numpy"


def open_target(name: str) -> TorchAdapter:
    quieten()
    graphs = graph_passes()
    stock = [each.spec.name for each in graphs if isinstance(each, StockPass) and each.spec.in_group]
    return TorchAdapter(__name__, VERSION, [*graphs, *decompositions()], stock)

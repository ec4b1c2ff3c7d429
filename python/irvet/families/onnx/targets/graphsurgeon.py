"""ONNX GraphSurgeon's folding and clean-up."""

from __future__ import annotations

from typing import Any

import onnx
import onnx_graphsurgeon

from ....targets.adapter import Description, PassSpec
from ..adapter import OnnxAdapter

SUMMARY = "The folding and clean-up of ONNX GraphSurgeon"
PACKAGES = "onnx-graphsurgeon onnxruntime"

# A method of Graph, and after the dot what sets its arguments apart from the defaults.
ARGUMENTS: dict[str, dict[str, Any]] = {
    "fold_constants": {},
    "fold_constants.basic": {"partitioning": "basic"},
    "fold_constants.recursive": {"partitioning": "recursive"},
    "cleanup": {},
    "cleanup.remove_unused_node_outputs": {"remove_unused_node_outputs": True},
    "toposort": {},
}
# It never ends where the runtime refuses a constant, so it would take all of a campaign's time.
HANGING = "fold_constants.basic"
USUAL_PASSES = ["fold_constants", "cleanup", "toposort"]


def transform(data: bytes, passes: list[str]) -> bytes:
    model = onnx.load_from_string(data)
    graph = onnx_graphsurgeon.import_onnx(model)
    for name in USUAL_PASSES if passes == ["default"] else passes:
        getattr(graph, name.partition(".")[0])(**ARGUMENTS[name])
        if name.startswith("fold_constants"):
            # Folding leaves nodes with no results behind, and says to remove them so.
            graph.cleanup()
    return bytes(onnx_graphsurgeon.export_onnx(graph).SerializeToString())


def open_target(name: str) -> OnnxAdapter:
    description = Description(
        f"onnx_graphsurgeon {onnx_graphsurgeon.__version__} with onnx {onnx.__version__}",
        [PassSpec(name, changes_form=name == "toposort", in_group=name != HANGING) for name in ARGUMENTS],
        USUAL_PASSES,
        # It always turns defaults into constants.
        control=PassSpec("", waives=["input.dropped"]),
        control_rewrites=True,
        control_removes=[],
    )
    return OnnxAdapter(__name__, description)

"""An ExportedProgram for a recorded graph, to rehearse a pass that takes one. A real export costs fifty cases."""

from __future__ import annotations

from typing import Any

import torch
from torch.export.graph_signature import (
    ExportGraphSignature,
    InputKind,
    InputSpec,
    OutputKind,
    OutputSpec,
    TensorArgument,
)

from .graphs import attribute, duplicate


class Unverified(torch.export.ExportedProgram):  # type: ignore[misc]
    def validate(self) -> None:
        """The real call verifies."""


def stand_in_for(module: Any) -> Any:
    """It takes over the module, whose weights become its first inputs."""
    graph, constants = module.graph, {}
    lifted: dict[str, Any] = {}
    first = next(iter(graph.find_nodes(op="placeholder")))
    for node in graph.find_nodes(op="get_attr"):
        if node.target not in lifted:
            with graph.inserting_before(first):
                lifted[node.target] = graph.placeholder(f"c{len(lifted)}")
            lifted[node.target].meta = node.meta
            constants[lifted[node.target].name] = attribute(module, node.target)
        node.replace_all_uses_with(lifted[node.target])
        graph.erase_node(node)
    inputs = [
        InputSpec(InputKind.CONSTANT_TENSOR, TensorArgument(node.name), node.name)
        if node.name in constants
        else InputSpec(InputKind.USER_INPUT, TensorArgument(node.name), None)
        for node in graph.find_nodes(op="placeholder")
    ]
    outputs = [
        OutputSpec(OutputKind.USER_OUTPUT, TensorArgument(node.name), None) for node in graph.output_node().args[0]
    ]
    return Unverified({}, graph, ExportGraphSignature(inputs, outputs), {}, {}, [], constants=constants)


def with_constants_of(program: Any, module: Any) -> Any:
    """A module of the program's that holds its weights again."""
    module, held = duplicate(module), {**program.constants, **program.state_dict}
    for node, spec in zip(module.graph.find_nodes(op="placeholder"), program.graph_signature.input_specs):
        if spec.kind != InputKind.USER_INPUT:
            module.register_buffer(f"held_{node.name}", held[spec.target].detach())
            with module.graph.inserting_after(node):
                node.replace_all_uses_with(module.graph.get_attr(f"held_{node.name}"))
            module.graph.erase_node(node)
    return module

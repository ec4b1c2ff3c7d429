"""FX graphs: made from a program and back, copied, compared and run."""

from __future__ import annotations

import copy
import functools
import operator
import zlib
from collections.abc import Sequence
from typing import Any

import torch
from torch import fx
from torch.fx._lazy_graph_module import _LazyGraphModule

from ...targets.adapter import Untranslatable
from .program import Program, Value, bytes_of, evaluate, mapped
from .spelling import Call, make_module, spelled


def attribute(module: Any, path: str) -> Any:
    return functools.reduce(getattr, path.split("."), module)


def calls_of(program: Program, at_torch_level: bool) -> dict[Value, Call]:
    if at_torch_level:
        return {value: spelled(value) for value in program.calls()}
    return {value: Call("call_function", value.target, list(value.args), value.kwargs) for value in program.calls()}


def names_in(program: Program) -> dict[Value, str]:
    counts = {"x": 0, "w": 0, "t": 0}
    names = {}
    for value in program.values:
        kind = "t" if value.target is not None else "w" if value.is_weight else "x"
        names[value] = f"{kind}{counts[kind]}"
        counts[kind] += 1
    return names


def graph_of(program: Program, at_torch_level: bool = False) -> tuple[Any, dict[Value, Any]]:
    """With no metadata, and with the node of each value."""
    graph, names, calls = fx.Graph(), names_in(program), calls_of(program, at_torch_level)
    nodes = {value: graph.placeholder(names[value]) for value in program.inputs()}
    held: dict[str, Any] = {}

    def node_of(value: Value) -> Any:
        if value not in nodes:
            held[names[value]] = value.tensor
            nodes[value] = graph.create_node("get_attr", names[value])
        return nodes[value]

    for value, (op, target, args, kwargs) in calls.items():
        if op == "call_module":
            held["m" + names[value]], target = make_module(*target), "m" + names[value]
        nodes[value] = graph.create_node(op, target, tuple(mapped(args, node_of)), mapped(kwargs, node_of))
    graph.output(tuple(map(node_of, program.outputs)))
    return _LazyGraphModule(held, graph).eval(), nodes


def program_of(module: Any, inputs: Sequence[Any], keeps_inputs: bool = False) -> Program:
    """Of a graph of ATen calls, at the sizes of these inputs."""
    given = iter(inputs)
    values: list[Value] = []
    known: dict[Any, Any] = {}
    for node in module.graph.nodes:
        args, kwargs = mapped([node.args, node.kwargs], known.__getitem__, fx.Node)
        if node.op == "output":
            results = [each for each in torch.utils._pytree.tree_leaves(args) if isinstance(each, Value)]
            return Program(values, results) if keeps_inputs else Program(values, results).pruned()
        if node.op == "placeholder":
            value = Value(tensor=next(given))
        elif node.op == "get_attr":
            value = Value(tensor=attribute(module, node.target), is_weight=True)
        elif hasattr(node.target, "_schema") or getattr(node.target, "__module__", "") == "_operator":
            value = Value(node.target, args, kwargs)
        elif node.op == "call_module" and not node.users:
            continue
        else:
            raise Untranslatable(f"it calls {node.target}, which is no ATen operator")
        if value.target is None and isinstance(value.tensor, torch.nn.Module):
            raise Untranslatable("it has subgraphs")
        if value.target is None and not isinstance(value.tensor, torch.Tensor):
            known[node] = value.tensor
            continue
        if value.target is None:
            value.tensor = value.tensor.detach().contiguous()
        is_number = isinstance(evaluate(value).result, (int, float)) and "sym_" in value.name
        known[node] = value.result if is_number else value
        values.append(value)
    raise Untranslatable("it has no output")


def duplicate(module: Any) -> Any:
    """A pass may change its weights and its submodules too, so they are copied. Fake tensors are shared."""
    graph, held = copy.deepcopy(module.graph), {}
    for node in graph.nodes:
        if node.op in ("get_attr", "call_module"):
            part = attribute(module, node.target)
            held[node.target] = duplicate(part) if isinstance(part, fx.GraphModule) else copy.deepcopy(part)
    made = _LazyGraphModule(held, graph).eval()
    made.meta.update(module.meta)
    return made


def digest_of(part: Any) -> str:
    if isinstance(part, fx.GraphModule):
        return content_of(part)
    if isinstance(part, torch.nn.Module):
        return repr(part) + " ".join(map(digest_of, part.state_dict().values()))
    if isinstance(part, torch.Tensor):
        is_plain = part.layout == torch.strided and not part.is_meta and not hasattr(part, "fake_mode")
        return f"{part.dtype}{list(part.shape)}{zlib.crc32(bytes_of(part)) if is_plain else ''}"
    return type(part).__name__


def name_of(target: Any) -> str:
    """A custom operator may have the name of one of ATen's."""
    home = getattr(target, "namespace", None) or getattr(target, "__module__", "")
    return f"{home}.{getattr(target, '__name__', target)}"


def content_of(module: Any) -> str:
    """The same for two graphs that differ in names alone."""
    places = {node: f"%{place}" for place, node in enumerate(module.graph.nodes)}
    lines = []
    for node in module.graph.nodes:
        if node.op in ("get_attr", "call_module"):
            target = digest_of(attribute(module, node.target))
        else:
            target = "" if node.op == "placeholder" else name_of(node.target)
        lines.append(f"{node.op} {target} {mapped([node.args, node.kwargs], places.get, fx.Node)}")
    return "\n".join(lines)


def run_control(name: str, args: list[Any]) -> Any:
    """Eager would compile the blocks."""
    if name == "cond":
        flag, first, second, operands = args
        return (first if flag else second)(*operands)
    goes_on, body, carried, others = args
    for _ in range(100_000):
        if not torch.utils._pytree.tree_leaves(goes_on(*carried, *others))[0]:
            return tuple(carried)
        carried = body(*carried, *others)
    raise RuntimeError("a loop does not end")


def run_graph(module: Any, *inputs: Any) -> Any:
    """Its nodes, and not the code that was last made of them."""
    known: dict[Any, Any] = {}
    given = iter(inputs)
    for node in module.graph.nodes:
        args, kwargs = fx.node.map_arg((node.args, node.kwargs), known.__getitem__)
        if node.op == "output":
            return args[0]
        if node.op == "placeholder":
            known[node] = next(given)
        elif node.op == "get_attr":
            part = attribute(module, node.target)
            known[node] = functools.partial(run_graph, part) if isinstance(part, fx.GraphModule) else part
        elif node.op == "call_method":
            known[node] = operator.methodcaller(node.target, *args[1:], **kwargs)(args[0])
        elif node.op == "call_module":
            known[node] = attribute(module, node.target)(*args, **kwargs)
        elif isinstance(node.target, torch._ops.HigherOrderOperator) and node.target.name() in ("cond", "while_loop"):
            known[node] = run_control(node.target.name(), list(args))
        else:
            known[node] = node.target(*args, **kwargs)
    raise RuntimeError("the graph has no output")

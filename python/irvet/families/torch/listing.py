"""A program as Python code."""

from __future__ import annotations

import math
import operator
from typing import Any

import torch
from torch import fx

from .graphs import attribute, calls_of, names_in
from .program import Program, Value, mapped

MOST_SHOWN = 48


class Code(str):
    def __repr__(self) -> str:
        return str(self)


def number_code(number: Any) -> Any:
    if isinstance(number, complex):
        return Code(f"complex({number_code(number.real)!r}, {number_code(number.imag)!r})")
    if isinstance(number, float) and not math.isfinite(number):
        return Code(str(number).replace("inf", "torch.inf").replace("nan", "torch.nan"))
    return number


def shortest(number: float, dtype: Any) -> float:
    """With the fewest digits that give the same element."""
    tries = (float(f"{number:.{digits}g}") for digits in range(1, 18))
    return next((each for each in tries if torch.tensor(each, dtype=dtype).item() == number), number)


def tensor_code(tensor: Any, most: float = math.inf) -> Code:
    dtype = "" if tensor.dtype == torch.float32 else f", dtype={tensor.dtype}"
    if not tensor.numel() or tensor.numel() > most:
        return Code(f"torch.{'empty' if not tensor.numel() else 'rand'}({list(tensor.shape)}{dtype})")
    elements = mapped(tensor.tolist(), lambda number: shortest(number, tensor.dtype), float)
    return Code(f"torch.tensor({mapped(elements, number_code, (float, complex))}{dtype})")


def argument_code(argument: Any) -> str:
    argument = mapped(argument, number_code, (float, complex))
    argument = mapped(argument, lambda device: str(device), torch.device)
    return repr(mapped(argument, tensor_code, torch.Tensor))


def target_code(target: Any) -> str:
    if hasattr(target, "_schema"):
        name = str(getattr(target, "_op", target) if type(target).__name__.startswith("Edge") else target)
        return name.removesuffix(".default") if name.startswith("aten.") else f"torch.ops.{name}"
    name = getattr(target, "__name__", str(target))
    homes = {"operator": operator, "torch": torch, "torch.nn.functional": torch.nn.functional}
    return next((f"{path}.{name}" for path, home in homes.items() if getattr(home, name, None) is target), name)


def call_code(op: str, target: Any, args: list[Any], kwargs: dict[str, Any], exact: bool = False) -> str:
    listed = [*map(argument_code, args), *(f"{name}={argument_code(each)}" for name, each in kwargs.items())]
    if op == "call_method":
        return f"{listed[0]}.{target}({', '.join(listed[1:])})"
    if target is operator.getitem:
        return f"{listed[0]}[{listed[1]}]"
    name = target if op == "call_module" else target_code(target)
    return f"{name}{'.default' * (exact and name.count('.') == 1 and name.startswith('aten.'))}({', '.join(listed)})"


def function_code(program: Program, most: float = math.inf, exact: bool = True) -> list[str]:
    """Defines the weights, and `program`. Unless it is `exact`, default overloads are not named."""
    names = {value: Code(name) for value, name in names_in(program).items()}
    lines = [f"{names[value]} = {tensor_code(value.tensor, most)}" for value in program.values if value.is_weight]
    lines.append(f"def program({', '.join(names[value] for value in program.inputs())}):")
    for value in program.calls():
        args, kwargs = mapped([value.args, value.kwargs], names.__getitem__)
        lines.append(f"    {names[value]} = {call_code('call_function', value.target, args, kwargs, exact)}")
    return [
        *lines,
        f"    return {', '.join(names[value] for value in program.outputs)}{',' * (len(program.outputs) == 1)}",
    ]


def graph_code(program: Program, at_torch_level: bool) -> list[str]:
    """Defines `program` node by node, since tracing would write the calls in a way of its own."""
    names = {value: Code(name) for value, name in names_in(program).items()}
    lines = ["graph, held = torch.fx.Graph(), {}"]
    lines += [f"{names[value]} = graph.placeholder({str(names[value])!r})" for value in program.inputs()]
    fetched = set(program.inputs())

    def name_of(value: Value) -> Code:
        if value.is_weight and value not in fetched:
            fetched.add(value)
            name = repr(str(names[value]))
            lines.append(f"held[{name}], {names[value]} = {tensor_code(value.tensor)}, graph.get_attr({name})")
        return names[value]

    for value, (op, target, args, kwargs) in calls_of(program, at_torch_level).items():
        if op == "call_module":
            lines.append(f"held['m{names[value]}'] = make_module(*{argument_code(target)})")
        called = (
            repr(f"m{names[value]}")
            if op == "call_module"
            else repr(target)
            if op == "call_method"
            else target_code(target)
        )
        called += ".default" * (called.startswith("aten.") and called.count(".") == 1)
        rest = f", {argument_code(mapped(kwargs, name_of))}" if kwargs else ""
        lines.append(f"{names[value]} = graph.{op}({called}, ({argument_code(mapped(args, name_of))[1:-1]},){rest})")
    lines.append(f"graph.output(({', '.join(map(name_of, program.outputs))},))")
    return [*lines, "program = torch.fx.GraphModule(held, graph).eval()"]


def type_text(value: Any) -> str:
    return f"{str(value.dtype).removeprefix('torch.')}{list(value.shape)}" if isinstance(value, torch.Tensor) else ""


def graph_listing(module: Any) -> list[str]:
    names = {node: Code(node.name) for node in module.graph.nodes}
    names |= {node: Code(f"x{place}") for place, node in enumerate(module.graph.find_nodes(op="placeholder"))}
    lines = []
    for node in module.graph.nodes:
        args, kwargs = mapped([node.args, node.kwargs], names.get, fx.Node)
        if node.op == "output":
            lines.append(f"return {argument_code(args[0]).removeprefix('[').removesuffix(']')}")
        elif node.op == "get_attr" and isinstance(part := attribute(module, node.target), fx.GraphModule):
            lines += [f"def {node.name}:", *(f"    {line}" for line in graph_listing(part))]
        elif node.op == "get_attr":
            is_plain = type(part) in (torch.Tensor, torch.nn.Parameter) and part.layout == torch.strided
            lines.append(f"{node.name} = {tensor_code(part, MOST_SHOWN) if is_plain else type_text(part)}")
        elif node.op != "placeholder":
            target = f"nn.{attribute(module, node.target)!r}" if node.op == "call_module" else node.target
            lines.append(f"{node.name} = {call_code(node.op, target, args, kwargs)}")
    return lines


def program_listing(program: Program) -> list[str]:
    names = names_in(program)
    inputs = [
        f"{names[value]} = {tensor_code(value.tensor, MOST_SHOWN)}"
        + (f"  # with symbolic dims {list(value.symbolic)}" if value.symbolic else "")
        for value in program.inputs()
    ]
    calls = [line.strip().removesuffix(",") for line in function_code(program, MOST_SHOWN, False) if line[:4] != "def "]
    return [*inputs, *([f"# in a {program.control}:"] if program.control else []), *calls]

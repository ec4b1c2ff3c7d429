"""Reads from a pass's code which operators it looks for."""

from __future__ import annotations

import dis
import functools
import inspect
import re
from collections.abc import Iterable
from types import CodeType, ModuleType
from typing import Any

import torch
from torch._inductor.pattern_matcher import PatternEntry, PatternExpr, PatternMatcherPass

from .draft import Aim
from .idioms import idioms_for
from .planting import aten_overloads

MOST_VISITED = 400
SHORT_NAMES = {
    "conv": "conv1d conv2d",
    "bn": "batch_norm",
    **{"multiply": "mul", "subtract": "sub", "divide": "div", "negative": "neg", "negation": "neg"},
    "layernorm": "layer_norm",
    "sdpa": "scaled_dot_product_attention",
}
NO_OPERATORS = ("to", "size", "uniform", "values", "put", "empty", "set", "all", "any", "type", "norm", "copy")
NAMESPACES = (ModuleType, torch._ops._OpNamespace, torch._ops.OpOverloadPacket)
TORCH_LEVEL_HOMES = ("torch", "torch.functional", "torch.nn.functional", "torch._C._nn", "_operator")
# Passes call these for their own ends.
TOOLS = {
    "tensor",
    "equal",
    "empty",
    "zeros",
    "ones",
    "size",
    "all",
    "any",
    "item",
    "is_tensor",
    "result_type",
    "detach",
}


def entries_of(matcher: Any) -> list[Any]:
    return list({id(entry): entry for entries in matcher.patterns.values() for entry in entries}.values())


def example_of(entry: Any) -> tuple[Any, dict[str, Any]] | None:
    """What `register_replacement` was given."""
    if not hasattr(entry, "normalize_args"):
        return None
    held = inspect.getclosurevars(entry.extra_check).nonlocals
    return (held["search_fn"], held.get("scalar_workaround") or {}) if "search_fn" in held else None


class Reader:
    """Follows names from a pass to the functions, classes and tables that its own files define."""

    def __init__(self) -> None:
        self.aim = Aim()
        self.aten: dict[Any, None] = {}
        self.torch_level: dict[Any, None] = {}
        self.spellings: dict[str, None] = {}
        self.words: set[str] = set()
        self.homes: set[str] = set()
        self.visited: dict[int, Any] = {}
        # The edge operators that it names, less those of plain ATen.
        self.edge_lead = 0

    def add(self, function: Any, spelling: str) -> None:
        if spelling and getattr(function, "__name__", function) in TOOLS:
            return
        if ops := aten_overloads(function):
            (self.torch_level if spelling else self.aten).update(dict.fromkeys(ops))
            for op in ops if spelling else ():
                self.spellings[spelling] = None
                self.aim.own_spellings.setdefault(op, []).append(spelling)

    def read(self, thing: Any, is_root: bool = False) -> None:
        if id(thing) in self.visited or (len(self.visited) > MOST_VISITED and not is_root):
            return
        self.visited[id(thing)] = thing
        if type(thing).__name__.startswith("EdgeOp"):
            self.edge_lead += 2
            thing = getattr(thing, "_parent_overload_packet", None) if "Packet" in type(thing).__name__ else thing._op
        home = str(getattr(thing, "__module__", ""))
        if is_root:
            self.homes.add(home)
        if isinstance(thing, (torch._ops.OpOverload, torch._ops.OpOverloadPacket)):
            self.edge_lead -= 1
            self.add(thing, "")
        elif isinstance(thing, (PatternMatcherPass, PatternEntry, PatternExpr)):
            self.read_pattern(thing)
        elif isinstance(thing, (list, tuple, set, frozenset, dict)) or type(thing).__name__ == "OrderedSet":
            self.read_all(sorted(thing, key=str) if isinstance(thing, (set, frozenset)) else thing)
        elif isinstance(thing, functools.partial):
            self.read(thing.func, is_root)
            self.read_all([*thing.args, *thing.keywords.values()])
        elif inspect.isclass(thing) and home.startswith("torch.nn.modules"):
            self.add(thing, "module")
        elif callable(thing) and home in TORCH_LEVEL_HOMES:
            self.add(thing, "operator" if home == "_operator" else "functional" if ".nn" in home else "function")
        elif type(thing) in (int, float) and 1e-30 < abs(thing) < 1e9:
            self.aim.numbers.append(thing)
        elif home in self.homes or is_users(thing):
            self.read_definition(thing)

    def read_all(self, things: Iterable[Any]) -> None:
        for thing in things:
            self.read(thing)

    def read_pattern(self, thing: Any) -> None:
        if isinstance(thing, PatternMatcherPass):
            for entry in entries_of(thing):
                self.read(entry, is_root=True)
        elif isinstance(thing, PatternEntry):
            if example := example_of(thing):
                self.aim.examples.append(example)
            else:
                self.aim.patterns.append(thing.pattern)
            self.read(thing.pattern, is_root=True)
            self.read(getattr(thing, "handler", None), is_root=True)
        else:
            for function in getattr(thing, "fns", ()):
                self.add(function, "method") if isinstance(function, str) else self.read(function, is_root=True)
            parts = [getattr(thing, name, None) for name in ("args", "pattern", "inner_pattern", "outputs")]
            self.read_all(parts)

    def read_definition(self, thing: Any) -> None:
        thing = getattr(thing, "__func__", getattr(thing, "fget", thing))
        if inspect.isfunction(thing := inspect.unwrap(thing) if callable(thing) else thing):
            cells = dict(zip(thing.__code__.co_freevars, (cell.cell_contents for cell in thing.__closure__ or ())))
            self.read_code(thing.__code__, {**thing.__globals__, **cells})
        elif inspect.isclass(thing):
            for base in thing.__mro__:
                if (
                    base is thing
                    or is_users(base)
                    or base.__module__.rpartition(".")[0] == thing.__module__.rpartition(".")[0]
                ):
                    self.homes.add(base.__module__)
                    self.read_all(
                        getattr(each, "__func__", getattr(each, "fget", each)) for each in vars(base).values()
                    )
        elif not isinstance(thing, ModuleType):
            self.read(type(thing), is_root=True)
            self.read_all(getattr(thing, "__dict__", {}).values())

    def read_code(self, code: CodeType, names: dict[str, Any]) -> None:
        current: Any = None
        # With its locals too, since a function may call a namespace by a name of its own.
        names = dict(names)
        for step in dis.get_instructions(code):
            if step.opname in ("LOAD_ATTR", "LOAD_METHOD") and (
                isinstance(current, NAMESPACES) or is_edge_namespace(current)
            ):
                current = getattr(current, step.argval, None)
                continue
            self.read(current)
            if step.opname in ("STORE_FAST", "STORE_DEREF"):
                names[step.argval] = current
            name = step.argval[-1] if isinstance(step.argval, tuple) and "_FAST" in step.opname else step.argval
            current = names.get(name) if re.search("LOAD_(GLOBAL|DEREF|FAST)", step.opname) else None
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                self.read_code(constant, names)
            for each in constant if isinstance(constant, (tuple, frozenset)) else [constant]:
                self.words.add(each) if isinstance(each, str) else self.read(each)


def is_edge_namespace(thing: Any) -> bool:
    return type(thing).__module__.startswith("executorch.exir.dialects") and type(thing).__name__ != "EdgeOpOverload"


def is_users(thing: Any) -> bool:
    module = inspect.getmodule(thing if inspect.isclass(thing) or inspect.isroutine(thing) else type(thing))
    file = getattr(module, "__file__", None) or getattr(getattr(thing, "__code__", None), "co_filename", "/lib/python")
    return "/lib/python" not in str(file)


def operators_in(name: str) -> list[list[Any]]:
    """Those that the name of a pass has, such as `fuse_conv_bn` or `FuseAddRelu`."""
    words = re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())
    found = [
        [op for each in SHORT_NAMES.get(word, word).split() for op in aten_overloads(each)]
        for word in words
        if word not in NO_OPERATORS
    ]
    return [ops for ops in found if ops]


def read_aim(*roots: Any) -> Aim:
    """Its `spellings` are empty unless the code names more at the level of torch than of ATen."""
    reader = Reader()
    for root in roots:
        reader.read(root, is_root=True)
    if "call_method" in reader.words or reader.torch_level:
        for word in sorted(word for word in reader.words if word.isidentifier() and hasattr(torch.Tensor, word)):
            reader.add(word, "method")
    aim = reader.aim
    aim.is_for_edge = reader.edge_lead > 0
    aim.numbers = sorted(set(aim.numbers))
    aim.ops = list({**reader.aten, **({} if reader.aten else reader.torch_level)})
    aim.idioms = idioms_for({op.overloadpacket.__name__.removesuffix("_copy") for op in aim.ops})
    if reader.torch_level and not reader.aten:
        aim.spellings = [*reader.spellings, *reader.spellings, "keywords"]
        aim.weights = 0.9 if "module" in reader.spellings else 0
    return aim

"""MLIR's generic form, as a tool prints it with local scope: one operation a line."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

# docs/limits.md states them.
MOST_BYTES = 16 << 20
DEEPEST_REGION = 64

BRACKETS = re.compile(r'"(?:\\.|[^"\\])*"|->|>=|[<>()\[\]{},]')
OPERATION = re.compile(r'(?:(%[^=]*) = )?"([^"]+)"\(([^)]*)\)(?:\[[^\]]*\])?(.*)')
TENSOR = re.compile(r"tensor<((?:(?:\d+|\?)x)*)(.*)>")


class Unreadable(Exception):
    """The text is not in the generic form, or is past a limit."""


class Type(NamedTuple):
    # For anything but a ranked tensor, the whole type.
    element: str
    # None for what is no ranked tensor. A dim that is None is dynamic.
    shape: tuple[int | None, ...] | None = None

    def __str__(self) -> str:
        dims = "".join(f"{'?' if size is None else size}x" for size in self.shape or ())
        return self.element if self.shape is None else f"tensor<{dims}{self.element}>"


@dataclass(eq=False)
class Value:
    type: Type
    # What it held when the program was drawn.
    sample: Any = None


@dataclass(eq=False)
class Block:
    params: list[Value] = field(default_factory=list)
    ops: list[Op] = field(default_factory=list)


@dataclass(eq=False)
class Op:
    name: str
    operands: list[Value] = field(default_factory=list)
    results: list[Value] = field(default_factory=list)
    # Each as its text. A tool takes properties among the attributes too.
    attrs: dict[str, str] = field(default_factory=dict)
    regions: list[list[Block]] = field(default_factory=list)

    def walk(self) -> Iterator[Op]:
        """Itself, and all that it holds."""
        yield self
        for region in self.regions:
            for block in region:
                for op in block.ops:
                    yield from op.walk()

    def block(self, region: int = 0) -> Block:
        return self.regions[region][0]


def parts_of(text: str) -> list[str]:
    """Split at the commas that no bracket holds."""
    parts, depth, start = [], 0, 0
    for found in BRACKETS.finditer(text):
        mark = found[0]
        if mark == "," and depth == 0:
            parts.append(text[start : found.start()].strip())
            start = found.end()
        elif len(mark) == 1:
            depth += (mark in "<([{") - (mark in ">)]}")
    return [*parts, text[start:].strip()] if text.strip() else []


def bracketed(text: str) -> tuple[str, str]:
    """What the first bracket holds, and what follows it."""
    depth = 0
    for found in BRACKETS.finditer(text):
        if len(found[0]) == 1:
            depth += (found[0] in "<([{") - (found[0] in ">)]}")
        if depth == 0:
            return text[1 : found.start()], text[found.end() :].strip()
    raise Unreadable(f"a bracket is not closed in: {text[:60]}")


@functools.lru_cache(maxsize=4096)
def type_from(text: str) -> Type:
    found = TENSOR.fullmatch(text)
    if not found or found[2].startswith("*"):
        return Type(text)
    return Type(found[2], tuple(None if size == "?" else int(size) for size in found[1].split("x")[:-1]))


@functools.lru_cache(maxsize=4096)
def result_types(signature: str) -> tuple[Type, ...]:
    results = bracketed(signature)[1].removeprefix("->").strip()
    return tuple(map(type_from, parts_of(results[1:-1]) if results.startswith("(") else [results]))


def attrs_in(text: str) -> dict[str, str]:
    """Of properties and then attributes, either of which may be absent."""
    attrs = {}
    while text.startswith(("<{", "{")):
        inner, text = bracketed(text)
        for part in parts_of(inner[1:-1] if inner.startswith("{") else inner):
            name, _, value = part.partition(" = ")
            attrs[name] = value
    return attrs


cached_attrs_in = functools.lru_cache(maxsize=4096)(attrs_in)


class Parser:
    def __init__(self) -> None:
        self.root = Op("", regions=[[Block()]])
        # The operations whose regions are open, each with the names of its results.
        self.open: list[tuple[Op, str]] = [(self.root, "")]
        self.values: dict[str, Value] = {}

    def add_attrs(self, op: Op, text: str) -> None:
        op.attrs.update((cached_attrs_in if len(text) < 400 else attrs_in)(text.strip()))

    def finish(self, op: Op, names: str, rest: str) -> None:
        attrs, _, signature = rest.rpartition(" : (")
        self.add_attrs(op, attrs)
        op.results = [Value(each) for each in result_types("(" + signature)]
        spelled: list[str] = []
        for group in names.split(", ") if names else ():
            name, _, count = group.partition(":")
            spelled += [f"{name}#{place}" for place in range(min(int(count), len(op.results)))] if count else [name]
        self.values.update(zip(spelled, op.results))

    def read_label(self, line: str) -> None:
        listed = bracketed(line[line.index("(") :])[0] if "(" in line.partition("//")[0] else ""
        params = {name: Value(type_from(text)) for name, _, text in (part.partition(": ") for part in parts_of(listed))}
        self.values.update(params)
        self.open[-1][0].regions[-1].append(Block(list(params.values())))

    def read_operation(self, line: str) -> None:
        if not (found := OPERATION.fullmatch(line)):
            raise Unreadable(f"this is no operation in the generic form: {line[:60]}")
        names, name, operands, rest = found.groups("")
        op = Op(name, [self.values[each] for each in operands.split(", ") if each])
        region = self.open[-1][0].regions[-1]
        if not region:
            region.append(Block())
        region[-1].ops.append(op)
        if not rest.endswith(" ({"):
            return self.finish(op, names, rest)
        if len(self.open) > DEEPEST_REGION:
            raise Unreadable(f"its regions are nested more than {DEEPEST_REGION} deep")
        self.add_attrs(op, rest.removesuffix("({"))
        op.regions.append([])
        return self.open.append((op, names))

    def read(self, line: str) -> None:
        if line.startswith("^"):
            self.read_label(line)
        elif line == "}, {" and len(self.open) > 1:
            self.open[-1][0].regions.append([])
        elif line.startswith("})") and len(self.open) > 1:
            self.finish(*self.open.pop(), line[2:])
        elif line and not line.startswith("//"):
            self.read_operation(line)


def parse(text: str) -> list[Op]:
    """The operations of the module."""
    if len(text) > MOST_BYTES:
        raise Unreadable(f"it is larger than {MOST_BYTES >> 20} MB")
    parser = Parser()
    try:
        for line in text.partition("\n{-#")[0].split("\n"):
            parser.read(line.strip())
    except (KeyError, ValueError) as error:
        raise Unreadable(f"it has a name or a number that irvet cannot place: {error}") from error
    if len(parser.open) > 1:
        raise Unreadable("a region is not closed")
    ops = parser.root.block().ops
    is_module = len(ops) == 1 and ops[0].name == "builtin.module" and ops[0].regions
    return [op for block in ops[0].regions[0] for op in block.ops] if is_module else ops


def listed(values: list[Value]) -> str:
    return ", ".join(str(value.type) for value in values)


class Printer:
    def __init__(self) -> None:
        self.names: dict[Value, str] = {}
        self.lines: list[str] = []

    def define(self, value: Value) -> str:
        return self.names.setdefault(value, f"%{len(self.names)}")

    def write(self, op: Op, indent: str = "") -> None:
        results = "".join(f"{', '.join(map(self.define, op.results))} = " for _ in op.results[:1])
        head = f'{indent}{results}"{op.name}"({", ".join(self.names[each] for each in op.operands)})'
        attrs = ", ".join(f"{name} = {text}" if text else name for name, text in sorted(op.attrs.items()))
        tail = f"{f' {{{attrs}}}' if attrs else ''} : ({listed(op.operands)}) -> ({listed(op.results)})"
        for place, region in enumerate(op.regions):
            self.lines.append(f"{indent}}}, {{" if place else head + " ({")
            for number, block in enumerate(region):
                params = ", ".join(f"{self.define(each)}: {each.type}" for each in block.params)
                self.lines.append(f"{indent}^bb{number}({params}):")
                for inner in block.ops:
                    self.write(inner, indent + "  ")
        self.lines.append(f"{indent}}}){tail}" if op.regions else head + tail)


def printed(ops: list[Op]) -> str:
    printer = Printer()
    for op in ops:
        printer.write(op)
    return "\n".join(printer.lines) + "\n"


def copied(op: Op, known: dict[Value, Value]) -> Op:
    """`known` gets the copy of each value that it defines. Any other stands for itself."""

    def twins(values: list[Value]) -> list[Value]:
        known.update({value: Value(value.type, value.sample) for value in values})
        return [known[value] for value in values]

    operands = [known.get(each, each) for each in op.operands]
    regions = [
        [Block(twins(block.params), [copied(inner, known) for inner in block.ops]) for block in region]
        for region in op.regions
    ]
    return Op(op.name, operands, twins(op.results), dict(op.attrs), regions)

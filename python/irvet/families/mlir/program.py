"""A module, with the function that is tested and what irvet knows of its inputs."""

from __future__ import annotations

import contextlib
import functools
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...targets.adapter import Untranslatable
from ..own.outline import Step
from . import meaning
from .attributes import constant
from .meaning.defined import DEFINED
from .syntax import Block, Op, Unreadable, Value, listed, parse, printed

__all__ = ["meaning"]

# The first line of a program that irvet has written.
NOTES = "// irvet: "
CONSTANTS = ("stablehlo.constant", "tosa.const", "tosa.const_shape", "arith.constant")
# A tool writes these whether or not it was given them.
IMPLIED = re.compile(
    r"function_type=.*|.*memoized.*|.*<none>|.*<PROPAGATE>|.*=false|cast=.*<cast_signed>|sym_visibility=.*|enzymexla.*"
)
# They only hold, carry or end what matters.
UNLISTED = (*CONSTANTS, "tensor.empty", "func.func", "return", "yield")


def constant_name(op: Op) -> str:
    return "values" if op.name.startswith("tosa") else "value"


@dataclass(eq=False)
class Program:
    # In the generic form, without the notes.
    body: str
    # The shape of each input, if some dim is dynamic and these are known to fit.
    sizes: list[list[int]] | None = None
    # Whether it is a user's file, or is being shrunk. It is then run on more inputs.
    is_given: bool = False
    is_shrunk: bool = False
    # What the tool's verifier says of it.
    fault: str | None = None
    # The pass that made it.
    maker: str = ""
    parsed: list[Op] | None = field(default=None, repr=False)
    digests: dict[Value, int] = field(default_factory=dict, repr=False)

    @functools.cached_property
    def ops(self) -> list[Op]:
        try:
            return self.parsed or parse(self.body)
        except Unreadable as error:
            raise Untranslatable(str(error)) from error

    @functools.cached_property
    def functions(self) -> list[Op]:
        return [op for op in self.ops if "function_type" in op.attrs and op.regions and op.regions[0]]

    @functools.cached_property
    def entries(self) -> list[Op]:
        """The functions that can be called from outside."""
        public = [op for op in self.functions if op.attrs.get("sym_visibility", '"public"') == '"public"']
        return public or [op for op in self.functions if op.attrs["sym_name"] == '"main"'] or self.functions

    @functools.cached_property
    def content(self) -> str:
        """With names of irvet's own."""
        return printed(self.ops)

    @functools.cached_property
    def dataflow(self) -> list[int]:
        """The same for two texts that differ only in names, in order, and in how attributes are written."""
        return [digest_of(op, self.digests, 0) for op in self.ops]

    def digests_of(self, values: Sequence[Value]) -> list[int]:
        """Values of two programs that have one digest are computed alike from the inputs."""
        return [self.digests[value] for value in values] if self.dataflow else []

    @property
    def text(self) -> str:
        notes = {"sizes": self.sizes, "shrunk": self.is_shrunk, **({"defined": DEFINED.texts} if DEFINED.texts else {})}
        return f"{NOTES}{json.dumps(notes)}\n{self.body}"

    def walk(self) -> Iterator[Op]:
        return (inner for op in self.ops for inner in op.walk())


@functools.lru_cache(maxsize=4096)
def plain_attribute(text: str) -> Any:
    with contextlib.suppress(Untranslatable, ValueError):
        if text.startswith("dense<") or re.fullmatch(r"[-+\w.]+ : \w+", text):
            return constant(text).tobytes(), constant(text).shape
    text = re.sub(r"(d\d+) \+ (d\d+)(?=[,)])", lambda found: " + ".join(sorted(found.groups())), text)
    return re.sub(r" : i64|(, )?index_vector_dim = 0", "", text)


@functools.lru_cache(maxsize=4096)
def digest_of_attrs(*attrs: tuple[str, str]) -> int:
    return hash(
        frozenset((name, plain_attribute(text)) for name, text in attrs if not IMPLIED.fullmatch(f"{name}={text}"))
    )


def digest_of(op: Op, known: dict[Value, int], depth: int) -> int:
    blocks = []
    for block in (block for region in op.regions for block in region):
        known |= {param: hash((depth, place, param.type)) for place, param in enumerate(block.params)}
        blocks.append(tuple(sorted([digest_of(each, known, depth + 1) for each in block.ops])))
    attrs = digest_of_attrs(*op.attrs.items())
    operands, types = tuple(map(known.get, op.operands)), tuple([each.type for each in op.results])
    digest = hash((op.name, attrs, operands, types, tuple(blocks)))
    known |= {value: hash((digest, place)) for place, value in enumerate(op.results)}
    return digest


def program_from(text: str) -> Program:
    """Of text that irvet has written."""
    first, _, body = text.partition("\n")
    notes = json.loads(first.removeprefix(NOTES))
    # So a finding replays without its files, unless others are given.
    for definitions in () if DEFINED.texts else notes.get("defined", ()):
        DEFINED.add(definitions)
    return Program(body, notes["sizes"], is_shrunk=notes["shrunk"])


def function_of(params: list[Value], ops: list[Op], outputs: list[Value]) -> Op:
    attrs = {"function_type": f"({listed(params)}) -> ({listed(outputs)})", "sym_name": '"main"'}
    return Op("func.func", attrs=attrs, regions=[[Block(params, [*ops, Op("func.return", outputs)])]])


def value_marks(value: Value) -> Iterator[str]:
    kind = value.type
    if kind.element not in ("f32", "i32", "index") and "<" not in kind.element:
        yield kind.element
    for size, mark in ((None, "a dynamic dim"), (0, "an empty tensor")):
        if size in (kind.shape or ()):
            yield mark


def steps_of(program: Program) -> list[Step]:
    steps: list[Any] = []
    constants = {value for op in program.walk() if op.name in CONSTANTS for value in op.results}
    for op in program.walk():
        if not op.name.endswith(UNLISTED):
            marks = {
                mark for value in op.operands + op.results if value not in constants for mark in value_marks(value)
            }
            marks |= {"a constant" for value in op.operands[:2] if value in constants}
            steps.append((op.name, marks))
    return steps

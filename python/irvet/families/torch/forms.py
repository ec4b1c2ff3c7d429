"""A program in one of the forms that passes take or give, and the way from one form to another."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import fx
from torch._decomp import core_aten_decompositions
from torch._inductor.decomposition import select_decomp_table

from ...targets.adapter import Untranslatable
from ..hosted import first_line
from . import dialects
from .graphs import content_of, duplicate, graph_of, run_graph
from .program import Program
from .recording import Fakes, record
from .snippets import Snippet


@dataclass(frozen=True, eq=False)
class Dialect:
    name: str
    summary: str
    # An expression over `program`, `inputs`, `symbolic` and `fakes`, or else over the `gm` of the base.
    convert: Snippet
    # Gives nearly the same GraphModule from a function and its inputs, quickly.
    rehearse: Callable[[Any, Sequence[Any]], Any] | None = None
    base: Dialect | None = None
    # Whether a graph in it has the program's own calls, and not those that tracing finds.
    is_as_written: bool = False

    def lineage(self) -> list[Dialect]:
        return [*(self.base.lineage() if self.base else []), self]


@dataclass(eq=False)
class Form:
    # None for a user's file that is no Program.
    program: Program | None
    examples: Sequence[Any]
    # A GraphModule, an ExportedProgram, or anything else that can be called on the inputs.
    subject: Any
    dialect: Dialect | None = None
    # Whether its inputs come from outside, as those of a user's file do. irvet then lifts it if it can.
    names: Sequence[str] | None = None
    symbolic: Sequence[Sequence[int]] = ()
    # The fake inputs that it was traced on, if they have symbols.
    fakes: Sequence[Any] = field(default=(), repr=False)
    # Of a pass's result. Whether it is also run on inputs that look for a difference, and whether it may be as eager is
    # in f64, where that differs from eager in the program's own dtypes.
    is_searched: bool = False
    has_wide_reference: bool = False

    @functools.cached_property
    def module(self) -> Any:
        subject = self.subject.exported_program() if hasattr(self.subject, "exported_program") else self.subject
        return subject.module(check_guards=False) if isinstance(subject, torch.export.ExportedProgram) else subject

    @functools.cached_property
    def content(self) -> str:
        return content_of(self.module) if isinstance(self.module, fx.GraphModule) else str(self.module.text)

    def __call__(self, *inputs: Any) -> Any:
        return run_graph(self.module, *inputs) if isinstance(self.module, fx.GraphModule) else self.module(*inputs)

    def holding(self, subject: Any, **fields: Any) -> Form:
        return replace(self, subject=subject, **fields)


def form_of(program: Program) -> Form:
    symbolic = [value.symbolic for value in program.inputs()] if program.is_symbolic() else ()
    return Form(program, program.examples(), program, symbolic=symbolic)


@functools.cache
def core_table() -> dict[Any, Any]:
    return dict(core_aten_decompositions().items())


def rehearsal_with(table: Callable[[], Any]) -> Callable[[Any, Sequence[Any]], Any]:
    return lambda function, inputs: record(torch.func.functionalize(function), inputs, table())


rehearsed_core = rehearsal_with(core_table)


def ours(code: str) -> Snippet:
    return Snippet(code, dialects.__name__)


TORCH = Dialect(
    "torch-level",
    "Calls of torch's functions, methods and modules, as Dynamo or symbolic_trace writes them",
    ours("with_metadata(program, fakes)"),
    is_as_written=True,
)
ATEN = replace(TORCH, name="aten", summary="Any ATen calls, composite and in-place ones too")
CORE = Dialect("core-aten", "Functional calls of the core ATen set", ours("core_aten(program, fakes)"), rehearsed_core)
INDUCTOR = Dialect(
    "inductor-aten",
    "Functional ATen after Inductor's decompositions",
    ours("as_inductor_gets_it(program, fakes)"),
    rehearsal_with(functools.cache(select_decomp_table)),
)
EXPORTED = Dialect("exported", "An ExportedProgram of any ATen calls", ours("exported(program, inputs, symbolic)"))
TRACED = Dialect("traced", "ATen as make_fx finds it, with its writes", ours("traced(program, fakes)"), record)


def as_written(form: Form, dialect: Dialect, rehearses: bool) -> Any:
    assert form.program is not None
    module, nodes = graph_of(form.program, dialect is TORCH)
    if not rehearses:
        return dialects.with_metadata(module, form.fakes)
    fakes = Fakes()
    for value, node in nodes.items():
        fakes.describe(node, value.result)
        node.meta["example_value"] = node.meta["val"]
    return module


def first_conversion(form: Form, dialect: Dialect, rehearses: bool) -> Any:
    control = form.program.control if form.program and form.subject is form.program else ""
    rehearses = rehearses and not control and not form.symbolic
    if rehearses and dialect.rehearse:
        return dialect.rehearse(form, form.examples)
    if not (rehearses and dialect.is_as_written):
        form.fakes = dialects.fakes_of(form.examples, form.symbolic)
    function = getattr(dialects, "in_" + control)(form.subject) if control else form.module
    if dialect.is_as_written and form.subject is form.program and not control:
        return as_written(form, dialect, rehearses)
    if dialect.is_as_written:
        function = dialects.traced(function, form.fakes) if control else duplicate(function)
    return dialect.convert.evaluate(program=function, inputs=form.examples, symbolic=form.symbolic, fakes=form.fakes)


def converted(form: Form, dialect: Dialect, rehearses: bool) -> Form:
    """A graph that has passed through the dialect stays as it is."""
    done = form.dialect.lineage() if form.dialect else []
    if dialect in done:
        return form
    form = replace(form)
    try:
        for step in dialect.lineage():
            if step.base is None and step not in done:
                form = form.holding(first_conversion(form, step, rehearses))
            elif step not in done:
                form = form.holding(step.convert.transform(duplicate(form.subject)))
    except Exception as error:
        raise Untranslatable(f"PyTorch cannot make {dialect.name} of the program: {first_line(error)}") from error
    form.dialect = dialect
    return form

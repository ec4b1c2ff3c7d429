"""Writes the `repro.py` of a finding, which needs only torch."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import Any

from ...repro.excerpt import Excerpt, excerpt
from ...repro.script import as_comment
from ..own.adapter import Failure
from ..own.values import Sighting
from . import dialects, spelling
from .forms import TORCH, Dialect, Form
from .listing import function_code, graph_code, tensor_code
from .passes import TorchPass
from .program import Program
from .snippets import rewritten

PREAMBLE = """\
import operator
import os
import sys
import warnings

import torch

aten = torch.ops.aten
torch.set_grad_enabled(False)
warnings.simplefilter("ignore")
sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(2))"""

OBSERVE = """\
def observe(function):
    copies = [tensor.clone() for tensor in {inputs}]
    function = function.exported_program() if hasattr(function, "exported_program") else function
    function = function.module() if isinstance(function, torch.export.ExportedProgram) else function
    return [torch.as_tensor(each) for each in torch.utils._pytree.tree_leaves(function(*copies))], copies"""

MAIN = """\
results, copies = observe({before})
try:
    gm = {call}
{check}
except Exception as error:
    sys.exit(f"{{type(error).__name__}}: {{error}}")
print("the bug is not there")"""

RUN = "new_results, new_copies = observe(gm)"
SAME_TYPES = """\
was, now = ([(each.dtype, each.shape) for each in side] for side in (results, new_results))
assert was == now, f"the results were {was}, and are now {now}\""""
SAME_ELEMENT = """\
was, now = {part}[{index}][{at}], new_{part}[{index}][{at}]
is_rounded = was.is_floating_point() or was.is_complex()
assert torch.isclose(now, was, 0, {allowed!r}, True) if is_rounded else now == was, f"{{was}} became {{now}}\""""
NOT_SHARED = """\
homes = [each.untyped_storage().data_ptr() for each in [*new_copies, *new_results]]
assert homes[{}] != homes[{}], "they share memory\""""


def check_lines(broken: str, seen: Sighting | None) -> str:
    if broken in ("no-crash", "terminates"):
        return ""
    if broken == "well-formed":
        return "gm.graph.lint()"
    if seen is not None and seen.at is not None:
        index, at, allowed = seen.at
        part = "copies" if broken == "same-mutation" else "results"
        is_sharing = broken == "same-aliasing"
        return f"{RUN}\n" + (
            NOT_SHARED.format(*at)
            if is_sharing
            else SAME_ELEMENT.format(part=part, index=index, at=at, allowed=allowed)
        )
    if broken in ("same-values", "same-specials"):
        return f"{RUN}\ntorch.testing.assert_close(new_results, results, equal_nan=True)"
    return f"{RUN}\n{SAME_TYPES}"


def without_types(definition: str) -> str:
    tree = ast.parse(definition)
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            node.returns = None
        elif isinstance(node, ast.arg):
            node.annotation = None
    return ast.unparse(tree).replace("\n\n", "\n")


def program_source(program: Program, dialect: Dialect | None) -> tuple[Excerpt, list[str]]:
    first = dialect.lineage()[0] if dialect else None
    if first and first.is_as_written and not program.control:
        lines = graph_code(program, first is TORCH)
        return excerpt(spelling.__name__, *["make_module"] * any("make_module" in line for line in lines)), lines
    lines = function_code(program)
    if not program.control:
        return Excerpt([], []), lines
    lines.append(f"program = in_{program.control}(program)")
    if first and first.is_as_written:
        lines.append("program = traced(program, fakes)")
    return excerpt(dialects.__name__, f"in_{program.control}", "traced"), lines


def conversion_source(dialect: Dialect | None) -> tuple[Excerpt, list[str]]:
    needed, lines = Excerpt([], []), [] if dialect else ["gm = program"]
    for step in dialect.lineage() if dialect else ():
        needed += step.convert.source() + excerpt(rewritten.__module__, *["rewritten"] * bool(step.base))
        lines.append(f"gm = {step.convert.transform_code() if step.base else step.convert.code}")
    return needed, lines


def repro_script(
    heading: str, failure: Failure, original: Form, a_pass: TorchPass, seen: Sighting | None, inputs: Sequence[Any]
) -> str:
    assert original.program is not None
    of_program, program = program_source(original.program, a_pass.dialect)
    of_conversion, conversion = conversion_source(a_pass.dialect)
    of_pass, call = a_pass.script()
    before, notes = "gm", ["Exits 1 while the bug is there, 0 once it is fixed, and 2 if this script cannot tell."]
    if not call:
        return ""
    if a_pass.usual and a_pass.usual.code:
        of_pass += a_pass.usual.source()
        call = f'{a_pass.usual.code} if "--usual" in sys.argv else {call}'
        before = 'program if "--usual" in sys.argv else gm'
        notes.append(f"With --usual it tries {a_pass.usual.code} in place of the pass alone.")
    setup = [
        f"inputs = [{', '.join(map(tensor_code, original.examples))}]",
        f"symbolic = {[*map(list, original.symbolic)]}",
    ]
    setup.append("fakes = fakes_of(inputs, symbolic)")
    if inputs is not original.examples:
        setup.append(f"others = [{', '.join(map(tensor_code, inputs))}]")
    needed = excerpt(dialects.__name__, "fakes_of") + of_program + of_conversion + of_pass
    unneeded = {
        *PREAMBLE.splitlines(),
        "from typing import Any",
        *(each for each in needed.imports if "collections.abc" in each),
    }
    check = "\n".join(f"    {line}" for line in check_lines(failure.property, seen).splitlines())
    parts = [
        "\n".join(["#!/usr/bin/env python3\n#", as_comment(heading), "#", *map(as_comment, notes), PREAMBLE]),
        "\n".join(sorted(set(needed.imports) - unneeded)),
        *map(without_types, needed.definitions),
        OBSERVE.format(inputs="inputs" if inputs is original.examples else "others"),
        "\n".join([*setup, *program]),
        "\n".join([*conversion, MAIN.format(before=before, call=call, check=check).replace("\n\n", "\n")]),
    ]
    return "\n\n".join(parts) + "\n"

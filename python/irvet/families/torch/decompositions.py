"""Each operator of the two decomposition tables, as a pass."""

from __future__ import annotations

import functools
import traceback
from collections.abc import Iterator
from typing import Any

import torch
from torch._decomp import core_aten_decompositions
from torch._inductor.decomposition import select_decomp_table

from ...repro.excerpt import Excerpt
from ...targets.adapter import PassSpec, Untranslatable
from ..hosted import first_line
from .dialects import exported, fakes_of, traced
from .drawing.programs import is_backward
from .drawing.screening import Screen
from .forms import Form
from .passes import TorchPass
from .recording import record
from .replacing import Replaced, Replacing, aim_at, by_operator, spec_for
from .snippets import Snippet

__all__ = ["core_aten_decompositions", "exported", "select_decomp_table", "torch"]

TABLES = {
    "core": ("core_aten_decompositions()", "exported(program, inputs).run_decompositions().module()"),
    "inductor": ("select_decomp_table()", "torch.compile(program)"),
}
# Their entries stand for the C++ code that eager runs too.
EAGERS_OWN = ("torch._export.utils", "torch._ops")


def decomposed(program: Any, fakes: Any, table: Any, packet: Any) -> Any:
    def replaced(*inputs: Any) -> Any:
        with Replacing({op: table[op] for op in packet.op_overloads() if op in table}):
            return program(*inputs)

    return traced(replaced, fakes)


def is_a_refusal(error: BaseException) -> bool:
    """Whether it is a check of the decomposition's own, and not a call that it made, or a slip."""
    frames = traceback.extract_tb(error.__traceback__)
    if type(error).__module__.startswith(("torch.fx.experimental", "torch._subclasses")):
        return True
    names = [frame.name for frame in frames]
    within = names[names.index("__torch_function__") :] if "__torch_function__" in names else names
    return "__torch_dispatch__" not in within and (frames[-1].line or "").startswith(("raise", "assert"))


class Decomposition(TorchPass):
    def __init__(self, spec: PassSpec, kind: str, table: dict[Any, Any], entries: dict[Any, Any]) -> None:
        super().__init__(spec, None, functools.partial(aim_at, entries, 0.2))
        self.table, self.entries = table, entries
        self.packet = next(iter(entries)).overloadpacket
        self.table_code, usual = TABLES[kind]
        self.usual = Snippet(usual, __name__)
        self.screen = Screen(self.run_directly, 1 if is_backward(next(iter(entries))) else 6, 4)

    def run_directly(self, program: Any, *inputs: Any) -> Any:
        try:
            with Replacing(self.entries):
                return program(*inputs)
        except Exception as error:
            if is_a_refusal(error):
                raise Untranslatable(first_line(error)) from error
            raise

    def run(self, form: Form, rehearses: bool) -> Form:
        replaced = Replaced(form, self.entries, f"{form.content} with {self.spec.name}")
        try:
            if not replaced.has_replaced():
                return form
            if rehearses:
                return form.holding(replaced, has_wide_reference=True)
        except Exception:
            pass
        try:
            result = decomposed(form, fakes_of(form.examples), self.entries, self.packet)
            return form.holding(result, has_wide_reference=True)
        except Exception as error:
            if is_a_refusal(error):
                raise Untranslatable(f"it refuses these operands: {first_line(error)}") from error
            raise

    def stock_result(self, given: Form) -> Form | None:
        """The rest of the table may mend what one entry leaves."""
        return given.holding(record(given, given.examples, self.table), has_wide_reference=True)

    def script(self) -> tuple[Excerpt, str]:
        call = Snippet(f"decomposed(gm, fakes, {self.table_code}, torch.ops.{self.packet})", __name__)
        return call.source(), call.code


def is_written_in_python(entry: Any) -> bool:
    return not str(getattr(getattr(entry, "func", entry), "__module__", "")).startswith(EAGERS_OWN)


def decompositions() -> Iterator[Decomposition]:
    tables = {kind: dict(Snippet(code, __name__).evaluate().items()) for kind, (code, _) in TABLES.items()}
    for kind, table in tables.items():
        for name, entries in by_operator(
            {op: each for op, each in table.items() if is_written_in_python(each)}
        ).items():
            spec = spec_for(f"{kind}-decomposition.{name}", entries, f"The decomposition of aten.{name}")
            first = next(iter(entries))
            is_in_both = all(other.get(op) is entry for other in tables.values() for op, entry in entries.items())
            # Functionalization leaves few in-place calls, and a gradient's operands vary little.
            spec.cost *= (7 if is_in_both else 3.5) * (8 if first._schema.is_mutable or is_backward(first) else 1)
            yield Decomposition(spec, kind, table, entries)

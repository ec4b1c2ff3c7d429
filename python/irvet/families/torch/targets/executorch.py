"""ExecuTorch: `to_edge`, and each graph pass of the installed release that takes no settings."""

from __future__ import annotations

import contextlib
import copy
import functools
import importlib
import importlib.metadata
import inspect
import pkgutil
import re
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from executorch import exir
from executorch.exir.dialects._ops import ops as edge_ops
from executorch.exir.dialects.edge._ops import EdgeOpOverload
from executorch.exir.program import _program
from executorch.exir.verification.verifier import EXIRATenDialectVerifierBase

from ....repro.excerpt import Excerpt
from ....targets.adapter import PassSpec
from ..adapter import VERSION, TorchAdapter, quieten
from ..dialects import exported
from ..drawing.draft import Aim
from ..drawing.mentions import read_aim
from ..forms import Dialect, Form, rehearsed_core
from ..graphs import duplicate
from ..passes import TorchPass, aim_with
from ..recording import is_composite, record, record_metadata
from ..snippets import Snippet
from ..stand_in import stand_in_for, with_constants_of

__all__ = ["exported"]

SUMMARY = "ExecuTorch's to_edge and its graph passes"
PACKAGES = "executorch==1.6.0"
HOMES = ("executorch.backends.transforms", "executorch.exir.passes")
# They plan memory or devices, change the interface, or are parts of other passes.
NOT_REWRITES = re.compile(
    "Interface|Branches|Memory|Spec|Device|Debug|Shape|Quant|I64toI32|Rank0|Backend|ViewCopyWithView|Scratch|"
    "^PropagateViewCopyPermutePass|DimOrder|ChannelsLast|Placeholders|OpReplace|ViewCopyBase|AtenToDialect|Asserts|EmptyLike"
)
# A view becomes a copy, and a copy may be dropped. The memory planner then settles what is shared.
WAIVED = ["same-aliasing"]


def to_edge(program: Any) -> Any:
    return exir.to_edge(program, compile_config=exir.EdgeCompileConfig(_check_ir_validity=False))


def needed_by(kind: Any) -> list[str]:
    params = inspect.signature(kind).parameters.values()
    return [each.name for each in params if each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD]


class BetweenStages(EXIRATenDialectVerifierBase):  # type: ignore[misc]
    """Until the last pass of `to_edge`, a graph may have operators of both ATen and the edge dialect."""

    dialect = "BETWEEN_STAGES"

    def allowed_op_types(self) -> tuple[Any, ...]:
        return (*super().allowed_op_types(), EdgeOpOverload)


def transformed(subject: Any, kind: Any) -> Any:
    subject = copy.deepcopy(subject)
    if isinstance(subject, torch.export.ExportedProgram):
        # As in `to_edge`, a pass may leave tensors in the graph, which are lifted after it.
        a_pass = kind(subject) if needed_by(kind) else kind()
        result = _program._transform(subject, a_pass, override_verifiers=[BetweenStages])
        return _program.lift_constant_tensor_pass(result)
    return subject.transform([kind(subject.exported_program()) if needed_by(kind) else kind()])


def rehearsed_copies(function: Any, inputs: Sequence[Any], namespace: Any = torch.ops.aten) -> Any:
    module = rehearsed_core(function, inputs)
    for node in module.graph.nodes:
        if isinstance(node.target, torch._ops.OpOverload):
            name = node.target.overloadpacket.__name__ + "_copy" * node.target.is_view
            node.target = getattr(getattr(namespace, name), node.target._overloadname)
    # A view of a copy has other strides, so the metadata is made anew.
    return record_metadata(module, inputs)


def rehearsed_functional(function: Any, inputs: Sequence[Any]) -> Any:
    """A program for these targets writes to nothing."""
    return record(function, inputs, kept=None)


def copying(program: Any) -> Any:
    return _program._transform(program.run_decompositions(), _program.ReplaceViewOpsWithViewCopyOpsPass())


def code(text: str) -> Snippet:
    return Snippet(text, __name__)


CORE = Dialect("exported-core", "", code("exported(program, inputs).run_decompositions()"), rehearsed_core)
EDGE = Dialect(
    "edge",
    "ExecuTorch's edge dialect",
    code("to_edge(exported(program, inputs))"),
    functools.partial(rehearsed_copies, namespace=edge_ops.edge.aten),
)
# The stages before it, for the passes that name ATen's own operators.
COPYING = Dialect("exported-copies", "", code("copying(exported(program, inputs))"), rehearsed_copies)
WHOLE = Dialect("exported-whole", "", code("exported(program, inputs).run_decompositions({})"), rehearsed_functional)


class ToEdge(TorchPass):
    usual = code("to_edge(exported(program, inputs))")

    def run(self, form: Form, rehearses: bool) -> Form:
        if isinstance(form.subject, torch.export.ExportedProgram):
            return form.holding(to_edge(copy.deepcopy(form.subject)))
        module = duplicate(form.subject)
        first, _ = _program._get_aten_to_edge_passes(exir.EdgeCompileConfig())
        for each in [_program.ReplaceViewOpsWithViewCopyOpsPass(), *first]:
            module = each(module).graph_module
        return form.holding(module)

    def script(self) -> tuple[Excerpt, str]:
        return code("to_edge(gm)").source(), "to_edge(gm)"


def dialect_for(aim: Aim) -> Dialect:
    """A composite operator is gone by the time of the edge dialect, and so is a view."""
    is_whole = any(is_composite(op) and "attention" in op.name() for op in aim.ops)
    if aim.is_for_edge and not is_whole:
        return EDGE
    copies = sum(bool(re.fullmatch("[^_].*_copy", op.overloadpacket.__name__)) for op in aim.ops)
    early = sum(op.is_view or is_composite(op) for op in aim.ops)
    return WHOLE if is_whole or not aim.ops or early > copies else COPYING


class StagePass(TorchPass):
    def __init__(self, kind: Any) -> None:
        spec = PassSpec(kind.__name__, (kind.__doc__ or "").strip().partition("\n")[0], waives=WAIVED)
        self.kind = kind
        self.needs_a_program = bool(needed_by(kind)) or "ExportedProgram" in str(kind.__mro__)
        aim = read_aim(kind)
        dialect, weights = dialect_for(aim), 0.9 if self.needs_a_program else 0
        super().__init__(spec, dialect, aim_with(lambda: with_views(aim), traces=0, writes=False, weights=weights))

    def run(self, form: Form, rehearses: bool) -> Form:
        if not isinstance(form.subject, torch.fx.GraphModule):
            return form.holding(transformed(form.subject, self.kind))
        module = duplicate(form.subject)
        if not self.needs_a_program:
            result = self.kind()(module)
            return form.holding(result.graph_module) if result and result.modified else form
        program = stand_in_for(module)
        result = self.kind(program)(program.graph_module) if needed_by(self.kind) else self.kind()(program)
        if not (result and result.modified):
            return form
        program = getattr(result, "exported_program", program)
        return form.holding(with_constants_of(program, getattr(result, "graph_module", program.graph_module)))

    def script(self) -> tuple[Excerpt, str]:
        call = code(f"transformed(gm, {self.kind.__name__})")
        return call.source() + Excerpt([f"from {self.kind.__module__} import {self.kind.__name__}"], []), call.code


def with_views(aim: Aim) -> Aim:
    """With the view for each copy that it names, since users write those."""
    aim.ops = [op for op in aim.ops if op.namespace == "aten"]
    views = [getattr(torch.ops.aten, op.overloadpacket.__name__.removesuffix("_copy"), None) for op in aim.ops]
    aim.ops = [
        getattr(view, op._overloadname, op) if "_to_" not in op.name() else op for view, op in zip(views, aim.ops)
    ]
    aim.spellings = ()
    return aim


def pass_classes() -> Iterator[Any]:
    for home in HOMES:
        for found in pkgutil.iter_modules(importlib.import_module(home).__path__):
            with contextlib.suppress(ImportError):
                module = importlib.import_module(f"{home}.{found.name}")
                for kind in vars(module).values():
                    if inspect.isclass(kind) and kind.__module__ == module.__name__ and is_a_rewrite(kind):
                        yield kind


def is_a_rewrite(kind: Any) -> bool:
    if (
        not hasattr(kind, "call")
        or inspect.isabstract(kind)
        or kind.__name__[0] == "_"
        or NOT_REWRITES.search(kind.__name__)
    ):
        return False
    in_to_edge = [*exir.passes.base_pre_op_replace_passes, _program.RemoveMixedTypeOperators()]
    return set(needed_by(kind)) <= {"exported_program"} and kind not in map(type, in_to_edge)


def open_target(name: str) -> TorchAdapter:
    quieten()
    whole = ToEdge(
        PassSpec("to_edge", "From core ATen to the edge dialect", waives=WAIVED, cost=0.4),
        CORE,
        lambda: Aim(traces=0, writes=False),
    )
    version = f"ExecuTorch {importlib.metadata.version('executorch')} with {VERSION}"
    return TorchAdapter(__name__, version, [whole, *map(StagePass, pass_classes())], ["to_edge"])

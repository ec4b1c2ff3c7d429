"""A user's passes on FX graphs."""

from __future__ import annotations

import copy
import importlib
import inspect
from typing import Any

import torch
from torch import fx
from torch._inductor.custom_graph_pass import CustomGraphPass
from torch._inductor.pattern_matcher import PatternMatcherPass

from ...repro.excerpt import Excerpt, excerpt
from ...targets.adapter import Failed, PassSpec, UsageError
from ...targets.declared import Predicates
from ...targets.user_file import UserPasses
from . import function_of
from .adapter import USERS_DIALECTS, VERSION, TorchAdapter, quieten
from .drawing.draft import Aim
from .drawing.mentions import operators_in, read_aim
from .forms import ATEN, EXPORTED, TORCH, Dialect, Form
from .graphs import duplicate
from .inductor import TIDIED
from .passes import TorchPass
from .snippets import Snippet, rewritten
from .spelling import SPELLINGS

# The rest are generated in irvet's IR, and judged by its evaluator.
OWN_SHARE = 0.9
EXPORTED_NAMES = ("ep", "program", "exported", "exported_program")


def call_pass(a_pass: Any, subject: Any, takes: str, inputs: Any) -> Any:
    """It may work in place, and may give a graph, a module, a program or a PassResult."""
    a_pass = a_pass() if isinstance(a_pass, type) else a_pass
    arguments = [
        subject.graph if takes.startswith("graph") else subject,
        *([list(inputs)] if "inputs" in takes else []),
    ]
    result = a_pass(*arguments) if callable(a_pass) else a_pass.apply(*arguments)
    result = result[0] if isinstance(result, tuple) else getattr(result, "exported_program", result)
    if isinstance(result, fx.Graph) and result is not subject.graph:
        return fx.GraphModule(subject, result)
    if result is None or isinstance(result, (int, fx.Graph)):
        result = subject
    if isinstance(result, (fx.GraphModule, torch.export.ExportedProgram)):
        getattr(result, "graph_module", result).recompile()
    return result


def what_it_takes(a_pass: Any) -> str:
    """`graph`, `module` or `program`, and then `inputs` if it takes example inputs too."""
    if isinstance(a_pass, PatternMatcherPass):
        return "graph"
    is_an_object = not inspect.isroutine(a_pass) and not hasattr(a_pass, "func")
    params = inspect.signature(function_of(a_pass) if is_an_object else a_pass).parameters.values()
    if not (taken := [each for each in params if each.name != "self"]):
        raise UsageError("a pass must take a GraphModule, a Graph or an ExportedProgram")
    first, *others = taken
    said = str(getattr(first.annotation, "__name__", first.annotation))
    if first.annotation is first.empty:
        said = "Graph" if first.name in ("graph", "g") else "ExportedProgram" if first.name in EXPORTED_NAMES else ""
    kind = "program" if "ExportedProgram" in said else "graph" if said.endswith("Graph") else "module"
    needs_more = any(each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD for each in others)
    return kind + " inputs" * needs_more


def is_for_inductor(a_pass: Any) -> bool:
    kind = a_pass if isinstance(a_pass, type) else type(a_pass)
    return issubclass(kind, (PatternMatcherPass, CustomGraphPass))


def dialect_for(a_pass: Any, takes: str, needs: list[str], aim: Aim) -> Dialect:
    named = [name for name in needs if name in USERS_DIALECTS or name == "edge"]
    if len(named) > 1 or (named and takes.startswith("program") != (named == [EXPORTED.name])):
        raise UsageError(f"a pass that takes a {takes.split()[0]} cannot need {' and '.join(named)}")
    if named == ["edge"] or (not named and aim.is_for_edge):
        return importlib.import_module(f"{__package__}.targets.executorch").EDGE  # type: ignore[no-any-return]
    if named:
        return USERS_DIALECTS[named[0]]
    if takes.startswith("program"):
        return EXPORTED
    return TORCH if aim.spellings else TIDIED if aim.examples or is_for_inductor(a_pass) else ATEN


class UserPass(TorchPass):
    def __init__(self, spec: PassSpec, a_pass: Any, source: Excerpt | None) -> None:
        self.a_pass, self.takes, self.source = a_pass, what_it_takes(a_pass), source
        aim = read_aim(a_pass)
        dialect = dialect_for(a_pass, self.takes, spec.needs, aim)
        aim.spellings = (aim.spellings or SPELLINGS) if dialect is TORCH else ()
        aim.weights = aim.weights or 0.2
        aim.traces = 0 if dialect.name == "edge" else 0.05
        aim.named = operators_in(str(getattr(a_pass, "__name__", type(a_pass).__name__)))
        spec.own_share = OWN_SHARE
        super().__init__(spec, dialect, lambda: aim)
        self.usual = Snippet("", __name__)
        self.runs_as_inductors = TIDIED.lineage()[0] in dialect.lineage() or is_for_inductor(a_pass)

    def run(self, form: Form, rehearses: bool) -> Form:
        return form.holding(self.result_for(form), is_searched=True)

    def result_for(self, form: Form) -> Any:
        subject = form.subject
        if hasattr(subject, "transform"):
            a_pass = self.a_pass() if isinstance(self.a_pass, type) else self.a_pass
            return copy.deepcopy(subject).transform([a_pass])
        subject = duplicate(subject) if isinstance(subject, fx.GraphModule) else copy.deepcopy(subject)
        inputs = [tensor.clone() for tensor in form.examples]
        if self.runs_as_inductors:
            return rewritten(subject, lambda gm: call_pass(self.a_pass, gm, self.takes, inputs), {})
        result = call_pass(self.a_pass, subject, self.takes, inputs)
        if not isinstance(result, (fx.GraphModule, torch.export.ExportedProgram)):
            raise Failed(f"it returned {type(result).__name__}, and not a graph", "wrong result")
        return result

    def script(self) -> tuple[Excerpt, str]:
        if self.source is None:
            return Excerpt([], []), ""
        own = f"PASSES[{self.spec.name!a}]"
        if self.dialect and self.dialect.name == "edge":
            return self.source, f"gm.transform([{own}{'()' * isinstance(self.a_pass, type)}])"
        call, needed = f"call_pass({own}, gm, {self.takes!a}, inputs)", self.source + excerpt(__name__, "call_pass")
        if self.runs_as_inductors:
            return needed + excerpt(rewritten.__module__, "rewritten"), f"rewritten(gm, lambda gm: {call}, {{}})"
        return needed, call


class UserTorch(TorchAdapter):
    def __init__(self, passes: UserPasses) -> None:
        predicates, own = Predicates(), []
        for name, member in passes.by_name.items():
            summary = (inspect.getdoc(member) or "").partition("\n")[0] if inspect.isfunction(member) else ""
            own.append(
                UserPass(
                    predicates.spec(name, summary, getattr(member, "irvet_contract", None)), member, passes.source()
                )
            )
        super().__init__(__name__, f"{passes.file} with {VERSION}", own, passes.pipeline)
        self.predicates = predicates
        self.description.conditions = {name: each.summary for name, each in USERS_DIALECTS.items()}
        self.description.conditions |= {"edge": "ExecuTorch's edge dialect", **predicates.summaries()}

    def unmet(self, data: bytes) -> list[str]:
        """A program is put into the dialect that a pass needs, so that need is always met."""
        if not self.predicates.by_name:
            return []
        first = self.description.default_pipeline[0]
        return self.predicates.unmet(
            self.made(self.given(data, first) if data.count(b"\0") == 2 else data).program.subject
        )


def adapter_for(passes: UserPasses) -> UserTorch:
    quieten()
    return UserTorch(passes)

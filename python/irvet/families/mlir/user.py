"""A user's function from the text of a module to the text of another, as one that wraps Python bindings is."""

from __future__ import annotations

import inspect

from ...targets.adapter import Failed, Untranslatable
from ...targets.declared import Predicates
from ...targets.user_file import UserPasses
from .adapter import MlirAdapter, installed_tools
from .drawing.defined import USERS
from .drawing.programs import DIALECTS, Aim
from .meaning.defined import DEFINED
from .program import Program
from .syntax import Unreadable, parse


class UserMlir(MlirAdapter):
    def __init__(self, passes: UserPasses) -> None:
        predicates, specs = Predicates(), []
        for name, member in passes.by_name.items():
            summary = (inspect.getdoc(member) or "").partition("\n")[0]
            specs.append(predicates.spec(name, summary, getattr(member, "irvet_contract", None)))
        super().__init__(__name__, passes.file, specs, passes.pipeline)
        self.passes, self.predicates = passes, predicates
        self.description.conditions = {**{name: f"It is in {name}" for name in DIALECTS}, **predicates.summaries()}
        self.tools = list(installed_tools())
        self.read_ops_files()
        self.needs = {spec.name: [need for need in spec.needs if need in DIALECTS] for spec in specs}

    def aim_of(self, name: str) -> Aim:
        """The dialects that its contract needs, else those that its code names, else any."""
        code = inspect.unwrap(self.passes.by_name[name]).__code__
        words = " ".join(map(str, [code.co_name, *code.co_consts, *code.co_names]))
        named = [each for each in DIALECTS if each in words]
        named += [USERS.name] * any(f"{each}." in words for each in DEFINED.dialects())
        return Aim(self.needs[name] or named or list(DIALECTS))

    def transformed(self, name: str, program: Program) -> Program:
        result = self.passes.by_name[name](program.body)
        if not isinstance(result, str):
            raise Failed(f"it returned {type(result).__name__}, and not text", "wrong result")
        if result == program.body:
            return Program(result)
        for tool in self.tools:
            if (outcome := tool.read(result)).kind == "done":
                return Program(outcome.text)
        judge = next((tool for tool in self.tools if tool.read(program.body).kind == "done"), None)
        if judge and not any(
            word in (message := judge.read(result).message) for word in ("unregistered", "is unknown")
        ):
            return Program(result, fault=message)
        try:
            return Program(result, parsed=parse(result))
        except Unreadable as error:
            raise Untranslatable(f"no installed tool reads the result, and {error}") from error

    def unmet(self, data: bytes) -> list[str]:
        return self.predicates.unmet(self.made(data).program.body)


def adapter_for(passes: UserPasses) -> UserMlir:
    return UserMlir(passes)

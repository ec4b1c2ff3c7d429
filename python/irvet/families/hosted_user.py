"""A user's passes on a family of the user's own, which their file gives as `IRVET_FAMILY`."""

from __future__ import annotations

import dataclasses
import inspect
from typing import Any

from ..repro.excerpt import Excerpt, excerpt
from ..targets.adapter import Description, UsageError
from ..targets.user_file import FAMILY_VARIABLE, UserPasses
from . import NAMES
from .hosted import HostedAdapter
from .hosted_family import HostedFamily, run_on_a_copy

TRANSFORM = """\
def transform(program, passes):
    for name in passes:
        program = FAMILY.get("run_pass", run_on_a_copy)(PASSES[name], program)
    return program"""


def family_from(fields: Any) -> HostedFamily:
    if not isinstance(fields, dict):
        raise UsageError(f"{FAMILY_VARIABLE} must be a dict")
    known = {each.name: each for each in dataclasses.fields(HostedFamily)}
    if unknown := [str(name) for name in fields if name not in known]:
        raise UsageError(f"{FAMILY_VARIABLE} has the unknown field '{unknown[0]}'; the fields are {', '.join(known)}")
    needed = [name for name, each in known.items() if each.default is each.default_factory is dataclasses.MISSING]
    if missing := [name for name in needed if name not in fields]:
        raise UsageError(f"{FAMILY_VARIABLE} lacks {', '.join(missing)}")
    if fields["name"] in NAMES:
        raise UsageError(f"irvet has a family named {fields['name']} already")
    return HostedFamily(**fields)


class UserFamily(HostedAdapter):
    def __init__(self, passes: UserPasses) -> None:
        description = Description(passes.file, [], passes.pipeline, runs_sets=False)
        super().__init__(__name__, description, family_from(passes.own_family), passes.by_name.__getitem__)
        self.passes = passes
        for name, member in passes.by_name.items():
            summary = (inspect.getdoc(member) or "").partition("\n")[0] if inspect.isfunction(member) else ""
            description.passes.append(self.predicates.spec(name, summary, getattr(member, "irvet_contract", None)))
        description.conditions = self.predicates.summaries()

    def transform_source(self) -> Excerpt | None:
        found = self.passes.source()
        own = Excerpt([], [f"FAMILY = OWN_FILE.{FAMILY_VARIABLE}", TRANSFORM])
        return found and found + excerpt(run_on_a_copy.__module__, "run_on_a_copy") + own


def adapter_for(passes: UserPasses) -> HostedAdapter:
    return UserFamily(passes)

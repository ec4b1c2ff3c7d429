"""A user's TVM passes."""

from __future__ import annotations

import dataclasses
import sys
from pathlib import Path
from typing import Any

from ...repro.excerpt import Excerpt, excerpt
from ...targets.user_file import UserPasses
from . import stock
from .adapter import RelaxAdapter
from .contracts import contract_of
from .mentions import operators_named_in

USER_TRANSFORM = """\
def transform(module, passes):
    for name in passes:
        module = run_pass(PASSES[name], module)
    return module"""


def declared_for_tvm_pass(name: str) -> Any:
    """The worker runs under a name of its own, so the table is in the package that the user's file imported."""
    contracts = sys.modules.get("irvet.contracts")
    return contracts and contracts.TVM_CONTRACTS.get(name)


class UserTvm(RelaxAdapter):
    """A pass of TVM's own keeps its contract when a user configures it."""

    def __init__(self, passes: UserPasses) -> None:
        super().__init__(__name__, [], passes.pipeline, passes.by_name.__getitem__)
        self.passes = passes
        file = Path(passes.file)
        mentions = operators_named_in(file.read_text(errors="replace")) if file.is_file() else []
        for name, own_name in passes.own_names.items():
            declared = getattr(passes.by_name[name], "irvet_contract", None) or declared_for_tvm_pass(own_name)
            known = None if declared else contract_of(own_name)
            spec = (
                dataclasses.replace(known, name=name, requires=[])
                if known
                else self.predicates.spec(name, "", declared)
            )
            if known and own_name in stock.MOVING_WEIGHTS:
                spec.waives = ["same-interface"]
            spec.mentions = [] if known else mentions
            self.description.passes.append(spec)
        self.description.version = f"{passes.file} with {self.name}"
        self.description.conditions.update(self.predicates.summaries())

    def transform_source(self) -> Excerpt | None:
        found = self.passes.source()
        return found and found + excerpt(stock.__name__, "run_pass") + Excerpt([], [USER_TRANSFORM])


def adapter_for(passes: UserPasses) -> UserTvm:
    return UserTvm(passes)

"""Relax as a hosted family, and what its targets share."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, ClassVar

import tvm
import tvm_ffi

from ...targets.adapter import Description, PassSpec
from ...targets.declared import USERS_PREDICATE
from ..hosted import HostedAdapter, Made
from ..hosted_family import HostedFamily
from . import EXTENSION, stock
from .build import build_module
from .build_ops import BUILDERS
from .compat import TVM_DTYPES, identity
from .conditions import CONDITIONS, unmet_conditions
from .execute import compiled, run_function, typed
from .form import form_fault, gist_of
from .lift import entry_of, lift_module, lift_signature
from .spelling import CHOICES

VERSION = f"TVM {tvm.__version__}"


def load(file: bytes) -> Any:
    module = tvm.ir.load_json(file.decode("utf-8-sig"))
    if not isinstance(module, tvm.IRModule):
        raise TypeError("it is not an IRModule")
    return module


def show(module: Any) -> str:
    return "\n".join(line for line in module.script().splitlines() if not line.lstrip().startswith("# from "))


# A judge goes back and forth between the two modules of a pair, which are equal only if they are one object.
@functools.lru_cache(maxsize=8)
def entry_function(module: Any) -> Any:
    return compiled(module, entry_of(module))


RELAX = HostedFamily(
    name="relax",
    extension=EXTENSION,
    operators=list(BUILDERS),
    lower=build_module,
    lift=lift_module,
    run=lambda module, inputs: run_function(entry_function(module), typed(inputs, module[entry_of(module)])),
    save=lambda module: tvm.ir.save_json(module).encode(),
    load=load,
    dtypes=list(TVM_DTYPES),
    features="named-sizes unknown-dims tuples ifs loops calls closures recursion effects".split(),
    spellings=CHOICES,
    check=form_fault,
    show=show,
    same=tvm_ffi.structural_equal,
    lift_signature=lift_signature,
    run_pass=stock.run_pass,
    is_slow=True,
)


class RelaxAdapter(HostedAdapter):
    checks = f"{__package__}.checks"
    pair_checks: ClassVar[dict[str, str]] = {
        **dict.fromkeys(("well-typed", "runs", "same-dtypes", "same-shapes"), "changes_shapes"),
        "well-formed": "is_ill_formed",
        "same-interface": "changes_signature",
        "same-effects": "changes_effects",
    }

    def __init__(
        self, module_name: str, specs: list[PassSpec], pipeline: list[str], make_pass: Callable[[str], Any]
    ) -> None:
        description = Description(VERSION, specs, pipeline, False, in_python=False, conditions=dict(CONDITIONS))
        super().__init__(module_name, description, RELAX, make_pass)
        self.name = VERSION

    def did_nothing_itself(self, data: bytes, name: str, before: Made, after: Made) -> bool:
        was, now = ({identity(function) for function in made.program.functions.values()} for made in (before, after))
        return was == now

    def gist_of(self, message: str) -> str:
        return gist_of(message)

    def crash_site(self, error: BaseException) -> str:
        return gist_of(str(error))

    def unmet(self, data: bytes) -> list[str]:
        return [*unmet_conditions(self.made(data).program), *super().unmet(data)]

    def check_call(self, broken: str) -> str | None:
        if self.description.conditions.get(broken, USERS_PREDICATE) != USERS_PREDICATE:
            return f"breaks({broken!a}, optimize(before))"
        return super().check_call(broken)

"""Checks each pass of a TVM build as it runs:

with tvm.transform.PassContext(instruments=[irvet.tvm.instrument()]):
    tvm.compile(module, target)
"""

from __future__ import annotations

import contextlib
import os
import sys
import warnings
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tvm
import tvm_ffi
from tvm import relax

from . import _core, api
from .contracts import TVM_CONTRACTS, contract
from .families.relax.conditions import CONDITIONS, unmet_conditions
from .families.relax.contracts import contract_of
from .families.relax.form import form_fault
from .families.relax.lift import lift_module
from .families.relax.stock import MOVING_WEIGHTS
from .targets.adapter import PassSpec
from .targets.declared import Predicates
from .violations import PassViolation, Violation, folder_for, save_or_warn

__all__ = ["Checker", "PassViolation", "Violation", "contract", "instrument"]


# TVM turns an exception that it does not know into a RuntimeError.
tvm_ffi.register_error(PassViolation)


@dataclass
class Running:
    name: str
    before: Any
    # None if it was given no well-formed Relax, and so promises nothing.
    unmet: list[str] | None
    has_inner_passes: bool = False


@dataclass
class Checker:
    """Tells irvet's own referee what each pass did. `counts` has the passes, by how far they were checked."""

    out: Path
    raises: bool
    compares: bool
    violations: list[Violation] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    held: bool = True
    stack: list[Running] = field(default_factory=list)
    predicates: Predicates = field(default_factory=Predicates)
    watch: _core.Watch = field(default_factory=lambda: _core.Watch("relax", sys.executable))

    def __post_init__(self) -> None:
        # Each predicate is watched from the start, so that the pass which breaks it can be named later.
        self.declared = {name: self.predicates.spec(name, "", stated) for name, stated in TVM_CONTRACTS.items()}
        named = {name for spec in self.declared.values() for name in spec.needs + spec.ensures + spec.preserves}
        if unknown := named - {*CONDITIONS, *self.predicates.by_name}:
            raise api.Error(f"unknown conditions {sorted(unknown)}; those for Relax are {', '.join(CONDITIONS)}")

    def unmet(self, module: Any) -> list[str]:
        return sorted({*unmet_conditions(module), *self.predicates.unmet(module)})

    def spec_of(self, name: str) -> PassSpec | None:
        """A pass of TVM's that irvet has no contract for may change the meaning on purpose."""
        return (
            self.declared.get(name) or contract_of(name) or (None if hasattr(relax.transform, name) else PassSpec(name))
        )

    def before(self, module: Any, name: str) -> None:
        is_relax = any(isinstance(function, relax.Function) for function in module.functions.values())
        if self.stack and is_relax:
            self.stack[-1].has_inner_passes = True
        unmet = self.unmet(module) if is_relax and form_fault(module) is None else None
        running = Running(name, module.clone(), unmet)
        # TVM's own passes often get by without what irvet takes them to need, so theirs count only if they raise.
        if unmet is not None and name in self.declared:
            self.judge(running, PassSpec(name, needs=self.declared[name].needs))
        self.stack.append(running)

    def after(self, module: Any, name: str) -> None:
        # A pass may have caught the exception of one that it ran.
        while (running := self.stack.pop()).name != name:
            pass
        if running.unmet is None:
            return
        if fault := form_fault(module):
            # An inner pass that did it has been reported already.
            if not (running.has_inner_passes and self.violations):
                self.judge(running, PassSpec(name), module, failure=("well-formed", fault))
            return
        spec = self.spec_of(name)
        if spec is not None and set(spec.needs) & set(running.unmet):
            spec = None
        is_wrapper = running.has_inner_passes and name not in self.declared and not (spec and spec.summary)
        is_changed = not tvm_ffi.structural_equal(running.before, module)
        compares = is_changed and self.compares and spec is not None and not is_wrapper and name not in MOVING_WEIGHTS
        found = self.judge(running, spec or PassSpec(name), module, compares=compares)
        if not compares:
            self.counts["form only" if is_changed else "unchanged"] += 1
        elif not found.was_compared:
            self.counts["not lifted"] += 1
            self.held = False
        else:
            self.counts["compared" if found.held or found.verdict == "violated" else "inconclusive"] += 1

    def left(self) -> None:
        """A pass that has begun and not ended has raised, and its exception is on its way to the caller."""
        running, self.stack = (self.stack[-1] if self.stack else None), []
        if running is not None and running.unmet is not None and not self.violations:
            failure = ("no-crash", f"{running.name} raised on a well-formed module")
            self.judge(running, self.spec_of(running.name) or PassSpec(running.name), failure=failure)

    def judge(
        self,
        running: Running,
        spec: PassSpec,
        after: Any = None,
        compares: bool = False,
        failure: tuple[str, str] = ("", ""),
    ) -> _core.WatchedVerdict:
        was = running.unmet or []
        now = was if after is None or failure[0] else self.unmet(after)
        sides = [
            watched(module if compares else None, unmet) for module, unmet in ((running.before, was), (after, now))
        ]
        contract = (spec.needs, spec.ensures, spec.preserves, spec.numerics, spec.waives)
        found = self.watch.judge(_core.WatchedPass(running.name, *contract, sides[0], sides[1], *failure))
        if not running.has_inner_passes:
            self.watch.note(running.name, was, now)
        self.held &= found.held
        if found.verdict == "violated":
            raises = failure[0] != "no-crash"
            self.report(found.culprit, found.broken, found.detail, running.before, after, found.report, raises)
        return found

    def report(self, culprit: str, broken: str, detail: str, before: Any, after: Any, more: str, raises: bool) -> None:
        files = {
            "before.json": tvm.ir.save_json(before),
            **({} if after is None else {"after.json": tvm.ir.save_json(after)}),
        }
        violation = Violation(culprit, broken, detail, folder_for(self.out, culprit, broken + files["before.json"]))
        passes = f"tvm:{culprit}" if hasattr(relax.transform, culprit) else "FILE.py:NAME"
        scripts = "".join(
            f"\n{label}:\n{module.script()}\n"
            for label, module in (("before", before), ("after", after))
            if module is not None
        )
        hints = f"  to shrink it: irvet test {passes} before.json\n  version TVM {tvm.__version__}\n"
        files["report.txt"] = f"{violation}\n{more}{hints}{scripts}"
        self.violations.append(violation)
        save_or_warn(violation.path, files)
        if self.raises and raises:
            raise PassViolation(str(violation))
        warnings.warn(str(violation), stacklevel=1)


def watched(module: Any, unmet: list[str]) -> _core.WatchedModule:
    """A module that cannot be lifted must never break the build."""
    with contextlib.suppress(Exception):
        if module is not None:
            return _core.WatchedModule(unmet, lift_module(module), tvm.ir.save_json(module))
    return _core.WatchedModule(unmet)


@tvm.ir.instrument.pass_instrument
class Instrument:
    def __init__(self, checker: Checker) -> None:
        self.checker = checker
        self.violations = checker.violations
        self.counts = checker.counts

    @property
    def held(self) -> bool:
        return self.checker.held

    def run_before_pass(self, module: Any, info: Any) -> None:
        self.checker.before(module, str(info.name))

    def run_after_pass(self, module: Any, info: Any) -> None:
        self.checker.after(module, str(info.name))

    def exit_pass_ctx(self) -> None:
        self.checker.left()


def instrument(out: str | os.PathLike[str] = "irvet-findings", *, raises: bool = True, compares: bool = True) -> Any:
    """A `PassInstrument` that checks the form and the contract around each Relax pass, and names the one at fault.

    It raises `PassViolation` there, or with `raises=False` warns and goes on. With `compares`, modules that irvet can
    lift are also compared in shapes and values. Afterwards, its `held`, `violations` and `counts` say what it saw.
    """
    return Instrument(Checker(Path(out), raises, compares))

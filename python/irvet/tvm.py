"""Checks each pass of a TVM build as it runs:

with tvm.transform.PassContext(instruments=[irvet.tvm.instrument()]):
    tvm.compile(module, target)
"""

from __future__ import annotations

import hashlib
import os
import re
import tempfile
import warnings
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tvm
import tvm_ffi
from tvm import relax

from . import api
from .contracts import TVM_CONTRACTS, contract
from .relax.conditions import CONDITIONS, unmet_conditions
from .relax.contracts import contract_of
from .relax.form import form_fault
from .relax.lift import lift_module
from .relax.stock import MOVING_WEIGHTS
from .targets.adapter import PassSpec
from .targets.declared import Predicates

__all__ = ["Checker", "PassViolation", "Violation", "contract", "instrument"]


@dataclass(frozen=True)
class Violation:
    # A pass's name, or `the input`.
    culprit: str
    property: str
    detail: str
    # Of the reproducer's folder.
    path: Path

    def __str__(self) -> str:
        heading = f"VIOLATED {self.property}: the fault of {self.culprit}"
        return f"{heading}\n  {self.detail}\n  the reproducer is in {self.path}"


class PassViolation(Exception):
    """Raised right after the pass at fault, so that no later one can take the blame."""


# TVM turns an exception that it does not know into a RuntimeError.
tvm_ffi.register_error(PassViolation)


@dataclass
class Running:
    name: str
    before: Any
    # None for a pass that promises only a well-formed result.
    spec: PassSpec | None
    was_well_formed: bool
    unmet: set[str]
    # Why the pass is not held to its contract this time.
    excuse: str = ""
    # Who is at fault then, if it raises.
    excused_by: str = ""
    has_inner_passes: bool = False


@dataclass
class Checker:
    """What an instrument knows. `counts` has the passes that were checked, by how far that went."""

    out: Path
    raises: bool
    compares: bool
    violations: list[Violation] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    stack: list[Running] = field(default_factory=list)
    predicates: Predicates = field(default_factory=Predicates)
    # By condition: the last pass after which it stopped holding.
    broken_by: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # Each predicate is watched from the start, so that the pass which breaks it can be named later.
        self.declared = {name: self.predicates.spec(name, "", stated) for name, stated in TVM_CONTRACTS.items()}
        named = {name for spec in self.declared.values() for name in spec.needs + spec.ensures + spec.preserves}
        if unknown := named - {*CONDITIONS, *self.predicates.by_name}:
            raise api.Error(f"unknown conditions {sorted(unknown)}; those for Relax are {', '.join(CONDITIONS)}")

    def unmet(self, module: Any) -> set[str]:
        return unmet_conditions(module) | set(self.predicates.unmet(module))

    def spec_of(self, name: str) -> PassSpec | None:
        """A pass of TVM's that irvet has no contract for may change the meaning on purpose."""
        return (
            self.declared.get(name) or contract_of(name) or (None if hasattr(relax.transform, name) else PassSpec(name))
        )

    def before(self, module: Any, name: str) -> None:
        is_relax = any(isinstance(function, relax.Function) for function in module.functions.values())
        if self.stack and is_relax:
            self.stack[-1].has_inner_passes = True
        is_sound = is_relax and form_fault(module) is None
        running = Running(name, module.clone(), self.spec_of(name), is_sound, self.unmet(module) if is_sound else set())
        for need in running.unmet.intersection(running.spec.needs if running.spec else ()):
            running.excused_by = self.broken_by.get(need, "the input")
            how = "was lost in" if need in self.broken_by else "does not hold of"
            running.excuse = f"{name} needs {need}, which {how} {running.excused_by}"
            # TVM's own passes often get by without what irvet takes them to need.
            if name in self.declared:
                self.report(running.excused_by, need, running.excuse, module, None)
        self.stack.append(running)

    def after(self, module: Any, name: str) -> None:
        # A pass may have caught the exception of one that it ran.
        while (running := self.stack.pop()).name != name:
            pass
        if not running.was_well_formed:
            return
        if fault := form_fault(module):
            # An inner pass that did it has been reported already.
            if not (running.has_inner_passes and self.violations):
                self.report(name, "well-formed", fault, running.before, module)
            return
        unmet = self.unmet(module)
        if not running.has_inner_passes:
            self.broken_by.update(dict.fromkeys(unmet - running.unmet, name))
        spec = None if running.excuse else running.spec
        for promise in (
            unmet.intersection(spec.ensures + [kept for kept in spec.preserves if kept not in running.unmet])
            if spec
            else ()
        ):
            self.report(
                name,
                promise,
                f"its contract promises {promise}, which does not hold of its result",
                running.before,
                module,
            )
        if tvm_ffi.structural_equal(running.before, module):
            self.counts["unchanged"] += 1
        elif (
            spec is None
            or not self.compares
            or name in MOVING_WEIGHTS
            or (running.has_inner_passes and not spec.summary and name not in self.declared)
        ):
            self.counts["form only"] += 1
        else:
            self.counts[self.compare(name, spec, running.before, module)] += 1

    def compare(self, name: str, spec: PassSpec, before: Any, after: Any) -> str:
        options: dict[str, Any] = {"numerics": spec.numerics, "waive": spec.waives}
        try:
            with tempfile.TemporaryDirectory() as scratch:
                paths = [Path(scratch, "before.ir"), Path(scratch, "after.ir")]
                for path, module in zip(paths, (before, after)):
                    path.write_text(lift_module(module))
                comparison = api.check(*paths, **options)
            # That takes a worker, but TVM's own runtime must agree before a pass is blamed.
            if comparison.verdict == "violated":
                comparison = api.check(before, after, **options)
        except Exception:
            return "not lifted"
        if comparison.verdict == "violated":
            self.report(
                name,
                str(comparison.property),
                comparison.report.strip().splitlines()[-1].strip(),
                before,
                after,
                comparison.report,
            )
        return "compared" if comparison.verdict != "inconclusive" else "inconclusive"

    def left(self) -> None:
        """A pass that has begun and not ended has raised, and its exception is on its way to the caller."""
        running, self.stack = (self.stack[-1] if self.stack else None), []
        if running is None or self.violations:
            return
        if running.was_well_formed:
            detail = f"{running.name} raised" + (
                f"; {running.excuse}" if running.excuse else " on a well-formed module"
            )
            self.report(running.excused_by or running.name, "no-crash", detail, running.before, None, raises=False)

    def report(
        self, culprit: str, broken: str, detail: str, before: Any, after: Any, more: str = "", raises: bool = True
    ) -> None:
        files = {
            "before.json": tvm.ir.save_json(before),
            **({} if after is None else {"after.json": tvm.ir.save_json(after)}),
        }
        digest = hashlib.sha256((broken + files["before.json"]).encode()).hexdigest()[:6]
        violation = Violation(
            culprit, broken, detail, self.out / f"{re.sub(r'[^A-Za-z0-9-]', '_', culprit)[:48]}-{digest}"
        )
        passes = f"tvm:{culprit}" if hasattr(relax.transform, culprit) else "FILE.py:NAME"
        scripts = "".join(
            f"\n{label}:\n{module.script()}\n"
            for label, module in (("before", before), ("after", after))
            if module is not None
        )
        hints = f"  to shrink it: irvet test {passes} before.json\n  version TVM {tvm.__version__}\n"
        files["report.txt"] = f"{violation}\n{more}{hints}{scripts}"
        self.violations.append(violation)
        try:
            save_folder(violation.path, files)
        except OSError as error:
            warnings.warn(f"irvet cannot save {violation.path}: {error.strerror}", stacklevel=1)
        if self.raises and raises:
            raise PassViolation(str(violation))
        warnings.warn(str(violation), stacklevel=1)


def save_folder(folder: Path, files: dict[str, str]) -> None:
    """Whole or not at all. One that is there has the same module."""
    if folder.exists():
        return
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
        draft = Path(scratch, "draft")
        draft.mkdir()
        for name, text in files.items():
            (draft / name).write_text(text)
        draft.rename(folder)


@tvm.ir.instrument.pass_instrument
class Instrument:
    def __init__(self, checker: Checker) -> None:
        self.checker = checker
        self.violations = checker.violations
        self.counts = checker.counts

    def run_before_pass(self, module: Any, info: Any) -> None:
        self.checker.before(module, str(info.name))

    def run_after_pass(self, module: Any, info: Any) -> None:
        self.checker.after(module, str(info.name))

    def exit_pass_ctx(self) -> None:
        self.checker.left()


def instrument(out: str | os.PathLike[str] = "irvet-findings", *, raises: bool = True, compares: bool = True) -> Any:
    """A `PassInstrument` that checks the form and the contract around each Relax pass, and names the one at fault.

    It raises `PassViolation` there, or with `raises=False` warns and goes on. With `compares`, modules that irvet can
    lift are also compared in shapes and values. Afterwards, its `violations` and `counts` say what it saw.
    """
    return Instrument(Checker(Path(out), raises, compares))

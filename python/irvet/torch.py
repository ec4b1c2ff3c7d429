"""Checks each graph pass of a `torch.compile` call as it runs:

with irvet.torch.instrument():
    torch.compile(model)(x)
"""

from __future__ import annotations

import contextlib
import functools
import os
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from torch._inductor import compile_fx
from torch.fx.passes.graph_transform_observer import GraphTransformObserver

from .families.own.values import Sighting
from .families.torch.watching import Snapshot, judge_step, outside_the_compiler
from .violations import PassViolation, Violation, folder_for, save_or_warn

__all__ = ["Checker", "PassViolation", "Violation", "instrument"]

# Inductor announces only some of the passes within these.
STAGES = ("pre_grad_passes", "joint_graph_passes", "post_grad_passes")


@dataclass
class Running:
    name: str
    before: Snapshot
    # How many had been found when it began.
    violations: int


@dataclass
class Checker:
    """`counts` has the passes, by how far they were checked."""

    out: Path
    violations: list[Violation] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    stack: list[Running] = field(default_factory=list)
    # Of the call that is being compiled.
    inputs: list[Any] = field(default_factory=list)

    @property
    def held(self) -> bool:
        return bool(self.counts) and not self.violations and not self.counts["inconclusive"]

    def before(self, name: str, module: Any) -> None:
        with outside_the_compiler():
            self.stack.append(Running(name, Snapshot(module), len(self.violations)))

    def after(self, module: Any, error: BaseException | None) -> None:
        running = self.stack.pop()
        # An inner pass has been named for it.
        if len(self.violations) > running.violations:
            return
        with outside_the_compiler():
            after = error or Snapshot(module)
            how_far, seen = judge_step(running.before, after, self.inputs)
        self.counts[how_far] += 1
        if seen:
            self.report(running, after if isinstance(after, Snapshot) else None, seen)

    def report(self, running: Running, after: Snapshot | None, seen: Sighting) -> None:
        files = {"before.txt": running.before.listing(), **({"after.txt": after.listing()} if after else {})}
        path = folder_for(self.out, running.name, seen.property + files["before.txt"])
        self.violations.append(violation := Violation(running.name, seen.property, seen.detail, path))
        save_or_warn(path, {**files, "report.txt": f"{violation}\n  version torch {torch.__version__}\n"})

    def around_stage(self, name: str, stage: Any, module: Any, *arguments: Any, **options: Any) -> Any:
        self.before(name, module)
        try:
            result = stage(module, *arguments, **options)
        except Exception as error:
            self.after(module, error)
            raise
        self.after(result if isinstance(result, torch.fx.GraphModule) else module, None)
        return result

    def patches(self) -> Iterator[Any]:
        enter, leave, whole = GraphTransformObserver.__enter__, GraphTransformObserver.__exit__, compile_fx.compile_fx

        def entered(observer: Any) -> Any:
            self.before(observer.passname, observer.gm)
            return enter(observer)

        def left(observer: Any, kind: Any, error: Any, trace: Any) -> None:
            leave(observer, kind, error, trace)
            self.after(observer.gm, error)

        def compiled(module: Any, inputs: Any, *arguments: Any, **options: Any) -> Any:
            self.inputs = list(inputs)
            return whole(module, inputs, *arguments, **options)

        yield mock.patch.multiple(GraphTransformObserver, __enter__=entered, __exit__=left)
        yield mock.patch.object(compile_fx, "compile_fx", compiled)
        for name in STAGES:
            yield mock.patch.object(
                compile_fx, name, functools.partial(self.around_stage, name, getattr(compile_fx, name))
            )
        # A graph that comes from a cache meets no pass.
        yield torch._inductor.config.patch(fx_graph_cache=False, fx_graph_remote_cache=False)
        yield torch._functorch.config.patch(enable_autograd_cache=False, enable_remote_autograd_cache=False)


@contextlib.contextmanager
def instrument(out: str | os.PathLike[str] = "irvet-findings", *, raises: bool = True) -> Iterator[Checker]:
    """Within it, the graphs before and after each of Inductor's passes are run eagerly and compared.

    At its end it raises `PassViolation` for the first pass at fault, or with `raises=False` warns of each. The `held`,
    `violations` and `counts` of what it gives say what it saw.
    """
    checker = Checker(Path(out))
    try:
        with contextlib.ExitStack() as patches:
            for patch in checker.patches():
                patches.enter_context(patch)
            yield checker
    finally:
        checker.inputs = []
        if raises and checker.violations:
            raise PassViolation(str(checker.violations[0]))
        for violation in checker.violations:
            warnings.warn(str(violation), stacklevel=3)

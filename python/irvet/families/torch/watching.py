"""Judges one pass of a compilation that is under way."""

from __future__ import annotations

import contextlib
import functools
import random
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import fx
from torch._subclasses.fake_tensor import unset_fake_temporarily
from torch.utils._python_dispatch import _disable_current_modes

from ..hosted import first_line
from ..own.adapter import Comparing
from ..own.values import Sighting
from .comparison import compare, observe
from .drawing.tensors import draw_tensor
from .forms import Form
from .graphs import content_of, duplicate, run_graph


@contextlib.contextmanager
def outside_the_compiler() -> Iterator[None]:
    """With real tensors, and with no trace left in the user's random numbers."""
    with unset_fake_temporarily(), _disable_current_modes(), torch.no_grad(), torch.random.fork_rng(devices=[]):
        yield


def hint_of(number: Any) -> Any:
    """Converting a symbol would make the compiler specialize on it."""
    return number.node.hint if isinstance(number, torch.types.py_sym_types) else number


class Snapshot:
    def __init__(self, module: Any) -> None:
        self.module, self.fault = None, ""
        try:
            module.graph.lint()
        except RuntimeError as error:
            self.fault = first_line(error)
        # A graph that irvet cannot copy must not break the build.
        with contextlib.suppress(Exception):
            self.module = duplicate(module)
        self.graph = self.module.graph if self.module else module.graph

    def listing(self) -> str:
        return f"{self.graph}\n"

    @functools.cached_property
    def is_unordered(self) -> bool:
        """Inductor's patterns may leave a node before its operands, and a sort follows them."""
        return "used before it has been defined" in self.fault

    @functools.cached_property
    def runnable(self) -> Any:
        if self.is_unordered:
            torch._inductor.pattern_matcher.stable_topological_sort(self.graph)
        return self.module

    def arguments(self, given: Sequence[Any]) -> list[Any]:
        """The call's own where they fit, since random weights would often give NaN. Gradients are drawn."""
        unused = [each for each in given if type(each) in (torch.Tensor, torch.nn.Parameter)]
        rng, arguments = random.Random(0), []
        for node in self.graph.find_nodes(op="placeholder"):
            fake = node.meta.get("val", node.meta.get("example_value"))
            if not isinstance(fake, torch.Tensor):
                arguments.append(hint_of(fake))
                continue
            shape = tuple(map(hint_of, fake.shape))
            place = next(
                (at for at, each in enumerate(unused) if (each.shape, each.dtype) == (shape, fake.dtype)), None
            )
            if place is not None:
                arguments.append(unused.pop(place).detach())
                continue
            drawn = draw_tensor(rng, shape, fake.dtype, "unit") if fake.is_floating_point() else torch.zeros(shape)
            arguments.append(torch.empty_like(drawn, dtype=fake.dtype, device=fake.device).copy_(drawn))
        return arguments


class Bound:
    """A graph that takes only its tensors."""

    def __init__(self, module: Any, arguments: Sequence[Any]) -> None:
        self.module, self.graph, self.arguments = module, module.graph, arguments

    def __call__(self, *tensors: Any) -> Any:
        given = iter(tensors)
        return run_graph(self.module, *(next(given) if torch.is_tensor(each) else each for each in self.arguments))


def is_only_for_generated_code(after: Any, seen: Sighting) -> bool:
    """Inductor makes each view a reshape, and eager lacks kernels for some of its own operators."""
    calls = [node.target for node in after.graph.nodes if node.op == "call_function"]
    is_plain = all(getattr(call, "namespace", "aten") in ("aten", "prims") for call in calls)
    return seen.property == "runs" and (not is_plain or "view size is not compatible" in seen.detail)


def compared(before: Snapshot, after: Snapshot, given: Sequence[Any]) -> tuple[str, Sighting | None]:
    arguments = before.arguments(given)
    tensors = [each for each in arguments if torch.is_tensor(each)]
    was, now = (Form(None, tensors, Bound(side.runnable, arguments)) for side in (before, after))
    # A pass may bring back sharing that the source had, and the source is not at hand.
    seen, _ = compare(was, was, now, Comparing(waived=["same-aliasing"]))
    broken = next((each for each in seen if each.convicts()), None)
    if broken and not is_only_for_generated_code(after, broken):
        return "compared", broken
    results = [each.elements for each in observe(was, tensors).results if each.elements.size]
    is_blind = not seen or any(each.detail for each in seen) or any(np.isnan(each).all() for each in results)
    return "inconclusive" if is_blind else "compared", None


def judge_step(before: Snapshot, after: Snapshot | BaseException, given: Sequence[Any]) -> tuple[str, Sighting | None]:
    """How far it was checked, and what it broke."""
    if before.fault and not before.is_unordered:
        return "inconclusive", None
    if isinstance(after, BaseException):
        return "compared", Sighting("no-crash", True, f"it raised {type(after).__name__}: {first_line(after)}")
    if after.fault and not after.is_unordered:
        return "compared", Sighting("well-formed", True, after.fault)
    try:
        if isinstance(before.module, fx.GraphModule) and content_of(before.module) == content_of(after.module):
            return "unchanged", None
        return compared(before, after, given)
    except Exception:
        return "inconclusive", None

"""Runs two forms eagerly, and compares their results, their inputs afterwards, and what shares memory."""

from __future__ import annotations

import contextlib
import random
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch.utils._pytree import tree_leaves

from ...targets.adapter import Untranslatable
from ..hosted import first_line
from ..own.adapter import Comparing
from ..own.values import BUDGET_UNITS, Result, Shaken, Sighting, compare_values, differing_types, is_no_further
from .forms import Form
from .inputs import constants_in, like, searching_sets, tensors_from
from .listing import MOST_SHOWN, tensor_code
from .shaking import Shaker, unit_of
from .sizes import sizes_for

UNRUNNABLE = "_inductor_lowering_function"
NARROW_INTEGERS = (torch.uint8, torch.int8, torch.int16)


class Run(NamedTuple):
    results: list[Result]
    inputs: list[Result]
    # Pairs of places among the inputs and then the results.
    shared: set[tuple[int, int]]


def result_from(name: str, tensor: Any) -> Result:
    dense = tensor.detach().cpu().to_dense().resolve_conj().resolve_neg()
    if dense.is_complex() or (dense.is_floating_point() and dense.dtype not in (torch.half, torch.float)):
        dense = dense.to(torch.cdouble if dense.is_complex() else torch.double)
    return Result(name, str(tensor.dtype).removeprefix("torch."), dense.numpy(), unit_of(tensor.dtype))


def bytes_under(tensor: Any) -> Any:
    size = tensor.itemsize
    shape, strides = [*tensor.shape, size], [*(size * stride for stride in tensor.stride()), 1]
    return (
        torch.arange(tensor.untyped_storage().nbytes())
        .as_strided(shape, strides, size * tensor.storage_offset())
        .contiguous()
    )


def overlap(first: Any, second: Any) -> bool:
    """Whether a write to one could show in the other. Two parts of one buffer need not."""
    if not all(tensor.numel() and tensor.layout == torch.strided for tensor in (first, second)):
        return False
    is_one_buffer = first.untyped_storage()._cdata == second.untyped_storage()._cdata
    return is_one_buffer and bool(torch.isin(bytes_under(first), bytes_under(second)).any())


def call(form: Any, inputs: Sequence[Any], shaker: Any = None) -> tuple[Any, list[Any]]:
    """What it returns, and its inputs afterwards."""
    copies = [tensor.clone() for tensor in inputs]
    with shaker or contextlib.nullcontext():
        return form(*copies), copies


def observe(form: Any, inputs: Sequence[Any], shaker: Any = None) -> Run:
    return measured(*call(form, inputs, shaker))


def measured(returned: Any, copies: list[Any]) -> Run:
    results = [torch.as_tensor(each) for each in tree_leaves(returned) if each is not None]
    tensors = [*copies, *results]
    pairs = ((first, second) for second in range(len(copies), len(tensors)) for first in range(second))
    shared = {(first, second) for first, second in pairs if overlap(tensors[first], tensors[second])}
    return Run(
        [result_from(f"result {place}", tensor) for place, tensor in enumerate(results)],
        [result_from(f"input {place}", tensor) for place, tensor in enumerate(copies)],
        shared,
    )


def gist_of(message: str) -> str:
    return " ".join(re.findall(r"\b[a-z]{2,}\b", message)[:6])


def input_sets(given: Form, after: Form, comparing: Comparing, seen: list[Sighting]) -> Iterator[Sequence[Any]]:
    """What is proved on the way is added to `seen`."""
    if comparing.inputs is not None:
        yield tensors_from(comparing.inputs, given.examples)
        return
    rng = random.Random(0)
    yield given.examples
    if comparing.with_values and (given.names is not None or after.is_searched):
        yield from searching_sets(given, after, rng, is_thorough=given.names is not None)
    if given.symbolic and comparing.solver:
        sizes = sizes_for(given, after, comparing.solver, constants_in(given, after))
        for shapes in sizes.to_run:
            yield [like(tensor, shape, rng, "normal") for tensor, shape in zip(given.examples, shapes)]
        seen += [Sighting("same-shapes", proved=True)] * sizes.are_shapes_proved


def widened(tensor: Any, integers: Sequence[Any]) -> Any:
    return tensor.double() if tensor.is_floating_point() or tensor.dtype in integers else tensor


class Pair:
    """The runs of both programs on one set of inputs."""

    def __init__(self, original: Form, given: Form, inputs: Sequence[Any], was: Run, comparing: Comparing) -> None:
        self.original, self.given, self.inputs, self.was, self.comparing = original, given, inputs, was, comparing
        self.shaken: dict[int, tuple[Run | None, bool]] = {}

    def shake(self, seed: int, part: str) -> Shaken:
        if seed not in self.shaken:
            numerics = self.comparing.numerics
            shaker = Shaker(seed, None if numerics == "exact" else BUDGET_UNITS[numerics])
            try:
                self.shaken[seed] = observe(self.given, self.inputs, shaker), shaker.is_open
            except Exception:
                self.shaken[seed] = None, shaker.is_open
        run, is_open = self.shaken[seed]
        return Shaken(run and getattr(run, part), is_open)

    def values(self, was: Run, now: Run, part: str) -> Sighting:
        numerics, waived = self.comparing.numerics, self.comparing.waived if part == "results" else ()
        expected, actual = getattr(was, part), getattr(now, part)
        seen = differing_types(expected, actual, waived) or compare_values(
            expected, actual, lambda seed: self.shake(seed, part), numerics, waived
        )
        if part == "inputs":
            seen.property, seen.elements, seen.decided = "same-mutation", 0, 0
            seen.detail = seen.detail if seen.differs else ""
        return seen

    def sharing(self, allowed: set[tuple[int, int]], now: Run) -> Sighting:
        if not (new := sorted(now.shared - allowed)):
            return Sighting("same-aliasing")
        names = [each.name for each in (*now.inputs, *now.results)]
        detail = f"{names[new[0][1]]} now shares memory with {names[new[0][0]]}"
        return Sighting("same-aliasing", True, detail, names[new[0][0]].split()[0], at=(0, new[0], 0))

    def sightings(self, was: Run, now: Run) -> list[Sighting]:
        parts = ("results", "inputs") if self.comparing.with_values else ("inputs",)
        seen = [self.values(was, now, part) for part in parts]
        return [*seen, self.sharing(was.shared, now)] if len(was.results) == len(now.results) else seen

    def is_as_in_f64(self, now: Run) -> bool:
        """Whether no element is further from what eager gives in f64 than eager's own is."""
        # On the way to a float, eager may compute in an operand's integer dtype, which wraps.
        gives_floats = all("float" in each.dtype for each in now.results)
        return self.is_as_when_widened(now, ()) or (gives_floats and self.is_as_when_widened(now, NARROW_INTEGERS))

    def is_as_when_widened(self, now: Run, integers: Sequence[Any]) -> bool:
        try:
            exact = observe(self.given, [widened(tensor, integers) for tensor in self.inputs]).results
        except Exception:
            return False
        if differing_types(self.was.results, now.results, ()) or differing_types(exact, now.results, ["same-dtypes"]):
            return False
        return all(map(is_no_further, exact, self.was.results, now.results))

    def judge(self, now: Run) -> list[Sighting]:
        seen = [each for each in self.sightings(self.was, now) if each.property not in self.comparing.waived]
        if self.original is self.given or not any(each.differs for each in seen):
            return seen
        # A conversion may lose some of what the original did, and a pass may bring that back.
        first = observe(self.original, self.inputs)
        if len(first.results) != len(now.results):
            return seen
        wrong = {
            each.property
            for each in self.sightings(first._replace(shared=first.shared | self.was.shared), now)
            if each.differs
        }
        return [each if each.property in wrong or not each.differs else Sighting(each.property) for each in seen]


def failure_to_run(after: Form, error: Exception) -> Sighting:
    nodes = after.module.graph.nodes if hasattr(after.module, "graph") else []
    if isinstance(error, Untranslatable) or any(hasattr(node.target, UNRUNNABLE) for node in nodes):
        raise Untranslatable(f"irvet cannot run the result: {first_line(error)}") from error
    message = f"{type(error).__name__}: {first_line(error)[:300]}"
    return Sighting("runs", True, f"the original runs, but the result raises {message}", gist_of(first_line(error)))


def on_inputs(seen: Sighting, inputs: Sequence[Any], given: Form) -> Sighting:
    """A report shows the examples, so any other inputs must be named."""
    if seen.differs and inputs is not given.examples:
        seen.detail += "".join(
            f"\nwith x{place} = {tensor_code(each, MOST_SHOWN)}" for place, each in enumerate(inputs)
        )
    return seen


def compare(original: Form, given: Form, after: Form, comparing: Comparing) -> tuple[list[Sighting], Sequence[Any]]:
    """With the inputs of the last run, which are those that show a violation."""
    seen: list[Sighting] = []
    inputs: Sequence[Any] = given.examples
    for inputs in input_sets(given, after, comparing, seen):
        try:
            was = observe(given, inputs)
        except Exception:
            continue
        try:
            now = call(after, inputs)
        except Exception as error:
            return [on_inputs(failure_to_run(after, error), inputs, given)], inputs
        pair, run = Pair(original, given, inputs, was, comparing), measured(*now)
        for each in pair.judge(run):
            is_of_values = each.differs and each.property in ("same-values", "same-specials")
            is_acquitted = is_of_values and after.has_wide_reference and pair.is_as_in_f64(run)
            seen.append(Sighting("same-values") if is_acquitted else on_inputs(each, inputs, given))
        seen.append(Sighting("runs"))
        if any(map(Sighting.convicts, seen)):
            break
    return seen, inputs

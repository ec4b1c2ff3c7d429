"""Symbolic sizes. Tracing and passes narrow them without a word, so their guards are premises for Z3."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import sympy
import torch
from torch.fx.experimental.symbolic_shapes import DimDynamic
from torch.utils._pytree import tree_leaves

from ...targets.adapter import Untranslatable
from ..own.solver import Query, Solver
from .dialects import fakes_of
from .forms import Form

GROWTHS = (1, 3, 14)
# In the inputs of one run, unless the examples have more.
MOST_ELEMENTS = 1 << 20
SMALL_SIZE = 64
SMT_NAMES = {
    **{"Add": "+", "Mul": "*", "And": "and", "Or": "or", "Not": "not", "Equality": "=", "Unequality": "distinct"},
    **{"LessThan": "<=", "StrictLessThan": "<", "GreaterThan": ">=", "StrictGreaterThan": ">"},
}
# SMT-LIB rounds as Python does, if the divisor is positive.
DIVISIONS = {"FloorDiv": "div", "CleanDiv": "div", "Mod": "mod", "PythonMod": "mod"}


class Sizes(NamedTuple):
    # Each has a shape for each input.
    to_run: list[list[list[int]]]
    # Whether, at all sizes that the guards allow, both programs are valid and give the same shapes.
    are_shapes_proved: bool


def in_smt(expr: Any, names: dict[Any, str]) -> str:
    kind = type(expr).__name__
    if expr in names:
        return names[expr]
    if expr is sympy.true or expr is sympy.false:
        return str(expr).lower()
    if expr.is_Integer:
        return str(expr) if expr >= 0 else f"(- {-expr})"
    parts = [in_smt(each, names) for each in expr.args]
    if kind in ("Max", "Min"):
        order = ">" if kind == "Max" else "<"
        return functools.reduce(lambda a, b: f"(ite ({order} {a} {b}) {a} {b})", parts)
    if kind == "Pow" and expr.exp.is_Integer and expr.exp > 0:
        return f"(* {' '.join(parts[:1] * int(expr.exp))})"
    if kind in SMT_NAMES or (kind in DIVISIONS and expr.args[1].is_nonnegative):
        return f"({SMT_NAMES.get(kind) or DIVISIONS[kind]} {' '.join(parts)})"
    raise Untranslatable(f"irvet cannot give {expr} to Z3")


def all_of(formulas: Sequence[str]) -> str:
    return f"(and true {' '.join(formulas)})"


def expression_of(size: Any) -> Any:
    return sympy.Integer(size) if isinstance(size, int) else size.node.expr


class Facts:
    """What a ShapeEnv has come to assume of the symbolic dims of some fake inputs."""

    def __init__(self, fakes: Sequence[Any], places: Sequence[tuple[int, int]]) -> None:
        self.dims = [sympy.Symbol(f"s{number}", integer=True) for number in range(len(places))]
        self.names = {dim: dim.name for dim in self.dims}
        sizes = [fakes[tensor].shape[dim] for tensor, dim in places]
        env = fakes[0].fake_mode.shape_env
        as_made = [size.node._expr if isinstance(size, torch.SymInt) else sympy.Integer(size) for size in sizes]
        self.renaming = {size: dim for size, dim in reversed(list(zip(as_made, self.dims))) if size.is_Symbol}
        conditions = [guard.expr for guard in env.guards]
        conditions += [sympy.Eq(dim, expression_of(size)) for dim, size in zip(self.dims, sizes)]
        for symbol in {symbol for size in as_made for symbol in size.free_symbols}:
            low, high = env.var_to_range[symbol].lower, env.var_to_range[symbol].upper
            conditions += [sympy.Ge(symbol, low, evaluate=False), *([symbol <= high] if high.is_Integer else [])]
        self.conditions = sorted((each.xreplace(self.renaming) for each in conditions), key=str)

    def allow(self, values: Sequence[int]) -> bool:
        known = dict(zip(self.dims, map(sympy.Integer, values)))
        return all(each.xreplace(known) is sympy.true for each in self.conditions)

    def as_premises(self) -> list[str]:
        """Less what Z3 cannot be told, which only makes a proof harder."""
        premises = []
        for condition in self.conditions:
            with contextlib.suppress(Untranslatable):
                premises.append(in_smt(condition, self.names))
        return premises


def behaviour_of(form: Form, given: Form, places: Sequence[tuple[int, int]]) -> tuple[str, list[list[str]]]:
    """The shapes of its results, after the condition on which it has those."""
    fakes = fakes_of(given.examples, given.symbolic, DimDynamic.DYNAMIC)
    with fakes[0].fake_mode:
        results = [each for each in tree_leaves(form(*fakes)) if each is not None]
    facts = Facts(fakes, places)
    shapes = [
        [in_smt(expression_of(size).xreplace(facts.renaming), facts.names) for size in each.shape] for each in results
    ]
    return all_of([in_smt(each, facts.names) for each in facts.conditions]), shapes


@functools.lru_cache(maxsize=8)
def claim_for(given: Form, after: Form, places: tuple[tuple[int, int], ...]) -> str | None:
    """That both are valid, and agree in shape. None if that hangs on values, or if fake tensors cannot tell."""
    try:
        (was_valid, was), (is_valid, now) = (behaviour_of(form, given, places) for form in (given, after))
    except Exception:
        return None
    if list(map(len, was)) != list(map(len, now)):
        return None
    pairs = [pair for shapes in zip(was, now) for pair in zip(*shapes)]
    return all_of([was_valid, is_valid, *(f"(= {first} {second})" for first, second in pairs)])


def traced_inputs(form: Form) -> Sequence[Any]:
    """Export makes symbols of its own."""
    nodes = form.module.graph.find_nodes(op="placeholder") if isinstance(form.module, torch.fx.GraphModule) else ()
    fakes = [node.meta.get("val") for node in nodes]
    are_traced = len(fakes) == len(form.examples) and all(hasattr(each, "fake_mode") for each in fakes)
    return fakes if are_traced and fakes[0].fake_mode.shape_env else form.fakes


def plain_choices(usual: Sequence[int], constants: Sequence[float]) -> Iterator[list[int]]:
    """Beside the growths: the least size, dims that differ, and one beyond each small count that a program has."""
    yield [2] * len(usual)
    yield [size + 1 + place for place, size in enumerate(usual)]
    if counts := [int(each) for each in constants if max(usual) + GROWTHS[-1] <= each <= 4096]:
        yield [max(counts) + 1] * len(usual)


def sizes_for(given: Form, after: Form, solver: Solver, constants: Sequence[float]) -> Sizes:
    places = tuple((tensor, dim) for tensor, dims in enumerate(given.symbolic) for dim in dims)
    usual = [given.examples[tensor].shape[dim] for tensor, dim in places]
    facts = Facts(traced_inputs(given) or fakes_of(given.examples, given.symbolic), places)
    premises, names = facts.as_premises(), list(facts.names.values())

    def query(*more: str) -> Query:
        return Query(len(places), all_of([*premises, *more]))

    def at_most(limit: int) -> list[str]:
        return [f"(<= 0 {name} {max(limit, size)})" for name, size in zip(names, usual)]

    choices, queries = list(plain_choices(usual, constants)), []
    for growth in GROWTHS:
        choices.append([size + growth for size in usual])
        if not facts.allow(choices[-1]):
            larger = f"(>= (+ 0 {' '.join(names)}) {sum(usual) + growth})"
            queries.append(query(larger, *at_most(max(usual) + growth + SMALL_SIZE)))
    if claim := claim_for(given, after, places):
        queries += [query(f"(not {claim})", *limits) for limits in (at_most(SMALL_SIZE), at_most(1 << 17), [])]
    answers = solver.answers(queries)
    choices += [answer.values for answer in answers if answer.values]

    most, to_run = max(MOST_ELEMENTS, 4 * sum(tensor.numel() for tensor in given.examples)), []
    for values in filter(facts.allow, dict.fromkeys(map(tuple, choices))):
        shapes = [list(tensor.shape) for tensor in given.examples]
        for (tensor, dim), size in zip(places, values):
            shapes[tensor][dim] = size
        if list(values) != usual and sum(map(math.prod, shapes)) <= most:
            to_run.append(shapes)
    return Sizes(to_run, bool(claim) and answers[-1].is_impossible)

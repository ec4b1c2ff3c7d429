"""Draws a call of any ATen operator from its schema."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from typing import Any

import torch

from ..program import Value, mapped
from .draft import Draft, Invalid, Want
from .fitting import Fitted, Fitting, fitter_for
from .preconditions import UNCHECKED
from .tensors import REAL_SCALARS, draw_dtype

# A wrong one says nothing of a pass on a CPU.
LEFT_ALONE = {"layout", "device", "pin_memory", "non_blocking", "generator", "implicit", "sparse_grad", "out_dtype"}
OMITTED = object()
WORDS: dict[str, list[Any]] = {
    "rounding_mode": ["trunc", "floor", "trunc", "floor", None],
    "approximate": ["none", "tanh"],
    "side": ["left", "right", None],
    "padding": ["same", "valid"],
    "padding_side": ["left", "right"],
    "indexing": ["ij", "xy"],
    "reduction": [0, 1, 2],
    "eps": [1e-5, 1e-5, 1e-3, 0.1],
    "correction": [0, 1, 1, 2, 0.5],
    "ord": [2, 1, 0, 3, 0.5, -1, float("inf"), -float("inf")],
    "p": [2, 2, 1, 0, 3, 0.5],
    "decimals": [0, 1, 2, 2, 3, -1],
    "train": [False],
    "training": [False],
    "half_to_float": [False],
    "diagonal": [0, 0, 1, -1, 2, -3],
    "offset": [0, 0, 1, -1, 2],
    "steps": [0, 1, 2, 3, 5],
    "memory_format": [torch.contiguous_format, torch.preserve_format, torch.channels_last],
}
DIM_NAMES = re.compile(r"(start_|end_)?dim\d?|dims|dimension|axis\d?|source|destination")
SHAPE_NAMES = ("size", "shape", "output_size")
TAKES_A_SCALAR = re.compile(r"(add|sub|mul|div|rsub|true_divide|floor_divide)_?")
GROWS_BY_ONE = ("unsqueeze", "unsqueeze_copy", "diag_embed")


@functools.cache
def params_of(op: Any) -> list[tuple[Any, str, bool]]:
    """Each with its type, less `Optional`, and whether it may be None."""
    kinds = [str(each.real_type) for each in op._schema.arguments]
    return [
        (each, kind[len("Optional[") : -1] if kind.startswith("Optional") else kind, kind.startswith("Optional"))
        for each, kind in zip(op._schema.arguments, kinds)
    ]


def can_draw(op: Any) -> bool:
    is_known = all("torch.classes" not in kind and not each.is_out for each, kind, _ in params_of(op))
    return is_known and any("Tensor" in str(each.type) for each in op._schema.returns)


@functools.cache
def overloads_of(packet: Any) -> list[Any]:
    """Those that the dispatcher has. The rest are TorchScript's."""
    overloads = [getattr(packet, name) for name in packet.overloads()]
    return [op for op in overloads if torch._C._dispatch_has_kernel(op.name()) and can_draw(op)]


def tensor_argument(call: Fitting, name: str) -> Any:
    shape = call.shape()
    if name == call.first:
        return call.wants.get(name) or Want(shape)
    if name in ("mask", "condition"):
        return Want(call.broadcast(shape), torch.bool)
    if (
        name == "other"
        and TAKES_A_SCALAR.fullmatch(call.name)
        and call.draft.chance(0.1 if call.draft.is_plain else 0.45)
    ):
        return call.draft.scalar()
    if name in ("index", "indices", "repeats"):
        return Want(call.sizes(1), torch.int64, below=min(shape, default=1))
    if name == "value" and call.draft.chance(0.7):
        return Want([])
    return Want(call.broadcast(shape) if call.draft.chance(0.85) else call.sizes(call.rng.randint(0, 3)))


def plain_argument(call: Fitting, param: Any, kind: str) -> Any:
    name, rng = param.name, call.rng
    if name in WORDS and (kind == "str") == isinstance(WORDS[name][0], str):
        word = rng.choice(WORDS[name])
        return float(word) if kind == "float" else word
    rank = len(call.shape()) if call.first else 2
    if DIM_NAMES.fullmatch(name) and "int" in kind:
        return call.dims(rank) if "List" in kind else call.dim(rank + (call.name in GROWS_BY_ONE), name)
    if kind == "List[int]":
        if name in SHAPE_NAMES and not param.N:
            return call.sizes(call.draft.rank)
        return rng.choices([1, 1, 2, 3, -1, 0], k=param.N or rng.choice([1, 2]))
    makers: dict[str, Callable[[], Any]] = {
        "int": lambda: rng.choice([1, 1, 2, 2, 3, 0, -1]),
        "bool": lambda: call.draft.chance(0.5),
        "float": lambda: float(rng.choice([*REAL_SCALARS[:-2], *call.draft.aim.numbers])),
        "number": call.draft.scalar,
        "ScalarType": lambda: call.draft.dtype if not call.first else draw_dtype(rng),
        "List[bool]": lambda: [call.draft.chance(0.7) for _ in range(param.N or 1)],
    }
    if kind in makers:
        return makers[kind]()
    if param.has_default_value():
        return OMITTED
    raise Invalid


def argument(call: Fitting, fitted: Fitted, param: Any, kind: str, may_be_none: bool) -> Any:
    name = param.name
    if name in call.given:
        return call.given[name]
    if name in LEFT_ALONE:
        return OMITTED if param.has_default_value() else None if may_be_none else False
    if (name in fitted and (kind == "str") == isinstance(fitted[name], str)) or fitted.get(name, 0) is None:
        is_optional = may_be_none and kind == "Tensor" and not name.startswith("running") and "_update" not in call.name
        return None if is_optional and call.draft.chance(0.35) else fitted[name]
    if name == call.first and name in call.wants:
        return call.wants[name]
    is_telling = (not call.first and name == "dtype") or name in call.draft.read_params
    if param.has_default_value() and call.draft.chance(
        0.2 if is_telling else 0.9 if call.draft.is_plain else 0.75 if name in ("dtype", "memory_format") else 0.45
    ):
        return OMITTED
    if may_be_none and not is_telling and call.draft.chance(0.2):
        return None
    if kind == "Tensor":
        return tensor_argument(call, name)
    if kind == "List[Tensor]":
        shape = call.sizes(call.draft.rank)
        return [Want(call.broadcast(shape)) for _ in range(call.rng.choice([1, 2, 2, 3]))]
    return plain_argument(call, param, kind)


def one_attempt(draft: Draft, op: Any, given: Fitted) -> Value:
    call = Fitting(draft, op, dict(given))
    if isinstance(first := given.get(call.first), Value) and isinstance(first.result, torch.Tensor):
        draft.dtype = first.result.dtype
    fitter = fitter_for(call.name)
    if fitter is None and UNCHECKED.fullmatch(call.name):
        raise Invalid
    fitted = fitter(call) if fitter else {}
    fitted = {**call.wants, **fitted}
    args, pending = [], []
    kwargs: dict[str, Any] = {}
    for param, kind, may_be_none in params_of(op):
        drawn = mapped(argument(call, fitted, param, kind, may_be_none), draft.operand, Want)
        if param.kwarg_only:
            kwargs |= {} if drawn is OMITTED else {param.name: drawn}
        elif drawn is OMITTED:
            pending.append(param.default_value)
        else:
            args += [*pending, drawn]
            pending = []
    return draft.call(op, *args, **kwargs)


def overload_among(draft: Draft, ops: list[Any]) -> Any:
    usual = [op for op in ops if op._overloadname in ("default", "Tensor")] if draft.is_plain else []
    return draft.rng.choice(usual or ops)


def draw_call(draft: Draft, ops: list[Any], given: Fitted | None = None, tries: int = 8) -> Value:
    """Of one of these overloads, with the arguments that are given by name."""
    count, dtype = len(draft.values), draft.dtype
    for attempt in range(tries):
        try:
            return one_attempt(draft, overload_among(draft, ops), given or {})
        except (Invalid, IndexError, ValueError):
            del draft.values[count:]
            # Many operators take floats alone, or only some ranks.
            if not given and attempt % 3 == 2:
                draft.dtype, draft.rank = draw_dtype(draft.rng), draft.rng.randint(1, 4)
    draft.dtype = dtype
    raise Invalid


def draw_call_on(draft: Draft, ops: list[Any], operand: Value, tries: int = 4) -> Value:
    """With that operand mostly in the first place."""
    op = overload_among(draft, ops)
    places = [(param.name, kind) for param, kind, _ in params_of(op) if kind in ("Tensor", "List[Tensor]")]
    places = [place for place in places if place[0] != "condition"]
    if not places:
        return draw_call(draft, [op], None, tries)
    name, kind = (
        draft.rng.choice(places[:3])
        if draft.chance(0.9 if draft.is_plain and "other" in dict(places) else 0.25)
        or ("add" in op.name() and "mm" in op.name())
        else places[0]
    )
    given: Fitted = {name: operand if kind == "Tensor" else [operand]}
    if name == "other":
        given[places[0][0]] = draft.operand(Want(list(operand.result.shape), operand.result.dtype))
    return draw_call(draft, [op], given, tries)

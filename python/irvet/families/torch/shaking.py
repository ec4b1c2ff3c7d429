"""Runs ATen calls with other roundings, to see how far a correct run may move each result."""

from __future__ import annotations

import functools
import re
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from ..own.values import SHAKE_UNITS
from .program import mapped

# They move, choose or step, and round nothing, so they settle a tie as every correct run does.
EXACT = set(
    """
    abs neg sign relu clamp clamp_min clamp_max hardtanh maximum minimum fmax fmin amax amin aminmax where masked_fill
    threshold hardshrink heaviside floor ceil trunc clone copy cat stack flip roll repeat index index_select gather take
    embedding constant_pad_nd tril triu select_scatter slice_scatter as_strided_scatter diagonal_scatter nan_to_num
    zeros ones zeros_like ones_like new_zeros new_ones _unsafe_view _unsafe_index
    """.split()
)
# Those of them that may choose either of two zeros.
EXTREMES = re.compile("max|min|clamp|relu|hardtanh")
# They are accurate beside their own result, where others are so beside their operands, or beside 1.
ARITHMETIC = set(
    "add sub rsub mul div reciprocal sqrt rsqrt exp _to_copy convert_element_type full full_like scalar_tensor".split()
)
# Their result jumps where a quotient is whole, so the rounding of a scalar counts even beside integers.
STEPPING = ("remainder", "fmod", "floor_divide", "div")
# Which of two equal elements they name is not specified.
CHOOSING = set("sort topk kthvalue median nanmedian mode max min cummax cummin argsort".split())
# Nor is which of two writes to one element lasts.
SCATTERING = set("scatter index_put index_copy put _unsafe_index_put max_unpool2d max_unpool3d".split())
# Their kernels hold a constant in f32, whatever the dtype.
IN_F32 = ("hardsigmoid_backward", "hardswish_backward")
BLENDING = "upsample.*(linear|cubic)"
# By a part of their names: the operands in which a kernel may skip, or may multiply, an element that has no weight.
SKIPPING = {"convolution": slice(1, 2), "attention": slice(3), BLENDING: slice(1)}
CASTS = ("_to_copy", "convert_element_type", "copy")
UNSET = ("empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided", "empty_permuted")


@functools.cache
def unit_of(dtype: Any) -> float:
    return float(torch.finfo(dtype).eps / 2) if dtype.is_floating_point or dtype.is_complex else 0.0


def tensors_in(arguments: Any) -> list[Any]:
    return [each for each in tree_leaves(arguments) if isinstance(each, torch.Tensor)]


def is_rounded(tensor: Any) -> bool:
    return bool(unit_of(tensor.dtype)) and tensor.layout == torch.strided


def has_equal_elements(tensor: Any) -> bool:
    return bool(tensor.nan_to_num().unique().numel() < tensor.numel())


def writes_twice(op: Any, args: Any, kwargs: Any) -> bool:
    if kwargs.get("reduce") or (len(args) > 3 and args[3] is True):
        return False
    indices = [each for each in tensors_in(args[1:]) if each.dtype in (torch.int64, torch.int32)]
    return bool(indices) and (has_equal_elements(indices[0]) or bool((indices[0] < 0).any()))


def may_be_skipped(name: str, args: Any, kwargs: Any) -> list[Any]:
    # BLAS does not read the factors of a product whose `alpha` is 0.
    if re.search("add.?m[mv]", name) and kwargs.get("alpha") == 0:
        return tensors_in(args[1:])
    return tensors_in([args[places] for part, places in SKIPPING.items() if re.search(part, name)])


def leaves_its_range(source: Any, dtype: Any) -> bool:
    if not source.is_floating_point() or unit_of(dtype) or dtype == torch.bool:
        return False
    limits = torch.iinfo(dtype)
    return not bool(((source.double() > limits.min - 1) & (source.double() < limits.max)).all())


def overflows_as_a_power(base: Any, exponent: Any) -> bool:
    exact = torch.as_tensor(base).double() ** torch.as_tensor(exponent).double()
    return bool((exact.abs() >= 2**31).any())


def has_open_bits(tensor: Any) -> bool:
    """Those of a NaN, and the sign of a zero, may be any."""
    return is_rounded(tensor) and bool((tensor.isnan() | (tensor == 0)).any())


class Shaker(TorchDispatchMode):  # type: ignore[misc]
    supports_higher_order_operators = True

    def __init__(self, seed: int, least_unit: float | None) -> None:
        """With no unit it moves nothing, and only watches for what is left open."""
        super().__init__()
        self.generator = torch.Generator().manual_seed(seed)
        self.least_unit = least_unit
        self.is_open = False

    def moved(self, tensor: Any, floor: float = 0) -> Any:
        if self.least_unit is None or not is_rounded(tensor):
            return tensor
        unit = SHAKE_UNITS * max(unit_of(tensor.dtype), self.least_unit)
        wide = tensor.to(torch.cdouble if tensor.is_complex() else torch.double)
        noise = torch.rand(tensor.shape, generator=self.generator, dtype=wide.dtype)
        noise = 2 * noise - (1 + 1j if tensor.is_complex() else 1)
        # An underflow may be flushed, except in f16.
        least = torch.finfo(tensor.dtype).tiny * (2.0**-9 if tensor.dtype == torch.half else 1)
        step = noise * ((wide.abs() + floor) * unit + least * (floor > 0 or wide != 0))
        return torch.where(wide.isfinite() & (step != 0), wide + step, wide).to(tensor.dtype)

    def moved_number(self, argument: Any, dtype: Any) -> Any:
        """Only one that the dtype has to round."""
        if not isinstance(argument, float) or (rounded := torch.tensor(argument, dtype=dtype)).item() == argument:
            return argument
        return self.moved(rounded).item()

    def watch(self, name: str, op: Any, args: Any, kwargs: Any, results: list[Any]) -> None:
        operands = [each for each in tensors_in([args, kwargs]) if is_rounded(each)]
        for is_special in (torch.isnan, torch.isinf):
            is_made = any(is_special(each).any() for each in filter(is_rounded, results))
            self.is_open |= is_made and bool(operands) and not any(is_special(each).any() for each in operands)
        self.is_open |= name in UNSET or (torch.Tag.nondeterministic_seeded in op.tags and "attention" not in name)
        self.is_open |= name in CHOOSING and len(results) > 1 and has_equal_elements(args[0])
        if "max_pool" in name and len(results) > 1:
            # A window may hold nothing but padding.
            self.is_open |= has_equal_elements(args[0]) or not torch.isin(results[0], args[0]).all()
        self.is_open |= name in SCATTERING and writes_twice(op, args, kwargs)
        self.is_open |= not all(each.isfinite().all() for each in may_be_skipped(name, args, kwargs))
        # Nothing says how the blend of two integers is rounded.
        self.is_open |= bool(re.search(BLENDING, name)) and not is_rounded(results[0])
        self.is_open |= name == "pow" and not is_rounded(results[0]) and overflows_as_a_power(*args[:2])
        if results and (name in CASTS or "dtype" in kwargs):
            self.is_open |= any(leaves_its_range(each, results[0].dtype) for each in operands)

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if getattr(op, "_overloadname", "") == "dtype" and op.overloadpacket.__name__ in ("view", "view_copy"):
            self.is_open |= has_open_bits(args[0]) and args[0].dtype != args[1]
        if not hasattr(op, "_schema") or op.is_view:
            return op(*args, **kwargs)
        name = op.overloadpacket.__name__.removesuffix("_")
        pristine = mapped([args, kwargs], torch.clone, torch.Tensor)
        result = op(*args, **kwargs)
        results = tensors_in(result)
        self.watch(name, op, pristine[0], pristine[1], results)
        is_exact = name in EXACT or (name.endswith("_copy") and name != "_to_copy")
        if not is_exact and any(map(is_rounded, results)):
            self.move_results(name, op, pristine, results)
        if not is_exact or EXTREMES.search(name):
            for tensor in results:
                self.turn_some_zeros(tensor)
        return result

    def turn_some_zeros(self, computed: Any) -> None:
        """The sign of a computed zero is open."""
        if is_rounded(computed) and 0 not in computed.stride():
            turns = (computed == 0) & (torch.rand(computed.shape, generator=self.generator) < 0.5)
            computed.copy_(torch.where(turns, -computed, computed))

    def move_results(self, name: str, op: Any, pristine: Any, results: list[Any]) -> None:
        moved_args, moved_kwargs = mapped(pristine, self.moved, torch.Tensor)
        if name in STEPPING:
            moved_args = [self.moved_number(each, results[0].dtype) for each in moved_args]
        try:
            others = tensors_in(op(*moved_args, **moved_kwargs))
        except Exception:
            others = results
        sizes = [
            each.abs().nan_to_num(0, 0, 0).double().mean()
            for each in tensors_in([pristine, results])
            if each.numel() and is_rounded(each)
        ]
        floor = 0.0 if name in ARITHMETIC else float(max([1, *sizes]))
        floor *= 2.0**29 if name in IN_F32 and results[0].dtype == torch.double else 1
        for tensor, other in zip(results, others):
            if tensor.shape == other.shape and 0 not in tensor.stride():
                tensor.copy_(self.moved(other, floor))

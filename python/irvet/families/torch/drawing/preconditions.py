"""What PyTorch asks of a call, but eager does not check. A pass may do anything with a call that breaks it."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Callable
from typing import Any

import torch

from ..program import Value, mapped
from ..spelling import named_arguments

# Eager trusts its own callers with these, and reads or writes out of bounds if their operands do not belong together.
UNCHECKED = re.compile(r".*backward.*|(_|native_).*(norm|unsafe|flash|trilinear|upsample|alias|prelu).*|max_unpool.*")


def is_unchecked(value: Value) -> bool:
    return value.target is not None and bool(UNCHECKED.fullmatch(value.name))


def may_write(value: Value) -> bool:
    """Not a weight, and no element twice."""
    base = value
    while base.target is not None and base.operands() and (base.name == "getitem" or base.target.is_view):
        if base.name in ("expand", "as_strided") or (base.name == "unfold" and base.args[2] > base.args[3]):
            return False
        base = base.operands()[0]
    return not base.is_weight


def scales_agree(named: dict[str, Any]) -> bool:
    scales = [each for name, each in named.items() if name.startswith("scales")]
    sizes = zip(named["self"].shape[2:], scales, named["output_size"]) if scales else ()
    return all(scale is None or int(size * scale) == wanted for size, scale, wanted in sizes)


def has_a_batch(named: dict[str, Any]) -> bool:
    shape = named["input"].shape
    return not named.get("training", True) or math.prod(shape) > shape[1]


def has_one_for_each_channel(named: dict[str, Any]) -> bool:
    statistics = [named.get(name) for name in ("weight", "bias", "running_mean", "running_var")]
    return all(each is None or each.shape == named["input"].shape[1:2] for each in statistics)


RULES: dict[str, Callable[[dict[str, Any]], Any]] = {
    "_?upsample_.*": scales_agree,
    ".*batch_norm(_legit|_with_update)?(_functional)?": has_a_batch,
    ".*(batch|instance)_norm.*": has_one_for_each_channel,
    "convolution|conv(_transpose)?[123]d": lambda named: (
        getattr(named["bias"], "dtype", None) in (None, named["weight"].dtype)
    ),
    "binary_cross_entropy.*": lambda named: named["self"].shape == named["target"].shape,
    "pad_sequence": lambda named: len({(each.dim(), each.shape[1:]) for each in named["sequences"]}) == 1,
    # Eager converts their bounds to the dtype first, whether or not they fit it.
    "linspace|logspace": lambda named: named["dtype"] is None or named["dtype"].is_floating_point,
    # Eager gives an empty operand back in its old shape.
    "pixel_(un)?shuffle": lambda named: named["self"].numel(),
    # For a window that holds only padding, the forward call gives an index past the end.
    "max_pool2d_with_indices_backward": lambda named: (named["indices"] < math.prod(named["self"].shape[-2:])).all(),
    "affine_grid_generator": lambda named: named["theta"].is_floating_point(),
    "repeat_interleave": lambda named: named["output_size"] is None,
    ".*scaled_dot_product.*": lambda named: not named["is_causal"] or named.get("attn_mask") is None,
    ".*scaled_dot_product.*attention.*": lambda named: named["key"].shape[-2] == named["value"].shape[-2],
}


@functools.cache
def rules_for(name: str) -> list[Callable[[dict[str, Any]], Any]]:
    """That of a forward call is not its gradient's."""
    fitting = [names for names in RULES if ("backward" in names) == ("backward" in name)]
    return [RULES[names] for names in fitting if re.fullmatch(names, name)]


def shares_memory(value: Value) -> bool:
    """A write whose other operands lie in what it writes gives what the kernel's order does."""
    homes = [each.result.untyped_storage()._cdata for each in value.operands() if isinstance(each.result, torch.Tensor)]
    return homes[0] in homes[1:]


def lacks_a_kernel(value: Value) -> bool:
    """Eager returns early for an empty operand, before it looks at the dtype."""
    if all(each.result.numel() for each in value.operands() if isinstance(each.result, torch.Tensor)):
        return False
    args, kwargs = mapped(
        [value.args, value.kwargs], lambda each: each.result.new_zeros([size or 3 for size in each.result.shape])
    )
    try:
        value.target(*args, **kwargs)
    except Exception as error:
        return bool(re.search("not implemented for|nsupported dtype|same dtype|scalar type", str(error)))
    return False


def is_allowed(value: Value) -> bool:
    if not hasattr(value.target, "_schema"):
        return True
    if value.writes() and not (may_write(value.operands()[0]) and not shares_memory(value)):
        return False
    if is_unchecked(value) and not all(each.result.is_contiguous() for each in value.operands()):
        return False
    if not is_unchecked(value) and lacks_a_kernel(value):
        return False
    rules = rules_for(value.name)
    named = mapped(named_arguments(value), lambda each: each.result) if rules else {}
    return all(holds(named) for holds in rules)

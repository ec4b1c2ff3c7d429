"""The inputs on which two forms are compared."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import fx
from torch.utils._pytree import tree_leaves

from ..own.landmarks import LIMITS, SCALES, landmarks, sets_to_cover
from .drawing.tensors import draw_tensor, tensor_among
from .forms import Form
from .graphs import attribute

DRAWN_SETS = ("normal", "small", "unit", "normal", "large", "positive", "special")
MOST_SETS_OF_LANDMARKS = 64
# A larger constant is a weight, and no threshold.
MOST_ELEMENTS_OF_A_THRESHOLD = 4


def constants_in(*forms: Form) -> list[float]:
    found: list[Any] = []
    for module in (form.module for form in forms if isinstance(form.module, fx.GraphModule)):
        for part in (each for each in module.modules() if isinstance(each, fx.GraphModule)):
            for node in part.graph.nodes:
                found += (
                    [attribute(part, node.target)] if node.op == "get_attr" else [*node.args, *node.kwargs.values()]
                )
    tensors = [each for each in found if isinstance(each, torch.Tensor) and each.layout == torch.strided]
    found += [each.tolist() for each in tensors if each.numel() <= MOST_ELEMENTS_OF_A_THRESHOLD]
    return sorted({each for each in tree_leaves(found) if type(each) in (int, float) and abs(each) < 1e18})


def like(example: Any, shape: Sequence[int], rng: random.Random, kind: str) -> Any:
    """Integers may be indices, so they are drawn from the example's own."""
    if example.is_floating_point() or not example.numel():
        return draw_tensor(rng, shape, example.dtype, kind)
    generator = torch.Generator().manual_seed(rng.getrandbits(32))
    return example.reshape(-1)[torch.randint(example.numel(), list(shape), generator=generator)]


def scaled(examples: Sequence[Any], rng: random.Random, scale: float) -> list[Any]:
    drawn = [like(each, each.shape, rng, "normal") for each in examples]
    return [each * scale if each.is_floating_point() else each for each in drawn]


def among(examples: Sequence[Any], rng: random.Random, choices: Sequence[float], with_integers: bool) -> list[Any]:
    return [
        tensor_among(rng, each.shape, each.dtype, choices)
        if each.is_floating_point() or with_integers
        else like(each, each.shape, rng, "normal")
        for each in examples
    ]


def searching_sets(given: Form, after: Form, rng: random.Random, is_thorough: bool) -> Iterator[list[Any]]:
    """Inputs that look for a difference. Eager refuses an index that is out of range, and that set is then left out."""
    examples, near = given.examples, landmarks(constants_in(given, after))
    if not is_thorough:
        yield among(examples, rng, [*near, *LIMITS[:2], -0.5, 0.5], with_integers=False)
        return
    yield from ([like(each, each.shape, rng, kind) for each in examples] for kind in DRAWN_SETS)
    yield from (scaled(examples, rng, scale) for scale in SCALES)
    fewest = min((each.numel() for each in examples if each.numel()), default=1)
    has_integers = not all(each.is_floating_point() for each in examples)
    limits: list[float] = [*LIMITS, *(-each for each in LIMITS)]
    for choices in (near, limits):
        for _ in range(sets_to_cover(len(choices), fewest, MOST_SETS_OF_LANDMARKS)):
            yield from (among(examples, rng, choices, each) for each in {False, has_integers})


def tensors_from(arrays: Sequence[Any], examples: Sequence[Any]) -> list[Any]:
    """One of bf16 comes as its bits."""
    return [torch.from_numpy(array.copy()).view(example.dtype) for array, example in zip(arrays, examples)]

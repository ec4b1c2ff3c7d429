"""Dtypes, scalars and the elements of tensors."""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from typing import Any

import torch

DTYPE_WEIGHTS = {
    **{torch.float32: 40, torch.float64: 11, torch.float16: 11, torch.bfloat16: 2, torch.complex64: 1},
    **{torch.int64: 13, torch.int32: 6, torch.uint8: 8, torch.int8: 2, torch.int16: 1, torch.bool: 5},
}
FLOATS = [torch.float32] * 5 + [torch.float64, torch.float16] * 2 + [torch.bfloat16]
KIND_WEIGHTS = {"normal": 8, "small": 4, "unit": 1, "positive": 1, "large": 3, "scalars": 3, "special": 2}
WHOLE_SCALARS = [0, 0, 1, 1, 1, 2, 2, 3, -1, -1, -2, 5, 100, 200, 255]
REAL_SCALARS = [0.0, 1.0, 1.0, 2.0, 3.0, 0.5, 0.5, 0.1, 0.1, 0.2, 1.5, 2.5, -0.5, -1.5, -1.0, 0.001, 255.0, 70000.0]
SPECIALS = [math.nan, math.nan, math.inf, -math.inf, 0.0, -0.0]
# Larger tensors are filled by torch, since a user's may have millions of elements.
MOST_LISTED = 4096


def draw_dtype(rng: random.Random) -> Any:
    return rng.choices(list(DTYPE_WEIGHTS), list(DTYPE_WEIGHTS.values()))[0]


def draw_kind(rng: random.Random) -> str:
    return rng.choices(list(KIND_WEIGHTS), list(KIND_WEIGHTS.values()))[0]


def draw_scalar(rng: random.Random, dtype: Any, numbers: Sequence[float] = ()) -> Any:
    """Mostly of the dtype's own kind. `numbers` are those that a pass's code names."""
    if numbers and rng.random() < 0.4:
        return rng.choice(numbers)
    if rng.random() < (0.6 if dtype == torch.bool else 0.02):
        return rng.random() < 0.5
    return rng.choice(REAL_SCALARS if rng.random() < (0.7 if dtype.is_floating_point else 0.35) else WHOLE_SCALARS)


def real_elements(rng: random.Random, count: int, kind: str) -> list[float]:
    if kind == "small":
        return [rng.randint(-6, 6) / 2 for _ in range(count)]
    if kind == "scalars":
        return rng.choices(REAL_SCALARS[:-2], k=count)
    low, high, digits = {"unit": (0.02, 0.98, 2), "positive": (0.1, 4, 2), "large": (-900, 900, 1)}.get(
        kind, (-3, 3, 2)
    )
    elements = [round(rng.uniform(low, high), digits) for _ in range(count)]
    for _ in range(rng.randint(1, 1 + count // 4) if kind == "special" and count else 0):
        elements[rng.randrange(count)] = rng.choice(SPECIALS)
    return elements


def whole_elements(rng: random.Random, count: int, kind: str, dtype: Any) -> list[int]:
    limits = torch.iinfo(dtype)
    if kind in ("large", "special"):
        landmarks = [100, 120, 200, 255, 300, 2**24 + 1, 2**24 + 3, 2**31 - 1, 2**53 + 1, -100, -(2**24) - 1, 1, 3]
        return rng.choices([each for each in landmarks if limits.min <= each <= limits.max], k=count)
    low, high = {"unit": (0, 1), "positive": (1, 5), "small": (-2, 2)}.get(kind, (-9, 9))
    return [rng.randint(max(low, limits.min), high) for _ in range(count)]


def draw_tensor(rng: random.Random, shape: Sequence[int], dtype: Any, kind: str) -> Any:
    count = min(math.prod(shape), MOST_LISTED)
    elements: list[Any]
    if dtype == torch.bool:
        elements = [rng.random() < 0.5 for _ in range(count)]
    elif dtype.is_complex:
        elements = list(map(complex, real_elements(rng, count, "normal"), real_elements(rng, count, "small")))
    elif dtype.is_floating_point:
        elements = real_elements(rng, count, kind)
    else:
        elements = whole_elements(rng, count, kind, dtype)
    flat = torch.tensor(elements, dtype=dtype)
    if count < math.prod(shape):
        flat = flat[
            torch.randint(count, [math.prod(shape)], generator=torch.Generator().manual_seed(rng.getrandbits(32)))
        ]
    return flat.reshape(list(shape)).clone()


def tensor_among(rng: random.Random, shape: Sequence[int], dtype: Any, choices: Sequence[float]) -> Any:
    """Of those numbers that the dtype holds. An integer dtype takes the whole part of each."""
    if dtype == torch.bool or dtype.is_complex:
        return draw_tensor(rng, shape, dtype, "normal")
    limits = (torch.finfo if dtype.is_floating_point else torch.iinfo)(dtype)
    held = [each if dtype.is_floating_point else int(each) for each in choices if limits.min <= each <= limits.max]
    generator = torch.Generator().manual_seed(rng.getrandbits(32))
    pool = torch.tensor(held or [1], dtype=dtype)
    return pool[torch.randint(len(pool), [math.prod(shape)], generator=generator)].reshape(list(shape)).clone()

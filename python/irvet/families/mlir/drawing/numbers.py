"""The elements of inputs and constants."""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...own.landmarks import LIMITS, SCALES, landmarks
from ..attributes import DTYPES, as_element, is_float

KINDS = ("plain", "special", "edges", "positive", "filled", "far", "limits")
SPECIALS = (math.nan, math.inf, -math.inf, -math.inf, 0.0, -0.0)
MOST_LISTED = 512


def real_choices(rng: random.Random, kind: str, numbers: Sequence[float]) -> Sequence[float]:
    plain = [round(rng.uniform(0.1 if kind == "positive" else -4, 4), 2) for _ in range(12)]
    if kind == "far":
        scale = rng.choice(SCALES)
        return [each * scale for each in plain]
    if kind == "limits":
        return [*LIMITS, *(-each for each in LIMITS), 1, *landmarks(numbers)]
    if kind == "edges":
        return [0, 1, -1, 2, -2, 0.5, -0.5, 1.5, 2.5, -2.5, 130, -130, *numbers, *landmarks(numbers)]
    if kind == "special":
        return [*plain[:8], *SPECIALS]
    return [*plain[:1], *[rng.choice(SPECIALS[:4])] * 15] if kind == "filled" and rng.random() < 0.7 else plain


def whole_choices(rng: random.Random, kind: str, numbers: Sequence[float], dtype: Any) -> Sequence[int]:
    if dtype.kind == "b":
        return [1, 1, 1, 0] if kind in ("filled", "positive") else [0, 1]
    limits = np.iinfo(dtype)
    if kind == "far":
        return [1, *(rng.randint(limits.min, limits.max) >> rng.randrange(8 * dtype.itemsize) for _ in range(12))]
    choices = {
        "plain": range(-4, 7),
        "positive": range(1, 6),
        "filled": [0, 1, 1, 2],
        "edges": [0, 1, -1, 2, 3, *(int(number) + step for number in numbers for step in (-1, 0, 1))],
        "special": [0, 1, 1, 2, -1, 100, 200, -100, 40000, *([limits.min, limits.max] if rng.random() < 0.3 else [])],
        "limits": [1, *LIMITS, *(-each for each in LIMITS), *(int(number) + 1 for number in numbers)],
    }[kind]
    return [choice for choice in choices if limits.min <= choice <= limits.max]


def draw_array(rng: random.Random, shape: Sequence[int], element: str, kind: str, numbers: Sequence[float] = ()) -> Any:
    dtype, count = DTYPES[element], math.prod(shape)
    choices = real_choices(rng, kind, numbers) if is_float(element) else whole_choices(rng, kind, numbers, dtype)
    with np.errstate(all="ignore"):
        flat = as_element(np.array(rng.choices(choices, k=min(count, MOST_LISTED)), dtype), element)
    if count > MOST_LISTED:
        flat = np.random.default_rng(rng.getrandbits(32)).choice(flat, count)
    return flat.reshape(shape)


def draw_constant(rng: random.Random, shape: Sequence[int], element: str) -> Any:
    """Mostly one number throughout, since that is what folders look for."""
    if rng.random() < 0.35:
        return draw_array(rng, shape, element, rng.choice(["plain", "plain", "positive", "edges", "special"]))
    if is_float(element):
        number = rng.choice([0, 0, 0, 1, 1, 1, -1, -1, 2, 2, 0.5, 3, -2, -0.5, -0.0, math.inf, -math.inf, math.nan])
        return as_element(np.full(shape, number, float), element)
    return as_element(np.full(shape, rng.choice([0, 0, 0, 1, 1, 1, -1, -1, 2, 2, 3, 4, -5, 8, 200])), element)

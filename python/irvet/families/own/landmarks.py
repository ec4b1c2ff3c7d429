"""The numbers at which two programs are likeliest to part."""

from __future__ import annotations

import math
from collections.abc import Iterable

# Factors on all elements of an input, so that an epsilon or an overflow shows.
SCALES = (1e-3, 30, 1e3, 1e-6, 1e5)
# Just past what narrower dtypes hold.
LIMITS = (128, 257, 2049, 32769, 65537, 2**24 + 1, 2**31 + 1, 2**53 + 1)


def landmarks(constants: Iterable[float]) -> list[float]:
    """Each constant, and numbers on both sides of it."""
    finite = sorted({float(each) for each in constants if math.isfinite(each)})
    near = [other for each in finite for other in (each, each - 1, each + 1, each * 0.99, each * 1.01, 2 * each, -each)]
    return list(dict.fromkeys(near))


def sets_to_cover(choices: int, elements: int, most: int) -> int:
    """How many inputs of so many elements it takes for each choice to come up a few times."""
    return min(math.ceil(4 * choices / max(elements, 1)), most)

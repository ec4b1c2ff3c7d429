"""Choices of shape that every dialect makes."""

from __future__ import annotations

import math

from .draft import Draft


def other_shape(draft: Draft, shape: list[int]) -> list[int]:
    """With as many elements."""
    at, count = draft.rng.randint(0, len(shape)), math.prod(shape)
    merged = [*shape[:at], math.prod(shape[at : at + 2]), *shape[at + 2 :]]
    factors = [factor for factor in (1, 2, 3) if count % factor == 0]
    split = [(factor := draft.rng.choice(factors)), count // factor]
    squeezed = [size for size in shape if size != 1]
    return draft.rng.choice([shape, [count], merged, [*shape[:at], 1, *shape[at:]], shape[::-1], split, squeezed])


def permutation(draft: Draft, rank: int) -> list[int]:
    return draft.rng.sample(range(rank), rank)


def inverse(order: list[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


def some_axes(draft: Draft, rank: int) -> list[int]:
    return sorted(draft.rng.sample(range(rank), min(rank, draft.rng.choice([1, 1, 1, 2, rank]))))


def span(draft: Draft, size: int) -> tuple[int, int]:
    """The start and the length of a part."""
    if not size or draft.chance(0.4):
        return 0, size
    start = draft.rng.randrange(size)
    return start, draft.rng.randint(1, size - start)


def resized(shape: list[int], axis: int, size: int) -> list[int]:
    return [size if place == axis else each for place, each in enumerate(shape)]

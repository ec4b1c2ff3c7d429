"""The ways to write one program in Relax. The first value of each choice is the plainest, and keeps the meaning."""

from __future__ import annotations

import functools
import random

# Each value with its weight.
CHOICES: dict[str, dict[str, float]] = {
    # Dataflow blocks: as long as they can be, none, or ended after every second binding.
    "blocks": {"long": 8, "none": 1, "short": 1},
    # What outlives a dataflow block is bound straight to an output, or is copied to one.
    "outputs": {"direct": 3, "copied": 1},
    "constants": {"inline": 3, "bound": 1},
    # match_cast: where a shape would be erased, never, also to the type that a value has, or also to new symbols.
    "casts": {"needed": 14, "none": 2, "redundant": 1, "fresh": 2},
    # A shape that an operator takes is written out, or read from a tensor into a variable or into new symbols.
    "shapes": {"literal": 6, "variable": 1, "matched": 1},
    # Of products: left out, stated, or wider than the operands, on all or on the last of each chain.
    "out_dtype": {"unset": 12, "same": 2, "wide": 2, "wide_last": 3},
    "take": {"fast": 3, "clip": 2, "wrap": 2},
    # Axes that say what the default says are left out, or written.
    "axes": {"implied": 1, "written": 1},
    "callees": {"private": 5, "public": 1},
    # `num_input` marks all parameters but the first as weights, which are known at compile time.
    "weights": {"unmarked": 3, "marked": 1},
}


@functools.cache
def is_cast(op: str, rank: int) -> bool:
    """Picks half of all values by what they are. A value's number would change when its case is saved or shrunk."""
    return random.Random(f"{op} {rank}").random() < 0.5


def chosen(spelling: dict[str, str]) -> dict[str, str]:
    """Every choice, from those that a case states."""
    result = {key: next(iter(values)) for key, values in CHOICES.items()}
    for name, value in spelling.items():
        key = name.removeprefix("relax.")
        if value not in CHOICES.get(key, ()):
            raise ValueError(f"{name}={value} is not a choice of spelling")
        result[key] = value
    return result

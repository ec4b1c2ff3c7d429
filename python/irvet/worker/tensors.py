"""Tensors in requests and replies: a list of their dtypes and shapes in the header, and a part for each."""

from __future__ import annotations

from typing import Any

import numpy as np

# By irvet's name. NumPy has no bf16.
DTYPES = {
    "bool": np.dtype(bool),
    **{f"i{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"u{bits}": np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
    **{f"f{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
}
DTYPE_NAMES = {dtype: name for name, dtype in DTYPES.items()}


def arrays_in(listed: list[dict[str, Any]], parts: list[bytes]) -> dict[str, Any]:
    """By name. One of bf16 is given as its bits."""
    return {
        tensor["name"]: np.frombuffer(elements, DTYPES.get(tensor["dtype"], np.uint16)).reshape(tensor["shape"])
        for tensor, elements in zip(listed, parts)
    }


def reply_with(outputs: list[Any]) -> tuple[dict[str, Any], list[bytes]]:
    listed = [{"dtype": DTYPE_NAMES[output.dtype], "shape": output.shape} for output in outputs]
    return {"outputs": listed}, [output.tobytes() for output in outputs]

"""Tensors in requests and replies: a list of their dtypes and shapes in the header, and a part for each."""

from __future__ import annotations

import io
from typing import Any

import numpy as np

from ..targets.adapter import UsageError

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


def arrays_saved_in(file: bytes) -> dict[str, Any]:
    """Those of an `.npz` file by name, or the one of an `.npy` file with no name."""
    try:
        loaded = np.load(io.BytesIO(file), allow_pickle=False)
        arrays = {"": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
        native = {name: array.astype(array.dtype.newbyteorder("=")) for name, array in arrays.items()}
    except Exception as error:
        raise UsageError(f"NumPy cannot read it as plain arrays: {str(error).partition('. ')[0]}") from error
    for name, array in native.items():
        if array.dtype not in DTYPE_NAMES:
            raise UsageError(f"{name or 'it'} has the dtype {array.dtype}, which irvet lacks")
    return native


def dtype_name(array: Any) -> str | None:
    """Of one of NumPy's dtypes, or of the bf16 of ml_dtypes."""
    return "bf16" if array.dtype.name == "bfloat16" else DTYPE_NAMES.get(array.dtype)


def reply_with(outputs: list[Any]) -> tuple[dict[str, Any], list[bytes]]:
    listed = [{"dtype": dtype_name(output), "shape": output.shape} for output in outputs]
    return {"outputs": listed}, [output.tobytes() for output in outputs]

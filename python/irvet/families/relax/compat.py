"""What differs between releases of TVM, found by probing, and the names of dtypes on both sides."""

from __future__ import annotations

from typing import Any

import ml_dtypes
import numpy as np
import tvm_ffi
from tvm import relax

# By irvet's name.
TVM_DTYPES: dict[str, str] = {
    "bool": "bool",
    "bf16": np.dtype(ml_dtypes.bfloat16).name,
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
}
IR_DTYPES = {theirs: ours for ours, theirs in TVM_DTYPES.items()}
IR_DTYPES_OF_NUMPY = {np.dtype(theirs): ours for theirs, ours in IR_DTYPES.items()}

# 0.27 has one class for all constants, with the tensor under another name.
CONSTANT_KIND, CONSTANT_FIELD = ("Constant", "data") if hasattr(relax, "Constant") else ("GenericConst", "value")

ARRAY_SIZE = tvm_ffi.get_global_func("ffi.ArraySize")
ARRAY_ITEM = tvm_ffi.get_global_func("ffi.ArrayGetItem")


def items(array: Any) -> list[Any]:
    """Four times as fast as the array's own iterator, which would take an eighth of a case's time."""
    return [ARRAY_ITEM(array, index) for index in range(ARRAY_SIZE(array))]


def kind(node: Any) -> str:
    """The name of a node's class, which has stayed the same while its module has moved."""
    return type(node).__name__


def identity(node: Any) -> int:
    """A key for a node while it lives. `==` on some nodes builds an expression."""
    return int(node.__chandle__())


def array_of(constant: Any) -> Any:
    return getattr(constant, CONSTANT_FIELD).numpy()


def dims_of(tensor_type: Any) -> Any:
    """None if they are erased, or are those of a shape variable whose own are."""
    shape = tensor_type.shape
    dims = None if shape is None else shape.ty.values
    return None if dims is None else items(dims)

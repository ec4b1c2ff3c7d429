"""Runs a Relax module on TVM's virtual machine."""

from __future__ import annotations

from typing import Any

import ml_dtypes
import numpy as np
import tvm
from tvm import relax

# The stock pipeline also plans memory, which is itself under test.
PLAIN_LOWERING = """
    LambdaLift LegalizeOps ToNonDataflow RemovePurityChecking CallTIRRewrite LowerAllocTensor LowerRuntimeBuiltin
    ComputePrimValue VMShapeLower AttachGlobalSymbol
""".split()


def compiled(module: Any, entry: str = "main") -> Any:
    is_lowered = "vm.builtin.alloc_shape_heap" in (text := module.script()) or "vm.builtin.check_tensor_info" in text
    names = PLAIN_LOWERING[-1:] if is_lowered else PLAIN_LOWERING
    lowering = tvm.transform.Sequential([getattr(relax.transform, name)() for name in names])
    return relax.VirtualMachine(relax.build(module.clone(), "llvm", relax_pipeline=lowering), tvm.cpu())[entry]


def arrays_of(result: Any) -> list[Any]:
    if hasattr(result, "numpy"):
        return [result.numpy()]
    if isinstance(result, (int, float)) or "Shape" in type(result).__name__:
        return [np.array(result, None if isinstance(result, float) else np.int64)]
    return [array for field in result for array in arrays_of(field)]


def typed(inputs: list[Any], function: Any) -> list[Any]:
    """One of bf16 comes as its bits."""
    dtypes = [str(getattr(param.ty, "dtype", "")) for param in function.params]
    return [array.view(ml_dtypes.bfloat16) if dtype == "bfloat16" else array for array, dtype in zip(inputs, dtypes)]


def run_function(function: Any, inputs: list[Any]) -> list[Any]:
    tensors = [tvm.runtime.tensor(array) for array in inputs]
    outputs = arrays_of(function(*tensors))
    if any(tensor.numpy().tobytes() != array.tobytes() for tensor, array in zip(tensors, inputs)):
        raise RuntimeError("it wrote to one of its inputs")
    return outputs

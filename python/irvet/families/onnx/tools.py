"""What onnx's checker and inference, and ONNX Runtime's own, make of a model."""

from __future__ import annotations

import contextlib
import functools
import importlib.util
import re
import tempfile
from collections.abc import Iterable, Iterator
from typing import Any

import onnx
import onnx.printer

from ...targets.adapter import Header

HAS_RUNTIME = importlib.util.find_spec("onnxruntime") is not None
# The checker has no schema for the operators of such a domain, and lets them pass.
UNCHECKED_DOMAIN = "irvet.runtime"
DTYPE_NAMES = {
    **{getattr(onnx.TensorProto, f"INT{bits}"): f"i{bits}" for bits in (8, 16, 32, 64)},
    **{getattr(onnx.TensorProto, f"UINT{bits}"): f"u{bits}" for bits in (8, 16, 32, 64)},
    onnx.TensorProto.BOOL: "bool",
    onnx.TensorProto.FLOAT16: "f16",
    onnx.TensorProto.BFLOAT16: "bf16",
    onnx.TensorProto.FLOAT: "f32",
    onnx.TensorProto.DOUBLE: "f64",
}


def graphs_in(graph: Any) -> Iterator[Any]:
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from graphs_in(attribute.g)


@functools.cache
def added_by_runtime(opset: int) -> set[str]:
    """The operators of ONNX's own domain that the runtime registers at this opset, and ONNX does not."""
    if not HAS_RUNTIME:
        return set()
    from onnxruntime.capi._pybind_state import get_all_operator_schema

    known = [schema for schema in get_all_operator_schema() if not schema.domain and schema.since_version <= opset]
    newest = {schema.name: schema for schema in sorted(known, key=lambda schema: schema.since_version)}
    return {name for name, schema in newest.items() if not schema.deprecated and not onnx.defs.has(name, opset)}


def without_runtimes_operators(data: bytes) -> bytes | None:
    """None if the model has none."""
    model = onnx.load_from_string(data)
    opset = max((each.version for each in model.opset_import if each.domain in ("", "ai.onnx")), default=0)
    nodes = [node for graph in graphs_in(model.graph) for node in graph.node if node.domain in ("", "ai.onnx")]
    added = [node for node in nodes if node.op_type in added_by_runtime(opset)]
    for node in added:
        node.domain = UNCHECKED_DOMAIN
    model.opset_import.add(domain=UNCHECKED_DOMAIN, version=1)
    return bytes(model.SerializeToString()) if added else None


def objection(data: bytes, full: bool) -> str | None:
    try:
        onnx.checker.check_model(data, full_check=full)
    except Exception as error:
        return str(error).strip().partition("\n")[0] or type(error).__name__
    return None


def lacks_a_vendors_type(data: bytes, reason: str) -> bool:
    """onnx cannot infer what a vendor's operator gives, and some of its rules then stumble over the missing dtype."""
    if "Invalid tensor data type 0" not in reason:
        return False
    nodes = (node for graph in graphs_in(onnx.load_from_string(data).graph) for node in graph.node)
    return any(node.domain not in ("", "ai.onnx") for node in nodes)


def check(data: bytes) -> Header:
    if (first := objection(data, full=True)) is None or lacks_a_vendors_type(data, first):
        return {}
    standard = without_runtimes_operators(data)
    reasons = {name: objection(standard or data, full) for name, full in (("well-formed", False), ("well-typed", True))}
    tool = f"the checker of onnx {onnx.__version__}"
    return {
        "refusals": [{"property": name, "tool": tool, "reason": reason} for name, reason in reasons.items() if reason],
        "extended": standard is not None and reasons["well-formed"] is None,
    }


def rejects_types(data: bytes) -> bool:
    try:
        onnx.shape_inference.infer_shapes(data, strict_mode=True)
    except onnx.shape_inference.InferenceError:
        return True
    return False


def listed(values: Iterable[Any]) -> Header:
    def size(dim: Any) -> int | str | None:
        return dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else dim.dim_param or None

    tensors = {value.name: value.type.tensor_type for value in values}
    return {
        name: {
            "dtype": DTYPE_NAMES[tensor.elem_type],
            "shape": [size(dim) for dim in tensor.shape.dim] if tensor.HasField("shape") else None,
        }
        for name, tensor in tensors.items()
        if tensor.elem_type in DTYPE_NAMES
    }


def inferred_types(model: Any) -> Header:
    with contextlib.suppress(onnx.shape_inference.InferenceError):
        model = onnx.shape_inference.infer_shapes(model, data_prop=True)
    return listed(value for graph in graphs_in(model.graph) for value in [*graph.output, *graph.value_info])


def types_from_scratch(data: bytes) -> Header:
    model = onnx.load_from_string(data)
    for graph in graphs_in(model.graph):
        del graph.value_info[:]
        for output in graph.output:
            if output.type.HasField("tensor_type"):
                output.type.tensor_type.ClearField("shape")
    return inferred_types(model)


def observed_types(data: bytes) -> Header:
    """The runtime knows its own operators too. It tells the types of outputs, so every value is made one."""
    model = onnx.load_from_string(data)
    types = inferred_types(model)
    if not HAS_RUNTIME:
        return types
    from .runtime import plain_session

    given = {output.name for output in model.graph.output}
    for name in (name for node in model.graph.node for name in node.output if name and name not in given):
        model.graph.output.add(name=name)
    with tempfile.NamedTemporaryFile(suffix=".onnx") as saved, contextlib.suppress(Exception):
        plain_session(model.SerializeToString(), saved.name)
        found = listed(onnx.load(saved.name).graph.output)
        types.update({name: each for name, each in found.items() if each["shape"] is not None or name not in types})
    return types


def printed(data: bytes) -> Header:
    """In ONNX's own syntax, without its heading, and with long constants cut short."""
    try:
        text = onnx.printer.to_text(onnx.load_from_string(data))
    except Exception:
        return {}
    # It leaves out the elements of some dtypes.
    if re.search(r"[=\]] \.\.\.", text):
        return {}
    text = re.sub(r"\A<.*?\n>\n", "", text, flags=re.DOTALL)
    text = re.sub(r"(\{(?:[-+.\w]+,){24})[-+.\w,]+\}", r"\1...}", text).replace("=  {", "= {")
    return {"text": "\n".join(line.rstrip() for line in text.splitlines())}

"""What can be claimed of a Relax module, whether or not it can be lifted."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .compat import identity, items, kind

CONDITIONS = {
    "annotated-kernels": "Every TIR function has an op_pattern",
    "f32-products": "Every matmul and convolution has float32 operands",
    "legalized": "No operator is left that has a TIR form and known shapes",
    "no-alloc-tensor": "No builtin.alloc_tensor is left",
    "no-batch-norm": "There is no batch_norm",
    "no-call-tir": "There is no call_tir or call_dps_packed",
    "no-dataflow": "There is no dataflow block",
    "no-local-functions": "Every function is a function of the module",
    "no-memory-operators": "Nothing allocates or frees a tensor, so all calls are still values",
    "no-unreachable-functions": "Some public function reaches each private one",
    "no-writes-to-constants": "No call in place writes to a constant, or to what its block was given",
    "purity-unchecked": "Every pure function has the attribute relax.force_pure",
}

MEMORY_OPERATORS = ("relax.builtin.alloc_tensor", "relax.memory.", "relax.vm.")
LEAVES = {"Var", "DataflowVar", "Op", "GenericConst", "Constant", "ShapeExpr"}
PRODUCTS = ("relax.matmul", "relax.nn.conv")


def is_known(stated: Any) -> bool:
    form = kind(stated)
    if form == "TupleType":
        return all(map(is_known, stated.fields))
    if form == "TensorType":
        return stated.shape is not None and kind(stated.shape) == "ShapeExpr"
    return form == "PrimType" or (form == "ShapeType" and stated.values is not None)


def broken_by_call(call: Any, unmet: set[str]) -> Iterator[str]:
    name = call.op.name
    if name.startswith(("relax.call_tir", "relax.call_dps_packed")):
        yield "no-call-tir"
    if name.startswith(MEMORY_OPERATORS):
        yield "no-memory-operators"
    if name == "relax.builtin.alloc_tensor":
        yield "no-alloc-tensor"
    if name == "relax.nn.batch_norm":
        yield "no-batch-norm"
    if name.startswith(PRODUCTS) and any(str(arg.ty.dtype) != "float32" for arg in call.args):
        yield "f32-products"
    is_open = "legalized" not in unmet and call.op.get_attr("FLegalize") is not None
    if is_open and all(is_known(each.ty) for each in [call, *call.args]):
        yield "legalized"


def writes_to_a_constant(bindings: list[Any]) -> bool:
    """Only a call or a branch can give a new tensor."""
    values = {identity(binding.var): binding.value for binding in bindings}

    def origin(expr: Any) -> Any:
        if kind(expr) == "TupleGetItem":
            whole = origin(expr.tuple_value)
            return origin(whole.fields[expr.index]) if kind(whole) == "Tuple" else whole
        return origin(values[identity(expr)]) if identity(expr) in values else expr

    calls = [value for value in values.values() if kind(value) == "Call" and kind(value.op) == "Op"]
    in_place = [(call, items(call.args[1].fields)) for call in calls if call.op.name == "relax.call_tir_inplace"]
    written = [
        fields[int(at)] for call, fields in in_place for at in call.attrs.inplace_indices if 0 <= at < len(fields)
    ]
    return any(kind(origin(each)) not in ("Call", "If") for each in written)


def broken_in(expr: Any, reached: set[str], unmet: set[str]) -> Iterator[str]:
    """Also adds the global functions that it names to `reached`. What is in `unmet` may be left out."""
    form = kind(expr)
    inner: Any = ()
    if form == "GlobalVar":
        reached.add(expr.name_hint)
    elif form == "Call":
        inner = [expr.op, *items(expr.args)]
        yield from broken_by_call(expr, unmet) if kind(expr.op) == "Op" else ()
    elif form == "Tuple":
        inner = items(expr.fields)
    elif form == "If":
        inner = [expr.true_branch, expr.false_branch]
    elif form == "Function":
        inner = [expr.body]
        if expr.is_pure and not (expr.attrs or {}).get("relax.force_pure"):
            yield "purity-unchecked"
    elif form == "SeqExpr":
        blocks = items(expr.blocks)
        bindings = [binding for block in blocks for binding in items(block.bindings)]
        inner = [*(binding.value for binding in bindings), expr.body]
        if any(kind(block) == "DataflowBlock" for block in blocks):
            yield "no-dataflow"
        if any(kind(value) == "Function" for value in inner):
            yield "no-local-functions"
    for part in inner:
        if kind(part) not in LEAVES:
            yield from broken_in(part, reached, unmet)
    if form == "SeqExpr" and "no-call-tir" in unmet and writes_to_a_constant(bindings):
        yield "no-writes-to-constants"


def unmet_conditions(module: Any) -> set[str]:
    unmet: set[str] = set()
    callees: dict[str, set[str]] = {}
    reached = []
    for var, function in module.functions.items():
        attrs = function.attrs or {}
        for name in broken_in(function, callees.setdefault(var.name_hint, set()), unmet):
            unmet.add(name)
        if kind(function) == "PrimFunc" and "op_pattern" not in attrs:
            unmet.add("annotated-kernels")
        if "global_symbol" in attrs:
            reached.append(var.name_hint)
    while reached:
        reached += callees.pop(reached.pop(), ())
    return unmet | {"no-unreachable-functions"} if callees else unmet

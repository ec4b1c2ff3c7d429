"""Makes TVM's own passes by name, with the arguments that irvet tests them with."""

from __future__ import annotations

from typing import Any

import tvm
from tvm import relax
from tvm.relax.dpl import is_op, rewrite_call, wildcard

MOVING_WEIGHTS = ("LiftTransformParams", "BundleModelParams")

# They use TVM's pattern rewriter, which canonicalizes bindings and drops unused ones even where nothing matches.
TIDYING = """
    AdjustMatmulOrder CombineParallelMatmul ExpandMatmulOfSum FoldBatchnormToConv2D RemoveRedundantReshape
    ReorderPermuteDimsAfterConcat ReorderTakeAfterMatmul
""".split()


def tidied(module: Any) -> Any:
    """What the pattern rewriter makes of the module when every match is left as it is."""
    result = module.clone()
    for var, function in module.functions.items():
        if isinstance(function, relax.Function):
            result[var] = rewrite_call(is_op("relax.matmul")(), lambda call, _: call, function)
    return result


def fusion_patterns() -> list[tuple[str, Any]]:
    products = [is_op(name)(wildcard(), wildcard()) for name in ("relax.matmul", "relax.nn.conv2d")]
    biased = [is_op("relax.add")(product, wildcard()) for product in products]
    activated = [is_op("relax.nn.relu")(inner) for inner in biased + products]
    return [(f"irvet.group{index}", pattern) for index, pattern in enumerate(activated + biased)]


def with_signature_of(before: Any, after: Any) -> Any:
    """Gives back to `main` the parameters that it had, so that a pass that moves the weights can be judged."""
    count = int((before["main"].attrs or {}).get("num_input", -1))
    if count < 0:
        return after
    after = after.clone()
    callees = {}
    for name in ("main", "main_transform_params"):
        if name in after:
            function = after[name].without_attr("global_symbol").without_attr("num_input")
            del after[name]
            callees[name] = function
    builder = relax.BlockBuilder(after)
    callees = {name: builder.add_func(function, "inner_" + name) for name, function in callees.items()}
    params = list(relax.utils.copy_with_new_vars(before["main"]).params)
    with builder.function("main", params, pure=before["main"].is_pure):
        weights = [builder.emit(relax.Tuple(params[count:]))]
        if transform := callees.get("main_transform_params"):
            made = builder.emit(relax.Call(transform, weights))
            weights = [relax.TupleGetItem(made, index) for index in range(len(made.ty.fields))]
        builder.emit_func_output(relax.Call(callees["main"], params[:count] + weights))
    return builder.get()


def stock_pass(name: str) -> Any:
    if name == "ConvertLayout":
        return relax.transform.ConvertLayout({"relax.nn.conv2d": ["NHWC", "OHWI"]})
    if name == "FuseOpsByPattern":
        return relax.transform.FuseOpsByPattern(fusion_patterns())
    made = getattr(relax.transform, name)()
    if name in MOVING_WEIGHTS:
        return lambda module: with_signature_of(module, made(module))
    return made


def run_pass(made: Any, module: Any) -> Any:
    # Some passes do nothing at a lower level, and one that changes its module in place must not change ours.
    with tvm.transform.PassContext(opt_level=3):
        return made(module.clone())


def transform(module: Any, passes: list[str]) -> Any:
    for name in passes:
        module = run_pass(stock_pass(name), module)
    return module

"""What TVM's own passes need and promise. TVM declares none of it, so it is read off their sources and their use."""

from __future__ import annotations

from typing import Any

from ...targets.adapter import PassSpec

# What each stage of lowering adds, in order. A later stage keeps what the earlier ones made true.
STAGES = {
    "LambdaLift": "no-local-functions",
    "LegalizeOps": "legalized",
    "ToNonDataflow": "no-dataflow",
    "RemovePurityChecking": "purity-unchecked",
    "CallTIRRewrite": "no-call-tir",
    "LowerAllocTensor": "no-alloc-tensor",
}
GRAPH = "no-memory-operators"
LOWERING = list(STAGES)
FUSING = ["LegalizeOps", "AnnotateTIROpPattern"]


def graph_pass(
    name: str, summary: str, needs: tuple[str, ...] = (), keeps: tuple[str, ...] = (), **more: Any
) -> PassSpec:
    """One that works on calls as values, and so comes before memory is planned."""
    return PassSpec(name, summary, needs=[GRAPH, *needs], preserves=[GRAPH, *keeps], **more)


def late_pass(name: str, summary: str, stages: int, after: tuple[str, ...] = (), **more: Any) -> PassSpec:
    """One that needs so many of the stages of lowering, but for legalization, which may leave operators behind."""
    done = [STAGES[stage] for stage in LOWERING[:stages] if stage != "LegalizeOps"]
    ensures = [STAGES[name]] if name in STAGES else []
    requires = [*LOWERING[:stages], *after]
    return PassSpec(name, summary, needs=done, ensures=ensures, preserves=done, requires=requires, cost=12, **more)


FLAT = ("no-local-functions",)
TIDY = ("no-local-functions", "no-dataflow")

CONTRACTS = [
    graph_pass("Normalize", "Flattens nested expressions", keeps=TIDY, numerics="exact", changes_form=True),
    graph_pass(
        "CanonicalizeBindings",
        "Removes aliases and redundant match_casts",
        keeps=TIDY,
        numerics="exact",
        changes_form=True,
    ),
    graph_pass(
        "DeadCodeElimination",
        "Removes unused bindings and functions",
        keeps=TIDY,
        ensures=["no-unreachable-functions"],
        numerics="exact",
    ),
    graph_pass("EliminateCommonSubexpr", "Merges equal pure calls", keeps=TIDY, numerics="exact"),
    graph_pass("FoldConstant", "Evaluates calls on constants", keeps=FLAT, cost=10),
    graph_pass("ConvertToDataflow", "Makes dataflow blocks", keeps=FLAT, numerics="exact", changes_form=True),
    graph_pass("TopologicalSort", "Reorders dataflow blocks", keeps=TIDY, numerics="exact", changes_form=True),
    graph_pass("NormalizeGlobalVar", "Names functions by their symbols", keeps=TIDY, changes_form=True),
    graph_pass("InlinePrivateFunctions", "Inlines private functions", numerics="exact"),
    graph_pass("RemoveUnusedParameters", "Of private functions", keeps=FLAT, numerics="exact"),
    graph_pass("RemoveUnusedOutputs", "Of private functions", keeps=FLAT, numerics="exact"),
    graph_pass("ExpandTupleArguments", "Of private functions", keeps=FLAT, numerics="exact"),
    graph_pass("DecomposeOpsForInference", "Expands batch_norm and tensor_to_shape", ensures=["no-batch-norm"]),
    graph_pass(
        "DecomposeOpsForTraining",
        "Expands the norms, with the batch's own statistics",
        ensures=["no-batch-norm"],
        waives=["same-values", "same-specials", "same-effects"],
    ),
    graph_pass("CombineParallelMatmul", "Joins products with one left operand", keeps=FLAT),
    graph_pass("AdjustMatmulOrder", "Reassociates chains of products", keeps=FLAT, waives=["overflow"]),
    graph_pass("ExpandMatmulOfSum", "Distributes a product over a sum", keeps=FLAT, waives=["overflow"]),
    graph_pass("ReorderTakeAfterMatmul", "Moves a take of weights past their product", keeps=FLAT),
    graph_pass("ReorderPermuteDimsAfterConcat", "Joins before permuting", keeps=FLAT, numerics="exact"),
    graph_pass("RemoveRedundantReshape", "Merges and removes reshapes", keeps=FLAT, numerics="exact"),
    graph_pass("FoldBatchnormToConv2D", "Folds batch_norm into constant weights", keeps=FLAT),
    graph_pass("ConvertLayout", "Makes conv2d NHWC, and carries that on", keeps=FLAT),
    graph_pass("ToMixedPrecision", "Computes products in float16", ("f32-products",), FLAT, numerics="f16"),
    graph_pass("FuseOpsByPattern", "Outlines products with their bias or activation", numerics="exact"),
    graph_pass("LiftTransformParams", "Moves work on weights to a function of its own", numerics="exact"),
    graph_pass("BundleModelParams", "Passes the weights as one tuple", numerics="exact"),
    graph_pass("FuseTransposeMatmul", "Makes one kernel of a transpose and a product", cost=2),
    graph_pass("FastMathTransform", "Approximates exp, erf, tanh and softmax", numerics="f16", cost=2),
    graph_pass("DataflowUseInplaceCalls", "Reuses an operand's memory", keeps=("no-writes-to-constants",), cost=3),
    graph_pass("LambdaLift", "Makes local functions global", ensures=["no-local-functions"], numerics="exact"),
    graph_pass("LegalizeOps", "Turns operators into TIR", keeps=TIDY, ensures=["legalized"], cost=8),
    graph_pass(
        "AnnotateTIROpPattern",
        "Says how each kernel may be fused",
        keeps=(*TIDY, "legalized"),
        ensures=["annotated-kernels"],
        requires=FUSING[:1],
        changes_form=True,
        cost=30,
    ),
    graph_pass("FuseOps", "Groups kernels", keeps=FLAT, requires=FUSING, cost=8),
    graph_pass("FuseTIR", "Makes one kernel of each group", keeps=FLAT, requires=[*FUSING, "FuseOps"], cost=10),
    graph_pass("RewriteDataflowReshape", "Turns reshaping kernels into views", keeps=FLAT, requires=FUSING[:1], cost=8),
    graph_pass("ToNonDataflow", "Removes dataflow blocks", keeps=FLAT, ensures=["no-dataflow"], changes_form=True),
    late_pass("RemovePurityChecking", "Lets pure functions make impure calls", 3),
    late_pass("CallTIRRewrite", "Allocates each kernel's result", 4),
    late_pass("StaticPlanBlockMemory", "Reuses storage", 5),
    late_pass("LowerAllocTensor", "Allocates storage, and then tensors in it", 5),
    late_pass("KillAfterLastUse", "Frees each tensor after its last use", 6),
    late_pass("LowerRuntimeBuiltin", "Turns what operators are left into calls of the VM", 6),
    late_pass("ComputePrimValue", "Computes symbolic numbers in kernels", 6, ("LowerRuntimeBuiltin",)),
    late_pass("VMShapeLower", "Checks and computes shapes at run time", 6, ("LowerRuntimeBuiltin", "ComputePrimValue")),
    graph_pass("AttachGlobalSymbol", "Makes every function public", keeps=TIDY, changes_form=True, cost=8),
]

# As `tvm.compile` has it, after LambdaLift, which it leaves to its caller.
DEFAULT_PIPELINE = """
    LambdaLift LegalizeOps RewriteDataflowReshape ToNonDataflow RemovePurityChecking CallTIRRewrite
    StaticPlanBlockMemory LowerAllocTensor KillAfterLastUse LowerRuntimeBuiltin ComputePrimValue VMShapeLower
""".split()

# Passes that call themselves something else.
OWN_NAMES = {
    "DataflowInsertInPlaceCalls": "DataflowUseInplaceCalls",
    "DecomposeOps": "DecomposeOpsForInference",
    "MutateOpsForTraining": "DecomposeOpsForTraining",
}


def contract_of(own_name: str) -> PassSpec | None:
    name = OWN_NAMES.get(own_name, own_name)
    return next((spec for spec in CONTRACTS if spec.name == name), None)

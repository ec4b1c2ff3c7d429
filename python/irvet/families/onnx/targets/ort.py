"""ONNX Runtime's graph optimizations. The result is the model that it saves after optimizing."""

from __future__ import annotations

import ctypes
import functools
import os
import re
import tempfile
from collections import defaultdict

import onnx.defs
import onnxruntime

from ....targets.adapter import Description, PassSpec
from ....worker.tensors import DTYPE_NAMES
from ..adapter import OnnxAdapter
from ..reference import OnnxReference
from ..runtime import plain_session
from ..short_script import word_list

SUMMARY = "ONNX Runtime's graph optimizations"
PACKAGES = "onnxruntime onnx"

# The log names only the transformer that holds these. A release ignores names that it does not have.
REWRITE_RULES = """
    EliminateIdentity EliminateSlice UnsqueezeElimination EliminateDropout ExpandElimination CastElimination
    CastChainElimination PreShapeNodeElimination NoopElimination DivMulFusion FuseReluClip GemmSumFusion
    GemmTransposeFusion NotWhereFusion ConvAddFusion ConvMulFusion ConvBNFusion Pad_Fusion
    MatMul_BatchNormalization_Fusion LabelEncoderFusion ClipQuantRewrite ReluQuantRewrite
""".split()

# These cannot be switched off, so they are part of every run.
ALWAYS_ON = {
    "EnsureUniqueDQForNodeUnit",
    "RemoveDuplicateCastTransformer",
    "CastFloat16Transformer",
    "MemcpyTransformer",
}

# These quantize anew, so they move values on purpose.
REQUANTIZING = ["DoubleQDQPairsRemover", "WeightBiasQuantization"]

# These run only when a session option asks for them, because they change values.
SESSION_OPTIONS = {
    "CastChainElimination": "optimization.enable_cast_chain_elimination",
    "GeluApproximation": "optimization.enable_gelu_approximation",
}

# These match only what another has made.
PREPARED_BY = {
    "DynamicQuantizeMatMulFusion": ["MatMulIntegerToFloatFusion"],
    "BiasSkipLayerNormFusion": ["SkipLayerNormFusion"],
    "MatMulNBitsFusion": ["QDQSelectorActionTransformer"],
    "GeluApproximation": ["GeluFusionL2"],
    "AttentionFusion": ["LayerNormFusionL2"],
    "EmbedLayerNormFusion": ["LayerNormFusionL2", "AttentionFusion"],
}

# These match some forty operators at once, which are slow to run and to shrink.
WHOLE_LAYERS = ["AttentionFusion", "EmbedLayerNormFusion"]

# `y = Relu(x)` on an f32 scalar.
PROBE_MODEL = bytes.fromhex(
    "08083a2b0a0c0a0178120179220452656c751201675a0b0a017812060a0408011200620b0a017912060a04080112004202100d"
)


LIBC = ctypes.CDLL(None)


def optimize_without(data: bytes, disabled: list[str], asked: list[str], log_level: int = 4) -> bytes:
    # A file on disk would cost more than the optimizing.
    with open(LIBC.memfd_create(b"model", 0), "rb") as file:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = log_level
        options.enable_cpu_mem_arena = False
        options.optimized_model_filepath = f"/dev/fd/{file.fileno()}"
        for name in asked:
            options.add_session_config_entry(SESSION_OPTIONS[name], "1")
        providers = ["CPUExecutionProvider"]
        onnxruntime.InferenceSession(data, options, providers, disabled_optimizers=disabled, enable_fallback=0)
        file.seek(0)
        return file.read()


@functools.cache
def all_passes() -> list[str]:
    """There is no call that lists the transformers, but the log names each."""
    with tempfile.TemporaryFile() as log:
        stderr = os.dup(2)
        os.dup2(log.fileno(), 2)
        try:
            optimize_without(PROBE_MODEL, [], list(SESSION_OPTIONS), log_level=1)
        finally:
            os.dup2(stderr, 2)
        log.seek(0)
        logged = re.findall(r"GraphTransformer (\w+) modified", log.read().decode())
    return REWRITE_RULES + [name for name in dict.fromkeys(logged) if name not in ALWAYS_ON and "RuleBased" not in name]


def transform(data: bytes, passes: list[str]) -> bytes:
    disabled = [] if passes == ["default"] else [name for name in all_passes() if name not in passes]
    return optimize_without(data, disabled, [name for name in passes if name in SESSION_OPTIONS])


def examples(passes: list[str]) -> list[str]:
    asked = [
        f'options.add_session_config_entry("{SESSION_OPTIONS[name]}", "1")'
        for name in passes
        if name in SESSION_OPTIONS
    ]
    call = f"""\
import tempfile
def optimize(model):
    {"; ".join(["options = onnxruntime.SessionOptions()", *asked])}
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        options.optimized_model_filepath = file.name
        onnxruntime.InferenceSession(model.SerializeToString(), options{{}})
        return onnx.load(file.name)"""
    others = word_list("OTHERS", [name for name in all_passes() if name not in passes])
    return [call.format(""), f"{others}\n{call.format(', disabled_optimizers=OTHERS')}"]


def missing_kernels() -> list[tuple[str, str]]:
    """Judged by each operator's first type. f16 is not missing where f32 is there, since the runtime casts it."""
    onnx_names = {"float32": "float", "float64": "double"}
    dtypes = {f"tensor({onnx_names.get(dtype.name, dtype.name)})": name for dtype, name in DTYPE_NAMES.items()}
    present: dict[str, set[str]] = defaultdict(set)
    for kernel in onnxruntime.capi._pybind_state.get_all_opkernel_def():
        constraints = kernel.type_constraints
        if kernel.provider == "CPUExecutionProvider" and not kernel.domain and constraints:
            first = next((name for name in ("T", "V", "T1") if name in constraints), min(constraints))
            present[kernel.op_name] |= {dtypes[name] for name in constraints[first] if name in dtypes}
    return [
        (op, dtype)
        for op, has in present.items()
        for dtype in [*dtypes.values(), "bf16"]
        if dtype not in has and not (dtype == "f16" and "f32" in has)
    ]


def expanded_operators() -> list[str]:
    """Where one of these has no kernel, the runtime puts its definition in its place."""
    schemas = onnx.defs.get_all_schemas()
    return [schema.name for schema in schemas if schema.has_function or schema.has_context_dependent_function]  # type: ignore[attr-defined]


class OnnxRuntime(OnnxAdapter):
    adds_operators = True

    def reference(self) -> OnnxReference:
        return OnnxReference()

    def refusal(self, data: bytes, error: BaseException) -> str | None:
        try:
            plain_session(data)
        except Exception as fault:
            return f"ONNX Runtime does not load the model even unoptimized: {fault}"
        return None


def spec_of(name: str) -> PassSpec:
    if name in REQUANTIZING:
        return PassSpec(name, "Quantizes anew", waives=["same-values"])
    earlier = [other for other in PREPARED_BY.get(name, []) if other in all_passes()]
    if name in SESSION_OPTIONS:
        return PassSpec(name, "Changes values on purpose", waives=["same-values"], requires=earlier)
    return PassSpec(name, requires=earlier, cost=25 if name in WHOLE_LAYERS else 1)


def open_target(name: str) -> OnnxAdapter:
    description = Description(
        version=f"onnxruntime {onnxruntime.__version__}",
        passes=[spec_of(name) for name in all_passes()],
        default_pipeline=[name for name in all_passes() if name not in [*REQUANTIZING, *SESSION_OPTIONS]],
        default=PassSpec("", waives=["requantizing"]),
        in_python=False,
        control_rewrites=True,
        control_removes=["Cast", *expanded_operators()],
        missing_kernels=missing_kernels(),
        domains=["com.microsoft"],
    )
    return OnnxRuntime(__name__, description)

"""ONNX Simplifier."""

from __future__ import annotations

import functools
import inspect

import onnx
import onnx.parser
import onnxsim

from ....targets.adapter import Description, PassSpec
from ..adapter import OnnxAdapter
from ..short_script import word_list

SUMMARY = "ONNX Simplifier"
PACKAGES = "onnxsim"

# Copying the schemas of custom operators takes most of a call's time, and there are none. Old releases never do it.
OPTIONS = (
    {"import_custom_schemas": False}
    if "import_custom_schemas" in inspect.signature(onnxsim.simplify).parameters
    else {}
)

FORM_PASSES = ["shape_inference", "extract_constant_to_initializer"]

# Of those that run only when asked for, the ones that promise the same values and the same interface.
OPT_IN = """
    adjust_add adjust_slice_and_matmul cross_layer_equalization dilated_conv_to_taps explicit_auto_pad
    explicit_conv_padding fuse_matmul_add_bias_into_gemm_batched fuse_matmul_into_conv fuse_reduce_sum_into_conv
    gemm_transA_to_transpose maxpool_rowmajor_when_indices_unused neg_to_mul pow2_to_mul replace_einsum_with_matmul
    rewrite_deform_conv_to_gather rewrite_gather_over_concat rewrite_gatherelements_to_gather rewrite_gathernd_to_gather
    rewrite_gridsample_to_gather rewrite_implicit_broadcast rewrite_scatterelements_to_scatternd
    rewrite_tensor_scatter_to_scatter_elements split_large_gather
""".split()

# Those of the releases that cannot list their own, such as 0.4.36.
OLD_OPTIMIZERS = """
    eliminate_nop_cast eliminate_nop_dropout eliminate_nop_flatten extract_constant_to_initializer
    eliminate_consecutive_idempotent_ops eliminate_if_with_const_cond eliminate_nop_monotone_argmax eliminate_nop_pad
    eliminate_nop_concat eliminate_nop_split eliminate_nop_expand eliminate_shape_gather eliminate_slice_after_shape
    eliminate_nop_transpose fuse_add_bias_into_conv fuse_bn_into_conv fuse_consecutive_concats
    fuse_consecutive_log_softmax fuse_consecutive_reduce_unsqueeze fuse_consecutive_squeezes
    fuse_consecutive_transposes fuse_matmul_add_bias_into_gemm fuse_pad_into_conv fuse_pad_into_pool
    fuse_transpose_into_gemm fuse_concat_into_reshape eliminate_nop_reshape eliminate_nop_with_unit
    eliminate_common_subexpression fuse_qkv fuse_consecutive_unsqueezes eliminate_deadend eliminate_identity
    eliminate_shape_op fuse_consecutive_slices eliminate_unused_initializer eliminate_duplicate_initializer
""".split()


@functools.cache
def optimizers() -> list[str]:
    if not hasattr(onnxsim.onnx_simplifier.C, "_list_optimizers"):
        return OLD_OPTIMIZERS
    # Its own optimizers are registered by the first call.
    onnxsim.simplify(
        onnx.parser.parse_model('<ir_version: 8, opset_import: ["": 13]> g (float x) => (float y) {y = Relu(x)}')
    )
    return list(onnxsim.onnx_simplifier.C._list_optimizers())


def opt_in_optimizers() -> list[str]:
    others: list[str] = getattr(onnxsim.onnx_simplifier.C, "_list_other_optimizers", list)()
    return [name for name in OPT_IN if name in others]


def transform(data: bytes, passes: list[str]) -> bytes:
    if passes == ["default"]:
        return bytes(onnxsim.simplify(onnx.load_from_string(data))[0].SerializeToString())
    skipped = [name for name in ["constant_folding", "shape_inference", *optimizers()] if name not in passes]
    extra = [name for name in passes if name in OPT_IN]
    model, _ = onnxsim.simplify(
        onnx.load_from_string(data),
        skipped_optimizers=[name for name in skipped if name in optimizers()],
        skip_constant_folding="constant_folding" in skipped,
        skip_shape_inference="shape_inference" in skipped,
        mutable_initializer=True,
        **OPTIONS,
        **({"extra_optimizers": extra} if extra else {}),
    )
    return bytes(model.SerializeToString())


def examples(passes: list[str]) -> list[str]:
    call = "import onnxsim\ndef optimize(model):\n    return onnxsim.simplify(model{})[0]"
    extra = [name for name in passes if name in OPT_IN]
    usual = f", extra_optimizers={extra}" if extra else ""
    alone = f"""{usual}, skipped_optimizers=OTHERS, mutable_initializer=True,
        skip_constant_folding={"constant_folding" not in passes},
        skip_shape_inference={"shape_inference" not in passes}"""
    others = word_list("OTHERS", [name for name in optimizers() if name not in passes])
    return [call.format(usual), f"{others}\n{call.format(alone)}"]


def open_target(name: str) -> OnnxAdapter:
    names = ["shape_inference", *optimizers(), "constant_folding"]
    passes = [PassSpec(name, changes_form=name in FORM_PASSES) for name in [*names, *opt_in_optimizers()]]
    description = Description(
        f"onnxsim {onnxsim.__version__}",
        passes,
        names,
        # It turns defaults into constants.
        default=PassSpec("", waives=["input.dropped"]),
        in_python=False,
        control_rewrites=True,
        control_removes=["Add", "MatMul"],
    )
    return OnnxAdapter(__name__, description)

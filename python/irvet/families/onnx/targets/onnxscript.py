"""ONNX Script: its rewrite rules, its constant folder, and the passes of onnx_ir."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import itertools
from typing import Any

import onnx
import onnx_ir
import onnx_ir.passes.common
import onnxscript.optimizer
import onnxscript.rewriter.rules.common
import onnxscript.version_converter

from ....targets.adapter import Description, PassSpec, form_passes
from ..adapter import OnnxAdapter

SUMMARY = "The rewrite rules and passes of ONNX Script"
PACKAGES = "onnxscript"

# The default pipeline has these with their operands in either order.
COMMUTED_RULES = ["add_0_rule", "mul_by_1_rule"]

# What `optimize` gives the passes that it does not make with their own defaults.
PASS_ARGUMENTS: dict[str, dict[str, Any]] = {
    "FoldConstantsPass": {"shape_inference": True, "input_size_limit": 8192, "output_size_limit": 512 * 512},
    "LiftConstantsToInitializersPass": {"lift_all_constants": True, "size_limit": 0},
}

# Each with its module in `rules.fusion`, and the first opset that has the operator it makes, which it does not check.
FUSIONS = {
    "fuse_layer_normalization": ("_layer_norm", 17),
    "fuse_rms_normalization": ("_rms_normalization", 23),
    "fuse_rotary_embedding": ("_rotary_embedding", 23),
    "fuse_partial_rotary_embedding": ("_rotary_embedding", 23),
    "fuse_gqa": ("_gqa", 23),
}

BEFORE_RULES = ["InlinePass", "FoldConstantsPass"]
AFTER_RULES = [
    "RemoveUnusedNodesPass",
    "RemoveUnusedFunctionsPass",
    "RemoveUnusedOpsetsPass",
    "LiftConstantsToInitializersPass",
    "LiftSubgraphInitializersToMainGraphPass",
    "DeduplicateInitializersPass",
    "CommonSubexpressionEliminationPass",
    "OutputFixPass",
    "NameFixPass",
]

SPECIAL_PASSES = [
    # A runtime need not have a kernel for every version of an operator.
    PassSpec("ConvertVersionPass", "Converts to the newest opset that it knows", waives=["runs"], changes_form=True),
    PassSpec("CheckerPass", "Only checks the model", in_group=False),
    PassSpec("RemoveInitializersFromInputsPass", "Turns defaults into constants", waives=["input.dropped"]),
    *form_passes("AddDefaultAttributesPass ClearMetadataAndDocStringPass LiftConstantsToInitializersPass NameFixPass"),
    *form_passes("RemoveUnusedFunctionsPass RemoveUnusedOpsetsPass ShapeInferencePass TopologicalSortPass"),
]


@functools.cache
def rules_named(name: str) -> list[Any]:
    """A name stands for a rule, a set of rules, or a function that makes a set."""
    value = getattr(onnxscript.rewriter.rules.common, name)
    if isinstance(value, onnxscript.rewriter.RewriteRule):
        return list(value.commute()) if name in COMMUTED_RULES else [value]
    return list(value() if callable(value) else value)


def make_pass(name: str) -> Any:
    module = onnxscript.optimizer._constant_folding if name == "FoldConstantsPass" else onnx_ir.passes.common
    return getattr(module, name)(**PASS_ARGUMENTS.get(name, {}))


def fuse(model: Any, name: str) -> None:
    module, first_opset = FUSIONS[name]
    if model.opset_imports.get("", 0) >= first_opset:
        onnxscript.optimizer.basic_constant_propagation(model.graph.all_nodes())
        getattr(importlib.import_module(f"onnxscript.rewriter.rules.fusion.{module}"), name)(model)


def convert_version(model: Any) -> None:
    """To the newest opset, if the model's is one from which the converter says that it can go there."""
    converter = onnxscript.version_converter._version_converter
    if converter.version_supported(model, converter.SUPPORTED_MAX_ONNX_OPSET):
        onnxscript.version_converter.convert_version(model, converter.SUPPORTED_MAX_ONNX_OPSET)


def run_alone(model: Any, name: str) -> Any:
    if name in FUSIONS:
        fuse(model, name)
    elif name == "ConvertVersionPass":
        convert_version(model)
    else:
        return make_pass(name)(model).model
    return model


def transform(data: bytes, passes: list[str]) -> bytes:
    model = onnx_ir.from_proto(onnx.load_from_string(data))
    if passes == ["default"]:
        return bytes(onnx_ir.to_proto(onnxscript.optimizer.optimize(model)).SerializeToString())
    for is_pass, names in itertools.groupby(passes, lambda name: name.endswith("Pass") or name in FUSIONS):
        if is_pass:
            for name in names:
                model = run_alone(model, name)
        else:
            # Without this the rules do not see Constant nodes as constants.
            onnxscript.optimizer.basic_constant_propagation(model.graph.all_nodes())
            rules = onnxscript.rewriter.RewriteRuleSet([rule for name in names for rule in rules_named(name)])
            # Or some rules would seem to fire on any program with dead code.
            rules.remove_unused_nodes = False
            onnxscript.rewriter.RewritePass(rules)(model)
    return bytes(onnx_ir.to_proto(model).SerializeToString())


def examples(passes: list[str]) -> list[str]:
    call = """\
import onnx_ir, onnx_ir.passes.common, onnxscript.optimizer, onnxscript.rewriter.rules.common
def optimize(model):
    model = onnx_ir.from_proto(model)
{}    return onnx_ir.to_proto(model)"""
    steps = []
    for name in passes:
        if name in FUSIONS:
            steps.append(f"from onnxscript.rewriter.rules.fusion.{FUSIONS[name][0]} import {name}; {name}(model)")
        elif name == "ConvertVersionPass":
            newest = onnxscript.version_converter._version_converter.SUPPORTED_MAX_ONNX_OPSET
            steps.append(f"onnxscript.version_converter.convert_version(model, {newest})")
        elif name == "FoldConstantsPass":
            steps.append("onnxscript.optimizer.fold_constants(model, onnx_shape_inference=True)")
        elif name.endswith("Pass"):
            arguments = ", ".join(f"{key}={value}" for key, value in PASS_ARGUMENTS.get(name, {}).items())
            steps.append(f"model = onnx_ir.passes.common.{name}({arguments})(model).model")
        elif name != "default":
            made = "()" if callable(getattr(onnxscript.rewriter.rules.common, name)) else ""
            rules = f"onnxscript.rewriter.rules.common.{name}{made}"
            rules = f"onnxscript.rewriter.RewriteRuleSet({rules}.commute())" if name in COMMUTED_RULES else rules
            steps.append(f"{rules}.apply_to_model(model)")
    folded = ["onnxscript.optimizer.basic_constant_propagation(model.graph.all_nodes())", *steps]
    forms = [["onnxscript.optimizer.optimize(model)"]] if passes == ["default"] else [steps, folded]
    return [call.format("".join(f"    {step}\n" for step in form)) for form in forms]


def default_rules(names: list[str]) -> list[str]:
    places = {id(rule): place for place, rule in enumerate(onnxscript.rewriter._DEFAULT_REWRITE_RULES)}
    place_of = {name: places.get(id(rules_named(name)[0])) for name in names}
    return COMMUTED_RULES + [name for _, name in sorted((at, name) for name, at in place_of.items() if at is not None)]


class OnnxScript(OnnxAdapter):
    def refusal(self, data: bytes, error: BaseException) -> str | None:
        if type(error).__name__ == "VersionConverterError":
            return f"the version converter declines: {error}"
        return super().refusal(data, error)


def installed_fusions() -> list[str]:
    package = "onnxscript.rewriter.rules.fusion"
    modules = {name: f"{package}.{module}" for name, (module, _) in FUSIONS.items()}
    return [name for name in modules if importlib.util.find_spec(package) and importlib.util.find_spec(modules[name])]


def open_target(name: str) -> OnnxAdapter:
    rules = list(onnxscript.rewriter.rules.common.__all__)
    names = [*rules, "FoldConstantsPass", *onnx_ir.passes.common.__all__, *installed_fusions(), "ConvertVersionPass"]
    special = {spec.name: spec for spec in SPECIAL_PASSES}
    description = Description(
        version=f"onnxscript {onnxscript.__version__} with onnx_ir {onnx_ir.__version__}",
        passes=[special.get(name, PassSpec(name)) for name in names],
        default_pipeline=[name for name in BEFORE_RULES + default_rules(rules) + AFTER_RULES if name in names],
    )
    return OnnxScript(__name__, description)

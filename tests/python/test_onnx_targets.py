"""Each pass here must fire on the plain program that it is meant for, and be found right there."""

import re

import onnx.parser
import pytest
from conftest import ROOT

from irvet.worker.service import open_adapter

PRODUCT = """
func @main(%x: f32[2,3]) {
  %w = const f32[3,2] {0.3, -1.1, 0.7, 2.9, -0.2, 1.3}
  %y = MatMul %x, %w
  return %y as "y"
}
"""
FOLDABLE = PRODUCT.replace("%y = MatMul %x, %w", "%v = Neg %w\n  %y = MatMul %x, %v")
CASTS = "func @main(%x: f32[2]) {\n %a = Cast %x, to=f16\n %b = Cast %a, to=f32\n %y = Neg %b\n return %y\n}"


def pattern(name):
    text = (ROOT / "generators/patterns/data/transformers.ir").read_text()
    return re.search(rf"^pattern {name}\n(.*?^}})", text, re.MULTILINE | re.DOTALL)[1]


def run(irvet, passes, program):
    (irvet.folder / "model.ir").write_text(program)
    return irvet.json("test", passes, "model.ir", "--jobs", 1, "--seed", 1)


@pytest.mark.parametrize(
    ("name", "program"),
    [
        ("onnx:convert_version.21", PRODUCT),
        ("graphsurgeon:fold_constants", FOLDABLE),
        ("ort:CastChainElimination", CASTS),
        ("ort-quantize:quantize_dynamic.MatMul.per_channel", PRODUCT),
        ("ort-transformers:FusionLayerNormalizationTF", pattern("layer-norm-as-moments")),
        ("onnxscript-ort:fuse_mha1", pattern("attention-with-cache")),
        ("onnxsim:neg_to_mul", FOLDABLE),
    ],
    ids=lambda value: value if "\n" not in value else "",
)
def test_a_pass_fires_and_holds(irvet, name, program):
    result = run(irvet, name, program)
    (tally,) = result["passes"]
    assert tally["changed"] + tally["respelled"] > 0
    assert (result["findings"], result["problems"]) == ([], [])


def model(opset, graph):
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": {opset}]> g {graph}').SerializeToString()


def refusal_of(adapter, data, name):
    with pytest.raises(Exception) as raised:
        adapter.transform(data, [name])
    return adapter.refusal(data, raised.value)


def test_a_conversion_may_be_declined_but_may_not_go_wrong():
    adapter = open_adapter("onnx")
    too_new = model(18, "(float x) => (float y) { y = Mish(x) }")
    assert "declines" in refusal_of(adapter, too_new, "convert_version.12")
    old = model(10, "(float x) => (float y) { y = Relu(x) }")
    assert adapter.refusal(old, RuntimeError("Converted model failed validation for target opset 18: ...")) is None


@pytest.mark.parametrize(("addend", "unmet"), [("x", []), ("w", ["no-shared-weights"])])
def test_a_quantizer_needs_weights_that_only_products_read(addend, unmet):
    graph = f"(float[1] x) => (float[1] y) <float[1] w = {{1}}> {{ p = MatMul(x, w) y = Add(p, {addend}) }}"
    assert open_adapter("ort-quantize").unmet(model(18, graph)) == unmet


@pytest.mark.parametrize("target", ["onnx", "graphsurgeon", "ort-quantize", "onnxscript-ort"])
def test_what_a_repro_copies_runs_alone(target):
    data = model(18, "(float[1] x) => (float[1] y) <float[1] w = {1}> { t = Identity(x) y = Mul(t, w) }")
    adapter = open_adapter(target)
    source = adapter.transform_source()
    script = {}
    exec("\n".join(source.imports + source.definitions), script)
    for spec in adapter.description.passes[:4]:
        assert script["transform"](data, [spec.name]) == adapter.transform(data, [spec.name])


@pytest.mark.parametrize("name", ["QDQSelectorActionTransformer", "default"])
def test_a_fusion_that_rounds_float_inputs_to_int8_unasked_is_reported(irvet, name):
    (irvet.folder / "a.ir").write_text(
        "func @main(%x: f32[2]) {\n %w = const u4[2,1] {1}\n %s = const f32[] {1}\n"
        " %d = DequantizeLinear %w, %s\n %y = MatMul %x, %d\n return %y\n}"
    )
    assert "MatMulNBits" in irvet("opt", "a.ir", "--passes", f"ort:{name}").stdout
    assert irvet("test", f"ort:{name}", "a.ir", "--seed", 1).returncode == 1

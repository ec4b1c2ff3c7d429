"""Under `int8`, a small model is judged inside the steps that its quantizer states."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from test_static_int8 import change

RANDOM = np.random.default_rng(0)
WEIGHTS = {name: RANDOM.standard_normal((32, 32), np.float32) / 4 for name in ("first", "second")}


def two_layers():
    nodes = [
        helper.make_node("MatMul", ["x", "first"], ["a"], "one"),
        helper.make_node("Relu", ["a"], ["h"], "relu"),
        helper.make_node("MatMul", ["h", "second"], ["y"], "two"),
    ]
    ends = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, ["N", 32])] for name in "xy"]
    graph = helper.make_graph(nodes, "g", *ends, [numpy_helper.from_array(w, name) for name, w in WEIGHTS.items()])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)


class Calibration(quantization.CalibrationDataReader):
    def __init__(self):
        self.left = [{"x": np.random.default_rng(1).standard_normal((512, 32), np.float32)}]

    def get_next(self):
        return self.left.pop() if self.left else None


def by_range(folder, **options):
    quantization.quantize_static(two_layers(), folder / "made.onnx", Calibration(), **options)
    return onnx.load(folder / "made.onnx")


def by_blocks(**options):
    quantizer = MatMulNBitsQuantizer(two_layers(), block_size=16, **options)
    quantizer.process()
    quantizer.model.topological_sort()
    return quantizer.model.model


def verdict(irvet, after):
    onnx.save(two_layers(), irvet.folder / "before.onnx")
    onnx.save(after, irvet.folder / "after.onnx")
    return irvet.json("check", "before.onnx", "after.onnx", "--numerics", "int8")["verdict"]


def without_relu(model):
    next(node for node in model.graph.node if node.op_type == "Relu").op_type = "Identity"
    return model


SYMMETRIC = {"extra_options": {"ActivationSymmetric": True}}


@pytest.mark.parametrize(
    "options", [{}, SYMMETRIC, {"per_channel": True}, {"quant_format": quantization.QuantFormat.QOperator}]
)
def test_calibrated_ranges_hold(irvet, tmp_path, options):
    assert verdict(irvet, by_range(tmp_path, **options)) == "tested"


def test_a_relu_that_the_range_does_not_replace_is_missed(irvet, tmp_path):
    assert verdict(irvet, without_relu(by_range(tmp_path, **SYMMETRIC))) == "violated"


@pytest.mark.parametrize(
    "options", [{}, {"is_symmetric": True}, {"accuracy_level": 4}, {"quant_format": quantization.QuantFormat.QDQ}]
)
def test_blocks_of_four_bits_hold_and_hide_no_missing_relu(irvet, options):
    assert verdict(irvet, by_blocks(**options)) == "tested"
    assert verdict(irvet, without_relu(by_blocks(**options))) == "violated"


@pytest.mark.parametrize(
    ("name", "how"),
    [
        ("first_scales", lambda scales: scales.reshape(2, 32).T.reshape(scales.shape)),
        ("second_zero_points", lambda points: points + 0x11),
        ("first_Q4", lambda levels: levels << 4 | levels >> 4),
        ("second_scales", lambda scales: scales * 1.25),
    ],
)
def test_a_wrong_axis_order_or_step_of_the_blocks_is_found(irvet, name, how):
    model = by_blocks()
    change(model, name, how)
    assert verdict(irvet, model) == "violated"


def test_steps_that_waste_the_levels_excuse_nothing(irvet):
    model = two_layers()
    levels = np.round(WEIGHTS["first"] / 0.25).astype(np.int8)
    del model.graph.initializer[0]
    model.graph.initializer.extend(map(numpy_helper.from_array, [levels, np.float32(0.25)], ["levels", "step"]))
    model.graph.node.insert(0, helper.make_node("DequantizeLinear", ["levels", "step"], ["first"]))
    assert verdict(irvet, model) == "violated"


def test_steps_that_cannot_be_read_are_in_doubt_only_behind_their_operator(irvet, tmp_path):
    text = """<ir_version: 9, opset_import: ["": 13]> g (float[2,3] x) => (float[2,3] y, float[2,3] z)
        {y = Softmax(x) z = Neg(x)}"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "before.onnx")
    quantized = """<ir_version: 9, opset_import: ["": 13, "com.microsoft": 1]>
        g (float[2,3] x) => (float[2,3] y, float[2,3] z)
        <float step = {0.03}, uint8 middle = {128}, float fine = {0.00390625}, uint8 zero = {0}> {
        q = QuantizeLinear(x, step, middle) p = com.microsoft.QLinearSoftmax<opset=13>(q, step, middle, fine, zero)
        y = DequantizeLinear(p, fine, zero) z = Neg(x)}"""
    for name, wanted in (("Neg", "inconclusive"), ("Abs", "violated")):
        onnx.save(onnx.parser.parse_model(quantized.replace("Neg", name)), tmp_path / "after.onnx")
        assert irvet.json("check", "before.onnx", "after.onnx", "--numerics", "int8")["verdict"] == wanted


def test_an_integer_resize_is_judged_by_its_kernel(irvet):
    heading = """<ir_version: 9, opset_import: ["": 19]> g (int8[1,1,2,2] x) => (int8[1,1,5,5] y)
        <int64[4] sizes = {1, 1, 5, 5}>"""
    bodies = {
        "rounds": 'f = Cast<to=1>(x) r = Resize<mode="linear">(f, , , sizes) n = Round(r) y = Cast<to=3>(n)',
        "truncates": 'y = Resize<mode="linear">(x, , , sizes)',
    }
    for name, body in bodies.items():
        onnx.save(onnx.parser.parse_model(f"{heading} {{{body}}}"), irvet.folder / f"{name}.onnx")
    assert irvet("check", "rounds.onnx", "truncates.onnx").returncode == 1

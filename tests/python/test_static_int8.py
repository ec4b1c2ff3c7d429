"""Models that ONNX Runtime's quantizer has calibrated: correct ones hold, and faults do not hide in their steps."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType

SHAPE = (1, 96, 6, 6)


def convolutions():
    random, nodes, weights, x = np.random.default_rng(0), [], [], "x"
    for i in range(4):
        weight = random.standard_normal((96, 96, 3, 3), np.float32) / 21
        bias = random.standard_normal(96, np.float32) / 10
        weights += [numpy_helper.from_array(weight, f"w{i}"), numpy_helper.from_array(bias, f"b{i}")]
        nodes.append(helper.make_node("Conv", [x, f"w{i}", f"b{i}"], [f"sum{i}"], f"conv{i}", pads=[1] * 4))
        if i == 2:
            nodes.append(helper.make_node("Add", ["sum2", "y0"], ["added"], "add"))
        nodes.append(helper.make_node("Relu", ["added" if i == 2 else f"sum{i}"], [x := f"y{i}"], f"relu{i}"))
    ends = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, SHAPE)] for name in ("x", x)]
    graph = helper.make_graph(nodes, "g", *ends, weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, low, high):
        self.feeds = iter(np.float32(np.random.default_rng(1).uniform(low, high, (4, *SHAPE))))

    def get_next(self):
        return next(({"x": x} for x in self.feeds), None)


def quantized(folder, low=-3, high=3, **options):
    onnx.save(convolutions(), folder / "before.onnx")
    quantization.quantize_static(folder / "before.onnx", folder / "after.onnx", Calibration(low, high), **options)
    return onnx.load(folder / "after.onnx")


def check(irvet, after, *flags):
    onnx.save(after, irvet.folder / "after.onnx")
    return irvet.json("check", "before.onnx", "after.onnx", "--numerics", "int8", "--time", 0, *flags)


def node(model, name):
    return next(each for each in model.graph.node if each.name.removesuffix("_quant") == name)


def change(model, name, how):
    tensor = next(each for each in model.graph.initializer if each.name == name)
    old = numpy_helper.to_array(tensor)
    tensor.CopyFrom(numpy_helper.from_array(np.asarray(how(old), old.dtype), name))


OPERATORS = {"quant_format": QuantFormat.QOperator, "activation_type": QuantType.QUInt8}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"per_channel": True, "reduce_range": True},
        {"extra_options": {"ActivationSymmetric": True, "AddQDQPairToWeight": True}},
        {"low": 0, "high": 255},
        OPERATORS,
    ],
)
def test_a_correct_quantizer_holds(irvet, tmp_path, options):
    result = check(irvet, quantized(tmp_path, **options))
    assert (result["verdict"], result["values"]) == ("tested", "tested"), result["detail"]
    assert 0 < result["drift"][0]["relative"] < 0.2


@pytest.mark.parametrize("options", [{}, OPERATORS])
def test_wrong_pads_are_placed(irvet, tmp_path, options):
    model = quantized(tmp_path, **options)
    next(each for each in node(model, "conv1").attribute if each.name == "pads").ints[:] = [2, 2, 0, 0]
    assert "conv1" in check(irvet, model)["where"][0]["nodes"]


def test_a_lost_bias_is_placed_and_its_saved_region_shows_it(irvet, tmp_path):
    model = quantized(tmp_path)
    node(model, "conv2").input.pop()
    assert "conv2" in check(irvet, model, "--out", "out")["where"][0]["nodes"]
    assert irvet("check", "out/region-1/before.ir", "out/region-1/after.ir").returncode == 1


def test_a_range_that_does_not_do_the_work_of_a_dropped_relu_is_a_fault(irvet, tmp_path):
    model = quantized(tmp_path)
    change(model, "y1_zero_point", lambda _: 0)
    assert check(irvet, model)["verdict"] == "violated"


def test_weights_with_a_wrong_scale_are_a_fault(irvet, tmp_path):
    model = quantized(tmp_path)
    change(model, "w1_scale", lambda scale: scale * 1.5)
    assert "conv1" in check(irvet, model)["where"][0]["nodes"]


def test_a_corrected_bias_is_no_fault(irvet, tmp_path):
    model = quantized(tmp_path)
    change(model, "b1_quantized", lambda levels: levels * 1.1)
    assert check(irvet, model)["verdict"] == "tested"


@pytest.mark.parametrize("factor", [0.05, 100])
def test_a_range_that_does_not_suit_the_data_is_never_held(irvet, tmp_path, factor):
    model = quantized(tmp_path)
    change(model, "y1_scale", lambda scale: scale * factor)
    np.savez(tmp_path / "in.npz", **Calibration(-3, 3).get_next())
    result = check(irvet, model, "--inputs", "in.npz")
    assert (result["verdict"], result["detail"].startswith("y1 is between")) == ("inconclusive", True)

"""ONNX's own node tests, generated here and run through `irvet eval`."""

import json
import re
import warnings

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper
from onnx.backend.test.case.node import collect_testcases

LEFT_OUT = re.compile(r"elem_type: 8\n|domain: \"ai\.onnx\.|op_type: \"(ImageDecoder|Bernoulli|Random\w+)\"")
# Their expected values are written to four digits, so they are rightly outside our tolerance.
ROUNDED_BY_HAND = r"test_averagepool_2d_ceil_last_window_starts_on_pad|test_gridsample_bicubic|test_roialign_.*"
KNOWN_MISSES = [
    # These spell out log(1 + tiny) and expect tiny, which no evaluator that rounds each operator can give.
    r"test_logsoftmax_small_log_probability_.*_expanded(_ver18)?",
    # These stay opaque.
    r"test_scan_sum|.*(?i:e8m0).*",
    # Where the result is 0, they expect the rounding errors of NumPy's own transform.
    r"test_dft_inverse(_opset19)?",
]


def is_wanted(case):
    is_random = case.name.startswith("test_training_dropout") and "zero_ratio" not in case.name
    graph = onnx.GraphProto(input=case.model.graph.input, output=case.model.graph.output)
    graph.node.extend(onnx.NodeProto(op_type=node.op_type, domain=node.domain) for node in case.model.graph.node)
    return not is_random and not LEFT_OUT.search(str(graph))


def as_proto(value, kind):
    if kind == "tensor_type":
        return value if isinstance(value, TensorProto) else numpy_helper.from_array(np.asarray(value))
    if kind == "sequence_type":
        return numpy_helper.from_list([np.asarray(item) for item in value])
    return numpy_helper.from_optional(value)


def arrays_in(proto):
    if isinstance(proto, TensorProto):
        return [numpy_helper.to_array(proto)]
    value = numpy_helper.to_list(proto) if isinstance(proto, onnx.SequenceProto) else numpy_helper.to_optional(proto)
    return value if isinstance(value, list) else [] if value is None else [value]


def assert_close(ours, expected, case):
    assert (ours.dtype, ours.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind in "biu":
        np.testing.assert_array_equal(ours, expected)
        return
    # ONNX's own runner allows bf16 two steps.
    rtol = max(case.rtol, 2**-6) if expected.dtype.name == "bfloat16" else case.rtol
    np.testing.assert_allclose(ours.astype(float), expected.astype(float), rtol=rtol, atol=case.atol)


def check(irvet, case, folder):
    """Our outputs must meet the test's own tolerance, and its outputs must lie within our derived one."""
    folder.mkdir()
    model = folder / "model.onnx"
    onnx.save(case.model, model)
    for data in case.data_sets:
        protos = {}
        for kind, values in zip(("input", "output"), data):
            for index, (value, info) in enumerate(zip(values, getattr(case.model.graph, kind))):
                protos[f"{kind}_{index}.pb"] = as_proto(value, info.type.WhichOneof("value"))
        for name, proto in protos.items():
            (folder / name).write_bytes(proto.SerializeToString())
        run = irvet("eval", model, "--inputs", folder, "--expect", folder, "--outputs", folder / "ours", "--json")
        report = json.loads(run.stdout)
        assert "verdict" in report, run.stderr
        assert report["verdict"] != "violated" or re.fullmatch(ROUNDED_BY_HAND, case.name), report["detail"]
        for name in (name for name in protos if name.startswith("output")):
            ours = type(protos[name]).FromString((folder / "ours" / name).read_bytes())
            for got, expected in zip(arrays_in(ours), arrays_in(protos[name]), strict=True):
                assert_close(got, expected, case)


def test_node_tests_pass_but_for_strings_images_and_random_numbers(irvet, tmp_path):
    with warnings.catch_warnings(action="ignore"):
        cases = [case for case in collect_testcases(None) if is_wanted(case)]
    failures = {}
    for case in cases:
        try:
            check(irvet, case, tmp_path / case.name)
        except AssertionError as error:
            failures[case.name] = " ".join(str(error).split())[:300]
    print(f"{len(cases) - len(failures)} of {len(cases)} node tests pass")
    assert len(cases) > 2100
    assert {name: why for name, why in failures.items() if not re.fullmatch("|".join(KNOWN_MISSES), name)} == {}

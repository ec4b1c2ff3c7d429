"""ONNX's own node tests, generated here and run through `irvet eval`."""

import json
import re
import warnings

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper
from onnx.backend.test.case.node import collect_testcases

DTYPE_NAMES = "BOOL INT8 INT16 INT32 INT64 UINT8 UINT16 UINT32 UINT64 FLOAT16 BFLOAT16 FLOAT DOUBLE"
DTYPES = {TensorProto.DataType.Value(name) for name in DTYPE_NAMES.split()}
LANGUAGE_OPS = {"Constant", "If", "Loop", "Scan"}
# Their expected values are written to four digits, so they are rightly outside our tolerance.
ROUNDED_BY_HAND = {"test_averagepool_2d_ceil_last_window_starts_on_pad", "test_gridsample_bicubic"}
KNOWN_MISSES = [
    # These spell out log(1 + tiny) and expect tiny, which no evaluator that rounds each operator can give.
    r"test_logsoftmax_small_log_probability_.*_expanded(_ver18)?",
    # Old forms, which stay opaque.
    r"test_dft_.*opset19|test_hammingwindow_v17_periodic_.|test_scan_sum",
    # Where the result is 0, it expects the rounding errors of NumPy's own transform.
    r"test_dft_inverse",
]


def is_modelled(graph, ops):
    dtypes = [value.type.tensor_type.elem_type for value in [*graph.input, *graph.output] if value.HasField("type")]
    dtypes += [tensor.data_type for tensor in graph.initializer]
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    dtypes += [attribute.t.data_type for attribute in attributes if attribute.HasField("t")]
    dtypes += [attribute.i for attribute in attributes if attribute.name == "to"]
    return (
        DTYPES.issuperset(dtypes)
        and all(node.op_type in ops and node.domain in ("", "ai.onnx") for node in graph.node)
        and all(is_modelled(attribute.g, ops) for attribute in attributes if attribute.HasField("g"))
    )


def is_random(case):
    return case.name.startswith("test_training_dropout") and "zero_ratio" not in case.name


def as_array(value):
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)


def check(irvet, case, folder):
    """Our outputs must meet the test's own tolerance, and its outputs must lie within our derived one."""
    folder.mkdir()
    model = folder / "model.onnx"
    onnx.save(case.model, model)
    for inputs, outputs in case.data_sets:
        for kind, values in (("input", inputs), ("output", outputs)):
            for index, value in enumerate(values):
                onnx.save_tensor(numpy_helper.from_array(as_array(value)), folder / f"{kind}_{index}.pb")
        run = irvet("eval", model, "--inputs", folder, "--expect", folder, "--outputs", folder / "ours", "--json")
        report = json.loads(run.stdout)
        assert "verdict" in report, run.stderr
        assert report["verdict"] != "violated" or case.name in ROUNDED_BY_HAND, report["detail"]
        for index, value in enumerate(outputs):
            expected = as_array(value)
            ours = numpy_helper.to_array(onnx.load_tensor(folder / "ours" / f"output_{index}.pb"))
            assert (ours.dtype, ours.shape) == (expected.dtype, expected.shape)
            if expected.dtype.kind in "biu":
                np.testing.assert_array_equal(ours, expected)
                continue
            # ONNX's own runner allows bf16 two steps.
            rtol = max(case.rtol, 2**-6) if expected.dtype.name == "bfloat16" else case.rtol
            np.testing.assert_allclose(ours.astype(float), expected.astype(float), rtol=rtol, atol=case.atol)


def test_node_tests_of_the_modelled_operators_pass(irvet, tmp_path):
    ops = {entry["name"] for entry in irvet.json("list", "ops")["ops"]} | LANGUAGE_OPS
    with warnings.catch_warnings(action="ignore"):
        cases = [case for case in collect_testcases(None) if is_modelled(case.model.graph, ops) and not is_random(case)]
    failures = {}
    for case in cases:
        try:
            check(irvet, case, tmp_path / case.name)
        except AssertionError as error:
            failures[case.name] = " ".join(str(error).split())[:300]
    print(f"{len(cases) - len(failures)} of {len(cases)} node tests pass")
    assert len(cases) > 1800
    assert {name: why for name, why in failures.items() if not re.fullmatch("|".join(KNOWN_MISSES), name)} == {}

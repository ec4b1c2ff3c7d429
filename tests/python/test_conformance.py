"""ONNX's own node tests, generated here and run through `irvet eval`."""

import json
import os
import subprocess
import warnings

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper
from onnx.backend.test.case.node import collect_testcases

IRVET = os.environ.get("IRVET", ".venv/bin/irvet")
DTYPE_NAMES = "BOOL INT8 INT16 INT32 INT64 UINT8 UINT16 UINT32 UINT64 FLOAT16 BFLOAT16 FLOAT DOUBLE"
DTYPES = {TensorProto.DataType.Value(name) for name in DTYPE_NAMES.split()}
LANGUAGE_OPS = {"Constant", "If", "Loop"}


def modelled_ops():
    listing = subprocess.run([IRVET, "list", "ops", "--json"], capture_output=True, check=True)
    return {entry["name"] for entry in json.loads(listing.stdout)["ops"]} | LANGUAGE_OPS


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


def check(case, folder):
    """Our outputs must meet the test's own tolerance, and its outputs must lie within our derived one."""
    folder.mkdir()
    model = folder / "model.onnx"
    onnx.save(case.model, model)
    for inputs, outputs in case.data_sets:
        for kind, values in (("input", inputs), ("output", outputs)):
            for index, value in enumerate(values):
                onnx.save_tensor(numpy_helper.from_array(as_array(value)), folder / f"{kind}_{index}.pb")
        command = [IRVET, "eval", model, "--inputs", folder, "--expect", folder, "--outputs", folder / "ours", "--json"]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        report = json.loads(run.stdout or "{}")
        assert report.get("verdict") in ("tested", "inconclusive"), report.get("detail") or run.stderr or run.stdout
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


def test_node_tests_of_the_modelled_operators_pass(tmp_path):
    ops = modelled_ops()
    with warnings.catch_warnings(action="ignore"):
        cases = [case for case in collect_testcases(None) if is_modelled(case.model.graph, ops) and not is_random(case)]
    failures = []
    for case in cases:
        try:
            check(case, tmp_path / case.name)
        except AssertionError as error:
            failures.append(f"{case.name}: {' '.join(str(error).split())[:300]}")
    print(f"{len(cases) - len(failures)} of {len(cases)} node tests pass")
    assert len(cases) > 900
    if failures:
        pytest.fail("\n".join(failures), pytrace=False)

"""Import and export, judged by the onnx package."""

import subprocess

import numpy as np
import onnx
import pytest
from conftest import ROOT
from onnx.backend.test.case.node import collect_testcases
from onnx.reference import ReferenceEvaluator

ROUND_TRIP = ROOT / "build/release/tests/onnx_round_trip"


def checker_fault(model):
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        return str(error)
    return None


def round_trip(models, folder):
    paths = [folder / f"{name}.onnx" for name in models]
    for path, model in zip(paths, models.values()):
        onnx.save(model, path)
    run = subprocess.run([ROUND_TRIP, *paths], capture_output=True, text=True)
    assert (run.returncode, run.stdout) == (0, "")
    return dict(zip(models, map(onnx.load, paths)))


def interface(model):
    return [value.name for value in model.graph.input], [value.name for value in model.graph.output]


def operations(model):
    def trimmed(names):
        return "\0".join(names).rstrip("\0")

    def attributes(node):
        return sorted(attribute.SerializeToString() for attribute in node.attribute)

    return [(node.op_type, trimmed(node.input), trimmed(node.output), attributes(node)) for node in model.graph.node]


def becomes_a_loop(graph):
    return any(
        node.op_type in ("Scan", "SequenceMap") or any(becomes_a_loop(each.g) for each in node.attribute)
        for node in graph.node
    )


def gives_expected(model, case):
    def plain(value):
        return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value

    inputs, expected = case.data_sets[0]
    try:
        actual = ReferenceEvaluator(model).run(None, dict(zip(interface(model)[0], map(plain, inputs))))
        np.testing.assert_equal(len(actual), len(expected))
        for now, was in zip(actual, map(plain, expected)):
            np.testing.assert_allclose(np.asarray(now, float), np.asarray(was, float), rtol=1e-2, atol=1e-3)
    except Exception:
        return False
    return True


@pytest.mark.filterwarnings("ignore")
def test_every_node_test_survives_import_and_export(tmp_path):
    cases = {case.name: case for case in collect_testcases(None)}
    assert len(cases) > 2000
    results = round_trip({name: case.model for name, case in cases.items()}, tmp_path)

    faults = {}
    for name, case in cases.items():
        before, after = case.model, results[name]
        if interface(after) != interface(before):
            faults[name] = "the interface changed"
        elif checker_fault(after) and not checker_fault(before):
            faults[name] = checker_fault(after)
        elif becomes_a_loop(before.graph):
            # The reference runs such a Loop wrongly. test_conformance.py checks its values.
            continue
        elif (
            operations(after) != operations(before) and not gives_expected(after, case) and gives_expected(before, case)
        ):
            faults[name] = "the values changed"
    assert faults == {}


def test_the_models_that_ship_with_onnx_keep_their_operators(tmp_path):
    light = ROOT.joinpath(onnx.__path__[0], "backend/test/data/light")
    models = {path.stem: onnx.load(path) for path in light.glob("*.onnx")}
    assert models
    for name, after in round_trip(models, tmp_path).items():
        assert checker_fault(after) is None, name
        assert {node.op_type for node in after.graph.node} >= {node.op_type for node in models[name].graph.node}


def test_generated_programs_pass_the_full_checker(irvet, tmp_path):
    assert irvet("gen", "--format", "onnx", "--cases", 3000, "--seed", 1, "--out", "models").returncode == 0
    models = {str(path.relative_to(tmp_path)): onnx.load(path) for path in tmp_path.glob("models/**/*.onnx")}
    assert len(models) == 3000
    assert {name: fault for name, model in models.items() if (fault := checker_fault(model))} == {}
    assert {model.opset_import[0].version for model in models.values()} >= set(range(9, 24))

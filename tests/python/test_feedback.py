"""A run learns what a pass matches: from the branches of its code, from where it fired, and from its own tests."""

import json
import sys

import pytest

# Each condition is rare, and no pattern meets them all.
NARROW = """
def attribute(node, name, default):
    return next((each.f for each in node.attribute if each.name == name), default)

def narrow(model):
    for node in model.graph.node:
        if node.op_type == "LeakyRelu" and abs(attribute(node, "alpha", 0) - 0.4375) < 1e-7:
            node.op_type = "Elu"
    return model
"""

CHAIN = """
def fuse(model):
    made_by = {name: node for node in model.graph.node for name in node.output}
    for node in model.graph.node:
        chain, last = [], node
        while last is not None and len(chain) < 4:
            chain.append(last.op_type)
            last = made_by.get(last.input[0]) if last.input else None
        if chain == ["Abs", "Softsign", "Sin", "Floor"]:
            node.op_type = "Relu"
    return model
"""

SUITE = """
import onnx.parser
from mine import fuse

for body in ("a = Floor(x) b = Sin(a) c = Softsign(b) y = Abs(c)", "y = NoSuchOperator(x)"):
    fuse(onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 18]> g (float[3] x) => (float[3] y) {{{body}}}'))
"""


def test_a_number_in_the_code_of_a_pass_is_tried(irvet):
    (irvet.folder / "mine.py").write_text(NARROW)
    findings = irvet.json("test", "mine.py:narrow", "--seed", 1, "--cases", 2000)["findings"]
    assert {tuple(finding["trigger"]) for finding in findings} == {("LeakyRelu",)}


def test_the_number_of_jobs_changes_nothing_that_is_learned(irvet):
    (irvet.folder / "mine.py").write_text(NARROW)
    one, two = (irvet.json("test", "mine.py:narrow", "--seed", 2, "--cases", 900, "--jobs", jobs) for jobs in (1, 2))
    assert {**one, "seconds": 0} == {**two, "seconds": 0}


def test_seeds_from_a_test_suite_are_used_by_test_and_by_the_gate(irvet, tmp_path):
    (tmp_path / "mine.py").write_text(CHAIN)
    (tmp_path / "suite.py").write_text(SUITE)
    learn = ["learn", "mine.py:fuse", "--json", "--", sys.executable, "suite.py"]
    assert json.loads(irvet(*learn).stdout) == {"path": "irvet-seeds/fuse", "new": 1, "known": 0, "invalid": 1}
    assert json.loads(irvet(*learn).stdout)["known"] == 1
    assert irvet("test", "mine.py:fuse", "--seed", 1, "--cases", 20).returncode == 1
    assert irvet("init", "mine.py:fuse").returncode == 0
    irvet.folder = tmp_path.parent
    assert irvet("ci", "--config", tmp_path / "irvet.toml", "--cases", 20).returncode == 1


@pytest.mark.parametrize(("passes", "code", "message"), [("mine.py:fuse", 3, "no valid model"), ("dce", 2, "--mutate")])
def test_learning_nothing_is_no_success(irvet, tmp_path, passes, code, message):
    (tmp_path / "mine.py").write_text(CHAIN)
    run = irvet("learn", passes, "--", "true", "--json")
    assert (run.returncode, message in run.stdout + run.stderr) == (code, True)
    assert not (tmp_path / "irvet-seeds").exists()

"""Flags that aim a run at one's own pass."""

import re

import pytest

RECORDER = """
def record(model):
    with open("seen", "a") as seen:
        operators = [node.op_type for node in model.graph.node]
        print(next(each.version for each in model.opset_import if not each.domain), *operators, file=seen)
    if "Erf" in operators and "Cos" in operators:
        model.graph.node.add(op_type="Identity", input=[model.graph.output[0].name], output=["unused"])
    return model
"""
PATTERN = "pattern own\nfunc @main(%x: f32[3]) {\n  %a = Erf %x\n  %b = Cos %a\n  %y = Floor %b\n  return %y\n}\n"


def seen(irvet, *flags):
    (irvet.folder / "mine.py").write_text(RECORDER)
    run = irvet("test", "mine.py:record", "--seed", 1, "--cases", 200, "--jobs", 1, *flags)
    return run, [line.split() for line in (irvet.folder / "seen").read_text().splitlines()]


@pytest.mark.parametrize("opset", ["11", "23"])
def test_an_opset_is_the_only_one(irvet, opset):
    _, models = seen(irvet, "--opset", opset)
    assert len(models) > 150
    assert {model[0] for model in models} == {opset}


@pytest.mark.parametrize(("passes", "opset", "message"), [("dce", 13, "means nothing"), ("onnxoptimizer", 3, "from 9")])
def test_an_opset_that_cannot_be_kept_is_refused(irvet, passes, opset, message):
    run = irvet("test", passes, "--opset", opset, "--cases", 10)
    assert run.returncode == 2
    assert message in run.stderr


def test_own_patterns_get_most_cases_and_untouched_ones_are_set_apart(irvet):
    (irvet.folder / "patterns").mkdir()
    (irvet.folder / "patterns/own.ir").write_text(PATTERN)
    run, models = seen(irvet, "--patterns", "patterns")
    assert sum(len({"Erf", "Cos", "Floor"} & set(model)) >= 2 for model in models) > len(models) * 0.4
    assert 0 < int(re.search(r"(\d+) changed by no pass", run.stdout)[1]) < 150

"""`import irvet`, its pytest plug-in, and `cmd:`."""

import subprocess
import sys

import onnx.parser
import pytest
from faulty_passes import DROPS_NEG, with_bugs

import irvet as api


def model_of(body):
    return onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": 18]> g (float[2,3] x) => (float[2,3] y) {{ {body} }}'
    )


CHAIN = model_of("a = Tanh(x)  b = Neg(a)  c = Neg(b)  d = Identity(c)  y = Sigmoid(d)")


def operators(model):
    return [node.op_type for node in model.graph.node]


def replacing(old, new):
    def replace(model):
        for node in model.graph.node:
            node.op_type = new if node.op_type == old else node.op_type
        return model

    return replace


drop_tanh = replacing("Tanh", "Identity")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_closure_is_tested_on_generated_programs():
    result = api.test(replacing("Abs", "Relu"), cases=400, seed=1)
    assert not result
    assert {(finding.passes[0], finding.ops) for finding in result.findings} == {("in-memory.py:replace", 1)}
    assert "VIOLATED" in str(result)


def test_a_pass_that_a_module_has_can_be_replayed_by_name():
    (finding,) = api.test(drop_tanh, [CHAIN]).findings
    assert finding.passes[0].endswith("test_api.py:drop_tanh")
    assert (finding.path / "repro.py").exists()


def test_a_pass_of_onnx_ir_holds_and_one_that_never_fires_does_not():
    from onnx_ir.passes.common import IdentityEliminationPass

    assert api.test(IdentityEliminationPass(), [CHAIN])
    idle = api.test(lambda model: model, [CHAIN])
    assert (bool(idle), idle.findings) == (False, [])


def test_a_contract_is_checked():
    def has_no_neg(model):
        return "Neg" not in operators(model)

    assert api.test(api.contract(waive=["same-values", "same-specials"])(replacing("Tanh", "Sin")), [CHAIN])
    (finding,) = api.test(api.contract(ensures=has_no_neg)(replacing("Identity", "Sum")), [CHAIN]).findings
    assert (finding.property, finding.ops) == ("has_no_neg", 1)
    needy = api.test(api.contract(needs=["static-shapes", has_no_neg])(replacing("Tanh", "Sin")), [CHAIN])
    assert (needy.verdicts["skipped"], needy.json["unmet_needs"][0]["need"]) == (1, "has_no_neg")
    with pytest.raises(api.Error, match="did you mean 'static-shapes'"):
        api.test(api.contract(needs="static-shape")(replacing("Tanh", "Sin")), [CHAIN])


def test_check():
    assert api.check(CHAIN, model_of("a = Tanh(x)  y = Sigmoid(a)"))
    wrong = api.check(CHAIN, model_of("y = Sigmoid(x)"))
    assert (bool(wrong), wrong.property) == (False, "same-values")
    with pytest.raises(api.Error, match="No such file"):
        api.check(CHAIN, "--missing.onnx")


def test_shrink():
    assert operators(api.shrink(CHAIN, drop_tanh)) == ["Tanh"]
    assert operators(api.shrink(CHAIN, predicate=lambda model: "Sigmoid" in operators(model))) == ["Sigmoid"]


def test_the_plug_in_fails_a_test_with_the_report(tmp_path):
    (tmp_path / "good.py").write_text(with_bugs())
    (tmp_path / "bad.py").write_text(with_bugs(DROPS_NEG))
    (tmp_path / "test_mine.py").write_text(
        "import bad, good\ndef test_good(irvet_test): irvet_test(good.tidy)\n"
        "def test_bad(irvet_test): irvet_test(bad.tidy)\n"
    )
    command = [sys.executable, "-m", "pytest", "-p", "irvet.pytest_plugin", "--irvet-cases", "1500"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert "1 failed, 1 passed" in run.stdout
    assert "VIOLATED same-values: pass bad.py:tidy" in run.stdout


@pytest.mark.parametrize(
    ("command", "broken"),
    [
        ('sh -c \'sed s/Tanh/Sinh/ "$0" > "$1" # a, b\'', "same-values"),
        ('sh -c \'grep -q Tanh "$1" && kill -SEGV $$; cp "$1" "$0"\' {out} {in}', "no-crash"),
        ('sh -c \'grep -q Tanh "$0" || cp "$0" "$1"\'', "no-crash"),
    ],
)
def test_a_command_is_a_pass(irvet, command, broken):
    onnx.save(CHAIN, "chain.onnx")
    (finding,) = irvet.json("test", f"cmd:{command}", "chain.onnx")["findings"]
    assert (finding["property"], finding["ops"]) == (broken, 1)
    assert irvet("replay", finding["path"]).returncode == 1
    assert subprocess.run([sys.executable, f"{finding['path']}/repro.py"], capture_output=True).returncode == 1


def test_a_command_that_is_not_there_gets_one_line(irvet):
    run = irvet("test", "cmd:no-such-optimizer")
    assert (run.returncode, run.stderr) == (2, "irvet: cannot run cmd:no-such-optimizer: there is no such program\n")

import json

import pytest

PROGRAM = """func @main(%x: f32[2,2]) {
  %unused = Exp %x
  %a = MatMul %x, %x
  %b = MatMul %x, %x
  %c = Add %a, %b
  %y = Relu %c
  return %y
}
"""

BRANCHING = """func @main(%x: f32[2], %c: bool[]) {
  %y = if %c {
    yield %x
  } {
    yield %x
  }
  return %y
}
"""


@pytest.fixture
def model(tmp_path):
    path = tmp_path / "model.ir"
    path.write_text(PROGRAM)
    return path


def test_the_result_goes_to_stdout_and_instruments_to_stderr(irvet, model):
    run = irvet(
        "opt", model, "--passes", "dce,cse,dce", "--timing", "--counts", "--print-changes", "--print-before", "cse"
    )
    assert run.returncode == 0
    assert run.stdout.count("MatMul") == 1
    headings = [line for line in run.stderr.splitlines() if line.startswith("#")]
    assert headings == ["# after dce", "# before cse", "# after cse", "# after pipeline"]
    assert "dce: ran 2, changed 1, -1 Exp" in run.stderr
    assert "of parent" in run.stderr


def test_the_context_selects_passes(irvet, model):
    flags = ["--opt-level", "0", "--require", "cse,inline", "--disable", "inline", "--json"]
    run = irvet("opt", model, "--passes", "dce,cse,inline,to-anf", *flags)
    assert [each["name"] for each in json.loads(run.stdout)["runs"]] == ["cse", "to-anf"]


def test_an_onnx_result_is_within_its_budget(irvet, model, tmp_path):
    half = tmp_path / "half.onnx"
    run = irvet(
        "opt", model, "--passes", "to-mixed-precision", "--config", "to-mixed-precision.unlisted=Relu", "-o", half
    )
    assert "Relu (1)" in run.stderr
    assert irvet("check", model, half, "--numerics", "f16").returncode == 0
    assert irvet("check", model, half).returncode == 1


def test_a_wrong_order_is_blamed_and_can_be_replayed(irvet, model, tmp_path):
    out, case = tmp_path / "out.ir", tmp_path / "case.ir"
    run = irvet("opt", model, "--passes", "from-anf,fuse-ops", "-o", out, "--reproducer", case)
    assert run.returncode == 1
    assert "this order works: fuse-ops,from-anf" in run.stderr
    assert "the order of from-anf, fuse-ops" in run.stdout
    assert not out.exists()
    assert irvet("replay", case).returncode == 1


def test_a_crash_is_blamed_and_can_be_replayed(irvet, model, tmp_path):
    script, case = tmp_path / "mine.py", tmp_path / "case.ir"
    script.write_text("def crash(model):\n    raise ValueError('boom')\n")
    flags = ["--reproducer", case, "--config", "fold-constants.max-elements=5", "--json"]
    run = irvet("opt", model, "--passes", f"dce,{script}:crash,cse", *flags)
    report = json.loads(run.stdout)
    assert (run.returncode, report["property"], report["passes"]) == (1, "no-crash", [f"{script}:crash"])
    assert irvet("replay", case).returncode == 1


def test_an_unmet_need_is_the_inputs_fault(irvet, model):
    model.write_text(BRANCHING)
    run = irvet("opt", model, "--passes", "quantize", "--json")
    assert (run.returncode, json.loads(run.stdout)["culprit"]) == (2, "the input")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--disable", "dse"], "did you mean"),
        (["--config", "fold-constants.max-element=1"], "fold-constants.max-elements"),
        (["--config", "fold-constants.max-elements=many"], "takes an integer"),
        (["--config", "to-mixed-precision.never=Rellu"], "'Relu'"),
    ],
)
def test_bad_flags_get_one_line(irvet, model, flags, message):
    run = irvet("opt", model, "--passes", "to-mixed-precision", *flags)
    assert run.returncode == 2
    assert message in run.stderr
    assert run.stderr.count("\n") == 1

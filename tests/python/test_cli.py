"""The command line's contract: exit codes, JSON, messages and files."""

import json
import signal
import subprocess
import sys

import onnx
import pytest

RELU = "func @main(%x: f32[N,2]) {\n  %y = Relu %x\n  return %y\n}\n"

CHAIN_BINDINGS = "%a = Tanh %x\n  %b = Neg %a\n  %y = Abs %b"

DROP_ABS = """
def drop_abs(model):
    for node in model.graph.node:
        if node.op_type == "Abs":
            node.op_type = "Identity"
    return model
"""

CHAIN = """
<ir_version: 8, opset_import: ["" : 18]>
chain (float[2,3] x) => (float[2,3] y) { a = Tanh(x)  b = Neg(a)  c = Abs(b)  d = Add(c, x)  y = Sigmoid(d) }
"""


@pytest.fixture
def files(tmp_path):
    (tmp_path / "relu.ir").write_text(RELU)
    (tmp_path / "abs.ir").write_text(RELU.replace("Relu", "Abs"))
    (tmp_path / "faulty.py").write_text(DROP_ABS)
    onnx.save(onnx.parser.parse_model(CHAIN), tmp_path / "chain.onnx")
    return tmp_path


def test_builtin_passes_hold_and_each_fires(irvet):
    run = irvet("test", "builtin", "--cases", 3000, "--seed", 1, "--json")
    result = json.loads(run.stdout)
    assert run.returncode == 0, result["findings"]
    assert result["cases"] == sum(result["verdicts"].values()) == 3000
    assert result["verdicts"]["tool_error"] == 0
    assert all(entry["changed"] > 0 for entry in result["passes"])
    assert "seed 1" in run.stderr


def test_onnxoptimizer_bugs_are_found_shrunk_and_confirmed(irvet):
    findings = irvet.json("test", "onnxoptimizer", "--cases", 6000, "--seed", 1)["findings"]
    small = [finding for finding in findings if finding["ops"] <= 4]
    assert len({name for finding in small for name in finding["passes"]}) >= 3
    wrong = next(finding for finding in small if finding["property"] == "same-values")
    assert subprocess.run([sys.executable, "repro.py"], cwd=irvet.folder / wrong["path"], check=False).returncode == 1
    assert irvet("replay", wrong["path"]).returncode == 1


def test_a_finding_replays_until_its_pass_is_fixed(irvet, files):
    (finding,) = irvet.json("test", "faulty.py:drop_abs", "chain.onnx", "--out", "my findings")["findings"]
    assert (finding["passes"], finding["property"], finding["ops"]) == (["faulty.py:drop_abs"], "same-values", 1)
    folder = files / finding["path"]
    expected = {"case.ir", "report.txt", "before.onnx", "after.onnx", "test_data_set_0", "repro.py", "issue.md"}
    assert {path.name for path in folder.iterdir()} == expected
    assert "irvet replay 'my findings/" in (folder / "report.txt").read_text()
    assert irvet("replay", folder).returncode == 1
    (files / "faulty.py").write_text("def drop_abs(model):\n    return model\n")
    assert irvet("replay", folder).returncode == 0


def test_a_failure_that_needs_no_pass_is_reported_apart(irvet, files, monkeypatch):
    (files / "onnxoptimizer.py").write_text(
        # A loader that changed even the plainest model would be refused at once.
        DROP_ABS.replace('== "Abs"', '== "Abs" and node.input[0] == "b"')
        + """
__version__ = "a stand-in whose loader is at fault"
get_available_passes = get_fuse_and_elimination_passes = lambda: ["innocent"]
optimize = lambda model, passes: drop_abs(model)
"""
    )
    monkeypatch.setenv("PYTHONPATH", str(files))
    (finding,) = irvet.json("test", "onnxoptimizer", "chain.onnx", "--jobs", 1)["findings"]
    assert (finding["passes"], finding["property"]) == ([], "same-values")
    assert "no pass at all" in (files / finding["path"] / "report.txt").read_text()


def test_patterns_and_mutated_models_reach_a_rare_trigger(irvet, files):
    (files / "rare.py").write_text(
        """
def rare(model):
    made_by = {name: node for node in model.graph.node for name in node.output}
    def chain(node):
        source = made_by.get(node.input[0]) if node.input else None
        return [node.op_type, *(chain(source) if source else [])]
    # In one string, so that the code gives no hint.
    assert all(" ".join(chain(node)[:3]) != "Abs Neg Tanh" for node in model.graph.node)
    return model
"""
    )
    (files / "own").mkdir()
    (files / "own" / "chain.ir").write_text("pattern chain\n" + RELU.replace("%y = Relu %x", CHAIN_BINDINGS))

    def findings(*flags):
        return irvet.json("test", "rare.py:rare", "--cases", 3000, "--seed", 1, *flags)["findings"]

    assert findings() == []
    assert [finding["ops"] for finding in findings("--patterns", "own")] == [3]
    assert [finding["ops"] for finding in findings("--mutate", "chain.onnx", "relu.ir")] == [3]


def test_a_run_in_which_nothing_changed_says_so(irvet, files):
    run = irvet("test", "dce", "relu.ir")
    assert run.returncode == 3
    assert "no pass changed any program" in run.stdout


def test_an_interrupted_run_keeps_its_findings(irvet, files):
    command = [irvet.path, "test", "faulty.py:drop_abs", "chain.onnx", "--time", "600", "--json"]
    with subprocess.Popen(command, cwd=files, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        next(line for line in run.stderr if "1 finding" in line)
        run.send_signal(signal.SIGINT)
        (finding,) = json.loads(run.stdout.read())["findings"]
    assert run.returncode == 1
    assert (files / finding["path"] / "case.ir").exists()


def test_check_gives_a_verdict_and_its_exit_code(irvet, files):
    assert irvet.json("check", "relu.ir", "relu.ir")["verdict"] == "proved"
    run = irvet("check", "relu.ir", "abs.ir", "--json")
    assert (run.returncode, json.loads(run.stdout)["property"]) == (1, "same-values")
    (files / "broken.ir").write_text(RELU.replace("Relu %x", "Relu %z"))
    assert irvet.json("check", "relu.ir", "broken.ir")["property"] == "well-formed"


@pytest.mark.parametrize("how", [("--passes", "faulty.py:drop_abs"), ("--predicate", "! grep -q Abs")])
def test_shrink_leaves_the_operator_at_fault(irvet, files, how):
    assert irvet.json("shrink", "chain.onnx", *how, "-o", "it's small.onnx")["ops"] == 1
    assert [node.op_type for node in onnx.load(files / "it's small.onnx").graph.node] == ["Abs"]


def test_gen_repeats_for_a_seed_and_its_files_load(irvet, tmp_path):
    assert irvet("gen", "--cases", 5, "--seed", 3).stdout == irvet("gen", "--cases", 5, "--seed", 3).stdout != ""
    assert irvet.json("gen", "--cases", 5, "--seed", 3, "--inputs", "--out", "made")["cases"] == 5
    assert [irvet("eval", path).returncode for path in (tmp_path / "made").iterdir()] == [0] * 5


@pytest.mark.parametrize(
    ("what", "name"), [("ops", "Conv"), ("passes", "cse"), ("properties", "same-values"), ("targets", "onnxoptimizer")]
)
def test_list(irvet, what, name):
    assert name in [entry["name"] for entry in irvet.json("list", what)[what]]


def test_the_debugger_steps_prints_and_lists(irvet, tmp_path):
    (tmp_path / "p.ir").write_text(
        """
        func @square(%v: f32[]) { %w = Mul %v, %v  return %w }
        func @main(%x: f32[]) {
          %a = debug %x
          %b = call %a, callee="square"
          %c = call %b, callee="square"
          %d = Neg %c
          return %d
        }
        inputs { f32[] {3} }
        """
    )

    def session(commands):
        command = [irvet.path, "eval", "p.ir", "--debug"]
        return subprocess.run(command, cwd=tmp_path, input=commands, capture_output=True, text=True, check=True).stdout

    replies = session("step\nnext\nprint %b\nlist\ns\nbacktrace\ncontinue\n").split("(irvet) ")
    assert "is f32[] {3}" in replies[0]
    assert replies[2].startswith("@main: %c = call")
    assert replies[3] == "%b = f32[] {9}\n"
    assert "=>%c" in replies[4]
    assert replies[6] == '#0 @square: %w = Mul %v, %v\n#1 @main: %c = call %b, callee="square"\n'
    assert replies[7] == "result 0 = f32[] {-81}\n"
    assert "result" not in session("quit\n")


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (("check", "missing.onnx", "relu.ir"), "missing.onnx: No such file"),
        (("check", "empty.onnx", "relu.ir"), "empty.onnx is empty"),
        (("check", "cut.onnx", "relu.ir"), "cut.onnx: "),
        (("test", "cse", "ill.onnx"), "MatMul"),
        (("test", "fold-constant"), "did you mean 'fold-constants'"),
        (("test", "onnxoptimiser"), "did you mean 'onnxoptimizer'"),
        (("test", "onnxoptimizer:fuse_pad_into_pol"), "did you mean 'onnxoptimizer:fuse_pad_into_pool'"),
        (("test", "cse", "--waive", "same-value"), "did you mean 'same-values'"),
        (("test", "cse", "--cases", "-1"), "not negative"),
        (("test", "cse", "--out", "relu.ir"), "not a writable folder"),
        (("eval", "relu.ir", "--shape", "x=1x3"), "does not fit"),
        (("shrink", "relu.ir", "--predicate", "true"), "it must fail"),
        (("replay", "relu.ir"), "not a finding"),
        (("tset",), "did you mean 'test'"),
    ],
)
def test_bad_input_gets_one_line_and_exit_2(irvet, files, args, cause):
    (files / "empty.onnx").touch()
    (files / "cut.onnx").write_bytes((files / "chain.onnx").read_bytes()[:-20])
    onnx.save(onnx.parser.parse_model(CHAIN.replace("Add", "MatMul")), files / "ill.onnx")
    run = irvet(*args, "--json")
    (line,) = run.stderr.splitlines()
    assert run.returncode == 2
    assert cause in line
    assert cause in json.loads(run.stdout)["error"]


def test_a_pass_that_reassociates_may_waive_overflow(irvet, tmp_path):
    program = (
        "func @main(%x: f32[2]) {{\n%big = const f32[] {{1e30}}\n%small = const f32[] {{1e-30}}\n{}\nreturn %y\n}}\n"
    )
    inputs = "inputs {\nf32[2] {1e20, 1},\n}\n"
    (tmp_path / "a.ir").write_text(program.format("%t = Mul %x, %small\n%y = Mul %t, %big") + inputs)
    (tmp_path / "b.ir").write_text(program.format("%t = Mul %x, %big\n%y = Mul %t, %small"))
    assert irvet.json("check", "a.ir", "b.ir")["property"] == "same-values"
    assert irvet("check", "a.ir", "b.ir", "--waive", "overflow").returncode == 0

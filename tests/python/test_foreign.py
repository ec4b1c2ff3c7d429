"""Foreign passes: a fault of any kind is a finding with a working repro.py, and the worker leaves nothing behind."""

import os
import runpy
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import onnx.parser
import pytest

from irvet.families.onnx.runtime import PlainOnnxRuntime
from irvet.worker.service import crash_of, open_adapter

TARGETS = ["ort", "onnxoptimizer", "onnxscript", "onnxsim", "onnxslim", "float16", "ort-transformers"]

MODEL = """
func @main(%x: f32[2,3]) {
  %t = Neg %x
  %y = Relu %t
  return %y as "y"
}
"""

PASSES = """
import ctypes, itertools, os, random, subprocess, sys, time
import onnx

def fine(model):
    print("a pass may print")
    return model

def raises(model):
    raise ValueError("no \\"\\"\\" good\\nraise SystemExit(7)")

def segfaults(model):
    print("last words")
    ctypes.string_at(0)

def hangs(model):
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"], start_new_session=True)
    with open("pids.part", "w") as file:
        print(os.getppid(), os.getpid(), child.pid, file=file)
    os.rename("pids.part", "pids")
    time.sleep(60)

def sleeps(model):
    time.sleep(60)

def eats(model):
    kept = []
    while True:
        kept.append(b"x" * 10**7)

def floods(model):
    while True:
        os.write(1, b"x" * 10**6 + b"\\nand so on\\n")

def gambles(model):
    for _ in range(random.SystemRandom().randrange(1, 1000)):
        model.graph.node.insert(0, onnx.helper.make_node("Identity", ["x"], [f"copy{len(model.graph.node)}"]))
    return model

def spoils_its_input(model):
    result = onnx.ModelProto.FromString(model.SerializeToString())
    model.Clear()
    return append(result, "Identity")

def returns_a_graph(model):
    return model.graph

def exits(model):
    sys.exit(0)

def quits(model):
    os._exit(0)

def returns_nothing(model):
    pass

def empties(model):
    return onnx.ModelProto()

def dangles(model):
    model.graph.node[-1].input[0] = "nowhere"
    return model

def misstates(model):
    model.graph.output[0].type.tensor_type.shape.dim.add().dim_value = 7
    return model

def renames(model):
    model.graph.node[-1].output[0] = model.graph.output[0].name = "other"
    return model

def append(model, op, **attributes):
    model.graph.node[-1].output[0] = "inner"
    model.graph.node.append(onnx.helper.make_node(op, ["inner"], [model.graph.output[0].name], **attributes))
    return model

def narrows(model):
    model.graph.output[0].type.tensor_type.elem_type = onnx.TensorProto.FLOAT16
    return append(model, "Cast", to=onnx.TensorProto.FLOAT16)

def reshapes(model):
    del model.graph.output[0].type.tensor_type.shape.dim[:]
    return append(model, "ReduceSum", keepdims=0)

def miscomputes(model):
    return append(model, "Exp")

calls = itertools.count()

def varies(model):
    return append(model, "Identity") if next(calls) % 2 == 0 else model

def hashes(model):
    for _ in range(1 + hash("a name") % 101):
        model.graph.node.insert(0, onnx.helper.make_node("Identity", ["x"], [f"copy{len(model.graph.node)}"]))
    return model

pipeline = [fine, lambda model: model, miscomputes, raises]
"""

LIMITS = {"sleeps": ["--pass-timeout", 0.3], "floods": ["--pass-timeout", 0.3], "eats": ["--pass-memory", 100]}


@pytest.fixture(autouse=True)
def files(tmp_path):
    (tmp_path / "model.ir").write_text(MODEL)
    (tmp_path / "my passes.py").write_text(PASSES)


def only_finding(irvet, name, *flags):
    (finding,) = irvet.json("test", f"my passes.py:{name}", "model.ir", "--jobs", 1, "--seed", 1, *flags)["findings"]
    return finding, irvet.folder / finding["path"]


def run_repro(folder):
    return subprocess.run([sys.executable, folder / "repro.py"], cwd="/", capture_output=True, text=True).returncode


def fork_repro(folder):
    """The same without importing onnx again, which takes seconds."""
    if (pid := os.fork()) == 0:
        sys.argv = ["repro.py"]
        # pytest would keep the gigabytes that a flooding pass prints.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        try:
            runpy.run_path(str(folder / "repro.py"))
        except SystemExit as stop:
            os._exit(1 if isinstance(stop.code, str) else stop.code)
        finally:
            os._exit(2)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


@pytest.mark.parametrize(
    ("name", "broken", "words"),
    [
        ("raises", "no-crash", "ValueError"),
        ("segfaults", "no-crash", "last words"),
        ("sleeps", "terminates", "did not end"),
        ("eats", "terminates", "more than 100 MB"),
        ("floods", "terminates", "and so on"),
        ("returns_a_graph", "no-crash", "GraphProto"),
        ("gambles", "deterministic", "second run"),
        ("exits", "no-crash", "exit(0)"),
        ("quits", "no-crash", "exited with code 0"),
        ("returns_nothing", "no-crash", "returned None"),
        ("empties", "well-formed", "empty"),
        ("dangles", "well-formed", "nowhere"),
        ("misstates", "well-typed", "stale-type"),
        ("renames", "same-interface", "other"),
        ("narrows", "same-dtypes", "f16"),
        ("reshapes", "same-shapes", "f32[]"),
        ("miscomputes", "same-values", "Exp"),
        ("varies", "deterministic", "second run"),
        ("hashes", "deterministic", "second run"),
    ],
)
def test_a_fault_is_a_finding_that_its_repro_shows_until_it_is_fixed(irvet, name, broken, words):
    finding, folder = only_finding(irvet, name, *LIMITS.get(name, []))
    assert (finding["passes"], finding["property"]) == ([f"my passes.py:{name}"], broken)
    assert words in (folder / "report.txt").read_text()
    assert fork_repro(folder) == 1
    (irvet.folder / "my passes.py").write_text(f"{PASSES}\n{name} = fine\n")
    assert fork_repro(folder) == 0


def test_a_repeated_run_is_not_spoilt_by_a_kernel_that_writes_into_a_constant():
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 18]>
        main (float[2,1] x) => (float[1] out)
        <float[1] scale = {1}, float[1] b = {0}, float[1] m = {0}, float[1] v = {1}> {
            y, mean, variance = BatchNormalization <training_mode = 1> (x, scale, b, m, v)
            out = Neg(variance)
        }""").SerializeToString()
    runtime = PlainOnnxRuntime()
    for _ in range(3):
        header, (out,) = runtime.run(model, [{"name": "x", "dtype": "f32", "shape": [2, 1]}], [bytes(8)])
        assert np.frombuffer(out, np.float32) == pytest.approx([-0.9])
        assert not header["steady"]


def test_a_type_that_onnx_itself_infers_wrongly_is_not_the_fault_of_a_pass_that_states_it(irvet):
    (irvet.folder / "infers.py").write_text("from onnx.shape_inference import infer_shapes\n")
    (irvet.folder / "unread.ir").write_text("""func @main(%a: f32[1,1,1,1], %b: f32[1,2,1]) {
      %unread = Einsum %a, %b, equation="ijkl,jkl->kl"
      %y = Neg %a
      return %y
    }""")
    result = irvet.json("test", "infers.py:infer_shapes", "unread.ir", "--jobs", 1, "--seed", 1)
    assert (result["findings"], result["verdicts"]["proved"]) == ([], 1)


@pytest.mark.parametrize(("pads", "properties"), [([0, 0], []), ([0, 1], ["well-typed"])])
def test_a_broken_type_rule_convicts_only_if_onnx_or_its_runtime_shows_harm(irvet, pads, properties):
    (irvet.folder / "pads.py").write_text("""
import onnx

def adds_auto_pad(model):
    for node in model.graph.node:
        if any(attribute.name == "pads" for attribute in node.attribute):
            node.attribute.append(onnx.helper.make_attribute("auto_pad", "VALID"))
    return model
""")
    (irvet.folder / "pool.ir").write_text(
        f"func @main(%x: f32[1,1,3]) {{ %y = MaxPool %x, kernel_shape=[2], pads={pads}  return %y }}"
    )
    findings = irvet.json("test", "pads.py:adds_auto_pad", "pool.ir", "--jobs", 1, "--seed", 1)["findings"]
    assert [finding["property"] for finding in findings] == properties
    assert all(fork_repro(irvet.folder / finding["path"]) == 1 for finding in findings)


def test_an_endless_recursion_is_one_crash_wherever_the_stack_runs_out():
    def first():
        return 1

    def second():
        return 2

    def walk(helper):
        return helper() + walk(helper)

    for helper in (first, second):
        with pytest.raises(RecursionError) as raised:
            walk(helper)
        assert crash_of(raised.value, lambda _: "")["site"] == "RecursionError in test_foreign.py:walk"


def test_a_pass_may_spoil_the_model_that_it_is_given(irvet):
    result = irvet.json("test", "my passes.py:spoils_its_input", "model.ir", "--jobs", 1, "--seed", 1)
    assert (result["findings"], result["verdicts"]["tested"]) == ([], 1)


def test_a_list_is_blamed_pass_by_pass(irvet):
    finding, folder = only_finding(irvet, "pipeline")
    assert (finding["passes"], finding["property"]) == (["my passes.py:pipeline#miscomputes"], "same-values")
    assert irvet("replay", folder).returncode == 1
    assert run_repro(folder) == 1

    (irvet.folder / "my passes.py").write_text("import a_package_that_is_not_there")
    assert run_repro(folder) == 2


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (None, "no such file"),
        ("def fuse_all(model): pass", "did you mean 'fuse_all'"),
        ("fuse = 3", "not a function"),
        ("def fuse(:", "SyntaxError"),
        ("\nraise RuntimeError('first\\nsecond')", "other.py:2: RuntimeError: first"),
        ("import ctypes; ctypes.string_at(0)", "ended"),
    ],
)
def test_a_broken_file_gets_one_line(irvet, source, words):
    if source is not None:
        (irvet.folder / "other.py").write_text(source)
    run = irvet("test", "other.py:fuse")
    assert (run.returncode, run.stderr.count("\n")) == (2, 1)
    assert words in run.stderr


def test_a_missing_target_or_interpreter_gets_one_line(irvet):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", irvet.folder / "bare"], check=True)
    for python, words in [("bare/bin/python", "pip install onnxslim"), ("no/python", "cannot run the interpreter")]:
        run = irvet("test", "onnxslim", "--python", python)
        assert (run.returncode, run.stderr.count("\n")) == (2, 1)
        assert words in run.stderr


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def eventually(holds):
    deadline = time.monotonic() + 30
    while not holds() and time.monotonic() < deadline:
        time.sleep(0.02)
    return holds()


def test_no_process_outlives_a_killed_irvet(irvet):
    command = [irvet.path, "test", "my passes.py:hangs", "model.ir", "--jobs", "1", "--pass-timeout", "60"]
    with subprocess.Popen(command, cwd=irvet.folder) as process:
        started = eventually((irvet.folder / "pids").exists)
        os.kill(process.pid, signal.SIGKILL)
    assert started
    pids = (irvet.folder / "pids").read_text().split()
    assert eventually(lambda: not any(map(is_running, pids)))


@pytest.mark.parametrize("target", TARGETS)
def test_each_target_changes_a_program_and_keeps_its_meaning(irvet, target):
    (irvet.folder / "model.ir").write_text(MODEL.replace("Neg", "Identity"))
    result = irvet.json("test", target, "model.ir", "--jobs", 1, "--seed", 1)
    changing = {run["name"] for run in result["passes"] if run["changed"]}
    assert f"{target}:default" in changing
    assert len(changing) > 1
    assert (result["findings"], result["verdicts"]["tool_error"]) == ([], 0)


@pytest.mark.parametrize("target", TARGETS)
def test_what_a_repro_copies_from_an_adapter_runs_alone(target):
    text = '<ir_version: 8, opset_import: ["": 18]> g (float[2] x) => (float[2] y) { t = Identity(x) y = Relu(t) }'
    model = onnx.parser.parse_model(text).SerializeToString()
    adapter = open_adapter(target)
    source = adapter.transform_source()
    script = {}
    exec("\n".join(source.imports + source.definitions), script)
    for passes in ([], ["default"], adapter.description.default_pipeline):
        assert script["transform"](model, passes) == adapter.transform(model, passes)


def test_a_target_is_asked_for_the_newest_opset_that_it_takes():
    adapter = open_adapter("onnxoptimizer")

    def load_up_to_17(data, passes):
        if onnx.load_from_string(data).opset_import[0].version > 17:
            raise ValueError("too new")
        return data

    adapter.transform = load_up_to_17
    assert adapter.newest_edition() == 17


def test_a_type_that_onnx_infers_wrongly_is_not_blamed_on_the_pass_that_states_it(irvet):
    (irvet.folder / "states.py").write_text(
        "import onnx\n"
        "def states(model):\n"
        "    model.graph.output[0].type.tensor_type.ClearField('shape')\n"
        "    return onnx.shape_inference.infer_shapes(model)\n"
    )
    (irvet.folder / "model.ir").write_text(
        "func @main(%x: f32[1,1,3], %w: f32[1,1,1]) { %y = ConvTranspose %x, %w, output_shape=[2]  return %y }"
    )
    result = irvet.json("test", "states.py:states", "model.ir", "--jobs", 1, "--seed", 1)
    assert (result["findings"], result["verdicts"]["proved"]) == ([], 1)


def test_a_hang_is_shrunk_with_a_short_time_out_and_reported_with_the_whole(irvet):
    (irvet.folder / "slow.py").write_text(
        "import time\n"
        "def slow(model):\n"
        "    ops = {node.op_type for node in model.graph.node}\n"
        "    time.sleep(100 if 'Erf' in ops else 0.3 if ops else 0)\n"
        "    return model\n"
    )
    (irvet.folder / "model.ir").write_text("func @main(%x: f32[]) { %a = Erf %x  %y = Sin %a  return %y }")
    flags = ["--jobs", 1, "--seed", 1, "--pass-timeout", 1]
    (finding,) = irvet.json("test", "slow.py:slow", "model.ir", *flags)["findings"]
    folder = irvet.folder / finding["path"]
    assert finding["ops"] == 1
    assert "Erf" in (folder / "case.ir").read_text()
    assert "did not end in 1 s" in (folder / "report.txt").read_text()

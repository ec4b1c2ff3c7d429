"""Past a limit there is a quick and clear refusal. Each is tried under a cap on memory and on CPU time."""

import resource
import subprocess

import onnx
import pytest
from onnx import TensorProto, helper

HEAD = "func @main(%x: f32[2], %c: bool[], %n: i64[]) {\n"


def capped(irvet, *args, gigabytes=1):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (gigabytes << 30,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    return subprocess.run([irvet.path, *args], cwd=irvet.folder, capture_output=True, text=True, preexec_fn=cap)


def nested_lets(depth):
    opening = "".join(f"%v{i} = let {{\n" for i in range(depth))
    closing = "".join(f"yield %v{i + 1} }}\n" for i in reversed(range(depth)))
    return f"{HEAD}{opening}%v{depth} = Neg %x\n{closing}return %v0 }}"


def growing_loops(depth):
    """Each loop widens its carried type, so each is typed twice for each time that the one around it is."""
    opening = "".join(f"%v{i} = loop %n, _, %x (%i{i}: i64[], %c{i}: bool[], %a{i}) {{\n" for i in range(depth))
    closing = "".join(f"%g{i} = Concat %a{i}, %x, axis=0\nyield %c{i}, %g{i} }}\n" for i in reversed(range(depth)))
    return f"{HEAD}{opening}{closing}return %v0 }}"


def call_chain(length, calls=1):
    def function(i):
        body = "".join(f'%v{k + 1} = call %v{k}, callee="f{i + 1}"\n' for k in range(calls))
        return f"func @f{i}(%v0: f32[2]) {{\n{body}return %v{calls} }}\n"

    last = f"func @f{length}(%x: f32[2]) {{\n%y = Neg %x\nreturn %y }}\n"
    return f'{HEAD}%y = call %x, callee="f0"\nreturn %y }}\n' + "".join(map(function, range(length))) + last


def nested_tuples(depth, fields=1):
    body = "".join(f"%t{i + 1} = tuple {', '.join([f'%t{i}'] * fields)}\n" for i in range(depth))
    return f"{HEAD}%t0 = Neg %x\n{body}return %t{depth} }}"


def unsqueezed(rank):
    axes = ", ".join(map(str, range(rank)))
    return f"{HEAD}%a = const i64[{rank}] {{{axes}}}\n%y = Unsqueeze %x, %a\nreturn %y }}"


def doubling_rank(times):
    body = "".join(f"%g{i + 1} = Gather %g{i}, %g{i}\n" for i in range(times))
    return f"func @main(%g0: i64[1,1]) {{\n{body}return %g{times} }}"


REFUSED = {
    "nesting": (nested_lets(10_000), "nested more than"),
    "brackets": ("func @main(%x: f32[" + "(" * 100_000, "nested more than"),
    "nested loops": (growing_loops(60), "limit"),
    "call chain": (call_chain(50_000), "limit"),
    "deep tuple": (nested_tuples(200_000), "limit"),
    "wide tuple": (nested_tuples(60, 2), "limit"),
    "stated rank": ("func @main(%x: f32[" + "1," * 100 + "]) { return %x }", "rank"),
    "computed rank": (unsqueezed(100), "rank"),
    "doubling rank": (doubling_rank(40), "rank"),
    "constant": (HEAD + "%y = const f32[100000,100000] {1}\nreturn %y }", "elements"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_program_past_a_limit_is_refused(irvet, name):
    text, cause = REFUSED[name]
    (irvet.folder / "big.ir").write_text(text)
    run = capped(irvet, "check", "big.ir", "big.ir")
    assert run.returncode == 2, run.stderr
    assert cause in run.stderr
    assert len(run.stderr) < 1000


@pytest.mark.parametrize(
    "text", [nested_lets(100), growing_loops(6), call_chain(100), nested_tuples(50), unsqueezed(30)]
)
def test_a_program_within_the_limits_is_judged(irvet, text):
    (irvet.folder / "a.ir").write_text(text)
    assert capped(irvet, "check", "a.ir", "a.ir").returncode == 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEAD + "%s = const i64[2] {1000000, 1000000}\n%y = ConstantOfShape %s\nreturn %y }", "limit"),
        ("func @main(%x: f32[1000000,1000000]) { return %x }", "limit"),
        (HEAD + "%y = loop _, _, %x (%i: i64[], %go: bool[], %a) { yield %go, %a }\nreturn %y }", "steps"),
        (call_chain(60, 2), "steps"),
    ],
    ids=["computed tensor", "input", "endless loop", "doubling calls"],
)
def test_a_run_past_a_limit_is_refused(irvet, text, cause):
    (irvet.folder / "a.ir").write_text(text)
    run = capped(irvet, "eval", "a.ir")
    assert run.returncode in (2, 3), run.stderr
    assert cause in run.stderr


def test_a_file_past_the_limit_is_refused_unread(irvet):
    with open(irvet.folder / "huge.onnx", "wb") as sparse:
        sparse.truncate(3 << 30)
    run = capped(irvet, "eval", "huge.onnx")
    assert (run.returncode, "2 GB" in run.stderr) == (2, True)


def onnx_calls(length, calls):
    def function(i):
        op, domain = (f"f{i + 1}", "own") if i < length else ("Neg", "")
        nodes = [helper.make_node(op, [f"v{k}"], [f"v{k + 1}"], domain=domain) for k in range(calls)]
        return helper.make_function("own", f"f{i}", ["v0"], [f"v{calls}"], nodes, opsets)

    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("own", 1)]
    x, y = ([helper.make_tensor_value_info(name, TensorProto.FLOAT, [2])] for name in "xy")
    graph = helper.make_graph([helper.make_node("f0", ["x"], ["y"], domain="own")], "g", x, y)
    return helper.make_model(graph, opset_imports=opsets, functions=list(map(function, range(length + 1))))


@pytest.mark.parametrize(("length", "calls"), [(20_000, 1), (60, 2)])
def test_local_functions_cannot_exhaust_the_stack_or_the_memory(irvet, length, calls):
    onnx.save(onnx_calls(length, calls), irvet.folder / "a.onnx")
    run = capped(irvet, "eval", "a.onnx")
    assert run.returncode in (2, 3), run.stderr
    assert "limit" in run.stderr or "steps" in run.stderr


WAITING_PASSES = """
import os, time

def swap(model):
    model.graph.node[0].input[:] = model.graph.node[0].input[::-1]
    return model

def imports(model):
    import slow_module
    return swap(model)

def starves(model):
    # It shares one core with processes that are not its descendants, as on a busy machine.
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    end = time.monotonic() + 1.5
    for _ in range(7):
        if os.fork() == 0:
            if os.fork() == 0:
                while time.monotonic() < end:
                    pass
            os._exit(0)
        os.wait()
    while time.monotonic() < end:
        pass
    return swap(model)

def spins(model):
    while True:
        pass
"""


@pytest.mark.parametrize(("name", "properties"), [("imports", []), ("starves", []), ("spins", ["terminates"])])
def test_only_a_passs_own_time_counts_against_it(irvet, name, properties):
    (irvet.folder / "slow_module.py").write_text("import time\ntime.sleep(1.5)\n")
    (irvet.folder / "mine.py").write_text(WAITING_PASSES)
    (irvet.folder / "a.ir").write_text("func @main(%x: f32[], %z: f32[]) { %y = Add %x, %z  return %y }")
    flags = ["--pass-timeout", 0.7, "--waive", "deterministic"]
    result = irvet.json("test", f"mine.py:{name}", "a.ir", *flags)
    assert [finding["property"] for finding in result["findings"]] == properties
    assert result["verdicts"]["violated" if properties else "tested"] == 1


def test_a_crash_that_does_not_repeat_is_one_finding(irvet):
    (irvet.folder / "mine.py").write_text(
        "import itertools, os\n"
        "calls = itertools.count(1)\n"
        "def tires(model):\n"
        "    if next(calls) == 9: os.kill(os.getpid(), 11)\n"
        "    return model\n"
    )
    (finding,) = irvet.json("test", "mine.py:tires", "--cases", 60, "--seed", 1)["findings"]
    assert (finding["property"], finding["site"], finding["marks"]) == ("no-crash", "SIGSEGV", ["does not repeat"])
    assert finding["count"] > 1

"""MLIR's family, through Debian's mlir-opt and the one in the torch-mlir wheel."""

import contextlib
import os
import random
import re
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest

from irvet.families.mlir import attributes, comparison, syntax
from irvet.families.mlir.adapter import shipped_tool
from irvet.families.mlir.drawing.programs import DIALECTS, Aim, draw_program
from irvet.families.mlir.lit import lit_test
from irvet.families.mlir.meaning.machine import MEANINGS, Machine
from irvet.families.mlir.program import Program
from irvet.families.mlir.tool import Job, Tool
from irvet.families.mlir.witnesses import second_opinion
from irvet.families.own.adapter import Comparing
from irvet.families.own.values import Shaken, compare_values

TOOLS = "/usr/lib/llvm-22/bin"
# Its `cse` swaps the operands of each subtraction.
FAULTY_TOOL = f"""#!/usr/bin/env python3
import os, re, subprocess, sys
text = "" if set(sys.argv) & {{"--version", "--list-passes", "--show-dialects"}} else sys.stdin.read()
chunks = text.split("// -----")
for place, chunk in enumerate(chunks):
    if "(cse)" in chunk + " ".join(sys.argv) and "FIXED" not in os.environ:
        chunks[place] = re.sub(r'(tosa.sub".)(%\\w+), (%\\w+)', r"\\1\\3, \\2", chunk)
text = "// -----".join(chunks)
sys.exit(subprocess.run(["{TOOLS}/mlir-opt", *sys.argv[1:]], input=text, text=True).returncode)
"""
PASSES = """
def right(text: str) -> str:
    return text.replace('"tosa.identity"', '"tosa.cast"')

def wrong(text: str) -> str:
    return text.replace('"tosa.floor"', '"tosa.ceil"')
"""


def function(body, kind="tensor<3xi32>"):
    return f"func.func @f(%a: {kind}, %b: {kind}) -> {kind} {{\n  %r = {body}\n  return %r : {kind}\n}}\n"


def binary(name, operands="%a, %b", kind="tensor<3xi32>"):
    return function(f'"{name}"({operands}) : ({kind}, {kind}) -> {kind}', kind)


def campaign(irvet, passes, cases, *more):
    return irvet.json("test", passes, *more, "--seed", 1, "--cases", cases, "--jobs", 1)


def check(irvet, before, after):
    (irvet.folder / "a.mlir").write_bytes(before if isinstance(before, bytes) else before.encode())
    (irvet.folder / "b.mlir").write_text(after)
    return irvet("check", "a.mlir", "b.mlir")


@pytest.fixture
def my_opt(tmp_path):
    (tmp_path / "my-opt").write_text(FAULTY_TOOL)
    (tmp_path / "my-opt").chmod(0o755)
    (tmp_path / "lit").mkdir()
    (tmp_path / "lit/a.mlir").write_text(f"// RUN: my-opt %s\nnot mlir\n// -----\n{binary('tosa.sub')}")
    return tmp_path / "my-opt"


@pytest.mark.parametrize(
    ("before", "after", "code"),
    [
        (binary("tosa.add"), binary("tosa.add", "%b, %a"), 0),
        (binary("tosa.add"), binary("arith.addi"), 0),
        (binary("tosa.sub"), binary("tosa.sub", "%b, %a"), 1),
        (binary("tosa.add", kind="tensor<?xf32>"), binary("tosa.maximum", kind="tensor<?xf32>"), 1),
        (binary("stablehlo.add", kind="tensor<3xi1>"), binary("arith.ori", kind="tensor<3xi1>"), 0),
        (binary("stablehlo.add", kind="tensor<3xi1>"), binary("arith.addi", kind="tensor<3xi1>"), 1),
        (binary("arith.maximumf", kind="tensor<3xf32>"), binary("arith.maxnumf", kind="tensor<3xf32>"), 1),
        (binary("tosa.add"), binary("spirv.IAdd"), 2),
        (binary("tosa.add", kind="tensor<3xi7>"), binary("tosa.sub", kind="tensor<3xi7>"), 3),
        (binary("tosa.add"), binary("tosa.add").replace("@f", "@g") + binary("tosa.add").replace("@f", "@h"), 1),
        (b"\xef\xbb\xbf" + binary("tosa.add").replace("\n", "\r\n").encode(), binary("tosa.add", "%b, %a"), 0),
        (b"ML\xefR", binary("tosa.add"), 2),
    ],
)
def test_two_files_are_compared(irvet, before, after, code):
    run = check(irvet, before, after)
    assert run.returncode == code, run.stdout + run.stderr


def test_two_files_that_differ_are_shown_in_their_own_syntax(irvet):
    assert "tosa.sub %arg1, %arg0" in check(irvet, binary("tosa.sub"), binary("tosa.sub", "%b, %a")).stdout


def limited(name, number, kind):
    return function(f"arith.constant dense<{number}> : {kind}\n  %m = {name} %a, %r : {kind}", kind).replace(
        "n %r", "n %m"
    )


def through(first, middle, second, kind):
    casts = f"arith.{first} %a : {kind} to {middle}\n  %m = arith.{second} %r : {middle} to {kind}"
    return function(casts, kind).replace("return %r", "return %m")


@pytest.mark.parametrize(
    ("kind", "after"),
    [
        ("tensor<3xf32>", limited("arith.minimumf", 60000.0, "tensor<3xf32>")),
        ("tensor<3xf32>", limited("arith.addf", "1.0e-05", "tensor<3xf32>")),
        ("tensor<3xi32>", limited("arith.maxsi", -70000, "tensor<3xi32>")),
        ("tensor<3xi64>", through("sitofp", "tensor<3xf32>", "fptosi", "tensor<3xi64>")),
        ("tensor<3xi64>", through("trunci", "tensor<3xi32>", "extsi", "tensor<3xi64>")),
    ],
)
def test_a_difference_at_rare_values_is_found(irvet, kind, after):
    assert check(irvet, function(f"tensor.cast %a : {kind} to {kind}", kind), after).returncode == 1


OPS_FILE = """
func.func @"mine.scale"(%x: tensor<?xf32>, %by: f32 {irvet.attribute = "by"}) -> tensor<?xf32> {
  %y = linalg.map ins(%x : tensor<?xf32>) outs(%x : tensor<?xf32>) (%each: f32, %old: f32) {
    %product = arith.mulf %each, %by : f32
    linalg.yield %product : f32
  }
  return %y : tensor<?xf32>
}
"""
# It takes the dialect `mine`, and its `sccp` drops the sign of each factor.
TOOL_WITH_A_DIALECT = f"""#!/bin/sh
case "$*" in *--version*|*--list-passes*|*--show-dialects*) exec {TOOLS}/mlir-opt "$@";; esac
text=$(cat)
case "$* $text" in *sccp*) text=$(printf '%s\\n' "$text" | sed 's/by = -/by = /');; esac
printf '%s\\n' "$text" | exec {TOOLS}/mlir-opt --allow-unregistered-dialect "$@"
"""


def test_an_ops_file_gives_an_operation_its_meaning(irvet):
    (irvet.folder / "ops.mlir").write_text(OPS_FILE)
    (irvet.folder / "my-opt").write_text(TOOL_WITH_A_DIALECT)
    (irvet.folder / "my-opt").chmod(0o755)
    kind, tool, ops = "tensor<3xf32>", ("--opt", "./my-opt"), ("--ops-file", "ops.mlir")
    (irvet.folder / "a.mlir").write_text(function(f'"mine.scale"(%a) {{by = 2.0 : f32}} : ({kind}) -> {kind}', kind))
    for lowered, code in (("arith.addf", 0), ("arith.mulf", 1)):
        (irvet.folder / "b.mlir").write_text(binary(lowered, "%a, %a", kind))
        assert irvet("check", "a.mlir", "b.mlir", *tool).returncode == 3
        assert irvet("check", "a.mlir", "b.mlir", *tool, *ops).returncode == code

    finding, *_ = campaign(irvet, "mlir:sccp", 100, *tool, *ops)["findings"]
    assert finding["trigger"] == ["mine.scale"]
    assert irvet("replay", finding["path"], *tool).returncode == 1


@pytest.mark.parametrize("text", ["nonsense", "", binary("tosa.add")])
def test_an_ops_file_that_defines_nothing_is_refused(irvet, text):
    (irvet.folder / "ops.mlir").write_text(text)
    run = irvet("test", "mlir:cse", "--ops-file", "ops.mlir")
    assert run.returncode == 2
    assert "ops.mlir cannot define operations" in run.stderr


def program_of(text, tool=None):
    return Program((tool or Tool(f"{TOOLS}/mlir-opt")).read(text).text)


def test_a_witness_confirms_a_difference_and_stops_a_false_one(monkeypatch):
    added, other_way = (program_of(binary("arith.addi", operands)) for operands in ("%a, %b", "%b, %a"))
    (seen,) = comparison.compare(added, program_of(binary("arith.subi")), Comparing(), second_opinion)
    assert seen.convicts()
    assert "agrees with irvet on the original" in seen.detail
    monkeypatch.setitem(MEANINGS, "arith.addi", (lambda machine, op, x, y: x - y, 0))
    assert [seen.doubt for seen in comparison.compare(added, other_way, Comparing(), second_opinion)][:1] == [
        "kernel-differs"
    ]


@pytest.mark.parametrize(("dialect", "programs"), [("stablehlo", 200), ("linalg", 60)])
def test_the_evaluator_agrees_with_a_witness(dialect, programs):
    compared = 0
    for seed in range(programs):
        program = draw_program(Aim([dialect]), random.Random(seed), 0)
        main = program.entries[0]
        inputs = comparison.inputs_at(main, comparison.fitting_sizes(program, main)[0], 0)

        def shake(number, program=program, main=main, inputs=inputs):
            machine = Machine(program.functions, number)
            return Shaken(comparison.run(program, main, inputs, machine), machine.is_open)

        ours = comparison.run(program, main, inputs)
        if not shake(0).is_open and (opinion := second_opinion(program, inputs, ours)):
            assert not compare_values(ours, opinion[1], shake, "rounding", ()).convicts(), program.body
            compared += 1
    assert compared > programs / 2


def test_packing_pads_tiles_and_orders_them():
    packing = (
        "linalg.pack %a padding_value(%nine : i32) outer_dims_perm = [1, 0] inner_dims_pos = [1] inner_tiles = [2]"
    )
    program = program_of(f"""func.func @f(%a: tensor<2x3xi32>) -> (tensor<2x2x2xi32>, tensor<2x3xi32>) {{
      %nine = arith.constant 9 : i32
      %e = tensor.empty() : tensor<2x2x2xi32>
      %p = {packing} into %e : tensor<2x3xi32> -> tensor<2x2x2xi32>
      %u = linalg.unpack %p {packing[packing.index("outer") :]} into %a : tensor<2x2x2xi32> -> tensor<2x3xi32>
      return %p, %u : tensor<2x2x2xi32>, tensor<2x3xi32>
    }}""")
    packed, unpacked = comparison.run(program, program.entries[0], [np.array([[1, 2, 3], [4, 5, 6]], np.int32)])
    assert packed.elements.tolist() == [[[1, 2], [4, 5]], [[3, 9], [6, 9]]]
    assert unpacked.elements.tolist() == [[1, 2, 3], [4, 5, 6]]


def test_what_a_dialect_leaves_open_convicts_no_pass(irvet):
    kind = "tensor<f32>"
    with_any_start = function(
        f"stablehlo.reduce(%a init: %b) applies stablehlo.add across dimensions = [] : ({kind}, {kind}) -> {kind}", kind
    )
    first = function(f"stablehlo.convert %a : {kind}", kind)
    assert check(irvet, with_any_start, first).returncode in (0, 3)
    half, operands = "tensor<1xf16>", "(%a, %b, %b, %a, %b) {epsilon = 1.0 : f32, feature_index = 0 : i64}"
    normal = program_of(
        function(f'"stablehlo.batch_norm_inference"{operands} : ({", ".join([half] * 5)}) -> {half}', half),
        shipped_tool("torch_mlir"),
    )
    for size, is_open in ((3, False), (40_000, True)):
        machine = Machine(normal.functions, 0)
        comparison.run(normal, normal.entries[0], [np.array([each], np.float16) for each in (size, 1)], machine)
        assert machine.is_open == is_open
    unset = function(f"tensor.empty() : {kind}\n  %m = arith.minnumf %a, %r : {kind}", kind)
    zero = function(f"arith.constant dense<0.0> : {kind}\n  %m = arith.minnumf %a, %r : {kind}", kind)
    assert check(irvet, *(each.replace("return %r", "return %m") for each in (unset, zero))).returncode in (0, 3)


def test_the_sign_of_a_computed_zero_is_open_and_that_of_an_input_is_not():
    kind = "tensor<2xf32>"

    def inverse_of(step):
        body = f"arith.constant dense<0.0> : {kind}\n %s = {step} : {kind}\n %m = arith.divf %b, %s : {kind}"
        return program_of(function(body, kind).replace("return %r", "return %m"))

    inputs = Comparing(inputs=[np.array([-0.0, 1], np.float32), np.array([np.inf, 1], np.float32)])
    plain, added = inverse_of(f"tensor.cast %a : {kind} to {kind} //"), inverse_of("arith.addf %a, %r")
    assert not any(seen.convicts() for seen in comparison.compare(added, plain, inputs))
    assert any(seen.convicts() for seen in comparison.compare(plain, inverse_of("math.absf %a"), inputs))


@pytest.mark.parametrize("name", ["mlir:cse", "mlir:linalg-generalize-named-ops", "mine.py:right"])
def test_a_right_pass_holds(irvet, name):
    (irvet.folder / "mine.py").write_text(PASSES)
    result = campaign(irvet, name, 500)
    assert result["findings"] == []
    assert result["verdicts"]["tested"] > 0
    assert result["verdicts"]["tool_error"] == 0


def test_a_wrong_function_is_found(irvet):
    (irvet.folder / "mine.py").write_text(PASSES)
    findings = campaign(irvet, "mine.py:wrong", 500)["findings"]
    assert min(each["ops"] for each in findings if each["property"] == "same-values") == 1


def run_lit(path, folder, **variables):
    lines = re.findall(r"^// RUN: (.*)", path.read_text(), re.MULTILINE)
    script = " && ".join(lines).replace("%s", str(path)).replace("%t", str(folder / "output"))
    search = os.pathsep.join([TOOLS, os.environ["PATH"]])
    command = ["bash", "-c", f'not() {{ ! "$@"; }}; {script}']
    return subprocess.run(command, env={**os.environ, "PATH": search, **variables}, capture_output=True)


def test_a_finding_is_a_lit_test_that_fails(irvet):
    constant = '"tosa.const"() <{{values = dense<{}> : tensor<1x{}>}}> : () -> tensor<1x{}>'
    zero, shift = constant.format(0.0, "f32", "f32"), constant.format(0, "i8", "i8")
    product = "tosa.mul %a, %r, %s : (tensor<1xf32>, tensor<1xf32>, tensor<1xi8>) -> tensor<1xf32>"
    text = function(f"{zero}\n  %s = {shift}\n  %p = {product}", "tensor<1xf32>").replace("return %r", "return %p")
    (irvet.folder / "a.mlir").write_text(text)
    (finding,) = irvet.json("test", "mlir:canonicalize", "a.mlir")["findings"]
    path = irvet.folder / finding["path"] / "repro.mlir"
    assert run_lit(path, irvet.folder).returncode == 1
    path.write_text(path.read_text().replace("(canonicalize)", "(cse)"))
    assert run_lit(path, irvet.folder).returncode == 0


def test_a_lit_test_fails_though_its_result_has_a_large_constant(tmp_path):
    kind = "tensor<200xi32>"
    constant = f'%0 = "arith.constant"() <{{value = dense<{list(range(200))}> : {kind}}}> : () -> {kind}'
    body = f'"func.func"() <{{function_type = () -> {kind}, sym_name = "main"}}> ({{\n{constant}\n'
    body += f'"func.return"(%0) : ({kind}) -> ()\n}}) : () -> ()'
    wrong = SimpleNamespace(body=f'"builtin.module"() ({{\n{body}\n}}) : () -> ()')
    (tmp_path / "a.mlir").write_text(lit_test("mlir-opt", "builtin.module(cse)", "", body, wrong))
    assert run_lit(tmp_path / "a.mlir", tmp_path).returncode == 1
    (tmp_path / "a.mlir").write_text(lit_test("mlir-opt", "builtin.module(cse)", "", body.replace("199", "0"), wrong))
    assert run_lit(tmp_path / "a.mlir", tmp_path).returncode == 0


def test_a_users_tool_is_seeded_from_its_lit_tests_and_gated(irvet, my_opt, monkeypatch):
    (finding, *_) = campaign(irvet, "mlir:cse", 30, "--opt", my_opt, "--mutate", "lit")["findings"]
    assert finding["property"] == "same-values"
    assert irvet("init", "mlir:cse", "--opt", "./my-opt").returncode == 0
    settings = irvet.folder / "irvet.toml"
    settings.write_text(re.sub(r"(?m)^cases = .*", "cases = 1000", settings.read_text()))
    monkeypatch.setenv("FIXED", "1")
    assert irvet("ci", "--update-baseline").returncode == 0
    assert irvet("ci").returncode == 0
    monkeypatch.delenv("FIXED")
    assert irvet("ci").returncode == 1


def test_a_file_is_shrunk(irvet, my_opt):
    kind = "(tensor<3xi32>, tensor<3xi32>) -> tensor<3xi32>"
    steps = f"tosa.add %a, %b : {kind}\n  %s = tosa.sub %r, %b : {kind}\n  %t = tosa.maximum %s, %a : {kind}"
    (irvet.folder / "a.mlir").write_text(function(steps).replace("return %r", "return %t"))
    assert irvet("shrink", "a.mlir", "--passes", "mlir:cse", "--opt", my_opt, "-o", "b.mlir").returncode == 0
    assert re.findall(r"tosa\.\w+", (irvet.folder / "b.mlir").read_text()) == ["tosa.sub"]


def test_a_fault_within_a_region_is_shrunk_out_of_it(irvet):
    kind = "tensor<i1>"
    branches = (
        f"{{ %s = stablehlo.add %a, %b : {kind}\n stablehlo.return %s : {kind} }}, {{ stablehlo.return %b : {kind} }}"
    )
    (irvet.folder / "a.mlir").write_text(function(f'"stablehlo.if"(%a) ({branches}) : ({kind}) -> {kind}', kind))
    assert (
        irvet("shrink", "a.mlir", "--passes", "stablehlo:stablehlo-legalize-to-linalg", "-o", "b.mlir").returncode == 0
    )
    assert re.findall(r"stablehlo\.\w+", (irvet.folder / "b.mlir").read_text()) == ["stablehlo.add"]


def test_a_known_bug_of_stablehlo_is_found(irvet):
    (irvet.folder / "a.mlir").write_text(binary("stablehlo.add", kind="tensor<3xi1>"))
    (finding,) = irvet.json("test", "stablehlo:stablehlo-legalize-to-linalg", "a.mlir")["findings"]
    assert finding["property"] == "same-values"


@pytest.mark.parametrize("tool", ["/bin/true", "/no/such/tool"])
def test_what_is_no_tool_is_refused(irvet, tool):
    run = irvet("test", "mlir:cse", "--opt", tool)
    assert run.returncode == 2
    assert tool in run.stderr


def test_a_refusal_a_crash_or_a_hang_in_a_batch_costs_one_case(tmp_path):
    (tmp_path / "my-opt").write_text(f"""#!/usr/bin/env python3
import os, subprocess, sys, time
chunks = sys.stdin.read().split("// -----\\n")
count = next((at for at, chunk in enumerate(chunks) if "@crash" in chunk or "@hang" in chunk), len(chunks))
text = "// -----\\n".join(chunks[:count])
run = count and subprocess.run(["{TOOLS}/mlir-opt", *sys.argv[1:]], input=text, text=True)
if count == len(chunks):
    sys.exit(run.returncode)
print("// -----\\n" * bool(count), end="", flush=True)
time.sleep(100) if "@hang" in chunks[count] else os.abort()
""")
    (tmp_path / "my-opt").chmod(0o755)
    texts = [binary("tosa.add").replace("@f", f"@f{number}") for number in range(40)]
    texts[3], texts[20], texts[35] = "nonsense\n", texts[0].replace("@f0", "@crash"), texts[0].replace("@f0", "@hang")
    jobs = [Job(text, "builtin.module(cse)") for text in texts]
    outcomes = Tool(str(tmp_path / "my-opt")).run_together(jobs)
    assert outcomes.pop(jobs[3]).kind == "refused"
    assert [f'"f{jobs.index(job)}"' in outcome.text for job, outcome in outcomes.items()] == [True] * 37


def test_a_constant_in_hex_is_read():
    assert attributes.constant('dense<"0x0000803F00000040"> : tensor<2xf32>').tolist() == [1, 2]
    assert np.array_equal(attributes.constant('dense<"0x803F"> : tensor<2xbf16>'), [1, 1])


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_reader_takes_or_refuses_any_damaged_text(dialect):
    rng = random.Random(1)
    for _ in range(100):
        text = draw_program(Aim([dialect]), rng, 0).body
        assert syntax.printed(syntax.parse(text)) == text
        for _ in range(30):
            start, other = rng.randrange(len(text)), rng.randrange(len(text))
            damaged = text[:start] + text[other : other + rng.choice([0, 1, 9])] + text[start + rng.choice([0, 1, 9]) :]
            with contextlib.suppress(syntax.Unreadable):
                syntax.parse(damaged)


def test_the_reader_refuses_deep_nesting():
    with pytest.raises(syntax.Unreadable):
        syntax.parse('"a.b"() ({\n' * 1000 + "}) : () -> ()\n" * 1000)

"""MLIR's family, through Debian's mlir-opt and the one in the torch-mlir wheel."""

import contextlib
import os
import random
import re
import subprocess

import numpy as np
import pytest

from irvet.families.mlir import attributes, syntax
from irvet.families.mlir.drawing.programs import DIALECTS, Aim, draw_program
from irvet.families.mlir.tool import Job, Tool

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


def test_what_a_dialect_leaves_open_convicts_no_pass(irvet):
    kind = "tensor<f32>"
    with_any_start = function(
        f"stablehlo.reduce(%a init: %b) applies stablehlo.add across dimensions = [] : ({kind}, {kind}) -> {kind}", kind
    )
    first = function(f"stablehlo.convert %a : {kind}", kind)
    assert check(irvet, with_any_start, first).returncode in (0, 3)
    unset = function(f"tensor.empty() : {kind}\n  %m = arith.minnumf %a, %r : {kind}", kind)
    zero = function(f"arith.constant dense<0.0> : {kind}\n  %m = arith.minnumf %a, %r : {kind}", kind)
    assert check(irvet, *(each.replace("return %r", "return %m") for each in (unset, zero))).returncode in (0, 3)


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


def test_a_known_bug_of_stablehlo_is_found(irvet):
    (irvet.folder / "a.mlir").write_text(binary("stablehlo.add", kind="tensor<3xi1>"))
    (finding,) = irvet.json("test", "stablehlo:stablehlo-legalize-to-linalg", "a.mlir")["findings"]
    assert finding["property"] == "same-values"


@pytest.mark.parametrize("tool", ["/bin/true", "/no/such/tool"])
def test_what_is_no_tool_is_refused(irvet, tool):
    run = irvet("test", "mlir:cse", "--opt", tool)
    assert run.returncode == 2
    assert tool in run.stderr


def test_a_refusal_in_a_batch_costs_one_case():
    jobs = [Job(text, "builtin.module(cse)") for text in (binary("tosa.add"), "nonsense\n", binary("tosa.sub"))]
    outcomes = Tool(f"{TOOLS}/mlir-opt").run_together(jobs)
    assert [outcomes[job].kind for job in jobs] == ["done", "refused", "done"]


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

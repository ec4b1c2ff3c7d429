"""A pass that emits an operator of its own is judged from one text file."""

import shutil

import pytest
from conftest import ROOT

FAULTY = (ROOT / "examples/fuse_dense.py").read_text()
RIGHT = FAULTY.replace(", 0.0)", ", 0.01)")
FLAGS = ("--ops-file", "fused_ops.ir", "--seed", 1, "--cases", 800, "--jobs", 1)


@pytest.fixture(autouse=True)
def ops_file(tmp_path):
    shutil.copy(ROOT / "examples/fused_ops.ir", tmp_path)


def test_the_seeded_bug_is_found_and_its_finding_replays_alone(irvet):
    (irvet.folder / "mine.py").write_text(FAULTY)
    findings = irvet.json("test", "mine.py:fuse", *FLAGS)["findings"]
    assert {(finding["property"], finding["ops"]) for finding in findings} == {("same-values", 2)}

    (irvet.folder / "fused_ops.ir").unlink()
    assert "same-values" in irvet("replay", findings[0]["path"]).stdout
    (irvet.folder / "mine.py").write_text(RIGHT)
    assert irvet("replay", findings[0]["path"]).returncode == 0


def test_the_right_pass_holds(irvet):
    (irvet.folder / "mine.py").write_text(RIGHT)
    run = irvet("test", "mine.py:fuse", *FLAGS)
    assert run.returncode == 0, run.stdout


def test_a_domain_that_is_not_imported_is_still_a_fault(irvet):
    (irvet.folder / "mine.py").write_text(RIGHT.replace('model.opset_import.add(domain="com.acme", version=1)', "pass"))
    assert {finding["property"] for finding in irvet.json("test", "mine.py:fuse", *FLAGS)["findings"]} == {
        "well-formed"
    }


def test_a_use_that_the_definition_forbids_is_ill_typed(irvet):
    (irvet.folder / "mine.py").write_text(RIGHT.replace("== 2 for name", ">= 2 for name"))
    assert "well-typed" in {finding["property"] for finding in irvet.json("test", "mine.py:fuse", *FLAGS)["findings"]}


def test_the_gate_takes_the_file_from_its_configuration(irvet):
    (irvet.folder / "mine.py").write_text(RIGHT)
    config = 'version = 1\npasses = ["mine.py:fuse"]\nops_files = ["fused_ops.ir"]\nseed = 1\ncases = 800\njobs = 1\n'
    (irvet.folder / "irvet.toml").write_text(config)
    assert irvet("ci", "--update-baseline").returncode == 0
    (irvet.folder / "mine.py").write_text(FAULTY)
    assert irvet("ci").returncode == 1


def test_a_program_may_use_the_operator(irvet):
    head = "func @main(%x: f32[2,3], %w: f32[3,4]) {\n"
    (irvet.folder / "a.ir").write_text(head + "%p = MatMul %x, %w\n%y = Relu %p\nreturn %y }")
    for slope, code in (("0", 0), ("0.25", 1)):
        (irvet.folder / "b.ir").write_text(head + f"%y = com.acme.Dense %x, %w, slope={slope}\nreturn %y }}")
        assert irvet("check", "a.ir", "b.ir", "--ops-file", "fused_ops.ir").returncode == code


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("private op B(%x: f32) -> (f32) { return %x }", "defines no operator"),
        ("op a.B(%x: f32) -> (f32) {\n  return (Rellu %x)\n}", "bad.ir:2:"),
    ],
)
def test_a_bad_file_is_refused_with_its_place(irvet, text, message):
    (irvet.folder / "bad.ir").write_text(text)
    run = irvet("list", "ops", "--ops-file", "bad.ir")
    assert run.returncode == 2
    assert message in run.stderr

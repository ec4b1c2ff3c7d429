"""The suite that every family passes. tests/families has its round trip.

A family joins with a file `families/in_NAME.py`, whose few edits the passes here are made of.
"""

import os
import shutil
import subprocess
import sys

import pytest
from conftest import ROOT

from irvet.families import NAMES

PASSES = """
import os

def is_fixed():
    return "FIXED" in os.environ

@as_pass
def right(program):
    return follow_abs(program, "Abs")

@as_pass
def wrong_values(program):
    return follow_abs(program, "Abs" if is_fixed() else "Neg")

@as_pass
def ill_formed(program):
    return program if is_fixed() else drop_first_step(program)

@as_pass
def raises(program):
    if not is_fixed():
        raise KeyError("seeded")
    return program
"""
FAULTS = {"wrong_values": "same-values", "ill_formed": "well-formed", "raises": "no-crash"}
ABS = "pattern abs\nfunc @main(%x: f32[3]) {\n  %y = Abs %x\n  return %y\n}\n"
# They have test_NAME.py instead.
WITH_OWN_PROGRAMS = ("mlir", "torch")
TOY = ROOT / "examples/toy_family.py"


@pytest.fixture(params=[*(name for name in NAMES if name not in WITH_OWN_PROGRAMS), "toy"])
def family(request, tmp_path):
    edits = (ROOT / f"tests/python/families/in_{request.param}.py").read_text()
    (tmp_path / "mine.py").write_text(edits + PASSES)
    (tmp_path / "patterns").mkdir()
    (tmp_path / "patterns/abs.ir").write_text(ABS)
    shutil.copy(TOY, tmp_path)


def repro(irvet, finding, **variables):
    script = irvet.folder / finding["path"] / "repro.py"
    return subprocess.run([sys.executable, script], cwd=irvet.folder, env={**os.environ, **variables})


def campaign(irvet, name, cases):
    return irvet.json("test", f"mine.py:{name}", "--patterns", "patterns", "--seed", 1, "--cases", cases, "--jobs", 1)


def test_a_right_pass_holds(irvet, family):
    result = campaign(irvet, "right", 200)
    assert result["findings"] == []
    assert result["passes"][0]["changed"] > 0


@pytest.mark.parametrize("name", FAULTS)
def test_a_seeded_fault_is_found_and_its_script_fails_until_it_is_fixed(irvet, family, name):
    findings = campaign(irvet, name, 200 if name == "wrong_values" else 5)["findings"]
    finding = min((each for each in findings if each["property"] == FAULTS[name]), key=lambda each: each["ops"])
    assert finding["ops"] <= 2
    assert repro(irvet, finding).returncode == 1
    assert repro(irvet, finding, FIXED="1").returncode == 0
    assert irvet("replay", finding["path"]).returncode == 1


def test_one_file_adds_a_family_and_finds_its_seeded_bug(irvet):
    shutil.copy(TOY, irvet.folder)
    findings = irvet.json("test", "toy_family.py:drop_double_negations", "--seed", 1, "--cases", 500)["findings"]
    assert {(finding["property"], finding["ops"]) for finding in findings} == {("same-values", 2)}
    assert (irvet.folder / findings[0]["path"] / "before.toy").exists()

    (irvet.folder / "toy_family.py").write_text(TOY.read_text().replace('("Neg", "Abs")', '("Neg",)'))
    assert repro(irvet, findings[0]).returncode == 0
    assert irvet("test", "toy_family.py:drop_double_negations", "--seed", 1, "--cases", 500).returncode == 0


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ("del IRVET_FAMILY['lift']", "lacks lift"),
        ("IRVET_FAMILY['lowr'] = lower", "unknown field 'lowr'"),
        ("IRVET_FAMILY['operators'].append('Rellu')", "did you mean 'Relu'"),
        ("IRVET_FAMILY['features'] = ['loop']", "did you mean 'loops'"),
        ("IRVET_FAMILY['name'] = 'onnx'", "has a family named onnx"),
        ("IRVET_FAMILY['extension'] = '/../x'", "extension must be"),
    ],
)
def test_a_faulty_family_is_refused_with_its_cause(irvet, edit, message):
    (irvet.folder / "toy.py").write_text(f"{TOY.read_text()}\n{edit}\n")
    run = irvet("test", "toy.py:drop_double_negations", "--cases", 10)
    assert run.returncode == 2
    assert message in run.stderr


@pytest.mark.parametrize("field", ["lower", "lift", "check", "save"])
def test_a_family_that_raises_neither_holds_nor_blames_the_pass(irvet, field):
    right = TOY.read_text().replace('("Neg", "Abs")', '("Neg",)')
    (irvet.folder / "toy.py").write_text(f"{right}\nIRVET_FAMILY['{field}'] = lambda _: 1 / 0\n")
    assert irvet("test", "toy.py:drop_double_negations", "--seed", 1, "--cases", 100).returncode in (2, 3)

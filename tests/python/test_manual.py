"""The manual's examples run, and its links and flags exist."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
from conftest import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def examples(page, language):
    return [text for kind, text in FENCE.findall((ROOT / "docs" / page).read_text()) if kind == language]


def python(folder, *args):
    return subprocess.run([sys.executable, *args], cwd=folder, capture_output=True, text=True)


def follow(page, folder):
    """Saves the page's pass under the name that it gives, and runs its commands, but for those that install."""
    text = (ROOT / "docs" / page).read_text()
    if name := re.search(r"Save it as `(\w+\.py)`", text):
        (folder / name[1]).write_text(examples(page, "python")[0])
    lines = [line for line in "".join(examples(page, "sh")).splitlines() if not line.startswith("pip install")]
    assert lines[-1].startswith("irvet ci") and any(re.match(r"irvet ci.*# exits 1", line) for line in lines)
    for line in lines:
        run = subprocess.run(["bash", "-c", line], cwd=folder, capture_output=True, text=True)
        assert run.returncode == int(line.endswith("# exits 1")), line + run.stdout + run.stderr


@pytest.mark.parametrize("page", ["getting-started.md", "tvm.md", "mlir.md"])
def test_a_familys_page_goes_from_a_red_gate_to_a_green_one(irvet, monkeypatch, page):
    monkeypatch.setenv("PATH", os.path.dirname(irvet.path), prepend=os.pathsep)
    follow(page, irvet.folder)


def test_pytorchs_page_does_so_where_torch_is_installed(irvet, monkeypatch):
    programs = irvet.folder / "bin"
    programs.mkdir()
    shutil.copy(irvet.path, programs)
    (programs / "python3").write_text(f'#!/bin/sh\nexec {shlex.quote(str(ROOT / "build/torch/bin/python"))} "$@"\n')
    (programs / "python3").chmod(0o755)
    monkeypatch.setenv("PATH", str(programs), prepend=os.pathsep)
    follow("pytorch.md", irvet.folder)


def test_the_reference_is_what_the_program_says(tmp_path):
    written = python(tmp_path, ROOT / "scripts/reference.py", "--print")
    assert written.stdout == (ROOT / "docs/reference.md").read_text(), "run scripts/reference.py"


def test_the_pytest_example(tmp_path):
    faulty = examples("getting-started.md", "python")[0]
    (tmp_path / "test_it.py").write_text(f"{faulty}\nfuse = drop_relu\n{examples('python.md', 'python')[0]}")
    run = python(tmp_path, "-m", "pytest", "--irvet-cases=5000")
    assert run.returncode == 1
    assert "VIOLATED same-values" in run.stdout


def test_the_contract_example(irvet):
    does_nothing = examples("python.md", "python")[1].replace("...", "return model")
    (irvet.folder / "mine.py").write_text("import irvet\n" + does_nothing)
    findings = irvet.json("test", "mine.py:drop_identities", "--seed", 1, "--cases", 300)["findings"]
    assert {finding["property"] for finding in findings} == {"no_identity"}


def test_the_pattern_example(irvet):
    (irvet.folder / "patterns").mkdir()
    (irvet.folder / "patterns/a.ir").write_text(examples("generation.md", "")[0])
    assert irvet("test", "builtin", "--patterns", "patterns", "--seed", 1, "--cases", 200).returncode == 0


def test_the_rules_example(irvet):
    (irvet.folder / "rules.ir").write_text(examples("proofs.md", "")[1])
    assert irvet("prove", "rules.ir").returncode == 0


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", FENCE.sub("", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_command_lines_flags_exist(irvet):
    page = (ROOT / "docs/cli.md").read_text()
    helps = "".join(irvet(command, "--help").stdout for command in set(re.findall(r"`irvet ([a-z]+)", page)))
    flag = re.compile(r"--[a-z][a-z-]+")
    assert set(flag.findall(page)) <= set(flag.findall(helps))

"""The manual's examples run, and its links and flags exist."""

import os
import re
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


def test_getting_started(irvet, monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(irvet.path), prepend=os.pathsep)
    (irvet.folder / "my_pass.py").write_text(examples("getting-started.md", "python")[0])
    for line in "".join(examples("getting-started.md", "sh")).splitlines():
        run = subprocess.run(["bash", "-c", line], cwd=irvet.folder, capture_output=True, text=True)
        assert run.returncode == int(line.endswith("# exits 1")), line + run.stdout + run.stderr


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

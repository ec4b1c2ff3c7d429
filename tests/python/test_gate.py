"""The gate fails on what is new, and on nothing else."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from faulty_passes import DROPS_NEG, DROPS_TRANSPOSE, with_bugs

STORED = Path(__file__).parent / "stored" / "version1"


def gate(irvet, *flags):
    run = irvet("ci", *flags, "--json")
    assert run.returncode in (0, 1, 3), run.stderr
    return run.returncode, json.loads(run.stdout)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture
def project(tmp_path):
    """A pass with one known bug, and its gate, as version 1 of the formats stored it."""
    shutil.copytree(STORED / "gate", tmp_path, dirs_exist_ok=True)
    (tmp_path / "mine.py").write_text(with_bugs(DROPS_TRANSPOSE))
    return tmp_path


def test_the_story_of_a_gate(irvet, tmp_path):
    source, baseline = tmp_path / "mine.py", tmp_path / "irvet-baseline.toml"
    source.write_text(with_bugs(DROPS_TRANSPOSE))
    assert irvet("init", "mine.py:tidy").returncode == 0
    assert irvet("ci").returncode == 1
    assert irvet("ci", "--update-baseline").returncode == 0
    edit(baseline, "Not looked at yet", 'It ignores perm, \\"for now\\"')

    for seed in range(2, 7):
        code, result = gate(irvet, "--seed", seed)
        assert (code, result["findings"]) == (0, [])
        assert {known["reason"] for known in result["known"]} == {'It ignores perm, "for now"'}

    source.write_text(with_bugs(DROPS_TRANSPOSE, DROPS_NEG))
    code, result = gate(irvet)
    assert (code, [finding["trigger"] for finding in result["findings"]]) == (1, [["Neg"]])

    source.write_text(with_bugs())
    code, result = gate(irvet)
    assert code == 0
    assert result["fixed"] != []

    assert irvet("ci", "--update-baseline").returncode == 0
    assert "[[known]]" not in baseline.read_text()
    assert "It ignores perm" in baseline.read_text()
    source.write_text(with_bugs(DROPS_TRANSPOSE))
    code, result = gate(irvet, "--cases", 0)
    assert (code, {finding["first_case"] for finding in result["findings"]}) == (1, {-1})


def test_a_pass_that_stops_firing_fails(irvet, project):
    (project / "mine.py").write_text("def tidy(model):\n    return model\n")
    code, result = gate(irvet, "--cases", 50)
    assert (code, [(problem["kind"], problem["pass"]) for problem in result["problems"]]) == (
        1,
        [("witness", "mine.py:tidy")],
    )


def test_a_pass_whose_cases_are_not_decided_fails(irvet, tmp_path):
    (tmp_path / "open.ir").write_text(
        "func @main(%x: i32[2]) {\n%zero = const i32[] {0}\n%a = Identity %x\n%y = Div %a, %zero\nreturn %y\n}"
    )
    (tmp_path / "irvet.toml").write_text('passes = "simplify"\nmodels = ["open.ir"]\ncases = 30\n')
    code, result = gate(irvet)
    assert (code, [problem["kind"] for problem in result["problems"]]) == (3, ["undecided"])


@pytest.mark.parametrize("kind", ["checkout", "interpreter", "program"])
def test_a_bug_that_the_base_has_too_does_not_fail(irvet, tmp_path, kind):
    old = tmp_path / "old"
    old.mkdir()
    (old / "mine.py").write_text(with_bugs(DROPS_TRANSPOSE))
    (tmp_path / "mine.py").write_text(with_bugs(DROPS_TRANSPOSE, DROPS_NEG))
    (tmp_path / "both.ir").write_text("func @main(%x: f32[2,2]) {\n%a = Transpose %x\n%b = Transpose %a\nreturn %b\n}")
    (tmp_path / "new.ir").write_text("func @main(%x: f32[2]) {\n%a = Neg %x\n%b = Neg %a\nreturn %b\n}")
    (tmp_path / "irvet.toml").write_text('passes = "mine.py:tidy"\nmodels = ["both.ir", "new.ir"]\n')
    base = old
    if kind != "checkout":
        base = old / "build"
        base.write_text(f'#!/bin/sh\ncd "{old}" && exec "{irvet.path if kind == "program" else sys.executable}" "$@"\n')
        base.chmod(0o755)
    code, result = gate(irvet, "--base", base)
    assert code == 1
    assert [[finding["trigger"] for finding in result[key]] for key in ("findings", "old")] == [
        [["Neg"]],
        [["Transpose"]],
    ]


def test_a_contract_in_the_file_is_checked_and_replayed(irvet, tmp_path):
    (tmp_path / "irvet.toml").write_text(
        'passes = "cse"\ncases = 300\n[contracts.cse]\nensures = ["no-control-flow"]\n'
    )
    code, result = gate(irvet)
    assert (code, {finding["property"] for finding in result["findings"]}) == (1, {"no-control-flow"})
    assert irvet("replay", result["findings"][0]["path"]).returncode == 1


def test_the_file_is_found_from_another_folder_and_as_windows_saves_it(irvet, project):
    inner = project / "mes tests é"
    inner.mkdir()
    for name in ("irvet.toml", "irvet-baseline.toml", "mine.py"):
        (inner / name).write_bytes(b"\xef\xbb\xbf" + (project / name).read_bytes().rstrip().replace(b"\n", b"\r\n"))
        (project / name).unlink()
    code, result = gate(irvet, "--config", inner / "irvet.toml", "--cases", 400)
    assert (code, result["fixed"], result["problems"]) == (0, [], [])
    assert (inner / "irvet-reports" / "junit.xml").exists()


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("irvet.toml", "seed = 1", "sed = 1", "did you mean 'seed'"),
        ("irvet.toml", "seed = 1", 'seed = "one"', "seed must be a whole number"),
        ("irvet.toml", "seed = 1", "seed = ", "expected value"),
        ("irvet.toml", "version = 1", "version = 2", "format version 2"),
        ("irvet.toml", "mine.py:tidy", "mine.py:tidi", "did you mean 'tidy'"),
        ("irvet.toml", '# numerics = "rounding"', 'numerics = "round"', "unknown numerics"),
        ("irvet.toml", "min_decided = 0.5", "min_decided = 50", "from 0 to 1"),
        ("irvet-baseline.toml", "reason =", "reasons =", "did you mean 'reason'"),
        ("irvet-baseline.toml", "version = 1", "version = 9", "format version 9"),
        ("irvet-baseline.toml", "case = '''", "case = '''oops ", "expected 'func'"),
    ],
)
def test_a_wrong_key_or_value_gets_its_line_and_loses_nothing(irvet, project, file, old, new, cause):
    text = (project / file).read_text()
    (project / file).write_text(text.replace(old, new, 1))
    saved = (project / "irvet-baseline.toml").read_bytes()
    run = irvet("ci", "--update-baseline")
    line = text[: text.index(old)].count("\n") + 1
    assert run.returncode == 2
    assert run.stderr.startswith(f"irvet: {file}:{line}: ")
    assert cause in run.stderr
    assert (project / "irvet-baseline.toml").read_bytes() == saved


def test_init_overwrites_nothing_and_its_workflow_is_valid(irvet, tmp_path):
    assert irvet("init", "--github").returncode == 0
    written = (tmp_path / "irvet.toml").read_text()
    assert (irvet("init", "cse").returncode, (tmp_path / "irvet.toml").read_text()) == (2, written)
    if shutil.which("actionlint") is None:
        pytest.skip("actionlint is not installed")
    own = Path(__file__).parents[2] / ".github" / "workflows" / "ci.yml"
    subprocess.run(["actionlint", tmp_path / ".github" / "workflows" / "irvet.yml", own], check=True)


def test_shards_join_into_one_run(irvet, project):
    (project / "mine.py").write_text(with_bugs(DROPS_TRANSPOSE, DROPS_NEG))
    shards = [gate(irvet, "--shard", f"{number}/2", "--cases", 1501, "--out", f"part{number}")[1] for number in (1, 2)]
    assert [shard["cases"] for shard in shards] == [751, 750]
    for folders, cause in [(["part1"], "shard 2/2 is missing"), (["part1", "part1"], "again"), (["."], "no run.json")]:
        run = irvet("merge", *folders)
        assert (run.returncode, cause in run.stderr) == (2, True)

    run = irvet("merge", "part2", "part1", "--json")
    whole = json.loads(run.stdout)
    (finding,) = whole["findings"]
    assert (run.returncode, whole["cases"], finding["trigger"]) == (1, 1501, ["Neg"])
    assert finding["count"] == sum(found["count"] for shard in shards for found in shard["findings"])
    assert irvet("replay", finding["path"]).returncode == 1


def test_stored_shards_and_findings_still_open(irvet, project):
    whole = irvet.json("merge", *sorted((STORED / "shards").iterdir()))
    assert (whole["cases"], [finding["property"] for finding in whole["findings"]]) == (2, ["same-values"])
    assert irvet("replay", whole["findings"][0]["path"]).returncode == 1
    assert os.path.exists(project / whole["findings"][0]["path"] / "report.txt")

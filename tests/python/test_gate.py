"""The gate fails on what is new, and on nothing else."""

import json
import os
import shutil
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


def test_a_chain_of_permutations_shrinks_to_the_known_bug(irvet, project):
    (project / "a.ir").write_text(
        "func @main(%x: f32[2,1,1,2]) { %t = Transpose %x, perm=[3,1,0,2]\n"
        "  %y = Transpose %t, perm=[2,1,0,3]  return %y }"
    )
    (finding,) = irvet.json("test", "mine.py:tidy", "a.ir", "--seed", 1)["findings"]
    assert (finding["property"], finding["marks"]) == ("same-values", [])


def test_the_story_of_a_gate(irvet, tmp_path):
    source, baseline = tmp_path / "mine.py", tmp_path / "irvet-baseline.toml"
    source.write_text(with_bugs(DROPS_TRANSPOSE))
    assert irvet("init", "mine.py:tidy").returncode == 0
    assert irvet("ci").returncode == 1
    assert irvet("ci", "--update-baseline").returncode == 0
    edit(baseline, "Not looked at yet", 'It ignores perm, \\"for now\\"')

    runs = [gate(irvet, "--seed", seed) for seed in range(2, 7)]
    # Another seed may meet a form of the old bug that has a key of its own, but seldom.
    assert sum(code != 0 for code, _ in runs) <= 1
    for _, result in runs:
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


def rewriting(condition, action="node.input[:] = node.input[::-1]"):
    """A pass that is right to swap an Add's operands, and does the action wherever the condition holds."""
    return f"""
def tidy(model):
    dtypes = {{value.name: value.type.tensor_type.elem_type for value in model.graph.input}}
    ranks = {{value.name: len(value.type.tensor_type.shape.dim) for value in model.graph.input}}
    for node in model.graph.node:
        first = node.input[0] if node.input else ""
        if node.op_type == "Add":
            node.input[:] = node.input[::-1]
        elif {condition}:
            {action}
    return model
"""


F32_SUB = 'node.op_type == "Sub" and dtypes.get(first) == 1'
F64_SUB = 'node.op_type == "Sub" and dtypes.get(first) == 11'
SECOND_BUGS = {
    "other operators": (rewriting(F32_SUB), rewriting('node.op_type in ("Sub", "Div") and dtypes.get(first) == 1')),
    "a plainer dtype": (rewriting(F64_SUB), rewriting(f"{F64_SUB} or {F32_SUB}")),
    "a rarer dtype, which shrinks to the known bug": (rewriting(F32_SUB), rewriting(f"{F64_SUB} or {F32_SUB}")),
    "more ranks, with the same key": (rewriting(f"{F32_SUB} and ranks[first] < 2"), rewriting(F32_SUB)),
    "the same exception on every model": (
        rewriting('node.op_type == "Sub"', "raise KeyError"),
        rewriting("True", "raise KeyError"),
    ),
}


@pytest.mark.parametrize("name", SECOND_BUGS)
def test_a_known_bug_excuses_no_second_one(irvet, tmp_path, name):
    (tmp_path / "irvet.toml").write_text('passes = "mine.py:tidy"\nseed = 1\ncases = 800\n')
    first, second = SECOND_BUGS[name]
    (tmp_path / "mine.py").write_text(first)
    assert irvet("ci", "--update-baseline").returncode == 0
    code, result = gate(irvet)
    known = {finding["id"] for finding in result["known"]}
    assert (code, len(known) > 0) == (0, True)

    (tmp_path / "mine.py").write_text(second)
    code, result = gate(irvet)
    assert code == 1
    assert result["findings"] != []
    assert known.isdisjoint(finding["id"] for finding in result["findings"])


def write_models(folder, passes, **programs):
    for name, (op, dtype) in programs.items():
        text = f"func @main(%a: {dtype}[2], %b: {dtype}[2]) {{\n%y = {op} %a, %b\nreturn %y\n}}"
        (folder / f"{name}.ir").write_text(text)
    models = [f"{name}.ir" for name in programs]
    (folder / "irvet.toml").write_text(f"passes = {passes!r}\nmodels = {models!r}\nseed = 1\n")


def test_a_given_model_that_held_is_never_excused(irvet, tmp_path):
    write_models(tmp_path, ["mine.py:tidy"], narrow=("Sub", "f32"), wide=("Sub", "f64"))
    (tmp_path / "mine.py").write_text(rewriting(F32_SUB))
    assert irvet("ci", "--update-baseline").returncode == 0
    (tmp_path / "mine.py").write_text(rewriting(f"{F64_SUB} or {F32_SUB}"))
    code, result = gate(irvet)
    assert (code, [finding["marks"] for finding in result["findings"]], len(result["known"])) == (1, [["f64"]], 1)


def test_two_failures_of_a_command_have_two_keys(irvet, tmp_path):
    write_models(tmp_path, ["cmd:sh opt.sh"], sub=("Sub", "f32"), div=("Div", "f32"))
    script = 'if grep -qE "{}" "$1"; then echo "cannot optimize $1"; exit 1; fi\ncp "$1" "$2"\n'
    (tmp_path / "opt.sh").write_text(script.format("Sub"))
    irvet("ci", "--update-baseline")
    assert gate(irvet)[1]["findings"] == []
    (tmp_path / "opt.sh").write_text(script.format("Sub|Div"))
    write_models(tmp_path, ["cmd:sh opt.sh"], sub=("Sub", "f32"), added=("Div", "f32"))
    code, result = gate(irvet)
    assert (code, ["Div"] in [finding["trigger"] for finding in result["findings"]]) == (1, True)


def test_a_listed_pass_that_never_fires_fails(irvet, tmp_path):
    (tmp_path / "mine.py").write_text("def idle(model):\n    return model\n")
    (tmp_path / "irvet.toml").write_text('passes = ["dce", "cse,mine.py:idle"]\nseed = 1\ncases = 100\n')
    code, result = gate(irvet)
    assert (code, [(problem["kind"], problem["pass"]) for problem in result["problems"]]) == (
        3,
        [("idle", "mine.py:idle")],
    )


@pytest.mark.parametrize("name", ["moved.py:tidy", "mine.py:neaten"])
def test_a_reason_follows_its_bug_to_a_new_name(irvet, project, name):
    file, _, function = name.partition(":")
    (project / "mine.py").unlink()
    (project / file).write_text(with_bugs(DROPS_TRANSPOSE).replace("tidy", function))
    edit(project / "irvet.toml", "mine.py:tidy", name)
    edit(project / "irvet-baseline.toml", "Not looked at yet", "It ignores perm")
    code, result = gate(irvet, "--cases", 400)
    assert (code, {known["reason"] for known in result["known"]}) == (0, {"It ignores perm"})


def test_the_first_releases_baseline_keeps_its_bugs_and_reasons(irvet, project):
    baseline = project / "irvet-baseline.toml"
    edit(baseline, "Not looked at yet", "It ignores perm")
    for flags in ([], ["--update-baseline"], ["--seed", 2]):
        code, result = gate(irvet, "--cases", 600, *flags)
        assert (code, result["findings"]) == (0, [])
        assert [(known["id"], known["reason"]) for known in result["known"]] == [("tidy-8e1aeb", "It ignores perm")]
    assert "version = 2" in baseline.read_text()
    assert "[[held]]" in baseline.read_text()


@pytest.mark.parametrize("command", [["ci"], ["test", "mine.py:tidy", "fixed.ir", "free.ir"]])
def test_one_given_model_that_is_not_decided_fails(irvet, tmp_path, command):
    for name, size in (("fixed", 2), ("free", "N")):
        text = f"func @main(%a: f32[{size}]) {{\n%b = Neg %a\n%y = Add %a, %b\nreturn %y\n}}"
        (tmp_path / f"{name}.ir").write_text(text)
    (tmp_path / "irvet.toml").write_text('passes = "mine.py:tidy"\nmodels = ["fixed.ir", "free.ir"]\n')
    (tmp_path / "mine.py").write_text(
        rewriting("False") + "import irvet\ntidy = irvet.contract(needs=['static-shapes'])(tidy)\n"
    )
    run = irvet(*command)
    assert (run.returncode, "free.ir was not decided" in run.stdout, "fixed.ir was" in run.stdout) == (3, True, False)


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


def test_shards_join_into_one_run(irvet, project):
    (project / "mine.py").write_text(with_bugs(DROPS_TRANSPOSE, DROPS_NEG))
    shards = [gate(irvet, "--shard", f"{number}/2", "--cases", 1501, "--out", f"part{number}")[1] for number in (1, 2)]
    assert [shard["cases"] for shard in shards] == [751, 750]
    for folders, cause in [(["part1"], "shard 2/2 is missing"), (["part1", "part1"], "again"), (["."], "no run.json")]:
        run = irvet("merge", *folders)
        assert (run.returncode, cause in run.stderr) == (2, True)

    for flags, cause in [(["--cases", 10], "--cases"), (["--cases", 1501, "--pass-timeout", 9], "--pass-timeout")]:
        gate(irvet, "--shard", "2/2", "--out", "other", *flags)
        run = irvet("merge", "part1", "other")
        assert (run.returncode, f"differ in {cause}" in run.stderr) == (2, True)

    run = irvet("merge", "part2", "part1", "--json")
    whole = json.loads(run.stdout)
    (finding,) = whole["findings"]
    assert (run.returncode, whole["cases"], finding["trigger"]) == (1, 1501, ["Neg"])
    assert finding["count"] == sum(found["count"] for shard in shards for found in shard["findings"])
    assert irvet("replay", finding["path"]).returncode == 1


def test_a_stored_baseline_of_version_2_still_opens(irvet, project):
    shutil.copytree(STORED.with_name("version2") / "gate", project, dirs_exist_ok=True)
    code, result = gate(irvet, "--cases", 200)
    assert (code, [known["reason"] for known in result["known"]]) == (0, ["It ignores perm"])


@pytest.mark.parametrize("version", ["version1", "version2"])
def test_stored_shards_and_findings_still_open(irvet, project, version):
    whole = irvet.json("merge", *sorted((STORED.with_name(version) / "shards").iterdir()))
    assert (whole["cases"], [finding["property"] for finding in whole["findings"]]) == (2, ["same-values"])
    assert irvet("replay", whole["findings"][0]["path"]).returncode == 1
    assert os.path.exists(project / whole["findings"][0]["path"] / "report.txt")

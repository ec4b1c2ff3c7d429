"""What `irvet init` writes for a CI service works on a machine that has only the repository."""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile

import pytest
from conftest import DOWNLOADS, ROOT
from faulty_passes import DROPS_NEG, with_bugs
from ruamel.yaml import YAML

GITHUB, GITLAB = ".github/workflows/irvet.yml", ".gitlab/irvet.yml"
COMMIT = "git add -A && git -c user.name=test -c user.email=test@example.com commit -qm change"


class Machine:
    """Has a Python with no packages, and gets them from a folder in place of an index."""

    def __init__(self, folder):
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        self.variables = {
            "PATH": f"{folder}/bin:/usr/bin:/bin",
            "PIP_NO_INDEX": "1",
            "PIP_NO_COMPILE": "0",
            "PIP_FIND_LINKS": str(DOWNLOADS),
            "GITHUB_STEP_SUMMARY": str(folder / "summary"),
        }

    def run(self, script, folder):
        return subprocess.run(["bash", "-ec", script], cwd=folder, env=self.variables, capture_output=True, text=True)

    def must_run(self, script, folder):
        run = self.run(script, folder)
        assert run.returncode == 0, script + run.stdout + run.stderr


def gate_on_github(machine, checkout):
    """Runs the steps as for a pull request of the last commit, and gives the gate's exit code."""
    code = None
    for step in YAML().load(checkout / GITHUB)["jobs"]["gate"]["steps"]:
        if "ref" in step.get("with", {}):
            machine.must_run(f"git worktree add {step['with']['path']} HEAD~", checkout)
        elif step.get("name") == "Run the gate":
            code = machine.run(step["run"], checkout).returncode
        elif "run" in step and "apt-get" not in step["run"]:
            machine.must_run(step["run"], checkout / step.get("working-directory", ""))
    return code


def gate_on_gitlab(machine, checkout):
    machine.variables["CI_MERGE_REQUEST_DIFF_BASE_SHA"] = "HEAD~"
    *preparation, gate = YAML().load(checkout / GITLAB)["irvet"]["script"]
    machine.must_run("\n".join(line for line in preparation if "apt-get" not in line), checkout)
    return machine.run(gate, checkout).returncode


def test_from_a_wheel_to_a_red_gate_and_a_green_one(tmp_path):
    wheel = max((ROOT / "dist").glob(f"irvet-*-cp3{min(sys.version_info.minor, 12)}-*.whl"), key=os.path.getmtime)
    project, author = tmp_path / "project", Machine(tmp_path / "author")
    source = project / "passes/mine.py"
    source.parent.mkdir(parents=True)
    source.write_text(with_bugs())
    (project / ".gitignore").write_text("irvet-reports/\n")
    author.must_run(f"git init -q && pip install '{wheel}[ort]'", project)
    author.must_run("irvet init mine.py:tidy --github --gitlab && irvet ci --update-baseline", source.parent)
    author.must_run(COMMIT, project)
    shutil.rmtree(tmp_path / "author")

    runner = Machine(tmp_path / "runner")
    for text, gate, code in [(with_bugs(DROPS_NEG), gate_on_github, 1), (with_bugs(), gate_on_gitlab, 0)]:
        source.write_text(text)
        runner.must_run(f"{COMMIT} && git clone -q . ../{gate.__name__}", project)
        assert gate(runner, tmp_path / gate.__name__) == code
    assert "same-values" in (tmp_path / "runner/summary").read_text()


def test_the_workflows_are_valid(irvet, tmp_path):
    assert irvet("init", "--github", "--gitlab").returncode == 0
    check = [sys.executable, "-m", "check_jsonschema", "--builtin-schema"]
    subprocess.run([*check, "vendor.gitlab-ci", tmp_path / GITLAB], check=True)
    subprocess.run([*check, "vendor.github-workflows", tmp_path / GITHUB], check=True)
    if shutil.which("actionlint") is None:
        pytest.skip("scripts/setup installs actionlint only where there is micromamba")
    subprocess.run(["actionlint", tmp_path / GITHUB, ROOT / ".github/workflows/ci.yml"], check=True)


def test_a_checkout_of_irvet_goes_along_as_sources(irvet, tmp_path):
    assert irvet("init", "--github").returncode == 0
    (line,) = (tmp_path / "requirements-irvet.txt").read_text().splitlines()[1:]
    with tarfile.open(tmp_path / line) as sources:
        assert sources.extractfile("source/pyproject.toml").read() == (ROOT / "pyproject.toml").read_bytes()
    workflow = (tmp_path / GITHUB).read_text()
    assert "libz3-dev" in workflow
    assert 'python-version: "{}.{}"'.format(*sys.version_info) in workflow


@pytest.mark.parametrize(
    ("origin", "line"),
    [
        (None, "helper==1.5"),
        (
            {"url": "https://example.com/h.git", "vcs_info": {"vcs": "git", "commit_id": "abc"}},
            "helper @ git+https://example.com/h.git@abc",
        ),
        ({"url": "https://example.com/h.whl", "archive_info": {}}, "helper @ https://example.com/h.whl"),
        ({"url": "PROJECT/lib", "dir_info": {}}, '-e "./lib"'),
        ({"url": "file:///elsewhere", "dir_info": {}}, "# helper @ URL"),
    ],
)
def test_what_a_pass_imports_comes_from_where_it_did(irvet, tmp_path, monkeypatch, origin, line):
    record = tmp_path / "site-packages/helper-1.5.dist-info"
    record.mkdir(parents=True)
    (tmp_path / "lib").mkdir()
    (record.parent / "helper.py").touch()
    (record / "METADATA").write_text("Name: helper\nVersion: 1.5\n")
    (record / "RECORD").write_text("helper.py,,\n")
    if origin:
        (record / "direct_url.json").write_text(json.dumps(origin).replace("PROJECT", tmp_path.as_uri()))
    monkeypatch.setenv("PYTHONPATH", str(record.parent))
    (tmp_path / "mine.py").write_text("def keep(model):\n    import helper\n    return model\n")
    run = irvet("init", "mine.py:keep", "--github")
    text = (tmp_path / "requirements-irvet.txt").read_text()
    assert line in text.splitlines()
    assert re.findall(r"^(onnx\w*)==", text, re.MULTILINE) == ["onnx", "onnxruntime"]
    assert ("where CI can get helper" in run.stdout) == line.startswith("#")


def test_a_workflow_can_be_added_later_and_nothing_is_overwritten(irvet, tmp_path):
    assert irvet("init", "onnxoptimizer").returncode == 0
    config = (tmp_path / "irvet.toml").read_text()
    assert irvet("init", "--github").returncode == 0
    assert "onnxoptimizer==" in (tmp_path / "requirements-irvet.txt").read_text()
    (tmp_path / "requirements-irvet.txt").write_text("mine\n")
    assert irvet.json("init", "--gitlab")["paths"] == [GITLAB]
    assert [irvet("init", *words).returncode for words in (["cse"], ["--github"])] == [2, 2]
    assert [(tmp_path / name).read_text() for name in ("irvet.toml", "requirements-irvet.txt")] == [config, "mine\n"]


def test_a_folder_whose_name_a_shell_would_run_is_refused(irvet, tmp_path):
    (tmp_path / ".git").mkdir()
    irvet.folder = tmp_path / "$(true)"
    irvet.folder.mkdir()
    run = irvet("init", "--github")
    assert (run.returncode, "cannot name" in run.stderr, os.listdir(irvet.folder)) == (2, True, [])

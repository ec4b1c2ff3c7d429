"""No failure of the disk or of irvet leaves half a finding or baseline, and files are read as people save them."""

import ctypes
import json
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from faulty_passes import DROPS_NEG, DROPS_TRANSPOSE, with_bugs

STORED = Path(__file__).parent / "stored" / "version1"
CASE = STORED / "shards" / "part1" / "tidy-8e1aeb" / "case.ir"
UPDATE = ["ci", "--update-baseline", "--cases", "1500"]


@pytest.fixture
def project(tmp_path):
    shutil.copytree(STORED / "gate", tmp_path, dirs_exist_ok=True)
    (tmp_path / "mine.py").write_text(with_bugs(DROPS_TRANSPOSE))
    return tmp_path


def visible_files(folder):
    paths = [path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    return {path: path.read_bytes() for path in paths if not any(part.endswith(".part") for part in path.parts)}


def run_with_file_limit(irvet, args, size, reaction):
    """A write past the size fails, as on a full disk, or kills irvet in the middle. The worker's start is spared."""
    command = [irvet.path, *args]
    with subprocess.Popen(
        command,
        cwd=irvet.folder,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        restore_signals=False,
        preexec_fn=lambda: signal.signal(signal.SIGXFSZ, reaction),
    ) as process:
        assert "seed" in process.stderr.readline()
        resource.prlimit(process.pid, resource.RLIMIT_CORE, (0, 0))
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, size))
        errors = process.stderr.read()
    return process.returncode, errors


@pytest.mark.parametrize(("reaction", "code"), [(signal.SIG_IGN, 2), (signal.SIG_DFL, -signal.SIGXFSZ)])
def test_a_full_disk_or_a_kill_leaves_the_older_finding_whole(irvet, project, reaction, code):
    (project / "mine.py").write_text(with_bugs(DROPS_NEG))
    test = ["test", "mine.py:tidy", "--seed", "1", "--cases", "1500"]
    assert irvet(*test).returncode == 1
    before = visible_files(project)
    ended, errors = run_with_file_limit(irvet, test, 900, reaction)
    assert (ended, visible_files(project)) == (code, before)
    if code == 2:
        assert "cannot write" in errors
        assert "VIOLATED" in errors
        assert not list(project.rglob("*.part"))


@pytest.mark.parametrize(("reaction", "code"), [(signal.SIG_IGN, 2), (signal.SIG_DFL, -signal.SIGXFSZ)])
def test_a_full_disk_or_a_kill_leaves_the_baseline_whole(irvet, project, reaction, code):
    baseline = project / "irvet-baseline.toml"
    # Only the baseline is past the limit.
    baseline.write_text(baseline.read_text().replace('reason = "', 'reason = "' + "long " * 100_000, 1))
    before = baseline.read_bytes()
    assert run_with_file_limit(irvet, UPDATE, 400_000, reaction)[0] == code
    assert baseline.read_bytes() == before


def test_a_read_only_folder_is_refused_before_the_run(irvet, project):
    def obey_permissions():
        drop_capability, override_permissions = 24, 1
        ctypes.CDLL(None).prctl(drop_capability, override_permissions)

    (project / "sealed").mkdir(0o555)
    command = [irvet.path, "test", "cse", "--cases", "10", "--out", "sealed/findings"]
    run = subprocess.run(command, cwd=project, capture_output=True, text=True, preexec_fn=obey_permissions)
    assert (run.returncode, run.stderr.count("\n")) == (2, 1)
    assert "not a writable folder" in run.stderr


def test_runs_that_share_a_folder_leave_whole_findings(irvet, project):
    command = [irvet.path, "test", "mine.py:tidy", CASE, "--seed", "1", "--jobs", "1"]
    runs = [subprocess.Popen(command, cwd=project, stdout=subprocess.DEVNULL) for _ in range(6)]
    assert [run.wait() for run in runs] == [1] * 6
    (finding,) = (project / "irvet-findings").iterdir()
    assert {"case.ir", "report.txt", "repro.py", "before.onnx"} <= {path.name for path in finding.iterdir()}
    assert irvet("replay", finding).returncode == 1


@pytest.mark.parametrize("signals", [[signal.SIGHUP], [signal.SIGTERM, signal.SIGTERM], [signal.SIGKILL]], ids=str)
def test_a_finding_that_was_counted_outlives_any_signal(irvet, project, signals):
    def own_group():
        os.setpgrp()
        signal.signal(signal.SIGHUP, signal.SIG_DFL)

    (project / "mine.py").write_text(with_bugs(DROPS_NEG))
    command = [irvet.path, "ci", "--time", "600", "--jobs", "1"]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=project, preexec_fn=own_group, **pipes) as run:
        next(line for line in run.stderr if re.search(r"[1-9]\d* finding", line))
        for number in signals:
            os.killpg(run.pid, number)
        run.stderr.read()
    (finding,) = (project / "irvet-findings").glob("tidy-*")
    assert irvet("replay", finding).returncode == 1


def test_a_failure_is_saved_while_it_still_shrinks(irvet, tmp_path):
    (tmp_path / "slow.py").write_text(
        "import time\n"
        "def slow(model):\n"
        "    time.sleep(1.1 if len(model.graph.node) > 1 else 600)\n"
        "    raise ValueError\n"
    )
    (tmp_path / "a.ir").write_text("func @main(%x: f32[]) { %a = Erf %x  %y = Sin %a  return %y }")
    command = [irvet.path, "ci", "--pass-timeout", "600"]
    (tmp_path / "irvet.toml").write_text('passes = "slow.py:slow"\nmodels = ["a.ir"]\n')
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as run:
        next(line for line in run.stderr if "1 finding" in line)
        run.kill()
    (finding,) = (tmp_path / "irvet-findings").iterdir()
    assert irvet("replay", finding).returncode == 1


def test_a_rerun_keeps_a_users_files_and_the_repro_follows_the_checkout(irvet, project, tmp_path_factory):
    test = ["test", f"{project}/mine.py:tidy", CASE, "--seed", 1]
    (found,) = irvet.json(*test)["findings"]
    folder = project / found["path"]
    (folder / "test_data_set_0" / "notes.md").write_text("mine")
    assert irvet.json(*test)["findings"] == [found]
    assert (folder / "test_data_set_0" / "notes.md").read_text() == "mine"

    assert str(project) not in (folder / "repro.py").read_text()
    mended = tmp_path_factory.mktemp("mended")
    (mended / "mine.py").write_text(with_bugs())
    codes = [subprocess.run([sys.executable, folder / "repro.py"], cwd=cwd).returncode for cwd in (project, mended)]
    assert codes == [1, 0]


SAVINGS = {
    "BOM": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "tabs": lambda text: text.replace("\n  ", "\n\t").replace(" = ", "\t=\t"),
    "no last newline": str.rstrip,
    "all": lambda text: "\ufeff" + text.rstrip().replace("\n", " \r\n").replace("''' \r", "'''\r"),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_files_as_people_save_them_give_the_same_result(irvet, project, saving):
    folder = project / "Mes modèles, été 2"
    (folder / "irvet-regressions").mkdir(parents=True)
    shutil.copy(project / "mine.py", folder)
    for name, source in [("irvet.toml", None), ("irvet-baseline.toml", None), ("à voir.ir", CASE)]:
        (folder / name).write_bytes(SAVINGS[saving]((source or project / name).read_text()).encode())

    def outcome(*args):
        result = irvet.json(*args)
        return {key: value for key, value in result.items() if key != "seconds"}

    clean = outcome("ci", "--cases", 200)
    assert clean["known"] != []
    assert outcome("ci", "--cases", 200, "--config", folder / "irvet.toml") == clean
    assert irvet("opt", folder / "à voir.ir", "--passes", "cse").stdout == irvet("opt", CASE, "--passes", "cse").stdout


@pytest.mark.parametrize(("name", "args"), [("a.ir", ["eval", "a.ir"]), ("irvet.toml", ["ci"])])
def test_utf16_gets_a_message_that_names_the_cause(irvet, project, name, args):
    (project / name).write_text((CASE if name == "a.ir" else project / name).read_text(), encoding="utf-16")
    run = irvet(*args)
    assert (run.returncode, "utf-8" in run.stderr.lower()) == (2, True)


def test_each_stored_format_refuses_a_newer_version_by_name(irvet, project):
    shutil.copytree(STORED / "shards", project, dirs_exist_ok=True)
    shutil.copy(CASE, project)
    record = json.loads((project / "part1" / "run.json").read_text())
    for name, newer, args in [
        ("case.ir", CASE.read_text().replace("irvet 1", "irvet 99"), ["eval", "case.ir"]),
        ("part1/run.json", json.dumps({**record, "version": 99}), ["merge", "part1", "part2"]),
        ("irvet-baseline.toml", "version = 99", ["ci"]),
        ("irvet.toml", "version = 99", ["ci"]),
    ]:
        (project / name).write_text(newer)
        run = irvet(*args)
        assert run.returncode == 2
        assert name in run.stderr
        assert "version 99" in run.stderr

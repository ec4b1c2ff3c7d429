"""`ci --base` runs the base's own code, or says why it cannot."""

import json
import os
import subprocess
import sys
import sysconfig

import pytest
from conftest import Irvet
from faulty_passes import DROPS_NEG, DROPS_TRANSPOSE, with_bugs

OLD, NEW = with_bugs(DROPS_TRANSPOSE), with_bugs(DROPS_TRANSPOSE, DROPS_NEG)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)


def twice(op, dtype="f32"):
    return f"func @main(%x: {dtype}[2,2]) {{\n%a = {op} %x\n%b = {op} %a\nreturn %b\n}}"


def configure(folder, passes):
    config = f'passes = "{passes}"\nmodels = ["both.ir", "new.ir"]\nseed = 1\njobs = 1\n'
    write(folder, {"both.ir": twice("Transpose"), "new.ir": twice("Neg"), "irvet.toml": config})


def new_and_old(irvet, base, *flags):
    run = irvet("ci", "--base", base, "--json", *flags)
    assert run.returncode in (0, 1), run.stderr
    return [[finding["trigger"] for finding in json.loads(run.stdout)[key]] for key in ("findings", "old")]


def refusal(irvet, base):
    run = irvet("ci", "--base", base)
    assert (run.returncode, run.stderr.count("\n")) == (2, 1), run.stdout
    return run.stderr


@pytest.mark.parametrize("kind", ["checkout", "interpreter", "program"])
def test_a_bug_that_the_base_has_too_does_not_fail(irvet, tmp_path, kind):
    program = irvet.path if kind == "program" else sys.executable
    wrapper = f'#!/bin/sh\ncd "{tmp_path}/old" && exec "{program}" "$@"\n'
    write(tmp_path, {"old/mine.py": OLD, "mine.py": NEW, "old/build": wrapper})
    configure(tmp_path, "mine.py:tidy")
    assert new_and_old(irvet, "old" if kind == "checkout" else "old/build") == [[["Neg"]], [["Transpose"]]]


def test_a_configuration_in_a_folder_finds_that_folder_of_the_base(irvet, tmp_path):
    write(tmp_path, {".git/HEAD": "", "old/tools/mine.py": OLD, "tools/mine.py": NEW})
    configure(tmp_path / "tools", "mine.py:tidy")
    assert new_and_old(irvet, "old", "--config", "tools/irvet.toml") == [[["Neg"]], [["Transpose"]]]


@pytest.mark.parametrize("installed", ["new/src", "elsewhere/site-packages"])
@pytest.mark.parametrize("use", ["from mypkg import tidy", "def tidy(m):\n    import mypkg\n    return mypkg.tidy(m)"])
def test_the_base_imports_its_own_copy_of_an_installed_package(tmp_path, monkeypatch, installed, use):
    write(tmp_path, {"old/src/mypkg/__init__.py": OLD, "old/passes.py": use, "new/passes.py": use})
    write(tmp_path, {"new/src/mypkg/__init__.py": NEW, f"{installed}/mypkg/__init__.py": NEW})
    configure(tmp_path / "new", "passes.py:tidy")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / installed))
    assert new_and_old(Irvet(tmp_path / "new"), "../old") == [[["Neg"]], [["Transpose"]]]


def test_a_base_with_a_venv_runs_the_packages_in_that(irvet, tmp_path, tmp_path_factory):
    site = tmp_path_factory.mktemp("new") / "site-packages"
    write(tmp_path, {"passes.py": "from mypkg import tidy", "old/passes.py": "from mypkg import tidy"})
    configure(tmp_path, "passes.py:tidy")
    interpreters = {}
    for folder, source in ((site.parent, NEW), (tmp_path / "old" / ".venv", OLD)):
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
        (packages,) = folder.glob("lib/*/site-packages")
        write(packages, {"mypkg.py": source, "shared.pth": sysconfig.get_path("purelib")})
        interpreters[source] = folder / "bin" / "python"
    assert new_and_old(irvet, "old", "--python", interpreters[NEW]) == [[["Neg"]], [["Transpose"]]]

    (tmp_path / "old" / ".venv").rename(tmp_path / "old" / "unused")
    run = irvet("ci", "--base", "old", "--python", interpreters[NEW])
    assert (run.returncode, "mypkg.py" in run.stderr) == (2, True)


def test_a_command_on_the_path_is_the_bases_own_or_is_refused(tmp_path, monkeypatch):
    script = "#!/bin/sh\n" + 'if grep -qE "{}" "$1"; then exit 1; fi\ncp "$1" "$2"\n'
    write(tmp_path, {"old/bin/my-opt": script.format("Transpose"), "new/bin/my-opt": script.format("Transpose|Erf")})
    write(tmp_path, {"installed/my-opt": script.format("Transpose|Erf")})
    wrapper = '#!/bin/sh\nexec my-opt "$@"\n'
    write(tmp_path, {"old/wrapper": wrapper, "new/wrapper": wrapper})
    irvet = Irvet(tmp_path / "new")
    configure(irvet.folder, "cmd:my-opt")
    write(irvet.folder, {"new.ir": twice("Erf")})
    monkeypatch.setenv("PATH", str(tmp_path / "new/bin"), prepend=os.pathsep)
    assert new_and_old(irvet, "../old") == [[["Erf"]], [["Transpose"]]]

    # Here the old bug's case shrinks into one of the new bug.
    write(irvet.folder, {"bin/my-opt": script.format("Transpose|Neg")})
    assert new_and_old(irvet, "../old")[0] == [["Neg"]]

    (tmp_path / "old/bin/my-opt").unlink()
    monkeypatch.setenv("PATH", str(tmp_path / "installed"), prepend=os.pathsep)
    assert "installed/my-opt" in refusal(irvet, "../old")
    configure(irvet.folder, "cmd:./wrapper")
    assert "installed/my-opt" in refusal(irvet, "../old")


@pytest.mark.parametrize(
    ("passes", "base", "words"),
    [
        ("mine.py:tidy", ".", "this very checkout"),
        ("mine.py:tidy", sys.executable, "mine.py, as the new code does"),
        ("mine.py:tidy", "irvet", "this very program"),
        ("{}/mine.py:tidy", "old", "mine.py, as the new code does"),
        ("onnxoptimizer:eliminate_identity", "old", "as the new code does"),
        ("cse", "old", "compiled into this program"),
    ],
)
def test_a_base_that_would_run_the_new_code_is_refused(irvet, tmp_path, passes, base, words):
    write(tmp_path, {"old/mine.py": OLD, "mine.py": NEW})
    configure(tmp_path, passes.format(tmp_path))
    assert words in refusal(irvet, irvet.path if base == "irvet" else base)


def test_a_pass_that_the_base_lacks_is_excused_nothing(irvet, tmp_path):
    write(tmp_path, {"old/README": "", "mine.py": NEW})
    configure(tmp_path, "mine.py:tidy")
    assert new_and_old(irvet, "old") == [[["Transpose"], ["Neg"]], []]


def test_a_bug_that_has_grown_fails_though_it_shrinks_to_the_old_one(irvet, tmp_path):
    only_f32 = DROPS_NEG.replace("if ", "if model.graph.input[0].type.tensor_type.elem_type == 1 and ", 1)
    write(tmp_path, {"old/mine.py": with_bugs(only_f32), "mine.py": with_bugs(DROPS_NEG)})
    configure(tmp_path, "mine.py:tidy")
    write(tmp_path, {"both.ir": twice("Neg"), "new.ir": twice("Neg", "f64")})
    result = irvet.json("ci", "--base", "old")
    assert [[finding["marks"] for finding in result[key]] for key in ("findings", "old")] == [[["f64"]], [[]]]

"""A finding on ONNX is fit to be pasted into an issue."""

import shutil
import subprocess
import sys

from test_manual import examples


def exit_of(script, folder):
    return subprocess.run([sys.executable, script], cwd=folder, capture_output=True).returncode


def first_finding(irvet, passes, cases):
    return irvet.folder / irvet.json("test", passes, "--seed", 1, "--cases", cases)["findings"][0]["path"]


def test_the_script_is_one_page_and_needs_no_other_file(irvet):
    finding = first_finding(irvet, "onnxoptimizer:fuse_pad_into_pool", 300)
    script = (finding / "repro.py").read_text()
    assert len(script.splitlines()) <= 35
    assert "onnxoptimizer.optimize(model, ['fuse_pad_into_pool'])" in script
    assert exit_of(shutil.copy(finding / "repro.py", irvet.folder), irvet.folder) == 1

    issue = (finding / "issue.md").read_text()
    assert issue.startswith("# onnxoptimizer:fuse_pad_into_pool gives wrong values on")
    assert "= Pad" in issue and "func @main" not in issue and script in issue


def test_the_script_tells_a_fixed_pass_from_one_that_is_gone(irvet):
    source = examples("getting-started.md", "python")[0]
    (irvet.folder / "my_pass.py").write_text(source)
    script = first_finding(irvet, "my_pass.py:drop_relu", 2000) / "repro.py"
    assert "parse_model" in script.read_text()
    assert exit_of(script, irvet.folder) == 1
    (irvet.folder / "my_pass.py").write_text(source.replace(', "Tanh"', ""))
    assert exit_of(script, irvet.folder) == 0
    (irvet.folder / "my_pass.py").unlink()
    assert exit_of(script, irvet.folder) == 2


def test_a_bug_that_text_cannot_show_keeps_its_files(irvet):
    source = "def picky(model):\n    assert model.producer_name != 'irvet'\n    return model\n"
    (irvet.folder / "mine.py").write_text(source)
    script = first_finding(irvet, "mine.py:picky", 20) / "repro.py"
    assert "before.onnx" in script.read_text()
    assert exit_of(script, irvet.folder) == 1

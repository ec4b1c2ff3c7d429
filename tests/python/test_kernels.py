"""`irvet test ort:kernels`, with a fault planted in the runtime, so that no release's own bug is relied on."""

import os
import subprocess
import sys

FAULTY_RUNTIME = """
import os

if "FAULTY" in os.environ:
    import onnxruntime

    class Session(onnxruntime.InferenceSession):
        def __init__(self, model, *arguments, **options):
            super().__init__(model.replace(b"Tanh", b"Sinh"), *arguments, **options)

    onnxruntime.InferenceSession = Session
"""
PROGRAM = "func @main(%x: f32[2,3]) {\n  %a = Neg %x\n  %b = Tanh %a\n  %y = Add %b, %x\n  return %y\n}\n"


def test_a_wrong_kernel_is_found_shrunk_and_shown_by_its_script(irvet, monkeypatch):
    (irvet.folder / "a.ir").write_text(PROGRAM)
    assert irvet("test", "ort:kernels", "a.ir").returncode == 0

    (irvet.folder / "sitecustomize.py").write_text(FAULTY_RUNTIME)
    monkeypatch.setenv("PYTHONPATH", str(irvet.folder), prepend=os.pathsep)
    monkeypatch.setenv("FAULTY", "1")
    (finding,) = irvet.json("test", "ort:kernels", "a.ir")["findings"]
    assert (finding["passes"], finding["property"], finding["trigger"]) == (["ort:kernels"], "same-values", ["Tanh"])
    script = [sys.executable, irvet.folder / finding["path"] / "repro.py"]
    assert subprocess.run(script).returncode == 1
    assert irvet("replay", finding["path"]).returncode == 1

    monkeypatch.delenv("FAULTY")
    assert subprocess.run(script).returncode == 0
    assert irvet("replay", finding["path"]).returncode == 0


def test_it_is_no_part_of_a_pipeline(irvet):
    run = irvet("test", "ort:kernels,dce")
    assert run.returncode == 2
    assert "is no pass" in run.stderr

"""Each composite operator, on drawn operands, against the kernel that ONNX Runtime has for it."""

import json
import os
import subprocess
from collections import Counter

import onnx
import onnxruntime
from conftest import ROOT
from onnx import numpy_helper

USES = ROOT / "build/release/tests/onnx_uses"
COUNT = int(os.environ.get("IRVET_USES", "4"))


def run_kernel(folder):
    """Saves the results, unless the runtime refuses this use."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    inputs = [onnx.load_tensor(path) for path in folder.glob("input_*.pb")]
    try:
        session = onnxruntime.InferenceSession(folder / "model.onnx", options)
        results = session.run(None, {tensor.name: numpy_helper.to_array(tensor) for tensor in inputs})
    except Exception as error:
        (folder / "refused.txt").write_text(str(error))
        return
    for index, result in enumerate(results):
        if result is not None:
            onnx.save_tensor(numpy_helper.from_array(result), folder / f"output_{index}.pb")


def test_composites_agree_with_the_kernels_of_onnx_runtime(irvet, tmp_path):
    names = [entry["name"] for entry in irvet.json("list", "ops")["ops"]]
    subprocess.run([USES, tmp_path / "uses", str(COUNT), *names], check=True)
    held, wrong = Counter(), {}
    for folder in sorted(tmp_path.glob("uses/*/*")):
        run_kernel(folder)
        if not (folder / "output_0.pb").exists():
            continue
        run = irvet("eval", folder / "model.onnx", "--inputs", folder, "--expect", folder, "--json")
        report = json.loads(run.stdout)
        held[folder.parent.name] += report.get("verdict") == "tested"
        if report.get("verdict") not in ("tested", "inconclusive"):
            wrong[f"{folder.parent.name}/{folder.name}"] = report.get("detail", run.stderr)
    print(f"{held.total()} uses of {len(+held)} operators agree", dict(held))
    assert not wrong, "\n".join(f"{use}: {why}" for use, why in wrong.items())
    assert [name for name in names if name.startswith("com.microsoft.") and not held[name]] == []

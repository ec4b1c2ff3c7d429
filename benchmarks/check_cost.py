"""What `irvet check` costs beside loading both models in ONNX Runtime and running them once, and how it grows."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from costs import Run, measured
from onnx import TensorProto, helper, numpy_helper
from real_models import BUILD, feeds_for, model_path

PLAIN_RUN = """
import sys, numpy, onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
for path in sys.argv[2:]:
    onnxruntime.InferenceSession(path, options).run(None, dict(numpy.load(sys.argv[1])))
"""


def check(before: Path, after: Path, *flags: str) -> Run:
    run = measured(BUILD / "irvet", "check", before, after, *flags)
    assert run.code == 0, run.output
    return run


def stack(layers: int, product: str, path: Path) -> Path:
    """Each layer has that operator as its product."""
    random, nodes, weights = np.random.default_rng(0), [], []
    for i in range(layers):
        weights.append(numpy_helper.from_array(random.standard_normal((256, 256), np.float32) / 16, f"w{i}"))
        nodes.append(helper.make_node(product, [f"x{i}", f"w{i}"], [f"sum{i}"]))
        nodes.append(helper.make_node("LayerNormalization", [f"sum{i}", "ones"], [f"x{i + 1}"]))
    weights.append(numpy_helper.from_array(np.ones(256, np.float32), "ones"))
    first, last = (helper.make_tensor_value_info(f"x{i}", TensorProto.FLOAT, [64, 256]) for i in (0, layers))
    graph = helper.make_graph(nodes, "stack", [first], [last], weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9), path)
    return path


def main(folder: Path) -> None:
    for name in sys.argv[1:] or ["resnet50", "minilm", "distilgpt2", "vgg19"]:
        pair = model_path(name), model_path(name, "onnxslim")
        np.savez(folder / "inputs.npz", allow_pickle=False, **feeds_for(onnx.load(pair[0])))
        plain = measured(sys.executable, "-c", PLAIN_RUN, folder / "inputs.npz", *pair)
        for what, run in (("with its search", check(*pair)), ("on one input", check(*pair, "--time", "0"))):
            ratio = run.seconds / plain.seconds
            print(f"{name} {what}: {run.seconds:.1f} s, {ratio:.1f} times a plain run, {run.gigabytes:.2f} GB")
    few, many = (
        check(stack(layers, "MatMul", folder / "a.onnx"), stack(layers, "Gemm", folder / "b.onnx"), "--time", "0")
        for layers in (100, 1000)
    )
    print(f"1,000 layers beside 100, on one input: {many.seconds / few.seconds:.1f} times")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))

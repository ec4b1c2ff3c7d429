"""How long `irvet shrink` takes to reduce ResNet-50 under a faulty pass, and how many operators are left."""

import subprocess
import tempfile
import time
from pathlib import Path

import onnx
from real_models import BUILD, model_path


def move_strided_padding(model: onnx.ModelProto) -> onnx.ModelProto:
    """A convolution gets all of its padding on one side, which keeps every shape."""
    for node in model.graph.node:
        lists = {attribute.name: attribute.ints for attribute in node.attribute}
        if node.op_type == "Conv" and max(lists.get("strides", [1])) > 1 and "pads" in lists:
            half, pads = len(lists["pads"]) // 2, list(lists["pads"])
            lists["pads"][:] = [0] * half + [begin + end for begin, end in zip(pads[:half], pads[half:])]
    return model


def main() -> None:
    faulty = f"{__file__}:{move_strided_padding.__name__}"
    with tempfile.TemporaryDirectory() as scratch:
        given, shrunk = model_path("resnet50"), Path(scratch, "shrunk.onnx")
        start = time.monotonic()
        subprocess.run([BUILD / "irvet", "shrink", given, "--passes", faulty, "-o", shrunk], check=True)
        seconds = time.monotonic() - start
        before, after = (len(onnx.load(path).graph.node) for path in (given, shrunk))
    print(f"{before} operators became {after} in {seconds:.0f} s")


if __name__ == "__main__":
    main()

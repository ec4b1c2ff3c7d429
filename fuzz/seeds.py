"""Writes a first corpus for each fuzz target into the given folder."""

import json
import subprocess
import sys
from pathlib import Path

import onnx
import onnx.parser

from irvet.worker.service import Service

IRVET = Path(sys.executable).with_name("irvet")
MODEL = '<ir_version: 8, opset_import: ["": 13]> g (float[2] x) => (float[2] y) {y = Abs(x)}'


def conversation() -> bytes:
    """A real worker's replies to what fuzz/worker.cpp asks."""
    service, model = Service("onnxoptimizer"), onnx.parser.parse_model(MODEL).SerializeToString()
    description = json.loads(service.answer([b'{"verb": "describe"}'])[0])
    description.update(passes=description["passes"][:1], runs_sets=False)
    run = {"verb": "run", "inputs": [{"name": "x", "dtype": "f32", "shape": [2]}]}
    frames = [
        [json.dumps(description).encode()],
        [b"{}", model],
        service.answer([json.dumps(run).encode(), model, bytes(8)]),
    ]
    return b"".join(b"\x1f".join(parts) + b"\x1e" for parts in frames)


def main() -> None:
    corpus = Path(sys.argv[1])
    for name, form in (("text", "ir"), ("onnx", "onnx")):
        flags = ["--cases", "300", "--seed", "1", "--format", form, "--out", str(corpus / name)]
        subprocess.run([IRVET, "gen", *flags], check=True, stdout=subprocess.DEVNULL)
    (corpus / "worker").mkdir(exist_ok=True)
    (corpus / "worker" / "conversation").write_bytes(conversation())


if __name__ == "__main__":
    main()

"""Saves each model that a Python process hands to a pass.

`irvet learn` puts this file on a command's PYTHONPATH as `sitecustomize`, so it stands alone.
"""

from __future__ import annotations

import contextlib
import copy
import functools
import hashlib
import io
import os
import sys
import threading
from pathlib import Path
from types import FrameType
from typing import Any

FOLDER = Path(os.environ.get("IRVET_LEARNED") or os.devnull)
SOURCES = [Path(line) for line in os.environ.get("IRVET_PASS_FILES", "").splitlines()]
# In bytes. Seeds are committed, and a pattern needs no trained weights.
LARGEST_SEED = 1 << 20


@functools.cache
def is_of_the_pass(file: str) -> bool:
    path = Path(file).resolve()
    return any(path == source or (source.name == "__init__.py" and source.parent in path.parents) for source in SOURCES)


def exported_form(program: Any) -> tuple[str, bytes] | None:
    """A graph needs the metadata that says what its inputs are. Their elements are made up."""
    torch, file = sys.modules["torch"], io.BytesIO()
    with contextlib.suppress(Exception), torch.utils._python_dispatch._disable_current_modes():
        if isinstance(program, torch.fx.GraphModule):
            metas = [node.meta for node in program.graph.find_nodes(op="placeholder")]
            likes = [meta.get("val", meta.get("example_value", meta.get("tensor_meta"))) for meta in metas]
            shapes = [[size if type(size) is int else size.node.hint for size in like.shape] for like in likes]
            generator = torch.Generator().manual_seed(0)
            inputs = [torch.rand(shape, generator=generator).to(like.dtype) for shape, like in zip(shapes, likes)]
            program = torch.export.export(copy.deepcopy(program), tuple(inputs))
        torch.export.save(program, file)
        return ".pt2", file.getvalue()
    return None


def saved_form(value: Any) -> tuple[str, bytes] | None:
    kind = (type(value).__module__.partition(".")[0], type(value).__name__)
    if kind == ("onnx_ir", "Model"):
        return saved_form(sys.modules["onnx_ir"].to_proto(value))
    if kind == ("tvm", "IRModule"):
        return ".json", sys.modules["tvm"].ir.save_json(value).encode()
    if kind[1] == "ExportedProgram" or any(each.__name__ == "GraphModule" for each in type(value).__mro__):
        return exported_form(value)
    if kind[1] == "Graph" and kind[0] == "torch" and value.owning_module is not None:
        return exported_form(value.owning_module)
    return (".onnx", value.SerializeToString()) if kind[1] == "ModelProto" else None


class Recorder(threading.local):
    # The call that was given a model. Those within it see the model half rewritten.
    outermost: FrameType | None = None

    def __call__(self, frame: FrameType, event: str, argument: object) -> None:
        if event == "return" and frame is self.outermost:
            self.outermost = None
        if event != "call" or self.outermost is not None or not is_of_the_pass(frame.f_code.co_filename):
            return
        for extension, data in filter(None, map(saved_form, list(frame.f_locals.values()))):
            self.outermost = frame
            if len(data) <= LARGEST_SEED:
                (FOLDER / (hashlib.sha256(data).hexdigest()[:16] + extension)).write_bytes(data)


if __name__ == "sitecustomize" and FOLDER.is_dir():
    threading.setprofile(recorder := Recorder())
    sys.setprofile(recorder)

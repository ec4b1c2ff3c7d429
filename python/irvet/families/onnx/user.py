"""A user's passes on ONNX: functions on `onnx.ModelProto`, passes of onnx_ir, and rewrite rules of ONNX Script."""

from __future__ import annotations

import inspect
import os
import sys
from pathlib import Path
from typing import Any

import onnx

from ...repro.excerpt import Excerpt, excerpt
from ...targets.adapter import Description, Failed, Reply
from ...targets.declared import Predicates
from ...targets.user_file import UserPasses
from .adapter import OnnxAdapter
from .mentions import operators_named_by


def call(function: Any, model: onnx.ModelProto) -> tuple[Any, bool]:
    """The result, and whether the pass says that it has left the model alone."""
    ir = sys.modules.get("onnx_ir")
    if ir is not None and isinstance(function, ir.passes.PassBase):
        result = function(ir.from_proto(model))
        return ir.to_proto(result.model), not result.modified
    if ir is not None and hasattr(function, "apply_to_model"):
        count = function.apply_to_model(lifted := ir.from_proto(model))
        return ir.to_proto(lifted), not count
    return function(model), False


TRANSFORM = """\
def transform(data: bytes, passes: list[str]) -> bytes:
    model = onnx.load_from_string(data)
    for name in passes:
        model, _ = call(PASSES[name], model)
        assert isinstance(model, onnx.ModelProto)
    return model.SerializeToString()"""


EXAMPLE = """\
import importlib, pathlib
folders = [pathlib.Path.cwd(), *pathlib.Path.cwd().parents, *pathlib.Path(__file__).resolve().parents]
sys.path.insert(0, str(next(each / {file!a} for each in folders if (each / {file!a}).exists()).parent))
function = getattr(importlib.import_module({module!a}), {name!a})
def optimize(model):
    return function(model)"""


class UserOnnx(OnnxAdapter):
    def __init__(self, passes: UserPasses) -> None:
        self.passes = passes
        self.predicates = Predicates()
        specs = []
        for name, member in passes.by_name.items():
            summary = (inspect.getdoc(member) or "").partition("\n")[0] if inspect.isfunction(member) else ""
            specs.append(self.predicates.spec(name, summary, getattr(member, "irvet_contract", None)))
            specs[-1].mentions = operators_named_by(member)
        version = f"{passes.file} with onnx {onnx.__version__}"
        super().__init__(
            __name__, Description(version, specs, passes.pipeline, False, conditions=self.predicates.summaries())
        )

    def apply(self, data: bytes, passes: list[str], again: bool) -> Reply:
        (name,) = passes
        result, is_idle = call(self.passes.by_name[name], onnx.load_from_string(data))
        if not isinstance(result, onnx.ModelProto):
            kind = "None" if result is None else type(result).__name__
            raise Failed(f"it returned {kind}, not an onnx.ModelProto", "wrong result")
        saved = result.SerializeToString()
        return {"idle": is_idle}, [] if saved == data else [saved]

    def unmet(self, data: bytes) -> list[str]:
        return self.predicates.unmet(onnx.load_from_string(data))

    def examples(self, passes: list[str]) -> list[str]:
        """Only for a plain function in a file that is in no package."""
        path = Path(os.path.relpath(self.passes.file))
        is_plain = passes == [""] and inspect.isfunction(self.passes.by_name[""]) and self.passes.is_importable
        if not is_plain or not path.stem.isidentifier() or path.with_name("__init__.py").exists():
            return []
        return [EXAMPLE.format(file=str(path), module=path.stem, name=self.passes.name)]

    def transform_source(self) -> Excerpt | None:
        found = self.passes.source()
        return found and found + excerpt(__name__, "call") + Excerpt([], [TRANSFORM])


def adapter_for(passes: UserPasses) -> OnnxAdapter:
    return UserOnnx(passes)

"""`FILE.py:NAME`: a user's function from `onnx.ModelProto` to `onnx.ModelProto`, or a list of them."""

from __future__ import annotations

import difflib
import importlib.util
import inspect
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import onnx

from ..repro.excerpt import Excerpt, excerpt
from .adapter import Adapter, Description, NotAModel, PassSpec, UsageError

Function = Callable[[onnx.ModelProto], Any]


def load_file(path: Path) -> ModuleType:
    """Imports the file as part of its package, if it is in one, and with its neighbours importable."""
    # A cached compilation is checked by the second and by size, so it could hide a quick fix.
    sys.dont_write_bytecode = True
    name, root = path.stem, path.parent
    while (root / "__init__.py").exists():
        name, root = f"{root.name}.{name}", root.parent
    sys.path[:0] = [str(root), str(path.parent)]
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(name, module)
    spec.loader.exec_module(module)
    return module


def call(function: Function, data: bytes) -> bytes:
    result = function(onnx.load_from_string(data))
    if not isinstance(result, onnx.ModelProto):
        raise NotAModel(f"it returned {'None' if result is None else type(result).__name__}, not an onnx.ModelProto")
    return bytes(result.SerializeToString())


def load_failure(error: BaseException, file: str, path: Path) -> UsageError:
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
    place = f"{file}:{lines[-1]}" if lines else file
    return UsageError(f"cannot import {place}: {type(error).__name__}: {error}".splitlines()[0])


def find_value(file: str, path: Path, name: str) -> Any:
    if not path.is_file():
        raise UsageError(f"cannot read {file}: there is no such file")
    try:
        module = load_file(path)
    except BaseException as error:
        raise load_failure(error, file, path) from error
    if not hasattr(module, name):
        nearest = difflib.get_close_matches(name, [known for known in vars(module) if known[:2] != "__"], 1, 0)
        raise UsageError(f"{file} has no '{name}'" + "".join(f"; did you mean '{known}'?" for known in nearest))
    return getattr(module, name)


def name_members(functions: list[Function]) -> list[str]:
    """A function's own name, unless it has none or shares it with another function. Then its place from 1."""
    own_names = [str(getattr(function, "__name__", "")) for function in functions]
    names = []
    for function, name in zip(functions, own_names):
        shared = any(other is not function for other, its in zip(functions, own_names) if its == name)
        names.append(name if name.isidentifier() and not shared else str(functions.index(function) + 1))
    return names


def summary_of(function: Function) -> str:
    return (inspect.getdoc(function) or "").partition("\n")[0] if inspect.isfunction(function) else ""


class UserFile(Adapter):
    """A lone function is the pass with the empty name."""

    def __init__(self, target: str) -> None:
        stem, _, self.name = target.rpartition(".py:")
        file = stem + ".py"
        self.path = Path(file).resolve()
        value = find_value(file, self.path, self.name)
        self.is_list = isinstance(value, (list, tuple))
        functions = list(value) if self.is_list else [value]
        if not functions or not all(map(callable, functions)):
            raise UsageError(f"{target} is not a function or a list of functions")

        self.pipeline = name_members(functions) if self.is_list else [""]
        self.functions = dict(zip(self.pipeline, functions))
        passes = [PassSpec(name, summary_of(function)) for name, function in self.functions.items()]
        super().__init__(__name__, Description(f"{file} with onnx {onnx.__version__}", passes, self.pipeline, False))

    def transform(self, data: bytes, passes: list[str]) -> bytes:
        (name,) = passes
        return call(self.functions[name], data)

    def transform_source(self) -> Excerpt:
        value = f"getattr(load_file(Path({str(self.path)!a})), {self.name!a})"
        functions = f"dict(zip({self.pipeline!a}, {value}))" if self.is_list else f'{{"": {value}}}'
        source = excerpt(self.module.__name__, "load_file")
        source.imports.append("import onnx")
        source.definitions += [f"FUNCTIONS = {functions}", TRANSFORM]
        return source


TRANSFORM = """\
def transform(data: bytes, passes: list[str]) -> bytes:
    model = onnx.load_from_string(data)
    for name in passes:
        model = FUNCTIONS[name](model)
    return onnx.ModelProto.SerializeToString(model)"""


def open_target(name: str) -> Adapter:
    return UserFile(name)

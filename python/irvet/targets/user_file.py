"""`FILE.py:NAME`: finds a user's pass or list of passes, and hands it to the adapter for its kind."""

from __future__ import annotations

import difflib
import importlib.util
import inspect
import os
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

from ..families import families
from ..repro.checkout import checkout_with
from ..repro.excerpt import Excerpt, excerpt
from .adapter import Adapter, UsageError

FAMILY_VARIABLE = "IRVET_FAMILY"


class NoSuchPass(UsageError):
    """The file, or the name in it, is not there."""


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


def load_from_checkout(file: str) -> ModuleType:
    checkout = checkout_with(file)
    # An installed copy of the project's package may be that of another checkout.
    sys.path[:0] = [str(checkout / "src"), str(checkout)]
    return load_file((checkout / file).resolve())


def load_failure(error: BaseException, file: str, path: Path) -> UsageError:
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
    place = f"{file}:{lines[-1]}" if lines else file
    return UsageError(f"cannot import {place}: {type(error).__name__}: {error}".splitlines()[0])


def module_with(file: str, path: Path, name: str) -> ModuleType:
    if not path.is_file():
        raise NoSuchPass(f"cannot read {file}: there is no such file")
    try:
        module = load_file(path)
    except BaseException as error:
        raise load_failure(error, file, path) from error
    if not hasattr(module, name):
        nearest = difflib.get_close_matches(name, [known for known in vars(module) if known[:2] != "__"], 1, 0)
        raise NoSuchPass(f"{file} has no '{name}'" + "".join(f"; did you mean '{known}'?" for known in nearest))
    return module


def members_of(value: Any) -> list[Any]:
    """A list, TVM's Sequential or a pass manager of onnx_ir is a pipeline."""
    if isinstance(value, (list, tuple)) or (callable(value) and hasattr(value, "passes")):
        return [member for part in getattr(value, "passes", value) for member in members_of(part)]
    return [value]


def name_members(members: list[Any], own_names: list[str]) -> list[str]:
    """A pass's own name, unless it has none or shares it with another pass. Then its place from 1."""
    names = []
    for member, name in zip(members, own_names):
        shared = any(other is not member for other, its in zip(members, own_names) if its == name)
        place = next(place for place, other in enumerate(members, 1) if other is member)
        names.append(name if name.isidentifier() and not shared else str(place))
    return names


class UserPasses:
    """A lone pass has the empty name."""

    def __init__(self, target: str, value: Any, is_importable: bool = True, module: Any = None) -> None:
        stem, _, self.name = target.rpartition(".py:")
        self.file = stem + ".py"
        self.is_importable = is_importable
        members = members_of(value)
        if not members or not all(
            callable(member) or {"apply", "apply_to_model"} & {*dir(member)} for member in members
        ):
            raise UsageError(f"{target} is not a function, a pass, or a list of them")
        beside = vars(module) if module else getattr(inspect.unwrap(members[0]), "__globals__", {})
        self.own_family = beside.get(FAMILY_VARIABLE)
        self.family = next(family for family in families() if any(map(family.claims, members)))
        own_names = [
            self.family.name_of(member) or str(getattr(member, "__name__", type(member).__name__)) for member in members
        ]
        self.pipeline = [""] if members[0] is value else name_members(members, own_names)
        self.by_name = dict(zip(self.pipeline, members))
        self.own_names = dict(zip(self.pipeline, own_names))

    def source(self) -> Excerpt | None:
        """Defines `OWN_FILE`, and `PASSES`, which is `by_name`."""
        if not self.is_importable:
            return None
        source = excerpt(__name__, "load_from_checkout", "members_of")
        source.definitions.append(f"OWN_FILE = load_from_checkout({os.path.relpath(self.file)!a})")
        value = f"getattr(OWN_FILE, {self.name!a})"
        source.definitions.append(f"PASSES = dict(zip({self.pipeline!a}, members_of({value})))")
        return source

    def adapter(self) -> Adapter:
        module = importlib.import_module(
            "..families.hosted_user" if self.own_family is not None else f"{self.family.__name__}.user", __package__
        )
        adapter: Adapter = module.adapter_for(self)
        return adapter


def open_target(name: str) -> Adapter:
    stem, _, value_name = name.rpartition(".py:")
    module = module_with(stem + ".py", Path(stem + ".py").resolve(), value_name)
    return UserPasses(name, getattr(module, value_name), module=module).adapter()

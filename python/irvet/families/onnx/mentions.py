"""The ONNX operators that a user's pass names in its code. A campaign leans towards them."""

from __future__ import annotations

import functools
import gc
import inspect
from collections.abc import Iterator
from types import CellType, CodeType
from typing import Any

import onnx


def words_in(code: CodeType) -> Iterator[Any]:
    """Its constants and names, so both `"Relu"` and `op.Relu`."""
    yield from code.co_names
    for constant in code.co_consts:
        yield from words_in(constant) if isinstance(constant, CodeType) else [constant]


def parts_of(value: Any, module: str) -> list[Any]:
    """Code outside the pass's module is left unread, since a library names every operator."""
    if isinstance(value, dict):
        return [*value, *value.values()]
    if isinstance(value, (list, tuple, set, frozenset)):
        return list(value)
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, (staticmethod, classmethod)) or inspect.ismethod(value):
        return [value.__func__]
    if inspect.isfunction(value) and value.__module__ == module:
        words = list(words_in(value.__code__))
        used = [value.__globals__.get(word) for word in words if isinstance(word, str)]
        return [*words, *used, value.__defaults__, *(value.__closure__ or ())]
    if inspect.isclass(value) and value.__module__ == module:
        return [*vars(value).values(), *value.__bases__]
    if type(value).__module__ == module:
        return [type(value), getattr(value, "__dict__", None)]
    return gc.get_referents(value) if isinstance(value, CellType) else []


def operators_named_by(member: Any) -> list[str]:
    owner = member.func if isinstance(member, functools.partial) else member
    module = getattr(owner, "__module__", "")
    # By id, with the value, which keeps a later one from getting the same id.
    seen: dict[int, Any] = {}
    pending = [member]
    while pending:
        value = pending.pop()
        if id(value) not in seen:
            seen[id(value)] = value
            pending += parts_of(value, module)
    operators = {schema.name for schema in onnx.defs.get_all_schemas()}
    return sorted({value for value in seen.values() if isinstance(value, str)} & operators)

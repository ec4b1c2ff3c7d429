"""Draws the operations that a user has defined."""

from __future__ import annotations

from ..attributes import as_element, dense_text, number_text
from ..meaning.defined import DEFINED, may_be
from ..meaning.machine import require
from ..syntax import Type, Value
from .draft import Dialect, Draft, shape_of
from .numbers import draw_constant

# Its operations and element types come with the files.
USERS = Dialect("defined", "arith.constant", [])


def register_definitions() -> None:
    operands = [each for named in DEFINED.by_name.values() for one in named for each in one.operands + one.results]
    USERS.elements = [each.type.element for each in operands if each.type.shape is not None]
    USERS.draws(" ".join(DEFINED.by_name))(defined_op)


def shape_like(draft: Draft, stated: Type, x: Value) -> list[int]:
    """A dynamic dim mostly has the size of the value's last dims, since most operands must agree in those."""
    dims = stated.shape or ()
    usual = [*draft.sizes(len(dims)), *shape_of(x)][len(shape_of(x)) :]
    usual = usual if draft.chance(0.7) else [draft.rng.choice([*shape_of(x), draft.size()]) for _ in dims]
    return [size if dim is None else dim for dim, size in zip(dims, usual)]


def attribute_text(draft: Draft, kind: Type, x: Value) -> str:
    elements = as_element(draw_constant(draft.rng, shape_like(draft, kind, x), kind.element), kind.element)
    if kind.shape is not None:
        return dense_text(elements, kind.element)
    return number_text(elements, kind.element) + f" : {kind.element}" * (kind.element != "i1")


def defined_op(draft: Draft, x: Value, name: str) -> Value:
    taking = [each for each in DEFINED.by_name[name] if any(may_be(one.type, x.type) for one in each.operands)]
    definition = draft.rng.choice(taking or DEFINED.by_name[name])
    places = [param for param in definition.operands if may_be(param.type, x.type)]
    place = draft.rng.choice(places) if places else None
    operands = [
        x
        if param is place
        else draft.scalar(draft.rng.choice([0, 1, 2, -1]), param.type.element)
        if param.type.shape is None
        else draft.operand(shape_like(draft, param.type, x), param.type.element)
        for param in definition.operands
    ]
    attrs = {key: attribute_text(draft, param.type, x) for param, key in definition.attributes.items()}
    result = draft.add(name, operands, [each.type for each in definition.results], **definition.attrs, **attrs)
    require(result.type.shape is not None)
    return result

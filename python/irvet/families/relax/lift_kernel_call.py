"""Lifts a call of a kernel. Pass after pass keeps the same kernels, so each is lifted once, into a template."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any, NamedTuple

import tvm_ffi

from .compat import dims_of, identity, items, kind
from .lift_ops import numbers, require
from .lift_tir import Kernel

if TYPE_CHECKING:
    from .lift import Lifter

KEPT_TEMPLATES = 512


class Template(NamedTuple):
    """Its names count from %0, and the first ones stand for the operands."""

    lines: str
    # The sizes that only a result's type can tell, each as a parameter and an axis.
    sizes: dict[str, tuple[int, int]]
    # What each parameter holds at the end, or None if it is unset.
    contents: list[str | None]


templates: dict[tuple[int, int], Template] = {}


def template_of(function: Any, operands: int, lifter: Lifter) -> Template:
    kernel, params, sizes = Kernel(lifter), items(function.params), {}
    kernel.known = {identity(param): lifter.new_name() for param in params[:operands]}
    for place, param in enumerate(params):
        require(kind(param.ty) != "BufferType" or not len(param.strides), "such a buffer")
        for axis, dim in enumerate(items(param.shape) if kind(param.ty) == "BufferType" else ()):
            if kind(dim) == "Var" and identity(dim) not in kernel.known:
                require(str(dim.ty) == "int64", "a narrow size")
                if place < operands:
                    size = lifter.emit("Shape", kernel.known[identity(param)], start=axis, end=axis + 1)
                else:
                    sizes[size := lifter.new_name()] = place, axis
                kernel.known[identity(dim)] = lifter.emit("Squeeze", size, kernel.ints([0]))
    kernel.walk(function.body, {})
    return Template("\n".join(lifter.lines), sizes, [kernel.known.get(identity(param)) for param in params])


def kept_template(lifter: Lifter, function: Any, operands: int) -> Template:
    key = tvm_ffi.structural_hash([function.params, function.body], map_free_vars=True), operands
    if key not in templates:
        if len(templates) >= KEPT_TEMPLATES:
            templates.clear()
        templates[key] = template_of(function, operands, type(lifter)(lifter.module, lifter.entry, is_main=False))
    return templates[key]


def lift_kernel_call(lifter: Lifter, call: Any) -> str:
    callee, operands, *more = items(call.args)
    function: Any = lifter.module[callee] if kind(callee) == "GlobalVar" else None
    require(kind(function) == "PrimFunc" and kind(operands) == "Tuple" and not more, "this call of TIR")
    # As releases before 0.27 have it.
    require(not hasattr(function, "buffer_map"), "this release's TIR")
    given = [lifter.value(operand) for operand in items(operands.fields)]
    stated = items(call.ty.fields) if kind(call.ty) == "TupleType" else [call.ty]
    # The parameter in which each result is left: an operand's, or the next one after those.
    chosen = numbers(call.attrs.inplace_indices) if call.op.name.endswith("inplace") else [-1] * len(stated)
    further = iter(range(len(given), len(given) + len(stated)))
    places = [next(further) if place < 0 else place for place in chosen]
    require(max(chosen) < len(given) and len(function.params) == len(given) + chosen.count(-1), "such parameters")

    template = kept_template(lifter, function, len(given))
    names = {f"%{place}": name for place, name in enumerate(given)}
    for name, (place, axis) in template.sizes.items():
        require((dims := dims_of(stated[places.index(place)])) is not None, "a result of an unknown shape")
        names[name] = lifter.size(dims[axis])
    stem = lifter.new_name()

    def renamed(name: str) -> str:
        return names.get(name) or f"{stem}_{name[1:]}"

    lifter.lines.append(re.sub(r"%\d+", lambda found: renamed(found[0]), template.lines))

    contents = [each and renamed(each) for each in template.contents]
    require(None not in contents, "a kernel that leaves a result unset")
    for place, operand in enumerate(given):
        if contents[place] != operand:
            require(place in places, "a kernel that writes to an input")
            lifter.memory.overwrite(operand, str(contents[place]))
    results = [
        lifter.memory.current(given[place])
        if place < len(given)
        else lifter.memory.allocated(str(contents[place]), is_new=contents[place] not in given)
        for place in places
    ]
    return lifter.memory.tuple_of(results) if kind(call.ty) == "TupleType" else results[0]

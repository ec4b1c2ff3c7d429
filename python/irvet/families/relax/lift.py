"""Lifts a well-formed Relax module into the text of irvet's IR."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import tvm_ffi

from ...targets.adapter import Untranslatable
from .compat import CONSTANT_KIND, IR_DTYPES, IR_DTYPES_OF_NUMPY, array_of, dims_of, identity, items, kind
from .lift_kernel_call import lift_kernel_call
from .lift_ops import LIFTERS, Call
from .memory import Memory

SIZE_OPERATORS = {"Add": "Add", "Sub": "Sub", "Mul": "Mul", "Min": "Min", "Max": "Max", "FloorMod": "Mod"}


def quoted(text: str) -> str:
    return (
        '"'
        + "".join(chr(byte) if chr(byte).isalnum() and byte < 128 else f"\\x{byte:02x}" for byte in text.encode())
        + '"'
    )


def entry_of(module: Any) -> str:
    """`main`, or else the only public function."""
    if "main" in module:
        return "main"
    functions = [
        (var.name_hint, function) for var, function in module.functions.items() if kind(function) == "Function"
    ]
    names = [name for name, function in functions if "global_symbol" in (function.attrs or ())]
    if len(names) != 1:
        raise Untranslatable("the module has no function `main`, and not just one that is public")
    return str(names[0])


def lift_module(module: Any) -> str:
    """Raises Untranslatable for a module that has what irvet does not model, such as planned memory."""
    entry = entry_of(module)
    pending, texts = [entry], {}
    while pending:
        name = pending.pop()
        if name not in texts:
            lifter = Lifter(module, entry, is_main=name == entry)
            texts[name] = lifter.function(name)
            pending += lifter.callees
    return "\n".join(texts.values())


def lift_signature(module: Any) -> str:
    """The entry with an opaque body. Two are alike only if their modules are."""
    entry = entry_of(module)
    lifter, function = Lifter(module, entry, is_main=True), module[entry]
    params = lifter.params(function.params)
    types = [lifter.type(leaf) or "opaque" for leaf in leaves(function.ret_ty)]
    results = [f"%r{index}" for index in range(len(types))]
    stated = ", ".join(f"{result}: {text}" for result, text in zip(results, types))
    arguments = [lifter.names[identity(param)] for param in function.params]
    arguments += ['name="a module that irvet does not model"', f'node="{tvm_ffi.structural_hash(module):x}"']
    return f"func @main({params}) {{\n{stated} = opaque {', '.join(arguments)}\nreturn {', '.join(results)}\n}}"


def leaves(whole: Any) -> Iterator[Any]:
    if kind(whole) != "TupleType":
        yield whole
        return
    for field in whole.fields:
        yield from leaves(field)


class Lifter:
    """Of one global function. A shape is lifted as an i64 vector, and a number as a scalar."""

    def __init__(self, module: Any, entry: str, is_main: bool) -> None:
        self.module = module
        self.entry = entry
        self.is_main = is_main
        self.lines: list[str] = []
        self.names: dict[int, str] = {}
        self.counter = itertools.count()
        # The symbols of main's parameters are named sizes. Any other is known only as a value.
        self.size_names: dict[int, str] = {}
        self.symbol_sources: dict[int, tuple[str, int, bool]] = {}
        self.callees: list[str] = []
        self.memory = Memory(self.emit)

    @functools.cached_property
    def has_kernels(self) -> bool:
        """Only they write in place."""
        return any(kind(function) == "PrimFunc" for function in self.module.functions.values())

    def new_name(self) -> str:
        return f"%{next(self.counter)}"

    def emit(self, op: str, *operands: str, **attrs: Any) -> str:
        return self.emit_several(1, op, *operands, **attrs)[0]

    def emit_several(self, count: int, op: str, *operands: str, **attrs: Any) -> list[str]:
        results = [self.new_name() for _ in range(count)]
        arguments = ", ".join([*operands, *(f"{name}={value}" for name, value in attrs.items())])
        self.lines.append(f"{', '.join(results)} = {op} {arguments}")
        return results

    def constant(self, value: Any, dtype: str | None = None) -> str:
        array = np.asarray(value, dtype)
        stated = IR_DTYPES_OF_NUMPY.get(array.dtype) or self.dtype(array.dtype)
        return self.emit(f'const {stated}{list(array.shape)} "{array.tobytes().hex()}"')

    @staticmethod
    def dtype(dtype: Any) -> str:
        if str(dtype) not in IR_DTYPES:
            raise Untranslatable(f"irvet has no dtype {dtype}")
        return IR_DTYPES[str(dtype)]

    def dim(self, dim: Any) -> str:
        return str(dim.value) if kind(dim) == "IntImm" else self.size_names.get(identity(dim), "?")

    def type(self, stated: Any) -> str | None:
        """None if irvet has no such type."""
        form = kind(stated)
        if form == "TensorType" and (dtype := IR_DTYPES.get(str(stated.dtype))):
            dims = dims_of(stated)
            shape = ["?"] * stated.ndim if dims is None else map(self.dim, dims)
            return f"{dtype}[{'*' if stated.ndim < 0 else ','.join(shape)}]"
        if form == "ShapeType":
            return f"i64[{'?' if stated.ndim < 0 else stated.ndim}]"
        if form == "PrimType" and str(stated) in IR_DTYPES:
            return f"{IR_DTYPES[str(stated)]}[]"
        if form == "TupleType":
            return self.types("({})", stated.fields)
        if form == "FuncType" and stated.params is not None and (result := self.type(stated.ret)):
            return self.types(f"fn({{}}) -> ({result})", stated.params)
        return None

    def types(self, form: str, stated: Any) -> str | None:
        texts = [self.type(each) for each in stated]
        return None if None in texts else form.replace("{}", ", ".join(map(str, texts)), 1)

    def bind_symbols(self, name: str, stated: Any, named: bool = False) -> None:
        form = kind(stated)
        if form == "TupleType":
            for index, field in enumerate(stated.fields):
                self.bind_symbols(self.emit("project", name, index=index), field)
        dims = dims_of(stated) if form == "TensorType" else stated.values if form == "ShapeType" else None
        for axis, dim in enumerate(dims or ()):
            if kind(dim) == "Var" and identity(dim) not in self.symbol_sources:
                self.symbol_sources[identity(dim)] = name, axis, form == "TensorType"
                if named and form == "TensorType":
                    self.size_names[identity(dim)] = f"n{len(self.size_names)}"

    def params(self, params: Any, of_main: bool | None = None) -> str:
        """Main's are named by their places, since Relax passes arguments by place."""
        of_main = self.is_main if of_main is None else of_main
        texts = []
        for index, param in enumerate(items(params)):
            name = self.names[identity(param)] = f"%x{index}" if of_main else self.new_name()
            self.bind_symbols(name, param.ty, named=of_main)
            if (stated := self.type(param.ty)) is None:
                raise Untranslatable(f"irvet has no type like {param.ty}")
            texts.append(f"{name}: {stated}")
        return ", ".join(texts)

    def function(self, name: str) -> str:
        function = self.module[name]
        if kind(function) != "Function":
            raise Untranslatable("the module calls TIR")
        params = self.params(function.params)
        result = self.value(function.body)
        if self.is_main:
            head, results = f"func @main({params})", list(self.flattened(result, function.body.ty))
        else:
            stated = self.types(" -> ({})", [function.ret_ty]) or ""
            head, results = f"func @{quoted('_' + name)}({params}){stated}", [result]
        return "\n".join([head + " {", *self.lines, "return " + ", ".join(results), "}"])

    def flattened(self, name: str, stated: Any) -> Iterator[str]:
        if kind(stated) != "TupleType":
            yield name
            return
        for index, field in enumerate(stated.fields):
            yield from self.flattened(self.emit("project", name, index=index), field)

    def block(self, body: Any, params: Any = None) -> str:
        outer, self.lines = self.lines, []
        sources = dict(self.symbol_sources)
        self.memory.lose_track()
        head = "" if params is None else f"({self.params(params, of_main=False)}) "
        self.lines.append(f"yield {self.value(body)}")
        inner, self.lines, self.symbol_sources = self.lines, outer, sources
        self.memory.lose_track()
        return "\n".join([head + "{", *inner, "}"])

    def bind(self, binding: Any) -> None:
        var, value = binding.var, binding.value
        if kind(value) == "Function":
            # It may call itself.
            name = self.names[identity(var)] = self.new_name()
            stated = self.types(": {}", [var.ty]) or ""
            self.lines.append(f"{name}{stated} = lambda {self.block(value.body, value.params)}")
            return
        name = self.value(value)
        if kind(binding) == "MatchCast":
            if kind(binding.ty) == "TensorType" and (stated_type := self.type(binding.ty)) not in (
                None,
                self.type(value.ty),
            ):
                source, name = name, self.new_name()
                self.memory.alias(name, source)
                self.lines.append(f"{name}: {stated_type} = Identity {source}")
            self.bind_symbols(name, binding.ty)
        self.names[identity(var)] = name

    def callee(self, var: Any) -> str:
        if var.name_hint == self.entry:
            return '"main"'
        self.callees.append(var.name_hint)
        return quoted("_" + var.name_hint)

    def size(self, dim: Any) -> str:
        """An integer expression over symbols, as a vector of one element."""
        form = kind(dim)
        if form == "IntImm":
            return self.constant([dim.value], "int64")
        if identity(dim) in self.symbol_sources:
            source, axis, is_tensor = self.symbol_sources[identity(dim)]
            if is_tensor:
                return self.emit("Shape", source, start=axis, end=axis + 1)
            return self.emit("Gather", source, self.constant([axis], "int64"))
        if form == "Cast":
            return self.size(dim.value)
        if form in SIZE_OPERATORS:
            return self.emit(SIZE_OPERATORS[form], self.size(dim.a), self.size(dim.b))
        if form == "FloorDiv":
            a, b = self.size(dim.a), self.size(dim.b)
            return self.emit("Div", self.emit("Sub", a, self.emit("Mod", a, b)), b)
        raise Untranslatable(f"irvet does not model {form} of sizes")

    def sizes(self, dims: Any) -> str:
        if all(kind(dim) == "IntImm" for dim in dims):
            return self.constant([dim.value for dim in dims], "int64")
        return self.emit("Concat", *map(self.size, dims), axis=0)

    def value(self, expr: Any) -> str:
        form = kind(expr)
        if form in ("Var", "DataflowVar") and identity(expr) in self.names:
            return self.memory.current(self.names[identity(expr)])
        if form == "Call":
            return self.call(expr)
        if form == CONSTANT_KIND:
            return self.constant(array_of(expr))
        if form == "SeqExpr":
            for block in items(expr.blocks):
                for binding in items(block.bindings):
                    self.bind(binding)
            return self.value(expr.body)
        if form == "Tuple":
            return self.memory.tuple_of([self.value(field) for field in items(expr.fields)])
        if form == "TupleGetItem":
            return self.memory.field_of(self.value(expr.tuple_value), expr.index)
        if form == "If":
            condition = self.value(expr.cond)
            return self.emit(f"if {condition} {self.block(expr.true_branch)} {self.block(expr.false_branch)}")
        if form == "ShapeExpr":
            return self.sizes(items(expr.values))
        if form == "GlobalVar":
            return self.emit("closure", callee=self.callee(expr))
        if form in ("IntImm", "FloatImm"):
            return self.constant(expr.value, str(expr.ty))
        return self.emit("Squeeze", self.size(expr), self.constant([0], "int64"))

    def call(self, call: Any) -> str:
        callee, form = call.op, kind(call.op)
        name = callee.name.removeprefix("relax.") if form == "Op" else form
        if form != "Op" or "closure" in name:
            self.memory.lose_track()
        if form == "GlobalVar":
            return self.emit("call", *map(self.value, call.args), callee=self.callee(callee))
        if form in ("Var", "DataflowVar"):
            return self.emit("apply", self.value(callee), *map(self.value, call.args))
        if name == "print" or (form == "ExternFunc" and callee.global_symbol == "relax.run.print"):
            label = quoted(str(call.args[0].value).removesuffix(" {}"))
            for printed in list(call.args)[1:] or [None]:
                self.emit("debug", self.emit("tuple") if printed is None else self.value(printed), label=label)
            return self.emit("tuple")
        if name in ("call_tir", "call_tir_inplace"):
            return lift_kernel_call(self, call)
        if name == "make_closure":
            return self.made_closure(*call.args)
        if name in ("invoke_closure", "invoke_pure_closure"):
            return self.emit("apply", self.value(call.args[0]), *map(self.value, call.args[1].fields))
        if name not in LIFTERS:
            raise Untranslatable(f"irvet does not model {name}")
        result = LIFTERS[name](Call(self, call))
        if kind(call.ty) != "TensorType" or not self.has_kernels:
            return result
        return self.memory.allocated(result, is_new=result not in self.names.values())

    def made_closure(self, callee: Any, captured: Any) -> str:
        """Relax binds the last parameters, and irvet's `closure` the first."""
        values = [self.value(field) for field in captured.fields]
        stated = list(self.module[callee].params)
        params = {self.new_name(): self.type(param.ty) for param in stated[: len(stated) - len(values)]}
        if None in params.values():
            raise Untranslatable("a closure takes a type that irvet lacks")
        result, head = self.new_name(), ", ".join(f"{name}: {text}" for name, text in params.items())
        arguments = ", ".join([*params, *values, f"callee={self.callee(callee)}"])
        return self.emit(f"lambda ({head}) {{\n{result} = call {arguments}\nyield {result}\n}}")

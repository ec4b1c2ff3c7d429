"""Builds a Relax module from a program of irvet's, in the form that docs/families.md gives."""

from __future__ import annotations

import ast
import operator
from collections.abc import Iterator
from typing import Any

import tvm
from tvm import relax

from ...targets.adapter import Untranslatable
from .build_ops import BUILDERS, Operation, constant
from .compat import TVM_DTYPES, dims_of, kind
from .spelling import chosen, is_cast

Json = dict[str, Any]

DIM_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.FloorDiv: operator.floordiv}


def build_module(program: Json) -> Any:
    return ModuleBuilder(program).module()


def require_sizes(given: Any, stated: Json) -> None:
    """A wrong size from TVM's own type inference would be laid to whichever pass ran next."""
    if kind(given) == "TupleType":
        for field, stated_field in zip(given.fields, stated.get("fields", ())):
            require_sizes(field, stated_field)
    elif kind(given) == "TensorType":
        for theirs, ours in zip(dims_of(given) or (), stated.get("shape") or ()):
            if isinstance(ours, int) and kind(theirs) == "IntImm" and theirs.value != ours:
                raise Untranslatable(f"TVM infers a size of {theirs.value} where irvet has {ours}")


class ModuleBuilder:
    def __init__(self, program: Json) -> None:
        self.functions = {function["name"]: function for function in program["functions"]}
        self.spelling = chosen(program["spelling"])
        self.pure_values = program["pure_values"]
        self.builder = relax.BlockBuilder()
        self.globals: dict[str, Any] = {}

    def module(self) -> Any:
        for name in self.functions:
            self.global_var(name)
        return self.builder.finalize()

    def global_var(self, name: str) -> Any:
        if name in self.globals:
            return self.globals[name]
        function = self.functions[name]
        body = Body(self, function, {}, {})
        params = body.bind_params(function["body"]["params"])
        attrs: Json = {"global_symbol": name} if name == "main" or self.spelling["callees"] == "public" else {}
        if name == "main" and self.spelling["weights"] == "marked" and params:
            attrs["num_input"] = 1

        result = body.result_type(function["results"]) if function["recursive"] else None
        if result is not None:
            # The builder merges equal functions, so each placeholder is marked with its name.
            marked = tvm.ir.make_node("ir.DictAttrs", **attrs, placeholder=name)
            placeholder = relax.Function.create_empty(params, result, function["pure"], marked)
            self.globals[name] = self.builder.add_func(placeholder, name)
        made = relax.Function(params, body.sequence(function["body"], loose=name == "main"), result, function["pure"])
        made = made.with_attr(attrs) if attrs else made
        if result is None:
            self.globals[name] = self.builder.add_func(made, name)
        else:
            self.builder.update_func(self.globals[name], made)
        return self.globals[name]


class Body:
    """A function's body or a branch. Each has a builder of its own, so that its symbols do not escape."""

    def __init__(self, module: ModuleBuilder, function: Json, values: dict[int, Any], symbols: dict[str, Any]) -> None:
        self.module = module
        self.function = function
        self.types = function["vars"]
        self.spelling = module.spelling
        self.values = values
        self.symbols = dict(symbols)
        # Results of products whose `out_dtype` is wider than the program says.
        self.widened: set[int] = set()
        self.definitions: dict[int, Json] = {}
        self.builder = relax.BlockBuilder()

    def nested(self) -> Body:
        inner = Body(self.module, self.function, self.values, self.symbols)
        inner.widened = self.widened
        return inner

    def new_symbol(self, name: str | None = None) -> Any:
        name = name or f"_{len(self.symbols)}"
        self.symbols[name] = tvm.tirx.Var(name, "int64")
        return self.symbols[name]

    def dim(self, dim: int | Json | None) -> Any:
        """None if the symbols in scope cannot say it."""
        if dim is None or isinstance(dim, int):
            return dim
        if "name" in dim:
            return self.symbols.get(dim["name"])
        try:
            return self.formula(ast.parse(dim["formula"], mode="eval").body)
        except (SyntaxError, KeyError):
            return None

    def formula(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Constant) and isinstance(node.value, int):
            return tvm.tirx.IntImm("int64", node.value)
        if isinstance(node, ast.Name):
            return self.symbols[node.id]
        if isinstance(node, ast.BinOp):
            return DIM_OPERATORS[type(node.op)](self.formula(node.left), self.formula(node.right))
        raise KeyError(node)

    def binding_dims(self, shape: list[Any]) -> list[Any]:
        """With a new symbol for each dim that those in scope cannot say, as a parameter or a match_cast binds."""
        dims = []
        for dim in shape:
            known = self.dim(dim)
            dims.append(self.new_symbol(dim and dim.get("name")) if known is None else known)
        return dims

    def type(self, stated: Json, binds: bool = False) -> Any:
        if "fields" in stated:
            return relax.TupleType([self.type(field, binds) for field in stated["fields"]])
        if "params" in stated:
            params = [self.type(param) for param in stated["params"]]
            return relax.FuncType(params, self.result_type(stated["results"]), self.module.pure_values)
        shape, dtype = stated["shape"], TVM_DTYPES[stated["dtype"]]
        if shape is None:
            raise Untranslatable("a tensor's rank is unknown")
        dims = self.binding_dims(shape) if binds else [self.dim(dim) for dim in shape]
        if any(dim is None for dim in dims):
            return relax.TensorType(dtype=dtype, ndim=len(shape))
        return relax.TensorType(dims, dtype)

    def result_type(self, results: list[Json]) -> Any:
        return self.type(results[0] if len(results) == 1 else {"fields": results})

    def bind_params(self, params: list[int]) -> list[Any]:
        for param in params:
            self.values[param] = relax.Var(f"x{param}", self.type(self.types[param], binds=True))
        return [self.values[param] for param in params]

    def read(self, var: int) -> Any:
        value = self.values[var]
        return relax.op.astype(value, TVM_DTYPES[self.types[var]["dtype"]]) if var in self.widened else value

    def segments(self, bindings: list[Json]) -> Iterator[tuple[bool, list[Json]]]:
        """Runs of bindings, each with whether it is a dataflow block."""
        style = self.spelling["blocks"]
        run: list[Json] = []
        in_dataflow = False
        for binding in bindings:
            if binding["op"] == "const" and self.spelling["constants"] == "inline":
                self.values[binding["results"][0]] = constant(binding["attrs"]["value"])
                continue
            flows = (
                style != "none"
                and binding["pure"]
                and binding["op"] not in ("if", "loop")
                and not binding.get("recursive")
            )
            if run and (flows != in_dataflow or (style == "short" and len(run) == 2)):
                yield in_dataflow, run
                run = []
            in_dataflow = flows
            run.append(binding)
        if run:
            yield in_dataflow, run

    def sequence(self, block: Json, loose: bool = False) -> Any:
        """With `loose`, the results keep a widened dtype."""
        self.builder.begin_scope([relax.Var("sizes", relax.ShapeType(list(self.symbols.values())))])
        self.readers = block["bindings"]
        segments = list(self.segments(block["bindings"]))
        # A function value may capture no dataflow variable.
        escaping = {*block["results"], *(var for binding in block["bindings"] for var in binding["captures"])}
        read_later = []
        for _, bindings in reversed(segments):
            read_later.append(set(escaping))
            escaping.update(var for binding in bindings for var in binding["args"])

        blocks = []
        for (self.in_dataflow, bindings), self.escaping in zip(segments, reversed(read_later)):
            (self.builder._begin_dataflow_block if self.in_dataflow else self.builder._begin_binding_block)()
            try:
                for binding in bindings:
                    self.add(binding)
            finally:
                blocks.append(self.builder._end_block())
        results = [self.values[var] if loose else self.read(var) for var in block["results"]]
        for var, result in zip(block["results"], results):
            require_sizes(result.ty, self.types[var])
        return self.builder.normalize(relax.SeqExpr(blocks, results[0] if len(results) == 1 else relax.Tuple(results)))

    def emit(self, value: Any, escapes: bool = False) -> Any:
        if not (escapes and self.in_dataflow):
            return self.builder.emit(value)
        return self.builder.emit_output(self.builder.emit(value) if self.spelling["outputs"] == "copied" else value)

    def cast_type(self, var: int, value: Any) -> Any:
        """The type to which the spelling has a value matched, if any."""
        style, stated, given = self.spelling["casts"], self.types[var], value.ty
        if style == "none" or kind(given) != "TensorType" or stated["shape"] is None:
            return None
        is_chosen = is_cast(self.definitions[var]["op"], len(stated["shape"]))
        if style == "fresh" and is_chosen and stated["shape"] and "values" not in stated:
            return relax.TensorType([self.new_symbol() for _ in stated["shape"]], given.dtype)
        if dims_of(given) is None:
            return relax.TensorType(self.binding_dims(stated["shape"]), given.dtype)
        return given if style == "redundant" and is_chosen else None

    def bind(self, var: int, value: Any) -> None:
        value = self.builder.normalize(value)
        escapes = var in self.escaping
        if (cast := self.cast_type(var, value)) is None:
            self.values[var] = self.emit(value, escapes)
        else:
            matched = self.builder.match_cast(self.builder.emit(value), cast)
            self.values[var] = self.builder.emit_output(matched) if escapes and self.in_dataflow else matched

    def add(self, binding: Json) -> None:
        results = binding["results"]
        if binding["op"] == "lambda" and binding["recursive"]:
            self.builder.emit_normalized(self.recursive_function(binding))
            return
        value = self.form(binding)
        if isinstance(value, list):
            values = value
        elif len(results) == 1:
            values = [value]
        else:
            whole = self.builder.emit(value)
            values = [relax.TupleGetItem(whole, index) for index in range(len(results))]
        for var, value in zip(results, values):
            self.definitions[var] = binding
            self.bind(var, value)

    def local_function(self, binding: Json) -> Any:
        (block,) = binding["blocks"]
        body = self.nested()
        params = body.bind_params(block["params"])
        return relax.Function(params, body.sequence(block), None, self.module.pure_values)

    def recursive_function(self, binding: Json) -> Any:
        (block,), (name,) = binding["blocks"], binding["results"]
        body, pure = self.nested(), self.module.pure_values
        params = body.bind_params(block["params"])
        result = body.result_type(self.types[name]["results"])
        var = self.values[name] = relax.Var("again", relax.FuncType([param.ty for param in params], result, pure))
        return relax.VarBinding(var, relax.Function(params, body.sequence(block), result, pure))

    def loop(self, binding: Json) -> list[Any]:
        """Relax has no loop, so it is a local function that calls itself."""
        (block,), (count, goes_on, *carried) = binding["blocks"], binding["args"]
        if len(binding["results"]) != len(carried):
            raise Untranslatable("irvet cannot write a loop that stacks values in Relax")
        body = self.nested()
        result = body.type({"fields": [self.types[param] for param in block["params"][2:]]})
        index, flag, *state = params = body.bind_params(block["params"])
        again = relax.Var("again", relax.FuncType([param.ty for param in params], result, binding["pure"]))

        yielded = body.nested().sequence(block)
        step = relax.Var("step", yielded.ty)
        parts = [relax.TupleGetItem(step, place) for place in range(1 + len(state))] if state else [step]
        onward = [relax.op.add(index, relax.const(1, "int64")), flag if goes_on is None else parts[0], *parts[1:]]
        repeated = relax.SeqExpr([relax.BindingBlock([relax.VarBinding(step, yielded)])], relax.Call(again, onward))
        holds = flag if count is None else relax.op.logical_and(flag, relax.op.less(index, self.read(count)))
        function = relax.Function(params, relax.If(holds, repeated, relax.Tuple(state)), result, binding["pure"])
        self.builder.emit_normalized(relax.VarBinding(again, self.builder.normalize(function)))

        first = relax.const(True, "bool") if goes_on is None else self.read(goes_on)
        whole = self.builder.emit(relax.Call(again, [relax.const(0, "int64"), first, *map(self.read, carried)]))
        return [relax.TupleGetItem(whole, place) for place in range(len(carried))]

    def closure(self, binding: Json, captured: list[Any]) -> Any:
        callee = self.module.global_var(binding["attrs"]["callee"])
        if not captured:
            return callee
        body = self.nested()
        stated = self.types[binding["results"][0]]["params"]
        params = [relax.Var(f"p{index}", body.type(param, binds=True)) for index, param in enumerate(stated)]
        call = body.builder.normalize(relax.SeqExpr([], relax.Call(callee, captured + params)))
        return relax.Function(params, call, None, self.module.pure_values)

    def form(self, binding: Json) -> Any:
        """The binding's value, or a list with one for each of its results."""
        op, attrs = binding["op"], binding["attrs"]
        if op in BUILDERS:
            return BUILDERS[op](Operation(self, binding))
        if op == "loop":
            return self.loop(binding)
        args = [self.read(var) for var in binding["args"]]
        if op == "const":
            return constant(attrs["value"])
        if op == "debug":
            self.builder.emit(relax.op.print(args[0], format=attrs["label"] + " {}"))
            return args[0]
        if op == "tuple":
            return relax.Tuple(args)
        if op == "project":
            return relax.TupleGetItem(args[0], attrs["index"])
        if op == "if":
            return relax.If(args[0], *(self.nested().sequence(block) for block in binding["blocks"]))
        if op == "call":
            return relax.Call(self.module.global_var(attrs["callee"]), args)
        if op == "lambda":
            return self.local_function(binding)
        if op == "closure":
            return self.closure(binding, args)
        if op == "apply":
            return relax.Call(args[0], args[1:])
        raise Untranslatable(f"Relax has no {op}")

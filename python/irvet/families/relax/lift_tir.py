"""Lifts a kernel of TIR. Each block is a structured loop nest, which becomes operators on all its points at once."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import tvm_ffi

from .compat import identity, items, kind
from .lift_ops import require

if TYPE_CHECKING:
    from .lift import Lifter

BINARY = {
    **{name: name for name in ("Add", "Sub", "Mul", "Div", "Min", "Max", "And", "Or")},
    **{"LT": "Less", "LE": "LessOrEqual", "GT": "Greater", "GE": "GreaterOrEqual", "EQ": "Equal"},
}
FUNCTIONS = {
    **{name: name.title() for name in "exp log sqrt erf sigmoid floor ceil pow".split()},
    **{name: name.title() for stem in ("sin", "cos", "tan") for name in (stem, stem + "h", "a" + stem, f"a{stem}h")},
    **{"fabs": "Abs", "nearbyint": "Round", "round": "Round", "isnan": "IsNaN", "if_then_else": "Where"},
}
REDUCTIONS = {"Add": "ReduceSum", "Mul": "ReduceProd", "Max": "ReduceMax", "Min": "ReduceMin"}
# Of an iteration variable.
SPATIAL, REDUCING = 0, 2
# Any other reduction is written out step by step.
MOST_STEPS = 32


def number_of(expr: Any) -> int | None:
    return expr if isinstance(expr, int) else int(expr.value) if kind(expr) == "IntImm" else None


def statements(body: Any) -> list[Any]:
    return items(body.seq) if kind(body) == "SeqStmt" else [body]


class Kernel:
    def __init__(self, lifter: Lifter) -> None:
        self.lifter, self.emit = lifter, lifter.emit
        # Of buffers, sizes and a block's variables.
        self.known: dict[int, str] = {}
        # The block's iteration variables, each with its axis, and their extents.
        self.axes: dict[int, int] = {}
        self.extents: list[Any] = []
        # The block's reads so far, each as a buffer and its indices.
        self.reads: list[tuple[Any, Any]] = []

    def ints(self, numbers: Any) -> str:
        return self.lifter.constant(numbers, "int64")

    def index(self, expr: Any) -> str:
        if (number := number_of(expr)) is not None:
            return self.ints(number)
        return self.value(expr) if str(expr.ty) == "int64" else self.emit("Cast", self.value(expr), to="i64")

    def shape(self, dims: Sequence[Any]) -> str:
        if None not in (numbers := [number_of(dim) for dim in dims]):
            return self.ints(numbers)
        return self.emit("Concat", *(self.emit("Unsqueeze", self.index(dim), self.ints([0])) for dim in dims), axis=0)

    def spread(self, value: str, axes: Sequence[int | None]) -> str:
        """Gives a tensor the block's rank. Each of its dims lies along one of the axes, or is of size 1."""
        if None in axes:
            value = self.emit("Squeeze", value, self.ints([at for at, axis in enumerate(axes) if axis is None]))
        kept = [axis for axis in axes if axis is not None]
        if kept != sorted(kept):
            value = self.emit("Transpose", value, perm=[kept.index(axis) for axis in sorted(kept)])
        missing = [axis for axis in range(len(self.extents)) if axis not in kept]
        return self.emit("Unsqueeze", value, self.ints(missing)) if missing else value

    def axes_of(self, buffer: Any, indices: Any) -> list[int | None] | None:
        """Nothing unless the indices visit each element of the buffer once."""
        axes: list[int | None] = []
        for index, dim in zip(items(indices), items(buffer.shape)):
            axis = self.axes.get(identity(index))
            if axis is None and (number_of(index), number_of(dim)) == (0, 1):
                axes.append(None)
            elif axis is not None and axis not in axes and self.is_same(dim, self.extents[axis]):
                axes.append(axis)
            else:
                return None
        return axes

    @staticmethod
    def is_same(first: Any, second: Any) -> bool:
        number = number_of(first)
        return number == number_of(second) if number is not None else bool(tvm_ffi.structural_equal(first, second))

    def load(self, buffer: Any, indices: Any) -> str:
        require(identity(buffer) in self.known, "a read of what a kernel has not written")
        whole = self.known[identity(buffer)]
        self.reads.append((buffer, indices))
        if (axes := self.axes_of(buffer, indices)) is not None:
            return self.spread(whole, axes)
        place, *rest = map(self.index, items(indices))
        for index, dim in zip(rest, items(buffer.shape)[1:]):
            place = self.emit("Add", self.emit("Mul", place, self.index(dim)), index)
        # A read that a condition guards may lie outside, even of an empty buffer.
        flat = self.emit("Reshape", whole, self.ints([-1]))
        flat = self.emit("Concat", flat, self.lifter.constant([0], str(buffer.dtype)), axis=0)
        place = self.emit("Min", self.emit("Max", place, self.ints(0)), self.emit("Size", whole))
        return self.emit("Gather", flat, place)

    def floor_division(self, expr: Any) -> str:
        a, b = self.value(expr.a), self.value(expr.b)
        if "float" in str(expr.ty):
            require(kind(expr) == "FloorDiv", "this remainder in a kernel")
            return self.emit("Floor", self.emit("Div", a, b))
        rest = self.emit("Mod", a, b)
        return rest if kind(expr) == "FloorMod" else self.emit("Div", self.emit("Sub", a, rest), b)

    def function(self, call: Any) -> str:
        name, operands = str(getattr(call.op, "name", "")).rpartition(".")[2], items(call.args)
        if name == "rsqrt":
            return self.emit("Reciprocal", self.emit("Sqrt", self.value(operands[0])))
        require(name in FUNCTIONS, f"{name} in a kernel")
        return self.emit(FUNCTIONS[name], *map(self.value, operands))

    def value(self, expr: Any) -> str:
        form = kind(expr)
        if form in ("IntImm", "FloatImm"):
            return self.lifter.constant(expr.value, str(expr.ty))
        if form == "TensorLoad":
            return self.load(expr.source, expr.indices)
        if form in BINARY:
            require(str(expr.a.ty) != "bool" or form in ("And", "Or", "EQ"), "arithmetic on booleans in a kernel")
            return self.emit(BINARY[form], self.value(expr.a), self.value(expr.b))
        if form in ("BitwiseAnd", "BitwiseOr", "BitwiseXor", "BitwiseNot"):
            operands = [expr.a] if form == "BitwiseNot" else [expr.a, expr.b]
            name = form.removeprefix("Bitwise") if str(expr.ty) == "bool" else form
            return self.emit(name, *map(self.value, operands))
        if form in ("FloorDiv", "FloorMod"):
            return self.floor_division(expr)
        if form == "Mod":
            return self.emit("Mod", self.value(expr.a), self.value(expr.b), fmod=1)
        if form == "NE":
            return self.emit("Not", self.emit("Equal", self.value(expr.a), self.value(expr.b)))
        if form == "Not":
            return self.emit("Not", self.value(expr.a))
        if form == "Select":
            return self.emit("Where", *map(self.value, (expr.condition, expr.true_value, expr.false_value)))
        if form == "Cast":
            return self.emit("Cast", self.value(expr.value), to=self.lifter.dtype(expr.ty))
        if form == "Call":
            return self.function(expr)
        if identity(expr) in self.axes and identity(expr) not in self.known:
            axis = self.axes[identity(expr)]
            steps = self.emit("Range", self.ints(0), self.index(self.extents[axis]), self.ints(1))
            steps = steps if str(expr.ty) == "int64" else self.emit("Cast", steps, to=self.lifter.dtype(expr.ty))
            self.known[identity(expr)] = self.spread(steps, [axis])
        require(identity(expr) in self.known, f"this {form} in a kernel")
        return self.known[identity(expr)]

    def store(self, statement: Any, value: str, reducing: Sequence[int]) -> None:
        """The value has size 1 along the axes that are reduced."""
        own = [indices for buffer, indices in self.reads if buffer.same_as(statement.buffer)]
        require(all(tvm_ffi.structural_equal(each, statement.indices) for each in own), "points that read each other")
        axes = self.axes_of(statement.buffer, statement.indices)
        kept = [axis for axis in axes or () if axis is not None]
        unused = [axis for axis in range(len(self.extents)) if axis not in kept]
        is_whole = all(axis in reducing or number_of(self.extents[axis]) == 1 for axis in unused)
        require(
            axes is not None and is_whole and not set(kept) & set(reducing), "a kernel that writes part of a buffer"
        )
        sizes = [dim if axis in kept else 1 for axis, dim in enumerate(self.extents)]
        value = self.emit("Expand", value, self.shape(sizes))
        value = self.emit("Squeeze", value, self.ints(unused)) if unused else value
        if kept != sorted(kept):
            value = self.emit("Transpose", value, perm=[sorted(kept).index(axis) for axis in kept])
        if added := [at for at, axis in enumerate(axes or ()) if axis is None]:
            value = self.emit("Unsqueeze", value, self.ints(added))
        self.known[identity(statement.buffer)] = value

    def run(self, body: Any, reducing: Sequence[int]) -> None:
        for statement in statements(body):
            if kind(statement) == "Bind":
                self.known[identity(statement.var)] = self.value(statement.value)
                continue
            require(kind(statement) == "BufferStore", f"{kind(statement)} in a block")
            self.store(statement, self.value(statement.value), reducing)

    def reduce_at_once(self, update: Any, reducing: Sequence[int]) -> bool:
        if kind(update) != "BufferStore" or kind(update.value) not in REDUCTIONS:
            return False
        so_far, term = update.value.a, update.value.b
        if kind(so_far) != "TensorLoad" or not so_far.source.same_as(update.buffer):
            return False
        terms = self.emit("Expand", self.value(term), self.shape(self.extents))
        if any(buffer.same_as(update.buffer) for buffer, _ in self.reads):
            return False
        total = self.emit(REDUCTIONS[kind(update.value)], terms, self.ints(reducing), keepdims=1)
        self.store(update, self.emit(kind(update.value), self.value(so_far), total), reducing)
        return True

    def block(self, realize: Any, loops: dict[int, Any]) -> None:
        block, variables = realize.block, items(realize.block.iter_vars)
        require(
            number_of(realize.predicate) == 1 and not len(block.match_buffers), "a block with a condition or a view"
        )
        if not variables and not loops and kind(block.body) not in ("BufferStore", "Bind"):
            return self.walk(block.body, {})
        loops, self.reads = dict(loops), []
        self.axes = {identity(each.var): axis for axis, each in enumerate(variables)}
        self.extents = [each.dom.extent for each in variables]
        for each, given in zip(variables, items(realize.iter_values)):
            is_once = number_of(given) == 0 and number_of(each.dom.extent) == 1
            extent = loops.pop(identity(given), None)
            is_a_loop = extent is not None and self.is_same(extent, each.dom.extent)
            require((is_once or is_a_loop) and each.iter_type in (SPATIAL, REDUCING), "a scheduled kernel")
            self.known.pop(identity(each.var), None)
        require(all(number_of(extent) == 1 for extent in loops.values()), "a loop around a block")
        reducing = [axis for axis, each in enumerate(variables) if each.iter_type == REDUCING]
        if not reducing:
            return self.run(block.body, ())
        require(block.init is not None, "a reduction with no start")
        self.run(block.init, reducing)
        if self.reduce_at_once(block.body, reducing):
            return None
        counts = [number_of(self.extents[axis]) or math.inf for axis in reducing]
        require(math.prod(counts) <= MOST_STEPS, "this reduction in a kernel")
        for axis in reducing:
            del self.axes[identity(variables[axis].var)]
        for point in itertools.product(*(range(int(count)) for count in counts)):
            for axis, step in zip(reducing, point):
                self.known[identity(variables[axis].var)] = self.lifter.constant(step, str(variables[axis].var.ty))
            self.run(block.body, reducing)
        return None

    def walk(self, body: Any, loops: dict[int, Any]) -> None:
        parts = statements(body)
        require(len(parts) == 1 or not loops, "blocks that share a loop")
        for part in parts:
            if kind(part) == "For":
                require(number_of(part.min) == 0 and part.step is None, "a loop with an offset or a step")
                self.walk(part.body, {**loops, identity(part.loop_var): part.extent})
            else:
                require(kind(part) == "SBlockRealize", f"{kind(part)} in a kernel")
                self.block(part, loops)

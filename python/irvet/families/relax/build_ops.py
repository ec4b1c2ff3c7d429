"""Each tensor operator of irvet's as Relax operators. In the plainest spelling the meaning is ONNX's."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import tvm
from tvm import relax
from tvm.relax import op

from ...targets.adapter import Untranslatable
from .compat import TVM_DTYPES, dims_of, kind

if TYPE_CHECKING:
    from .build import Body, Json

WIDER = {"f16": "f32", "bf16": "f32", "f32": "f64", "i8": "i32", "u8": "i32", "i32": "i64"}


@functools.lru_cache(maxsize=256)
def tensor_of(dtype: str, shape: tuple[int, ...], digits: str) -> Any:
    return tvm.runtime.tensor(np.frombuffer(bytes.fromhex(digits), dtype).reshape(shape))


def constant(tensor: Json) -> Any:
    dtype = TVM_DTYPES[tensor["dtype"]]
    # TVM cannot load such a constant once it has saved it.
    if 0 in tensor["shape"] and len(tensor["shape"]) > 1:
        return op.zeros(tensor["shape"], dtype)
    return relax.const(tensor_of(dtype, tuple(tensor["shape"]), tensor["hex"]), dtype)


def require(holds: object, what: str) -> None:
    if not holds:
        raise Untranslatable(f"irvet cannot write {what} in Relax")


class Operation:
    """One binding of a tensor operator. Indexing gives its operands in Relax."""

    def __init__(self, body: Body, binding: Json) -> None:
        self.body = body
        self.name = binding["op"]
        self.args = binding["args"]
        self.attrs = binding["attrs"]
        self.results = binding["results"]
        self.spelling = body.spelling
        self.dtype: str = TVM_DTYPES[body.types[self.results[0]]["dtype"]]

    def __getitem__(self, index: int) -> Any:
        return self.body.read(self.args[index])

    def all(self) -> list[Any]:
        return [self.body.read(var) for var in self.args]

    def has(self, index: int) -> bool:
        return index < len(self.args) and self.args[index] is not None

    def shape(self, index: int) -> list[Any]:
        shape: list[Any] = self.body.types[self.args[index]]["shape"]
        require(shape is not None, f"{self.name} of an unknown rank")
        return shape

    def known(self, index: int) -> list[Any] | None:
        """The elements of a small operand, if they are constants."""
        values = self.body.types[self.args[index]].get("values")
        return values if values is not None and all(isinstance(value, (int, float)) for value in values) else None

    def numbers(self, index: int, default: Any = None) -> Any:
        if not self.has(index):
            return default
        require(self.known(index) is not None, f"{self.name} with an operand {index} that is not a constant")
        return self.known(index)

    def scalar(self, value: float) -> Any:
        return relax.const(value, self.dtype)

    def result_shape(self, operand: int | None = None) -> Any:
        """For an operator that takes its result's shape, which that operand holds unless it has 0 or -1."""
        shape = self.body.types[self.results[0]]["shape"]
        require(shape is not None, f"{self.name} to an unknown rank")
        dims = [self.body.dim(dim) for dim in shape]
        is_said = all(dim is not None for dim in dims)
        if is_said and (self.spelling["shapes"] == "literal" or not dims):
            return relax.ShapeExpr(dims)
        if operand is not None and self.known(operand) is None:
            held = self[operand]
        elif all(isinstance(dim, int) for dim in dims):
            held = relax.const(dims, "int64")
        else:
            require(is_said, f"{self.name} to a shape that is known only at run time")
            return relax.ShapeExpr(dims)
        if self.spelling["shapes"] == "variable":
            # A variable that a type names must outlive its block.
            return self.body.emit(op.tensor_to_shape(held), escapes=True)
        return relax.ShapeExpr(self.symbols_for(held, len(dims)))

    def symbols_for(self, sizes: Any, count: int) -> list[Any]:
        symbols = [self.body.new_symbol() for _ in range(count)]
        self.body.builder.match_cast(self.body.emit(op.tensor_to_shape(sizes)), relax.ShapeType(symbols))
        return symbols

    def out_dtype(self) -> str | None:
        style, (result,) = self.spelling["out_dtype"], self.results
        wider = WIDER.get(self.body.types[result]["dtype"])
        is_last = not any(reader["op"] == self.name and result in reader["args"] for reader in self.body.readers)
        if wider and (style == "wide" or (style == "wide_last" and is_last)):
            self.body.widened.add(result)
            return TVM_DTYPES[wider]
        return self.dtype if style == "same" else None

    def narrow_source(self, index: int) -> int | None:
        """What an operand is a widening cast of, if that can be read here."""
        cast = self.body.definitions.get(self.args[index])
        if cast is None or cast["op"] != "Cast" or self.spelling["blocks"] == "short":
            return None
        source: int = cast["args"][0]
        is_visible = source in self.body.function["body"]["params"] and source in self.body.values
        return source if is_visible and WIDER.get(self.body.types[source]["dtype"]) == cast["attrs"]["to"] else None


Build = Callable[[Operation], Any]


def plain(function: Callable[..., Any]) -> Build:
    return lambda x: function(*x.all())


def folded(function: Callable[..., Any]) -> Build:
    return lambda x: functools.reduce(function, x.all())


def power(x: Operation) -> Any:
    require("float" in x.dtype, "Pow of integers")
    return op.power(x[0], x[1] if str(x[1].ty and x[1].ty.dtype) == x.dtype else op.astype(x[1], x.dtype))


def clip(x: Operation) -> Any:
    if x.has(1) and x.has(2) and (low := x.known(1)) and (high := x.known(2)) and low <= high and "float" in x.dtype:
        return op.clip(x[0], float(low[0]), float(high[0]))
    require(all(not x.shape(index) for index in (1, 2) if x.has(index)), "Clip by vectors")
    raised = op.maximum(x[0], x[1]) if x.has(1) else x[0]
    return op.minimum(raised, x[2]) if x.has(2) else raised


def reduction(function: Callable[..., Any]) -> Build:
    def build(x: Operation) -> Any:
        axes, rank = x.numbers(1, []), len(x.shape(0))
        if not axes and x.attrs["noop_with_empty_axes"]:
            return x[0]
        require(x.dtype != "bool" and (x.name != "ReduceMean" or "float" in x.dtype), f"{x.name} of {x.dtype}")
        axes = list({axis % rank: axis for axis in axes}.values()) or list(range(rank))
        is_implied = len(axes) == rank and x.spelling["axes"] == "implied"
        return function(x[0], None if is_implied else axes, bool(x.attrs["keepdims"]))

    return build


def index_of(function: Callable[..., Any]) -> Build:
    def build(x: Operation) -> Any:
        require(not x.attrs["select_last_index"], "the last index")
        return function(x[0], x.attrs["axis"], bool(x.attrs["keepdims"]))

    return build


def cumsum(x: Operation) -> Any:
    (axis,) = x.numbers(1)
    turned: Callable[[Any], Any] = functools.partial(op.flip, axis=axis) if x.attrs["reverse"] else lambda value: value
    return turned(op.cumsum(turned(x[0]), axis, exclusive=bool(x.attrs["exclusive"])))


def transpose(x: Operation) -> Any:
    backwards = list(range(len(x.shape(0))))[::-1]
    perm = x.attrs.get("perm", backwards)
    return op.permute_dims(x[0], None if perm == backwards and x.spelling["axes"] == "implied" else perm)


def squeeze(x: Operation) -> Any:
    shape = x.shape(0)
    if x.has(1):
        return op.squeeze(x[0], list({axis % len(shape): axis for axis in x.numbers(1)}.values()))
    require(all(isinstance(dim, int) for dim in shape), "Squeeze of symbolic dims with no axes")
    return op.squeeze(x[0])


def split(x: Operation) -> Any:
    axis = x.attrs["axis"]
    if len(x.results) == 1:
        return x[0]
    sizes = [(x.body.types[result]["shape"] or {axis: None})[axis] for result in x.results]
    require(all(isinstance(size, int) for size in sizes), "Split into symbolic parts")
    is_even = len(set(sizes)) == 1 and sizes[0] > 0 and x.spelling["axes"] == "implied"
    return op.split(x[0], len(sizes) if is_even else list(itertools.accumulate(sizes[:-1])), axis)


def strided_slice(x: Operation) -> Any:
    starts, ends = x.numbers(1), x.numbers(2)
    axes, steps = x.numbers(3, list(range(len(starts)))), x.numbers(4, [1] * len(starts))
    # TVM's own arithmetic on the bounds overflows at the limits of i64.
    starts, ends = ([max(-(2**31), min(bound, 2**31 - 1)) for bound in bounds] for bounds in (starts, ends))
    return op.strided_slice(x[0], axes, starts, ends, steps) if axes else x[0]


def pad(x: Operation) -> Any:
    pads, rank = x.numbers(1), len(x.shape(0))
    axes = [axis % rank for axis in x.numbers(3, list(range(rank)))]
    require(x.attrs["mode"] == "constant" and rank and min(pads, default=0) >= 0, "this kind of Pad")
    # TVM's type rule dies on a shape that is a variable.
    require(isinstance(x[0].ty.shape, relax.ShapeExpr), "a Pad of a tensor whose dims are not listed")
    widths = [0] * 2 * rank
    for axis, before, after in zip(axes, pads, pads[len(axes) :]):
        widths[2 * axis : 2 * axis + 2] = before, after
    return op.nn.pad(x[0], widths, pad_value=float(x.numbers(2, [0])[0]))


def take(x: Operation) -> Any:
    """Only the mode `wrap` reads a negative index as ONNX does. Under `clip` the program is another, but valid."""
    axis, mode, indices = x.attrs["axis"], x.spelling["take"], x.known(1)
    size = x.shape(0)[axis]
    if mode != "fast" or (indices is not None and min(indices, default=0) >= 0):
        return op.take(x[0], x[1], axis, mode)
    if indices is None or not isinstance(size, int):
        return op.take(x[0], x[1], axis, "wrap")
    return op.take(x[0], relax.const(np.reshape(indices, x.shape(1)) % size, "int64"), axis)


def gather_elements(x: Operation) -> Any:
    axis = x.attrs["axis"]
    require(isinstance(x.shape(0)[axis], int) and x.shape(0)[axis], "GatherElements along a symbolic dim")
    indices = np.reshape(x.numbers(1), x.shape(1)) % x.shape(0)[axis]
    return op.gather_elements(x[0], relax.const(indices, "int64"), axis)


def shape(x: Operation) -> Any:
    whole = op.shape_to_tensor(op.shape_of(x[0]))
    start, end, _ = slice(x.attrs["start"], x.attrs.get("end")).indices(len(x.shape(0)))
    return whole if (start, end) == (0, len(x.shape(0))) else op.strided_slice(whole, [0], [start], [max(start, end)])


def filled(x: Operation) -> Any:
    value = constant({**x.attrs["value"], "shape": []}) if "value" in x.attrs else x.scalar(0)
    return op.full(x.result_shape(0), value, x.dtype)


def reshape(x: Operation) -> Any:
    given, wanted = (x.body.types[var]["shape"] or [] for var in (x.args[0], x.results[0]))
    # Relax reads a literal 0 as the operand's dim, and gives 0 and -1 no meaning in a shape that is computed.
    require(all(dim != 0 or given[axis : axis + 1] == [0] for axis, dim in enumerate(wanted)), "a new dim of 0")
    stated = x.body.types[x.args[1]].get("values", []) if x.has(1) else [0]
    if 0 in stated or -1 in stated:
        return op.reshape(x[0], x.result_shape())
    copied = [axis for axis, dim in enumerate(wanted) if isinstance(dim, dict) and "ite(" in dim.get("formula", "")]
    if not copied or x.attrs["allowzero"]:
        return op.reshape(x[0], x.result_shape(1))
    dims = x.symbols_for(x[1], len(wanted))
    for axis in (axis for axis in copied if axis < len(given)):
        size = x.body.dim(given[axis])
        require(size is not None, "Reshape to a shape that is known only at run time")
        dims[axis] += (1 - tvm.tirx.min(dims[axis], 1)) * size
    return op.reshape(x[0], relax.ShapeExpr(dims))


def expand(x: Operation) -> Any:
    # ONNX broadcasts both ways, so its operand need not hold the result's shape.
    return op.broadcast_to(x[0], x.result_shape())


def matmul(x: Operation) -> Any:
    sources = [x.narrow_source(0), x.narrow_source(1)]
    if (
        len({x.body.types[source]["dtype"] if source is not None else index for index, source in enumerate(sources)})
        == 1
    ):
        return op.matmul(*(x.body.values[source] for source in sources if source is not None), out_dtype=x.dtype)
    return op.matmul(x[0], x[1], x.out_dtype())


def matmul_integer(x: Operation) -> Any:
    require(not x.has(2) and not x.has(3), "zero points")
    return op.matmul(x[0], x[1], "int32")


def gemm(x: Operation) -> Any:
    alpha, beta = x.attrs["alpha"], x.attrs["beta"]
    require(len(x.shape(0)) == 2 and ("float" in x.dtype or alpha == beta == 1), "this kind of Gemm")
    a, b = (op.permute_dims(x[i]) if x.attrs[flag] else x[i] for i, flag in enumerate(["transA", "transB"]))
    product = op.matmul(a, b) if alpha == 1 else op.multiply(op.matmul(a, b), x.scalar(alpha))
    if not x.has(2) or beta == 0:
        return product
    return op.add(product, x[2] if beta == 1 else op.multiply(x[2], x.scalar(beta)))


def window(x: Operation, kernel: list[Any]) -> tuple[int, list[int], list[int], list[int]]:
    """The number of spatial dims, and the strides, pads and dilations."""
    count = len(kernel)
    require(1 <= count <= 3 and all(isinstance(size, int) for size in kernel), f"this window of {x.name}")
    strides, dilations = x.attrs.get("strides", [1] * count), x.attrs.get("dilations", [1] * count)
    pads = x.attrs.get("pads", [0] * 2 * count)
    if x.attrs["auto_pad"].startswith("SAME"):
        sizes = x.shape(0)[2:]
        require(x.name != "ConvTranspose" and all(isinstance(size, int) for size in sizes), "this automatic padding")
        totals = [
            max((math.ceil(size / stride) - 1) * stride + (taps - 1) * dilation + 1 - size, 0)
            for size, stride, taps, dilation in zip(sizes, strides, kernel, dilations)
        ]
        halves = [[total // 2 for total in totals], [total - total // 2 for total in totals]]
        pads = list(itertools.chain(*(halves if x.attrs["auto_pad"] == "SAME_UPPER" else halves[::-1])))
    return count, strides, pads, dilations


def with_bias(x: Operation, product: Any, count: int) -> Any:
    return op.add(product, op.expand_dims(x[2], list(range(1, count + 1)))) if x.has(2) else product


def conv(x: Operation) -> Any:
    count, strides, pads, dilations = window(x, x.shape(1)[2:])
    out_dtype = None if x.has(2) else x.out_dtype()
    function = getattr(op.nn, f"conv{count}d")
    return with_bias(x, function(x[0], x[1], strides, pads, dilations, x.attrs["group"], out_dtype=out_dtype), count)


def conv_transpose(x: Operation) -> Any:
    count, strides, pads, dilations = window(x, x.shape(1)[2:])
    require("output_shape" not in x.attrs and count < 3 and set(dilations) == {1}, "this kind of ConvTranspose")
    extra = x.attrs.get("output_padding", [0] * count)
    function = getattr(op.nn, f"conv{count}d_transpose")
    return with_bias(x, function(x[0], x[1], strides, pads, extra, dilations, x.attrs["group"]), count)


def pool(x: Operation) -> Any:
    count, strides, pads, dilations = window(x, x.attrs["kernel_shape"])
    require(len(x.results) == 1 and not x.attrs["ceil_mode"], f"this kind of {x.name}")
    function = getattr(op.nn, f"{'max' if x.name == 'MaxPool' else 'avg'}_pool{count}d")
    counts_pads = bool(x.attrs.get("count_include_pad"))
    return function(x[0], x.attrs["kernel_shape"], strides, pads, dilations, False, counts_pads)


def global_pool(x: Operation) -> Any:
    rank = len(x.shape(0))
    if x.name == "GlobalAveragePool" and rank == 4:
        return op.nn.adaptive_avg_pool2d(x[0], (1, 1))
    require(rank > 2, f"{x.name} with no spatial dim")
    return (op.max if x.name == "GlobalMaxPool" else op.mean)(x[0], list(range(2, rank)), keepdims=True)


def batch_norm(x: Operation) -> Any:
    require(not x.attrs["training_mode"] and len(x.shape(0)) > 1, "this kind of BatchNormalization")
    return relax.TupleGetItem(op.nn.batch_norm(*x.all(), 1, x.attrs["epsilon"], training=False), 0)


def norm(x: Operation) -> Any:
    rank = len(x.shape(0))
    axes = list(range(x.attrs["axis"] % rank, rank))
    fits = all(x.shape(index) == x.shape(0)[axes[0] :] for index in (1, 2) if x.has(index))
    require(len(x.results) == 1 and fits, f"this kind of {x.name}")
    if x.name == "RMSNormalization":
        return op.nn.rms_norm(x[0], x[1], axes, x.attrs["epsilon"])
    return op.nn.layer_norm(x[0], x[1], x[2] if x.has(2) else op.zeros_like(x[1]), axes, x.attrs["epsilon"])


def is_infinite(x: Operation) -> Any:
    require(x.attrs["detect_negative"] and x.attrs["detect_positive"], "IsInf of one sign")
    return op.isinf(x[0])


def selu(x: Operation) -> Any:
    require(np.allclose([x.attrs["alpha"], x.attrs["gamma"]], [1.6732632, 1.050701]), "Selu with other constants")
    return op.nn.selu(x[0])


def swish(x: Operation) -> Any:
    require(x.attrs["alpha"] == 1, "Swish with a factor")
    return op.nn.silu(x[0])


def prelu(x: Operation) -> Any:
    rank, slopes = len(x.shape(0)), x.shape(1)
    require("float" in x.dtype and rank and slopes == x.shape(0)[-1:], "PRelu with slopes of this shape")
    return op.nn.prelu(x[0], x[1], rank - 1)


def channel_norm(x: Operation) -> Any:
    axes, epsilon = list(range(2, len(x.shape(0)))), x.attrs["epsilon"]
    require(axes, f"{x.name} with no spatial dim")
    if x.name == "InstanceNormalization":
        return op.nn.instance_norm(*x.all(), 1, axes, epsilon)
    return op.nn.group_norm(*x.all(), x.attrs["num_groups"], 1, axes, epsilon)


def pixel_shuffle(x: Operation) -> Any:
    # TVM's type inference segfaults otherwise.
    dims = dims_of(x.body.builder.normalize(x[0]).ty) or [None] * 4
    require(all(kind(dim) == "IntImm" for dim in dims[1:]), "DepthToSpace with dims that are not known")
    require(x.attrs["mode"] == "CRD", "this mode of DepthToSpace")
    return op.nn.pixel_shuffle(x[0], x.attrs["blocksize"])


# Those that take the same operands on both sides and have no attribute, by irvet's name and by Relax's.
ALIKE = {
    **{name: name.lower() for name in "Abs Ceil Cos Erf Exp Floor Log Round Sigmoid Sign Sin Sqrt Tanh".split()},
    **{name: name.lower() for name in "Add Equal Greater IsNaN Less Where".split()},
    **{name: name.lower() for name in "Acos Acosh Asin Asinh Atan Atanh Cosh Sinh Tan".split()},
    **{f"Bitwise{name}": f"bitwise_{name.lower()}" for name in ("And", "Not", "Or", "Xor")},
    "And": "logical_and",
    "Div": "divide",
    "GreaterOrEqual": "greater_equal",
    "LessOrEqual": "less_equal",
    "Mul": "multiply",
    "Neg": "negative",
    "Not": "logical_not",
    "Or": "logical_or",
    "Relu": "nn.relu",
    "Sub": "subtract",
    "Xor": "logical_xor",
}

BUILDERS: dict[str, Build] = {
    **{name: plain(functools.reduce(getattr, path.split("."), op)) for name, path in ALIKE.items()},
    "ArgMax": index_of(op.argmax),
    "ArgMin": index_of(op.argmin),
    "AveragePool": pool,
    "BatchNormalization": batch_norm,
    "Cast": lambda x: op.astype(x[0], x.dtype),
    "CastLike": lambda x: op.astype(x[0], x.dtype),
    "Clip": clip,
    "Concat": lambda x: op.concat(x.all(), x.attrs["axis"]),
    "ConstantOfShape": filled,
    "Conv": conv,
    "ConvTranspose": conv_transpose,
    "CumSum": cumsum,
    "DepthToSpace": pixel_shuffle,
    "Einsum": lambda x: op.einsum(x.all(), x.attrs["equation"].replace(" ", "")),
    "Expand": expand,
    "Flatten": reshape,
    "Gather": take,
    "GatherElements": gather_elements,
    "Gelu": lambda x: (op.nn.gelu_tanh if x.attrs["approximate"] == "tanh" else op.nn.gelu)(x[0]),
    "Gemm": gemm,
    "GlobalAveragePool": global_pool,
    "GlobalMaxPool": global_pool,
    "GroupNormalization": channel_norm,
    "InstanceNormalization": channel_norm,
    "Identity": lambda x: x[0],
    "IsInf": is_infinite,
    "LayerNormalization": norm,
    "LeakyRelu": lambda x: op.nn.leakyrelu(x[0], x.attrs["alpha"]),
    "LogSoftmax": lambda x: op.nn.log_softmax(x[0], x.attrs["axis"]),
    "MatMul": matmul,
    "MatMulInteger": matmul_integer,
    "Max": folded(op.maximum),
    "MaxPool": pool,
    "Min": folded(op.minimum),
    "Mod": lambda x: (op.mod if x.attrs["fmod"] else op.floor_mod)(x[0], x[1]),
    "PRelu": prelu,
    "Pad": pad,
    "Pow": power,
    "RMSNormalization": norm,
    "Range": lambda x: op.arange(*(x.numbers(index)[0] for index in range(3)), x.dtype),
    "Reciprocal": lambda x: op.divide(x.scalar(1), x[0]),
    "ReduceMax": reduction(op.max),
    "ReduceMean": reduction(op.mean),
    "ReduceMin": reduction(op.min),
    "ReduceProd": reduction(op.prod),
    "ReduceSum": reduction(op.sum),
    "Reshape": reshape,
    "Selu": selu,
    "Shape": shape,
    "Slice": strided_slice,
    "Softmax": lambda x: op.nn.softmax(x[0], x.attrs["axis"]),
    "Softplus": lambda x: op.nn.softplus(x[0]),
    "Split": split,
    "Squeeze": squeeze,
    "Sum": folded(op.add),
    "Swish": swish,
    "Tile": lambda x: op.tile(x[0], x.numbers(1)),
    "Transpose": transpose,
    "Trilu": lambda x: (op.triu if x.attrs["upper"] else op.tril)(x[0], x.numbers(1, [0])[0]),
    "Unsqueeze": lambda x: op.expand_dims(x[0], x.numbers(1)),
}

"""Each Relax operator that irvet models, as irvet's operators."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ...targets.adapter import Untranslatable
from .build_ops import ALIKE
from .compat import dims_of, items, kind

if TYPE_CHECKING:
    from .lift import Lifter


def require(holds: object, what: str) -> None:
    if not holds:
        raise Untranslatable(f"irvet does not model {what}")


def numbers(given: Any) -> list[Any]:
    values = [item if isinstance(item, (int, float)) else getattr(item, "value", None) for item in given]
    require(all(isinstance(value, (int, float)) for value in values), "a symbol in place of a number")
    return values


class Call:
    """One call of a Relax operator. Indexing lifts its operands."""

    def __init__(self, lifter: Lifter, call: Any) -> None:
        self.lifter = lifter
        self.emit = lifter.emit
        self.call = call
        self.args = items(call.args)
        self.attrs = call.attrs

    def __getitem__(self, index: int) -> str:
        return self.lifter.value(self.args[index])

    def all(self) -> list[str]:
        return [self.lifter.value(arg) for arg in self.args]

    def fields(self, index: int) -> list[str]:
        whole = self.args[index]
        if kind(whole) == "Tuple":
            return [self.lifter.value(field) for field in whole.fields]
        return [self.emit("project", self[index], index=at) for at in range(len(whole.ty.fields))]

    def rank(self, index: int = 0) -> int:
        require(self.args[index].ty.ndim >= 0, "a tensor of unknown rank here")
        return int(self.args[index].ty.ndim)

    def ints(self, values: Any) -> str:
        return self.lifter.constant(numbers(values), "int64")

    def scalar(self, value: float) -> str:
        return self.lifter.constant(value, str(self.call.ty.dtype))

    def converted(self, index: int) -> str:
        """The operand in the result's dtype."""
        dtype = str(self.call.ty.dtype)
        operand = self.args[index].ty
        if str(getattr(operand, "dtype", operand)) == dtype:
            return self[index]
        return self.emit("Cast", self[index], to=self.lifter.dtype(dtype))

    def permuted(self, value: str, layout: Any, wanted: Any) -> str:
        """From one order of named axes to another. A blocked layout has more axes, and is refused."""
        require(sorted(layout) == sorted(wanted), f"the layout {layout}")
        if list(layout) == list(wanted):
            return value
        return self.emit("Transpose", value, perm=[list(layout).index(axis) for axis in wanted])


Lift = Callable[[Call], str]


def plain(name: str, **attrs: Any) -> Lift:
    return lambda x: x.emit(name, *x.all(), **attrs)


def reduced(x: Call, name: str, value: str, keepdims: bool) -> str:
    axes = [] if x.attrs.axis is None else [x.ints(x.attrs.axis)]
    return x.emit(name, value, *axes, keepdims=int(keepdims), noop_with_empty_axes=len(axes))


def reduction(name: str) -> Lift:
    return lambda x: reduced(x, name, x[0], x.attrs.keepdims)


def variance(x: Call) -> str:
    centred = x.emit("Sub", x[0], reduced(x, "ReduceMean", x[0], True))
    return reduced(x, "ReduceMean", x.emit("Mul", centred, centred), x.attrs.keepdims)


def flattened(x: Call) -> str:
    return x.emit("Reshape", x[0], x.ints([-1]))


def along_axis(x: Call) -> tuple[str, int]:
    """With no axis, an operator works on the flattened tensor."""
    return (flattened(x), 0) if x.attrs.axis is None else (x[0], int(x.attrs.axis))


def index_of(name: str) -> Lift:
    def lift(x: Call) -> str:
        require(x.attrs.axis is not None or not x.attrs.keepdims, f"{name} of all axes, kept")
        value, axis = along_axis(x)
        return x.emit(name, value, axis=axis, keepdims=int(x.attrs.keepdims))

    return lift


def cumsum(x: Call) -> str:
    value, axis = along_axis(x)
    value = x.emit("Cast", value, to=x.lifter.dtype(x.call.ty.dtype)) if x.attrs.dtype is not None else value
    return x.emit("CumSum", value, x.lifter.constant(axis, "int64"), exclusive=int(bool(x.attrs.exclusive)))


def take(x: Call) -> str:
    value, axis = along_axis(x)
    indices, mode = x[1], str(x.attrs.mode)
    require(mode in ("fast", "clip", "wrap"), f"take's mode {mode}")
    if mode != "fast":
        indices = x.emit("Cast", indices, to="i64")
        size = x.emit("Gather", x.emit("Shape", value), x.lifter.constant(axis, "int64"))
        if mode == "wrap":
            indices = x.emit("Mod", indices, size)
        else:
            last = x.emit("Sub", size, x.lifter.constant(1, "int64"))
            indices = x.emit("Min", x.emit("Max", indices, x.lifter.constant(0, "int64")), last)
    return x.emit("Gather", value, indices, axis=axis)


def strided_slice(x: Call) -> str:
    require(all(kind(arg) == "Tuple" for arg in x.args[1:]), "a slice whose bounds are a variable")
    axes, starts, ends, *steps = (x.lifter.sizes(arg.fields) for arg in x.args[1:])
    return x.emit("Slice", x[0], starts, ends, axes, *steps)


def einsum(x: Call) -> str:
    equation = str(x.attrs.subscripts)
    for labels, operand in zip(equation.partition("->")[0].split(","), x.call.args[0].ty.fields):
        dims = dims_of(operand) or []
        # TVM broadcasts the dims of a diagonal, and ONNX does not.
        if len(set(labels)) < len(labels) and len(set(zip(labels, map(str, dims)))) != len(set(labels)):
            raise Untranslatable("irvet does not model a diagonal of dims that may differ")
    return x.emit("Einsum", *x.fields(0), equation=f'"{equation}"')


def flip(x: Call) -> str:
    return x.emit("Slice", x[0], x.ints([-1]), x.ints([-(2**63)]), x.ints([x.attrs.axis]), x.ints([-1]))


def split(x: Call) -> str:
    if kind(x.call.ty) != "TupleType":
        return x[0]
    axis, parts = int(x.attrs.axis), [dims_of(part) for part in x.call.ty.fields]
    require(all(dims is not None for dims in parts), "a split into unknown parts")
    sizes = x.lifter.sizes([dims[axis] for dims in parts])
    return x.emit("tuple", *x.lifter.emit_several(len(parts), "Split", x[0], sizes, axis=axis))


def concat(x: Call) -> str:
    require(x.attrs.axis is not None, "concat with no axis")
    return x.emit("Concat", *x.fields(0), axis=int(x.attrs.axis))


def stack(x: Call) -> str:
    axis = int(x.attrs.axis or 0)
    return x.emit("Concat", *(x.emit("Unsqueeze", field, x.ints([axis])) for field in x.fields(0)), axis=axis)


def permute_dims(x: Call) -> str:
    axes = x.attrs.axes
    return x.emit("Transpose", x[0], **({} if axes is None else {"perm": [at % len(axes) for at in numbers(axes)]}))


def squeeze(x: Call) -> str:
    if x.attrs.axis is None:
        return x.emit("Squeeze", x[0])
    # Relax leaves a listed axis alone if it is not 1.
    require(x.rank() - len(x.attrs.axis) == x.call.ty.ndim, "a squeeze of an axis that is not 1")
    return x.emit("Squeeze", x[0], x.ints(x.attrs.axis))


def tile(x: Call) -> str:
    repeats = numbers(x.attrs.repeats)
    require(len(repeats) <= x.rank(), "a tile that adds axes")
    return x.emit("Tile", x[0], x.ints([1] * (x.rank() - len(repeats)) + repeats))


def pad(x: Call) -> str:
    require(str(x.attrs.pad_mode) == "constant", "this mode of pad")
    widths = numbers(x.attrs.pad_width)
    return x.emit("Pad", x[0], x.ints(widths[::2] + widths[1::2]), x.scalar(x.attrs.pad_value))


def clip(x: Call) -> str:
    low, high = numbers(x.args[1:])
    return x.emit("Max", x.emit("Min", x[0], x.scalar(high)), x.scalar(low))


def arange(x: Call) -> str:
    return x.emit("Range", *(x.converted(index) for index in range(3)))


def floor_divide(x: Call) -> str:
    if "float" in str(x.call.ty.dtype):
        return x.emit("Floor", x.emit("Div", x[0], x[1]))
    return x.emit("Div", x.emit("Sub", x[0], x.emit("Mod", x[0], x[1])), x[1])


def window(x: Call) -> dict[str, Any]:
    attrs = x.attrs
    return {"strides": numbers(attrs.strides), "pads": numbers(attrs.padding), "dilations": numbers(attrs.dilation)}


def conv(name: str, count: int) -> Lift:
    space = "DHW"[-count:]

    def lift(x: Call) -> str:
        attrs = x.attrs
        data = x.permuted(x.converted(0), attrs.data_layout, "NC" + space)
        weights = x.permuted(x.converted(1), attrs.kernel_layout, ("OI" if name == "Conv" else "IO") + space)
        extra = {} if name == "Conv" else {"output_padding": numbers(attrs.output_padding)}
        product = x.emit(name, data, weights, group=int(attrs.groups), **window(x), **extra)
        return x.permuted(product, "NC" + space, attrs.out_layout)

    return lift


def pool(name: str, count: int) -> Lift:
    layout = "NC" + "DHW"[-count:]

    def lift(x: Call) -> str:
        attrs = x.attrs
        extra = {"count_include_pad": int(attrs.count_include_pad)} if name == "AveragePool" else {}
        data = x.permuted(x[0], attrs.layout, layout)
        kernel = numbers(attrs.pool_size)
        pooled = x.emit(name, data, kernel_shape=kernel, ceil_mode=int(attrs.ceil_mode), **window(x), **extra)
        return x.permuted(pooled, layout, attrs.out_layout)

    return lift


def adaptive_pool(x: Call) -> str:
    require(x.attrs.output_size is not None and numbers(x.attrs.output_size) == [1, 1], "this adaptive pool")
    pooled = x.emit("GlobalAveragePool", x.permuted(x[0], x.attrs.layout, "NCHW"))
    return x.permuted(pooled, "NCHW", x.attrs.out_layout)


def batch_norm(x: Call) -> str:
    attrs, axes = x.attrs, list(range(x.rank()))
    require(not attrs.training and attrs.center and attrs.scale, "batch_norm in training, or with no scale or centre")
    channel = attrs.axis % len(axes)
    order = [axis for axis in axes if axis != channel]
    order.insert(1, channel)
    data, *rest = x.all()
    normal = x.emit("BatchNormalization", x.permuted(data, axes, order), *rest, epsilon=attrs.epsilon)
    return x.emit("tuple", x.permuted(normal, order, axes), *rest[2:])


def norm(name: str) -> Lift:
    def lift(x: Call) -> str:
        attrs, axes = x.attrs, list(range(x.rank()))
        require(name == "RMSNormalization" or (attrs.center and attrs.scale), "layer_norm with no scale or centre")
        inner = [axis % len(axes) for axis in numbers(attrs.axes)]
        order = [axis for axis in axes if axis not in inner] + inner
        data, *rest = x.all()
        normal = x.emit(name, x.permuted(data, axes, order), *rest, axis=-len(inner), epsilon=attrs.epsilon)
        return x.permuted(normal, order, axes)

    return lift


def softplus(x: Call) -> str:
    """Past its threshold it is the operand itself."""
    scaled = x.emit("Mul", x[0], x.scalar(x.attrs.beta))
    smooth = x.emit("Div", x.emit("Softplus", scaled), x.scalar(x.attrs.beta))
    return x.emit("Where", x.emit("Greater", scaled, x.scalar(x.attrs.threshold)), x[0], smooth)


def prelu(x: Call) -> str:
    later = list(range(1, x.rank() - int(x.attrs.axis) % x.rank()))
    return x.emit("PRelu", x[0], x.emit("Unsqueeze", x[1], x.ints(later)) if later else x[1])


def channel_norm(name: str) -> Lift:
    def lift(x: Call) -> str:
        attrs, axes = x.attrs, list(range(x.rank()))
        order = [axis % len(axes) for axis in [attrs.channel_axis, *sorted(numbers(attrs.axes))]]
        order[:0] = [axis for axis in axes if axis not in order]
        require(attrs.center and attrs.scale and len(order) == len(attrs.axes) + 2, f"this {name}")
        groups = {"num_groups": int(attrs.num_groups)} if name == "GroupNormalization" else {}
        data, *rest = x.all()
        return x.permuted(
            x.emit(name, x.permuted(data, axes, order), *rest, epsilon=attrs.epsilon, **groups), order, axes
        )

    return lift


def pixel_shuffle(x: Call) -> str:
    require(x.rank() == 4, "pixel_shuffle of this rank")
    return x.emit("DepthToSpace", x[0], blocksize=int(x.attrs.upscale_factor), mode='"CRD"')


def bitwise(name: str) -> Lift:
    return lambda x: x.emit(name if str(x.call.ty.dtype) == "bool" else f"Bitwise{name}", *x.all())


def filled(value: Callable[[Call], str], like: bool) -> Lift:
    return lambda x: x.emit("Expand", value(x), x.emit("Shape", x[0]) if like else x[0])


LIFTERS: dict[str, Lift] = {
    **{theirs: plain(ours) for ours, theirs in ALIKE.items()},
    **{name: reduction(f"Reduce{name.title()}") for name in ("max", "mean", "min", "prod", "sum")},
    **{f"nn.conv{count}d": conv("Conv", count) for count in (1, 2, 3)},
    **{f"nn.conv{count}d_transpose": conv("ConvTranspose", count) for count in (1, 2)},
    **{f"nn.max_pool{count}d": pool("MaxPool", count) for count in (1, 2, 3)},
    **{f"nn.avg_pool{count}d": pool("AveragePool", count) for count in (1, 2, 3)},
    **{f"full{like}": filled(lambda x: x.converted(1), bool(like)) for like in ("", "_like")},
    **{f"ones{like}": filled(lambda x: x.scalar(1), bool(like)) for like in ("", "_like")},
    **{f"zeros{like}": filled(lambda x: x.scalar(0), bool(like)) for like in ("", "_like")},
    **{f"bitwise_{name.lower()}": bitwise(name) for name in ("And", "Not", "Or", "Xor")},
    "arange": arange,
    "argmax": index_of("ArgMax"),
    "argmin": index_of("ArgMin"),
    "astype": lambda x: x.emit("Cast", x[0], to=x.lifter.dtype(x.call.ty.dtype)),
    "broadcast_to": plain("Expand"),
    "clip": clip,
    "concat": concat,
    "cumsum": cumsum,
    "einsum": einsum,
    "ewise_fma": lambda x: x.emit("Add", x.emit("Mul", x[0], x[1]), x[2]),
    "expand_dims": lambda x: x.emit("Unsqueeze", x[0], x.ints(x.attrs.axis)),
    "flatten": flattened,
    "flip": flip,
    "floor_divide": floor_divide,
    "floor_mod": plain("Mod"),
    "gather_elements": lambda x: x.emit("GatherElements", x[0], x[1], axis=int(x.attrs.axis)),
    "isinf": plain("IsInf"),
    "matmul": lambda x: x.emit("MatMul", x.converted(0), x.converted(1)),
    "maximum": plain("Max"),
    "minimum": plain("Min"),
    "mod": plain("Mod", fmod=1),
    "nn.adaptive_avg_pool2d": adaptive_pool,
    "nn.batch_flatten": plain("Flatten"),
    "nn.batch_norm": batch_norm,
    "nn.gelu": plain("Gelu"),
    "nn.gelu_tanh": plain("Gelu", approximate='"tanh"'),
    "nn.group_norm": channel_norm("GroupNormalization"),
    "nn.instance_norm": channel_norm("InstanceNormalization"),
    "nn.layer_norm": norm("LayerNormalization"),
    "nn.leakyrelu": lambda x: x.emit("LeakyRelu", x[0], alpha=x.attrs.alpha),
    "nn.log_softmax": lambda x: x.emit("LogSoftmax", x[0], axis=int(x.attrs.axis)),
    "nn.pad": pad,
    "nn.pixel_shuffle": pixel_shuffle,
    "nn.prelu": prelu,
    "nn.rms_norm": norm("RMSNormalization"),
    "nn.selu": plain("Selu"),
    "nn.softplus": softplus,
    "nn.silu": lambda x: x.emit("Mul", x[0], x.emit("Sigmoid", x[0])),
    "nn.softmax": lambda x: x.emit("Softmax", x[0], axis=int(x.attrs.axis)),
    "not_equal": lambda x: x.emit("Not", x.emit("Equal", x[0], x[1])),
    "permute_dims": permute_dims,
    "power": plain("Pow"),
    "reshape": plain("Reshape", allowzero=1),
    "rsqrt": lambda x: x.emit("Reciprocal", x.emit("Sqrt", x[0])),
    "shape_of": plain("Shape"),
    "shape_to_tensor": lambda x: x[0],
    "split": split,
    "square": lambda x: x.emit("Mul", x[0], x[0]),
    "squeeze": squeeze,
    "stack": stack,
    "std": lambda x: x.emit("Sqrt", variance(x)),
    "strided_slice": strided_slice,
    "take": take,
    "tensor_to_shape": lambda x: x.emit("Cast", x[0], to="i64"),
    "tile": tile,
    "tril": plain("Trilu", upper=0),
    "triu": plain("Trilu", upper=1),
    "variance": variance,
    "wrap_param": lambda x: x.converted(0),
}

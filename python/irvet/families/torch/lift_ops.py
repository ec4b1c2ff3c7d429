"""What each core ATen operator is in irvet's IR. A rule gets every argument of the schema, in order."""

from __future__ import annotations

from typing import Any

import torch

from .lift import Lifted, Lifter, require, rule

SAME_NAME = "abs neg relu sigmoid tanh exp log sqrt erf floor ceil sign sin cos tan reciprocal expm1 log1p"
BINARY = {"mul": "Mul", "maximum": "Max", "minimum": "Min", "pow": "Pow", "add": "Add", "sub": "Sub", "div": "Div"}
COMPARISONS = {"eq": "Equal", "ne": "Equal", "lt": "Less", "le": "LessOrEqual", "gt": "Greater", "ge": "GreaterOrEqual"}
REDUCTIONS = {"sum": "ReduceSum", "mean": "ReduceMean", "amax": "ReduceMax", "amin": "ReduceMin"}


def rank_of(operand: Lifted) -> int:
    return int(operand.like.dim())


def scaled(ir: Lifter, operand: Any, factor: Any) -> Lifted:
    require(factor != 0)
    return ir.cast(operand) if factor == 1 else ir.op("Mul", ir.cast(operand), ir.cast(factor))


@rule(SAME_NAME)
def unary(ir: Lifter, name: str, x: Lifted) -> Lifted:
    return ir.op(name.capitalize(), ir.cast(x))


@rule("rsqrt")
def inverse_root(ir: Lifter, name: str, x: Lifted) -> Lifted:
    return ir.op("Reciprocal", ir.op("Sqrt", ir.cast(x)))


@rule("round")
def rounding(ir: Lifter, name: str, x: Lifted, decimals: int = 0) -> Lifted:
    require(not decimals)
    return ir.op("Round", x)


@rule(" ".join(BINARY))
def binary(ir: Lifter, name: str, x: Any, y: Any, option: Any = None) -> Lifted:
    is_float = ir.like.dtype.is_floating_point
    require(ir.like.dtype != torch.bool and (name != "pow" or is_float))
    require(name != "div" or option == (None if is_float else "trunc"))
    return ir.op(BINARY[name], ir.cast(x), scaled(ir, y, option if name in ("add", "sub") else 1))


@rule(" ".join(COMPARISONS))
def comparison(ir: Lifter, name: str, x: Any, y: Any) -> Lifted:
    dtype = torch.result_type(x.like, getattr(y, "like", y))
    result = ir.op(COMPARISONS[name], ir.cast(x, dtype), ir.cast(y, dtype))
    return ir.op("Not", result) if name == "ne" else result


@rule(" ".join(f"{kind}_{name}" for kind in ("logical", "bitwise") for name in ("and", "or", "xor", "not")))
def logic(ir: Lifter, name: str, *operands: Any) -> Lifted:
    require(ir.like.dtype == torch.bool)
    return ir.op(name.partition("_")[2].capitalize(), *map(ir.cast, operands))


@rule("where")
def where(ir: Lifter, name: str, condition: Lifted, x: Any, y: Any) -> Lifted:
    return ir.op("Where", condition, ir.cast(x), ir.cast(y))


@rule("clamp hardtanh")
def clamp(ir: Lifter, name: str, x: Lifted, low: Any, high: Any) -> Lifted:
    x = ir.cast(x) if low is None else ir.op("Max", ir.cast(x), ir.cast(low))
    return x if high is None else ir.op("Min", x, ir.cast(high))


@rule("gelu")
def gelu(ir: Lifter, name: str, x: Lifted, approximate: str) -> Lifted:
    return ir.op("Gelu", x, approximate=approximate)


@rule("leaky_relu")
def leaky_relu(ir: Lifter, name: str, x: Lifted, slope: float) -> Lifted:
    require(x.like.dtype != torch.float64)
    return ir.op("LeakyRelu", x, alpha=float(slope))


@rule("_to_copy convert_element_type clone alias detach lift_fresh lift_fresh_copy")
def copy(ir: Lifter, name: str, x: Lifted, *_: Any) -> Lifted:
    return ir.cast(x)


@rule("_softmax _log_softmax")
def softmax(ir: Lifter, name: str, x: Lifted, dim: int, _: bool) -> Lifted:
    return ir.op("LogSoftmax" if "log" in name else "Softmax", ir.cast(x), axis=dim)


@rule("mm bmm")
def product(ir: Lifter, name: str, x: Lifted, y: Lifted) -> Lifted:
    return ir.op("MatMul", x, y)


@rule("addmm")
def product_and_sum(ir: Lifter, name: str, bias: Lifted, x: Lifted, y: Lifted, beta: Any, alpha: Any) -> Lifted:
    return ir.op("Add", scaled(ir, ir.op("MatMul", x, y), alpha), scaled(ir, bias, beta))


def spatial(numbers: list[int], x: Lifted) -> list[int]:
    return list(numbers) * (rank_of(x) - 2 if len(numbers) == 1 else 1)


@rule("convolution")
def convolution(ir: Lifter, name: str, x: Lifted, weight: Lifted, bias: Any, *options: Any) -> Lifted:
    stride, padding, dilation, is_transposed, extra, groups = options
    window = {"strides": spatial(stride, x), "pads": spatial(padding, x) * 2, "dilations": spatial(dilation, x)}
    window |= {"output_padding": spatial(extra, x)} if is_transposed else {}
    return ir.op("ConvTranspose" if is_transposed else "Conv", x, weight, *filter(None, [bias]), group=groups, **window)


def pool_window(x: Lifted, kernel: list[int], stride: list[int], padding: list[int], ceil_mode: bool) -> dict[str, Any]:
    require(rank_of(x) == 4 and not ceil_mode)
    return {
        "kernel_shape": spatial(kernel, x),
        "strides": spatial(stride or kernel, x),
        "pads": spatial(padding, x) * 2,
    }


@rule("max_pool2d_with_indices")
def max_pool(
    ir: Lifter, name: str, x: Lifted, kernel: Any, stride: Any, padding: Any, dilation: Any, ceil: bool
) -> Any:
    return [ir.op("MaxPool", x, dilations=spatial(dilation, x), **pool_window(x, kernel, stride, padding, ceil))]


@rule("avg_pool2d")
def average_pool(ir: Lifter, name: str, x: Lifted, *options: Any) -> Lifted:
    *window, counts_pads, divisor = options
    require(divisor is None)
    return ir.op("AveragePool", x, count_include_pad=int(counts_pads), **pool_window(x, *window))


@rule("native_layer_norm")
def layer_norm(ir: Lifter, name: str, x: Lifted, shape: list[int], weight: Any, bias: Any, eps: float) -> Any:
    weight = weight or ir.const(torch.ones(shape, dtype=x.like.dtype))
    return [ir.op("LayerNormalization", x, weight, *filter(None, [bias]), axis=-len(shape), epsilon=eps)]


@rule("native_batch_norm _native_batch_norm_legit_no_training")
def batch_norm(
    ir: Lifter, name: str, x: Lifted, weight: Any, bias: Any, mean: Any, variance: Any, *options: Any
) -> Any:
    require(options[0] is not True and mean and variance)
    ones = torch.ones(x.like.shape[1], dtype=x.like.dtype)
    operands = [weight or ir.const(ones), bias or ir.const(0 * ones), mean, variance]
    return [ir.op("BatchNormalization", x, *operands, epsilon=options[-1])]


@rule(" ".join(REDUCTIONS))
def reduction(ir: Lifter, name: str, x: Lifted, dims: Any = None, *_: Any) -> Lifted:
    axes = list(dims) if isinstance(dims, (list, tuple)) and dims else list(range(rank_of(x)))
    return ir.shaped(ir.op(REDUCTIONS[name], ir.cast(x), ir.ints(axes))) if rank_of(x) else ir.cast(x)


@rule("argmax argmin")
def place_of_extreme(ir: Lifter, name: str, x: Lifted, dim: Any, _: bool) -> Lifted:
    flat = x if dim is not None else ir.op("Reshape", x, ir.ints([-1]))
    return ir.shaped(ir.op("ArgMax" if name == "argmax" else "ArgMin", flat, axis=dim or 0))


@rule("cumsum")
def running_sum(ir: Lifter, name: str, x: Lifted, dim: int, _: Any) -> Lifted:
    return ir.op("CumSum", ir.cast(x), ir.ints(dim))


@rule("view _unsafe_view view_copy squeeze unsqueeze")
def reshape(ir: Lifter, name: str, x: Lifted, *_: Any) -> Lifted:
    require(x.like.dtype == ir.like.dtype)
    return ir.shaped(x)


@rule("permute permute_copy")
def permute(ir: Lifter, name: str, x: Lifted, dims: list[int]) -> Lifted:
    return ir.op("Transpose", x, perm=[dim % len(dims) for dim in dims]) if dims else x


@rule("expand")
def expand(ir: Lifter, name: str, x: Lifted, *_: Any) -> Lifted:
    return ir.op("Expand", x, ir.ints(list(ir.like.shape)))


@rule("repeat")
def repeat(ir: Lifter, name: str, x: Lifted, repeats: list[int]) -> Lifted:
    require(len(repeats) == rank_of(x))
    return ir.op("Tile", x, ir.ints(repeats))


def sliced(ir: Lifter, x: Lifted, dim: int, places: range) -> Lifted:
    return ir.op("Slice", x, *(ir.ints([each]) for each in (places.start, places.stop, dim, places.step)))


@rule("slice")
def part(ir: Lifter, name: str, x: Lifted, dim: int, start: Any, end: Any, step: int) -> Lifted:
    return sliced(ir, x, dim, range(x.like.shape[dim])[start:end:step])


@rule("select")
def select(ir: Lifter, name: str, x: Lifted, dim: int, index: int) -> Lifted:
    return ir.op("Gather", x, ir.ints(index), axis=dim)


@rule("split_with_sizes")
def split(ir: Lifter, name: str, x: Lifted, sizes: list[int], dim: int) -> list[Lifted]:
    return [sliced(ir, x, dim, range(sum(sizes[:place]), sum(sizes[: place + 1]))) for place in range(len(sizes))]


@rule("cat")
def concatenate(ir: Lifter, name: str, parts: list[Lifted], dim: int) -> Lifted:
    return ir.op("Concat", *map(ir.cast, parts), axis=dim)


@rule("constant_pad_nd")
def pad(ir: Lifter, name: str, x: Lifted, pads: list[int], value: Any) -> Lifted:
    pads = [*pads, *[0] * (2 * rank_of(x) - len(pads))]
    return ir.op("Pad", x, ir.ints(pads[-2::-2] + pads[::-2]), ir.cast(value))


@rule("embedding")
def embedding(ir: Lifter, name: str, table: Lifted, indices: Lifted, *_: Any) -> Lifted:
    return ir.op("Gather", table, indices)


@rule("index_select gather")
def gather(ir: Lifter, name: str, x: Lifted, dim: int, indices: Lifted, *_: Any) -> Lifted:
    return ir.shaped(ir.op("GatherElements" if name == "gather" else "Gather", x, indices, axis=dim))


@rule("index")
def index(ir: Lifter, name: str, x: Lifted, indices: list[Any]) -> Lifted:
    require(sum(map(bool, indices)) == 1 and indices[-1] and indices[-1].like.dtype == torch.int64)
    return ir.op("Gather", x, indices[-1], axis=len(indices) - 1)


@rule("full full_like scalar_tensor")
def fill(ir: Lifter, name: str, *arguments: Any) -> Lifted:
    return ir.op("Expand", ir.cast(arguments[name != "scalar_tensor"]), ir.ints(list(ir.like.shape)))


@rule("arange")
def count(ir: Lifter, name: str, *arguments: Any) -> Lifted:
    numbers = [each for each in arguments[:3] if type(each) in (int, float)]
    return ir.const(torch.arange(*numbers, dtype=ir.like.dtype))

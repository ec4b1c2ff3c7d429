"""Makes ATen calls of a program in irvet's IR. It is lifted again before a pass sees it, so the two need not agree."""

from __future__ import annotations

import functools
import random
from collections.abc import Callable
from typing import Any

import torch

from ...targets.adapter import Header, Untranslatable
from .drawing.draft import Aim, Draft, Invalid
from .forms import Form
from .lift import DTYPE_NAMES, require
from .program import Program, Value

aten = torch.ops.aten
DTYPES = {name: dtype for dtype, name in DTYPE_NAMES.items()}
UNARY = "Abs Neg Relu Sigmoid Tanh Exp Log Sqrt Erf Floor Ceil Round Sign Sin Cos Tan Reciprocal Expm1 Log1p"
PLAIN = {
    **{name: getattr(aten, name.lower()).default for name in UNARY.split()},
    **{"Add": aten.add.Tensor, "Sub": aten.sub.Tensor, "Mul": aten.mul.Tensor, "Pow": aten.pow.Tensor_Tensor},
    **{"Equal": aten.eq.Tensor, "Less": aten.lt.Tensor, "Greater": aten.gt.Tensor, "Where": aten.where.self},
    **{"LessOrEqual": aten.le.Tensor, "GreaterOrEqual": aten.ge.Tensor, "MatMul": aten.matmul.default},
    **{name: getattr(aten, f"logical_{name.lower()}").default for name in ("And", "Or", "Xor", "Not")},
    **{"Identity": aten.clone.default, "HardSwish": aten.hardswish.default, "Softplus": aten.softplus.default},
}
REDUCTIONS = {"ReduceSum": aten.sum.dim_IntList, "ReduceMean": aten.mean.dim}
REDUCTIONS |= {"ReduceMax": aten.amax.default, "ReduceMin": aten.amin.default}


class Step:
    """One binding."""

    def __init__(self, draft: Draft, binding: Header, operands: list[Any], result: Header) -> None:
        self.call, self.op, self.attrs, self.shape = draft.call, binding["op"], binding["attrs"], result["shape"]
        self.x, self.operands, self.dtype = operands[0], [*operands, None, None, None, None], DTYPES[result["dtype"]]
        self.given = [each for each in operands if each is not None]

    def numbers(self, place: int, otherwise: Any = None) -> Any:
        """Of an operand that steers."""
        operand = self.operands[place]
        require(operand is None or operand.is_weight)
        return otherwise if operand is None else operand.tensor.tolist()

    def shaped(self, value: Value) -> Value:
        return value if list(value.result.shape) == self.shape else self.call(aten.reshape.default, value, self.shape)

    def window(self) -> tuple[list[int], list[int], list[int]]:
        count = len(self.shape) - 2
        pads = self.attrs.get("pads") or [0] * (2 * count)
        require(pads[:count] == pads[count:] and self.attrs.get("auto_pad", "NOTSET") == "NOTSET")
        return self.attrs.get("strides") or [1] * count, pads[:count], self.attrs.get("dilations") or [1] * count


def convolution(step: Step) -> Value:
    extra = step.attrs.get("output_padding") or [0] * (len(step.shape) - 2)
    options = [*step.window(), step.op == "ConvTranspose", extra, step.attrs["group"]]
    return step.call(aten.convolution.default, *step.operands[:3], *options)


def pool(step: Step) -> Value:
    strides, pads, dilations = step.window()
    window = [step.x, step.attrs["kernel_shape"], strides, pads]
    if step.op == "MaxPool":
        return step.call(aten.max_pool2d.default, *window, dilations)
    return step.call(aten.avg_pool2d.default, *window, False, bool(step.attrs["count_include_pad"]))


def gemm(step: Step) -> Value:
    a, b = (
        step.call(aten.t.default, operand) if step.attrs[name] else operand
        for name, operand in zip(("transA", "transB"), step.operands)
    )
    if step.operands[2] is None:
        return step.call(aten.mul.Tensor, step.call(aten.mm.default, a, b), step.attrs["alpha"])
    factors = {name: step.attrs[name] for name in ("beta", "alpha") if step.attrs[name] != 1}
    return step.call(aten.addmm.default, step.operands[2], a, b, **factors)


def sliced(step: Step) -> Value:
    starts, result = step.numbers(1), step.x
    for start, end, dim, stride in zip(
        starts, step.numbers(2), step.numbers(3, range(len(starts))), step.numbers(4, [1] * len(starts))
    ):
        result = step.call(aten.slice.Tensor, result, dim, start, end, stride)
    return result  # type: ignore[no-any-return]


def padded(step: Step) -> Value:
    pads = step.numbers(1)
    require(step.attrs["mode"] == "constant" and step.operands[3] is None)
    pairs = list(zip(pads[: len(pads) // 2], pads[len(pads) // 2 :]))
    return step.call(
        aten.constant_pad_nd.default, step.x, [each for pair in pairs[::-1] for each in pair], step.numbers(2, 0)
    )


def layer_norm(step: Step) -> Value:
    return step.call(
        aten.layer_norm.default, step.x, step.shape[step.attrs["axis"] :], *step.operands[1:3], step.attrs["epsilon"]
    )


def divide(step: Step) -> Value:
    if step.dtype.is_floating_point:
        return step.call(aten.div.Tensor, *step.given)
    return step.call(aten.div.Tensor_mode, *step.given, rounding_mode="trunc")


def gather(step: Step) -> Value:
    return step.call(
        aten.index.Tensor, step.x, [None] * (step.attrs["axis"] % step.x.result.dim()) + [step.operands[1]]
    )


def extreme(step: Step) -> Value:
    op = aten.maximum.default if step.op == "Max" else aten.minimum.default
    return functools.reduce(functools.partial(step.call, op), step.given)  # type: ignore[no-any-return]


def reduction(step: Step) -> Value:
    return step.shaped(step.call(REDUCTIONS[step.op], step.x, step.numbers(1, []), bool(step.attrs["keepdims"])))


LOWERINGS: dict[str, Callable[[Step], Value]] = {
    **dict.fromkeys(PLAIN, lambda step: step.call(PLAIN[step.op], *step.given)),
    **dict.fromkeys(REDUCTIONS, reduction),
    **dict.fromkeys(
        ("Reshape", "Flatten", "Squeeze", "Unsqueeze"), lambda step: step.call(aten.reshape.default, step.x, step.shape)
    ),
    **{"Conv": convolution, "ConvTranspose": convolution, "MaxPool": pool, "AveragePool": pool, "Gemm": gemm},
    **{"Slice": sliced, "Pad": padded, "LayerNormalization": layer_norm, "Div": divide, "Gather": gather},
    **{"Max": extreme, "Min": extreme},
    "Cast": lambda step: step.call(aten._to_copy.default, step.x, dtype=step.dtype),
    "Clip": lambda step: step.call(aten.clamp.Tensor, *step.operands[:3]),
    "Gelu": lambda step: step.call(aten.gelu.default, step.x, approximate=step.attrs["approximate"]),
    "LeakyRelu": lambda step: step.call(aten.leaky_relu.default, step.x, step.attrs["alpha"]),
    "Softmax": lambda step: step.call(aten.softmax.int, step.x, step.attrs["axis"]),
    "LogSoftmax": lambda step: step.call(aten.log_softmax.int, step.x, step.attrs["axis"]),
    "Transpose": lambda step: step.call(
        aten.permute.default, step.x, step.attrs.get("perm") or list(range(len(step.shape)))[::-1]
    ),
    "Expand": lambda step: step.call(aten.expand.default, step.x, step.shape),
    "Tile": lambda step: step.call(aten.repeat.default, step.x, step.numbers(1)),
    "Concat": lambda step: step.call(aten.cat.default, step.given, step.attrs["axis"]),
    "CumSum": lambda step: step.call(aten.cumsum.default, step.x, step.numbers(1)),
    "GatherElements": lambda step: step.call(aten.gather.default, step.x, step.attrs["axis"], step.operands[1]),
    "ArgMax": lambda step: step.call(aten.argmax.default, step.x, step.attrs["axis"], bool(step.attrs["keepdims"])),
    "ArgMin": lambda step: step.call(aten.argmin.default, step.x, step.attrs["axis"], bool(step.attrs["keepdims"])),
    "BatchNormalization": lambda step: step.call(
        aten.batch_norm.default, *step.operands[:5], False, 0.1, step.attrs["epsilon"], False
    ),
}


def constant_from(written: Header) -> Any:
    elements, dtype = bytearray.fromhex(written["hex"]), DTYPES[written["dtype"]]
    return (
        (torch.frombuffer(elements, dtype=dtype) if elements else torch.empty(0, dtype=dtype))
        .reshape(written["shape"])
        .clone()
    )


def lower(whole: Header) -> Form:
    (function,) = whole["functions"]
    types, body, draft = function["vars"], function["body"], Draft(random.Random(0), Aim())
    require(body["params"])
    ones = {var: torch.ones(types[var]["shape"], dtype=DTYPES[types[var]["dtype"]]) for var in body["params"]}
    known = {var: draft.add(Value(tensor=tensor)) for var, tensor in ones.items()}
    for binding in body["bindings"]:
        result, *others = binding["results"]
        require(not any(other is not None for other in others))
        if binding["op"] == "const":
            known[result] = draft.add(Value(tensor=constant_from(binding["attrs"]["value"]), is_weight=True))
            continue
        step = Step(draft, binding, [known.get(var) for var in binding["args"]], types[result])
        try:
            known[result] = LOWERINGS[step.op](step)
        except Invalid as error:
            raise Untranslatable(f"eager does not take this {step.op}") from error
        require((list(known[result].result.shape), known[result].result.dtype) == (step.shape, step.dtype))
    program = Program(draft.values, [known[var] for var in body["results"]])
    needed = {*program.pruned().values, *program.inputs()}
    program.values = [value for value in program.values if value in needed]
    return Form(program, program.examples(), program, names=[f"x{place}" for place in range(len(ones))])

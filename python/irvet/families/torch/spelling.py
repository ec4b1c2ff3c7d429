"""How an ATen call is written at the level of torch: as a function, a method, an operator or a module."""

from __future__ import annotations

import operator
from typing import Any, NamedTuple

import torch
from torch import nn

from .program import Value, mapped

SPELLINGS = ("function", "keywords", "functional", "method", "operator", "module", "unpacked")
OPERATORS = {
    **{name: getattr(operator, name) for name in "add sub mul matmul neg pow eq ne lt le gt ge".split()},
    **{"div": operator.truediv, "add_": operator.iadd, "mul_": operator.imul},
}
PUBLIC_NAMES = {"split_with_sizes": "split", "_to_copy": "to"}
PLAIN_MODULES = {
    **{name.lower(): name for name in "ReLU ReLU6 GELU SiLU Sigmoid Tanh Hardswish Mish".split()},
    "alias": "Identity",
}
MODULE_OPERATORS = {
    **{name: op for op, name in PLAIN_MODULES.items()},
    **{f"Conv{rank}d": f"conv{rank}d" for rank in (1, 2, 3)},
    **{f"BatchNorm{rank}d": "batch_norm" for rank in (1, 2, 3)},
    **{"Linear": "linear", "LayerNorm": "layer_norm", "Dropout": "dropout"},
}


class Call(NamedTuple):
    """As an FX node has it. A module's target is its class's name, its arguments, and its tensors."""

    op: str
    target: Any
    args: list[Any]
    kwargs: dict[str, Any]


def named_arguments(value: Value) -> dict[str, Any]:
    arguments = value.target._schema.arguments
    defaults = {each.name: each.default_value for each in arguments}
    return {**defaults, **{each.name: given for each, given in zip(arguments, value.args)}, **value.kwargs}


def module_call(value: Value) -> Call | None:
    named, first = named_arguments(value), value.args[0]
    tensors = {name: each for name, each in named.items() if isinstance(each, Value) and each is not first}
    if not all(each.is_weight for each in tensors.values()):
        return None
    if value.name in PLAIN_MODULES:
        kind, options = PLAIN_MODULES[value.name], value.kwargs
    elif value.name == "dropout":
        kind, options = "Dropout", {"p": named["p"]}
    elif value.name == "layer_norm":
        kind, options = "LayerNorm", {"normalized_shape": named["normalized_shape"], "eps": named["eps"]}
    elif value.name == "batch_norm":
        kind = f"BatchNorm{max(first.result.dim() - 2, 1)}d"
        options = {"num_features": first.result.shape[1], "eps": named["eps"], "affine": "weight" in tensors}
    elif value.name == "linear":
        kind, options = "Linear", dict(zip(("out_features", "in_features"), tensors["weight"].tensor.shape))
    elif value.name in ("conv1d", "conv2d", "conv3d"):
        outputs, inputs, *kernel = tensors["weight"].tensor.shape
        options = {"in_channels": inputs * named["groups"], "out_channels": outputs, "kernel_size": kernel}
        kind = value.name.capitalize()
        options |= {name: named[name] for name in ("stride", "padding", "dilation", "groups")}
    else:
        return None
    state: dict[str, Any] = {
        name: tensors[name].tensor if name in tensors else None for name in ("weight", "bias") if name in named
    }
    state |= {name: tensors[name].tensor for name in ("running_mean", "running_var") if name in tensors}
    return Call("call_module", (kind, options, state), [first], {})


def make_module(kind: str, options: dict[str, Any], state: dict[str, Any]) -> Any:
    module = getattr(nn, kind)(**options).eval()
    for name, tensor in state.items():
        is_parameter = tensor is not None and name in ("weight", "bias")
        setattr(module, name, nn.Parameter(tensor, requires_grad=False) if is_parameter else tensor)
    return module


def call_in(value: Value, spelling: str) -> Call | None:
    name, args, kwargs = PUBLIC_NAMES.get(value.name, value.name), list(value.args), dict(value.kwargs)
    if spelling == "module":
        return module_call(value)
    if spelling == "operator":
        return Call("call_function", OPERATORS[name], args, {}) if name in OPERATORS and not kwargs else None
    if args and isinstance(args[-1], (list, tuple)) and (spelling == "unpacked" or name == "einsum"):
        args += args.pop()
        kwargs.pop("path", None)
    if spelling in ("method", "unpacked") and name != "einsum":
        return Call("call_method", name, args, kwargs) if args and isinstance(args[0], Value) else None
    if spelling == "keywords":
        for argument in reversed(value.target._schema.arguments[1 : len(args)]):
            if isinstance(args[-1], Value) or "size" in argument.name:
                break
            kwargs[argument.name] = args.pop()
    homes = (nn.functional, torch) if spelling == "functional" else (torch, nn.functional)
    function = next((getattr(home, name) for home in homes if hasattr(home, name)), None)
    if function is nn.functional.batch_norm:
        named = named_arguments(value)
        args = [named[each] for each in "input running_mean running_var weight bias training momentum eps".split()]
    return Call("call_function", function, args, kwargs) if callable(function) else None


def result_of(call: Call) -> Any:
    args, kwargs = mapped([call.args, call.kwargs], lambda value: mapped(value.result, torch.clone, torch.Tensor))
    if call.op == "call_method":
        return getattr(args[0], call.target)(*args[1:], **kwargs)
    return (make_module(*call.target) if call.op == "call_module" else call.target)(*args, **kwargs)


def spelled(value: Value) -> Call:
    """In the first spelling, from its own on, that gives what the ATen call does."""
    plain = Call("call_function", value.target, list(value.args), value.kwargs)
    tried = (value.spelling or "function", "method" if value.spelling == "unpacked" else "function", "method")
    for spelling in dict.fromkeys(tried) if hasattr(value.target, "_schema") else ():
        try:
            if call := call_in(value, spelling):
                torch.testing.assert_close(result_of(call), result_of(plain), rtol=0, atol=0, equal_nan=True)
                return call
        except Exception:
            continue
    return plain

"""The blocks of which models are made, as people write them. Chance would seldom string so many calls together."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection
from typing import Any

import torch
from torch.nn import functional

# Each with the operators that tell it from others.
IDIOMS: dict[Callable[..., Any], set[str]] = {}


def idiom(operators: str) -> Callable[[Callable[..., Any]], None]:
    """A parameter with a default is a number. planting.py gives the others shapes, by their names."""
    return lambda function: IDIOMS.update({function: set(operators.split())})


def idioms_for(operators: Collection[str]) -> list[tuple[Any, dict[str, Any]]]:
    """Those of which a pass names most operators, each with its numbers. The more telling ones come several times."""
    chosen = [function for function, own in IDIOMS.items() if len(own.intersection(operators)) >= 0.75 * len(own)]
    return [(function, numbers_of(function)) for function in chosen for _ in range(len(IDIOMS[function]) ** 2)]


def numbers_of(function: Callable[..., Any]) -> dict[str, Any]:
    params = inspect.signature(function).parameters.values()
    return {param.name: param.default for param in params if param.default is not param.empty}


@idiom("pow mean rsqrt")
def rms_norm(x: Any, gain: Any, eps: float = 1e-5) -> Any:
    return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + eps) * gain


@idiom("mean sub sqrt div")
def layer_norm(x: Any, gain: Any, shift: Any, eps: float = 1e-5) -> Any:
    centred = x - x.mean(-1, keepdim=True)
    return centred / torch.sqrt(centred.pow(2).mean(-1, keepdim=True) + eps) * gain + shift


@idiom("erf mul")
def gelu(x: Any) -> Any:
    return 0.5 * x * (1 + torch.erf(x / 2**0.5))


@idiom("tanh pow mul")
def gelu_by_tanh(x: Any) -> Any:
    return 0.5 * x * (1 + torch.tanh(0.7978845608028654 * (x + 0.044715 * x.pow(3))))


@idiom("sigmoid mul")
def silu(x: Any) -> Any:
    return x * torch.sigmoid(x)


@idiom("silu mul")
def gated(x: Any, first: Any, second: Any) -> Any:
    return functional.silu(x @ first) * (x @ second)


@idiom("exp sum div")
def softmax(x: Any) -> Any:
    powers = torch.exp(x - x.amax(-1, keepdim=True))
    return powers / powers.sum(-1, keepdim=True)


@idiom("softmax matmul")
def attention(query: Any, key: Any, value: Any, mask: Any, scale: float = 2.0) -> Any:
    return torch.softmax(query @ key.transpose(-2, -1) / scale + mask, -1) @ value


@idiom("scaled_dot_product_attention expand")
def grouped_attention(query: Any, key: Any, value: Any) -> Any:
    def repeated(heads: Any) -> Any:
        grown = heads.unsqueeze(-3).expand(*heads.shape[:-2], 2, *heads.shape[-2:])
        return grown.reshape(*heads.shape[:-3], -1, *heads.shape[-2:])

    return functional.scaled_dot_product_attention(torch.cat([query, -query], -3), repeated(key), repeated(value))


@idiom("scaled_dot_product_attention repeat_interleave")
def grouped_attention_by_repeats(query: Any, key: Any, value: Any) -> Any:
    key, value = (torch.repeat_interleave(each, 2, -3) for each in (key, value))
    return functional.scaled_dot_product_attention(torch.cat([query, -query], -3), key, value)


@idiom("neg cat mul")
def rotary(x: Any, cosine: Any, sine: Any) -> Any:
    half = x.shape[-1] // 2
    return x * cosine + torch.cat([-x[..., half:], x[..., :half]], -1) * sine


@idiom("permute")
def between_permutes(x: Any, y: Any) -> Any:
    order = [*range(1, x.dim()), 0]
    return (x.permute(order) + y.permute(order)).permute([x.dim() - 1, *range(x.dim() - 1)])


@idiom("view")
def between_views(x: Any) -> Any:
    return x.view(1, -1).abs().view(*x.shape, 1)


@idiom("permute linear")
def linear_between_permutes(x: Any, y: Any, shift: Any) -> Any:
    order = [*range(x.dim() - 2), x.dim() - 1, x.dim() - 2]
    return functional.linear(x.permute(order), y.flatten(0, -2)[: len(y)], shift).permute(order)


@idiom("permute matmul")
def product_with_a_transpose(x: Any, y: Any) -> Any:
    return torch.matmul(x, y.permute([*range(x.dim() - 2), x.dim() - 1, x.dim() - 2]))


@idiom("einsum")
def expert_layer(x: Any, experts: Any) -> Any:
    return torch.ops.aten.einsum("bni,bnio->bno", [x, experts.unsqueeze(-1) * x.unsqueeze(-2)]) + x


@idiom("var")
def spread_two_ways(x: Any) -> Any:
    return x.var(-1), x.std(-1)


@idiom("slice_scatter")
def filled_in_parts(x: Any, y: Any) -> Any:
    whole = torch.empty([2 * len(x), *x.shape[1:]], dtype=x.dtype)
    return whole.slice_scatter(x, 0, 0, len(x)).slice_scatter(y, 0, len(x), 2 * len(x))

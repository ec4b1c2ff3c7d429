"""Operands that fit each other, for the kinds of operator that chance would seldom satisfy."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Callable
from typing import Any

import torch

from ..program import Value
from .draft import Draft, Invalid, Want
from .preconditions import UNCHECKED
from .tensors import FLOATS

Fitted = dict[str, Any]
FITTERS: list[tuple[re.Pattern[str], Callable[[Fitting], Fitted]]] = []


class Fitting:
    """A call that is being drawn. A fitter gives values or wants by parameters' names; any others go unused."""

    def __init__(self, draft: Draft, op: Any, given: Fitted) -> None:
        self.draft, self.rng, self.op, self.given = draft, draft.rng, op, given
        self.name: str = op.overloadpacket.__name__
        self.params = {each.name: each for each in op._schema.arguments}
        tensors = [name for name, each in self.params.items() if str(each.type) == "Tensor"]
        self.first = next((name for name in ("self", "input") if name in tensors), tensors[0] if tensors else "")
        self.wants: Fitted = {}
        spatial = re.search(r"([123])d", self.name)
        self.spatial = int(spatial[1]) if spatial else self.rng.choice([1, 2, 2])

    def sizes(self, count: int, least: int = 0) -> list[int]:
        # Such a call cannot be shrunk.
        most = 3 if UNCHECKED.fullmatch(self.name) else math.inf
        return [int(max(min(self.draft.size(), most), least)) for _ in range(count)]

    def shape(self, *ranks: int, name: str = "", least: int = 0) -> list[int]:
        """Of the operand that is given under that name, or else a new one."""
        name = name or self.first
        if isinstance(known := self.given.get(name), Value) and isinstance(known.result, torch.Tensor):
            if ranks and known.result.dim() not in ranks:
                raise Invalid
            return list(known.result.shape)
        if name not in self.wants:
            rank = self.draft.rank if not ranks or self.draft.rank in ranks else self.rng.choice(ranks)
            self.wants[name] = Want(self.sizes(rank, least), is_data=self.draft.aim.weights > 0)
        return list(self.wants[name].shape)

    def dim(self, rank: int, name: str = "dim") -> int:
        if isinstance(known := self.given.get(name), int):
            return known if -max(rank, 1) <= known < max(rank, 1) else 0
        dim = self.rng.randrange(max(rank, 1))
        return dim - max(rank, 1) if self.draft.chance(0.3) else dim

    def dims(self, rank: int, least: int = 1) -> list[int]:
        count = 0 if self.draft.chance(0.08) else min(rank, self.rng.choice([least, least, 2, rank]))
        return [dim - rank * self.draft.chance(0.25) for dim in self.rng.sample(range(rank), count)]

    def each(self, *choices: Any) -> list[Any]:
        """A value for each spatial dim."""
        return (
            [self.rng.choice(choices)] * self.spatial
            if self.draft.chance(0.5)
            else self.rng.choices(choices, k=self.spatial)
        )

    def broadcast(self, shape: list[int]) -> list[int]:
        if self.draft.chance(0.5):
            return shape
        if self.draft.chance(0.3):
            axis = self.rng.choice([0, 1, 1, len(shape) - 1])
            return [size if dim == axis else 1 for dim, size in enumerate(shape)][self.rng.choice([0, axis]) :]
        kept = shape[self.rng.choice([0, 0, 1, self.rng.randint(0, len(shape)), len(shape)]) :]
        return [1 if self.draft.chance(0.4) else size for size in kept]

    def parts(self, total: int) -> list[int]:
        count = self.rng.choice([1, 2, 2, 2, 3, 4])
        if total % count == 0 and self.draft.chance(0.5):
            return [total // count] * count
        cuts = sorted(self.rng.sample(range(1, total), min(count - 1, max(total - 1, 0))))
        return [end - start for start, end in zip([0, *cuts], [*cuts, total])]

    def need_floats(self) -> None:
        if not self.draft.dtype.is_floating_point and self.draft.chance(0.8):
            self.draft.dtype = self.rng.choice(FLOATS)


def fits(names: str) -> Callable[[Callable[[Fitting], Fitted]], None]:
    return lambda fitter: FITTERS.append((re.compile(f"_*(unsafe_)?({names})(_copy)?_?"), fitter))


@functools.cache
def fitter_for(name: str) -> Callable[[Fitting], Fitted] | None:
    return next((fitter for names, fitter in FITTERS if names.fullmatch(name)), None)


def replaced(shape: list[int], dim: int, *sizes: int) -> list[int]:
    dim %= max(len(shape), 1)
    return [*shape[:dim], *sizes, *shape[dim + 1 :]] if shape else []


def size_at(shape: list[int], dim: int) -> int:
    return shape[dim] if shape else 1


@fits("(add|badd|addb)?(mm|bmm|mv)|matmul|linear|v?dot|addr")
def products(call: Fitting) -> Fitted:
    tensors = [name for name, each in call.params.items() if "Tensor" in str(each.type)]
    left, right = tensors[1:3] if "add" in call.name else tensors[:2]
    ranks = {"matmul": (1, 2, 2, 3, 4), "linear": (1, 2, 2, 3), "dot": (1,), "vdot": (1,), "addr": (1,)}
    usual = ranks.get(call.name, (3,) if "bmm" in call.name else (2,))
    width = call.draft.size()
    if right in call.given and left not in call.given:
        other = call.shape(name=right)
        if not other:
            raise Invalid
        is_vector = len(other) == 1 or call.name == "linear"
        width = other[0] if call.name == "linear" else other[-1]
        call.wants[left] = Want([*other[:-2], call.draft.size(), other[-1 if is_vector else -2]])
    *batch, inner = call.shape(*usual, name=left)
    if call.name == "linear":
        return {right: Want([width, inner]), "bias": Want([width])}
    if call.name.endswith(("mv", "dot", "addr")):
        result = [inner, inner] if call.name == "addr" else batch
        return {"self": Want(call.broadcast(result)), right: Want([inner]), **call.wants}
    lead = batch[:-1] if "bmm" in call.name or call.draft.chance(0.5) else []
    result = [*(batch[1:] if call.name == "addbmm" else batch), width]
    return {"self": Want(call.broadcast(result)), right: Want([*lead, inner, width]), **call.wants}


@fits("convolution|conv(_transpose)?[123]d")
def convolution(call: Fitting) -> Fitted:
    call.need_floats()
    shape = call.shape(*([call.spatial + 2] if "d" in call.name else [3, 4, 4]), least=1)
    call.spatial = len(shape) - 2
    is_transposed = "transpose" in call.name or (call.name == "convolution" and call.draft.chance(0.35))
    groups = call.rng.choice([1, 1, 1, *(count for count in (2, shape[1]) if count and shape[1] % count == 0)])
    width = call.rng.choice([1, 2, 3, shape[1] // groups, shape[1] // groups])
    channels = [shape[1], width] if is_transposed else [width * groups, shape[1] // groups]
    stride = call.each(1, 1, 1, 2)
    return {
        "weight": Want(channels + [call.rng.randint(1, max(1, min(3, size))) for size in shape[2:]]),
        "bias": Want([width * groups]),
        "stride": stride,
        "padding": call.each(0, 0, 1),
        "dilation": call.each(1, 1, 1, 2),
        "transposed": is_transposed,
        "output_padding": [call.rng.randrange(step) * is_transposed for step in stride],
        "groups": groups,
    }


@fits(r"(adaptive_)?(avg|max)_pool[123]d(_with_indices)?|im2col")
def pooling(call: Fitting) -> Fitted:
    call.spatial = 2 if call.name == "im2col" else call.spatial
    call.shape(call.spatial + 2, call.spatial + 2, call.spatial + 1, least=call.rng.choice([1, 3]))
    kernel = call.each(1, 2, 2, 3, 3, 6 if call.draft.chance(0.2) else 2)
    return {
        "kernel_size": kernel,
        "stride": call.each(1, 2, 3),
        "padding": [call.rng.randint(0, size // 2) for size in kernel],
        "dilation": call.each(1, 1, 2),
        "output_size": call.each(1, 2, 3, 4),
        "divisor_override": call.rng.choice([None, 1, 3]),
    }


@fits("upsample_.*")
def resizing(call: Fitting) -> Fitted:
    call.need_floats()
    sizes = call.shape(call.spatial + 2, least=1)[2:]
    scales = call.each(2.0, 2.0, 1.0, 0.5, 1.5, 1.3, 1.1, 0.7, 2.5)
    if call.draft.chance(0.4):
        unscaled = dict.fromkeys(("scales", "scales_d", "scales_h", "scales_w", "scale_factors"))
        return {"output_size": call.sizes(call.spatial, 1), **unscaled}
    if "scale_factors" in call.params:
        return {"output_size": None, "scale_factors": scales}
    names = [name for name in call.params if name.startswith("scales")]
    return {"output_size": [int(size * scale) for size, scale in zip(sizes, scales)], **dict(zip(names, scales))}


@fits(".*(batch|instance|group)_norm.*|prelu")
def channel_norms(call: Fitting) -> Fitted:
    call.need_floats()
    shape = call.shape(2, 3, 4, 4, least=1)
    groups = call.rng.choice([count for count in (1, 2, shape[1]) if count and shape[1] % count == 0])
    fitted: Fitted = {name: Want([shape[1]], call.draft.dtype) for name in ("weight", "bias", "running_mean")}
    fitted |= {"running_var": Want([shape[1]], call.draft.dtype, "positive"), "momentum": 0.1, "cudnn_enabled": False}
    fitted |= {"N": shape[0], "C": shape[1], "HxW": math.prod(shape[2:]), "group": groups, "num_groups": groups}
    return {**fitted, "training": call.draft.aim.is_one_call and call.draft.chance(0.4)}


@fits(".*(layer|rms)_norm")
def trailing_norms(call: Fitting) -> Fitted:
    call.need_floats()
    normalized = call.shape(1, 2, 3, 4)[-call.rng.choice([1, 1, 2]) :]
    return {"normalized_shape": normalized, "weight": Want(normalized), "bias": Want(normalized)}


@fits("weight_norm.*")
def weight_norm(call: Fitting) -> Fitted:
    call.need_floats()
    shape = call.shape(2, 3, least=1)
    return {"g": Want([shape[0], *[1] * (len(shape) - 1)], call.draft.dtype), "dim": 0}


@fits("prelu_kernel")
def prelu_kernel(call: Fitting) -> Fitted:
    return {"weight": Want(call.broadcast(call.shape()))}


@fits("scaled_dot_product_.*")
def attention(call: Fitting) -> Fitted:
    call.need_floats()
    *batch, rows, width = call.shape(4, 4, 3, name="query", least=1)
    keys = Want([*batch, call.rng.choice([rows, call.sizes(1, 1)[0]]), width], call.draft.dtype)
    mask = Want(call.broadcast([*batch, rows, keys.shape[-2]]), call.rng.choice([torch.bool, call.draft.dtype]))
    return {"key": keys, "value": keys, "attn_mask": mask, "dropout_p": 0.0}


@fits("gather|scatter.*|take_along_dim")
def along_a_dim(call: Fitting) -> Fitted:
    shape = call.shape(1, 2, 2, 3, least=1)
    dim = call.dim(len(shape))
    counts = [call.rng.randint(1, size) if size and call.draft.chance(0.3) else size for size in shape]
    counts = replaced(counts, dim, call.rng.choice([1, 1, 2, 3]))
    index = Want(counts, torch.int64, below=shape[dim])
    reductions = ["sum", "prod", "mean", "amax", "amin"] if "_reduce" in call.name else ["add", "multiply"]
    source = Want([count + call.draft.chance(0.1) for count in counts])
    return {"dim": dim, "index": index, "indices": index, "src": source, "reduce": call.rng.choice(reductions)}


@fits("index_(select|add|copy|fill|reduce)")
def by_one_index(call: Fitting) -> Fitted:
    shape = call.shape()
    dim, count = call.dim(len(shape)), call.rng.choice([1, 1, 2, 3])
    counts = [] if count == 1 and call.draft.chance(0.3) else [count]
    index = Want(counts, torch.int64, below=size_at(shape, dim), may_be_negative=call.name.startswith("index_fill"))
    fitted = {"dim": dim, "index": index, "source": Want(replaced(shape, dim, count))}
    fitted |= {"value": Want([])} if "Tensor" in str(getattr(call.params.get("value"), "type", "")) else {}
    return {**fitted, "reduce": call.rng.choice(["prod", "mean", "amax", "amin"])}


@fits("index|index_put|masked_index.*")
def by_indices(call: Fitting) -> Fitted:
    shape = call.shape(1, 2, 2, 3, least=1)
    counts = call.rng.choice([[1], [2], [2], [2, 1], []])
    is_checked = "unsafe" not in call.name
    indices: list[Any] = [
        None if call.draft.chance(0.25) else Want(counts, torch.int64, below=size, may_be_negative=is_checked)
        for size in shape[: call.rng.randint(1, len(shape))]
    ]
    if is_checked and call.draft.chance(0.15):
        return {"indices": [Want(shape[:1], torch.bool)], "values": Want([])}
    if not any(indices):
        raise Invalid
    result = list(
        torch.empty(shape)[
            tuple(slice(None) if each is None else torch.zeros(counts, dtype=torch.int64) for each in indices)
        ].shape
    )
    return {"indices": indices, "values": Want(call.broadcast(result)), "mask": Want(result, torch.bool)}


@fits("take|put|embedding|one_hot")
def by_flat_indices(call: Fitting) -> Fitted:
    counts = call.sizes(call.rng.choice([0, 1, 1, 2]))
    if call.name == "one_hot":
        return {"self": Want(counts, torch.int64, below=3), "num_classes": call.rng.choice([3, 4, -1])}
    if call.name == "embedding":
        return {
            "indices": Want(counts, torch.int64, below=call.shape(2, least=1)[0]),
            "padding_idx": -1,
            "sparse": False,
        }
    index = Want(counts, torch.int64, below=math.prod(call.shape()), may_be_negative=True)
    return {"index": index, "source": Want(counts)}


@fits("select|slice|narrow|(select|slice)_scatter|unfold")
def slicing(call: Fitting) -> Fitted:
    shape = call.shape(1, 2, 2, 3, 4)
    dim = call.dim(len(shape))
    size = shape[dim]
    if call.name.startswith("select"):
        return {"dim": dim, "index": call.rng.randint(-size, max(size - 1, -size)), "src": Want(replaced(shape, dim))}
    start = call.rng.choice([0, 0, 1, -1, call.rng.randint(-size - 1, size)])
    end = call.rng.choice([size, size, 2**63 - 1, -1, call.rng.randint(-size, size + 1)])
    step, length = call.rng.choice([1, 1, 1, 2, 3]), call.rng.randint(min(size, 1), size)
    fitted = {"dim": dim, "dimension": dim, "start": start, "end": end, "step": step, "length": length, "size": length}
    return {**fitted, "src": Want(replaced(shape, dim, len(range(size)[start:end:step])))}


@fits("view|reshape|reshape_alias|unflatten")
def reshaping(call: Fitting) -> Fitted:
    shape = call.shape()
    if call.name == "unflatten":
        dim = call.dim(len(shape))
        return {"dim": dim, "sizes": call.rng.choice([[1, -1], [size_at(shape, dim), 1], [2, -1]])}
    dim, count = call.rng.randint(0, len(shape)), math.prod(shape)
    merged = [*shape[:dim], math.prod(shape[dim : dim + 2]), *shape[dim + 2 :]]
    ways = [
        shape,
        [count],
        [-1],
        merged,
        merged,
        [*shape[:dim], 1, *shape[dim:]],
        shape[::-1],
        [2, -1],
        [*shape[:-1], -1],
    ]
    size = call.rng.choice([*ways, [each for each in shape if each != 1]])
    size = [count] if "alias" in call.name else size
    return {"size": size, "shape": size, "stride": [1]}


@fits("expand|broadcast_to|repeat|tile")
def growing(call: Fitting) -> Fitted:
    shape, lead = call.shape(), call.sizes(call.rng.choice([0, 0, 1]))
    size = lead + [call.draft.size() if each == 1 else call.rng.choice([each, each, -1]) for each in shape]
    repeats = lead + call.rng.choices([1, 1, 2], k=len(shape))
    return {"size": size, "repeats": repeats, "dims": repeats}


@fits("permute")
def permuting(call: Fitting) -> Fitted:
    rank = len(call.shape())
    return {"dims": [dim - rank * call.draft.chance(0.1) for dim in call.rng.sample(range(rank), rank)]}


@fits("as_strided(_scatter)?")
def striding(call: Fitting) -> Fitted:
    count = math.prod(call.shape(1, 2, 3, least=2))
    # To read all of the memory shows any change of layout.
    size = max(1, count if call.draft.chance(0.6) else call.rng.randint(1, 3) % (count + 1))
    stride = call.rng.choice([1, 1, 2])
    fitted = {"size": [size], "stride": [stride if (size - 1) * stride < count else 1], "src": Want([size])}
    return {**fitted, "storage_offset": call.rng.choice([None, 0])}


@fits("split|split_with_sizes|chunk|tensor_split")
def splitting(call: Fitting) -> Fitted:
    shape = call.shape(1, 2, 2, 3, 3, least=2)
    dim = call.dim(len(shape))
    parts = call.parts(shape[dim])
    sizes = parts if "List" in str(call.op._schema.arguments[1].type) else max(parts[0], 1)
    return {"dim": dim, "split_size": sizes, "split_sizes": sizes, "chunks": len(parts), "sections": len(parts)}


@fits("cat|concat|concatenate|stack|chunk_cat")
def joining(call: Fitting) -> Fitted:
    given = call.given.get("tensors")
    if given and not (isinstance(given, list) and isinstance(getattr(given[0], "result", None), torch.Tensor)):
        raise Invalid
    shape = list(given[0].result.shape) if given else call.sizes(max(call.draft.rank, 1))
    dim = call.dim(len(shape) + (call.name == "stack"))
    if given and len(given) > 1:
        return {"dim": dim}
    parts = [*(given or [])]
    for _ in range(call.rng.choice([0, 1, 1, 1, 2, 3]) + (not given)):
        parts.append(Want(shape if call.name == "stack" else replaced(shape, dim, call.draft.size())))
    call.given.pop("tensors", None)
    return {"tensors": parts[::-1] if call.draft.chance(0.3) else parts, "dim": dim}


@fits("(reflection|replication)_pad[123]d|constant_pad_nd|pad")
def padding(call: Fitting) -> Fitted:
    call.shape(call.spatial + 1, call.spatial + 2, least=2)
    pads = call.rng.choices([0, 1, 1, 1, 2, -1], k=2 * call.spatial)
    return {"padding": pads, "pad": pads, "mode": call.rng.choice(["constant", "reflect", "replicate", "circular"])}


@fits("nll_loss.*|cross_entropy_loss|multi_margin_loss|multilabel_margin_loss.*")
def class_losses(call: Fitting) -> Fitted:
    call.need_floats()
    shape = call.shape(*([4] if "2d" in call.name else [1, 2, 2]), least=1)
    dim = min(1, len(shape) - 1)
    target = Want(shape if "multilabel" in call.name else replaced(shape, dim), torch.int64, below=shape[dim])
    fitted = {
        "target": target,
        "weight": Want([shape[dim]], call.draft.dtype, "positive"),
        "p": call.rng.choice([1, 2]),
    }
    return {**fitted, "ignore_index": call.rng.choice([-100, -100, 0, 1])}


@fits("binary_cross_entropy.*|logit")
def probabilities(call: Fitting) -> Fitted:
    call.need_floats()
    unit = Want(call.shape(), kind="unit")
    return {"self": unit if "logits" not in call.name else Want(unit.shape), "target": unit, "eps": 0.1}


@fits("searchsorted|bucketize")
def searching(call: Fitting) -> Fitted:
    edges = Want(call.sizes(1, 2), kind="sorted")
    is_tensor = "Tensor" in str(call.params["self"].type)
    keys = {"self": Want(call.sizes(call.draft.rank), kind="scalars")} if is_tensor else {}
    return {"sorted_sequence": edges, "boundaries": edges, "sorter": None, **keys}


@fits("grid_sampler.*|affine_grid_generator")
def sampling(call: Fitting) -> Fitted:
    call.need_floats()
    if call.name.startswith("affine"):
        size = call.sizes(4, 1)
        return {"theta": Want([size[0], 2, 3]), "size": size}
    spatial = 3 if "3d" in call.name else 2
    grid = Want([call.shape(spatial + 2, least=1)[0], *call.sizes(spatial, 1), spatial], call.draft.dtype, "normal")
    return {"grid": grid, "interpolation_mode": call.rng.randrange(3), "padding_mode": call.rng.randrange(3)}


@fits("pixel_(un)?shuffle|channel_shuffle|glu|col2im|linalg_cross|cross")
def with_a_fixed_size(call: Fitting) -> Fitted:
    sizes = call.sizes(3, 1)
    if call.name == "col2im":
        fitted = {"self": Want([sizes[0], 4, 4]), "output_size": [3, 3], "kernel_size": [2, 2], "padding": [0, 0]}
        return {**fitted, "dilation": [1, 1], "stride": [1, 1]}
    if "cross" in call.name:
        return {"self": Want([sizes[0], 3]), "other": Want([call.rng.choice([1, sizes[0]]), 3]), "dim": -1}
    shape = [sizes[0], 4, 2 * sizes[1], 2 * sizes[2]]
    return {"self": Want(shape), "upscale_factor": 2, "downscale_factor": 2, "groups": 2}


@fits("max_unpool[23]d")
def unpooling(call: Fitting) -> Fitted:
    call.need_floats()
    shape = [1, 1, *call.each(1, 2)]
    indices = Want(shape, torch.int64, below=4**call.spatial)
    return {
        "self": Want(shape),
        "indices": indices,
        "output_size": [4] * call.spatial,
        "stride": [2] * 3,
        "padding": [0] * 3,
    }


@fits("einsum")
def einsum(call: Fitting) -> Fitted:
    equation = call.rng.choice(
        ["ij,jk->ik", "bij,bjk->bik", "bni,bnio->bno", "bni,nio->bno", "bi,bio->bo", "ij,ij->i", "ij->ji"]
    )
    sizes = dict(zip("bijkno", call.sizes(6)))
    operands = [Want([sizes[letter] for letter in part]) for part in equation.partition("->")[0].split(",")]
    return {"equation": equation, "tensors": operands, "path": None}

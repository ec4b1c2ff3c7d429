"""The forms in which passes take a program, made as PyTorch makes them. A `repro.py` is cut from these functions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch._decomp import core_aten_decompositions
from torch._functorch.aot_autograd import aot_function
from torch._inductor.decomposition import select_decomp_table
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.experimental.symbolic_shapes import DimDynamic, ShapeEnv, StatelessSymbolicContext
from torch.fx.passes.fake_tensor_prop import FakeTensorProp
from torch.fx.passes.shape_prop import _extract_tensor_metadata


def fakes_of(inputs: Sequence[Any], symbolic: Sequence[Sequence[int]] = (), kind: Any = DimDynamic.DUCK) -> list[Any]:
    mode = FakeTensorMode(shape_env=ShapeEnv(), allow_non_fake_inputs=True)
    fakes = []
    for tensor, dims in zip(inputs, symbolic or [()] * len(inputs)):
        kinds = [kind if dim in dims else DimDynamic.STATIC for dim in range(tensor.dim())]
        fakes.append(mode.from_tensor(tensor.clone(), symbolic_context=StatelessSymbolicContext(kinds)))
    return fakes


def with_metadata(gm: Any, fakes: Sequence[Any]) -> Any:
    FakeTensorProp(gm, fakes[0].fake_mode).propagate_dont_convert_inputs(*fakes)
    for node in gm.graph.nodes:
        if isinstance(value := node.meta.get("val"), torch.Tensor):
            node.meta["tensor_meta"] = _extract_tensor_metadata(value)
        node.meta["example_value"] = value
    return gm


def traced(program: Any, fakes: Sequence[Any]) -> Any:
    with fakes[0].fake_mode:
        return make_fx(lambda *inputs: program(*inputs), _allow_non_fake_inputs=True)(*fakes)


def core_aten(program: Any, fakes: Sequence[Any]) -> Any:
    functional = torch.func.functionalize(lambda *inputs: program(*inputs))
    with fakes[0].fake_mode, torch._dispatch.python.enable_python_dispatcher():
        gm = make_fx(functional, dict(core_aten_decompositions().items()), _allow_non_fake_inputs=True)(*fakes)
    gm.graph.eliminate_dead_code()
    return gm


def as_inductor_gets_it(program: Any, fakes: Sequence[Any]) -> Any:
    graphs = []

    def keep(gm: Any, _: Any) -> None:
        graphs.append(gm)
        raise InterruptedError

    options = {"decompositions": select_decomp_table(), "keep_inference_input_mutations": True}
    try:
        aot_function(lambda *inputs: program(*inputs), keep, **options)(*fakes)
    except InterruptedError:
        return graphs[0]


def exported(program: Any, inputs: Sequence[Any], symbolic: Sequence[Sequence[int]] = ()) -> Any:
    module = type("Program", (torch.nn.Module,), {"forward": lambda self, *inputs: program(*inputs)})()
    shapes = [tuple(dict.fromkeys(dims, torch.export.Dim.AUTO) for dims in symbolic)] if any(symbolic) else None
    return torch.export.export(module, tuple(tensor.clone() for tensor in inputs), dynamic_shapes=shapes)


def in_cond(body: Any) -> Any:
    def copied(*inputs: Any) -> Any:
        return tuple(each.clone(memory_format=torch.contiguous_format) for each in body(*inputs))

    def zeros(*inputs: Any) -> Any:
        return tuple(torch.zeros_like(each) for each in copied(*inputs))

    return lambda *inputs: torch.ops.higher_order.cond(inputs[0].ne(12345).all(), copied, zeros, inputs)


def in_while_loop(body: Any) -> Any:
    def program(*inputs: Any) -> Any:
        def step(count: Any, *rest: Any) -> Any:
            results = body(*rest[-len(inputs) :])
            return count + 1, *(each.clone(memory_format=torch.contiguous_format) for each in results)

        start = (torch.zeros(()), *(torch.zeros(each.shape, dtype=each.dtype) for each in body(*inputs)))
        return torch.ops.higher_order.while_loop(lambda count, *_: count < 2, step, start, inputs)[1:]

    return program
